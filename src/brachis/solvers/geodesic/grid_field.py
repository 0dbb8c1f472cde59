"""A cost held as a table, in up to three components."""

from __future__ import annotations

import math

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, kernel
from brachis.solvers.geodesic.field import FINE_SEGMENTS, SEGMENTS, Derivatives, SearchableField

SEARCH_CELLS = 80_000  # in a march over a learned cost, which bounds its time
FINE_SEARCH_CELLS = (30_000, 120_000, 160_000)  # for one, two and three components
FINE_TABLE = 65  # nodes along an axis; a table with more may hold walls
GENTLE_BEND = 0.05  # the second difference of log C up to which probes may skip nodes


class GridField(SearchableField):
    """The cubic B-spline whose coefficients are a table of costs.

    It is twice differentiable, never overshoots the table, and is constant beyond its edges.

    Args:
        components: (d, D).
        bounds: (d, 2) where the first and last node of each axis lie.
        table: d axes of positive costs.
    """

    def __init__(self, components: Array, bounds: Array, table: Array) -> None:
        self.components, self.bounds = components, bounds
        self.table = np.ascontiguousarray(table, dtype=np.float64)
        self.pitch = (bounds[:, 1] - bounds[:, 0]) / (np.array(table.shape) - 1)
        self.least = float(table.min())
        detail = _detail(self.table)
        self.spacing = detail * self.pitch
        fine = max(table.shape) > FINE_TABLE
        self.segments = FINE_SEGMENTS if fine else SEGMENTS
        self.search_cells = FINE_SEARCH_CELLS[table.ndim - 1] if fine else SEARCH_CELLS
        cube = self.table.reshape(table.shape + (1,) * (3 - table.ndim))
        self._spline = (cube, bounds[:, 0].copy(), self.pitch)

    def reduced(self, points: Array) -> Array:
        return _evaluate(*self._spline, np.ascontiguousarray(points), False)[0]

    def derivatives(self, points: Array) -> Derivatives:
        return _evaluate(*self._spline, np.ascontiguousarray(points), True)

    def arrays(self) -> dict[str, Array]:
        return {"components": self.components, "bounds": self.bounds, "table": self.table}

    def averaged(self, corner: Array, spacing: Array, shape: Array) -> Array:
        costs = self.table
        for axis, count in enumerate(self.table.shape):
            first = (corner[axis] - self.bounds[axis, 0]) / self.pitch[axis]
            step = spacing[axis] / self.pitch[axis]
            # Each pass takes the first axis and leaves its new one last.
            costs = _box_means(costs.reshape(count, -1), first, step, shape[axis]).T.copy()
        return costs.reshape(shape)


def _detail(table: Array) -> float:
    """How many nodes apart the table can be sampled without missing anything."""
    logs = np.log(table)
    bend = max(np.abs(np.diff(logs, 2, axis)).max(initial=1e-12) for axis in range(table.ndim))
    return max(min(math.sqrt(GENTLE_BEND / bend), max(table.shape) / FINE_TABLE), 1.0)


@kernel
def _box_means(rows: Array, first: float, step: float, count: int) -> Array:
    """The means of `rows` over `count` boxes, centred `step` apart and at least a row wide."""
    means = np.zeros((count, rows.shape[1]))
    width = max(step, 1.0)
    for box in range(count):
        centre = min(max(first + box * step, -width), len(rows) + width)
        low, high = centre - width / 2, centre + width / 2
        lowest = min(max(math.floor(low + 0.5), 0), len(rows) - 1)
        highest = min(max(math.floor(high + 0.5), 0), len(rows) - 1)
        for row in range(lowest, highest + 1):
            share = (high if row == highest else row + 0.5) - (low if row == lowest else row - 0.5)
            for column in range(rows.shape[1]):
                means[box, column] += share / width * rows[row, column]
    return means


@inline
def _basis(place: float, spacing: float, count: int, nodes: Array, weights: Array) -> None:
    """The four nodes round `place`, and their weights (3, 4) in a value, slope and curvature."""
    place = min(max(place, -1.0), float(count))
    cell = math.floor(place)
    after = place - cell
    before = 1 - after
    for tap in range(4):
        nodes[tap] = min(max(cell + tap - 1, 0), count - 1)
    for tap, near, far, sign in ((0, before, after, -1.0), (3, after, before, 1.0)):
        inner = 1 if tap == 0 else 2
        weights[0, tap] = near**3 / 6
        weights[0, inner] = 2 / 3 - far * far * (1 - far / 2)
        weights[1, tap] = sign * near * near / (2 * spacing)
        weights[1, inner] = sign * far * (2 - 1.5 * far) / spacing
        weights[2, tap] = near / spacing**2
        weights[2, inner] = (3 * far - 2) / spacing**2


@kernel
def _evaluate(
    table: Array, corner: Array, spacing: Array, points: Array, differentiate: bool
) -> Derivatives:
    count, size = points.shape
    values = np.empty(count)
    gradients = np.empty((count if differentiate else 0, size))
    hessians = np.empty((len(gradients), size, size))
    nodes, weights = np.zeros((3, 4), np.int64), np.zeros((3, 3, 4))
    weights[1, 0, 0] = weights[2, 0, 0] = 1.0  # an axis that the table lacks has one tap
    for point in range(count):
        for axis in range(size):
            place = (points[point, axis] - corner[axis]) / spacing[axis]
            _basis(place, spacing[axis], table.shape[axis], nodes[axis], weights[axis])
        value = x = y = z = xx = xy = xz = yy = yz = zz = 0.0
        for k in range(4 if size > 2 else 1):
            for j in range(4 if size > 1 else 1):
                level = slope = bend = 0.0
                for i in range(4):
                    cost = table[nodes[0, i], nodes[1, j], nodes[2, k]]
                    level += weights[0, 0, i] * cost
                    slope += weights[0, 1, i] * cost
                    bend += weights[0, 2, i] * cost
                plain = weights[1, 0, j] * weights[2, 0, k]
                value += level * plain
                if differentiate:
                    by_y = weights[1, 1, j] * weights[2, 0, k]
                    by_z = weights[1, 0, j] * weights[2, 1, k]
                    x, y, z = x + slope * plain, y + level * by_y, z + level * by_z
                    xx, xy, xz = xx + bend * plain, xy + slope * by_y, xz + slope * by_z
                    yy += level * weights[1, 2, j] * weights[2, 0, k]
                    yz += level * weights[1, 1, j] * weights[2, 1, k]
                    zz += level * weights[1, 0, j] * weights[2, 2, k]
        values[point] = value
        if differentiate:
            gradient, hessian = (x, y, z), (xx, xy, xz, xy, yy, yz, xz, yz, zz)
            for row in range(size):
                gradients[point, row] = gradient[row]
                for column in range(size):
                    hessians[point, row, column] = hessian[3 * row + column]
    return values, gradients, hessians
