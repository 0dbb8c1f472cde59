"""Homogeneous frames built from an axis."""

import math

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array


def frame_along(axis: ArrayLike, origin: ArrayLike = (0.0, 0.0, 0.0)) -> Array:
    """A frame (4, 4) at `origin` whose z axis is the unit vector `axis`."""
    x, y, z = np.asarray(axis, float).tolist()
    px, py, pz = np.asarray(origin, float).tolist()
    sign = math.copysign(1.0, z)
    a = -1 / (sign + z)
    return np.array(
        [
            [1 + sign * x * x * a, x * y * a, x, px],
            [sign * x * y * a, sign + y * y * a, y, py],
            [-sign * x, -y, z, pz],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )
