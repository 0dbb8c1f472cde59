"""The page in headless Chromium. Drawing in software is slow, so the tests share one page."""

import html
import io
import shutil
import time

import numpy as np
import pytest
from PIL import Image

import brachis as bx
from tests.view.samples import AWKWARD, bluish, reddish

WIDTH, HEIGHT, BAR = 480, 320, 50
PATIENCE = 180  # seconds, for a busy machine


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("viser")
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])


@pytest.fixture(scope="module")
def shown():
    """A point goes from left to right, past the obstacle that it is blamed on."""
    attempt = bx.Trajectory(np.linspace([[-1, 0, 0]], [[1, 0, 0]], 11), 2, names=[AWKWARD])
    error = bx.PlanningError(AWKWARD, obstacle=AWKWARD, attempt=attempt)
    scene = bx.Scene([bx.Box((0.3, 0.3, 0.3), position=(0, 0.4, 0), name=AWKWARD)])
    return bx.view.page({AWKWARD: error}, scene=scene, traces=[], keys=[])


@pytest.fixture(scope="module")
def tab(browser, shown, tmp_path_factory):
    file = tmp_path_factory.mktemp("page") / "page.html"
    shown.write(file)
    tab = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
    tab.set_default_timeout(1000 * PATIENCE)
    tab.asked, tab.faults = [], []
    tab.on("request", lambda request: tab.asked.append(request.url))
    tab.on("websocket", lambda socket: tab.asked.append(socket.url))
    tab.on("pageerror", lambda error: tab.faults.append(str(error)))
    # A request that the page's policy blocks shows up here instead.
    tab.on("console", lambda line: line.type == "error" and tab.faults.append(line.text))
    tab.goto(file.as_uri())
    tab.wait_for_function("document.querySelector('[role=slider]')?.ariaValueNow > 0")
    tab.add_style_tag(content="#legend, .mantine-Notifications-root {visibility: hidden}")
    tab.keyboard.press("Space")
    yield tab
    tab.close()


def centre_of(tab, colour, accept=lambda x: True):
    """Where that colour is, from 0 at the left to 1 at the right, once it is acceptable."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        columns = colour(Image.open(io.BytesIO(tab.screenshot())))[:-BAR].nonzero()[1]
        if len(columns) > 20 and accept(columns.mean() / WIDTH):
            return columns.mean() / WIDTH
    pytest.fail("The page never showed it.")


def scrub(tab, fraction):
    track = tab.locator(".mantine-Slider-track").bounding_box()
    tab.mouse.click(track["x"] + fraction * track["width"], track["y"] + track["height"] / 2)


def test_it_draws_the_obstacle_at_fault_in_red(tab):
    assert centre_of(tab, reddish) == pytest.approx(0.5, abs=0.05)


def test_it_scrubs_plays_and_orbits(tab):
    scrub(tab, 0.1)
    early = centre_of(tab, bluish, lambda x: x < 0.3)
    tab.evaluate("document.activeElement.blur()")
    tab.keyboard.press("Space")
    centre_of(tab, bluish, lambda x: x > early + 0.05)
    scrub(tab, 0.9)
    late = centre_of(tab, bluish, lambda x: x > 0.7)
    tab.mouse.move(WIDTH / 2, HEIGHT / 2)
    tab.mouse.down()
    tab.mouse.move(WIDTH / 2 + 120, HEIGHT / 2, steps=2)
    tab.mouse.up()
    assert centre_of(tab, bluish, lambda x: x < late - 0.1) < late


def test_names_stay_text(tab):
    assert tab.title() == AWKWARD
    assert tab.locator("#legend").text_content().count(AWKWARD) == 2
    tab.get_by_label("Show scene tree").click()
    tab.get_by_text(AWKWARD.replace("/", "∕")).first.wait_for(state="attached")
    assert tab.evaluate("[window.ran, document.querySelector('img[src=x]')]") == [None, None]


def test_it_makes_no_request(tab):
    assert [url for url in tab.asked if not url.startswith(("data:", "blob:"))] == [tab.url]
    assert tab.faults == []


def test_it_plays_in_a_notebooks_frame(browser, shown):
    assert html.escape(shown.html) in shown._repr_html_()
    notebook = browser.new_page(viewport={"width": 200, "height": 200})
    notebook.set_default_timeout(1000 * PATIENCE)
    notebook.set_content(shown._repr_html_())
    notebook.frames[1].wait_for_function(
        "document.querySelector('[role=slider]')?.ariaValueNow > 0"
    )
    notebook.close()
