"""A text file of prices, written again with other numbers in its own layout and row order."""

import codecs
import csv
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from replicate.contract import Prices
from replicate.errors import ReplicateError
from replicate.prices.body import Bars, find_bars
from replicate.prices.intake import YAHOO
from replicate.prices.layout import Layout, find_layout
from replicate.prices.numbers import decimal_mark
from replicate.prices.options import Options
from replicate.prices.read import Source, all_bars
from replicate.prices.sheets import file_sheets
from replicate.prices.unpack import XLS, ZIP, unpacked
from replicate.prices.wording import about

_NUMBER = re.compile(
    r"-?[.,]?\d+(?:[.,' ]\d+|(?:\xc2?\xa0|\xe2\x80\xaf|\u202f)\d+)*(?:[eE][+-]?\d+)?"
)
_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def is_newest_first(source: Source, options: Options) -> bool:
    if isinstance(source, str) and source.startswith(YAHOO):
        return False
    return _newest_first(all_bars(source, options))


def _newest_first(series: dict[str, Bars]) -> bool:
    clocks = [bars.values["clock"] for bars in series.values()]
    return all(clock.iloc[0] > clock.iloc[-1] for clock in clocks)


class PriceFile:
    """``tables`` hold its numbers as they stand, oldest first: none is adjusted or left out."""

    def __init__(self, file: str | PathLike[str], options: Options) -> None:
        self.path = Path(file).expanduser().resolve()
        with about(str(file)):
            content = unpacked(self.path)
            if content.startswith((ZIP, XLS)) or content != self.path.read_bytes():
                raise ReplicateError("is not plain text; a program's prices must be, as in a CSV")
            [sheet] = file_sheets(content, options.encoding).values()
            layout = find_layout(sheet, options.columns)
            found = dict(find_bars(sheet, layout, options))
        self.newest_first = _newest_first(found)
        # Digits and separators are the same bytes in all but the wide encodings.
        self._codec = _WIDE.get(content[:2], "utf-16-le" if b"\0" in content else "latin-1")
        self._separator = str(sheet.separator)
        self._records = list(_records(content.decode(self._codec), self._separator))
        self._cell = re.compile(
            rf'(?:^|(?<=[{self._separator}]))( *"(?:[^"]|"")*"|[^{self._separator}\r\n]*)'
        )
        self.tables: dict[str, pd.DataFrame] = {}
        self.rows: dict[str, np.ndarray] = {}
        """By series, the place in the file of each row of its table."""
        self.text_columns: set[str] = set()
        self.dates: dict[str, pd.Timestamp] = {}
        """By their spelling in the file."""
        self._positions: dict[str, dict[str, int]] = {}
        for ticker, bars in found.items():
            self._add(ticker if len(found) > 1 else self.path.stem, ticker, bars, layout)
        priced = {at for places in layout.series.values() for at in places.values()}
        cells = (c for row in sheet.top[layout.start :] for at, c in enumerate(row) if at in priced)
        self._decimal = options.decimal or decimal_mark(cells) or "."

    def _add(self, name: str, ticker: str, bars: Bars, layout: Layout) -> None:
        values = bars.values.sort_values("clock", kind="stable")
        dates = pd.DatetimeIndex(values["clock"], name="date").as_unit("ns")
        owner = max((each for each in layout.series if ticker.endswith(each)), key=len)
        positions, table = dict(layout.series[owner]), values.drop(columns=["clock", "offset"])
        for label, column in bars.others.loc[values.index].items():
            at = layout.header.index(label)
            if at in layout.keys.values() or column.nunique() < 2 or column.dtype.kind == "M":
                continue
            if column.dtype.kind not in "fiu":
                self.text_columns.add(str(label))
            elif not (column.diff()[1:].abs() == 1).all():  # that would be a count of the rows
                own = f"{label}_other" if label in positions else str(label)
                positions[own], table[own] = at, column
        self.tables[name] = table.astype(float).set_axis(dates)
        self.rows[name], self._positions[name] = values.index.to_numpy() - 1, positions
        for row, date in zip(self.rows[name], dates, strict=True):
            cells = self._cell.findall(self._records[row])
            self.dates[cells[layout.keys["date"]].strip(' "')] = date

    def written(self, prices: Prices) -> bytes:
        """The file with these numbers, without the rows that they stop short of."""
        records = list(self._records)
        for name, old in self.tables.items():
            new, rows = prices[name], self.rows[name]
            places = [self._positions[name][column] for column in old]
            before, after = old.to_numpy()[: len(new)], new[old.columns].to_numpy()
            changed = np.isfinite(before) & np.isfinite(after) & (before != after)
            for at in np.flatnonzero(changed.any(axis=1)):
                edits = {
                    places[c]: (before[at, c], after[at, c]) for c in np.flatnonzero(changed[at])
                }
                records[rows[at]] = self._edited(records[rows[at]], edits)
            for row in rows[len(new) :]:
                records[row] = ""
        return "".join(records).encode(self._codec)

    def _edited(self, record: str, edits: dict[int, tuple[float, float]]) -> str:
        places = iter(range(len(record) + 1))

        def cell(found: re.Match[str]) -> str:
            if (edit := edits.get(next(places))) is None:
                return found[0]
            return _NUMBER.sub(lambda number: self._spelt(number[0], *edit), found[0], count=1)

        return self._cell.sub(cell, record)

    def _spelt(self, text: str, old: float, new: float) -> str:
        """In the old number's manner: a unit beside it still applies, and a count stays whole."""
        shown = float(re.sub(rf"[^\deE+{self._decimal}-]", "", text).replace(",", "."))
        unit = abs(old / shown) if shown and old else 1
        value = new / 10 ** round(np.log10(unit))
        if self._decimal not in text and abs(value) >= 100:
            return str(round(value))
        digits = np.format_float_positional(value, 10, fractional=False, trim="-")
        return digits.replace(".", self._decimal)


def _records(text: str, separator: str) -> Iterator[str]:
    """Lines with their endings, joined where a quoted cell spans several."""
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)
    reader, done = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for _ in reader:
        yield "".join(lines[done : reader.line_num])
        done = reader.line_num
