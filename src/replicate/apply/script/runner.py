"""Run a program on given prices, in a scratch copy of its folder and a process of its own."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from replicate.apply.script.guest.files import mirrored
from replicate.apply.script.price_file import PriceFile
from replicate.apply.script.program import Program
from replicate.contract import Prices
from replicate.errors import ReplicateError
from replicate.processes import kill_descendants
from replicate.runs import job_count

T = TypeVar("T")
Answer = dict[str, Any]
"""What `guest.main` writes down."""

MAX_FOLDER_BYTES, MAX_FOLDER_FILES = 500_000_000, 10_000
_START = (
    "import sys; sys.version_info >= (3, 9) or sys.exit('it needs Python 3.9 or later');"
    "sys.path[0] = sys.argv[1]; import guest; del sys.path[0];"
    "import guest.main; guest.main.main(sys.argv[2])"
)
# One thread each gives the same sums every time, and leaves a core for the next run.
_THREADS = ("OMP", "OPENBLAS", "MKL", "NUMBA")
_ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in _THREADS} | {
    "TF_NUM_INTRAOP_THREADS": "1",
    "TF_NUM_INTEROP_THREADS": "1",
    "MPLBACKEND": "Agg",
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONIOENCODING": "utf-8",
    "PYTHONSAFEPATH": "",
}
_YAHOO = {"adjusted_close": "Adj Close"}


class Runner:
    def __init__(
        self,
        program: Program,
        files: Sequence[PriceFile],
        python: str | os.PathLike[str] | None,
        timeout: float,
        progress: Callable[[int], None] | None,
    ) -> None:
        found = shutil.which(str(Path(python or sys.executable).expanduser()))
        if found is None:
            raise ReplicateError(f"there is no Python at {python}; name the executable")
        self.python = Path(found).absolute()  # resolving a link would leave its environment
        self.program, self.files, self.timeout, self.progress = program, files, timeout, progress
        self.runs, self._numbers = 0, count(1)
        self._code, self._copied = program.code, _files_in(program.path.parent)
        self._running: set[subprocess.Popen[bytes]] = set()

    def each(self, work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
        """Like `map`, but side by side. The threads only wait."""
        with ThreadPoolExecutor(job_count()) as pool:
            try:
                return list(pool.map(work, items))
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                for process in list(self._running):
                    _end(process)
                raise

    def __call__(self, prices: Prices, forecast: str | None, actual: str | None) -> Answer:
        with TemporaryDirectory(prefix="replicate-", ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch).resolve()
            job = self._lay_out(folder / "root", prices)
            job.update(forecast=forecast, actual=actual)
            (folder / "job").write_bytes(pickle.dumps(job, protocol=4))
            self._execute(folder, Path(job["file"]).parent)
            answer: Answer = pickle.loads((folder / "answer").read_bytes())
        self.runs = next(self._numbers)
        if self.progress:
            self.progress(self.runs)
        return answer

    def _lay_out(self, root: Path, prices: Prices) -> dict[str, Any]:
        def place(path: Path) -> Path:
            own = Path(mirrored(str(root), str(path)))
            own.parent.mkdir(parents=True, exist_ok=True)
            return own

        script = place(self.program.path)
        given = {file.path: file.written(prices) for file in self.files}
        for path, content in given.items():
            place(path).write_bytes(content)
        for path in self._copied:
            if path.resolve() in given:
                place(path).write_bytes(given[path.resolve()])
            else:
                with suppress(FileNotFoundError):  # an editor's file may come and go
                    shutil.copyfile(path, place(path))
        cells = [f"<cell {number}>" for number in range(len(self._code))]
        return {
            "root": str(root),
            "file": str(script),
            "cells": self._code,
            "places": cells if self.program.is_notebook else [str(script)],
            "prices": list(map(str, given)),
            "series": {
                name: {"Date": list(map(str, table.index))}
                | {_YAHOO.get(c, c.title()): table[c].tolist() for c in table}
                for name, table in prices.items()
            },
        }

    def _execute(self, folder: Path, home: Path) -> None:
        temporary = Path(mirrored(str(folder / "root"), str(folder / "tmp")))
        temporary.mkdir(parents=True)
        with (folder / "log").open("wb") as log:
            process = subprocess.Popen(
                [self.python, "-c", _START, Path(__file__).parent, folder],
                cwd=home,
                env=os.environ | _ENVIRONMENT | {"TMPDIR": str(temporary)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )
        self._running.add(process)
        try:
            status = process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            raise ReplicateError(
                f"{self.program.path.name} was still running after {self.timeout:g} seconds; "
                "--timeout allows more"
            ) from None
        finally:
            _end(process)
            self._running.discard(process)
        if status or not (folder / "answer").exists() or not (folder / "answer").stat().st_size:
            said = (folder / "log").read_text("utf-8", "replace").strip().rpartition("\n")[2]
            raise ReplicateError(
                f"{self.program.path.name}'s process ended early, with status {status}"
                + (f": {said[:300]}" if said else "")
            )


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        kill_descendants(process.pid)
        process.kill()
    if os.name == "posix":  # what it left behind has no parent to be found by
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _files_in(folder: Path) -> list[Path]:
    """Those to copy: not hidden folders, environments or caches."""
    found, size = [], 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _is_machinery(Path(parent, name))]
        for path in (Path(parent, name) for name in names):
            if path.is_file() and os.access(path, os.R_OK):
                found.append(path)
                size += path.stat().st_size
            if size > MAX_FOLDER_BYTES or len(found) > MAX_FOLDER_FILES:
                raise ReplicateError(
                    f"{folder} is copied for each run, and holds more than the limit of "
                    f"{MAX_FOLDER_BYTES // 10**6} MB or {MAX_FOLDER_FILES:,} files; "
                    "put the program in a folder of its own"
                )
    return found


def _is_machinery(folder: Path) -> bool:
    hidden = folder.name.startswith(".") or folder.name in ("__pycache__", "node_modules")
    return hidden or any(os.access(folder / sign, os.F_OK) for sign in ("pyvenv.cfg", "conda-meta"))
