"""Where a sheet's table starts, and which of its columns is which."""

import re
from typing import NamedTuple

from replicate.errors import ReplicateError
from replicate.prices.cells import Row, listed, quoted
from replicate.prices.dates import is_date
from replicate.prices.names import match_names

SEARCHED_ROWS = 100
ONE_SERIES = "keep one series to a file"


class Layout(NamedTuple):
    """The header (empty if there is none), the first row under it, and each column's position."""

    header: Row
    start: int
    positions: dict[str, int]

    def label(self, position: int) -> str:
        """What the file calls a column."""
        name = self.header[position].strip() if position < len(self.header) else ""
        return name or f"column {position + 1}"


def find_layout(rows: list[Row]) -> Layout:
    """Read the header, or take the usual order of columns in a file that has none."""
    top = rows[:SEARCHED_ROWS]
    headers = [_header_cells(row) for row in top]
    closest: Row = ()
    for index, header in enumerate(headers):
        if closest and _is_bar(top[index]) and _is_bar(top[min(index + 1, len(top) - 1)]):
            break
        names = match_names(header)
        if {"close", "adjusted_close"} & names.keys() and _is_header(header):
            return _named_layout(header, index + 1, names, top[index + 1 :])
        if names and _is_header(header):
            closest = header
    for index, row in enumerate(top):
        if _is_bar(row):
            above = headers[index - 1] if index else ()
            if not closest and _filled(above) < _filled(row):
                return _unnamed_layout(row, index)
            closest = closest or above
            break
    if not closest:
        raise ReplicateError(f"has no table of dates and prices in its first {SEARCHED_ROWS} rows")
    raise ReplicateError(f"has no close among its columns ({listed(closest)}); name one 'close'")


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _is_bar(row: Row) -> bool:
    return _filled(row) >= 2 and any(map(is_date, row[:4]))


def _is_header(row: Row) -> bool:
    """Unlike a line such as "Last price,12.5" above the table, a header holds names only."""
    return _filled(row) >= 2 and not any(re.fullmatch(r"[\d\s.,/:$-]{2,}", cell) for cell in row)


def _header_cells(row: Row) -> Row:
    # Tongdaxin puts tabs in the header even when the rows have commas.
    return tuple(row[0].split("\t")) if len(row) == 1 else row


def _named_layout(header: Row, start: int, names: dict[str, list[int]], below: list[Row]) -> Layout:
    if "close" in names:
        names.pop("adjusted_close", None)
    else:
        # The other prices are not adjusted, so they do not belong beside this close.
        names["close"] = names.pop("adjusted_close")
        for column in ("open", "high", "low", "previous_close"):
            names.pop(column, None)
    if len(names["close"]) > 1:
        name = quoted(header[names["close"][0]])
        raise ReplicateError(f"has {len(names['close'])} columns named {name}; {ONE_SERIES}")
    positions = {column: found[0] for column, found in names.items()}
    if "date" not in positions:
        if "time" in positions:
            positions["date"] = positions.pop("time")
        elif 0 not in positions.values() and any(row and _is_written_date(row[0]) for row in below):
            positions["date"] = 0  # A saved index, whose heading is blank or means something else.
        else:
            raise ReplicateError(
                f"has no date among its columns ({listed(header)}); name one 'date'"
            )
    return Layout(header, start, positions)


def _is_written_date(cell: str) -> bool:
    """Without a name to say so, a short number is a row number or a code, not a date."""
    return is_date(cell) and not re.fullmatch(r"\d{1,7}|\d{9,}|\d+\.\d+", cell.strip())


def _unnamed_layout(row: Row, start: int) -> Layout:
    width = _filled(row)
    timed = ":" in row[1] or (width >= 7 and re.fullmatch(r"\d{4}|\d{6}", row[1].strip()))
    columns = ["date", "time"] if timed else ["date"]
    numbers = width - len(columns)
    if not is_date(row[0]) or numbers in (0, 2, 3):
        raise ReplicateError("has no header; add a first row that names the date and the close")
    columns += ["close"] if numbers == 1 else ["open", "high", "low", "close"]
    # Of two more numbers, either may be the volume.
    columns += ["volume"] if numbers == 5 else []
    return Layout((), start, {column: position for position, column in enumerate(columns)})
