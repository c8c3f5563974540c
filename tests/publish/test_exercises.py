import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell, new_notebook
from threadpoolctl import threadpool_limits
from typer.testing import CliRunner

from replicate.cli import app
from replicate.errors import ReplicateError
from replicate.places import content_root
from replicate.publish import pages, prose, site
from replicate.publish.exercises import book_cells, notebook, read_sheet, sources

SHEETS = {slug: read_sheet(path) for slug, path in sources().items()}
EXERCISES = [(slug, n) for slug, sheet in SHEETS.items() for n in range(len(sheet.exercises))]

# No leak check can object to this, so each self-check has to.
LAST_PRICE = """
def repaired(task, seed):
    def forecast(series):
        origins = task.origins(series)
        last = task.prices[series]["close"].to_numpy()[origins]
        return SeriesForecast(origins, last.repeat(task.horizon))

    return each_series(task, forecast)
"""

each_sheet = pytest.mark.parametrize("slug", SHEETS)
each_exercise = pytest.mark.parametrize(("slug", "position"), EXERCISES)


@pytest.fixture(autouse=True)
def one_blas_thread():
    """Leaving the block also undoes the limit that a chapter's cells set."""
    with threadpool_limits(1):
        yield


def code(cells):
    return [cell.source for cell in cells if cell.cell_type == "code"]


def run(sources):
    names = {}
    for source in sources:
        exec(source, names)
    return names


def code_of_one(slug, position, solutions):
    """The set-up and one exercise, as they are handed out. The self-check comes last."""
    parts = [[]]
    for cell in notebook(SHEETS[slug], solutions).cells:
        if cell.source.startswith("## "):
            parts.append([])
        parts[-1].append(cell)
    return code(parts[0] + parts[1 + position])


def exercises(*arguments):
    return CliRunner().invoke(app, ["exercises", *map(str, arguments)])


def test_each_of_the_five_papers_has_four_exercises_or_more():
    for slug in ("lms", "wavelet", "esn", "lssvr", "ga"):
        assert len(SHEETS[slug].exercises) >= 4


@each_exercise
def test_the_self_check_fails_on_the_blank_with_a_hint(slug, position):
    *blank, check = code_of_one(slug, position, solutions=False)
    assert "Your code here" in blank[-1]
    names = run(blank)
    with pytest.raises(AssertionError, match=r"\w+ \w+ \w+"):
        exec(check, names)


@each_exercise
@pytest.mark.filterwarnings("error")
def test_the_self_check_passes_on_the_solution_alone(slug, position, capfd):
    run(code_of_one(slug, position, solutions=True))
    printed = capfd.readouterr()
    assert printed.out.endswith("All checks pass.\n")
    assert not printed.err


@each_exercise
def test_the_self_check_refuses_each_likely_wrong_answer(slug, position):
    *solution, check = code_of_one(slug, position, solutions=True)
    mistakes = code(SHEETS[slug].exercises[position].having("wrong"))
    assert len(mistakes) >= 2
    solved = run(solution)
    right = dict(solved)
    for mistake in mistakes:
        solved.update(right)
        exec(mistake, solved)
        with pytest.raises(AssertionError, match=r"\w+ \w+ \w+"):
            exec(check, solved)


@each_sheet
def test_throwing_the_model_away_does_not_count_as_a_repair(slug):
    titles = [exercise.title for exercise in SHEETS[slug].exercises]
    [position] = [n for n, title in enumerate(titles) if title.startswith("Find the leak")]
    *blank, check = code_of_one(slug, position, solutions=False)
    names = run([*blank, LAST_PRICE])
    with pytest.raises(AssertionError) as failure:
        exec(check, names)
    assert "Later prices" not in str(failure.value)


@each_sheet
def test_the_chapter_runs_every_solution_and_check_in_order(slug, capfd):
    sources = code(book_cells(slug))
    assert not any("Your code here" in source for source in sources)
    run(sources)
    assert capfd.readouterr().out.count("All checks pass.") == len(SHEETS[slug].exercises)


@each_sheet
def test_the_exercises_can_be_done_last_to_first_and_any_check_run_again(slug, capfd):
    sheet = SHEETS[slug]
    names = run(code(notebook(sheet._replace(exercises=sheet.exercises[::-1]), True).cells))
    assert capfd.readouterr().out.count("All checks pass.") == len(sheet.exercises)
    checks = [check for exercise in sheet.exercises for check in code(exercise.having("check"))]
    for check in checks + checks[::-1][1:]:
        exec(check, names)


@each_sheet
def test_students_get_plain_markdown_and_no_solution(slug):
    text = "\n".join(cell.source for cell in notebook(SHEETS[slug]).cells)
    assert not re.search(r"```\{|:::|\{\w+\}`", text)
    for exercise in SHEETS[slug].exercises:
        assert exercise.statement in text
        assert not any(cell.source in text for cell in exercise.having("solution", "wrong"))


@each_sheet
def test_the_prose_passes_through_jinja_unchanged(slug):
    page = new_notebook(cells=book_cells(slug))
    before = [cell.source for cell in page.cells]
    prose.fill(slug, page, {}, canonical=True)
    assert [cell.source for cell in page.cells] == before


def test_a_paper_without_exercises_adds_nothing_to_its_chapter():
    assert book_cells("sixth") == []


def test_the_book_renders_each_solution_in_a_dropdown(tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    shutil.copy(content_root() / "_config.yml", source)
    (source / "references.bib").touch()
    (source / "_toc.yml").write_text("format: jb-book\nroot: index\n")
    cells = [cell for slug in SHEETS for cell in book_cells(slug)]
    page = new_notebook(cells=[new_markdown_cell("# All"), *cells])
    pages.tidy(page)
    pages.write_page(page, source / "index")
    site.render(source, tmp_path / "html")
    html = (tmp_path / "html" / "index.html").read_text(encoding="utf-8")
    assert len(re.findall(r'<div class="exercise admonition"', html)) == len(EXERCISES)
    assert len(re.findall(r'<div class="solution dropdown admonition"', html)) == len(EXERCISES)


def test_the_code_is_ruff_clean(tmp_path):
    exercises(tmp_path, "--solutions")
    for command in (["check", "--select=E,F,W,B,UP,NPY", "--ignore=B018"], ["format", "--diff"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--isolated", "--no-cache", tmp_path]
        done = subprocess.run(ruff, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_command_writes_both_sets_side_by_side(tmp_path):
    folder = tmp_path / "new" / "class"
    assert exercises(folder).exit_code == exercises(folder, "--solutions").exit_code == 0
    assert len(list(folder.iterdir())) == 2 * len(SHEETS)
    for slug, sheet in SHEETS.items():
        for name, solutions in (("exercises", False), ("solutions", True)):
            written = nbformat.read(folder / f"{slug}-{name}.ipynb", as_version=4)
            nbformat.validate(written)
            assert written == notebook(sheet, solutions)


def test_the_command_keeps_a_students_work_and_says_so(tmp_path):
    work = tmp_path / "esn-exercises.ipynb"
    work.write_text("my answers")
    result = exercises(tmp_path)
    assert result.exit_code == 0
    assert work.read_text() == "my answers"
    assert f"Skipped {work}" in result.output
    assert result.output.count("Wrote") == len(SHEETS) - 1


def test_a_file_in_place_of_the_folder_is_a_one_line_error(tmp_path):
    (tmp_path / "class").touch()
    result = exercises(tmp_path / "class")
    assert result.exit_code == 2
    assert "is a file; name a folder" in result.output


@pytest.mark.parametrize(
    ("tag", "complaint"),
    [
        (":tags: [check]", "no code cell tagged check"),
        (' {"tags": ["solution"]}', "not tagged solution"),
    ],
)
def test_a_source_with_a_missing_tag_is_refused(tmp_path, tag, complaint):
    path = tmp_path / "sixth.md"
    text = sources()["lms"].read_text(encoding="utf-8")
    path.write_text(text.replace(tag, "", 1), encoding="utf-8")
    with pytest.raises(ReplicateError, match=f"sixth.md.*Write the learning rule.*{complaint}"):
        read_sheet(path)
