"""The book's audit, on anyone's pipeline."""

import time
from datetime import date
from itertools import chain, zip_longest
from numbers import Integral

import numpy as np
import pandas as pd
from scipy.stats import binom

from replicate.apply.adapter import Adapter, describe_gaps
from replicate.apply.findings import Findings, Placebo
from replicate.apply.inputs import Source, as_date, named_prices
from replicate.apply.regressor import SERIES, Forecast, one_step_task
from replicate.apply.split import first_test_date
from replicate.contract import Task
from replicate.errors import ReplicateError
from replicate.evaluation.controls import placebo_scores
from replicate.evaluation.counts import FULL
from replicate.evaluation.leaks import LeakCheck, check_leaks, rewrite_future
from replicate.evaluation.metrics import errors
from replicate.evaluation.scoring import run_all
from replicate.evaluation.skill import LEVEL, skill
from replicate.evaluation.windows import Layout
from replicate.prices.placebo import MIN_SHARED_BARS
from replicate.prices.table import date_format
from replicate.runs import in_this_process

SECONDS_A_STAGE = 10
FEWEST_CUTS = 12
FEWEST_PLACEBOS = 20
BEYOND_CHANCE = 1e-4

# Only the pipeline knows how many rows it needs; a placebo needs these.
_ANY_PIPELINE = Layout(train=MIN_SHARED_BARS, test=0, history=0, min_train=MIN_SHARED_BARS)


def audit(
    forecast: Forecast,
    prices: Source,
    test_start: str | date | None = None,
    *,
    placebos: int | None = None,
    cuts: int | None = None,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Findings:
    """Find out whether a pipeline looks ahead, what it scores on noise, and whether it forecasts.

    Parameters
    ----------
    forecast : callable
        ``forecast(prices, test_start)`` returns a Series of one-step forecasts of the close,
        indexed by the date that each is for. It is given every row, the future included.
    prices : path or DataFrame
        One series. A DataFrame is indexed by date and has a ``close``.
    test_start : str or date, optional
        The first date to forecast. By default the last fifth of the rows is tested.
    placebos : int, optional
        Paths of noise to run it on. By default 100, or as few as 20 if it is slow.
    cuts : int, optional
        Origins after which to rewrite the future. By default as many as fit in about ten
        seconds, and at least 12.
    date_order, decimal, encoding : str, optional
        As for `read_prices`.

    Returns
    -------
    Findings
        Print it for the report, or read its ``leaks``, ``columns``, ``placebo`` and ``skill``.

    Raises
    ------
    ReplicateError
        If the pipeline fails on the real prices, or does not forecast every test date.

    Examples
    --------
    >>> from replicate.prices.sample import sample_prices
    >>> def midpoint(prices, test_start):
    ...     return (prices["close"].shift() + prices["high"]) / 2
    >>> found = audit(midpoint, sample_prices("NASDAQ"), placebos=5)
    >>> found.leaks, found.columns
    (True, ('high',))
    """
    if not callable(forecast):
        raise ReplicateError(not_a_function(forecast))
    for label, count, least in (("placebos", placebos, 0), ("cuts", cuts, 1)):
        if count is not None and (not isinstance(count, Integral) or count < least):
            raise ReplicateError(f"{label} is a whole number from {least} up, not {count!r}")
    named = named_prices([prices], date_order=date_order, decimal=decimal, encoding=encoding)
    [table] = named.values()
    task = one_step_task(table, first_test_date(named, _ANY_PIPELINE, as_date(test_start)))
    # A user's code may not survive pickling, and no cache key could notice its changes.
    with in_this_process():
        return _audit(Adapter(forecast), task, placebos, cuts)


def not_a_function(value: object) -> str:
    hint = "; wrap a regressor in replicate.from_regressor" if hasattr(value, "fit") else ""
    return (
        f"a pipeline is a function forecast(prices, test_start), not {type(value).__name__}{hint}"
    )


def _audit(pipeline: Adapter, task: Task, placebos: int | None, cuts: int | None) -> Findings:
    table = run_all(pipeline, [task]).table
    dates, known = pd.DatetimeIndex(table["date"]), table["forecast"].notna().to_numpy()
    if not known.any():
        raise ReplicateError(describe_gaps(dates, known))

    started = time.perf_counter()  # the first run is no guide, since it imports and compiles
    reads_prices = _reads_its_prices(pipeline, task, table)
    runs = int(SECONDS_A_STAGE / (time.perf_counter() - started))
    chosen = _origins_to_cut(table)[: cuts or max(FEWEST_CUTS, runs // 2)]
    check = _leak_check(pipeline, task, chosen)
    # Leaving out days by what happened on them is a leak. Any other gap is a mistake.
    if not known.all() and not check.leaks:
        raise ReplicateError(describe_gaps(dates, known))
    score = skill(table[known])

    if placebos is None:
        placebos = min(FULL.placebos, max(FEWEST_PLACEBOS, runs))
    pipeline.gaps = "drop" if check.leaks else "refuse"
    placebo, placebo_error = None, None
    try:
        placebo = _placebo(pipeline, task, placebos, score.relative_rmse) if placebos else None
    except ReplicateError as error:
        placebo_error = f"on placebo prices, {error}"

    if check.leaks is False and (doubt := _doubt(reads_prices, placebo)):
        check = LeakCheck(None, doubt, check.compared)
    spelling = date_format(task.prices[SERIES].index)
    return Findings(
        check,
        len(chosen),
        len(table),
        placebo,
        placebo_error,
        score,
        dates[0].strftime(spelling),
        spelling,
        _notes(pipeline, table),
    )


def _reads_its_prices(pipeline: Adapter, task: Task, table: pd.DataFrame) -> bool:
    """Rewriting the future proves nothing of a pipeline that would not notice a new past."""
    everything = rewrite_future(task, pd.Timestamp.min, upward=True)
    try:
        return not pipeline(everything, 0).forecasts["forecast"].equals(table["forecast"])
    except ReplicateError:  # it noticed
        return True


def _origins_to_cut(table: pd.DataFrame) -> list[pd.Timestamp]:
    """Every origin, those likeliest to show a leak first.

    The first exposes whatever is fitted on the test period, and five in a row cover a week. A
    leak on a few days leaves gaps, or forecasts that are too good. The rest come at random.
    """
    gain = (errors(table, "last") - errors(table)) / table["last"]
    rankings = (
        range(min(5, len(table))),
        np.flatnonzero(table["forecast"].isna())[:5],
        np.argsort(-gain.to_numpy(), kind="stable"),
        np.random.default_rng(0).permutation(len(table)),
    )
    rows = dict.fromkeys(row for row in chain(*zip_longest(*rankings)) if row is not None)
    return list(table["origin"].iloc[list(rows)])


def _leak_check(pipeline: Adapter, task: Task, cuts: list[pd.Timestamp]) -> LeakCheck:
    try:
        return check_leaks(pipeline, task, cuts=cuts)
    except ReplicateError as error:
        return LeakCheck(None, f"when run again with later prices far out of range, {error}")


def _placebo(pipeline: Adapter, task: Task, paths: int, real: float) -> Placebo:
    scores = placebo_scores(pipeline, [task], paths)
    return Placebo(
        paths,
        float(scores["relative_rmse"].median()),
        int((scores["verdict"] == "better").sum()),
        int((scores["relative_rmse"] <= real).sum()),
    )


def _doubt(reads_prices: bool, placebo: Placebo | None) -> str | None:
    """Why a leak check that found nothing should not be believed."""
    if not reads_prices:
        return (
            "its forecasts stay the same whatever prices it is given; it may read a file of its "
            "own, or remember an earlier answer"
        )
    if placebo and binom.sf(placebo.called_better - 1, placebo.paths, LEVEL) < BEYOND_CHANCE:
        return "no cut showed a leak, yet it forecasts noise far too well; try more cuts"
    return None


def _notes(pipeline: Adapter, table: pd.DataFrame) -> list[str]:
    notes, known = [], table["forecast"].notna().to_numpy()
    if pipeline.changed_its_input:
        notes.append(
            "The pipeline changes its input. Each run here has a copy of its own, but other "
            "callers' prices would change; start with prices = prices.copy()."
        )
    if not known.all():
        gaps = describe_gaps(pd.DatetimeIndex(table["date"]), known)
        notes.append(f"The scores leave out some dates: {gaps}.")
    if (table["forecast"] / table["last"] - 1).abs().median() > 0.5:
        notes.append("The forecasts are nowhere near the prices. Return closes, and not returns.")
    return notes
