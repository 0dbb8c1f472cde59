"""Whether two surfaces of triangles touch, or could if the joints between them moved a little."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, inner, lean
from brachis.compiled.vectors import (
    Vector,
    add,
    cross,
    dot,
    read_frame,
    read_vector,
    subtract,
    transform,
)

# Metres. Mesh files hold float32, so nearer faces may as well be one.
TOUCHING = 1e-7
DEEPEST = 128


class BoxTree(NamedTuple):
    """Triangles (F, 3, 3), with F a power of two, and a heap (2F, 2, 3) of centres and half sizes.

    Box n holds boxes 2n and 2n + 1, and box F + f holds triangle f.
    """

    triangles: Array
    boxes: Array


def box_tree(triangles: Array) -> BoxTree:
    """The tree over `triangles` (F, 3, 3), of which it repeats some."""
    depth = (len(triangles) - 1).bit_length()
    order, centres = np.arange(2**depth) * len(triangles) >> depth, triangles.mean(axis=1)
    for level in range(depth):
        groups = order.reshape(2**level, -1)
        widest = np.ptp(centres[groups], axis=1).argmax(axis=1)
        order = np.take_along_axis(groups, centres[groups, widest[:, None]].argsort(), 1).ravel()
    low, high = (np.tile(end(triangles[order], axis=1), (2, 1)) for end in (np.min, np.max))
    for first in 2 ** np.arange(depth)[::-1]:
        low[first : 2 * first] = low[2 * first : 4 * first].reshape(-1, 2, 3).min(axis=1)
        high[first : 2 * first] = high[2 * first : 4 * first].reshape(-1, 2, 3).max(axis=1)
    return BoxTree(triangles[order], np.stack([low + high, high - low], axis=1) / 2)


def may_touch(
    first: BoxTree, second: BoxTree, frames: Array, twists: Array, budget: int
) -> tuple[Array, int]:
    """(N,), whether the surfaces may touch, and how much of a `budget` of box tests is left.

    `frames` (N, 4, 4) place the second surface in the first one's frame. There `twists`
    (N, J, 2, 3) give each joint's greatest move (v, ω), which carries a point x no farther than
    |v + ω × x|. With no twists the answer is exact. Once the budget is spent it is always yes.
    """
    near = np.ones(len(frames), bool)
    stack, moved = np.empty((DEEPEST, 2), np.int64), np.empty((3, 3))
    frames, twists = np.ascontiguousarray(frames), np.ascontiguousarray(twists)
    return near, _search(*first, *second, frames, twists, budget, stack, moved, near)


def encloses(triangles: Array, points: Array) -> Array:
    """(N,), whether `points` (N, 3) are inside a closed surface. An open one encloses nothing."""
    inside = ((points > triangles.min(axis=(0, 1))) & (points < triangles.max(axis=(0, 1)))).all(1)
    for index in np.flatnonzero(inside):
        rays = np.moveaxis(triangles - points[index], 1, 0)
        a, b, c = rays / np.maximum(np.linalg.norm(rays, axis=2, keepdims=True), TOUCHING)
        halves = np.arctan2(np.vecdot(a, np.cross(b, c)), 1 + (a * b + b * c + c * a).sum(axis=1))
        winding = abs(halves.sum()) / (2 * np.pi)
        inside[index] = winding > 0.5 and abs(winding - round(winding)) < 1e-5
    return inside


@lean
def _search(
    triangles: Array,
    boxes: Array,
    other_triangles: Array,
    other_boxes: Array,
    frames: Array,
    twists: Array,
    budget: int,
    stack: Array,
    moved: Array,
    near: Array,
) -> int:
    for index in range(len(frames)):
        frame, waiting = read_frame(frames[index]), 1
        stack[0, 0] = stack[0, 1] = 1
        while waiting and budget > 0:
            budget -= 1
            here, there = stack[waiting - 1, 0], stack[waiting - 1, 1]
            centre, half = read_vector(boxes[here, 0]), read_vector(boxes[here, 1])
            other_centre = transform(frame, read_vector(other_boxes[there, 0]))
            other_half = read_vector(other_boxes[there, 1])
            radius, other_radius = _length(half), _length(other_half)
            # Either surface may be taken as the one that moves.
            smaller = centre if radius < other_radius else other_centre
            margin = TOUCHING + _sweep(twists[index], smaller, min(radius, other_radius))
            leaf, other_leaf = here - len(triangles), there - len(other_triangles)
            offset = subtract(other_centre, centre)
            if _box_gap(frames[index], offset, boxes[here, 1], other_boxes[there, 1]) > margin:
                waiting -= 1
            elif min(leaf, other_leaf) < 0:
                side = 1 if leaf >= 0 or (other_leaf < 0 and other_radius > radius) else 0
                stack[waiting, 0], stack[waiting, 1] = here, there
                stack[waiting - 1, side] *= 2
                stack[waiting, side] = stack[waiting - 1, side] + 1
                waiting += 1
            else:
                for k in range(3):
                    corner = transform(frame, read_vector(other_triangles[other_leaf, k]))
                    moved[k, 0], moved[k, 1], moved[k, 2] = corner
                if not _separated(triangles[leaf], moved, margin):
                    break
                waiting -= 1
        near[index] = waiting > 0
    return budget


@inline
def _length(vector: Vector) -> float:
    return np.sqrt(dot(vector, vector))


@inline
def _sweep(twists: Array, centre: Vector, radius: float) -> float:
    """The farthest that the joints can carry any point of a ball."""
    total = 0.0
    for joint in range(len(twists)):
        linear, angular = read_vector(twists[joint, 0]), read_vector(twists[joint, 1])
        total += _length(add(linear, cross(angular, centre))) + _length(angular) * radius
    return total


@inline
def _box_gap(frame: Array, offset: Vector, half: Array, other_half: Array) -> float:
    """A lower bound on the distance between two boxes, from the axes of each."""
    squares = other_squares = 0.0
    for axis in range(3):
        reach, other_reach, along = half[axis], other_half[axis], 0.0
        for k in range(3):
            reach += abs(frame[axis, k]) * other_half[k]
            other_reach += abs(frame[k, axis]) * half[k]
            along += frame[k, axis] * offset[k]
        squares += max(abs(offset[axis]) - reach, 0.0) ** 2
        other_squares += max(abs(along) - other_reach, 0.0) ** 2
    return np.sqrt(max(squares, other_squares))


@inline
def _side(corners: Array, index: int) -> Vector:
    """A triangle's three edges, and then its normal."""
    if index < 3:
        return subtract(read_vector(corners[(index + 1) % 3]), read_vector(corners[index]))
    a, b, c = read_vector(corners[0]), read_vector(corners[1]), read_vector(corners[2])
    return cross(subtract(b, a), subtract(c, a))


@inner
def _separated(first: Array, second: Array, margin: float) -> bool:
    """Whether some direction shows two triangles to be more than `margin` apart."""
    if _splits(_side(first, 3), first, second, margin):
        return True
    if _splits(_side(second, 3), first, second, margin):
        return True
    for i in range(4):
        for j in range(4):
            if _splits(cross(_side(first, i), _side(second, j)), first, second, margin):
                return True
    return False


@inner
def _splits(axis: Vector, first: Array, second: Array, margin: float) -> bool:
    least, most = np.inf, -np.inf
    for i in range(3):
        for j in range(3):
            along = dot(axis, subtract(read_vector(first[i]), read_vector(second[j])))
            least, most = min(least, along), max(most, along)
    return max(least, -most) > margin * _length(axis)
