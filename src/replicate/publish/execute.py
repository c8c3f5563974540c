"""Execute pages with papermill, unless the same code has already run on the same inputs."""

import ast
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeVar

import nbformat
import papermill
from IPython.core.inputtransformer2 import TransformerManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.parameterize import parameterize_notebook
from traitlets.config import Config

from replicate import cache, sources
from replicate.errors import ReplicateError
from replicate.processes import kill_descendants
from replicate.runs import job_count

T = TypeVar("T")

PAGES_WORTH_PAIRING = 4
"""With fewer, one is likely to be most of the work, and should have all the workers."""
_PROGRESS = "{desc}{bar:30} {n}/{total} cells, {elapsed}"
_KERNEL = [
    "--IPKernelApp.log_level=CRITICAL",
    "--HistoryManager.enabled=False",
    "--IPKernelApp.exec_lines=__import__('replicate.processes').processes.collect_garbage_rarely()",
]
# The kernel would wait in vain for joblib's resource tracker, which outlives it by design.
_BRIEF_SHUTDOWN = Config({"KernelManager": {"shutdown_wait_time": 0.6}})


class Job(NamedTuple):
    """A page to execute."""

    notebook: NotebookNode
    key: cache.Key | None


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def attachments(cell: NotebookNode) -> Iterator[dict[str, Any]]:
    """What the cell's outputs carry for the publisher."""
    for output in cell.get("outputs", []):
        if "replicate" in output.get("metadata", {}):
            yield output.metadata["replicate"]


def prepare(
    notebook: NotebookNode,
    parameters: Mapping[str, Any],
    inputs: object,
    modules: Iterable[str] | None,
) -> Job:
    """``inputs`` stands for every file that its code reads, and ``modules`` are those that it loads
    by name; with ``None``, nothing is cached. Prose is no part of the key, so a change to prose
    alone executes nothing.
    """
    for cell in notebook.cells:
        cell.metadata.setdefault("tags", [])
    if any("parameters" in cell.metadata.tags for cell in notebook.cells):
        notebook.metadata.papermill = {}
        notebook = parameterize_notebook(
            notebook, dict(parameters), kernel_name="python3", language="python"
        )
    code = [cell.source for cell in code_cells(notebook)]
    if modules is None:
        return Job(notebook, None)
    return Job(notebook, cache.Keys().of((code, inputs), {__name__, *modules, *_imports(code)}))


def execute(jobs: Mapping[str, Job]) -> dict[str, float]:
    """Give each notebook its outputs, and return how long its code took when it last ran."""

    def run(name: str) -> tuple[list[Any], float]:
        return cache.remembered(jobs[name].key, lambda: _outputs(name, jobs[name].notebook))

    stale = sum(cache.load(cache.runs_folder(), job.key) is None for job in jobs.values())
    in_pairs = stale >= PAGES_WORTH_PAIRING and job_count() > 1
    found = _two_at_a_time(run, list(jobs)) if in_pairs else {name: run(name) for name in jobs}
    for name, (notebook, _) in jobs.items():
        cells = zip(code_cells(notebook), found[name][0], strict=True)
        for count, (cell, outputs) in enumerate(cells, 1):
            cell.outputs, cell.execution_count = outputs, count
        notebook.metadata.pop("papermill", None)
    return {name: found[name][1] for name in jobs}


def _two_at_a_time(run: Callable[[str], T], names: list[str]) -> dict[str, T]:
    """Each has half of the workers. A page alone leaves them idle while it starts and draws."""
    jobs = job_count()
    os.environ["REPLICATE_JOBS"] = str(-(-jobs // 2))  # the kernels inherit it
    with ThreadPoolExecutor(2) as threads:
        futures = {threads.submit(run, name): name for name in names}
        try:
            return {futures[future]: future.result() for future in as_completed(futures)}
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            while wait([future for future in futures if future.running()], 0.2).not_done:
                kill_descendants(os.getpid())  # again and again, since a kernel may be starting
            raise
        finally:
            os.environ["REPLICATE_JOBS"] = str(jobs)


def _imports(cells: list[str]) -> Iterator[str]:
    for cell in cells:
        with suppress(SyntaxError):  # the kernel will say where
            yield from sources.imports(ast.parse(TransformerManager().transform_cell(cell)))


def _outputs(name: str, notebook: NotebookNode) -> tuple[list[Any], float]:
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # this Python's kernel, whatever else is installed
    for chatty in ("papermill", "asyncio"):  # they would repeat our one line as a traceback
        logging.getLogger(chatty).setLevel(logging.CRITICAL)
    cells, started, clock = code_cells(notebook), [0], time.monotonic()

    def failure(position: int, problem: str) -> ReplicateError:
        first_line = cells[position].source.strip().partition("\n")[0]
        number = sum("injected-parameters" not in c.metadata.tags for c in cells[: position + 1])
        return ReplicateError(f"chapter {name}, code cell {number} ({first_line}): {problem}")

    def note_start(cell: NotebookNode, cell_index: int) -> None:
        started.append(cell_index)

    def refuse_warnings(cell: NotebookNode, cell_index: int, execute_reply: Any) -> None:
        for output in cell.outputs:
            if output.get("name") == "stderr" and execute_reply["content"]["status"] == "ok":
                raise failure(cell_index, f"it warned: {output.text.strip()}")

    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        source = Path(scratch, "source.ipynb")
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=notebook.metadata), source)
        try:
            ran = papermill.execute_notebook(
                source,
                None,
                kernel_name="python3",
                resources={"metadata": {"path": scratch}},  # `cwd` would move every thread
                progress_bar={"desc": f"{name:<12}", "bar_format": _PROGRESS},
                request_save_on_cell_execute=False,
                extra_arguments=_KERNEL,
                config=_BRIEF_SHUTDOWN,
                on_cell_start=note_start,
                on_cell_executed=refuse_warnings,
            )
        except papermill.PapermillExecutionError as error:
            raise failure(started[-1], f"{error.ename}: {error.evalue}") from error
        except (DeadKernelError, KeyboardInterrupt) as error:
            raise failure(started[-1], "interrupted, or its kernel died") from error
    if any(cell.metadata.papermill["status"] != "completed" for cell in ran.cells):
        raise failure(started[-1], "it ended the notebook early")
    return [cell.outputs for cell in ran.cells], time.monotonic() - clock
