"""The spheres that stand for a robot's links, and the pairs of links to check."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from brachis.arrays import Array
from brachis.bodies.geometry import Geometry
from brachis.bodies.link_pairs import (
    POSES_TRIED,
    Pair,
    Spheres,
    movable_pairs,
    sometimes_apart,
    trial_poses,
)
from brachis.bodies.shapes import Shape, Sphere
from brachis.bodies.tree import KinematicTree
from brachis.errors import InputError


def spheres_round(shapes: Sequence[Shape]) -> Array:
    """(S, 4), centres and radii."""
    if not all(isinstance(shape, Sphere) for shape in shapes):
        raise InputError("Only spheres can be collision geometry so far.")
    return np.array([(*shape.position, shape.radius) for shape in shapes])


def collision_model(tree, solids, disabled, limits, usual):
    spheres = {
        i: spheres_round([p.shape() for p in parts]) for i, parts in enumerate(solids) if parts
    }
    poses = np.r_[usual, trial_poses(tree, *limits, POSES_TRIED)]
    return spheres, sometimes_apart(
        tree, spheres, movable_pairs(tree, list(spheres), disabled), poses
    )
