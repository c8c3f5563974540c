"""Whole builds, in a scratch copy that has had the book's sixth paper added as its page says."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from replicate.places import content_root

REPLICATE = [sys.executable, "-c", "from replicate.cli import app; app()"]
BUILD = ["build", "average", "--draft", "--data", "sample"]

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the page's commands need a POSIX shell")


class Copy:
    def __init__(self, root):
        self.root, self.out, self.chapter = root, root / "_build", root / "book" / "average.md"
        self.options = {
            "cwd": root,
            "env": os.environ | {"PYTHONPATH": str(root / "src")},
            "encoding": "utf-8",
        }

    def run(self, *words):
        return subprocess.run([*REPLICATE, *words], capture_output=True, **self.options)

    def start(self, *words):
        def heed_interrupts():  # a test run in the background ignores them, as would its child
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        return subprocess.Popen(
            [*REPLICATE, *words], stderr=subprocess.PIPE, preexec_fn=heed_interrupts, **self.options
        )

    def published(self):
        return {path: path.read_bytes() for path in self.out.rglob("*") if path.is_file()}

    def append(self, text):
        self.chapter.write_text(self.chapter.read_text() + text)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("clone")
    for name in ("book", "papers", "data", "src"):
        shutil.copytree(content_root() / name, root / name)
    shutil.copy(content_root() / "_config.yml", root)
    page = (root / "book" / "sixth-paper.md").read_text(encoding="utf-8")
    subprocess.run(
        " && ".join(re.findall(r"^\$ (.*)", page, re.M)), shell=True, cwd=root, check=True
    )
    toc = root / "book" / "_toc.yml"
    toc.write_text(toc.read_text().replace("file: ga\n", "file: ga\n      - file: average\n"))
    copy = Copy(root)
    done = copy.run(*BUILD)
    assert done.returncode == 0, done.stderr
    return copy


@pytest.fixture
def copy(built):
    source = built.chapter.read_text()
    yield built
    built.chapter.write_text(source)


def test_a_draft_on_the_sample_is_labelled_and_gives_no_verdict(copy):
    results = json.loads((copy.out / "results" / "average.json").read_text())
    assert (results["edition"], results["exhibits"]) == ("sample", ["figure-1"])
    assert results["skill"] is results["claims"]["average-1"]["verdict"] is None
    chapter, front = (
        (copy.out / "html" / f"{name}.html").read_text(encoding="utf-8")
        for name in ("average", "index")
    )
    assert "Sample draft edition" in chapter
    assert "times the last price" not in chapter
    assert 'alt="A smooth line behind the index."' in chapter
    assert "recorded results" in front
    assert (copy.out / "results" / "average-skill.csv").read_text().startswith("Model,")


def test_nothing_published_holds_a_path_of_this_machine(copy):
    assert not [path for path, data in copy.published().items() if bytes(copy.root.parent) in data]


def test_verify_refuses_it_and_says_why(copy):
    done = copy.run("verify", "average")
    assert done.returncode == 2
    assert "sample prices" in done.stderr


def test_new_prose_is_published_without_running_the_code_and_spares_other_files(copy):
    notes = copy.out / "html" / "notes.txt"
    notes.write_text("mine")
    copy.append("\nThere were {{ data.windows }} windows.\n")
    done = copy.run(*BUILD)
    assert (done.returncode, "cells" in done.stderr) == (0, False)
    assert "There were 2 windows." in (copy.out / "html" / "average.html").read_text(
        encoding="utf-8"
    )
    assert notes.read_text() == "mine"


def test_a_rebuild_spares_an_edited_notebook(copy):
    notebook = copy.out / "notebooks" / "average.ipynb"
    built = notebook.read_bytes()
    notebook.write_bytes(built + b" ")
    done = copy.run(*BUILD)
    assert (done.returncode, notebook.read_bytes()) == (2, built + b" ")
    assert "average.ipynb is not replicate's, or has been edited" in done.stderr
    notebook.write_bytes(built)


def test_a_comment_executes_nothing_and_a_caption_computes_nothing(copy):
    runs = Path(os.environ["REPLICATE_CACHE"], "runs")
    before, source = set(runs.iterdir()), copy.root / "src/replicate/studies/audit_exhibits.py"
    source.write_text(source.read_text(encoding="utf-8") + "# a comment\n", encoding="utf-8")
    assert "cells" not in copy.run(*BUILD).stderr
    source.write_bytes(source.read_bytes().replace(b"The leak check:", b"A new caption:"))
    assert copy.run(*BUILD).returncode == 0
    assert b"A new caption:" in (copy.out / "html" / "average.html").read_bytes()
    assert len(set(runs.iterdir()) - before) == 1  # the page itself


def test_two_builds_at_once_both_finish(copy):
    builds = [copy.start(*BUILD) for _ in range(2)]
    messages = "".join(build.communicate()[1] for build in builds)
    assert [build.returncode for build in builds] == [0, 0]
    assert "Waiting for another build" in messages


def cell(code):
    return f"\n```{{code-cell}} ipython3\n{code}\n```\n"


@pytest.mark.parametrize(
    ("addition", "message", "times"),
    [
        (cell("1 / 0"), "chapter average, code cell 5 (1 / 0): ZeroDivisionError", 2),
        (cell("import warnings; warnings.warn('careful')"), "it warned", 1),
        ("\n{{ no_such_number }}\n", "no_such_number", 1),
        ("\n[a broken link](nowhere)\n", "nowhere", 2),
    ],
)
def test_a_failed_build_says_why_and_leaves_the_last_book(copy, addition, message, times):
    before = copy.published()
    copy.append(addition)
    for _ in range(times):
        done = copy.run(*BUILD)
        assert done.returncode == 2
        assert message in done.stderr
    assert copy.published() == before


def test_trying_a_download_inside_a_chapter_raises_no_warning(copy, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        code = (
            "import contextlib\nfrom replicate.prices import download\n"
            f"download.BASE_URL = 'http://127.0.0.1:{closed.getsockname()[1]}'\n"
            "with contextlib.suppress(download.DataUnavailable):\n"
            "    download.locate(download.pins()[0].model_copy(update={'path': 'absent.csv'}))"
        )
        copy.append(cell(code))
        done = copy.run(*BUILD, "--out", str(tmp_path))
    assert done.returncode == 0, done.stderr


def test_a_missing_exhibit_fails_the_build(copy):
    copy.chapter.write_text(copy.chapter.read_text().replace('"figure-1"', '"something-else"'))
    assert "does not show figure-1" in copy.run(*BUILD).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_names_the_cell_and_leaves_the_last_book(copy, tmp_path, stop):
    before, started = copy.published(), tmp_path / "started"
    copy.append(cell(f"import time\nopen({str(started)!r}, 'w').close()\ntime.sleep(60)"))
    build = copy.start(*BUILD)
    while not started.exists() and build.poll() is None:
        time.sleep(0.2)
    build.send_signal(stop)
    assert (
        "chapter average, code cell 5 (import time): interrupted"
        in build.communicate(timeout=40)[1]
    )
    assert build.returncode != 0
    assert copy.published() == before


def test_it_will_not_overwrite_a_file_that_it_did_not_write(copy, tmp_path):
    (tmp_path / "html").mkdir()
    (tmp_path / "html" / "index.html").write_text("my site")
    assert "is not replicate's" in copy.run(*BUILD, "--out", str(tmp_path)).stderr
    assert (tmp_path / "html" / "index.html").read_text() == "my site"


@pytest.mark.parametrize(
    ("parameter", "code", "message"),
    [
        ("days", 0, "it changes days"),
        ("dais", 1, "did you mean 'days'"),
        ("drafts", 1, "did you mean 'draft'"),
    ],
)
def test_plain_papermill_takes_a_setting_and_refuses_a_misspelt_one(copy, parameter, code, message):
    convert = [
        sys.executable,
        "-m",
        "jupytext",
        "--to",
        "ipynb",
        "book/average.md",
        "-o",
        "in.ipynb",
    ]
    subprocess.run(convert, check=True, capture_output=True, **copy.options)
    overrides = ["-p", "source", "sample", "-p", "draft", "True", "-p", parameter, "3"]
    command = [sys.executable, "-m", "papermill", "in.ipynb", "out.ipynb", *overrides]
    assert subprocess.run(command, capture_output=True, **copy.options).returncode == code
    assert message in (copy.root / "out.ipynb").read_text(encoding="utf-8")


def test_the_sixth_method_runs_on_a_readers_prices(copy, walk):
    walk(2000).to_csv(copy.root / "mine.csv")
    done = copy.run("run", "average", "mine.csv")
    assert (done.returncode, "Worse than the last price" in done.stdout) == (0, True), done.stderr


def test_jupyter_book_alone_names_the_right_command():
    main = "from jupyter_book.cli.main import main; main()"
    command = [sys.executable, "-c", main, "build", "."]
    done = subprocess.run(command, cwd=content_root(), capture_output=True, text=True)
    assert done.returncode != 0
    assert "replicate build" in done.stderr
