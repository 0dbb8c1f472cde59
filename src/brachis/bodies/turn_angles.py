"""How far a skeleton's joints are turned from a pose, whatever their Euler order or wraps."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.bodies.skeleton import Skeleton
from brachis.kinematics.euler import wrapped
from brachis.kinematics.quaternions import inverse, product


def turn_angles(skeleton: Skeleton, poses: Array, middle: Array) -> Array:
    """(T, D) radians from `middle` (D,) or (T, D) to `poses` (T, D), and zero for positions.

    A ball joint's three columns hold its rotation vector, in its own frame.
    """
    angles = wrapped(poses - middle) * skeleton.is_angle
    turns = product(inverse(skeleton.quaternions(middle)), skeleton.quaternions(poses))
    vector, scalar = turns[..., :3], turns[..., 3:]
    size = np.linalg.norm(vector, axis=-1, keepdims=True) + 1e-300
    vector *= np.copysign(2 * np.arctan2(size, abs(scalar)) / size, scalar)
    angles[:, skeleton.rotation_columns] = np.take_along_axis(
        vector, skeleton.rotation_axes[None], 2
    )
    return angles


def turned_to(skeleton: Skeleton, poses: Array, middle: Array, angles: Array) -> Array:
    """`poses` (T, D) with the ball joints at these `turn_angles` (T, D) from `middle` (D,)."""
    order = skeleton.rotation_axes.argsort(axis=1)
    vector = angles[:, np.take_along_axis(skeleton.rotation_columns, order, 1)] / 2
    half = np.linalg.norm(vector, axis=-1, keepdims=True)
    turns = np.concatenate([vector * np.sinc(half / np.pi), np.cos(half)], axis=-1)
    return skeleton.with_quaternions(poses, product(skeleton.quaternions(middle), turns))
