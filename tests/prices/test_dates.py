import re

import pandas as pd
import pytest

from replicate.errors import ReplicateError
from replicate.prices.read import inspect_prices, read_prices


def dates(*cells, order=None):
    """The date read for each cell, from a file with at least two bars."""
    rows = [f"{cell}\t{close}\n" for close, cell in enumerate(cells, 1)]
    filler = "" if len(cells) > 1 else "1999-12-31\t99\n"
    prices = read_prices("".join(["Date\tClose\n", *rows, filler]).encode(), date_order=order)
    return list(prices.sort_values("close").index[: len(cells)])


def times(*cells):
    rows = [f"2024-02-01,{cell},1\n" for cell in cells]
    return read_prices("".join(["Date,Time,Close\n", *rows]).encode()).index


def stamps(*days):
    return [pd.Timestamp(day) for day in days]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-02-01", "2024/2/1", "2024.02.01", "20240201", "2024年2月1日", "2024-02-01,四",
        "1 Feb 2024", "01-FEB-24", "February 1, 2024", "Thu, Feb 1st 2024", "1 февраля 2024 г.",
        "2024-02", "45323", "1706745600", "1706745600000", "2024-02-01 00:00:00-05:00",
        "2024-02-01T00:00:00.000Z", "2024-02-01 12:00 AM", "1706745600000000",
        "1706745600000000000", "1706745600.0", "20240201.0", "2024020100",
    ],
)  # fmt: skip
def test_spellings_of_one_day(cell):
    assert dates(cell) == stamps("2024-02-01")


@pytest.mark.parametrize(
    "cell",
    [
        "2024-02-01 1:30 PM",
        "2024-02-01T13:30:00+08:00",
        "202402011330",
        "20240201 133000",
        "01-Feb-2024 13:30 GMT-0500",
        "45323.5625",
    ],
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
    assert [at.hour * 60 + at.minute for at in times(*cells)] == [575, 900]


def test_a_time_that_is_not_one_is_refused():
    with pytest.raises(ReplicateError, match="row 3: '25:00' is not a time"):
        times("9:35", "25:00")


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_unix_times_keep_their_unit_around_1970(unit):
    days = pd.DatetimeIndex(["1962-01-02", "1970-01-02", "1972-06-01", "2024-02-01"])
    assert dates(*days.as_unit(unit).asi8) == list(days)


def test_joined_files_can_mix_unix_units():
    assert dates("1706745600000", "1706832000000000") == stamps("2024-02-01", "2024-02-02")


def test_a_packed_date_may_have_lost_its_leading_zero():
    assert dates("91231", "100104", order="ymd") == stamps("2009-12-31", "2010-01-04")


def test_a_mistyped_packed_date_does_not_make_unix_times_of_the_rest():
    with pytest.raises(ReplicateError, match="row 3: '202402022' is not a date"):
        dates("20240201", "202402022", "20240205")


@pytest.mark.parametrize("as_frame", [False, True])
def test_a_clock_that_goes_back_gives_utc_and_says_so(as_frame):
    hours = pd.date_range("2023-11-05", periods=4, freq="h", tz="America/New_York", name="Date")
    frame = pd.DataFrame({"Close": [1, 2, 3, 4]}, hours)
    reading = inspect_prices(frame if as_frame else frame.to_csv().encode())
    assert list(reading.prices["close"]) == [1, 2, 3, 4]
    assert list(reading.prices.index.hour) == [4, 5, 6, 7]
    assert list(map(str, reading.left_out)) == [
        "times are in UTC, as the clock goes back on 2023-11-05"
    ]


def test_daily_bars_keep_their_days_across_a_change_of_clock():
    cells = ["2023-10-27 00:00:00+02:00", "2023-10-30 00:00:00+01:00"]
    assert dates(*cells) == stamps("2023-10-27", "2023-10-30")


def test_a_run_of_months_is_not_read_as_days():
    months = pd.date_range("2001-01", "2010-12", freq="MS")
    assert dates(*months.strftime("%Y%m")) == list(months)
    firsts = pd.date_range("2019-01", "2020-12", freq="MS")
    assert dates(*firsts.strftime("%y%m%d"), order="ymd") == list(firsts)
