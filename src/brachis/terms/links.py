"""Constraints on where a link, joint or marker is, and which way it points."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, direction, finite, positive
from brachis.geometry.frames import frame_along
from brachis.geometry.shapes import Shape
from brachis.kinematics.tree import KinematicTree
from brachis.terms.constraint import Constraint
from brachis.terms.residuals import AXIS, OFFSET, ROTATION, Block

ORIGIN = (0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class LinkConstraint(Constraint, ABC):
    """A condition on one link. A target that is left out is taken from the start pose.

    Args:
        relative_to: The link in whose frame the target is given. By default, the world.
        offset: The point that is meant, in the link's own frame.
        tolerance: How far it may stray, in metres or radians.
    """

    link: str
    _: KW_ONLY
    relative_to: str | None = None
    offset: ArrayLike = ORIGIN
    tolerance: float = 0.0

    def blocks(self, tree: KinematicTree, frames: Array) -> list[Block]:
        """The rows that this adds to a manifold. `frames` (L, 4, 4) are the start's."""
        link = tree.index(self.link)
        base = -1 if self.relative_to is None else tree.index(self.relative_to)
        local = frame_along((0, 0, 1), finite(self.offset, f"{self.label}: offset", (3,)))
        initial = frames[link] @ local
        if base >= 0:
            initial = np.linalg.solve(frames[base], initial)
        tolerance = positive(self.tolerance, f"{self.label}: tolerance", or_zero=True)
        return self._blocks(Block(OFFSET, 3, *self.span, tolerance, link, base, local, initial))

    @abstractmethod
    def _blocks(self, held: Block) -> list[Block]:
        """Adapt `held`, which keeps the point where it is at the start."""

    def _placed(self, held: Block, point: ArrayLike | None, axis: ArrayLike = (0, 0, 1)) -> Block:
        origin = held.target[:3, 3] if point is None else finite(point, self.label, (3,))
        return held._replace(target=frame_along(direction(axis, self.label), origin))

    def _turned(self, held: Block, quaternion_xyzw: ArrayLike | None) -> Block:
        if quaternion_xyzw is not None:
            turn = Shape(quaternion_xyzw=quaternion_xyzw, name=self.label)
            held = held._replace(target=turn.frame)
        return held._replace(kind=ROTATION)


@dataclass(frozen=True, eq=False)
class Upright(LinkConstraint):
    """Keep the link's own `axis` pointing `toward` a direction. The turn about it is free."""

    axis: ArrayLike = (0.0, 0.0, 1.0)
    toward: ArrayLike = (0.0, 0.0, 1.0)

    def _blocks(self, held: Block) -> list[Block]:
        local = frame_along(direction(self.axis, f"{self.label}: axis"))
        target = frame_along(direction(self.toward, f"{self.label}: toward"))
        return [held._replace(kind=AXIS, count=2, local=local, target=target)]


@dataclass(frozen=True, eq=False)
class Orientation(LinkConstraint):
    """Fix the link's whole orientation."""

    quaternion_xyzw: ArrayLike | None = None

    def _blocks(self, held: Block) -> list[Block]:
        return [self._turned(held, self.quaternion_xyzw)]


@dataclass(frozen=True, eq=False)
class Position(LinkConstraint):
    """Fix where the link is: a pinned hand, or with `at`, a via point in space."""

    position: ArrayLike | None = None

    def _blocks(self, held: Block) -> list[Block]:
        return [self._placed(held, self.position)]


@dataclass(frozen=True, eq=False)
class Pose(LinkConstraint):
    """Fix position and orientation. `Pose(a, relative_to=b)` makes two links carry one object."""

    position: ArrayLike | None = None
    quaternion_xyzw: ArrayLike | None = None

    def _blocks(self, held: Block) -> list[Block]:
        return [self._placed(held, self.position), self._turned(held, self.quaternion_xyzw)]


@dataclass(frozen=True, eq=False)
class OnLine(LinkConstraint):
    """Keep the link on the line through `point` along `direction`."""

    direction: ArrayLike
    point: ArrayLike | None = None

    def _blocks(self, held: Block) -> list[Block]:
        return [self._placed(held, self.point, self.direction)._replace(count=2)]


@dataclass(frozen=True, eq=False)
class OnPlane(LinkConstraint):
    """Keep the link on the plane through `point` with this `normal`."""

    normal: ArrayLike = (0.0, 0.0, 1.0)
    point: ArrayLike | None = None

    def _blocks(self, held: Block) -> list[Block]:
        placed = self._placed(held, self.point, self.normal)
        return [placed._replace(count=1, target=placed.target[:, [2, 0, 1, 3]])]
