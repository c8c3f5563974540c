"""Render staged pages to HTML with Jupyter Book."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from replicate.errors import ReplicateError

_JUPYTER_BOOK = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()"]


def render(source: Path, html: Path) -> None:
    """``source`` is a fresh folder: a second run in the same one forgets its earlier warnings."""
    command = [*_JUPYTER_BOOK, "build", str(source), "-W", "-n", "--keep-going", "-q"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        report = re.sub(r"\x1b\[[\d;]*m", "", done.stderr).replace(f"{source}/", "")
        raise ReplicateError(
            f"Jupyter Book failed:\n{report.partition('Traceback')[0].strip() or report}"
        )
    shutil.move(source / "_build" / "html", html)
    (html / ".nojekyll").touch()  # or GitHub Pages hides the folders that start with an underscore
