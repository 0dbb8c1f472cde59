"""Plain vectors, which are learned as they are."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.pinning import Hold
from brachis.learning.regression.library import Library
from brachis.learning.spaces.space import Space
from brachis.learning.stored import Stored
from brachis.trajectory import Trajectory

UNIT = 0.75  # of the poses' spread: the distance that is a marked change of pose
MOST_AXES = 128  # principal axes that the library keeps, to bound its memory
UNIT_WITHIN = 2e-3  # a quaternion's squared length is this near 1 when printed to three decimals
KNOWN_TURN = 0.95  # the least cosine between a quaternion and a recorded one that settles its sign


@dataclass(frozen=True, eq=False)
class Vectors(Space, Stored):
    """Plain vectors, a robot's joints among them: D points of one axis, in a fixed world.

    Attributes:
        quaternions: (Q, 4) the columns of each unit quaternion.
        recorded: (N, Q, 4) some of their values, with the signs that the model knows them by.
    """

    SHAPES: ClassVar = {"quaternions": "Q 4 < D", "recorded": "N Q 4"}
    quaternions: Array = field(default_factory=lambda: np.zeros((0, 4), np.int64))
    recorded: Array = field(default_factory=lambda: np.zeros((1, 0, 4)))

    @classmethod
    def found_in(cls, groups: list[Array]) -> Vectors:
        """The space of some poses (N, D) from each run."""
        columns = _quaternion_columns(np.concatenate(groups))
        if not len(columns):
            return cls()
        scatter = np.einsum("nqi,nqj->qij", *[np.concatenate(groups)[:, columns]] * 2)
        seeded = cls(columns, np.linalg.eigh(scatter)[1][None, :, :, -1])
        signed = np.concatenate([seeded.points(poses)[:, columns, 0] for poses in groups])
        return cls(columns, signed[::4])

    @property
    def sequential(self) -> bool:
        return bool(len(self.quaternions))

    def points(self, poses: Array) -> Array:
        """Motions (..., T, D) as points (..., T, D, 1), with no jumps in a quaternion's sign."""
        if len(self.quaternions):
            poses = poses.copy()
            poses[..., self.quaternions] *= self._signs(poses[..., self.quaternions])[..., None]
        return poses[..., None]

    def placement(self, ends: Array) -> tuple[Array, Array]:
        return np.zeros(1), np.eye(1)

    def swung(self, ends: Array, progress: Array) -> Array:
        first, last = self.points(ends)
        return first + progress[:, None, None] * (last - first)

    def posed(
        self, motion: Array, ends: Array, fractions: Array, tempos: float, holds: list[Hold]
    ) -> Array:
        poses = motion[..., 0].copy()
        turns, given = poses[:, self.quaternions], ends[:, self.quaternions]
        turns *= np.sign((turns[0] * given[0]).sum(axis=-1, keepdims=True))
        poses[:, self.quaternions] = turns
        poses[[0, -1]] = ends
        poses[-1, self.quaternions] *= np.sign((turns[-1] * given[1]).sum(axis=-1, keepdims=True))
        return self.restored(poses)

    def restored(self, poses: Array) -> Array:
        if len(self.quaternions):
            poses = poses.copy()
            turns = poses[1:-1, self.quaternions]
            poses[1:-1, self.quaternions] = turns / np.linalg.norm(turns, axis=-1, keepdims=True)
        return poses

    def directions(self, components: Array) -> Array:
        return components

    def empty_library(self, points: Array, run: Trajectory) -> Library:
        origin = points.mean(axis=0)
        offsets, gains = (points - origin)[..., 0], np.ones(points.shape[1])
        # A quaternion has no unit: a third of a turn counts as the other columns' spread.
        others = np.delete(offsets, self.quaternions, axis=1)
        gains[self.quaternions] = np.sqrt(others.var(axis=0).sum()) or 1.0
        offsets = offsets * gains
        unit = UNIT * np.sqrt(offsets.var(axis=0).sum()) or 1.0
        axes = np.eye(len(gains)) if len(gains) <= MOST_AXES else _leading_axes(offsets)
        limbs, mirror = np.zeros(len(axes), np.int64), np.zeros((len(axes), len(axes)))
        return Library.empty(origin, axes * gains / unit, (axes / gains).T * unit, limbs, mirror)

    def typical(self, mean: Array) -> Array:
        return mean

    def _signs(self, turns: Array) -> Array:
        """Each takes the shorter way from the one before, unless both are like recorded ones."""
        cosines = np.einsum("...qi,nqi->...qn", turns, self.recorded)
        best = np.take_along_axis(cosines, abs(cosines).argmax(axis=-1)[..., None], -1)[..., 0]
        own, known = np.where(best < 0, -1, 1), abs(best) > KNOWN_TURN
        steps = (turns[..., 1:, :, :] * turns[..., :-1, :, :]).sum(axis=-1)
        trusted = known[..., 1:, :] & known[..., :-1, :] & (abs(steps) < KNOWN_TURN)
        flips = np.where(trusted, own[..., 1:, :] * own[..., :-1, :], np.where(steps < 0, -1, 1))
        return np.concatenate([own[..., :1, :], flips], axis=-2).cumprod(axis=-2)


def _leading_axes(offsets: Array) -> Array:
    variances, mixes = np.linalg.eigh(offsets @ offsets.T)
    kept = np.flatnonzero(variances > 1e-10 * variances[-1])[-MOST_AXES:]
    return (mixes[:, kept] / np.sqrt(variances[kept])).T @ offsets


def _quaternion_columns(poses: Array) -> Array:
    """(Q, 4): every four neighbouring columns of poses (N, D) that are always of unit length."""
    if poses.shape[1] < 4:
        return np.zeros((0, 4), np.int64)
    blocks = np.lib.stride_tricks.sliding_window_view(poses, 4, axis=1)
    unit = (abs(np.einsum("nbk,nbk->nb", blocks, blocks) - 1) < UNIT_WITHIN).all(axis=0)
    found: list[int] = []
    # Zeros beside a quaternion make several blocks fit; quaternions follow their positions.
    for first in np.flatnonzero(unit)[::-1].tolist():
        if not found or first + 4 <= found[-1]:
            found.append(first)
    return np.array(found, np.int64)[:, None] + np.arange(4)
