"""Planning a motion with switching contacts: condition, linearise again, verify."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.constraints.constraint import Constraint
from brachis.constraints.function import Function
from brachis.constraints.legged import Balance, Contact
from brachis.constraints.linear import Prescribed
from brachis.constraints.links import LinkConstraint
from brachis.errors import InputError, PlanningError, Reason
from brachis.optimize.edges import lengths_along
from brachis.planning.ends import checked_ends
from brachis.planning.legged.balance import Balancing
from brachis.planning.legged.clearance import Clearing, allowing
from brachis.planning.legged.demand import Demand, Flaw
from brachis.planning.legged.ground import Ground
from brachis.planning.legged.holding import Holding, Limiting, Prescribing
from brachis.planning.legged.motion import BASE, RESTING, Basis, Motion, floats
from brachis.planning.legged.posterior import likeliest_change
from brachis.planning.legged.prior import carried_along, prior_rows
from brachis.planning.legged.stances import basis_for, held_poses, limbs_of
from brachis.planning.legged.swings import Swinging, eased
from brachis.planning.request import Request
from brachis.planning.result import Plan
from brachis.trajectory import Trajectory
from brachis.world.scene import Scene

LONGEST = 600.0  # seconds
LEAST_RATE = 200  # poses a second, so that a servo may go straight from each to the next
PROBES_A_PIECE = 8
MOST_ITERATIONS = 30
# Rows begin soft, so that they do not bind hard to a poor linearisation.
SOFTNESS = (30.0, 30.0, 10.0, 3.0)
TRUST = 0.4  # the most that a coordinate changes in one iteration
NEARLY_SETTLED = 0.05


def plan_legged(
    request: Request, goal: Any, scene: Scene | None, guess: Any, costs: Sequence[Any]
) -> Plan:
    """The plan for a request with `Legged` constraints, verified."""
    from threadpoolctl import threadpool_limits

    robot, duration = _checked(request, goal, scene, guess, costs)
    given = request.constraints
    balances = [c for c in given if isinstance(c, Balance)] or [Balance()]
    ends = np.array([request.start, request.pose(goal, "goal")])
    limbs = limbs_of(robot, [c for c in given if isinstance(c, Contact)], ends, duration)
    ground = Ground(scene or Scene(), limbs)
    others = [c for c in given if isinstance(c, LinkConstraint | Function)]
    request.nonlinear = request.constraint_set([*held_poses(limbs, duration), *others])
    excused = [ground.allowed(moment * duration, duration) for moment in (0, *request.keys, 1)]
    ends = checked_ends(request, goal, allowing(ground.scene, frozenset().union(*excused)))
    ground.check_support()

    basis = basis_for(limbs, duration)
    swings = [Swinging(robot, limb, ground, ends, basis) for limb in limbs]
    mean = _mean(basis, swings, ends)
    shaping: list[Demand] = [
        Holding(request.nonlinear, basis),
        *(Prescribing(c, request.names, basis) for c in given if isinstance(c, Prescribed)),
        Limiting(robot, request.limits, basis),
        *swings,
    ]
    physical = [
        *(Balancing(robot, limbs, balance, basis) for balance in balances),
        Clearing(robot, ground, ends, basis, request.deadline),
    ]
    # The band is too narrow for threads to repay their start.
    with threadpool_limits(1):
        motion, flaw = _settle(request, mean, shaping, physical)

    curve = motion.curve()
    times = np.linspace(0, duration, max(request.steps, round(LEAST_RATE * duration) + 1))
    poses = robot.normalised(curve.at(times))
    trajectory = Trajectory(poses, times=times, body=robot, curve=curve)
    if flaw:
        raise PlanningError(
            f"No motion was found for these contacts. In the best attempt, at "
            f"{flaw.times[0]:.3g} s, {flaw.message}.",
            flaw.reason,
            time=float(flaw.times[0] / duration),
            attempt=trajectory,
            **flaw.culprit,
        )
    return Plan(trajectory, float(lengths_along(poses)[-1]))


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
    if scene is not None and not isinstance(scene, Scene):
        raise InputError(f"scene must be a bx.Scene, not a {type(scene).__name__}.")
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


def _mean(basis: Basis, swings: Sequence[Swinging], ends: Array) -> Motion:
    """The start, carried along by the feet as it blends into the goal."""
    start, goal = ends
    times = basis.centres
    feet = [s.route(times, lifted=False) for s in swings if s.limb.stances[0].sole[2, 2] > 0.7]
    poses = carried_along(start, np.array(feet)) if feet else np.tile(start, (len(times), 1))
    if poses[-1, 3:BASE] @ goal[3:BASE] < 0:
        goal[3:BASE] *= -1
    poses += eased(times / times[-1])[:, None] * (goal - poses[-1])
    poses[:RESTING], poses[-RESTING:] = start, goal
    return Motion(basis, np.pad(poses, ((0, 0), (0, 6 * (len(swings) - 1)))), len(start))


def _settle(
    request: Request, mean: Motion, shaping: list[Demand], physical: list[Demand]
) -> tuple[Motion, Flaw | None]:
    """A motion that meets every demand, or else the last one tried and what is wrong with it."""
    motion = Motion(mean.basis, mean.points.copy(), mean.size)
    poses, probes = motion.points[:, : motion.size], mean.basis.times(PROBES_A_PIECE)
    damping, stride = 0.0, np.inf
    for iteration in range(MOST_ITERATIONS):
        softness = SOFTNESS[iteration] if iteration < len(SOFTNESS) else 1.0
        demands = shaping + physical if iteration else shaping
        rows = list(chain(*(demand.rows(motion, softness) for demand in demands)))
        change = likeliest_change(motion, chain(prior_rows(motion, mean, damping), rows))
        before, stride = stride, np.abs(change[:, : motion.size]).max()
        motion.points[:] += change * min(1, TRUST / (stride + 1e-12))
        poses.clip(*request.limits, out=poses)
        if request.deadline.passed():
            return motion, Flaw(probes[:1], "time ran out", Reason.OUT_OF_TIME)
        if softness > 1:
            continue
        if stride > 0.7 * before:
            damping = 3 * damping + 1
        if stride < NEARLY_SETTLED or iteration == MOST_ITERATIONS - 1:
            flaws = [(demand, flaw) for demand in demands if (flaw := demand.flaw(motion, probes))]
            if not flaws:
                return motion, None
            for demand, flaw in flaws:
                demand.insist(flaw)
    return motion, flaws[0][1]
