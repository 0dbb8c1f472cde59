from dataclasses import replace

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

import brachis as bx
from brachis.curve import Curve
from tests.bodies.robots import link, write


def spline(poses, velocity, acceleration, duration=10.0, ends="clamped"):
    size = np.shape(poses)[1]
    limits = {"velocity_limits": velocity, "acceleration_limits": acceleration}
    robot = replace(bx.Robot.planar_chain(size), **{k: np.full(size, v) for k, v in limits.items()})
    times, poses = np.linspace(0, duration, len(poses)), np.array(poses, float)
    curve = Curve(times, poses, CubicSpline(times, poses, bc_type=ends)(times, 1))
    return bx.Trajectory(poses, times=times, body=robot, curve=curve)


def wiggly(seed, **options):
    random = np.random.default_rng(seed)
    count, size = random.integers(3, 40), random.integers(1, 9)
    limits = random.uniform(0.3, 3, size), random.uniform(0.3, 30, size)
    return spline(random.normal(size=(count, size)).cumsum(axis=0) / 5, *limits, **options)


def assert_sound(timed, original, start=0):
    times, robot = np.linspace(0, timed.duration, 40_001), timed.body
    poses, step = timed.at(times), times[1]
    assert (abs(timed.at(times, 1)) <= robot.velocity_limits).all()
    assert (abs(timed.at(times, 2)) <= robot.acceleration_limits).all()
    assert (abs(np.diff(poses, 2, axis=0)) / step**2 <= robot.acceleration_limits * 1.001).all()
    np.testing.assert_allclose(timed.at(0, 1), start, atol=1e-9)
    for order in (1, 2):
        np.testing.assert_allclose(timed.at(times[-1], order), 0, atol=1e-6)
    np.testing.assert_array_equal(timed.positions, original.positions)
    np.testing.assert_allclose(timed.at(timed.times), original.positions, atol=1e-9)
    assert timed.curve.values is original.curve.values
    assert timed.curve.slopes is original.curve.slopes


@pytest.mark.parametrize(("velocity", "least"), [(1.0, 3 / 1 + 1 / 2), (10.0, 2 * np.sqrt(3 / 2))])
def test_a_line_takes_the_time_of_a_trapezoid_or_a_triangle(velocity, least):
    line = spline([[0, 0], [3, 1]], velocity, 2.0)
    timed = bx.retime(line)
    assert least <= timed.duration <= least * 1.006
    assert_sound(timed, line)


@pytest.mark.parametrize("seed", range(8))
def test_limits_hold_everywhere_and_the_time_matches_toppra(seed):
    toppra = pytest.importorskip("toppra")
    path = wiggly(seed)
    timed = bx.retime(path)
    assert_sound(timed, path)
    limits = [
        toppra.constraint.JointVelocityConstraint(path.body.velocity_limits),
        toppra.constraint.JointAccelerationConstraint(path.body.acceleration_limits),
    ]
    curve = toppra.SplineInterpolator(path.times, path.positions, bc_type="clamped")
    options = {"gridpoints": np.linspace(0, 10, 3000), "parametrizer": "ParametrizeConstAccel"}
    theirs = toppra.algorithm.TOPPRA(limits, curve, **options).compute_trajectory()
    assert timed.duration == pytest.approx(theirs.duration, rel=0.04)


def test_moving_ends_clips_and_pauses_come_to_rest():
    pause = spline([[0], [1], [1], [2]], 1.0, 2.0)
    pause.curve = replace(pause.curve, slopes=np.zeros((4, 1)))
    for path in (wiggly(0, ends="natural"), wiggly(0)[3:9], pause):
        assert_sound(bx.retime(path), path)
    running = bx.retime(wiggly(0))[2:7]
    assert_sound(bx.retime(running), running, running.at(running.times[0], 1))
    assert bx.retime(pause).duration == pytest.approx(3, rel=0.02)


def test_it_is_never_slower_than_a_timing_within_limits():
    once = bx.retime(wiggly(1))
    assert bx.retime(once).duration == pytest.approx(once.duration, rel=1e-12)
    assert bx.retime(spline([[1], [1]], 1.0, 1.0)).duration == 10


def test_recordings_and_other_bodies_are_refused(tmp_path):
    drone = bx.Robot.from_urdf(write(tmp_path / "drone.urdf", link("body")), floating=True)
    with pytest.raises(bx.InputError, match="floating"):
        bx.retime(bx.Trajectory(np.eye(7), body=drone))
    with pytest.raises(bx.InputError, match="Robot"):
        bx.retime(bx.Trajectory(np.eye(3)))
    with pytest.raises(bx.InputError, match="recording"):
        bx.retime(bx.Trajectory(np.eye(3), body=bx.Robot.planar_chain(3)))
