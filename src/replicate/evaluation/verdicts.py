"""The rules by which a claim comes back, or does not."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import BaseModel, ConfigDict

from replicate.evaluation.skill import COVERAGE, interval

Verdict = Literal["reproduced", "inconclusive", "not reproduced"]
BEST_FIRST: tuple[Verdict, ...] = ("reproduced", "inconclusive", "not reproduced")

LAST_PRICE = "Last price"
"""The usual stand-in: a forecast with no skill."""
NEAR = 0.10
TIE = 0.01
MOST_RUNS, MANY_RUNS = 0.8, 0.6


class Claim(BaseModel):
    """One statement of a paper, and the rule that tests it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    statement: str
    rule: Literal["number", "table", "seeds", "windows", "share", "margin", "equal", "rank"]
    published: float | tuple[float, float] | str
    """A number, a range, or the paper's ordering in a few words."""
    quantity: str
    """What each run measures, with its unit."""
    measure: str = ""
    """The method of the paper's ``Experiments`` that measures it; by default ``claim_N``."""
    headline: bool = False
    """It is the paper's main result. If no claim says so, the first is."""
    our_test: bool = False
    """The paper makes a remark and reports no such measurement, so the test is ours."""
    rival: str = "the rival"
    """What it is compared with, as in "classic BP"."""
    limit: float = 0.0
    """The threshold of the ``share``, ``margin`` and ``rank`` rules."""
    higher_is_better: bool = False
    digits: int = 1
    unit: str = ""

    def spell(self, value: float) -> str:
        style = f".{self.digits}f" if abs(value) < 1e4 else ".2g"
        return f"{value:{style}}{self.unit}"

    @property
    def rule_text(self) -> str:
        """The rule in words."""
        limit, side = f"{self.limit:g}{self.unit}", "above" if self.higher_is_better else "under"
        return {
            "number": f"It is within {NEAR:.0%} of the median of our runs",
            "table": f"Every row of its table is within {NEAR:.0%}, since it gives no unit",
            "seeds": f"It wins by over {TIE:.0%}, in {MOST_RUNS:.0%} of runs",
            "windows": f"The {COVERAGE:.0%} interval of the mean difference is on its side",
            "share": f"“{self.quantity}” is {side} {limit} in {MOST_RUNS:.0%} of runs",
            "margin": f"The mean is less than {self.limit:g} points higher",
            "equal": f"The medians are within {NEAR:.0%}",
            "rank": f"Each is among the best {limit}",
        }[self.rule]

    def passing(self, marks: Sequence[float]) -> tuple[float, float]:
        """The stretch of a ruling's axis on which a run counts for the claim."""
        if self.rule in ("number", "table"):
            ends = np.outer(marks, [1 / (1 + NEAR), 1 / (1 - NEAR)])
            return ends.min(), ends.max()
        if self.rule == "equal":
            return marks[0], marks[-1]
        above = self.higher_is_better and self.rule not in ("margin", "rank")
        return (marks[0], np.inf) if above else (-np.inf, marks[0])

    @property
    def published_text(self) -> str:
        if isinstance(self.published, str):
            return self.published
        return " to ".join(f"{value:g}{self.unit}" for value in np.atleast_1d(self.published))


class Part(NamedTuple):
    """One thing that a claim asserts: a value for each run, and its rival's where it has one."""

    label: str
    """A name, such as ``calm_weeks``. It is empty if the claim has just one part."""
    values: np.ndarray
    rival: np.ndarray = np.empty(0)


class Evidence(NamedTuple):
    """What was measured for a claim. Every part has to hold."""

    parts: Sequence[Part]
    stand_in: str = ""
    """A forecast with no skill, such as the last price, put through the same rule."""
    stand_in_parts: Sequence[Part] = ()
    note: str = ""
    """What to print beside the measurement, so that it is not misread."""


class Ruling(NamedTuple):
    """The outcome of a rule on one part."""

    verdict: Verdict
    measured: float
    brief: str
    """The measured value as printed."""
    text: str
    """What was measured, in a few words."""
    runs: np.ndarray
    """The distribution that the rule looked at."""
    marks: tuple[float, ...]
    """The published value, or the threshold, on that distribution's axis."""
    axis: str
    support: float = 0.0
    """Orders parts that have the same verdict: the less, the weaker."""


def _number(claim: Claim, part: Part) -> Ruling:
    """Near the median of the runs. A run with no such number is NaN, and must be the exception."""
    marks = tuple(np.atleast_1d(np.array(claim.published, dtype=float)))
    runs = part.values[~np.isnan(part.values)]
    missing = len(part.values) - len(runs)
    never = f"never in {missing} of {len(part.values)} runs"
    if missing > len(runs):
        return Ruling("not reproduced", np.nan, "never", never, runs, marks, claim.quantity)
    median = float(np.median(runs))
    low, high = interval(runs)
    verdict: Verdict = "not reproduced"
    if abs(np.clip(median, marks[0], marks[-1]) - median) <= NEAR * abs(median) < np.inf:
        verdict = "reproduced"
    elif marks[0] <= high and marks[-1] >= low:
        verdict = "inconclusive"
    brief = claim.spell(median)
    text = f"{brief} ({never})" if missing else brief
    return Ruling(verdict, median, brief, text, runs, marks, claim.quantity)


def _table(claim: Claim, part: Part) -> Ruling:
    """A mean in an unknown unit proves nothing. ``rival`` is our rows over the paper's."""
    ruling, near = _number(claim, part), int((np.abs(1 / part.rival - 1) <= NEAR).sum())
    text = f"{ruling.text}; {near} of {len(part.rival)} rows agree"
    verdict: Verdict = "reproduced" if near == len(part.rival) > 0 else "inconclusive"
    return ruling._replace(verdict=verdict, text=text)


def _most_runs(values: np.ndarray, limit: float, above: bool, verb: str, axis: str) -> Ruling:
    count = int((values > limit if above else values < limit).sum())
    share = count / len(values)
    verdict: Verdict = "not reproduced"
    if share >= MANY_RUNS:
        verdict = "reproduced" if share >= MOST_RUNS else "inconclusive"
    text = f"{verb} in {count:,} of {len(values):,} runs"
    return Ruling(verdict, share, f"{share:.0%}", text, values, (limit,), axis, share)


def _seeds(claim: Claim, part: Part) -> Ruling:
    """Wins by more than a tie in most paired runs."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = part.values / part.rival
    limit = 1 + TIE if claim.higher_is_better else 1 - TIE
    axis = f"{claim.quantity}, over {claim.rival}'s"
    ruling = _most_runs(ratio, limit, claim.higher_is_better, "wins", axis)
    if len(ratio) > 1:
        return ruling
    text = f"{claim.spell(part.values[0])} against {claim.spell(part.rival[0])}"
    brief = f"×{ratio[0]:.2f}" if ratio[0] < 1e4 else "diverges"
    return ruling._replace(measured=float(ratio[0]), brief=brief, text=text)


def _share(claim: Claim, part: Part) -> Ruling:
    """Most runs are on the right side of a limit."""
    return _most_runs(part.values, claim.limit, claim.higher_is_better, "holds", claim.quantity)


def _difference(claim: Claim, part: Part, verdict: Verdict, mark: float) -> Ruling:
    difference = part.values - part.rival
    mean = float(difference.mean())
    brief = f"{mean:+.{claim.digits}f}" if abs(mean) < 1e4 else "diverges"
    text = f"{claim.spell(part.values.mean())} against {claim.spell(part.rival.mean())}"
    axis = f"{claim.quantity}, less {claim.rival}'s"
    return Ruling(verdict, mean, brief, text, difference, (mark,), axis)


def resampled_means(values: np.ndarray) -> np.ndarray:
    """The mean of each of 2,000 circular block resamples of a time series."""
    count, size = len(values), round(len(values) ** 0.5)
    whole, rest = divmod(count, size)
    starts = np.random.default_rng(0).integers(count, size=(2000, whole + bool(rest)))
    blocks = sliding_window_view(np.append(values, values[: size - 1]), size)
    sums = blocks.sum(axis=1)[starts[:, :whole]].sum(axis=1)
    return (sums + blocks[starts[:, -1], :rest].sum(axis=1)) / count


def _windows(claim: Claim, part: Part) -> Ruling:
    """The interval of the mean paired difference is on the claimed side."""
    if not np.isfinite(part.values).all():
        return _difference(claim, part, "not reproduced", 0)
    if not np.isfinite(part.rival).all():
        return _difference(claim, part, "reproduced", 0)
    advantage = (part.values - part.rival) * (1 if claim.higher_is_better else -1)
    low, high = interval(resampled_means(advantage))
    tie = TIE * abs(part.rival.mean())
    verdict: Verdict = "not reproduced"
    if low > 0 and advantage.mean() >= tie:
        verdict = "reproduced"
    elif high > tie:
        verdict = "inconclusive"
    return _difference(claim, part, verdict, 0)


def _margin(claim: Claim, part: Part) -> Ruling:
    """The mean is less than a margin above the rival's."""
    within = part.values.mean() - part.rival.mean() < claim.limit
    return _difference(claim, part, "reproduced" if within else "not reproduced", claim.limit)


def _equal(claim: Claim, part: Part) -> Ruling:
    """The two medians are near each other."""
    own, rival = float(np.median(part.values)), float(np.median(part.rival))
    verdict: Verdict = "reproduced" if abs(own / rival - 1) <= NEAR else "not reproduced"
    text = f"{claim.spell(own)} against {claim.spell(rival)}"
    axis = f"{claim.quantity}, over {claim.rival}'s median"
    marks = (1 - NEAR, 1 + NEAR)
    return Ruling(
        verdict, own / rival, f"×{own / rival:.2f}", text, part.values / rival, marks, axis
    )


def _rank(claim: Claim, part: Part) -> Ruling:
    """The published choice ranks near the top, unless our own best choices do not either."""
    published, own = float(np.median(part.values)), float(np.median(part.rival))
    verdict: Verdict = "reproduced"
    if published > claim.limit:
        verdict = "inconclusive" if own > claim.limit else "not reproduced"
    brief = claim.spell(published)
    text = f"top {brief}; our winners, top {claim.spell(own)}"
    return Ruling(
        verdict, published, brief, text, part.values, (claim.limit,), claim.quantity, -published
    )


_RULES: dict[str, Callable[[Claim, Part], Ruling]] = {
    "number": _number,
    "table": _table,
    "seeds": _seeds,
    "windows": _windows,
    "share": _share,
    "margin": _margin,
    "equal": _equal,
    "rank": _rank,
}


class Judgement(NamedTuple):
    """The rulings on a claim's parts, by label. The weakest decides."""

    rulings: dict[str, Ruling]

    @property
    def weakest(self) -> Ruling:
        return max(self.rulings.values(), key=lambda r: (BEST_FIRST.index(r.verdict), -r.support))

    @property
    def verdict(self) -> Verdict:
        return self.weakest.verdict

    @property
    def text(self) -> str:
        if len(self.rulings) == 1:
            return self.weakest.text
        return "; ".join(f"{k.replace('_', ' ')}: {v.text}" for k, v in self.rulings.items())


def judge(claim: Claim, parts: Sequence[Part]) -> Judgement:
    """Apply the claim's rule to each part."""
    return Judgement({part.label: _RULES[claim.rule](claim, part) for part in parts})
