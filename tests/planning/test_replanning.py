from itertools import pairwise

import numpy as np
import pytest

import brachis as bx
from benchmarks import cell
from benchmarks.cell import HAND, HOME, panda, random_plans, shares
from brachis.solvers.profiles import direct

SCENE = bx.Scene(cell.CLUTTER)
AWAY = HOME + np.array([1.5, 0.5, 0, 0.5, 0, 0, 0])
DOWN = bx.Upright(HAND, toward=(0, 0, -1))


def assert_continues(before, motion, mass=0.0):
    for order in range(3):
        ending = before.at(before.times[-1], order)
        np.testing.assert_allclose(motion.at(0, order), ending, atol=10.0 ** (4 * order - 12))
    assert shares(motion, mass, before).max() <= 1 + 1e-5


def logged(motion, time):
    times = time - 1e-3 * np.arange(20)[::-1]
    return bx.Trajectory(motion.at(times), times=times, body=motion.body)


@pytest.mark.parametrize("seed", range(20))
def test_a_direct_profile_meets_both_states_within_its_limits(seed):
    generator = np.random.default_rng(seed)
    limits = generator.uniform(0.5, 2, (3, 4)) * [[2], [10], [10 ** generator.uniform(2, 4)]]
    states = generator.uniform(-0.5, 0.5, (2, 3, 4)) * [np.full(4, 4), *limits[:2]]
    path = direct(states, limits)
    for order in range(3):
        np.testing.assert_allclose(path.at(np.array([0.0, 1]), order), states[:, order], atol=1e-5)
        assert (abs(path.at(path.basis.moments(5), order + 1)) <= 1.04 * limits[order]).all()


def test_the_same_goal_takes_no_longer_from_any_moment_or_from_a_log():
    for motion in map(bx.retime, random_plans(panda(), 4)):
        for k in (1, 2, 15, 30, 45, 49, 50):
            left, goal = motion.duration - motion.times[k - 1], motion.positions[-1]
            onward = bx.plan(motion[:k], goal).trajectory
            assert_continues(motion[:k], onward)
            assert onward.duration == pytest.approx(left, abs=2e-3)
            measured = bx.plan(logged(motion, motion.times[k - 1]), goal).trajectory
            assert k in (1, 50) or measured.duration <= 1.2 * left + 0.02


def test_new_goals_among_obstacles_with_a_load_and_then_retimed():
    plans = random_plans(panda(500, 3.0), 9, SCENE, seed=2)
    for k, (motion, other) in enumerate(pairwise(plans)):
        before = bx.retime(motion)[: 5 + 5 * k]
        onward = bx.plan(before, other.positions[-1], scene=SCENE).trajectory
        np.testing.assert_array_equal(onward.positions[-1], other.positions[-1])
        assert bx.check(onward, scene=SCENE) == []
        for each in (onward, bx.retime(onward)):
            assert_continues(before, each, 3.0)


def test_a_new_obstacle_is_avoided_upright_or_else_it_says_that_it_cannot_stop():
    goal = HOME + np.eye(7)[0] * 2.4
    running = bx.retime(bx.plan(HOME, goal, body=panda(), constraints=[DOWN]))
    hand = running.points()[:, panda().tree.index(HAND)]
    scene = bx.Scene([bx.Sphere(0.04, position=hand[32], name="ball")])
    onward = bx.plan(running[:8], goal, scene=scene, constraints=[DOWN]).trajectory
    assert_continues(running[:8], onward)
    assert bx.check(onward, scene=scene, constraints=[DOWN]) == []
    last = int((bx.clearance(panda(), running.positions, scene=scene) < 0).argmax())
    with pytest.raises(bx.PlanningError, match=r"too fast.*ball"):
        bx.plan(running[:last], goal, scene=scene, time_limit=0.5)


def test_it_arrives_in_a_motion_and_keeps_a_duration_or_a_lower_speed():
    running = bx.retime(bx.plan(HOME, AWAY, body=panda()))
    joining = bx.plan(HOME - 0.3, running[20:], body=panda()).trajectory
    for order in range(3):
        wanted = running.at(running.times[20], order)
        np.testing.assert_allclose(joining.at(joining.duration, order), wanted, atol=1e-4)
    timed = bx.plan(running[:20], HOME, duration=3).trajectory
    assert timed.duration == 3
    assert_continues(running[:20], timed)
    for slow in (bx.plan(running[:20], HOME, speed=0.2).trajectory, bx.retime(running[19:], 0.2)):
        assert_continues(running[:20], slow)
        assert (abs(slow.at(slow.times[-10:], 1)) <= 0.2 * panda().velocity_limits).all()


def test_a_start_just_off_a_constraint_is_led_back_and_one_far_off_is_refused():
    off, goal = HOME + 0.004 * np.eye(7)[5], HOME + np.eye(7)[0]
    with pytest.warns(bx.BrachisWarning, match="leads back"):
        motion = bx.plan(off, goal, body=panda(), constraints=[DOWN]).trajectory
    axes = panda().tree.frames(motion.positions)[:, panda().tree.index(HAND), :3, 2]
    tilts = np.linalg.norm(axes[:, :2], axis=1)
    assert tilts.max() < 0.006
    assert tilts[15:-1].max() < 1e-6
    with pytest.raises(bx.ConstraintError):
        bx.plan(HOME + 0.05 * np.eye(7)[5], goal, body=panda(), constraints=[DOWN])


def test_plain_vectors_go_on_from_a_recording():
    times = np.arange(10) / 100
    onward = bx.plan(bx.Trajectory(np.c_[times, times**2], times=times), [1, 1]).trajectory
    np.testing.assert_allclose([onward.at(0, 1), onward.at(0, 2)], [[1, 0.18], [0, 2]], atol=1e-7)
