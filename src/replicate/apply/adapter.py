"""A user's ``forecast(prices, test_start)`` as a pipeline, trusted in nothing."""

import io
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from replicate.apply.regressor import SERIES, Forecast
from replicate.contract import Result, SeriesForecast, Task, each_series
from replicate.errors import ReplicateError
from replicate.places import PACKAGE
from replicate.prices.table import date_format

BY_DATE = "index each forecast by the date that it is for"


class Adapter:
    """Calls the function on a copy of the prices, and checks what comes back."""

    def __init__(self, forecast: Forecast) -> None:
        self.forecast = forecast
        self.gaps: Literal["keep", "drop", "refuse"] = "keep"
        """What to do about a test date with no forecast. Kept, it is NaN."""
        self.changed_its_input = False
        self._has_run = False

    def __call__(self, task: Task, seed: int) -> Result:
        prices, origins = task.prices[SERIES], task.origins(SERIES)
        dates = prices.index[origins + 1]
        answer = _checked(self._call(prices, dates[0]), prices.index, origins)
        values = answer.reindex(dates).to_numpy()
        known = np.isfinite(values)
        if self.gaps == "keep":
            values = np.where(known, values, np.nan)
        elif known.all() or (self.gaps == "drop" and known.any()):
            origins, values = origins[known], values[known]
        else:
            raise ReplicateError(describe_gaps(dates, known))
        return each_series(task, lambda _: SeriesForecast(origins, values))

    def _call(self, prices: pd.DataFrame, test_start: pd.Timestamp) -> object:
        copy = prices.copy()
        copy.index = prices.index.copy(deep=True)
        try:
            with _silence() if self._has_run else nullcontext():
                answer = self.forecast(copy, test_start)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # sys.exit too
            columns = ", ".join(map(str, prices))
            hint = f"; the prices' columns are {columns}" if isinstance(error, KeyError) else ""
            raise ReplicateError(f"the pipeline {describe_failure(error)}{hint}") from error
        self._has_run = True
        self.changed_its_input |= not copy.equals(prices)
        return answer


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
    ]
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    return what + (f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else "")


def describe_gaps(dates: pd.DatetimeIndex, known: np.ndarray) -> str:
    return (
        f"the pipeline's forecast is missing, NaN or infinite for {(~known).sum():,} of the "
        f"{len(dates):,} test dates, first for {dates[~known][0]:{date_format(dates)}}"
    )


def _checked(answer: object, dates: pd.DatetimeIndex, origins: np.ndarray) -> pd.Series:
    """The answer as floats by date. Dates before the test or after the data do no harm."""

    def refuse(what: str) -> ReplicateError:
        return ReplicateError(f"the pipeline returned {what}")

    if not isinstance(answer, pd.Series):
        kind = "None" if answer is None else f"a value of type {type(answer).__name__}"
        raise refuse(f"{kind}; return a pandas Series, and {BY_DATE}")
    if answer.empty:
        return pd.Series(index=dates[:0], dtype=float)
    index, spelling = answer.index, date_format(dates)
    if not isinstance(index, pd.DatetimeIndex) or index.hasnans:
        raise refuse(f"a Series whose index is not all dates; {BY_DATE}")
    if index.tz is not None:
        raise refuse("dates with a time zone, and the prices have none")
    if index.has_duplicates:
        raise refuse(f"more than one forecast for {index[index.duplicated()][0]:{spelling}}")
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
