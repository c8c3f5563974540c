"""Read prices as their vendor, a spreadsheet or pandas left them."""

import re
from collections.abc import Collection
from os import PathLike, fspath
from pathlib import Path
from typing import NamedTuple, TypeAlias, Unpack

import pandas as pd

from replicate.errors import ReplicateError
from replicate.prices.body import Bars, find_bars
from replicate.prices.layout import find_layout
from replicate.prices.names import meaning, split_label
from replicate.prices.options import Options, ReadOptions, checked
from replicate.prices.sheets import file_sheets, frame_sheet
from replicate.prices.table import QUANTITIES, LeftOut, TooFewBars, checked_bars
from replicate.prices.unpack import MAX_BYTES, unpacked
from replicate.prices.wording import about, listed, quoted

__all__ = [
    "MAX_BYTES", "ReadOptions", "Reading", "Source", "inspect_prices", "read_prices", "read_series",
]  # fmt: skip

Source: TypeAlias = str | PathLike[str] | bytes | pd.DataFrame | pd.Series


class Reading(NamedTuple):
    """One series, and how it was read."""

    prices: pd.DataFrame  # What `read_prices` returns.
    columns: dict[str, str]  # For the date, the time and each price column, the source's name.
    left_out: list[LeftOut]
    others: pd.DataFrame  # The source's other columns, with their own names and types.

    def joined(self) -> pd.DataFrame:
        """The prices, then the other columns. One with a price column's name gains ``_other``."""
        others = self.others.rename(columns={name: f"{name}_other" for name in self.prices})
        return pd.concat([self.prices, others], axis=1)


def read_prices(source: Source, **options: Unpack[ReadOptions]) -> pd.DataFrame:
    r"""Read one series of prices.

    Parameters
    ----------
    source : path, bytes, DataFrame or Series
        A text file or a spreadsheet, its content, or a table with a date and a close.
    date_order : {"dmy", "mdy", "ymd"}, optional
        How to read dates such as 01/02/2024. Needed only if the file does not settle it.
    decimal : {".", ","}, optional
        How to read numbers such as 1.234. Needed only if the file does not settle it.
    encoding : str, optional
        The encoding of a text file, if it is not recognised.
    columns : mapping or str, optional
        Names that are not recognised: ``{"close": "NAV"}`` or ``"close=NAV,volume=Units"``.
    start, end : str or date, optional
        The first and last day to keep, as YYYY-MM-DD.

    Returns
    -------
    DataFrame
        Oldest first, on a unique index named ``date`` with no time zone. It has a float ``close``
        and those of ``open``, ``high``, ``low``, ``previous_close``, ``volume``, ``amount``,
        ``adjusted_close``, ``dividend`` and ``split`` that the source gives. No value is missing.

    Raises
    ------
    ReplicateError
        If the source is unreadable, impossible or ambiguous, or holds several series.

    Examples
    --------
    >>> content = b"Date;Close;Vol.\n16.01.2024;10,5;1,2M\n15.01.2024;10,25;900K\n"
    >>> read_prices(content)  # doctest: +NORMALIZE_WHITESPACE
                close     volume
    date
    2024-01-15  10.25   900000.0
    2024-01-16  10.50  1200000.0
    """
    return inspect_prices(source, **options).prices


def inspect_prices(source: Source, **options: Unpack[ReadOptions]) -> Reading:
    """Read as `read_prices` does, and say which column became which and what was left out."""
    settled = checked(options)
    with about(_path(source)):
        found = all_bars(source, settled)
        if len(found) > 1:
            raise ReplicateError(f"holds {len(found):,} series ({listed(found, 5)}), not one")
        return _reading(found.popitem()[1], None, settled)


def read_series(
    source: Source,
    name: str | None = None,
    needs: Collection[str] | None = None,
    **options: Unpack[ReadOptions],
) -> dict[str, Reading]:
    """Every series of a source: by ticker or sheet, or under ``name`` or the file's if it is alone.

    ``needs`` are the columns that will be read, as for `price_table`. Of several series, one with
    too few bars is left out, and the first of the others says so.
    """
    settled, path = checked(options), _path(source)
    with about(path or name or ""):
        found = all_bars(source, settled)
        if len(found) == 1:
            stem = Path(re.sub(r"(?i)\.(gz|bz2|xz|zip)$", "", path)).stem
            return {name or stem or "prices": _reading(found.popitem()[1], needs, settled)}
        readings, empty = {}, []
        for ticker, bars in found.items():
            with about(quoted(ticker)):
                try:
                    readings[ticker] = _reading(bars, needs, settled)
                except TooFewBars as error:
                    empty.append(LeftOut(f"the series {quoted(ticker)} {error}"))
        if not readings:
            raise ReplicateError(str(empty[0]))
        next(iter(readings.values())).left_out.extend(empty)
        return readings


def _path(source: Source) -> str:
    if not isinstance(source, str | PathLike | bytes | pd.DataFrame | pd.Series):
        raise ReplicateError(f"prices are a file or a DataFrame, not {type(source).__name__}")
    return fspath(source) if isinstance(source, str | PathLike) else ""


def all_bars(source: Source, options: Options) -> dict[str, Bars]:
    if isinstance(source, pd.DataFrame | pd.Series):
        sheets = {"": frame_sheet(source)}
    else:
        content = unpacked(source if isinstance(source, bytes) else Path(source).expanduser())
        sheets = file_sheets(content, options.encoding)
    layouts, failures = {}, []
    for name, sheet in sheets.items():
        try:
            layouts[name] = find_layout(sheet, options.columns)
        except ReplicateError as error:
            failures.append((len(sheet.top), str(error)))
    if not layouts:
        raise ReplicateError(max(failures, default=(0, "is empty"))[1])
    # Beside a sheet that names its close, one that does not is a cover or a page of notes.
    layouts = {name: layout for name, layout in layouts.items() if layout.names_close} or layouts
    found = {}
    for name, layout in layouts.items():
        with about(f"sheet {quoted(name)}" if len(layouts) > 1 else ""):
            for ticker, bars in find_bars(sheets[name], layout, options):
                found[f"{name} {ticker}".strip() if len(layouts) > 1 else ticker] = bars
    return found


def _reading(bars: Bars, needs: Collection[str] | None, options: Options) -> Reading:
    values, others, labels, notes = bars
    if options.start or options.end:
        days = values["clock"].dt.normalize()
        values = values[days.between(options.start or days.min(), options.end or days.max())]
        if values.empty:
            span = f"its dates run from {days.min().date()} to {days.max().date()}"
            raise TooFewBars(f"has no rows between the start and the end; {span}")
    if "adjusted_close" in (meaning(labels["close"]), meaning(split_label(labels["close"])[1])):
        fitting = {"clock", "offset", "close", *QUANTITIES, *options.columns}
        quoted_only = [column for column in values if column not in fitting]
        notes = notes + [
            LeftOut("not adjusted, unlike the close", column=labels[c]) for c in quoted_only
        ]
        values = values.drop(columns=quoted_only)
    prices, dropped, rows = checked_bars(values, needs)
    dropped = [note._replace(column=labels.get(note.column or "")) for note in dropped]
    columns = {column: labels[column] for column in ("date", "time", *prices) if column in labels}
    return Reading(prices, columns, notes + dropped, others.loc[rows].set_axis(prices.index))
