"""Which pairs of a robot's links must be checked against each other."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import TypeAlias

import numpy as np

from brachis.arrays import Array
from brachis.kinematics.forward import FIXED
from brachis.kinematics.tree import KinematicTree

Pair: TypeAlias = tuple[int, int]
# For each link that has any, its spheres as rows of x, y, z and radius.
Spheres: TypeAlias = Mapping[int, Array]
# The pairs that move against each other and are not checked, each with a key of `REASONS`.
Excuses: TypeAlias = dict[Pair, str]

REASONS = {
    "srdf": "The SRDF disables them",
    "neighbours": "They meet at the joint between them, and no SRDF lists pairs",
    "fingers": "They are a parallel gripper's fingers, and no SRDF lists pairs",
    "visual": "One has only visual geometry, which touches the other at rest",
    "always": "They touch in every pose that was tried",
    "held": "A held object may touch the link",
}


@dataclass(frozen=True)
class PairRules:
    """What a robot's files say, by the indices of its links.

    Attributes:
        disabled, enabled: An SRDF's pairs. One that is in both is disabled, as in MoveIt.
        visual: The links whose visual geometry stands in for collision geometry.
    """

    disabled: frozenset[Pair] = frozenset()
    enabled: frozenset[Pair] = frozenset()
    visual: frozenset[int] = frozenset()

    def key(self) -> list[list]:
        return [sorted(self.disabled), sorted(self.enabled), sorted(self.visual)]


def rigid_bodies(tree: KinematicTree) -> list[int]:
    """For each link, the first of the links that are fixed to it."""
    bodies: list[int] = []
    for index, (parent, kind) in enumerate(tree.links[["parent", "kind"]].tolist()):
        bodies.append(bodies[parent] if kind == FIXED and parent >= 0 else index)
    return bodies


def joints_between(tree: KinematicTree, pair: Pair) -> list[int]:
    """The links whose joints move one of a pair against the other."""
    return [link for link in sorted(path_between(tree, pair)) if tree.links["kind"][link] != FIXED]


def path_between(tree: KinematicTree, pair: Pair) -> set[int]:
    """The links whose joints, fixed or not, lie between the two of a pair."""
    path: set[int] = set()
    for link in pair:
        while link >= 0:
            path, link = path ^ {link}, int(tree.links["parent"][link])
    return path


def by_rule(tree: KinematicTree, solid: list[int], rules: PairRules) -> tuple[list[Pair], Excuses]:
    """The pairs of `solid` links that move against each other: those left, and those disabled."""
    bodies = rigid_bodies(tree)
    pairs = [(a, b) for a, b in combinations(sorted(solid), 2) if bodies[a] != bodies[b]]
    excuses = {pair: "srdf" for pair in pairs if pair in rules.disabled}
    return [pair for pair in pairs if pair not in excuses], excuses


def trial_poses(tree: KinematicTree, lower: Array, upper: Array, count: int) -> Array:
    """Seeded poses (count, D) within the limits or a turn. A few coordinates lie on a limit."""
    least = np.where(np.isfinite(lower), lower, np.minimum(upper, np.pi) - 2 * np.pi)
    most = np.where(np.isfinite(upper), upper, least + 2 * np.pi)
    fractions = np.random.default_rng(0).uniform(-0.03, 1.03, (count, tree.size)).clip(0, 1)
    return least + fractions * (most - least)


def seen_from(link: int, other: int, points: Array, frames: Array) -> Array:
    """`points` (P, 3) on `other` in the frame of `link`, (N, P, 3), given `frames` (N, L, 4, 4)."""
    here, there = frames[:, link, :3], frames[:, other, :3]
    return (points @ there[..., :3].mT + (there[..., 3] - here[..., 3])[:, None]) @ here[..., :3]


def touching(spheres: Spheres, pair: Pair, frames: Array, within: float = 0.0) -> Array:
    """(N,), whether two links' spheres come `within` a distance at `frames` (N, L, 4, 4)."""
    first, second = spheres[pair[0]] + (0, 0, 0, within), spheres[pair[1]]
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
