"""The fastest timing of a path that a robot's velocity and acceleration limits allow.

Along the path q(s), with x = ṡ², velocity is q'·√x and acceleration is q''·x + q'·s̈. The path is
cut into cells, each with a constant s̈, so that x is linear in s. Acceleration is then a quadratic
in s, which lies between its three Bernstein coefficients, and those are linear in x at the cell's
two ends. Limits on them therefore hold everywhere in the cell, not only at its ends.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.compiled.jit import inner, lean
from brachis.curve import Curve
from brachis.errors import InputError
from brachis.planning.result import Plan
from brachis.trajectory import Trajectory

CELLS = 800
LEAST_CELLS_A_PIECE = 4
# Room for a controller's curve, which would otherwise need far more points to keep to the limits.
USABLE_SHARE = 0.999
# A pause in the path could take no time at all, but times must increase.
MOST_SPEED_UP = 100.0


def retime(trajectory: Trajectory | Plan) -> Trajectory:
    """The same path in the least time, from rest to rest, within its robot's limits.

    The poses and the curve through them stay exactly as they are, so a verified plan stays
    verified. Only the clock changes: poses are no longer evenly timed, pauses shrink to almost
    nothing, and a velocity that the plan was asked to have at some moment is not kept.
    """
    trajectory = trajectory.trajectory if isinstance(trajectory, Plan) else trajectory
    robot, curve = getattr(trajectory, "body", None), getattr(trajectory, "curve", None)
    if not isinstance(robot, Robot):
        raise InputError("retime needs limits, so it takes the trajectory of a Robot.")
    if robot.tree.quaternions:
        raise InputError("A floating robot cannot be retimed: its balance depends on its timing.")
    if curve is None:
        raise InputError(
            "retime takes a plan. A recording turns a corner at every pose, where a robot would "
            "have to stop: smooth it first, with bx.plan(start, goal, body=robot, guess=take)."
        )
    if len(trajectory) < 2:
        return trajectory
    path = replace(curve, clock=None)
    stops = curve.clock.at(trajectory.times)[:, 0] if curve.clock else trajectory.times
    grid, tangents = _cells(path, stops[0], stops[-1])
    limits = robot.velocity_limits, robot.acceleration_limits
    uniform = _fastest_uniform(grid, tangents, *limits)
    if np.isinf(uniform):
        return trajectory

    squares = np.full(len(grid), uniform * MOST_SPEED_UP**2)
    ends = np.abs([tangents[0, 0], tangents[2, -1]]).max(axis=1)
    moving = ends > 1e-12 * np.abs(tangents).max()
    # Where the tangent vanishes, the robot is at rest however fast the clock runs.
    squares[[0, -1]] *= ~moving
    lines = np.empty((len(grid) - 1, 3 * len(robot.names), 2))
    _fastest(grid, tangents, limits[0] * USABLE_SHARE, limits[1] * USABLE_SHARE, lines, squares)
    rates = np.sqrt(squares)
    ticks = np.append(0, np.cumsum(2 * np.diff(grid) / (rates[:-1] + rates[1:])))
    within_limits = curve.clock is None and uniform >= 1 - 1e-9 and not moving.any()
    if within_limits and trajectory.duration <= ticks[-1]:
        return trajectory

    cell = np.searchsorted(grid[1:-1], stops, side="right")
    mean_rates = (rates[cell] + np.sqrt(np.interp(stops, grid, squares))) / 2
    times = ticks[cell] + (stops - grid[cell]) / np.maximum(mean_rates, 1e-300)
    times[-1] = ticks[-1]
    timed = replace(path, clock=Curve(ticks, grid[:, None], rates[:, None]))
    return Trajectory(trajectory.positions, times=times, body=robot, curve=timed)


def _cells(path: Curve, first: float, last: float) -> tuple[Array, Array]:
    """The cells' borders (N + 1,), and the Bernstein coefficients (3, N, D) of q' in each."""
    rounding = 1e-9 * (last - first)
    inside = (path.knots > first + rounding) & (path.knots < last - rounding)
    knots = np.concatenate([[first], path.knots[inside], [last]])
    pieces = len(knots) - 1
    halves = 2 * max(LEAST_CELLS_A_PIECE, CELLS // pieces)
    places = np.interp(np.arange(pieces * halves + 1) / halves, np.arange(pieces + 1), knots)
    slopes = path.at(places, 1)
    before, middle, after = slopes[:-1:2], slopes[1::2], slopes[2::2]
    return places[::2].copy(), np.array([before, 2 * middle - (before + after) / 2, after])


@lean
def _fastest_uniform(
    grid: Array, tangents: Array, velocities: Array, accelerations: Array
) -> float:
    """The largest constant x that the limits allow."""
    load = 0.0
    for cell in range(len(grid) - 1):
        for joint in range(len(velocities)):
            first, middle, last = tangents[:, cell, joint]
            leaving, arriving = middle - first, last - middle
            peak = max(abs(first), abs(last))
            if leaving * arriving < 0:
                peak = max(peak, abs(first + leaving**2 / (leaving - arriving)))
            bend = 2 * max(abs(leaving), abs(arriving)) / (grid[cell + 1] - grid[cell])
            load = max(load, (peak / velocities[joint]) ** 2, bend / accelerations[joint])
    return 1 / load


@lean
def _fastest(
    grid: Array, tangents: Array, velocities: Array, accelerations: Array, lines: Array, x: Array
) -> None:
    """Lower `x` (N + 1,) to the largest values that the limits allow, in two passes."""
    cells = len(grid) - 1
    for cell in range(cells):
        width = grid[cell + 1] - grid[cell]
        _limit_cell(tangents[:, cell], width, velocities, accelerations, lines[cell], x[cell:])
    for cell in range(cells - 1, -1, -1):
        for a, b in lines[cell]:
            if a > 0:
                x[cell] = min(x[cell], (1 + b * x[cell + 1]) / a)
    for cell in range(cells):
        for a, b in lines[cell]:
            if b > 0:
                x[cell + 1] = min(x[cell + 1], (1 + a * x[cell]) / b)


@inner
def _limit_cell(
    tangents: Array, width: float, velocities: Array, accelerations: Array, lines: Array, x: Array
) -> None:
    """Cap x at a cell's ends, and write its other limits as |a·x₀ - b·x₁| ≤ 1 with a, b ≥ 0."""
    cap = np.inf
    for joint in range(len(velocities)):
        first, middle, last = tangents[:, joint]
        # |q'| lies under a line, and v²/q'² above its own tangent at that line's highest point.
        bulge = abs(2 * middle - first - last) / 4
        peak = max(abs(first), abs(last)) + bulge
        if peak > 0:
            most = (velocities[joint] / peak) ** 2
            x[0] = min(x[0], most * (3 - 2 * (abs(first) + bulge) / peak))
            x[1] = min(x[1], most * (3 - 2 * (abs(last) + bulge) / peak))
        leaving, arriving = middle - first, last - middle
        rows = (
            (4 * leaving - first, first),
            (2 * arriving - middle, 2 * leaving + middle),
            (-last, 4 * arriving + last),
        )
        unit = 1 / (2 * width * accelerations[joint])
        for row in range(3):
            before, after = rows[row][0] * unit, rows[row][1] * unit
            # Where a joint turns back, both ends push the same way. A cap on each is then enough.
            if before * after >= 0:
                cap, before, after = min(cap, 1 / abs(before + after)), 0.0, 0.0
            lines[3 * joint + row, 0], lines[3 * joint + row, 1] = abs(before), abs(after)
    # Speeding up within one limit must leave room to slow down within another.
    x[0], x[1] = min(x[0], cap), min(x[1], cap)
    while True:
        floor, ceiling, low, high = 0.0, np.inf, 0, 0
        for row in range(len(lines)):
            a, b = lines[row]
            if b > 0 and (a * x[0] - 1) / b > floor:
                floor, low = (a * x[0] - 1) / b, row
            if b > 0 and (a * x[0] + 1) / b < ceiling:
                ceiling, high = (a * x[0] + 1) / b, row
        if floor <= ceiling:
            return
        (a, b), (c, d) = lines[low], lines[high]
        crossing = (b + d) / (a * d - b * c)
        if not 0 < crossing < x[0]:
            return
        x[0] = crossing
