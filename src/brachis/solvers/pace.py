"""The fastest pace along a path, by a banded interior-point method.

The unknown is x = ṡ² over N cells, a quadratic B-spline with N + 2 control points, so acceleration
is continuous. The time is Σ width / √x. Velocity, acceleration and effort are linear in x and its
slope; jerk is √x times such a linear form. Each row reads one cell's three control points:

    gradient · c ≤ bound + (1 / √x at one of the cell's ends, for a row of jerk)

Arrays have the cells last, so that the loops over them vectorise.
"""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import copied, inner, kernel

FIRST, MIDDLE, LAST = range(3)  # a cell's sites
ITERATIONS = 80
GAP, FEASIBLE = 1e-3, 1e-4  # shares of the time and of a limit, at which it has converged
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
    count, cells = bounds.shape
    slacks, duals = np.empty((count, cells)), np.empty((count, cells))
    residuals, steps = np.empty((count, cells)), np.empty((count, cells))
    roots, sums = np.zeros((4, 2, cells)), np.empty((9, cells))
    band, change = np.empty((cells + 2, 3)), np.empty(cells + 2)
    target, stride = 0.0, 0.0
    for iteration in range(ITERATIONS):
        time = _linearise(sites, widths, points, roots, sums)
        gap, worst = 0.0, 0.0
        if iteration == 0:
            target = time / (count * cells)
        for r in range(count):
            g, e, root = gradients[r], sites[max(jerk_sites[r], 0)], roots[jerk_sites[r]]
            s, z, h, residual = slacks[r], duals[r], bounds[r], residuals[r]
            for i in range(cells):
                residual[i] = (
                    g[0, i] * points[i] + g[1, i] * points[i + 1] + g[2, i] * points[i + 2]
                )
                residual[i] -= h[i] + root[0, i]
            for i in range(cells if iteration == 0 else 0):
                s[i] = max(-residual[i], 0.2 * (abs(h[i]) + root[0, i]), residual[i], 1e-9)
                z[i] = target / s[i]
            missed = 0
            for i in range(cells):
                missed += residual[i] > FEASIBLE * (abs(h[i]) + root[0, i])
                residual[i] += s[i]
                gap += s[i] * z[i]
            worst += missed
            _accumulate(g, e, root[1], s, z, residual, target, sums)
        if not worst and gap < GAP * time and stride > 0.3:
            return True
        _solve(sums, free, band, change)
        inverse = 1.0
        for i in range(cells + 2):
            inverse = max(inverse, -change[i] / (0.9 * points[i]) if free[i] else 0.0)
        dual_inverse = 1.0
        for r in range(count):
            g, e, bent = gradients[r], sites[max(jerk_sites[r], 0)], roots[jerk_sites[r], 1]
            s, z, residual, step = slacks[r], duals[r], residuals[r], steps[r]
            for i in range(cells):
                rise = (g[0, i] + bent[i] * e[0, i]) * change[i] + residual[i]
                rise += (g[1, i] + bent[i] * e[1, i]) * change[i + 1]
                rise += (g[2, i] + bent[i] * e[2, i]) * change[i + 2]
                step[i] = rise / s[i]  # the shares by which the slack and the dual fall
                residual[i] = 1 - step[i] - target / (s[i] * z[i])
            inverse, dual_inverse = _greatest(step, inverse), _greatest(residual, dual_inverse)
        stride, dual_stride = TO_BOUNDARY / inverse, TO_BOUNDARY / dual_inverse
        if not stride > 1e-6:
            return False
        for i in range(cells + 2):
            points[i] += stride * change[i]
        gap = 0.0
        for r in range(count):
            for i in range(cells):
                slacks[r, i] *= 1 - stride * steps[r, i]
                duals[r, i] *= 1 - dual_stride * residuals[r, i]
                gap += slacks[r, i] * duals[r, i]
        centring = max((1 - min(stride, dual_stride)) ** 2, LEAST_CENTRING)
        target = max(centring * gap, 0.3 * GAP * time) / (count * cells)
    return not worst


@copied
def _greatest(values: Array, floor: float) -> float:
    above = 0
    for i in range(len(values)):  # a count vectorises, where a maximum of floats would not
        above += values[i] > floor
    for i in range(len(values) if above else 0):
        floor = max(floor, values[i])
    return floor


@inner
def _linearise(sites: Array, widths: Array, points: Array, roots: Array, sums: Array) -> float:
    """The time. `roots` gets 1/√x and its fall by x at each site, and `sums` the time's terms."""
    time = 0.0
    for site in range(3):
        for i in range(len(widths)):
            e = sites[site]
            x = e[0, i] * points[i] + e[1, i] * points[i + 1] + e[2, i] * points[i + 2]
            roots[site, 0, i] = 1 / np.sqrt(x) if x > 0 else 1.0
            roots[site, 1, i] = roots[site, 0, i] ** 3 / 2
    for i in range(len(widths)):
        a, b, c = sites[MIDDLE, 0, i], sites[MIDDLE, 1, i], sites[MIDDLE, 2, i]
        pull = widths[i] * roots[MIDDLE, 1, i]
        weight, time = 1.5 * pull * roots[MIDDLE, 0, i] ** 2, time + widths[i] * roots[MIDDLE, 0, i]
        for k, value in enumerate((a * a, a * b, a * c, b * b, b * c, c * c)):
            sums[k, i] = weight * value
        sums[6, i], sums[7, i], sums[8, i] = pull * a, pull * b, pull * c
    return time


@copied
def _accumulate(
    g: Array, e: Array, bent: Array, s: Array, z: Array, residual: Array, target: float, sums: Array
) -> None:
    """Add one row of each cell to Newton's equations: six entries, and three on the right."""
    for i in range(len(s)):
        a, b, c = (
            g[0, i] + bent[i] * e[0, i],
            g[1, i] + bent[i] * e[1, i],
            g[2, i] + bent[i] * e[2, i],
        )
        inverse = 1 / s[i]
        weight, push = z[i] * inverse, (target + z[i] * residual[i]) * inverse
        sums[0, i] += weight * a * a
        sums[1, i] += weight * a * b
        sums[2, i] += weight * a * c
        sums[3, i] += weight * b * b
        sums[4, i] += weight * b * c
        sums[5, i] += weight * c * c
        sums[6, i] -= push * a
        sums[7, i] -= push * b
        sums[8, i] -= push * c


@inner
def _solve(sums: Array, free: Array, band: Array, x: Array) -> None:
    """Gather the cells' terms into a band of five diagonals, and solve it by LDLᵀ."""
    cells = sums.shape[1]
    for i in range(cells + 2):
        band[i, 0], band[i, 1], band[i, 2], x[i] = 0.0 if free[i] else np.inf, 0.0, 0.0, 0.0
    for i in range(cells):
        for k, (row, column) in enumerate(((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (2, 0))):
            band[i + row, column] += sums[k, i]
        for k in range(3):
            x[i + k] += sums[6 + k, i]
    for i in range(cells + 1):
        for k in range(1, min(3, cells + 2 - i)):
            share = band[i, k] / band[i, 0]
            x[i + k] -= share * x[i]
            for j in range(k, 3):
                band[i + k, j - k] -= share * band[i, j]
    for i in range(cells + 1, -1, -1):
        for k in range(1, min(3, cells + 2 - i)):
            x[i] -= band[i, k] * x[i + k]
        x[i] /= band[i, 0]
