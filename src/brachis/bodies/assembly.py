"""What all ways of making a robot share."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.kinematics.tree import KinematicTree

DEFAULT_VELOCITY = 1.0
SECONDS_TO_FULL_SPEED = 0.5
MOST_LINKS = 10_000


def neutral_pose(tree: KinematicTree, lower: Array, upper: Array) -> Array:
    """Each coordinate as near to zero as its limits allow, and no turn of a floating joint."""
    pose = np.zeros(tree.size).clip(lower, upper)
    for quaternion in tree.quaternions:
        pose[quaternion] = (0, 0, 0, 1)
    return pose
