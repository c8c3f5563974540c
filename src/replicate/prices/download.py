"""Find a pinned file on this machine, or download it, and check it either way."""

import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import pooch
import requests

from replicate.errors import ReplicateError
from replicate.places import cache_root
from replicate.prices.atomic import replacing
from replicate.prices.pins import Pin, pins

BASE_URL = "https://raw.githubusercontent.com"
# A download is given up after this long without a byte, so that a build with no network moves on.
PATIENCE_SECONDS = 4.0
# A host that did not answer is not asked again for this long: each file would wait in its turn.
RESPITE_SECONDS = 10.0

_unanswered: dict[str, float] = {}


class DataUnavailable(ReplicateError):
    """A pinned file is not on this machine and cannot be downloaded."""


def download_folder() -> Path:
    """Where downloads are kept, laid out OWNER/REPO/PATH."""
    return cache_root() / "data"


def locate(pin: Pin) -> Path:
    """The checked file: in ``REPLICATE_DATA``, else in the cache, else downloaded into the cache."""
    return _on_this_machine(pin) or _download(pin, download_folder() / pin.relative_path)


def fetch_all(to: Path | None = None, on_file: Callable[[Pin], None] | None = None) -> Path:
    """Put every pinned file in a folder that then serves as ``REPLICATE_DATA``.

    A file appears whole or not at all, so an interrupted run resumes and two runs may overlap.

    Parameters
    ----------
    to : Path, optional
        The folder. The default is the cache.
    on_file : callable, optional
        Called with each pin once its file is in place.

    Returns
    -------
    Path
        The folder.

    Raises
    ------
    DataUnavailable
        If some files cannot be had, once all the others are in place.
    """
    folder = download_folder() if to is None else Path(to)
    failures = []
    for pin in pins():
        try:
            _place(pin, folder / pin.relative_path)
        except DataUnavailable as failure:
            failures.append(failure)
        else:
            if on_file:
                on_file(pin)
    if failures:
        raise DataUnavailable(f"{len(failures)} of {len(pins())} files are missing. {failures[0]}")
    return folder


def _place(pin: Pin, target: Path) -> None:
    if target.is_file():
        _checked(pin, target)
    elif source := _on_this_machine(pin):
        with replacing(target) as partial:
            shutil.copyfile(source, partial)
    else:
        _download(pin, target)


def _on_this_machine(pin: Pin) -> Path | None:
    given = os.environ.get("REPLICATE_DATA")
    folders = [Path(given).expanduser().resolve()] if given else []
    for folder in (*folders, download_folder()):
        if (path := folder / pin.relative_path).is_file():
            return _checked(pin, path)
    return None


def _checked(pin: Pin, path: Path) -> Path:
    if pooch.file_hash(str(path)) != pin.sha256:
        raise ReplicateError(f"{path} does not match its checksum; delete it and fetch it again")
    return path


def _download(pin: Pin, target: Path) -> Path:
    if time.monotonic() < _unanswered.get(BASE_URL, 0):
        raise _unavailable(pin, "no connection")
    url = f"{BASE_URL}/{pin.repo}/{pin.commit}/{quote(pin.path)}"
    # The downloader alone: pooch.retrieve logs, and fetches again where a checksum is wrong.
    downloader = pooch.HTTPDownloader(timeout=PATIENCE_SECONDS, chunk_size=16_384)
    with replacing(target) as partial:
        try:
            downloader(url, str(partial), None)
        except requests.HTTPError as error:
            raise _unavailable(pin, f"HTTP {error.response.status_code}") from None
        except requests.RequestException:
            _unanswered[BASE_URL] = time.monotonic() + RESPITE_SECONDS
            raise _unavailable(pin, "no connection") from None
        if pooch.file_hash(str(partial)) != pin.sha256:
            raise ReplicateError(f"{url} does not match its checksum, and was not kept")
    return target


def _unavailable(pin: Pin, reason: str) -> DataUnavailable:
    given = os.environ.get("REPLICATE_DATA")
    if not given:
        here = "REPLICATE_DATA names no folder to look in"
    elif Path(given).expanduser().is_dir():
        here = f"REPLICATE_DATA ({given}) has no {pin.relative_path}"
    else:
        here = f"REPLICATE_DATA ({given}) is not a folder"
    return DataUnavailable(f"{pin.series} cannot be downloaded from GitHub ({reason}), and {here}")
