"""What a page shows: a plot, a table or a list of terms, and its caption."""

import io
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

BRIEF = 16
"""A cell of no more characters than this stays on one line."""

SIGNS = {"reproduced": "✓", "inconclusive": "?", "not reproduced": "✗"}
"""A cell that starts with one of these, and a space, gets that verdict's colour."""
_VERDICT_CLASSES = {
    "reproduced": "yes",
    "better": "yes",
    "inconclusive": "unsure",
    "no different": "unsure",
    "not reproduced": "no",
    "worse": "no",
}
_DATE = re.compile(r"\d{4}-\d\d-\d\d")

Format = str | Callable[[Any], str]


@dataclass(frozen=True)
class Plot:
    png: bytes = field(repr=False)
    caption: str
    """What to see in it."""
    alt: str
    """What it looks like, for a reader who cannot see it."""
    figure: Figure = field(repr=False)
    claims: Collection[str] = ()
    """Those that it is the evidence for. A claim's name links to the first such exhibit."""
    views: str = field(default="", repr=False)
    """If a reader can move it, every view as JSON."""

    @classmethod
    def of(cls, figure: Figure, caption: str, alt: str, **more: Any) -> "Plot":
        return cls(as_png(figure), caption, alt, figure, **more)

    def _repr_png_(self) -> bytes:
        return self.png


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    """Its index is the first column."""
    caption: str
    formats: Format | Mapping[str, Format] = "{:.4g}"
    """One format for all numbers, or one by column."""
    claims: Collection[str] = ()
    """As for a plot. A cell that holds just one of these names is a link."""

    def text(self) -> pd.DataFrame:
        """Every cell as it is printed, the index included."""
        frame = self.frame.rename_axis(self.frame.index.name or "").reset_index()
        cells = [[self._cell(name, value) for value in column] for name, column in frame.items()]
        return pd.DataFrame(cells, frame.columns).T

    def csv(self) -> str:
        """A column that is printed in per cent is in per cent here too, and its name says so."""
        numbers = self.frame.select_dtypes("number")
        printed = {
            name: self._cell(name, 0.5) for name in numbers if numbers[name].dtype.kind == "f"
        }
        frame = self.frame.copy()
        for name in (name for name, half in printed.items() if re.match(r"\+?50[.0]*%", half)):
            frame[name] *= 100
        units = {n: f"{n} (%)" for n, half in printed.items() if "%" in half and "%" not in str(n)}
        return as_csv(frame.rename(columns=units).reset_index())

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
            shown = claim_link(words) if words in self.claims else marked(words)
            return f'<{tag} class="{kind}{brief}">{shown}</{tag}>'

        def row(tag: str, cells: Any) -> str:
            return (
                f"<tr>{''.join(cell(tag, *pair) for pair in zip(kinds, cells, strict=True))}</tr>"
            )

        body = "\n".join(row("td", cells) for cells in text.itertuples(index=False))
        body = body or f'<tr><td class="words" colspan="{len(kinds)}">There is none.</td></tr>'
        return (
            '<div class="exhibit-table tex2jax_ignore mathjax_ignore" tabindex="0"><table>'
            f"<thead>{row('th', text.columns)}</thead><tbody>{body}</tbody></table></div>"
        )


@dataclass(frozen=True)
class Statements:
    """Claims in sentences, which a table's cells have no room for."""

    said: Mapping[str, tuple[str, str]]
    """By claim: what the paper says, and our words on it."""
    caption: str

    def _repr_html_(self) -> str:
        items = "".join(
            f"<p><strong>{claim_link(name)}: {escape(statement)}</strong><br>{escape(ours)}</p>"
            for name, (statement, ours) in self.said.items()
        )
        return f'<div class="statements tex2jax_ignore mathjax_ignore">{items}</div>'


Exhibit = Plot | Table | Statements


def relabelled(
    frame: pd.DataFrame, corner: str, rows: Iterable[str], columns: Iterable[str]
) -> pd.DataFrame:
    """A table of results under the labels that a reader sees."""
    return frame.set_axis(pd.Index(list(rows), name=corner)).set_axis(list(columns), axis=1)


def claim_link(claim: str, page: str = "") -> str:
    return f'<a class="claim" href="{escape(page)}#{escape(claim)}">{escape(claim)}</a>'


def marked(words: str) -> str:
    """Words as HTML, in their colour if they are a verdict."""
    signed = [verdict for verdict, sign in SIGNS.items() if words.startswith(f"{sign} ")]
    if kind := _VERDICT_CLASSES.get(signed[0] if signed else words):
        return f'<span class="verdict verdict-{kind}">{escape(words)}</span>'
    return _DATE.sub(r'<span style="white-space: nowrap">\g<0></span>', escape(words))


def as_png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def as_csv(frame: pd.DataFrame) -> str:
    """A table without its index, written so that a spreadsheet runs none of it as a formula."""

    def inert(value: Any) -> Any:
        formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{value}" if formula else value

    numbers = frame.select_dtypes(["number", "datetime"]).columns
    safe = frame.assign(
        **{name: frame[name].map(inert) for name in frame.columns.difference(numbers)}
    )
    text = safe.rename(columns=inert).to_csv(index=False, lineterminator="\n")
    return text if text.isascii() else f"\ufeff{text}"  # the mark tells Excel that it is UTF-8
