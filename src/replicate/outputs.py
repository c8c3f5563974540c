"""The only code that writes into a user's folder.

It replaces nothing but files that it wrote and that nobody has changed since. A set of files
arrives together or not at all.
"""

import hashlib
import json
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from replicate.atomic import replace, write_whole
from replicate.errors import ReplicateError

CHECKSUMS = ".replicate-outputs.json"
NAMES_ALONE = ".replicate-files.json"
"""What a build of format 1 kept. With no checksums, it cannot tell which files were edited."""
SET_ASIDE = "before-upgrade"


def _checksum(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read(path: Path, kind: type) -> Any:
    with suppress(OSError, ValueError, TypeError):
        return kind(json.loads(path.read_bytes()))
    return kind()


def _inside(names: Iterable[str]) -> set[str]:
    return {name for name in names if not Path(name).anchor and ".." not in Path(name).parts}


class Folder:
    """A folder for results, which may hold other people's files. Names are relative to it."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).expanduser()

    def ours(self) -> set[str]:
        """The files that we wrote, and that nobody has changed."""
        written = _read(self.path / CHECKSUMS, dict)
        return {name for name in _inside(written) if _checksum(self.path / name) == written[name]}

    def check_free(self, names: Iterable[str], inputs: Iterable[Path] = ()) -> None:
        """Refuse names that are taken. Call it before the work too, so that none is wasted."""
        if any(folder.is_file() for folder in (self.path, *self.path.parents)):
            raise ReplicateError(f"{self.path} cannot be a folder; choose another --out")
        read = {path.expanduser().resolve() for path in inputs}
        free = self.ours() | _read(self.path / NAMES_ALONE, set)
        for name in sorted(names):
            path = self.path / name
            if path.resolve() in read:
                raise ReplicateError(f"{path} is one of the inputs; choose another --out")
            if name not in free and (path.exists() or path.is_symlink()):
                raise ReplicateError(
                    f"{path} is not replicate's, or has been edited; "
                    "move it, or choose another --out"
                )

    def write(self, texts: Mapping[str, str]) -> list[Path]:
        with self.staging() as scratch:
            for name, text in texts.items():
                # A file's name, which the text may quote, need not be valid Unicode.
                write_whole(scratch / "new" / name, text.encode(errors="replace"))
            self.install(scratch / "new")
        return [self.path / name for name in texts]

    @contextmanager
    def staging(self, say: Callable[[str], None] = lambda _: None) -> Iterator[Path]:
        """An empty folder on the same disk, held by one command at a time."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock, scratch = FileLock(self.path / ".replicate-lock"), self._scratch
        try:
            lock.acquire(timeout=0)
        except Timeout:
            say(f"Waiting for another build in {self.path}.")
            lock.acquire()
        try:
            shutil.rmtree(scratch, ignore_errors=True)  # a killed command leaves it behind
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            lock.release()

    @property
    def _scratch(self) -> Path:
        return self.path.resolve() / ".replicate-staging"

    def install(self, staged: Path, supersedes: tuple[str, ...] = ()) -> Path | None:
        """Move the files of a folder in `staging` into place.

        Our other files whose names start with one of ``supersedes`` go. If files of format 1 had
        to be set aside, it returns where they are.
        """
        files = [path for path in staged.rglob("*") if path.is_file()]
        new = {path.relative_to(staged).as_posix(): _checksum(path) for path in files}
        self.check_free(new)
        old = {name for name in self.ours() if name in new or name.startswith(supersedes)}
        unsure = _inside(_read(self.path / NAMES_ALONE, set)) if supersedes else set()
        aside = self.path / SET_ASIDE
        while aside.exists():
            aside = aside.with_name(f"{aside.name}-again")
        kept = {n: c for n, c in _read(self.path / CHECKSUMS, dict).items() if n not in old}
        write_whole(self._scratch / CHECKSUMS, json.dumps(kept | new, indent=0).encode())
        # In this order, even a kill never leaves an old file beside a new one.
        moves = [(self.path / name, self._scratch / "old" / name) for name in [*old, CHECKSUMS]]
        moves += [(self.path / name, aside / name) for name in [*unsure, NAMES_ALONE] if unsure]
        moves = [(source, target) for source, target in moves if source.exists()]
        moves += [(self._scratch / CHECKSUMS, self.path / CHECKSUMS)]
        _move_all([*moves, *((staged / name, self.path / name) for name in new)])
        return aside if unsure else None

    def create(self, name: str, content: bytes) -> bool:
        """Write a file for its reader to work in, unless it is already there."""
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError), (self.path / name).open("xb") as file:
            file.write(content)
            return True
        return False

    def append(self, name: str, line: bytes) -> None:
        """Add to a journal, which is never rewritten."""
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / name).open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            was_cut_short = file.read() not in (b"", b"\n")
            file.write(b"\n" * was_cut_short + line + b"\n")


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move or none, heedless of Ctrl-C."""
    stops = (signal.SIGINT, signal.SIGTERM)
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {stop: signal.signal(stop, signal.SIG_IGN) for stop in stops if is_main}
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            replace(source, target)
            done.append((source, target))
    except OSError:
        for source, target in reversed(done):
            replace(target, source)
        raise
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
