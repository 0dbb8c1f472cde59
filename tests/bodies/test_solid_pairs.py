"""Which pairs of links are left out, and which of their solids."""

import numpy as np
import pytest
import trimesh

import brachis as bx
from tests.bodies.robots import LIMIT, ball, box, joint, link, write


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BRACHIS_CACHE", str(tmp_path / "cache"))


def turntable(folder, table, plate, *, bearing=False, kind="revolute", limit=LIMIT):
    """A plate that turns about z, a link or a fixed joint away from being the table's neighbour."""
    hub = {"kind": "fixed"} if bearing else {"extra": LIMIT.replace("2", "0.001")}
    urdf = write(
        folder / "r.urdf",
        link("table", *table),
        link("hub", ball(0.001, "0 0 0.3")),
        link("plate", *plate),
        joint("first", "table", "hub", **hub),
        joint("second", "hub", "plate", kind, extra=limit),
    )
    return bx.Robot.from_urdf(urdf)


def checked(robot):
    return [robot.tree.index("table"), robot.tree.index("plate")] in robot.collision_pairs.tolist()


def plans(robot, start, goal):
    try:
        return bool(bx.plan([start], [goal], body=robot, time_limit=0.1))
    except bx.PlanningError:
        return False


TABLE = box("0.06 0.06 0.02", "0 0 -0.01")
HOVERING = box("0.05 0.002 0.01", "0 0 0.0053")  # 0.3 mm above the table


@pytest.mark.parametrize("bearing", [False, True])
def test_links_that_pass_close_and_sometimes_touch_stay_checked(tmp_path, bearing):
    stud = box("0.004 0.004 0.004", "0.012 0.012 0")
    robot = turntable(tmp_path, [TABLE, stud], [HOVERING], bearing=bearing)
    assert checked(robot)
    start = np.zeros(len(robot.names))
    goal = np.append(start[1:], 1.5)  # past the stud
    with pytest.raises(bx.PlanningError, match=r"table.*plate|plate.*table"):
        bx.plan(start, goal, body=robot)
    assert bx.plan(start, goal, body=robot, scene=bx.Scene(allowed=[("table", "plate")]))


@pytest.mark.parametrize(
    ("angle", "gap", "kept"), [(0.785, 0.0003, False), (0, 0.0003, True), (0.785, 0.002, True)]
)
def test_an_srdf_s_state_excuses_only_the_faces_of_a_bearing(tmp_path, angle, gap, kept):
    top = trimesh.creation.box((0.06, 0.06, 0.02)).apply_translation((0, 0, -0.01))
    stud = trimesh.creation.box((0.004, 0.004, 0.006)).apply_translation((0.012, 0.012, 0))
    (top + stud).export(tmp_path / "table.stl")
    turntable(
        tmp_path,
        [("0 0 0", '<mesh filename="table.stl"/>')],
        [box("0.05 0.002 0.01", f"0 0 {0.005 + gap}")],
    )
    state = f'<group_state name="a" group="g"><joint name="second" value="{angle}"/></group_state>'
    assert checked(bx.Robot.from_urdf(tmp_path / "r.urdf", write(tmp_path / "s", state))) == kept


@pytest.mark.parametrize(("reach", "meets"), [(1.9, True), (0.7, False)])
def test_a_contact_too_brief_for_any_sample_is_found(tmp_path, reach, meets):
    # A whisker and a pin, each 2 µm thick, meet for 0.0003 rad about 45°.
    pin, whisker = box("2e-6 2e-6 0.004", "0.012 0.012 0"), box("0.05 2e-6 0.01", "0 0 0.0053")
    assert plans(turntable(tmp_path, [TABLE, pin], [whisker], bearing=True), 0, reach) != meets


@pytest.mark.parametrize("post", ["0.3 0 0.05", "0 0.3 0.05"])
def test_a_bearing_excuses_nothing_else_on_its_links(tmp_path, post):
    urdf = write(
        tmp_path / "r.urdf",
        link("base", box("0.1 0.1 0.1"), box("0.05 0.05 0.2", post)),
        link("boom", box("0.45 0.05 0.05", "0.2 0 0.024")),
        joint("j", "base", "boom", xyz="0 0 0.05"),
    )
    robot = bx.Robot.from_urdf(urdf)
    for each in (robot, bx.Robot.from_description(robot.describe())):
        assert each.joined == {(0, 2): "neighbours"}
        assert plans(each, -1.9, -0.5)
        assert not plans(each, -1, 1.9)


@pytest.mark.parametrize(
    "plate", [box("0.05 0.01 0.01"), box("0.01 0.01 0.01", "0.023 0 -0.01")], ids=["cuts", "inside"]
)
def test_links_that_always_overlap_are_left_out(tmp_path, plate):
    assert not checked(turntable(tmp_path, [TABLE], [plate]))
