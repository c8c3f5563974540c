"""LS-SVR on a matrix in bands, against LAPACK, where the kernel has low rank as on prices."""

import os
import subprocess
import sys

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from replicate.kernels.lanes import BAND
from replicate.models.lssvr import LSSVR, leave_one_out_grid

GAMMAS, SIGMAS = np.geomspace(1, 1e6, 4), np.geomspace(0.1, 32, 6)


def bars(n_rows, seed):
    """Four nearly equal prices, a volume and their product, in [0, 1]; and the next open."""
    rng = np.random.default_rng(seed)
    level = np.exp(0.02 * rng.normal(size=(n_rows + 1, 1)).cumsum(axis=0))
    prices, volume = level * rng.normal(1, 0.005, (n_rows + 1, 4)), rng.lognormal(size=level.shape)
    table = np.hstack([prices, volume, level * volume])
    table = (table - table.min(axis=0)) / np.ptp(table, axis=0)
    return table[:-1], table[1:, 0]


def bordered(X, gamma, sigma):
    ones = np.ones((len(X), 1))
    kernel = np.exp(-cdist(X, X, "sqeuclidean") / (2 * sigma**2))
    return np.block([[0, ones.T], [ones, kernel + np.eye(len(X)) / gamma]])


def by_inverting(X, y, gamma, sigma):
    inverse = np.linalg.inv(bordered(X, gamma, sigma))[1:, 1:]
    return np.mean((inverse @ y / inverse.diagonal()) ** 2)


@pytest.mark.parametrize("n_rows", [3, 29, 30, 31, 32, 33, 128, 129, 256, 257, 700, 1030, 1400])
def test_a_fit_equals_lapacks_solution(n_rows):
    X, y = bars(n_rows, seed=n_rows)
    model = LSSVR(100, 0.3).fit(X, y)
    expected = np.linalg.solve(bordered(X, 100, 0.3), np.append(0, y))
    assert_allclose(np.append(model.intercept_, model.dual_coef_), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("n_rows", [5, 15, 16, 17, 30, 31, 32, 33, 34, 35, 64, 97, 200])
def test_the_grid_equals_an_inverse_for_each_cell(n_rows):
    X, y = bars(n_rows, seed=n_rows)
    expected = [[by_inverting(X, y, gamma, sigma) for sigma in SIGMAS] for gamma in GAMMAS]
    assert_allclose(leave_one_out_grid(X, y, GAMMAS, SIGMAS), expected, rtol=1e-7)


def test_repeated_rows_need_no_care():
    X, y = bars(60, seed=0)
    X = X[np.arange(60) // 6]
    expected = [[by_inverting(X, y, gamma, sigma) for sigma in SIGMAS] for gamma in GAMMAS]
    assert_allclose(leave_one_out_grid(X, y, GAMMAS, SIGMAS), expected, rtol=1e-7)


@pytest.mark.parametrize("sigma", [1e-200, 1e200])
def test_an_extreme_width_forecasts_the_mean_of_the_rest(sigma):
    X, y = bars(40, seed=0)
    assert_allclose(leave_one_out_grid(X, y, [10], [sigma]), y.var() * (40 / 39) ** 2)


def test_a_width_leaves_nothing_behind_for_the_next():
    X, y = bars(100, seed=0)
    sigmas = [1.0, 1e-200, 32.0, 0.1, 1e200, 3.0]
    alone = np.hstack([leave_one_out_grid(X, y, GAMMAS, [sigma]) for sigma in sigmas])
    np.testing.assert_array_equal(leave_one_out_grid(X, y, GAMMAS, sigmas), alone)


@pytest.mark.skipif(not get_host_cpu_features().get("avx512f"), reason="the rest already did")
def test_the_narrower_bands_of_avx2_do_as_well():
    haswell = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    done = subprocess.run([sys.executable, __file__], env=haswell, capture_output=True, text=True)
    assert done.stdout == "16\n", done.stderr


if __name__ == "__main__":
    test_a_fit_equals_lapacks_solution(1101)
    test_the_grid_equals_an_inverse_for_each_cell(99)
    print(BAND)
