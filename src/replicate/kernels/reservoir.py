"""An echo state network's reservoir: x(n) = tanh(W_in u(n) + W x(n-1) + w_back y(n-1))."""

from typing import Annotated, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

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
from replicate.kernels.elementary import apply, tanh
from replicate.kernels.lanes import (
    BLOCK,
    LANES,
    aligned_zeros,
    fma,
    gather,
    item,
    load,
    load_block,
    padded,
    store,
)

# Two bytes for the unit that a link comes from keep a large reservoir in the CPU's cache.
Sources = Annotated[NDArray[np.uint16], types.Array(types.uint16, 1, "C", readonly=True)]
MOST_UNITS = 2**16


class Links(NamedTuple):
    """The non-zero entries of W, dealt out to groups of ``LANES`` units.

    Group g owns ``starts[g]:starts[g + 1]``. Each run of ``LANES`` entries there holds one link
    into every unit of the group, with weight zero for a unit that has no more.
    """

    starts: Integers
    sources: NDArray[np.uint16]
    weights: Floats


def pack_links(matrix: Floats) -> Links:
    """``matrix[unit, source]`` as ``Links``."""
    units, sources = np.nonzero(matrix)
    counts = np.bincount(units, minlength=padded(len(matrix)))
    starts = np.append(0, np.cumsum(counts.reshape(-1, LANES).max(axis=1) * LANES))
    turn = np.arange(len(units)) - np.searchsorted(units, units)
    places = starts[units // LANES] + turn * LANES + units % LANES
    links = Links(starts, np.zeros(starts[-1], dtype=np.uint16), aligned_zeros(starts[-1]))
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
    drive = aligned_zeros(n_inputs + 1, padded(n_units, BLOCK))
    drive[:-1, :n_units], drive[-1, :n_units] = input_weights.T, feedback_weights
    # Lanes that run past a row's end land in later rows, before those are written.
    rows = np.empty((len(inputs) + LANES, n_inputs + n_units))
    nothing = np.empty(0)
    fed_back = (nothing, readout) if previous is None else (previous, nothing)
    states = aligned_zeros(2, drive.shape[1])
    _run(*links, drive, inputs, *fed_back, output, states, np.zeros(LANES), rows)
    return rows[: len(inputs)]


@kernel
def _run(
    starts: Indices,
    sources: Sources,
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
        for unit in range(0, len(new), BLOCK):
            driven = y * load_block(drive, (n_inputs, unit))
            for i in range(n_inputs):
                driven = fma(item(inputs, (n, i)), load_block(drive, (i, unit)), driven)
            store(new, unit, driven)
        for group in range(len(starts) - 1):
            weighted = load(new, group * LANES)
            for link in range(starts[group], starts[group + 1], LANES):
                weighted = fma(load(weights, link), gather(sources, link, old), weighted)
            store(new, group * LANES, weighted)
        for unit in range(0, len(new), BLOCK):
            store(new, unit, tanh(load_block(new, unit)))

        for i in range(n_inputs):
            row[i] = inputs[n, i]
        for unit in range(0, len(row) - n_inputs, LANES):
            store(row, n_inputs + unit, load(new, unit))
        if len(readout):
            y = 0.0
            for i in range(len(readout)):
                y += readout[i] * row[i]
            own_output[0] = y
            apply(output, own_output)
