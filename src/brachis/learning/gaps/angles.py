"""A body's poses in coordinates that do not jump, so that gaps can be filled as plain numbers."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.bodies.skeleton import Skeleton
from brachis.kinematics.euler import steady_signs

QUATERNION = ("base_qx", "base_qy", "base_qz", "base_qw")


def unwound(body: Body | None, poses: Array) -> Array:
    """Poses (T, D) with no jump at ±180°, and a quaternion for each of a skeleton's rotations."""
    values = poses.copy()
    if isinstance(body, Skeleton):
        for column in np.flatnonzero(body.is_angle):
            seen = np.isfinite(values[:, column])
            values[seen, column] = np.unwrap(values[seen, column])
        turns = body.quaternions(poses)
        for joint in range(turns.shape[1]):
            turns[:, joint] = _steady(turns[:, joint])
        others = np.delete(values, body.rotation_columns.ravel(), axis=1)
        return np.hstack([others, turns.reshape(len(poses), -1)])
    if body and set(QUATERNION) <= set(body.names):
        columns = [body.names.index(name) for name in QUATERNION]
        values[:, columns] = _steady(values[:, columns])
    return values


def rewound(body: Body | None, values: Array, poses: Array) -> Array:
    """The inverse of `unwound`, with angles near the latest ones measured in `poses`."""
    if not isinstance(body, Skeleton):
        return body.normalised(values) if body else values
    frames = np.arange(len(poses))[:, None]
    seen = np.isfinite(poses)
    latest = np.maximum.accumulate(np.where(seen, frames, seen.argmax(axis=0)), axis=0)
    columns = np.arange(poses.shape[1])
    restored = np.nan_to_num(poses[latest, columns])
    others = np.delete(columns, body.rotation_columns.ravel())
    wound = (restored[:, others] - values[latest[:, others], np.arange(len(others))]) / (2 * np.pi)
    restored[:, others] = values[:, : len(others)] + 2 * np.pi * np.nan_to_num(wound).round()
    turns = values[:, len(others) :].reshape(len(poses), -1, 4)
    return body.with_quaternions(restored, turns / np.linalg.norm(turns, axis=-1, keepdims=True))


def _steady(quaternions: Array) -> Array:
    """Quaternions (T, 4), each with the sign that lies nearer the last one seen."""
    seen = np.flatnonzero(np.isfinite(quaternions).all(axis=1))
    steady = quaternions.copy()
    steady[seen] *= steady_signs(quaternions[seen])
    return steady
