"""Turn executed notebooks into the pages that Jupyter Book renders."""

import ast
import re
from collections.abc import Collection
from contextlib import suppress
from html import escape
from pathlib import Path

import jupytext
import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from replicate.errors import ReplicateError
from replicate.figures.exhibit import claim_link
from replicate.places import PACKAGE
from replicate.publish.execute import attachments, code_cells
from replicate.publish.prose import MAGIC
from replicate.publish.results import Results

_PAGE_LINK = re.compile(r"(\]\([\w-]+)\.md\)")
_SOURCE_LINK = re.compile(r"\[([^\[\]]+)\]\(\.\./src/replicate/([\w/]+\.py)\)")


def read_page(path: Path) -> NotebookNode:
    """Its prose comes as Markdown cells, which a build fills in without executing anything."""
    notebook = jupytext.read(path, fmt="md:myst")
    for position, cell in enumerate(notebook.cells):
        if cell.cell_type == "code" and cell.source.startswith(MAGIC):
            finding, _, template = cell.source.removeprefix(MAGIC).partition("\n")
            metadata = {"finding": finding.strip()}
            notebook.cells[position] = new_markdown_cell(template, metadata=metadata)
    return notebook


def results_of(notebook: NotebookNode) -> Results | None:
    found = [
        a["results"] for cell in code_cells(notebook) for a in attachments(cell) if "results" in a
    ]
    return Results.model_validate_json(found[-1]) if found else None


def add_banner(notebook: NotebookNode, title: str, text: str) -> None:
    """Put a warning under the page's title, which the first cell holds alone."""
    banner = f":::{{admonition}} {title}\n:class: warning\n{text}\n:::"
    notebook.cells.insert(1, new_markdown_cell(banner))


def link_tables(notebook: NotebookNode, name: str) -> dict[str, str]:
    """Link each table's caption to its CSV file, and return those files by name."""
    files = {}
    for output in (output for cell in code_cells(notebook) for output in cell.outputs):
        if "csv" in (attached := output.get("metadata", {}).get("replicate", {})):
            files[file := f"{name}-{attached['table']}.csv"] = attached["csv"]
            link = f' <a class="csv" href="tables/{escape(file)}" download>CSV</a></p>'
            output.data["text/html"] = output.data["text/html"].replace("</p>", link, 1)
    return files


def link_claims(notebook: NotebookNode, claims: Collection[str]) -> None:
    """Make each claim's name in the prose a link to its evidence."""
    for cell in notebook.cells:
        for claim in claims if cell.cell_type == "markdown" else ():
            cell.source = cell.source.replace(f"`{claim}`", claim_link(claim))


def link_sources(notebook: NotebookNode) -> set[str]:
    """Point links into the package at listings that the book serves, and return the files."""
    files = set()

    def listed(link: re.Match[str]) -> str:
        if not (PACKAGE / link[2]).is_file():
            raise ReplicateError(f"a page links to src/replicate/{link[2]}, which does not exist")
        files.add(link[2])
        return f'<a href="source/{link[2]}.html">{link[1]}</a>'

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            # And a link to another page's source finds it, be it Markdown or a notebook by now.
            cell.source = _PAGE_LINK.sub(r"\1)", _SOURCE_LINK.sub(listed, cell.source))
    return files


def add_download(notebook: NotebookNode, name: str) -> None:
    text = (
        'To run this chapter, <a href="index.html#installing">install the package</a> and '
        f'<a href="notebooks/{name}.ipynb" download>download its notebook</a>.'
    )
    notebook.cells.insert(1, new_markdown_cell(f"```{{div}} run-this-page\n{text}\n```"))


def _just_shows(code: str) -> bool:
    """A cell that only calls for an exhibit tells a reader nothing; the notebook still has it."""
    with suppress(SyntaxError):
        call = ast.parse(code, mode="eval").body
        return isinstance(call, ast.Call) and ast.unparse(call.func) in ("show", "chapter.show")
    return False


def tidy(notebook: NotebookNode) -> None:
    """Give images their alt text and sliders, and drop what was meant for the publisher."""
    for cell in code_cells(notebook):
        tags = cell.metadata.setdefault("tags", [])
        if "injected-parameters" in tags:
            tags.append("remove-cell")
        if "hide-cell" in tags:
            prompts = {"code_prompt_show": "Show the set-up", "code_prompt_hide": "Hide the set-up"}
            cell.metadata.setdefault("mystnb", prompts)
        if _just_shows(cell.source):
            tags.append("remove-input")
        shown = []
        for output in cell.outputs:
            attached = output.get("metadata", {}).pop("replicate", {})
            if "alt" in attached:
                cell.metadata.setdefault("mystnb", {})["image"] = {"alt": attached["alt"]}
            if not {"notice", "results"} & attached.keys():
                shown.append(output)
            if views := attached.get("views", "").replace("<", r"\u003c"):
                script = f'<script type="application/json" class="views">{views}</script>'
                shown.append(nbformat.v4.new_output("display_data", {"text/html": script}))
        cell.outputs = shown


def write_page(notebook: NotebookNode, path: Path) -> None:
    """A page with code is written as a notebook, and any other as Markdown."""
    if code_cells(notebook):
        for position, cell in enumerate(notebook.cells):
            cell.id = f"cell-{position}"
        notebook.metadata.pop("jupytext", None)
        notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
        nbformat.write(notebook, path.with_suffix(".ipynb"))
    else:
        text = "\n\n".join(cell.source for cell in notebook.cells)
        path.with_suffix(".md").write_text(text + "\n", encoding="utf-8")
