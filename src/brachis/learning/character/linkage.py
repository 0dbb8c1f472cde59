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
from brachis.learning.character.rigid_groups import rigid_groups
from brachis.learning.stored import Stored, require

UNTURNED = np.array([0.0, 0.0, 0.0, 1.0])
PIN_PASSES = 3  # Gauss-Newton steps, since a far pin turns a limb too much for one
LEAST_INERTIA = 1e-3  # of the largest, or a tiny group would spin to meet a pin
CROSSING = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(3, 9)  # from v to v × each axis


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
        turns = rotations.fitted(shapes, motion[:, self.members], self.owners)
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
        return shapes[0] + progress[:, None, None] * (last - shapes[0]), turns[0]

    def _assembled(self, shapes: Array, motion: Array, progress: Array) -> Array:
        points = _mixed(self.chain, shapes) + (self._tree_means @ motion)[:, self.trees]
        # Real joints have some play, so the ends never assemble exactly.
        first, last = motion[[0, -1]] - points[[0, -1]]
        return points + first + progress[:, None, None] * (last - first)

    def _pinning(self, shapes: Array, misses: Array, pins: Pins) -> Array:
        """The least moves (T, P, 3) that undo the pins' `misses` (T, F, 3), by Gauss-Newton.

        Only the groups on the way from one pin to another turn.
        """
        frames, count = pins.weights.shape
        between = np.ptp(self.chain[pins.points], axis=0) > 1e-9
        inside = np.isin(self.owners, self.owners[between])
        owners = np.unique(self.owners[inside], return_inverse=True)[1]
        chain, given, groups = self.chain[:, inside], shapes[:, inside], owners.max(initial=-1) + 1
        in_group = owners == np.arange(groups)[:, None]
        inertia = np.square(chain @ (in_group[..., None] * given[0])).sum(axis=(1, 2))
        ease = np.repeat(1 / (inertia + LEAST_INERTIA * inertia.max(initial=0)), 3)
        reach = (chain[pins.points, None] * in_group).reshape(count * groups, len(owners))
        sliding = self._tree_means[:, pins.points][self.trees]
        compliance = np.kron(sliding[pins.points], np.eye(3))
        compliance = compliance + np.repeat(1 / pins.weights, 3, axis=1)[..., None] * np.eye(
            3 * count
        )
        shapes, pulls = given, np.zeros_like(misses)
        for _ in range(PIN_PASSES):
            levers = (reach @ shapes).reshape(frames, count, groups, 3)
            jacobian = (levers.reshape(-1, 3) @ CROSSING).reshape(frames, count, groups, 3, 3)
            jacobian = jacobian.swapaxes(2, 3).reshape(frames, 3 * count, 3 * groups)
            left = misses - chain[pins.points] @ (shapes - given) - sliding[pins.points] @ pulls
            forces = np.linalg.solve(
                (jacobian * ease) @ jacobian.mT + compliance, left.reshape(frames, -1, 1)
            )
            turns = np.ones((frames, groups, 4))
            turns[..., :3] = (ease / 2 * (jacobian.mT @ forces)[..., 0]).reshape(frames, groups, 3)
            shapes = rotations.turned(turns, shapes, owners)
            pulls += forces.reshape(misses.shape)
        return _mixed(chain, shapes - given) + sliding @ pulls

    @cached_property
    def _group_means(self) -> Array:
        return averaging(self.owners)

    @cached_property
    def _tree_means(self) -> Array:
        return averaging(self.trees)


def _mixed(matrix: Array, motion: Array) -> Array:
    """matrix (N, M) @ motion (T, M, 3), as one large product."""
    return np.tensordot(matrix, motion, (1, 1)).transpose(1, 0, 2)
