"""The room that a path aims to leave. An end or a key may all but touch, so it grows from them."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.hermite import piece_at
from brachis.compiled.jit import inline

MARGIN_PER_RADIAN = 0.05


@inline
def margin_at(anchors: Array, fixed: Array, moment: float, pose: Array) -> float:
    """The most margin to ask of `pose` (D,), by the poses `fixed` at the anchors on either side."""
    before, least = piece_at(anchors, moment), np.inf
    for anchor in range(before, before + 2):
        square = 0.0
        for d in range(len(pose)):
            square += (pose[d] - fixed[anchor, d]) ** 2
        least = min(least, square)
    return MARGIN_PER_RADIAN * np.sqrt(least)
