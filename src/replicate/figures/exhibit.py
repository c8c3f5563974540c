"""What a page shows: a plot or a table, its caption, and numbers that the prose may quote."""

import io
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

BRIEF = 16
"""A cell of no more characters than this stays on one line."""

_VERDICT_CLASSES = {
    "reproduced": "yes",
    "better": "yes",
    "inconclusive": "unsure",
    "no different": "unsure",
    "not reproduced": "no",
    "worse": "no",
}

Numbers = Mapping[str, Any]
Format = str | Callable[[Any], str]


@dataclass(frozen=True)
class Plot:
    png: bytes
    caption: str
    """What to see in it."""
    alt: str
    """What it looks like, for a reader who cannot see it."""
    numbers: Numbers = field(default_factory=dict)

    @classmethod
    def of(cls, figure: Figure, caption: str, alt: str, numbers: Numbers | None = None) -> "Plot":
        return cls(as_png(figure), caption, alt, numbers or {})

    def _repr_png_(self) -> bytes:
        return self.png


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    """Its index is the first column."""
    caption: str
    formats: Format | Mapping[str, Format] = "{:.4g}"
    """One format for all numbers, or one by column."""
    numbers: Numbers = field(default_factory=dict)

    def text(self) -> pd.DataFrame:
        """Every cell as it is printed, the index included."""
        frame = self.frame.rename_axis(self.frame.index.name or "").reset_index()
        return frame.apply(lambda column: [self._cell(column.name, value) for value in column])

    def _cell(self, column: str, value: Any) -> str:
        if isinstance(value, str):
            return value
        if pd.isna(value):
            return "–"
        spell = (
            self.formats.get(column, "{}") if isinstance(self.formats, Mapping) else self.formats
        )
        if column == self.frame.index.name:
            return str(value)
        return (spell(value) if callable(spell) else spell.format(value)).replace("inf", "∞")

    def _repr_html_(self) -> str:
        text = self.text()
        kinds = ["words"] + [
            "number" if pd.api.types.is_numeric_dtype(kind) else "words"
            for kind in self.frame.dtypes
        ]

        def cell(tag: str, kind: str, words: str) -> str:
            brief = " brief" if len(words) <= BRIEF else ""
            return f'<{tag} class="{kind}{brief}">{marked(words)}</{tag}>'

        def row(tag: str, cells: Any) -> str:
            return (
                f"<tr>{''.join(cell(tag, *pair) for pair in zip(kinds, cells, strict=True))}</tr>"
            )

        body = "\n".join(row("td", cells) for cells in text.itertuples(index=False))
        return (
            '<div class="exhibit-table tex2jax_ignore mathjax_ignore" tabindex="0"><table>'
            f"<thead>{row('th', text.columns)}</thead><tbody>{body}</tbody></table></div>"
        )


def marked(words: str) -> str:
    """Words as HTML, in their colour if they are a verdict."""
    if words not in _VERDICT_CLASSES:
        return escape(words)
    return f'<span class="verdict verdict-{_VERDICT_CLASSES[words]}">{words}</span>'


def as_png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def key(label: str) -> str:
    """A label as part of a number's name: ``Classic BP`` is ``classic_bp``."""
    return re.sub(r"\W+", "_", label.lower()).strip("_")


def as_csv(frame: pd.DataFrame) -> str:
    """A table without its index, written so that a spreadsheet runs none of it as a formula."""

    def inert(value: Any) -> Any:
        formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{value}" if formula else value

    numbers = frame.select_dtypes(["number", "datetime"]).columns
    safe = frame.assign(
        **{name: frame[name].map(inert) for name in frame.columns.difference(numbers)}
    )
    return safe.rename(columns=inert).to_csv(index=False, lineterminator="\n")
