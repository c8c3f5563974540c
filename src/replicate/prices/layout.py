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
    top = [_header_cells(row) for row in rows[:SEARCHED_ROWS]]
    names = [match_names(row) if _is_header(row) else {} for row in top]
    if any(names):
        # A line such as "Field,Close" above the table knows fewer names than the header does.
        best = max(range(len(top)), key=lambda at: (_has_close(names[at]), len(names[at])))
        return _named_layout(top[best], best + 1, names[best], top[best + 1 :])
    for index, row in enumerate(top):
        if _filled(row) >= 2 and is_date(row[0]):
            if index and _filled(top[index - 1]) >= _filled(row):
                raise _missing("close", top[index - 1])
            return _unnamed_layout(row, index)
    raise ReplicateError(
        f"has no table in its first {SEARCHED_ROWS} rows; it needs columns named 'date' and 'close'"
    )


def _has_close(names: dict[str, list[int]]) -> bool:
    return "close" in names or "adjusted_close" in names


def _missing(column: str, header: Row) -> ReplicateError:
    return ReplicateError(
        f"has no {column} among its columns ({listed(header)}); name one {column!r}"
    )


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _is_header(row: Row) -> bool:
    """Unlike a line such as "Last price,12.5" above the table, a header holds only names."""
    return _filled(row) >= 2 and not any(re.fullmatch(r"[\d\s.,/:$-]{2,}", cell) for cell in row)


def _header_cells(row: Row) -> Row:
    # Tongdaxin puts tabs in the header even when the rows have commas.
    return tuple(row[0].split("\t")) if len(row) == 1 else row


def _named_layout(header: Row, start: int, names: dict[str, list[int]], below: list[Row]) -> Layout:
    if not _has_close(names):
        raise _missing("close", header)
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
            raise _missing("date", header)
    return Layout(header, start, positions)


def _is_written_date(cell: str) -> bool:
    """Without a name to say so, a short number is a row number or a code, not a date."""
    return is_date(cell) and not re.fullmatch(r"\d{1,7}|\d{9,}|\d+\.\d+", cell.strip())


def _unnamed_layout(row: Row, start: int) -> Layout:
    width = _filled(row)
    timed = ":" in row[1] or (width >= 7 and re.fullmatch(r"\d{4}|\d{6}", row[1].strip()))
    columns = ["date", "time"] if timed else ["date"]
    numbers = width - len(columns)
    if numbers in (0, 2, 3):
        raise ReplicateError("has no header; add a first row that names the date and the close")
    columns += ["close"] if numbers == 1 else ["open", "high", "low", "close"]
    # Of two more numbers, either may be the volume.
    columns += ["volume"] if numbers == 5 else []
    return Layout((), start, {column: position for position, column in enumerate(columns)})
