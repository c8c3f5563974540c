"""The one contract: every forecaster is ``pipeline(task, seed) -> Result``."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

Prices = Mapping[str, pd.DataFrame]
Details = dict[str, Any]


class Span(NamedTuple):
    """A stretch of time, both ends included."""

    first: pd.Timestamp
    last: pd.Timestamp

    def rows(self, table: pd.DataFrame) -> range:
        """The positions of the table's rows that fall in the span."""
        dates = table.index.to_numpy()
        return range(
            dates.searchsorted(self.first.to_datetime64(), "left"),
            dates.searchsorted(self.last.to_datetime64(), "right"),
        )


@dataclass(frozen=True)
class Task:
    """What to forecast, and from what.

    The price tables hold the future on purpose, as most research code does, so that the audit
    can find out whether a pipeline looks at it.

    Parameters
    ----------
    prices
        A price table for each series.
    train
        The dates to learn from.
    test
        The dates to forecast, or ``None`` for the steps after the training span ends.
    target
        The column to forecast.
    horizon
        How many steps ahead to forecast from each origin.
    stride
        Bars between origins, if more than ``horizon``. The last bars of each stride are forecast.
    """

    prices: Prices
    train: Span
    test: Span | None
    target: str = "close"
    horizon: int = 1
    stride: int = 1

    @property
    def whole(self) -> Span:
        """The training and test spans together."""
        return Span(self.train.first, (self.test or self.train).last)

    def train_rows(self, series: str) -> range:
        """The positions of the series' training rows."""
        return self.train.rows(self.prices[series])

    def origins(self, series: str) -> np.ndarray:
        """The positions of the rows to forecast from: each is the last that may be known."""
        if self.test is None:
            return np.array(self.train_rows(series)[-1:], dtype=int)
        rows = self.test.rows(self.prices[series])
        stride = max(self.stride, self.horizon)
        return np.arange(rows.start - 1 + stride - self.horizon, rows.stop - self.horizon, stride)

    def on(self, prices: Prices) -> "Task":
        """The same task on other prices."""
        return replace(self, prices=prices)


class Result(NamedTuple):
    """What a pipeline returns."""

    forecasts: pd.DataFrame
    """One row a forecast, with the columns ``series``, ``origin``, ``step`` and ``forecast``."""
    details: dict[str, Details]
    """By series, whatever the exhibits want to show: training curves, bands, clusters."""


Pipeline = Callable[[Task, int], Result]


class SeriesForecast(NamedTuple):
    """One series' share of a result."""

    origins: np.ndarray
    """Row positions."""
    values: np.ndarray
    """One row an origin, one column a step."""
    details: Details | None = None


def each_series(task: Task, forecast: Callable[[str], SeriesForecast]) -> Result:
    """Call ``forecast(series)`` for every series that has an origin, and join the answers."""
    parts = {name: forecast(name) for name in task.prices if len(task.origins(name))}
    steps = np.arange(1, task.horizon + 1)
    dates = [task.prices[name].index.to_numpy()[part.origins] for name, part in parts.items()]
    origins = np.concatenate(dates)
    names = np.repeat(list(parts), [len(part) for part in dates])
    forecasts = pd.DataFrame(
        {
            "series": names.repeat(task.horizon),
            "origin": origins.repeat(task.horizon),
            "step": np.tile(steps, len(origins)),
            "forecast": np.concatenate([part.values.ravel() for part in parts.values()]),
        },
        copy=False,
    )
    return Result(forecasts, {name: part.details or {} for name, part in parts.items()})
