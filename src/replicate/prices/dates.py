"""Dates and times as files spell them.

Cells are grouped by their shape, which is the text with every digit made 0. A column has few
shapes, so each is matched once and its digits are then read by position, a whole group at a time.
"""

import re
from collections.abc import Iterator
from datetime import date
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from replicate.errors import ReplicateError
from replicate.prices.cells import as_lines, quoted

Integers = NDArray[np.int64]
Stamps = NDArray[np.datetime64]

ORDERS = ["dmy", "mdy", "ymd"]
ORDER_OPTION = "--date-order dmy|mdy|ymd (date_order= in Python)"
FIRST_YEAR, LAST_YEAR = 1700, 2200
MONTH_NAMES = [
    "jan|янв", "feb|фев", "mar|мар", "apr|апр", "may|ма[йя]", "jun|июн",
    "jul|июл", "aug|авг", "sep|сен", "oct|окт", "nov|ноя", "dec|дек",
]  # fmt: skip

_MONTH = rf"(?P<name>{'|'.join(MONTH_NAMES)})[a-zа-я]{{0,6}}\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}|(?:星期|周)?[一二三四五六日天]"
_CLOCK = (
    r"(?P<hour>00?):(?P<minute>00)(?::(?P<second>00)(?:[.,](?P<fraction>0{1,9}))?)?"
    r"\s?(?P<half>[ap]m)?\s?(?:z|utc|gmt|[a-z]{1,2}[sd]?t)?\s?(?:[+-]00:?(?:00)?)?"
)
_DAYS = [
    r"(?P<year>0000)\s?[-/.年]\s?(?P<month>00?)\s?[-/.月]\s?(?P<day>00?)日?",
    r"(?P<year>0000)[-/年](?P<month>00?)月?",
    r"(?P<a>00?)[-/. ](?P<b>00?)[-/. ](?P<c>0000|00)",
    rf"(?P<day>00?)(?:st|nd|rd|th)?[-/. ]?{_MONTH}[-/, ]*(?P<year>0000|00)(?: г\.?)?",
    rf"{_MONTH}[-/ ](?P<day>00?)(?:st|nd|rd|th)?[-/, ]+(?P<year>0000|00)",
    rf"(?P<year>0000)[-/ ]{_MONTH}[-/ ](?P<day>00?)",
    rf"{_MONTH}[- ](?P<year>0000)",
    r"(?P<packed>0{8}|0{6})(?:\.0)?",
    r"(?P<year>0000)(?P<month>00)(?P<day>00)[t ]?(?P<hour0>00)(?P<minute0>00)(?P<second0>00)?",
    r"(?P<serial>0{5})(?:\.(?P<part>0{1,15}))?",
    r"(?P<unix>0{9,10})(?:000|\.0)?",
]
_DATES = [
    re.compile(
        rf"[\s']*(?:(?:{_WEEKDAY}),? )?{day}(?:[, ]*(?:{_WEEKDAY}))?(?:(?:t|,? +){_CLOCK})?\s*",
        re.IGNORECASE,
    )
    for day in _DAYS
]
_TIME = re.compile(rf"\s*{_CLOCK}\s*", re.IGNORECASE)
_TO_SHAPE = str.maketrans("123456789\xa0\u202f", "000000000  ")
_NO_DATE = np.datetime64("NaT", "ns")


def is_date(cell: str) -> bool:
    """Whether the cell is written like a date, be it a possible one or not."""
    return _match_date(cell.translate(_TO_SHAPE)) is not None


def are_dates(cells: list[str]) -> NDArray[np.bool_]:
    """`is_date` for a whole column."""
    codes, shapes = _shapes(cells)
    return np.array([_match_date(shape) is not None for shape in shapes], bool)[codes]


def parse_dates(cells: list[str], rows: Integers, order: str | None = None) -> Stamps:
    """The moments that cells which pass `is_date` stand for, as the local clock showed them."""
    if order is not None and order not in ORDERS:
        raise ReplicateError(f"{order!r} is not a date order; use {ORDER_OPTION}")
    orders = [order] if order else ORDERS
    readings: dict[str, Stamps] = {each: np.full(len(cells), _NO_DATE) for each in orders}
    for shape, members, digits in _groups(cells):
        match = _match_date(shape)
        assert match is not None
        fields = _fields(match, digits)
        clock = _clock(match, fields)
        if fields.keys() & {"a", "packed"}:
            for each, stamps in readings.items():
                stamps[members] = _ordered_days(match, fields, each) + clock
        else:
            settled = _plain_days(match, fields) + clock
            for stamps in readings.values():
                stamps[members] = settled
    return _only_reading(readings, cells, rows)


def parse_times(cells: list[str], rows: Integers) -> NDArray[np.timedelta64]:
    """A column of times of day: 9:35, 09:35:00, 9:35 AM, 0935 or 093500."""
    # Spreadsheets drop the leading zeros of 093500, so only the longest cell tells it from 0935.
    with_seconds = max(len(cell.strip()) for cell in set(cells)) > 4
    times = np.full(len(cells), np.timedelta64("NaT", "ns"))
    for shape, members, digits in _groups(cells):
        if match := _TIME.fullmatch(shape):
            times[members] = _clock(match, _fields(match, digits))
        elif match := re.fullmatch(r"\s*(?P<packed>0{1,6})\s*", shape):
            packed = _fields(match, digits)["packed"] * (1 if with_seconds else 100)
            times[members] = _time_of_day(packed // 10_000, packed // 100 % 100, packed % 100)
    if (bad := np.isnat(times)).any():
        first = int(bad.argmax())
        raise ReplicateError(f"row {rows[first]}: {quoted(cells[first])} is not a time of day")
    return times


def _match_date(shape: str) -> re.Match[str] | None:
    if len(shape) > 60:
        return None
    return next(filter(None, (pattern.fullmatch(shape) for pattern in _DATES)), None)


def _shapes(cells: list[str]) -> tuple[Integers, list[str]]:
    shapes = as_lines(cells).translate(_TO_SHAPE).split("\n")
    codes, distinct = pd.factorize(np.array(shapes, dtype=object))
    return codes, list(distinct)


def _groups(cells: list[str]) -> Iterator[tuple[str, NDArray[np.bool_], NDArray[np.uint32]]]:
    """Each shape, which cells have it, and their characters as a matrix of digit values."""
    codes, shapes = _shapes(cells)
    for code, shape in enumerate(shapes):
        members = codes == code
        text = "".join(compress(cells, members.tolist()))
        characters = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        yield shape, members, characters.reshape(members.sum(), len(shape)) - ord("0")


def _fields(match: re.Match[str], digits: NDArray[np.uint32]) -> dict[str, Integers]:
    return {
        name.rstrip("0"): digits[:, slice(*match.span(name))] @ 10 ** np.arange(len(text))[::-1]
        for name, text in match.groupdict().items()
        if text and text.isdigit()
    }


def _clock(match: re.Match[str], fields: dict[str, Integers]) -> NDArray[np.timedelta64]:
    zero = np.zeros(1, np.int64)
    hour = fields.get("hour", zero)
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "pm" else 0)
    nanoseconds = fields.get("fraction", zero) * 10 ** (9 - len(match["fraction"] or ""))
    whole = _time_of_day(hour, fields.get("minute", zero), fields.get("second", zero))
    return whole + nanoseconds.astype("m8[ns]")


def _time_of_day(hour: Integers, minute: Integers, second: Integers) -> NDArray[np.timedelta64]:
    seconds = hour * 3600 + minute * 60 + second
    possible = (seconds <= 86_400) & (minute < 60) & (second < 60)
    return np.where(possible, seconds.astype("m8[s]"), np.timedelta64("NaT", "ns"))


def _plain_days(match: re.Match[str], fields: dict[str, Integers]) -> Stamps:
    if "unix" in fields:
        seconds = fields["unix"].astype("M8[s]")
        return np.where(seconds < np.datetime64(str(LAST_YEAR)), seconds, _NO_DATE)
    if "serial" in fields:
        days = fields["serial"] + fields.get("part", 0) / 10 ** len(match["part"] or "")
        return np.datetime64("1899-12-30", "ns") + np.rint(days * 86_400).astype("m8[s]")
    year = fields["year"] if len(match["year"]) == 4 else _with_century(fields["year"])
    month = fields["month"] if "month" in fields else np.full_like(year, _month(match["name"]))
    return _calendar_days(year, month, fields.get("day", np.ones_like(year)))


def _ordered_days(match: re.Match[str], fields: dict[str, Integers], order: str) -> Stamps:
    if "packed" in fields:
        long_year = len(match["packed"]) == 8
        last = 10_000 if long_year and order != "ymd" else 100
        packed = fields["packed"]
        parts = (packed // last // 100, packed // last % 100, packed % last)
    else:
        long_year = len(match["c"]) == 4
        parts = (fields["a"], fields["b"], fields["c"])
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    return _calendar_days(year if long_year else _with_century(year), month, day)


def _month(name: str) -> int:
    return 1 + [bool(re.match(each, name, re.IGNORECASE)) for each in MONTH_NAMES].index(True)


def _with_century(year: Integers) -> Integers:
    """Prices are not from the future, so 62 is 1962."""
    return year + np.where(year + 2000 > date.today().year + 1, 1900, 2000)


def _calendar_days(year: Integers, month: Integers, day: Integers) -> Stamps:
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1).astype("m8[D]")
    possible = (year >= FIRST_YEAR) & (year < LAST_YEAR) & (month >= 1) & (month <= 12)
    possible &= days.astype("M8[M]") == months
    return np.where(possible, days, np.datetime64("NaT", "D")).astype("M8[ns]")


def _only_reading(readings: dict[str, Stamps], cells: list[str], rows: Integers) -> Stamps:
    impossible = {order: np.isnat(stamps) for order, stamps in readings.items()}
    possible = {order: readings[order] for order in readings if not impossible[order].any()}
    if not possible:
        order = min(impossible, key=lambda each: impossible[each].sum())
        first = int(impossible[order].argmax())
        mixed = len(readings) == 1 or not all(bad[first] for bad in impossible.values())
        raise ReplicateError(
            f"row {rows[first]}: {quoted(cells[first])} is not a date"
            + (f" in the order {order}" if mixed else "")
        )
    # A two-digit year taken from the wrong end makes the dates jump about over decades. Row order
    # is trusted that far, and never to tell the day from the month.
    in_sequence = {order for order, stamps in possible.items() if _in_sequence(stamps)}
    briefest = min(possible, key=lambda order: np.ptp(possible[order].astype("M8[D]")))
    if in_sequence == {"ymd"} and briefest == "ymd":
        return possible["ymd"]
    if in_sequence and "ymd" not in in_sequence:
        possible.pop("ymd", None)
    stamps, *others = possible.values()
    for other in others:
        if (differ := stamps != other).any():
            first = int(differ.argmax())
            raise ReplicateError(
                f"row {rows[first]}: {quoted(cells[first])} may be {stamps[first].astype('M8[D]')} "
                f"or {other[first].astype('M8[D]')}; say which with {ORDER_OPTION}"
            )
    return stamps


def _in_sequence(stamps: Stamps) -> bool:
    return bool((stamps[1:] >= stamps[:-1]).all() or (stamps[1:] <= stamps[:-1]).all())
