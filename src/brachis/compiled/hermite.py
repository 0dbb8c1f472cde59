"""Piecewise cubics that are given by their values and slopes at knots."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, kernel


@inline
def piece_at(knots: Array, place: float) -> int:
    """Which of the rising `knots`, apart from the last, is the last at or before `place`."""
    low, high = 0, len(knots) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if knots[middle] <= place else (low, middle)
    return low


@inline
def expanded(
    knots: Array, values: Array, slopes: Array, piece: int, d: int, place: float
) -> tuple[float, float, float, float]:
    """The value at `place` of one piece of a curve, and its three derivatives there."""
    width = knots[piece + 1] - knots[piece]
    x, chord = place - knots[piece], (values[piece + 1, d] - values[piece, d]) / width
    leaving, arriving = slopes[piece, d], slopes[piece + 1, d]
    bend = (6 * chord - 4 * leaving - 2 * arriving) / width
    jerk = 6 * (leaving + arriving - 2 * chord) / width**2
    value = values[piece, d] + x * (leaving + x * (bend / 2 + x * jerk / 6))
    return value, leaving + x * (bend + x * jerk / 2), bend + x * jerk, jerk


@kernel
def reaching(knots: Array, values: Array, slopes: Array, levels: Array) -> Array:
    """Where a rising curve with D = 1 comes to each of `levels`. Newton's method, bracketed."""
    places, heights = np.empty(len(levels)), values.reshape(len(values))
    rounding = 4e-16 * max(abs(heights[0]), abs(heights[-1]))
    for i in range(len(levels)):
        level = min(max(levels[i], heights[0]), heights[-1])
        piece = piece_at(heights, level)
        low, high, rise = knots[piece], knots[piece + 1], heights[piece + 1] - heights[piece]
        place = (
            high if level == heights[-1] else low + (high - low) * (level - heights[piece]) / rise
        )
        for _ in range(60 if level < heights[-1] else 0):
            value, slope, _, _ = expanded(knots, values, slopes, piece, 0, place)
            if abs(value - level) <= rounding:
                break
            low, high = (place, high) if value < level else (low, place)
            place -= (value - level) / max(slope, 1e-300)
            place = place if low <= place <= high else (low + high) / 2
        places[i] = place
    return places


@kernel
def through(times: Array, heights: Array, rates: Array) -> tuple[Array, Array, Array]:
    """Knots, values and slopes (N + 2, 1) of the C² spline through `heights` (N,) at `times`.

    It has the slope and curvature `rates` (2, 2) at its ends, for which each end's piece is halved.
    The unknowns are the curvatures. The value at a new knot is `values + gains` times its own.
    """
    last = len(times) + 1
    knots, (values, slopes) = np.empty(last + 1), np.empty((2, last + 1, 1))
    gains, bends, uppers = np.zeros((3, last + 1))
    for i in range(1, last):
        knots[i], values[i, 0] = times[i - 1], heights[i - 1]
    for end in range(2):
        outer, inner, further = (last, last - 1, last - 2) if end else (0, 1, 2)
        knots[outer], values[outer, 0], bends[outer] = knots[inner], values[inner, 0], rates[end, 1]
        way = (knots[further] - knots[outer]) / 2
        knots[inner], gains[inner], slopes[outer, 0] = knots[outer] + way, way**2 / 6, rates[end, 0]
        values[inner, 0] += way * (rates[end, 0] + way * rates[end, 1] / 3)
    for i in range(1, last):  # Thomas's algorithm
        before, after = knots[i] - knots[i - 1], knots[i + 1] - knots[i]
        lower = before - 6 * gains[i - 1] / before
        turn = (values[i + 1, 0] - values[i, 0]) / after - (
            values[i, 0] - values[i - 1, 0]
        ) / before
        pivot = (
            2 * (before + after) + 6 * gains[i] * (1 / before + 1 / after) - lower * uppers[i - 1]
        )
        uppers[i] = (after - 6 * gains[i + 1] / after) / pivot
        bends[i] = (6 * turn - lower * bends[i - 1]) / pivot
    for i in range(last - 1, 0, -1):
        bends[i] -= uppers[i] * bends[i + 1]
        values[i, 0] += gains[i] * bends[i]
        after = knots[i + 1] - knots[i]
        chord = (values[i + 1, 0] - values[i, 0]) / after
        slopes[i, 0] = chord - after * (2 * bends[i] + bends[i + 1]) / 6
    return knots, values, slopes
