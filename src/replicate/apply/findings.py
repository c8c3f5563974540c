"""What ``audit`` finds, as sentences, JSON and an exit status."""

from dataclasses import dataclass
from textwrap import fill
from typing import Any, NamedTuple

from replicate.apply import words
from replicate.evaluation.leaks import LeakCheck
from replicate.evaluation.skill import Skill
from replicate.figures.forecasts import ratio

CLEAN, LEAK, UNDECIDED = 0, 1, 2


class Placebo(NamedTuple):
    """A pipeline's scores on prices that cannot be forecast."""

    paths: int
    median_relative_rmse: float
    called_better: int
    """Paths on which the test called it better than the last price."""
    as_good_as_real: int
    """Paths on which it scored at least as well as on the real prices."""


@dataclass(frozen=True, repr=False)
class Findings:
    """What `audit` returns. Printed, it is the command's report.

    Attributes
    ----------
    check : LeakCheck
        The leak check in full.
    cuts, origins : int
        How many forecast origins were chosen for cutting, and how many there are.
    placebo : Placebo or None
        ``paths``, ``median_relative_rmse``, ``called_better`` and ``as_good_as_real``.
    score : Skill
        Against the last price, on the real prices.
    notes : list of str
        Whatever else the pipeline's author should know.
    """

    check: LeakCheck
    cuts: int
    origins: int
    placebo: Placebo | None
    placebo_error: str | None
    score: Skill
    test_start: str
    date_format: str
    notes: list[str]

    @property
    def leaks(self) -> bool | None:
        """Whether it looks ahead; ``None`` if that cannot be told."""
        return self.check.leaks

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns through which it looks ahead."""
        return self.check.columns

    @property
    def skill(self) -> str:
        """``better``, ``worse`` or ``no different``. It is evidence only if `leaks` is False."""
        return self.score.verdict

    @property
    def exit_status(self) -> int:
        if self.leaks:
            return LEAK
        return UNDECIDED if self.leaks is None or self.placebo_error else CLEAN

    def _leak_in_words(self) -> str:
        if self.leaks is None:
            return f"Cannot be told: {self.check.reason}."
        if self.leaks:
            through = f", through {', '.join(map(str, self.columns))}" if self.columns else ""
            change = self.check.largest_change
            moved = f"moved by {100 * change:.3g}%" if change < 1e6 else "appeared or vanished"
            return (
                f"It looks ahead{through}. When only the rows after "
                f"{self.check.cut:{self.date_format}} were rewritten, a forecast made by then "
                f"{moved}."
            )
        found = "None found. No forecast changed when the rows after its origin were rewritten"
        if self.cuts == self.origins:
            return f"{found}, at every one of the {self.origins:,} origins."
        return (
            f"{found}, at {self.cuts:,} of the {self.origins:,} origins. A leak confined to the "
            "others could be missed; more cuts would cover them."
        )

    def _placebo_in_words(self) -> str:
        if self.placebo is None:
            return f"Failed: {self.placebo_error}." if self.placebo_error else "Not run."
        paths, median, better, as_good = self.placebo
        return (
            f"On {paths} paths that cannot be forecast, its median error is {ratio(median)} times "
            f"the last price's. It is called better on {better} of them, and does as well as on "
            f"the real prices on {as_good}."
        )

    def _skill_in_words(self) -> str:
        doubt = {
            True: " Since it looks ahead, this is no evidence of skill.",
            None: " While a leak is not ruled out, this is no evidence of skill.",
            False: "",
        }
        tested = f"Tested from {self.test_start}. "
        return tested + words.verdict_in_words(self.score) + doubt[self.leaks]

    def as_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        return words.json_ready(
            {
                "leaks": self.leaks,
                "columns": self.columns,
                "reason": self._leak_in_words(),
                "cuts": self.cuts,
                "origins": self.origins,
                "placebo": self.placebo and self.placebo._asdict(),
                "skill": self.skill,
                "skill_in_words": self._skill_in_words(),
                "relative_rmse": self.score.relative_rmse,
                "p_value": self.score.p_value,
                "test_start": self.test_start,
                "notes": self.notes,
                "error": self.placebo_error,
            }
        )

    def __repr__(self) -> str:
        parts = [
            ("Leak", self._leak_in_words()),
            ("Placebo", self._placebo_in_words()),
            ("Skill", self._skill_in_words()),
            *(("Note", note) for note in self.notes),
        ]
        return "\n".join(
            fill(words.printable(text), 80, initial_indent=f"{label:<9}", subsequent_indent=" " * 9)
            for label, text in parts
        )
