"""Every page of the built book, in a browser. ``REPLICATE_BOOK`` names the build's folder."""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect, sync_playwright

import replicate
from replicate.places import content_root
from replicate.publish.results import chapter_names
from replicate.studies.paper import all_papers

PAGES = sorted(path.stem for path in content_root().glob("book/*.md"))
DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 390, "height": 740}
CHAPTERS = chapter_names()
each_size = pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])


@pytest.fixture(scope="module")
def html():
    if not os.environ.get("REPLICATE_BOOK"):
        pytest.skip("REPLICATE_BOOK is not set to the folder of a build")
    return Path(os.environ["REPLICATE_BOOK"]).resolve() / "html"


@pytest.fixture(scope="module")
def browser(html):
    with sync_playwright() as playwright:
        # With no chromium on the PATH, Playwright uses the one that `playwright install` fetches.
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, html):
    page, problems = browser.new_page(), []

    def stay_on_the_machine(route):
        if route.request.url.startswith("file:"):
            return route.continue_()
        problems.append(f"request to {route.request.url}")
        return route.abort()

    page.route("**/*", stay_on_the_machine)
    page.on("requestfailed", lambda request: problems.append(f"failed: {request.url}"))
    page.on("pageerror", lambda error: problems.append(f"script: {error}"))

    def visit(name, size=DESKTOP):
        page.set_viewport_size(size)
        page.goto((html / f"{name}.html").as_uri())
        page.evaluate("window.MathJax?.startup?.promise")
        page.evaluate("new Promise(done => setTimeout(() => requestAnimationFrame(done), 100))")
        return page

    yield visit
    page.close()
    assert problems == []


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_whole(visit, name):
    page = visit(name)
    assert page.locator(".math:not(:has(mjx-container)), mjx-merror").count() == 0
    for image in page.locator("article img").all():
        assert image.evaluate("image => image.naturalWidth") > 0
        assert len(image.get_attribute("alt").split()) >= 4
    prose = " ".join(page.locator("article p").all_inner_texts())
    assert not re.search(r"\{\{|\{%|\$\$|:::|np\.float|\bnan\b|undefined%", prose)

    for link in set(page.eval_on_selector_all("a[href]", "links => links.map(a => a.href)")):
        address = urlparse(link)
        if address.scheme == "file":
            target = Path(url2pathname(address.path))
            assert target.is_file(), link
            if address.fragment:
                assert f'id="{unquote(address.fragment)}"' in target.read_text(encoding="utf-8"), (
                    link
                )


def cut_off(page):
    """The starts of whatever holds more than it shows, the folded parts included."""
    page.evaluate("document.querySelectorAll('details').forEach(box => box.open = true)")
    page.evaluate("new Promise(done => setTimeout(() => requestAnimationFrame(done), 100))")
    boxes = "html, .bd-article-container, div.math, pre, :has(> table)"
    return page.eval_on_selector_all(
        boxes,
        """boxes => boxes.filter(box => box.scrollWidth > box.clientWidth + 1)
                         .map(box => box.tagName + box.textContent.slice(0, 70))""",
    )


@each_size
@pytest.mark.parametrize("name", PAGES)
def test_no_table_equation_or_line_of_code_is_cut(visit, name, size):
    assert cut_off(visit(name, size)) == []


def test_every_verdict_of_the_front_page_is_on_a_phones_screen(visit):
    verdicts = visit("index", PHONE).locator("table.scorecard .verdict").all()
    assert len(verdicts) == sum(len(paper.claims) for paper in all_papers().values())
    for box in (verdict.bounding_box() for verdict in verdicts):
        assert 0 <= box["x"] < box["x"] + box["width"] <= PHONE["width"]


@pytest.mark.parametrize("name", CHAPTERS)
def test_on_a_desktop_tables_stay_tables_and_code_keeps_its_lines(visit, name):
    page = visit(name)
    assert page.locator("table.cards").count() == 0
    wrapped = """boxes => boxes.filter(box => {
        box.style.whiteSpace = "pre";
        return box.scrollWidth > box.clientWidth + 1;
    }).map(box => box.textContent.slice(0, 70))"""
    assert page.eval_on_selector_all(".cell_input pre, .exercise pre", wrapped) == []


def test_a_figure_can_be_enlarged_on_a_phone(visit):
    page = visit("index", PHONE)
    page.get_by_role("button", name="Enlarge").first.click()
    assert page.locator("dialog.enlarged img").bounding_box()["width"] >= 2 * PHONE["width"]
    page.get_by_role("button", name="Close", exact=True).click()
    expect(page.locator("dialog.enlarged")).to_be_hidden()


@each_size
@pytest.mark.parametrize("name", CHAPTERS)
def test_a_chapter_has_a_figure_that_the_keyboard_moves(visit, name, size):
    figure = visit(name, size).locator(".movable").first
    expect(figure.locator(".scatterlayer .trace").first).to_be_attached(timeout=30_000)
    for slider in figure.locator("input").all():
        drawn = []
        for key in ("Home", "End"):
            slider.press(key)
            drawn.append(figure.locator(".plot").evaluate("p => String(p.data.map(l => l.y))"))
        assert drawn[0] != drawn[1]


def test_without_scripts_the_still_picture_stands(browser, html):
    page = browser.new_page(java_script_enabled=False)
    page.goto((html / "lms.html").as_uri())
    expect(page.locator(".cell_output:has(script.views) img").first).to_be_visible()
    page.close()


def test_a_claims_name_leads_to_the_top_of_its_evidence(visit):
    page = visit("index")
    page.locator("table.scorecard a", has_text="lms-5").click()
    exhibit = page.locator(".cell_output:has(#lms-5)")
    expect(exhibit.locator(".exhibit-caption")).to_be_in_viewport()
    expect(exhibit.locator("img")).to_be_in_viewport(ratio=0.9)


@pytest.mark.parametrize("name", CHAPTERS)
def test_every_table_has_its_csv_beside_it(visit, name):
    page = visit(name)
    tables = page.locator(".text_html:has(.exhibit-table)")
    assert tables.count() == tables.locator("a.csv").count() > 0


@pytest.mark.parametrize(
    ("query", "first"),
    [("reservoir", "esn"), ("esn-3", "esn"), ("Diebold", "method"), ("f^2 (", None)],
)
def test_search_leads_with_the_right_page_and_quotes_it(visit, query, first):
    page = visit("index")
    page.keyboard.press("Control+k")
    page.keyboard.type(f"{query}\n")
    expect(page.locator("#search-results")).to_contain_text(f"“{query}” is on")
    if first:
        result = page.locator("#search-results li").first
        expect(result.locator(".highlighted").first).to_have_text(query, ignore_case=True)
        result.locator("a").click()
        expect(page).to_have_url(re.compile(f"/{first}.html"))
        expect(page.locator("article .highlighted").first).to_be_attached()


def test_clicking_the_words_of_a_solution_opens_it(visit):
    solution = visit("lms").locator(".solution").first
    expect(solution).to_have_class(re.compile("toggle-hidden"))
    solution.locator(".admonition-title a").click(force=True)
    expect(solution).not_to_have_class(re.compile("toggle-hidden"))


def test_a_copy_button_leaves_out_the_prompts(visit):
    page = visit("index")
    page.evaluate("addEventListener('copy', () => window.copied = document.activeElement.value)")
    page.locator(".highlight-console .copybtn").first.click(force=True)
    assert page.evaluate("window.copied").startswith("python -m venv .venv\nsource")


@each_size
def test_the_report_of_a_run_on_tiny_prices_is_whole(visit, size, walk, tmp_path):
    bars = walk(700)
    bars[["open", "high", "low", "close"]] *= 1e-7
    [report] = [f for f in replicate.run("ga", bars, out=tmp_path).files if f.suffix == ".html"]
    page = visit(report.with_suffix(""), size)
    assert cut_off(page) == []
    text = page.locator("body").inner_text()
    assert "“Leak-free” is the model under test" in text
    assert not re.search(r"\b0\.0000\b", text)
    badge = page.locator("td .verdict").first
    assert badge.evaluate("badge => getComputedStyle(badge).borderLeftWidth") == "0px"


def test_the_sidebar_opens_on_a_phone_and_leads_to_a_chapter(visit):
    page = visit("index", PHONE)
    page.locator("button.primary-toggle:visible").click()
    page.locator(".bd-docs-nav a[href='esn.html']").click()
    expect(page.locator("article h1")).to_contain_text("echo state")
