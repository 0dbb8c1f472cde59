"""Best-fitting rotations of many small groups of points."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, kernel, lean
from brachis.compiled.vectors import Vector, add, cross, dot, from_quaternion, read_vector, scale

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
    x, y, z = from_quaternion(q[0], q[1], q[2], q[3])
    return add(add(scale(x, v[0]), scale(y, v[1])), scale(z, v[2]))


@lean
def _turn(quaternions: Array, vectors: Array, owners: Array, result: Array) -> None:
    for t in range(len(vectors)):
        for m in range(len(owners)):
            point = _turned(quaternions[t, owners[m]], vectors[t, m])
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
    power, square = np.empty((4, 4)), np.empty((4, 4))
    for t in range(frames):
        for group in range(groups):
            c = covariances[t, group]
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
            for _ in range(SQUARINGS):
                gain = (power[0, 0] + power[1, 1] + power[2, 2] + power[3, 3]) ** -2
                for i in range(4):
                    for j in range(4):
                        total = 0.0
                        for k in range(4):
                            total += power[i, k] * power[k, j]
                        square[i, j] = gain * total
                power, square = square, power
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
