"""Which way is up, and where a performer stands and faces."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from brachis.arrays import Array

LEVEL, NOISE = 0.03, 0.002  # of the body's size: drifts that any floor, and any marker, may have
FLOOR_QUANTILES = (0.05, 0.5)  # of the lowest point's height, which agree if there is a floor
CLEARLY = 2.5  # how much steadier a downward axis must be before it is believed
# Of the body's size: where the lowest point is on a floor at zero, and how far a body that only
# stands near that floor, or the middle of one that lies on it, may be from it.
ON_FLOOR, NEAR_FLOOR, LYING = (-0.005, 0.06), 0.2, 0.13
ALIGNMENTS = 4  # of the poses to their mean, which by then has settled


def upright_axes(recordings: Sequence[Array]) -> Array:
    """The rotation (3, 3) whose last row is the up axis of recordings of points (T, P, 3).

    Up is the axis along which the body is long, and whose lowest point keeps meeting one level.
    A body that lies down looks the same, so a floor at zero that bears it out counts for more.
    """
    extents = np.mean([np.ptp(points, axis=1).mean(axis=0) for points in recordings], axis=0)
    size = extents.max()
    lowest = [np.hstack([points.min(axis=1), -points.max(axis=1)]) for points in recordings]
    levels = np.array([np.quantile(low, FLOOR_QUANTILES, axis=0) for low in lowest]) / size
    drift = np.ptp(levels, axis=1).mean(axis=0).reshape(2, 3)
    axis = int((extents**2 / (drift.min(axis=0) + LEVEL)).argmax())
    floors = levels[..., :3].reshape(-1, 3)
    if abs(floors[:, axis]).max() > NEAR_FLOOR:
        middles = np.mean([np.median(points[::8], axis=(0, 1)) for points in recordings], axis=0)
        borne = (middles < LYING * size) | (drift[:, axis].min() > CLEARLY * (drift[0] + LEVEL / 3))
        borne &= ((floors > ON_FLOOR[0]) & (floors < ON_FLOOR[1])).all(axis=0)
        if borne.any():
            axis = int((borne * extents).argmax())
        elif drift[0, axis] > CLEARLY * (drift[1, axis] + NOISE):
            return np.roll(np.eye(3), 2 - axis, axis=0) * [[1.0], [-1.0], [-1.0]]
    return np.roll(np.eye(3), 2 - axis, axis=0)


def centred(points: Array) -> Array:
    """Points (..., P, 3) about each pose's centroid."""
    return points - points.mean(axis=-2, keepdims=True)


def level(points: Array) -> Array:
    """The horizontal part of upright points (..., 3), as complex numbers."""
    return points[..., 0] + 1j * points[..., 1]


def turning(angles: Array | float) -> Array:
    """Matrices (..., 3, 3) that turn upright row vectors about the vertical."""
    turns = np.zeros((*np.shape(angles), 3, 3))
    turns[..., 0, 0] = turns[..., 1, 1] = np.cos(angles)
    turns[..., 0, 1], turns[..., 1, 0], turns[..., 2, 2] = np.sin(angles), -np.sin(angles), 1
    return turns


def facing(points: Array, template: Array) -> Array:
    """The turns (..., 3, 3) that best lay points (..., P, 3) on a centred template (P, 3)."""
    return turning(np.angle(level(points).conj() @ level(template)))


def mean_pose(poses: Array) -> Array:
    """The mean (P, 3) of upright poses (N, P, 3), each centred and turned to face one way."""
    poses = centred(poses)
    template = poses[0]
    for _ in range(ALIGNMENTS):
        template = (poses @ facing(poses, template)).mean(axis=0)
    return template
