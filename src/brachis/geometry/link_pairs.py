"""Which pairs of a robot's links must be checked against each other."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import combinations
from typing import TypeAlias

import numpy as np

from brachis.arrays import Array
from brachis.kinematics.forward import FIXED, PRISMATIC
from brachis.kinematics.tree import KinematicTree

Pair: TypeAlias = tuple[int, int]
# For each link that has any, its spheres as rows of x, y, z and radius.
Spheres: TypeAlias = Mapping[int, Array]


def rigid_bodies(tree: KinematicTree) -> list[int]:
    """For each link, the first of the links that are fixed to it."""
    bodies: list[int] = []
    for index, (parent, kind) in enumerate(tree.links[["parent", "kind"]].tolist()):
        bodies.append(bodies[parent] if kind == FIXED and parent >= 0 else index)
    return bodies


def movable_pairs(
    tree: KinematicTree, solid: list[int], disabled: set[frozenset[str]]
) -> list[Pair]:
    """The pairs of `solid` links that move against each other, and are not `disabled`.

    A list of disabled pairs is its author's word on neighbours too. Without one, neighbours
    are left out: links with no other solid link between them, and the two fingers of a parallel
    gripper, which are made to meet.
    """
    bodies, names = rigid_bodies(tree), tree.link_names
    pairs = [
        (a, b)
        for a, b in combinations(sorted(solid), 2)
        if bodies[a] != bodies[b] and frozenset((names[a], names[b])) not in disabled
    ]
    if disabled:
        return pairs
    # A link without geometry only joins others, so it counts as part of its parent.
    owners: list[int] = []
    parents = tree.links["parent"].tolist()
    for index, parent in enumerate(parents):
        owners.append(index if index in solid or parent < 0 else owners[parent])
    joints = tree.links[bodies]
    slides = np.where(joints["kind"] == PRISMATIC, joints["coordinate"], -1)
    return [(a, b) for a, b in pairs if owners[parents[b]] != a and not slides[a] == slides[b] >= 0]


def trial_ranges(lower: Array, upper: Array) -> tuple[Array, Array]:
    """The limits, or one full turn where either is missing."""
    least = np.where(np.isfinite(lower), lower, np.minimum(upper, np.pi) - 2 * np.pi)
    return least, np.where(np.isfinite(upper), upper, least + 2 * np.pi)


def trial_poses(tree: KinematicTree, lower: Array, upper: Array, count: int) -> Array:
    """Seeded poses (count, D) within the limits. A few coordinates of each lie on a limit."""
    least, most = trial_ranges(lower, upper)
    fractions = np.random.default_rng(0).uniform(-0.03, 1.03, (count, tree.size)).clip(0, 1)
    return least + fractions * (most - least)


def seen_from(link: int, other: int, points: Array, frames: Array) -> Array:
    """`points` (P, 3) on `other` in the frame of `link`, (N, P, 3), given `frames` (N, L, 4, 4)."""
    here, there = frames[:, link, :3], frames[:, other, :3]
    return (points @ there[..., :3].mT + (there[..., 3] - here[..., 3])[:, None]) @ here[..., :3]


def touching(spheres: Spheres, pair: Pair, frames: Array) -> Array:
    """(N,), whether the spheres of two links overlap at each of `frames` (N, L, 4, 4)."""
    first, second = spheres[pair[0]], spheres[pair[1]]
    near = _overlap(_bound(first), _bound(second), pair, frames)
    if near.any():
        near[near] = _overlap(first, second, (0, 1), frames[:, pair][near])
    return near


def _bound(spheres: Array) -> Array:
    middle = spheres[:, :3].mean(axis=0)
    reach = np.linalg.norm(spheres[:, :3] - middle, axis=1) + spheres[:, 3]
    return np.append(middle, reach.max())[None]


def _overlap(first: Array, second: Array, pair: Pair, frames: Array) -> Array:
    moved = seen_from(*pair, second[:, :3], frames)
    squares, found = (moved**2).sum(axis=-1), np.zeros(len(frames), bool)
    for sphere in first:
        centre, reach = sphere[:3], sphere[3] + second[:, 3]
        found |= (squares - moved @ (2 * centre) + centre @ centre < reach**2).any(axis=1)
    return found


def sometimes_apart(
    tree: KinematicTree, spheres: Spheres, pairs: list[Pair], poses: Array
) -> list[Pair]:
    """The pairs whose spheres are clear of each other in at least one of `poses`."""
    always, done = pairs, 0
    while always and done < len(poses):
        frames = tree.frames(poses[done : done + min(8 * done + 2, 512)])
        always = [pair for pair in always if touching(spheres, pair, frames).all()]
        done += len(frames)
    return sorted(set(pairs) - set(always))
