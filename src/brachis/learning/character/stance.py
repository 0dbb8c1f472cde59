"""Where a performer stands and faces."""

from __future__ import annotations

import math

import numpy as np

from brachis.arrays import Array

ALIGNMENTS = 4  # of the poses to their mean, which by then has settled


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


def mixed(matrix: Array, points: Array) -> Array:
    """matrix (N, M) @ points (..., M, A), as one large product. Many narrow ones are slow."""
    *frames, count, axes = points.shape
    rows = points.mT.reshape(math.prod(frames) * axes, count) @ matrix.T
    return rows.reshape(*frames, axes, len(matrix)).mT
