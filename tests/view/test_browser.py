"""The page's controls, in headless Chromium."""

import html
import io
import itertools
import re
from base64 import b64encode

import numpy as np
import pytest
from PIL import Image

import brachis as bx
from brachis.view.stage import Stage
from tests.io.gltf_samples import Asset, Player
from tests.view.samples import AWKWARD, VASE, bluish, holed, leg, reddish, sweep, yellowish
from tests.view.tab import LAPTOP, PATIENCE, PHONE


def passing():
    """A point goes from left to right, past the obstacle that it is blamed on."""
    attempt = bx.Trajectory(np.linspace([[-1, 0, 0]], [[1, 0, 0]], 11), 2, names=[AWKWARD])
    attempt.events[AWKWARD] = np.zeros(1)
    error = bx.PlanningError(AWKWARD, obstacle=AWKWARD, time=0.5, attempt=attempt)
    scene = bx.Scene([bx.Box((0.3, 0.3, 0.3), position=(0, 0.4, 0), name=AWKWARD)])
    return bx.view.page({AWKWARD: error}, scene=scene, traces=[], keys=[])


def test_a_clip_has_each_frame_of_its_file_under_its_own_number(opened, tmp_path):
    holed().write(tmp_path / "take.c3d")
    take = bx.read(tmp_path / "take.c3d")
    tab = opened(bx.view.page(take[71:137]))
    walk = "(clock.step(1), figures[0].names.map((_, i) => figures[0].point(i, clock.sample())))"
    shown = tab.ask(f"Array.from({{length: 66}}, () => {walk}.map((point) => point.toArray()))")
    np.testing.assert_allclose(shown, take.points()[[*range(72, 137), 136]], atol=5e-6)
    assert tab.ask("clock.duration") == pytest.approx(0.65)

    tab.press("Home", "ArrowRight", "Shift+ArrowRight", "ArrowLeft")
    assert tab.frame == 81
    tab.go_to(99)
    tab.press("ArrowLeft")
    tab.control("Previous frame").click()
    assert (tab.frame, tab.text("#time")) == (97, ["0.970 s"])
    tab.go_to(5000)
    assert tab.frame == 136


def test_it_plays_scrubs_and_orbits(opened):
    tab = opened(passing(), playing=True)
    tab.control("Pause").click()
    assert not tab.ask("clock.playing")
    # Space plays whatever was clicked last, and does nothing else.
    for name in "Next frame", "Fit", "Frame":
        tab.control(name).click()
        tab.press("Space")
        assert tab.ask("clock.playing")
        tab.press("Space")
        assert not tab.ask("clock.playing")

    ruler = tab.control("Time").bounding_box()
    tab.page.mouse.click(ruler["x"] + 0.1 * ruler["width"], ruler["y"] + 5)
    assert tab.frame == pytest.approx(1, abs=0.05)
    early = tab.where(bluish)[0]
    tab.control("Speed").select_option("0.05×")
    assert tab.ask("(clock.toggle(), clock.advance(10), clock.now)") == pytest.approx(1, abs=0.02)
    tab.go_to(9)
    late = tab.where(bluish)[0]
    assert early < 250 and late > 470
    tab.page.mouse.move(360, 100)
    tab.page.mouse.down()
    tab.page.mouse.move(360 + len(tab.picture()) / 2, 100, steps=2)
    tab.page.mouse.up()
    assert tab.where(bluish)[0] < 250  # seen from behind


def test_gaps_fills_outliers_and_events_are_marked_and_can_be_visited(opened, tmp_path):
    bx.fill_gaps(holed()).write(tmp_path / "filled.c3d")
    tab = opened(bx.view.page({"raw": holed(), "filled": bx.read(tmp_path / "filled.c3d")}))
    for lane in "Gaps in raw: 2", "Fills in filled: 2", "Outliers in raw: 2", "Events in raw: 1":
        assert tab.control(lane).is_visible()
    visited = []
    for _ in range(4):
        tab.press("ArrowUp")
        visited.append(tab.frame)
    assert visited == [50, 100, 201, 300]
    assert tab.where(yellowish) is None

    lane = tab.control("Fills in filled: 2").bounding_box()
    beside = lane["x"] + lane["width"] * 201 / 399 + 3, lane["y"] + 5
    assert tab.named_at(*beside)[0].startswith("Frame 201: THI2 is filled, ±")
    tab.page.mouse.click(*beside)
    assert tab.frame == 201
    assert tab.text("#now")[0].startswith("THI2 is missing. THI2 is filled")
    marker = tab.where(yellowish)
    label, name, place, _ = tab.named_at(*marker)
    assert (label, name) == ("filled", "THI2")
    assert np.fromstring(place[:-2], sep=",") == pytest.approx(leg().points()[201, 1], abs=3e-3)

    tab.page.mouse.click(*marker)
    assert tab.control("Gaps in raw: 1").is_visible()
    tab.press("Escape", "+", "+")
    assert tab.control("Gaps in raw: 2").is_visible()
    assert {"200"} <= set(tab.text("#ticks span")) <= set(map(str, range(150, 252)))


def test_the_frames_of_either_motion_can_be_counted(opened):
    slow = bx.Trajectory(leg().points()[:100:4], 25)
    tab = opened(bx.view.page({"slow": slow, "fast": leg()}), size=(900, 400))
    tab.go_to(40)
    assert tab.text("#legend small") == ["frame 10 of 0–24", "frame 40 of 0–399"]
    tab.control("Count frames of").select_option("slow")
    tab.press("ArrowRight")
    assert tab.text("#legend small") == ["frame 11 of 0–24", "frame 44 of 0–399"]


@pytest.mark.parametrize("size", [LAPTOP, PHONE])
def test_all_is_in_view_and_has_a_name(opened, size):
    tab = opened(bx.view.page([holed(), leg(), leg()]), size=size, has_touch=True)
    if size == PHONE:
        tab.control("Details").tap()
    drawn = np.ptp(tab.picture()[..., :3], axis=2) > 40
    assert drawn.sum() > 300 and drawn[3:-3, 3:-3].sum() == drawn.sum()
    assert tab.text(".tag.figure") == ["motion 1", "motion 2", "motion 3"]

    boxes = [
        tab.page.locator(part).bounding_box() for part in ("header", "main", "aside", "footer")
    ]
    corners = [np.cumsum(np.reshape([*box.values()], (2, 2)), axis=0).round() for box in boxes]
    for first, second in itertools.combinations(corners, 2):
        assert (np.minimum(first[1], second[1]) <= np.maximum(first[0], second[0])).any()
    assert (np.max(corners, axis=(0, 1)) <= size).all() and boxes[1]["height"] > 200

    tree = tab.page.context.new_cdp_session(tab.page).send("Accessibility.getFullAXTree")["nodes"]
    roles = "button", "checkbox", "combobox", "slider", "spinbutton", "image"
    controls = [node for node in tree if node.get("role", {}).get("value") in roles]
    assert len(controls) > 25 and all(node["name"]["value"].strip() for node in controls)


def test_controls_that_are_tabbed_to_keep_their_keys(opened):
    tab = opened(bx.view.page(leg()))
    tab.press("Tab", "Tab", "Space")
    assert tab.control("Options and marks").is_visible() and not tab.ask("clock.playing")
    tab.control("Time").focus()
    tab.press("ArrowRight")
    assert tab.control("Time").get_attribute("aria-valuetext") == "Frame 1"


def test_names_stay_text_and_things_can_be_hidden(opened):
    tab = opened(passing(), size=(900, 400))
    assert tab.page.title() == AWKWARD
    assert tab.text("#failures") == [AWKWARD]
    assert tab.named_at(*tab.where(bluish))[:2] == [AWKWARD, AWKWARD]
    tab.control(f"Where it fails of {AWKWARD}").uncheck()
    assert tab.named_at(*tab.where(reddish)) == [AWKWARD, AWKWARD]
    tab.page.get_by_text("Choose obstacles").click()
    tab.control(f"{AWKWARD} of {AWKWARD}").uncheck()
    assert tab.where(reddish) is None
    assert tab.page.evaluate("[window.ran, document.querySelector('img')]") == [None, None]


def test_a_characters_mesh_bends_as_the_specification_says(opened, tmp_path):
    asset, image = Asset().sway("a"), io.BytesIO()
    Image.new("RGB", (4, 4), "red").save(image, "PNG")
    asset.json["images"] = [
        {"uri": "data:image/png;base64," + b64encode(image.getvalue()).decode()}
    ]
    take = bx.read(path := asset.save(tmp_path / "a.glb"))
    world = Player(path).world("a", take.times[5])
    blend = np.einsum("vk,vkij->vij", asset.weights, (world[:6] @ asset.binds)[asset.bones])
    expected = np.einsum("vij,vj->vi", blend[:, :3], np.c_[asset.vertices, np.ones(9)])

    tab = opened(bx.view.page(take, traces=[]), size=(900, 400))
    tab.go_to(5)
    vertex = "figures[0].meshes[0].getVertexPosition(i, figures[0].point(0)).toArray()"
    shown = tab.ask(f"Array.from({{length: 9}}, (_, i) => {vertex})")
    np.testing.assert_allclose(shown, expected, atol=1e-4)
    pictured = Stage(take, {}).actors[0].parts(take.times[5:6])[0].solid().surface.vertices
    np.testing.assert_allclose(pictured, expected, atol=1e-5)
    assert tab.where(reddish) is not None
    tab.control("Mesh of motion").uncheck()
    assert tab.where(reddish) is tab.where(bluish) is None
    tab.control("Bones of motion").check()
    assert tab.where(bluish) is not None


def test_a_link_is_red_while_it_is_in_an_obstacle(opened):
    tab = opened(bx.view.page(sweep(), scene=bx.Scene([VASE]), traces=[]), size=(900, 400))
    for layer in "Obstacles", "Where it fails":
        tab.control(f"{layer} of motion").uncheck()
    assert tab.where(reddish) is None
    tab.control("Next mark").click()
    assert "runs into vase" in tab.text("#now")[0]
    assert tab.where(reddish) is not None


def test_it_plays_in_a_notebooks_frame(browser):
    shown = passing()
    assert html.escape(shown.html) in shown._repr_html_()
    notebook = browser.new_page(viewport={"width": 400, "height": 300})
    notebook.set_default_timeout(PATIENCE)
    notebook.set_content(shown._repr_html_())
    notebook.frames[1].get_by_text(re.compile("frame [1-9]")).wait_for()
    notebook.close()
