"""Carrying an arm's demonstration over at its hand, where its shape is, and not at its joints."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.spline import Path

STEPS = 4
LEVER = 0.3  # metres that a radian of the hand's turn counts as
DAMPING = 0.05  # metres a radian: near a singularity the hand gives way, and the joints stay calm


def with_hand_carried(
    arm: Body, shown: Array, bent: Array, at: Array, keys: Array, bend: Callable[..., Array]
) -> Array:
    """`bent` (T, D), corrected so that the arm's last link keeps the shape that it has in `shown`.

    Any body but one chain of joints is left as it is.

    Args:
        keys: (K, D), which `bent` passes at the fractions `at` (K,).
        bend: Takes a motion, the matrix that measures it, `at` and keys, and moves it onto them.
    """
    tree = arm.tree
    carried = (name for name in arm.point_names[::-1] if tree.jacobian(keys[0], name).any(0).all())
    if arm.unit_quaternions or (hand := next(carried, None)) is None:
        return bent
    link = tree.index(hand)
    places, turns = _split(tree.frames_of(shown, link))
    wanted, facing = _split(tree.frames_of(keys, link))
    twists = facing * _split(tree.frames_of(Path.through(shown).at(at), link))[1].inv()
    path = bend(np.c_[places, 0 * places], np.eye(3, 6), at, np.c_[wanted, twists.as_rotvec()])
    aims, poses = Rotation.from_rotvec(path[:, 3:]) * turns, bent.copy()
    weights = np.repeat([1, LEVER], 3)
    for _ in range(STEPS):
        places, turns = _split(tree.frames_of(poses, link))
        misses = weights * np.c_[path[:, :3] - places, (aims * turns.inv()).as_rotvec()]
        jacobians = weights[:, None] * tree.jacobian(poses, hand)
        normal = jacobians @ jacobians.mT + DAMPING**2 * np.eye(6)
        poses += (jacobians.mT @ np.linalg.solve(normal, misses[..., None]))[..., 0]
    return poses


def _split(frames: Array) -> tuple[Array, Rotation]:
    return frames[:, :3, 3], Rotation.from_matrix(frames[:, :3, :3])
