"""Does a forecast know anything? It may, and still lose on error, if it adds more noise.

Both tests are of ranks, so neither a wild forecast nor a bad bar has more say than any other.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import t as student

from replicate.evaluation.bets import MANY, mean_and_error, numbered, outline_of, p_above_zero
from replicate.evaluation.skill import COVERAGE, LEVEL

RECENT = 20
"""A forecast for one series counts as high or low beside this many of its latest."""
FEWEST_DATES = 40


class Information(NamedTuple):
    informative: bool | None
    information_p_value: float
    """One-sided."""
    rank_correlation: float
    correlation_margin: float
    """Half the width of its 90% interval."""

    @property
    def smallest_correlation(self) -> float:
        """The one that this test would find four times in five."""
        return 1.5 * self.correlation_margin


UNKNOWN = Information(None, np.nan, np.nan, np.nan)


def information(bets: pd.DataFrame, beyond: pd.DataFrame | None = None) -> Information:
    """Whether higher forecasts go with higher returns.

    ``beyond`` may hold other guesses for the same rows. Allowing for them takes many series.
    """
    among_many = outline_of([numbered(bets)]).among_many
    if beyond is not None and not among_many:
        return UNKNOWN
    return information_in(daily_scores(bets, among_many, beyond))


def daily_scores(
    bets: pd.DataFrame, among_many: bool, beyond: pd.DataFrame | None = None
) -> pd.Series:
    """Each date's share of the rank correlation."""
    if among_many:
        dates = bets["date"].factorize()[0]
        return _across(bets[np.bincount(dates)[dates] >= MANY], beyond)
    products = pd.concat(_in_time(own) for _, own in bets.groupby("series"))
    return products.groupby(bets["date"]).mean()


def information_in(scores: pd.Series) -> Information:
    if len(scores) < FEWEST_DATES:
        return UNKNOWN
    mean, error, freedom = mean_and_error(scores.to_numpy())
    p_value = p_above_zero(scores.to_numpy())
    return Information(
        p_value < LEVEL, p_value, mean, error * student.isf((1 - COVERAGE) / 2, freedom)
    )


def _unit(values: pd.Series) -> pd.Series:
    size = np.sqrt((values**2).mean())
    return values.fillna(0) / size if size > 1e-9 else pd.Series(0.0, values.index)


def _in_time(bets: pd.DataFrame) -> pd.Series:
    """Each bar's share of the correlation of one series' forecasts with its returns.

    A forecast is centred on earlier ones alone. Centred on them all, any forecast that is drawn
    to a fixed price would seem to foresee a random walk, which must return to its own mean.
    """
    signal = bets["signal"].clip(-1e9, 1e9).astype("float32")  # the last digits are rounding
    recent = signal.rolling(RECENT, min_periods=1)
    place = (recent.rank() - 0.5) / recent.count()
    # These sum to about zero over any stretch, and so gain nothing from a drift.
    high = place - place.rolling(RECENT, min_periods=1).mean()
    ranks = bets["outcome"].rank()
    return _unit(high) * _unit(ranks - ranks.mean())


def _across(bets: pd.DataFrame, beyond: pd.DataFrame | None) -> pd.Series:
    """Each date's rank correlation over the series. What moves them all is no part of it."""
    columns = bets[["signal", "outcome"]].astype("float32")
    ranks = (columns if beyond is None else columns.join(beyond)).groupby(bets["date"]).rank()
    ranks = (ranks - ranks.groupby(bets["date"]).transform("mean")).fillna(0)
    if beyond is not None:
        ranks = ranks.groupby(bets["date"], group_keys=False).apply(_unexplained)
    f, y = ranks["signal"], ranks["outcome"]
    sums = pd.DataFrame({"fy": f * y, "ff": f * f, "yy": y * y}).groupby(bets["date"]).sum()
    return (sums["fy"] / np.sqrt(sums["ff"] * sums["yy"])).where(sums["ff"] > 1e-9).fillna(0)


def _unexplained(ranks: pd.DataFrame) -> pd.DataFrame:
    own, others = ranks.iloc[:, :2], ranks.to_numpy()[:, 2:]
    return own - others @ np.linalg.lstsq(others, own.to_numpy())[0]
