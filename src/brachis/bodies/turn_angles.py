"""How far a skeleton's joints are turned from a pose, whatever their Euler order or wraps."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.bodies.skeleton import Skeleton
from brachis.kinematics.euler import wrapped


def turn_angles(skeleton: Skeleton, poses: Array, middle: Array) -> Array:
    """(T, D) radians from the pose `middle` (D,) to `poses` (T, D), and zero for positions.

    A ball joint's three columns hold its rotation vector, in its own frame.
    """
    angles = wrapped(poses - middle) * skeleton.is_angle
    own, base = skeleton.quaternions(poses), skeleton.quaternions(middle)
    scalar = np.vecdot(own, base)[..., None]
    vector = base[:, 3:] * own[..., :3] - own[..., 3:] * base[:, :3]
    vector -= np.cross(base[:, :3], own[..., :3])
    size = np.linalg.norm(vector, axis=-1, keepdims=True) + 1e-300
    vector *= np.copysign(2 * np.arctan2(size, abs(scalar)) / size, scalar)
    angles[:, skeleton.rotation_columns] = np.take_along_axis(
        vector, skeleton.rotation_axes[None], 2
    )
    return angles
