"""``replicate build``: choose the prices, stage the pages, render them and publish."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from replicate.cache import forget_unused
from replicate.errors import ReplicateError
from replicate.outputs import Folder
from replicate.places import book_root
from replicate.prices.sources import DataUnavailable, load_later_years, load_series, market_files
from replicate.publish import site
from replicate.publish.results import COMPARISON, chapter_names
from replicate.publish.staging import Edition, Staging
from replicate.runs import job_count
from replicate.studies.comparison import LENDERS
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
    if not chapters:
        raise ReplicateError(f"{book_root()} has no papers/SLUG/paper.toml")
    os.environ["REPLICATE_PROJECT"] = str(book_root())  # the chapters run in another folder
    expected = ["html/index.html"]
    for name in chapters:
        expected += [f"notebooks/{name}.ipynb", f"results/{name}.json"]
    folder = Folder(out)
    folder.check_free(expected)  # now, and not after minutes of work
    job_count()  # likewise
    editions = {name: choose_data(name, data)._replace(draft=draft) for name in chapters}
    forget_unused()
    with folder.staging(_say) as scratch:
        staging = Staging(scratch, editions)
        staging.stage()
        _say("Rendering HTML.")
        site.render(staging.source, staging.finished / "html")
        if aside := folder.install(staging.finished, ("html/", "notebooks/", "results/")):
            _say(f"The earlier build is in {aside}, in case you edited any of it.")
    return folder.path / "html" / "index.html"


def choose_data(chapter: str, data: str | None) -> Edition:
    """Load every series that the chapter needs, so that a missing one is found at once."""
    if data == "sample":
        return Edition("sample")
    papers = [all_papers()[slug] for slug in (LENDERS if chapter == COMPARISON else [chapter])]
    names = dict.fromkeys(name for p in papers for name in p.data.series | p.data.further)
    try:
        loaded = [load(name) for name in names for load in (load_series, load_later_years)]
    except DataUnavailable as error:
        if data == "papers":
            raise
        _say(f"{chapter} runs on the sample prices: {error}")
        return Edition("sample")
    used = [pin for series in loaded if series for pin in series.pins]
    mirrors = tuple(sorted({pin.sha256 for pin in used if pin.role == "mirror"}))
    try:
        if chapter == COMPARISON:
            market_files()
    except DataUnavailable as error:
        _say(f"{chapter} runs without the hundred stocks, and gives no verdicts: {error}")
        return Edition("papers", mirrors, lacks_market=True)
    return Edition("papers", mirrors)
