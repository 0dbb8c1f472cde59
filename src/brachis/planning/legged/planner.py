"""Planning a motion with switching contacts."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from brachis.bodies.robot import Robot
from brachis.collision.scene import Scene, check_scene
from brachis.errors import InputError, PlanningError, Reason
from brachis.planning.legged.demand import Flaw
from brachis.planning.legged.motion import Motion, floats
from brachis.planning.legged.settling import settle
from brachis.planning.legged.task import Task
from brachis.planning.request import Request
from brachis.planning.result import Plan
from brachis.solvers.edges import lengths_along
from brachis.terms.constraint import Constraint
from brachis.terms.function import Function
from brachis.terms.legged import Balance, Contact
from brachis.terms.linear import Prescribed
from brachis.terms.links import LinkConstraint
from brachis.trajectory import Trajectory

LONGEST = 300.0  # seconds
LEAST_RATE = 200  # poses a second, so that a servo may go straight from each to the next
YIELDING = 0.03  # a firmness at which a demand gives way to all the others
TIERS = (
    (Reason.UNREACHABLE, "The robot cannot reach its contacts and keep to its constraints"),
    (Reason.UNREACHABLE, "No way past was found with these contacts"),
    (Reason.DURATION_TOO_SHORT, "The joints are too slow for this timing"),
    (Reason.UNBALANCED, "No balanced motion was found with these contacts and this timing"),
)


def plan_legged(
    request: Request, goal: Any, scene: Scene | None, guess: Any, costs: Sequence[Any]
) -> Plan:
    """The plan for a request with `Legged` constraints, verified."""
    from threadpoolctl import threadpool_limits

    task = Task(request, *_checked(request, goal, scene, guess, costs), goal, scene or Scene())
    # The band is too narrow for threads to repay their start.
    with threadpool_limits(1):
        # A near miss may only mean that the curve cannot bend sharply enough.
        for fineness in (1, 2):
            prior, tiers = task.posed(fineness)
            motion, flaws = settle(request, prior, list(chain(*tiers)))
            if not flaws:
                trajectory = _sampled(task, motion)
                return Plan(trajectory, float(lengths_along(trajectory.positions)[-1]))
            if any(flaw.hopeless for flaw in flaws):
                break
        raise _explained(task, motion, flaws)


def _sampled(task: Task, motion: Motion) -> Trajectory:
    steps = max(task.request.steps, round(LEAST_RATE * task.duration) + 1)
    curve, times = motion.curve(), np.linspace(0, task.duration, steps)
    poses = task.robot.normalised(curve.at(times))
    return Trajectory(poses, times=times, body=task.robot, curve=curve)


def _explained(task: Task, motion: Motion, flaws: list[Flaw]) -> PlanningError:
    """Blame the first tier of demands that cannot be added to those before it.

    In a failed motion, the strain shows in every demand. So the tier at fault is made to give way,
    and where it then fails is the culprit.
    """

    def attempt(count: int, firmness: float) -> tuple[Motion, list[Flaw]]:
        prior, tiers = task.posed(1)
        for demand in tiers[count - 1]:
            demand.firmness = firmness
        return settle(task.request, prior, list(chain(*tiers[:count])), insist=firmness == 1)

    count = 1
    while count < len(TIERS) and not (found := attempt(count, 1.0))[1]:
        count += 1
    tried, flaws = found if count < len(TIERS) else (motion, flaws)
    if count > 1 and (yielded := attempt(count, YIELDING))[1]:
        tried, flaws = yielded
    if task.request.deadline.passed():
        return PlanningError(
            f"No motion was found in {task.request.deadline.seconds:g} s. Raise time_limit.",
            attempt=_sampled(task, motion),
        )
    (reason, summary), flaw = TIERS[count - 1], flaws[0 if count == 1 else -1]
    return PlanningError(
        f"{summary}: at {flaw.times[0]:.3g} s, {flaw.message}.",
        reason,
        time=float(flaw.times[0] / task.duration),
        attempt=_sampled(task, tried),
        **flaw.culprit,
    )


def _checked(
    request: Request, goal: Any, scene: Any, guess: Any, costs: Sequence[Any]
) -> tuple[Robot, float]:
    robot, duration = request.robot, request.duration
    if robot is None or not floats(robot):
        raise InputError(
            "Contacts and balance are for a robot with one floating base: read it with "
            "floating=True. To hold a link of a fixed robot still, use bx.Pose(link, during=...)."
        )
    if not robot.masses.sum() > 0:
        raise InputError(f"{robot} has no mass, so it cannot be balanced.")
    if duration is None or duration > LONGEST:
        raise InputError(f"Balance depends on timing: give a duration, of at most {LONGEST:g} s.")
    if not any(isinstance(constraint, Contact) for constraint in request.constraints):
        raise InputError("Balance needs something to stand on: add bx.Contact(foot) constraints.")
    check_scene(scene)
    known = Contact | Balance | LinkConstraint | Function | Prescribed
    refused = [c.label for c in request.constraints if not isinstance(c, known)]
    refused += ["a model"] * bool(request.model) + ["costs"] * bool(costs)
    refused += ["a guess"] * (guess is not None)
    if isinstance(goal[0] if isinstance(goal, list | tuple) and goal else goal, Constraint):
        refused.append("a goal in task space")
    if refused:
        raise InputError(
            f"A plan with contacts cannot take {' or '.join(refused)}. Shape it with link "
            "constraints, bx.Via or bx.Function."
        )
    return robot, duration
