"""A program as a pipeline: it is given prices, and its forecasts come back by origin."""

from collections import deque
from collections.abc import Collection
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd

from replicate.apply.script.failures import failed_afterwards, failure_in, no_forecast
from replicate.apply.script.flow import comes_from_held_out_rows, flow_to
from replicate.apply.script.outputs import Dater, Dating, Values
from replicate.apply.script.runner import Answer, Runner
from replicate.contract import Prices, Result, Span, Task
from replicate.errors import ReplicateError
from replicate.evaluation.leaks import SINGLE_PRECISION
from replicate.evaluation.windows import calendar

ROUNDING = 1e-7
"""A scaler that cancels out, as it does in a linear model, leaves about this much behind."""
ACTUAL = -1
"""The step under which undated results carry the actual values."""


class Question(NamedTuple):
    forecast: str | None
    actual: str | None
    horizon: int | None
    test_start: pd.Timestamp | None
    known: Collection[str]
    known_ahead: Collection[str]


class Run(NamedTuple):
    answer: Answer
    forecast: Values
    actual: Values | None


def as_result(numbers: np.ndarray, origins: pd.DatetimeIndex, wanted: np.ndarray) -> Result:
    """Rows with one origin are told apart as ``series``, and columns as ``step``."""
    turn = pd.Series(0, origins).groupby(level=0).cumcount().to_numpy()
    rows, steps = np.nonzero(np.isfinite(numbers) & wanted[:, None])
    table = {"series": turn[rows], "origin": origins[rows], "step": steps + 1}
    first = origins[np.isfinite(numbers).any(axis=1)].min()
    return Result(pd.DataFrame(table | {"forecast": numbers[rows, steps]}), {"": {"first": first}})


class ScriptPipeline:
    """Its first two runs, on the real prices, settle what each row of the forecasts is."""

    def __init__(self, runner: Runner, question: Question) -> None:
        self.runner, self.question, self.each = runner, question, runner.each
        self.known, self.known_ahead = question.known, question.known_ahead
        self.prices = {name: table for file in runner.files for name, table in file.tables.items()}
        self.calendar = calendar(self.prices).unique()
        self.task = Task(self.prices, Span(self.calendar[0], self.calendar[-1]), None)
        self.actual = question.actual
        if question.forecast is None:
            answer = runner(self.prices, None, None)
            raise no_forecast(answer, runner.program, "name the forecasts with --forecast")
        self.forecast: str = question.forecast
        first, second = runner.each(self._answer, [self.prices] * 2)
        self.actual = self.actual or self._scored_against(first)
        self.real = self._run(first)
        self._twice = cycle([self.real, self._run(second)])
        self.rounding = SINGLE_PRECISION if self.real.forecast.single_precision else ROUNDING
        self._classifier = self._classifier_of(self.real)
        self.dating = self._dating(self.real, self.prices)
        self.latest: deque[tuple[Prices, Run]] = deque(maxlen=10)

    def __call__(self, task: Task, seed: int) -> Result:
        if task.prices is self.prices:
            return self._result(next(self._twice), self.dating)
        run = self.run_on(task.prices)
        if all(len(task.prices[name]) == len(table) for name, table in self.prices.items()):
            return self.result_of(run)
        if (dating := self._dating(run, task.prices)) is None:
            raise ReplicateError("its forecasts from a shorter file cannot be dated")
        return self._result(run, dating)

    def run_on(self, prices: Prices) -> Run:
        self.latest.append((prices, run := self._run(self._answer(prices))))
        return run

    def result_of(self, run: Run) -> Result:
        return self._result(self.in_the_same_rows(run), self.dating)

    def in_the_same_rows(self, run: Run) -> Run:
        """Dropping later rows may move a split, and then no two forecasts are comparable."""
        old, new = self.real.forecast, run.forecast
        before, after = (_labels(each) for each in (self.real, run))
        in_order = before is not None and before.is_monotonic_increasing
        if old.numbers.shape == new.numbers.shape and (not in_order or before.equals(after)):
            return run
        if in_order and after is not None and after[:1].equals(before[:1]) and after.is_unique:
            numbers = pd.DataFrame(new.numbers, after).reindex(before).to_numpy()
            return Run(run.answer, new._replace(numbers=numbers), None)
        raise ReplicateError(
            f"it forecasts other rows ({len(new.numbers):,}, and {len(old.numbers):,} before), "
            "so it picks rows by their values and its split moves"
        )

    @property
    def checked(self) -> np.ndarray:
        """Which rows hold a forecast that is under test."""
        made = np.isfinite(self.real.forecast.numbers).any(axis=1)
        return made & self.wanted(self.dating) if self.dating else made

    def wanted(self, dating: Dating) -> np.ndarray:
        start = self.calendar.searchsorted(self.question.test_start or self.calendar[0])
        return self.calendar.searchsorted(dating.origins) + dating.horizon >= start

    def _result(self, run: Run, dating: Dating | None) -> Result:
        numbers = self._with_scores(run)
        if dating:
            return as_result(numbers, dating.origins, self.wanted(dating))
        undated, every = self.calendar[np.zeros(len(numbers), int)], np.ones(len(numbers), bool)
        result = as_result(numbers, undated, every)
        if run.actual is None or not self.has_continuous_actual:
            return result
        actual = as_result(run.actual.numbers[:, :1], undated, every).forecasts.assign(step=ACTUAL)
        return result._replace(forecasts=pd.concat([result.forecasts, actual]))

    def _with_scores(self, run: Run) -> np.ndarray:
        """A leak may sway a classifier and turn none of its calls, but its scores show it."""
        numbers = run.forecast.numbers
        if self._classifier is None:
            return numbers
        scores = [s["scores"] for s in run.answer["steps"] if s["turn"] == self._classifier]
        if not scores or not scores[0] or scores[0]["rows"] != len(numbers):
            raise ReplicateError("its classifier scores other rows")
        return np.c_[numbers, Values.of(scores[0]).numbers[:, -1]]

    def _classifier_of(self, run: Run) -> tuple[int, int] | None:
        """The step whose calls are the forecasts, unchanged."""
        calls = run.forecast.numbers.tobytes()
        steps = [link.step for link in flow_to(self.forecast, run.answer["steps"]).links]
        turns = (s["turn"] for s in steps[::-1] if s["scores"] and calls in s["rows"].values())
        return next(turns, None)

    @property
    def has_continuous_actual(self) -> bool:
        return self.real.actual is not None and self.real.actual.classes is None

    def _dating(self, run: Run, prices: Prices) -> Dating | None:
        dater = Dater(self.runner.files, prices, self.known)
        if self.actual and run.actual is not None:
            shifts = flow_to(self.actual, run.answer["steps"]).steps_ahead
            actual = run.actual._replace(labels=_labels(run))
            found = dater.by_actual(actual, shifts, self.question.horizon)
            if found or self.has_continuous_actual:
                return found
        return dater.by_index(run.forecast.labels)

    def _scored_against(self, answer: Answer) -> str | None:
        """The program's own choice of actual values, if it makes just one."""
        rows, offered = answer["forecast"]["rows"], answer["actuals"]
        if not offered and comes_from_held_out_rows(self.forecast, rows, answer["steps"]):
            offered = answer["labels"]
        fitting = {name: each for name, each in offered.items() if each.get("rows") == rows}
        alike = len({each["bytes"] for each in fitting.values()}) == 1
        return next(iter(fitting)) if alike else None

    def _answer(self, prices: Prices) -> Answer:
        answer = self.runner(prices, self.forecast, self.actual)
        if answer["failure"] and not failed_afterwards(answer, self.forecast):
            raise ReplicateError(failure_in(answer, self.runner.program))
        if error := answer["forecast"].get("error"):
            raise no_forecast(answer, self.runner.program, f"{self.forecast} gives {error}")
        return answer

    def _run(self, answer: Answer) -> Run:
        forecast = Values.of(answer["forecast"])
        if not np.isfinite(forecast.numbers).any():
            raise ReplicateError(f"{self.forecast} holds no finite number")
        if self.actual is None:
            return Run(answer, forecast, None)
        if "error" in (plain := (answer["labels"] | answer["actuals"])[self.actual]):
            raise ReplicateError(f"--actual {self.actual} gives {plain['error']}")
        if (actual := Values.of(plain).beside(forecast)) is None:
            raise ReplicateError(
                f"{self.forecast} has {len(forecast.numbers):,} rows and {self.actual} has "
                f"{plain['rows']:,}; slice one to fit the other, as in '{self.actual}[1:]'"
            )
        return Run(answer, forecast, actual)


def _labels(run: Run) -> pd.Index:
    """The actual values' labels if they have any, since a bare array of forecasts has none."""
    own = None if run.actual is None else run.actual.labels
    return run.forecast.labels if own is None else own
