from fractions import Fraction

import numba
import numpy as np
import pytest

from replicate.kernels.blocks import to_blocks, to_rows
from replicate.kernels.lanes import (
    BLOCK,
    LANES,
    aligned_zeros,
    fma,
    gather,
    interleave,
    load,
    load_pair,
    store,
    total,
    unzip,
)


def test_only_fma_fuses():
    @numba.njit
    def both(a, b, c, result):
        store(result, (0, 0), fma(load(a, 0), load(b, 0), load(c, 0)))
        store(result, (1, 0), load(a, 0) * load(b, 0) + load(c, 0))

    a, b = np.random.default_rng(0).random((2, LANES))
    c, result = -a * b, np.empty((2, LANES))
    both(a, b, c, result)
    exact = [
        float(Fraction(x) * Fraction(y) + Fraction(z)) for x, y, z in zip(a, b, c, strict=True)
    ]
    assert all(exact)
    assert result.tolist() == [exact, [0] * LANES]


def test_total_adds_in_its_stated_order():
    compiled = numba.njit(lambda x: total(load(x, 0)))
    for x in np.random.default_rng(0).normal(size=(50, LANES)):
        assert compiled(x) == ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]))


def test_lanes_are_rearranged():
    @numba.njit
    def rearrange(x, places, swapped, gathered):
        even, odd = unzip(load_pair(x, 0))
        store(swapped, 0, interleave(odd, even))
        store(gathered, 0, gather(places, 1, x))

    x, places = np.arange(2.0**16), np.array([9, 65535, 0, 40000, 3, 3, 256, 32768, 1], np.uint16)
    swapped, gathered = np.empty(2 * LANES), np.empty(LANES)
    rearrange(x, places, swapped, gathered)
    assert swapped.tolist() == [i ^ 1 for i in range(2 * LANES)]
    assert gathered.tolist() == places[1:].tolist()


def test_aligned_zeros_start_on_a_cache_line():
    arrays = [aligned_zeros(n, 3) for n in range(1, 30)]
    assert {array.ctypes.data % 64 for array in arrays} == {0}


@pytest.mark.parametrize("n_rows", [1, BLOCK - 1, BLOCK, BLOCK + 1])
def test_blocks_round_trip(n_rows):
    rows = np.random.default_rng(0).random((n_rows, 3))
    np.testing.assert_array_equal(to_rows(to_blocks(rows), n_rows), rows)
