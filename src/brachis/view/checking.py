"""A motion in the scene that is given now, which need not be the one that it was planned in."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from brachis.arrays import as_list
from brachis.errors import InputError
from brachis.planning.robot_state import in_scene
from brachis.terms.constraint import Constraint
from brachis.terms.legged.constraints import Balance
from brachis.view.motions import Fault, Motion

if TYPE_CHECKING:
    from brachis.collision.scene import Scene
    from brachis.terms.term import Violation
    from brachis.trajectory import Trajectory

FOLLOWED = 600  # poses at which collisions are followed to their ends


def checked(
    motion: Motion, scene: Scene | None, constraints: Sequence[Constraint] | None
) -> Motion:
    """The motion with its `constraints`, what the scene has it hold, and its `violations`.

    A failure that says where it goes wrong is left at that, so that nothing hides its reason.
    """
    listed = tuple(as_list(() if constraints is None else constraints))
    for one in listed:
        if not isinstance(one, Constraint):
            raise InputError(f"constraints must be such as bx.Via or bx.Upright, not {one!r}.")
    motion = replace(motion, constraints=listed)
    take, failure = motion.take, motion.failure
    if scene and (body := take.body) and body.is_solid:
        take, robot = copy(take), in_scene(body, scene.joint_values)
        take.body = robot
        motion = replace(motion, take=take)
    if motion.faults or not (take.body and (scene or listed or (failure and take.body.is_solid))):
        return motion
    # An attempt of two poses only shows a pose that was refused. Nothing moved between them.
    refused = failure is not None and len(take) == 2
    try:
        faults = _faults(take[1:] if refused else take, scene, () if refused else listed)
    except InputError as error:
        return replace(motion, notes=(f"Not checked. {error}",))
    if refused:  # in the order in which the planner refuses
        faults.sort(key=lambda fault: fault.joint is None)
        faults = [fault._replace(first=1.0, last=1.0) for fault in faults]
    return replace(motion, violations=tuple(faults))


def _faults(take: Trajectory, scene: Scene | None, listed: Sequence[Constraint]) -> list[Fault]:
    from brachis.planning.checks.check import check
    from brachis.planning.ends import checker_for

    assert take.body
    asked = [one for one in listed if not isinstance(one, Balance)]  # which needs the forces
    found = check(take, scene=scene, constraints=asked)
    shares, colliding = np.linspace(0, 1, FOLLOWED), np.zeros(FOLLOWED, bool)
    if any(violation.obstacle for violation in found):
        poses = take.at(take.times[0] + shares * take.duration)
        if checker := checker_for(take.body, scene, poses):
            checker.excuse_base(poses[0])
            colliding = checker.colliding(poses)

    def lasting(one: Violation) -> Fault:
        """`check` gives the time at which a collision begins."""
        first = last = min((one.time - take.times[0]) / (take.duration or 1), 1.0)
        if one.obstacle:
            later = shares > first
            inside = shares[later][np.cumsum(~colliding[later]) == 0]
            last = inside[-1] if len(inside) else first
        return Fault(one.message, first, last, one.link, one.obstacle, one.joint, one.constraint)

    return list(map(lasting, found))
