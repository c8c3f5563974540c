"""Execute the pages and fill in their prose, ready for Jupyter Book."""

import platform
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from importlib import metadata
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import joblib
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from replicate.contract import Budget
from replicate.errors import ReplicateError
from replicate.evaluation import verdicts
from replicate.evaluation.bets import MANY
from replicate.evaluation.information import FEWEST_DATES, RECENT
from replicate.evaluation.skill import LEVEL
from replicate.places import content_root, project_root
from replicate.prices.pins import pins
from replicate.publish import overview, pages, prose, site
from replicate.publish.execute import Job, code_cells, execute, prepare
from replicate.publish.exercises import book_cells, notebook_cells
from replicate.publish.notebook import for_download
from replicate.publish.project import gather, title
from replicate.publish.results import Results, chapter_names, recorded_path
from replicate.publish.taught import plain_code
from replicate.publish.verify import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE
from replicate.sources import modules_under
from replicate.studies.paper import all_papers

STUDIES = "replicate.studies"
LIBRARIES = ("numba", "numpy", "scipy", "pandas", "scikit-learn", "statsmodels", "arch")


class Edition(NamedTuple):
    source: str
    mirrors: tuple[str, ...] = ()
    """The checksums of the mirrors that stand in for first-choice files."""
    draft: bool = False
    lacks_market: bool = False

    @property
    def title(self) -> str:
        kinds = {"sample": self.source == "sample", "mirror": self.mirrors, "draft": self.draft}
        name = " ".join(kind for kind, applies in kinds.items() if applies)
        return f"{name or 'partial'} edition".capitalize()


class Staging:
    """One build's pages. ``source`` is for Jupyter Book, and ``finished`` is for the reader."""

    def __init__(self, folder: Path, editions: Mapping[str, Edition]) -> None:
        """``editions`` has one for each chapter to build."""
        self.source, self.finished, self.editions = folder / "source", folder / "finished", editions
        sources, mirrors, drafts, _ = zip(*editions.values(), strict=True)
        source = "papers" if set(sources) == {"papers"} else "sample"
        self.edition = Edition(source, tuple(sorted({*chain(*mirrors)})), any(drafts))
        """Of the book as a whole."""
        self.results: dict[str, Results] = {}
        self.seconds: dict[str, float] = {}

    def stage(self) -> None:
        notebooks = self._copy_sources()
        complete = set(self.editions) == set(chapter_names())
        for name in chapter_names():
            if name not in notebooks:
                raise ReplicateError(f"the paper {name} has no chapter; write book/{name}.md")
            notebooks[name].cells += book_cells(name)
        others = [name for name, page in notebooks.items() if code_cells(page) and complete]
        jobs = {
            name: self._job(name, notebooks[name])
            for name in dict.fromkeys([*self.editions, *others])
        }
        self.seconds = execute(jobs)
        for name, notebook in notebooks.items():
            if code_cells(notebook):
                notebooks[name] = jobs[name].notebook if name in jobs else _left_out(notebook)
        for name in chapter_names():
            (self._chapter if name in self.editions else self._write)(name, notebooks.pop(name))
        self._other_pages(notebooks, complete)

    def _copy_sources(self) -> dict[str, NotebookNode]:
        gather(self.source)
        for made in ("html/tables", "html/notebooks", "notebooks", "results"):
            (self.finished / made).mkdir(parents=True)
        notebooks = {}
        for path in sorted(self.source.glob("*.md")):
            notebooks[path.stem] = pages.read_page(path)
            path.unlink()
        return notebooks

    def _job(self, name: str, notebook: NotebookNode) -> Job:
        root, edition = content_root(), self.editions.get(name, Edition("sample"))
        paper = all_papers().get(name)
        if paper:
            patterns, modules = [f"papers/{name}/paper.toml"], modules_under(f"{STUDIES}.{name}")
        else:
            patterns = ["papers/*/paper.toml", "book/examples/*.py", "book/examples/*.ipynb"]
            modules = {f"{STUDIES}.{slug}.method" for slug in all_papers()}
        paths = [path for pattern in (*patterns, "data/*.toml") for path in root.glob(pattern)]
        borrowed = re.findall(
            r'taught\("(\w+)"\)', "".join(cell.source for cell in code_cells(notebook))
        )
        inputs = (
            [path.read_bytes() for path in sorted(paths)],
            edition,
            [*map(plain_code, borrowed)],
        )
        # A reader's own code may depend on anything.
        readers = project_root() or any(
            p.has_own_code for p in ([paper] if paper else all_papers().values())
        )
        parameters = {"source": edition.source, "draft": edition.draft}
        return prepare(notebook, parameters, inputs, None if readers else modules)

    def _chapter(self, name: str, notebook: NotebookNode) -> None:
        results = pages.results_of(notebook)
        if results is None:
            raise ReplicateError(f"chapter {name} never calls finish(), so it has no results")
        self.results[name] = results
        results.write(self.finished / "results" / f"{name}.json")
        names, edition = prose.names_of(results), self.editions[name]
        page = deepcopy(notebook)
        prose.fill(name, page, names, results.canonical)
        if not results.canonical:
            pages.add_banner(page, edition.title, _no_verdicts(results.departures))
        pages.add_download(page, name)
        pages.link_claims(page, results.claims)
        for file, csv in pages.link_tables(page, name).items():
            for place in ("html/tables", "results"):
                (self.finished / place / file).write_text(csv, encoding="utf-8", newline="")
        self._write(name, page)

        run = {"draft": edition.draft} | (
            {"source": "sample"} if edition.source == "sample" else {}
        )
        download = for_download(notebook, names, results.canonical, run)
        download.cells += notebook_cells(name)
        for place in ("html/notebooks", "notebooks"):
            pages.write_page(download, self.finished / place / name)

    def _write(self, name: str, page: NotebookNode) -> None:
        for file in pages.link_sources(page):
            site.write_listing(file, self.finished / "html")
        pages.tidy(page)
        pages.write_page(page, self.source / name)

    def _other_pages(self, notebooks: dict[str, NotebookNode], complete: bool) -> None:
        departures = list(dict.fromkeys(d for r in self.results.values() for d in r.departures))
        departures += [] if complete else ["it leaves some chapters out"]
        shown = self.results
        if departures:
            paths = {slug: recorded_path(slug) for slug in chapter_names()}
            shown = {slug: Results.read(path) for slug, path in paths.items() if path.exists()}
            banner = (
                f"This is not the canonical book: {'; '.join(departures)}. The scorecard below "
                "shows the **recorded results** of the canonical build."
            )
            pages.add_banner(notebooks["index"], self.edition.title, banner)
        (self.source / "overview.png").write_bytes(overview.picture(shown))
        names = overview.scorecard(shown) | self.facts()
        for name, notebook in notebooks.items():
            prose.fill(name, notebook, names, not departures)
            self._write(name, notebook)

    def facts(self) -> dict[str, Any]:
        versions = {name: metadata.version(name) for name in LIBRARIES}
        return {
            "counts": Budget(),
            "rules": verdicts,
            "level": LEVEL,
            "many": MANY,
            "recent": RECENT,
            "fewest_dates": FEWEST_DATES,
            "tolerance": (RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE),
            "pins": pins(),
            "papers": all_papers(),
            "ours": not project_root(),
            "title": title(),
            "edition": self.edition.source,
            "mirrors": self.edition.mirrors,
            "seconds": self.seconds,
            "versions": {"Python": platform.python_version()} | versions,
            "machine": f"{platform.system()} ({platform.machine()}, {joblib.cpu_count()} cores)",
        }


def _left_out(notebook: NotebookNode) -> NotebookNode:
    text = "This build left this page out. `replicate build` makes them all."
    notebook.cells = [notebook.cells[0], new_markdown_cell(text)]
    return notebook


def _no_verdicts(departures: Sequence[str]) -> str:
    reasons = "; ".join(departures)
    return f"This page gives no verdicts, and leaves out the prose that states findings: {reasons}."
