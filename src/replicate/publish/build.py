"""``replicate build``: choose the prices, stage the pages, render them and publish."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from replicate.prices.sources import DataUnavailable, load_later_years, load_series
from replicate.publish import folder, site
from replicate.publish.results import COMPARISON, chapter_names
from replicate.publish.staging import Edition, Staging
from replicate.runs import forget_old_versions
from replicate.studies.paper import all_papers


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
    chapters = chapter_names(slugs)
    expected = ["html/index.html"]
    for name in chapters:
        expected += [f"notebooks/{name}.ipynb", f"results/{name}.json"]
    folder.refuse_to_overwrite(out, expected)  # now, and not after minutes of work
    edition = choose_data(chapters, data)._replace(draft=draft)
    forget_old_versions()
    with _staging_folder(out) as scratch:
        staging = Staging(scratch, edition)
        staging.stage(chapters)
        _say("Rendering HTML.")
        site.render(staging.source, staging.finished / "html")
        folder.install(staging.finished, out)
    return out / "html" / "index.html"


def choose_data(chapters: Sequence[str], data: str | None) -> Edition:
    """Load every series that the chapters need, so that a missing one is found at once."""
    if data == "sample":
        return Edition("sample")
    papers = [p for slug, p in all_papers().items() if slug in chapters or COMPARISON in chapters]
    names = dict.fromkeys(name for p in papers for name in p.data.series | p.data.further)
    try:
        loaded = [load(name) for name in names for load in (load_series, load_later_years)]
    except DataUnavailable as error:
        if data == "papers":
            raise
        _say(f"Building the sample edition: {error}")
        return Edition("sample")
    used = [pin for series in loaded if series for pin in series.pins]
    return Edition("papers", tuple(sorted({pin.sha256 for pin in used if pin.role == "mirror"})))


@contextmanager
def _staging_folder(out: Path) -> Iterator[Path]:
    """An empty folder inside ``out``, held by one build at a time."""
    out.mkdir(parents=True, exist_ok=True)
    lock, scratch = FileLock(out / ".replicate-lock"), out.resolve() / ".replicate-staging"
    try:
        lock.acquire(timeout=0)
    except Timeout:
        _say(f"Waiting for another build in {out}.")
        lock.acquire()
    try:
        shutil.rmtree(scratch, ignore_errors=True)  # a killed build leaves it behind
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        lock.release()
