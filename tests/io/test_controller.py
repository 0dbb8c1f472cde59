"""What a controller makes of an exported plan, with its quintics solved for here."""

import json
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from numpy.polynomial import polynomial

import brachis as bx
from tests.planning.arm import GOAL, POST, START, scene_of, write_arm
from tests.planning.test_retiming import spline, wiggly

FIELDS = ("positions", "velocities", "accelerations")


def exported(plan, path):
    """Nanoseconds (N,) and states (3, N, D), read by other libraries."""
    plan.write(path)
    if path.suffix == ".json":
        points = json.loads(path.read_text())["points"]
        stamps = [point["time_from_start"].values() for point in points]
        states = [[point[key] for point in points] for key in FIELDS]
    else:
        with path.open("rb") as file:
            reader = make_reader(file, decoder_factories=[DecoderFactory()])
            ((*_, message),) = reader.iter_decoded_messages()
        stamps = [(p.time_from_start.sec, p.time_from_start.nanosec) for p in message.points]
        states = [[getattr(point, key) for point in message.points] for key in FIELDS]
    return np.array([sec * 10**9 + nanosec for sec, nanosec in stamps]), np.array(states)


def controller(nanoseconds, states):
    """Times (U, N - 1) and the states (3, U, N - 1, D) that the controller commands at them."""
    widths, u = np.diff(nanoseconds)[:, None] / 1e9, np.linspace(0, 1, 60)
    orders = [(end, order) for end in (0, 1) for order in range(3)]
    rows = [polynomial.polyval(end, polynomial.polyder(np.eye(6), order)) for end, order in orders]
    known = [states[order, end : len(widths) + end] * widths**order for end, order in orders]
    known[3], known[0] = known[3] - known[0], 0 * known[0]
    terms = np.tensordot(np.linalg.inv(rows), known, 1)
    found = [
        np.moveaxis(polynomial.polyval(u, polynomial.polyder(terms, order)), -1, 0) / widths**order
        for order in range(3)
    ]
    found[0] += states[0, :-1]
    return nanoseconds[:-1] / 1e9 + u[:, None] * widths.T, found


def assert_runnable(plan, path):
    robot, (nanoseconds, states) = plan.body, exported(plan, path)
    times, (positions, velocities, accelerations) = controller(nanoseconds, states)
    assert (abs(velocities) <= robot.velocity_limits * (1 + 1e-6)).all()
    assert (abs(accelerations) <= robot.acceleration_limits * (1 + 1e-6)).all()
    assert ((positions >= robot.lower - 1e-8) & (positions <= robot.upper + 1e-8)).all()
    assert abs(positions - plan.at(plan.times[0] + times)).max() < 3e-6
    np.testing.assert_array_equal(states[0, [0, -1]], plan.positions[[0, -1]])
    np.testing.assert_allclose(states[1, [0, -1]], plan.at(plan.times[[0, -1]], 1), atol=1e-12)
    assert nanoseconds[[0, -1]].tolist() == [0, round(plan.duration * 1e9)]
    return len(nanoseconds)


@pytest.mark.parametrize("suffix", [".json", ".mcap"])
def test_an_arm_s_plan_is_runnable_plain_and_retimed(tmp_path, suffix):
    arm = bx.Robot.from_urdf(*write_arm(tmp_path))
    plan = bx.plan(START, GOAL, body=arm, scene=scene_of(POST)).trajectory
    path = (tmp_path / "plan").with_suffix(suffix)
    assert assert_runnable(plan, path) <= len(plan) + 4
    assert assert_runnable(bx.retime(plan), path) < 400


@pytest.mark.parametrize("seed", range(6))
def test_retimed_curves_and_their_clips_are_runnable(tmp_path, seed):
    timed = bx.retime(wiggly(seed))
    free = np.full(len(timed.names), np.inf)
    timed.body = replace(timed.body, lower=-free, upper=free)
    for plan in (timed, timed[1:], timed[:: len(timed) - 1]):
        assert_runnable(plan, tmp_path / "plan.json")


@pytest.mark.parametrize("distance", [1e-4, 0.01, 3])
def test_short_and_long_moves_that_ride_their_limits_are_runnable(tmp_path, distance):
    assert_runnable(bx.retime(spline([[0], [distance]], 0.5, 20.0)), tmp_path / "plan.json")


def test_a_plain_plan_that_rests_on_a_joint_s_limit_stays_inside(tmp_path):
    # Each step peaks at 6·π rad/s² where it meets the pause.
    plan = spline([[0], [np.pi], [np.pi], [0]], 1.5 * np.pi, 6 * np.pi, duration=3.0)
    plan.curve = replace(plan.curve, slopes=np.zeros((4, 1)))
    assert assert_runnable(plan, tmp_path / "plan.json") < 100


def test_a_rate_that_is_asked_for_is_kept_among_the_points(tmp_path):
    timed = bx.retime(spline([[0, 0], [1, -1], [2, 1]], 1.0, 4.0))
    timed.write(tmp_path / "plan.json", rate=100)
    times = bx.read(tmp_path / "plan.json").times
    assert np.isin(np.arange(int(timed.duration * 100)) * 10**7, np.rint(times * 1e9)).all()
