"""``papers/SLUG/paper.toml``: what a paper used, showed and claimed."""

import sys
import tomllib
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from replicate.errors import ReplicateError
from replicate.evaluation.verdicts import Claim
from replicate.places import book_root, content_root
from replicate.studies.method import BaseMethod


class Data(BaseModel):
    model_config = ConfigDict(extra="forbid")

    grade: Literal["same series and dates", "other vendor", "other period"]
    series: dict[str, str] = {}
    """The name that the book prints for each pinned series."""
    files: dict[str, str] = {}
    """The same for price files, by their paths from ``paper.toml``."""
    further: dict[str, str] = {}
    """Series on which the paper repeats its experiment."""
    train: tuple[date, date] | None = None
    test: tuple[date, date] | None = None
    sample: list[str] = ["NASDAQ"]
    sample_further: list[str] = []
    unit: str
    """Of the prices."""


class Settings(BaseModel):
    """Changes to the method's settings, for uses that the paper did not have."""

    model_config = ConfigDict(extra="forbid")

    leak_check: dict[str, Any] = {}
    """Keep every step, but make a slow search small."""
    next_close: dict[str, Any] = {}
    """Aim at the one target that all the methods can share."""
    own_prices: dict[str, Any] = {}
    """The reading that suits any prices, where the primary one suits only the paper's."""
    market: dict[str, Any] = {}
    """Spare a search that would be too slow for a hundred stocks."""


class Paper(BaseModel):
    model_config = ConfigDict(extra="forbid")

    slug: str
    folder: Path
    order: int
    name: str
    """The method, in two or three words."""
    citation: str
    data: Data
    exhibits: dict[str, str]
    printed: dict[str, str] = {}
    """What the paper's text says of each exhibit, where it says anything."""
    seen: list[str] = []
    """The exhibits whose originals we have seen."""
    claims: dict[str, Claim]
    published: dict[str, Any] = {}
    """Numbers from the paper that exhibits set beside ours."""
    settings: Settings = Settings()

    @property
    def headline(self) -> str:
        return max(self.claims, key=lambda name: self.claims[name].headline)

    def method(self, **settings: Any) -> BaseMethod:
        """The paper's method, leak-free unless the settings say otherwise."""
        return self.study("method").Method().changed(**settings)

    @property
    def has_own_code(self) -> bool:
        """It stands beside ``paper.toml``. Otherwise it is installed, in ``replicate.studies``."""
        return (self.folder / "method.py").is_file()

    def study(self, module: str) -> Any:
        """A module of this paper's study."""
        if not self.has_own_code:
            return import_module(f"replicate.studies.{self.slug}.{module}")
        if (root := str(self.folder.parents[1])) not in sys.path:
            sys.path.append(root)  # the workers inherit it
        return import_module(f"papers.{self.slug}.{module}")


def _read(path: Path) -> Paper:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Paper.model_validate(content | {"slug": path.parent.name, "folder": path.parent})
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, at['loc']))}: {at['msg']}" for at in error.errors())
        raise ReplicateError(f"{path}: {'; '.join(faults)}") from None
    except ValueError as error:
        raise ReplicateError(f"{path}: {error}") from None


def papers_in(root: Path) -> dict[str, Paper]:
    """By slug, in reading order."""
    papers = map(_read, sorted(root.glob("papers/*/paper.toml")))
    return {paper.slug: paper for paper in sorted(papers, key=lambda paper: paper.order)}


def our_papers() -> dict[str, Paper]:
    return papers_in(content_root())


def all_papers() -> dict[str, Paper]:
    """Those of the book at hand."""
    return papers_in(book_root())


def find_paper(slug: str) -> Paper:
    papers = our_papers() | all_papers()
    if slug not in papers:
        raise ReplicateError(f"there is no paper {slug!r}; choose from {', '.join(papers)}")
    return papers[slug]
