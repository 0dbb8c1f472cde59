"""A character's points along a path, upright and in statures."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.kinematics.tree import KinematicTree
from brachis.spline import Path


class Figure(NamedTuple):
    """P `links` of a tree, of which the first is the root.

    Attributes:
        axes: (3, 3), from the world's lengths to statures with z up.
        level: The height, in those, of what the model takes for zero.
        free: (D,), false for the coordinates that terms are not to move.
    """

    tree: KinematicTree
    links: Array
    axes: Array
    level: float
    free: Array

    def seen(self, places: Array) -> Array:
        """Places (..., 3) in the world, as `points` has them."""
        return places @ self.axes.T - (0, 0, self.level)

    def points(self, poses: Array) -> Array:
        """(T, D) to (T, P, 3)."""
        return self.seen(self.tree.positions(poses, self.links))

    def along(self, path: Path, moments: Array) -> Array:
        return self.points(path.at(moments))

    def slopes(self, poses: Array, point: int) -> Array:
        """(T, 3, D), of one point by the coordinates."""
        slopes = self.tree.jacobian(poses, self.name(point))[:, :3]
        return self.axes @ (slopes * self.free)

    def name(self, point: int) -> str:
        return self.tree.link_names[self.links[point]]

    def picked(self, poses: Array, chosen: Array) -> tuple[Array, Array, Array]:
        """For what is `chosen` (T, P): its M frames and points, and their slopes (M, 3, D)."""
        frames, points = chosen.nonzero()
        slopes = np.empty((len(frames), 3, poses.shape[1]))
        for point in np.unique(points):
            slopes[points == point] = self.slopes(poses[chosen[:, point]], point)
        return frames, points, slopes
