"""Limits on coordinates or their rates, checked exactly from each cubic piece's extremes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from brachis.arrays import Array
from brachis.compiled.hermite import piece_at
from brachis.compiled.jit import kernel, lean
from brachis.errors import Reason
from brachis.spline import Path, cubic_terms, write_state
from brachis.terms.term import Rows, Term, Violation, peaks, rows

ROUNDING = 1e-9
SIGMA = 2e-3  # radians, or a share of a rate's limit
MARGIN, HORIZON = 0.01, 0.05  # radians from a limit: to aim for, and within which it is seen
RATE_SHARE, RATE_HORIZON = 0.98, 0.6  # the same, as shares of a rate's limit
RATES = ("range", "velocity limit", "acceleration limit", "jerk limit")


class Ranges(Term):
    """Keeps coordinates from `lower` to `upper` (D,). At the moments `anchors` they may touch."""

    def __init__(self, names: Sequence[str], lower: Array, upper: Array, anchors: Array) -> None:
        self.names, self.lower, self.upper, self.anchors = names, lower, upper, anchors

    def linearise(self, path: Path) -> Iterable[Rows]:
        basis = path.basis
        table, gradients, trouble = range_rows(
            basis.pieces,
            path.points,
            self.sites(basis.moments(2)),
            self.anchors,
            self.lower,
            self.upper,
        )
        return [Rows(table, gradients, trouble)] if len(table) else []

    def check(self, path: Path) -> Violation | None:
        worst, found = excesses(path.basis.pieces, path.points, 0, self.lower, self.upper, 1.0)
        return None if worst <= ROUNDING else _violation(self.names, 0, found, ROUNDING)


class RateLimits(Term):
    """Keeps the derivative of this `order`, by seconds, within `limits` (D,) either way."""

    reason = Reason.DURATION_TOO_SHORT

    def __init__(self, names: Sequence[str], order: int, limits: Array) -> None:
        self.names, self.order, self.limits = names, order, limits

    def linearise(self, path: Path) -> Iterable[Rows]:
        moments = self.sites(path.basis.moments(2))
        shares = path.at(moments, self.order) / self.limits
        sigma = np.where(np.abs(shares) > RATE_HORIZON, SIGMA, np.inf)
        picks = np.diag(1 / self.limits)[:, None]
        return [rows(moments, shares, picks, -RATE_SHARE, RATE_SHARE, sigma, self.order)]

    def check(self, path: Path) -> Violation | None:
        limits, rate = self.limits, path.duration**-self.order
        worst, found = excesses(path.basis.pieces, path.points, self.order, limits, limits, rate)
        return None if worst <= 0 else _violation(self.names, self.order, found, 0.0)


def _violation(names: Sequence[str], order: int, found: Array, allowed: float) -> Violation:
    piece, _, moments = peaks(found[:, :1] - allowed, found[:, 1]) or (0, 0, ())
    amount, moment, coordinate = found[piece].tolist()
    name, size = names[int(coordinate)], f"{100 * amount:.2g}%" if order else f"{amount:.2g}"
    message = f"{name} passes its {RATES[order]} by {size}"
    return Violation(message, moment, amount, joint=name, moments=moments)


@lean
def most_outside(poses: Array, lower: Array, upper: Array) -> float:
    """How far any of `poses` (N, D) lies outside the ranges, or zero."""
    most = 0.0
    for pose in poses:
        for d in range(len(pose)):
            most = max(most, lower[d] - pose[d], pose[d] - upper[d])
    return most


@kernel
def excesses(
    pieces: Array, points: Array, order: int, lower: Array, upper: Array, rate: float
) -> tuple[float, Array]:
    """The worst excess over the limits; and (N, 3), each piece's, with its moment and coordinate.

    A derivative is multiplied by `rate`, must lie within ±`upper`, and exceeds that by a share.
    """
    found, worst = np.empty((len(pieces), 3)), -np.inf
    for piece in range(len(pieces)):
        width, most = pieces[piece]["width"], (-np.inf, 0.0, 0)
        gain = rate / width**order
        for d in range(len(upper)):
            a, b, c, e = cubic_terms(pieces, points, piece, d)
            for _ in range(order):
                a, b, c, e = b, 2 * c, 3 * e, 0.0
            pivot, first, unit = -2 * c, -1.0, gain / upper[d]
            if e:
                pivot = -c - np.copysign(np.sqrt(max(c * c - 3 * e * b, 0.0)), c)
                first = pivot / (3 * e)
            for u in (0.0, 1.0, first, b / pivot):
                if 0 <= u <= 1:
                    value = a + u * (b + u * (c + u * e))
                    if order:
                        excess = abs(value) * unit - 1
                    else:
                        excess = max(lower[d] - value, value - upper[d])
                    if excess > most[0]:
                        most = (excess, u, d)
        found[piece, 0], found[piece, 2], worst = most[0], most[2], max(worst, most[0])
        found[piece, 1] = pieces[piece]["first"] + most[1] * width
    return worst, found


@kernel
def least_seconds(pieces: Array, points: Array, rates: Array) -> float:
    """In which a path, evenly sped up or slowed down, keeps to the limits `rates` (3 or 0, D)."""
    least = 0.0
    for order in range(1, len(rates) + 1):
        limits, bounded = rates[order - 1], False
        for limit in limits:
            bounded |= limit < np.inf
        if bounded:
            share = 1 + excesses(pieces, points, order, limits, limits, 1.0)[0]
            least = max(least, max(share, 0.0) ** (1 / order) * (1 + ROUNDING))
    return least


@kernel
def range_rows(
    pieces: Array, points: Array, moments: Array, anchors: Array, lower: Array, upper: Array
) -> tuple[Array, Array, float]:
    """Rows for the coordinates that are near a limit, and by how many margins one is outside."""
    size, count, outside = len(lower), 0, 0.0
    poses, table = np.empty((3, size)), np.empty((len(moments) * size, 5))
    chosen = np.empty(len(table), np.int64)
    near = False  # a curve lies in the hull of its control points
    for i in range(len(points)):
        for d in range(size):
            near |= min(points[i, d] - lower[d], upper[d] - points[i, d]) <= HORIZON
    for moment in moments[: len(moments) * near]:
        write_state(pieces, points, moment, 0, poses[2])
        placed = False
        for d in range(size if 0 < moment < 1 else 0):
            below, above = lower[d] - poses[2, d], upper[d] - poses[2, d]
            if min(-below, above) > HORIZON:
                continue
            for side in range(0 if placed else 2):
                anchor = anchors[piece_at(anchors, moment) + side]
                write_state(pieces, points, anchor, 0, poses[side])
            placed, outside = True, max(outside, below, -above)
            least, most = min(poses[0, d], poses[1, d]), max(poses[0, d], poses[1, d])
            row, chosen[count], count = table[count], d, count + 1
            row[0], row[1], row[4] = moment, 0, SIGMA
            row[2] = below + min(MARGIN, least - lower[d])
            row[3] = above - min(MARGIN, upper[d] - most)
    gradients = np.zeros((count, 1, size))
    for index in range(count):
        gradients[index, 0, chosen[index]] = 1.0
    return table[:count], gradients, outside / MARGIN
