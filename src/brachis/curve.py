"""The smooth curve through a plan's poses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
    def duration(self) -> float:
        """Seconds from its first knot in time to its last."""
        return self.clock.duration if self.clock else float(self.knots[-1] - self.knots[0])

    @property
    def end(self) -> float:
        """The time of its last knot."""
        return self.clock.end if self.clock else float(self.knots[-1])

    def delayed(self, seconds: float) -> Curve:
        """The same motion, so much later."""
        if self.clock:
            return replace(self, clock=self.clock.delayed(seconds))
        return replace(self, knots=self.knots + seconds)

    @property
    def degree(self) -> int:
        """Of its polynomial pieces, in time."""
        return 3 * (self.clock.degree if self.clock else 1)

    def breaks(self, times: Array) -> Array:
        """The increasing `times`, and each moment between them at which a new polynomial begins."""
        own = self.knots
        if self.clock is not None:
            places, knots = self.clock.values[:, 0], self.clock.breaks(times)
            between = own[places[np.searchsorted(places[:-1], own)] != own]
            own = np.concatenate([knots, self.clock.reaching(between)]) if len(between) else knots
        return np.union1d(times, own[(own > times[0]) & (own < times[-1])])

    def reaching(self, levels: Array) -> Array:
        """When a clock, which only rises, comes to each of `levels`. Newton's method, bracketed."""
        places = self.values[:, 0]
        piece = np.searchsorted(places[1:-1], levels, side="right")
        low, high = self.knots[piece], self.knots[piece + 1]
        times, rounding = np.interp(levels, places, self.knots), 4e-16 * np.abs(places).max()
        for _ in range(60):
            misses = self._along(times, 0)[:, 0] - levels.clip(places[0], places[-1])
            if not (off := np.abs(misses) > rounding).any():
                break
            low, high = np.where(misses < 0, times, low), np.where(misses > 0, times, high)
            moved = times - misses * off / self._along(times, 1)[:, 0].clip(1e-300)
            times = np.where((moved >= low) & (moved <= high), moved, (low + high) / 2)
        return times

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


def joined(curves: Sequence[Curve]) -> Curve:
    """One motion after another, from time 0. Where two meet, their paths must have one slope.

    With clocks, each path's parameter is rescaled, so that the clocks meet at one pace too.
    """
    if not any(curve.clock for curve in curves):
        return _chained(curves)
    paths, clocks = list[Curve](), list[Curve]()
    for curve in curves:
        ends = curve.knots[[0, -1]]
        clock = curve.clock or Curve(ends, ends[:, None], np.ones((2, 1)))
        scale = clocks[-1].slopes[-1, 0] / clock.slopes[0, 0] if clocks else 1.0
        shift = clocks[-1].values[-1, 0] if clocks else 0.0
        knots, places = ((each - ends[0]) * scale + shift for each in (curve.knots, clock.values))
        paths.append(Curve(knots, curve.values, curve.slopes / scale))
        clocks.append(Curve(clock.knots, places, clock.slopes * scale))
    return replace(_chained(paths), clock=_chained(clocks))


def _chained(curves: Sequence[Curve]) -> Curve:
    knots, values, slopes = [np.zeros(1)], [curves[0].values[:1]], [curves[0].slopes[:1]]
    for curve in curves:
        knots.append(curve.knots[1:] + (knots[-1][-1] - curve.knots[0]))
        values.append(curve.values[1:])
        slopes.append(curve.slopes[1:])
    return Curve(np.concatenate(knots), np.concatenate(values), np.concatenate(slopes))
