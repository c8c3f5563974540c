"""Dates and times as files spell them.

A cell's shape is its text with every digit made 0. A column has few shapes, and each gives the
format in which `pandas.to_datetime` reads all the cells of that shape.
"""

import re
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd

from replicate.errors import ReplicateError
from replicate.prices.wording import as_lines, quoted

ORDERS = ["dmy", "mdy", "ymd"]
ORDER_OPTION = "--date-order dmy|mdy|ymd (date_order= in Python)"
MONTH = re.compile(
    r"(?:(JAN|ЯНВ)|(FEB|ФЕВ)|(MAR|МАР)|(APR|АПР)|(MAY|МА[ЙЯ])|(JUN|ИЮН)|(JUL|ИЮЛ)|(AUG|АВГ)"
    r"|(SEP|СЕН)|(OCT|ОКТ)|(NOV|НОЯ)|(DEC|ДЕК))[A-ZА-Я]{0,6}\.?"
)
WEEKDAY = r"(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]{0,6}|(星期|周)?[一二三四五六日天]"
ORNAMENT = re.compile(rf"{WEEKDAY}|(?<=\d)(ST|ND|RD|TH)|Г\.?|[\xa0\u202f']")
# Each shape of day, under the order of its numbers. <00> stands where a month was named.
DAYS = {
    "ymd": r"0000 ?[-/.年] ?00? ?[-/.月] ?00?|0000[-/年]00?月?|0000[-/ ]<00>[-/ ]00?",
    "dmy": r"00?[-/. ]*<00>[-/, ]*(0000|00)",
    "mdy": r"<00>[-/ ]00?[-/, ]+(0000|00)",
    "my": r"<00>[- ]0000",
    "any": r"00?[-/. ]00?[-/. ](0000|00)|0{8}(?=(00){0,3}(?!0))|0{6}(?!0)",
}
DAY = "|".join(f"(?P<{order}>{shape})" for order, shape in DAYS.items())
CLOCK = r"(?P<clock>00?:00(:00([.,]0{1,9})?)?( ?[AP]M)?|(?<![T, ])00|0000|000000)"
ZONE = r" ?(Z|UTC|MSK|[A-Z]{1,3}T)? ?(?P<offset>[+-]00:?(00)?)?"
WRITTEN = re.compile(rf"[\s,]*({DAY})((T|[, ]+|(?<=0{{8}})){CLOCK}{ZONE})?[\s,]*")
DATE = re.compile(rf"(?P<number>\s*-?0{{5,19}}(\.0+)?\s*)|{WRITTEN.pattern}")
UNIX_UNITS = {10: "s", 13: "ms", 16: "us", 19: "ns"}  # By the most digits that each takes.
TO_SHAPE = str.maketrans("123456789", "000000000")
MIDNIGHT = pd.Timestamp("1900-01-01")  # The day that to_datetime gives a bare time.

Shapes = dict[re.Match[str], pd.Series]


def is_date(cell: str) -> bool:
    """Whether the cell is written like a date, be it a possible one or not."""
    return bool(DATE.fullmatch(_tidied(cell[:60]).translate(TO_SHAPE)))


def is_written_date(cell: str) -> bool:
    """A date that cannot also be a plain number."""
    return is_date(cell) and not re.fullmatch(r"\s*-?\d+(\.\d+)?\s*", cell)


def parse_dates(cells: pd.Series, order: str | None) -> tuple[pd.Series, pd.Series]:
    """Each cell's time on its own clock, and that clock's lead on UTC. NaT if it is no date."""
    if cells.dtype.kind == "M":
        clock = _possible(cells.dt.tz_localize(None))
        _refuse(cells[cells.notna() & clock.isna()], "a date")
        return clock, clock - _in_utc(cells)
    codes = pd.factorize(cells, use_na_sentinel=False)[0]  # Tickers and times repeat their dates.
    firsts = np.unique(codes, return_index=True)[1]
    clock, offset = _parse_distinct(cells.iloc[firsts].astype(object), order)
    return clock.iloc[codes].set_axis(cells.index), offset.iloc[codes].set_axis(cells.index)


def _parse_distinct(cells: pd.Series, order: str | None) -> tuple[pd.Series, pd.Series]:
    clock = pd.Series(np.datetime64("NaT", "ns"), cells.index)
    offset = pd.Series(np.timedelta64(0, "ns"), cells.index)
    typed = cells[:0]
    if pd.api.types.infer_dtype(cells, skipna=False) != "string":
        cells = cells.dropna()
        typed = cells[np.array([isinstance(c, date) for c in cells], bool)].map(pd.Timestamp)
        clock[typed.index] = _possible(pd.to_datetime(typed.map(lambda at: at.tz_localize(None))))
        offset[typed.index] = pd.to_timedelta([at.utcoffset() or 0 for at in typed])
        cells = cells.drop(typed.index).map(lambda c: f"{c:f}" if isinstance(c, float) else str(c))

    written = _by_shape(cells)
    if numbers := [written.pop(match) for match in list(written) if match["number"]]:
        counted, packed = _counted(pd.concat(numbers))
        _refuse(cells[counted.index[counted.isna()]], "a date")
        clock[counted.index] = counted
        written |= _by_shape(packed, WRITTEN)
    if written:
        stamps = _only_reading(written, cells, order)
        clock.update(stamps)
        # A spreadsheet set to the other order converts the days up to the 12th, and wrongly.
        in_doubt = len(typed) > 1 and any(match["any"] for match in written)
        if in_doubt and clock[typed.index].dt.day.max() <= 12 < stamps.dt.day.min():
            raise ReplicateError(
                f"row {stamps.index[0]}: only days past the 12th are text, so a spreadsheet may "
                "have swapped day and month in the other dates; import the dates again as text"
            )
    for match, text in written.items():
        if match["offset"]:
            codes, zones = text.str[slice(*match.span("offset"))].factorize()
            zones = zones.str.replace(":", "").str.ljust(5, "0").to_series()
            leads = MIDNIGHT - _in_utc(zones, format="%z", errors="coerce").fillna(MIDNIGHT)
            offset[text.index] = leads.to_numpy()[codes]
    return clock, offset


def parse_times(cells: pd.Series) -> pd.Series:
    """A column of times of day: 9:35, 09:35:00, 9:35 AM, 0935 or 093500."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    text = pd.Series([re.sub(r"^0 days |\.0$", "", str(cell).strip()) for cell in distinct])
    # Spreadsheets drop the leading zeros of 093500, so only the longest cell tells it from 0935.
    text = text.mask(text.str.isdigit(), text.str.zfill(6 if text.str.len().max() > 4 else 4))
    stamps = _read(_by_shape(f"{MIDNIGHT.date()} " + text), "ymd", "coerce").reindex(codes)
    _refuse(cells[stamps.isna().to_numpy()], "a time of day")
    return stamps.set_axis(cells.index) - MIDNIGHT


def _tidied(text: str) -> str:
    text = text.upper()
    if text.isascii() and not re.search("[A-SU-Y']", text):  # Spares ISO dates two slow searches.
        return text
    return ORNAMENT.sub(" ", MONTH.sub(lambda month: f"<{month.lastindex:02}>", text))


def _by_shape(cells: pd.Series, form: re.Pattern[str] = DATE) -> Shapes:
    """The cells that are written like dates, tidied."""
    if cells.empty:
        return {}
    lines = _tidied(as_lines(cells.tolist()))
    text = pd.Series(lines.split("\n"), cells.index, object)
    codes, shapes = pd.factorize(np.array(lines.translate(TO_SHAPE).split("\n"), object))
    matches = (form.fullmatch(shape[:60]) for shape in shapes)
    return {match: text[codes == code] for code, match in enumerate(matches) if match}


def _counted(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Of bare numbers, the dates of those that count days or seconds, and the text of the rest."""
    numbers = pd.to_numeric(text)
    digits = np.log10(numbers.abs().clip(lower=1)).astype(int) + 1
    most, stamps = digits.max(), pd.Series(np.datetime64("NaT", "ns"), text.index)
    if most == 5 and not text.str.match(r"\s*0").any():
        days = pd.to_datetime(numbers, unit="D", origin="1899-12-30", errors="coerce")
        return _possible(days.dt.round("s")), text[:0]
    years, months = np.divmod(numbers, 100)
    if years.between(1900, 2099).all() and months.between(1, 12).all():
        counted = 12 * years + months
        if counted.nunique() > 12 and counted.diff().abs().median() == 1:  # 200102 is a month
            return stamps[:0], years.astype(int).astype(str) + months.map("-{:02.0f}".format)
    usual = np.ceil(digits.median())  # One mistyped 20240213 must not make Unix times of all.
    if usual <= 8 or (usual in (10, 12, 14) and text.str.match(r"\s*(19|20)").all()):
        packed = text.str.strip().str.replace(r"\.0+$", "", regex=True)
        return stamps[:0], packed.str.zfill(6 if usual <= 6 else 8)
    # Files that were joined can mix units; but near 1970 a time is short in any unit.
    digits = digits if digits.isin([9, 10, 12, 13, 15, 16, 18, 19]).all() else digits.clip(most)
    for count, group in numbers.groupby(digits):
        unit = next(unit for limit, unit in UNIX_UNITS.items() if count <= limit or unit == "ns")
        stamps[group.index] = _possible(pd.to_datetime(group, unit=unit, errors="coerce"))
    return stamps, text[:0]


def _clock_format(shape: str) -> str:
    fields = iter(["%I" if shape.endswith("M") else "%H", "%M", "%S"])
    shape = re.sub("[AP]M", "%p", re.sub("(?<=[.,])0+", "%f", shape))
    return re.sub("00?", lambda _: next(fields), shape)


def _format(match: re.Match[str], order: str) -> str:
    """For the cell up to its time zone."""
    kind = next(kind for kind in DAYS if match[kind])
    day, order = match[kind], order if kind == "any" else kind
    fields = (f"%{letter}" for letter in order)
    spelt = "".join(fields) if day.isdigit() else re.sub("0+", lambda _: next(fields), day)
    if len(day) == 8 if day.isdigit() else "0000" in day:
        spelt = spelt.replace("%y", "%Y")
    clock = match.string[match.end(kind) : match.end("clock")] if match["clock"] else ""
    return match.string[: match.start(kind)] + spelt + _clock_format(clock)


def _read(written: Shapes, order: str, errors: str) -> pd.Series:
    parts = [pd.Series(dtype="M8[s]")]
    for match, text in written.items():
        end, form = max(map(match.end, [*DAYS, "clock"])), _format(match, order)
        stamps = pd.to_datetime(
            text if end == match.endpos else text.str[:end], format=form, errors=errors
        )
        if "%y" in form:  # Prices are not from the future, so 62 is 1962.
            future = stamps.dt.year > date.today().year + 1
            stamps = stamps.mask(future, stamps - pd.DateOffset(years=100))
        parts.append(stamps)
    return _possible(pd.concat(parts).sort_index())


def _only_reading(written: Shapes, cells: pd.Series, order: str | None) -> pd.Series:
    in_doubt = any(match["any"] for match in written)
    orders = [order] if order else ORDERS if in_doubt else ["ymd"]
    possible = {}
    for each in orders:
        with suppress(ValueError):  # Raised at the first cell that does not fit, which saves time.
            if not (stamps := _read(written, each, "raise")).hasnans:
                possible[each] = stamps
    if not possible:
        bad = {each: _read(written, each, "coerce").isna() for each in orders}
        best = min(bad, key=lambda each: bad[each].sum())
        row = bad[best].idxmax()
        fits_another = in_doubt and (order or not all(misfits[row] for misfits in bad.values()))
        _refuse(cells[[row]], f"a date in the order {best}" if fits_another else "a date")
    # A two-digit year taken from the wrong end makes the dates jump about over decades. Row order
    # is trusted that far, and never to tell the day from the month.
    in_sequence = {
        each
        for each, at in possible.items()
        if at.is_monotonic_increasing or at.is_monotonic_decreasing
    }
    briefest = min(possible, key=lambda each: np.ptp(possible[each].to_numpy("M8[D]")))
    if in_sequence == {"ymd"} and briefest == "ymd":
        return possible["ymd"]
    if in_sequence and "ymd" not in in_sequence:
        possible.pop("ymd", None)
    stamps, *others = possible.values()
    for other in others:
        if (differ := stamps != other).any():
            row = differ.idxmax()
            raise ReplicateError(
                f"row {row}: {quoted(cells[row])} may be {stamps[row].date()} "
                f"or {other[row].date()}; say which with {ORDER_OPTION}"
            )
    return stamps


def _in_utc(cells: pd.Series, **how: str) -> pd.Series:
    return pd.to_datetime(cells, utc=True, **how).dt.tz_localize(None)


def _possible(stamps: pd.Series) -> pd.Series:
    values = stamps.to_numpy()
    days = values.astype("M8[D]")
    within = (days >= np.datetime64("1700")) & (days < np.datetime64("2200"))
    return pd.Series(np.where(within, values, np.datetime64("NaT")).astype("M8[ns]"), stamps.index)


def _refuse(cells: pd.Series, expected: str) -> None:
    if len(cells):
        raise ReplicateError(f"row {cells.index[0]}: {quoted(cells.iloc[0])} is not {expected}")
