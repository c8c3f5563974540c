"""The one audit: a backtest, whether it looked ahead, and what it scores on noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binom

from replicate.contract import Budget, Pipeline, Task
from replicate.errors import ReplicateError
from replicate.evaluation import blind_spots
from replicate.evaluation.controls import placebo_scores
from replicate.evaluation.leaks import LeakCheck, Probe, check_leaks
from replicate.evaluation.metrics import errors, relative_rmse
from replicate.evaluation.scoring import searched, settled
from replicate.evaluation.skill import LEVEL, against_last_price
from replicate.evaluation.trial import Trial, trial
from replicate.evaluation.windows import for_judging
from replicate.prices.table import date_format
from replicate.runs import map_runs

BEYOND_CHANCE = 1e-4
CUTS_IF_CUT_SHORT = 3
"""Forecasts that start late or stop early are refused unless they leak, which these cuts show."""


class Placebo(NamedTuple):
    """A pipeline's scores on prices that cannot be forecast, beside its score on the real ones."""

    relative_rmse: np.ndarray
    """On each path."""
    called_better: int
    """Paths on which the test called it better than the last price."""
    real: float
    """The median over seeds."""

    @property
    def paths(self) -> int:
        return len(self.relative_rmse)

    @property
    def median_relative_rmse(self) -> float:
        return float(np.median(self.relative_rmse))

    @property
    def as_good_as_real(self) -> int:
        """Paths on which it scored at least as well as on the real prices."""
        return int((self.relative_rmse <= self.real).sum())


@dataclass(frozen=True)
class Audit:
    pipeline: Pipeline
    """As it ran: after its search, if the windows shared one."""
    windows: Sequence[Task]
    trial: Trial
    check: LeakCheck | None
    """``None`` if the budget allowed no cut."""
    cuts: int
    gaps: str
    """The test dates that it left out, in words."""
    placebo: Placebo | None
    placebo_error: str | None


def audit(
    pipeline: Pipeline,
    windows: Sequence[Task],
    budget: Budget,
    *,
    checked: Pipeline | None = None,
    complete: bool = False,
    thorough: bool = False,
) -> Audit:
    """Backtest a pipeline, check it for leaks and run it on placebos, as far as the budget allows.

    ``checked`` stands in for it in the leak check: every step the same, but a slow search made
    small. With ``complete``, it must forecast every test date. With ``thorough``, a clean
    result must also pass the checks of `blind_spots`.
    """
    windows = for_judging(windows)
    checked, pipeline = checked or pipeline, settled(pipeline, windows)
    table, _ = found = trial(pipeline, windows, range(budget.seeds))
    skipped = _skipped(table, windows) if complete else pd.DataFrame(columns=["origin", "date"])
    gaps = _describe_gaps(skipped, table)
    if table.empty:
        raise ReplicateError(gaps)

    cuts = _origins_to_cut(table, skipped)[: budget.leak_cuts]
    if gaps and not skipped["origin"].between(table["origin"].min(), table["origin"].max()).any():
        cuts = cuts[:CUTS_IF_CUT_SHORT]
    check = _leak_check(checked, windows, cuts) if cuts else None
    # Leaving out days by what happened on them is a leak. Any other gap is a mistake.
    if gaps and not (check and check.leaks):
        raise ReplicateError(gaps)
    if check and check.leaks is False and complete:
        probe = Probe(pipeline, windows[0])
        if thorough:
            check = (
                blind_spots.at_its_own_split(probe) or blind_spots.through_length(probe) or check
            )
        if check.leaks is False and (thorough or against_last_price(table)[0] == "better"):
            check = blind_spots.ready_made_inputs(probe) or check

    placebo, placebo_error = None, None
    try:
        placebo = _placebo(pipeline, windows, budget.placebos, table) if budget.placebos else None
    except ReplicateError as error:
        placebo_error = f"on placebo prices, {error}"
    if check and check.leaks is False and placebo and _forecasts_noise(placebo):
        doubt = "no cut showed a leak, yet it forecasts noise far too well; try more cuts"
        check = LeakCheck(None, doubt, check.compared)
    return Audit(pipeline, windows, found, check, len(cuts), gaps, placebo, placebo_error)


def _skipped(table: pd.DataFrame, windows: Sequence[Task]) -> pd.DataFrame:
    """The ``origin`` and ``date`` of each one-step forecast that is missing."""
    [(series, bars)] = windows[0].prices.items()
    rows = np.concatenate([window.origins(series) for window in windows])
    rows = rows[~bars.index[rows].isin(table["origin"])]
    return pd.DataFrame({"origin": bars.index[rows], "date": bars.index[rows + 1]})


def _describe_gaps(skipped: pd.DataFrame, table: pd.DataFrame) -> str:
    if skipped.empty:
        return ""
    dates = pd.DatetimeIndex(skipped["date"])
    return (
        f"the pipeline's forecast is missing, NaN or infinite for {len(dates):,} of the "
        f"{len(dates) + len(table):,} test dates, first for {dates[0]:{date_format(dates)}}"
    )


def _origins_to_cut(table: pd.DataFrame, skipped: pd.DataFrame) -> list[pd.Timestamp]:
    """Every origin, those likeliest to show a leak first.

    The first exposes whatever is fitted on the test period, and five in a row cover a week. A
    leak on a few days leaves gaps, or forecasts that are too good. The rest come at random.
    """
    gain = ((errors(table, "last") - errors(table)) / table["last"]).groupby(table["origin"]).mean()
    origins = gain.index.union(pd.DatetimeIndex(skipped["origin"]))
    rankings = (
        origins[:5],
        skipped["origin"][:5],
        gain.sort_values(ascending=False, kind="stable").index[:1000],
        origins[np.random.default_rng(0).permutation(len(origins))],
    )
    return [cut for cut in dict.fromkeys(chain(*zip_longest(*rankings))) if cut is not None]


def _leak_check(pipeline: Pipeline, windows: Sequence[Task], cuts: list[pd.Timestamp]) -> LeakCheck:
    """Each cut reruns the window that holds it."""
    starts = pd.DatetimeIndex([window.train.last for window in windows[1:]])
    places = pd.Series(cuts).groupby(starts.searchsorted(cuts, "right"))
    checks = map_runs(_check, [(pipeline, windows[at], list(own)) for at, own in places])
    worst = max(checks, key=lambda check: (False, None, True).index(check.leaks))
    if worst.leaks is False:
        worst = map_runs(_ignores_its_prices, [(pipeline, windows[0])])[0] or worst
    return worst._replace(compared=sum(check.compared for check in checks))


def _check(pipeline: Pipeline, task: Task, cuts: list[pd.Timestamp]) -> LeakCheck:
    try:
        return check_leaks(pipeline, task, cuts=cuts)
    except ReplicateError as error:
        return blind_spots.failed(error)


def _ignores_its_prices(pipeline: Pipeline, task: Task) -> LeakCheck | Literal[False]:
    """Not ``None``, which the cache takes for a missing result."""
    return blind_spots.ignores_its_prices(Probe(pipeline, task)) or False


def _placebo(
    pipeline: Pipeline, windows: Sequence[Task], paths: int, table: pd.DataFrame
) -> Placebo:
    scores = placebo_scores(searched(pipeline, windows[0]), windows, paths)
    real = float(table.groupby("seed").apply(relative_rmse).median())
    return Placebo(scores["relative_rmse"].to_numpy(), sum(scores["verdict"] == "better"), real)


def _forecasts_noise(placebo: Placebo) -> bool:
    return bool(binom.sf(placebo.called_better - 1, placebo.paths, LEVEL) < BEYOND_CHANCE)
