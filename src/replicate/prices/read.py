"""Read a file of prices as its vendor, or a spreadsheet, wrote it."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from replicate.errors import ReplicateError
from replicate.prices.body import find_body
from replicate.prices.cells import Sheet, listed, read_sheets
from replicate.prices.dates import parse_dates, parse_times
from replicate.prices.layout import ONE_SERIES, Layout, find_layout
from replicate.prices.numbers import parse_numbers
from replicate.prices.table import LeftOut, price_table


class Reading(NamedTuple):
    """A price table and how it was read.

    Attributes
    ----------
    prices : DataFrame
        What `read_prices` returns.
    columns : dict
        For ``date``, ``time`` and each column of the table, the file's name for it.
    left_out : list of LeftOut
        The file's rows and columns that the table does not hold, with the reasons.
    """

    prices: pd.DataFrame
    columns: dict[str, str]
    left_out: list[LeftOut]


def read_prices(
    path: str | PathLike[str],
    *,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    r"""Read one series of prices from a text file or a spreadsheet.

    Parameters
    ----------
    path : str or path
        A table with a date and a close, named in English, Chinese or Russian.
    date_order : {"dmy", "mdy", "ymd"}, optional
        How to read dates such as 01/02/2024. Needed only if the file does not settle it.
    decimal : {".", ","}, optional
        How to read numbers such as 1.234. Needed only if the file does not settle it.
    encoding : str, optional
        The encoding of a text file, if it is not recognised.

    Returns
    -------
    DataFrame
        Oldest first, on a unique index named ``date`` with no time zone. It has a float ``close``
        and those of ``open``, ``high``, ``low``, ``previous_close``, ``volume`` and ``amount`` that
        the file gives for every bar. No value is missing, and none is filled in.

    Raises
    ------
    ReplicateError
        If the file is unreadable, impossible or ambiguous. The message names the cause.

    See Also
    --------
    inspect_prices : The same table, with an account of what was left out.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "prices.csv")
    ...     _ = path.write_text("Date;Close;Vol.\n16.01.2024;10,5;1,2M\n15.01.2024;10,25;900K\n")
    ...     read_prices(path)  # doctest: +NORMALIZE_WHITESPACE
                close     volume
    date
    2024-01-15  10.25   900000.0
    2024-01-16  10.50  1200000.0
    """
    return inspect_prices(path, date_order=date_order, decimal=decimal, encoding=encoding).prices


def inspect_prices(
    path: str | PathLike[str],
    *,
    date_order: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Reading:
    """Read a file as `read_prices` does, and say which column became which and what was left out.

    Returns
    -------
    Reading
    """
    try:
        sheet, layout = _price_sheet(read_sheets(Path(path).expanduser(), encoding))
        return _read_sheet(sheet, layout, date_order, decimal)
    except ReplicateError as error:
        name = str(path) if str(path).isprintable() else repr(str(path))
        raise ReplicateError(f"{name}: {error}") from None


def _price_sheet(sheets: list[Sheet]) -> tuple[Sheet, Layout]:
    found, failures = [], []
    for sheet in sorted(sheets, key=lambda sheet: -len(sheet.rows)):
        try:
            found.append((sheet, find_layout(sheet.rows)))
        except ReplicateError as error:
            failures.append(error)
    # Beside a sheet with a header, one without is a cover or a page of notes.
    found = [(sheet, layout) for sheet, layout in found if layout.header] or found
    if len(found) > 1:
        names = listed([sheet.name for sheet, _ in found], 5)
        raise ReplicateError(f"has prices on {len(found)} sheets ({names}); {ONE_SERIES}")
    if not found:
        raise failures[0] if failures else ReplicateError("is empty")
    return found[0]


def _read_sheet(
    sheet: Sheet, layout: Layout, date_order: str | None, decimal: str | None
) -> Reading:
    cells, rows, notes = find_body(sheet.rows, layout)
    dates = parse_dates(cells.pop("date"), rows, date_order)
    if "time" in cells:
        dates = dates.astype("M8[D]") + parse_times(cells.pop("time"), rows)
    numbers = parse_numbers(cells, rows, decimal, comma_separated=sheet.separator == ",")
    prices, dropped = price_table(pd.DataFrame(numbers, index=dates), rows)
    if not layout.header and len(numbers) > 1:
        _confirm_column_order(prices)

    labels = {name: layout.label(at) for name, at in layout.positions.items()}
    dropped = [note._replace(column=labels.get(note.column or "")) for note in dropped]
    unused = [
        LeftOut("not used", column=layout.label(at))
        for at, cell in enumerate(layout.header or sheet.rows[layout.start])
        if cell.strip()
        and at not in {layout.positions[name] for name in labels.keys() - {"ticker"}}
    ]
    columns = {name: labels[name] for name in ("date", "time", *prices) if name in labels}
    return Reading(prices, columns, notes + dropped + unused)


def _confirm_column_order(prices: pd.DataFrame) -> None:
    """Without a header, only the highs and lows can show that the order is the usual one."""
    bars = prices.reindex(columns=["open", "high", "low", "close"])
    fits = (bars["high"] == bars.max(axis=1)) & (bars["low"] == bars.min(axis=1))
    if fits.mean() < 0.95:
        raise ReplicateError(
            "has no header, and its columns are not open, high, low, close; add a row of names"
        )
