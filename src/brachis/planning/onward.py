"""Ways on from a moving state that need no search."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from brachis.arrays import Array
from brachis.curve import Curve
from brachis.planning.result import Plan
from brachis.planning.task import Task
from brachis.solvers.edges import lengths_along
from brachis.solvers.pace_cells import STILL
from brachis.solvers.profiles import direct
from brachis.spline import Basis, Path
from brachis.terms.curve_states import states_at
from brachis.terms.motion_limits import TICK, Limits, limits_of
from brachis.terms.term import Violation

USABLE = np.array([0.999, 0.998, 0.96])[:, None]  # of each rate's limit
SLOWER = (1.0, 1.1, 1.25, 1.5, 2.0, 3.0)  # times the least duration, where efforts forbid that
SAME_POSE, ARRIVED = 1e-9, 1e-7  # radians, and seconds before the end


def widened(limits: Limits, rates: Array) -> Limits:
    """Limits that admit the ends, which may be faster than the speed that is asked for."""
    widened, (velocities, accelerations) = limits.rates.copy(), np.abs(rates).swapaxes(0, 1)
    rising = rates[:, 0] * rates[:, 1] * [[1], [-1]] > 0
    peaks = velocities + rising * accelerations**2 / (2 * usable_rates(limits)[2])
    needed = np.array([peaks, accelerations]).max(axis=1) * 1.001
    full = np.maximum(limits.full[:2], np.abs(rates).max(axis=0))
    widened[:2] = np.maximum(widened[:2], np.minimum(needed, full))
    return limits._replace(rates=widened)


def asked_limits(task: Task) -> Limits:
    return limits_of(task.problem.body, task.problem.speed)


def usable_rates(limits: Limits) -> Array:
    rates = limits.rates * USABLE
    rates[2] = np.where(np.isinf(rates[2]), rates[1] / TICK, rates[2])
    return rates


def plan_of(task: Task, curve: Curve, duration: float, goal: Array, origin: str) -> Plan:
    trajectory = task.problem.following(curve, duration, goal)
    return Plan(trajectory, float(lengths_along(trajectory.positions)[-1]), origin)


def _fault(task: Task, path: Path) -> Violation | None:
    task.run.latest = task.run.latest or (path, [])
    return next(filter(None, (term.check(path) for term in task.terms())), None)


def carrying_on(task: Task) -> Plan | None:
    """What is left of the running motion, if it ends on the goal and is still valid."""
    before = task.problem.context[0]
    assert before and before.curve
    curve, now = before.curve, before.times[-1]
    times = np.array([now, curve.end])
    pose, velocity, _ = states_at(curve, times)[:, 1]
    misses = np.abs(task.ends[1:] - pose).max(axis=1)
    if misses.min() > SAME_POSE or np.abs(velocity).max() > STILL:
        return None
    if now > curve.end - ARRIVED:
        still = Path.through(np.array([task.ends[0], task.ends[0]]))
        return plan_of(task, still.curve(TICK), TICK, task.ends[1 + misses.argmin()], "given")
    first, last = states_at(curve.clock, times)[0, :, 0] if curve.clock else times
    inside = (curve.knots > first + 1e-9 * (last - first)) & (
        curve.knots < last - 1e-9 * (last - first)
    )
    if not curve.slopes[inside].any(axis=1).all():  # it stops on the way, for reasons of its own
        return None
    basis = Basis(np.concatenate([[0], (curve.knots[inside] - first) / (last - first), [1]]))
    shape, middles = replace(curve, clock=None), basis.moments(2)[1::2]

    def poses(moments: Array) -> Array:
        return states_at(shape, first + moments * (last - first))[0]

    path = Path(basis, basis.fit(poses), len(pose))
    if np.abs(path.at(middles) - poses(middles)).max() > SAME_POSE:  # it is not one spline
        return None
    if _fault(task, path) or task.limits.violations(curve, *times):
        return None
    return plan_of(task, curve.since(now), curve.end - now, task.ends[1 + misses.argmin()], "given")


def end_states(task: Task, rates: Array, goal: Array) -> Array:
    return np.concatenate([[[task.ends[0]], [goal]], rates], axis=1)


def direct_path(
    task: Task, rates: Array, goal: Array, duration: float | None, faults: list[Violation]
) -> Path | None:
    """Each joint's own profile, if that is valid. If not, `faults` gets the reason."""
    states, usable, least = end_states(task, rates, goal), usable_rates(asked_limits(task)), 0.0
    for factor in SLOWER[:1] if duration else SLOWER:
        if not (path := direct(states, usable, duration or factor * least)):
            continue
        if fault := _fault(task, path):
            faults.append(fault)
            return None
        if not (found := task.limits.violations(path.curve(path.duration), 0, path.duration)):
            return path
        least, faults[:] = least or path.duration, found
    return None
