"""The smooth curve through a plan's poses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from brachis.arrays import Array

# How far a written plan may stray from its curve as it is played, in each coordinate.
MOST_STRAY = 3e-6  # radians or metres


@dataclass(frozen=True, eq=False)
class Curve:
    """A piecewise cubic, given by its values and slopes at knots.

    Attributes:
        knots: (N,) increasing values of the parameter, which is time unless there is a clock.
        values, slopes: (N, D).
        clock: A curve with D = 1 from time to the parameter. Retiming changes only this, so
            that the path which was verified stays exactly as it was.
    """

    knots: Array
    values: Array
    slopes: Array
    clock: Curve | None = None

    def at(self, times: Array, derivative: int = 0) -> Array:
        """Position (0), velocity (1) or acceleration (2) at `times` (M,), as (M, D)."""
        if self.clock is None:
            return self._along(times, derivative)
        parameter = self.clock.at(times)[:, 0]
        if derivative == 0:
            return self._along(parameter, 0)
        rate, tangent = self.clock.at(times, 1), self._along(parameter, 1)
        if derivative == 1:
            return tangent * rate
        return self._along(parameter, 2) * rate**2 + tangent * self.clock.at(times, 2)

    @property
    def degree(self) -> int:
        """Of its polynomial pieces, in time."""
        return 3 * (self.clock.degree if self.clock else 1)

    def breaks(self, times: Array) -> Array:
        """The increasing `times`, and each moment between them at which a new polynomial begins."""
        own = self.knots
        if self.clock is not None:
            own = np.r_[self.clock.breaks(times), self.clock._reaching(own)]
        return np.union1d(times, own[(own > times[0]) & (own < times[-1])])

    def _reaching(self, levels: Array) -> Array:
        """When a clock passes those of `levels` that it does not reach at a knot, by bisection."""
        levels = np.setdiff1d(levels, self.values)
        low, high = np.full((len(levels), 2), self.knots[[0, -1]]).T
        for _ in range(52 if len(levels) else 0):
            middle = (low + high) / 2
            early = self.at(middle)[:, 0] < levels
            low, high = np.where(early, middle, low), np.where(early, high, middle)
        return high

    def _along(self, parameter: Array, derivative: int) -> Array:
        piece = np.searchsorted(self.knots[1:-1], parameter, side="right")
        width = (self.knots[piece + 1] - self.knots[piece])[:, None]
        u = np.clip((parameter - self.knots[piece])[:, None] / width, 0, 1)
        first, last = self.values[piece], self.values[piece + 1]
        leaving, arriving = self.slopes[piece] * width, self.slopes[piece + 1] * width
        cubic = leaving + arriving - 2 * (last - first)
        square = last - first - leaving - cubic
        if derivative == 0:
            return np.where(u == 1, last, first + u * (leaving + u * (square + u * cubic)))
        if derivative == 1:
            return (leaving + u * (2 * square + 3 * u * cubic)) / width
        return (2 * square + 6 * u * cubic) / width**2
