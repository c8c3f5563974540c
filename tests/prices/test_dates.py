import re

import numpy as np
import pandas as pd
import pytest

from replicate.errors import ReplicateError
from replicate.prices.dates import parse_dates, parse_times


def dates(*cells, order=None):
    return list(pd.DatetimeIndex(parse_dates(list(cells), np.arange(len(cells)) + 2, order)))


def stamps(*days):
    return [pd.Timestamp(day) for day in days]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-02-01", "2024/2/1", "2024.02.01", "20240201", "2024年2月1日", "2024-02-01,四",
        "1 Feb 2024", "01-FEB-24", "February 1, 2024", "Thu, Feb 1st 2024", "1 февраля 2024 г.",
        "2024-02", "45323", "1706745600", "1706745600000", "2024-02-01 00:00:00-05:00",
        "2024-02-01T00:00:00.000Z", "2024-02-01 12:00 AM",
    ],
)  # fmt: skip
def test_spellings_of_one_day(cell):
    assert dates(cell) == stamps("2024-02-01")


@pytest.mark.parametrize(
    "cell", ["2024-02-01 1:30 PM", "2024-02-01T13:30:00+08:00", "202402011330", "45323.5625"]
)
def test_the_time_is_the_one_on_the_files_clock(cell):
    assert dates(cell) == stamps("2024-02-01 13:30")


def test_one_day_past_the_twelfth_settles_the_order():
    assert dates("01/02/2024", "13/02/2024") == stamps("2024-02-01", "2024-02-13")
    assert dates("01/02/2024", "02/13/2024") == stamps("2024-01-02", "2024-02-13")


@pytest.mark.parametrize(
    "cells",
    [
        ["01/02/2024", "01/03/2024"],
        ["01.02.2024", "02.02.2024"],
        ["01/11/2024", "01/12/2024", "02/01/2024"],  # in sequence only if the month is first
        ["13/01/24", "14/01/24"],
        ["201029", "201030", "201102"],  # also in sequence as 1929, 1930 and 2002
        ["13/01/24", "13/02/24", "14/01/24"],  # day first, and sorted as text
    ],
)
def test_an_order_that_the_file_does_not_settle_is_never_guessed(cells):
    with pytest.raises(ReplicateError, match=re.escape("--date-order dmy|mdy|ymd")):
        dates(*cells)


@pytest.mark.parametrize(
    ("order", "day"), [("dmy", "2003-02-01"), ("mdy", "2003-01-02"), ("ymd", "2001-02-03")]
)
def test_the_option_settles_it(order, day):
    assert dates("01/02/03", order=order) == stamps(day)


def test_the_sequence_shows_where_a_two_digit_year_stands():
    assert dates("201008", "201009", "201102") == stamps("2020-10-08", "2020-10-09", "2020-11-02")
    assert dates("24.01.20", "25.01.20", "03.02.20")[-1] == pd.Timestamp("2020-02-03")


def test_a_two_digit_year_is_not_in_the_future():
    assert dates("1/15/62") == stamps("1962-01-15")


def test_orders_are_not_mixed_or_overruled():
    with pytest.raises(ReplicateError, match="row 4: '02/15/2024' is not a date in the order dmy"):
        dates("13/02/2024", "14/02/2024", "02/15/2024")
    with pytest.raises(ReplicateError, match=r"row 2: .* in the order mdy"):
        dates("13/02/2024", order="mdy")
    with pytest.raises(ReplicateError, match="'dym' is not a date order"):
        dates("2024-01-01", order="dym")


@pytest.mark.parametrize("cell", ["2023-02-29", "2024-01-00", "9999-01-01", "2024-01-01 10:61"])
def test_impossible_dates_are_refused(cell):
    with pytest.raises(ReplicateError, match="is not a date"):
        dates(cell)


@pytest.mark.parametrize(
    "cells", [["9:35", "15:00"], ["0935", "1500"], ["93500", "150000"], ["9:35 AM", "3:00 PM"]]
)
def test_times_of_day(cells):
    assert list(parse_times(cells, np.arange(2)) / np.timedelta64(1, "m")) == [575, 900]


def test_a_time_that_is_not_one_is_refused():
    with pytest.raises(ReplicateError, match="row 1: '25:00' is not a time"):
        parse_times(["9:35", "25:00"], np.arange(2))
