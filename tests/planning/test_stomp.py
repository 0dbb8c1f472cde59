import numpy as np
import pytest

import brachis as bx

START, GOAL = np.array([-1.0, 0.0]), np.array([1.0, 0.0])


def hinge(paths):
    return (0.4 - np.linalg.norm(paths[..., :2], axis=-1)).clip(0)


def quadratic(paths):
    return hinge(paths) ** 2


def indicator(paths):
    return (hinge(paths) > 0).astype(float)


def forbidden(paths):
    return np.where(hinge(paths) > 0, np.inf, 0)


def whole_path(paths):
    return hinge(paths).max(axis=1)


@pytest.mark.parametrize("cost", [hinge, quadratic, indicator, forbidden, whole_path])
@pytest.mark.parametrize("seed", range(3))
def test_it_goes_round_a_disc_by_little_more_than_the_shortest_way(cost, seed):
    plan = bx.plan(START, GOAL, costs=[cost], seed=seed)
    poses = plan.trajectory.positions
    shortest = 2 * np.sqrt(1 - 0.4**2) + 0.8 * np.arcsin(0.4)
    assert not hinge(poses).any()
    assert plan.cost < 1.05 * shortest
    assert (poses[[0, -1]] == [START, GOAL]).all()
    assert (np.diff(plan.history) <= 0).all()
    assert len(plan.history) < 500


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_units_do_not_matter(unit):
    plan = bx.plan(START * unit, GOAL * unit, costs=[lambda paths: hinge(paths / unit) * unit])
    assert not hinge(plan.trajectory.positions / unit).any()


def test_it_follows_a_smooth_target():
    target = np.linspace(START, GOAL, 50) + np.outer(
        np.sin(np.linspace(0, 2 * np.pi, 50)), [0, 0.5]
    )
    plan = bx.plan(START, GOAL, costs=[lambda paths: ((paths - target) ** 2).sum(-1)])
    assert np.abs(plan.trajectory.positions - target).max() < 0.03


def test_coordinates_that_no_cost_reads_are_left_alone():
    start, goal = np.r_[START, np.zeros(988)], np.r_[GOAL, np.full(988, 0.1)]
    poses = bx.plan(start, goal, costs=[hinge]).trajectory.positions
    assert not hinge(poses).any()
    assert poses[:, 2:] == pytest.approx(np.linspace(start, goal, 50)[:, 2:])


@pytest.mark.parametrize("steps", [50, 51])
def test_constraints_hold_on_the_curve_after_refinement(steps):
    constraints = [
        bx.Via([0.1, -0.6], at=0.5),
        bx.Velocity([0, 1], at=0),
        bx.Acceleration([0, 0], at=1),
    ]
    motion = bx.plan(
        START, GOAL, costs=[hinge], constraints=constraints, steps=steps, duration=2
    ).trajectory
    assert len(motion) == steps
    assert motion.at(1.0) == pytest.approx([0.1, -0.6], abs=1e-9)
    assert motion.at(0, 1) == pytest.approx([0, 1], abs=1e-9)
    assert motion.at(2, 2) == pytest.approx([0, 0], abs=1e-9)
    assert not hinge(motion.positions).any()


def test_a_guess_is_conditioned_and_picks_the_side():
    guess = (
        np.linspace(START, GOAL, 20) + np.outer(np.sin(np.linspace(0, np.pi, 20)), [0, -1]) + 0.05
    )
    plan = bx.plan(
        START,
        GOAL,
        costs=[hinge],
        guess=guess,
        constraints=[bx.Via([0.0], at=0.5, coordinates=[0])],
    )
    assert plan.guess == "given"
    assert (plan.trajectory.positions[[0, -1]] == [START, GOAL]).all()
    assert plan.trajectory.at(0.5) == pytest.approx([0, -1], abs=0.01)


def test_a_learned_cost_and_the_users_combine():
    model = bx.Model.from_cost(lambda h: 1 / h[:, 0], [[0, 1]], [[0.1, 4]])
    start, goal = [-1, 1], [1, 1]
    free = bx.plan(start, goal, model=model)

    def wall(paths):
        return 100 * hinge(paths - [0, 1.3])

    plan = bx.plan(start, goal, model=model, costs=[wall])
    assert free.cost == pytest.approx(np.arccosh(3), rel=1e-3)
    assert not wall(plan.trajectory.positions).any()
    assert plan.trajectory.positions[:, 1].max() > 1.6, "over the disc, where travel is cheap"
    assert free.cost < plan.cost < 1.08 * free.cost


def test_a_seed_fixes_the_plan():
    first, second, other = (bx.plan(START, GOAL, costs=[hinge], seed=seed) for seed in (1, 1, 2))
    assert (first.trajectory.positions == second.trajectory.positions).all()
    assert (first.trajectory.positions != other.trajectory.positions).any()


@pytest.mark.parametrize("steps", [2, 3, 50])
def test_start_equal_to_goal_stays_put(steps):
    plan = bx.plan(START, START, costs=[hinge], steps=steps)
    assert (plan.trajectory.positions == START).all()
    assert plan.cost == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"goal": [1, np.nan]}, "goal holds nan"),
        ({"goal": [1, 2, 3]}, r"goal must have shape \(2,\)"),
        ({"goal": []}, "goal has no coordinates"),
        ({"costs": [lambda paths: np.nan * paths[..., 0]]}, r"costs\[0\].*NaN"),
        ({"costs": [lambda paths: paths]}, r"costs\[0\].*returned shape"),
        ({"costs": [3]}, "costs must be functions"),
        ({"constraints": [bx.Via([1, 2, 3], at=0.5)]}, r"Via at 0.5 must have shape \(2,\)"),
        ({"constraints": [bx.Via([0, 0], at=0)]}, "contradicts the start"),
        ({"constraints": [bx.Via([0, 0], at=0.5), bx.Via([0, 1], at=0.5)]}, "contradict"),
        ({"constraints": [bx.Upright("hand")]}, "needs a body"),
        ({"constraints": ["upright"]}, "not a constraint"),
        ({"steps": 1}, "steps must be"),
        ({"steps": 10**9}, "steps must be"),
        ({"duration": -1}, "duration must be"),
        ({"guess": np.zeros((5, 3))}, "guess must have shape"),
        ({"scene": bx.Scene()}, "A scene needs a body"),
        ({"model": "model.npz"}, "model must be"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(bx.BrachisError, match=message):
        bx.plan(**{"start": START, "goal": GOAL} | arguments)


@pytest.mark.parametrize("kind", [bx.Via, bx.Velocity, bx.Acceleration])
@pytest.mark.parametrize("steps", [None, 20, 3000])
def test_a_value_over_an_interval_holds_between_the_poses_too(kind, steps):
    constraints = [kind([0.5, 1], during=(0.33, 0.61))]
    motion = bx.plan(
        START, GOAL, constraints=constraints, steps=steps, costs=[hinge] * (steps != 3000)
    ).trajectory
    assert np.abs(motion.at(np.linspace(0.33, 0.61, 999), kind.derivative) - [0.5, 1]).max() < 1e-6


def test_none_and_lone_values_stand_for_lists():
    assert bx.plan(START, GOAL, constraints=None, costs=None).cost == pytest.approx(2)
    assert bx.plan(START, GOAL, constraints=bx.Via([0, 1], at=0.5), costs=hinge).cost > 2.8


def test_ctrl_c_inside_a_kernels_return_is_still_ctrl_c():
    def interrupted(paths):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    with pytest.raises(KeyboardInterrupt):
        bx.plan(START, GOAL, costs=interrupted)
