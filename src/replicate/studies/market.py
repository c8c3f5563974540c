"""Every model on a whole market: who takes part, and the verdicts."""

from dataclasses import replace
from functools import cached_property

import pandas as pd
from statsmodels.stats.multitest import multipletests

from replicate.contract import Budget, Layout, Prices
from replicate.errors import ReplicateError
from replicate.evaluation.skill import LEVEL
from replicate.evaluation.windows import calendar
from replicate.models.baselines import baseline_layout, baselines
from replicate.models.yardsticks import pooled_boosting, reversal
from replicate.runs import map_runs
from replicate.studies.paper import our_papers
from replicate.studies.showing import COST, LEAST_HISTORY, Entrant, Showing, showing
from replicate.studies.tables import Facts, frame, table

QUARTER, YEAR = 60, 250


def entrants() -> dict[str, Entrant]:
    found = {}
    for slug, paper in our_papers().items():
        primary = paper.method(**paper.settings.next_close)
        method = primary.changed(**paper.settings.own_prices | paper.settings.market)
        layout = replace(method.layout, stride=1, panel=False)
        found[slug] = Entrant(method, replace(layout, test=QUARTER))
        found[f"{slug}_repaired"] = Entrant(primary.repaired, replace(layout, test=YEAR))
    layout = baseline_layout(Layout(0, 0))
    rivals = {name: Entrant(rival, layout) for name, rival in baselines().items()}
    del rivals["last_price"]
    boosting = Entrant(pooled_boosting, replace(layout, panel=True))
    return found | rivals | {"reversal": Entrant(reversal, layout), "boosting": boosting}


def has_paid(rows: pd.DataFrame) -> pd.Series:
    return (rows["break_even_at_open_bp"] > COST) & (rows["gain_p_value"] < LEVEL)


class Market:
    def __init__(self, stocks: Prices, start: pd.Timestamp, counts: Budget) -> None:
        for name, bars in stocks.items():
            if len(bars) <= LEAST_HISTORY:
                raise ReplicateError(f"{name} has too few rows: it needs over {LEAST_HISTORY}")
        self.stocks, self.start, self.counts = stocks, start, counts

    @cached_property
    def showings(self) -> dict[str, Showing]:
        models, most = entrants(), 2 if self.counts.is_draft else None
        calls = [(entrant, self.stocks, self.start, most) for entrant in models.values()]
        return dict(zip(models, map_runs(showing, calls), strict=True))

    @table
    def market(self) -> pd.DataFrame:
        """Every p-value is Holm's, over all the models, and so every verdict is too."""
        rows = frame({name: each.row for name, each in self.showings.items()})
        for name in rows.filter(like="p_value"):
            holm = multipletests(rows[name].fillna(1), method="holm")[1]
            rows[name] = rows[name].where(rows[name].isna(), holm)
        rows["verdict"] = rows["verdict"].mask(rows["p_value"] >= LEVEL, "no different")
        rows["informative"] = rows["informative"].mask(rows["information_p_value"] >= LEVEL, False)
        return rows.assign(verdict_paid=has_paid)

    @table
    def tally(self) -> Facts:
        found = self.market
        methods = found.loc[list(our_papers())]
        return {
            "verdicts_better": sum(found["verdict"] == "better"),
            "informative": sum(found["informative"].eq(True)),
            "methods_informative": sum(methods["informative"].eq(True)),
            "verdicts_paid": sum(found["verdict_paid"]),
            "methods_verdicts_worse": sum(methods["verdict"] == "worse"),
            "methods_windows_won": methods["windows_won"].sum(),
            "methods_windows": methods["windows"].sum(),
            "closest_method": methods["relative_rmse"].min(),
            "furthest_method": methods["relative_rmse"].max(),
            "furthest_other": found["relative_rmse"].drop(methods.index).max(),
            "best_break_even_bp": found["break_even_bp"].max(),
            "best_break_even_at_open_bp": found["break_even_at_open_bp"].max(),
        }

    @table
    def sample(self) -> Facts:
        dates = calendar(self.stocks)
        dates = dates[dates >= self.start]
        places = [dates.searchsorted(bars.loc[self.start :].index) for bars in self.stocks.values()]
        longest = [pd.Series([-1, *at]).diff().max() - 1 for at in places]
        holding = self.showings["reversal"].ledgers["close"]
        return {
            "stocks": len(self.stocks),
            "first_year": dates[0].year,
            "last_year": dates[-1].year,
            "dates": len(dates),
            "models": len(self.showings),
            "ended_early": sum(len(dates) - at[-1] > QUARTER for at in places),
            "long_suspended": sum(days > QUARTER for days in longest),
            "started_late": sum(b.index[LEAST_HISTORY] > self.start for b in self.stocks.values()),
            "holding_a_year": holding.wealth["holding"].iloc[-1] ** (1 / holding.years) - 1,
            "cost": COST,
        }
