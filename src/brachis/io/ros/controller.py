"""The points at which a robot's plan is handed to a controller.

A controller joins positions, velocities and accelerations by quintics. Those are the plan's own
cubics if its poses are its knots and its acceleration is continuous. But they miss what happens at
knots between the poses, and overshoot a jump by up to a third of it.

Any other plan is therefore sampled at even ticks h, about a millisecond, and the samples become
the control points of a cubic B-spline. Its positions, velocities and accelerations are averages of
the plan's, so they keep to the same limits, and it lies within a·h²/6 of the plan. From one tick to
the next the quintic is that spline. Ticks are left out wherever the quintic does as well without.
"""

from __future__ import annotations

import math

import numpy as np

from brachis.arrays import Array
from brachis.curve import MOST_STRAY, Curve
from brachis.easing import smootherstep
from brachis.io.bounds import largest, peaks, subdivision, weighted
from brachis.io.ros.message import NANO, along, quintics
from brachis.trajectory import Trajectory

# Shares of a limit that are put down to rounding: of times to nanoseconds, and of numbers.
TIME_ROUNDING, ROUNDING = 1e-5, 1e-7
FADING_TICKS = 128
SHORTEST_TICK = 1e-6  # seconds


def controller_points(plan: Trajectory, curve: Curve) -> tuple[Array, Array]:
    """Times (N,), and the positions, velocities and accelerations (3, N, D) at them."""
    own = np.array([plan.positions, plan.at(plan.times, 1), plan.at(plan.times, 2)])
    if len(plan) < 2:
        return plan.times, own
    breaks = curve.breaks(plan.times[[0, -1]])
    bend = peaks(curve, breaks, 2).max(axis=0)
    rates = plan.body.rate_limits if plan.body else ()
    if _reproduced(plan, breaks, own, rates[1] if rates else bend):
        return plan.times, own

    # A third of the stray is the spline's, and a third goes to meeting the ends. Evenly timed poses
    # fall on ticks.
    rate = min(math.sqrt(bend.max() / (2 * MOST_STRAY)), 1 / SHORTEST_TICK)
    count = math.ceil(max(plan.duration * rate, 2 * FADING_TICKS) / (len(plan) - 1))
    spline = _Spline(plan, count * (len(plan) - 1))
    ticks = np.unique(np.rint((plan.times - plan.times[0]) / spline.tick).astype(np.int64))
    steps, limits = np.array([ticks[:-1], ticks[1:]]), _limits(plan, breaks)
    while (steps := steps[:, steps[1] - steps[0] > 1]).size:
        times, states = spline.states(steps)
        points = quintics((times[1] - times[0])[:, None], states[:, 0], states[:, 1])
        fine = _within(points, times, limits)
        fine[fine] = (
            _strays(plan, breaks, points[:, fine], times[:, fine]).max(axis=1) <= MOST_STRAY
        )
        steps = steps[:, ~fine]
        middles = steps.sum(axis=0) // 2
        ticks, steps = np.r_[ticks, middles], np.c_[[steps[0], middles], [middles, steps[1]]]
    return spline.states(np.sort(ticks))


class _Spline:
    """The B-spline whose control points are a plan's poses at `count` + 1 even ticks."""

    def __init__(self, plan: Trajectory, count: int) -> None:
        self._plan, self._count, self.tick = plan, count, plan.duration / count
        self._end_steps = plan.at(plan.times[[0, -1]], 1) * self.tick
        self._misses = np.zeros((2, len(plan.names)))
        self._misses = self._exactly_at(np.array([0, count]))[0] - plan.positions[[0, -1]]

    def states(self, ticks: Array) -> tuple[Array, Array]:
        """The times of `ticks` (...), rounded to nanoseconds, and the states (3, ..., D) then."""
        position, velocity, acceleration = self._exactly_at(ticks)
        elapsed = _rounded(ticks * self.tick)
        # Over one tick, half a nanosecond's travel would show as acceleration.
        late = (elapsed - ticks * self.tick)[..., None]
        states = np.array(
            [position + late * velocity, velocity + late * acceleration, acceleration]
        )
        for end, tick in ((0, 0), (-1, self._count)):
            states[0, ticks == tick] = self._plan.positions[end]
            states[1, ticks == tick] = self._end_steps[end] / self.tick
        return self._plan.times[0] + elapsed, states

    def _exactly_at(self, ticks: Array) -> tuple[Array, Array, Array]:
        before, here, after = self._controls(np.add.outer([-1, 0, 1], ticks))
        bend = before - 2 * here + after
        return here + bend / 6, (after - before) / (2 * self.tick), bend / self.tick**2

    def _controls(self, ticks: Array) -> Array:
        """Mirrored about the ends, and moved near them so that the spline meets them exactly."""
        inside = self._count - abs(self._count - abs(ticks))
        controls = self._plan.at(self._plan.times[0] + inside * self.tick)
        controls[ticks < 0] -= 2 * self._end_steps[0]
        controls[ticks > self._count] += 2 * self._end_steps[1]
        near = (1 - np.stack([inside, self._count - inside], axis=-1) / FADING_TICKS).clip(0)
        return controls - smootherstep(near) @ self._misses


def _rounded(seconds: Array) -> Array:
    return np.rint(seconds * NANO) / NANO


def _reproduced(plan: Trajectory, breaks: Array, states: Array, scale: Array) -> bool:
    """Whether the quintics through a plan's own poses are its curve, acceleration and all."""
    times = plan.times[0] + _rounded(plan.times - plan.times[0])
    spans, widths = np.array([times[:-1], times[1:]]), np.diff(times)[:, None]
    if not widths.all():
        return False
    points = quintics(widths, states[:, :-1], states[:, 1:])
    exact = np.array([plan.times[:-1], plan.times[1:]])
    bends = 20 * np.diff(points, 2, axis=0) / widths**2
    return bool(
        (_strays(plan, breaks, bends, exact, 2) <= TIME_ROUNDING * scale + ROUNDING).all()
        and (_strays(plan, breaks, points, spans) <= MOST_STRAY).all()
    )


def _strays(
    plan: Trajectory, breaks: Array, points: Array, spans: Array, derivative: int = 0
) -> Array:
    """(N, D), bounds on how far Bézier curves (K, N, D) lie from the plan, or a derivative of it.

    They run during `spans` (2, N), which do not overlap. Those are cut at the curve's `breaks`, so
    that nothing between two knots is missed, however close they are.
    """
    strays = np.zeros(points.shape[1:])
    if not spans.size or (curve := plan.curve) is None:
        return strays
    borders, order = np.union1d(spans, breaks), spans[0].argsort()
    pieces = np.array([borders[:-1], borders[1:]])
    owners = order[np.searchsorted(spans[0, order], pieces[0], side="right") - 1]
    inside = (pieces[0] >= spans[0, owners]) & (pieces[1] <= spans[1, owners])
    # A knot that rounding puts just beside a point leaves a sliver, in which nothing can happen.
    inside &= pieces[1] - pieces[0] > 1 / NANO
    if not inside.any():
        return strays
    owners = owners[inside]
    (first, last), own = spans[:, owners], points[:, owners]

    def miss(times: Array) -> Array:
        return along(own, (times - first) / (last - first)) - plan.at(times, derivative)

    degree = max(curve.degree, 5) - derivative
    np.maximum.at(strays, owners, largest(miss, pieces[:, inside], degree))
    return strays


def _limits(plan: Trajectory, breaks: Array) -> Array:
    """(4, 2, D), the least and greatest position, velocity, acceleration and jerk to keep to."""
    if not (plan.body and plan.body.rate_limits):
        return np.full((4, 2, 1), [[-np.inf], [np.inf]])
    rates, (lower, upper) = np.array(plan.body.rate_limits) * (1 + ROUNDING), plan.body.ranges
    limits = np.stack([[lower - 1e-9, *-rates], [upper + 1e-9, *rates]], axis=1)
    # No choice of points mends a curve that breaks a limit itself.
    moments = (breaks[:-1] + np.outer([1e-6, 0.5, 1 - 1e-6], np.diff(breaks))).ravel()
    for derivative, (low, high) in enumerate(limits[:3]):
        reached = plan.at(moments, derivative)
        low[reached.min(axis=0) < low], high[reached.max(axis=0) > high] = -np.inf, np.inf
    return limits


def _within(points: Array, spans: Array, limits: Array) -> Array:
    """(N,), whether each quintic (6, N, D) keeps to the limits."""
    fine = np.ones(points.shape[1:], bool)
    for degree, (low, high) in zip((5, 4, 3, 2), limits, strict=True):
        hull = weighted(subdivision(degree), points)
        fine &= (hull.min(axis=0) >= low) & (hull.max(axis=0) <= high)
        points = degree * np.diff(points, axis=0) / (spans[1] - spans[0])[:, None]
    return np.all(fine, axis=1)
