"""A timed curve in kernels, which checks need to be quick. `Curve.at` needs no compiler."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.hermite import expanded, piece_at
from brachis.compiled.jit import kernel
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
        place, pace, gain, _ = expanded(ticks, places, paces, piece_at(ticks, time), 0, time)
        piece = piece_at(knots, place)
        for d in range(values.shape[1]):
            value, slope, bend, _ = expanded(knots, values, slopes, piece, d, place)
            states[0, i, d], states[1, i, d] = value, slope * pace
            states[2, i, d] = bend * pace**2 + slope * gain
    return states
