"""Points on a surface of triangles, and how far spheres must reach to cover all of it."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, lean
from brachis.compiled.vectors import Vector, add, dot, read_vector, scale, subtract

DEEPEST_SPLIT = 128
MOST_GAPS = 200_000


def surface_points(triangles: Array, spacing: float) -> Array:
    """Points (N, 3) on `triangles` (F, 3, 3), about one in each cube of that side."""
    corner = triangles.min(axis=(0, 1))
    cells = np.ceil(np.ptp(triangles, axis=(0, 1)) / spacing).astype(int) + 2
    found = np.full((*cells, 3), np.nan)
    _scatter((triangles - corner) / spacing, found)
    return found[~np.isnan(found[..., 0])] * spacing + corner


def thinned(points: Array, spacing: float) -> Array:
    """The indices of the first of `points` (N, 3) in each cube of that side."""
    cells = np.floor(points / spacing).astype(np.int64)
    return np.unique(cells @ (1, 1 << 21, 1 << 42), return_index=True)[1]


def reaches(triangles: Array, spheres: Array, slack: float) -> tuple[Array, Array]:
    """The radii (S,) with which `spheres` (S, 4) cover every triangle, and where they fall short.

    Triangles are halved until each piece has its three corners in one sphere, which being
    convex then holds the whole piece. A piece too small to halve goes to the nearest sphere,
    which must grow. Those that need more than `slack` come back as points (N, 3), worst first.
    """
    radii, gaps = np.full(len(spheres), -1.0), np.empty((MOST_GAPS, 4))
    count = _reach(triangles, spheres, slack, np.empty((DEEPEST_SPLIT, 3, 3)), radii, gaps)
    return radii, gaps[np.argsort(-gaps[:count, 3]), :3]


def distances_to(points: Array, others: Array) -> Array:
    """(N,), from each of `points` to the nearest of `others`.

    A k-d tree is slower here: seen from inside a shell, much of it is about as near as the nearest.
    """
    found = np.empty(len(points))
    _nearest(points.astype(np.float32), np.ascontiguousarray(others.T, np.float32), found)
    return found


@inline
def _square(a: Vector, b: Vector) -> float:
    return dot(subtract(a, b), subtract(a, b))


@inline
def _between(a: Vector, b: Vector, fraction: float) -> Vector:
    return add(a, scale(subtract(b, a), fraction))


@inline
def _longest_edge_first(corners: Array) -> tuple[Vector, Vector, Vector]:
    a, b, c = read_vector(corners[0]), read_vector(corners[1]), read_vector(corners[2])
    if _square(b, c) > max(_square(a, b), _square(c, a)):
        return b, c, a
    return (c, a, b) if _square(c, a) > _square(a, b) else (a, b, c)


@lean
def _scatter(triangles: Array, found: Array) -> None:
    """Walk each triangle in rows along its longest edge. Lengths are in cells."""
    for index in range(len(triangles)):
        a, b, c = _longest_edge_first(triangles[index])
        foot = _between(a, b, dot(subtract(c, a), subtract(b, a)) / (_square(a, b) + 1e-30))
        rows = int(2 * np.sqrt(_square(c, foot))) + 1
        for row in range(rows + 1):
            left, right = _between(a, c, row / rows), _between(b, c, row / rows)
            steps = int(2 * np.sqrt(_square(left, right))) + 1
            for step in range(steps + 1):
                x, y, z = _between(left, right, step / steps)
                cell = found[int(x), int(y), int(z)]
                if np.isnan(cell[0]) or (row == 0 and step == 0):
                    cell[0], cell[1], cell[2] = x, y, z


@inline
def _farthest(a: Vector, b: Vector, c: Vector, sphere: Array) -> tuple[Vector, float]:
    """The corner farthest from a sphere's centre, and its distance."""
    centre = read_vector(sphere)
    far = a if _square(a, centre) > _square(b, centre) else b
    far = far if _square(far, centre) > _square(c, centre) else c
    return far, np.sqrt(_square(far, centre))


@inline
def _push(corners: Array, a: Vector, b: Vector, c: Vector) -> None:
    for axis in range(3):
        corners[0, axis], corners[1, axis], corners[2, axis] = a[axis], b[axis], c[axis]


@lean
def _reach(
    triangles: Array, spheres: Array, slack: float, stack: Array, radii: Array, gaps: Array
) -> int:
    count, nearest = 0, 0
    for index in range(len(triangles)):
        _push(stack[0], *_longest_edge_first(triangles[index]))
        waiting = 1
        while waiting:
            waiting -= 1
            a, b, c = _longest_edge_first(stack[waiting])
            reach = _farthest(a, b, c, spheres[nearest])[1]
            if reach <= min(radii[nearest], spheres[nearest, 3]):
                continue
            excess = reach - spheres[nearest, 3]
            for sphere in range(len(spheres)):
                if _square(a, read_vector(spheres[sphere])) < (spheres[sphere, 3] + excess) ** 2:
                    beyond = _farthest(a, b, c, spheres[sphere])[1] - spheres[sphere, 3]
                    if beyond < excess:
                        nearest, excess = sphere, beyond
            # Halving stops helping once the whole piece is well outside.
            if excess > 0 and _square(a, b) > max(slack, excess) ** 2 and waiting < len(stack) - 1:
                middle = _between(a, b, 0.5)
                _push(stack[waiting], middle, b, c)
                _push(stack[waiting + 1], a, middle, c)
                waiting += 2
                continue
            (x, y, z), reach = _farthest(a, b, c, spheres[nearest])
            radii[nearest] = max(radii[nearest], reach)
            if excess > slack and count < len(gaps):
                gaps[count, 0], gaps[count, 1], gaps[count, 2], gaps[count, 3] = x, y, z, excess
                count += 1
    return count


@lean
def _nearest(points: Array, others: Array, found: Array) -> None:
    for index in range(len(points)):
        x, y, z = read_vector(points[index])
        # Positive floats sort as their bits do, and a minimum of integers vectorises.
        least = np.int32(0x7F000000)
        for other in range(others.shape[1]):
            square = _square((x, y, z), (others[0, other], others[1, other], others[2, other]))
            least = min(least, np.float32(square).view(np.int32))
        found[index] = np.sqrt(np.int32(least).view(np.float32))
