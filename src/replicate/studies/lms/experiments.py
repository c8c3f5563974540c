"""The measurements behind the perceptron paper's claims. A run is a window."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from replicate.contract import Task
from replicate.evaluation.scoring import Runs
from replicate.evaluation.verdicts import Evidence, Part
from replicate.evaluation.windows import rolling_windows, spread
from replicate.models.baselines import arima
from replicate.models.lms import LMSFilter
from replicate.models.scaling import Scale
from replicate.runs import batches, map_runs
from replicate.seeds import derive_seed
from replicate.studies.experiments import BaseExperiments
from replicate.studies.lms.method import Method

NEAR_THE_BOUND = 0.9
INPUTS = ("raw", "centred")
COIN = "A coin"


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
    def all_windows(self) -> list[Task]:
        windows = rolling_windows(self.prices, self.method.layout)
        return spread(windows, self.counts.unknown_windows or len(windows))

    @cached_property
    def task(self) -> Task:
        """The paper does not give its window, so exhibits use the first."""
        return self.all_windows[0]

    def network_runs(self, network: str = "single", windows: list[Task] | None = None) -> Runs:
        unused = "hidden" if network == "single" else "single_input"
        method = self.method.changed(
            network=network, **{unused: getattr(self.primary.method, unused)}
        )
        return self.runs(method, windows or self.all_windows)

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

    def claim_1(self) -> Evidence:
        return self._score_against_coin(self.network_runs().table)

    def claim_2(self) -> Evidence:
        return self._score_against_coin(self.runs(arima, self.windows).table)

    def claim_3(self) -> Evidence:
        table = self.network_runs(windows=self.windows).table
        rival = self.scores(self.runs(arima, self.windows).table)
        coin = Part("", self.coin_scores(table), rival)
        return Evidence([Part("", self.scores(table), rival)], COIN, [coin])

    def claim_4(self) -> Evidence:
        single, multilayer = self.network_runs().table, self.network_runs("multilayer").table
        coin = Part("", self.coin_scores(single), self.scores(single))
        return Evidence([Part("", self.scores(multilayer), self.scores(single))], COIN, [coin])

    def claim_5(self) -> Evidence:
        growth = self.error_growth([NEAR_THE_BOUND], self.all_windows)
        return Evidence([Part(name, growth[:, kind, 0]) for kind, name in enumerate(INPUTS)])
