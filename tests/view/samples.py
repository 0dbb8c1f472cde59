"""Small motions to look at."""

import base64
import json
import re
import zlib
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


def shown_in(page):
    """What a `Page`, or its file, gives to its script, without the arrays."""
    text = page.html if isinstance(page, bx.view.Page) else Path(page).read_text("utf-8")
    content = zlib.decompress(base64.b64decode(re.search('id="content".*?>(.*?)<', text)[1]))
    return json.loads(content[4 : 4 + int.from_bytes(content[:4], "little")])


def reddish(pixels):
    red, green, blue = np.moveaxis(np.asarray(pixels, int)[..., :3], -1, 0)
    return (red > green + 50) & (red > blue + 50) & (abs(green - blue) < 25)


def bluish(pixels):
    red, _, blue = np.moveaxis(np.asarray(pixels, int)[..., :3], -1, 0)
    return blue > red + 40


def yellowish(pixels):
    red, green, blue = np.moveaxis(np.asarray(pixels, int)[..., :3], -1, 0)
    return (green > blue + 90) & (green > 0.72 * red) & (red > green)


def leg(frames=400):
    """Three markers on a thigh and three on a shank, which swing with z up, at 100 Hz."""
    phase = 5 * np.arange(frames)[:, None] / 100
    hip, knee = np.exp(0.4j * np.sin(phase)), np.exp(-0.5j * (1 + np.sin(phase + 1)))
    thigh = 0.9j + hip * [0.05 - 0.1j, -0.05 - 0.2j, 0.02 - 0.35j]
    shank = 0.9j + hip * (-0.45j + knee * [0.04 - 0.1j, -0.04 - 0.2j, 0.02 - 0.35j])
    side = np.hstack([thigh, shank])
    points = np.stack([side.real, np.broadcast_to([0, 0.05, 0.02] * 2, side.shape), side.imag], -1)
    points += np.random.default_rng(0).normal(0, 2e-4, points.shape)
    return bx.Trajectory(points, 100, names=["THI1", "THI2", "THI3", "SHA1", "SHA2", "SHA3"])


def holed():
    """The leg with a long gap, a gap of one frame, a swap and an event."""
    points = leg().points().copy()
    points[100:140, 5] = points[201, 1] = np.nan
    points[300:310, [0, 4]] = points[300:310, [4, 0]]
    take = leg().with_positions(points)
    take.events["Strike"] = np.array([0.5])
    return take
