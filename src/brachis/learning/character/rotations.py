"""Best-fitting rotations of many small groups of points."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, kernel, lean
from brachis.compiled.lanes import WIDTH, in_lanes, whole_lanes
from brachis.compiled.vectors import (
    Vector,
    add,
    cross,
    dot,
    from_quaternion,
    read_vector,
    rotate,
    scale,
    transform,
)

SQUARINGS = 18  # enough to tell the leading eigenvector of a group that is nearly a line


def fitted(shapes: Array, targets: Array, owners: Array) -> Array:
    """Quaternions (T, G, 4) that best turn each group of `shapes` (T, M, 3) onto `targets`.

    `owners` (M,) are the points' groups, and each group of shapes is centred. Where that leaves
    a choice, as about a line of points, a rotation stays closest to the one a frame before.
    """
    quaternions = np.empty((len(shapes), owners.max(initial=-1) + 1, 4))
    _fit(np.ascontiguousarray(shapes), np.ascontiguousarray(targets), owners, quaternions)
    return quaternions


def turned(quaternions: Array, vectors: Array, owners: Array) -> Array:
    """Vectors (T, M, 3), each turned by its owner's quaternion (T, G, 4), of any length."""
    result = np.empty(vectors.shape)
    _turn(np.ascontiguousarray(quaternions), np.ascontiguousarray(vectors), owners, result)
    return result


def mapped(points: Array, matrix: Array, shift: Array) -> Array:
    """points (..., 3) @ matrix + shift. NumPy is slow along so short an axis."""
    result = np.array(points, float, order="C")
    _map(result.reshape(-1, 3), np.vstack([matrix, shift]))
    return result


@lean
def _map(points: Array, rows: Array) -> None:
    frame = read_vector(rows[0]), read_vector(rows[1]), read_vector(rows[2]), read_vector(rows[3])
    for i in range(len(points)):
        point = transform(frame, (points[i, 0], points[i, 1], points[i, 2]))
        points[i, 0], points[i, 1], points[i, 2] = point


@lean
def hinge(quaternions: Array, follower: int, leader: int, axis: Array) -> None:
    """Turn a group of `quaternions` (T, G, 4) the least that puts `axis` on its leader's."""
    for t in range(len(quaternions)):
        q = quaternions[t, follower]
        ours, theirs = _turned(q, axis), _turned(quaternions[t, leader], axis)
        normal, cosine = cross(ours, theirs), dot(ours, add(ours, theirs)) + 1e-100
        vector = read_vector(q)
        scalar = cosine * q[3] - dot(normal, vector)
        vector = add(add(scale(vector, cosine), scale(normal, q[3])), cross(normal, vector))
        unit = 1 / np.sqrt(dot(vector, vector) + scalar * scalar)
        q[0], q[1], q[2] = scale(vector, unit)
        q[3] = unit * scalar


@inline
def _turned(q: Array, v: Array) -> Vector:
    return rotate(from_quaternion(q[0], q[1], q[2], q[3]), read_vector(v))


@lean
def _turn(quaternions: Array, vectors: Array, owners: Array, result: Array) -> None:
    for t in range(len(vectors)):
        owner, axes = -1, from_quaternion(0.0, 0.0, 0.0, 1.0)
        for m in range(len(owners)):
            if owners[m] != owner:
                owner, q = owners[m], quaternions[t, owners[m]]
                axes = from_quaternion(q[0], q[1], q[2], q[3])
            point = rotate(axes, (vectors[t, m, 0], vectors[t, m, 1], vectors[t, m, 2]))
            result[t, m, 0], result[t, m, 1], result[t, m, 2] = point


@kernel
def _fit(shapes: Array, targets: Array, owners: Array, quaternions: Array) -> None:
    """Horn's method, with the leading eigenvector found by squaring the matrix."""
    frames, groups = quaternions.shape[:2]
    covariances = np.zeros((frames, groups, 3, 3))
    for t in range(frames):
        for m in range(len(owners)):
            for i in range(3):
                for j in range(3):
                    covariances[t, owners[m], i, j] += shapes[t, m, i] * targets[t, m, j]
    powers = np.zeros((4, 4, whole_lanes(frames * groups)))
    for t in range(frames):
        for group in range(groups):
            c, power = covariances[t, group], powers[:, :, t * groups + group]
            trace, size = c[0, 0] + c[1, 1] + c[2, 2], 0.0
            for i in range(3):
                for j in range(3):
                    power[i, j] = c[i, j] + c[j, i] - (trace if i == j else 0.0)
                    size += c[i, j] ** 2
                j, k = (i + 1) % 3, (i + 2) % 3
                power[i, 3] = power[3, i] = c[j, k] - c[k, j]
            power[3, 3] = trace
            for i in range(4):
                power[i, i] += np.sqrt(3 * size) + 1e-100  # no eigenvalue is left negative
    lanes, square = in_lanes(powers), in_lanes(np.empty((4, 4 * WIDTH)))
    for block in range(lanes.shape[2]):
        own = lanes[:, :, block]
        for _ in range(SQUARINGS):
            gain = 1.0 / (own[0, 0] + own[1, 1] + own[2, 2] + own[3, 3])
            for i in range(4):
                for j in range(i + 1):
                    early = own[i, 0] * own[j, 0] + own[i, 1] * own[j, 1]
                    square[i, j] = early + own[i, 2] * own[j, 2] + own[i, 3] * own[j, 3]
            for i in range(4):
                for j in range(i + 1):
                    own[i, j] = own[j, i] = square[i, j] * (gain * gain)
    for t in range(frames):
        for group in range(groups):
            power = powers[:, :, t * groups + group]
            length = 0.0
            for i in range(4):
                total = 0.0
                for k in range(4):
                    # The nudge gives an exact half turn a side to fall to.
                    before = quaternions[t - 1, group, k] if t else 1.0 * (k == 3)
                    total += power[i, k] * (before + 1e-9 * (k + 1) ** 2)
                quaternions[t, group, i] = total
                length += total * total
            for i in range(4):
                quaternions[t, group, i] /= np.sqrt(length)
