"""How far along its way the tool is at each time: from rest up to speed, on, and down to rest."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.curve import Curve

PHASES = 7  # of constant jerk, in a section: three up, the cruise, and three down
SHORTEST = 1e-3  # seconds in which an acceleration builds up
SLIVER = 0.1  # of that: on a shorter phase, the joints' spline would have a jerk of its own


class Ramps(NamedTuple):
    """For S sections: `lengths` and `speeds` (S,); `accelerations` and `jerks` (2, S), up, down."""

    lengths: Array
    speeds: Array
    accelerations: Array
    jerks: Array

    def reached(self) -> Array:
        """(S,), the speeds; or less, where a section is too short."""
        low, high = np.where(self._fits(self.speeds), self.speeds, 0), self.speeds
        for _ in range(40 if (low < high).any() else 0):
            fits = self._fits(middle := (low + high) / 2)
            low, high = np.where(fits, middle, low), np.where(fits, high, middle)
        return low

    def timing(self) -> tuple[Curve, Array, Ramps]:
        """From time to the way; the times (7 S + 1,) of the phases; and what the ramps do use."""
        speeds = self.reached()
        rise, hold = self._phases(speeds)
        peaks, cruise = speeds / (rise + hold), self._cruise(speeds)
        seconds = np.array([rise[0], hold[0], rise[0], cruise, rise[1], hold[1], rise[1]]).T
        zero = np.zeros(len(speeds))
        levels = np.array([zero, peaks[0], peaks[0], zero, zero, -peaks[1], -peaks[1], zero]).T
        before, after = levels[:, :-1], levels[:, 1:]
        gains = seconds * (before + after) / 2
        rates = gains.cumsum(axis=1) - gains
        moves = seconds * (rates + seconds * (2 * before + after) / 6)
        ways = np.r_[0, self.lengths.cumsum()]
        starts = ways[:-1, None] + moves.cumsum(axis=1) - moves
        times, kept = np.r_[0, seconds.cumsum()], np.append(seconds > 0, True)
        values, slopes = np.append(starts, ways[-1]), np.append(rates, 0)
        clock = Curve(times[kept], values[kept, None], slopes[kept, None])
        return clock, times, Ramps(self.lengths, speeds, peaks, peaks / rise)

    def _phases(self, speeds: Array) -> tuple[Array, Array]:
        """(2, S) each: the seconds in which the acceleration builds up, and for which it holds."""
        rise = np.minimum(self.accelerations / self.jerks, np.sqrt(speeds / self.jerks))
        rise = rise.clip(SHORTEST)
        hold = (speeds / self.accelerations - rise).clip(0)
        brief = hold < SLIVER * rise
        return np.where(brief, rise + hold, rise), np.where(brief, 0, hold)

    def _cruise(self, speeds: Array) -> Array:
        rise, hold = self._phases(speeds)
        return self.lengths / speeds - (rise + hold / 2).sum(axis=0)

    def _fits(self, speeds: Array) -> Array:
        return self._cruise(speeds) >= SLIVER * self._phases(speeds)[0].min(axis=0)


def times_at(clock: Curve, ways: Array) -> Array:
    """When the clock reaches `ways`: exactly in a cruise, and nearly in a ramp."""
    steps = np.arange(16 * (len(clock.knots) - 1) + 1) / 16
    times = np.interp(steps, np.arange(len(clock.knots)), clock.knots)
    return np.interp(ways, clock.at(times)[:, 0], times)
