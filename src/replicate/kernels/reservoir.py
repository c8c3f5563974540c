"""An echo state network's reservoir: x(n) = tanh(W_in u(n) + W x(n-1) + w_back y(n-1))."""

from typing import NamedTuple

import numpy as np

from replicate.kernels.compiled import (
    Floats,
    Indices,
    Integers,
    Matrix,
    OutMatrix,
    OutVector,
    Strided,
    Vector,
    kernel,
)
from replicate.kernels.elementary import TANH, apply
from replicate.kernels.lanes import LANES, aligned_zeros, fma, gather, load, padded, store


class Links(NamedTuple):
    """The non-zero entries of W, dealt out to groups of ``LANES`` units.

    Group g owns ``starts[g]:starts[g + 1]``. Each run of ``LANES`` entries there holds one link
    into every unit of the group, with weight zero for a unit that has no more.
    """

    starts: Integers
    sources: Integers
    weights: Floats


def pack_links(matrix: Floats) -> Links:
    """``matrix[unit, source]`` as ``Links``."""
    units, sources = np.nonzero(matrix)
    counts = np.bincount(units, minlength=padded(len(matrix)))
    starts = np.append(0, np.cumsum(counts.reshape(-1, LANES).max(axis=1) * LANES))
    turn = np.arange(len(units)) - np.searchsorted(units, units)
    places = starts[units // LANES] + turn * LANES + units % LANES
    links = Links(starts, np.zeros(starts[-1], dtype=np.int64), aligned_zeros(starts[-1]))
    links.sources[places], links.weights[places] = sources, matrix[units, sources]
    return links


def run_reservoir(
    links: Links,
    input_weights: Floats,
    feedback_weights: Floats,
    inputs: Floats,
    previous: Floats | None,
    readout: Floats | None = None,
    output: int = 0,
) -> Floats:
    """The rows [u(n), x(n)], from the zero state.

    ``previous[n]`` is fed back as y(n-1). If it is None, ``output(readout . row)`` of the row
    before is, for ``output`` one of the functions in ``elementary``.
    """
    n_units, n_inputs = input_weights.shape
    width = padded(n_units)
    drive = aligned_zeros(n_inputs + 1, width)
    drive[:-1, :n_units], drive[-1, :n_units] = input_weights.T, feedback_weights
    rows = np.empty((len(inputs), n_inputs + width))
    nothing = np.empty(0)
    fed_back = (nothing, readout) if previous is None else (previous, nothing)
    _run(*links, drive, inputs, *fed_back, output, aligned_zeros(2, width), np.zeros(LANES), rows)
    return rows[:, : n_inputs + n_units]


@kernel
def _run(
    starts: Indices,
    sources: Indices,
    weights: Vector,
    drive: Matrix,
    inputs: Strided,
    previous: Vector,
    readout: Vector,
    output: int,
    states: OutMatrix,
    own_output: OutVector,
    rows: OutMatrix,
) -> None:
    n_inputs = inputs.shape[1]
    for n in range(len(inputs)):
        old, new, row = states[n % 2], states[1 - n % 2], rows[n]
        y = previous[n] if len(previous) else own_output[0]
        for group in range(len(starts) - 1):
            unit = group * LANES
            driven = y * load(drive, (n_inputs, unit))
            for i in range(n_inputs):
                driven = fma(inputs[n, i], load(drive, (i, unit)), driven)
            for link in range(starts[group], starts[group + 1], LANES):
                driven = fma(load(weights, link), gather(sources, link, old), driven)
            store(new, unit, driven)
        apply(TANH, new)

        for i in range(n_inputs):
            row[i] = inputs[n, i]
        for unit in range(0, len(new), LANES):
            store(row, n_inputs + unit, load(new, unit))
        if len(readout):
            y = 0.0
            for i in range(len(readout)):
                y += readout[i] * row[i]
            own_output[0] = y
            apply(output, own_output)
