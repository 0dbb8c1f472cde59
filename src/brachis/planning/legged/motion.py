"""A motion as a cubic B-spline, with a knot wherever a contact is made or broken."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.curve import Curve

BASE = 7  # coordinates of the floating base
SPAN = 4  # control points that shape each piece
RESTING = 3  # control points that equal an end pose, which gives no velocity or acceleration there


def floats(robot: Robot) -> bool:
    """Whether the base floats, comes first in a pose, and is the only part that does."""
    return robot.tree.quaternions == (slice(3, BASE),)


class Basis:
    """Knots that cut each stretch between `borders` (B + 1,) evenly, at most `spacings` (B,) apart.

    Attributes:
        knots: (N + 1,) seconds.
        centres: (N + 3,), the moment about which each control point acts.
        borders: (B + 1,) indices of the knots at the borders.
    """

    def __init__(self, borders: Array, spacings: Array) -> None:
        from scipy.interpolate import BSpline

        cuts = [
            np.linspace(first, last, max(1, math.ceil((last - first) / spacing - 1e-9)) + 1)[:-1]
            for (first, last), spacing in zip(pairwise(borders), spacings, strict=True)
        ]
        self.knots = np.concatenate([*cuts, borders[-1:]])
        self.borders = np.cumsum([0, *map(len, cuts)])
        padded = np.pad(self.knots, SPAN - 1, mode="edge")
        self.centres = np.convolve(padded[1:-1], np.ones(3) / 3, "valid")
        # Any four neighbouring control points fall in different columns.
        self._combs = BSpline(padded, np.eye(SPAN)[np.arange(len(self.centres)) % SPAN], 3)

    def times(self, per_piece: int) -> Array:
        """The knots, and evenly spaced moments between them."""
        places = np.arange(per_piece * (len(self.knots) - 1) + 1) / per_piece
        return np.interp(places, np.arange(len(self.knots)), self.knots)

    def weights(self, times: Array) -> tuple[Array, Array]:
        """Each time's first control point (T,), and the four's weights (T, 4, 4) by derivative."""
        first = np.searchsorted(self.knots[1:-1], times, side="right")
        columns = (first[:, None, None] + np.arange(SPAN)) % SPAN
        combs = np.stack([self._combs(times, order) for order in range(SPAN)], axis=1)
        return first, np.take_along_axis(combs, columns, axis=2)


@dataclass(frozen=True, eq=False)
class Motion:
    """Control `points` (N + 3, X): a pose's `size` coordinates, then the contacts' own wrenches."""

    basis: Basis
    points: Array
    size: int

    def states(self, times: Array) -> Array:
        """(T, 4, X): values, velocities, accelerations and jerks."""
        first, weights = self.basis.weights(times)
        return weights @ self.points[first[:, None] + np.arange(SPAN)]

    def poses(self, times: Array) -> Array:
        """(T, D)."""
        return self.states(times)[:, 0, : self.size].copy()

    def curve(self) -> Curve:
        """The same poses, as the curve that a plan holds."""
        states = self.states(self.basis.knots)[..., : self.size]
        values, slopes = states[:, 0].copy(), states[:, 1].copy()
        values[[0, -1]], slopes[[0, -1]] = self.points[[0, -1], : self.size], 0
        return Curve(self.basis.knots, values, slopes)
