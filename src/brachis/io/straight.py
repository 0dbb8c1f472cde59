"""Rows for a table, so close that a robot which goes straight between them keeps to its curve.

Over a step h, a chord strays from a curve by at most h²/8 · max|q″|, and by at most h/4 · ∫|q″|.
The second bound is the better one where the curve turns sharply between close knots.
"""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.curve import MOST_STRAY, Curve
from brachis.errors import warn
from brachis.io.bounds import peaks
from brachis.io.sampling import commands_joints, resampled
from brachis.io.source import check_size
from brachis.trajectory import Trajectory


def for_straight_playback(take: Trajectory) -> Trajectory:
    """The take's poses and as many between them as its curve needs. Even times stay even.

    A take that was resampled keeps its rate, with a warning if that is too low.
    """
    curve = take.curve
    if curve is None or len(take) < 2 or not commands_joints(take):
        return take
    widths = np.diff(take.times)
    greatest, total = _bends(curve, take.times)
    strays = np.minimum(widths**2 / 8 * greatest, widths / 4 * total)
    if strays.max() <= MOST_STRAY:
        return take
    density = np.minimum(np.sqrt(greatest / (8 * MOST_STRAY)), total / (4 * MOST_STRAY))
    if take.resampled:
        warn(
            f"At {1 / widths[0]:.6g} Hz, straight lines between the rows stray up to "
            f"{strays.max():.1e} rad or m from the curve, and are not checked for collision. "
            "Leave out the rate to get as many rows as the curve needs."
        )
        return take
    counts = np.ceil(widths * density).clip(1)
    if take.rate:
        counts[:] = counts.max()
    check_size(int(counts.sum()), len(take.names))
    counts = counts.astype(np.int64)
    poses = np.r_[0, np.cumsum(counts)]
    rows = resampled(take, np.interp(np.arange(poses[-1] + 1), poses, take.times))
    rows.positions[poses] = take.positions
    return rows


def _bends(curve: Curve, times: Array) -> tuple[Array, Array]:
    """Bounds (T - 1,) on max|q″| and on ∫|q″| from each time to the next, for any coordinate."""
    borders = curve.breaks(times)
    bends, starts = peaks(curve, borders, 2), np.searchsorted(borders, times[:-1])
    totals = np.add.reduceat(bends * np.diff(borders)[:, None], starts)
    return np.maximum.reduceat(bends, starts).max(axis=1), totals.max(axis=1)
