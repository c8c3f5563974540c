"""A script or a notebook as cells of plain Python, with every line where its author sees it."""

import json
import re
import tokenize
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from replicate.errors import ReplicateError

SUFFIXES = (".py", ".ipynb")
# These magics run the code that they are given, so the code stays and they go.
_WRAPPER = re.compile(r"\A(\s*)%%(?:time|capture|prun)\b.*|^([ \t]*)%time[ \t]+", re.MULTILINE)


@dataclass(frozen=True)
class Program:
    path: Path
    cells: list[str]
    """As written. A notebook's other cells are empty, so that they count."""

    @property
    def is_notebook(self) -> bool:
        return self.path.suffix.lower() == ".ipynb"

    @property
    def code(self) -> list[str]:
        return [_without_magics(cell) if self.is_notebook else cell for cell in self.cells]

    @property
    def skips_shell_lines(self) -> bool:
        shell = re.compile(r"get_ipython\(\)\.(system|getoutput|run_cell_magic)\(")
        return any(map(shell.search, self.code))

    def place(self, cell: int, line: int) -> str:
        return f"cell {cell + 1}, line {line}" if self.is_notebook else f"line {line}"

    def text(self, cell: int, line: int) -> str:
        return self.cells[cell].split("\n")[line - 1].strip()


def read_program(file: str | PathLike[str]) -> Program:
    path = Path(file).expanduser().resolve()
    if path.suffix.lower() not in SUFFIXES:
        raise ReplicateError(f"{file} is not a .py script, an .ipynb notebook or MODEL.py:FUNCTION")
    if not path.is_file():
        raise ReplicateError(f"there is no file {file}")
    if path.suffix.lower() == ".py":
        try:
            with tokenize.open(path) as script:
                return Program(path, [script.read()])
        except (SyntaxError, UnicodeError):
            raise ReplicateError(f"{file} is not UTF-8, and names no other encoding") from None
    try:
        cells = json.loads(path.read_bytes())["cells"]
        code = ["".join(c["source"]) if c["cell_type"] == "code" else "" for c in cells]
    except (ValueError, LookupError, TypeError):
        raise ReplicateError(f"{file} is not a notebook; open it in Jupyter and save it") from None
    return Program(path, [re.sub(r"\r\n?", "\n", cell) for cell in code])


def _without_magics(cell: str) -> str:
    from IPython.core.inputtransformer2 import TransformerManager

    cell = _WRAPPER.sub(r"\1\2", cell)
    cell = re.sub(r"(?m)^(?=(pip|conda) install )", "!", cell)  # IPython takes these for magics
    blank = re.match(r"([ \t]*\n)*", cell)
    assert blank
    return "\n" * blank[0].count("\n") + str(TransformerManager().transform_cell(cell))
