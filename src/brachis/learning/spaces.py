"""Poses as the points that a model learns from, and points as poses again."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from brachis.arrays import Array
from brachis.bodies.skeleton import Skeleton
from brachis.learning.character.feet import Feet, Pins
from brachis.learning.character.linkage import Linkage
from brachis.learning.character.pinning import Hold, hold
from brachis.learning.character.skeleton_ik import SkeletonIK, point_links
from brachis.learning.character.stance import facing
from brachis.learning.stored import Stored

KNOWN_TURN = 0.95  # the least cosine between a quaternion and a recorded one that settles its sign


@dataclass(frozen=True, eq=False)
class Vectors(Stored):
    """Plain vectors, a robot's joints among them: D points of one axis, in a fixed world.

    Attributes:
        quaternions: (Q, 4) the columns of each unit quaternion.
        recorded: (N, Q, 4) some of their values, with the signs that the model knows them by.
    """

    SHAPES: ClassVar = {"quaternions": "Q 4 < D", "recorded": "N Q 4"}
    quaternions: Array = field(default_factory=lambda: np.zeros((0, 4), np.int64))
    recorded: Array = field(default_factory=lambda: np.zeros((1, 0, 4)))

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

    def _signs(self, turns: Array) -> Array:
        """Each takes the shorter way from the one before, unless both are like recorded ones."""
        cosines = np.einsum("...qi,nqi->...qn", turns, self.recorded)
        best = np.take_along_axis(cosines, abs(cosines).argmax(axis=-1)[..., None], -1)[..., 0]
        own, known = np.where(best < 0, -1, 1), abs(best) > KNOWN_TURN
        steps = (turns[..., 1:, :, :] * turns[..., :-1, :, :]).sum(axis=-1)
        trusted = known[..., 1:, :] & known[..., :-1, :] & (abs(steps) < KNOWN_TURN)
        flips = np.where(trusted, own[..., 1:, :] * own[..., :-1, :], np.where(steps < 0, -1, 1))
        return np.concatenate([own[..., :1, :], flips], axis=-2).cumprod(axis=-2)


@dataclass(frozen=True, eq=False)
class Stance(Stored):
    """How a body that is free to stand anywhere is seen from one place.

    Attributes:
        axes: (3, 3), the rotation from the recordings' axes to upright ones, with z up.
        template: (P, 3), the mean upright pose, which defines facing forward.
    """

    SHAPES: ClassVar = {"axes": "3 3", "template": "P 3"}
    axes: Array
    template: Array


@dataclass(frozen=True, eq=False)
class Character:
    """A body of P upright points, whose place and heading mean nothing."""

    stance: Stance
    feet: Feet

    def placement(self, ends: Array) -> tuple[Array, Array]:
        """The centre and turn that bring a motion between points (2, P, 3) to the origin."""
        return ends.mean(axis=(0, 1)), facing(ends.sum(axis=0), self.stance.template)

    def _held(
        self, motion: Array, fractions: Array, tempos: float, holds: list[Hold]
    ) -> tuple[Array, Pins]:
        held, pins = self.feet.planted(motion, fractions, tempos)
        return held, hold(held, pins, holds, fractions, tempos)

    def _upright(self, points: Array) -> Array:
        return (points.reshape(-1, 3) @ self.stance.axes.T).reshape(points.shape)


@dataclass(frozen=True, eq=False)
class MarkerCharacter(Character):
    """Markers with rigid groups among them."""

    linkage: Linkage

    def points(self, poses: Array) -> Array:
        """Poses (..., D) as upright points (..., P, 3)."""
        return self._upright(poses.reshape(*poses.shape[:-1], -1, 3))

    def swung(self, ends: Array, progress: Array) -> Array:
        """The points (T, P, 3) as each bone turns the shortest way between `ends` (2, D)."""
        return self.linkage.swung(self.points(ends), progress)

    def posed(
        self, motion: Array, ends: Array, fractions: Array, tempos: float, holds: list[Hold]
    ) -> Array:
        """The poses (T, D) nearest to a motion of points, with rigid bones and planted feet."""
        held, pins = self._held(motion, fractions, tempos, holds)
        points = self.linkage.rigid(held, fractions, pins)
        poses = (points.reshape(-1, 3) @ self.stance.axes).reshape(len(points), -1)
        poses[[0, -1]] = ends
        return poses

    def restored(self, poses: Array) -> Array:
        """Poses (T, D) made rigid again, with their ends and feet where they are."""
        motion = self.points(poses)
        points = self.linkage.rigid(motion, np.linspace(0, 1, len(poses)), self.feet.pins(motion))
        rigid = (points.reshape(-1, 3) @ self.stance.axes).reshape(poses.shape)
        rigid[[0, -1]] = poses[[0, -1]]
        return rigid

    def directions(self, components: Array) -> Array:
        """Directions (d, 3P) among the upright points, in a pose's own coordinates (d, D)."""
        return (components.reshape(-1, 3) @ self.stance.axes).reshape(components.shape)


@dataclass(frozen=True, eq=False)
class Joints(Stored):
    """The recorded range (D, 2) of each channel, and a typical pose (D,)."""

    SHAPES: ClassVar = {"ranges": "D 2", "typical": "D"}
    ranges: Array
    typical: Array


@dataclass(frozen=True, eq=False)
class SkeletonCharacter(Character):
    """A skeleton, seen as its joints and End Sites."""

    skeleton: Skeleton
    joints: Joints

    @cached_property
    def ik(self) -> SkeletonIK:
        return SkeletonIK(self.skeleton, self.joints.ranges, self.feet.height)

    def points(self, poses: Array) -> Array:
        return self._upright(self.skeleton.tree.positions(poses, self.ik.carried))

    def swung(self, ends: Array, progress: Array) -> Array:
        return self.points(self.ik.slerp(ends, progress))

    def posed(
        self, motion: Array, ends: Array, fractions: Array, tempos: float, holds: list[Hold]
    ) -> Array:
        held, pins = self._held(motion, fractions, tempos, holds)
        axes = self.stance.axes
        return self.ik.posed(motion @ axes, held @ axes, pins, ends, fractions, tempos)

    def restored(self, poses: Array) -> Array:
        return poses

    def directions(self, components: Array) -> Array:
        """The changes of the channels that move the points most along each, made orthonormal."""
        typical = self.joints.typical
        points = self.points(typical + 1e-6 * np.eye(len(typical) + 1, len(typical)))
        slopes = (points[:-1] - points[-1]) @ facing(points[-1], self.stance.template)
        return np.linalg.qr(slopes.reshape(len(typical), -1) @ components.T)[0].T


def placed(space: Space, points: Array) -> Array:
    """Motions (..., T, P, A) as a cost field sees them (..., T, P·A), from the first one's ends."""
    if not isinstance(space, Vectors):
        centre, turn = space.placement(points.reshape(-1, *points.shape[-3:])[0, [0, -1]])
        points = ((points - centre).reshape(-1, 3) @ turn).reshape(points.shape)
    return points.reshape(*points.shape[:-2], -1)


def skeleton_points(skeleton: Skeleton, poses: Array) -> Array:
    """Poses (..., D) as the points (..., P, 3) that a model sees, not yet upright."""
    return skeleton.tree.positions(poses, point_links(skeleton))


Space = Vectors | MarkerCharacter | SkeletonCharacter
