"""What every study shares: the paper's task, its rolling windows, and judging its claims."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

import pandas as pd

from replicate.contract import Pipeline, Prices, Result, Span, Task
from replicate.evaluation.counts import Counts
from replicate.evaluation.scoring import Runs, run_all, scored
from replicate.evaluation.verdicts import Evidence, Judgement, judge
from replicate.evaluation.windows import rolling_windows, spread
from replicate.studies.dataset import Dataset
from replicate.studies.method import Assumed, BaseMethod
from replicate.studies.paper import Paper

M = TypeVar("M", bound=BaseMethod)


class BaseExperiments(Generic[M]):
    """One reading of one paper on one data set.

    A subclass measures claim ``SLUG-N`` in a method ``claim_N`` that returns ``Evidence``.
    """

    details: ClassVar[tuple[str, ...]] = ()
    """The details of a run that the claims read."""

    def __init__(
        self,
        paper: Paper,
        data: Dataset,
        method: M,
        counts: Counts,
        gives_verdicts: bool = False,
        primary: Self | None = None,
    ) -> None:
        self.paper, self.data, self.method, self.counts = paper, data, method, counts
        self.gives_verdicts = gives_verdicts
        self.primary = primary or self
        """The reading that this one is a fork of."""
        self.prices = method.prepare(data.prices)
        self.series = next(iter(self.prices))
        """The name of the first series."""
        self._runs: dict[Any, Runs] = primary._runs if primary else {}
        self._evidence: dict[str, Evidence] = {}
        self._variants: dict[M, Self] = {}

    def task_on(self, prices: Prices) -> Task:
        """The paper's own dates on its own data; otherwise the last window of its lengths."""
        dates, layout = self.paper.data, self.method.layout
        if self.data.edition == "papers" and dates.train and dates.test:
            train, test = (Span(*map(pd.Timestamp, span)) for span in (dates.train, dates.test))
            return layout.task(prices, train, test)
        return rolling_windows(prices, layout, most=1)[0]

    @cached_property
    def task(self) -> Task:
        return self.task_on(self.prices)

    @cached_property
    def windows(self) -> list[Task]:
        """Rolling windows of the paper's lengths, up to and including its own test period."""
        layout = self.method.layout
        if layout.horizon == layout.test:  # one origin a window: many are needed, and are cheap
            windows = rolling_windows(self.prices, layout)
            return spread(windows, self.counts.single_origin_windows)
        return rolling_windows(self.prices, layout, self.task.whole.last, self.counts.windows)

    def runs(self, pipeline: Pipeline, tasks: Sequence[Task] | None = None, seeds: int = 1) -> Runs:
        """A pipeline's runs, by default on the paper's task. Forks share those that they can."""
        tasks = tasks or [self.task]
        if isinstance(pipeline, BaseMethod):
            pipeline = pipeline.essential()
        shapes = tuple((*task.prices, task.train, task.test, task.horizon) for task in tasks)
        key = (repr(pipeline), shapes, seeds)
        if key not in self._runs:
            self._runs[key] = run_all(pipeline, tasks, range(seeds), self.details)
        return self._runs[key]

    def seeds(self, wanted: int) -> int:
        return wanted if self.method.is_random else 1

    def first_run(self, pipeline: Pipeline) -> tuple[pd.DataFrame, Result]:
        """Seed 0 on the paper's task, with all its details. Exhibits never show a chosen seed."""
        result = pipeline(self.task, 0)
        return scored(result.forecasts, self.task.prices, self.task.target), result

    def searched(self, protocol: str) -> M:
        """The method under a protocol, with the outcome of seed 0's search on the paper's task."""
        return self.method.changed(protocol=protocol).after_search(self.task)

    def evidence(self, claim: str) -> Evidence:
        if claim not in self._evidence:
            self._evidence[claim] = getattr(self, f"claim_{claim.rpartition('-')[2]}")()
        return self._evidence[claim]

    def judgement(self, claim: str) -> Judgement:
        return judge(self.paper.claims[claim], self.evidence(claim).parts)

    def measured(self, claim: str) -> str:
        """What was measured for a claim, in words."""
        note = self.evidence(claim).note
        return self.judgement(claim).text + (f" ({note})" if note else "")

    def outcome(self, claim: str) -> str:
        """What was measured for a claim and, where this build gives one, its verdict."""
        judgement = self.judgement(claim)
        return judgement.text + (f" ({judgement.verdict})" if self.gives_verdicts else "")

    def variant(self, **settings: Any) -> Self:
        """The same experiments under another reading."""
        method = self.method.changed(**settings)
        if method not in self._variants:
            shared = self.counts, self.gives_verdicts, self
            self._variants[method] = type(self)(self.paper, self.data, method, *shared)
        return self._variants[method]

    @cached_property
    def forks(self) -> dict[str, dict[str, Judgement]]:
        """The claims under the primary reading, and then under each other one."""
        readings = [
            (name, mark, value)
            for name, mark in self.method.marks()
            if isinstance(mark, Assumed)
            for value in mark.forks
            if value != getattr(self.method, name)
        ]
        rows = {}
        for name, mark, value in readings[: self.counts.forks]:
            fork, numbers = self.variant(**{name: value}), mark.claims or ()
            claims = [f"{self.paper.slug}-{n}" for n in numbers] or list(self.paper.claims)
            rows[f"{mark.label}: {mark.spell(value)}"] = {c: fork.judgement(c) for c in claims}
        forked = [claim for claim in self.paper.claims if any(claim in r for r in rows.values())]
        return {"Primary reading": {claim: self.judgement(claim) for claim in forked}} | rows
