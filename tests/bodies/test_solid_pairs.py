"""Which pairs of links are left out, against closed forms and coal."""

from itertools import product

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import brachis as bx
from brachis.geometry.mesh_contact import box_tree, encloses, may_touch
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


TABLE = box("0.06 0.06 0.02", "0 0 -0.01")
HOVERING = box("0.05 0.002 0.01", "0 0 0.0053")  # 0.3 mm above the table


@pytest.mark.parametrize("bearing", [False, True])
def test_links_that_always_seem_to_touch_and_sometimes_do_stay_checked(tmp_path, bearing):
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
    stud = box("0.004 0.004 0.006", "0.012 0.012 0")
    turntable(tmp_path, [TABLE, stud], [box("0.05 0.002 0.01", f"0 0 {0.005 + gap}")])
    state = f'<group_state name="a" group="g"><joint name="second" value="{angle}"/></group_state>'
    assert checked(bx.Robot.from_urdf(tmp_path / "r.urdf", write(tmp_path / "s", state))) == kept


@pytest.mark.parametrize(("bearing", "kind"), [(False, "revolute"), (True, "continuous")])
def test_links_that_are_proven_apart_are_left_out(tmp_path, bearing, kind):
    assert not checked(turntable(tmp_path, [TABLE], [HOVERING], bearing=bearing, kind=kind))


@pytest.mark.parametrize(("reach", "meets"), [(2.0, True), (0.7, False)])
def test_a_contact_too_brief_for_any_trial_pose_keeps_its_pair(tmp_path, reach, meets):
    # A whisker and a pin, each 2 µm thick, meet for 0.0003 rad about 45°.
    pin, whisker = box("2e-6 2e-6 0.004", "0.012 0.012 0"), box("0.05 2e-6 0.01", "0 0 0.0053")
    limit = LIMIT.replace("2", str(reach))
    assert checked(turntable(tmp_path, [TABLE, pin], [whisker], bearing=True, limit=limit)) == meets


@pytest.mark.parametrize(("end", "meets"), [(0.0399, False), (0.04001, True)])
def test_a_slide_is_checked_only_if_it_can_reach_its_stop(tmp_path, end, meets):
    limit = f'<limit lower="0" upper="{end}" velocity="1" effort="1"/>'
    parts = [box("0.02 0.02 0.02", "0 0 0.06")], [box("0.02 0.02 0.02")]
    assert (
        checked(turntable(tmp_path, *parts, bearing=True, kind="prismatic", limit=limit)) == meets
    )


@pytest.mark.parametrize(
    "plate", [box("0.05 0.01 0.01"), box("0.01 0.01 0.01", "0.023 0 -0.01")], ids=["cuts", "inside"]
)
def test_links_that_always_overlap_are_left_out(tmp_path, plate):
    assert not checked(turntable(tmp_path, [TABLE], [plate]))


def test_contact_agrees_with_coal_and_allows_for_motion():
    coal = pytest.importorskip("coal")
    meshes = trimesh.creation.torus(0.05, 0.01), trimesh.creation.box((0.1, 0.01, 0.02))
    models = [coal.BVHModelOBBRSS() for _ in meshes]
    for model, mesh in zip(models, meshes, strict=True):
        model.beginModel(len(mesh.faces), len(mesh.vertices))
        model.addVertices(np.array(mesh.vertices))
        model.addTriangles(np.array(mesh.faces))
        model.endModel()
    frames = np.tile(np.eye(4), (300, 1, 1))
    frames[:, :3, :3] = Rotation.random(300, random_state=0).as_matrix()
    frames[:, :3, 3] = np.random.default_rng(0).uniform(-0.05, 0.05, (300, 3))
    gaps = np.array(
        [
            coal.distance(
                *(models[0], coal.Transform3s(), models[1], coal.Transform3s(f[:3, :3], f[:3, 3])),
                *(coal.DistanceRequest(), coal.DistanceResult()),
            )
            for f in frames
        ]
    )
    trees, twists = [box_tree(mesh.triangles) for mesh in meshes], np.zeros((300, 1, 2, 3))
    assert 0.2 < (gaps <= 1e-9).mean() < 0.8
    np.testing.assert_array_equal(may_touch(*trees, frames, twists, 10**9)[0], gaps <= 1e-9)
    twists[:, 0, 0, 0] = 0.005
    near = may_touch(*trees, frames, twists, 10**9)[0]
    assert near[gaps <= 0.005].all()
    assert not near[gaps > 0.01].any()
    assert may_touch(*trees, frames, twists, 0)[0].all()


def test_only_a_closed_surface_encloses():
    cube, points = trimesh.creation.box().triangles, np.array([*product((0.1, 0.6), repeat=3)])
    assert encloses(cube, points).tolist() == [True] + [False] * 7
    assert not encloses(cube[1:], points).any()
