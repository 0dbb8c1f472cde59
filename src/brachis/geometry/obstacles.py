"""Obstacles as one table, and the distance from points to a row of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.borrowed import borrowed
from brachis.compiled.jit import inline
from brachis.compiled.lanes import (
    WIDTH,
    Lanes,
    lane_array,
    maximum,
    minimum,
    spread,
    sqrt,
    where,
    where_vector,
)
from brachis.compiled.vectors import Vector, dot, scale
from brachis.errors import InputError
from brachis.geometry.frames import frame_along
from brachis.geometry.hierarchy import from_nearest
from brachis.geometry.prepared import Prepared, joined, prepare
from brachis.geometry.shapes import Box, Capsule, Cylinder, Mesh, Plane, PointCloud, Shape, Sphere

# Spheres and capsules are boxes of no width, rounded by their radius.
BOX, CYLINDER, HALF_SPACE, POINTS, TRIANGLES = range(5)
FAR = 1e15
ROUNDING_ERROR = 4 * float(np.finfo(np.float32).eps)

OBSTACLE = np.dtype(
    [
        ("kind", "i4"),
        ("inverse", "f4", (3, 4)),  # from the world to the obstacle's own frame
        ("half", "f4", (3,)),
        ("rounding", "f4"),
        ("node", "i4"),
        ("corner", "i4"),
        # For a link's mesh: its convex hull's rows of lanes, and the share of that which it fills.
        ("hull", "i4"),
        ("hull_rows", "i4"),
        ("filling", "f4"),
    ],
    align=True,
)


@borrowed
class Obstacles(NamedTuple):
    """Rows of `OBSTACLE`; their boxes, as six rows a block of lanes; and their hierarchies."""

    table: Array
    boxes: Array
    nodes: Array
    corners: Array


def pack(shapes: Sequence[Shape], margin: float, anchor: Array) -> Obstacles:
    """Shapes grown by `margin` and by their float32 error, with `anchor` as the origin."""
    table = np.zeros(len(shapes), OBSTACLE)
    half, rounding = np.empty((len(shapes), 3)), np.empty(len(shapes))
    frames, kinds = np.empty((len(shapes), 4, 4)), table["kind"]
    starts: dict[Prepared, tuple[int, int]] = {}
    nodes = corners = 0
    for index, shape in enumerate(shapes):
        kinds[index], half[index], rounding[index], frames[index], part = _describe(shape)
        if part is not None:
            if part not in starts:
                starts[part] = nodes, corners
                nodes, corners = nodes + len(part.nodes), corners + len(part.corners)
            table["node"][index], table["corner"][index] = starts[part]
    axes, centres, endless = frames[:, :3, :3], frames[:, :3, 3] - anchor, kinds == HALF_SPACE
    normals = axes[endless, :, 2]
    centres[endless] = normals * np.vecdot(normals, centres[endless])[:, None]
    rounding += margin + ROUNDING_ERROR * (np.abs(centres) + half).sum(axis=1)
    table["inverse"][..., :3], table["inverse"][..., 3] = axes.mT, -np.matvec(axes.mT, centres)
    table["half"], table["rounding"] = half, rounding
    extents = np.matvec(np.abs(axes), half) + rounding[:, None]
    extents[endless] = FAR
    bounds = np.full((-(-len(shapes) // WIDTH) * WIDTH, 6), FAR)
    bounds[: len(shapes), :3], bounds[: len(shapes), 3:] = centres - extents, centres + extents
    boxes = lane_array(len(bounds) // WIDTH * 6)
    boxes[:] = bounds.reshape(-1, WIDTH, 6).transpose(0, 2, 1).reshape(-1, WIDTH)
    return Obstacles(table, boxes, *joined(list(starts)))


def _describe(shape: Shape) -> tuple[int, Any, float, Array, Prepared | None]:
    """Kind, half extents, rounding, frame, and any hierarchy in that frame."""
    frame = shape.frame
    match shape:
        case Box():
            return BOX, np.asarray(shape.size) / 2, 0.0, frame, None
        case Sphere():
            return BOX, (0, 0, 0), shape.radius, frame, None
        case Capsule():
            return BOX, (0, 0, shape.height / 2), shape.radius, frame, None
        case Cylinder():
            return CYLINDER, (shape.radius, shape.radius, shape.height / 2), 0.0, frame, None
        case Plane():
            return HALF_SPACE, (0, 0, 0), 0.0, frame @ frame_along(shape.normal), None
        case PointCloud() if not np.size(shape.points):
            return BOX, (0, 0, 0), 0.0, frame_along((0, 0, 1), (FAR, 0, 0)), None
        case PointCloud():
            kind, rounding = POINTS, shape.radius
        case Mesh():
            kind, rounding = TRIANGLES, 0.0
        case _:
            raise InputError(f"{type(shape).__name__} is not a kind of obstacle.")
    part = prepare(shape)
    frame[:3, 3] += frame[:3, :3] @ part.centre
    return kind, part.half, rounding, frame, part


@inline
def _excess(obstacle: Any, point: Vector) -> Vector:
    """How far a point lies beyond each pair of a primitive's faces."""
    half = obstacle["half"]
    if obstacle["kind"] == BOX:
        return abs(point[0]) - half[0], abs(point[1]) - half[1], abs(point[2]) - half[2]
    if obstacle["kind"] == CYLINDER:
        radial = sqrt(point[0] * point[0] + point[1] * point[1])
        return radial - half[0], spread(-FAR), abs(point[2]) - half[2]
    return spread(-FAR), spread(-FAR), point[2]


@inline
def _positive_part(v: Vector) -> Vector:
    return maximum(v[0], 0.0), maximum(v[1], 0.0), maximum(v[2], 0.0)


@inline
def _from_items(
    obstacles: Obstacles, obstacle: Any, point: Vector, reach: Lanes, any_will_do: bool
) -> Vector:
    nodes, corners = obstacles.nodes[obstacle["node"] :], obstacles.corners[obstacle["corner"] :]
    return from_nearest(nodes, corners, obstacle["kind"] == TRIANGLES, point, reach, any_will_do)


@inline
def within(obstacles: Obstacles, obstacle: Any, point: Vector, distance: Lanes) -> int:
    """The lanes whose point, in the obstacle's frame, is nearer to it than `distance`."""
    reach = distance + obstacle["rounding"]
    if obstacle["kind"] < POINTS:
        gap = _positive_part(_excess(obstacle, point))
    else:
        gap = _from_items(obstacles, obstacle, point, reach, True)
    return dot(gap, gap) < reach * reach


@inline
def signed_distance(
    obstacles: Obstacles, obstacle: Any, point: Vector, up_to: Lanes
) -> tuple[Lanes, Vector]:
    """Distance and outward normal, in the obstacle's frame. Points and triangles have no inside."""
    if obstacle["kind"] >= POINTS:
        gap = _from_items(obstacles, obstacle, point, up_to + obstacle["rounding"], False)
        length = sqrt(dot(gap, gap))
        return length - obstacle["rounding"], scale(gap, 1.0 / (length + 1e-12))
    excess = _excess(obstacle, point)
    gap = _positive_part(excess)
    length = sqrt(dot(gap, gap))
    depth = maximum(maximum(excess[0], excess[1]), excess[2])
    nearest_face = (
        where(excess[0] < depth, 0.0, 1.0),
        where(excess[1] < depth, 0.0, 1.0),
        where(excess[2] < depth, 0.0, 1.0),
    )
    x, y, z = where_vector(length < 1e-9, nearest_face, scale(gap, 1.0 / (length + 1e-12)))
    if obstacle["kind"] == CYLINDER:
        outward = x / (excess[0] + obstacle["half"][0] + 1e-12)
        x, y = outward * abs(point[0]), outward * abs(point[1])
    if obstacle["kind"] != HALF_SPACE:
        z = where(point[2] < 0.0, -z, z)
    normal = (where(point[0] < 0.0, -x, x), where(point[1] < 0.0, -y, y), z)
    return length + minimum(depth, 0.0) - obstacle["rounding"], normal
