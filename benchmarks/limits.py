"""Measure one core's limits, and split the rows that miss their target into their parts.

python benchmarks/limits.py
"""

from functools import partial

from timing import best_times, use_one_core

use_one_core()

import numba  # noqa: E402
import numpy as np  # noqa: E402

from replicate import LSSVR, BackpropNetwork, EchoStateNetwork  # noqa: E402
from replicate.kernels import lanes  # noqa: E402
from replicate.kernels.bands import after_idle, make_bands  # noqa: E402
from replicate.kernels.elementary import tanh  # noqa: E402
from replicate.kernels.gaussian import fill_kernel_matrix  # noqa: E402
from replicate.models.least_squares import LeastSquares  # noqa: E402

RNG = np.random.default_rng(0)
REPEATS = 1000


@numba.njit
def multiply_adds(values):
    one, other = lanes.load_block(values, 0), lanes.load_block(values, lanes.BLOCK)
    for _ in range(REPEATS * len(values) // (2 * lanes.BLOCK)):
        one, other = lanes.fma(one, 0.5, 0.25), lanes.fma(other, 0.5, 0.25)
    return lanes.total(one + other)


@numba.njit
def tanhs(values):
    for _ in range(REPEATS):
        for i in range(0, len(values), lanes.BLOCK):
            lanes.store(values, i, tanh(lanes.load_block(values, i)))


def report(title, jobs, unit=1e-3):
    for job in jobs.values():
        job()
    times = best_times(list(jobs.values()))
    print(f"{title}:", ", ".join(f"{name} {times[job] / unit:.3g}" for name, job in jobs.items()))


def backprop():
    X, y = RNG.random((930, 17)), RNG.random(930)
    network = BackpropNetwork((11,), trainer="adaptive", random_state=0).fit(X, y)
    forward = partial(network.loss_function(X, y), np.tile(network.weights_, (1000, 1)))
    report("Backprop 17-11-1, ms", {"fit": partial(network.fit, X, y), "forward passes": forward})


def esn(n_units, n_rows):
    X, y = RNG.random((n_rows, 20)), RNG.random(n_rows)
    network = EchoStateNetwork(n_units, ridge=1e-2, random_state=0).fit(X, y)
    design = np.hstack([X, network.states(X)])
    parts = {
        "fit": partial(network.fit, X, y),
        "states": partial(network.states, X),
        "Gram matrix": partial(LeastSquares, design, y),
        "solve": partial(LeastSquares(design, y).solve, 1e-2),
    }
    report(f"ESN, {n_units} units, {n_rows} rows, ms", parts)


def lssvr(n_rows=5000):
    X, y, matrix = RNG.random((n_rows, 6)), RNG.random(n_rows), make_bands(n_rows)
    fill = partial(fill_kernel_matrix, after_idle(matrix, X.T), 1.0, 0.01, matrix)
    parts = {"fit": partial(LSSVR(100, 1).fit, X, y), "kernel matrix": fill}
    report(f"LS-SVR, {n_rows} rows, ms", parts)


if __name__ == "__main__":
    values = lanes.aligned_zeros(1536)  # fits in the first-level cache
    loops = {"multiply-add": multiply_adds, "tanh": tanhs}
    jobs = {name: partial(loop, values) for name, loop in loops.items()}
    report("8 lanes, ns", jobs, unit=1e-9 * REPEATS * len(values) / lanes.LANES)
    backprop()
    esn(100, 2000)
    esn(1000, 18_181)
    lssvr()
