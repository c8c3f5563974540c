"""A network's first weights, with the same bits on every CPU."""

import math
from functools import cache
from itertools import pairwise

import numpy as np

from replicate.kernels.compiled import Floats
from replicate.kernels.elementary import LINEAR, LOGISTIC, TANH, portable_power

# How far from zero each function still responds.
_ACTIVE_RANGE = {TANH: 2.0, LOGISTIC: 4.0}


def uniform(sizes: tuple[int, ...], functions: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Weights and biases uniform within 1 / sqrt(the layer's inputs) of zero."""
    layers = [(2 * rng.random(m * (n + 1)) - 1) / math.sqrt(n) for n, m in pairwise(sizes)]
    return np.concatenate(layers)


def nguyen_widrow(
    sizes: tuple[int, ...], functions: tuple[int, ...], rng: np.random.Generator
) -> Floats:
    """Units whose active regions tile inputs in [-1, 1]. A linear layer is uniform in [-1, 1]."""
    layers = []
    for (n_inputs, n_units), function in zip(pairwise(sizes), functions, strict=True):
        layer = 2 * rng.random((n_units, n_inputs + 1)) - 1
        if function != LINEAR:
            rows = layer[:, :-1]
            # A running sum has one possible order; np.sum's may depend on the CPU.
            rows /= np.sqrt(np.cumsum(rows * rows, axis=1)[:, -1:])
            layer[:, -1] = np.arange(1 - n_units, n_units, 2) / max(n_units - 1, 1)
            layer *= _ACTIVE_RANGE[function] * _row_length(n_inputs, n_units)
        layers.append(layer.ravel())
    return np.concatenate(layers)


@cache
def _row_length(n_inputs: int, n_units: int) -> float:
    return 0.7 * float(portable_power(n_units, 1 / n_inputs))
