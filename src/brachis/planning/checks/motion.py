"""Any trajectory as a `Path`, which is what the terms' checks take."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.curve import Curve
from brachis.spline import PIECE, SPAN, Basis, Path
from brachis.terms.term import Violation
from brachis.trajectory import Trajectory

BEZIER = np.array([[1, 0, 0, 0], [-3, 3, 0, 0], [3, -6, 3, 0], [-1, 3, -3, 1]])
SLIVER = 1e-11  # of the whole: a knot this near an end is left out
LONGEST_TURN = 0.05  # radians over which Euler angles that go straight are as good as a SLERP
CUBICS_A_BREAK = 4  # to follow a curve with a clock by time


class Segments(Basis):
    """Cubic Bézier segments between `borders` (N + 1,), which need not join smoothly.

    Each has four control points of its own, so three pieces of no width lie between two segments.
    """

    def __init__(self, borders: Array) -> None:
        self.knots = np.repeat(borders, SPAN)[SPAN - 1 : 1 - SPAN]
        self.count, self._moments = len(self.knots) + 2, {1: self.knots}
        self.pieces = np.zeros(len(self.knots) - 1, PIECE)
        self.pieces["first"], self.pieces["width"] = self.knots[:-1], np.diff(self.knots)
        self.pieces["blend"][::SPAN] = BEZIER
        for skipped in range(1, SPAN):
            self.pieces["blend"][skipped::SPAN, 0, SPAN - 1 - skipped] = 1


class Motion:
    """A trajectory of `body`, with at least two poses. Without a curve it goes straight.

    Attributes:
        path: Exactly where it goes. Its moments are shares of the duration, unless it has a clock.
    """

    def __init__(self, take: Trajectory, body: Body) -> None:
        self.take, self.body, self.curve = take, body, take.curve
        self.first, self.last = take.times[[0, -1]].tolist()
        self.clock = self.curve.clock if self.curve else None
        if self.curve:
            shape = replace(self.curve, clock=None)
            self._span = self._parameters(take.times[[0, -1]])
            self.path = self._following(shape, _cut(shape.knots, *self._span))
        else:
            self._span = take.times[[0, -1]]
            self.path = self._straight()

    @cached_property
    def timed(self) -> Path:
        """As `path`, with moments that are always shares of the duration."""
        if not (self.curve and self.clock):
            return self.path
        breaks = _cut(self.curve.breaks(self.take.times[[0, -1]]), self.first, self.last)
        places = np.arange(CUBICS_A_BREAK * (len(breaks) - 1) + 1) / CUBICS_A_BREAK
        return self._following(self.curve, np.interp(places, np.arange(len(breaks)), breaks))

    @cached_property
    def smooth(self) -> Curve:
        """Its curve; or else a cubic spline through its poses, for their likely rates."""
        if self.curve:
            return self.curve
        from scipy.interpolate import CubicSpline

        times, poses = self.take.times, self.take.positions
        return Curve(times, poses, CubicSpline(times, poses)(times, 1))

    def seconds_at(self, moment: float, path: Path | None = None) -> float:
        """The first time at which it reaches a moment of `path`, by default its own."""
        if self.clock is None or path not in (None, self.path):
            return self.first + float(moment) * (self.last - self.first)
        place = self._span[0] + moment * (self._span[1] - self._span[0])
        seconds = self.clock.reaching(np.array([place]))[0] if moment > 0 else self.first
        return float(np.clip(seconds, self.first, self.last))

    def in_seconds(self, violation: Violation, path: Path | None = None) -> Violation:
        time, amount = self.seconds_at(violation.time, path), float(violation.amount)
        return replace(violation, time=time, amount=amount, moments=(), coarse=False)

    def _parameters(self, times: Array) -> Array:
        return self.clock.at(times)[:, 0] if self.clock else times

    def _following(self, curve: Curve, borders: Array) -> Path:
        values, steps = curve.at(borders), np.diff(borders)[:, None] / 3
        slopes, first, last = curve.at(borders, 1), values[:-1], values[1:]
        return self._path(
            borders, first, first + slopes[:-1] * steps, last - slopes[1:] * steps, last
        )

    def _straight(self) -> Path:
        take, body, times = self.take, self.body, self.take.times
        poses = take.positions
        if angles := [column for turns in body.turns for column in turns.columns]:
            changes = np.abs(body.equivalents(poses[1:], poses[:-1]) - poses[:-1])[:, angles]
            counts = np.r_[0, np.ceil(changes.max(axis=1) / LONGEST_TURN).clip(1, 64).cumsum()]
            times = np.interp(np.arange(counts[-1] + 1), counts, times)
            poses = take.at(times)
        first, last = poses[:-1], body.equivalents(poses[1:], poses[:-1])
        third = (last - first) / 3
        return self._path(times, first, first + third, last - third, last)

    def _path(self, borders: Array, *controls: Array) -> Path:
        points, extent = np.stack(controls, axis=1), borders[-1] - borders[0]
        basis = Segments((borders - borders[0]) / extent if extent else np.array([0.0, 1.0]))
        size = points.shape[2]
        return Path(basis, points.reshape(-1, size), size, self.last - self.first)


def _cut(knots: Array, first: float, last: float) -> Array:
    sliver = SLIVER * (last - first)
    return np.r_[first, knots[(knots > first + sliver) & (knots < last - sliver)], last]
