"""The audit, on anyone's pipeline."""

from collections.abc import Sequence
from datetime import date
from os import PathLike
from typing import Unpack

import pandas as pd

from replicate.apply.adapter import Adapter
from replicate.apply.audit_options import (
    REPORT,
    as_list,
    check_counts,
    published,
)
from replicate.apply.model_file import ModelFile
from replicate.apply.regressor import Forecast, Regressor, as_forecast, one_step_task
from replicate.apply.script.price_file import is_newest_first
from replicate.contract import Budget, Layout, Result
from replicate.errors import ReplicateError
from replicate.evaluation.answers import answers
from replicate.evaluation.audit import audit as audit_windows
from replicate.evaluation.hindsight import hindsight
from replicate.evaluation.leaks import Probe, forecasts_in, largest_change
from replicate.evaluation.scoring import scored
from replicate.evaluation.split import as_date, first_test_date
from replicate.evaluation.trading import check_cost
from replicate.outputs import Folder
from replicate.prices.intake import take_in
from replicate.prices.options import checked
from replicate.prices.placebo import MIN_SHARED_BARS
from replicate.prices.read import ReadOptions, Source
from replicate.prices.wording import listed
from replicate.report.findings import Findings
from replicate.runs import in_this_process

CUTS, PLACEBOS, WORTH = 40, 100, 40
# Only the pipeline knows how many rows it needs; a placebo needs these.
_ANY_PIPELINE = Layout(train=MIN_SHARED_BARS, test=0, history=0, min_train=MIN_SHARED_BARS)


def audit(
    forecast: Forecast | Regressor | str,
    prices: Source,
    test_start: str | date | None = None,
    *,
    placebos: int | None = None,
    cuts: int | None = None,
    worth: int | None = None,
    known: Sequence[str] = (),
    known_ahead: Sequence[str] = (),
    cost: float | None = None,
    out: str | PathLike[str] | None = None,
    **reading: Unpack[ReadOptions],
) -> Findings:
    """Find out whether a pipeline looks ahead, what it scores on noise, and whether it forecasts.

    Parameters
    ----------
    forecast : callable, regressor or "MODEL.py:FUNCTION"
        ``forecast(prices, test_start)`` returns a Series of one-step forecasts of the close,
        indexed by the date that each is for. It is given every row, the future included.
    prices : path or DataFrame
        One series, in any form that `read_prices` takes.
    test_start : str or date, optional
        The first date to forecast. By default the last fifth of the rows is tested.
    placebos : int, optional
        Paths of noise to run it on; by default 100.
    cuts : int, optional
        Origins after which to rewrite the future; by default 40.
    worth : int, optional
        If it leaks, how many forecasts to make again without their future; by default 40.
    known, known_ahead : list of str, optional
        Columns, as for `audit_script`. The function's attributes of those names count too.
    cost : float, optional
        As for `run`.
    out : path, optional
        A folder for ``audit-report.html``.
    **reading
        The options of `read_prices`.

    Raises
    ------
    ReplicateError
        If the pipeline fails on the real prices, or does not forecast every test date.

    Examples
    --------
    >>> from replicate import sample_prices
    >>> def midpoint(prices, test_start):
    ...     return (prices["close"].shift() + prices["high"]) / 2
    >>> found = audit(midpoint, sample_prices("NASDAQ"), placebos=5)
    >>> found.leaks, found.columns
    (True, ('high',))
    """
    check_counts(placebos=(placebos, 0), cuts=(cuts, 1), worth=(worth, 0))
    check_cost(cost)
    if out is not None:
        Folder(out).check_free([REPORT])
    budget = Budget(1, leak_cuts=cuts or CUTS, placebos=PLACEBOS if placebos is None else placebos)
    pipeline = Adapter(ModelFile(forecast) if isinstance(forecast, str) else as_forecast(forecast))
    (name, series), *others = take_in([prices], **reading).items()
    if others:
        names = listed([name, *dict(others)], 5)
        raise ReplicateError(
            f"an audit takes one series, and there are {len(others) + 1} ({names})"
        )
    bars = series.with_others
    pipeline.known += tuple(as_list(known))
    pipeline = pipeline.knowing(bars.columns, as_list(known_ahead))
    task = one_step_task(bars, first_test_date({name: bars}, _ANY_PIPELINE, as_date(test_start)))
    with in_this_process():  # a reader's code may not survive pickling
        found = audit_windows(pipeline, [task], budget, complete=True, thorough=True)
        notes, gained = _notes(pipeline, found.trial.table, found.gaps), None
        probe = Probe(pipeline, found.windows[0])
        if found.check and found.check.leaks and worth != 0:
            table = scored(probe.result.forecasts, probe.task.prices)
            gained = hindsight(probe, table, worth or WORTH)
        elif is_newest_first(prices, checked(reading)):
            notes += _unsorted(pipeline, probe)
    findings = Findings(found, *answers(found.trial), cost, notes, series.notes, hindsight=gained)
    return published(findings, out)


def _unsorted(pipeline: Adapter, probe: Probe) -> list[str]:
    """The function is promised its rows oldest first, which hides whether it would sort them."""

    def as_in_the_file(prices: pd.DataFrame, test_start: pd.Timestamp) -> pd.Series:
        return pipeline.forecast(prices[::-1], test_start)

    result = Probe(Adapter(as_in_the_file), probe.task).attempt(probe.task)
    if (
        isinstance(result, Result)
        and largest_change(probe.original, forecasts_in(result)) <= probe.tolerance
    ):
        return []
    return [
        "The prices are newest first, and the function does not sort them. This result holds only "
        "for rows sorted oldest first, as it got them here. If the code that reads the file does "
        "not sort it either, audit that script itself."
    ]


def _notes(pipeline: Adapter, table: pd.DataFrame, gaps: str) -> list[str]:
    notes = []
    if pipeline.changed_its_input:
        notes.append(
            "The pipeline changes its input. Each run here has a copy of its own, but other "
            "callers' prices would change; start with prices = prices.copy()."
        )
    if gaps:
        notes.append(f"The scores leave out some dates: {gaps}.")
    if (table["forecast"] / table["last"] - 1).abs().median() > 0.5:
        notes.append("The forecasts are nowhere near the prices. Return closes, and not returns.")
    return notes
