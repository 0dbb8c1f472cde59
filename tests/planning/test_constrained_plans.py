import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import brachis as bx
from benchmarks import checker, constrained_tasks
from benchmarks.constrained_tasks import chain_points, link_frames, tilt
from tests.planning.arm import GOAL, POST, START, load_arm, scene_of

DOWN = bx.Upright("hand", toward=(0, 0, -1))


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return load_arm(tmp_path_factory.mktemp("arm"))


def hand_of(arm, poses):
    return link_frames(arm[1], np.atleast_2d(poses), "hand")


def solve(arm, constraints, obstacle=POST, goal=GOAL, **options):
    motion = bx.plan(
        START, goal, body=arm[0], scene=scene_of(obstacle), constraints=constraints, **options
    ).trajectory
    assert arm[1].fault(motion, START, goal, [obstacle]) is None
    return motion


def holds(motion, violation):
    """Exactly at the waypoints, and closely all along the curve, also after retiming."""
    for timing in (motion, bx.retime(motion)):
        assert violation(timing.positions) < 1e-8
        assert violation(checker.sampled(timing)[1]) < 1e-3


@pytest.mark.parametrize("constraints", [[DOWN], [DOWN, DOWN]], ids=["once", "redundant"])
@pytest.mark.parametrize("steps", [None, 3, 400])
def test_upright(arm, constraints, steps):
    holds(
        solve(arm, constraints, steps=steps), lambda q: tilt(hand_of(arm, q), (0, 0, 1), (0, 0, -1))
    )


def test_a_tolerance_is_used_but_not_passed(arm):
    poses = checker.sampled(solve(arm, [bx.Upright("hand", toward=(0, 0, -1), tolerance=0.01)]))[1]
    assert 0.003 < tilt(hand_of(arm, poses), (0, 0, 1), (0, 0, -1)) < 0.0105


def test_orientation_and_a_line_together(arm):
    goal, first = GOAL + np.eye(7)[6] * 2, hand_of(arm, START)[0]
    aside = POST | {"position": (0.6, 0, 0)}
    motion = solve(arm, [bx.Orientation("hand"), bx.OnLine("hand", (0, 1, 0))], aside, goal)
    holds(
        motion,
        lambda q: (
            Rotation.from_matrix(first[:3, :3].T @ hand_of(arm, q)[:, :3, :3]).magnitude().max()
        ),
    )
    holds(motion, lambda q: np.abs(hand_of(arm, q)[:, [0, 2], 3] - first[[0, 2], 3]).max())


def test_a_plane_with_an_offset_point(arm):
    height = (hand_of(arm, START) @ (0, 0, 0.1, 1))[0, 2]
    motion = solve(arm, [bx.OnPlane("hand", offset=(0, 0, 0.1))])
    holds(motion, lambda q: np.abs((hand_of(arm, q) @ (0, 0, 0.1, 1))[:, 2] - height).max())


@pytest.mark.parametrize("steps", [None, 50])
def test_via_points_in_both_spaces_with_an_upright_hand(arm, steps):
    via = [-0.5, 0.1, 0, 1.2, 0, np.pi - 1.3, 0.5]
    motion = solve(
        arm, [DOWN, bx.Via(via, at=0.3), bx.Position("hand", (0.3, 0.2, 0.55), at=0.7)], steps=steps
    )
    exact = (
        1e-8 if steps is None else 1e-4
    )  # off the steps, the spline leaves the manifold a little
    assert motion.at(0.3 * motion.duration) == pytest.approx(via, abs=exact)
    assert hand_of(arm, motion.at(0.7 * motion.duration))[0, :3, 3] == pytest.approx(
        (0.3, 0.2, 0.55), abs=exact
    )
    holds(motion, lambda q: tilt(hand_of(arm, q), (0, 0, 1), (0, 0, -1)))


@pytest.mark.parametrize("during", [(0.4, 0.6), (0.317, 0.583)])
def test_a_position_held_over_an_interval(arm, during):
    motion = solve(arm, [bx.Position("hand", (0.3, 0, 0.7), during=during)])
    inside = motion.at(np.linspace(*during, 200) * motion.duration)
    assert np.abs(hand_of(arm, inside)[:, :3, 3] - (0.3, 0, 0.7)).max() < 1e-3
    assert motion.duration < 8, "a kink at either border would force a crawl"


def test_a_via_pose_on_a_joint_limit_and_some_coordinates(arm):
    via = [0, 0.1, 0, 1.0, 0, 1, 2.8]
    motion = solve(arm, [bx.Via(via, at=0.5), bx.Via([0.4], at=0.25, coordinates=["joint2"])])
    assert motion.at(motion.duration / 2) == pytest.approx(via, abs=1e-9)
    assert motion.at(motion.duration / 4)[2] == pytest.approx(0.4, abs=1e-9)


def test_a_robot_may_start_on_the_move(arm):
    motion = solve(arm, [bx.Velocity([0.3], at=0, coordinates=[0])], duration=6)
    assert motion.at(0, 1) == pytest.approx(np.eye(7)[0] * 0.3, abs=1e-8)
    assert motion.at(6, 1) == pytest.approx(np.zeros(7), abs=1e-8)


@pytest.mark.parametrize("jacobian", [None, lambda q: [0, 1, 0, np.cos(q[3]), 0, 0, 0]])
def test_a_users_function(arm, jacobian):
    def coupling(q):
        return q[..., 1] + np.sin(q[..., 3]) - 0.7 - np.sin(1.3)

    holds(solve(arm, [bx.Function(coupling, jacobian)]), lambda q: np.abs(coupling(q)).max())


def test_a_function_without_a_body_follows_a_great_circle_and_keeps_to_it_under_a_cost():
    sphere = bx.Function(lambda x: x @ x - 1)
    assert bx.plan([1, 0, 0], [-1, 0, 0], constraints=[sphere]).cost == pytest.approx(
        np.pi, rel=1e-2
    )
    poses = bx.plan(
        [1, 0, 0],
        [0, 1, 0],
        constraints=[sphere],
        costs=[lambda x: (0.5 * np.sin(np.linspace(0, np.pi, 50)) - x[..., 2]).clip(0)],
    ).trajectory.positions
    assert poses[25, 2] > 0.49
    assert np.linalg.norm(poses, axis=1) == pytest.approx(1, abs=1e-8)


def test_an_error_in_a_users_function_reaches_them():
    def fails_away_from_the_ends(x):
        return 0.0 if abs(x[0]) == 1 or x[0] in (1 + 1e-7, -1 + 1e-7) else 1 / 0

    with pytest.raises(ZeroDivisionError):
        bx.plan([1, 0], [-1, 0], constraints=[bx.Function(fails_away_from_the_ends)])


def test_a_closed_linkage():
    square, rhombus = (
        np.array([turn, fold, np.pi - fold, fold]) for turn, fold in ((0, np.pi / 2), (1, 0.6))
    )
    loop = bx.Position("tip_end", (0, 0, 0), relative_to="link_0")
    motion = bx.plan(square, rhombus, body=bx.Robot.planar_chain(4), constraints=[loop]).trajectory
    holds(motion, lambda q: np.abs(chain_points(q)[:, -1]).max())


@pytest.mark.parametrize("on_line", [False, True])
@pytest.mark.parametrize("stationary", [False, True])
def test_the_hundred_joint_chain(on_line, stationary):
    task = constrained_tasks.chain_task(100, (0.02, 0.87), 0.2, on_line)
    guess = np.tile(task.arguments["start"], (100, 1)) if stationary else None
    plan = bx.plan(**task.arguments, guess=guess)
    assert task.fault(plan.trajectory) is None
    assert plan.cost < 3.5
    holds(plan.trajectory, task.violation)


def test_two_arms_carry_a_tray(data):
    for task in constrained_tasks.tray_tasks(2):
        motion = bx.plan(**task.arguments).trajectory
        assert task.fault(motion) is None
        holds(motion, task.violation)


@pytest.mark.parametrize(
    ("constraints", "reason", "message"),
    [
        ([bx.Upright("hand")], "start_breaks_constraint", "start breaks Upright of hand by 3.14"),
        ([bx.Position("hand", name="pin")], "goal_breaks_constraint", "goal breaks pin"),
        (
            [DOWN, bx.Upright("hand", at=0.5)],
            "constraints_conflict",
            "At 0.5 .* Upright of hand and Upright of hand at 0.5",
        ),
        (
            [bx.OnPlane("hand", point=(0, 0, z), during=(0.3, 0.6)) for z in (0.6, 0.7)],
            "constraints_conflict",
            "At 0.3",
        ),
        ([bx.Position("hand", (5, 0, 0), at=0.4)], "unreachable", "At 0.4"),
        (
            [DOWN, bx.Via(np.zeros(7), at=0.5)],
            "constraints_conflict",
            "via pose at 0.5 breaks Upright",
        ),
    ],
)
def test_errors_say_which_constraint_and_when(arm, constraints, reason, message):
    with pytest.raises(bx.ConstraintError, match=message) as caught:
        solve(arm, constraints)
    assert caught.value.reason == reason


def test_an_unknown_link_lists_the_known_ones(arm):
    with pytest.raises(bx.InputError, match=r"no link named 'hnad'\. Valid names: hand"):
        solve(arm, [bx.Upright("hnad")])


@pytest.mark.parametrize(
    ("constraint", "derivative"),
    [
        (bx.Via(START, during=(0, 0.2)), 0),
        (bx.Via(GOAL, during=(0.7, 1)), 0),
        (bx.Velocity(np.zeros(7), during=(0.4, 0.6)), 1),
    ],
)
def test_a_robot_waits_without_a_detour(arm, constraint, derivative):
    motion = solve(arm, [constraint])
    waiting = motion.at(np.linspace(*constraint.during, 99) * motion.duration, derivative)
    assert np.abs(waiting - constraint.values).max() < 1e-8
    assert checker.length(motion) < 2.5


@pytest.mark.parametrize("steps", [2, 3, 5])
def test_long_steps_do_not_hide_a_violation(arm, steps):
    line, first = bx.OnLine("hand", (0, 1, 0), tolerance=0.2), hand_of(arm, START)[0]
    motion = bx.plan(
        START, GOAL, body=arm[0], constraints=line, steps=steps, costs=lambda q: -q[..., 1]
    )
    places = hand_of(arm, checker.sampled(motion.trajectory)[1])[:, [0, 2], 3]
    assert np.linalg.norm(places - first[[0, 2], 3], axis=1).max() < 0.201


def test_a_narrow_keep_out_in_a_users_function_is_seen():
    keep_out = bx.Function(lambda x: max(0, 0.006 - np.linalg.norm(x)))
    motion = bx.plan([-1, 0], [1, 0], constraints=keep_out).trajectory
    assert np.linalg.norm(motion.at(np.linspace(0, 1, 20_001)), axis=1).min() > 0.005


def test_a_guess_that_meets_a_function_is_kept():
    guess = np.array([[0, 0, 0], [1, 2, 0], [2, 0, 0]])
    plan = bx.plan(guess[0], guess[-1], guess=guess, constraints=bx.Function(lambda x: x[2]))
    assert plan.trajectory.at(0.5) == pytest.approx(guess[1])
