"""The planar chain: any number of equal links without width."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from brachis.bodies.limits import unlimited, with_assumptions
from brachis.kinematics.forward import REVOLUTE
from brachis.kinematics.tree import KinematicTree, Link

WIDEST_BEAD = 0.005


def chain_fields(count: int) -> dict[str, Any]:
    """Everything that makes up a `Robot` of `count` links, each covered by a row of beads."""
    length, step = 1 / count, np.eye(4)
    step[0, 3] = length
    names = [*(f"link_{index}" for index in range(count - 1)), "tip"]
    links = [
        Link(name, index - 1, step if index else np.eye(4), REVOLUTE, coordinate=index)
        for index, name in enumerate(names)
    ]
    beads = math.ceil(length / WIDEST_BEAD - 1e-9)
    centres = np.outer((np.arange(beads) + 0.5) / beads, (length, 0, 0))
    limits, sources = unlimited(count)
    for kind, end in (("lower", -np.pi), ("upper", np.pi)):
        limits[kind][:], sources[kind] = end, ["planar chain"] * count
    return with_assumptions(limits, sources) | {
        "name": "chain",
        "tree": KinematicTree([*links, Link("tip_end", count - 1, step)], count),
        "names": [f"joint_{index}" for index in range(count)],
        "sphere_links": np.repeat(np.arange(count), beads),
        "sphere_centres": np.tile(centres, (count, 1)),
        "sphere_radii": np.full(count * beads, length / beads / 2),
        "collision_pairs": [],
        "masses": np.zeros(count + 1),
        "mass_centres": np.zeros((count + 1, 3)),
        "inertias": np.zeros((count + 1, 3, 3)),
    }
