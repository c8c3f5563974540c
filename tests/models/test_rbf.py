import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from replicate import LSSVR, RBFNetwork
from replicate.errors import DivergenceWarning
from replicate.models.rbf import kmeans_centres
from replicate.publish.taught import taught

plain = taught("lssvr")

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

X = np.random.default_rng(0).random((130, 3))
y = np.sin(3 * X.sum(axis=1))
START = {"centres": X[:5] + 0.1, "width": 0.4, "weights": [1, -2, 0.5, 0.3, -1], "bias": 0.2}


def parameters(network):
    return np.r_[network.bias_, network.weights_, network.widths_, network.centres_.ravel()]


def outputs(vector, rows):
    bias, weights, widths, centres = np.split(vector, [1, 6, 11])
    return plain.outputs((centres.reshape(5, 3), widths, weights, bias), rows)


@pytest.mark.parametrize("n_rows", [1, 64, 130])
def test_the_gradient_matches_finite_differences(n_rows):
    inputs, targets = X[:n_rows], y[:n_rows]

    def loss(vector):
        return np.mean((outputs(vector, inputs) - targets) ** 2) / 2

    # The second step, so that the widths already differ.
    before, after = (
        RBFNetwork(**START, rate=0.02, epochs=epochs, backtrack=False).fit(inputs, targets)
        for epochs in (1, 2)
    )
    start, end = parameters(before), parameters(after)
    slopes = [(loss(start + nudge) - loss(start - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(26)]
    assert_allclose((start - end) / 0.02, slopes, atol=1e-8)
    assert_allclose(after.loss_curve_[1:], [loss(start), loss(end)])
    assert_allclose(after.predict(X), outputs(end, X), atol=1e-13)


@pytest.mark.parametrize("rate", [0.05, 64], ids=["no step dropped", "steps dropped"])
def test_the_descent_equals_the_chapters(rate):
    start = START["centres"], np.full(5, START["width"]), np.array(START["weights"]), START["bias"]
    (centres, widths, weights, bias), losses = plain.descend(start, X, y, rate, 30)
    network = RBFNetwork(**START, rate=rate, epochs=30).fit(X, y)
    assert_allclose(network.loss_curve_, losses)
    expected = np.r_[bias, weights, np.abs(widths), centres.ravel()]
    assert_allclose(parameters(network), expected, atol=1e-10)


def test_backtracking_drops_each_bad_step_and_halves_the_rate():
    curve = RBFNetwork(**START, rate=64, epochs=30).fit(X, y).loss_curve_
    dropped = np.argmax(curve < curve[0]) - 1
    assert dropped > 0 and (np.diff(curve) <= 0).all()
    assert_array_equal(
        curve[dropped:],
        RBFNetwork(**START, rate=64 / 2**dropped, epochs=30 - dropped).fit(X, y).loss_curve_,
    )
    too_far = RBFNetwork(**START, rate=128 / 2**dropped, epochs=1, backtrack=False).fit(X, y)
    assert too_far.loss_curve_[1] > curve[0]


def test_divergence_is_reported_not_raised():
    network = RBFNetwork(**START, rate=1e3, epochs=500, backtrack=False).fit(X, y)
    assert network.diverged_ and not np.isfinite(network.loss_curve_[-1])
    with pytest.warns(DivergenceWarning, match="diverged"):
        assert np.isnan(network.predict(X)).all()


def test_started_from_lssvr_it_predicts_the_same():
    svr = LSSVR(100, 0.5).fit(X, y)
    network = RBFNetwork(svr.support_vectors_, 0.5, svr.dual_coef_, svr.intercept_, epochs=0)
    assert_allclose(network.fit(X, y).predict(X + 0.05), svr.predict(X + 0.05))
    assert len(network.loss_curve_) == 1


def test_least_squares_weights_on_kmeans_centres():
    network = RBFNetwork(12, 0.3, epochs=0, random_state=4).fit(X, y)
    centres = kmeans_centres(X, 12, 4)
    assert_allclose(network.centres_, centres)
    assert_allclose(taught("esn").kmeans(X, centres), centres)
    *_, weights, bias = plain.least_squares_network(X, y, centres, 0.3)
    assert_allclose(np.r_[network.weights_, network.bias_], np.r_[weights, bias])


def test_random_weights_fill_their_range():
    weights = RBFNetwork(X[:100], weights="random", epochs=0, random_state=0).fit(X, y).weights_
    assert_allclose([weights.min(), weights.max()], [-0.1, 0.1], rtol=0.05)


def test_a_ridge_gives_scikit_learns_weights():
    X, y = np.random.default_rng(0).random((60, 2)), np.random.default_rng(1).random(60)
    network = RBFNetwork(X[:6], 2.0, epochs=0, ridge=1e-3).fit(X, y)
    design = np.c_[rbf_kernel(X, X[:6], gamma=1 / 8), np.ones(60)]
    expected = Ridge(1e-3, fit_intercept=False).fit(design, y).coef_
    assert [*network.weights_, network.bias_] == pytest.approx(expected)
