"""Render staged pages to HTML with Jupyter Book."""

import re
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from replicate.errors import ReplicateError
from replicate.places import PACKAGE
from replicate.publish import search

PLOTLY = "plotly.min.js"
_PROGRAM = """
import os, replicate.processes
replicate.processes.end_with(os.getppid())
import jupyter_book.cli.main
jupyter_book.cli.main.main()
"""


def render(source: Path, html: Path) -> None:
    """``source`` is a fresh folder: a second run in the same one forgets its earlier warnings."""
    command = [
        sys.executable,
        "-c",
        _PROGRAM,
        "build",
        str(source),
        "-W",
        "-n",
        "--keep-going",
        "-q",
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        report = re.sub(r"\x1b\[[\d;]*m", "", done.stderr).replace(f"{source}/", "")
        raise ReplicateError(
            f"Jupyter Book failed:\n{report.partition('Traceback')[0].strip() or report}"
        )
    shutil.copytree(source / "_build" / "html", html, dirs_exist_ok=True, copy_function=shutil.move)
    shutil.copyfile(str(files("plotly") / "package_data" / PLOTLY), html / "_static" / PLOTLY)
    search.install(html)
    (html / ".nojekyll").touch()  # or GitHub Pages hides the folders that start with an underscore


def write_listing(file: str, html: Path) -> None:
    """A page that shows one file of the package, so that a link to the source needs no network."""
    title = f"src/replicate/{file}"
    style = HtmlFormatter(full=True, title=title, linenos="inline", encoding="utf-8")
    page = html / "source" / f"{file}.html"
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_bytes(highlight((PACKAGE / file).read_text(encoding="utf-8"), PythonLexer(), style))
