"""The book's search: the text of every section, and the script that looks through it."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup, SoupStrainer


def install(html: Path) -> None:
    """Put both in the places of Sphinx's own, which its search page loads."""
    sections = [section for page in sorted(html.glob("*.html")) for section in _sections(page)]
    (html / "searchindex.js").write_text(f"const SECTIONS = {json.dumps(sections)};\n")
    shutil.copyfile(Path(__file__).with_suffix(".js"), html / "_static" / "searchtools.js")


def _sections(page: Path) -> Iterator[dict[str, str]]:
    article = BeautifulSoup(page.read_bytes(), "html.parser", parse_only=SoupStrainer("article"))
    for unseen in article.select("script, .headerlink, .math"):
        unseen.decompose()
    headings = article.select("section[id] > :is(h1, h2, h3)")
    names, found = [heading.get_text() for heading in headings], []
    # From the last, so that taking each one out leaves its parent with just its own text.
    for heading, name in zip(headings[::-1], names[::-1], strict=True):
        section = heading.find_parent("section")
        assert section is not None
        heading.extract()
        text = " ".join(section.extract().get_text(" ").split())
        place = {"page": page.name, "title": names[0], "anchor": str(section["id"])}
        found.append(place | {"heading": name, "text": text})
    return reversed(found)
