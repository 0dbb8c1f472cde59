"""From a path's cells and limits to the rows of `fastest_pace`, and from its result to times."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, kernel
from brachis.solvers.pace import FIRST, LAST
from brachis.solvers.pace_cells import AT_REST, EASED, MOVING

STEEPEST = 2.0  # the ratio of neighbouring values of x that a cubic clock can follow
MOST_SPEED_UP = 1e4  # of x: a pause in the path could take no time at all
NODES, WEIGHTS = np.polynomial.legendre.leggauss(5)


@inline
def _put(
    gradients: Array, row: int, cell: int, forms: Array, site: int, a: float, b: float, c: float
) -> None:
    """a·x + b·x′ + c·x″ at a site, as this row, and its negative as the next."""
    for k in range(3):
        value = (
            a * forms[0, site, k, cell] + b * forms[1, site, k, cell] + c * forms[2, site, k, cell]
        )
        gradients[row, k, cell], gradients[row + 1, k, cell] = value, -value


@kernel
def _forms(widths: Array, ends: Array) -> Array:
    """(3, 3, 3, N): x, x′ and x″, at each site, from a cell's three control points.

    Beside a rest the jerk is constant, so s ∝ t where the path stops, and s ∝ t³ where the clock
    does. Either ties the cell's outer control points to its third.
    """
    cells = len(widths)
    forms, bezier = np.zeros((3, 3, 3, cells)), np.zeros((3, 3))
    for cell in range(cells):
        width, before = widths[cell], widths[cell - 1] if cell else 0.0
        after = widths[cell + 1] if cell < cells - 1 else 0.0
        bezier[:] = 0
        bezier[0, 0], bezier[0, 1] = width / (width + before), before / (width + before)
        bezier[1, 1], bezier[2, 1], bezier[2, 2] = (
            1,
            after / (width + after),
            width / (width + after),
        )
        for end in range(2):
            inward, sign = (cells - 1 - cell, -1) if end else (cell, 1)
            outer, inner = widths[-end], widths[sign - end]
            for tied in range(2 - inward if ends[end] != MOVING else 0):
                share = 1.0 if ends[end] == EASED else outer / (3 * outer + 2 * inner)
                share *= ends[end] == EASED or tied + inward == 1
                source, third = 2 * end + sign * tied, 2 * end + sign * (2 - inward)
                for point in range(3):
                    bezier[point, third] += share * bezier[point, source]
                    bezier[point, source] = 0
        for site in range(3):
            u = site / 2
            for k in range(3):
                rise, bend = (
                    bezier[1, k] - bezier[0, k],
                    bezier[2, k] - 2 * bezier[1, k] + bezier[0, k],
                )
                forms[0, site, k, cell] = bezier[0, k] + u * (2 * rise + u * bend)
                forms[1, site, k, cell] = 2 * (rise + u * bend) / width
                forms[2, site, k, cell] = 2 * bend / width**2
    return forms


@kernel
def limit_rows(
    borders: Array,
    tangents: Array,
    ends: Array,
    given: Array,
    limits: Array,
    shares: Array,
    loads: Array,
    ceilings: Array,
) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
    """The arguments of `fastest_pace`.

    Args:
        shares: (4, N) of each kind of limit that a cell may use.
        loads: (2N, 3, D) efforts at the cells' starts and middles: at rest; with the acceleration
            q′; and with the velocity q′ and the acceleration q″. Or else empty.
        ceilings: (N + 1,) on x.
    """
    widths, size = borders[1:] - borders[:-1], limits.shape[1]
    cells, forms = len(widths), _forms(widths, ends)
    count = 4 + 4 * (size + np.isfinite(limits[2]).sum() + (size if len(loads) else 0))
    gradients, bounds = np.zeros((count + 1, 3, cells)), np.zeros((count, cells))
    jerk_sites, points = np.full(count, -1), np.full(cells + 2, np.inf)
    rises, usual = np.full(cells + 2, np.inf), shares[1].max()
    for cell in range(cells):
        row, width, gentler = 4, widths[cell], shares[1, cell] / usual
        for site in range(3):
            way, hurry = site * width / 2, 0.0
            for d in range(size):
                bend, jerk = tangents[1, d, cell], tangents[2, d, cell]
                slope, bend = (
                    tangents[0, d, cell] + way * (bend + way * jerk / 2),
                    bend + way * jerk,
                )
                hurry = max(hurry, (slope / (limits[0, d] * shares[0, cell])) ** 2)
                if site != LAST:
                    unit = 1 / (limits[1, d] * shares[1, cell])
                    _put(gradients, row, cell, forms, site, bend * unit, slope * unit / 2, 0.0)
                    bounds[row, cell], bounds[row + 1, cell], row = 1.0, 1.0, row + 2
                    points[cell + 1] = min(points[cell + 1], 1 / abs(bend * unit))
                    rises[cell + 1] = min(rises[cell + 1], width / abs(slope * unit))
                if site != LAST and len(loads):
                    weight, pushed, moved = loads[2 * cell + site, :, d]
                    _put(
                        gradients,
                        row,
                        cell,
                        forms,
                        site,
                        moved - weight,
                        (pushed - weight) / 2,
                        0.0,
                    )
                    bounds[row, cell] = max(shares[3, cell] - weight, 1e-3) * gentler
                    bounds[row + 1, cell], row = (
                        max(shares[3, cell] + weight, 1e-3) * gentler,
                        row + 2,
                    )
                if site in (FIRST, LAST) and limits[2, d] < np.inf:
                    unit = 1 / (limits[2, d] * shares[2, cell])
                    _put(
                        gradients,
                        row,
                        cell,
                        forms,
                        site,
                        jerk * unit,
                        1.5 * bend * unit,
                        slope * unit / 2,
                    )
                    jerk_sites[row], jerk_sites[row + 1], row = site, site, row + 2
                    points[cell + 1] = min(points[cell + 1], abs(jerk * unit) ** (-2 / 3))
            if site != LAST:
                ceiling = ceilings[cell + 1] if site else ceilings[cell]
                most = min(1 / hurry, ceilings[cell], ceiling)
                points[cell + 1] = min(points[cell + 1], most)
                for k in range(3):
                    gradients[site, k, cell] = forms[0, site, k, cell] / most
                bounds[site, cell] = 1.0
    points[0], points[-1], free = points[1], points[-2], np.ones(cells + 2, np.bool_)
    slowest = points.min()
    for cell in range(cells):
        for k in range(3):  # x′·width ≤ (STEEPEST − 1)·x either way, with x under a cap
            x, rise = forms[0, FIRST, k, cell], forms[1, FIRST, k, cell] * widths[cell]
            stopping = (ends[0] == AT_REST and cell < 3) or (
                ends[1] == AT_REST and cell >= cells - 3
            )
            gradients[2, k, cell] = 0.0 if stopping else (rise - np.log(STEEPEST) * x) / slowest
            gradients[3, k, cell] = 0.0 if stopping else (-rise - np.log(STEEPEST) * x) / slowest
            gradients[1, k, cell] += (
                forms[0, 1, k, cell]
                / (MOST_SPEED_UP * slowest)
                * (points[cell + 1] > MOST_SPEED_UP * slowest)
            )
        bounds[2, cell] = bounds[3, cell] = 1e-3
    points = np.minimum(points, MOST_SPEED_UP * slowest) / 2
    for end in range(2):
        outer, inner, width = (cells + 1, cells, -widths[-1]) if end else (0, 1, widths[0])
        free[outer] = free[inner] = False
        if ends[end] != EASED:
            points[outer] = given[end, 0] ** 2
            points[inner] = points[outer] + given[end, 1] * width
        # What is given cannot be changed, so it is not held to the aims.
        for row in range(count if ends[end] == MOVING and not end else 0):
            if jerk_sites[row] < 0 and gradients[row, 2, 0] == 0:
                gradients[row, :, 0], bounds[row, 0] = 0.0, 1.0
    for at in range(1, cells + 2):
        if free[at]:
            points[at] = min(
                points[at],
                points[at - 1] + rises[min(at, cells)] / 2,
                np.inf if points[at - 1] == 0 else 1.5 * points[at - 1],
            )
    for at in range(cells, -1, -1):
        if free[at]:
            points[at] = min(
                points[at],
                points[at + 1] + rises[max(at, 1)] / 2,
                np.inf if points[at + 1] == 0 else 1.5 * points[at + 1],
            )
    return gradients[:count], bounds, jerk_sites, forms[0], widths, points, free


@kernel
def passings(sites: Array, widths: Array, points: Array, ends: Array) -> tuple[Array, Array]:
    """The times (N + 1,) at the cells' borders, by Gauss's rule; and ṡ and s̈ (2, 2) at the ends."""
    cells = len(widths)
    times, rates, x = np.zeros(cells + 1), np.zeros((2, 2)), np.empty(3)
    for cell in range(cells):
        for site in range(3):
            x[site] = (
                sites[site, 0, cell] * points[cell]
                + sites[site, 1, cell] * points[cell + 1]
                + sites[site, 2, cell] * points[cell + 2]
            )
        rise, bend, seconds = (x[2] - x[0]) / 2, (x[2] + x[0]) / 2 - x[1], 0.0
        for k in range(len(NODES)):
            seconds += WEIGHTS[k] / 2 / np.sqrt(x[1] + NODES[k] * (rise + NODES[k] * bend))
        for end in range(2):
            if cell == end * (cells - 1) and ends[end] == AT_REST:
                seconds = 3 / np.sqrt(x[2 - 2 * end])
            elif cell == end * (cells - 1):
                rates[end, 0] = np.sqrt(x[2 * end])
                rates[end, 1] = (rise + (4 * end - 2) * bend) / widths[cell]
        times[cell + 1] = times[cell] + widths[cell] * seconds
    return times, rates
