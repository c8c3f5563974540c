import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans

from replicate import EchoStateNetwork
from replicate.publish.taught import taught

plain = taught("esn")

X = np.random.default_rng(0).uniform(-1, 1, (300, 3))
y = 0.5 * np.sin(X.sum(axis=1) + np.roll(X[:, 0], 1))
PREVIOUS = np.append(0, y[:-1])


def weights_of(network):
    return network.input_weights_, network.reservoir_weights_, network.feedback_weights_


def oracle(network, X, previous=None):
    """The states and the outputs."""
    squash = np.tanh if network.output == "tanh" else float
    state, output, states, outputs = np.zeros(network.n_units), 0, [], []
    for n, u in enumerate(X):
        fed_back = output if previous is None else previous[n]
        state = plain.next_state(weights_of(network), state, u, fed_back)
        output = squash(network.readout_ @ np.append(u, state))
        states.append(state)
        outputs.append(output)
    return np.array(states), np.array(outputs)


def test_states_equal_reservoirpys():
    nodes = pytest.importorskip("reservoirpy.nodes")
    network = EchoStateNetwork(random_state=0).fit(X, y)
    theirs = nodes.Reservoir(W=network.reservoir_weights_, Win=network.input_weights_, bias=0.0)
    assert_allclose(network.states(X), theirs.run(X), atol=1e-14)


@pytest.mark.parametrize("n_units", [1, 7, 8, 64, 65, 300])
@pytest.mark.parametrize("output", ["identity", "tanh"])
@pytest.mark.parametrize("previous", [PREVIOUS, None], ids=["true", "own"])
def test_feedback(n_units, output, previous):
    network = EchoStateNetwork(
        n_units, min(1, 6 / n_units), feedback_scale=0.1, output=output, ridge=0.1, random_state=0
    ).fit(X, y)
    states, outputs = oracle(network, X, previous)
    assert_allclose(network.states(X, previous), states, atol=1e-12)
    assert_allclose(network.predict(X, previous), outputs, atol=1e-11)


@pytest.mark.parametrize("n_rows", [300, 60], ids=["overdetermined", "underdetermined"])
@pytest.mark.parametrize("output", ["identity", "tanh"])
def test_the_readout_is_the_shortest_least_squares_one_after_the_washout(n_rows, output):
    inputs, previous, wanted = X[:n_rows], PREVIOUS[:n_rows], y[:n_rows]
    network = EchoStateNetwork(
        feedback_scale=0.1, output=output, ridge=0, washout=20, random_state=0
    )
    network.fit(inputs, y[:n_rows])
    _, outputs = oracle(network, inputs, previous)
    states = plain.reservoir_states(weights_of(network), inputs, previous)
    targets = np.arctanh(wanted) if output == "tanh" else wanted
    expected = plain.fit_readout(np.c_[inputs, states], targets, washout=20)
    assert_allclose(network.readout_, expected, atol=1e-8 * np.abs(expected).max())
    assert_allclose(network.fitted_, outputs[20:], atol=1e-9)


def test_a_ridge_penalises_the_squared_weights():
    network = EchoStateNetwork(feedback_scale=0.1, ridge=0.3, washout=20, random_state=0).fit(X, y)
    design = np.c_[X, plain.reservoir_states(weights_of(network), X, PREVIOUS)]
    assert_allclose(network.readout_, plain.fit_readout(design, y, 20, ridge=0.3), atol=1e-10)


@pytest.mark.parametrize("k", [1, 2, 7])
def test_the_chapters_kmeans_equals_scikit_learns(k):
    theirs = KMeans(k, init=X[:k], n_init=1, tol=0).fit(X)
    centres = plain.kmeans(X, X[:k])
    assert_allclose(centres, theirs.cluster_centers_, atol=1e-12)
    assert_array_equal(plain.nearest(X, centres), theirs.labels_)


def test_a_ridge_is_chosen_on_the_last_fifth_and_then_refitted():
    noisy, ridges = y + np.random.default_rng(1).normal(0, 0.1, 300), [0, 1e-6, 1e-3, 1, 1e3]

    def fit(ridge, rows=300):
        return EchoStateNetwork(ridge=ridge, random_state=0).fit(X[:rows], noisy[:rows])

    errors = [np.mean((fit(ridge, 240).predict(X) - noisy)[240:] ** 2) for ridge in ridges]
    chosen = fit(ridges)
    assert chosen.ridge_ == ridges[np.argmin(errors)] and chosen.ridge_ in ridges[1:-1]
    assert_array_equal(chosen.readout_, fit(chosen.ridge_).readout_)
    with pytest.raises(ValueError, match="needs 5 samples"):
        fit(ridges, 4)


@pytest.mark.parametrize("by_the_chapter", [False, True])
def test_the_weights_are_drawn_as_asked(by_the_chapter):
    if by_the_chapter:
        drawn, scales = plain.draw_weights(np.random.default_rng(0), 3, 200, 0.05, 0.9), (0.1, 0.1)
    else:
        network = EchoStateNetwork(200, 0.05, 0.9, 0.3, 0.2, random_state=0).fit(X, y)
        drawn, scales = weights_of(network), (0.3, 0.2)
    inputs, reservoir, feedback = drawn
    assert plain.spectral_radius(reservoir) == pytest.approx(0.9)
    assert np.mean(reservoir != 0) == pytest.approx(0.05, rel=0.1)
    for weights, scale in zip((inputs, feedback), scales, strict=True):
        assert_allclose([weights.min(), weights.max()], [-scale, scale], rtol=0.05)


def test_the_reservoir_does_not_depend_on_the_inputs():
    one, other = (EchoStateNetwork(random_state=3).fit(X[:, :n], y) for n in (1, 3))
    assert_array_equal(one.reservoir_weights_, other.reservoir_weights_)


def test_a_reservoir_with_no_loop_is_refused_and_never_nan():
    refused = 0
    for seed in range(40):
        try:
            network = EchoStateNetwork(10, density=0.06, random_state=seed).fit(X, y)
        except ValueError as error:
            assert "spectral radius is 0" in str(error)
            refused += 1
        else:
            assert plain.spectral_radius(network.reservoir_weights_) == pytest.approx(0.8)
    assert 0 < refused < 40


def test_no_links_are_fine_if_no_memory_is_wanted():
    network = EchoStateNetwork(density=0, spectral_radius=0, random_state=0).fit(X, y)
    assert_allclose(network.states(X), np.tanh(X @ network.input_weights_.T), atol=1e-15)


def test_a_tanh_output_takes_targets_on_and_past_its_limits():
    network = EchoStateNetwork(output="tanh", random_state=0).fit(X, np.round(4 * y))
    assert np.isfinite(network.readout_).all()


def test_previous_must_have_a_value_for_each_row():
    with pytest.raises(ValueError, match="previous must be a vector of 300"):
        EchoStateNetwork(random_state=0).fit(X, y).predict(X, y[1:])
