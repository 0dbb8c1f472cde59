"""Markers as rigid groups that hang together at their joints."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from brachis.arrays import Array
from brachis.kinematics.euler import slerp
from brachis.learning.character import rotations
from brachis.learning.character.anatomy import averaging
from brachis.learning.character.feet import Pins
from brachis.learning.character.pinned_groups import pinning
from brachis.learning.character.rigid_groups import rigid_groups
from brachis.learning.character.stance import mixed
from brachis.learning.stored import Stored, require

UNTURNED = np.array([0.0, 0.0, 0.0, 1.0])
LEAST_INERTIA = 1e-3  # of the largest, or a tiny group would spin to meet a pin


@dataclass(frozen=True, eq=False)
class Linkage(Stored):
    """G rigid groups with M members in all, among P markers. A marker at a joint is in two.

    Every method takes a motion (T, P, 3) and keeps its ends. A group's shape goes evenly from
    that at the start to that at the goal, so skin that moves on the bone causes no jump.

    Attributes:
        chain: (P, M), from the members of turned groups to the markers about their tree's centre.
        members, owners: (M,) each member's marker, and its group.
        hinges: (H, 4) two groups, and two markers on an axis that they share.
        trees: (P,) which set of joined groups each marker is in.
    """

    SHAPES: ClassVar = {
        "chain": "P M",
        "members": "M < P",
        "owners": "M < M",
        "hinges": "H 4 < P",
        "trees": "P < P",
    }
    chain: Array
    members: Array
    owners: Array
    hinges: Array
    trees: Array

    def __post_init__(self) -> None:
        sound = len(self.owners) and np.bincount(self.owners).all()
        sound = sound and self.hinges[:, :2].max(initial=0) <= self.owners.max()
        require(sound and np.bincount(self.trees).all(), "list of rigid groups")

    @classmethod
    def found_in(cls, poses: Array) -> Linkage | None:
        """The linkage that poses (N, P, 3) show, or None if no distance is steady."""
        groups, pivots, hinges, trees = rigid_groups(poses)
        if not groups:
            return None
        members = np.concatenate(groups)
        owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
        joined, gaps = np.zeros((len(pivots), len(groups))), np.zeros((len(pivots), len(members)))
        for row, (first, second, in_first, in_second) in enumerate(pivots):
            joined[row, [first, second]] = 1, -1
            gaps[row, owners == first], gaps[row, owners == second] = -in_first, in_second
        placed = np.eye(len(members)) + (np.linalg.pinv(joined) @ gaps)[owners]
        chain = np.zeros((len(trees), len(members)))
        chain[members] = placed
        return cls(chain - (averaging(trees) @ chain)[trees], members, owners, hinges, trees)

    def swung(self, ends: Array, progress: Array) -> Array:
        """The motion between `ends` (2, P, 3) in which each group turns the shortest way."""
        shapes, whole_turn = self._shapes(ends, progress)
        turns = slerp(UNTURNED, whole_turn, progress[:, None, None])
        line = ends[0] + progress[:, None, None] * (ends[1] - ends[0])
        return self._assembled(rotations.turned(turns, shapes, self.owners), line, progress)

    def rigid(self, motion: Array, progress: Array, pins: Pins) -> Array:
        """The motion with each group turned as it is there, but rigid and joined up."""
        shapes = self._shapes(motion[[0, -1]], progress)[0]
        turns = rotations.fitted(shapes, motion.take(self.members, axis=1), self.owners)
        for leader, follower, near, far in self.hinges:
            rotations.hinge(turns, follower, leader, motion[0, far] - motion[0, near])
        shapes = rotations.turned(turns, shapes, self.owners)
        points = self._assembled(shapes, motion, progress)
        if len(pins.points):
            points += self._pinning(shapes, motion[:, pins.points] - points[:, pins.points], pins)
        return points

    def _shapes(self, ends: Array, progress: Array) -> tuple[Array, Array]:
        """The groups (T, M, 3) as they lie at the start, and their turns (G, 4) to the goal."""
        shapes = ends[:, self.members]
        shapes = shapes - (self._group_means @ shapes)[:, self.owners]
        turns = rotations.fitted(shapes[:1], shapes[1:], self.owners)
        last = rotations.turned(turns * (-1, -1, -1, 1), shapes[1:], self.owners)
        blended = np.multiply.outer(progress, last[0] - shapes[0])
        blended += shapes[0]
        return blended, turns[0]

    def _assembled(self, shapes: Array, motion: Array, progress: Array) -> Array:
        points = self._chained(shapes, self._tree_means @ motion)
        # Real joints have some play, so the ends never assemble exactly.
        first, last = motion[[0, -1]] - points[[0, -1]]
        points += first
        points += np.multiply.outer(progress, last - first)
        return points

    def _chained(self, shapes: Array, centres: Array) -> Array:
        """`chain` times `shapes` (T, M, 3), plus the `centres` (T, trees, 3) of the trees."""
        own, offsets, trees, kinds = self._factored_chain
        points = shapes.take(own, axis=1)
        points[:, own < 0] = 0
        points += (mixed(offsets, shapes) + centres[:, trees]).take(kinds, axis=1)
        return points

    def _pinning(self, shapes: Array, misses: Array, pins: Pins) -> Array:
        """The least moves (T, P, 3) that undo the pins' `misses` (T, F, 3).

        Only the groups on the way from one pin to another turn.
        """
        between = np.ptp(self.chain[pins.points], axis=0) > 1e-9
        groups, frames = np.unique(self.owners[between]), len(shapes)
        in_group = self.owners == groups[:, None]
        alone = self._chained(in_group[..., None] * shapes[0], 0 * self._tree_means[None, :, :1])
        inertia = np.square(alone).sum(axis=(1, 2))
        ease = 1 / (inertia + LEAST_INERTIA * inertia.max(initial=0))
        inside = np.flatnonzero(in_group.any(axis=0))
        reach = (self.chain[pins.points, None] * in_group)[..., inside]
        levers = mixed(
            reach.reshape(len(pins.points) * len(groups), len(inside)), shapes.take(inside, axis=1)
        )
        levers = levers.reshape(frames, len(pins.points), len(groups), 3)
        sliding, turns = (
            self._tree_means[:, pins.points],
            np.zeros((frames, len(self._group_means), 4)),
        )
        turns[..., 3] = 1
        turns[:, groups], pulls = pinning(
            levers, ease, sliding[self.trees[pins.points]], pins.weights, misses
        )
        return self._chained(rotations.turned(turns, shapes, self.owners) - shapes, sliding @ pulls)

    @cached_property
    def _factored_chain(self) -> tuple[Array, Array, Array, Array]:
        """A marker is one member (P,), or -1 for none, plus what its whole group is moved by.

        So there are only a few kinds (P,) of marker, each with its offset (K, M) and tree (K,).
        """
        own, rest = np.full(len(self.trees), -1), self.chain.copy()
        own[self.members] = np.arange(len(self.members))
        rest[own >= 0, own[own >= 0]] -= 1
        rows = np.c_[rest.round(10) + 0.0, self.trees]
        _, firsts, kinds = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        return own, rest[firsts], self.trees[firsts], kinds

    @cached_property
    def _group_means(self) -> Array:
        return averaging(self.owners)

    @cached_property
    def _tree_means(self) -> Array:
        return averaging(self.trees)
