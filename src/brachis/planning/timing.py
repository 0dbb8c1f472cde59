"""Giving a verified path its duration."""

from __future__ import annotations

import numpy as np

from brachis.errors import Reason
from brachis.planning.clocks import fastest, slowed
from brachis.planning.optimiser import optimise
from brachis.planning.search import Solution
from brachis.planning.task import Task
from brachis.spline import Path
from brachis.trajectory import Trajectory

# Rate limits are linear, so the SQP needs no care, but it may need several looks.
CHECKS, REFINEMENTS = 8, 2


def within_duration(task: Task, solution: Solution) -> Solution:
    """`solution`, changed as little as will keep to the rate limits in a given duration."""
    problem, (reference, path, _) = task.problem, solution.found
    if task.is_local or not problem.duration or task.least_duration(path) <= problem.duration:
        return solution
    if _retimed(task, path, problem.duration):
        return solution
    schedule = task.schedule._replace(gain=0.002, iterations=30)
    for _ in range(REFINEMENTS):
        reference = reference._replace(mean=path).on(reference.layout.refined())
        terms = [*task.timing_terms(), *task.terms()]
        found = optimise(task, reference, reference.mean, terms, schedule, CHECKS)
        if not found.violations and task.least_duration(found.path) <= problem.duration:
            return solution._replace(found=found)
    least, quickest = task.least_duration(path), _retimed(task, path, np.inf)
    least = min(least, quickest.duration if quickest else least)
    hurried = Path(path.basis, path.points, path.size, 0.98 * problem.duration)
    violation = next(filter(None, (limit.check(hurried) for limit in task.timing_terms())))
    raise violation.error(
        f"The motion found needs {_rounded_up(least):g} s to keep {violation.joint} within its "
        f"limits, but the duration is {problem.duration:g} s.{_scaled(task)}",
        Reason.DURATION_TOO_SHORT,
        problem.trajectory(path, problem.duration),
    )


def _scaled(task: Task) -> str:
    scaled = task.problem.speed is None and min(task.problem.body.rate_scaling) < 1
    return " The limits file's scaling factors apply; speed=1 lifts them." * scaled


def _rounded_up(seconds: float) -> float:
    """To three digits, so that the figure can be passed as the duration."""
    unit = 10.0 ** (np.floor(np.log10(seconds)) - 2)
    return float(np.ceil(seconds / unit) * unit)


def timed(task: Task, solution: Solution) -> Trajectory:
    problem, (reference, path, _) = task.problem, solution.found
    if task.is_local:
        return problem.trajectory(
            path, path.duration, max(problem.steps_in(path.duration), task.least_steps)
        )
    least, learned = task.least_duration(path), reference.learned
    duration = problem.duration or max(learned.duration if learned else 0, least) or 1.0
    return (duration < least and _retimed(task, path, duration)) or problem.trajectory(
        path, duration
    )


def _retimed(task: Task, path: Path, duration: float) -> Trajectory | None:
    """`path` at an uneven pace in `duration` seconds, if that fits and nothing else minds."""
    problem = task.problem
    if not (problem.is_unpaced and (curve := fastest(path.curve(1.0), (0.0, 1.0), task.limits))):
        return None
    if duration < (least := curve.duration):
        return None
    curve = slowed(curve, duration / least) if duration < np.inf else curve
    return problem.following(curve, duration if duration < np.inf else least, path.points[-1])
