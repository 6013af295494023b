import shutil

import pytest

import afterfold
from afterfold.report.page import render_page
from support.damaged import MARKUP
from support.synthetic_runs import BACKENDS, make_cells, save_packed_run

pytestmark = pytest.mark.browser


@pytest.fixture
def open_report(tmp_path):
    """Opens a run's report offline, and fails on any error or request."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on PATH."
    file, errors = tmp_path / "report.html", []

    def open_report(run, width):
        file.write_text(render_page(run, afterfold.summarise(run)), encoding="utf-8")
        page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or errors.append(r.url))
        page.goto(file.as_uri())
        page.wait_for_selector("article")
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield open_report
    assert errors == []


@pytest.mark.parametrize("width", [1366, 360])
def test_probe_opens_and_markup_stays_text(open_report, real_run, width):
    page = open_report(real_run, width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 6
    page.select_option("#missed", label="pi-markdown")
    page.select_option("#probe", index=0)
    detail_text = page.inner_text("#opened")
    assert all(text in detail_text for text in ("Question:", "Evidence:", "never stored", MARKUP))
    assert page.locator("#opened img").count() == 0 and page.title() == "afterfold report"


def test_findings_and_thirteen_backends_fit_the_first_screen(open_report, tmp_path):
    rates = {backend: 0.3 + index / 20 for index, backend in enumerate(BACKENDS)}
    page = open_report(save_packed_run(tmp_path / "run", make_cells(rates)), 1366)
    table = page.locator("table").first.bounding_box()
    assert table["y"] + table["height"] <= 800 and table["width"] <= 1366
