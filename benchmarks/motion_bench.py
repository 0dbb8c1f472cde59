"""MotionBenchMaker's robots and problems (Chamzas et al.), as distributed with VAMP."""

import gzip
import json
from dataclasses import dataclass, replace
from functools import cache
from xml.etree import ElementTree

import numpy as np

import brachis as bx
from benchmarks.common import DATA

ROBOTS = ("panda", "ur5", "fetch", "baxter")


@dataclass(frozen=True)
class Problem:
    """`shapes` are the obstacles for `bx.Scene`; `obstacles` are the same, as the file has them."""

    name: str
    start: np.ndarray
    goal: np.ndarray
    shapes: list
    obstacles: list
    upright: dict | None


@cache
def _contents(name):
    with gzip.open(DATA / "mbm" / f"{name}.json.gz") as file:
        return json.load(file)


def files(name):
    """The URDF, the SRDF and the planned joints of a set: one of ROBOTS, or "panda_upright"."""
    contents, folder = _contents(name), DATA / "mbm"
    stem = contents["robot"]
    return folder / f"{stem}_spherized.urdf", folder / f"{stem}.srdf", contents["joints"]


@cache
def robot(name):
    """The sphere model of a set's robot."""
    urdf, srdf, joints = files(name)
    return with_hard_limits(bx.Robot.from_urdf(urdf, srdf=srdf, joints=joints), urdf)


def with_hard_limits(arm, urdf):
    """The problems were made within <limit>, and some lie outside the Panda's soft limits."""
    root = ElementTree.parse(urdf)
    limits = [root.find(f"joint[@name='{name}']/limit") for name in arm.names]
    ends = {end: [float(limit.get(end)) for limit in limits] for end in ("lower", "upper")}
    return replace(arm, **ends)


def shape(obstacle):
    """The shape that an obstacle's dictionary describes."""
    kinds = (bx.Box, bx.Cylinder, bx.Sphere, bx.Capsule, bx.Plane)
    kind = {kind.__name__.lower(): kind for kind in kinds}[obstacle["type"]]
    return kind(**{key: value for key, value in obstacle.items() if key != "type"})


def problems(name, every=1):
    """The valid problems of a set, or every so many of them."""
    valid = [entry for entry in _contents(name)["problems"] if entry["valid"]]
    return [
        Problem(
            entry["id"],
            np.array(entry["start"]),
            np.array(entry["goals"][0]),
            [shape(obstacle) for obstacle in entry["obstacles"]],
            entry["obstacles"],
            entry.get("upright"),
        )
        for entry in valid[::every]
    ]
