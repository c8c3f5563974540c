import numpy as np
import pytest
from scipy.special import expit

from replicate.kernels.elementary import (
    LOGISTIC,
    TANH,
    portable,
    portable_exp,
    portable_log,
    portable_power,
)

RNG = np.random.default_rng(0)
MAGNITUDES = np.concatenate(
    [10 ** RNG.uniform(-300, 0, 5000), RNG.uniform(0, 25, 50_000), RNG.uniform(0, 690, 5000)]
)
BOTH_SIGNS = np.concatenate([MAGNITUDES, -MAGNITUDES])
EXTREMES = [-np.inf, -1e300, -800, 0, 800, 1e300, np.inf, np.nan]


def test_exp_is_within_a_few_ulp():
    np.testing.assert_array_max_ulp(portable_exp(BOTH_SIGNS), np.exp(BOTH_SIGNS), 4)


@pytest.mark.parametrize(("function", "oracle"), [(TANH, np.tanh), (LOGISTIC, expit)])
def test_activations_are_within_a_few_ulp(function, oracle):
    np.testing.assert_array_max_ulp(portable(function, BOTH_SIGNS), oracle(BOTH_SIGNS), 6)


def test_log_is_within_a_few_ulp():
    x = np.concatenate([MAGNITUDES, 1 + RNG.uniform(-1e-3, 1e-3, 1000), [5e-324, 1, 1e308]])
    np.testing.assert_array_max_ulp(portable_log(x), np.log(x), 4)


def test_limits_are_reached_and_nan_stays_nan():
    inf, nan = np.inf, np.nan
    np.testing.assert_array_equal(portable_exp(EXTREMES), [0, 0, 0, 1, inf, inf, inf, nan])
    np.testing.assert_array_equal(portable(TANH, EXTREMES), [-1, -1, -1, 0, 1, 1, 1, nan])
    np.testing.assert_array_equal(portable(LOGISTIC, EXTREMES), [0, 0, 0, 0.5, 1, 1, 1, nan])


def test_power_broadcasts():
    base, exponent = np.arange(1.0, 16)[:, None], 1 / np.arange(1, 26)
    np.testing.assert_allclose(portable_power(base, exponent), base**exponent, rtol=2e-15)


@pytest.mark.parametrize("x", [0, -1, np.inf, np.nan])
def test_log_refuses_what_has_none(x):
    with pytest.raises(ValueError, match="positive, finite"):
        portable_log([1, x])
