"""Numbers as files spell them: 1,234.5 and 1 234,5, $12, 1.2M and 3.4万."""

import re
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from replicate.errors import ReplicateError
from replicate.prices.cells import as_lines, quoted

DECIMAL_OPTION = "--decimal . or --decimal , (decimal= in Python)"
MULTIPLES = {
    "тыс": 3, "млн": 6, "млрд": 9, "万亿": 12, "万": 4, "亿": 8, "k": 3, "m": 6, "b": 9, "t": 12,
}  # fmt: skip

_DROP_DIGITS = str.maketrans("", "", "0123456789")
_DROP_PLAIN = str.maketrans("", "", "0123456789.,\n")
_DROP_ORNAMENT = str.maketrans("−–—", "---", "$€£¥₽₹₩元股手 \t'’")
_MISSING = re.compile(r"^(?:null|none|nan|n/?a|n\.a\.|н/д|#[\w/]+[!?]?|停牌|-+|\.)$", re.MULTILINE)
_CURRENCY = re.compile(r"usd|eur|gbp|cny|rmb|rub|руб\.?|р\.")
_MULTIPLE = re.compile(rf"(?<=\d)({'|'.join(MULTIPLES)})\.?$", re.MULTILINE)
_BRACKETED = re.compile(r"^\((.+)\)$", re.MULTILINE)


def _proof_of(mark: str, other: str) -> re.Pattern[str]:
    """Matches where `mark` cannot be a thousands mark, or `other` cannot be a decimal mark."""
    mark, other = re.escape(mark), re.escape(other)
    return re.compile(
        rf"{mark}(?!\d{{3}}(?!\d)|\d\d{mark}\d\d)"  # 1.5, but not India's 1,23,456
        rf"|(?:\d{{4}}|(?<![\d.,])0?){mark}|{other}\d{{2,3}}[.,]"
    )


_PROOFS = {".": _proof_of(".", ","), ",": _proof_of(",", ".")}


def parse_numbers(
    columns: dict[str, list[str]],
    rows: NDArray[np.int64],
    decimal: str | None = None,
    comma_separated: bool = False,
) -> dict[str, NDArray[np.float64]]:
    """Each column as floats, with NaN for a cell that is blank or says that it is missing.

    A column's own cells settle its decimal mark. If none does, as with 1.234 throughout, the other
    columns do.
    """
    if decimal not in (None, ".", ","):
        raise ReplicateError(f"{decimal!r} is not a decimal mark; use {DECIMAL_OPTION}")
    texts = {name: _bare(cells) for name, cells in columns.items()}
    proofs = {name: _proofs(text) for name, text in texts.items()}
    proven = {mark for found in proofs.values() for mark in found}
    numbers = {}
    for name, text in texts.items():
        column = _Column(name, columns[name], rows)
        marks = proofs[name]
        if len(marks) == 2:
            point, comma = (column.cite(marks[mark]) for mark in ".,")
            raise ReplicateError(f"decimal points and commas are mixed ({point}; {comma})")
        if decimal and marks and decimal not in marks:
            cited = column.cite(*marks.values())
            raise ReplicateError(f"{cited} does not fit the decimal mark {decimal!r}")
        if decimal or marks:
            mark = decimal or next(iter(marks))
        elif len(proven) == 1:
            mark = next(iter(proven))
        # Where points group thousands, commas mark decimals and so do not separate columns.
        elif "," not in text and (comma_separated or "." not in text):
            mark = "."
        else:
            cited = column.cite(_line_of(text, max(text.find("."), text.find(","))))
            raise ReplicateError(
                f"{cited} may have decimals or thousands; say which mark is the decimal one "
                f"with {DECIMAL_OPTION}"
            )
        numbers[name] = _floats(text, mark, column)
    return numbers


class _Column(NamedTuple):
    """The cells as written, for messages."""

    name: str
    cells: list[str]
    rows: NDArray[np.int64]

    def cite(self, index: int) -> str:
        return f"row {self.rows[index]}: the {self.name} {quoted(self.cells[index])}"


def _bare(cells: list[str]) -> str:
    """The cells, one a line, with only digits, marks, signs and exponents left of each number."""
    text = as_lines(cells)
    if not text.translate(_DROP_PLAIN) and "\n.\n" not in f"\n{text}\n":
        return text
    text = _CURRENCY.sub("", normalize("NFKC", text).lower().translate(_DROP_ORNAMENT))
    text = _BRACKETED.sub(r"-\1", _MISSING.sub("", text))
    return _MULTIPLE.sub(lambda match: f"e{MULTIPLES[match[1]]}", text)


def _proofs(text: str) -> dict[str, int]:
    """For each mark that some cell shows to be the decimal one, the first such cell."""
    found = {}
    marks = text.translate(_DROP_DIGITS)
    for mark, other in (".,", ",."):
        # The first test spares the common case a search of the whole column.
        if (mark in marks or other * 2 in marks) and (match := _PROOFS[mark].search(text)):
            found[mark] = _line_of(text, match.start())
    return found


def _line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset)


def _floats(text: str, decimal: str, column: _Column) -> NDArray[np.float64]:
    text = text.replace(",", "") if decimal == "." else text.replace(".", "").replace(",", ".")
    cells = text.split("\n")
    if "" in cells:
        cells = [cell or "nan" for cell in cells]
    try:
        return np.array(cells, dtype=np.float64)
    except ValueError:
        first = next(index for index, cell in enumerate(cells) if not _is_float(cell))
        raise ReplicateError(f"{column.cite(first)} is not a number") from None


def _is_float(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True
