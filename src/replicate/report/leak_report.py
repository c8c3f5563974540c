"""What the audits of a function and of a script say alike."""

from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import pandas as pd

from replicate.evaluation.blind_spots import BY_LENGTH
from replicate.evaluation.hindsight import Hindsight
from replicate.evaluation.leaks import LeakCheck
from replicate.figures.exhibit import Plot
from replicate.report import page
from replicate.text import printable

CLEAN, LEAK, UNDECIDED = 0, 1, 2


class LeakReport:
    title = "Audit"
    notes: list[str]
    hindsight: Hindsight | None
    files: tuple[Path, ...]

    if TYPE_CHECKING:  # a field of one kind of report, and a property of the other

        @property
        def check(self) -> LeakCheck: ...
        @property
        def cuts(self) -> int: ...
        @property
        def origins(self) -> int: ...
        @property
        def score(self) -> Any: ...
        def _spell(self, moment: pd.Timestamp) -> str: ...
        def _change_in_words(self) -> str: ...
        def _score_in_words(self) -> str: ...
        def _parts(self) -> list[tuple[str, str]]: ...
        def _plots(self) -> list[Plot]: ...

    @property
    def leaks(self) -> bool | None:
        """Whether it looks ahead; ``None`` if that cannot be told."""
        return self.check.leaks

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns through which it looks ahead, or may."""
        return self.check.columns

    @property
    def _reads_ready_made(self) -> bool:
        return self.leaks is None and bool(self.columns)

    @property
    def skill(self) -> str | None:
        """The verdict, if there is one. It is evidence only if `leaks` is False."""
        return None if self._reads_ready_made or not self.score else self.score.verdict

    @property
    def exit_status(self) -> int:
        return {True: LEAK, None: UNDECIDED, False: CLEAN}[self.leaks]

    def _leak_in_words(self) -> str:
        if self.leaks is None:
            return f"Cannot be told: {self.check.reason}."
        if self.leaks:
            through = f", through {', '.join(map(str, self.columns))}" if self.columns else ""
            done = "rewritten"
            if self.check.reason == BY_LENGTH:
                through, done = ", through the number of rows", "cut off"
            return (
                f"It looks ahead{through}. When only the rows after "
                f"{self._spell(self.check.cut)} were {done}, {self._change_in_words()}."
            )
        found = "None found. No forecast changed when the rows after its origin were rewritten"
        if self.cuts == self.origins:
            return f"{found}, at every one of the {self.origins:,} origins."
        return (
            f"{found}, at {self.cuts:,} of the {self.origins:,} origins. A leak confined to the "
            "others could be missed; more cuts would cover them."
        )

    def _skill_in_words(self) -> str:
        if self._reads_ready_made:
            return "No verdict, since an input may hold the future."
        doubt = {
            True: " Since it looks ahead, this is no evidence of skill.",
            None: " While a leak is not ruled out, this is no evidence of skill.",
            False: "",
        }
        return self._score_in_words() + (doubt[self.leaks] if self.score else "")

    def _hindsight_in_words(self) -> list[tuple[str, str]]:
        if not self.hindsight:
            return []
        measure, written, blind, baseline, count = self.hindsight
        text = (
            f"the error is {written:.2f}% of the price as written, and {blind:.2f}% when each is "
            f"made without the rows after its origin. The last price's is {baseline:.2f}%."
        )
        if measure == "hit_rate":
            text = (
                f"it calls {written:.0%} right as written, and {blind:.0%} when each is made "
                f"without the rows after its origin. The commonest class gets {baseline:.0%}."
            )
        return [("Worth", f"On {count:,} of the forecasts, {text}")]

    def _shared(self) -> dict[str, Any]:
        return {
            "leaks": self.leaks,
            "columns": self.columns,
            "reason": self._leak_in_words(),
            "cuts": self.cuts,
            "origins": self.origins,
            "skill": self.skill,
            "skill_in_words": self._skill_in_words(),
            "worth": self.hindsight,
            "notes": self.notes,
        }

    def _repr_html_(self) -> str:
        leak, *others = (f"{label}: {text}" for label, text in self._parts())
        withheld = self.leaks is not False
        return page.html([page.Section("Audit", leak, withheld, others, (), self._plots())])

    def __repr__(self) -> str:
        return "\n".join(
            fill(
                printable(text),
                80,
                initial_indent=f"{label:<9}",
                subsequent_indent=" " * 9,
                break_on_hyphens=False,
            )
            for label, text in [*self._parts(), *(("Wrote", str(path)) for path in self.files)]
        )
