import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from replicate import LSSVR
from replicate.models.lssvr import MOST_ROWS, leave_one_out_grid

X = np.random.default_rng(0).random((150, 4))
y = np.sin(3 * X.sum(axis=1))


def kernel(A, B, sigma):
    return np.exp(-cdist(A, B, "sqeuclidean") / (2 * sigma**2))


def solve(X, y, gamma, sigma):
    """The bias and the alphas, from the system as the paper writes it."""
    ones = np.ones((len(X), 1))
    system = np.block([[0, ones.T], [ones, kernel(X, X, sigma) + np.eye(len(X)) / gamma]])
    solution = np.linalg.solve(system, np.append(0, y))
    return solution[0], solution[1:]


@pytest.mark.parametrize("n_rows", [1, 2, 64, 65, 130])
def test_it_solves_the_bordered_system(n_rows):
    model = LSSVR(50, 0.7).fit(X[:n_rows], y[:n_rows])
    bias, alphas = solve(X[:n_rows], y[:n_rows], 50, 0.7)
    assert model.intercept_ == pytest.approx(bias)
    assert_allclose(model.dual_coef_, alphas, atol=1e-9)
    assert_allclose(model.predict(X), kernel(X, X[:n_rows], 0.7) @ alphas + bias, atol=1e-9)


def test_alphas_sum_to_zero_and_are_gamma_times_the_residuals():
    model = LSSVR(50, 0.7).fit(X, y)
    assert model.dual_coef_.sum() == pytest.approx(0, abs=1e-9)
    assert_allclose(model.dual_coef_, 50 * (y - model.predict(X)), atol=1e-8)


@pytest.mark.parametrize("n_rows", [2, 3, 70])
def test_the_grid_equals_leaving_each_row_out(n_rows):
    inputs, targets, gammas, sigmas = X[:n_rows], y[:n_rows], [1, 1e3, 1e6], [0.01, 0.1, 1, 32]

    def residual(i, gamma, sigma):
        rest = np.delete(inputs, i, axis=0)
        bias, alphas = solve(rest, np.delete(targets, i), gamma, sigma)
        return kernel(inputs[[i]], rest, sigma)[0] @ alphas + bias - targets[i]

    expected = [
        [np.mean([residual(i, gamma, sigma) ** 2 for i in range(n_rows)]) for sigma in sigmas]
        for gamma in gammas
    ]
    assert_allclose(leave_one_out_grid(inputs, targets, gammas, sigmas), expected, rtol=1e-7)


def test_a_singular_system_is_an_error_in_a_fit_and_never_the_best_of_a_grid():
    with pytest.raises(ValueError, match="singular"):
        LSSVR(1e30, 100).fit(X, y)
    assert leave_one_out_grid(X, y, [1e30], [100]) == np.inf


def test_too_many_rows_are_refused():
    rows = np.zeros((MOST_ROWS + 1, 1))
    with pytest.raises(ValueError, match="at most 10,000 rows"):
        LSSVR().fit(rows, rows[:, 0])
    with pytest.raises(ValueError, match="at most 10,000 rows"):
        leave_one_out_grid(rows, rows[:, 0], [1], [1])


@pytest.mark.parametrize(
    ("n_rows", "gammas", "message"),
    [(1, [1], "at least two"), (9, [0], "gamma"), (9, [], "gammas")],
)
def test_a_bad_grid_is_refused(n_rows, gammas, message):
    with pytest.raises(ValueError, match=message):
        leave_one_out_grid(X[:n_rows], y[:n_rows], gammas, [1])
