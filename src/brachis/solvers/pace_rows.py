"""From a path's cells and limits to the rows of `fastest_pace`, and from its result to times."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, kernel
from brachis.compiled.lanes import Lanes, in_lanes, maximum, minimum, sqrt, whole_lanes
from brachis.solvers.pace import FIRST, LAST, MIDDLE
from brachis.solvers.pace_cells import AT_REST, EASED, MOVING

STEEPEST = 2.0  # the ratio of neighbouring values of x that a cubic clock can follow
MOST_SPEED_UP = 1e4  # of x: a pause in the path could take no time at all
NODES, WEIGHTS = np.polynomial.legendre.leggauss(5)


@inline
def _put(rows: Array, block: int, forms: Array, a: Lanes, b: Lanes, c: Lanes) -> None:
    """a·x + b·x′ + c·x″, by one site's `forms`, as `rows[0]`, and negated as `rows[1]`."""
    for k in range(3):
        value = a * forms[0, k, block] + b * forms[1, k, block] + c * forms[2, k, block]
        rows[0, k, block], rows[1, k, block] = value, -value


@kernel
def _padded(table: Array) -> Array:
    """(K, N) with its last column repeated up to whole lanes."""
    padded = np.empty((len(table), whole_lanes(table.shape[1])))
    for k in range(len(table)):
        for i in range(table.shape[1]):
            padded[k, i] = table[k, i]
        for i in range(table.shape[1], padded.shape[1]):
            padded[k, i] = table[k, -1]
    return padded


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
        for k in range(9):
            bezier[k // 3, k % 3] = 0.0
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
        loads: (6D or 0, N) efforts at the cells' starts, then their middles: at rest; with the
            acceleration q′; and with the velocity q′ and the acceleration q″.
        ceilings: (N + 1,) on x.
    """
    cells, size, count, usual = len(borders) - 1, limits.shape[1], 4, 0.0
    spans, extremes = np.empty((3, cells)), np.empty((2, whole_lanes(cells)))
    for cell in range(cells):
        spans[0, cell], usual = borders[cell + 1] - borders[cell], max(usual, shares[1, cell])
        spans[1, cell], spans[2, cell] = ceilings[cell], min(ceilings[cell], ceilings[cell + 1])
    for d in range(size):
        count += 4 * (1 + (limits[2, d] < np.inf) + (len(loads) > 0))
    widths, forms, jerk_sites = spans[0], _forms(spans[0], ends), np.full(count, -1)
    gradients, bounds = np.zeros((count, 3, forms.shape[3])), np.ones((count, forms.shape[3]))
    rows, sides, own = in_lanes(gradients), in_lanes(bounds), in_lanes(forms)
    span, rates = in_lanes(_padded(spans)), in_lanes(_padded(tangents))
    share, load = in_lanes(_padded(shares)), in_lanes(_padded(loads))
    for block in range(rows.shape[2]):
        # Roughly: the most that x can be, and that it can rise by.
        row, width, top, rise = 4, span[0, block], np.inf, np.inf
        for site in range(3):
            way, hurry, form = width * (site / 2), 0.0, own[:, site]
            for d in range(size):
                slope, bend, jerk = (
                    rates[d, block],
                    rates[size + d, block],
                    rates[2 * size + d, block],
                )
                slope, bend = slope + way * (bend + way * jerk * 0.5), bend + way * jerk
                hurry = maximum(hurry, abs(slope) * (1 / limits[0, d]))
                if site != LAST:
                    unit = 1.0 / (share[1, block] * limits[1, d])
                    _put(rows[row:], block, form, bend * unit, slope * unit * 0.5, 0.0)
                    row, top = row + 2, minimum(top, 1.0 / abs(bend * unit))
                    rise = minimum(rise, width / abs(slope * unit) * 0.5)
                if site != LAST and len(loads):
                    weight, gentler = load[3 * site * size + d, block], share[1, block] / usual
                    pushed = load[(3 * site + 1) * size + d, block] - weight
                    moved = load[(3 * site + 2) * size + d, block] - weight
                    _put(rows[row:], block, form, moved, pushed * 0.5, 0.0)
                    sides[row, block] = maximum(share[3, block] - weight, 1e-3) * gentler
                    sides[row + 1, block] = maximum(share[3, block] + weight, 1e-3) * gentler
                    row += 2
                if site != MIDDLE and limits[2, d] < np.inf:
                    unit = 1.0 / (share[2, block] * limits[2, d])
                    _put(
                        rows[row:], block, form, jerk * unit, bend * unit * 1.5, slope * unit * 0.5
                    )
                    sides[row, block] = sides[row + 1, block] = 0.0
                    jerk_sites[row] = jerk_sites[row + 1] = site
                    # x^(3/2) · jerk ≤ 1, by square roots alone: 1/2 + 1/8 + 1/32 is nearly 2/3.
                    half = 1.0 / sqrt(abs(jerk * unit))
                    eighth = sqrt(sqrt(half))
                    row, top = row + 2, minimum(top, half * eighth * sqrt(sqrt(eighth)))
            if site != LAST:
                most = share[0, block] / hurry
                most = minimum(most * most, span[1 + site, block])
                top = minimum(top, most)
                for k in range(3):
                    rows[site, k, block] = form[0, k, block] / most
        in_lanes(extremes)[0, block], in_lanes(extremes)[1, block] = top, rise
    tops, rises = np.empty(cells + 2), np.empty(cells + 2)
    for cell in range(cells):
        tops[cell + 1], rises[cell + 1] = extremes[0, cell], extremes[1, cell]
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
    slowest, cells = np.inf, len(widths)
    for top in tops:
        slowest = min(slowest, top)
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
