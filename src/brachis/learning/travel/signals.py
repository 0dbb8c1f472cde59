"""Smooth functions of evenly timed frames."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.banded import least_squares
from brachis.spline import even_moments

RATE = 30.0  # frames a second, at which steps are searched and edited
FIXED = 1e5  # the weight of a value that must be met
BOUND, MOST_PASSES = 30.0, 12  # the weight of a bound, and the passes that find where it binds


def frames_in(seconds: float) -> Array:
    """Even moments from 0 to 1, at about `RATE`."""
    return even_moments(max(round(RATE * seconds), 4) + 1)


def smoothed(values: Array, width: float, trend: bool = False) -> Array:
    """`values` (T,) under a Gaussian, `width` frames wide. A `trend` keeps the ends and slopes."""
    reach = int(3 * width) + 1
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    padded = np.pad(values, reach, "reflect", reflect_type="odd" if trend else "even")
    return np.convolve(padded, weights / weights.sum(), "valid")


def resampled(values: Array, places: Array) -> Array:
    """`values` (T, ...) at fractional frames `places` (M,), by Catmull and Rom's cubic."""
    padded = np.concatenate([2 * values[:1] - values[1:2], values, 2 * values[-1:] - values[-2:-1]])
    first = places.astype(int).clip(0, len(values) - 2)
    u = (places - first).reshape(-1, *[1] * (values.ndim - 1))
    a, b, c, d = (padded[first + k] for k in range(4))
    return b + u / 2 * (c - a + u * (2 * a - 5 * b + 4 * c - d + u * (3 * (b - c) + d - a)))


def fitted(values: Array, weights: Array, slopes: Array, slope_weights: Array) -> Array:
    """The x (T, K) that bends least, while near `values` (T, K) and `slopes` (T - 1, K).

    It minimises ‖weights·(x − values)‖² + ‖slope_weights·(Δx − slopes)‖² + ‖Δ²x‖².
    """
    count = len(values)
    rows, wanted = np.zeros((count, 3, 3)), np.zeros((count, 3, values.shape[1]))
    rows[:, 0, 0], wanted[:, 0] = weights, weights[:, None] * values
    rows[:-1, 1, :2] = slope_weights[:, None] * (-1, 1)
    wanted[:-1, 1], rows[:-2, 2] = slope_weights[:, None] * slopes, (1, -2, 1)
    first = np.repeat(np.arange(count), 3)
    return least_squares(first, rows.reshape(-1, 3), wanted.reshape(3 * count, -1), count)[1]


def envelope(least: Array, width: float, still: Array | None = None) -> Array:
    """A smooth function (T,) that is at least `least`, and dies away in about `width` frames.

    It is zero where it must be `still` (T,): by default, in the two frames at either end.
    """
    held = np.zeros(len(least), bool) if still is None else still.copy()
    held[[0, 1, -2, -1] if still is None else [0, -1]] = True
    found, bound = np.zeros(len(least)), np.zeros(len(least), bool)
    flat, least = np.zeros((len(least) - 1, 1)), np.where(held, 0, least.clip(min=0))
    for _ in range(MOST_PASSES):
        lacking = least - found
        if lacking.max() <= 0.02 * least.max():
            break
        around = np.pad(lacking, 1)
        bound |= (lacking > 0) & (lacking >= around[:-2]) & (lacking >= around[2:])
        weights = np.where(held, FIXED, np.where(bound, BOUND, width**-2))
        # The tension keeps it from ringing.
        tension = np.full(len(flat), 1.4 / width)
        found = fitted((least * bound)[:, None], weights, flat, tension)[:, 0]
    return found.clip(min=0)
