"""What rewriting the test period cannot show. Each check gives ``None`` if it finds nothing."""

from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from replicate.contract import Result, Span, Task
from replicate.errors import ReplicateError
from replicate.evaluation.leaks import (
    LeakCheck,
    Probe,
    changes,
    check_leaks,
    forecasts_in,
    largest_change,
    rewrite_future,
)
from replicate.evaluation.windows import calendar
from replicate.prices.table import COLUMNS

BY_LENGTH = "a forecast changed when later rows were only cut off"
_LENGTH_ROUNDING = 1e-5
"""Another length means another order of sums, and the numbers inside may be single precision."""
_LENGTHS = 22
"""A split at 95% of the rows stays put once in 20 lengths."""
_NAMED_APART = 6


def failed(error: ReplicateError) -> LeakCheck:
    return LeakCheck(None, f"when run again with later prices far out of range, {error}")


def _reads(probe: Probe, columns: Collection[str] | None = None) -> bool:
    """Whether it notices when these columns, by default all, are rewritten throughout."""

    def notices(upward: bool) -> bool:
        result = probe.attempt(rewrite_future(probe.task, pd.Timestamp.min, upward, columns))
        if not isinstance(result, Result):
            return True
        moved = changes(probe.original, forecasts_in(result)) > probe.tolerance
        return bool(moved[moved.index.get_level_values("step") > 0].any())  # forecasts alone

    return not np.isfinite(probe.original).any() or notices(True) or notices(False)


def ignores_its_prices(probe: Probe) -> LeakCheck | None:
    """Rewriting the future proves nothing of a pipeline that would not notice a new past."""
    doubt = (
        "its forecasts stay the same whatever prices it is given; it may read a file of its "
        "own, or remember an earlier answer"
    )
    return None if _reads(probe) else LeakCheck(None, doubt)


def ready_made_inputs(probe: Probe) -> LeakCheck | None:
    """A column computed beforehand may hold the future in its past rows, where no cut reaches."""
    known = {*COLUMNS, *getattr(probe.pipeline, "known", ()), *probe.known_ahead}
    tables = probe.task.prices.values()
    others = [*dict.fromkeys(name for table in tables for name in table if name not in known)]
    if not others or not _reads(probe, others):
        return None
    if 1 < len(others) <= _NAMED_APART:
        others = [name for name in others if _reads(probe, [name])] or others
    return made_beforehand(others)


def made_beforehand(columns: Collection[str]) -> LeakCheck:
    which = "one or more of " * (len(columns) > _NAMED_APART) + ", ".join(map(str, columns))
    doubt = (
        f"it reads {which}, made before the check could see how; compute that in the code or, if "
        "each value was known on its own date, say so with --known or the function's attribute "
        "`known`"
    )
    return LeakCheck(None, doubt, columns=tuple(columns))


def _first(result: Result) -> pd.Timestamp:
    """Where its forecasts start, whether or not they were asked for."""
    return next(iter(result.details.values()))["first"]


def at_its_own_split(probe: Probe) -> LeakCheck | None:
    """Forecasts that start before the test show a split of its own, which labels may cross.

    The test is moved there, so a pipeline that only returned its training days learns from fewer.
    """
    task, dates = probe.task, calendar(probe.task.prices)
    start = dates.searchsorted(_first(probe.result))
    if not task.test or not len(dates) // 4 <= start < dates.searchsorted(task.test.first):
        return None
    train, test = Span(dates[0], dates[start - 1]), Span(dates[start], task.test.last)
    try:
        earlier = replace(task, train=train, test=test)
        found = check_leaks(probe.pipeline, earlier, cuts=dates[start - 1 : start + 1])
    except ReplicateError:  # it has nothing to learn from, so that was no split
        return None
    return found if found.leaks else None


def through_length(probe: Probe) -> LeakCheck | None:
    """The number of rows to come is future too. A split that moves with it does no harm."""
    task, dates = probe.task, calendar(probe.task.prices)
    origins = probe.origins.unique().sort_values()
    ends = dates[dates > origins[len(origins) // 2]][:_LENGTHS]

    def until(end: pd.Timestamp) -> Task:
        shorter = task.on({name: table.loc[:end] for name, table in task.prices.items()})
        return replace(shorter, test=task.test and Span(task.test.first, end))

    def change(longer: Result, shorter: Result) -> float:
        return largest_change(*forecasts_in(longer).align(forecasts_in(shorter), "inner"))

    short = probe.attempt(until(ends[0])) if len(ends) else None
    if not isinstance(short, Result) or _first(short) != _first(probe.result):
        return None
    size = change(probe.result, short)
    if size <= max(probe.tolerance, _LENGTH_ROUNDING):
        return None
    results = [r for r in probe.attempts(map(until, ends)) if isinstance(r, Result)]
    if any(change(*pair) <= probe.tolerance for pair in pairwise(results)):
        return None
    return LeakCheck(True, BY_LENGTH, len(short.forecasts), ends[0], (), size)
