import coal
import numpy as np
import pytest
import trimesh

import brachis as bx
from benchmarks import checker, stock_robots
from tests.planning.arm import POST, START, load_arm, scene_of

CRATE = {"type": "box", "size": (0.3, 0.2, 0.4), "position": (-0.3, 0.4, 0.5)}


def by_coal(judge, pose, obstacles):
    frames = judge.joint_frames(pose[None])[0]
    parts = [judge.placed(frames, part) for part in range(len(judge.parts))]
    others = [
        (checker._solid(one), coal.Transform3s(*checker._placement(one))) for one in obstacles
    ]
    pairs = [(parts[a], parts[b]) for a, b in judge.pairs] + [(a, b) for a in parts for b in others]
    return min(
        coal.distance(*a, *b, coal.DistanceRequest(), coal.DistanceResult()) for a, b in pairs
    )


@pytest.mark.parametrize("name", ["spheres", "UR5"])
def test_it_is_the_distance_that_coal_measures(name, tmp_path):
    if name == "spheres":
        robot, judge = load_arm(tmp_path)
    else:
        files, packages = stock_robots.files(name), [stock_robots.SHARE]
        robot = bx.Robot.from_urdf(*files, packages=packages)
        judge = checker.Checker(*files, robot.names, packages=packages)
    poses = np.random.default_rng(0).uniform(-2.8, 2.8, (60, len(robot.names)))
    found = bx.clearance(robot, poses, scene=scene_of(POST, CRATE, margin=0.03))
    wanted = np.array([by_coal(judge, pose, [POST, CRATE]) for pose in poses])
    clear = wanted > 0
    assert 10 < clear.sum() < 55 and (found[~clear] < 0).all()
    assert found[clear] == pytest.approx(wanted[clear], abs=3e-5)
    assert name != "spheres" or found == pytest.approx(wanted, abs=3e-5)


def test_far_things_nothing_and_being_inside_a_mesh():
    point, cube = bx.Markers(["point"]), trimesh.creation.box((2, 2, 2))
    scene = bx.Scene([bx.Mesh(cube.vertices, cube.faces)])
    far, near, inside = bx.clearance(point, [(7, 0, 0), (2, 2, 0), (0.1, 0.2, 0)], scene=scene)
    assert (far, near) == pytest.approx((6, np.sqrt(2)), abs=2e-4) and inside < 0
    assert bx.clearance(point, (0, 0, 0)) == np.inf
    assert bx.clearance(point, np.empty((0, 3)), scene=scene).shape == (0,)


def test_what_the_base_rests_on_counts_only_against_moving_links():
    robot = bx.Robot.from_urdf(*stock_robots.files("UR5"), packages=[stock_robots.SHARE])
    pose, link = np.array([0, -1.2, 1.4, -1.8, -1.57, 0]), "base_link"
    pairs = np.array(robot.point_names)[robot.collision_pairs].tolist()
    floor = bx.Scene([bx.Plane(position=(0, 0, -1))], allowed=pairs)
    depth = 1 - bx.clearance(robot, pose, scene=floor)
    table = bx.Scene([bx.Plane(position=(0, 0, -depth), name="table")])
    allowed = table.adding(allowed=[(link, "table")])
    assert bx.clearance(robot, pose, scene=table) == bx.clearance(robot, pose, scene=allowed) > 0.01
    assert len(bx.ik(robot, bx.Position("tool0", (0.4, 0.1, 0.3)), scene=table)) == 8
    assert bx.clearance(robot, pose, scene=table.moving("table", (0, 0, 0.002 - depth))) < 0


@pytest.mark.parametrize(
    ("poses", "words"), [(START[:3], "must have shape"), ([START, START * np.nan], r"index \[1, 0")]
)
def test_bad_poses_are_named(poses, words, tmp_path):
    with pytest.raises(bx.InputError, match=words):
        bx.clearance(load_arm(tmp_path)[0], poses)
