"""Timing that is fair on a busy machine."""

import os
import time
from collections.abc import Callable, Sequence

Job = Callable[[], object]


def use_one_core() -> None:
    """Call this before NumPy or JAX is imported."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[name] = "1"
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    os.environ["JAX_PLATFORMS"] = "cpu"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def best_times(jobs: Sequence[Job], rounds: int = 3, turn: float = 0.15) -> dict[Job, float]:
    """Each job's least CPU time. They take turns, so that a burst of load slows them alike.

    In its turn a job repeats for ``turn`` seconds. CPU time leaves out waits for the core.
    """
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for job in jobs:
            deadline = time.process_time() + turn
            while (start := time.process_time()) < deadline:
                calls, spent = 0, 0.0
                while spent < 1e-3:  # a virtual machine's clock can lose a few microseconds
                    job()
                    calls, spent = calls + 1, time.process_time() - start
                best[job] = min(best[job], spent / calls)
    return best
