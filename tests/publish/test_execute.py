"""Pages that are executed two at a time."""

import psutil
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from replicate.errors import ReplicateError
from replicate.publish.execute import execute, prepare


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setenv("REPLICATE_JOBS", "2")


def jobs(**pages):
    notebooks = {name: new_notebook(cells=[new_code_cell(code)]) for name, code in pages.items()}
    return {name: prepare(notebook, {}, (), None) for name, notebook in notebooks.items()}


def test_each_gets_its_own_outputs_its_own_folder_and_half_of_the_workers():
    code = "import os; open('mine', 'x').close(); print('{}', os.environ['REPLICATE_JOBS'])"
    pages = jobs(**{name: code.format(name) for name in "abcd"})
    assert list(execute(pages)) == list("abcd")
    printed = ["".join(o.text for o in job.notebook.cells[0].outputs) for job in pages.values()]
    assert printed == ["a 1\n", "b 1\n", "c 1\n", "d 1\n"]


def test_a_failure_is_named_and_stops_the_other_pages(tmp_path):
    sleep = f"import time; time.sleep(100); open({str(tmp_path / 'woke')!r}, 'w')"
    with pytest.raises(ReplicateError, match=r"chapter b, code cell 1 .*ZeroDivisionError"):
        execute(jobs(a=sleep, b="1 / 0", c=sleep, d=sleep))
    assert not (tmp_path / "woke").exists()
    alive = [p for p in psutil.Process().children(True) if p.status() != psutil.STATUS_ZOMBIE]
    assert not [process for process in alive if "ipykernel" in " ".join(process.cmdline())]
