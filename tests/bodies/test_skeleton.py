import itertools
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation, Slerp

import brachis as bx
from brachis.bodies.joints import Joint
from brachis.bodies.skeleton import Skeleton
from brachis.bodies.stored import body_from_json, body_to_json
from brachis.kinematics import euler
from brachis.matching import matched

ORDERS = ["".join(order) for order in itertools.permutations("XYZ")]


def arm(order):
    turns = [f"{axis}rotation" for axis in order]
    return Skeleton([Joint("shoulder", -1, turns), Joint("hand", 0, ["Zrotation"], (1, 2, 3))])


@pytest.mark.parametrize("order", ORDERS)
def test_rotations_agree_with_scipy_and_invert(order):
    body, poses = arm(order), np.random.default_rng(0).uniform(-7, 7, (50, 4))
    poses[:2, 1] = np.pi / 2, -np.pi / 2  # gimbal lock
    expected = Rotation.from_euler(order, poses[:, :3])
    assert_allclose(body.quaternions(poses)[:, 0], expected.as_quat(), atol=1e-12)
    assert_allclose(body.points(poses)[:, 1], expected.apply([1, 2, 3]), atol=1e-12)
    assert_allclose(body.with_quaternions(poses, -body.quaternions(poses)), poses, atol=1e-9)


@pytest.mark.parametrize("order", ORDERS)
def test_interpolation_is_slerp(order):
    body, ends = arm(order), np.random.default_rng(1).uniform(-3, 3, (2, 4))
    fractions = np.linspace(0, 1, 9)
    expected = Slerp([0, 1], Rotation.from_euler(order, ends[:, :3]))(fractions)
    poses = body.interpolate(*ends, fractions)
    assert_allclose(body.points(poses)[:, 1], expected.apply([1, 2, 3]), atol=1e-12)
    assert_allclose(poses[0], ends[0], atol=1e-12)


def test_nothing_flips_at_180_degrees_unless_limits_say_so():
    first, second, half = (
        np.radians([170, 0, 0, 170]),
        np.radians([-170, 0, 0, -170]),
        np.array([0.5]),
    )
    assert_allclose(arm("ZXY").interpolate(first, second, half), [[np.pi, 0, 0, np.pi]], atol=1e-12)
    knee = Skeleton([Joint("knee", -1, ["rx"], limits=[(-0.2, 3.2)])])
    assert_allclose(knee.interpolate(np.array([-0.2]), np.array([3.2]), half), [[1.5]])


def test_a_tumble_gives_angles_that_do_not_jump():
    angles = np.linspace([0.1, 0, -0.2], [9, 7, -8], 400)[:, None]
    axes = np.array([[2, 0, 1]])
    assert_allclose(euler.continuous(euler.to_quaternions(angles, axes), axes), angles, atol=1e-9)


def test_takes_with_other_rotation_orders_are_converted_when_matched():
    poses = np.random.default_rng(2).uniform(-3, 3, (5, 4))
    takes = [bx.Trajectory(poses, body=arm(order)) for order in ("ZXY", "XYZ")]
    assert_allclose(matched(takes)[1].points(), takes[1].points(), atol=1e-12)


@pytest.mark.parametrize("body", [arm("ZYX"), bx.Markers(["a", "b"])])
def test_bodies_survive_json(body):
    back, poses = body_from_json(body_to_json(body)), np.arange(float(len(body.names)))
    assert (type(back), back.names, back.edges) == (type(body), body.names, body.edges)
    assert_array_equal(back.points(poses), body.points(poses))


@pytest.mark.parametrize(
    "change", [{"parent": 5}, {"offset": [1, 2]}, {"channels": ["up"]}, {"name": 3}, {"size": 1}]
)
def test_damaged_bodies_are_refused(change):
    stored = json.loads(body_to_json(arm("ZYX")))
    stored["description"]["joints"][1] |= change
    with pytest.raises(bx.InputError, match="damaged"):
        body_from_json(json.dumps(stored))
