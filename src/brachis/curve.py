"""The smooth curve through a plan's poses."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from brachis.arrays import Array

# How far a written plan may stray from its curve as it is played, in each coordinate.
MOST_STRAY = 3e-6  # radians or metres
DWELL = 1e-3  # seconds
SLIVER = 1e-3  # of a piece: on what is left of it, rounding would show in the acceleration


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

    def since(self, time: float) -> Curve:
        """What is left of it after `time`, which becomes time 0."""
        if self.clock:
            clock = self.clock.since(time)
            return replace(self._from(clock.values[0, 0]), clock=clock)
        rest = self._from(time)
        return replace(rest, knots=rest.knots - time)

    def _from(self, parameter: float) -> Curve:
        later = self.knots - SLIVER * np.diff(self.knots, prepend=self.knots[0]) > parameter
        later[-1], first = True, np.array([parameter])
        values = np.vstack([self._along(first, 0), self.values[later]])
        slopes = np.vstack([self._along(first, 1), self.slopes[later]])
        return Curve(np.concatenate([first, self.knots[later]]), values, slopes)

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
        """When a clock, which only rises, comes to each of `levels`."""
        from brachis.compiled.hermite import reaching  # only clocks need the compiler

        return reaching(*map(np.ascontiguousarray, (self.knots, self.values, self.slopes, levels)))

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


def joined(curves: Sequence[Curve], pauses: Sequence[float]) -> Curve:
    """Motions that meet at rest, from time 0, with `pauses` in seconds before, between and after.

    A clock changes its pace in a pause, so between two with clocks that lasts `DWELL` or more.
    """
    paths, clocks = list[Curve](), list[Curve]()
    timed = any(curve.clock for curve in curves)
    paces = [curve.clock.slopes[[0, -1], 0] if curve.clock else np.ones(2) for curve in curves]
    for at, seconds in enumerate(pauses):
        if seconds:
            pose = curves[at - 1].values[-1] if at else curves[0].values[0]
            ends = np.array(
                [
                    paces[at - 1][1] if at else paces[0][0],
                    paces[at][0] if at < len(paces) else paces[-1][1],
                ]
            )
            span = np.array([0, seconds * ends.mean()])
            paths.append(Curve(span, np.array([pose, pose]), np.zeros((2, len(pose)))))
            clocks.append(Curve(np.array([0, seconds]), span[:, None], ends[:, None]))
        for curve in curves[at : at + 1]:
            ends = curve.knots[[0, -1]]
            paths.append(replace(curve, clock=None))
            clocks.append(curve.clock or Curve(ends, ends[:, None], np.ones((2, 1))))
    begun = 0.0
    for at, (path, clock) in enumerate(zip(paths, clocks, strict=True)):
        clocks[at] = replace(clock, values=clock.values + (begun - path.knots[0]))
        begun = clocks[at].values[-1, 0]
    return replace(chained(paths), clock=chained(clocks) if timed else None)


def chained(curves: Sequence[Curve]) -> Curve:
    """Curves without clocks, each of which goes on from the last with the same slope."""
    knots, values, slopes = [np.zeros(1)], [curves[0].values[:1]], [curves[0].slopes[:1]]
    for curve in curves:
        knots.append(curve.knots[1:] + (knots[-1][-1] - curve.knots[0]))
        values.append(curve.values[1:])
        slopes.append(curve.slopes[1:])
    return Curve(np.concatenate(knots), np.concatenate(values), np.concatenate(slopes))
