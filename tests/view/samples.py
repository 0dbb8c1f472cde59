"""Small motions to look at."""

from functools import cache
from pathlib import Path

import numpy as np

import brachis as bx
from brachis.demo import person

EXAMPLES = Path(__file__).parents[2] / "examples"
AWKWARD = "</script><img src=x onerror=window.ran=1> $\\oops$ a/b"
VASE = bx.Cylinder(0.07, 0.5, position=(0.55, 0, 0.25), name="vase")


@cache
def arm():
    return bx.Robot.from_urdf(EXAMPLES / "arm.urdf")


def sweep():
    """The arm turns about its waist, through the vase."""
    poses = np.linspace([-0.8, 0.7, 1.5, 0, 0.9, 0], [0.8, 0.7, 1.5, 0, 0.9, 0], 21)
    return bx.Trajectory(poses, 20, body=arm())


def failure(message="It touches."):
    return bx.PlanningError(message, link="wrist", obstacle="vase", time=0.5, attempt=sweep())


def reaches(count=1):
    return person.recordings(count, np.random.default_rng(1))


def figure():
    """A person with z up, who rises from a squat."""
    [take] = reaches()
    return bx.Trajectory(person.channels(take.positions), times=take.times, body=person.SKELETON)


def reddish(pixels):
    red, green, blue = np.moveaxis(np.asarray(pixels, int)[..., :3], -1, 0)
    return (red > green + 50) & (red > blue + 50) & (abs(green - blue) < 25)


def bluish(pixels):
    red, _, blue = np.moveaxis(np.asarray(pixels, int)[..., :3], -1, 0)
    return blue > red + 40
