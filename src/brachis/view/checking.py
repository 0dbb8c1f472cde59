"""A motion in the scene that is given now, which need not be the one that it was planned in."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from brachis.arrays import as_list
from brachis.bodies.robot import Robot
from brachis.errors import InputError
from brachis.planning.robot_state import in_scene
from brachis.terms.constraint import Constraint
from brachis.view.motions import Fault, Motion

if TYPE_CHECKING:
    from brachis.collision.scene import Scene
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

    faults = []
    for one in check(take, scene=scene, constraints=listed):
        times = np.array([one.time, _end(take, scene, one.time) if one.obstacle else one.time])
        first, last = ((times - take.times[0]) / (take.duration or 1)).clip(0, 1).tolist()
        culprits = one.link, one.obstacle, one.joint, one.constraint
        faults.append(Fault(one.message, first, last, *culprits))
    return faults


def _end(take: Trajectory, scene: Scene | None, onset: float) -> float:
    """When a collision ends. `check` gives the time at which it begins."""
    from brachis.planning.ends import checker_for
    from brachis.planning.sequences.cell import Cell

    body, times = take.body, np.linspace(take.times[0], take.times[-1], FOLLOWED)
    if take.carried and isinstance(body, Robot):
        cell = Cell.of(body, scene).after(take.carried, onset)
        changes = [time for one in take.carried for time in (one.grasped, one.released)]
        times = times[times < min([np.inf, *(time for time in changes if time > onset)])]
        body, scene = cell.robot, cell.scene
    times = times[times > onset]
    assert body
    if not len(times) or not (checker := checker_for(body, scene, poses := take.at(times))):
        return onset
    checker.excuse_base(take.positions[0])
    return float(times[np.cumsum(~checker.colliding(poses)) == 0].max(initial=onset))
