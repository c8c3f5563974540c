"""Execute one page with papermill, unless the same code has already run on the same inputs."""

import logging
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.parameterize import parameterize_notebook

from replicate.errors import ReplicateError
from replicate.runs import cache_folder, remembered


class Executed(NamedTuple):
    notebook: NotebookNode
    seconds: float
    """How long the code took when it last ran."""


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def attachments(cell: NotebookNode) -> Iterator[dict[str, Any]]:
    """What the cell's outputs carry for the publisher."""
    for output in cell.get("outputs", []):
        if "replicate" in output.get("metadata", {}):
            yield output.metadata["replicate"]


def execute(
    name: str, notebook: NotebookNode, parameters: Mapping[str, Any], inputs: object
) -> Executed:
    """The notebook with its outputs. ``inputs`` stands for every file that its code reads.

    Prose is no part of the key, so a change to prose alone executes nothing.
    """
    for cell in notebook.cells:
        cell.metadata.setdefault("tags", [])
    if any("parameters" in cell.metadata.tags for cell in notebook.cells):
        notebook.metadata.papermill = {}
        notebook = parameterize_notebook(
            notebook, dict(parameters), kernel_name="python3", language="python"
        )
    key = (name, [cell.source for cell in code_cells(notebook)], inputs)
    outputs, seconds = remembered(cache_folder(), key, lambda: _outputs(name, notebook))
    for count, (cell, output) in enumerate(zip(code_cells(notebook), outputs, strict=True), 1):
        cell.outputs, cell.execution_count = output, count
    notebook.metadata.pop("papermill", None)
    return Executed(notebook, seconds)


def _outputs(name: str, notebook: NotebookNode) -> tuple[list[Any], float]:
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # this Python's kernel, whatever else is installed
    logging.getLogger("papermill").setLevel(logging.ERROR)
    started = time.monotonic()
    with TemporaryDirectory() as scratch:
        source = Path(scratch, "source.ipynb")
        nbformat.write(
            nbformat.v4.new_notebook(cells=code_cells(notebook), metadata=notebook.metadata), source
        )
        progress = {
            "desc": f"{name:<12}",
            "bar_format": "{desc}{bar:30} {n}/{total} cells, {elapsed}",
        }
        try:
            ran = papermill.execute_notebook(
                source,
                None,
                kernel_name="python3",
                cwd=scratch,
                progress_bar=progress,
                request_save_on_cell_execute=False,
                extra_arguments=["--IPKernelApp.log_level=ERROR", "--HistoryManager.enabled=False"],
            )
        except papermill.PapermillExecutionError as error:
            raise _failure(
                name, error.cell_index, error.source, f"{error.ename}: {error.evalue}"
            ) from error
        except DeadKernelError as error:
            raise ReplicateError(f"chapter {name}: the kernel died") from error
    for position, cell in enumerate(ran.cells):
        if cell.metadata.papermill["status"] != "completed" or cell.execution_count is None:
            raise _failure(name, position, cell.source, "interrupted")
        for output in cell.outputs:
            if output.get("name") == "stderr":
                raise _failure(name, position, cell.source, f"it warned: {output.text.strip()}")
    return [cell.outputs for cell in ran.cells], time.monotonic() - started


def _failure(name: str, position: int, source: str, problem: str) -> ReplicateError:
    first_line = source.strip().partition("\n")[0]
    return ReplicateError(f"chapter {name}, code cell {position + 1} ({first_line}): {problem}")
