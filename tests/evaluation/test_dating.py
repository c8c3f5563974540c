import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replicate.evaluation.dating import Placing, in_prices, match, stacked

SPANS = (1, 5)
TARGETS = {
    "close": lambda t: t.close,
    "high": lambda t: t.high,
    "log": lambda t: np.log(t.close),
    "return": lambda t: t.close.pct_change(),
    "log return over 5": lambda t: np.log(t.close).diff(5),
    "difference": lambda t: t.close.diff(),
}


def in_turn(bars, count):
    return [Placing(bars.index.to_numpy(), np.arange(count, dtype=float))]


@settings(max_examples=60)
@given(
    name=st.sampled_from(list(TARGETS)),
    seed=st.integers(0, 1000),
    start=st.integers(5, 300),
    count=st.integers(25, 100),
    scale=st.sampled_from([1, 1e-3, 40]),
    precision=st.sampled_from(["f4", "f8"]),
)
def test_a_scaled_stretch_is_dated_and_turned_back(
    walk, name, seed, start, count, scale, precision
):
    bars, rows = stacked({"x": walk(seed=seed)}), np.arange(start, start + count)
    true = TARGETS[name](bars).to_numpy()[rows]
    actual = (scale * (true - true.min())).astype(precision).astype(float)
    found = match(actual, bars, in_turn(bars, count), SPANS)
    assert list(found.rows) == list(rows)
    column = "high" if name == "high" else "close"
    assert in_prices(actual, actual, found, bars) == pytest.approx(bars[column][rows], rel=1e-5)


@pytest.mark.parametrize("ahead", SPANS)
def test_directions_are_dated_though_the_last_are_made_up(walk, ahead):
    bars = stacked({"x": walk()})
    labels = np.where(bars.close.shift(-ahead) > bars.close, 1.0, -1.0)[300:]
    found = match(labels, bars, in_turn(bars, 100), SPANS)
    assert list(found.rows) == [*range(300 + ahead, 400), *[-1] * ahead]


@settings(max_examples=40)
@given(seed=st.integers(1, 1000), count=st.integers(1, 100), name=st.sampled_from(list(TARGETS)))
def test_values_from_other_prices_get_no_dates(walk, seed, count, name):
    bars, other = stacked({"x": walk()}), TARGETS[name](walk(seed=seed)).to_numpy()[-count:]
    for actual in (other, (other > np.median(other)) * 1.0):
        assert match(actual, bars, in_turn(bars, count), SPANS) is None
