"""The one judgement: does a forecast beat the last price, by more than chance?

A model's bias lasts as long as its fit, so the unit of evidence is the window, and not the day.
"""

from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import binom

from replicate.evaluation.metrics import hit_rate, loss_by_origin, relative_rmse

SkillVerdict = Literal["better", "worse", "no different"]

LEVEL = 0.05
COVERAGE = 0.90
RESAMPLES = 1999
FEWEST_ORIGINS = 10
FEWEST_WINDOWS = 10
"""Fewer fits than this are cut into about this many blocks."""
FEWEST_FORECASTS = 20
"""Where there are windows to spare, shorter ones are joined."""
TIE = 0.0005
"""A ratio this near to 1 prints as 1.000."""


class Skill(NamedTuple):
    """A forecast against the last price."""

    verdict: SkillVerdict | None
    p_value: float
    relative_rmse: float
    """Pooled over all the windows."""
    low: float
    """With ``high``, the 90% interval of ``relative_rmse``, from resampling the windows."""
    high: float
    median_ratio: float
    """The same ratio in the median window."""
    windows_won: int
    windows: int
    hit_rate: float
    origins: int
    without_doubts: float
    """``relative_rmse`` on mended prices; NaN if no bar was in doubt."""


def window_losses(table: pd.DataFrame) -> pd.DataFrame:
    """The summed loss of the ``forecast`` and the ``last`` price, by each window's first origin."""
    losses = pd.DataFrame(
        {column: loss_by_origin(table, column) for column in ("forecast", "last")}
    )
    fits = pd.factorize(table.groupby("origin")["window"].min().cummax())[0]
    count = fits.max(initial=0) + 1
    if count < FEWEST_WINDOWS:
        units = np.arange(len(losses)) * FEWEST_WINDOWS // max(len(losses), 1)
    else:
        each = len(losses) * table["step"].nunique() / count
        units = fits // max(1, min(int(FEWEST_FORECASTS / each), count // FEWEST_WINDOWS))
    starts = np.unique(units, return_index=True)[1]
    sums = np.add.reduceat(losses.to_numpy(), starts) if len(starts) else losses.to_numpy()
    return pd.DataFrame(sums, losses.index[starts], losses.columns)


def window_ratios(table: pd.DataFrame) -> pd.Series:
    losses = window_losses(table)
    return np.sqrt(losses["forecast"] / losses["last"])


@lru_cache(maxsize=4)
def _resamples(count: int) -> np.ndarray:
    """How often each resample draws each window. Row 0 is the sample itself."""
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return np.vstack([np.ones(count), draws])


def _log_ratios(own: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log of the pooled ratio of losses, and its standard error, in each resample."""
    # Within these bounds no product overflows, and a perfect forecast still has a logarithm.
    own, last = (np.clip(losses / last.sum(), 1e-100, 1e100) for losses in (own, last))
    a, b, aa, ab, bb = (_resamples(len(own)) @ np.c_[own, last, own**2, own * last, last**2]).T
    return np.log(a / b), np.sqrt(np.maximum(aa / a**2 - 2 * ab / (a * b) + bb / b**2, 1e-12))


def compare_losses(own: np.ndarray, last: np.ndarray) -> tuple[SkillVerdict | None, float]:
    """The verdict and its two-sided p-value, from the two losses in each window.

    Three tests have to agree, and the largest p-value counts. The sign test on windows won resists
    a few wild windows. The bootstrap of the pooled ratio makes sure that the wins outweigh the
    losses. Its studentised form allows for skew: many small wins, and a rare large loss.
    """
    if 2 * 0.5 ** np.count_nonzero(last) >= LEVEL:  # even a perfect forecast could not win
        return None, np.nan
    smallest = 2 / (RESAMPLES + 1)
    if not np.isfinite(own).all():
        return "worse", smallest
    if abs(np.sqrt(own.sum() / last.sum()) - 1) < TIE:
        return "no different", 1.0
    side = np.sign(own.sum() - last.sum())
    agreeing, decided = np.sum(side * (own - last) > 0), np.sum(own != last)
    plain = side * _log_ratios(own, last)[0][1:]
    # Without a floor, one small error among perfect windows would look like wild uncertainty.
    ratios, errors = _log_ratios(np.maximum(own, last / 4), last)
    ratio, resampled = side * ratios[0], side * ratios[1:]
    # And a resample of windows on that floor has no spread, which must not make it look extreme.
    spreads = np.where(ratios[1:] < np.log(1 / 3), errors[1:].clip(min=errors[0]), errors[1:])
    against = plain <= 0, (resampled - ratio) / spreads >= ratio / errors[0]
    p_value = max(
        2 * binom.sf(agreeing - 1, decided, 0.5), *(smallest * (1 + a.sum()) for a in against)
    )
    if p_value >= LEVEL:
        return "no different", min(float(p_value), 1.0)
    return ("worse" if side > 0 else "better"), float(p_value)


def against_last_price(
    table: pd.DataFrame, mended: pd.DataFrame | None = None
) -> tuple[SkillVerdict | None, float]:
    """The verdict and its p-value. There is none if the same model's on mended prices differs."""
    tables = [each for each in (table, mended) if each is not None]
    if min(each["origin"].nunique() for each in tables) < FEWEST_ORIGINS:
        return None, np.nan
    found = [compare_losses(*window_losses(each).to_numpy().T) for each in tables]
    verdicts, p_values = zip(*found, strict=True)
    return (verdicts[0], max(p_values)) if len(set(verdicts)) == 1 else (None, np.nan)


def interval(draws: np.ndarray) -> tuple[float, float]:
    """The central 90%."""
    low, high = np.quantile(draws, [(1 - COVERAGE) / 2, (1 + COVERAGE) / 2], method="nearest")
    return float(low), float(high)


def skill(table: pd.DataFrame, mended: pd.DataFrame | None = None) -> Skill:
    """Everything that the book says about one table of scored forecasts."""
    (own, last), ratios = window_losses(table).to_numpy().T, window_ratios(table)
    low = high = np.nan
    if last.any():
        bounds = np.exp(np.array(interval(_log_ratios(own, last)[0])) / 2)
        low, high = np.where(bounds > 1e40, np.inf, bounds).tolist()
    return Skill(
        *against_last_price(table, mended),
        relative_rmse(table),
        low,
        high,
        ratios.median() if ratios.count() else np.nan,
        int((own < last).sum()),
        len(own),
        hit_rate(table),
        table["origin"].nunique(),
        np.nan if mended is None else relative_rmse(mended),
    )


def diebold_mariano(losses: np.ndarray, rival_losses: np.ndarray) -> tuple[float, float]:
    """The statistic, negative when ``losses`` are smaller, and its two-sided p-value.

    This is the classic test with Harvey's correction. It takes the losses for independent, so it
    gives no verdict of ours. Students' notebooks from the first release name it.
    """
    from statsmodels.tsa.stattools import diebold_mariano_test

    if not np.isfinite(losses).all():
        return np.inf, 0.0
    difference = losses - rival_losses
    if len(difference) < 2 or not difference.any():
        return 0.0, 1.0
    zeros = np.zeros(len(difference))
    with np.errstate(divide="ignore"):  # the difference may be a constant
        test = diebold_mariano_test(
            zeros,
            difference / np.abs(difference).max(),
            zeros,
            lags=0,
            harvey_adj=True,
            criterion=lambda _, loss: loss,
        )
    return float(test.statistic), float(test.pvalue)
