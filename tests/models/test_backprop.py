from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from replicate import BackpropNetwork
from replicate.errors import DivergenceWarning
from replicate.publish.taught import taught

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LMS, GA = taught("lms"), taught("ga")


class Oracle:
    """The network that the lms chapter writes out, with random rows and a random start."""

    def __init__(
        self, sizes=(3, 5, 4, 2), n_rows=70, activation="tanh", output="linear", loss="mse"
    ):
        rng = np.random.default_rng(0)
        self.X, self.Y = rng.uniform(-1, 1, (n_rows, sizes[0])), rng.random((n_rows, sizes[-1]))
        self.settings = {
            "hidden": sizes[1:-1],
            "activation": activation,
            "output": output,
            "loss": loss,
        }
        self.shape = sizes, [activation] * (len(sizes) - 2) + [output]
        n_weights = sum(units * (inputs + 1) for inputs, units in pairwise(sizes))
        self.start = rng.uniform(-1, 1, n_weights)
        self.scale = 1 / self.Y.size if loss == "mse" else 0.5

    def fit(self, **settings):
        return BackpropNetwork(start=self.start, **self.settings, **settings).fit(self.X, self.Y)

    def outputs(self, weights):
        return LMS.forward(weights, self.X, *self.shape)[-1]

    def objective(self, weights):
        half_sse, gradient = LMS.backprop(weights, self.X, self.Y, *self.shape)
        return 2 * self.scale * half_sse, 2 * self.scale * gradient

    def loss(self, weights):
        return self.objective(weights)[0]


oracles = st.builds(
    Oracle,
    sizes=st.lists(st.integers(1, 10) | st.just(17), min_size=2, max_size=5),
    n_rows=st.sampled_from([1, 7, 63, 64, 65, 130]),
    activation=st.sampled_from(["tanh", "logistic"]),
    output=st.sampled_from(["linear", "logistic"]),
    loss=st.sampled_from(["mse", "half_sse"]),
)
quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


@pytest.mark.parametrize("trainer", ["batch", "online"])
def test_mazurs_example(trainer):
    start = [0.15, 0.20, 0.35, 0.25, 0.30, 0.35, 0.40, 0.45, 0.60, 0.50, 0.55, 0.60]
    network = BackpropNetwork(
        (2,), "logistic", "logistic", trainer, "half_sse", rate=0.5, epochs=1, start=start
    ).fit([[0.05, 0.10]], [[0.01, 0.99]])
    assert network.loss_curve_[0] == pytest.approx(0.298371109, abs=1e-9)
    hidden = network.weights_[[0, 1, 3, 4]]
    assert_allclose(hidden, [0.149780716, 0.19956143, 0.24975114, 0.29950229], rtol=0, atol=5e-9)


@quick
@given(oracles)
def test_the_gradient_matches_finite_differences(oracle):
    gradient = oracle.start - oracle.fit(rate=1, epochs=1).weights_
    loss = BackpropNetwork(**oracle.settings).loss_function(oracle.X, oracle.Y)
    nudges = 1e-5 * np.eye(loss.n_weights)
    slopes = (loss(oracle.start + nudges) - loss(oracle.start - nudges)) / 2e-5
    assert_allclose(gradient, slopes, atol=1e-7 * max(1, np.abs(slopes).max()))


@quick
@given(oracles, st.sampled_from([0, 0.4]))
def test_batch_training(oracle, momentum):
    path = GA.descend(oracle.objective, oracle.start, 1e-3, momentum, 5)
    weights, curve = path[-1], [oracle.loss(each) for each in path]
    network = oracle.fit(rate=1e-3, momentum=momentum, epochs=5)
    assert_allclose(network.weights_, weights, atol=1e-11)
    assert_allclose(network.loss_curve_, curve, rtol=1e-10)
    assert_allclose(network.predict(oracle.X), oracle.outputs(weights), atol=1e-10)
    assert network.n_passes_ == 5


@quick
@given(oracles, st.sampled_from([0, 0.4]))
def test_online_training(oracle, momentum):
    weights, step, curve = oracle.start, 0, [oracle.loss(oracle.start)]
    for _ in range(2):
        for x, y in zip(oracle.X, oracle.Y, strict=True):
            _, gradient = LMS.backprop(weights, x[None], y[None], *oracle.shape)
            step = GA.momentum_step(step, gradient, 0.01, momentum)
            weights = weights + step
        curve.append(oracle.loss(weights))
    network = oracle.fit(trainer="online", momentum=momentum, epochs=2)
    assert_allclose(network.weights_, weights, atol=1e-11)
    assert_allclose(network.loss_curve_, curve, rtol=1e-10)


@quick
@given(oracles)
def test_one_online_pass(oracle):
    weights = LMS.online_pass(oracle.start, oracle.X, oracle.Y, *oracle.shape, 0.01)
    assert_allclose(oracle.fit(trainer="online", epochs=1).weights_, weights, atol=1e-11)


@pytest.mark.parametrize("momentum", [0, 0.9])
def test_adaptive_training(momentum):
    oracle = Oracle()
    weights, curve, rates = taught("wavelet").adaptive_descent(
        oracle.objective, oracle.start, 80, rate=0.5, momentum=momentum
    )
    assert set(np.sign(np.diff(rates))) == {-1, 0, 1}, "each branch must be taken"
    network = oracle.fit(trainer="adaptive", rate=0.5, momentum=momentum, epochs=80)
    assert_allclose(network.loss_curve_, curve, rtol=1e-8)
    assert_allclose(network.weights_, weights, atol=1e-8)


@pytest.mark.parametrize("keep", [True, False])
@pytest.mark.parametrize(("rise", "fall"), [(1.2, 0.8), (1, 1)])
def test_layerwise_training(keep, rise, fall):
    oracle = Oracle(loss="half_sse")
    layers = LMS.layers_of(np.arange(len(oracle.start)), oracle.shape[0])
    weights, curve, rates = GA.layer_by_layer(
        oracle.objective,
        oracle.start,
        layers,
        0.03,
        0.4,
        6,
        inner=3,
        keep=keep,
        limits=(fall, rise),
    )
    factors = (rates[1:] / rates[:-1]).round(6).ravel()
    assert {0.98, 1.02} <= set(factors), "each branch must be taken"

    network = oracle.fit(
        trainer="layerwise",
        rate=0.03,
        momentum=0.4,
        epochs=6,
        inner_steps=3,
        keep_inner_steps=keep,
        rise=rise,
        fall=fall,
    )
    assert_allclose(network.weights_, weights, atol=1e-8)
    assert_allclose(network.loss_curve_, curve, rtol=1e-8)
    assert network.n_rate_changes_ == sum(factor != 1 for factor in factors)
    assert network.n_passes_ == 6 * 3 * (3 if keep else 4)


@pytest.mark.parametrize("trainer", ["batch", "online", "adaptive", "layerwise"])
def test_training_stops_at_the_goal(trainer):
    oracle = Oracle()
    full = oracle.fit(trainer=trainer, epochs=10).loss_curve_
    stopped = oracle.fit(trainer=trainer, epochs=10, goal=full[4])
    assert_array_equal(stopped.loss_curve_, full[:5])
    assert oracle.loss(stopped.weights_) == pytest.approx(full[4])


@pytest.mark.parametrize("trainer", ["batch", "online", "layerwise"])
def test_divergence_is_reported_not_raised(trainer):
    oracle = Oracle()
    network = oracle.fit(trainer=trainer, rate=1e3)
    assert network.diverged_ and not np.isfinite(network.loss_curve_[-1])
    assert len(network.loss_curve_) < 1000
    with pytest.warns(DivergenceWarning, match="diverged"):
        assert np.isnan(network.predict(oracle.X)).all()


def test_the_adaptive_rate_drops_a_step_that_overflows():
    network = Oracle().fit(trainer="adaptive", rate=1e200, epochs=2000)
    assert not network.diverged_ and network.loss_curve_[-1] < network.loss_curve_[0] / 2


def first_layers(start, hidden, activation="tanh", n_inputs=17):
    network = BackpropNetwork((hidden,), activation, start=start, epochs=0, random_state=0)
    weights = network.fit(np.ones((2, n_inputs)), [0, 1]).weights_
    return weights[: -hidden - 1].reshape(hidden, n_inputs + 1), weights[-hidden - 1 :]


def test_the_uniform_start_fills_its_range():
    for layer, n_inputs in zip(first_layers("uniform", 400), (17, 400), strict=True):
        assert_allclose(
            np.sqrt(n_inputs) * np.array([layer.min(), layer.max()]), [-1, 1], atol=0.03
        )


@pytest.mark.parametrize(("activation", "reach"), [("tanh", 2), ("logistic", 4)])
@pytest.mark.parametrize("units", [1, 11])
def test_the_nguyen_widrow_start(activation, reach, units):
    hidden, output = first_layers("nguyen-widrow", units, activation)
    size = reach * 0.7 * units ** (1 / 17)
    assert_allclose(np.linalg.norm(hidden[:, :-1], axis=1), size)
    assert_allclose(hidden[:, -1], np.linspace(-size, size, units) * (units > 1), atol=1e-14)
    assert np.abs(output).max() <= 1


def test_the_loss_function_needs_no_fit_and_leaves_the_network_alone():
    oracle = Oracle(loss="half_sse")
    network = BackpropNetwork(**oracle.settings)
    loss = network.loss_function(oracle.X, oracle.Y)
    population = np.random.default_rng(0).normal(size=(4, loss.n_weights))
    assert_allclose(loss(population), [oracle.loss(weights) for weights in population])
    assert vars(network) == network.get_params()
    with pytest.raises(ValueError, match=f"{loss.n_weights} weights"):
        loss(population[:, 1:])


def test_training_stops_where_the_loss_first_stalls():
    X = np.random.default_rng(0).random((40, 2))
    full = (
        BackpropNetwork(rate=0.1, epochs=9000, random_state=0)
        .fit(X, np.sin(3 * X.sum(axis=1)))
        .loss_curve_
    )
    stalled = BackpropNetwork(rate=0.1, epochs=9000, stall=0.02, random_state=0).fit(
        X, np.sin(3 * X.sum(axis=1))
    )
    stop = 100 + np.argmax(full[100:] > 0.98 * full[:-100])
    assert 100 < stop < 9000 and list(stalled.loss_curve_) == list(full[: stop + 1])


def test_a_validation_stop_keeps_the_best_weights_before_six_failures():
    X, held, y, wanted = (
        np.random.default_rng(n).random(s) for n, s in enumerate([(30, 3)] * 2 + [30] * 2)
    )

    def trained(epochs, *held_out):
        return BackpropNetwork(trainer="adaptive", epochs=epochs, random_state=0).fit(
            X, y, *held_out
        )

    best, failures, losses = 0, 0, []
    while failures < 6:
        losses.append(np.mean((trained(len(losses)).predict(held) - wanted) ** 2))
        if losses[-1] < losses[best]:
            best, failures = len(losses) - 1, 0
        failures += losses[-1] > losses[best]
    stopped = trained(1000, (held, wanted))
    assert best > 3 and len(stopped.loss_curve_) == best + 1
    assert list(stopped.weights_) == list(trained(best).weights_)
