"""The prior over legged motions: smooth, upright, and near the postures of its ends."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from brachis.arrays import Array
from brachis.planning.legged.demand import Rows
from brachis.planning.legged.motion import BASE, Motion
from brachis.planning.legged.stances import haste

# Standard deviations over a second, of the distance from the mean and of the acceleration.
SHIFT, TURN, WRENCH = (0.15, 1.5), (0.015, 0.7), (0.5, 50.0)
LIMB_JOINT, OTHER_JOINT = (0.25, 8.0), (0.06, 4.0)
JERK_SECONDS = 0.04  # over which an acceleration is likely to change
UNIT_GIVE = 1e-4


class Prior:
    """About `mean`. The joints that are `bearing` (D,) lead to a limb, and so are the freest."""

    def __init__(self, mean: Motion, bearing: Array) -> None:
        self.mean, knots = mean, mean.basis.knots
        # Two Gauss points a piece integrate the squared acceleration exactly.
        widths = np.diff(knots)[:, None]
        self._times = (knots[:-1, None] + widths * (0.5 + np.array([-1, 1]) / np.sqrt(12))).ravel()
        spreads = np.tile(WRENCH, (mean.points.shape[1], 1))
        spreads[: mean.size] = np.where(bearing[:, None], LIMB_JOINT, OTHER_JOINT)
        spreads[:3], spreads[3:BASE] = SHIFT, TURN
        scale = np.sqrt(2 / np.repeat(widths, 2, axis=0))
        bends = spreads[:, 1] * scale * haste(mean.basis, self._times) ** 1.5
        self._terms = (
            (0, mean.states(self._times)[:, 0], spreads[:, 0] * scale),
            (2, 0.0, bends),
            (3, 0.0, bends / JERK_SECONDS),
        )

    def rows(self, motion: Motion, damping: float) -> Iterator[Rows]:
        """`damping` adds that many times the prior's precision, centred on `motion`."""
        times, knots = self._times, motion.basis.knots
        states, picks = motion.states(times), np.eye(motion.points.shape[1])[None, :, None]
        for order, centre, spread in self._terms:
            wanted = (centre + damping * states[:, order]) / (1 + damping)
            give = spread / np.sqrt(1 + damping)
            yield Rows(times, states[:, order], picks, wanted, wanted, give, order)

        turns = motion.poses(knots)[:, :BASE] * (np.arange(BASE) >= 3)
        lengths = np.linalg.norm(turns, axis=1, keepdims=True)
        yield Rows(knots, lengths, (turns / lengths)[:, None, None], 1, 1, UNIT_GIVE)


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
