"""Every page of the built book, in a browser. ``REPLICATE_BOOK`` names the build's folder."""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect, sync_playwright

from replicate.places import content_root

PAGES = sorted(path.stem for path in content_root().glob("book/*.md"))
DESKTOP, PHONE = {"width": 1400, "height": 900}, {"width": 375, "height": 740}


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


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
@pytest.mark.parametrize("name", PAGES)
def test_a_page_does_not_scroll_sideways(visit, name, size):
    page = visit(name, size)
    for frame in ("html", ".bd-article-container"):
        assert page.locator(frame).evaluate("box => box.scrollWidth - box.clientWidth") <= 1


def test_search_finds_a_chapter(visit):
    page = visit("index")
    page.keyboard.press("Control+k")
    page.keyboard.type("reservoir\n")
    expect(page.locator("#search-results a[href*='esn.html']").first).to_be_visible()


def test_the_sidebar_opens_on_a_phone_and_leads_to_a_chapter(visit):
    page = visit("index", PHONE)
    page.locator("button.primary-toggle:visible").click()
    page.locator(".bd-docs-nav a[href='esn.html']").click()
    expect(page.locator("article h1")).to_contain_text("echo state")
