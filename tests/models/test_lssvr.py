import numpy as np
import pytest
from numpy.testing import assert_allclose

from replicate import LSSVR
from replicate.models.lssvr import MOST_ROWS, leave_one_out_grid
from replicate.publish.taught import taught

plain = taught("lssvr")

X = np.random.default_rng(0).random((150, 4))
y = np.sin(3 * X.sum(axis=1))


@pytest.mark.parametrize("n_rows", [1, 2, 64, 65, 130])
def test_it_solves_the_bordered_system(n_rows):
    model = LSSVR(50, 0.7).fit(X[:n_rows], y[:n_rows])
    *_, alphas, bias = network = plain.fit_lssvr(X[:n_rows], y[:n_rows], 50, 0.7)
    assert model.intercept_ == pytest.approx(bias)
    assert_allclose(model.dual_coef_, alphas, atol=1e-9)
    assert_allclose(model.predict(X), plain.outputs(network, X), atol=1e-9)


def test_alphas_sum_to_zero_and_are_gamma_times_the_residuals():
    model = LSSVR(50, 0.7).fit(X, y)
    assert model.dual_coef_.sum() == pytest.approx(0, abs=1e-9)
    assert_allclose(model.dual_coef_, 50 * (y - model.predict(X)), atol=1e-8)


@pytest.mark.parametrize("n_rows", [2, 3, 70])
def test_the_grid_equals_leaving_each_row_out(n_rows):
    inputs, targets, gammas, sigmas = X[:n_rows], y[:n_rows], [1, 1e3, 1e6], [0.01, 0.1, 1, 32]
    expected = [[plain.leave_one_out(inputs, targets, g, s) for s in sigmas] for g in gammas]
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
