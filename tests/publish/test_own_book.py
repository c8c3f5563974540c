"""`replicate new`, followed as its page says, and the notebook that the book hands out."""

import json
import re
import subprocess
import sys

import nbformat
import pytest
from typer.testing import CliRunner

from replicate.cli import app
from replicate.publish.notebook import plain_markdown


def python(folder, *words):
    return subprocess.run(
        [sys.executable, *words], cwd=folder, capture_output=True, encoding="utf-8"
    )


def replicate(folder, *words):
    return python(folder, "-c", "from replicate.cli import app; app()", *words)


def shown(notebook):
    """What a reader of the notebook sees as prose."""
    outputs = [o for cell in notebook.cells for o in cell.get("outputs", []) if "data" in o]
    written = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    return "\n".join(
        written + [o.data["text/markdown"] for o in outputs if "text/markdown" in o.data]
    )


@pytest.fixture(scope="module")
def book(tmp_path_factory, walk):
    folder = tmp_path_factory.mktemp("own") / "my book"
    assert replicate(folder.parent, "new", folder.name, "--slug", "mean").returncode == 0
    walk(1500).to_csv(folder / "papers" / "mean" / "prices.csv")
    (folder / "replicate.toml").write_text('title = "Means <b>& more"\n')
    chapter = folder / "book" / "mean.md"
    more = "We average {{ settings.days }} days {cite}`madeup`, by [the rules](method.md)."
    chapter.write_text(f"{chapter.read_text()}\n{more}\n")
    done = replicate(folder, "build")
    assert done.returncode == 0, done.stderr
    return folder


def test_it_is_published_alone_with_its_audit_and_verdicts(book):
    results = json.loads((book / "_build/results/mean.json").read_text())
    assert (results["skill"], results["claims"]["mean-1"]["verdict"]) == ("worse", "not reproduced")
    assert results["tables"]["leaks"]["leak_free"]["leaks"] is False
    pages = {path.stem for path in book.glob("_build/html/*.html")} - {"genindex", "search"}
    assert pages == {"index", "method", "mean", "references"}
    front = (book / "_build/html/index.html").read_text(encoding="utf-8")
    assert "<h1>Means &lt;b&gt;&amp; more" in front
    assert 'href="mean.html#mean-1"' in front


def test_it_is_recorded_in_the_folder_and_a_change_to_its_code_is_seen(book):
    assert replicate(book, "verify", "--record").returncode == 0
    assert (book / "papers/mean/results.json").exists()
    method = book / "papers/mean/method.py"
    source = method.read_text()
    method.write_text(source.replace("average[origins])", "1.001 * average[origins])"))
    assert replicate(book, "build", "--out", "changed").returncode == 0
    assert "older than" in replicate(book, "verify").stdout
    method.write_text(source)
    moved = replicate(book, "verify", "--out", "changed")
    assert (moved.returncode, "rolling.leak_free.relative_rmse" in moved.stdout) == (1, True)


def test_a_method_that_looks_ahead_gets_no_verdict_and_the_front_page_says_why(tmp_path):
    replicate(tmp_path, "new", ".")
    method, chapter = tmp_path / "papers/average/method.py", tmp_path / "book/average.md"
    centred = "close.rolling(self.days, center=True, min_periods=1).mean().to_numpy()"
    method.write_text(
        method.read_text().replace("moving_average(close.to_numpy(), self.days)", centred)
    )
    assert "The method looks ahead" in replicate(tmp_path, "build").stderr
    chapter.write_text(re.sub("%%prose .*", "%%prose", chapter.read_text()))
    assert replicate(tmp_path, "build").returncode == 0
    results = json.loads((tmp_path / "_build/results/average.json").read_text())
    assert results["tables"]["rolling"]["leak_free"]["relative_rmse"] < 1
    assert results["skill"] is results["informative"] is None
    front = (tmp_path / "_build/html/index.html").read_text(encoding="utf-8")
    assert "It looks ahead" in front and ">better<" not in front


def test_dates_that_miss_the_prices_are_named(tmp_path, walk):
    replicate(tmp_path, "new", ".")
    walk(900, start="2019-01-01").to_csv(tmp_path / "papers/average/prices.csv")
    said = replicate(tmp_path, "build", "--draft").stderr
    assert "`train` dates of paper.toml hold no bar; the prices run from 2019-01-01" in said


@pytest.mark.parametrize("slug", ["mean", "lms"])
def test_its_method_runs_on_any_prices_and_so_do_ours(book, slug):
    done = replicate(book / "papers", "run", slug, "mean/prices.csv", "--json")
    assert json.loads(done.stdout)["method"] == slug


def test_the_notebook_reads_as_plain_markdown_and_follows_a_rerun(book):
    path = book / "_build/html/notebooks/mean.ipynb"
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert "We average 5 days (*A made-up paper*), by the rules." in shown(notebook)
    assert "times the last price's error" in shown(notebook)
    assert sum("draft = " in cell.source for cell in notebook.cells) == 1

    def rerun(*parameters):
        done = python(book, "-m", "papermill", path, "rerun.ipynb", *parameters)
        assert done.returncode == 0, done.stderr
        return shown(nbformat.read(book / "rerun.ipynb", as_version=4))

    assert rerun() == shown(notebook)
    changed = rerun("-p", "days", "3", "-p", "draft", "True")
    assert "We average 3 days" in changed
    assert not re.search(r"times the last price|\{\{", changed)


def test_plain_markdown_spares_maths_code_and_links_to_the_web():
    kept = "$f[i](x)$, [web](https://example.org) and\n```python\nrules[0](x)\n```"
    box = ":::{admonition} Verdict\n:class: important\n**No.** See [it](a.md#b).\n\nMore.\n:::"
    assert plain_markdown(kept) == kept
    assert plain_markdown(box) == "> **Verdict**\n> \n> **No.** See it.\n> \n> More."


def test_new_overwrites_nothing_and_adds_a_second_paper(tmp_path):
    def new(*words):
        return CliRunner().invoke(app, ["new", str(tmp_path), *words])

    assert new().exit_code == 0
    (tmp_path / "replicate.toml").write_text('title = "Mine"')
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert "is already there" in new().output
    assert "a slug is" in new("--slug", "../up").output
    assert new("--slug", "second").exit_code == 0
    assert (tmp_path / "book/second.md").exists()
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('rule = "windows"', 'rule = "window"', "claims.average-1.rule"),
        ("order = 6", "order", "line 1"),
    ],
)
def test_a_mistake_in_the_claims_file_is_named_in_one_line(
    tmp_path, monkeypatch, right, wrong, message
):
    monkeypatch.chdir(tmp_path)
    CliRunner().invoke(app, ["new", "."])
    claims = tmp_path / "papers/average/paper.toml"
    claims.write_text(claims.read_text().replace(right, wrong))
    done = CliRunner().invoke(app, ["build"])
    assert (done.exit_code, done.output.count("\n")) == (2, 1)
    assert "paper.toml" in done.output and message in done.output
