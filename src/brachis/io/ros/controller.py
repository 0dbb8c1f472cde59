"""The points at which a robot's plan is handed to a controller.

A controller joins positions, velocities and accelerations by quintics. Those are the plan's own
cubics while its acceleration is continuous, but they overshoot a jump by up to a third of it.

A plan with jumps is therefore sampled at even ticks h, about a millisecond, and the samples become
the control points of a cubic B-spline. Its positions, velocities and accelerations are averages of
the plan's, so they keep to the same limits, and it lies within a·h²/6 of the plan. From one tick to
the next the quintic is that spline. Ticks are left out wherever the quintic does as well without.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.curve import Curve
from brachis.trajectory import Trajectory

NANO = 10**9
MOST_STRAY = 2e-6  # radians or metres
PROBES = np.arange(1, 8) / 8
PARTS_BOUNDED = 4
# Shares of a limit that are put down to rounding: of times to nanoseconds, and of numbers.
TIME_ROUNDING, ROUNDING = 1e-5, 1e-7
FADING_TICKS = 128


def controller_points(plan: Trajectory, curve: Curve, robot: Robot) -> tuple[Array, Array]:
    """Times (N,), and the positions, velocities and accelerations (3, N, D) at them."""
    own = np.array([plan.positions, plan.at(plan.times, 1), plan.at(plan.times, 2)])
    if len(plan) < 2 or _reproduced(plan, own, robot):
        return plan.times, own
    knots = (curve.clock or curve).knots
    moments = np.r_[knots, (knots[:-1] + knots[1:]) / 2]
    peaks = np.abs([plan.at(moments, 1), plan.at(moments, 2)]).max(axis=1)
    limits = np.array([robot.velocity_limits, robot.acceleration_limits]) * (1 + ROUNDING)
    limits[peaks > limits] = np.inf  # no choice of points mends a curve that breaks a limit itself

    # Evenly timed poses fall on ticks.
    needed = max(plan.duration * math.sqrt(peaks[1].max() / (3 * MOST_STRAY)), 2 * FADING_TICKS)
    count = math.ceil(needed / (len(plan) - 1)) * (len(plan) - 1)
    spline = _Spline(plan, count)
    ticks = np.unique(np.rint((plan.times - plan.times[0]) / spline.tick).astype(np.int64))
    steps = np.array([ticks[:-1], ticks[1:]])
    while (steps := steps[:, steps[1] - steps[0] > 1]).size:
        times, states = spline.states(steps)
        steps = steps[:, ~_followed(plan, times, states, robot, limits)]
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
        return controls - (near**3 * (10 - 15 * near + 6 * near**2)) @ self._misses


def _rounded(seconds: Array) -> Array:
    return np.rint(seconds * NANO) / NANO


def _reproduced(plan: Trajectory, states: Array, robot: Robot) -> bool:
    """Whether the quintics through a plan's own poses are its curve."""
    widths = np.diff(_rounded(plan.times - plan.times[0]))[:, None]
    points = _bezier(widths, states[:, :-1], states[:, 1:])
    probes = plan.times[:-1] + np.outer(PROBES, np.diff(plan.times))
    bends = _weighted(_basis(3, PROBES), 20 * np.diff(points, 2, axis=0) / widths**2)
    return bool(
        (abs(bends - plan.at(probes, 2)) <= TIME_ROUNDING * robot.acceleration_limits).all()
        and (abs(_weighted(_basis(5, PROBES), points) - plan.at(probes)) <= MOST_STRAY).all()
    )


def _followed(plan: Trajectory, times: Array, states: Array, robot: Robot, limits: Array) -> Array:
    """(N,), whether each quintic between `states` (3, 2, N, D) keeps to curve and limits."""
    widths = (times[1] - times[0])[:, None]
    points = _bezier(widths, states[:, 0], states[:, 1])
    wanted = plan.at(times[0] + PROBES[:, None] * widths.T)
    fine = (abs(_weighted(_basis(5, PROBES), points) - wanted) <= MOST_STRAY).all(axis=0)
    hull = _weighted(_subdivision(5), points)
    fine &= (hull.min(axis=0) >= robot.lower - 1e-9) & (hull.max(axis=0) <= robot.upper + 1e-9)
    for degree, limit in zip((4, 3), limits, strict=True):
        points = (degree + 1) * np.diff(points, axis=0) / widths
        fine &= abs(_weighted(_subdivision(degree), points)).max(axis=0) <= limit
    return fine.all(axis=1)


def _bezier(widths: Array, first: Array, last: Array) -> Array:
    """Bézier points (6, N, D) of the quintics between states (3, N, D), `widths` (N, 1) apart."""
    halves = []
    for (position, velocity, acceleration), step in ((first, widths / 5), (last, -widths / 5)):
        ahead = position + velocity * step
        halves.append([position, ahead, ahead + (velocity + 1.25 * acceleration * step) * step])
    return np.array(halves[0] + halves[1][::-1])


def _weighted(weights: Array, points: Array) -> Array:
    return (weights @ points.reshape(len(points), -1)).reshape(-1, *points.shape[1:])


def _basis(degree: int, fractions: Array) -> Array:
    """Bernstein's polynomials, (len(fractions), degree + 1)."""
    u, k = fractions[:, None], np.arange(degree + 1)
    return u**k * (1 - u) ** (degree - k) * [math.comb(degree, each) for each in k]


@cache
def _subdivision(degree: int) -> Array:
    """From a polynomial's Bézier points to those of its parts, which bound it more tightly."""
    nodes = np.linspace(0, 1, degree + 1)
    parts = [_basis(degree, (part + nodes) / PARTS_BOUNDED) for part in range(PARTS_BOUNDED)]
    return np.concatenate(np.linalg.solve(_basis(degree, nodes), parts))
