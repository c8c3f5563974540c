"""Mallat's algorithm: halve a signal again and again, then rebuild each band to full length.

The signal is mirrored at both ends. Moving its end therefore changes only the last few
coefficients of each level, and only those are computed again.
"""

import numpy as np

from replicate.kernels.compiled import (
    Floats,
    Indices,
    Integers,
    Matrix,
    OutCube,
    OutIndices,
    OutMatrix,
    OutVector,
    Vector,
    inlined,
    kernel,
)
from replicate.kernels.lanes import (
    LANES,
    fma,
    interleave,
    item,
    load,
    load_pair,
    spread,
    store,
    unzip,
)


def band_edges(x: Floats, filters: Floats, levels: int, ends: Integers, width: int) -> Floats:
    """For each end, the last ``width`` values of each band of ``x[:end]``, coarsest first.

    ``filters`` holds the low and the high pass for analysis, then those for synthesis.
    """
    taps = filters.shape[1]
    longest = int(ends.max())
    # Each level's place in the buffers, with a margin on both sides for the mirror image and
    # for lanes that run past the end.
    margin, starts = taps + 2 * LANES, [taps]
    for _ in range(levels + 1):
        starts.append(starts[-1] + longest + margin + taps)
        longest = (longest + taps - 1) // 2
    coefficients = np.zeros((3, starts[-1]))
    bands = np.empty((len(ends), levels + 1, width))
    _band_edges(
        x, filters, ends, np.array(starts), np.empty(levels + 1, np.int64), coefficients, bands
    )
    return bands


@inlined
def _mirror(signal: OutVector, at: int, n: int, reach: int) -> None:
    """Extend the ``n`` values from ``signal[at]`` by ``reach`` on both sides."""
    for k in range(reach):  # outwards, so that a short signal is mirrored repeatedly
        signal[at + n + k] = signal[at + n - 1 - k]
        signal[at - 1 - k] = signal[at + k]


@inlined
def _analyse(
    filters: Matrix, smooth: OutVector, detail: OutVector, at: int, to: int, first: int, stop: int
) -> None:
    """Coefficients ``first:stop`` of the signal from ``smooth[at]``, written from ``to``."""
    taps = filters.shape[1]
    for i in range(first, stop, LANES):
        low = high = spread(0.0)
        for k in range(0, taps, 2):
            even, odd = unzip(load_pair(smooth, at + 2 * i - k))
            low = fma(filters[0, k + 1], even, fma(filters[0, k], odd, low))
            high = fma(filters[1, k + 1], even, fma(filters[1, k], odd, high))
        store(smooth, to + i, low)
        store(detail, to + i, high)


@inlined
def _synthesise(
    taps: Vector, coarse: Vector, at: int, fine: OutVector, to: int, first: int, stop: int
) -> None:
    """Values ``first:stop`` of the level above the coefficients from ``coarse[at]``."""
    half = len(taps) // 2
    for i in range(first // 2, (stop + 1) // 2, LANES):
        even = odd = spread(0.0)
        for k in range(half):
            coefficients = load(coarse, at + i + half - 1 - k)
            even = fma(item(taps, 2 * k), coefficients, even)
            odd = fma(item(taps, 2 * k + 1), coefficients, odd)
        store(fine, to + 2 * i, interleave(even, odd))


@kernel
def _band_edges(
    x: Vector,
    filters: Matrix,
    ends: Indices,
    starts: Indices,
    lengths: OutIndices,
    coefficients: OutMatrix,
    bands: OutCube,
) -> None:
    smooth, detail, rebuilt = coefficients[0], coefficients[1], coefficients[2]
    taps, levels, width = filters.shape[1], len(lengths) - 1, bands.shape[2]
    last_end = 0
    for e in range(len(ends)):
        end = lengths[0] = ends[e]
        unchanged = min(end, last_end)
        for i in range(unchanged, end):
            smooth[starts[0] + i] = x[i]
        for level in range(levels):
            at, n = starts[level], lengths[level]
            _mirror(smooth, at, n, taps - 1)
            stop = lengths[level + 1] = (n + taps - 1) // 2
            # Below a filter's length, the mirror image on the left has changed as well.
            unchanged = unchanged // 2 if unchanged >= taps else 0
            _analyse(filters, smooth, detail, at, starts[level + 1], unchanged, stop)
        last_end = end

        # A band is one level's coefficients, taken back up with nothing from any other level.
        for band in range(levels + 1):
            source, taps_up = (detail, filters[3]) if band else (smooth, filters[2])
            for level in range(min(levels, levels + 1 - band) - 1, -1, -1):
                at, to, first = starts[level + 1], starts[level], (end - width) >> level
                _synthesise(taps_up, source, at, rebuilt, to, first, lengths[level])
                source, taps_up = rebuilt, filters[2]
            edge = rebuilt[starts[0] + end - width :]
            for i in range(width):
                bands[e, band, i] = edge[i]
