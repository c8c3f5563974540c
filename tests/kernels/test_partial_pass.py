"""A pass that redoes only some layers, against whole passes."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from replicate import BackpropNetwork
from replicate.kernels.backprop import make_network, partial_pass


@pytest.mark.parametrize("seed", range(8))
def test_a_partial_pass_gives_the_bits_of_a_whole_one(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_inputs, n_outputs = rng.integers(1, [200, 8, 4])
    hidden = rng.integers(1, 8, size=seed % 4)
    X, y = rng.random((n_rows, n_inputs)), rng.random((n_rows, n_outputs))
    whole = BackpropNetwork(hidden, output="logistic").loss_function(X, y)
    network = make_network(whole.sizes, whole.functions, len(whole.data.inputs))
    starts, n_layers = network.first_weight, len(hidden) + 1
    weights, expected = rng.normal(size=whole.n_weights), np.empty(whole.n_weights)
    partial_pass(network, whole.data, weights, expected, 0, 0, 0)

    for lowest, end in combinations(range(n_layers + 1), 2):
        changed = rng.integers(n_layers + 1)
        weights[starts[changed] :] += 0.1
        loss = partial_pass(whole.network, whole.data, weights, expected, 0, 0, n_layers)
        gradient = np.full(whole.n_weights, np.nan)
        assert partial_pass(network, whole.data, weights, gradient, changed, lowest, end) == loss
        expected[: starts[lowest]] = expected[starts[end] :] = np.nan
        assert_array_equal(gradient, expected)
