"""One reading of one paper on one data set: its task, its rolling windows and its runs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

import pandas as pd

from replicate.contract import Pipeline, Prices, Result, Span, Task
from replicate.errors import ReplicateError
from replicate.evaluation.scoring import Runs, backtest, scored
from replicate.evaluation.windows import calendar, rolling_windows, spread
from replicate.runs import map_runs
from replicate.studies.dataset import Dataset
from replicate.studies.method import BaseMethod
from replicate.studies.paper import Paper
from replicate.studies.tables import Facts, table

M = TypeVar("M", bound=BaseMethod)


class Study(Generic[M]):
    details: ClassVar[tuple[str, ...]] = ()
    """The details of a run that the claims read."""

    def __init__(
        self,
        paper: Paper,
        data: Dataset,
        method: M,
        draft: bool = False,
        gives_verdicts: bool = False,
        primary: Self | None = None,
    ) -> None:
        self.paper, self.dataset, self.method = paper, data, method
        self.draft, self.gives_verdicts = draft, gives_verdicts
        self.counts = method.budget.draft() if draft else method.budget
        self.primary = primary or self
        """The reading that this one is a fork of."""
        self.prices = method.layout.bars(data.prices)
        self.series = next(iter(self.prices))
        """The name of the first series."""
        self._variants: dict[M, Self] = {}

    def variant(self, **settings: Any) -> Self:
        """The same experiments under another reading."""
        method = self.method.changed(**settings)
        if method not in self._variants:
            shared = self.draft, self.gives_verdicts, self
            self._variants[method] = type(self)(self.paper, self.dataset, method, *shared)
        return self._variants[method]

    def task_on(self, prices: Prices) -> Task:
        """The paper's own dates on its own data; otherwise the last window of its lengths."""
        dates, layout = self.paper.data, self.method.layout
        if self.dataset.edition == "papers" and dates.train and dates.test:
            train, test = (Span(*map(pd.Timestamp, span)) for span in (dates.train, dates.test))
            bars = layout.bars(prices)
            for name, span in {"train": train, "test": test}.items():
                if not any(span.rows(table) for table in bars.values()):
                    days = calendar(bars)
                    raise ReplicateError(
                        f"the `{name}` dates of paper.toml hold no bar; the prices run from "
                        f"{days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}"
                    )
            return layout.task(bars, train, test)
        return rolling_windows(prices, layout, most=1)[0]

    @cached_property
    def task(self) -> Task:
        return self.task_on(self.prices)

    @cached_property
    def windows(self) -> list[Task]:
        """Rolling windows of the paper's lengths, up to and including its own test period."""
        end = self.task.whole.last if self.paper.data.test else None
        return rolling_windows(self.prices, self.method.layout.rolling, end, self.counts.windows)

    @cached_property
    def baseline_windows(self) -> list[Task]:
        return spread(self.windows, self.counts.baseline_windows)

    def runs(self, pipeline: Pipeline, tasks: Sequence[Task] | None = None, seeds: int = 1) -> Runs:
        """A pipeline's runs, by default on the paper's task."""
        if isinstance(pipeline, BaseMethod):
            pipeline = pipeline.essential()
        return backtest(pipeline, tasks or [self.task], range(seeds), self.details)

    def first_run(self, pipeline: Pipeline, seed: int = 0) -> tuple[pd.DataFrame, Result]:
        """One run on the paper's task, with all its details."""
        [result] = map_runs(pipeline, [(self.task, seed)])
        return scored(result.forecasts, self.task.prices, self.task.target), result

    @table
    def data(self) -> Facts:
        spans = {"train_bars": self.task.train, "test_bars": self.task.test or self.task.train}
        bars = {name: len(span.rows(self.prices[self.series])) for name, span in spans.items()}
        return bars | {"series": len(self.prices), "windows": len(self.windows)}
