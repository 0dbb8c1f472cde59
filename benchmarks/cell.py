"""The stock Panda with Franka's limits, and a judge of its motions that uses Pinocchio."""

from dataclasses import replace
from functools import cache

import numpy as np
import pinocchio as pin

import brachis as bx
from benchmarks.stock_robots import STOCK

URDF, SRDF = (
    STOCK / "panda_description/urdf/panda.urdf",
    STOCK / "panda_description/srdf/panda.srdf",
)
JOINTS, HAND = [f"panda_joint{k}" for k in range(1, 8)], "panda_hand_tcp"
HOME = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])
ACCELERATIONS = np.array([15, 7.5, 10, 12.5, 15, 20, 20])
PART = bx.Box((0.04, 0.04, 0.04), name="part")
CLUTTER = [
    bx.Box((0.2, 0.2, 0.3), position=(0.6, 0, 0.15), name="block"),
    bx.Sphere(0.15, position=(0, 0.55, 0.6), name="lamp"),
    bx.Sphere(0.15, position=(-0.3, -0.45, 0.7), name="camera"),
]
TICK = 1e-3


@cache
def panda(jerk=500.0, mass=0.0):
    """With jerk limits so many times its accelerations, and so many kg in its hand."""
    arm = bx.Robot.from_urdf(URDF, SRDF, joints=JOINTS, locked={"panda_finger_joint1": 0.04})
    arm = replace(arm, acceleration_limits=ACCELERATIONS, jerk_limits=jerk * ACCELERATIONS)
    return arm.holding(PART, HAND, mass=mass) if mass else arm


@cache
def _model(mass):
    model = pin.buildModelFromUrdf(str(URDF))
    fingers = [model.getJointId(f"panda_finger_joint{k}") for k in (1, 2)]
    model = pin.buildReducedModel(model, fingers, np.r_[HOME, 0.04, 0.04])
    frame = model.frames[model.getFrameId(HAND)]
    model.appendBodyToJoint(
        frame.parentJoint, pin.Inertia.FromBox(mass, *PART.size), frame.placement
    )
    return model, model.createData()


def shares(motion, mass=0.0, before=None):
    """The greatest share of the velocity, acceleration, jerk and effort limits, at 1 kHz.

    Rates are differences of positions, as a controller takes them. The robot stands still before
    and after, unless it comes from the motion `before`.
    """
    times = motion.times[0] + TICK * np.arange(-3, motion.duration / TICK + 4)
    poses, robot = motion.at(times), motion.body
    if before is not None:
        poses[:3] = before.at(before.times[-1] - TICK * np.arange(3, 0, -1))
    limits = robot.velocity_limits, robot.acceleration_limits, robot.jerk_limits
    found = [
        abs(np.diff(poses, order, axis=0) / TICK**order / most).max()
        for order, most in enumerate(limits, 1)
    ]
    model, data = _model(mass)
    states = zip(*(motion.at(times, order) for order in range(3)), strict=True)
    efforts = max(abs(pin.rnea(model, data, *state) / model.effortLimit).max() for state in states)
    return np.array([*found, efforts])


def random_plans(robot, count, scene=None, seed=0):
    """Between random poses. Every third is short."""
    generator, plans = np.random.default_rng(seed), []
    while len(plans) < count:
        start, goal = generator.uniform(robot.lower, robot.upper, (2, len(robot.names)))
        if len(plans) % 3 == 2:
            goal = start + (goal - start) * generator.uniform(0.01, 0.3)
        if bx.clearance(robot, [start, goal], scene=scene).min() > 0:
            plans.append(bx.plan(start, goal, body=robot, scene=scene).trajectory)
    return plans


def pick_and_place(cube=(0.5, -0.25), turn=0.0, target=(0.45, 0.3)):
    """The moves and the scene: a cube goes upright from the table into a bin round the hand."""
    (x, y), down, up = target, (0, 0, -0.1), (0, 0, 0.1)
    upright = (0, 0, np.sin(turn / 2), np.cos(turn / 2))
    part = bx.Box(PART.size, position=(*cube, 0.02), quaternion_xyzw=upright, name="cube")
    walls = [bx.Box((0.01, 0.255, 0.12), position=(x + s, y, 0.06)) for s in (-0.052, 0.052)]
    walls += [bx.Box((0.114, 0.01, 0.12), position=(x, y + s, 0.06)) for s in (-0.124, 0.124)]
    halves = turn / 2 + np.radians([0, 45, 90, 135])
    grasps = [bx.Pose(HAND, part.position, (np.cos(a), np.sin(a), 0, 0)) for a in halves]
    in_bin = bx.Pose("cube", (x, y, 0.02), (0, 0, 0, 1))
    moves = [
        bx.Move(bx.AnyOf(grasps), approach=down),
        bx.Grasp("cube", HAND, mass=0.1),
        bx.Straight(HAND, up),
        bx.Move(in_bin, approach=down, constraints=[bx.Upright("cube")]),
        bx.Release("cube"),
        bx.Straight(HAND, up),
        bx.Move(HOME),
    ]
    return moves, bx.Scene([bx.Plane(name="table"), part, *walls])


def layouts(count, seed=0):
    """Arguments of `pick_and_place`, with the cube and the bin at random places."""
    generator = np.random.default_rng(seed)
    for _ in range(count):
        reach, angle = generator.uniform(0.4, 0.65, 2), generator.uniform(0.4, 1.4, 2) * (-1, 1)
        cube, target = (reach * [np.cos(angle), np.sin(angle)]).T
        yield cube, generator.uniform(-np.pi, np.pi), target
