"""Keeping feet that are on the ground from sliding or sinking."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.bodies.upright import FLOOR_QUANTILES
from brachis.easing import smoothstep
from brachis.learning.character.anatomy import spread_out, tracks
from brachis.learning.character.stance import centred
from brachis.learning.stored import Stored

MOST_POINTS = 8  # two feet's worth, which bounds the solve for pins
STANDING = 0.2  # the quantile of a point's height at which it bears weight
SKID = 0.5  # of the body's mean speed: feet that are never slower than this are never planted
SELDOM = 0.15  # the share of frames that counts as never, since tracking has glitches
HURRY = 0.5  # of a swing's length: the most that it takes on, or it would jerk
PINNED = 300.0  # a planted point's weight, over any other point's
LIFT_OFF = 1 / 6  # of the duration, in which clearance fades in, since the ends are given
# Shares of the body's height.
FOOT = 0.07  # a point that stands this near the lowest is on a foot
LIFTED = 0.025  # above where it stands, a foot is off the ground
CLEARANCE = 0.018  # how far a foot is lifted that would drag
SUNK, ALOFT = 0.04, 0.15  # feet that stay so far below or above the floor are on another one
CREEP = 0.04  # in one tempo: a slower foot is at rest


class Pins(NamedTuple):
    """F points that must stay where a motion has them, and how firmly (T, F).

    `asked` are those that the user pinned.
    """

    points: Array
    weights: Array
    asked: Array = np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Feet(Stored):
    """The F points of a body that come down to the floor.

    Attributes:
        points: (F,) their indices.
        floors: (F,) the lowest that each goes in the recordings.
        standing: (F,) the height of each when it bears weight.
        height: The body's.
    """

    SHAPES: ClassVar = {"points": "F < P", "floors": "F", "standing": "F", "height": "+"}
    points: Array
    floors: Array
    standing: Array
    height: float

    @classmethod
    def found_in(cls, poses: Array, moves: Array, counts: list[int]) -> Feet:
        """The feet in upright poses (N, P, 3), given each one's `moves` in the next instant.

        They come from recordings, `counts` of them in turn, which may each have its own floor.
        There are none if the lowest point keeps to no level, or slides as on a treadmill.
        """
        across = 2 * np.linalg.norm(centred(poses)[..., :2], axis=-1).max(axis=1)
        height = float(np.maximum(np.ptp(poses[..., 2], axis=1), across).mean())
        levels = np.minimum.reduceat(poses[..., 2].min(axis=1), np.cumsum(counts) - counts)
        levels -= np.quantile(levels, 0.5, method="lower")
        levels *= (levels < -SUNK * height) | (levels > ALOFT * height)
        heights = poses[..., 2] - np.repeat(levels, counts)[:, None]
        standing = np.quantile(heights, STANDING, axis=0)
        points = np.flatnonzero(standing <= standing.min() + FOOT * height)
        lowest = np.ptp(np.quantile(heights.min(axis=1), FLOOR_QUANTILES))
        speeds = np.linalg.norm(moves, axis=-1)
        slowest = speeds[:, points].min(axis=1) / (speeds.mean(axis=1) + 1e-300)
        skidding = np.quantile(slowest, SELDOM) > SKID
        if len(points) > len(standing) / 2 or lowest > FOOT * height or skidding:
            points = points[:0]
        elif len(points) > MOST_POINTS:
            points = points[spread_out(tracks(poses)[points], MOST_POINTS)]
        return cls(points, heights[:, points].min(axis=0), standing[points], height)

    def floor_under(self, poses: Array) -> float:
        """How far the floor under upright poses (K, P, 3) is above the recorded one.

        It is that same floor, unless they are in it or well above it.
        """
        if not len(self.points):
            return 0.0
        lowest = (poses[:, self.points, 2] - self.standing).min(axis=1)
        level = float(np.quantile(lowest, FLOOR_QUANTILES[0], method="lower"))
        return 0.0 if -SUNK < level / self.height < ALOFT else level

    def planted(self, motion: Array, fractions: Array, tempos: float) -> tuple[Array, Pins]:
        """An upright motion (T, P, 3), `tempos` long, with its feet held while they are down.

        A foot is down where it is low and slow. What it would have crept there is moved to where
        it swings, so it still arrives.
        """
        feet = motion[:, self.points]
        ends = feet[[0, -1], :, 2].min(axis=0)
        feet[..., 2] = np.maximum(feet[..., 2], np.minimum(self.floors, ends))
        moves, widths = np.diff(feet, axis=0), np.diff(fractions)[:, None]
        lengths = np.linalg.norm(moves, axis=-1)
        above = 0.5 * (feet[1:, :, 2] + feet[:-1, :, 2]) - self.standing
        speeds = lengths / (widths * tempos * CREEP * self.height)
        free = np.maximum(ramp(above / (LIFTED * self.height)), ramp(speeds))
        kept = free[..., None] * moves[..., :2]
        owed = (moves[..., :2] - kept).sum(axis=0)
        # A swing can only be hurried so much; the rest stays spread as it was.
        swings, size = free * lengths, np.linalg.norm(owed, axis=-1)
        hurried = np.minimum(size, HURRY * swings.sum(axis=0))
        shares = hurried * _shares(swings) + (size - hurried) * _shares(lengths)
        kept += _shares(shares)[..., None] * owed
        feet[1:, :, :2] = feet[0, :, :2] + kept.cumsum(axis=0)
        feet[..., 2] += self._clearance(feet, fractions, tempos)
        held = motion.copy()
        held[1:-1, self.points] = feet[1:-1]
        return held, self.pins(held)

    def pins(self, motion: Array) -> Pins:
        """How firmly to keep the feet where an upright motion (T, P, 3) has them."""
        above = motion[:, self.points, 2] - self.standing
        return Pins(self.points, PINNED ** (1 - ramp(above / (2 * LIFTED * self.height))))

    def _clearance(self, feet: Array, fractions: Array, tempos: float) -> Array:
        """How far (T, F) to lift feet that would drag: ones that travel while they are low."""
        rates = np.gradient(feet[..., :2], fractions, axis=0)
        moving = ramp(np.linalg.norm(rates, axis=-1) / (2 * tempos * CREEP * self.height))
        going = ramp(
            np.linalg.norm(feet[-1, :, :2] - feet[0, :, :2], axis=-1) / (FOOT * self.height)
        )
        low = np.clip(1 - (feet[..., 2] - self.standing) / (LIFTED * self.height), 0, 1)
        away_from_ends = ramp(0.5 + np.minimum(fractions, 1 - fractions) / LIFT_OFF)[:, None]
        return CLEARANCE * self.height * moving * going * low**2 * away_from_ends


def _shares(amounts: Array) -> Array:
    return amounts / (amounts.sum(axis=0) + 1e-300)


def ramp(values: Array) -> Array:
    """Smoothly from 0, below a half, to 1, above three halves."""
    return smoothstep(values - 0.5)
