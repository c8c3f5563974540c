"""Would it have paid? One fixed rule, against simply holding.

The rule holds a series when its forecast is up, and otherwise cash. Among many series it holds the
fifth with the highest forecasts. Its rival holds them all, in equal parts.
"""

from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from replicate.errors import ReplicateError
from replicate.evaluation.bets import MANY, among_many, p_above_zero
from replicate.kernels import holdings

BASIS_POINT = 1e-4
HIGHEST_COST = 4900
"""In basis points. One bar may trade twice the wealth."""
SHARE_HELD = 5


class Ledger(NamedTuple):
    """By date, before costs, for the ``rule`` and for ``holding``."""

    wealth: pd.DataFrame
    traded: pd.DataFrame
    """Purchases and sales together, as a share of the wealth."""

    def after(self, cost: float) -> pd.DataFrame:
        """The wealth when each trade costs so many basis points of its value."""
        return self.wealth * (1 - cost * BASIS_POINT * self.traded).cumprod()

    def lead(self, cost: float = 0) -> np.ndarray:
        """The logarithm of the rule's wealth over holding's."""
        paid = np.log1p(-cost * BASIS_POINT * self.traded.to_numpy()).cumsum(axis=0)
        rule, holding = (np.log(self.wealth.to_numpy()) + paid).T
        return rule - holding

    def gain(self, cost: float = 0) -> float:
        return float(np.expm1(self.lead(cost)[-1]))

    @property
    def break_even(self) -> float:
        """The cost at which the gain is gone: 0 if there is none, infinite if none would do."""
        if self.gain() <= 1e-12:
            return 0.0
        if self.gain(HIGHEST_COST) > 0:
            return np.inf
        return float(brentq(lambda cost: self.lead(cost)[-1], 0, HIGHEST_COST))

    @property
    def years(self) -> float:
        """From the first trade. A series that was suspended then has a bar from long before."""
        first = max(int(self.traded["holding"].to_numpy().astype(bool).argmax()) - 1, 0)
        return float((self.wealth.index[-1] - self.wealth.index[first]) / pd.Timedelta(days=365.25))


class Payoff(NamedTuple):
    """With trades at the close that the forecast read, or ``at_open`` at the next open."""

    gain: float
    """The rule's final wealth over holding's, less 1, before costs."""
    break_even_bp: float
    gain_at_open: float
    break_even_at_open_bp: float
    gain_p_value: float
    """One-sided, of the gain at the open if there are opens."""
    turnover: float
    """The share of its wealth that the rule trades in an average bar."""
    years: float


def ledger(bets: pd.DataFrame, at_open: bool = False) -> Ledger:
    """Follow the rule and its rival from cash.

    A series with no bar, or at the open a locked one, stays as it is held. One whose forecasts end
    is turned into cash at its last close.
    """
    places, dates = pd.factorize(np.concatenate([bets["since"], bets["date"]]), sort=True)
    since, bar = places.reshape(2, -1)
    stock, day = pd.factorize(bets["series"])[0], bets["day"].to_numpy()
    night, ends = bets["night"].fillna(0).to_numpy(), ~bets["series"].duplicated("last").to_numpy()
    # A trade at one close is the first event of the bar that follows it.
    when = bar if at_open else since + 1
    trades, shares = _shares(bets, when, ~(bets["locked"].to_numpy(bool) & at_open))
    moves = (night, day) if at_open else (0 * day, (1 + night) * (1 + day) - 1)
    events = {
        holdings.NIGHT: (bar, stock),
        holdings.TRADE: (when[trades], stock[trades]),
        holdings.DAY: (bar, stock),
        holdings.LEAVE: (bar[ends], stock[ends]),
    }
    moments = np.concatenate([holdings.PHASES * at + phase for phase, (at, _) in events.items()])
    order = np.argsort(moments, kind="stable")
    moments, stocks = moments[order], np.concatenate([s for _, s in events.values()])[order]
    wealth, traded = np.full((2, len(dates)), np.nan), np.zeros((2, len(dates)))
    for share, *record in zip(shares, wealth, traded, strict=True):
        values = np.concatenate([moves[0], share[trades], moves[1], np.zeros(ends.sum())])
        holdings.follow(moments, stocks, values[order], np.zeros(stock.max() + 1), *record)
    names = pd.DatetimeIndex(dates), ["rule", "holding"]
    return Ledger(pd.DataFrame(wealth.T, *names).ffill().fillna(1), pd.DataFrame(traded.T, *names))


def _shares(
    bets: pd.DataFrame, when: np.ndarray, tradable: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Which rows trade, and each one's share of the free wealth, for the rule and for holding."""

    def count(rows: np.ndarray) -> np.ndarray:
        return np.bincount(when, rows)[when].clip(min=1)

    signal = bets["signal"].astype("float32").fillna(-np.inf)
    if among_many(bets) is None:
        return tradable, [(signal.to_numpy() > 0) / count(tradable), 1 / count(tradable)]
    # The choice is made first, so that it owes nothing to knowing which series will be locked.
    offered, ranks = np.bincount(when)[when], signal.groupby(when).rank("min", ascending=False)
    chosen = tradable & (ranks.to_numpy() <= np.ceil(offered / SHARE_HELD))
    return tradable & (offered >= MANY), [chosen / count(chosen), 1 / count(tradable)]


def check_cost(cost: float | None) -> None:
    if cost is not None and not (isinstance(cost, Real) and 0 <= cost <= HIGHEST_COST):
        raise ReplicateError(
            f"a cost is a number of basis points from 0 to {HIGHEST_COST:,}, not {cost!r}"
        )


def has_opens(bets: pd.DataFrame) -> bool:
    return bool(bets["night"].notna().mean() > 0.5)


def payoff(bets: pd.DataFrame) -> Payoff:
    """All NaN for a forecast that never moves from the last price."""
    if not bets["signal"].any():
        return Payoff(*[np.nan] * len(Payoff._fields))
    close = real = ledger(bets)
    at_open = np.nan, np.nan
    if has_opens(bets):
        real = ledger(bets, at_open=True)
        at_open = real.gain(), real.break_even
    turnover = close.traded["rule"].sum() / bets["date"].nunique()
    p_value = p_above_zero(np.diff(real.lead()))
    return Payoff(close.gain(), close.break_even, *at_open, p_value, turnover, close.years)
