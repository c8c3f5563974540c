"""One model on a whole market, walked forward and judged as `sweep` does it."""

from typing import Any, NamedTuple

import pandas as pd

from replicate.contract import Layout, Pipeline, Prices
from replicate.evaluation.answers import bets_in
from replicate.evaluation.information import information
from replicate.evaluation.pool import Pool
from replicate.evaluation.trading import Ledger
from replicate.evaluation.trial import Trial, trial
from replicate.evaluation.windows import walk_forward
from replicate.models.yardsticks import past_returns
from replicate.prices.actions import adjusted, share_factor

LEAST_HISTORY = 300
"""Bars before a stock's first forecast, which is more than any of the models needs."""
COST = 10
"""Basis points a trade."""


class Entrant(NamedTuple):
    pipeline: Pipeline
    layout: Layout


class Showing(NamedTuple):
    row: dict[str, Any]
    ledgers: dict[str, Ledger]


def showing(entrant: Entrant, prices: Prices, start: pd.Timestamp, most: int | None) -> Showing:
    """One model's three answers, and what it knows beyond some simple guesses."""

    def walked(names: list[str], first: pd.Timestamp) -> Trial:
        group = {name: prices[name] for name in names}
        return trial(entrant.pipeline, walk_forward(group, entrant.layout, first, most))

    firsts = {name: max(start, bars.index[LEAST_HISTORY]) for name, bars in prices.items()}
    if entrant.layout.panel:
        together = walked(list(prices), min(firsts.values()))
        stocks = {name: bets_in(together.of(name)) for name in prices}
        stocks = {n: tuple(b[b["date"] >= firsts[n]] for b in stocks[n]) for n in prices}
    else:
        stocks = {name: bets_in(walked([name], first)) for name, first in firsts.items()}
    with Pool() as pool:
        for versions in stocks.values():
            pool.add(versions)
        found = pool.answers(entrant.layout.test)
    row = found.row(COST)
    bets = pd.concat([versions[0] for versions in stocks.values()], ignore_index=True)
    past = pd.concat(
        [_past(prices[name]).loc[versions[0]["since"]] for name, versions in stocks.items()],
        ignore_index=True,
    )
    for name, guesses in {"beyond_reversal": past[["week"]], "beyond_four": past}.items():
        rest = information(bets, guesses)
        row |= {name: rest.rank_correlation, f"{name}_p_value": rest.information_p_value}
    return Showing(row | {"forecasts": len(bets)}, found.worth.ledgers)


def _past(bars: pd.DataFrame) -> pd.DataFrame:
    return past_returns(adjusted(bars, share_factor(bars)))
