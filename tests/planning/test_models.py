"""A constraint bends a learned motion, and does not replace it. An arm is taught by its hand."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import brachis as bx
from tests.planning.grid import BODIES, FINE, MOMENTS

REST = [bx.Velocity([0, 0], at=0), bx.Velocity([0, 0], at=1)]


def depth(points):
    return ((0.15, 0.3) - np.abs(points - (0.5, 0.3))).min(axis=-1)


@pytest.mark.parametrize(
    "given",
    [
        {"constraints": REST},
        {"constraints": [bx.Velocity([0.1, 0.3], at=0)]},
        {"constraints": [bx.Velocity([0, 0], during=(0.4, 0.5))]},
        {"constraints": [bx.Via([0.5, 0.8], at=0.5)]},
        {"constraints": [bx.Via([0.5], coordinates=[0], at=0.3)]},
        {"constraints": [bx.Via([0.3], coordinates=[0], at=0.7)]},
        {"body": bx.Robot.planar_chain(2)},
    ],
)
def test_a_geodesic_keeps_out_of_its_wall(given):
    model = bx.Model.from_cost(lambda p: np.where(depth(p) > 0, 1e6, 1.0), np.eye(2), [[0, 1]] * 2)
    plan = bx.plan([0.1, 0.1], [0.9, 0.1], model=model, **given)
    assert depth(plan.trajectory.at(np.linspace(0, plan.trajectory.duration, 9999))).max() <= 0
    assert plan.cost < 1.7


def test_a_learned_arch_keeps_its_height_at_rest():
    model = bx.Model.load(Path(__file__).parents[1] / "stored" / "model-1.npz")
    free, resting = (bx.plan([0, 0], [1, 0], model=model, constraints=c) for c in ([], REST))
    heights = [plan.trajectory.positions[:, 1].max() for plan in (free, resting)]
    assert heights[1] == pytest.approx(heights[0], rel=0.01)


def hand_model(case, turning, bulge=0.0):
    takes = []
    for size in (0.9, 1.0, 1.1):
        frames = case.body.tree.frames(case.motion(size))[:, case.body.tree.index("hand")]
        places = frames[:, :3, 3] + np.outer(bulge * np.sin(np.pi * MOMENTS) ** 2, (1, 0, 0))
        turns = Rotation.from_matrix(frames[:, :3, :3]).as_quat()
        takes.append(bx.Trajectory(np.c_[places, turns][:, : 3 + 4 * turning], times=4 * MOMENTS))
    return bx.learn(takes)


@pytest.mark.parametrize("turning", [False, True])
@pytest.mark.parametrize("features", [(), ("keys",), ("velocities",), ("scene",)], ids="+".join)
@pytest.mark.filterwarnings("error")
def test_an_arm_traces_what_its_hand_was_shown(turning, features):
    case = BODIES["arm"]()
    plan = bx.plan(**case.arguments(features), model=hand_model(case, turning), link="hand")
    ours, shown = case.place(plan.trajectory.at(4 * FINE)), case.place(case.known(FINE))
    direct = case.place(np.linspace(*case.known([0, 1]), len(FINE)))
    assert np.linalg.norm(ours - shown, axis=1).max() < 0.04 < 0.2 < np.abs(direct - shown).max()


def test_a_motion_out_of_reach_is_a_warning_or_an_error():
    case = BODIES["arm"]()
    given = case.arguments(()) | {"link": "hand", "duration": None}
    with pytest.warns(bx.BrachisWarning, match="hand cannot follow the learned motion"):
        bx.plan(**given, model=hand_model(case, False, 0.4))
    with pytest.raises(bx.PlanningError, match="in metres") as caught:
        bx.plan(**given, model=hand_model(case, False, 2.0))
    assert (caught.value.reason, caught.value.link) == ("unreachable", "hand")
    assert caught.value.violation.amount > 1


def test_a_hands_model_needs_three_or_seven_coordinates_and_a_body():
    case = BODIES["vectors"]()
    with pytest.raises(bx.InputError, match="needs a position"):
        bx.plan(**BODIES["arm"]().arguments(()), model=case.model, link="hand")
    with pytest.raises(bx.InputError, match="pass its robot"):
        bx.plan(**case.arguments(["model"]), link="hand")
