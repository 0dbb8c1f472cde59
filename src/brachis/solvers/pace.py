"""The fastest pace along a path, by a banded interior-point method.

The unknown is x = ṡ² over N cells, a quadratic B-spline with N + 2 control points, so acceleration
is continuous. The time is Σ width / √x. Velocity, acceleration and effort are linear in x and its
slope; jerk is √x times such a linear form. Each row reads one cell's three control points:

    gradient · c ≤ bound + (1 / √x at one of the cell's ends, for a row of jerk)

Arrays have the cells last, padded with idle ones to whole lanes.
"""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, inner, kernel
from brachis.compiled.lanes import WIDTH, Lanes, highest, in_lanes, maximum, sqrt, summed, where
from brachis.compiled.vectors import Vector, add, dot, scale

FIRST, MIDDLE, LAST = range(3)  # a cell's sites
ITERATIONS = 80
GAP, FEASIBLE = 3e-3, 1e-4  # shares of the time and of a limit, at which it has converged
TO_BOUNDARY, LEAST_CENTRING = 0.99, 0.1


@kernel
def fastest_pace(
    gradients: Array,
    bounds: Array,
    jerk_sites: Array,
    sites: Array,
    widths: Array,
    points: Array,
    free: Array,
) -> bool:
    """Improve the control points `points` (N + 2,) that are `free`. False if nothing fits.

    Args:
        gradients, bounds: (R, 3, N) and (R, N).
        jerk_sites: (R,), the site whose x a row of jerk has, or else -1.
        sites: (3, 3, N), from a cell's control points to x at each of its sites.
    """
    (count, padded), cells = bounds.shape, len(widths)
    rows, limits, forms = in_lanes(gradients), in_lanes(bounds), in_lanes(sites)
    # For each row: its slack, its dual, and the shares by which the last step would lower those.
    state = in_lanes(np.empty((padded // WIDTH, count, 4 * WIDTH)))
    spaced, sums, roots = np.zeros((4, padded)), np.empty((9, padded)), np.empty((3, 2, padded))
    band, change = np.empty((cells + 2, 2)), np.empty(cells + 2)
    for i in range(cells):
        spaced[3, i] = widths[i]
    target, gap, strides, missed = 0.0, np.inf, (0.0, 0.0), 0
    for iteration in range(ITERATIONS):
        _spread_over_cells(points, spaced)
        time = _linearise(forms, in_lanes(spaced), in_lanes(roots), in_lanes(sums))
        target = target if iteration else time / (count * padded)
        tables = rows, limits, jerk_sites, forms, in_lanes(roots), in_lanes(spaced), state
        missed = _accumulate(*tables, strides, target, in_lanes(sums))
        if not missed and gap < GAP * time and strides[0] > 0.3:
            return True
        _solve(sums, free, band, change)
        _spread_over_cells(change, spaced)
        most, dual_most, gaps = _falls(*tables, target)
        for i in range(cells + 2):
            most = max(most, -change[i] / (0.9 * points[i]) if free[i] else 0.0)
        stride, dual_stride = strides = TO_BOUNDARY / most, TO_BOUNDARY / dual_most
        if not stride > 1e-6:
            return False
        for i in range(cells + 2):
            points[i] += stride * change[i]
        gap = gaps[0] - stride * gaps[1] - dual_stride * (gaps[2] - stride * gaps[3])
        centring = max((1 - min(stride, dual_stride)) ** 2, LEAST_CENTRING)
        target = max(centring * gap, 0.3 * GAP * time) / (count * padded)
    return not missed


@inner
def _spread_over_cells(points: Array, spaced: Array) -> None:
    """Give each cell its three control points."""
    for k in range(3):
        for i in range(len(points) - 2):
            spaced[k, i] = points[i + k]


@inline
def _column(array: Array, block: int) -> Vector:
    return array[0, block], array[1, block], array[2, block]


@inline
def _products(v: Vector, weight: Lanes, push: Lanes) -> tuple[Vector, Vector, Vector]:
    """A row's part in Newton's equations: the six entries of weight·vvᵀ, and push·v."""
    a, b, c = scale(v, weight)
    return scale(v, a), (b * v[1], b * v[2], c * v[2]), scale(v, push)


@inner
def _linearise(forms: Array, spaced: Array, roots: Array, sums: Array) -> float:
    """The time. `roots` gets 1/√x and its fall by x at each site, and `sums` the time's terms."""
    time = 0.0
    for block in range(spaced.shape[1]):
        for site in range(3):
            x = dot(_column(forms[site], block), _column(spaced, block))
            root = where(-x < 0.0, 1.0 / sqrt(x), 1.0)
            roots[site, 0, block], roots[site, 1, block] = root, root * root * root * 0.5
        root, pull = roots[MIDDLE, 0, block], spaced[3, block] * roots[MIDDLE, 1, block]
        parts = _products(_column(forms[MIDDLE], block), pull * root * root * 1.5, pull)
        for k in range(3):
            sums[k, block], sums[3 + k, block] = parts[0][k], parts[1][k]
            sums[6 + k, block] = parts[2][k]
        time += summed(spaced[3, block] * root)
    return time


@inline
def _gradient(rows: Array, site: int, forms: Array, roots: Array, block: int) -> Vector:
    """Of one row, less the 1/√x on its right if it has a `site`."""
    if site < 0:
        return _column(rows, block)
    return add(_column(rows, block), scale(_column(forms[site], block), roots[site, 1, block]))


@inner
def _accumulate(
    rows: Array,
    limits: Array,
    jerk_sites: Array,
    forms: Array,
    roots: Array,
    points: Array,
    state: Array,
    strides: tuple[float, float],
    target: float,
    sums: Array,
) -> int:
    """Take the last step in `state`, or begin; and add the rows to `sums`. Is any row missed?"""
    missed = 0
    for block in range(len(state)):
        own, first = _column(points, block), _column(sums, block)
        second, right = _column(sums[3:], block), _column(sums[6:], block)
        for r in range(len(rows)):
            site, row, root = jerk_sites[r], state[block, r], 0.0
            if site >= 0:
                root = roots[site, 0, block]
            size = abs(limits[r, block]) + root
            residual = dot(_column(rows[r], block), own) - limits[r, block] - root
            missed |= size * FEASIBLE < residual
            if strides[0]:
                slack, dual = row[0] * (1 - row[2] * strides[0]), row[1] * (1 - row[3] * strides[1])
            else:
                slack = maximum(maximum(abs(residual), size * 0.2), 1e-9)
                dual = target / slack
            inverse, residual = 1.0 / slack, residual + slack
            row[0], row[1], row[2], row[3] = slack, dual, residual, inverse
            gradient = _gradient(rows[r], site, forms, roots, block)
            parts = _products(gradient, dual * inverse, -(dual * residual + target) * inverse)
            first, second, right = add(first, parts[0]), add(second, parts[1]), add(right, parts[2])
        for k in range(3):
            sums[k, block], sums[3 + k, block], sums[6 + k, block] = first[k], second[k], right[k]
    return missed


@inner
def _falls(
    rows: Array,
    limits: Array,
    jerk_sites: Array,
    forms: Array,
    roots: Array,
    change: Array,
    state: Array,
    target: float,
) -> tuple[float, float, tuple[float, float, float, float]]:
    """Put in `state` the shares a and b by which a whole step lowers each slack and dual.

    Returns the greatest of each, or 1; and the sums of slack · dual times 1, a, b and ab.
    """
    most = dual_most = 1.0
    gap = by_slack = by_dual = by_both = 0.0
    for block in range(len(state)):
        own = _column(change, block)
        for r in range(len(rows)):
            row = state[block, r]
            a = (dot(_gradient(rows[r], jerk_sites[r], forms, roots, block), own) + row[2]) * row[3]
            product = row[0] * row[1]
            b = 1.0 - a - target / product
            row[2], row[3], most, dual_most = a, b, maximum(most, a), maximum(dual_most, b)
            gap, by_slack, by_dual = gap + product, by_slack + product * a, by_dual + product * b
            by_both += product * a * b
    gaps = summed(gap), summed(by_slack), summed(by_dual), summed(by_both)
    return highest(most), highest(dual_most), gaps


@inner
def _solve(sums: Array, free: Array, band: Array, x: Array) -> None:
    """Solve the cells' terms, a band of five diagonals, by LDLᵀ. `band` gets L's two."""
    # What the cells so far, less what was eliminated, add to this row and the next.
    pivot = beside = next_pivot = right = next_right = 0.0
    for i in range(len(x)):
        far = far_pivot = across = far_right = 0.0
        if i < len(x) - 2:
            pivot, beside, far = pivot + sums[0, i], beside + sums[1, i], sums[2, i]
            next_pivot, across, far_pivot = next_pivot + sums[3, i], sums[4, i], sums[5, i]
            right, next_right, far_right = right + sums[6, i], next_right + sums[7, i], sums[8, i]
        inverse = 1 / pivot if free[i] else 0.0
        near_share, far_share = beside * inverse, far * inverse
        band[i, 0], band[i, 1], x[i] = near_share, far_share, right * inverse
        pivot, next_pivot = next_pivot - near_share * beside, far_pivot - far_share * far
        beside = across - near_share * far
        right, next_right = next_right - near_share * right, far_right - far_share * right
    after = later = 0.0
    for i in range(len(x) - 1, -1, -1):
        after, later = x[i] - band[i, 1] * later - band[i, 0] * after, after
        x[i] = after
