"""From a journey's points to a skeleton's poses."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.kinematics.forward import FIXED
from brachis.learning.spaces.characters import SkeletonCharacter

FREE, STIFFEST = 0.6, 200.0  # an axis with a range of fewer radians is stiffer, up to so many times


def turning_joint(space: SkeletonCharacter) -> int | None:
    """Which of the skeleton's `rotations` turns the whole body, if it can also go anywhere."""
    joint, balls = space.rig.joints[0], [turns.joint for turns in space.body.rotations]
    while joint >= 0 and joint not in balls:
        joint = space.body.joints[joint].parent
    return balls.index(joint) if joint >= 0 and len(space.rig.travel) == 3 else None


def moved(space: SkeletonCharacter, poses: Array, angles: Array, shifts: Array) -> Array:
    """Poses (T, D), turned about their roots by `angles` (T,), and shifted by `shifts` (T, 3)."""
    body, ball, travel = space.body, turning_joint(space), space.rig.travel
    assert ball is not None
    links, columns, root = body.tree.links, body.rotation_columns[ball], space.rig.joints[0]
    pivot = np.flatnonzero((links["coordinate"] == columns[0]) & (links["kind"] != FIXED))[0]
    unturned = poses.copy()
    unturned[:, columns] = 0
    up = space.upright[2] @ body.tree.frames(unturned)[:, pivot, :3, :3]
    turns, half = body.quaternions(poses), angles[:, None] / 2
    (vector, scalar), axis = np.split(turns[:, ball], [3], axis=1), np.sin(half) * up
    turns[:, ball] = np.hstack(
        [
            np.cos(half) * vector + scalar * axis + np.cross(axis, vector),
            np.cos(half) * scalar - np.vecdot(axis, vector)[:, None],
        ]
    )
    turned = poses.copy()
    turned[:, columns] = body.with_quaternions(poses, turns)[:, columns]
    lacking = body.points(poses)[:, root] + shifts - body.points(turned)[:, root]
    slopes = body.tree.jacobian(turned, body.point_names[root])[:, :3, travel]
    turned[:, travel] += np.linalg.solve(slopes, lacking[..., None])[..., 0]
    return turned


def carried_between(space: SkeletonCharacter, ends: Array, headings: Array) -> Array:
    """Poses (T, D) that go evenly between `ends` (2, D), as seen from a carrier that turns."""
    count, still = len(headings), np.zeros((len(headings), 3))
    level = moved(space, ends, -headings[[0, -1]], still[:2])
    poses = moved(space, space.ik.slerp(level, np.linspace(0, 1, count)), headings, still)
    poses[[0, -1]] = ends
    return poses


def posed(
    space: SkeletonCharacter, motion: Array, weights: Array, prior: Array, limits: Array
) -> Array:
    """The poses (T, D) that follow points (T, P, 3) as the model sees them.

    `prior` (T, D) has the ends, and settles what the points leave open.
    """
    stiffer, recorded = np.ones(prior.shape[1]), space.turn_ranges
    if recorded:  # so that a knee which the rig gives three axes bends about one, as recorded
        stiffer = ((FREE / (recorded.upper - recorded.lower + 1e-9)) ** 2).clip(1, STIFFEST)
        stiffer[space.body.rotation_columns[turning_joint(space)]] = 1
    return space.ik.followed(space.world(motion), weights, prior, limits, stiffer)
