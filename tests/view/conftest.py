"""Headless Chromium, for the page's tests."""

import shutil

import pytest

from tests.view.tab import FLAGS, Tab


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a `Page` as a file. Afterwards it must have made no request, and met no error."""
    tabs = []

    def opened(page, **settings):
        page.write(file := tmp_path / f"{len(tabs)}.html")
        tabs.append(Tab(browser, file, **settings))
        return tabs[-1]

    yield opened
    for tab in tabs:
        tab.page.close()
        assert [url for url in tab.asked if not url.startswith(("data:", "blob:"))] == [tab.address]
        assert tab.faults == []
