"""Picking frames of a take."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from brachis.arrays import Array, run_bounds

# How many measured frames away from a gap the frames lie that are always learned from.
BESIDE = np.array([0, 1, 2, 3, 4, 5, 6, 7, 9, 11, 13, 16, 19, 23, 28, 34, 42, 52, 64, 80])


def runs(flags: Array) -> Iterator[Array]:
    """The frames of each unbroken run of true `flags` (T,)."""
    return (np.arange(first, stop) for first, stop in run_bounds(flags))


def beside(measured: Array, gap: Array) -> Array:
    """Some of the `measured` frames on either side of the gap's, thinning out with distance."""
    after = np.searchsorted(measured, gap[0])
    places = np.concatenate([after - 1 - BESIDE[::-1], after + BESIDE])
    return measured[places[(places >= 0) & (places < len(measured))]]


def thinned(frames: Array, most: float) -> Array:
    """No more than `most` of the frames, evenly spread."""
    return frames[:: max(math.ceil(len(frames) / most), 1)]


def frame_step(times: Array, frames: Array) -> float:
    """The usual time between frames, near the given ones."""
    later = frames.clip(min=1)
    return float(np.median(times[later] - times[later - 1]))


def stretch(free: Array, length: int, turn: int) -> Array | None:
    """`length` frames in a row that are `free` (T,), as are the two beside them; or None.

    Steps of the golden ratio spread successive turns over the whole take.
    """
    taken = np.append(0, np.cumsum(~free))
    starts = np.flatnonzero(taken[length + 2 :] == taken[: -length - 2])
    if not len(starts):
        return None
    return starts[int((0.5 + 0.618034 * turn) % 1 * len(starts))] + 1 + np.arange(length)
