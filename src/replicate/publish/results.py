"""``results/SLUG.json``: what a chapter found."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator

from replicate.errors import ReplicateError
from replicate.places import content_root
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


class ClaimResult(BaseModel):
    published: float | tuple[float, float] | str
    measured: Number
    verdict: str | None
    """``None`` outside a canonical build."""
    text: str
    """What was measured, in words."""


class Results(BaseModel):
    edition: str
    departures: list[str]
    """Why the build is not canonical. It is empty if it is."""
    exhibits: list[str]
    claims: dict[str, ClaimResult] = {}
    skill: str | None = None
    numbers: dict[str, Number]
    settings: dict[str, Any] = {}

    @property
    def canonical(self) -> bool:
        return not self.departures

    def write(self, path: Path) -> None:
        path.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8", newline="\n")

    @classmethod
    def read(cls, path: Path) -> "Results":
        return cls.model_validate_json(path.read_bytes())


def chapter_names(chosen: Sequence[str] = ()) -> list[str]:
    """The chapters chosen, or all of them, in reading order."""
    names = [*all_papers(), COMPARISON]
    if unknown := [name for name in chosen if name not in names]:
        raise ReplicateError(f"there is no chapter {unknown[0]!r}; choose from {', '.join(names)}")
    return [name for name in names if name in chosen or not chosen]


def recorded_path(slug: str) -> Path:
    papers = content_root() / "papers"
    return papers / f"{slug}.json" if slug == COMPARISON else papers / slug / "results.json"
