"""Would it have paid? One fixed rule, against simply holding.

The rule holds a series when its forecast is up, and otherwise cash. Among many series it holds the
fifth with the highest forecasts. Its rival holds them all, in equal parts.
"""

from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from replicate.errors import ReplicateError
from replicate.evaluation.bets import MANY, Outline, p_above_zero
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


class Accounts:
    """The rule and its rival, followed from cash.

    A series with no bar, or at the open a locked one, stays as it is held. One whose forecasts end
    is turned into cash at its last close.
    """

    def __init__(self, outline: Outline, at_open: bool) -> None:
        self.outline, self.at_open = outline, at_open
        self.held, self.purse = np.zeros((2, outline.series)), np.ones((2, 2))
        self.traded = np.zeros((2, len(outline.dates)))
        self.wealth = np.full_like(self.traded, np.nan)

    def follow(self, bets: pd.DataFrame, bars: range) -> None:
        """Go on through these places in the outline's dates, given every bet that touches them."""
        since, bar = (self.outline.dates.get_indexer(bets[name]) for name in ("since", "date"))
        stock, day, ends = (bets[name].to_numpy() for name in ("series", "day", "ends"))
        night = bets["night"].fillna(0).to_numpy()
        # A trade at one close is the first event of the bar that follows it.
        when = bar if self.at_open else since + 1
        tradable = ~(bets["locked"].to_numpy(bool) & self.at_open)
        trades, shares = _shares(bets, when, tradable, self.outline.among_many)
        moves = (night, day) if self.at_open else (0 * day, (1 + night) * (1 + day) - 1)
        events = {
            holdings.NIGHT: (bar, stock),
            holdings.TRADE: (when[trades], stock[trades]),
            holdings.DAY: (bar, stock),
            holdings.LEAVE: (bar[ends], stock[ends]),
        }
        moments = np.concatenate(
            [holdings.PHASES * at + phase for phase, (at, _) in events.items()]
        )
        order = np.argsort(moments, kind="stable")
        limits = holdings.PHASES * bars.start, holdings.PHASES * bars.stop
        order = order[slice(*moments.searchsorted(limits, sorter=order))]
        moments, stocks = moments[order], np.concatenate([s for _, s in events.values()])[order]
        records = zip(shares, self.held, self.purse, self.wealth, self.traded, strict=True)
        for share, *record in records:
            values = np.concatenate([moves[0], share[trades], moves[1], np.zeros(ends.sum())])
            holdings.follow(moments, stocks, values[order], *record)

    @property
    def ledger(self) -> Ledger:
        names = self.outline.dates, ["rule", "holding"]
        wealth, traded = (pd.DataFrame(each.T, *names) for each in (self.wealth, self.traded))
        return Ledger(wealth.ffill().fillna(1), traded)


def open_accounts(outline: Outline) -> dict[str, Accounts]:
    """By when the rule trades. A forecast that never moves from the last price has none."""
    times = ["close", "open"] if outline.has_opens else ["close"]
    return {time: Accounts(outline, time == "open") for time in times if outline.ever_moves}


def _shares(
    bets: pd.DataFrame, when: np.ndarray, tradable: np.ndarray, among_many: bool
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Which rows trade, and each one's share of the free wealth, for the rule and for holding."""

    def count(rows: np.ndarray) -> np.ndarray:
        return np.bincount(when, rows)[when].clip(min=1)

    signal = bets["signal"].astype("float32").fillna(-np.inf)
    if not among_many:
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


def payoff(ledgers: Mapping[str, Ledger], outline: Outline) -> Payoff:
    """All NaN for a forecast that never trades."""
    if not ledgers:
        return Payoff(*[np.nan] * len(Payoff._fields))
    close, real = ledgers["close"], ledgers.get("open", ledgers["close"])
    at_open = (real.gain(), real.break_even) if "open" in ledgers else (np.nan, np.nan)
    turnover = close.traded["rule"].sum() / np.count_nonzero(outline.counts)
    p_value = p_above_zero(np.diff(real.lead()))
    return Payoff(close.gain(), close.break_even, *at_open, p_value, turnover, close.years)
