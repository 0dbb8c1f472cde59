"""Ways from 0 to 1, as `shares` go from 0 to 1. Beyond those, they hold."""

import numpy as np

from brachis.arrays import Array


def smoothstep(shares: Array) -> Array:
    """With no slope at either end."""
    u = np.clip(shares, 0, 1)
    return u * u * (3 - 2 * u)


def smootherstep(shares: Array) -> Array:
    """With no slope or curvature at either end: the way of least jerk."""
    u = np.clip(shares, 0, 1)
    return u**3 * (10 - u * (15 - 6 * u))
