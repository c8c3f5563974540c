"""The rows under the header that are bars, as a column of text for each part of a bar."""

import re
from itertools import compress
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replicate.errors import ReplicateError
from replicate.prices.cells import Row, listed, quoted
from replicate.prices.dates import are_dates
from replicate.prices.layout import ONE_SERIES, Layout
from replicate.prices.names import match_names
from replicate.prices.table import COLUMNS, LeftOut, rows_left_out


class Body(NamedTuple):
    """Cells by column, the row number of each bar, and the rows that are not bars."""

    cells: dict[str, list[str]]
    rows: NDArray[np.int64]
    left_out: list[LeftOut]


def find_body(rows: list[Row], layout: Layout) -> Body:
    """Set titles, footers and blank rows aside, and refuse a row that is a bar gone wrong."""
    below = rows[layout.start :]
    numbers = np.arange(len(below)) + layout.start + 1
    widths = np.fromiter(map(len, below), np.int64, len(below))
    needed = max(layout.positions.values()) + 1
    for index in np.flatnonzero(widths < needed):
        below[index] += ("",) * (needed - widths[index])
    cells = {name: list(map(itemgetter(at), below)) for name, at in layout.positions.items()}

    dated = are_dates(cells["date"]) if below else np.zeros(0, bool)
    _refuse_odd_rows(below, layout, dated)
    if not dated.any():
        raise ReplicateError("has no dated rows under its header")
    for index in np.flatnonzero(dated & (widths < needed)):
        if cells["close"][index].strip():
            raise ReplicateError(f"row {numbers[index]} is cut short, or lacks a cell")
    width = len(layout.header or below[0])
    for index in np.flatnonzero(dated & (widths > width)):
        if "".join(below[index][width:]).strip():
            raise ReplicateError(
                f"row {numbers[index]} has {widths[index]} cells where {width} are expected; "
                "a number that holds the separator needs quotes"
            )

    others = [*range(1, layout.start + (not layout.header)), *numbers[~dated]]
    written = [number for number in others if "".join(rows[number - 1]).strip()]
    if not dated.all():
        cells = {name: list(compress(column, dated.tolist())) for name, column in cells.items()}
    _refuse_several_tickers(cells.pop("ticker", []))
    _clear_rows_without_close(cells)
    return Body(cells, numbers[dated], rows_left_out("a title, heading or note", written))


def _refuse_odd_rows(below: list[Row], layout: Layout, dated: NDArray[np.bool_]) -> None:
    """Of the rows with no date, those that cannot be passed over as notes."""
    after_first = np.maximum.accumulate(dated)
    before_last = np.maximum.accumulate(dated[::-1])[::-1]
    for index in np.flatnonzero(~dated):
        row, number = below[index], index + layout.start + 1
        date, close = row[layout.positions["date"]], row[layout.positions["close"]]
        among_bars = after_first[index] and before_last[index]
        # Above or below the bars, a row such as "Average,12.5" is a note.
        if re.fullmatch(r"\W*\d[\d\W]*", close) and (among_bars or re.match(r"\s*\d", date)):
            raise ReplicateError(f"row {number}: {quoted(date)} is not a date")
        if among_bars and close and match_names(row) not in ({}, match_names(layout.header)):
            raise ReplicateError(f"row {number} starts a table with other columns; {ONE_SERIES}")


def _clear_rows_without_close(cells: dict[str, list[str]]) -> None:
    """Such a row may say "Holiday" or "0.24 Dividend" where its other numbers would be."""
    if "" in cells["close"]:
        for name in cells.keys() & set(COLUMNS):
            pairs = zip(cells[name], cells["close"], strict=True)
            cells[name] = [cell if close else "" for cell, close in pairs]


def _refuse_several_tickers(cells: list[str]) -> None:
    tickers = sorted({cell.strip().upper() for cell in set(cells)} - {""})
    if len(tickers) > 1:
        raise ReplicateError(f"holds {len(tickers):,} tickers ({listed(tickers, 3)}); {ONE_SERIES}")
