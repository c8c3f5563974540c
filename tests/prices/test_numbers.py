import numpy as np
import pytest

from replicate.errors import ReplicateError
from replicate.prices.numbers import parse_numbers


def closes(cells, others=None, **options):
    columns = {"close": cells} | ({"open": others} if others else {})
    return list(parse_numbers(columns, np.arange(len(cells)) + 2, **options)["close"])


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1\xa0234,5 ₽", 1234.5), ("1'234.5", 1234.5),
        ("1,23,456.5", 123456.5), ("1,234,567", 1234567), ("1.234.567", 1234567),
        ("0.123", 0.123), ("1234,567", 1234.567), ("3.4E+11", 3.4e11), ("$12.5", 12.5),
        ("12.5 USD", 12.5), ("４．５", 4.5), ("−2.01", -2.01), ("434.04M", 434_040_000),
        ("1,5 млрд", 1.5e9), ("3.4万", 34_000), ("1.2亿", 1.2e8), ("2万亿", 2e12),
    ],
)  # fmt: skip
def test_spellings(cell, value):
    assert closes([cell]) == [value]


@pytest.mark.parametrize("cell", ["", " ", "null", "None", "N/A", "#DIV/0!", "--", "."])
def test_missing_values(cell):
    np.testing.assert_array_equal(closes(["1.5", cell]), [1.5, np.nan])


@pytest.mark.parametrize("cell", ["1.234", "1,234", "1,234K"])
def test_three_digits_after_the_only_mark_are_never_guessed(cell):
    with pytest.raises(ReplicateError, match=r"row 3: the close .* --decimal"):
        closes(["999", cell])


def test_what_settles_three_digits():
    assert closes(["1.234", "1.5"]) == [1.234, 1.5]
    assert closes(["1.234"], others=["1.5"]) == [1.234]
    assert closes(["1.234"], others=["1,5"]) == [1234]
    assert closes(["1.234"], comma_separated=True) == [1.234]
    assert closes(["1,234"], decimal=",") == [1.234]
    assert closes(["1,234"], decimal=".") == [1234]


def test_marks_that_contradict_are_refused():
    with pytest.raises(ReplicateError, match=r"mixed \(row 2.*row 3"):
        closes(["1.5", "1,5"])
    with pytest.raises(ReplicateError, match="does not fit"):
        closes(["1.5"], decimal=",")
