"""Plans that go on from a motion, or arrive in one.

A robot tries four ways, the quickest to find first: what is left of the running motion; each
joint's direct profile; a search that begins with the start's rates; and braking to a stop first.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import TimeUpError
from brachis.curve import DWELL, joined
from brachis.errors import PlanningError, Reason
from brachis.planning.end_states import continuing, end_rates
from brachis.planning.ends import Poses
from brachis.planning.knots import Layout
from brachis.planning.lead_in import led_back
from brachis.planning.onward import (
    asked_limits,
    carrying_on,
    direct_path,
    end_states,
    plan_of,
    usable_rates,
    widened,
)
from brachis.planning.problem import Problem, Run
from brachis.planning.result import Plan
from brachis.planning.retiming import retimed
from brachis.planning.search import find_path
from brachis.planning.solving import finished, planned, solve, task_for
from brachis.planning.task import Task
from brachis.solvers.profiles import direct, stop
from brachis.terms.constraint import Constraint
from brachis.terms.legged.constraints import Legged
from brachis.terms.motion_limits import TICK
from brachis.terms.term import Violation

BRAKING = (0.9, 0.6, 0.3)  # shares of the accelerations, in case efforts forbid the first
STRETCHES = (1.2, 2.0, 4.0)  # times the direct motion's duration, for one that must go round
TRIES, TIME_SHARE = 4, 0.2  # of a search at each of those


class _Onward(Task):
    """Where the running motion ends is the first pose to try for a goal in task space."""

    def goals(self, poses: Poses, last: Array) -> Array:
        curve = self.problem.context[0].curve if self.problem.context[0] else None
        return super().goals(poses, curve.at(np.array([curve.end]))[0] if curve else last)


class _Turning(Task):
    """A detour builds up more slowly than from rest, as the robot must turn into it at speed."""

    ramp = 0.2

    def layout(self, *arguments: Any) -> Layout:
        """A short piece at each end lets the acceleration change at once."""
        layout, (_, most, jerk) = super().layout(*arguments), self.limits.rates
        first = max((most / jerk).max(), 2 * TICK) / (self.problem.duration or 1.0)
        return layout.cut_at(np.array([first, 1 - first])) if first < 0.01 else layout


def replan(problem: Problem, run: Run) -> Plan:
    """For a problem with `context`."""
    body, (before, after) = problem.body, problem.context
    if problem.model and not body.rests:  # the model reads the clips themselves
        return planned(problem, run)
    rates = end_rates(problem)
    ends = (bool(before and len(before) > 1), bool(after and len(after) > 1))
    ends = (bool(rates[0].any()), bool(rates[1].any())) if body.rests else ends
    plain = body.rests and problem.is_unpaced and not problem.model and problem.guess is None
    may_carry_on = plain and before and before.curve and not (ends[1] or problem.duration)
    if may_carry_on and not ends[0] and (found := carrying_on(task_for(problem, run, _Onward))):
        return found
    if not (any(ends) and body.rests) or any(isinstance(c, Legged) for c in problem.constraints):
        return planned(problem.also(continuing(rates, ends)), run)
    if before and not before.curve:  # estimated rates are not along the constraints
        problem = led_back(problem) or problem
    task = run.task = task_for(problem, run, _Onward)
    task.limits = widened(task.limits, rates)
    faults = list[Violation]()
    if plain:
        if may_carry_on and (found := carrying_on(task)):
            return found
        for goal in task.ends[1:]:
            if path := direct_path(task, rates, goal, problem.duration, faults):
                return plan_of(task, path.curve(path.duration), path.duration, goal, "line")
    error = None
    for attempt in _searches(task, rates, continuing(rates, ends)):
        try:
            with (
                suppress(TimeUpError),
                run.deadline.shortened(1 if problem.duration else TIME_SHARE),
            ):
                if found := _searched(task, attempt):
                    return found
        except PlanningError as failure:
            error = failure
        run.deadline.check()
    if problem.duration or not ends[0] or not problem.is_unpaced:
        raise error or PlanningError("No motion was found that meets those of the ends.")
    return _after_stopping(task, rates)


def _searches(task: Task, rates: Array, given: list[Constraint]) -> Iterator[Problem]:
    """The problem with the ends' rates among its constraints, at one duration after another."""
    problem = task.problem.also(given)._replace(goals=list(task.ends[1:]), targets=[])
    if problem.duration:
        yield problem
        return
    usable, states = usable_rates(asked_limits(task)), end_states(task, rates, task.ends[1])
    quickest, braking = direct(states, usable), max(stop(each, usable)[1].max() for each in states)
    least = max(quickest.duration if quickest else 0, 2 * braking)
    if problem.model:
        # A velocity tells the model that the motion is under way, and so how much of it is left.
        first, last = (each[0] if each[0].any() else None for each in rates)
        learned = problem.model.between(
            task.ends[:2], velocities=(first, last), deadline=task.run.deadline
        )
        least = max(least, learned.duration / STRETCHES[0])
    for stretch in STRETCHES:
        yield problem._replace(duration=stretch * least)


def _searched(task: Task, attempt: Problem) -> Plan | None:
    problem, own = task.problem, _Turning(attempt, task.run)
    own.limits = task.limits
    if problem.duration or problem.model or not problem.is_unpaced:
        solution = solve(own, None if problem.duration else TRIES)
        return solution and finished(own, solution)
    if not (solution := find_path(own, TRIES)):
        return None
    path = solution.found.path
    curve = retimed(path.curve(path.duration), 0, path.duration, asked_limits(task), (True, True))
    if not curve:
        return None
    return finished(own, solution, own.problem.following(curve, curve.duration, path.points[-1]))


def _after_stopping(task: Task, rates: Array) -> Plan:
    """Brake, and plan on from rest."""
    problem, faults, usable = task.problem, list[Violation](), usable_rates(task.limits)
    state, at_rest = end_states(task, rates, task.ends[1])[0], rates * [[[1]], [[0]]]
    for share in BRAKING:
        resting = stop(state, usable * [[1], [share], [1]])[0]
        if braking := direct_path(task, at_rest, resting, None, faults):
            break
    else:
        cause = faults[0] if faults else Violation("it cannot keep to its limits", 0.0)
        message = f"The start moves too fast to turn away or to stop: in braking, {cause.message}."
        reason = Reason.START_IN_COLLISION if cause.obstacle else Reason.START_OUTSIDE_LIMITS
        raise cause.error(message, reason)
    onward = problem._replace(start=resting, context=(None, problem.context[1]))
    found = replan(onward, task.run)
    rest = found.trajectory
    assert rest.curve
    curve = joined([braking.curve(braking.duration), rest.curve], [0, DWELL, 0])
    return plan_of(task, curve, curve.duration, rest.positions[-1], found.guess)
