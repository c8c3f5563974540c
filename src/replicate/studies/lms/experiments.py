"""The measurements behind the perceptron paper's claims. A run is a window."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import binom

from replicate.contract import Task
from replicate.evaluation.metrics import median_run, relative_rmse, rmse_by
from replicate.evaluation.scoring import Runs
from replicate.evaluation.verdicts import Evidence, Part
from replicate.models.baselines import arima
from replicate.models.lms import LMSFilter
from replicate.models.scaling import Scale
from replicate.runs import batches, map_runs
from replicate.seeds import derive_seed
from replicate.studies.experiments import BaseExperiments
from replicate.studies.lms.method import Method
from replicate.studies.tables import Facts, table

NEAR_THE_BOUND = 0.9
INPUTS = ("raw", "centred")
COIN = "A coin"
RATE_FRACTIONS = tuple(np.geomspace(0.01, 2, 24))


def forecast_ratios(table: pd.DataFrame) -> np.ndarray:
    """The growth ratio of each step of a table of forecast prices."""
    before = table["forecast"].shift().where(table["step"] > 1, table["last"])
    return (table["forecast"] / before).to_numpy()


def _growth(method: Method, windows: Sequence[Task], fractions: Sequence[float]) -> np.ndarray:
    """Shaped (windows, raw or centred, fractions + 1).

    For each fraction of the bound 2 / lambda_max, the largest training error over the largest
    input; and last, where 2 / trace(R) lies as such a fraction.
    """
    out = np.empty((len(windows), len(INPUTS), len(fractions) + 1))
    for window, task in enumerate(windows):
        ratios = method.training_ratios(task, next(iter(task.prices)))
        for kind, values in enumerate([ratios, Scale.standard(ratios).apply(ratios)]):
            X, y = method.examples(values, task.horizon)
            eigenvalues = np.linalg.eigvalsh(X.T @ X / len(X))
            rates = 2 * np.array(fractions) / eigenvalues[-1]
            errors = [LMSFilter(rate).fit(X, y).largest_error_ / np.abs(X).max() for rate in rates]
            out[window, kind] = [*errors, eigenvalues[-1] / eigenvalues.sum()]
    return out


class Experiments(BaseExperiments[Method]):
    details = ("rate", "fits", "inputs", "ratios")

    @cached_property
    def task(self) -> Task:
        return self.windows[self.shown]

    @cached_property
    def shown(self) -> int:
        """The paper gives no window. Of those with the median score, this has the median error."""
        runs = self.network_runs().table
        scores, ratios = (
            self.scores(runs),
            rmse_by(runs, ["window"]) / rmse_by(runs, ["window"], "last"),
        )
        usual = np.flatnonzero(scores == scores[median_run(scores)])
        return int(usual[median_run(ratios.iloc[usual])])

    def network_runs(self, network: str = "single", windows: list[Task] | None = None) -> Runs:
        unused = "hidden" if network == "single" else "single_input"
        method = self.method.changed(
            network=network, **{unused: getattr(self.primary.method, unused)}
        )
        return self.runs(method, windows or self.windows)

    def scores(self, table: pd.DataFrame, ratios: np.ndarray | None = None) -> np.ndarray:
        """The per cent of directions that each window gets right."""
        ratios = forecast_ratios(table) if ratios is None else ratios
        actual, reference = (table["actual"] / table["previous"]).to_numpy(), 1.0
        if self.method.direction == "ratio":
            close = self.prices[self.series]["close"]
            reference = (close / close.shift()).shift().loc[table["date"]].to_numpy()
        moved = np.sign(actual - reference)
        hits = pd.Series(100.0 * ((np.sign(ratios - reference) == moved) & (moved != 0)))
        if self.method.unchanged == "left out":
            hits = hits.where(moved != 0)
        return hits.groupby(table["window"].to_numpy()).mean().fillna(0).to_numpy()

    def coin_scores(self, table: pd.DataFrame) -> np.ndarray:
        flips = np.random.default_rng(derive_seed(0, "coin")).random(len(table)) < 0.5
        return self.scores(table, np.where(flips, np.inf, -np.inf))

    def error_growth(self, fractions: Sequence[float], windows: list[Task]) -> np.ndarray:
        calls = [(self.method.essential(), batch, fractions) for batch in batches(windows)]
        return np.concatenate(map_runs(_growth, calls))

    def _score_against_coin(self, table: pd.DataFrame) -> Evidence:
        return Evidence([Part("", self.scores(table))], COIN, [Part("", self.coin_scores(table))])

    def network_score(self) -> Evidence:
        return self._score_against_coin(self.network_runs().table)

    def arima_score(self) -> Evidence:
        return self._score_against_coin(self.runs(arima, self.baseline_windows).table)

    def network_beats_arima(self) -> Evidence:
        table = self.network_runs(windows=self.baseline_windows).table
        rival = self.scores(self.runs(arima, self.baseline_windows).table)
        coin = Part("", self.coin_scores(table), rival)
        return Evidence([Part("", self.scores(table), rival)], COIN, [coin])

    def multilayer_gains_nothing(self) -> Evidence:
        single, multilayer = self.network_runs().table, self.network_runs("multilayer").table
        coin = Part("", self.coin_scores(single), self.scores(single))
        return Evidence([Part("", self.scores(multilayer), self.scores(single))], COIN, [coin])

    def converges_under_the_bound(self) -> Evidence:
        """On raw ratios, which is where the paper says it."""
        return Evidence([Part("", self.error_growth([NEAR_THE_BOUND], self.windows)[:, 0, 0])])

    @table
    def directions(self) -> Facts:
        """The network's scores in every window, beside what chance gives."""
        runs, steps = self.network_runs().table, self.method.horizon
        scores, by_ratio = self.scores(runs), self.variant(direction="ratio")
        published, rival = self.published_score, float(str(self.paper.claims["lms-2"].published))
        moves = float((runs["actual"] != runs["previous"]).mean())
        lead = round((published - rival) * steps / 100)
        return {
            "windows": len(scores),
            "best": scores.max(),
            "mean": scores.mean(),
            "unchanged_share": 1 - moves,
            "coin_mean": 50 * moves,
            "network_reaches_published": np.mean(scores >= published),
            "coin_reaches_published": binom.sf(round(published * steps / 100) - 1, steps, 0.5),
            "published_lead": lead,
            # One fair coin's heads less another's, plus the number of flips, is binomial.
            "coin_leads_coin": binom.sf(steps + lead - 1, 2 * steps, 0.5),
            "constant_by_ratio": by_ratio.scores(runs, np.ones(len(runs))).mean(),
            "network_by_ratio": by_ratio.scores(runs).mean(),
        }

    @cached_property
    def moving_bars(self) -> np.ndarray:
        """How many test bars move in each window. A coin can be right about those alone."""
        runs = self.network_runs().table
        return (runs["actual"] != runs["previous"]).groupby(runs["window"]).sum().to_numpy()

    @cached_property
    def score_shares(self) -> pd.DataFrame:
        """The share of windows with each score: the network's, and a fair coin's on average."""
        steps, scores = self.method.horizon, self.scores(self.network_runs().table)
        right = np.arange(steps + 1)
        counts = np.bincount((scores * steps / 100).round().astype(int), minlength=steps + 1)
        coin = binom.pmf(right[:, None], self.moving_bars, 0.5).mean(axis=1)
        return pd.DataFrame({"network": counts / len(scores), "coin": coin}, 100 * right / steps)

    @table
    def coin(self) -> Facts:
        """A fair coin in the same windows, where it too misses the bars that do not move."""
        shares, flips = self.score_shares, self.moving_bars
        lead = self.directions["published_lead"]
        return {
            "reaches_published": shares["coin"][shares.index >= self.published_score].sum(),
            "leads_another": binom.sf(flips + lead - 1, 2 * flips, 0.5).mean(),
            "largest_gap": (shares["network"] - shares["coin"]).cumsum().abs().max(),
        }

    @property
    def published_score(self) -> float:
        return float(str(self.paper.claims["lms-1"].published))

    @cached_property
    def echoes(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The latest inputs and the first forecasts, as growth, with a row a window."""
        runs, shared = self.network_runs(), min(self.method.inputs, self.method.horizon)
        inputs, forecasts = runs.detail("inputs")[:, -shared:], runs.detail("ratios")[:, :shared]
        return pd.DataFrame(inputs - 1), pd.DataFrame(forecasts - 1)

    @cached_property
    def echo_correlations(self) -> pd.Series:
        return self.echoes[0].corrwith(self.echoes[1], axis=1).dropna()

    @table
    def search(self) -> Facts:
        runs = self.network_runs()
        return {
            "replay_correlation": self.echo_correlations.median(),
            "median_rate": np.median(runs.detail("rate")),
            "windows_with_no_fit": (~runs.detail("fits")).sum(),
            "first_step_ratio": relative_rmse(runs.table.query("step == 1")),
        }

    @table
    def stability(self) -> pd.DataFrame:
        """Where 2 / trace(R) lies as a share of the bound, and the windows stable just under it."""
        traces = np.median(
            self.error_growth(RATE_FRACTIONS, self.baseline_windows)[:, :, -1], axis=0
        )
        near = self.error_growth([NEAR_THE_BOUND], self.windows)[:, :, 0]
        bounded = (near < self.paper.claims["lms-5"].limit).mean(axis=0)
        return pd.DataFrame({"trace_bound": traces, "bounded": bounded}, index=list(INPUTS))
