"""Several series, other names, DataFrames, and the options that choose among them."""

import io
from datetime import date

import pandas as pd
import pytest

from replicate.errors import ReplicateError
from replicate.prices.read import inspect_prices, read_prices, read_series

DAYS = pd.DatetimeIndex(["2024-01-12", "2024-01-15", "2024-01-16"], name="date").as_unit("ns")
ONE = pd.DataFrame({"close": [1.125, 1.5, 1.25], "volume": [10.0, 0, 30]}, DAYS)
BOTH = {"000599": ONE, "NA": ONE * 2}
BY_TICKER = pd.concat(BOTH, axis=1, names=["Ticker", "Price"], sort=False)
LONG = pd.concat(BOTH, names=["Symbol"])
TWO_SERIES = {
    "ticker over price": BY_TICKER,
    "price over ticker": BY_TICKER.swaplevel(axis=1).sort_index(axis=1),
    "prefixed": BY_TICKER.set_axis([f"{t}.{c}" for t, c in BY_TICKER], axis=1),
    "suffixed": BY_TICKER.set_axis([f"{c}_{t}" for t, c in BY_TICKER], axis=1),
    "long": LONG,
    "long by date": LONG.swaplevel().sort_index(),
    "long under Name": LONG.rename_axis(["Name", "date"]),
}


def as_workbook(frame, **how):
    frame.to_excel(saved := io.BytesIO(), **how)
    return saved.getvalue()


def assert_series(source, expected, **options):
    found = read_series(source, **options)
    assert list(found) == list(expected)
    for name, reading in found.items():
        pd.testing.assert_frame_equal(reading.prices, expected[name], check_exact=True)


@pytest.mark.parametrize("kind", TWO_SERIES)
def test_two_tickers_in_a_frame_a_text_file_and_a_workbook(kind):
    frame = TWO_SERIES[kind]
    workbook = as_workbook(frame, merge_cells="columns")
    for source in (frame, frame.reset_index(), frame.to_csv().encode(), workbook):
        assert_series(source, BOTH)


def test_closes_under_their_tickers_even_if_one_is_named_like_a_price():
    closes = {name: ONE[["close"]] * times for times, name in enumerate(["600000", "LOW", "Y"], 1)}
    wide = pd.DataFrame({name: table["close"] for name, table in closes.items()})
    assert_series(wide.to_csv().encode(), closes)


def test_nixtlas_columns():
    frame = LONG.reset_index().set_axis(["unique_id", "ds", "y", "volume"], axis=1)
    assert_series(frame, BOTH)
    assert_series(frame.assign(unique_id=1)[:3], {"prices": ONE})


def test_a_company_that_changes_its_name_is_one_series():
    assert_series(ONE.assign(Name=["Old", "New", "New"]), {"prices": ONE})


def test_a_ticker_with_no_prices_is_reported_and_stops_no_other():
    [(name, reading)] = read_series(pd.DataFrame({"A": ONE["close"], "B": float("nan")})).items()
    assert name == "A"
    assert "the series 'B' has too few rows" in str(reading.left_out[0])


def test_a_refusal_names_its_ticker():
    with pytest.raises(ReplicateError, match=r"^'B': row 1: the close is -1"):
        read_series(pd.DataFrame({"A": ONE["close"], "B": -1.0}))


ONE_SERIES = {
    "date column": ONE.reset_index(),
    "date column under any name": ONE.rename_axis("when").reset_index().iloc[:, ::-1],
    "dates as text": ONE.set_axis(DAYS.strftime("%Y-%m-%d").rename(None)),
    "date objects": ONE.set_axis(DAYS.date),
    "packed dates": ONE.set_axis(DAYS.strftime("%Y%m%d").astype(int)),
    "periods": ONE.to_period("D"),
    "time zone": ONE.tz_localize("Asia/Shanghai"),
    "nullable": ONE.convert_dtypes(),
    "objects": ONE.astype(object),
    "one ticker over price": pd.concat({"A": ONE}, axis=1),
    "price over one ticker": pd.concat({"A": ONE}, axis=1).swaplevel(axis=1),
    "prefixed": ONE.add_prefix("BRK.B."),
    "other volume name": ONE.rename(columns={"volume": "Total Trade Quantity"}),
    "features named like dates": ONE.rename_axis(None).assign(day=[4, 0, 1], time=[0, 1, 2]),
}


@pytest.mark.parametrize("kind", ONE_SERIES)
def test_frames_of_one_series(kind):
    before = ONE_SERIES[kind].copy()
    assert_series(ONE_SERIES[kind], {"prices": ONE})
    pd.testing.assert_frame_equal(ONE_SERIES[kind], before)


@pytest.mark.parametrize("header", ["DATE,ACME500", "Tag,Kurs", ",0"])
def test_one_value_column_under_any_name(header):
    text = f"{header}\n2024-01-12,1.125\n2024-01-14,.\n2024-01-15,1.5\n2024-01-16,1.25\n"
    assert_series(text.encode(), {"prices": ONE[["close"]]})


def test_a_series_is_its_closes():
    assert_series(ONE["close"].rename("anything"), {"prices": ONE[["close"]]})


def test_with_no_header_a_closing_time_shows_where_the_volume_is():
    rows = [f"{at},2,4,1,3,77,{at + 999},231,5\n" for at in DAYS.as_unit("us").asi8]
    assert list(read_prices("".join(rows).encode())["volume"]) == [77] * 3


OTHERS = pd.DataFrame(
    {
        "Mood": [0.5, None, -1.5],
        "count": [1, 2, 3],
        "news": ["Doë Sâdé-Façdäbô", "b", "c"],
        "sector": ["007", "007", "010"],
        "halted": [True, False, False],
        "filed": DAYS,
        "split": ["train", "train", "test"],
    },
    DAYS,
)


def test_other_columns_keep_their_names_and_types():
    frame = ONE.join(OTHERS)[::-1]
    german = frame.to_csv(sep=";", decimal=",", quoting=1).encode()
    for source in (frame, frame.to_csv().encode(), german):
        pd.testing.assert_frame_equal(inspect_prices(source).joined(), ONE.join(OTHERS))
    others = inspect_prices(as_workbook(frame)).others
    pd.testing.assert_frame_equal(others.astype({"filed": "M8[ns]"}), OTHERS)


def test_a_frames_other_columns_are_not_guessed_again():
    others = pd.DataFrame({0: ["1", "2", "3"], "kind": pd.Categorical(list("aab"))}, DAYS)
    assert inspect_prices(ONE.join(others)).others.equals(others)


@pytest.mark.parametrize(
    "columns",
    [
        "date=t,close=Bid, last,volume=n",
        {"date": "T", "close": "column 3", "volume": "N"},
    ],
)
def test_columns_can_be_named(columns):
    frame = ONE.set_axis(["Bid, last", "n"], axis=1).set_axis(DAYS.asi8).rename_axis("t")
    frame.insert(0, "close", 9.0)
    reading = inspect_prices(frame.to_csv().encode(), columns=columns)
    pd.testing.assert_frame_equal(reading.prices, ONE)
    assert list(reading.joined()) == ["close", "volume", "close_other"]


def test_columns_can_be_named_by_position_where_there_is_no_header():
    content = ONE.to_csv(header=False).encode()
    assert_series(content, {"prices": ONE}, columns="close=column 2,volume=column 3")


def test_the_end_includes_its_days_bars_and_comes_before_the_checks():
    closes = pd.Series(
        [-1, 1, 2, 3, 4, -37], pd.date_range("2020-04-17 18:00", periods=6, freq="12h")
    )
    assert list(read_prices(closes, start="2020-04-18", end=date(2020, 4, 19))["close"]) == [
        1,
        2,
        3,
        4,
    ]
    with pytest.raises(ReplicateError, match=r"row 6: .* -37 on 2020-04-20 .* --start or --end"):
        read_prices(closes, start="2020-04-18", end=None)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dayfirst": True}, "'dayfirst' is not an option"),
        ({"columns": "close=NAV"}, "has no column 'NAV' for the close"),
        ({"columns": "colse=x"}, "write --columns as"),
        ({"columns": "close"}, "write --columns as"),
        ({"start": "01/02/2024"}, "write it as YYYY-MM-DD"),
        ({"start": "2024-02-01", "end": "2024-01-01"}, "is after the end"),
        ({"start": "2025-01-01"}, "its dates run from 2024-01-12 to 2024-01-16"),
        ({"encoding": "utf-9"}, "is not 'utf-9' text"),
    ],
)
def test_an_option_that_cannot_be_met_is_refused(options, cause):
    with pytest.raises(ReplicateError, match=cause):
        read_prices(ONE.to_csv().encode(), **options)


@pytest.mark.parametrize("source", [[1, 2], pd.DataFrame(), pd.Series([1.0, 2.0]), ONE[:0]])
def test_what_holds_no_dated_prices_is_refused(source):
    with pytest.raises(ReplicateError):
        read_prices(source)


@pytest.mark.parametrize("label", ["High (t+1)", "High [next day]"])
def test_a_readers_own_column_is_not_taken_for_a_price(label):
    table = ONE.assign(**{label: 9.0, "High": 2.0})
    assert list(read_prices(table.to_csv().encode())["high"]) == [2, 2, 2]
    assert "high" not in read_prices(ONE.assign(**{"High (t+1)": 9.0}))


def test_a_column_that_numbers_the_rows_names_no_series():
    repeated = ONE.iloc[[0, 1, 1, 2]].reset_index().reset_index()
    assert_series(repeated.to_csv(index=False).encode(), {"prices": ONE})
