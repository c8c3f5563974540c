"""A chapter as a reader downloads it: plain Markdown, and prose that follows each rerun."""

import re
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from pybtex.database import parse_file

from replicate.places import book_folders
from replicate.publish.execute import attachments, code_cells
from replicate.publish.prose import MAGIC, Prose

_HOW_TO_READ = (
    "*Change the parameters below, and run all the cells. The folded ones that start with "
    f"`{MAGIC}` print text with this run's numbers. One with a condition states a finding, and "
    "prints nothing unless this is a full run on the paper's prices.*"
)
_CITATION = re.compile(r"\{cite\}`([^`]+)`")
_BOX = re.compile(r"^:::+\{\w+\} *(.*)\n(?::\w+:.*\n)*((?s:.*?))\n:::+$", re.M)
_LINK_INTO_THE_BOOK = re.compile(r"\[([^\[\]]+)\]\((?!https?:)[\w./#-]+\)")
_MATHS = re.compile(r"(\$\$.*?\$\$|\$[^$]*\$|```.*?```)", re.S)
_OPENS_THE_PAGE = re.compile(r"\b(Chapter|Page)\(")


def plain_markdown(text: str) -> str:
    """The book's Markdown without what only the book can show."""

    def quoted(box: re.Match[str]) -> str:
        return re.sub(r"(?m)^", "> ", f"**{box[1] or 'Note'}**\n\n{box[2]}")

    text = _BOX.sub(quoted, _CITATION.sub(lambda found: f"({_cited(found[1])})", text))
    parts = _MATHS.split(text)
    parts[::2] = [_LINK_INTO_THE_BOOK.sub(r"\1", part) for part in parts[::2]]
    return "".join(parts)


def _cited(keys: str) -> str:
    files = [path for folder in book_folders() for path in folder.glob("*.bib")]
    entries = {
        k: e for path in files for k, e in parse_file(path, encoding="utf-8").entries.items()
    }

    def spelt(key: str) -> str:
        fields = entries[key].fields if key in entries else {"title": key}
        title = re.sub(r"[{}]", "", fields.get("title", key))
        return ", ".join(filter(None, [f"*{title}*", fields.get("year")]))

    return "; ".join(spelt(key.strip()) for key in keys.split(","))


def for_download(
    executed: NotebookNode, names: Mapping[str, Any], canonical: bool, run: Mapping[str, Any]
) -> NotebookNode:
    """``run`` has the parameters that a rerun needs, to come out as this one did."""
    notebook = deepcopy(executed)
    cells = [
        _prose_cell(Prose.of(cell), names, canonical) if cell.cell_type == "markdown" else cell
        for cell in notebook.cells
        # It would undo a reader's change to the parameters.
        if not {"injected-parameters", "exercises"} & {*cell.metadata.get("tags", [])}
    ]
    opened = next((n for n, c in enumerate(cells) if _OPENS_THE_PAGE.search(c.source)), -1) + 1
    cells[:opened] = sorted(cells[:opened], key=lambda cell: cell.source.startswith(MAGIC))
    cells.insert(1, new_markdown_cell(_HOW_TO_READ))
    notebook.cells = cells
    for count, cell in enumerate(code_cells(notebook), 1):
        if "parameters" in cell.metadata.get("tags", []):
            for name, value in run.items():
                cell.source = re.sub(rf"(?m)^({name} = )\S+", rf"\g<1>{value!r}", cell.source)
        if any("results" in attached for attached in attachments(cell)):
            cell.outputs.pop()
        cell.execution_count = count
        for output in cell.outputs:
            output.get("metadata", {}).pop("replicate", None)
    return notebook


def _prose_cell(prose: Prose, names: Mapping[str, Any], canonical: bool) -> NotebookNode:
    if not prose.depends_on_the_run:
        return new_markdown_cell(plain_markdown(prose.template))
    cell = new_code_cell(f"{MAGIC} {prose.finding}".strip() + f"\n{prose.template}")
    cell.metadata.jupyter = {"source_hidden": True}
    if canonical or not prose.finding:
        shown = {"text/markdown": plain_markdown(prose.text(names))}
        cell.outputs = [new_output("display_data", shown)]
    return cell
