"""`follow`: the plan for a `ToolPath`.

    polyline ─▶ guide ─▶ course, and the joints on it ─▶ ramps ─▶ verify

The guide is at first the least motion of the joints. If that fails, it comes from a search.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from brachis.bodies.robot import Robot
from brachis.compiled.clock import TimeUpError
from brachis.errors import InputError, PlanningError, warn
from brachis.planning.end_states import end_rates
from brachis.planning.ends import Poses
from brachis.planning.failure import recorded
from brachis.planning.problem import DEFAULT_STEPS, MOST_NUMBERS, MOST_STEPS, Problem, Run
from brachis.planning.result import Plan
from brachis.planning.task import NONLINEAR
from brachis.planning.tool.course import Course
from brachis.planning.tool.cruise import cruising
from brachis.planning.tool.guides import guide
from brachis.planning.tool.job import Job, Stuck, moved
from brachis.planning.tool.polyline import Polyline
from brachis.planning.tool.timing import Timed, timed
from brachis.planning.tool.tool import POINT, Tool
from brachis.planning.tool.verifying import verify
from brachis.solvers.edges import lengths_along
from brachis.terms.constraint import Constraint
from brachis.terms.legged.constraints import Legged
from brachis.terms.linear import Linear, Prescribed, Via
from brachis.terms.manifold import ConstraintSet
from brachis.terms.motion_limits import limits_of
from brachis.terms.tool_path import ToolPath

SPACING = 0.02  # between stations, as a share of the arm's length
# Each attempt's beam, and how many times as close its stations are.
ATTEMPTS = ((0, 1), (24, 1), (64, 2), (128, 4))
MOST_STATIONS = 200_000


def follow(problem: Problem, goal: ToolPath, run: Run, default_steps: bool = True) -> Plan:
    """From rest at `problem.start`, along `goal`, to rest. The problem's own goal is not used."""
    job, custom = _job(problem, goal, run)
    failures: list[Stuck] = []
    try:
        for attempt, width in _attempts(job, failures, problem.search):
            try:
                course, path, speeds = cruising(attempt, guide(attempt, width))
                verify(attempt, course, motion := timed(attempt, course, path, speeds), custom)
            except Stuck as stuck:
                stuck.is_repeatable = not width
                failures.append(stuck)
                continue
            _say_what_is_slower(job, course, motion)
            most = min(MOST_STEPS, MOST_NUMBERS // path.size)
            steps = min(max(DEFAULT_STEPS, 2 * len(path.basis.knots)), most)
            steps = steps if default_steps else problem.steps
            trajectory = problem.trajectory(motion.path, motion.path.duration, steps)
            trajectory.paced = True
            return Plan(trajectory, float(lengths_along(path.at(path.basis.moments(3)))[-1]))
    except TimeUpError:
        message = f"No plan was found in {run.deadline.seconds:g} s. Raise time_limit."
        if not failures:
            raise PlanningError(message) from None
        error = job.error(max(failures, key=_promise))
        raise error.violation.error(
            f"{message} So far, {error}", PlanningError("").reason
        ) from None
    error = job.error(furthest := max(failures, key=_promise))
    x, y, z = job.line.at(np.array([furthest.place]))[0, :3].tolist()
    targets = [] if goal.relative_to else [(str(error.constraint), (x, y, z))]
    raise recorded(error, problem, *targets)


def _promise(stuck: Stuck) -> tuple[bool, float, float]:
    return stuck.is_certain, stuck.speed * (1 + stuck.is_repeatable), stuck.place


def _attempts(job: Job, failures: list[Stuck], search: bool) -> Iterator[tuple[Job, int]]:
    """A tool whose orientation is free first tries to keep its direction."""
    timed_ones = any(constraint.span != (0, 1) for constraint in job.others)
    attempts = ATTEMPTS[timed_ones:] if search else ATTEMPTS[timed_ones:][:1]
    steady = job._replace(others=[*job.others, job.tool.pointing_as_it_starts()])
    for each, efforts in [(steady, attempts[:2])] * (job.tool.size == POINT) + [(job, attempts)]:
        # How far it got while steady says nothing of what a free tool cannot do.
        failures[:] = [stuck for stuck in failures if stuck.speed]
        for count, (width, closer) in enumerate(efforts):
            yield each._replace(spacing=job.spacing / closer), width
            if failures[-1].is_certain or (count and _agree(failures, job.tool.goal.speed)):
                break


def _agree(failures: list[Stuck], speed: float) -> bool:
    """Two ways that are alike far too fast show that the path is, and a third would be so too."""
    slower, faster = sorted(stuck.speed for stuck in failures[-2:])
    return 0 < faster < min(1.5 * slower, speed / 2)


def _job(problem: Problem, goal: ToolPath, run: Run) -> tuple[Job, list[Constraint]]:
    """The job, and the constraints that bring terms of their own."""
    robot, start = _checked(problem), problem.start
    on_poses = [c for c in problem.constraints if isinstance(c, (*NONLINEAR, Via))]
    manifold = ConstraintSet(on_poses, robot, start, None, run.deadline) if on_poses else None
    if manifold:  # so that only the start is judged by it
        manifold = ConstraintSet([c for c in on_poses if c.span[0] == 0], robot, start)
    poses = Poses(problem, problem.scene, robot.ranges, None, None).checked([start], {}, start)[0]
    if fault := poses._replace(manifold=manifold).faults(start[None], [0.0])[0]:
        raise fault
    tool = Tool(goal, robot, start)
    line = Polyline(tool)
    shares = line.metres / line.metres[-1] if line.metres[-1] else line.places / line.length
    others = [moved(constraint, shares, line.places / line.length) for constraint in on_poses]
    spacing = SPACING * _arm_length(robot, goal)
    if line.length > MOST_STATIONS * spacing:
        raise InputError(f"{goal.label} is {line.metres[-1]:.3g} m long. Are its points in metres?")
    limits = limits_of(robot, problem.speed)
    job = Job(robot, tool, line, others, poses.ranges, poses.checker, limits, spacing, run)
    return job, [c for c in problem.constraints if c not in on_poses]


def _checked(problem: Problem) -> Robot:
    robot = problem.body
    if not isinstance(robot, Robot) or robot.unit_quaternions:
        raise InputError("A ToolPath is for a robot with a fixed base: pass it as body=.")
    given = {"model": problem.model, "costs": problem.costs, "guess": problem.guess}
    for name, value in (given | {"duration": problem.duration}).items():
        if value:
            raise InputError(f"A ToolPath sets the way and the pace, so it takes no {name}.")
    for constraint in problem.constraints:
        locks = isinstance(constraint, Via) and constraint.span == (0, 1)
        if isinstance(constraint, Prescribed | Linear | Legged) and not locks:
            raise InputError(
                f"{constraint.label} cannot be met on a ToolPath, which takes link constraints, "
                "functions, and a Via that locks joints with during=(0, 1)."
            )
    if problem.context[0] and np.abs(end_rates(problem)[0, 0]).max() > 1e-3:
        raise InputError("A ToolPath starts from rest, and this start is moving. Stop it first.")
    return robot


def _arm_length(robot: Robot, goal: ToolPath) -> float:
    """Metres of links from the first joint to the tip; at least 0.25, as for a gantry."""
    links, index, lengths = robot.tree.links, robot.tree.index(goal.link), [0.0]
    beyond = float(np.linalg.norm(goal.offset))
    while index >= 0:
        lengths += [beyond] * int(links[index]["coordinate"] >= 0)
        beyond += float(np.linalg.norm(links[index]["origin"][:3, 3]))
        index = links[index]["parent"]
    return max(*lengths, 0.25)


def _say_what_is_slower(job: Job, course: Course, motion: Timed) -> None:
    line, speed = job.line, job.tool.goal.speed
    # On the way to its first point, the path has not begun.
    begins = np.interp(0, line.numbers, line.places) * (line.numbers[-1] > 0)
    if len(stops := course.stops[course.stops > begins]):
        warn(
            f"{line.label} stops at {len(stops)} of its corners, first {line.where(stops[0])}. "
            "More tolerance or less speed may let it round them; if its points sample a curve, "
            "pass smooth=True."
        )
    starts = np.r_[0, course.stops]
    short = (motion.ramps.speeds < 0.99 * speed) & ~course.turning & (starts >= begins)
    if short.any():
        warn(
            f"{line.label} has no room to get to {speed:g} m/s {line.where(starts[short][0])}, "
            f"and gets to {motion.ramps.speeds[short][0]:.3g} m/s."
        )
