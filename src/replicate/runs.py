"""The one owner of worker processes. It runs only what the cache does not already hold."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import starmap
from typing import Any, TypeVar

import joblib
from threadpoolctl import threadpool_limits

from replicate import cache
from replicate.cluster import on_cluster
from replicate.errors import DivergenceWarning, ReplicateError
from replicate.processes import end_with

T = TypeVar("T")

_inside_a_run: ContextVar[bool] = ContextVar("inside_a_run", default=False)
_spare_cores: ContextVar[int] = ContextVar("spare_cores", default=1)


def job_count() -> int:
    """From ``REPLICATE_JOBS``, which is a variable so that it reaches a chapter's kernel."""
    asked = os.environ.get("REPLICATE_JOBS", "").strip().lower()
    if asked in ("", "0", "-1", "auto"):
        return int(joblib.cpu_count())
    if not asked.isdecimal():
        raise ReplicateError(f"REPLICATE_JOBS is a number of workers or 'auto', not {asked!r}")
    return int(asked)


@contextmanager
def in_this_process() -> Iterator[None]:
    """Runs asked for inside this block use neither the workers nor the cache."""
    token = _inside_a_run.set(True)
    try:
        with warnings.catch_warnings(action="ignore", category=DivergenceWarning):  # it is scored
            yield
    finally:
        _inside_a_run.reset(token)


@contextmanager
def sparing(cores: int) -> Iterator[None]:
    """Lend `on_threads` the cores that no worker will use."""
    token = _spare_cores.set(cores)
    try:
        yield
    finally:
        _spare_cores.reset(token)


def on_threads(function: Callable[..., T], calls: Iterable[Sequence[Any]]) -> list[T]:
    """``[function(*arguments) for arguments in calls]``, for calls that are mostly a kernel's."""
    if _spare_cores.get() == 1:
        return list(starmap(function, calls))
    with ThreadPoolExecutor(_spare_cores.get()) as threads:
        return list(threads.map(lambda arguments: function(*arguments), calls))


def _run(function: Callable[..., T], arguments: Sequence[Any]) -> T:
    with in_this_process():
        return function(*arguments)


@contextmanager
def _workers(jobs: int) -> Iterator[None]:
    tied = {"initializer": end_with, "initargs": (os.getpid(),)}
    with joblib.parallel_config("loky", n_jobs=jobs, inner_max_num_threads=1, **tied):
        try:
            yield
        except BrokenProcessPool:
            raise ReplicateError(
                "a worker died: it ran out of memory, or a model ended it"
            ) from None


def stream_runs(
    function: Callable[..., T],
    calls: Iterable[Sequence[Any]],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Iterator[T]:
    """Yield ``function(*arguments)`` for each call, in order, computed afresh on the workers."""
    if _inside_a_run.get():
        yield from (function(*arguments) for arguments in calls)
        return
    workers = on_cluster(scheduler) if scheduler else _workers(jobs or job_count())
    with threadpool_limits(1), workers:
        # Dask's own batches grow until they hold dozens of calls' arguments in memory at once.
        batch = 1 if scheduler else "auto"
        parallel = joblib.Parallel(return_as="generator", max_nbytes=None, batch_size=batch)
        yield from parallel(joblib.delayed(_run)(function, call) for call in calls)


def map_runs(function: Callable[..., T], calls: Iterable[Sequence[Any]]) -> list[T]:
    """``[function(*arguments) for arguments in calls]``, on the workers and through the cache."""
    calls = list(calls)
    if _inside_a_run.get():
        return list(stream_runs(function, calls))
    folder, maker = cache.runs_folder(), cache.Keys()
    keys = [maker.of((function, call)) for call in calls]
    results = [cache.load(folder, key) for key in keys]
    if missing := [place for place, result in enumerate(results) if result is None]:
        fresh = stream_runs(function, (calls[place] for place in missing))
        for place, result in zip(missing, fresh, strict=True):
            results[place] = result
            cache.store(folder, keys[place], result)
    return results


def batches(items: Sequence[T], count: int = 12) -> list[Sequence[T]]:
    """Split many small runs into a few batches, in order, whatever the number of workers."""
    size = max(1, -(-len(items) // count))
    return [items[start : start + size] for start in range(0, len(items), size)]
