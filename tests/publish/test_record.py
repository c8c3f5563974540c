"""The recorded results, and the prose and README that are held to them."""

import json
import re
import subprocess
import sys

import jupytext
import pytest
from nbformat.v4 import new_markdown_cell, new_notebook
from typer.testing import CliRunner

from replicate.cli import app
from replicate.errors import ReplicateError
from replicate.places import content_root
from replicate.prices.sources import DataUnavailable
from replicate.publish import build, overview, pages, prose
from replicate.publish.results import Results, chapter_names, recorded_path
from replicate.publish.staging import Edition, Staging
from replicate.publish.verify import differences
from replicate.studies.paper import all_papers


@pytest.fixture
def recorded():
    return {name: Results.read(recorded_path(name)) for name in chapter_names()}


def verify(results, out):
    (out / "results").mkdir()
    for name, found in results.items():
        found.write(out / "results" / f"{name}.json")
    return CliRunner().invoke(app, ["verify", "--out", str(out)])


def test_every_claim_and_method_has_a_recorded_verdict(recorded):
    for slug, paper in all_papers().items():
        assert list(recorded[slug].claims) == list(paper.claims)
        assert sorted(recorded[slug].exhibits) == sorted(paper.exhibits)
        assert all(claim.verdict for claim in recorded[slug].claims.values())
        assert recorded[slug].skill


def test_verify_allows_rounding(recorded, tmp_path):
    recorded["esn"].claims["esn-1"].measured *= 1 + 1e-7
    assert verify(recorded, tmp_path).exit_code == 0


def test_verify_lists_whatever_moved(recorded, tmp_path):
    recorded["esn"].claims["esn-1"].measured *= 1.002
    recorded["ga"].claims["ga-3"].verdict = "changed"
    del recorded["lms"].tables["data"]["windows"]
    done = verify(recorded, tmp_path)
    assert done.exit_code == 1
    assert [line.split(" is ")[0] for line in done.output.splitlines()] == [
        "lms: data.windows",
        "esn: esn-1 measured",
        "ga: ga-3 verdict",
    ]


def test_verify_refuses_a_mirror_and_a_missing_chapter(recorded, tmp_path_factory):
    del recorded["ga"]
    assert "ga.json is missing" in verify(recorded, tmp_path_factory.mktemp("a")).output
    recorded["lms"].departures = ["some prices come from a mirror"]
    assert "from a mirror" in verify(recorded, tmp_path_factory.mktemp("b")).output


def test_the_readme_gives_the_recorded_headline(recorded):
    readme = " ".join((content_root() / "README.md").read_text(encoding="utf-8").split())
    for headline in ("headline", "market_headline"):
        assert overview.scorecard(recorded)[headline] in readme


def page():
    finding = new_markdown_cell("It is {{ x|f(1) }}.", metadata={"finding": "x < 1"})
    return new_notebook(cells=[new_markdown_cell("Title"), finding])


def test_a_finding_is_filled_in_while_it_holds():
    prose.fill("p", notebook := page(), {"x": -0.54}, canonical=True)
    assert notebook.cells[1].source == "It is −0.5."


@pytest.mark.parametrize(("names", "message"), [({"x": 2}, "x < 1, but x=2"), ({}, "undefined")])
def test_a_finding_that_no_longer_holds_stops_the_build(names, message):
    with pytest.raises(ReplicateError, match=message):
        prose.fill("p", page(), names, canonical=True)


def test_any_other_build_leaves_findings_out():
    prose.fill("p", notebook := page(), {}, canonical=False)
    assert [cell.source for cell in notebook.cells] == ["Title"]


def test_a_missing_file_costs_only_its_chapters_and_only_in_a_plain_build(monkeypatch, capsys):
    def load(name):
        if name == "000599.SZ":
            raise DataUnavailable("HTTP 404")

    monkeypatch.setattr(build, "load_series", load)
    monkeypatch.setattr(build, "load_later_years", load)
    monkeypatch.setattr(build, "market_files", dict)
    sampled = [name for name in chapter_names() if build.choose_data(name, None).source == "sample"]
    assert sampled == ["lssvr", "comparison"]
    assert capsys.readouterr().err.startswith("lssvr runs on the sample prices: HTTP 404\n")
    with pytest.raises(DataUnavailable):
        build.choose_data("lssvr", "papers")


def test_without_the_hundred_stocks_only_the_closing_chapter_loses_its_verdicts(monkeypatch):
    def unavailable():
        raise DataUnavailable("HTTP 404")

    for name in ("load_series", "load_later_years"):
        monkeypatch.setattr(build, name, lambda _: None)
    monkeypatch.setattr(build, "market_files", unavailable)
    editions = {name: build.choose_data(name, "papers") for name in chapter_names()}
    assert editions.pop("comparison") == Edition("papers", lacks_market=True)
    assert set(editions.values()) == {Edition("papers")}


@pytest.mark.parametrize("name", [path.stem for path in content_root().glob("book/*.md")])
def test_every_pages_prose_is_true_of_the_recorded_results(name, recorded, tmp_path):
    notebook = pages.read_page(content_root() / "book" / f"{name}.md")
    facts = Staging(tmp_path, {"esn": Edition("papers")}).facts() | overview.scorecard(recorded)
    prose.fill(name, notebook, prose.names_of(recorded[name]) if name in recorded else facts, True)
    text = " ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert not re.search(r"\{\{|undefined|\bnan\b", text)


FORMAT_1 = {
    "edition": "papers",
    "departures": [],
    "exhibits": ["figure-1"],
    "claims": {"a-1": {"published": "wins", "measured": 9.5, "verdict": "reproduced", "text": "x"}},
    "skill": "worse",
    "numbers": {
        "as_published_leaks": False,
        "rolling_leak_free_direction_p_value": 0.25,
        "rolling_leak_free_p_value": 0.01,
        "windows": 40,
    },
    "settings": {"days": 5},
}


def test_results_of_format_1_open_whole_and_still_guard_a_build(tmp_path, monkeypatch):
    (tmp_path / "a.json").write_text(json.dumps(FORMAT_1))
    old = Results.read(tmp_path / "a.json")
    assert old.tables["numbers"] == FORMAT_1["numbers"] and old.claims["a-1"].measured == 9.5
    assert old.tables["rolling"] == {"leak_free": {"direction_p_value": 0.25, "p_value": 0.01}}
    assert prose.names_of(old)["rolling_leak_free_p_value"] == 0.01

    monkeypatch.setattr("replicate.publish.verify.recorded_path", lambda _: tmp_path / "a.json")
    tables = {"rolling": {"leak_free": {"p_value": 0.02}}, "data": {"windows": 40}}
    built = old.model_copy(update={"format": 2, "tables": tables})
    assert differences("a", built) == ["a: rolling.leak_free.p_value is 0.02, recorded 0.01"]


@pytest.mark.parametrize("name", chapter_names())
def test_a_chapters_code_passes_ruff(name):
    script = jupytext.writes(pages.read_page(content_root() / "book" / f"{name}.md"), "ipynb")
    for task in (["check"], ["format", "--diff"]):
        ruff = [sys.executable, "-m", "ruff", *task, "--line-length=88", "--stdin-filename=a.ipynb"]
        done = subprocess.run([*ruff, "-"], input=script, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", chapter_names())
def test_a_chapters_markdown_is_plain_and_holds_nothing_that_a_rerun_could_outdate(name):
    for cell in jupytext.read(content_root() / "book" / f"{name}.md").cells:
        if cell.cell_type == "markdown":
            assert not prose.Prose.of(cell).depends_on_the_run
            assert not re.search(r":::|```\{|\{\w+\}`|^: ", cell.source, re.M)
