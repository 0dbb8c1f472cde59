"""Demonstrations keep their shape and timing when their ends are moved."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import brachis as bx

PHASE = np.linspace(0, 1, 201)
EASED = PHASE**2 * (3 - 2 * PHASE)
SECONDS = 10
MOVE = np.array([0.0, 0.16, -0.12])


def arch(progress=EASED, side=1):
    """Over and round something, in metres."""
    turns = np.pi * progress
    return np.c_[0.5 * progress, side * 0.12 * np.sin(2 * turns), 0.3 * np.sin(turns)]


def shown(path, count=5):
    random, takes = np.random.default_rng(0), []
    for _ in range(count):
        wobble = np.linspace(*random.normal(0, 0.005 * (count > 1), (2, 3)), len(path))
        poses = np.c_[path[:, :3] + wobble, path[:, 3:]]
        takes.append(bx.Trajectory(poses, times=SECONDS * PHASE))
    return takes


def apart(first, second):
    return np.linalg.norm(first - second, axis=1).max()


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("shares", [(0, 1), (1, 0), (1, 1), (0.5, -0.5)])
@pytest.mark.parametrize("way", [1, -1])
def test_moved_ends_keep_the_shape_and_the_duration(count, shares, way):
    wanted = arch()[::way] + np.linspace(*shares, len(PHASE))[:, None] * MOVE
    plan = bx.plan(wanted[0], wanted[-1], model=bx.learn(shown(arch(), count)), steps=len(PHASE))
    assert apart(plan.trajectory.positions, wanted) < (0.015 if way > 0 else 0.04)
    assert plan.trajectory.duration == pytest.approx(SECONDS)
    assert_array_equal(plan.trajectory.positions[[0, -1]], wanted[[0, -1]])
    assert count == 1 or plan.novelty > 1


@pytest.fixture(scope="module")
def model():
    return bx.learn(shown(arch()))


def test_any_duration_only_stretches_it(model):
    ends = arch()[[0, -1]] + [0 * MOVE, MOVE]
    for duration in 0.5, 6, 100:
        motion = model.between(ends, duration=duration)
        assert motion.duration == duration
        assert apart(motion.positions, model.between(ends).positions) < 0.01


def test_the_motion_does_not_jump_as_the_goal_is_dragged_away(model):
    goals = arch()[-1] + np.linspace(0, 1.5, 31)[:, None] * MOVE
    motions = np.array([model.between([arch()[0], goal]).positions for goal in goals])
    assert np.linalg.norm(np.diff(motions, axis=0), axis=2).max() < 0.02


def test_a_pause_stays_one():
    path = arch(np.interp(PHASE, [0, 0.4, 0.6, 1], [0, 0.5, 0.5, 1]))
    motion = bx.learn(shown(path)).between([path[0], path[-1] + MOVE], steps=101).positions
    assert apart(motion[44:57], motion[50]) < 0.004


def test_a_plain_reach_stays_straight_and_stops_at_a_nearer_goal():
    path, goal = np.outer(np.minimum(1.5 * EASED, 1), [0.5, 0, 0]), np.array([0.3, 0.2, 0])
    motion = bx.learn(shown(path, 1)).between([path[0], goal], steps=201).positions
    assert apart(motion, np.outer(path[:, 0] / 0.5, goal)) < 0.01


def test_from_part_of_the_way_only_the_rest_is_played(model):
    path = arch()
    velocity = (path[101] - path[99]) / (2 * PHASE[1] * SECONDS)
    for start, given in (path[100], None), (path[100] + 0.02, velocity):
        motion = model.between([start, path[-1] + MOVE], steps=101, velocities=(given, None))
        assert motion.duration == pytest.approx(SECONDS / 2, rel=0.1)
        assert (
            apart(motion.positions, path[100:] + np.linspace(start - path[100], MOVE, 101)) < 0.04
        )
    fine = model.between([start, path[-1] + MOVE], steps=5001, velocities=(-velocity, None))
    assert_allclose(
        np.diff(fine.positions[:2], axis=0)[0] * 5000 / fine.duration, -velocity, atol=2e-3
    )


def test_a_key_off_the_path_bends_it(model):
    path = arch()
    keys = path[[0, 100, -1]] + [0 * MOVE, MOVE, 0 * MOVE]
    motion = model.between(keys, [0, 0.5, 1], steps=201)
    assert_array_equal(motion.positions[::100], keys)
    assert apart(motion.positions, path + np.sin(np.pi * PHASE)[:, None] * MOVE) < 0.03


def test_each_of_two_tasks_is_kept_apart():
    left, right = arch(), arch(side=-1) + np.outer(EASED, [-1, 0, 0])
    model = bx.learn(shown(left) + shown(right))
    for path in left, right:
        motion = model.between([path[0], path[-1] + MOVE], steps=201).positions
        assert apart(motion, path + np.outer(PHASE, MOVE)) < 0.015


@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1)])
def test_a_hand_still_turns_the_long_way_round(signs):
    turns = Rotation.from_rotvec(np.outer(EASED, [0, 0, 4.0]))
    model = bx.learn(shown(np.c_[arch(), turns.as_quat()]))
    wanted = Rotation.from_rotvec(np.outer(PHASE, [0.4, 0, 0])) * turns
    ends = np.c_[arch()[[0, -1]] + [0 * MOVE, MOVE], wanted.as_quat()[[0, -1]] * np.c_[list(signs)]]
    motion = model.between(ends, steps=201)
    quaternions = motion.positions[:, 3:]
    assert_allclose(np.linalg.norm(quaternions, axis=1), 1)
    assert apart(quaternions[1:], quaternions[:-1]) < 0.03
    assert (Rotation.from_quat(quaternions) * wanted.inv()).magnitude().max() < 0.25
    assert_array_equal(motion.keys, motion.positions[[0, -1]])


def test_ends_that_are_nowhere_near_get_no_demonstration(model):
    motion = model.between([[5, 5, 5], [5.1, 5, 5]]).positions
    assert_allclose(motion[:, 1:], 5, atol=1e-3)


def test_an_arm_traces_many_strokes_to_a_moved_goal_and_round_a_ball():
    arm, start = bx.Robot.planar_chain(4), np.array([-0.8, 0.9, 0.9, 0.6])
    link, turns = arm.point_names[-1], 10 * np.pi * EASED
    path = (
        arm.points(start)[-1]
        + np.c_[0.06 * np.sin(turns), 0.06 * np.cos(turns) - 0.06 - 0.4 * EASED, 0 * turns]
    )
    wanted = path + np.outer(PHASE, [-0.12, -0.16, 0])
    options = {"body": arm, "model": bx.learn(shown(path, 1)), "link": link, "steps": 201}
    motion = bx.plan(start, bx.Position(link, wanted[-1]), **options).trajectory
    assert apart(motion.points()[:, -1], wanted) < 0.025
    farthest = wanted[80:120][wanted[80:120, 0].argmax()]
    scene = bx.Scene([bx.Sphere(0.04, position=farthest + np.array([0.02, 0, 0]))])
    assert bx.check(motion, scene=scene)
    dodging = bx.plan(start, motion.positions[-1], scene=scene, **options).trajectory
    assert not bx.check(dodging, scene=scene)
    assert np.linalg.norm(dodging.points()[:, -1] - wanted, axis=1).mean() < 0.06
    assert (np.diff(np.sign(np.diff(dodging.points()[:, -1, 0]))) != 0).sum() >= 8  # of ten turns


def test_an_arm_that_was_shown_in_its_joints_keeps_the_shape_at_its_hand():
    arm, sweep = bx.Robot.planar_chain(4), np.sin(2 * np.pi * EASED)[:, None]
    joints = [-0.8, 0.9, 0.9, 0.6] + np.outer(EASED, [1.6, 0, -0.2, 0]) + sweep * [0, 0.3, 0, -0.3]
    model = bx.learn(bx.Trajectory(joints, times=SECONDS * PHASE, body=arm))
    goal = joints[-1] + [0.1, 0.5, 0.3, -0.3]
    hands = arm.points(joints)[:, -1]
    wanted = hands + np.outer(PHASE, arm.points(goal)[-1] - hands[-1])
    motion = bx.plan(joints[0], goal, body=arm, model=model, steps=201).trajectory
    at_the_joints = arm.points(joints + np.outer(PHASE, goal - joints[-1]))[:, -1]
    assert apart(motion.points()[:, -1], wanted) < 0.25 * apart(at_the_joints, wanted)
