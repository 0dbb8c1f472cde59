"""The gap between two convex pieces, by Gilbert, Johnson and Keerthi's method.

Every gap that is returned is that between two parallel planes, one touching each piece. So
rounding and early exits can only make it too small, and a positive gap is a proof.
"""

from typing import Any, TypeAlias

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import copied, inline, inner
from brachis.compiled.lanes import first_lane, highest, load_vector, lowest, spread, where
from brachis.compiled.vectors import (
    Frame,
    Vector,
    add,
    cross,
    dot,
    rotate,
    scale,
    subtract,
    transform,
    unrotate,
)
from brachis.geometry.obstacles import CYLINDER, POINTS, TRIANGLES

# A piece is a BOX, a CYLINDER, the hull of rows of corners, or that of a HULL's rows of lanes.
HULL = TRIANGLES + 1
# Its kind, first row and count of rows; the centre and half extents of its box; corners; lanes.
Piece: TypeAlias = tuple[int, int, int, Vector, Vector, Array, Array]

SIMPLEX_ROWS = 4  # each a point of the pieces' difference, then the first piece's point in it
MOST_STEPS, MOST_TURNS = 40, 4
PRECISION, FINE = 1e-7, 1e-4  # in metres, and as a share of the distance
LIFT = 1e-4  # metres by which overlapping pieces are parted, to see which way they face


@inline
def triple(array: Array, at: int) -> Vector:
    """Three numbers from `at` on, in float64."""
    return np.float64(array[at]), np.float64(array[at + 1]), np.float64(array[at + 2])


@inline
def shifted(frame: Frame, offset: Vector) -> Frame:
    return frame[0], frame[1], frame[2], add(frame[3], offset)


@copied
def _farthest(piece: Piece, way: Vector) -> Vector:
    kind, first, count, centre, half, corners, lanes = piece
    if kind == HULL:
        most, rows = spread(-np.inf), spread(0.0)
        for row in range(first, first + count, 3):
            along = dot(load_vector(lanes, row), way)
            most, rows = where(most < along, along, most), where(most < along, row, rows)
        lane = first_lane(~(most < highest(most)) | 1 << 15)
        row = int(lowest(where(1 << lane, rows, np.inf)))
        return triple(lanes[:, lane], row)
    if kind >= POINTS:
        best, farthest = -np.inf, first
        for row in range(first, first + count):
            reach = dot(triple(corners[row], 0), way)
            best, farthest = (reach, row) if reach > best else (best, farthest)
        return triple(corners[farthest], 0)
    x, y = np.copysign(half[0], way[0]), np.copysign(half[1], way[1])
    if kind == CYLINDER:
        outward = half[0] / np.sqrt(way[0] * way[0] + way[1] * way[1] + 1e-300)
        x, y = way[0] * outward, way[1] * outward
    return add(centre, (x, y, np.copysign(half[2], way[2])))


@inline
def _facing(a: Piece, b: Piece, frame: Frame, normal: Vector) -> tuple[Vector, Vector]:
    """From the front of `b` to the back of `a`, along `normal`; and that point of `a`."""
    point = transform(frame, _farthest(a, unrotate(frame, scale(normal, -1.0))))
    return subtract(point, _farthest(b, normal)), point


@inline
def _keep(simplex: Array, row: int, source: int) -> None:
    for column in range(6):
        simplex[row, column] = simplex[source, column]


@inline
def _reduced(simplex: Array, newest: int) -> tuple[Vector, Vector, int]:
    """Keep the face nearest the origin: its nearest point, that of the first piece, its size."""
    w, point = triple(simplex[newest], 0), triple(simplex[newest], 3)
    best, first, second, s, t = w, newest, newest, 0.0, 0.0
    for i in range(newest):
        e = subtract(triple(simplex[i], 0), w)
        u = min(-dot(w, e) / (dot(e, e) + 1e-300), 1.0)
        found = add(w, scale(e, u))
        if u > 0 and dot(found, found) < dot(best, best):
            best, first, second, s, t = found, i, newest, u, 0.0
        for j in range(i + 1, newest):
            f = subtract(triple(simplex[j], 0), w)
            normal = cross(e, f)
            per_area = 1 / dot(normal, normal)
            u, v = dot(cross(f, w), normal) * per_area, dot(cross(w, e), normal) * per_area
            found = scale(normal, dot(w, normal) * per_area)
            if u > 0 and v > 0 and u + v < 1 and dot(found, found) < dot(best, best):
                best, first, second, s, t = found, i, j, u, v
    point = add(
        add(scale(point, 1 - s - t), scale(triple(simplex[first], 3), s)),
        scale(triple(simplex[second], 3), t),
    )
    count = (first < newest) + (second < newest)
    if first < newest:
        _keep(simplex, 0, first)
    if second < newest:
        _keep(simplex, 1, second)
    _keep(simplex, count, newest)
    return best, point, count + 1


@inline
def _surrounds_origin(simplex: Array) -> bool:
    a, b = triple(simplex[0], 0), triple(simplex[1], 0)
    c, d = triple(simplex[2], 0), triple(simplex[3], 0)
    ab, cd = cross(a, b), cross(c, d)
    p, q, r, s = dot(b, cd), -dot(a, cd), dot(d, ab), -dot(c, ab)
    return min(p, q, r, s) > 0 or max(p, q, r, s) < 0


@copied
def separation(
    a: Piece, b: Piece, frame: Frame, way: Vector, goal: tuple[float, ...], simplex: Array
) -> tuple[float, Vector, Vector]:
    """The gap, the nearest point of `a` and the normal toward it, in the frame of `b`.

    `frame` places `a` there, and `way` guesses the normal. An overlap gives no positive gap.
    The search ends at its `goal`: when the distance is known to be under `least`, to be at least
    `most`, or to a `share` of what it exceeds the pieces' `rounding` by.
    """
    least, most, share, rounding = goal
    gap, normal, point, count = -np.inf, way, frame[3], 0
    length = np.sqrt(dot(way, way))
    if not length > 1e-12:
        way, length = (0.0, 0.0, 1.0), 1.0
    for _ in range(MOST_STEPS):
        way = scale(way, 1 / length)
        difference, on_a = _facing(a, b, frame, way)
        if dot(difference, way) > gap:
            gap, normal = dot(difference, way), way
        if gap >= most or (count and length - gap < PRECISION + share * abs(length - rounding)):
            break
        for axis in range(3):
            simplex[count, axis], simplex[count, 3 + axis] = difference[axis], on_a[axis]
        if count == 3 and gap <= 0 and _surrounds_origin(simplex):
            break
        way, point, count = _reduced(simplex, count)
        length = np.sqrt(dot(way, way))
        if length < max(least, 1e-10):
            break
    return gap, point, normal


@inline
def _likely_normal(piece: Piece, axis: int) -> Any:
    """A triangle's normal, or an axis."""
    kind, first, count, _, _, corners, _ = piece
    if kind == TRIANGLES and count == 3 and axis == 0:
        a = triple(corners[first], 0)
        b, c = triple(corners[first + 1], 0), triple(corners[first + 2], 0)
        normal = cross(subtract(b, a), subtract(c, a))
        return scale(normal, 1 / np.sqrt(dot(normal, normal)))
    return 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)


@inner
def penetration(a: Piece, b: Piece, frame: Frame, simplex: Array) -> tuple[float, Vector, Vector]:
    """As `separation`, for pieces that overlap: minus a move that parts them, locally the least.

    It starts along the best of their axes. Pieces that are just parted face a better way still.
    """
    gap, normal, point = -np.inf, (0.0, 0.0, 1.0), frame[3]
    for trial in range(12):
        way = _likely_normal(b if trial < 6 else a, trial % 3)
        way = scale(way if trial < 6 else rotate(frame, way), 1.0 - 2 * (trial % 2))
        along = dot(_facing(a, b, frame, way)[0], way)
        gap, normal = (along, way) if along > gap else (gap, normal)
    goal = 0.0, np.inf, FINE, 0.0
    for _ in range(MOST_TURNS):
        lift, before = scale(normal, LIFT - gap), gap
        apart, point, normal = separation(a, b, shifted(frame, lift), normal, goal, simplex)
        gap, point = apart - dot(lift, normal), subtract(point, lift)
        if gap - before < 0.01 * abs(gap):
            break
    return gap, point, normal


@inline
def box_gap(a: Piece, b: Piece, frame: Frame) -> tuple[float, Vector]:
    """A lower bound on the squared distance, from the axes of both boxes; and a likely normal."""
    offset, half, other = subtract(transform(frame, a[3]), b[3]), a[4], b[4]
    x, y, z = _sizes(frame[0]), _sizes(frame[1]), _sizes(frame[2])
    seen = add(other, rotate((x, y, z, z), half))
    here, there = subtract(_sizes(offset), seen), _sizes(unrotate(frame, offset))
    there = subtract(there, add(half, unrotate((x, y, z, z), other)))
    beyond = _positive(subtract(_sizes(offset), other))
    way = (
        np.copysign(beyond[0], offset[0]),
        np.copysign(beyond[1], offset[1]),
        np.copysign(beyond[2], offset[2]),
    )
    here, there = _positive(here), _positive(there)
    return max(dot(here, here), dot(there, there)), add(way, scale(offset, 1e-3))


@inline
def _sizes(v: Vector) -> Vector:
    return abs(v[0]), abs(v[1]), abs(v[2])


@inline
def _positive(v: Vector) -> Vector:
    return max(v[0], 0.0), max(v[1], 0.0), max(v[2], 0.0)
