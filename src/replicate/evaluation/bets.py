"""A forecast as a bet on each bar, which is what the tests of information and of trading read."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import t as student

from replicate.contract import Prices
from replicate.prices.actions import events

MANY = 10
"""From this many series up, they are compared with one another and not each with its own past."""
BAR = ["since", "night", "day", "locked"]
BLOCKS = 20
LIMIT_MOVE = 0.04
"""The narrowest daily limit, 5%, after rounding to a tick."""


def bets_of(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each series and ``date`` of a trial's table, with its seeds' mean forecast.

    ``forecast`` and ``actual`` become returns from the last price. ``signal`` and ``outcome`` are
    the same over this bar alone, which differs only for the later steps of a long forecast.
    """
    keys = ["series", "date", "step"]
    places = table.groupby(keys).ngroup().to_numpy()
    first = table.iloc[np.unique(places, return_index=True)[1]].reset_index(drop=True)
    returns = table[["forecast", "actual"]].to_numpy() / table[["last"]].to_numpy() - 1
    whole = pd.DataFrame(returns).groupby(places).mean().to_numpy()
    with np.errstate(all="ignore"):  # a forecast may have diverged
        own = (1 + whole) / (1 + np.roll(whole, 1, axis=0)) - 1
    own = np.where(first[["step"]].to_numpy() > 1, own, whole)
    columns = ["forecast", "actual", "signal", "outcome"]
    return pd.concat(
        [first[keys[:2] + BAR], pd.DataFrame(np.c_[whole, own], columns=columns)], axis=1
    )


def with_bars(table: pd.DataFrame, prices: Prices) -> pd.DataFrame:
    """Add what a trader meets on each ``date``, with splits and dividends taken out.

    - ``since``: the date of the bar before.
    - ``night``, ``day``: the returns from its close to the open, and on to the close. With no
      open, ``night`` is NaN and ``day`` is the whole bar.
    - ``locked``: the price jumped and then never moved, as at a daily limit.
    """
    bars = pd.concat({name: _bars(each) for name, each in prices.items()})
    return table.join(bars, on=["series", "date"])


def _bars(table: pd.DataFrame) -> pd.DataFrame:
    before, close = table["close"].shift() / events(table), table["close"]
    one_price = table.get("high", close) == table.get("low", close)
    jumped = (close / before - 1).abs() > LIMIT_MOVE
    return pd.DataFrame(
        {
            "since": table.index.to_series().shift(),
            "night": table.get("open", np.nan) / before - 1,
            "day": close / table.get("open", before) - 1,
            # A fund's file may repeat its one price of the day in every column.
            "locked": one_price & jumped & (one_price.mean() < 0.5),
        }
    )


class Outline(NamedTuple):
    """What must be known of all the bets, so that they can be read a stretch of dates at a time."""

    dates: pd.DatetimeIndex
    """Each bet's, and the bar's before it."""
    counts: np.ndarray
    """The bets on each."""
    series: int
    has_opens: bool
    ever_moves: bool

    @property
    def among_many(self) -> bool:
        """Whether most bets fall on dates with many series."""
        return bool(self.counts[self.counts >= MANY].sum() > self.counts.sum() / 2)


def outline_of(parts: Iterable[pd.DataFrame]) -> Outline:
    """Of bets that are `numbered`."""
    dates, counts = np.empty(0, "M8[s]"), np.empty(0, int)
    series, opens, ever_moves = 0, 0, False
    for bets in parts:
        places, dates = pd.factorize(np.r_[dates, bets["date"], bets["since"]], sort=True)
        counts = np.bincount(places, np.r_[counts, np.repeat([1, 0], len(bets))]).astype(int)
        series = max(series, bets["series"].to_numpy().max(initial=-1) + 1)
        opens, ever_moves = opens + bets["night"].count(), ever_moves or bool(bets["signal"].any())
    has_opens = bool(opens > counts.sum() / 2)
    return Outline(pd.DatetimeIndex(dates), counts, int(series), has_opens, ever_moves)


def numbered(bets: pd.DataFrame, first: int = 0) -> pd.DataFrame:
    """With a number for each ``series``, and a mark on the row where it ``ends``."""
    series = bets["series"]
    return bets.assign(series=first + series.factorize()[0], ends=~series.duplicated("last"))


def mean_and_error(scores: np.ndarray) -> tuple[float, float, int]:
    """The mean of a score by date, its standard error, and the degrees of freedom of that.

    The error is the larger of two. That from long blocks allows a score to linger. That from single
    days holds where the blocks are skewed, as they are for a forecast drawn to a fixed price.
    """
    centred = scores - scores.mean()
    blocks = np.array([block.sum() for block in np.array_split(centred, min(BLOCKS, len(scores)))])
    variance = max((s**2).sum() * len(s) / max(len(s) - 1, 1) for s in (blocks, centred))
    return float(scores.mean()), float(np.sqrt(variance) / len(scores)), len(blocks) - 1


def p_above_zero(scores: np.ndarray) -> float:
    mean, error, freedom = mean_and_error(scores)
    return float(student.sf(mean / error, freedom)) if error else float(mean <= 0)
