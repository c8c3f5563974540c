import warnings

import numpy as np
import pytest
import pywt
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from replicate import mallat
from replicate.models.mallat import mallat_past_only
from replicate.publish.taught import taught

pytestmark = pytest.mark.filterwarnings("error")

WALK = 3000 + 30 * np.random.default_rng(0).normal(size=1000).cumsum()
wavelets = st.sampled_from(["haar", "db2", "db4", "sym8", "coif3", "bior2.2", "db20"])
quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def pywt_bands(x, wavelet, levels):
    with warnings.catch_warnings(action="ignore"):  # that x is short for so many levels
        return pywt.mra(x, wavelet, levels, transform="dwt", mode="symmetric")


@pytest.mark.parametrize("length", [151, 947, 948])
def test_bands_match_pywt_and_sum_to_the_input(length):
    bands = mallat(WALK[:length])
    assert bands.shape == (7, length)
    assert_allclose(bands, pywt_bands(WALK[:length], "db4", 6), rtol=0, atol=1e-9)
    assert_allclose(bands.sum(axis=0), WALK[:length], rtol=1e-12)


@quick
@given(st.integers(1, 200), wavelets, st.integers(1, 8))
def test_any_length_wavelet_and_depth(length, wavelet, levels):
    x = WALK[:length]
    assert_allclose(mallat(x, wavelet, levels), pywt_bands(x, wavelet, levels), rtol=0, atol=1e-9)


@quick
@given(st.integers(1, 200), st.sampled_from(["haar", "db2", "db4", "sym8"]), st.integers(1, 8))
def test_bands_match_the_chapters_plain_code(length, wavelet, levels):
    x, h = WALK[:length], np.array(pywt.Wavelet(wavelet).dec_lo)
    plain = taught("wavelet").wavelet_bands(x, h, levels)
    assert_allclose(mallat(x, wavelet, levels), plain, rtol=0, atol=1e-9)


def test_the_smooth_band_is_built_from_matlabs_coefficients():
    x = [
        -2.2426849541854055,
        1.150035724719818,
        0.9919460223426778,
        0.9533241281124304,
        -2.0212548201949705,
    ]
    matlab = [-1.9721275789745487, -0.02214062704916664, 1.0850620640836934, -2.5816892308450496]
    assert_allclose(mallat(x, "db2", 1)[0], pywt.idwt(matlab, None, "db2")[:5], atol=1e-11)


@quick
@given(wavelets, st.integers(1, 7), st.integers(1, 40), st.lists(st.integers(0, 300), min_size=1))
def test_past_only_is_the_edge_of_each_prefix_in_any_order(wavelet, levels, width, extras):
    ends = [width + extra for extra in extras]
    expected = [mallat(WALK[:end], wavelet, levels)[:, -width:] for end in ends]
    assert_array_equal(mallat_past_only(WALK, wavelet, levels, ends, width), expected)


def test_past_only_ignores_the_future_and_the_whole_series_does_not():
    changed, ends = np.append(WALK[:900], -WALK[900:]), range(5, 1001)
    one, other = (mallat_past_only(x, "db4", 6, ends, 5) for x in (WALK, changed))
    assert_array_equal(one[: ends.index(901)], other[: ends.index(901)])
    assert (one[ends.index(901)] != other[ends.index(901)]).any()
    assert (mallat(WALK)[:, 899] != mallat(changed)[:, 899]).all()


def test_no_ends_give_no_rows():
    assert mallat_past_only(WALK, "db4", 6, [], 5).shape == (0, 7, 5)


@pytest.mark.parametrize("ends", [[4], [1001], [-1], [10.5], [[10]]])
def test_bad_ends_are_refused(ends):
    with pytest.raises(ValueError, match="ends must be"):
        mallat_past_only(WALK, "db4", 6, ends, 5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "one or more"),
        (([[1, 2]],), "vector"),
        (([1, np.nan],), "position 1"),
        ((WALK, "morl"), "not a discrete wavelet"),
        ((WALK, "db4", 0), "levels"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        mallat(*arguments)
