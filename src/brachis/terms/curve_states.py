"""A timed curve in kernels, which checks need to be quick. `Curve.at` needs no compiler."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, integer, kernel
from brachis.curve import Curve

UNIT = np.array([0.0, 1.0])
REAL_TIME = Curve(UNIT, UNIT[:, None].copy(), np.ones((2, 1)))


def parts(curve: Curve | None) -> tuple[Array, Array, Array]:
    """The arrays that kernels take. None stands for a clock that runs in real time."""
    curve = curve or REAL_TIME
    return curve.knots, np.ascontiguousarray(curve.values), np.ascontiguousarray(curve.slopes)


def states_at(curve: Curve, times: Array) -> Array:
    """(3, N, D): the positions, velocities and accelerations at `times` within the curve."""
    return _states(*parts(curve), *parts(curve.clock), times)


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
def _states(
    knots: Array,
    values: Array,
    slopes: Array,
    ticks: Array,
    places: Array,
    paces: Array,
    times: Array,
) -> Array:
    states = np.empty((3, len(times), values.shape[1]))
    for i, time in enumerate(times):
        place, pace, gain, _ = expanded(
            ticks, places, paces, piece_at(ticks, time), integer(0), time
        )
        piece = piece_at(knots, place)
        for d in range(values.shape[1]):
            value, slope, bend, _ = expanded(knots, values, slopes, piece, d, place)
            states[0, i, d], states[1, i, d] = value, slope * pace
            states[2, i, d] = bend * pace**2 + slope * gain
    return states
