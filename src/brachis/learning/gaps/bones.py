"""Limbs that keep their length across a gap in which no marker was seen."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.feet import Pins
from brachis.learning.character.linkage import Linkage
from brachis.trajectory import Trajectory

SAMPLES, FEWEST_SAMPLES = 150, 20  # poses in which rigid groups are looked for
MOST_MARKERS = 1500
EDGE = 0.04  # seconds in which skin may go on moving as it was


def rigid_across(take: Trajectory, measured: Array, gaps: list[Array]) -> Array:
    """The poses (T, D) of filled markers, with rigid groups rigid in the frames of `gaps`.

    `measured` (T, P) says what the groups may be learned from. Markers that are seldom seen, or
    that stay missing in a gap, are in no group.
    """
    points = take.points().copy()
    seen = measured.mean(axis=0)
    sound = np.isfinite(points[np.concatenate(gaps)]).all(axis=(0, 2)) & (seen >= 0.5 * seen.max())
    markers = np.flatnonzero(sound)
    frames = np.flatnonzero(np.isfinite(points[:, markers]).all(axis=(1, 2)) & measured.any(axis=1))
    if not 2 <= len(markers) <= MOST_MARKERS or len(frames) < FEWEST_SAMPLES:
        return take.positions
    linkage = Linkage.found_in(points[frames[:: len(frames) // SAMPLES + 1]][:, markers])
    if linkage is None:
        return take.positions
    for gap in gaps:
        span = slice(gap[0] - 1, gap[-1] + 2)
        motion, since = points[span, markers], take.times[span] - take.times[span.start]
        unpinned = Pins(np.zeros(0, np.int64), np.zeros((len(motion), 0)))
        change = linkage.rigid(motion, since / since[-1], unpinned) - motion
        inside = 1 - np.exp(-np.square(np.minimum(since, since[-1] - since) / EDGE))
        points[span, markers] += inside[:, None, None] * change
    return points.reshape(len(take), -1)
