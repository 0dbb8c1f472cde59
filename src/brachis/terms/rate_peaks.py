"""The peak velocity, acceleration and jerk of a timed curve, for sixteen stretches at once."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.hermite import expanded, piece_at
from brachis.compiled.jit import inline, kernel
from brachis.compiled.lanes import WIDTH, Lanes, highest, in_lanes, load, maximum, whole_lanes

PRECISION = 1e-4  # of a limit: a rate's true peak is at most this far above the one that is found
DEGREE = 9  # a cubic of a cubic


@kernel
def peak_shares(
    knots: Array,
    values: Array,
    slopes: Array,
    ticks: Array,
    places: Array,
    paces: Array,
    borders: Array,
    limits: Array,
) -> Array:
    """Each stretch is one polynomial p(u). Probes 1/m apart miss its peak by under |p″|/8m²."""
    count, size = len(borders) - 1, limits.shape[1]
    shares, given = np.empty((3, size, whole_lanes(count))), np.empty((2, 4 * WIDTH))
    (clock, path), terms = in_lanes(given), in_lanes(np.empty((DEGREE + 1) * WIDTH))
    powers, peaks = in_lanes(np.zeros((3, (DEGREE + 1) * WIDTH))), in_lanes(shares)
    pieces, starts = np.empty(WIDTH, np.int64), np.empty((2, WIDTH))
    for first in range(0, count, WIDTH):
        for lane in range(WIDTH):
            at = min(first + lane, count - 1)
            begin, width = borders[at], borders[at + 1] - borders[at]
            tick = piece_at(ticks, begin + width / 2)
            place, a, b, c = expanded(ticks, places, paces, tick, 0, begin)
            a, b, c = a * width, b * width**2 / 2, c * width**3 / 6
            piece = pieces[lane] = piece_at(knots, place + a / 2 + b / 4 + c / 8)
            quickness = abs(a + b + c) / width / (knots[piece + 1] - knots[piece])
            starts[0, lane], starts[1, lane] = place, quickness
            for k, value in enumerate((1 / width, a, b, c)):
                given[0, k * WIDTH + lane] = value
        powers[0, 1], powers[0, 2], powers[0, 3] = clock[1], clock[2], clock[3]
        for n in range(1, 3):
            for k in range(2, DEGREE + 1):
                below = powers[n - 1]
                powers[n, k] = clock[1] * below[k - 1] + clock[2] * below[k - 2]
                powers[n, k] += clock[3] * below[max(k - 3, 0)]
        for d in range(size):
            for lane in range(WIDTH):
                state = expanded(knots, values, slopes, pieces[lane], d, starts[0, lane])
                for k in range(4):
                    given[1, k * WIDTH + lane] = state[k]
            for k in range(DEGREE + 1):
                terms[k] = path[1] * powers[0, k] + path[2] * 0.5 * powers[1, k]
                terms[k] += path[3] * (1 / 6) * powers[2, k]
            rounding = abs(path[0]) * 1e-14  # on a very short piece it would pass for jerk
            for order in range(3):
                rounding = rounding * load(starts, 1)
                most = _next_peak(terms[: DEGREE + 1 - order], clock[0], limits[order, d])
                peaks[order, d, first // WIDTH] = maximum(most - rounding, 0.0) / limits[order, d]
    return shares


@inline
def _next_peak(terms: Array, rate: Lanes, limit: float) -> Lanes:
    """Differentiate a polynomial in place, by u and times `rate`; and find its peak from 0 to 1."""
    top, bend, most = len(terms) - 2, 0.0, 0.0
    for k in range(top + 1):
        terms[k] = terms[k + 1] * rate * (k + 1)
        bend += abs(terms[k]) * (k * (k - 1))
    count = 1 + int(min(np.sqrt(highest(bend) / limit / (8 * PRECISION)), 200))
    for probe in range(count + 1 if limit < np.inf else 0):
        total, u = terms[top], probe / count
        for k in range(top - 1, -1, -1):
            total = total * u + terms[k]
        most = maximum(most, abs(total))
    return most
