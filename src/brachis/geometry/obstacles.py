"""Obstacles as one table, and the distance from points to a row of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.borrowed import borrowed
from brachis.compiled.jit import inline, lean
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
from brachis.compiled.vectors import Vector, dot, from_quaternion, read_vector, scale, subtract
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
    table, boxes = np.zeros(len(shapes), OBSTACLE), lane_array(-(-len(shapes) // WIDTH) * 6)
    starts: dict[Prepared, tuple[int, int]] = {}
    numbers, nodes, corners = list[float](), 0, 0
    for index, shape in enumerate(shapes):
        sizes, placed, part = _describe(shape)
        numbers += sizes + placed.position.tolist() + placed.quaternion_xyzw.tolist()
        if part is not None:
            if part not in starts:
                starts[part] = nodes, corners
                nodes, corners = nodes + len(part.nodes), corners + len(part.corners)
            table["node"][index], table["corner"][index] = starts[part]
    if shapes:
        _fill(np.array(numbers, float), margin, anchor, table, boxes)
    return Obstacles(table, boxes, *joined(list(starts)))


def allowance(obstacle: Any) -> float:
    """The part of a row's rounding that is for its float32 error."""
    centre = obstacle["inverse"][:, 3] @ obstacle["inverse"][:, :3]
    return ROUNDING_ERROR * float(np.abs(centre).sum() + obstacle["half"].sum())


def _describe(shape: Any) -> tuple[list[float], Any, Prepared | None]:
    """Kind, rounding and three half extents; a shape with the pose of those; and any hierarchy."""
    if isinstance(shape, Box):
        x, y, z = np.asarray(shape.size).tolist()
        return [BOX, 0, x / 2, y / 2, z / 2], shape, None
    if isinstance(shape, Cylinder):
        return [CYLINDER, 0, shape.radius, shape.radius, shape.height / 2], shape, None
    if isinstance(shape, Sphere):
        return [BOX, shape.radius, 0, 0, 0], shape, None
    if isinstance(shape, Capsule):
        return [BOX, shape.radius, 0, 0, shape.height / 2], shape, None
    if isinstance(shape, Plane):
        is_level = np.asarray(shape.normal)[2] == 1 and not np.asarray(shape.normal)[:2].any()
        turned = shape if is_level else shape.at(shape.frame @ frame_along(shape.normal))
        return [HALF_SPACE, 0, 0, 0, 0], turned, None
    if not isinstance(shape, Mesh | PointCloud):
        raise InputError(f"{type(shape).__name__} is not a kind of obstacle.")
    if isinstance(shape, PointCloud) and not np.size(shape.points):
        return [BOX, 0, 0, 0, 0], Shape(position=(FAR, 0, 0)), None
    kind, rounding = (TRIANGLES, 0.0) if isinstance(shape, Mesh) else (POINTS, shape.radius)
    part = prepare(shape)
    middle = shape.frame[:3] @ np.append(part.centre, 1)
    placed = Shape(position=middle, quaternion_xyzw=shape.quaternion_xyzw)
    return [kind, rounding, *part.half], placed, part


@lean
def _fill(numbers: Array, margin: float, anchor: Array, table: Array, boxes: Array) -> None:
    """From twelve `numbers` a shape: what `_describe` lists, a position and a quaternion."""
    for index in range(len(boxes) // 6 * WIDTH):
        first, lane = index // WIDTH * 6, index % WIDTH
        for row in range(first, first + 6):
            boxes[row, lane] = FAR
        if index >= len(table):
            continue
        obstacle, own = table[index], numbers[12 * index :]
        half, centre = read_vector(own[2:]), subtract(read_vector(own[5:]), read_vector(anchor))
        axes, endless = from_quaternion(own[8], own[9], own[10], own[11]), own[0] == HALF_SPACE
        if endless:
            centre = scale(axes[2], dot(axes[2], centre))
        rounding = own[1] + margin
        for k in range(3):
            rounding += ROUNDING_ERROR * (abs(centre[k]) + half[k])
        obstacle["kind"], obstacle["rounding"] = own[0], rounding
        for k in range(3):
            obstacle["half"][k], obstacle["inverse"][k, 3] = half[k], -dot(axes[k], centre)
            extent = FAR if endless else rounding
            for j in range(3):
                obstacle["inverse"][k, j] = axes[k][j]
                extent += abs(axes[j][k]) * half[j]
            boxes[first + k, lane], boxes[first + 3 + k, lane] = (
                centre[k] - extent,
                centre[k] + extent,
            )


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
