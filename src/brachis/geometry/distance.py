"""The true distance between packed shapes: primitives, triangles and points.

Both hierarchies are descended together. A place in one is a node, or ~n for its item n. It stands
for a convex piece that holds all beneath it: a link's hull at the root, then boxes, then the hull
of a few items, and at last one item.

These kernels hand arrays about without counting references, so their callers must be lean too.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from brachis.arrays import Array
from brachis.compiled.borrowed import borrowed
from brachis.compiled.jit import copied, inline, inner, integer
from brachis.compiled.vectors import (
    Frame,
    Vector,
    add,
    compose,
    dot,
    rotate,
    scale,
    seen_from,
    subtract,
    transform,
    unrotate,
)
from brachis.geometry.convex import (
    FINE,
    HULL,
    SIMPLEX_ROWS,
    Piece,
    box_gap,
    penetration,
    separation,
    triple,
)
from brachis.geometry.hierarchy import JITTER, encloses
from brachis.geometry.obstacles import BOX, HALF_SPACE, POINTS, TRIANGLES, Obstacles

# What a caller wants to know, as flags. With none, only whether anything is within the limit.
MEASURE = 1  # the least distance to a tenth, or minus the depth of an overlap
ROUGH = 2  # a mesh that is all but convex may count as its hull
PRECISE = 4  # with MEASURE: the least distance itself

CONVEX, PLUMP = 0.999, 0.6  # shares of its hull that a mesh fills. If plump, that gives its depth.
STEERING = 0.03  # the share of a distance by which a rough measure may fall short
FEW_ITEMS = 16
OVERLAPS_MEASURED = 8
# The least radius of a point, in metres, lest one slip through a surface that rests on it.
SPECK = 7e-5
WORK_SHAPE = (SIMPLEX_ROWS + 256, 6)  # a simplex, then a stack of pairs of places

Found: TypeAlias = tuple[float, Vector, Vector]  # a distance, the first's point, the normal to it


@borrowed
class Solids(NamedTuple):
    """Links' shapes, packed as obstacles are.

    Attributes:
        hulls: Rows of lanes, the x, y and z of sixteen corners in turn.
        joined: The rising keys, a · len(table) + b, of the shapes that may touch each other.
        work: One thread's memory, of `WORK_SHAPE`.
    """

    shapes: Obstacles
    hulls: Array
    joined: Array
    work: Array


class Solid(NamedTuple):
    """A row of `OBSTACLE`, its hierarchy, and all hulls."""

    kind: int
    half: Vector
    rounding: float
    hull: int
    hull_rows: int
    filling: float
    nodes: Array
    corners: Array
    hulls: Array


class Group(NamedTuple):
    """The rows of `shapes` from `first` up to `last`, and where they stand."""

    shapes: Obstacles
    first: int
    last: int
    frame: Frame


@inline
def _solid(solids: Solids, group: Group, index: int) -> tuple[Solid, Frame]:
    """A shape, and its own frame in the world."""
    row, shapes = group.shapes.table[index], group.shapes
    m = row["inverse"]
    x, y, z = triple(m[0], 0), triple(m[1], 0), triple(m[2], 0)
    origin = scale(rotate((x, y, z, z), triple(m[:, 3], 0)), -1.0)
    solid = Solid(
        integer(row["kind"]),
        triple(row["half"], 0),
        np.float64(row["rounding"]),
        integer(row["hull"]),
        integer(row["hull_rows"]),
        np.float64(row["filling"]),
        shapes.nodes[row["node"] :],
        shapes.corners[row["corner"] :],
        solids.hulls,
    )
    return solid, compose(group.frame, (x, y, z, origin))


@copied
def _piece(solid: Solid, place: int, other: Vector) -> Piece:
    """`other` is the centre of what it is to meet, beneath which a half space is a large box."""
    kind, first, count, nodes, corners = solid.kind, 0, 0, solid.nodes, solid.corners
    centre, half, each = (0.0, 0.0, 0.0), solid.half, 3 if kind == TRIANGLES else 1
    if kind == HALF_SPACE:
        reach = 1e3 + abs(other[2])
        kind, centre, half = BOX, (other[0], other[1], -reach), (reach, reach, reach)
    elif place == 0 and solid.hull_rows:
        kind, first, count = HULL, solid.hull, solid.hull_rows
    elif kind >= POINTS:
        if place < 0:
            first, count = ~place * each, each
            a, b = triple(corners[first], 0), triple(corners[first + each // 2], 0)
            c = triple(corners[first + each - 1], 0)
            low = min(a[0], b[0], c[0]), min(a[1], b[1], c[1]), min(a[2], b[2], c[2])
            high = max(a[0], b[0], c[0]), max(a[1], b[1], c[1]), max(a[2], b[2], c[2])
        else:
            node = nodes[place]
            low, high = triple(node["low"], 0), triple(node["high"], 0)
            first, count = node["first"] * each, (node["last"] - node["first"]) * each
            kind = BOX if count > FEW_ITEMS * each else kind
        centre, half = scale(add(low, high), 0.5), scale(subtract(high, low), 0.5)
    return kind, first, count, centre, half, corners, solid.hulls


@inline
def _size(solid: Solid, place: int, piece: Piece, mode: int) -> float:
    """What decides which side to descend: -1 if it cannot be, and less for a hull, being tight."""
    if place < 0 or solid.kind < POINTS or (mode & ROUGH and solid.filling > CONVEX):
        return -1.0
    return dot(piece[4], piece[4]) * (0.1 if piece[0] == HULL else 1.0)


@inline
def _descend(
    solid: Solid, place: int, way: Vector, side: int, other: int, work: Array, top: int
) -> int:
    """Stack the places under one, with the child that lies more along `way` on top."""
    node = solid.nodes[place]
    count = node["last"] - node["first"]
    first, step = ~integer(node["first"]), -1
    if node["size"] > 1:
        first, step, count = place + 1, integer(node["size"] // 2), 2
        left, right = solid.nodes[first], solid.nodes[first + step]
        if dot(subtract(triple(left["low"], 0), triple(right["low"], 0)), way) > 0:
            first, step = first + step, -step
    for child in range(count):
        work[top + child, side], work[top + child, 1 - side] = first + child * step, other
    return top + count


@inner
def _nearest(
    a: Solid, b: Solid, frame: Frame, limit: float, good: float, mode: int, work: Array
) -> Found:
    """As `distance`, for two shapes, in the frame of `b`, where `frame` places `a`."""
    rounding = b.rounding
    if a.kind == TRIANGLES and (b.kind == POINTS or max(b.half) == 0):
        rounding = max(rounding, SPECK * (b.kind != HALF_SPACE))
    rounding += a.rounding
    bound, good = max(limit + rounding, 1e-12), good + rounding
    best, overlaps, top = (limit, frame[3], frame[2]), 0, SIMPLEX_ROWS + 1
    work[top - 1, 0] = work[top - 1, 1] = 0
    while top > SIMPLEX_ROWS and overlaps < OVERLAPS_MEASURED:
        top -= 1
        here, there = int(work[top, 0]), int(work[top, 1])
        first, second = _piece(a, here, frame[3]), _piece(b, there, frame[3])
        square, normal = box_gap(first, second, frame)
        if square >= bound * bound:
            continue
        size, other_size = _size(a, here, first, mode), _size(b, there, second, mode)
        loose = (first[0] == BOX and size >= 0) + (second[0] == BOX and other_size >= 0)
        last = max(size, other_size) < 0
        if loose < 2:
            least = bound if last or loose or good < 0 else min(good, bound)
            least = 0.0 if last and mode & MEASURE else least
            precision = STEERING if mode == MEASURE | ROUGH else FINE
            gap, point, normal = separation(
                first, second, frame, normal, (least, bound, precision, rounding), work
            )
            if gap >= bound:
                continue
            if last or (gap > good and not loose):
                if not mode & MEASURE:
                    return -np.inf, point, normal
                if gap <= 0:
                    here = 0 if a.filling > PLUMP else here
                    there = 0 if b.filling > PLUMP else there
                    first, second = _piece(a, here, frame[3]), _piece(b, there, frame[3])
                    gap, point, normal = penetration(first, second, frame, work)
                    overlaps += 1 if here or there else OVERLAPS_MEASURED
                best = (gap - rounding, point, normal) if gap - rounding < best[0] else best
                spare = 1e-7 if mode & PRECISE else 0.1 * abs(gap - rounding)
                bound = min(bound, max(gap - spare, 1e-12))
                continue
        side = integer(size < other_size)
        way = normal if side else unrotate(frame, scale(normal, -1.0))
        place, other = (there, here) if side else (here, there)
        top = _descend(b if side else a, place, way, side, other, work, top)
    return best


@inline
def _are_joined(solids: Solids, a: int, b: int) -> bool:
    key, low, high = a * len(solids.shapes.table) + b, 0, len(solids.joined)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if solids.joined[middle] < key else (low, middle)
    return low < len(solids.joined) and solids.joined[low] == key


@inner
def distance(
    solids: Solids, a: Group, b: Group, own: bool, limit: float, good: float, mode: int
) -> Found:
    """How near some of `solids` come to others of their `own`, or to obstacles, up to `limit`.

    Hulls that are more than `good` apart may answer for what is in them.
    """
    best = (limit, a.frame[3], a.frame[2])
    for j in range(b.first, b.last):
        second, there = _solid(solids, b, j)
        for i in range(a.first, a.last):
            if own and _are_joined(solids, i, j):
                continue
            first, here = _solid(solids, a, i)
            gap, point, normal = _nearest(
                first, second, seen_from(there, here), best[0], good, mode, solids.work
            )
            if gap < best[0]:
                best = gap, transform(there, point), rotate(there, normal)
                if not mode & MEASURE:
                    return best
    return best


@inner
def _holds(outer: Solid, solid: Solid, frame: Frame, work: Array) -> bool:
    """Whether a mesh encloses some of a shape that `frame` places in it, and that misses it.

    One point tells for a primitive or a link's mesh. An obstacle's mesh may be many bodies.
    """
    if outer.kind != TRIANGLES or solid.kind == HALF_SPACE:
        return False
    nodes, corners, box = solid.nodes, solid.corners, _piece(outer, 0, frame[3])
    single, place = solid.kind < POINTS or solid.hull_rows > 0, 0
    while place < (1 if single else nodes[0]["size"]):
        piece = _piece(solid, place, frame[3])
        near = box_gap(piece, box, frame)[0] == 0
        first, count = (0, 1) if single else (piece[1], piece[2] if solid.kind == POINTS else 1)
        for item in range(first, first + count * (near and (single or nodes[place]["size"] == 1))):
            point = transform(frame, piece[3] if solid.kind < POINTS else triple(corners[item], 0))
            for axis in range(3):
                work[0, axis] = point[axis] + JITTER[axis]
            if encloses(outer.nodes, outer.corners, work[0], work[1:, 0]):
                return True
        place += 1 if near or single else nodes[place]["size"]
    return False


@inner
def meet(solids: Solids, a: Group, b: Group, own: bool, within: float) -> bool:
    """Whether the shapes come `within` a distance, or one lies inside another's mesh."""
    if distance(solids, a, b, own, within, np.inf, 0)[0] < within:
        return True
    for j in range(b.first, b.last):
        for i in range(a.first, a.last):
            (first, here), (second, there) = _solid(solids, a, i), _solid(solids, b, j)
            if not (own and _are_joined(solids, i, j)) and (
                _holds(first, second, seen_from(here, there), solids.work)
                or _holds(second, first, seen_from(there, here), solids.work)
            ):
                return True
    return False
