import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from replicate import LMSFilter
from replicate.errors import DivergenceWarning
from replicate.publish.taught import taught

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SERIES = np.random.default_rng(0).normal(size=50_000)


def windows(n_rows, n_inputs, n_outputs):
    return [part[:n_rows] for part in taught("lms").examples(SERIES, n_inputs, n_outputs)]


def test_weights_equal_padasips():
    padasip = pytest.importorskip("padasip")
    X, Y = windows(500, 10, 1)
    theirs = padasip.filters.FilterLMS(10, mu=0.02, w="zeros")
    _, errors, _ = theirs.run(Y[:, 0], X)
    ours = LMSFilter(0.02).fit(X, Y[:, 0])
    assert_allclose(ours.coef_, theirs.w, atol=1e-14)
    assert ours.largest_error_ == pytest.approx(np.abs(errors).max())


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 3, 9), (200, 20, 20), (50, 7, 24), (50, 7, 49)])
def test_many_outputs(shape):
    X, Y = windows(*shape)
    weights, errors = taught("lms").lms(X, Y, 0.02)
    model = LMSFilter(0.02).fit(X, Y)
    assert_allclose(model.coef_, weights, atol=1e-14)
    assert_allclose(model.predict(X), X @ weights.T, atol=1e-13)
    assert model.largest_error_ == pytest.approx(np.abs(errors).max())


def test_divergence_is_reported_not_raised():
    X, Y = windows(2000, 20, 3)
    model = LMSFilter(1).fit(X, Y)
    assert model.diverged_ and model.largest_error_ == np.inf
    with pytest.warns(DivergenceWarning, match="diverged"):
        assert not np.isfinite(model.predict(X)).any()


def test_sliding_windows_are_not_copied():
    X, Y = windows(40_000, 50, 20)
    model = LMSFilter(0.001).fit(X[:5], Y[:5])
    tracemalloc.start()
    model.fit(X, Y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < SERIES.nbytes
