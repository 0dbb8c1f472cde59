"""`clearance`: how much room a body has."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, finite, numbers
from brachis.bodies.body import Body
from brachis.bodies.robot import Robot
from brachis.collision.scene import Scene
from brachis.compiled.interrupts import interruptible
from brachis.errors import InputError
from brachis.matching import embodied
from brachis.planning.ends import checker_for
from brachis.planning.robot_state import standing_in
from brachis.trajectory import Trajectory

POSES_AT_ONCE = 2048  # so that Ctrl-C is seen


@interruptible
def clearance(
    robot: Body, poses: ArrayLike | Trajectory | str, *, scene: Scene | None = None
) -> Array:
    """Metres (N,) from the robot to the nearest obstacle, or between two of its own links.

    Where they overlap it is negative: about minus the depth. It is infinite if nothing could
    collide. Pairs that may touch do not count, nor does what a fixed base rests on. The scene's
    margin is not taken off.

    Args:
        poses: (N, D), or a trajectory, with what it carries. One pose (D,), or a state's name,
            gives one number.
    """
    if isinstance(poses, Trajectory) and isinstance(robot, Body):
        poses = embodied(poses, robot, "The trajectory")
        if poses.carried and isinstance(poses.body, Robot):
            return _while_carrying(poses, standing_in(poses.body, scene, None)[0], scene)
        robot, poses = poses.body or robot, poses.positions
    body, values, _ = standing_in(robot, scene, poses)
    shape = numbers(values, "poses").shape
    values = finite(values, "poses", (*(None,) * (len(shape) - 1), len(body.names)))
    flat = values.reshape(-1, len(body.names))
    if any((flat[:, part] == 0).all(axis=1).any() for part in body.unit_quaternions):
        raise InputError("The base's quaternion in poses must not be zero.")
    least = np.full(len(flat), np.inf)
    if len(flat) and (checker := checker_for(body, scene, flat)):
        checker.excuse_base(flat[0])
        for first in range(0, len(flat), POSES_AT_ONCE):
            part = slice(first, first + POSES_AT_ONCE)
            least[part] = checker.clearances(body.normalised(flat[part]))
    return least.reshape(shape[:-1])[()]


def _while_carrying(take: Trajectory, robot: Robot, scene: Scene | None) -> Array:
    from brachis.planning.sequences.cell import Cell

    least = np.empty(len(take))
    for cell, first, last in Cell.of(robot, scene).phases(take):
        rows = (take.times >= first) & (take.times <= last)
        least[rows] = clearance(cell.robot, take.positions[rows], scene=cell.scene)
    return least
