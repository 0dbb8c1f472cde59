"""From a checked problem to a verified path, and from that to a `Plan`."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice

import numpy as np

from brachis.bodies.skeleton import Skeleton
from brachis.compiled.clock import TimeUpError
from brachis.errors import InputError, PlanningError, Reason, warn
from brachis.planning.ends import checker_for
from brachis.planning.lead_in import led_back
from brachis.planning.plain import is_plain, plain_path
from brachis.planning.problem import Problem, Run
from brachis.planning.refinement import lower_costs
from brachis.planning.relaxation import adopted, relaxed
from brachis.planning.result import Plan
from brachis.planning.search import Solution, find_path
from brachis.planning.task import Task
from brachis.planning.timing import timed, within_duration
from brachis.solvers.edges import lengths_along
from brachis.spline import Path
from brachis.terms.character.root_path import RootPath
from brachis.terms.legged.constraints import Legged
from brachis.terms.limits import most_outside
from brachis.terms.motion_limits import limits_of
from brachis.terms.term import Violation
from brachis.trajectory import Trajectory

RELAXED_TRIES, RELAXED_SHARE = 6, 0.4  # of the time limit, so that the real problem keeps most
EXPLAINING = 0.004  # seconds past the limit in which to find what is wrong with the last attempt


def planned(problem: Problem, run: Run) -> Plan:
    """Tries until time runs out."""
    if found := _at_once(problem, run):
        return found
    task = task_for(problem, run)
    solution = solve(task)
    assert solution
    return finished(task, solution)


def _at_once(problem: Problem, run: Run) -> Plan | None:
    """The plan for a plain query with free ends, without the cost of making a task."""
    body, one_goal = problem.body, len(problem.goals) == 1 and not problem.targets
    if not (one_goal and is_plain(problem)) or problem.duration or problem.costs:
        return None
    ends = np.array([problem.start, *problem.goals])
    checker = checker_for(body, problem.scene, ends)
    if not checker or most_outside(ends, *body.ranges) or True in checker.unfit_ends(ends).tolist():
        return None
    if not (found := plain_path(problem, checker, ends, body.ranges, run)):
        return None
    path, origin = found
    motion = problem.trajectory(path, limits_of(body, problem.speed).least_duration(path) or 1.0)
    return Plan(motion, _cost(problem, path, motion), origin)


def task_for(problem: Problem, run: Run, kind: type[Task] = Task) -> Task:
    """Raises a `PlanningError` if an end or a key is at fault."""
    if any(isinstance(constraint, Legged) for constraint in problem.constraints):
        from brachis.planning.legged.task import LeggedTask

        # Its last pose is free within one target, so it takes the first that can be reached.
        choices = [problem._replace(targets=[])] * bool(problem.goals)
        choices += [problem._replace(goals=[], targets=[one]) for one in problem.targets]
        for choice in choices[:-1]:
            with suppress(PlanningError):
                return LeggedTask(choice, run)
        return LeggedTask(choices[-1], run)
    if isinstance(problem.body, Skeleton) and problem.model:
        from brachis.planning.character.choice import character_task

        if task := character_task(problem, run):
            return task
    if any(isinstance(constraint, RootPath) for constraint in problem.constraints):
        raise InputError(
            "RootPath is for a skeleton, with a model whose recordings show it stepping."
        )
    try:
        return kind(problem, run)
    except PlanningError as error:
        if error.reason == Reason.START_BREAKS_CONSTRAINT and (led := led_back(problem)):
            return kind(led, run)
        raise


def solve(task: Task, tries: int | None = None) -> Solution | None:
    """A verified path that fits any given duration; or None after so many `tries`."""
    problem, run, task.run.task = task.problem, task.run, task
    if simpler := relaxed(task):
        rough, state = None, run.state.copy()
        with suppress(PlanningError, TimeUpError), run.deadline.shortened(RELAXED_SHARE):
            rough = solve(task_for(simpler, run, type(task)), RELAXED_TRIES)
        run.state[:], run.latest, run.task = state, None, task
        if rough and (solution := adopted(task, rough)):
            return within_duration(task, solution)
    if not (solution := find_path(task, tries)):
        return None
    solution = within_duration(task, solution)
    if problem.costs or (problem.model and problem.model.is_geodesic):
        limits = task.timing_terms() if problem.duration and not task.is_local else []
        solution = lower_costs(task, solution, [*limits, *task.terms()])
    return solution


def out_of_time(problem: Problem, run: Run) -> PlanningError:
    """The error, with what is wrong with the best attempt."""
    task = run.task
    message = f"No plan was found in {run.deadline.seconds:g} s."
    if task is None or run.latest is None:
        return PlanningError(f"{message} Raise time_limit.")
    path, known = run.latest
    run.deadline.extend(EXPLAINING)
    with suppress(TimeUpError):
        known = known or [*islice(filter(None, (term.check(path) for term in task.terms())), 1)]
    violation = known[0] if known else Violation("it could not be proven safe", 0.5)
    message += f" In the best attempt, {violation.message} at {violation.time:.2f} of its duration."
    attempt = task.problem.trajectory(path, path.duration, min(problem.steps, 200))
    return violation.error(message, Reason.OUT_OF_TIME, attempt)


def finished(task: Task, solution: Solution, trajectory: Trajectory | None = None) -> Plan:
    """The plan. `trajectory` is the solution's path, if that has been timed already."""
    problem, (reference, path, _) = task.problem, solution.found
    trajectory = trajectory or timed(task, solution)
    learned = reference.learned
    if learned and learned.caveat:
        warn(learned.caveat)
    cost, novelty = _cost(problem, path, trajectory), learned.novelty if learned else None
    return Plan(trajectory, cost, solution.origin, solution.history, novelty)


def _cost(problem: Problem, path: Path, trajectory: Trajectory) -> float:
    poses, model = trajectory.positions, problem.model
    if len(poses) < len(path.basis.knots) or (model and model.is_geodesic and problem.constraints):
        poses = problem.body.normalised(path.at(path.basis.moments(3)))
    return float(model.step_costs(poses[None]).sum() if model else lengths_along(poses)[-1])
