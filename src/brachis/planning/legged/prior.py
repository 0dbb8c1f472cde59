"""The prior over legged motions: smooth, upright, and near the postures of its ends."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from brachis.arrays import Array
from brachis.planning.legged.demand import Rows
from brachis.planning.legged.motion import BASE, Motion

# Standard deviations over a second, of the distance from the mean and of the acceleration.
SHIFT, TURN, JOINT, WRENCH = (0.15, 1.5), (0.015, 0.7), (0.25, 8.0), (0.5, 50.0)
UNIT_GIVE = 1e-4


def prior_rows(motion: Motion, mean: Motion, damping: float) -> Iterator[Rows]:
    """The prior as rows. `damping` adds that many times its precision, centred on `motion`."""
    knots, width = motion.basis.knots, motion.points.shape[1]
    # Two Gauss points a piece integrate the squared acceleration exactly.
    widths = np.diff(knots)[:, None]
    times = (knots[:-1, None] + widths * (0.5 + np.array([-1, 1]) / np.sqrt(12))).ravel()
    weights = np.sqrt(np.repeat(widths, 2, axis=0) / 2 * (1 + damping))
    counts = 3, 4, motion.size - BASE, width - motion.size
    spreads = np.repeat([SHIFT, TURN, JOINT, WRENCH], counts, axis=0)
    states, picks = motion.states(times), np.eye(width)[None, :, None]
    for order, centre, spread in (
        (0, mean.states(times)[:, 0], spreads[:, 0]),
        (2, 0, spreads[:, 1]),
    ):
        wanted = (centre + damping * states[:, order]) / (1 + damping)
        yield Rows(times, states[:, order], picks, wanted, wanted, spread / weights, order)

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
