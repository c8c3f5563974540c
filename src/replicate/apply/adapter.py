"""A user's ``forecast(prices, test_start)`` as a pipeline, trusted in nothing."""

import contextlib
import io
import random
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from copy import copy
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from replicate.apply.audit_options import as_list, columns_known_ahead
from replicate.apply.regressor import Forecast
from replicate.contract import Layout, Result, SeriesForecast, Task, each_series, rounding
from replicate.errors import ReplicateError
from replicate.evaluation.leaks import SINGLE_PRECISION
from replicate.places import PACKAGE
from replicate.prices.table import date_format

BY_DATE = "index each forecast by the date that it is for"
FEWEST_ROWS = 30
"""The baselines need these. Only the pipeline knows how many it needs itself."""


class OwnSettings(BaseModel):
    """How `run` and `sweep` walk a reader's model forward."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    refit: PositiveInt = 60
    """Bars from one fit to the next."""
    train: Annotated[int, Field(ge=FEWEST_ROWS)] | None = None
    """Bars to learn from; by default all the earlier ones."""
    lags: PositiveInt | None = None
    """Returns that a regressor reads."""

    @property
    def layout(self) -> Layout:
        return Layout(self.train or sys.maxsize // 2, self.refit, history=0, min_train=FEWEST_ROWS)


class Adapter:
    """Calls the function on a copy of a window's rows, and checks what comes back.

    A date with no finite forecast is left out of the result.
    """

    repeats = 8
    """A generator that cannot be seeded from here may change the forecasts only now and then."""

    def __init__(self, forecast: Forecast) -> None:
        self.forecast = forecast
        self.rounding = getattr(forecast, "rounding", None) or rounding(self)
        self.known = tuple(as_list(getattr(forecast, "known", ())))
        self.known_ahead = tuple(as_list(getattr(forecast, "known_ahead", ())))
        self.changed_its_input = False
        self._has_run = False

    def knowing(self, columns: Iterable[str], more: Sequence[str] = ()) -> Self:
        """For prices with these columns, with those that it knows ahead checked against them."""
        found = copy(self)
        found.known_ahead = tuple(columns_known_ahead([*self.known_ahead, *more], list(columns)))
        return found

    def __call__(self, task: Task, seed: int) -> Result:
        [(series, bars)] = task.prices.items()
        rows, origins = task.whole.rows(bars), task.origins(series)
        prices = bars.iloc[rows.start : rows.stop]
        prices = prices if task.test else _with_one_more_bar(prices)
        dates = prices.index[origins + 1 - rows.start]
        answer = self._call(prices, dates[0])
        returned = _checked(answer, prices.index, origins - rows.start)
        values = returned.reindex(dates).to_numpy()
        details = {"first": returned.dropna().index.min()}
        if getattr(answer, "dtype", None) == np.float32:
            self.rounding = max(self.rounding, SINGLE_PRECISION)
        known = np.isfinite(values)
        return each_series(task, lambda _: SeriesForecast(origins[known], values[known], details))

    def _call(self, prices: pd.DataFrame, test_start: pd.Timestamp) -> object:
        own = prices.copy()
        own.index = prices.index.copy(deep=True)
        try:
            with _seeded(), _silence() if self._has_run else nullcontext():
                answer = self.forecast(own, test_start)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # sys.exit too
            columns = ", ".join(map(str, prices))
            hint = f"; the prices' columns are {columns}" if isinstance(error, KeyError) else ""
            raise ReplicateError(f"the pipeline {describe_failure(error)}{hint}") from error
        self._has_run = True
        self.changed_its_input |= not own.equals(prices)
        return answer


@contextmanager
def _seeded() -> Iterator[None]:
    """The global generators, which an estimator with no seed draws from. The caller's come back."""
    # ruff: noqa: NPY002
    python, numpy = random.getstate(), np.random.get_state()
    random.seed(0)
    np.random.seed(0)
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


@contextmanager
def _silence() -> Iterator[None]:
    """What a pipeline prints is of use once, and not hundreds of times."""
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def describe_failure(error: BaseException) -> str:
    """An exception in one line, with the last place in the user's own code that it passed."""
    if isinstance(error, SystemExit):
        what = f"called sys.exit({error.code!r})"
    else:
        text = " ".join(str(error).split())[:300]
        what = f"raised {type(error).__name__}" + (f": {text}" if text else "")
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not Path(frame.filename).is_relative_to(PACKAGE / "apply")
        and frame.filename != contextlib.__file__
    ]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return what + (f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else "")


def _with_one_more_bar(prices: pd.DataFrame) -> pd.DataFrame:
    """A row for the function to forecast. Unless it looks ahead, the values do not matter."""
    dates = prices.index
    step = dates[-30:].diff().median()
    if step == pd.Timedelta(days=1) and dates[-30:].day_of_week.max() < 5:
        step = pd.offsets.BDay()
    return pd.concat([prices, prices[-1:].set_axis(dates[-1:] + step)])


def _checked(answer: object, dates: pd.DatetimeIndex, origins: np.ndarray) -> pd.Series:
    """The answer as floats by date. Dates before the test or after the data do no harm."""

    def refuse(what: str) -> ReplicateError:
        return ReplicateError(f"the pipeline returned {what}")

    if not isinstance(answer, pd.Series):
        kind = "None" if answer is None else f"a value of type {type(answer).__name__}"
        raise refuse(f"{kind}; return a pandas Series, and {BY_DATE}")
    if answer.empty:
        return pd.Series(index=dates[:0], dtype=float)
    index = answer.index
    if not isinstance(index, pd.DatetimeIndex) or index.hasnans:
        raise refuse(f"a Series whose index is not all dates; {BY_DATE}")
    if index.tz is not None:
        raise refuse("dates with a time zone, and the prices have none")
    if index.has_duplicates:
        twice = index[index.duplicated()][0]
        raise refuse(f"more than one forecast for {twice:{date_format(dates)}}")
    within = index[(index > dates[origins[0]]) & (index <= dates[-1])]
    if len(strays := within[dates.get_indexer(within) < 0]):
        raise refuse(
            f"a forecast for {strays[0]:{date_format(strays)}}, which is not a date of the "
            "prices; take the dates from prices.index"
        )
    if len(index) == len(origins) and (index == dates[origins]).all():
        raise refuse(f"forecasts that are dated one bar early; {BY_DATE}")
    if answer.dtype.kind in "fiuO":
        try:
            return answer.astype(float)
        except (TypeError, ValueError):
            pass
    raise refuse(f"values of type {answer.dtype}; return forecasts of the close, as numbers")
