"""The leak check of a program, by whatever dates its forecasts have."""

from copy import copy
from pathlib import Path

import numpy as np
import pandas as pd

from replicate.apply.script.blame import Culprit, Evidence, blame, labels_across_the_split
from replicate.apply.script.flow import comes_from_held_out_rows, flow_to
from replicate.apply.script.pipeline import ACTUAL, ScriptPipeline
from replicate.contract import Prices, Result, Task
from replicate.errors import ReplicateError
from replicate.evaluation import blind_spots
from replicate.evaluation.leaks import LeakCheck, Probe, changes, forecasts_in
from replicate.evaluation.windows import spread
from replicate.prices.wording import listed

_GIVE_ACTUAL = "give the values that they forecast with --actual"


class CountingProbe(Probe):
    """Without dates: rewriting the last k rows may change k forecasts, and no more."""

    def __init__(self, pipeline: ScriptPipeline, task: Task) -> None:
        super().__init__(pipeline, task)
        self.placed = False
        """Whether the actual values have shown which forecast is the last that must not change."""
        inputs = flow_to(pipeline.forecast, pipeline.real.answer["steps"], through_fits=False)
        held = (len(rows) // 8 for link in inputs.links for rows in link.step["rows"].values())
        self._fills_in_days = max(held, default=0) > rows_after(task, pd.Timestamp.min)

    def _allowed(self, cut: pd.Timestamp) -> int:
        """A program that fills in weekends and holidays has a row for each day."""
        days = sum((table.index[-1] - cut).days + 1 for table in self.task.prices.values())
        return max(rows_after(self.task, cut), days * self._fills_in_days)

    def moved(self, before: pd.Series, after: pd.Series, cut: pd.Timestamp) -> float:
        actual = [each.index.get_level_values("step") == ACTUAL for each in (before, after)]
        own = changes(before[~actual[0]], after[~actual[1]]).groupby("series").max()
        hit = changes(before[actual[0]], after[actual[1]]).groupby("series").max() > self.tolerance
        if len(hit) and hit.iloc[-1] and not hit.iloc[0] and hit.loc[hit.idxmax() :].mean() > 0.5:
            self.placed = True
            return float(own.loc[: hit.idxmax()].to_numpy().max(initial=0))
        allowed = max(self._allowed(cut), hit.sum() if hit.mean() < 0.9 else 0)
        return float(np.sort(own)[::-1][allowed:].max(initial=0))


def rows_after(task: Task, cut: pd.Timestamp) -> int:
    return sum(int((table.index > cut).sum()) for table in task.prices.values())


def cuts_for(pipeline: ScriptPipeline, count: int) -> list[pd.Timestamp]:
    """The middle first, where most leaks show; then the split, which shows the rest."""
    dates, dating = pipeline.calendar, pipeline.dating
    if dating:
        origins = dating.origins[pipeline.checked].unique().sort_values()
        origins = origins[origins < dates[-1]]
        first = [*origins[len(origins) // 2 :][:1], *origins[:1]]
    else:
        rows = len(pipeline.real.forecast.numbers) // len(pipeline.prices)
        origins = dates[-max(rows, 2) : -1]
        first = [origins[-min(12, (len(origins) + 1) // 2)]]
    return list(dict.fromkeys([*first, *spread(origins, count)[::-1]]))[:count]


def verdict(pipeline: ScriptPipeline, cuts: list[pd.Timestamp]) -> LeakCheck:
    if not cuts:
        return LeakCheck(None, "none of the forecasts is for a date in the price file")
    probe = (Probe if pipeline.dating else CountingProbe)(pipeline, pipeline.task)
    try:
        found = probe.check(cuts)
        if found.leaks and not pipeline.dating and not _are_of_the_past(pipeline):
            doubt = "more forecasts changed than rows did, which is honest if they lie past the end"
            return LeakCheck(None, f"{doubt} of the file; if they do not, {_GIVE_ACTUAL}")
        if found.leaks is not False:
            return found
        return (
            _other_files(pipeline)
            or blind_spots.ignores_its_prices(probe)
            or _ready_made(pipeline, probe)
            or _labels_that_sway_nothing(pipeline, probe)
            or _same_day_unseen(pipeline, probe, cuts)
            or (pipeline.dating and blind_spots.through_length(probe))
            or found
        )
    except ReplicateError as error:
        return blind_spots.failed(error)


def _other_files(pipeline: ScriptPipeline) -> LeakCheck | None:
    given = {str(file.path) for file in pipeline.runner.files}
    read = {Path(path).name for path in pipeline.real.answer["read"] - given}
    others = sorted(read - {Path(name).name for name in pipeline.known})
    doubt = (
        f"it also reads {listed(others)}, which the check did not rewrite; give each as a price "
        "file or, if it holds no future, with --known"
    )
    return LeakCheck(None, doubt) if others else None


def _are_of_the_past(pipeline: ScriptPipeline) -> bool:
    """Whether there is a sign that undated forecasts are of rows of the file."""
    rows, steps = len(pipeline.real.forecast.numbers), pipeline.real.answer["steps"]
    held_out = comes_from_held_out_rows(pipeline.forecast, rows, steps)
    return bool(pipeline.actual) or held_out or 0.5 < rows / len(pipeline.calendar) <= 1


def _ready_made(pipeline: ScriptPipeline, probe: Probe) -> LeakCheck | None:
    words = flow_to(pipeline.forecast, pipeline.real.answer["steps"]).words
    texts = {column for file in pipeline.runner.files for column in file.text_columns}
    if read := sorted(texts & words - {*pipeline.known, *pipeline.known_ahead}):
        return blind_spots.made_beforehand(read)
    return blind_spots.ready_made_inputs(probe)


def _labels_that_sway_nothing(pipeline: ScriptPipeline, probe: Probe) -> LeakCheck | None:
    """A few such labels may reach few forecasts, as among nearest neighbours, and no cut one."""
    if not pipeline.dating or _horizon(pipeline) == 1:
        return None
    first = pipeline.dating.origins[pipeline.checked].min()
    results = list(probe.attempts(probe.rewritten(first, upward) for upward in (True, False)))
    if not any(isinstance(result, Result) for result in results):
        return None
    if not (found := labels_across_the_split(_evidence(pipeline, first), pipeline.forecast)):
        return None
    doubt = (
        f"the training labels of {pipeline.runner.program.place(found.cell, found.line)} reach "
        "into the test period, though no cut forecast changed; leave a gap of one horizon"
    )
    return LeakCheck(None, doubt)


def _same_day_unseen(
    pipeline: ScriptPipeline, probe: Probe, cuts: list[pd.Timestamp]
) -> LeakCheck | None:
    """Only the actual values can show for certain which day a forecast is for."""
    dating = pipeline.dating
    if dating is None:
        doubt = (
            "no more forecasts changed than rows did, but without dates one could still read the "
            "very day that it is for"
        )
        why = f"{pipeline.actual} is not found in the prices" if pipeline.actual else _GIVE_ACTUAL
        return None if getattr(probe, "placed", False) else LeakCheck(None, f"{doubt}; {why}")
    if dating.match:
        return None
    strict = copy(pipeline)
    earlier = (pipeline.calendar.searchsorted(dating.origins) - 1).clip(0)
    strict.dating = dating._replace(origins=pipeline.calendar[earlier])
    found = Probe(strict, strict.task).check(cuts_for(strict, len(cuts)))
    doubt = (
        "no forecast reads a row after its own date, but some read that date's row, which is "
        f"honest only if they are for a later day; {_GIVE_ACTUAL}"
    )
    return None if found.leaks is False else LeakCheck(None, doubt if found.leaks else found.reason)


def culprit_of(pipeline: ScriptPipeline, check: LeakCheck) -> Culprit | None:
    if check.reason == blind_spots.BY_LENGTH:
        return None
    return blame(_evidence(pipeline, check.cut), pipeline.forecast, pipeline.actual)


def _horizon(pipeline: ScriptPipeline) -> int:
    """How many rows ahead the furthest label lies."""
    ahead = flow_to(pipeline.actual or pipeline.forecast, pipeline.real.answer["steps"]).steps_ahead
    first = max(pipeline.dating.horizon if pipeline.dating else 1, min(ahead, default=1))
    return first + pipeline.real.forecast.numbers.shape[1] - 1


def _evidence(pipeline: ScriptPipeline, cut: pd.Timestamp) -> Evidence:
    """From the latest runs, which must be those of that cut."""

    def rewritten_rows(prices: Prices) -> int:
        same = (old.eq(prices[name]) | old.isna() for name, old in pipeline.prices.items())
        return sum(int((~each.all(axis=1)).sum()) for each in same)

    prices, proof = pipeline.latest[-1]
    runs = [run for each, run in pipeline.latest if rewritten_rows(each) == rewritten_rows(prices)]
    probe, after = Probe(pipeline, pipeline.task), forecasts_in(pipeline.result_of(proof))
    earlier = probe.moved(probe.original, after, cut - pd.Timedelta(1))
    dating, dates, steps = pipeline.dating, pipeline.calendar, pipeline.real.answer["steps"]
    horizon = _horizon(pipeline)
    first = dating.origins[pipeline.checked].min() if dating else dates[0]
    return Evidence(
        steps,
        [run.answer["steps"] for run in runs],
        rows=rows_after(pipeline.task, cut),
        horizon=horizon,
        several_series=len(pipeline.prices) > 1,
        newest_first=all(file.newest_first for file in pipeline.runner.files),
        in_sample=pipeline.checked.sum() > 0.8 * len(dates),
        one_day=not dating or earlier <= probe.tolerance,
        at_split=dates.searchsorted(cut) - dates.searchsorted(first) < horizon,
    )
