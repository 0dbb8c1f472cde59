"""The smooth curve through a plan's poses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from brachis.arrays import Array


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
