"""Keep what a program writes inside a scratch tree, and serve it the rewritten prices.

The tree mirrors the real one by absolute path. A read finds the mirror's file if there is one, and
otherwise the real file. A write always goes to the mirror.
"""

from __future__ import annotations

import builtins
import io
import os
import re
import shutil
import sys
import urllib.request
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

# ruff: noqa: PTH100, PTH113, PTH118, PTH119, PTH120
# pathlib would call the functions that are replaced here.

DATA = re.compile(
    r"\.(csv|tsv|xlsx?|parquet|feather|pkl|pickle|joblib|np[yz]|h5|keras|pth?)"
    r"(\.(gz|bz2|xz|zst|zip))?$"
)
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_CHANGING = dict.fromkeys(["open", "os.remove", "os.rmdir", "os.truncate", "sqlite3.connect"], 1)
_CHANGING |= {"os.rename": 2, "os.link": 2}
"""Python's audit events that change files, and how many of their arguments are paths."""
_LIBRARY = re.compile(r"(site|dist)-packages|\.\w")


def mirrored(root: str, path: str) -> str:
    drive, rest = os.path.splitdrive(path)
    return os.path.join(root, drive.strip(":\\"), rest.lstrip("\\/"))


class Mirror:
    def __init__(self, root: str, prices: list[str]) -> None:
        self.root, self.prices = root, prices
        self.read: set[str] = set()
        """The data files that it opened and had not written, by their real paths."""
        self._written: set[str] = set()
        self._copy, self._mkdir, self._open = shutil.copyfileobj, os.mkdir, io.open

    def real(self, path: Any) -> str:
        path = os.path.abspath(os.fsdecode(path))
        if not path.startswith(self.root + os.sep):
            return path
        rest = path[len(self.root) :]
        return rest[1] + ":" + rest[2:] if os.name == "nt" else rest

    def _price_file_named(self, path: str) -> str | None:
        name = re.split(r"[\\/]", path)[-1].lower()
        return next((p for p in self.prices if os.path.basename(p).lower() == name), None)

    def to_read(self, path: Any) -> str:
        real = self.real(path)
        if real in self._written or _exists(mirrored(self.root, real)):
            return mirrored(self.root, real)
        # A path from the author's own machine, or a link, still means the price file.
        namesake = self._price_file_named(real)
        if namesake and (not _exists(real) or os.path.samestat(_STAT(real), _STAT(namesake))):
            return mirrored(self.root, namesake)
        return real

    def to_write(self, path: Any) -> str:
        real = self.real(path)
        if _is_device(real):
            return real
        own, source = mirrored(self.root, real), self.to_read(real)
        self._make_folder(os.path.dirname(own))
        if source != own and os.path.isfile(source):
            with self._open(source, "rb") as old, self._open(own, "wb") as new:
                self._copy(old, new)
        self._written.add(real)
        return own

    def _make_folder(self, folder: str) -> None:
        if not _exists(folder):
            self._make_folder(os.path.dirname(folder))
            self._mkdir(folder)

    def _to_open(self, path: Any, writing: bool) -> str:
        found = self.to_write(path) if writing else self.to_read(path)
        real = self.real(found)
        apart = set(Path(real).parts) - set(Path(self._home).parts)
        is_data = DATA.search(real.lower()) and not any(map(_LIBRARY.match, apart))
        if real in self.prices or (is_data and real not in self._written and _exists(found)):
            self.read.add(real)
        return found

    def _to_list(self, path: Any) -> Any:
        """A folder above the program's is all but empty in the mirror."""
        real, own = self.real(path), self.to_read(path)
        inside = (real + os.sep).startswith(self._home + os.sep) or real in self._written
        return (path if own == os.path.abspath(path) else own) if inside else real

    def install(self) -> None:
        self._home = self.real(".")
        plain_open, low_open, urlopen = io.open, os.open, urllib.request.urlopen

        def open_file(file: Any, mode: str = "r", *rest: Any, **options: Any) -> Any:
            if _is_path(file) and not options.get("opener"):
                file = self._to_open(file, bool(set(mode) & set("wax+")))
            return plain_open(file, mode, *rest, **options)

        def open_low(path: Any, flags: int, *rest: Any, **options: Any) -> int:
            if options.get("dir_fd") is None:
                path = self._to_open(path, bool(flags & _WRITING))
            return low_open(path, flags, *rest, **options)

        def open_url(url: Any, *rest: Any, **options: Any) -> Any:
            namesake = self._price_file_named(getattr(url, "full_url", url).partition("?")[0])
            return urlopen(Path(namesake).as_uri() if namesake else url, *rest, **options)

        def to_enter(path: Any) -> str:
            self._make_folder(own := mirrored(self.root, self.real(path)))
            return own

        def to_make(path: Any) -> str:
            """A folder that is there already must not be hidden by an empty one."""
            real = self.real(path)
            is_there = _exists(found := self.to_read(path)) and real not in self._written
            return found if is_there else self.to_write(path)

        builtins.open = io.open = open_file
        os.open, urllib.request.urlopen = open_low, open_url
        for name in ("remove", "unlink", "rmdir", "truncate", "chmod", "utime"):
            _redirect(os, name, self.to_write)
        for name in ("rename", "replace"):
            _redirect(os, name, self.to_write, self.to_write)
        _redirect(shutil, "rmtree", self.to_write)
        _redirect(os, "mkdir", to_make)
        _redirect(os, "chdir", to_enter)
        _redirect(os, "stat", self.to_read)
        _redirect(os, "listdir", self._to_list)
        _redirect(os, "scandir", self._to_list)
        sys.meta_path.append(self)
        sys.addaudithook(self._guard)

    def _guard(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Refuse a change that came by a way round the redirection, or through a link."""
        count = _CHANGING.get(event, 0)
        if not count or (event == "open" and not arguments[2] & _WRITING):
            return
        for path in filter(_is_path, arguments[:count]):
            real = os.path.realpath(os.fsdecode(path))
            if not (real + os.sep).startswith(self.root + os.sep) and not _is_device(real):
                raise PermissionError(f"the audit lets nothing change {real}")

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """For ``sys.path.append("..")``, which leaves the copied folder."""
        return None if path else PathFinder.find_spec(name, [self.real(p) for p in sys.path])


_STAT = os.stat


def _exists(path: str) -> bool:
    return os.access(path, os.F_OK)


def _is_device(path: str) -> bool:
    return path.startswith(("/dev/", "/proc/")) or os.path.basename(path).lower() == "nul"


def _is_path(value: Any) -> bool:
    return isinstance(value, (str, bytes, os.PathLike))


class _Redirected:
    """Not a function, which would become a method where a library keeps it in a class."""

    def __init__(self, function: Callable[..., Any], places: tuple[Callable[[Any], str], ...]):
        self.function, self.places = function, places

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        moved = list(arguments)
        if all(value is None for name, value in options.items() if name.endswith("dir_fd")):
            for at, place in enumerate(self.places[: len(moved)]):
                moved[at] = place(moved[at]) if _is_path(moved[at]) else moved[at]
            for name, place in zip(("src", "dst", "path"), (self.places * 3)):  # noqa: B905
                if _is_path(options.get(name)):
                    options[name] = place(options[name])
        return self.function(*moved, **options)


def _redirect(module: Any, name: str, *places: Callable[[Any], str]) -> None:
    plain = getattr(module, name)
    setattr(module, name, redirected := _Redirected(plain, places))
    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if plain in able:
            able.add(redirected)
