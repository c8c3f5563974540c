"""The forecasts and the actual values of one run, and the origin of each row."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from replicate.apply.script.price_file import PriceFile
from replicate.contract import Prices
from replicate.evaluation.dating import Match, Placing, match, stacked
from replicate.evaluation.windows import calendar
from replicate.prices.table import COLUMNS

_SPANS = (1, 2, 3, 5, 10, 20)


class Values(NamedTuple):
    numbers: np.ndarray
    """A row for each forecast, and a column for each step, series or class."""
    labels: pd.Index | None
    single_precision: bool

    @classmethod
    def of(cls, plain: dict[str, Any]) -> "Values":
        numbers = np.frombuffer(plain["bytes"]).reshape(plain["rows"], -1 if plain["rows"] else 1)
        labels = pd.Index(plain["labels"]) if "labels" in plain else None
        return cls(numbers, labels, plain["single"])

    def beside(self, other: "Values") -> "Values | None":
        """Row for row with the other, if that can be."""
        if len(self.numbers) == len(other.numbers):
            return self
        if self.labels is None or other.labels is None or not self.labels.is_unique:
            return None
        numbers = pd.DataFrame(self.numbers, self.labels).reindex(other.labels).to_numpy()
        return self._replace(numbers=numbers, labels=other.labels)

    @property
    def classes(self) -> np.ndarray | None:
        """Its few values, if it has only few."""
        found = np.unique(self.numbers[np.isfinite(self.numbers)])
        return found if len(found) <= min(5, len(self.numbers) / 3) else None


class Dating(NamedTuple):
    origins: pd.DatetimeIndex
    """For each row, the last date that it may know."""
    horizon: int
    match: Match | None
    """That of the actual values' first column. Without one, the dates are the index's own."""


class Dater:
    def __init__(self, files: Sequence[PriceFile], prices: Prices, known: Collection[str]) -> None:
        self.known = {*COLUMNS, *known}
        self.bars, self.calendar = stacked(prices), calendar(prices).unique()
        self.spellings = {text: date for file in files for text, date in file.dates.items()}
        in_files = [
            (number << 32) + rows[: len(prices[name])]
            for number, file in enumerate(files)
            for name, rows in file.rows.items()
        ]
        filled = self.bars.dropna(subset="close")
        orders = [
            self.bars.index,
            filled.index,
            np.argsort(np.concatenate(in_files)),
            filled.sort_values("date", kind="stable").index,
        ]
        self._orders = [np.array(order) for order in dict.fromkeys(map(tuple, orders))]

    def dates_of(self, labels: pd.Index | None) -> pd.DatetimeIndex | None:
        """If the labels are dates of the prices, or later. Any other label becomes NaT."""
        if labels is None or (labels.dtype.kind in "iu" and str(labels[0]) not in self.spellings):
            return None
        texts = pd.Series(labels.astype(str))
        written = pd.to_datetime(texts.str[:19], errors="coerce", format="ISO8601", utc=True)
        dates = pd.DatetimeIndex(
            pd.to_datetime(texts.map(self.spellings)).fillna(written.dt.tz_localize(None))
        )
        # A time zone moves a day's date by some hours.
        daily = (self.calendar == self.calendar.normalize()).all()
        dates = (dates.round("D") if daily else dates).as_unit("ns")
        fitting = dates.isin(self.calendar) | (dates > self.calendar[-1])
        return dates.where(fitting) if fitting.mean() > 0.9 else None

    def by_index(self, labels: pd.Index | None) -> Dating | None:
        dates = self.dates_of(labels)
        return None if dates is None else Dating(self._before(dates, 0), 1, None)

    def by_actual(
        self, actual: Values, shifts: Sequence[int], horizon: int | None
    ) -> Dating | None:
        """``shifts`` are those that the program made on its way to the actual values."""
        dates = self.dates_of(actual.labels)
        placings, spans = self._placings(actual, dates), sorted({*_SPANS, *shifts, horizon or 1})
        columns = list(dict.fromkeys([0, actual.numbers.shape[1] - 1]))
        found = [match(actual.numbers[:, column], self.bars, placings, spans) for column in columns]
        if found[0] is None:
            return None
        each = [self.bars["date"].reindex(one.rows).to_numpy() for one in found if one]
        targets = pd.DatetimeIndex(np.fmin.reduce(each))
        if found[0].quantity.column not in self.known:  # a ready-made label may be of any day
            return Dating(self._before(targets, 0), 0, found[0])
        if horizon is None and dates is not None:
            gaps = self.calendar.searchsorted(targets) - self.calendar.searchsorted(dates)
            if np.median(gaps) >= 1:  # the index holds the origins
                return Dating(self._before(dates, 0), int(np.median(gaps)), found[0])
        ahead = horizon or (min(shifts, default=1) if dates is None else 1)
        return Dating(self._before(targets, ahead), ahead, found[0])

    def _before(self, dates: pd.DatetimeIndex, rows: int) -> pd.DatetimeIndex:
        """What has no date is taken to come after the prices, where it may know them all."""
        at = self.calendar.searchsorted(dates.fillna(pd.Timestamp.max)) - rows
        return self.calendar[np.where(dates.isna(), -1, at.clip(0, len(self.calendar) - 1))]

    def _placings(self, actual: Values, dates: pd.DatetimeIndex | None) -> list[Placing]:
        found = []
        if dates is not None:
            for _, own in self.bars.dropna(subset="close").groupby("series"):
                own = own.drop_duplicates("date")
                places = pd.Series(range(len(own)), own["date"]).reindex(dates)
                found.append(Placing(own.index.to_numpy(), places.to_numpy(float)))
        elif actual.labels is not None and actual.labels.dtype.kind in "iu":
            found += [Placing(order, actual.labels.to_numpy(float)) for order in self._orders]
        in_turn = np.arange(len(actual.numbers), dtype=float)
        return found + [Placing(order, in_turn) for order in self._orders]
