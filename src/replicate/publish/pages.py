"""Turn executed notebooks into the pages that Jupyter Book renders."""

import re
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from replicate.publish.execute import attachments, code_cells
from replicate.publish.results import Results

LONG_CELL = 14
"""Code of more lines than this is folded."""
_JUST_SHOWS = re.compile(r"(chapter\.)?show\(.*\)")
"""A cell that only calls for an exhibit tells a reader nothing; the notebook still has it."""


def read_page(path: Path) -> NotebookNode:
    return jupytext.read(path, fmt="md:myst")


def results_of(notebook: NotebookNode) -> Results | None:
    found = [
        a["results"] for cell in code_cells(notebook) for a in attachments(cell) if "results" in a
    ]
    return Results.model_validate_json(found[-1]) if found else None


def tables_of(notebook: NotebookNode) -> dict[str, str]:
    """Each table as CSV, by name."""
    return {
        a["table"]: a["csv"]
        for cell in code_cells(notebook)
        for a in attachments(cell)
        if "table" in a
    }


def add_banner(notebook: NotebookNode, title: str, text: str) -> None:
    """Put a warning under the page's title, which the first cell holds alone."""
    banner = f":::{{admonition}} {title}\n:class: warning\n{text}\n:::"
    notebook.cells.insert(1, new_markdown_cell(banner))


def add_downloads(notebook: NotebookNode, name: str, tables: list[str]) -> None:
    links = ", ".join(f"{{download}}`{table} <downloads/{name}-{table}.csv>`" for table in tables)
    text = f"## Downloads\n\nThis chapter as {{download}}`a notebook <downloads/{name}.ipynb>`."
    notebook.cells.append(new_markdown_cell(f"{text} Its tables as CSV: {links}."))


def tidy(notebook: NotebookNode) -> None:
    """Give images their alt text, fold long code, and drop what was meant for the publisher."""
    for position, cell in enumerate(notebook.cells):
        cell.id = f"cell-{position}"
    for cell in code_cells(notebook):
        tags = cell.metadata.setdefault("tags", [])
        if "injected-parameters" in tags:
            tags.append("remove-cell")
        if cell.source.count("\n") >= LONG_CELL and "solution" not in tags:
            tags.append("hide-input")
        if _JUST_SHOWS.fullmatch(cell.source):
            tags.append("remove-input")
        for attached in attachments(cell):
            if "alt" in attached:
                cell.metadata.setdefault("mystnb", {})["image"] = {"alt": attached["alt"]}
        cell.outputs = [
            output
            for output in cell.outputs
            if not {"notice", "results"} & set(output.get("metadata", {}).pop("replicate", {}))
        ]


def write_page(notebook: NotebookNode, path: Path) -> None:
    """A page with code is written as a notebook, and any other as Markdown."""
    if code_cells(notebook):
        notebook.metadata.pop("jupytext", None)
        notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
        nbformat.write(notebook, path.with_suffix(".ipynb"))
    else:
        text = "\n\n".join(cell.source for cell in notebook.cells)
        path.with_suffix(".md").write_text(text + "\n", encoding="utf-8")
