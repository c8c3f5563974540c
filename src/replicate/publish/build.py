"""``replicate build``: execute the pages, fill their prose, render them and publish."""

import platform
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
from filelock import FileLock, Timeout
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from replicate.errors import ReplicateError
from replicate.evaluation import verdicts
from replicate.evaluation.counts import DRAFT, FULL
from replicate.evaluation.skill import LEVEL
from replicate.places import content_root
from replicate.prices.pins import pins
from replicate.prices.sources import DataUnavailable, load_later_years, load_series
from replicate.publish import folder, overview, pages, prose, site
from replicate.publish.execute import code_cells, execute
from replicate.publish.exercises import book_cells
from replicate.publish.results import COMPARISON, Results, recorded_path
from replicate.publish.verify import RELATIVE_TOLERANCE
from replicate.runs import forget_old_versions
from replicate.studies.paper import all_papers, find_paper

LIBRARIES = (
    "numba",
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "statsmodels",
    "arch",
    "jupyter-book",
)


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def build(
    slugs: Sequence[str] = (),
    data: str | None = None,
    draft: bool = False,
    out: Path = Path("_build"),
) -> Path:
    """Publish the book, or just some of its chapters, and return its front page.

    ``data`` is ``papers`` or ``sample``; by default, the papers' files if they can be had.
    """
    chapters = [*all_papers(), COMPARISON]
    chosen = [s if s == COMPARISON else find_paper(s).slug for s in slugs] or chapters
    first_files = [
        "html/index.html",
        *(f"{k}/{s}.{e}" for s in chosen for k, e in (("notebooks", "ipynb"), ("results", "json"))),
    ]
    folder.refuse_to_overwrite(out, first_files)
    source, used = _choose_data(chosen, data)
    out.mkdir(parents=True, exist_ok=True)
    forget_old_versions()
    lock = FileLock(out / ".replicate-lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        _say(f"Waiting for another build in {out}.")
        lock.acquire()
    try:
        with TemporaryDirectory(prefix=".staging-", dir=out) as staging:
            book = _Book(Path(staging).resolve(), source, draft, used)
            book.stage(skipped=[slug for slug in chapters if slug not in chosen])
            _say("Rendering HTML.")
            site.render(book.source_folder, book.finished / "html")
            folder.install(book.finished, out)
    finally:
        lock.release()
    return out / "html" / "index.html"


def _choose_data(chapters: Sequence[str], data: str | None) -> tuple[str, list[str]]:
    """The edition, and the checksums of the files that it reads."""
    if data == "sample":
        return "sample", []
    papers = [p for slug, p in all_papers().items() if slug in chapters or COMPARISON in chapters]
    names = dict.fromkeys(
        name for paper in papers for name in paper.data.series | paper.data.further
    )
    try:
        loaded = [load(name) for name in names for load in (load_series, load_later_years)]
    except DataUnavailable as error:
        if data == "papers":
            raise
        _say(f"Building the sample edition, because {error}")
        return "sample", []
    # Only a mirror departs from the pins, which are hashed whole; so a part build shares the cache.
    mirrors = {
        pin.sha256 for series in loaded if series for pin in series.pins if pin.role == "mirror"
    }
    return "papers", sorted(mirrors)


@dataclass
class _Book:
    """One build, in its staging folder."""

    staging: Path
    source: str
    draft: bool
    mirrors: list[str]
    results: dict[str, Results] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def source_folder(self) -> Path:
        return self.staging / "source"

    @property
    def finished(self) -> Path:
        return self.staging / "finished"

    def stage(self, skipped: Sequence[str]) -> None:
        root = content_root()
        shutil.copytree(
            root / "book",
            self.source_folder,
            ignore=shutil.ignore_patterns("*.md", "*.ipynb", ".*"),
        )
        shutil.copy(root / "_config.yml", self.source_folder)
        for made in (
            self.source_folder / "downloads",
            self.finished / "notebooks",
            self.finished / "results",
        ):
            made.mkdir(parents=True)
        order = [*all_papers(), COMPARISON]
        notebooks = {name: pages.read_page(root / "book" / f"{name}.md") for name in order}
        others = {
            p.stem: pages.read_page(p)
            for p in sorted(root.glob("book/*.md"))
            if p.stem not in order
        }
        for name, notebook in notebooks.items():
            if name in skipped:
                self._placeholder(name, notebook)
            else:
                notebook.cells += book_cells(name)
                self._chapter(name, self._execute(name, notebook))
        others = {name: self._execute(name, notebook) for name, notebook in others.items()}
        self._other_pages(others, complete=not skipped)

    def _execute(self, name: str, notebook: NotebookNode) -> NotebookNode:
        if not code_cells(notebook):
            return notebook
        root = content_root()
        read = [
            *root.glob("papers/*/paper.toml"),
            root / "data" / "sources.toml",
            *root.glob("book/**/*.py"),
        ]
        inputs = [path.read_bytes() for path in sorted(read)], self.mirrors
        notebook, self.seconds[name] = execute(
            name, notebook, {"source": self.source, "draft": self.draft}, inputs
        )
        return notebook

    def _placeholder(self, name: str, notebook: NotebookNode) -> None:
        text = "This build left this chapter out. `replicate build` makes them all."
        notebook.cells = [notebook.cells[0], new_markdown_cell(text)]
        pages.write_page(notebook, self.source_folder / name)

    def _chapter(self, name: str, notebook: NotebookNode) -> None:
        results = pages.results_of(notebook)
        if results is None:
            raise ReplicateError(f"chapter {name} never calls finish(), so it has no results")
        self.results[name] = results
        results.write(self.finished / "results" / f"{name}.json")
        names = prose.names_of(results) | {
            "counts": DRAFT if self.draft else FULL,
            "paper": all_papers().get(name),
        }
        prose.fill(name, notebook, names, results.canonical)
        if not results.canonical:
            pages.add_banner(notebook, self._edition, _not_canonical(results.departures))
        tables = pages.tables_of(notebook)
        for table, csv in tables.items():
            for place in (self.source_folder / "downloads", self.finished / "results"):
                (place / f"{name}-{table}.csv").write_text(csv, encoding="utf-8", newline="")
        pages.tidy(notebook)
        for place in (self.source_folder / "downloads", self.finished / "notebooks"):
            pages.write_page(notebook, place / name)
        pages.add_downloads(notebook, name, list(tables))
        pages.write_page(notebook, self.source_folder / name)

    @property
    def _edition(self) -> str:
        names = ["sample"] * (self.source == "sample") + ["draft"] * self.draft
        return f"{' '.join(names) or 'non-canonical'} edition".capitalize()

    def _other_pages(self, notebooks: dict[str, NotebookNode], complete: bool) -> None:
        departures = list(dict.fromkeys(d for r in self.results.values() for d in r.departures))
        departures += [] if complete else ["it leaves some chapters out"]
        recorded = {
            s: Results.read(recorded_path(s)) for s in all_papers() if recorded_path(s).exists()
        }
        shown = recorded if departures else self.results
        (self.source_folder / "overview.png").write_bytes(overview.picture(shown).png)
        names = overview.scorecard(shown) | self._facts() | {"canonical": not departures}
        for name, notebook in notebooks.items():
            prose.fill(name, notebook, names, not departures)
            if departures and name == "index":
                recorded_note = (
                    " The scorecard below shows the **recorded results** of the canonical build."
                )
                pages.add_banner(
                    notebook, self._edition, _not_canonical(departures) + recorded_note
                )
            pages.tidy(notebook)
            pages.write_page(notebook, self.source_folder / name)

    def _facts(self) -> dict[str, Any]:
        return {
            "counts": FULL,
            "rules": verdicts,
            "level": LEVEL,
            "pins": pins(),
            "papers": all_papers(),
            "edition": self.source,
            "seconds": self.seconds,
            "tolerance": RELATIVE_TOLERANCE,
            "versions": {"Python": platform.python_version()}
            | {n: metadata.version(n) for n in LIBRARIES},
            "machine": f"{platform.system()} on {platform.machine()}, {joblib.cpu_count()} cores",
        }


def _not_canonical(departures: Sequence[str]) -> str:
    return (
        f"This build gives no verdicts and leaves out the prose that states findings: "
        f"{'; '.join(departures)}."
    )
