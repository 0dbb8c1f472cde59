"""What a model needs to know of a body."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.learning.character.pinning import Hold
from brachis.learning.regression.library import Library
from brachis.trajectory import Trajectory


class Space(ABC):
    """Poses (D,) as P points of A axes.

    Attributes:
        free: Place and heading mean nothing, and points can be pinned.
        fewest_frames: That `posed` needs of a motion.
    """

    free: ClassVar[bool] = False
    fewest_frames: ClassVar[int] = 2

    @property
    def upright(self) -> Array:
        """(3, 3), the rotation from the recordings' axes to those with z up."""
        return np.eye(3)

    def fitted(self, body: Body | None, poses: Array) -> Space:
        """The space in which another `body`, in these `poses` (K, D), looks like the model's."""
        return self

    def hold(self, name: str, place: Array, first: float, last: float) -> Hold | None:
        """The body's point of that name at a `place` (3,) in the world, if the model sees it."""
        return None

    @property
    def sequential(self) -> bool:
        """Whether a pose's points depend on the poses before it."""
        return False

    @abstractmethod
    def points(self, poses: Array) -> Array:
        """Motions (..., T, D) as points (..., T, P, A)."""

    @abstractmethod
    def placement(self, ends: Array) -> tuple[Array, Array]:
        """The centre and turn that bring a motion between points (2, P, A) to the origin."""

    def placed(self, points: Array) -> Array:
        """Motions (..., T, P, A) as a cost field sees them (..., T, P·A)."""
        return points.reshape(*points.shape[:-2], -1)

    @abstractmethod
    def swung(self, ends: Array, progress: Array) -> Array:
        """The points (T, P, A) on the shortest rigid motion between `ends` (2, D)."""

    @abstractmethod
    def posed(
        self, motion: Array, ends: Array, fractions: Array, tempos: float, holds: list[Hold]
    ) -> Array:
        """The poses (T, D) nearest to a motion of points that is `tempos` long."""

    def restored(self, poses: Array) -> Array:
        """Poses (T, D) with what is rigid made so again, and the ends as they are."""
        return poses

    @abstractmethod
    def directions(self, components: Array) -> Array:
        """Directions (d, P·A) among the points, in a pose's own coordinates (d, D)."""

    @abstractmethod
    def empty_library(self, points: Array, run: Trajectory) -> Library:
        """A library whose landmarks and unit suit sampled points (N, P, A), named as in `run`."""

    @abstractmethod
    def typical(self, mean: Array) -> Array:
        """A pose (D,) to draw the body in. `mean` (D,) serves where averages are poses."""
