"""``results/SLUG.json``: what a chapter found."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, BeforeValidator, ValidationError, model_validator

from replicate.atomic import write_whole
from replicate.errors import ReplicateError
from replicate.places import book_root, project_root
from replicate.studies.paper import all_papers

COMPARISON = "comparison"
"""The closing chapter, which has results and no paper."""


def _plain(value: Any) -> Any:
    """JSON has neither NumPy's types nor infinity. A value that is not finite is stored as null."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return float(f"{value:.9g}") if math.isfinite(value) else None
    return value


Number = Annotated[bool | int | float | str | None, BeforeValidator(_plain)]
Row = dict[str, Number]

_VERDICT = re.compile("verdict|informative")
# Format 1 kept a flat list of numbers. These are those that the front page reads.
_ROLLING = re.compile(
    r"rolling_(\w+?)_(verdict|direction_p_value|p_value|relative_rmse|low|high|hit_rate|origins"
    r"|in_confidence_set)"
)
_LEAKS = re.compile(r"(\w+)_(leaks)")


def plain_tables(tables: Mapping[str, pd.DataFrame | Row], verdicts: bool) -> dict[str, Any]:
    """Tables as nested dicts, by row and then by column."""

    def row(cells: Mapping[str, Any]) -> Row:
        return {n: cell for n, cell in cells.items() if verdicts or not _VERDICT.search(n)}

    return {
        name: {at: row(cells) for at, cells in table.to_dict("index").items()}
        if isinstance(table, pd.DataFrame)
        else row(table)
        for name, table in tables.items()
    }


class ClaimResult(BaseModel):
    published: float | tuple[float, float] | str
    measured: Number
    verdict: str | None
    """``None`` outside a canonical build."""
    text: str
    """What was measured, in words."""
    weakest: str = ""
    """The same for its weakest part alone."""
    parts: Row = {}
    """What was measured for each part, if there are several."""
    with_no_skill: Number = None
    """What the same rule measures of a coin or the last price."""
    verdict_with_no_skill: str | None = None
    readings: int = 1
    """Those under which it was judged, the primary one included."""
    same_verdict: int | None = None
    """Under how many of them it gets this verdict."""


class Results(BaseModel):
    format: Literal[1, 2] = 2
    edition: str
    departures: list[str]
    """Why the build is not canonical. It is empty if it is."""
    exhibits: list[str]
    claims: dict[str, ClaimResult] = {}
    skill: str | None = None
    informative: bool | None = None
    information_p_value: Number = None
    break_even_bp: Number = None
    tables: dict[str, dict[str, Row] | Row]
    settings: dict[str, Any] = {}

    @property
    def canonical(self) -> bool:
        return not self.departures

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        if not isinstance(stored, dict) or not isinstance(stored.get("numbers"), dict):
            return stored
        tables: dict[str, Any] = {"numbers": stored["numbers"]}
        for table, pattern in {"rolling": _ROLLING, "leaks": _LEAKS}.items():
            for found in filter(None, map(pattern.fullmatch, stored["numbers"])):
                row = tables.setdefault(table, {}).setdefault(found[1], {})
                row[found[2]] = stored["numbers"][found[0]]
        return stored | {"format": 1, "tables": tables}

    def cells(self) -> Iterator[tuple[tuple[str, ...], Any]]:
        """Each value in the tables, with its table's, row's and column's names."""
        for table, content in self.tables.items():
            for name, value in content.items():
                if isinstance(value, dict):
                    yield from (((table, name, column), cell) for column, cell in value.items())
                else:
                    yield (table, name), value

    def write(self, path: Path) -> None:
        write_whole(path, self.model_dump_json(indent=1).encode() + b"\n")

    @classmethod
    def read(cls, path: Path) -> "Results":
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise ReplicateError(f"{path} is damaged, or is from a later version") from None


def chapter_names(chosen: Sequence[str] = ()) -> list[str]:
    """The chapters chosen, or all of them, in reading order."""
    names = [*all_papers(), *([] if project_root() else [COMPARISON])]
    if unknown := [name for name in chosen if name not in names]:
        raise ReplicateError(f"there is no chapter {unknown[0]!r}; choose from {', '.join(names)}")
    return [name for name in names if name in chosen or not chosen]


def recorded_path(slug: str) -> Path:
    papers = book_root() / "papers"
    return papers / f"{slug}.json" if slug == COMPARISON else papers / slug / "results.json"
