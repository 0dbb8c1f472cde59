"""Skeletons and rigid markers, which are learned as upright points seen from one place."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import ClassVar, Self

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.bodies.skeleton import Skeleton
from brachis.learning.character import anatomy
from brachis.learning.character.feet import Feet, Pins
from brachis.learning.character.linkage import Linkage
from brachis.learning.character.pinning import Hold, hold
from brachis.learning.character.rig import Rig
from brachis.learning.character.rotations import mapped
from brachis.learning.character.skeleton_ik import SkeletonIK
from brachis.learning.character.stance import centred, facing
from brachis.learning.character.turn_ranges import TurnRanges
from brachis.learning.regression.library import Library
from brachis.learning.spaces.space import Space
from brachis.learning.stored import Stored
from brachis.trajectory import Trajectory

UNIT = 0.32  # of the body's radius: the distance that is a marked change of pose
SPREADS = 3.0  # of the poses: the unit instead, for a body that moves little
LEAST_UNIT = 0.032  # of the radius, so that a still body's noise is no change of pose
FOLLOWS = 0.1  # of the body's height: a root that moves less stays behind
FEWEST_FRAMES = 20  # a skeleton follows its points from frame to frame, so they must be close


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
class Character(Space):
    """A body of P upright points, whose place and heading mean nothing.

    Attributes:
        body: Whose poses are seen.
        scale, floor: That body's size over the model's, and how far its floor is then above
            the model's. Both are undone in `points`; see `fitted`.
    """

    free: ClassVar[bool] = True
    fewest_frames: ClassVar[int] = FEWEST_FRAMES
    stance: Stance
    feet: Feet
    body: Body
    scale: float = field(default=1.0, kw_only=True)
    floor: float = field(default=0.0, kw_only=True)

    @property
    def upright(self) -> Array:
        return self.stance.axes

    @property
    def point_names(self) -> tuple[str, ...]:
        """Of the P points."""
        return self.body.point_names

    def fitted(self, body: Body | None, poses: Array) -> Self:
        sized = self._sized(body, poses)
        floor = self.feet.floor_under(sized.points(poses))
        return replace(sized, floor=floor) if floor else sized

    def hold(self, name: str, place: Array, first: float, last: float) -> Hold | None:
        if name not in self.point_names:
            return None
        return Hold(self.point_names.index(name), self.seen(place), first, last)

    def seen(self, points: Array) -> Array:
        """Places (..., 3) in the world, as the model sees them."""
        return mapped(points, self.stance.axes.T / self.scale, np.array([0, 0, -self.floor]))

    def world(self, points: Array) -> Array:
        """The inverse of `seen`."""
        matrix = self.scale * self.stance.axes
        return mapped(points, matrix, self.floor * matrix[2])

    def placement(self, ends: Array) -> tuple[Array, Array]:
        return ends.mean(axis=(0, 1)), facing(ends.sum(axis=0), self.stance.template)

    def placed(self, points: Array) -> Array:
        """All are seen from where the first one's ends are."""
        centre, turn = self.placement(points.reshape(-1, *points.shape[-3:])[0, [0, -1]])
        return super().placed(mapped(points, turn, -centre @ turn))

    def empty_library(self, points: Array, run: Trajectory) -> Library:
        template = self.stance.template
        reduce, expand = anatomy.landmarks(points)
        marks, mean = centred(reduce @ points), centred(reduce @ template)
        radius = np.sqrt(np.square(marks).sum() / len(marks))
        spread = np.sqrt(np.square(marks @ facing(marks, mean) - mean).sum() / len(marks))
        unit = float(np.clip(SPREADS * spread, LEAST_UNIT * radius, UNIT * radius))
        mirror = reduce @ expand[anatomy.counterparts(self.point_names, points, template)]
        limbs = anatomy.limbs(marks)
        return Library.empty(np.zeros_like(template), reduce / unit, expand * unit, limbs, mirror)

    def _sized(self, body: Body | None, poses: Array) -> Self:
        return self

    def _held(
        self, motion: Array, fractions: Array, tempos: float, holds: list[Hold]
    ) -> tuple[Array, Pins]:
        held, pins = self.feet.planted(motion, fractions, tempos)
        return held, hold(held, pins, holds, fractions, tempos)


@dataclass(frozen=True, eq=False)
class MarkerCharacter(Character):
    """Markers with rigid groups among them."""

    linkage: Linkage

    def points(self, poses: Array) -> Array:
        """Poses (..., D) as upright points (..., P, 3)."""
        return self.seen(poses.reshape(*poses.shape[:-1], -1, 3))

    def swung(self, ends: Array, progress: Array) -> Array:
        """The points (T, P, 3) as each bone turns the shortest way between `ends` (2, D)."""
        return self.linkage.swung(self.points(ends), progress)

    def posed(
        self, motion: Array, ends: Array, fractions: Array, tempos: float, holds: list[Hold]
    ) -> Array:
        """The poses (T, D) nearest to a motion of points, with rigid bones and planted feet."""
        held, pins = self._held(motion, fractions, tempos, holds)
        points = self.linkage.rigid(held, fractions, pins)
        poses = self.world(points).reshape(len(points), -1)
        poses[[0, -1]] = ends
        return poses

    def restored(self, poses: Array) -> Array:
        """Poses (T, D) made rigid again, with their ends and feet where they are."""
        motion = self.points(poses)
        points = self.linkage.rigid(motion, np.linspace(0, 1, len(poses)), self.feet.pins(motion))
        rigid = self.world(points).reshape(poses.shape)
        rigid[[0, -1]] = poses[[0, -1]]
        return rigid

    def directions(self, components: Array) -> Array:
        return (components.reshape(-1, 3) @ self.stance.axes).reshape(components.shape)

    def typical(self, mean: Array) -> Array:
        return (self.stance.template @ self.stance.axes).ravel()


@dataclass(frozen=True, eq=False)
class Joints(Stored):
    """The recorded range (D, 2) of each channel, and a typical pose (D,)."""

    SHAPES: ClassVar = {"ranges": "D 2", "typical": "D"}
    ranges: Array
    typical: Array


@dataclass(frozen=True, eq=False)
class SkeletonCharacter(Character):
    """A skeleton, seen as the points of its `rig`."""

    body: Skeleton
    rig: Rig
    joints: Joints
    turn_ranges: TurnRanges | None = None

    @cached_property
    def point_names(self) -> tuple[str, ...]:
        return tuple(self._dressed.tree.link_names[link] for link in self._links)

    @property
    def parents(self) -> Array:
        """For each point (P,), the other end of its bone, or -1 for the true root."""
        return self.rig.parents(self._dressed)

    @property
    def ik(self) -> SkeletonIK:
        # An ASF's channels are anatomical axes. Elsewhere their order and wraps mean nothing.
        turns = None if self.body.asf else self.turn_ranges
        return _ik(self._dressed, self.rig, self.joints, turns, self.feet.height, self.scale)

    def points(self, poses: Array) -> Array:
        return self.seen(self._dressed.tree.positions(poses, self._links))

    def swung(self, ends: Array, progress: Array) -> Array:
        return self.points(self.ik.slerp(ends, progress))

    def posed(
        self, motion: Array, ends: Array, fractions: Array, tempos: float, holds: list[Hold]
    ) -> Array:
        held, pins = self._held(motion, fractions, tempos, holds)
        motion, held = self.world(motion), self.world(held)
        return self.ik.posed(motion, held, pins, ends, fractions, tempos, self._root_motion())

    def _root_motion(self) -> Array:
        """(2, N), the level channels and axes of a bone that follows the body over the floor."""
        top, ranges = self.body.shifts[0], np.ptp(self.joints.ranges, axis=1)
        columns, axes = np.array([top.columns, top.axes], int)
        follows = (ranges[columns] > FOLLOWS * self.feet.height) & ~np.isin(
            columns, self.rig.travel
        )
        return np.array([columns, axes])[:, follows & (self.upright[2, axes] == 0)]

    def directions(self, components: Array) -> Array:
        """The changes of the channels that move the points most along each, made orthonormal."""
        typical = self.joints.typical
        points = self.points(typical + 1e-6 * np.eye(len(typical) + 1, len(typical)))
        slopes = (points[:-1] - points[-1]) @ facing(points[-1], self.stance.template)
        return np.linalg.qr(slopes.reshape(len(typical), -1) @ components.T)[0].T

    def typical(self, mean: Array) -> Array:
        return self.joints.typical

    def _sized(self, body: Body | None, poses: Array) -> Self:
        same = isinstance(body, Skeleton) and body.point_names == self.body.point_names
        skeleton = body if isinstance(body, Skeleton) and same else self.body
        scale = self.rig.scale_of(skeleton, poses)
        if skeleton is self.body and scale == self.scale:
            return self
        return replace(self, body=skeleton, scale=scale)

    @cached_property
    def _dressed(self) -> Skeleton:
        return self.rig.dressed(self.body, self.scale)

    @cached_property
    def _links(self) -> Array:
        return self.rig.links(self._dressed)


@lru_cache(maxsize=16)
def _ik(
    dressed: Skeleton,
    rig: Rig,
    joints: Joints,
    turns: TurnRanges | None,
    height: float,
    scale: float,
) -> SkeletonIK:
    pose = joints.typical * np.where(dressed.is_angle, 0, scale)
    ranges = np.column_stack([turns.lower, turns.upper]) if turns else joints.ranges
    return SkeletonIK(dressed, rig, ranges, turns.middle if turns else None, pose, scale * height)
