"""The rows under the header that are bars, parsed, and parted into their series."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from replicate.errors import ReplicateError
from replicate.prices.dates import is_written_date, parse_dates, parse_times
from replicate.prices.layout import Layout
from replicate.prices.names import match_names
from replicate.prices.numbers import decimal_mark, is_number, parse_numbers
from replicate.prices.options import Options
from replicate.prices.sheets import Sheet
from replicate.prices.table import PRICES, LeftOut
from replicate.prices.wording import quoted


class Bars(NamedTuple):
    """One series as its source has it, by row number."""

    values: pd.DataFrame  # The price columns, the time on the clock, and that clock's offset.
    others: pd.DataFrame
    columns: dict[str, str]
    left_out: list[LeftOut]


def find_bars(sheet: Sheet, layout: Layout, options: Options) -> Iterator[tuple[str, Bars]]:
    """Each ticker's bars. The ticker is blank if the sheet has only one."""
    priced = {at for positions in layout.series.values() for at in positions.values()}
    first = sheet.top[layout.start : layout.start + 20] if sheet.separator else []
    usual = decimal_mark(cell for row in first for at, cell in enumerate(row) if at in priced)
    codes = {at for row in first for at, cell in enumerate(row) if re.fullmatch(r"0\d+", cell)}
    as_text = {*layout.keys.values(), *codes}
    cells = sheet.below(layout.start, as_text, options.decimal or usual)

    clock, offset = parse_dates(cells[layout.keys["date"]], options.date_order)
    dated = clock.notna().to_numpy()
    notes = _notes(sheet, layout, cells, dated)
    if not dated.all():
        cells, clock, offset = cells[dated].infer_objects(), clock[dated], offset[dated]
    if sheet.separator:
        _refuse_ragged_rows(sheet, layout, cells, last=max(*priced, *layout.keys.values()))
    if "time" in layout.keys:
        clock = clock.dt.normalize() + parse_times(cells[layout.keys["time"]])

    usual = usual or _usual_mark([cells[at] for at in priced], sheet.separator)
    parse = partial(parse_numbers, decimal=options.decimal, usual=usual)
    timing = {column: at for column, at in layout.keys.items() if column in ("date", "time")}
    named = (at for at, label in enumerate(layout.header) if label)
    others = {at: cells[at] for at in named if at not in priced and at not in timing.values()}
    for at, column in others.items() if sheet.separator else ():
        others[at] = (
            column.infer_objects() if at in as_text else _typed(column, parse, options.date_order)
        )
    tickers = _rows_by_ticker(layout, cells, clock)

    for owner, positions in layout.series.items():
        prices = {"close": parse(cells[positions["close"]], "close")}
        # A row with no close may say "Holiday" or "0.24 Dividend" where its numbers would be.
        idle = prices["close"].isna().to_numpy()
        prices |= {
            c: parse(cells[at], c, excused=idle) for c, at in positions.items() if c != "close"
        }
        values = pd.DataFrame(prices | {"clock": clock, "offset": offset})
        if layout.header_at is None and "low" in values and not options.columns.keys() & PRICES:
            _confirm_column_order(values)
        own = {at: column for at, column in others.items() if layout.owners[at] in ("", owner)}
        extra = pd.DataFrame(own, cells.index)
        extra.columns = [sheet.labels.get(at, layout.header[at]) for at in own]
        columns = {name: layout.label(at) for name, at in (timing | positions).items()}
        for ticker, rows in tickers.items():
            yield (
                f"{ticker} {owner}".strip(),
                Bars(values.iloc[rows], extra.iloc[rows], columns, notes),
            )


def _notes(sheet: Sheet, layout: Layout, cells: pd.DataFrame, dated: Any) -> list[LeftOut]:
    """Titles and footers, once no row among them is a bar gone wrong."""
    above = range(0 if sheet.is_frame else layout.start)
    notes = [at + 1 for at in above if at != layout.header_at and any(sheet.top[at])]
    bars = cells.index[dated]
    for number, *values in () if dated.all() else cells[~dated].dropna(how="all").itertuples():
        row = ["" if pd.isna(cell) else str(cell).strip() for cell in values]
        date, close = row[layout.keys["date"]], row[layout.close_at]
        among_bars = len(bars) > 0 and bars[0] < number < bars[-1]
        # Above or below the bars, a row such as "Average,12.5" is a note.
        if re.fullmatch(r"\W*\d[\d\W]*", close) and (among_bars or date[:1].isdigit()):
            raise ReplicateError(f"row {number}: {quoted(date)} is not a date")
        if among_bars and close and match_names(row) not in ({}, match_names(layout.header)):
            raise ReplicateError(f"row {number} starts a table with other columns; keep one table")
        if any(row):
            notes.append(number)
    if bars.empty:
        raise ReplicateError("has no dated rows under its header")
    return [LeftOut("a title, heading or note", tuple(notes))] if notes else []


def _refuse_ragged_rows(sheet: Sheet, layout: Layout, cells: pd.DataFrame, last: int) -> None:
    widths = np.array(sheet.widths)[cells.index - 1]
    if (short := (widths <= last) & cells[layout.close_at].notna().to_numpy()).any():
        raise ReplicateError(f"row {cells.index[short][0]} is cut short, or lacks a cell")
    width = widths[0] if layout.header_at is None else len(sheet.top[layout.header_at])
    if widths.max() > width and (long := cells.iloc[:, width:].notna().any(axis=1)).any():
        raise ReplicateError(
            f"row {long.idxmax()} has {widths[long][0]} cells where {width} are expected; "
            "a number that holds the separator needs quotes"
        )


def _usual_mark(columns: list[pd.Series], separator: str | None) -> str | None:
    written = [
        c for cells in columns if cells.dtype.kind == "O" for c in cells if isinstance(c, str)
    ]
    # Where points group thousands, commas mark decimals and so do not separate columns.
    if separator == "," and not any("," in cell for cell in written):
        return "."
    return decimal_mark(written)


def _rows_by_ticker(layout: Layout, cells: pd.DataFrame, clock: pd.Series) -> dict[str, Any]:
    at = layout.keys.get("ticker", layout.keys.get("name"))
    written = [] if at is None else cells[at].dropna().unique()
    tidy = {cell: normalize("NFKC", str(cell)).strip("' \t").removesuffix(".0") for cell in written}
    spelling = {text.upper(): text for text in reversed(tidy.values()) if text}
    if len(spelling) > 1:
        tickers = (
            cells[at].astype(object).map({c: spelling.get(t.upper()) for c, t in tidy.items()})
        )
        # Names that never repeat only number the rows.
        named = "ticker" in layout.keys
        if named or (tickers.duplicated().any() and tickers.groupby(clock).nunique().max() > 1):
            if tickers.hasnans:
                raise ReplicateError(f"row {tickers.isna().idxmax()} names no ticker; others do")
            return tickers.groupby(tickers, sort=False).indices
    return {"": slice(None)}


def _typed(cells: pd.Series, parse: Callable[..., pd.Series], date_order: str | None) -> pd.Series:
    """A text file's other column as numbers, booleans or dates if all of it is, else as text."""
    if cells.dtype.kind != "O" or (row := cells.first_valid_index()) is None:
        return cells
    first = str(cells[row])
    with suppress(ReplicateError):
        if is_written_date(first):
            dates = parse_dates(cells, date_order)[0]
            return dates if dates.count() == cells.count() else cells.infer_objects()
        if is_number(first):
            return parse(cells, "")
    if first.lower() in ("true", "false"):
        flags = cells.map(lambda cell: {"true": True, "false": False}.get(str(cell).lower()))
        cells = flags if flags.count() == cells.count() else cells
    return cells.infer_objects()


def _confirm_column_order(values: pd.DataFrame) -> None:
    """Without a header, only the highs and lows can show that the order is the usual one."""
    bars = values.reindex(columns=PRICES)
    bars = bars[(bars > 0).all(axis=1)]
    fits = (bars["high"] == bars.max(axis=1)) & (bars["low"] == bars.min(axis=1))
    if fits.mean() < 0.95:
        raise ReplicateError(
            "has no header, and its columns are not open, high, low, close; add a row of names"
        )
