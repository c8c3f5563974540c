"""A paper's method, walked forward through a user's prices."""

from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from replicate.apply.split import first_test_date
from replicate.contract import Pipeline, Prices, Task
from replicate.evaluation.leaks import check_leaks
from replicate.evaluation.scoring import run_all
from replicate.evaluation.windows import Layout, next_step, walk_forward
from replicate.figures.style import AS_PUBLISHED, LEAK_FREE
from replicate.studies.method import BaseMethod

LOOKS_AHEAD = "Looks ahead"
MOST_FITS = 30
MOST_BASELINE_FITS = 4  # choosing an ARIMA order is slow
LEAK_CUTS = 2


@dataclass
class Trial:
    """One series, or all of them for a method that learns from a panel."""

    method: BaseMethod
    prices: Prices
    layout: Layout
    start: pd.Timestamp

    @classmethod
    def of(cls, method: BaseMethod, prices: Prices, test_start: pd.Timestamp | None) -> "Trial":
        prices = method.prepare(prices)
        layout = replace(method.layout, stride=1)  # a user wants every bar tested
        return cls(method, prices, layout, first_test_date(prices, layout, test_start))

    @cached_property
    def windows(self) -> list[Task]:
        return walk_forward(self.prices, self.layout, self.start, MOST_FITS)

    @cached_property
    def searched(self) -> BaseMethod:
        """The method after any slow search, which sees no test day."""
        return self.method.for_windows(self.windows)

    def protocol(self) -> str:
        """The label of the forecasts. Only ``LEAK_FREE`` ones may have a verdict."""
        if self.method.protocol == "as-published":
            return AS_PUBLISHED
        if self.method == type(self.method)():  # the book's own leak check covers the defaults
            return LEAK_FREE
        check = check_leaks(self.searched, self.windows[0], cuts=LEAK_CUTS)
        return LEAK_FREE if check.leaks is False else LOOKS_AHEAD

    def forecasts(self) -> pd.DataFrame:
        return run_all(self.searched, self.windows).table

    def baseline(self, pipeline: Pipeline) -> pd.DataFrame:
        windows = walk_forward(self.prices, self.layout, self.start, MOST_BASELINE_FITS)
        return run_all(pipeline, windows).table

    def after(self, end: pd.Timestamp) -> pd.DataFrame:
        """The forecasts for the steps after ``end``, from the series that stop there."""
        known = {name: table.loc[:end] for name, table in self.prices.items()}
        table = run_all(self.searched, [next_step(known, self.layout)]).table
        ending = [name for name, bars in self.prices.items() if bars.index[-1] == end]
        return table[table["series"].isin(ending)]
