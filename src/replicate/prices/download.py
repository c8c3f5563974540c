"""Find a pinned file on this machine, or download it, and check it either way."""

import hashlib
import io
import os
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from urllib.parse import quote

from replicate.atomic import write_whole
from replicate.errors import ReplicateError
from replicate.places import cache_root
from replicate.prices.pins import Pin, pins

BASE_URL = "https://raw.githubusercontent.com"
# The wait for a reply to begin is short, so that a build with no network soon moves on.
ANSWER_SECONDS = 4.0
STALL_SECONDS = 10.0
# A host that did not answer is not asked again for this long: each file would wait in its turn.
RESPITE_SECONDS = 10.0

_unanswered: dict[str, float] = {}


class DataUnavailable(ReplicateError):
    """A pinned file is not on this machine and cannot be downloaded."""


def download_folder() -> Path:
    """Where downloads are kept, laid out OWNER/REPO/PATH."""
    return cache_root() / "data"


def locate(pin: Pin) -> Path:
    """The checked file: in ``REPLICATE_DATA``, else in the cache, else newly downloaded."""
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
        write_whole(target, source.read_bytes())
    else:
        _download(pin, target)


def _on_this_machine(pin: Pin) -> Path | None:
    given = os.environ.get("REPLICATE_DATA")
    folders = [Path(given).expanduser().resolve()] if given else []
    for folder in (*folders, download_folder()):
        if (path := folder / pin.relative_path).is_file():
            return _checked(pin, path)
    return None


def _matches(pin: Pin, content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == pin.sha256


def _checked(pin: Pin, path: Path) -> Path:
    if not _matches(pin, path.read_bytes()):
        raise ReplicateError(f"{path} does not match its checksum; delete it and fetch it again")
    return path


def _download(pin: Pin, target: Path) -> Path:
    if time.monotonic() < _unanswered.get(BASE_URL, 0):
        raise _unavailable(pin, "no connection")
    url = f"{BASE_URL}/{pin.repo}/{pin.commit}/{quote(pin.path)}"
    try:
        content = _get(url)
    except OSError as error:
        if (response := getattr(error, "response", None)) is not None:
            raise _unavailable(pin, f"HTTP {response.status_code}") from None
        _unanswered[BASE_URL] = time.monotonic() + RESPITE_SECONDS
        raise _unavailable(pin, "no connection") from None
    if not _matches(pin, content):
        raise ReplicateError(f"{url} does not match its checksum, and was not kept")
    write_whole(target, content)
    return target


def _get(url: str) -> bytes:
    """Download on a thread that can be left behind.

    A socket's timeout covers neither the name look-up nor the sum over a host's many addresses.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")  # its tqdm, inside a notebook
        import pooch  # Slow to import, and most runs find every file on the machine.

    answered = threading.Event()
    outcome: Future[bytes] = Future()
    # The downloader alone: pooch.retrieve logs, and fetches again where a checksum is wrong.
    downloader = pooch.HTTPDownloader(
        timeout=STALL_SECONDS, hooks={"response": lambda *_, **__: answered.set()}
    )

    def download() -> None:
        content = io.BytesIO()
        try:
            downloader(url, content, None)
            outcome.set_result(content.getvalue())
        except Exception as error:
            outcome.set_exception(error)
        answered.set()

    threading.Thread(target=download, daemon=True).start()
    if not answered.wait(ANSWER_SECONDS):
        raise TimeoutError(url)
    return outcome.result()


def _unavailable(pin: Pin, reason: str) -> DataUnavailable:
    given = os.environ.get("REPLICATE_DATA")
    if not given:
        here = "REPLICATE_DATA names no folder to look in"
    elif Path(given).expanduser().is_dir():
        here = f"REPLICATE_DATA ({given}) has no {pin.relative_path}"
    else:
        here = f"REPLICATE_DATA ({given}) is not a folder"
    return DataUnavailable(f"{pin.series} cannot be downloaded from GitHub ({reason}), and {here}")
