"""Find which rows of the prices some actual values come from, however they were scaled."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln

from replicate.contract import Prices

FEWEST_BITS = 30
"""An order that fewer would describe may turn up in the prices by chance."""
_PAIRS = 60
_CLOSE_FIRST = ("close", "adjusted_close", "open", "high", "low", "volume")


def stacked(prices: Prices) -> pd.DataFrame:
    """Every row of every series, numbered, with its ``series`` and ``date``."""
    return pd.concat(prices, names=["series", "date"]).reset_index()


class Quantity(NamedTuple):
    """A column's level, or its ratio to, or difference from, an earlier value."""

    column: str
    kind: str
    span: int = 1
    """Rows back to that value. With none, it is the same row's open."""

    def base(self, bars: pd.DataFrame) -> np.ndarray:
        if not self.span:
            return bars["open"].to_numpy()
        filled = bars.dropna(subset=self.column)
        return filled.groupby("series")[self.column].shift(self.span).reindex(bars.index).to_numpy()

    def of(self, bars: pd.DataFrame) -> np.ndarray:
        values = bars[self.column].to_numpy()
        if self.kind == "level":
            return values
        with np.errstate(divide="ignore", invalid="ignore"):
            return values / self.base(bars) if self.kind == "ratio" else values - self.base(bars)

    def levels(self, values: np.ndarray, bars: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
        """The column's values that these would mean, on those rows."""
        if self.kind == "level":
            return values
        base = self.base(bars)[rows]
        return values * base if self.kind == "ratio" else values + base


class Match(NamedTuple):
    quantity: Quantity
    rows: np.ndarray
    """For each actual value, its row of the `stacked` prices, or -1 if it falls outside them."""


class Placing(NamedTuple):
    """A guess at how the values lie in the prices, but for an offset."""

    order: np.ndarray
    """Rows of the `stacked` prices, as a program might hold them."""
    places: np.ndarray
    """Each value's place in that order."""


def _quantities(bars: pd.DataFrame, spans: Sequence[int]) -> Iterator[Quantity]:
    others = bars.columns.difference([*_CLOSE_FIRST, "series", "date", "previous_close"])
    usual = [column for column in _CLOSE_FIRST if column in bars]
    for column in usual:
        yield Quantity(column, "level")
        intraday = [0] if column == "close" and "open" in bars else []
        for span, kind in product([*spans, *intraday], ("ratio", "difference")):
            yield Quantity(column, kind, span)
    yield from (Quantity(column, "level") for column in others)


def match(
    actual: np.ndarray, bars: pd.DataFrame, placings: Sequence[Placing], spans: Sequence[int]
) -> Match | None:
    """The one stretch of a quantity that has the same order as the actual values.

    Order survives any scaling, a logarithm, and a cut into classes such as up and down.
    """
    trimmed = [(*placing, _inner(actual, placing.places, max(spans))) for placing in placings]
    for quantity in _quantities(bars, spans):
        values = quantity.of(bars)
        for (order, places, used), sign in product(trimmed, (1, -1)):
            offset = _offset(sign * actual[used], places[used].astype(int), values[order])
            if offset is not None:
                at = np.nan_to_num(places + offset, nan=-1).astype(int)
                inside = (at >= 0) & (at < len(order))
                return Match(quantity, np.where(inside, order[at * inside], -1))
    return None


def _inner(actual: np.ndarray, places: np.ndarray, edge: int) -> np.ndarray:
    """The values to match, in turn. A label past an end of the prices is often made up."""
    known = np.flatnonzero(np.isfinite(actual) & np.isfinite(places))
    edge = min(edge, len(known) // 8)
    return known[np.argsort(places[known], kind="stable")][edge : len(known) - edge]


def _bits(ranks: np.ndarray) -> float:
    """How much their order tells. Long runs of one class tell little."""
    changes = np.count_nonzero(np.diff(ranks))
    runs = [changes, len(ranks) - changes] if ranks.max(initial=0) < 3 else []
    ways = (
        gammaln(len(ranks) + 1) - gammaln(np.add(n, 1)).sum() for n in (np.bincount(ranks), runs)
    )
    return float(min(ways) / np.log(2))


def _offset(actual: np.ndarray, places: np.ndarray, values: np.ndarray) -> int | None:
    ranks, counts = np.unique(actual, return_inverse=True, return_counts=True)[1:]
    if _bits(ranks) < FEWEST_BITS:
        return None
    offsets = np.arange(-places.min(), len(values) - places.max())
    slack = 1e-6 * np.nanmedian(np.abs(values)) if np.isfinite(values).any() else 0
    # Each value beside one from the next rank up: a few such pairs rule out nearly every offset.
    by_rank, generator = np.argsort(ranks, kind="stable"), np.random.default_rng(0)
    starts = np.append(0, np.cumsum(counts))
    for rank in generator.integers(len(counts) - 1, size=_PAIRS):
        low, high = (by_rank[generator.integers(*starts[r : r + 2])] for r in (rank, rank + 1))
        offsets = offsets[~(values[places[low] + offsets] > values[places[high] + offsets] + slack)]
        if not len(offsets):
            return None

    def in_order(offset: int) -> bool:
        own = values[places[by_rank] + offset]
        lows, highs = (each.reduceat(own, starts[:-1]) for each in (np.fmin, np.fmax))
        rises = np.mean(lows[1:] > highs[:-1]) > 0.5 and np.isfinite(own).mean() > 0.9
        return bool(rises and not (highs[:-1] > lows[1:] + slack).any())

    found = [offset for offset in offsets[:_PAIRS] if in_order(offset)]
    return int(found[0]) if len(found) == 1 else None


def in_prices(
    forecast: np.ndarray, actual: np.ndarray, found: Match, bars: pd.DataFrame
) -> np.ndarray | None:
    """Forecasts in the actual values' units as values of the column, if a line leads back."""
    column, kind, span = found.quantity
    kinds = ("level",) if kind == "level" else ("ratio", "difference")
    for quantity, logarithm in product((Quantity(column, k, span) for k in kinds), (False, True)):
        with np.errstate(all="ignore"):
            true = np.where(found.rows < 0, np.nan, quantity.of(bars)[found.rows])
            true = np.log(true) if logarithm else true
            used = np.isfinite(true) & np.isfinite(actual)
            if used.sum() < 3 or not np.ptp(actual[used]):
                continue
            line = np.polynomial.Polynomial.fit(actual[used], true[used], 1)
            if np.std(line(actual[used]) - true[used]) <= 1e-4 * np.std(true[used]):
                values = np.exp(line(forecast)) if logarithm else line(forecast)
                return quantity.levels(values, bars, found.rows)
    return None
