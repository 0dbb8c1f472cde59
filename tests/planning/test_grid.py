"""Every feature with every other, on every kind of body."""

from itertools import combinations

import numpy as np
import pytest

import brachis as bx
from tests.planning.grid import BODIES, FEATURES, FINE, NEED_LINKS, length


@pytest.mark.parametrize("features", list(combinations(FEATURES, 2)), ids="+".join)
@pytest.mark.parametrize("kind", BODIES)
def test_a_pair_of_features_gives_a_sensible_plan(kind, features):
    case = BODIES[kind]()
    arguments = case.arguments(features) | {"time_limit": 60}
    if case.body is None and NEED_LINKS & set(features):
        with pytest.raises(bx.InputError, match="needs a body"):
            bx.plan(**arguments)
        return
    plan = bx.plan(**arguments)
    case.assert_valid(plan.trajectory, features)
    known, poses = case.known, plan.trajectory.at(FINE * case.duration)
    if "costs" in features:
        line = np.linspace(known(0), known(1), len(poses))
        assert case.cost(poses).sum() < 0.3 * case.cost(line).sum()
        assert (np.diff(plan.history) <= 0).all()
    if "model" in features and "target" not in features:
        assert np.abs(poses - known(FINE)).max() < 0.2 * np.ptp(known(FINE), axis=0).max()
    assert length(poses) < 1.25 * length(known(FINE))


@pytest.mark.parametrize(
    "features",
    [
        (),
        ("model",),
        ("scene",),
        ("costs",),
        ("keys",),
        ("link",),
        ("model", "keys"),
        ("scene", "keys"),
    ],
    ids="+".join,
)
@pytest.mark.parametrize("kind", BODIES)
def test_a_constraint_that_the_plan_already_meets_leaves_it_alone(kind, features):
    case = BODIES[kind]()
    if case.body is None and NEED_LINKS & set(features):
        return
    arguments, seconds = case.arguments(features) | {"time_limit": 60, "steps": 51}, case.duration
    plan = bx.plan(**arguments).trajectory
    met = [
        bx.Via(plan.at(0.44 * seconds), at=0.44),
        bx.Velocity(plan.at(0.6 * seconds, 1), at=0.6),
    ]
    if case.link:
        met.append(bx.Position(case.link, case.place(plan.at(0.8 * seconds)), at=0.8))
    poses = plan.at(FINE * seconds)
    for constraint in met[: 1 if case.always else None]:
        again = bx.plan(**arguments | {"constraints": [*arguments["constraints"], constraint]})
        change = np.linalg.norm(again.trajectory.at(FINE * seconds) - poses, axis=1).max()
        assert change < 0.01 * length(poses), constraint.label


def test_a_goal_in_task_space_goes_on_from_the_last_key():
    chain, bent = bx.Robot.planar_chain(2), np.array([0.9, -1.2])
    place = chain.points(bent)[chain.point_names.index("tip_end")]
    key = bx.Via(bent + 0.05, at=0.8)
    plan = bx.plan([-0.3, 1.0], bx.Position("tip_end", place), body=chain, constraints=[key])
    assert plan.trajectory.positions[-1] == pytest.approx(bent, abs=1e-6)


def test_a_swing_that_another_constraint_demands_stays_smooth():
    matrix = np.zeros((1, 50, 2))
    matrix[0, :, 1] = 1 / 50
    constraints = [bx.Linear(matrix, [1.0]), bx.Via([0.6, 0], at=0.6)]
    motion = bx.plan([0, 0], [1, 0], constraints=constraints, steps=50).trajectory
    assert np.abs(motion.at(FINE, 2)).max() < 1000


@pytest.mark.parametrize("share", [0.98, 0.94, 0.92])
def test_a_humanoid_s_arm_is_not_flung_out_of_a_ball(share):
    case = BODIES["humanoid"]()
    scene = bx.Scene([bx.Sphere(share * case.ball.radius, position=case.ball.position)])
    motion = bx.plan(**case.arguments(["keys"]), scene=scene, time_limit=60).trajectory
    assert length(motion.at(FINE * case.duration)) < 1.25 * length(case.known(FINE))
