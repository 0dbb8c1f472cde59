"""Batched algebra of unit quaternions (x, y, z, w), with no compiled code."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array

IDENTITY = np.array([0.0, 0.0, 0.0, 1.0])


def product(first: Array, second: Array) -> Array:
    """The rotations (..., 4) whose matrices are first · second."""
    x, y, z, w = (first[..., k] for k in range(4))
    a, b, c, d = (second[..., k] for k in range(4))
    parts = [
        w * a + x * d + y * c - z * b,
        w * b + y * d + z * a - x * c,
        w * c + z * d + x * b - y * a,
        w * d - x * a - y * b - z * c,
    ]
    return np.stack(parts, axis=-1)


def inverse(turns: Array) -> Array:
    return turns * (-1, -1, -1, 1)


def rotated(turns: Array, vectors: Array) -> Array:
    """Vectors (..., 3), turned."""
    twice = 2 * np.cross(turns[..., :3], vectors)
    return vectors + turns[..., 3:] * twice + np.cross(turns[..., :3], twice)


def matrices(turns: Array) -> Array:
    """The rotation matrices (..., 3, 3)."""
    return rotated(turns[..., None, :], np.eye(3)).swapaxes(-1, -2)
