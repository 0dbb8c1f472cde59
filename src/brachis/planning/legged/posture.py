"""Poses in which a floating robot stands."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array
from brachis.bodies.assembly import neutral_pose
from brachis.bodies.robot import Robot
from brachis.bodies.soles import outline, patch
from brachis.errors import InputError, PlanningError, Reason, unknown_name
from brachis.planning.robot_state import require_unmoved
from brachis.terms.legged.stances import Limb, held_in_place
from brachis.terms.manifold import ConstraintSet

BASE = 7  # coordinates of the floating base


def floating_robot(body: object, refusal: str) -> Robot:
    """`body`, if it is a robot whose base floats, comes first in a pose, and is all that does."""
    if not (isinstance(body, Robot) and body.unit_quaternions == (slice(3, BASE),)):
        raise InputError(refusal)
    return body


def standing(
    robot: Robot, feet: Sequence[str], posture: ArrayLike | str | Mapping[str, float] | None = None
) -> Array:
    """A pose (D,) with the soles of `feet` on the plane z = 0.

    Args:
        posture: A pose, the name of a state, or the joints that are not at zero. Only the base's
            height is changed, so it must hold the soles level. Bend the knees, to walk.
    """
    pose = posture_of(robot, {} if posture is None else posture)
    frames = zip(feet, frames_of(robot, pose, feet), strict=True)
    pose[2] -= min(
        (frame @ patch(outline(robot, foot), frame[2, :3])[0])[2, 3] for foot, frame in frames
    )
    return pose


def standing_over(robot: Robot, pose: Array, limbs: Sequence[Limb]) -> Array:
    """`pose`, carried to where the limbs that are planted at the end stand, and fitted to them."""
    planted = [limb for limb in limbs if limb.stances[-1].last == 1]
    before = frames_of(robot, pose, [limb.link for limb in planted])
    poses = carried_along(
        pose, np.stack([before, [limb.stances[-1].frame for limb in planted]], 1)
    )[1:]
    if not ConstraintSet(held_in_place(planted), robot, pose).project(poses, 1.0)[0]:
        raise PlanningError(
            "The feet end too far apart, or too far turned, for the robot to stand on them all.",
            Reason.UNREACHABLE,
            time=1.0,
        )
    return robot.normalised(poses)[0]


def frames_of(robot: Robot, pose: Array, feet: Sequence[str]) -> Array:
    if isinstance(feet, str) or not len(feet):
        raise InputError(f"feet must be a list of links, not {feet!r}.")
    return robot.tree.frames(pose)[[robot.tree.index(foot) for foot in feet]]


def posture_of(robot: Robot, given: ArrayLike | str | Mapping[str, float]) -> Array:
    floating_robot(robot, "Only a robot with a floating base stands: read it with floating=True.")
    if isinstance(given, str):
        way_out = f"Use the robot from robot.at_state({given!r})"
        require_unmoved(robot, robot.unplanned_in(given), f"The state {given!r}", way_out)
        given = robot.states[given]
    elif isinstance(given, Mapping):
        values = dict(zip(robot.names, neutral_pose(robot.tree, *robot.ranges), strict=True))
        for name in given.keys() - values.keys():
            raise unknown_name("joint", name, robot.names)
        given = list((values | dict(given)).values())
    return robot.pose(given, "The pose")


def carried_along(pose: Array, feet: Array) -> Array:
    """(T, D): `pose`, shifted and turned about the vertical as `feet` (F, T, 4, 4) are on average.

    The first of each foot's frames belongs to `pose`.
    """
    turns = feet[..., :3, :3] @ feet[:, :1, :3, :3].mT
    headings = np.arctan2(turns[..., 1, 0] - turns[..., 0, 1], turns[..., 0, 0] + turns[..., 1, 1])
    half = np.exp(0.5j * np.unwrap(headings).mean(axis=0))
    centres, poses = feet[..., :3, 3].mean(axis=0), np.tile(pose, (feet.shape[1], 1))
    offset = pose[:3] - centres[0]
    # A turn about z multiplies x + iy by e^(iθ), and a quaternion's x + iy and w + iz by e^(iθ/2).
    across = complex(*offset[:2]) * half**2
    xy, wz = complex(pose[3], pose[4]) * half, complex(pose[6], pose[5]) * half
    poses[:, :3] = centres + np.c_[across.real, across.imag, np.full(len(poses), offset[2])]
    poses[:, 3:BASE] = np.c_[xy.real, xy.imag, wz.imag, wz.real]
    return poses
