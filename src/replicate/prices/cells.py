"""A text file or a spreadsheet as rows of text, with no meaning attached yet."""

import csv
import fnmatch
import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import clevercsv
import python_calamine

from replicate.errors import ReplicateError

MAX_BYTES = 100_000_000
MAX_ROWS = 2_000_000
MAX_CELLS = 10_000_000
# Those of the languages whose column names are known. Left open, the choice sometimes falls on a
# rare code page, because a price file is nearly all digits.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp1251", "cp1252"]
SEPARATORS = [",", ";", "\t", "|"]
ZIP_SIGNATURE = b"PK\x03\x04"
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"

Row = tuple[str, ...]


class Sheet(NamedTuple):
    """Rows in file order, blank ones included, so that positions are the user's row numbers."""

    rows: list[Row]
    separator: str | None = None
    name: str = ""


def read_sheets(path: Path, encoding: str | None = None) -> list[Sheet]:
    """Every sheet of a workbook, or the one table of a text file."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ReplicateError(f"cannot be opened ({error.strerror})") from error
    _check_size(len(content))
    # By content, not by suffix: Tonghuashun's ".xls" is text.
    if content.startswith((ZIP_SIGNATURE, XLS_SIGNATURE)):
        return _workbook(content)
    return [_text_table(content, encoding)]


def quoted(cell: str) -> str:
    """A cell for a message: short, on one line, and with control characters spelt out."""
    cell = cell.strip()
    return repr(cell if len(cell) <= 40 else cell[:37] + "...")


def listed(cells: Sequence[str], most: int = 12) -> str:
    """The first few cells, for a message."""
    return ", ".join(map(quoted, cells[:most])) + (", ..." if len(cells) > most else "")


def as_lines(cells: list[str]) -> str:
    """A column as one string, a cell a line, which string methods treat far faster than a loop."""
    text = "\n".join(cells)
    if text.count("\n") < len(cells):
        return text
    return "\n".join(cell.replace("\n", " ") for cell in cells)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ReplicateError(f"holds more than the limit of {MAX_BYTES // 10**6} MB; split it")


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise ReplicateError(f"holds more than the limit of {MAX_ROWS:,} rows; split it")


def _text_table(content: bytes, encoding: str | None) -> Sheet:
    _check_rows(max(content.count(b"\n"), content.count(b"\r")))
    # One step judges the top of the file, where the words are.
    decoded = charset_normalizer.from_bytes(
        content, steps=1, threshold=1.0, cp_isolation=[encoding] if encoding else ENCODINGS
    ).best()
    if decoded is None:
        raise ReplicateError(
            f"is not {encoding} text"
            if encoding
            else "is neither a spreadsheet nor text in a known encoding; name one with --encoding"
        )
    if "\0" in str(decoded):
        raise ReplicateError("holds zero bytes, so it is damaged or is not text")
    lines = io.StringIO(str(decoded), newline=None).readlines()
    separator = _separator(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[Row] = []
    try:
        rows.extend(map(tuple, reader))
    except csv.Error as error:
        raise ReplicateError(f"row {len(rows) + 1} has a stray quote or is not CSV") from error
    return Sheet(rows, separator)


def _separator(lines: list[str]) -> str:
    filled = [line for line in lines[:200] if not line.isspace()]
    if not filled:
        raise ReplicateError("is empty")
    # The top, for a header free of decimal commas, and enough later rows to outweigh any titles.
    sample = "".join(line[:1000] for line in filled[:4] + filled[4:][-12:])
    dialect = clevercsv.Detector().detect(sample, delimiters=SEPARATORS)
    if dialect is None or not dialect.delimiter:
        raise ReplicateError("has no columns separated by commas, semicolons, tabs or bars")
    return str(dialect.delimiter)


def _workbook(content: bytes) -> list[Sheet]:
    try:
        if content.startswith(ZIP_SIGNATURE):
            _check_unpacked_size(content)
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
    except (zipfile.BadZipFile, zlib.error, RuntimeError, python_calamine.CalamineError) as error:
        raise ReplicateError("is an archive, or a damaged or locked spreadsheet") from error
    return [
        Sheet(
            [tuple(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)],
            name=sheet.name,
        )
        for sheet in sheets
    ]


def _check_unpacked_size(content: bytes) -> None:
    """A small workbook can fill the memory: one stray cell far away makes a sheet that large."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
        for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
            with archive.open(name) as member:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            if corner:
                width = sum((c - ord("@")) * 26**i for i, c in enumerate(reversed(corner[1])))
                if width * int(corner[2]) > MAX_CELLS:
                    raise ReplicateError(
                        f"has a sheet that reaches cell {(corner[1] + corner[2]).decode()}, past "
                        f"the limit of {MAX_CELLS:,} cells; copy the prices to a new workbook"
                    )


def _cell_text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if value.is_integer():
        return str(int(value))
    # A stored 1.234 is not in doubt, so it must not look like a thousand and more.
    text = repr(value)
    return text + "0" if text[-4:-3] == "." else text
