from copy import copy

import numpy as np
import pinocchio as pin
import pytest

import brachis as bx
from benchmarks.humanoid_cases import judge, loaded, upright, walking

LINK, MASS, BALL = "torso_link", 4.0, bx.Sphere(0.05, position=(0.3, 0.25, 0.1))


@pytest.fixture(scope="module")
def walks():
    """The schedule, and two walks of a G1 with the ball: planned without its mass, and with."""
    robot, feet, start = loaded("G1")
    steps = bx.footsteps(robot, start, feet, walking(feet, [0.12]))
    options = {"constraints": [*steps], "duration": steps.duration}
    holders = [robot.holding(BALL, LINK, mass=mass) for mass in (0, MASS)]
    motions = [bx.plan(start, steps.goal, body=body, **options).trajectory for body in holders]
    motions[0].body = holders[1]
    return steps, motions


def test_a_held_mass_counts_in_the_balance(walks):
    steps, motions = walks
    laden = copy(judge("G1"))
    laden.model = model = laden.model.copy()
    frame = model.frames[model.getFrameId(LINK)]
    place = frame.placement * pin.SE3(np.eye(3), np.array(BALL.position))
    model.appendBodyToJoint(frame.parentJoint, pin.Inertia.FromSphere(MASS, BALL.radius), place)
    laden.data, laden.weight = model.createData(), laden.weight + 9.81 * MASS
    contacts = [(c.link, *(steps.duration * moment for moment in c.span)) for c in steps]
    unaware, aware = (laden.measure(motion, contacts, spacing=0.07) for motion in motions)
    assert unaware["margin"] < 0 and aware["margin"] > 0.01 and aware["effort"] <= 1
    [tipping], sound = (bx.check(motion, constraints=steps) for motion in motions)
    assert "would tip" in tipping.message and sound == []


def test_it_counts_in_the_simulation(walks):
    pytest.importorskip("mujoco")
    assert [upright(bx.simulate(motion)) for motion in walks[1]] == [False, True]
