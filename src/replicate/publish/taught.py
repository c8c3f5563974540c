"""The plain NumPy code that a chapter teaches.

It is written once, in the chapter's cells tagged ``plain``. Later chapters and the exercises borrow
it from there, and the tests hold the fast kernels to it.
"""

from functools import cache
from types import SimpleNamespace
from typing import Any

import jupytext

from replicate.places import content_root


def plain_code(slug: str) -> list[str]:
    chapter = jupytext.read(content_root() / "book" / f"{slug}.md", fmt="md:myst")
    return [cell.source for cell in chapter.cells if "plain" in cell.metadata.get("tags", [])]


@cache
def taught(slug: str) -> SimpleNamespace:
    """The functions that a chapter writes out, by name.

    Examples
    --------
    >>> taught("lms").lms.__name__
    'lms'
    """
    names: dict[str, Any] = {}
    for number, code in enumerate(plain_code(slug), 1):
        exec(compile(code, f"<book/{slug}.md, plain cell {number}>", "exec"), names)
    return SimpleNamespace(**names)
