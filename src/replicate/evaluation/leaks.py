"""Prove a look-ahead by changing the future."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from replicate.contract import Pipeline, Result, Task, rounding
from replicate.errors import ReplicateError
from replicate.evaluation.scoring import KEYS, as_seen
from replicate.evaluation.windows import spread
from replicate.prices.table import PRICES

# Each column moves in a band of its own, so that a rewritten bar is still a valid bar.
_BANDS = {"low": (1.0, 1.2), "high": (1.8, 2.0)}
_MIDDLE = (1.2, 1.8)
SINGLE_PRECISION = 1e-4
"""Some hundreds of units in the last place: the check makes later prices ten times larger."""
_NUDGE, _NUDGES = 1e-5, 6
_FIRST_STEP = 0.04
"""Of the way to a far price, in logarithms: a move of about a tenth."""
_FAILURES = 4
"""Rewritten runs that may fail before the search for a leak is given up."""
UNSTEADY = "two runs on the same prices differ; fix the pipeline's random seed"

Rewrite = Callable[..., Task]


class LeakCheck(NamedTuple):
    """Whether forecasts changed when only rows after their origins did."""

    leaks: bool | None
    """``None`` if it cannot be told; ``reason`` then says why."""
    reason: str
    compared: int = 0
    """How many forecasts were compared."""
    cut: pd.Timestamp | None = None
    """The origin after which rewriting the rows moved a forecast."""
    columns: tuple[str, ...] = ()
    """The columns that leak when rewritten alone."""
    largest_change: float = 0.0
    """As a share of the forecast."""


def rewrite_future(
    task: Task,
    cut: pd.Timestamp,
    upward: bool,
    columns: Collection[str] | None = None,
    known_ahead: Collection[str] = (),
    nudge: float = 0.0,
    gently: bool = False,
) -> Task:
    """The task with every row after ``cut`` far above, or far below, anything in its table.

    A realistic rewrite seldom moves a minimum or a maximum, and would miss a leaking scaler.
    A column that is ``known_ahead`` keeps one row more. Rewritten ``gently``, the rows drift
    away, and only the last gets that far.
    """
    generator = np.random.default_rng(int(upward))
    prices = {}
    for name, table in task.prices.items():
        later = table.index > cut
        beyond_next = table.index > table.index[later].min()
        bars = table[table.columns.intersection(PRICES)].to_numpy()
        prices[name] = rewritten = table.copy()
        for column, values in table.items():
            noise = generator.uniform(*_BANDS.get(column, _MIDDLE), len(table)) * (1 + nudge)
            if columns is None or column in columns:
                usual = bars if column in PRICES else values
                unknown = beyond_next if column in known_ahead else later
                far = _far_off(values, usual, upward, noise)
                rewritten[column] = values.mask(
                    unknown, _drift(values, far, later) if gently else far
                )
    return task.on(prices)


def _drift(values: pd.Series, far: Any, later: np.ndarray) -> Any:
    if values.dtype.kind != "f":
        return far
    share = _FIRST_STEP + (1 - _FIRST_STEP) * (later.cumsum() / max(later.sum(), 1)) ** 2
    return (values.where(values > 0) ** (1 - share) * far**share).fillna(far).astype(values.dtype)


def _far_off(values: pd.Series, usual: Any, upward: bool, noise: np.ndarray) -> Any:
    """Values of the column's own type. One that holds no numbers gets one of its own values."""
    if values.dtype.kind not in "fiu":
        return next(iter(values.dropna().unique()[:: 1 if upward else -1]), None)
    sizes = np.abs(pd.DataFrame(usual).to_numpy(float, na_value=np.nan))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    far = noise * (
        1.0 if not len(sizes) else 10 * max(sizes.max(), 1) if upward else sizes.min() / 20
    )
    if values.dtype.kind != "f":
        far = np.minimum(far, min(2**53, 2 ** (8 * values.dtype.itemsize - 1) - 1)).astype(np.int64)
    return pd.Series(far, values.index).astype(values.dtype)


def _made_by(forecasts: pd.Series, cut: pd.Timestamp) -> pd.Series:
    return forecasts[forecasts.index.get_level_values("origin") <= cut]


def forecasts_in(result: Result) -> pd.Series:
    return result.forecasts.set_index(KEYS)["forecast"]


def changes(before: pd.Series, after: pd.Series) -> pd.Series:
    """Each forecast's relative change. One that comes or goes has changed without limit."""
    old, new = before.align(after)
    # A forecast return can be all but zero.
    size = old.abs().clip(lower=old.abs().median() / 10)
    shares = ((new - old).abs() / size).fillna(np.inf)
    return shares.mask((old == new) | (old.isna() & new.isna()), 0.0)


def largest_change(before: pd.Series, after: pd.Series) -> float:
    return float(changes(before, after).to_numpy().max(initial=0))


class Probe:
    """One pipeline on one task, run again and again on other prices.

    Beside ``rounding``, a pipeline may have these attributes:

    - ``known_ahead``: the columns whose next value is known at each origin.
    - ``repeats``: how often a change must come back before it counts; by default once.
    - ``each``: a `map` that makes several runs at a time.
    """

    def __init__(self, pipeline: Pipeline, task: Task, seed: int = 0) -> None:
        self.pipeline, self.task, self.seed = pipeline, as_seen(task), seed

    @cached_property
    def result(self) -> Result:
        return self.pipeline(self.task, self.seed)

    @cached_property
    def original(self) -> pd.Series:
        return forecasts_in(self.result)

    @property
    def origins(self) -> pd.DatetimeIndex:
        return self.original.index.get_level_values("origin")

    @property
    def tolerance(self) -> float:
        return rounding(self.pipeline)

    @property
    def known_ahead(self) -> tuple[str, ...]:
        return (*getattr(self.pipeline, "known_ahead", ()), "previous_close")

    def attempt(self, task: Task) -> Result | ReplicateError:
        try:
            return self.pipeline(task, self.seed)
        except ReplicateError as error:
            return error

    def attempts(self, tasks: Iterable[Task]) -> Iterable[Result | ReplicateError]:
        return getattr(self.pipeline, "each", map)(self.attempt, tasks)

    def rewritten(self, cut: pd.Timestamp, upward: bool, **how: Any) -> Task:
        return rewrite_future(self.task, cut, upward, known_ahead=self.known_ahead, **how)

    def moved(self, before: pd.Series, after: pd.Series, cut: pd.Timestamp) -> float:
        """The largest change in a forecast that the rows after ``cut`` should not reach."""
        return largest_change(_made_by(before, cut), _made_by(after, cut))

    def check(self, cuts: Iterable[pd.Timestamp]) -> LeakCheck:
        """Stops at the first leak. Without one, it raises any failure on rewritten prices."""
        if not self._comes_back(self.task, self.original):
            return LeakCheck(None, UNSTEADY)
        compared, failures = 0, []
        for cut in cuts:
            for rewrite, result in self._both_ways(cut):
                if isinstance(result, ReplicateError):
                    failures.append(result)
                    continue
                compared += int((self.origins <= cut).sum())
                change = self.moved(self.original, after := forecasts_in(result), cut)
                if change <= self.tolerance or self._is_rounding(rewrite, cut, after, change):
                    continue
                pairs = [(rewrite(), after), (self.task, self.original)]
                pairs *= getattr(self.pipeline, "repeats", 1)
                if not all(self._comes_back(*pair) for pair in pairs):
                    return LeakCheck(None, UNSTEADY)
                reason = "a forecast changed when only later rows did"
                return LeakCheck(True, reason, compared, cut, (), change)
            if len(failures) >= _FAILURES:
                break
        if failures:
            raise failures[0]
        return LeakCheck(False, "no forecast changed when later rows did", compared)

    def leaks_through(self, columns: Collection[str], cut: pd.Timestamp) -> bool:
        """Some columns rewritten alone make impossible bars, which a pipeline may refuse."""
        tasks = (self.rewritten(cut, upward, columns=columns) for upward in (True, False))
        return any(
            self.moved(self.original, forecasts_in(result), cut) > self.tolerance
            for result in self.attempts(tasks)
            if isinstance(result, Result)
        )

    def _both_ways(self, cut: pd.Timestamp) -> Iterator[tuple[Rewrite, Result | ReplicateError]]:
        """A fit that fails on a leap in the prices gets a drift."""
        leaps = [partial(self.rewritten, cut, upward) for upward in (True, False)]
        drifts = []
        for leap, result in zip(leaps, self.attempts(leap() for leap in leaps), strict=True):
            if isinstance(result, Result):
                yield leap, result
            else:
                drifts.append(partial(leap, gently=True))
        yield from zip(drifts, self.attempts(drift() for drift in drifts), strict=True)

    def _comes_back(self, task: Task, forecasts: pd.Series) -> bool:
        again = forecasts_in(self.pipeline(task, self.seed))
        return largest_change(forecasts, again) <= self.tolerance

    def _is_rounding(
        self, rewrite: Rewrite, cut: pd.Timestamp, after: pd.Series, size: float
    ) -> bool:
        """A leak, however small, stays when the rewrite is nudged. Rounding is drawn afresh."""
        if size >= SINGLE_PRECISION:
            return False
        tasks = (rewrite(nudge=_NUDGE * (1 + n)) for n in range(_NUDGES))
        return any(
            self.moved(after, forecasts_in(result), cut) > size / 10
            for result in self.attempts(tasks)
            if isinstance(result, Result)
        )


def check_leaks(
    pipeline: Pipeline, task: Task, seed: int = 0, cuts: int | Sequence[pd.Timestamp] = 4
) -> LeakCheck:
    """Rewrite the rows after each of some origins, and see whether earlier forecasts move.

    A forecast that moves proves a leak. Finding none covers the origins that were cut.

    Parameters
    ----------
    pipeline
        ``pipeline(task, seed) -> Result``. A change within its attribute ``rounding``, by default
        one part in a billion, does not count.
    task, seed
        What to call it with.
    cuts
        The origins, or how many to spread evenly.

    Examples
    --------
    >>> from replicate.evaluation.windows import rolling_windows
    >>> from replicate.prices.sample import sample_prices
    >>> from replicate.studies.ga.method import Method
    >>> method = Method(protocol="as-published")
    >>> [task] = rolling_windows({"NASDAQ": sample_prices("NASDAQ")}, method.layout, most=1)
    >>> check_leaks(method, task).leaks
    True
    """
    probe = Probe(pipeline, task, seed)
    if isinstance(cuts, int):
        if not np.isfinite(probe.original).any():
            raise ReplicateError("the pipeline made no forecast, so there is nothing to compare")
        cuts = spread(probe.origins.unique().sort_values(), cuts)
    found = probe.check(cuts)
    if found.leaks is False and not found.compared:
        return LeakCheck(None, "no forecast was made before a cut, so none could be compared")
    if not found.leaks:
        return found
    columns = dict.fromkeys(column for table in task.prices.values() for column in table)
    return found._replace(columns=tuple(c for c in columns if probe.leaks_through([c], found.cut)))
