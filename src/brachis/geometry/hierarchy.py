"""A bounding-box hierarchy over points or triangles, searched for sixteen places at once."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import copied, inline, inner, integer, kernel, lean
from brachis.compiled.lanes import Lanes, maximum, minimum, spread, where, where_vector
from brachis.compiled.vectors import Vector, cross, dot, read_vector, scale, subtract

LEAF_SIZE = 8
COINCIDENT = 1e-6  # a few float32 roundings, as a share of the mesh's size
# Keeps a ray off the edges of a mesh whose corners have round coordinates.
JITTER = np.sqrt([2, 3, 5]) * 1e-7

# Nodes stand in depth-first order, so `size`, the count of a node's subtree, leads past it.
NODE = np.dtype(
    [("low", "f4", (3,)), ("high", "f4", (3,)), ("first", "i4"), ("last", "i4"), ("size", "i4")],
    align=True,
)


def build_hierarchy(items: Array) -> tuple[Array, Array]:
    """Nodes over points (N, 1, 3) or triangles (N, 3, 3), and their corners in the nodes' order."""
    corners = items.astype(np.float32)
    depth = max(0, int(np.ceil(np.log2(len(items) / LEAF_SIZE))))
    nodes = np.zeros(2 ** (depth + 1) - 1, NODE)
    nodes[0]["last"], nodes[0]["size"] = len(items), len(nodes)
    order = np.arange(len(items))
    _split_all(nodes, corners, corners.mean(axis=1), order)
    return nodes, corners[order].reshape(-1, 3)


@kernel
def _split_all(nodes: Array, corners: Array, centres: Array, order: Array) -> None:
    for index in range(len(nodes)):
        node = nodes[index]
        first, last, low, high = node["first"], node["last"], node["low"], node["high"]
        widest = 0
        for axis in range(3):
            least, most = np.float32(np.inf), np.float32(-np.inf)
            for item in range(first, last):
                for corner in range(corners.shape[1]):
                    value = corners[order[item], corner, axis]
                    least, most = min(least, value), max(most, value)
            low[axis], high[axis] = least, most
            if most - least > high[widest] - low[widest]:
                widest = axis
        half = node["size"] // 2
        if half:
            middle = (first + last) // 2
            _partition(centres[:, widest], order, first, last - 1, middle)
            left, right = nodes[index + 1], nodes[index + 1 + half]
            left["first"], left["last"], left["size"] = first, middle, half
            right["first"], right["last"], right["size"] = middle, last, half


@inline
def _partition(keys: Array, order: Array, left: int, right: int, middle: int) -> None:
    """Hoare's selection: put the items with the smallest keys before `middle`."""
    while left < right:
        pivot, i, j = keys[order[middle]], integer(left), integer(right)
        while i <= j:
            while keys[order[i]] < pivot:
                i += 1
            while keys[order[j]] > pivot:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                i, j = i + 1, j - 1
        if j < middle:
            left = i
        if middle < i:
            right = j


@inline
def _from_edge(offset: Vector, edge: Vector) -> Vector:
    along = dot(offset, edge) * (1.0 / max(dot(edge, edge), 1e-30))
    return subtract(offset, scale(edge, minimum(maximum(along, 0.0), 1.0)))


@inline
def _corner(corners: Array, row: int) -> Vector:
    return np.float64(corners[row, 0]), np.float64(corners[row, 1]), np.float64(corners[row, 2])


@copied
def _from_triangle(corners: Array, row: int, point: Vector) -> Vector:
    """The vector to `point` from the nearest place on a triangle."""
    a, b, c = _corner(corners, row), _corner(corners, row + 1), _corner(corners, row + 2)
    normal = cross(subtract(b, a), subtract(c, a))
    area = np.sqrt(dot(normal, normal))
    normal = scale(normal, 1.0 / max(area, 1e-300))
    best, inside = subtract(point, a), -1 if area > 0 else 0
    for begin, end in ((a, b), (b, c), (c, a)):
        offset, edge = subtract(point, begin), subtract(end, begin)
        inside &= dot(offset, cross(edge, normal)) < 0.0
        gap = _from_edge(offset, edge)
        best = where_vector(dot(gap, gap) < dot(best, best), gap, best)
    return where_vector(inside, scale(normal, dot(subtract(point, a), normal)), best)


@inner
def from_nearest(
    nodes: Array, corners: Array, triangles: bool, point: Vector, reach: Lanes, any_will_do: bool
) -> Vector:
    """The vector to `point` from the nearest item. Where none is within `reach`, a longer one."""
    limit = reach * reach
    best = (2.0 * reach, spread(0.0), spread(0.0))
    index = 0
    while index < nodes[0]["size"]:
        node = nodes[index]
        under = subtract(read_vector(node["low"]), point)
        over = subtract(point, read_vector(node["high"]))
        outside = (
            maximum(maximum(under[0], over[0]), 0.0),
            maximum(maximum(under[1], over[1]), 0.0),
            maximum(maximum(under[2], over[2]), 0.0),
        )
        if not dot(outside, outside) < limit:
            index += node["size"]
            continue
        index += 1
        if node["size"] == 1:
            for item in range(node["first"], node["last"]):
                if triangles:
                    gap = _from_triangle(corners, 3 * item, point)
                else:
                    gap = subtract(point, (corners[item, 0], corners[item, 1], corners[item, 2]))
                closer = dot(gap, gap) < limit
                best = where_vector(closer, gap, best)
                limit = where(closer, spread(0.0) if any_will_do else dot(gap, gap), limit)
    return best


@lean
def encloses(nodes: Array, corners: Array, point: Array, surfaces: Array) -> bool:
    """Whether rays from `point` along all six axes each leave through the triangles.

    A ray leaves if it crosses more faces one way than the other, an odd number of faces, or an odd
    number of surfaces. Faces that coincide, like the front and back of a wall, are one surface.
    `surfaces` is memory for the depths of those that a ray has met.
    """
    apart = 0.0
    for axis in range(3):
        apart += COINCIDENT * (nodes[0]["high"][axis] - nodes[0]["low"][axis])
    for ray in range(6):
        axis, u, v = ray % 3, (ray + 1) % 3, (ray + 2) % 3
        index = crossings = winding = count = 0
        while index < nodes[0]["size"]:
            node = nodes[index]
            low, high = node["low"], node["high"]
            pierced = low[u] <= point[u] <= high[u] and low[v] <= point[v] <= high[v]
            index += 1 if pierced else node["size"]
            for item in range(node["first"], node["last"] if pierced and node["size"] == 1 else 0):
                a = subtract(_corner(corners, 3 * item), read_vector(point))
                b = subtract(_corner(corners, 3 * item + 1), read_vector(point))
                c = subtract(_corner(corners, 3 * item + 2), read_vector(point))
                areas = (cross(b, c)[axis], cross(c, a)[axis], cross(a, b)[axis])
                depth = dot(areas, (a[axis], b[axis], c[axis])) / (areas[0] + areas[1] + areas[2])
                if (min(areas) > 0 or max(areas) < 0) and (depth > 0) == (ray < 3):
                    crossings += 1
                    winding += 1 if areas[0] > 0 else -1
                    known, same = min(count, len(surfaces) - 1), 0
                    surfaces[known] = depth
                    while same < known and abs(surfaces[same] - depth) > apart:
                        same += 1
                    count += same == known
        if crossings % 2 == 0 and winding == 0 and count % 2 == 0:
            return False
    return True
