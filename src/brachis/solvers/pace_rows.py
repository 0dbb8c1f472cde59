"""From a path's cells and limits to the rows of `fastest_pace`, and from its result to times."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, kernel
from brachis.compiled.lanes import whole_lanes
from brachis.solvers.pace import FIRST, LAST, MIDDLE
from brachis.solvers.pace_cells import AT_REST, EASED, MOVING

STEEPEST = 2.0  # the ratio of neighbouring values of x that a cubic clock can follow
MOST_SPEED_UP = 1e4  # of x: a pause in the path could take no time at all
NODES, WEIGHTS = np.polynomial.legendre.leggauss(5)


@inline
def _put(rows: Array, cell: int, forms: Array, a: float, b: float, c: float) -> None:
    """a·x + b·x′ + c·x″, by one site's `forms`, as `rows[0]`, and negated as `rows[1]`."""
    for k in range(3):
        value = a * forms[0, k, cell] + b * forms[1, k, cell] + c * forms[2, k, cell]
        rows[0, k, cell], rows[1, k, cell] = value, -value


@kernel
def _forms(widths: Array, ends: Array) -> Array:
    """(3, 3, 3, N): x, x′ and x″, at each site, from a cell's three control points.

    Beside a rest the jerk is constant, so s ∝ t where the path stops, and s ∝ t³ where the clock
    does. Either ties the cell's outer control points to its third.
    """
    cells = len(widths)
    forms, bezier = np.zeros((3, 3, 3, whole_lanes(cells))), np.zeros((3, 3))
    for cell in range(cells):
        width, before = widths[cell], widths[cell - 1] if cell else 0.0
        after = widths[cell + 1] if cell < cells - 1 else 0.0
        bezier[:] = 0
        bezier[0, 0], bezier[0, 1] = width / (width + before), before / (width + before)
        bezier[2, 1], bezier[2, 2] = after / (width + after), width / (width + after)
        bezier[1, 1] = 1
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
                rise = bezier[1, k] - bezier[0, k]
                bend = bezier[2, k] - bezier[1, k] - rise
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
    gradients, bounds = np.zeros((count, 3, forms.shape[3])), np.ones((count, forms.shape[3]))
    jerk_sites, usual = np.full(count, -1), shares[1].max()
    # For each control point, roughly: the most that x can be, and that it can rise by.
    tops, rises = np.full(cells + 2, np.inf), np.full(cells + 2, np.inf)
    for cell in range(cells):
        row, width, gentler, top = 4, widths[cell], shares[1, cell] / usual, np.inf
        for site in range(3):
            way, hurry, own = site * width / 2, 0.0, forms[:, site]
            for d in range(size):
                slope, bend, jerk = tangents[:, d, cell]
                slope, bend = slope + way * (bend + way * jerk / 2), bend + way * jerk
                hurry = max(hurry, (slope / (limits[0, d] * shares[0, cell])) ** 2)
                if site != LAST:
                    unit = 1 / (limits[1, d] * shares[1, cell])
                    _put(gradients[row:], cell, own, bend * unit, slope * unit / 2, 0.0)
                    row, top = row + 2, min(top, 1 / abs(bend * unit))
                    rises[cell + 1] = min(rises[cell + 1], width / abs(slope * unit) / 2)
                if site != LAST and len(loads):
                    weight, pushed, moved = loads[2 * cell + site, :, d]
                    _put(gradients[row:], cell, own, moved - weight, (pushed - weight) / 2, 0.0)
                    for load in (weight, -weight):
                        bounds[row, cell] = max(shares[3, cell] - load, 1e-3) * gentler
                        row += 1
                if site != MIDDLE and limits[2, d] < np.inf:
                    unit = 1 / (limits[2, d] * shares[2, cell])
                    _put(
                        gradients[row:], cell, own, jerk * unit, 1.5 * bend * unit, slope * unit / 2
                    )
                    bounds[row, cell] = bounds[row + 1, cell] = 0.0
                    jerk_sites[row] = jerk_sites[row + 1] = site
                    row, top = row + 2, min(top, abs(jerk * unit) ** (-2 / 3))
            if site != LAST:
                most = min(1 / hurry, ceilings[cell], ceilings[cell + site])
                top = min(top, most)
                for k in range(3):
                    gradients[site, k, cell] = own[0, k, cell] / most
        tops[cell + 1] = top
    tops[0], tops[-1] = tops[1], tops[-2]
    _keep_followable(gradients, bounds, forms, widths, ends, tops)
    # A start that is given cannot be changed, so it is not held to the aims.
    for row in range(count if ends[0] == MOVING else 0):
        if jerk_sites[row] < 0 and gradients[row, 2, 0] == 0:
            gradients[row, 0, 0], gradients[row, 1, 0], bounds[row, 0] = 0.0, 0.0, 1.0
    free = _first_guess(tops, rises, widths, ends, given)
    return gradients, bounds, jerk_sites, forms[0], widths, tops, free


@kernel
def _keep_followable(
    gradients: Array, bounds: Array, forms: Array, widths: Array, ends: Array, tops: Array
) -> None:
    """Rows 2 and 3 bound x′·width / x either way. Row 1, and `tops`, get a cap for pauses."""
    slowest, cells = tops.min(), len(widths)
    for cell in range(cells):
        first, last = cell < 3 and ends[0] == AT_REST, cell >= cells - 3 and ends[1] == AT_REST
        unit, paused = (not (first or last)) / slowest, tops[cell + 1] > MOST_SPEED_UP * slowest
        for k in range(3):
            room = np.log(STEEPEST) * forms[0, FIRST, k, cell]
            rise = forms[1, FIRST, k, cell] * widths[cell]
            gradients[2, k, cell], gradients[3, k, cell] = (
                (rise - room) * unit,
                -(rise + room) * unit,
            )
            gradients[1, k, cell] += paused * forms[0, MIDDLE, k, cell] / (MOST_SPEED_UP * slowest)
        bounds[2, cell] = bounds[3, cell] = 1e-3
    for at in range(len(tops)):
        tops[at] = min(tops[at], MOST_SPEED_UP * slowest)


@kernel
def _first_guess(points: Array, rises: Array, widths: Array, ends: Array, given: Array) -> Array:
    """Lower `points` to control points that are about feasible. Returns which are free."""
    cells, free = len(widths), np.ones(len(points), np.bool_)
    for at in range(len(points)):
        points[at] /= 2
    for end in range(2):
        outer, inner, width = (cells + 1, cells, -widths[-1]) if end else (0, 1, widths[0])
        free[outer] = free[inner] = False
        if ends[end] != EASED:
            points[outer] = given[end, 0] ** 2
            points[inner] = points[outer] + given[end, 1] * width
    for step in (1, -1):
        for at in range(2, cells) if step > 0 else range(cells - 1, 1, -1):
            beside = points[at - step]
            points[at] = min(points[at], beside + rises[at], 1.5 * beside if beside else np.inf)
    return free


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
