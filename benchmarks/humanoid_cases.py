"""The humanoids of example-robot-data, and the motions that they are asked for."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import brachis as bx
from benchmarks.humanoid_checker import Judge
from benchmarks.stock_robots import SHARE, STOCK

G1_BENDS = {"hip_pitch": -0.35, "knee": 0.7, "ankle_pitch": -0.35, "elbow": 0.9}


class Humanoid(NamedTuple):
    urdf: Path
    srdf: Path | None
    feet: tuple[str, str]
    posture: str | dict[str, float]
    flight: float  # seconds, for its jump


HUMANOIDS = {
    "Romeo": Humanoid(
        STOCK / "romeo_description/urdf/romeo_small.urdf",
        STOCK / "romeo_description/srdf/romeo_small.srdf",
        ("l_sole", "r_sole"),
        "half_sitting",
        0.1,
    ),
    "G1": Humanoid(
        STOCK / "g1_description/urdf/g1_29dof_rev_1_0.urdf",
        None,
        ("left_ankle_roll_link", "right_ankle_roll_link"),
        {f"{side}_{joint}_joint": a for side in ("left", "right") for joint, a in G1_BENDS.items()}
        | {"left_shoulder_roll_joint": 0.25, "right_shoulder_roll_joint": -0.25},
        0.3,
    ),
}


@cache
def loaded(name):
    """The robot, its feet, and its standing pose."""
    humanoid = HUMANOIDS[name]
    robot = bx.Robot.from_urdf(humanoid.urdf, humanoid.srdf, floating=True)
    return robot, humanoid.feet, bx.standing(robot, humanoid.feet, humanoid.posture)


def walking(feet, lengths, **timing):
    """Steps that put each foot in turn `lengths` ahead of the other, and one that closes up."""
    strides = [behind + ahead for behind, ahead in zip([0, *lengths], [*lengths, 0], strict=True)]
    return [bx.Footstep(feet[n % 2], (stride, 0), **timing) for n, stride in enumerate(strides)]


def motions(name):
    """{motion: (footsteps, obstacles)}."""
    feet = HUMANOIDS[name].feet
    bar = bx.Box((0.03, 0.8, 0.08), position=(0.24, 0, 0.04), name="bar")
    return {
        "walk": (walking(feet, [0.15] * 7), []),
        "step over": ([bx.Footstep(foot, (0.38, 0), swing=1.4, pause=0.6) for foot in feet], [bar]),
        "jump": ([bx.Footstep(feet, swing=HUMANOIDS[name].flight)], []),
    }


def planned(name, steps, obstacles=(), constraints=()):
    """The schedule for these footsteps on a floor, and the plan."""
    robot, feet, start = loaded(name)
    schedule = bx.footsteps(robot, start, feet, steps)
    return schedule, bx.plan(
        start,
        schedule.goal,
        body=robot,
        scene=bx.Scene([bx.Plane(name="floor"), *obstacles]),
        constraints=[*schedule, *constraints],
        duration=schedule.duration,
    )


@cache
def judge(name):
    robot, _, start = loaded(name)
    return Judge(HUMANOIDS[name].urdf, SHARE, robot.names, start)


def measured(name, schedule, trajectory, obstacles=(), **options):
    """The independent judge's figures for a plan."""
    contacts = [(c.link, *(schedule.duration * moment for moment in c.span)) for c in schedule]
    boxes = [(box.size, box.position) for box in obstacles]
    return judge(name).measure(trajectory, contacts, boxes, **options)


def upright(log):
    """Whether a simulated robot ends within 5 cm of the height at which it began."""
    return bool(abs(log.positions[-1, 2] - log.positions[0, 2]) < 0.05)
