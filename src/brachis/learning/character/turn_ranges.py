"""How far the recordings turn each joint."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from brachis.arrays import Array
from brachis.bodies.skeleton import Skeleton
from brachis.bodies.turn_angles import turn_angles
from brachis.learning.stored import Stored

# Radians.
SLACK = 0.4  # beyond the recordings, for any motion: they show only some of what a joint can do
STRAIN, STRAIN_GAIN, MOST_STRAIN = 0.3, 1.5, 1.1  # more to get past something, by the range shown
# A joint has a stop at straight if its range is this much wider about one axis, and ends so near.
BENDS, PAST_STRAIGHT, SHORT_OF_STRAIGHT, OVERSTRETCH = 0.6, 0.2, 0.8, 0.08


@dataclass(frozen=True, eq=False)
class TurnRanges(Stored):
    """The least and greatest (D,) of the `turn_angles` from a `middle` pose (D,)."""

    SHAPES: ClassVar = {"middle": "D", "lower": "D", "upper": "D"}
    middle: Array
    lower: Array
    upper: Array

    @classmethod
    def found_in(cls, skeleton: Skeleton, poses: Array) -> TurnRanges:
        turns = skeleton.quaternions(poses)
        means = np.linalg.eigh(np.einsum("tgi,tgj->gij", turns, turns))[1][..., -1]
        circular = np.angle(np.exp(1j * poses).sum(axis=0))
        middle = skeleton.with_quaternions(np.where(skeleton.is_angle, circular, poses[0]), means)
        angles = turn_angles(skeleton, poses, middle)
        return cls(middle, angles.min(axis=0), angles.max(axis=0))

    def allowed(self, skeleton: Skeleton, strained: bool) -> tuple[Array, Array]:
        """The bounds (D,) of a plan. No knee or elbow is bent backwards, however `strained`."""
        width = self.upper - self.lower
        room = SLACK + strained * np.minimum(STRAIN + STRAIN_GAIN * width, MOST_STRAIN)
        [straight] = turn_angles(skeleton, np.zeros((1, len(width))), self.middle)
        # A joint with a stop bends about one axis, where a hip or a shoulder has three.
        others = np.zeros(len(width))
        columns = skeleton.rotation_columns
        others[columns] = np.sort(width[columns], axis=1)[:, 1:2]
        bounds = []
        for end, sign in (self.lower, -1), (self.upper, 1):
            short = sign * (straight - end)
            stops = (
                (short > -PAST_STRAIGHT) & (short < SHORT_OF_STRAIGHT) & (width > BENDS + others)
            )
            bounds.append(end + sign * np.where(stops, short.clip(min=0) + OVERSTRETCH, room))
        return bounds[0], bounds[1]
