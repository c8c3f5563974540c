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
from replicate.prices.table import LeftOut, rows_left_out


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

    dated = are_dates(cells["date"])
    _refuse_undated_bars(cells, dated, numbers)
    if not dated.any():
        raise ReplicateError("has no rows of prices under its header")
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
    return Body(cells, numbers[dated], rows_left_out("a title, heading or note", written))


def _refuse_undated_bars(
    cells: dict[str, list[str]], dated: NDArray[np.bool_], numbers: NDArray[np.int64]
) -> None:
    among_bars = np.maximum.accumulate(dated) & np.maximum.accumulate(dated[::-1])[::-1]
    for index in np.flatnonzero(~dated):
        date, close = cells["date"][index], cells["close"][index]
        priced = re.fullmatch(r"\W*\d[\d\W]*", close)
        # Above or below the bars, a row such as "Average,12.5" is a note.
        if priced and (among_bars[index] or re.match(r"\s*\d", date)):
            raise ReplicateError(f"row {numbers[index]}: {quoted(date)} is not a date")


def _refuse_several_tickers(cells: list[str]) -> None:
    tickers = sorted({cell.strip().upper() for cell in set(cells)} - {""})
    if len(tickers) > 1:
        raise ReplicateError(f"holds {len(tickers):,} tickers ({listed(tickers, 3)}); {ONE_SERIES}")
