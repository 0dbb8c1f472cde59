"""Points that are asked to be somewhere, such as a hand on a rail."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.feet import PINNED, Pins, ramp

APPROACH = 2.0  # tempos in which a point comes to its place, or leaves it
FIRMER = 10.0  # than a planted foot


class Hold(NamedTuple):
    """A point's index, its upright place (3,), and when it is there, in fractions of the time."""

    point: int
    place: Array
    first: float
    last: float

    def within(self, begin: float, share: float) -> Hold:
        """The same, in fractions of a segment that takes this share of the duration."""
        return self._replace(first=(self.first - begin) / share, last=(self.last - begin) / share)


def hold(motion: Array, pins: Pins, holds: Iterable[Hold], fractions: Array, tempos: float) -> Pins:
    """Lead the points of a motion (T, P, 3) to their places, in place, and pin them there too."""
    weights = dict(zip(pins.points.tolist(), pins.weights.T, strict=True))
    active = [each for each in holds if each.last > 0 and each.first < 1]
    for point, place, first, last in active:
        before = (first - fractions).clip(min=0) / max(min(APPROACH / tempos, first), 1e-9)
        after = (fractions - last).clip(min=0) / max(min(APPROACH / tempos, 1 - last), 1e-9)
        share = ramp(1.5 - before - after)
        # Through a place at one moment, a point keeps its speed; for longer, it comes to rest.
        path = motion[:, point]
        passing = [np.interp(first, fractions, axis) for axis in path.T]
        path[1:-1] += (share[:, None] * (place - (passing if first == last else path)))[1:-1]
        weights[point] = np.maximum(weights.get(point, 1.0), (FIRMER * PINNED) ** np.sqrt(share))
    columns = np.reshape(list(weights.values()), (len(weights), len(fractions)))
    return Pins(
        np.array(list(weights), np.int64),
        columns.T,
        np.array([each.point for each in active], np.int64),
    )
