"""The one owner of worker processes and of the cache of finished runs.

``REPLICATE_JOBS`` sets the number of workers and ``REPLICATE_NO_CACHE`` turns the cache off. They
are environment variables so that they reach a chapter's kernel.
"""

import hashlib
import os
import pickle
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import metadata
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import joblib
from joblib.hashing import NumpyHasher
from threadpoolctl import threadpool_limits

from replicate.atomic import write_whole
from replicate.cluster import on_cluster
from replicate.kernels.warm import compile_all
from replicate.places import PACKAGE, cache_root

T = TypeVar("T")

_FINGERPRINTED = {"replicate", "joblib", "numpy", "pandas", "sklearn", *sys.stdlib_module_names}
_UNUSED_FOR_SECONDS = 7 * 24 * 3600
_inside_a_run: ContextVar[bool] = ContextVar("inside_a_run", default=False)


@cache
def fingerprint() -> str:
    """A hash of everything but its arguments that a run can depend on: source and versions."""
    digest = hashlib.sha256(sys.version.encode())
    for path in sorted(PACKAGE.rglob("*.py")):
        digest.update(path.relative_to(PACKAGE).as_posix().encode() + path.read_bytes())
    installed = sorted({f"{dist.name}=={dist.version}" for dist in metadata.distributions()})
    digest.update(" ".join(installed).encode())
    return digest.hexdigest()[:16]


def cache_folder() -> Path | None:
    """Where this version of the code keeps finished work, or ``None`` if the cache is off."""
    if os.environ.get("REPLICATE_NO_CACHE"):
        return None
    folder = cache_root() / "runs" / fingerprint()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def forget_old_versions() -> None:
    """Delete what other versions of the code cached, once it has lain unused for a week."""
    for folder in (cache_root() / "runs").glob("*"):
        unused = time.time() - folder.stat().st_mtime > _UNUSED_FOR_SECONDS
        if unused and folder.name != fingerprint():
            shutil.rmtree(folder, ignore_errors=True)


class _Key(NumpyHasher):
    """Hashes a call, and notices code in it whose changes the fingerprint would miss."""

    foreign = False

    def save(self, obj: object) -> None:
        is_code = isinstance(obj, FunctionType | type)
        if is_code and obj.__module__.partition(".")[0] not in _FINGERPRINTED:
            self.foreign = True
        else:
            super().save(obj)


def remembered(folder: Path | None, key: object, compute: Callable[[], T]) -> T:
    """``compute()``, or what it gave the last time that it was called with an equal key."""
    if folder is None:
        return compute()
    hasher = _Key(hash_name="sha1")
    path = folder / hasher.hash(key)
    if hasher.foreign:
        return compute()
    if path.exists():
        return pickle.loads(path.read_bytes())
    value = compute()
    write_whole(path, pickle.dumps(value))  # an interruption or a second build sees no half file
    return value


@contextmanager
def in_this_process() -> Iterator[None]:
    """Runs asked for inside this block use neither the workers nor the cache."""
    token = _inside_a_run.set(True)
    try:
        yield
    finally:
        _inside_a_run.reset(token)


def _run(folder: Path | None, function: Callable[..., T], arguments: Sequence[Any]) -> T:
    with in_this_process():
        return remembered(folder, (function, arguments), lambda: function(*arguments))


@contextmanager
def _workers(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    if scheduler:
        with on_cluster(scheduler):
            yield
        return
    compile_all()  # once here, rather than once in every worker
    jobs = jobs or int(os.environ.get("REPLICATE_JOBS", 0)) or joblib.cpu_count()
    with threadpool_limits(1), joblib.parallel_config("loky", n_jobs=jobs, inner_max_num_threads=1):
        yield


def stream_runs(
    function: Callable[..., T],
    calls: Iterable[Sequence[Any]],
    *,
    cached: bool = True,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[T]:
    """Yield ``function(*arguments)`` for each call, in order, computed on the workers."""
    if _inside_a_run.get():
        yield from (function(*arguments) for arguments in calls)
        return
    folder = cache_folder() if cached and not scheduler else None
    with _workers(jobs, scheduler):
        # Dask's own batches grow until they hold dozens of calls' arguments in memory at once.
        batch = 1 if scheduler else "auto"
        parallel = joblib.Parallel(return_as="generator", max_nbytes=None, batch_size=batch)
        yield from parallel(joblib.delayed(_run)(folder, function, call) for call in calls)


def map_runs(
    function: Callable[..., T], calls: Iterable[Sequence[Any]], *, cached: bool = True
) -> list[T]:
    """``[function(*arguments) for arguments in calls]``, on the workers and through the cache."""
    return list(stream_runs(function, calls, cached=cached))


def batches(items: Sequence[T], count: int = 12) -> list[Sequence[T]]:
    """Split many small runs into a few batches, in order, whatever the number of workers."""
    size = max(1, -(-len(items) // count))
    return [items[start : start + size] for start in range(0, len(items), size)]
