from dataclasses import replace

import numpy as np
import pytest

import brachis as bx
from benchmarks import cell
from benchmarks.cell import HAND, HOME, panda, random_plans, shares

AWAY = np.array([1.5, 0.4, 0.3, -1.2, 0.2, 2.2, 0])


@pytest.mark.parametrize("jerk", [500, 10])
def test_every_limit_holds_with_a_load_retimed_or_not(jerk):
    most = np.zeros(4)
    for motion in random_plans(panda(jerk, 3.0), 9, bx.Scene(cell.CLUTTER)):
        fast = bx.retime(motion)
        assert fast.duration <= motion.duration
        for each in (motion, fast):
            most = np.maximum(most, shares(each, 3.0))
            for order in (1, 2):
                np.testing.assert_allclose(each.at(each.times[[0, -1]], order), 0, atol=1e-6)
    assert (most <= 1 + 1e-6).all()
    assert (most[[0, 2, 3] if jerk == 500 else [0, 2]] > 0.9).all()


def test_a_line_with_low_jerk_takes_the_time_of_an_s_curve():
    robot, way = panda(10), 2.0
    line = bx.plan(HOME, HOME + way * np.eye(7)[0], body=robot)
    top, gain = robot.velocity_limits[0], robot.acceleration_limits[0]
    least = way / top + top / gain + gain / robot.jerk_limits[0]
    assert least <= bx.retime(line).duration <= 1.03 * least


def test_a_duration_is_kept_within_the_efforts_or_refused():
    robot = panda(500, 3.0)
    least = bx.retime(bx.plan(HOME, AWAY, body=robot)).duration
    motion = bx.plan(HOME, AWAY, body=robot, duration=1.02 * least).trajectory
    assert motion.duration == pytest.approx(1.02 * least)
    assert shares(motion, 3.0).max() <= 1
    with pytest.raises(bx.PlanningError, match="needs") as caught:
        bx.plan(HOME, AWAY, body=robot, duration=0.7 * least)
    assert caught.value.reason == bx.Reason.DURATION_TOO_SHORT


def test_speed_replaces_the_scaling_factors():
    robot = replace(panda(), velocity_scaling=0.1, acceleration_scaling=0.1)
    scaled, quicker = (bx.plan(HOME, AWAY, body=robot, speed=s) for s in (None, 0.25))
    for motion, share in (
        (scaled.trajectory, 0.1),
        (bx.retime(scaled), 0.1),
        (quicker.trajectory, 0.25),
    ):
        assert 0.98 * share < shares(motion)[:2].max() <= share * (1 + 1e-6)
    assert 0.49 < shares(bx.retime(scaled, speed=0.5))[0] <= 0.5
    with pytest.raises(bx.PlanningError, match="speed=1"):
        bx.plan(HOME, AWAY, body=robot, duration=2)
    for speed in (0, 2, "fast"):
        with pytest.raises(bx.InputError, match="speed"):
            bx.retime(scaled, speed=speed)


def test_a_load_is_kept_close_where_it_could_not_be_held_out():
    robot = replace(panda(), effort_limits=np.array([87, 62, 87, 87, 40, 40, 12]))
    robot = robot.holding(cell.PART, HAND, mass=4)
    stretched = np.array([0, 1.4, 0, -0.4, 0, 1.8, 0.8])
    with pytest.raises(bx.PlanningError, match=r"cannot be held.*panda_joint2") as caught:
        bx.plan(HOME, stretched, body=robot)
    assert caught.value.reason == bx.Reason.GOAL_OUTSIDE_LIMITS
    start, goal = np.array([[0, 0.48, 0, -0.5, 0, 1, 0], [0, 1.7, 0, -2.2, 0, 2, 0]])
    model, data = cell._model(4.0)

    def shoulder(poses):
        return max(abs(cell.pin.computeGeneralizedGravity(model, data, q)[1]) for q in poses)

    assert shoulder(np.linspace(start, goal)) > 62
    assert shoulder(bx.plan(start, goal, body=robot).trajectory.positions) < 62


def test_placeholder_efforts_warn_once_and_do_not_block():
    robot = replace(panda(), effort_limits=np.ones(7))
    with pytest.warns(bx.BrachisWarning, match="panda_joint2.*placeholders") as caught:
        bx.retime(bx.plan(HOME, HOME + 0.2, body=robot))
        bx.plan(HOME, AWAY, body=robot)
    assert len(caught) == 1


def test_what_a_controller_is_sent_keeps_to_the_jerk_limits(tmp_path):
    from tests.io.test_controller import controller, exported

    for motion in random_plans(panda(), 3, seed=1):
        times, states = controller(*exported(bx.retime(motion), tmp_path / "plan.json"))
        jerks = np.diff(states[2], axis=0) / np.diff(times, axis=0)[..., None]
        assert (abs(jerks) <= motion.body.jerk_limits).all()
