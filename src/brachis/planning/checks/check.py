"""`check`: all that is wrong with a motion."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from brachis.arrays import as_list
from brachis.bodies.body import Body, Coordinates
from brachis.bodies.robot import Robot
from brachis.collision.scene import Scene
from brachis.compiled.interrupts import interruptible
from brachis.errors import InputError
from brachis.matching import embodied
from brachis.planning.checks.collisions import collisions
from brachis.planning.checks.conditions import constraint_violations
from brachis.planning.checks.limits import range_violations, rate_violations
from brachis.planning.checks.motion import Motion
from brachis.planning.ends import checker_for
from brachis.planning.result import Plan
from brachis.planning.robot_state import standing_in
from brachis.terms.constraint import Constraint
from brachis.terms.legged.constraints import Balance, Contact
from brachis.terms.term import Violation
from brachis.trajectory import Trajectory


@interruptible
def check(
    trajectory: Trajectory | Plan,
    *,
    body: Body | None = None,
    scene: Scene | None = None,
    constraints: Iterable[Constraint] = (),
) -> list[Violation]:
    """What is wrong with a motion, earliest first. An empty list means that it is valid.

    Collisions and ranges are proven over the whole motion: on its curve, or else on straight
    lines between its poses. Rates and efforts are held to the limits that the robot's files state.
    Times are in seconds, on the trajectory's own clock. A collision has the time at which it
    begins, and anything else that at which it is worst.

    Args:
        body: Whose motion it is. By default, the trajectory's own. Joints are matched by name.
        scene: Obstacles, which need not be those that it was planned among.
        constraints: What must hold. `at` and `during` are shares of this trajectory's duration.
    """
    take = trajectory.trajectory if isinstance(trajectory, Plan) else trajectory
    if not isinstance(take, Trajectory):
        raise InputError(
            f"check takes a bx.Trajectory, not a {type(take).__name__}. "
            "Make one with bx.Trajectory(poses, times=times), or bx.read(file)."
        )
    listed = as_list(constraints)
    for constraint in listed:
        if not isinstance(constraint, Constraint):
            raise InputError(f"{constraint!r} is not a constraint, such as bx.Via or bx.Upright.")
    if isinstance(body, Body) and body is not take.body:
        take = embodied(take, body, "The trajectory")
        body = take.body
    if (body := body or take.body) is None and (scene is not None or not listed):
        raise InputError("The trajectory does not say whose motion it is: pass its robot as body=.")
    body = standing_in(body or Coordinates(take.names), scene, None)[0]
    if take.carried and isinstance(body, Robot):
        found = _in_phases(take, body, scene, listed)
    else:
        found = _violations(_motion(take, body), scene, listed)
    return sorted(found, key=lambda one: one.time)


def _in_phases(
    take: Trajectory, robot: Robot, scene: Scene | None, listed: list[Constraint]
) -> Iterator[Violation]:
    """From one grasp or release to the next. A constraint on an object holds while it is held."""
    from brachis.planning.sequences.cell import Cell

    objects = {one.shape.name for one in take.carried}
    loaded = [
        c for c in listed if objects & {getattr(c, key, None) for key in ("link", "relative_to")}
    ]
    yield from constraint_violations(_motion(take, robot), [c for c in listed if c not in loaded])
    for cell, first, last in Cell.of(robot, scene).phases(take):
        times = np.unique(take.times.clip(first, last))
        part = Trajectory(take.at(times), times=times, body=cell.robot, curve=take.curve)
        absent = objects - set(cell.robot.held)
        held = [
            c for c in loaded if not absent & {getattr(c, key) for key in ("link", "relative_to")}
        ]
        yield from _violations(_motion(part, cell.robot), cell.scene, held)


def _motion(take: Trajectory, body: Body) -> Motion:
    if not np.isfinite(take.positions).all():
        frame, column = np.argwhere(~np.isfinite(take.positions))[0]
        raise InputError(
            f"The trajectory has no value for {take.names[column]} in frame {frame}, so it cannot "
            "be checked. Fill its gaps first."
        )
    if len(take) == 1:
        take = Trajectory(take.positions[[0, 0]], times=take.times + np.array([0, 1e-3]), body=body)
    return Motion(take, body)


def _violations(
    motion: Motion, scene: Scene | None, listed: list[Constraint]
) -> Iterator[Violation]:
    body, contacts = motion.body, [c for c in listed if isinstance(c, Contact)]
    yield from constraint_violations(motion, listed)
    if not contacts and any(isinstance(constraint, Balance) for constraint in listed):
        raise InputError("Balance needs something to stand on: add bx.Contact(foot) constraints.")
    if isinstance(body, Robot):
        yield from range_violations(motion, body)
        yield from rate_violations(motion, body)
    if contacts or (scene and scene.shapes and body.unit_quaternions == (slice(3, 7),)):
        from brachis.planning.checks import legs
        from brachis.planning.legged.posture import floating_robot

        robot = floating_robot(body, "Contacts are for a robot that was read with floating=True.")
        if contacts and not robot.masses.sum() > 0:
            raise InputError(f"{robot} has no mass, so it cannot be balanced.")
        if contacts:
            yield from legs.with_contacts(motion, robot, scene or Scene(), listed)
        elif scene:
            yield from legs.without_contacts(motion, robot, scene)
    elif checker := checker_for(body, scene, motion.take.positions):
        yield from collisions(motion, motion.path, checker, 0.0, 1.0)
