"""Which way is up, and where a performer stands and faces."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from brachis.arrays import Array

LEVEL, NOISE = 0.03, 0.002  # of the body's size: drifts that any floor, and any marker, may have
CLEARLY = 2.5  # how much steadier a downward axis must be before it is believed


def upright_axes(recordings: Sequence[Array]) -> Array:
    """The rotation (3, 3) whose last row is the up axis of recordings of points (T, P, 3).

    Up is the axis along which the body is long, and whose lowest point keeps meeting one level.
    """
    extents = np.mean([np.ptp(points, axis=1).mean(axis=0) for points in recordings], axis=0)
    lowest = [np.hstack([points.min(axis=1), -points.max(axis=1)]) for points in recordings]
    drift = np.mean([np.ptp(np.quantile(low, (0.05, 0.5), axis=0), axis=0) for low in lowest], 0)
    drift = drift.reshape(2, 3) / extents.max()
    axis = int((extents**2 / (drift.min(axis=0) + LEVEL)).argmax())
    downward = drift[0, axis] > CLEARLY * (drift[1, axis] + NOISE)
    axes = np.roll(np.eye(3), 2 - axis, axis=0)
    return axes * [[1.0], [-1.0], [-1.0]] if downward else axes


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
    for _ in range(4):
        template = (poses @ facing(poses, template)).mean(axis=0)
    return template
