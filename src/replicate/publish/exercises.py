"""A paper's exercises, from one source: for its chapter, for students and for their teacher.

``book/exercises/SLUG.md`` opens with a title, an introduction and the code that its exercises
share. Each ``##`` heading then starts a cell that states an exercise, which is followed by any
untagged code that the student is given, and by cells with these tags:

``starter``
    Code for the student to complete.
``solution``
    The code that takes its place, and the prose that closes the exercise.
``check``
    Code that fails on the starter and passes on the solution.
``wrong``
    Any number of likely wrong answers. They are shown nowhere, and the tests hold the check to
    refuse each one, run after the solution.
"""

from pathlib import Path
from typing import NamedTuple

import jupytext
import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from replicate.errors import ReplicateError
from replicate.outputs import Folder
from replicate.places import book_folders, book_root

ROLES = ("starter", "solution", "check")

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
# On a busy machine, BLAS threads make these small problems several times slower.
_ONE_THREAD = "from threadpoolctl import threadpool_limits\n\n_ = threadpool_limits(1)"
_IN_THE_BOOK = (
    "`replicate exercises DIR` writes these exercises as a notebook to work in, "
    "with a cell after each that checks your answer."
)
_FOR_STUDENTS = (
    "Run the next cell first; after that the exercises can be done in any order. In each, "
    "complete the cell that says `Your code here`, and then run the self-check below it."
)


class Exercise(NamedTuple):
    title: str
    statement: str
    cells: list[NotebookNode]
    """Everything after the statement."""

    def having(self, *roles: str) -> list[NotebookNode]:
        """The cells with one of these roles, in order. An untagged cell is ``given``."""
        return [cell for cell in self.cells if _role(cell) in roles]


class Sheet(NamedTuple):
    """The exercises on one paper."""

    title: str
    introduction: str
    setup: list[NotebookNode]
    exercises: list[Exercise]


def sources() -> dict[str, Path]:
    """The source of each paper that has exercises, by slug."""
    found = (path for book in book_folders() for path in sorted(book.glob("exercises/*.md")))
    return {path.stem: path for path in found}


def read_sheet(path: Path) -> Sheet:
    first, *cells = jupytext.read(path, fmt="md:myst").cells
    sheet = Sheet(*_heading_and_text(first), [], [])
    for cell in cells:
        if cell.cell_type == "markdown" and cell.source.startswith("## "):
            sheet.exercises.append(Exercise(*_heading_and_text(cell), []))
        else:
            (sheet.exercises[-1].cells if sheet.exercises else sheet.setup).append(cell)
    for exercise in sheet.exercises:
        where = f"{path.name}: the exercise “{exercise.title}”"
        for role in ROLES:
            if not any(cell.cell_type == "code" for cell in exercise.having(role)):
                raise ReplicateError(f"{where} has no code cell tagged {role}")
        # A forgotten tag would hand the closing remarks to the students.
        if any(cell.cell_type == "markdown" for cell in exercise.having("given")):
            raise ReplicateError(f"{where} has prose after its code that is not tagged solution")
    return sheet


def _heading_and_text(cell: NotebookNode) -> tuple[str, str]:
    heading, _, text = cell.source.partition("\n")
    return heading.lstrip("# "), text.strip()


def _role(cell: NotebookNode) -> str:
    return next((t for t in cell.metadata.get("tags", []) if t in (*ROLES, "wrong")), "given")


def _copy(cell: NotebookNode, *tags: str) -> NotebookNode:
    new = new_code_cell if cell.cell_type == "code" else new_markdown_cell
    return new(cell.source, metadata={**cell.metadata, "tags": list(tags)})


def _solution(cell: NotebookNode) -> NotebookNode:
    copy = _copy(cell, "solution")
    copy.metadata.mystnb = {"merge_streams": True}  # or slow prints land in separate boxes
    return copy


def _folded(cell: NotebookNode, name: str, *tags: str) -> NotebookNode:
    copy = _copy(cell, "hide-input", *tags)
    copy.metadata.mystnb = {
        "code_prompt_show": f"Show the {name}",
        "code_prompt_hide": f"Hide the {name}",
    }
    return copy


def book_cells(slug: str) -> list[NotebookNode]:
    """The cells that close the paper's chapter; none if it has no exercises."""
    if (sheet := _sheet_of(slug)) is None:
        return []
    cells = [new_markdown_cell(f"## Exercises\n\n{_IN_THE_BOOK}\n\n{sheet.introduction}")]
    cells += [_folded(cell, "set-up") for cell in sheet.setup]
    cells.append(new_code_cell(_ONE_THREAD, metadata={"tags": ["remove-cell"]}))
    for number, exercise in enumerate(sheet.exercises, 1):
        cells += _in_the_book(exercise, f"{slug}-exercise-{number}")
    for cell in cells:
        cell.metadata.setdefault("tags", []).append("exercises")
    return cells


def notebook_cells(slug: str) -> list[NotebookNode]:
    """The same for its notebook, where a solution is folded text, which a rerun cannot open."""
    if (sheet := _sheet_of(slug)) is None:
        return []
    parts = [f"## Exercises\n\n{_IN_THE_BOOK}\n\n{sheet.introduction}\n\n{_as_text(sheet.setup)}"]
    parts += [
        f"### {exercise.title}\n\n{exercise.statement}\n\n"
        f"{_as_text(exercise.having('given', 'starter'))}\n\n"
        f"<details><summary>Solution</summary>\n\n{_as_text(exercise.having('solution'))}\n\n</details>"
        for exercise in sheet.exercises
    ]
    return [new_markdown_cell(part) for part in parts]


def _sheet_of(slug: str) -> Sheet | None:
    path = book_root() / "book" / "exercises" / f"{slug}.md"
    return read_sheet(path) if path.is_file() else None


def _as_text(cells: list[NotebookNode]) -> str:
    return "\n\n".join(
        f"```python\n{cell.source}\n```" if cell.cell_type == "code" else cell.source
        for cell in cells
    )


def _in_the_book(exercise: Exercise, label: str) -> list[NotebookNode]:
    code = "\n\n\n".join(cell.source for cell in exercise.having("given", "starter"))
    statement = (
        f"::::{{exercise}} {exercise.title}\n:label: {label}\n\n"
        f"{exercise.statement}\n\n```python\n{code}\n```\n::::"
    )
    return [
        new_markdown_cell(statement),
        # The statement shows the given code, and this runs it.
        *(_copy(cell, "remove-cell") for cell in exercise.having("given")),
        new_markdown_cell(f"```{{solution-start}} {label}\n:class: dropdown\n```"),
        *(
            _folded(cell, "self-check", "solution") if _role(cell) == "check" else _solution(cell)
            for cell in exercise.having("solution", "check")
        ),
        new_markdown_cell("```{solution-end}\n```"),
    ]


def notebook(sheet: Sheet, solutions: bool = False) -> NotebookNode:
    """The student's notebook, or with ``solutions`` the teacher's."""
    opening = [f"# {sheet.title}", sheet.introduction]
    opening.append("This copy holds the solutions." if solutions else _FOR_STUDENTS)
    cells = [new_markdown_cell("\n\n".join(opening)), *map(_copy, sheet.setup)]
    for exercise in sheet.exercises:
        cells.append(new_markdown_cell(f"## {exercise.title}\n\n{exercise.statement}"))
        shown = exercise.having("given", "solution" if solutions else "starter", "check")
        cells += [_copy(cell, _role(cell)) for cell in shown]
    for position, cell in enumerate(cells):
        cell.id = f"cell-{position}"  # random by default, and a class's copies should be the same
    return new_notebook(cells=cells, metadata={"kernelspec": _KERNEL})


def write_notebooks(folder: Path, solutions: bool = False) -> list[tuple[Path, bool]]:
    """Write a notebook a paper. Each comes back with whether it was written or already there."""
    if folder.exists() and not folder.is_dir():
        raise ReplicateError(f"{folder} is a file; name a folder for the notebooks")
    outcomes = []
    for slug, source in sources().items():
        path = folder / f"{slug}-{'solutions' if solutions else 'exercises'}.ipynb"
        text = nbformat.writes(notebook(read_sheet(source), solutions)) + "\n"
        outcomes.append((path, Folder(folder).create(path.name, text.encode())))
    return outcomes
