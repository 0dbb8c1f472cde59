"""The smooth curve that the tool is to follow: a spline within the tolerance of the polyline."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.banded import least_squares
from brachis.compiled.clock import Deadline
from brachis.planning.tool.polyline import Polyline
from brachis.planning.tool.tool import Tool
from brachis.spline import Basis, Path

# Times the tolerance: it keeps CLOSE on WIDE pieces, where that is cheap, and else uses nearly all.
CLOSE, LOOSE, WIDE = 0.4, 0.8, 60
FIRM = 1e6  # the weight of an end or a stop
INSIDE = np.array([0.1, 0.35, 0.65, 0.9])  # of each piece, where it is fitted besides the points
CELLS_A_PIECE = 8
# On even knots w apart, the fit misses a corner by this times w times the change of its tangent.
MISS = 0.08
OUTWARD = np.array([1, 2, 3, 4, *(3 + 2 ** np.arange(2, 12))])  # the knots beside a corner, in w
NODES, WEIGHTS = np.polynomial.legendre.leggauss(3)


def kinked(knots: Array, stops: Array) -> Basis:
    """A triple knot at each of `stops`, which are among `knots`, lets a spline turn a corner."""
    return Basis(np.sort(np.concatenate([knots, stops, stops])))


def halved(knots: Array, pieces: Array) -> Array:
    """With the flagged `pieces` (N,) cut in two, and others too, so that widths change gently."""
    while pieces.any():
        knots = np.sort(np.r_[knots, (knots[1:] + knots[:-1])[pieces] / 2])
        widths = np.diff(knots)
        pieces = widths > 4.1 * np.minimum(np.r_[widths[1:], np.inf], np.r_[np.inf, widths[:-1]])
    return knots


def _round_corners(line: Polyline, stops: Array, miss: float) -> Array:
    """Knots at the corners, and beside them as far apart as will round each by `miss`."""
    corners, turns = line.corners, 2 * np.sin(line.turns / 2).clip(1e-9)
    offsets = np.where(np.isin(corners, stops), np.inf, miss / (MISS * turns))[:, None] * OUTWARD
    gaps = np.diff(np.r_[0, corners, line.length])[:, None]
    before, after = corners[:, None] - offsets, corners[:, None] + offsets
    return np.r_[corners, before[offsets < 0.4 * gaps[:-1]], after[offsets < 0.4 * gaps[1:]]]


class Course:
    """Smooth between `stops`, which are places on the polyline and cut it into S sections.

    Its *way* is the distance that the tip has gone; or, where it only turns, the place.

    Attributes:
        knots: Its distinct knots, as ways.
        borders: (S + 1,), the ways at which the sections begin and end.
        turning: (S,), those in which the tool only turns.
    """

    def __init__(
        self, tool: Tool, line: Polyline, stops: Array, longest: float, deadline: Deadline
    ) -> None:
        self.line, self.stops, length = line, stops, line.length
        fixed = np.r_[0, stops, length]
        knots = np.union1d(fixed, _round_corners(line, stops, LOOSE * tool.goal.tolerance))
        counts = np.r_[0, np.ceil(np.diff(knots) / longest).cumsum()]
        knots = np.interp(np.arange(counts[-1] + 1), counts, knots)
        while True:
            deadline.check()
            self.path, excess = self._fitted(tool, knots, fixed)
            if not (excess > 1).any():
                break
            knots = halved(knots, excess > 1)
        self.turning = line.turning[np.searchsorted(line.places, fixed[:-1])]
        self._measure(knots, fixed)

    def states(self, places: Array) -> Array:
        return self.path.at(places / self.line.length)

    def places(self, ways: Array) -> Array:
        """By Hermite's cubic, in each cell."""
        cell = np.searchsorted(self._ways[1:-1], ways, side="right")
        width, rise = np.diff(self._ways)[cell], np.diff(self._cells)[cell]
        u, (leaving, arriving) = (ways - self._ways[cell]) / width, self._rates[:, cell] * width
        bulge = u * (1 - u) * ((1 - u) * (leaving - rise) - u * (arriving - rise))
        return (self._cells[cell] + u * rise + bulge).clip(0, self.line.length)

    def ways(self, places: Array) -> Array:
        """Roughly."""
        return np.interp(places, self._cells, self._ways)

    def _fitted(self, tool: Tool, knots: Array, fixed: Array) -> tuple[Path, Array]:
        """By least squares; and each piece's error, over what it may be."""
        line, length = self.line, self.line.length
        inside = (knots[:-1, None] + np.diff(knots)[:, None] * INSIDE).ravel()
        places = np.sort(np.concatenate([line.places, inside]), kind="stable")
        basis, wanted = kinked(knots / length, self.stops / length), line.at(places)
        weights = np.sqrt(np.gradient(places) + 1e-15)[:, None]
        weights[np.searchsorted(places, fixed)] = FIRM * weights.max()
        first, rows = basis.rows(places / length)
        points = least_squares(first, rows * weights, (wanted - wanted[0]) * weights, basis.count)[
            1
        ]
        path = Path(basis, points + wanted[0], tool.size)
        misses = tool.misses(path.at(places / length), wanted)
        worst = np.maximum.reduceat(
            np.maximum(misses[1:], misses[:-1]), np.searchsorted(places, knots[:-1])
        )
        shares = np.where(np.diff(knots) > WIDE * tool.goal.tolerance, CLOSE, LOOSE)
        beside = np.searchsorted(knots, line.corners)[:, None] + np.arange(-2, 2)
        shares[beside.clip(0, len(worst) - 1)] = LOOSE
        return path, worst / (shares * tool.goal.tolerance)

    def _measure(self, knots: Array, fixed: Array) -> None:
        steps = np.arange(CELLS_A_PIECE * (len(knots) - 1) + 1) / CELLS_A_PIECE
        cells = self._cells = np.interp(steps, np.arange(len(knots)), knots)
        widths, shares = np.diff(cells), np.r_[1e-6, (1 + NODES) / 2, 1 - 1e-6]
        places = cells[:-1] + shares[:, None] * widths
        rates = self.path.at(places.ravel() / self.line.length, 1, 3) / self.line.length
        speeds = np.linalg.norm(rates, axis=1).reshape(places.shape).clip(1e-3)
        speeds[:, self.turning[np.searchsorted(self.stops, places[2])]] = 1
        self._ways = np.r_[0, (widths * (WEIGHTS @ speeds[1:-1]) / 2).cumsum()]
        self._rates = 1 / speeds[[0, -1]]
        self.knots, self.borders = self._ways[::CELLS_A_PIECE], self.ways(fixed)
