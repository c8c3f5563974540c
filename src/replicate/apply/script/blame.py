"""Name the line: the first statement whose result changes in rows that should not."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from replicate.apply.script.flow import Flow, Link, Step, fits, flow_to
from replicate.evaluation.leaks import SINGLE_PRECISION

_SHUFFLES = re.compile(
    r"shuffle(?!=False)|Shuffle|permutation|\.sample\(|random_split|\bKFold|cross_val"
)
_KINDS = {
    "centred": re.compile(r"center=(True|1)|filtfilt|savgol|gaussian_filter|uniform_filter|'same'"),
    "filled backwards": re.compile(r"bfill|backfill|interpolate"),
}


class Culprit(NamedTuple):
    cell: int
    """From 0."""
    line: int
    kind: str | None


class Evidence(NamedTuple):
    """A run on the real prices, and those in which a forecast was seen to change."""

    steps: Sequence[Step]
    rewritten: Sequence[Sequence[Step]]
    rows: int
    """How many rows were rewritten."""
    horizon: int
    several_series: bool
    newest_first: bool
    """Whether the file is."""
    in_sample: bool
    """Whether the forecasts are of nearly every row."""
    one_day: bool
    """Whether only the forecasts made on the day of the cut changed."""
    at_split: bool
    """Whether the cut lies within a horizon of the first forecast's origin."""


class Change(NamedTuple):
    link: Link
    column: str
    rows: np.ndarray
    """Whether each changed."""
    excess: int
    """How many rows further than the rewritten ones the change reaches."""


def blame(evidence: Evidence, forecast: str, actual: str | None) -> Culprit | None:
    flow, inputs = flow_to(forecast, evidence.steps), flow_to(forecast, evidence.steps, False)
    changes = list(_changes(flow, evidence))
    if not changes:
        return None
    if changes[0].excess < 0 and not evidence.several_series:  # it reads only part of the file
        evidence = evidence._replace(rows=evidence.rows + changes[0].excess)
        changes = list(_changes(flow, evidence))
    if _never_sorted(changes, evidence):
        return _culprit(changes[0].link.step, "newest first")
    # An honest label reaches as far as its horizon. It is a leak only among the inputs.
    wrong = [change for change in changes if change.excess > evidence.horizon]
    labels = flow_to(actual, evidence.steps).links if actual else []
    early = [change for change in _changes(inputs, evidence) if change.excess > 0]
    early = [change for change in early if change.link not in labels] or ([] if wrong else early)
    if suspects := [c for c in changes if any(c[:2] == each[:2] for each in (*wrong, *early[:1]))]:
        return _judged(suspects[0], changes, flow, evidence)
    if evidence.at_split and (split := _labels_cut_short(changes, evidence)):
        return _culprit(split.link.step, "labels across the split")
    if shuffle := _shuffle_in(changes):
        return shuffle
    if evidence.one_day:
        return _same_day(list(_changes(inputs, evidence)), labels)
    fitted = [link.step for link in flow.links if fits(link.step)]
    return _culprit(fitted[-1], None) if fitted else None


def labels_across_the_split(evidence: Evidence, forecast: str) -> Culprit | None:
    """A fit on labels that lie after the first origin, whether or not a forecast shows it."""
    flow = flow_to(forecast, evidence.steps)
    whole = (link for link in flow.links if fits(link.step) and "[:-" not in link.step["code"])
    fitted_on = set().union(*(link.reads["uses"] for link in whole))
    latest = {(link.name, link.reads["column"]): link for link in flow.links}
    used = Flow([link for link in latest.values() if link.name in fitted_on], flow.words)
    found = _labels_cut_short(list(_changes(used, evidence)), evidence)
    return found and _culprit(found.link.step, "labels across the split")


def _changes(flow: Flow, evidence: Evidence) -> Iterator[Change]:
    others = [{step["turn"]: step["rows"] for step in steps} for steps in evidence.rewritten]
    for link in flow.links:
        for (name, column), before in link.step["rows"].items():
            elsewhere = column and column not in flow.words
            if name != link.name or elsewhere or link.reads["column"] not in (None, column):
                continue
            afters = [other.get(link.step["turn"], {}).get((name, column)) for other in others]
            found = [_changed(before, after) for after in afters if after is not None]
            if found and (rows := np.any(found, axis=0)).any():
                reach = min(len(rows) - rows.argmax(), len(rows) - rows[::-1].argmax())
                count = rows.sum() if evidence.several_series else reach
                yield Change(link, column, rows, int(count) - evidence.rows)


def _changed(before: bytes, after: bytes) -> np.ndarray:
    old, new = np.frombuffer(before), np.frombuffer(after)
    new = np.append(new, np.full(len(old), np.inf))[: len(old)]
    with np.errstate(invalid="ignore", over="ignore"):
        return ~np.isclose(old, new, rtol=SINGLE_PRECISION / 100, atol=0)


def _culprit(step: Step, kind: str | None) -> Culprit:
    return Culprit(step["cell"], step["line"], kind)


def _shuffles(code: str) -> bool:
    by_default = "train_test_split(" in code and "shuffle=False" not in code
    return by_default or bool(_SHUFFLES.search(code))


def _shuffle_in(changes: list[Change]) -> Culprit | None:
    """A shuffle of the training rows alone is honest, and scatters no rewritten row."""
    steps = (c.link.step for c in changes if np.count_nonzero(np.diff(c.rows)) > 2)
    return next((_culprit(step, "shuffled") for step in steps if _shuffles(step["code"])), None)


def _never_sorted(changes: list[Change], evidence: Evidence) -> bool:
    """The rewritten rows come first in every table that still shows where they are."""
    plain = [c.rows for c in changes if c.excess <= evidence.horizon and not c.rows.all()]
    at_top = [rows.argmax() < rows[::-1].argmax() for rows in plain]
    return evidence.newest_first and bool(at_top) and all(at_top) and not _shuffle_in(changes)


def _judged(change: Change, changes: list[Change], flow: Flow, evidence: Evidence) -> Culprit:
    step, code = change.link.step, change.link.step["code"]
    if _shuffles(code):
        return _culprit(step, "shuffled")
    for kind, signs in _KINDS.items():
        if signs.search(code):
            return _culprit(step, kind)
    # What a model or a scaler gives is wrong because of what it was fitted on.
    earlier = flow.links[: flow.links.index(change.link)]
    made = [link for link in earlier if link.name in change.link.reads["uses"] and fits(link.step)]
    if made and not any(call.startswith("fit") for call in step["calls"]):
        step = _fitted_on_changes(made, earlier, changes)
    if shuffle := _shuffle_in([each for each in changes if each.link in earlier]):
        return shuffle
    if evidence.at_split and made and (split := _labels_cut_short(changes, evidence)):
        return _culprit(split.link.step, "labels across the split")
    if evidence.in_sample and made and "predict" in change.link.step["calls"]:
        return _culprit(step, "in sample")
    if any(shift < 0 for shift in step["shifts"]):
        return _culprit(step, "shifted from the future")
    most = change.excess > (len(change.rows) - evidence.rows) / 2
    return _culprit(step, "fitted on everything" if most else None)


def _fitted_on_changes(made: list[Link], earlier: list[Link], changes: list[Change]) -> Step:
    """The last of these fits that read a changed variable, or else the last of any that did."""
    changed = {change.link.name for change in changes}
    fitted = [link for link in (*earlier, *made) if fits(link.step)]
    return ([link for link in fitted if link.reads["uses"] & changed] or made)[-1].step


def _labels_cut_short(changes: list[Change], evidence: Evidence) -> Change | None:
    """Training labels stop before the rewritten rows, yet their last few change."""
    reach = evidence.rows - evidence.horizon
    return next(
        (c for c in changes if -c.excess >= max(reach, 1) and len(c.rows) > evidence.rows), None
    )


def _same_day(inputs: list[Change], labels: list[Link]) -> Culprit | None:
    """Nothing reaches further than it should, so the inputs are of the day that is forecast."""
    shared = {link.step["turn"] for link in labels}
    own = [change for change in inputs if change.link.step["turn"] not in shared] or inputs[-1:]
    if not own:
        return None
    return _culprit(max(own, key=lambda change: change.excess).link.step, "same day")
