"""The cubic B-spline that every plan is made on.

Its parameter is the moment, a fraction of the duration. Its knots may lie anywhere. Each piece is
shaped by four neighbouring control points, and the first and last of those are the end poses.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from brachis.arrays import Array
from brachis.compiled.banded import Band, least_squares
from brachis.compiled.jit import inline, kernel
from brachis.curve import Curve

SPAN = 4
# blend[k, j] is control point j's share in the coefficient of uᵏ, as u goes from 0 to 1.
PIECE = np.dtype([("first", "f8"), ("width", "f8"), ("blend", "f8", (SPAN, SPAN))])


class Basis:
    """The splines with these `knots` (N + 1,), which rise from 0 to 1.

    Attributes:
        pieces: (N,) records of `PIECE`, which kernels take.
        count: N + 3, the number of control points.
    """

    def __init__(self, knots: Array) -> None:
        self.knots, self.count = knots, len(knots) + 2
        self.pieces = _pieces(knots, np.zeros(len(knots) - 1, PIECE))
        self._moments: dict[int, Array] = {1: knots}

    @cached_property
    def centres(self) -> Array:
        """(N + 3,) Greville's abscissae: the moment about which each control point acts."""
        padded = np.concatenate([[0, 0], self.knots, [1, 1]])
        return (padded[:-2] + padded[1:-1] + padded[2:]) / 3

    @cached_property
    def at_centres(self) -> Band:
        """From control points to the poses at `centres`."""
        return self.rows(self.centres)

    def moments(self, per_piece: int) -> Array:
        """The knots, and evenly spaced moments between them."""
        if per_piece not in self._moments:
            places = np.arange(per_piece * len(self.pieces) + 1) / per_piece
            self._moments[per_piece] = np.interp(places, np.arange(len(self.knots)), self.knots)
        return self._moments[per_piece]

    def rows(self, moments: Array, orders: Array | int = 0) -> Band:
        """From control points to the derivatives of these `orders`, by the moment."""
        return Band(*_rows(self.pieces, moments, np.zeros(len(moments), np.int64) + orders))

    def through(self, moments: Array, poses: Array) -> Array:
        """The control points (N + 3, X) that pass through `poses` (N + 3, X) at `moments`."""
        points = least_squares(*self.rows(moments), poses - poses[0], self.count)[1]
        points += poses[0]
        points[0], points[-1] = poses[0], poses[-1]
        return points

    def fit(self, function: Callable[[Array], Array]) -> Array:
        """The control points that follow a function of moments: exactly, if it is such a spline."""
        return self.through(self.centres, function(self.centres))


@lru_cache(maxsize=16)
def even_moments(count: int) -> Array:
    """`count` evenly spaced moments. Callers share them, and must not change them."""
    return np.arange(count) / (count - 1)


@lru_cache(maxsize=16)
def even_basis(pieces: int) -> Basis:
    return Basis(even_moments(pieces + 1))


@lru_cache(maxsize=16)
def sampled_basis(count: int) -> Basis:
    """The not-a-knot splines, which their poses at `count` ≥ 4 even moments determine."""
    return Basis(np.concatenate([[0], even_moments(count)[2:-2], [1]]))


class Path:
    """One spline. It is not changed once made.

    Attributes:
        points: (N + 3, X) control points: a pose's `size` coordinates, then any contact forces.
        duration: The seconds that derivatives refer to.
    """

    __slots__ = ("basis", "duration", "points", "size")

    def __init__(self, basis: Basis, points: Array, size: int, duration: float = 1.0) -> None:
        self.basis, self.points, self.size, self.duration = basis, points, size, duration

    @classmethod
    def through(cls, poses: Array, duration: float = 1.0) -> Path:
        """The not-a-knot spline through evenly timed `poses` (T, D)."""
        if len(poses) < SPAN:  # a line or a parabola
            fitted = np.polynomial.polynomial.polyfit(
                even_moments(len(poses)), poses, len(poses) - 1
            )
            thirds = np.polynomial.polynomial.polyval(np.array([1, 2]) / 3, fitted).T
            poses = np.vstack([poses[0], thirds, poses[-1]])
        basis = sampled_basis(len(poses))
        return cls(basis, basis.through(even_moments(len(poses)), poses), poses.shape[1], duration)

    def with_points(self, points: Array) -> Path:
        return Path(self.basis, points, self.size, self.duration)

    def on(self, basis: Basis) -> Path:
        """The same path on other knots: exactly, if they include its own."""
        if basis is self.basis:
            return self
        points = basis.fit(lambda moments: self.at(moments, 0, self.points.shape[1]))
        return Path(basis, points, self.size, self.duration)

    def at(self, moments: Array, order: int = 0, size: int = 0) -> Array:
        """Poses (M, D), or their derivatives by seconds. `size` asks for more columns."""
        pieces, rate = self.basis.pieces, self.duration**-order
        moments = np.ascontiguousarray(moments)  # another layout would compile the kernel again
        return evaluate(pieces, self.points, moments, order, rate, size or self.size)

    def curve(self, duration: float) -> Curve:
        """The same poses over `duration` seconds, as a trajectory holds them."""
        pieces, knots = self.basis.pieces, self.basis.knots
        slopes = evaluate(pieces, self.points, knots, 1, 1 / duration, self.size)
        return Curve(knots * duration, self.at(knots), slopes)


@kernel
def _pieces(knots: Array, pieces: Array) -> Array:
    """Cox and de Boor's recurrence, on polynomials."""
    for i in range(len(pieces)):
        piece, width = pieces[i], knots[i + 1] - knots[i]
        piece["first"], piece["width"], blend = knots[i], width, piece["blend"]
        blend[0, 0] = 1.0
        for degree in range(1, SPAN):
            for j in range(degree - 1, -1, -1):
                left, right = knots[max(i + j + 1 - degree, 0)], knots[min(i + j + 1, len(pieces))]
                for k in range(degree, -1, -1):
                    lower = width * blend[k - 1, j] if k else 0.0
                    moved = ((knots[i] - left) * blend[k, j] + lower) / (right - left)
                    blend[k, j + 1] += moved
                    blend[k, j] -= moved
    return pieces


@inline
def weights_at(pieces: Array, moment: float, order: int) -> tuple[int, tuple[float, ...]]:
    """The first of the four control points that shape a derivative there, and their weights."""
    low, high = 0, len(pieces)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if pieces[middle]["first"] <= moment else (low, middle)
    rate, m = 1 / pieces[low]["width"], pieces[low]["blend"]
    u = (moment - pieces[low]["first"]) * rate
    a, b, c, d = 1.0, u, u * u, u * u * u
    for _ in range(order):
        a, b, c, d = 0.0, rate * a, 2 * rate * b, 3 * rate * c
    return low, (
        a * m[0, 0] + b * m[1, 0] + c * m[2, 0] + d * m[3, 0],
        a * m[0, 1] + b * m[1, 1] + c * m[2, 1] + d * m[3, 1],
        a * m[0, 2] + b * m[1, 2] + c * m[2, 2] + d * m[3, 2],
        a * m[0, 3] + b * m[1, 3] + c * m[2, 3] + d * m[3, 3],
    )


@inline
def _blended(points: Array, first: int, d: int, b: float, c: float, e: float) -> float:
    """By differences from the first point, so that what stands still does so bit for bit."""
    base = points[first, d]
    rises = points[first + 1, d] - base, points[first + 2, d] - base, points[first + 3, d] - base
    return b * rises[0] + c * rises[1] + e * rises[2]


@inline
def write_state(pieces: Array, points: Array, moment: float, order: int, out: Array) -> None:
    """Fill `out` (D,) with the pose at a moment, or a derivative by the moment."""
    first, (_, b, c, e) = weights_at(pieces, moment, order)
    for d in range(len(out)):
        out[d] = _blended(points, first, d, b, c, e) + (points[first, d] if order == 0 else 0.0)
    for d in range(len(out) if moment >= 1 and order == 0 else 0):
        out[d] = points[-1, d]


@inline
def cubic_terms(pieces: Array, points: Array, piece: int, d: int) -> tuple[float, ...]:
    """The coefficients of 1, u, u² and u³ for one coordinate of one piece."""
    m = pieces[piece]["blend"]
    return (
        _blended(points, piece, d, m[0, 1], m[0, 2], m[0, 3]) + points[piece, d],
        _blended(points, piece, d, m[1, 1], m[1, 2], m[1, 3]),
        _blended(points, piece, d, m[2, 1], m[2, 2], m[2, 3]),
        _blended(points, piece, d, m[3, 1], m[3, 2], m[3, 3]),
    )


@kernel
def evaluate(
    pieces: Array, points: Array, moments: Array, order: int, rate: float, size: int
) -> Array:
    states = np.empty((len(moments), size))
    for i in range(len(moments)):
        write_state(pieces, points, moments[i], order, states[i])
        for d in range(size if order else 0):
            states[i, d] *= rate
    return states


@kernel
def _rows(pieces: Array, moments: Array, orders: Array) -> tuple[Array, Array]:
    first, weights = np.empty(len(moments), np.int64), np.empty((len(moments), SPAN))
    for i in range(len(moments)):
        first[i], row = weights_at(pieces, moments[i], orders[i])
        for j in range(SPAN):
            weights[i, j] = row[j]
    return first, weights
