"""`plan`: an initial path, conditioned on every term, timed and verified."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from numpy.typing import ArrayLike

from brachis.bodies.body import Body
from brachis.bodies.robot import Robot
from brachis.collision.scene import Scene, check_scene
from brachis.compiled.clock import TimeUpError
from brachis.compiled.interrupts import interruptible
from brachis.errors import InputError, PlanningError, Reason, warn
from brachis.learning.motion_model import MotionModel
from brachis.planning.context import clips_at_ends
from brachis.planning.failure import recorded
from brachis.planning.problem import Problem, Run, checked_problem
from brachis.planning.refinement import lower_costs
from brachis.planning.relaxation import adopted, relaxed
from brachis.planning.result import Plan
from brachis.planning.robot_state import robot_and_ends
from brachis.planning.search import Solution, find_path
from brachis.planning.task import Task
from brachis.planning.timing import timed, within_duration
from brachis.solvers.edges import lengths_along
from brachis.terms.constraint import Constraint
from brachis.terms.costs import Cost
from brachis.terms.goals import AnyOf
from brachis.terms.legged.constraints import Legged
from brachis.terms.term import Violation
from brachis.trajectory import Trajectory

RELAXED_TRIES, RELAXED_SHARE = 6, 0.4  # of the time limit, so that the real problem keeps most
EXPLAINING = 0.004  # seconds past the limit in which to find what is wrong with the last attempt


@interruptible
def plan(
    start: ArrayLike | Trajectory,
    goal: ArrayLike | Trajectory | Constraint | list[Constraint] | AnyOf,
    *,
    model: MotionModel | None = None,
    body: Body | None = None,
    scene: Scene | None = None,
    constraints: Iterable[Constraint] = (),
    costs: Iterable[Cost] = (),
    guess: ArrayLike | Trajectory | None = None,
    steps: int | None = None,
    duration: float | None = None,
    seed: int = 0,
    time_limit: float = 10.0,
    search: bool = True,
    link: str | None = None,
    variation: int | None = None,
) -> Plan:
    """The motion from `start` to `goal`, verified.

    Args:
        start: A pose (D,), or the name of a robot's state; or a motion to go on from.
        goal: The same, with a motion to arrive in; or link constraints such as `Pose`; or `AnyOf`
            several goals.
        model: What motion looks like, from `learn`. Without one, the plan is short and smooth.
        body: What a pose means. By default, the model's. A robot's plan starts and ends at rest,
            and keeps to its limits and clear of itself.
        scene: Obstacles to keep clear of.
        constraints: What must hold.
        costs: Functions from paths (K, T, D) to costs (K, T), whose sum STOMP lowers.
        guess: A path (T, D) to start from.
        steps: How many evenly timed poses, about 50 by default.
        duration: Seconds. By default the model's, or the least that a robot's limits allow, or 1.
        seed: The same seed gives the same plan, unless `time_limit` cuts the refinement short.
        time_limit: Seconds to search for, not counting compilation.
        search: Whether to turn to a tree search where STOMP stalls.
        link: The robot's link whose position, or position and quaternion_xyzw, the model is of.
        variation: A number that picks another of the motions that the model finds plausible.

    Raises:
        PlanningError: With the reason, the culprit and the best attempt.
    """
    run = Run(seed, time_limit)
    for name, value, kind in (("body", body, Body), ("model", model, MotionModel)):
        if value is not None and not isinstance(value, kind):
            raise InputError(f"{name} must be a {name.title()}, not {value!r}.")
    if model is None and (link, variation) != (None, None):
        raise InputError("`link` and `variation` say how to follow a model: pass model=.")
    body = body or (model.body if model and link is None else None)
    context: tuple[Trajectory | None, Trajectory | None] = None, None
    if isinstance(start, Trajectory) or isinstance(goal, Trajectory):
        body, context = clips_at_ends(start, goal, body, model if link is None else None)
        start = context[0].positions[-1] if context[0] else start
        goal = context[1].positions[0] if context[1] else goal
    if isinstance(body, Robot):
        check_scene(scene)
        body, start, goal = robot_and_ends(body, start, goal, scene.joint_values if scene else {})
    if model and link is not None:
        from brachis.planning.teaching import HandModel

        if body is None:
            raise InputError(f"To guide the link {link!r}, pass its robot as body=.")
        model = HandModel(model, body, link)
    problem = checked_problem(
        start,
        goal,
        model,
        body,
        scene,
        constraints,
        costs,
        guess,
        steps,
        duration,
        search,
        variation,
        context,
    )
    task = None
    try:
        task = _task(problem, run)
        solution = _solve(task)
    except TimeUpError:
        raise recorded(_out_of_time(problem, run, task), problem) from None
    except PlanningError as error:
        recorded(error, problem)
        raise
    assert solution
    (reference, path, _), trajectory = solution.found, timed(task, solution)
    poses, learned = trajectory.positions, reference.learned
    if len(poses) < len(path.basis.knots) or (model and model.is_geodesic and problem.constraints):
        poses = problem.body.normalised(path.at(path.basis.moments(3)))
    model = problem.model
    cost = model.step_costs(poses[None]).sum() if model else lengths_along(poses)[-1]
    novelty = learned.novelty if learned else None
    if learned and learned.caveat:
        warn(learned.caveat)
    return Plan(trajectory, float(cost), solution.origin, solution.history, novelty)


def _task(problem: Problem, run: Run) -> Task:
    if any(isinstance(constraint, Legged) for constraint in problem.constraints):
        from brachis.planning.legged.task import LeggedTask

        # Its last pose is free within one target, so it takes the first that can be reached.
        choices = [problem._replace(targets=[])] * bool(problem.goals)
        choices += [problem._replace(goals=[], targets=[one]) for one in problem.targets]
        for choice in choices[:-1]:
            with suppress(PlanningError):
                return LeggedTask(choice, run)
        return LeggedTask(choices[-1], run)
    return Task(problem, run)


def _solve(task: Task, tries: int | None = None) -> Solution | None:
    problem, run = task.problem, task.run
    if simpler := relaxed(task):
        rough, state = None, run.state.copy()
        with suppress(PlanningError, TimeUpError), run.deadline.shortened(RELAXED_SHARE):
            rough = _solve(_task(simpler, run), RELAXED_TRIES)
        run.state[:], run.latest = state, None
        if rough and (solution := adopted(task, rough)):
            return within_duration(task, solution)
    if not (solution := find_path(task, tries)):
        return None
    solution = within_duration(task, solution)
    if problem.costs or (problem.model and problem.model.is_geodesic):
        limits = task.rate_limits() if problem.duration and not task.is_local else []
        solution = lower_costs(task, solution, [*limits, *task.terms()])
    return solution


def _out_of_time(problem: Problem, run: Run, task: Task | None) -> PlanningError:
    message = f"No plan was found in {run.deadline.seconds:g} s."
    if task is None or run.latest is None:
        return PlanningError(f"{message} Raise time_limit.")
    path, known = run.latest
    run.deadline.extend(EXPLAINING)
    with suppress(TimeUpError):
        known = known or [*islice(filter(None, (term.check(path) for term in task.terms())), 1)]
    violation = known[0] if known else Violation("it could not be proven safe", 0.5)
    message += f" In the best attempt, {violation.message} at {violation.time:.2f} of its duration."
    attempt = problem.trajectory(path, path.duration, min(problem.steps, 200))
    return violation.error(message, Reason.OUT_OF_TIME, attempt)
