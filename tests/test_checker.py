"""The benchmarks' judge must be able to fail a plan, for each of its reasons."""

import numpy as np
import pytest

import brachis as bx
from tests.bodies.robots import box, joint, link, write, write_arm

pytest.importorskip("pinocchio")
from benchmarks import checker

JOINTS = ["shoulder", "elbow", "wrist"]
SWING = [[-1, 0, 0], [1, 0, 0]]


def fault(judge, poses, *obstacles, seconds=10, goal=None):
    path = bx.Trajectory(poses, times=[0, seconds])
    return judge.fault(path, poses[0], goal or poses[-1], obstacles)


@pytest.mark.parametrize(
    ("obstacle", "depth"),
    [
        ({"type": "box", "size": [0.2, 0.001, 1]}, 0.1),
        ({"type": "sphere", "radius": 0.1}, 0.1),
        ({"type": "cylinder", "radius": 0.05, "height": 0.4, "quaternion_xyzw": [0, 1, 0, 1]}, 0.2),
        ({"type": "capsule", "radius": 0.05, "height": 0.4, "quaternion_xyzw": [0, 1, 0, 1]}, 0.25),
        ({"type": "plane", "normal": [-1, 0, 0]}, 0),
        ({"type": "cloud", "points": np.zeros((1, 3))}, 0),
    ],
)
def test_a_graze_between_waypoints_is_found(tmp_path, obstacle, depth):
    judge, reach = checker.Checker(*write_arm(tmp_path), JOINTS), 0.85 + 0.04
    near, clear = (obstacle | {"position": [reach + depth + gap, 0, 0]} for gap in (-2e-4, 1e-6))
    assert fault(judge, SWING, near) == "hand touches obstacle 0"
    assert fault(judge, SWING, clear) is None


def test_limits_ends_and_self_collision(tmp_path):
    judge = checker.Checker(*write_arm(tmp_path), JOINTS)
    assert fault(judge, SWING, seconds=1.3) == "shoulder is too fast"
    assert fault(judge, [[0, 0, 0], [2.0001, 0, 0]]) == "shoulder leaves its range"
    assert "end" in fault(judge, SWING, goal=[1, 0, 1e-6])
    assert "hand" in fault(judge, [[0, 0, 0], [0, 2.1, 2.1]])
    assert checker.length(bx.Trajectory([[0, 0], [3, 4]])) == pytest.approx(5)


def test_solid_links_are_judged_by_their_own_shape(tmp_path):
    bar = link("bar", box("1 0.02 0.02", "0.5 0 0"))
    urdf = write(tmp_path / "r.urdf", link("base"), bar, joint("j", "base", "bar"))
    judge, ball = checker.Checker(urdf, None, ["j"]), {"type": "sphere", "radius": 0.1}
    assert fault(judge, [[-1], [1]], ball | {"position": [0.5, 0, 0.109]})
    assert not fault(judge, [[-1], [1]], ball | {"position": [0.5, 0, 0.111]})
