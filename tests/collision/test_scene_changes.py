"""Scenes made from scenes: the same answers as a fresh one, without building hierarchies again."""

import copy
import gc
import pickle
import weakref
from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import brachis as bx
from brachis.collision.checker import CollisionChecker
from brachis.geometry import prepared

POINT = bx.Markers(["point"])
RADIUS = 0.15


@pytest.fixture
def builds(monkeypatch):
    sizes, build = [], prepared.build_hierarchy
    monkeypatch.setattr(
        prepared, "build_hierarchy", lambda items: sizes.append(len(items)) or build(items)
    )
    return sizes


def cloud(seed, name=None, count=60):
    points = np.random.default_rng(seed).uniform(-1, 1, (count, 3))
    return bx.PointCloud(points, RADIUS, name=name)


def assert_collides_with(scene, points):
    probes = np.random.default_rng(0).uniform(-1.5, 1.5, (2000, 3))
    gaps = cdist(probes, points).min(axis=1) - RADIUS
    found = CollisionChecker(POINT, scene, probes[:1]).colliding(probes)
    clear = np.abs(gaps) > 1e-4
    assert 10 < found.sum() < 1900
    assert (found == (gaps < 0))[clear].all()


def test_changes_build_only_what_is_new(builds):
    one, two, three = cloud(1, "one"), cloud(2, "two", 70), cloud(3, "three", 80)
    scene = bx.Scene([one, two])
    turn = Rotation.from_rotvec([0.3, -1, 0.5])
    changed = scene.adding(three).moving("two", (0.2, 0, 0.3), turn.as_quat()).without("one")
    moved = turn.apply(two.points.copy()) + np.array([0.2, 0, 0.3])
    assert_collides_with(changed, np.vstack([moved, three.points]))
    assert_collides_with(scene, np.vstack([one.points, two.points]))
    twice = bx.Scene([three, one, replace(one, position=(0.4, 0.4, 0.4))])
    assert_collides_with(twice, np.vstack([three.points, one.points, one.points + 0.4]))
    assert builds == [60, 70, 80]


def test_a_robot_far_from_the_origin_builds_nothing_again(builds, tmp_path):
    (tmp_path / "ball.urdf").write_text(
        '<robot name="ball"><link name="ball"><collision><geometry><sphere radius="0.05"/>'
        "</geometry></collision></link></robot>"
    )
    ball = bx.Robot.from_urdf(tmp_path / "ball.urdf", floating=True)
    scene = bx.Scene([replace(cloud(4), position=(1000, 1000, 1000))])
    poses = np.tile([0.0, 0, 0, 0, 0, 0, 1], (2, 1))
    poses[:, :3] = scene.shapes[0].points[0] + 1000, (1002, 1002, 1002)
    for _ in range(2):
        assert CollisionChecker(ball, scene, poses).colliding(poses).tolist() == [True, False]
    assert builds == [60]


@pytest.mark.parametrize("copied", [lambda shape: shape, copy.deepcopy])
def test_an_array_that_is_edited_in_place_is_prepared_again(copied):
    shape = copied(cloud(5))
    before, old = bx.Scene([shape]), shape.points.copy()
    shape.points.flags.writeable = True
    shape.points[1::4] += 0.4
    shape.points.flags.writeable = False
    assert_collides_with(bx.Scene([shape]), shape.points)
    assert_collides_with(before, old)


def test_hierarchies_go_with_their_shapes():
    scene = bx.Scene([cloud(6), cloud(7)])
    kept = [weakref.ref(prepared.prepare(shape).nodes) for shape in scene.shapes]
    del scene
    gc.collect()
    assert [nodes() for nodes in kept] == [None, None]


def test_a_pickled_scene_can_be_changed():
    shape = cloud(8, "cloud")
    scene = pickle.loads(pickle.dumps(bx.Scene([shape]))).moving("cloud", (0.3, 0.3, 0.3))
    assert_collides_with(scene, shape.points + 0.3)


def test_shapes_of_one_name_move_as_one():
    top, leg = (bx.Box((1, 1, 1), position=at, name="table") for at in [(1, 0, 0), (2, 0, -1)])
    quarter = Rotation.from_euler("z", 90, degrees=True)
    moved = bx.Scene([top, leg]).moving("table", (0, 5, 0), quarter.as_quat())
    assert moved.shapes[1].position == pytest.approx([0, 6, -1])
    assert moved.shapes[1].frame[:3, :3] == pytest.approx(quarter.as_matrix())


def test_names_and_allowed_pairs_stay_with_their_obstacles():
    balls = [bx.Sphere(radius) for radius in (1, 2, 3)]
    scene = bx.Scene(balls, 0.01, [("hand", "sphere 0"), ("hand", "sphere 2")], {"lift": 0.3})
    changed = scene.without("sphere 0").adding(bx.Sphere(4), allowed=[("arm", "sphere 1")])
    assert changed.names == bx.Scene(changed.shapes).names == ("sphere 1", "sphere 2", "sphere 3")
    assert changed.allowed == (("hand", "sphere 2"), ("arm", "sphere 1"))
    assert (changed.margin, changed.joint_values) == (0.01, {"lift": 0.3})


def test_bad_changes_are_refused():
    scene = bx.Scene([bx.Sphere(1, name="ball")])
    with pytest.raises(bx.InputError, match="ball"):
        scene.without("bal")
    with pytest.raises(bx.InputError, match="ball: position"):
        scene.moving("ball", (0, np.nan, 0))
    with pytest.raises(bx.InputError, match="must be a shape"):
        scene.adding("box")


def test_a_users_own_kind_of_shape_collides_as_the_kind_that_it_extends():
    @dataclass(frozen=True, eq=False, slots=True)
    class Ball(bx.Sphere):
        height: float = 5.0

    @dataclass(frozen=True, eq=False)
    class Rock(bx.Mesh):
        radius: float = 5.0

    scene = bx.Scene([Ball(0.1, position=(1, 0, 0)), Rock(np.eye(3) + 9, [(0, 1, 2)])])
    found = bx.clearance(bx.Markers(["point"]), [[1, 0, 1], [9, 9, 9]], scene=scene)
    assert found == pytest.approx([0.9, 3**-0.5], abs=2e-4)
