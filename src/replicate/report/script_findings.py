"""What the audit of a script or a notebook finds, as sentences, JSON and an exit status."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from replicate.evaluation.calls import Calls, calls
from replicate.evaluation.dating import Quantity
from replicate.evaluation.hindsight import Hindsight
from replicate.evaluation.leaks import LeakCheck
from replicate.evaluation.skill import Skill, skill
from replicate.figures.exhibit import Plot
from replicate.prices.table import COLUMNS
from replicate.report import plots, words
from replicate.report.leak_report import LeakReport

KINDS = {
    "fitted on everything": "It learns from later rows too. Fit it on the training rows alone.",
    "in sample": "The model is fitted on rows that it also forecasts. If only the later forecasts "
    "count, say from when with --test-start.",
    "shuffled": "Later days end up among the training rows. Split by date.",
    "centred": "Its window holds later rows. End the window on the day itself.",
    "filled backwards": "A gap gets its value from a later row. Fill forwards.",
    "shifted from the future": "A later row is brought back, and used as an input.",
    "labels across the split": "The last training labels lie in the test period. Leave a gap of "
    "one horizon.",
    "newest first": "The file starts with its latest row and is never sorted, so the model learns "
    "from the future. Sort it by date.",
    "same day": "The inputs hold the very day that is forecast. Shift them by a row.",
}


class Line(NamedTuple):
    cell: int | None
    """From 1, counting a notebook's cells of every kind."""
    number: int
    place: str
    text: str
    kind: str | None


@dataclass(frozen=True, repr=False)
class ScriptFindings(LeakReport):
    """What `audit_script` returns. It prints as the command's report, and shows as HTML."""

    check: LeakCheck
    where: Line | None
    cuts: int
    origins: int
    actual: str | None
    """The expression for the actual values, given or found."""
    target: Quantity | None
    """What they are, if they were found in the prices."""
    horizon: int | None
    date_format: str
    notes: list[str]
    runs: int = 0
    forecasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    """As prices or as classes, beside the actual ones. It is empty if they cannot be scored."""
    why_no_score: str = ""
    hindsight: Hindsight | None = None
    asked_worth: bool = False
    files: tuple[Path, ...] = ()

    @property
    def line(self) -> int | None:
        """Of the first statement whose result changes in rows that should not."""
        return self.where.number if self.where else None

    @property
    def cell(self) -> int | None:
        return self.where.cell if self.where else None

    @property
    def kind(self) -> str | None:
        return self.where.kind if self.where else None

    @cached_property
    def score(self) -> Skill | Calls | None:
        if self.forecasts.empty:
            return None
        return skill(self.forecasts) if "last" in self.forecasts else calls(self.forecasts)

    def _spell(self, moment: pd.Timestamp) -> str:
        return moment.strftime(self.date_format)

    def _change_in_words(self) -> str:
        if self.horizon is None:
            return "forecasts that they should not reach changed"
        return "a forecast made by then changed"

    def _line_in_words(self) -> list[tuple[str, str]]:
        if not self.where:
            return []
        said = [("Where", f"{self.where.place.capitalize()}: {self.where.text}")]
        if self.columns == ("open",):
            advice = "It reads the day's open. If it is meant to, add --known-ahead open."
            return [*said, ("Kind", f"Same day. {advice}")]
        return (
            [*said, ("Kind", f"{self.kind.capitalize()}. {KINDS[self.kind]}")]
            if self.kind
            else said
        )

    def _dates_in_words(self) -> str:
        if self.target is None and self.horizon:
            return "The rows are dated by their index."
        if self.target is None:
            placed = f", but {self.actual} shows their order" if self.leaks is False else ""
            return f"The rows have no dates{placed}."
        column, kind, span = self.target
        what = f"the {column.replace('_', ' ')}"
        if kind != "level":
            what += f"'s move over {_rows(span)}" if span else "'s move from the open"
        when = f"{_rows(self.horizon)} before" if self.horizon else "on that row's date"
        return f"{self.actual} follows {what}. Each forecast is taken as made {when}."

    def _score_in_words(self) -> str:
        if self.score is None:
            return f"Not scored: {self.why_no_score}."
        if isinstance(self.score, Skill):
            return words.verdict_in_words(self.score)
        verdict, p, hits, baseline, count = self.score
        said = (
            f"It calls {hits:.1%} of {count:,} right, and always calling the commonest class gets "
            f"{baseline:.1%}"
        )
        return (
            f"{said}: {verdict} ({words.p_in_words(p)})."
            if verdict
            else f"{said}: too few to tell."
        )

    def _parts(self) -> list[tuple[str, str]]:
        worth = self._hindsight_in_words()
        if self.leaks and self.score and not worth:
            failed = "It fails when the rows after an origin stand still."
            hint = "Add --worth 20 to make 20 of the forecasts again without their future."
            worth = [("Worth", failed if self.asked_worth else hint)]
        return [
            ("Leak", self._leak_in_words()),
            *self._line_in_words(),
            ("Dates", self._dates_in_words()),
            ("Skill", self._skill_in_words()),
            *worth,
            *(("Note", note) for note in self.notes),
        ]

    def _plots(self) -> list[Plot]:
        drawn = self.target and "last" in self.forecasts and self.forecasts["date"].is_unique
        if not self.target or not drawn:
            return []
        column = self.target.column if self.target.column in COLUMNS else "value"
        return [plots.latest_forecasts(self.forecasts, "Forecast", column.replace("_", " "))]

    def as_dict(self) -> dict[str, Any]:
        """What ``--json`` prints."""
        scores = {
            name: getattr(self.score, name, None)
            for name in ("relative_rmse", "hit_rate", "p_value")
        }
        place = {"line": self.line, "cell": self.cell, "kind": self.kind}
        code = {
            "code": self.where and self.where.text,
            "actual": self.actual,
            "horizon": self.horizon,
        }
        return words.json_ready(
            self._shared() | place | code | scores | {"runs": self.runs, "error": None}
        )


def _rows(count: int) -> str:
    return "one row" if count == 1 else f"{count} rows"
