import numpy as np
import pytest
from numpy.testing import assert_allclose

from replicate.models.least_squares import LeastSquares

RNG = np.random.default_rng(0)
LEFT, RIGHT = (np.linalg.qr(RNG.normal(size=(rows, 30)))[0] for rows in (200, 30))
WEIGHTS = RNG.normal(size=30)


@pytest.mark.parametrize("condition", 10.0 ** np.arange(13))
def test_accuracy_follows_the_condition_number_and_not_its_square(condition):
    design = LEFT * np.geomspace(1, 1 / condition, 30) @ RIGHT
    solved = LeastSquares(design, design @ WEIGHTS).solve()
    assert_allclose(solved, WEIGHTS, rtol=0, atol=1e-14 * condition)


def test_repeated_columns_share_their_weight():
    solved = LeastSquares(np.c_[LEFT, LEFT], LEFT @ WEIGHTS).solve()
    assert_allclose(solved, np.tile(WEIGHTS / 2, 2), atol=1e-12)


@pytest.mark.parametrize("ridge", [1e-17, 1e-8, 1])
def test_a_ridge_shrinks_each_singular_direction(ridge):
    values = np.geomspace(1, 1e-10, 30)
    solved = LeastSquares(LEFT * values @ RIGHT, LEFT @ WEIGHTS).solve(ridge)
    expected = (WEIGHTS * values / (values**2 + ridge)) @ RIGHT
    assert_allclose(solved, expected, atol=1e-6 * np.abs(expected).max())
