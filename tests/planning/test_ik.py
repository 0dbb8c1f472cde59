import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

import brachis as bx
from benchmarks import stock_robots
from benchmarks.checker import Checker
from benchmarks.constrained_tasks import link_frames
from tests.planning.arm import GOAL, POST, START, load_arm, scene_of

DOWN = (1, 0, 0, 0)


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return load_arm(tmp_path_factory.mktemp("arm"))


@pytest.fixture(scope="module")
def ur5():
    files = stock_robots.files("UR5")
    robot = bx.Robot.from_urdf(*files, packages=[stock_robots.SHARE])
    return robot, Checker(*files, robot.names, packages=[stock_robots.SHARE])


def target_at(judge, poses, link="hand"):
    frames = link_frames(judge, np.atleast_2d(poses), link)
    parts = frames[:, :3, 3], Rotation.from_matrix(frames[:, :3, :3]).as_quat()
    return bx.Pose(link, *(parts if np.ndim(poses) == 2 else (part[0] for part in parts)))


def test_a_batch_of_reachable_targets_is_solved_exactly_and_clear_of_the_scene(arm):
    robot, judge = arm
    drawn = np.random.default_rng(0).uniform(*robot.ranges, (300, 7))
    free = np.array([pose for pose in drawn if not judge.contact(pose[None], [POST])])
    found = bx.ik(robot, target_at(judge, free), scene=scene_of(POST))
    assert [len(poses) for poses in found] == [1] * len(free)
    poses = np.vstack(found)
    assert link_frames(judge, poses, "hand") == pytest.approx(
        link_frames(judge, free, "hand"), abs=1e-9
    )
    assert np.abs(poses).max() <= 2.8 and not judge.contact(poses, [POST])


def test_both_elbows_of_a_planar_arm_come_nearest_first():
    x, y = 0.5, 0.4
    elbow = np.arccos((x * x + y * y) / 0.5 - 1)
    both = np.array([[np.arctan2(y, x) - side * elbow / 2, side * elbow] for side in (1, -1)])
    chain, target = bx.Robot.planar_chain(2), bx.Position("tip_end", (x, y, 0))
    assert bx.ik(chain, target, near=[0, 1]) == pytest.approx(both)
    assert bx.ik(chain, target, near=[1, -1]) == pytest.approx(both[::-1])
    post = bx.Scene([bx.Sphere(0.05, position=chain.points(both[0])[-2])])
    assert bx.ik(chain, target, near=[0, 1], scene=post) == pytest.approx(both[1:])
    assert bx.ik(chain, bx.Position("tip_end", (1.01, 0, 0))).shape == (0, 2)


def test_joints_with_two_turns_give_each_branch_once_in_its_nearest_turn(ur5):
    robot, judge = ur5
    pose = np.array([4.0, -1.2, 1.4, -5.0, 1.0, 6.0])
    found = bx.ik(robot, target_at(judge, pose, "tool0"), near=pose, count=20)
    assert found[0] == pytest.approx(pose) and 4 <= len(found) <= 8
    assert pdist(np.c_[np.cos(found), np.sin(found)]).min() > 0.1
    for turn in (2 * np.pi, -2 * np.pi):
        nearer = np.abs(found + turn - pose) < np.abs(found - pose) - 1e-6
        assert not (nearer & (robot.lower <= found + turn) & (found + turn <= robot.upper)).any()
    assert not judge.contact(found, [])


def test_a_held_box_may_be_set_down_but_not_pressed_in(ur5):
    robot = ur5[0].holding(bx.Box((0.04,) * 3, position=(0, 0, 0.1)), "tool0")
    scene = bx.Scene([bx.Box((0.3, 0.3, 0.1), position=(0.5, 0, 0.05))])
    heights = np.array([[0.5, 0, 0.22 + change] for change in (0, -0.001, 0.01)])
    found = bx.ik(robot, bx.Pose("tool0", heights, DOWN), scene=scene)
    assert [len(poses) for poses in found] == [1, 0, 1]


def test_joints_that_cannot_help_stay_and_what_is_left_out_comes_from_near(arm):
    robot, judge = arm
    found = bx.ik(robot, bx.Position("link4", (0.3, 0.2, 0.6)), near=START)
    assert len(found) == 8 and found[:, 5:] == pytest.approx(np.tile(START[5:], (8, 1)))
    places, near = [(0.3, 0.2, 0.4)] * 2, np.array([START, GOAL])
    frames = link_frames(judge, np.vstack(bx.ik(robot, bx.Pose("hand", places), near=near)), "hand")
    assert frames[:, :3, :3] == pytest.approx(link_frames(judge, near, "hand")[:, :3, :3], abs=1e-9)


def test_the_seed_decides_the_result(arm):
    target = target_at(arm[1], GOAL)
    first, again, other = (bx.ik(arm[0], target, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_any_of_passes_over_what_is_out_of_reach_or_blocked(arm):
    robot, judge = arm
    far, inside = bx.Position("hand", (3, 0, 0)), bx.Position("hand", POST["position"])
    good = [bx.Position("hand", (0.3, 0.4, 0.3)), bx.Upright("hand", toward=(0, 0, -1))]
    blocked, options = START * [0, 1, 1, 1, 1, 1, 1], {"scene": scene_of(POST)}
    choices = bx.AnyOf([far, inside, blocked, good])
    motion = bx.plan(START, choices, body=robot, **options).trajectory
    assert judge.fault(motion, START, motion.positions[-1], [POST]) is None
    ends = np.vstack([motion.positions[-1], bx.ik(robot, choices, **options)])
    frames = link_frames(judge, ends, "hand")
    assert (
        len(ends) == 9 and np.abs(frames[:, :3, 2:] - [[0, 0.3], [0, 0.4], [-1, 0.3]]).max() < 1e-9
    )
    home = bx.plan(START, bx.AnyOf([far, "home"]), body=robot).trajectory.positions[-1]
    assert home[1] == 0.5
    for goals, reason in (([far, far], "unreachable"), ([far, inside], "goal_in_collision")):
        with pytest.raises(bx.PlanningError) as caught:
            bx.plan(START, bx.AnyOf(goals), body=robot, **options)
        assert caught.value.reason == reason


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        (START, {}, "must be a link constraint"),
        (bx.Position("hnad", (0, 0, 1)), {}, "no link named 'hnad'"),
        ([bx.Pose("hand", (0, 0, 1)), bx.Pose("hand", (0, 1, 0))], {}, "For a batch"),
        (bx.Pose("hand", np.ones((3, 3)), np.ones((2, 4))), {}, r"one length, not \[2, 3\]"),
        (bx.Pose("hand", np.ones((2, 3)), np.zeros((2, 4))), {}, "must not be zero"),
        (bx.Position("hand", [(0, 0, 1), (0, np.nan, 1)]), {}, r"index \[1, 1\]"),
        (bx.Position("hand", (0, 0, 1)), {"count": 0}, "count must be"),
        (bx.Position("hand", (0, 0, 1)), {"near": [0, 0]}, "near must have shape"),
        (bx.Position("hand", (0, 0, 1)), {"scene": [POST]}, "must be a bx.Scene"),
    ],
)
def test_bad_input_is_named(arm, target, options, words):
    with pytest.raises(bx.InputError, match=words):
        bx.ik(arm[0], target, **options)
