"""Piecewise cubics that are given by their values and slopes at knots."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, integer, kernel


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
            value, slope, _, _ = expanded(knots, values, slopes, piece, integer(0), place)
            if abs(value - level) <= rounding:
                break
            low, high = (place, high) if value < level else (low, place)
            place -= (value - level) / max(slope, 1e-300)
            place = place if low <= place <= high else (low + high) / 2
        places[i] = place
    return places
