"""Convex shapes that hold a solid: its hull, a coarse envelope, and a few spheres.

SciPy is imported where it is used, since a cached robot never needs it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from brachis.arrays import Array
from brachis.geometry.shapes import Mesh
from brachis.geometry.sphere_cache import cached

ENVELOPE_CORNERS = 64
DECIMALS = 5  # of an envelope's metres, which saved files hold as text
MOST_SPHERES, SMALL_RADIUS = 8, 0.02
# Gives a flat shape a volume, and outgrows the rounding to `DECIMALS`.
THICKENING = 2e-5 * np.r_[np.eye(3), -np.eye(3)]

_known: WeakKeyDictionary[Mesh, dict[bytes, Array]] = WeakKeyDictionary()


def hull_of(mesh: Mesh) -> tuple[Array, float]:
    """The corners (V, 3) of a mesh's convex hull, and the share of that which the mesh fills."""

    def table() -> Array:
        vertices = np.asarray(mesh.vertices)
        hull = _hull(vertices)
        a, b, c = np.moveaxis(vertices[np.asarray(mesh.faces)] - vertices.mean(axis=0), 1, 0)
        filling = abs(np.vecdot(a, np.cross(b, c)).sum()) / (6 * hull.volume)
        return np.r_[hull.points[hull.vertices], [[filling if filling < 1.001 else 0.9] * 3]]

    rows = _kept(mesh, b"hull", table)
    return rows[:-1], float(rows[-1, 0])


def envelope_of(mesh: Mesh) -> Array:
    """About `ENVELOPE_CORNERS` points (V, 3) whose hull holds a mesh."""
    return _kept(mesh, b"envelope", lambda: envelope(hull_of(mesh)[0]))


def envelope(points: Array) -> Array:
    """A few of the outermost `points` (N, 3), spread until their hull holds them all."""
    hull = _hull(points)
    points = (hull.points[hull.vertices, None] + THICKENING).reshape(-1, 3)
    chosen = np.unique((points @ np.r_[THICKENING, _axes(points), -_axes(points)].T).argmax(axis=0))
    while True:
        planes = _hull(points[chosen]).equations
        beyond = points @ planes[:, :3].T + planes[:, 3]
        worst, excess = beyond.argmax(axis=0), beyond.max(axis=0)
        if len(chosen) >= ENVELOPE_CORNERS or excess.max() < 1e-4:
            break
        chosen = np.union1d(chosen, worst[excess >= excess.max() / 2][: len(chosen)])
    centre = points[chosen].mean(axis=0)
    depths = -(planes[:, :3] @ centre + planes[:, 3])
    spread = 1 + (excess.clip(0) / depths).max()
    corners = centre + spread * (points[chosen] - centre)
    return corners.round(DECIMALS) if spread < 1.5 else points.round(DECIMALS)


def skin(points: Array) -> Array:
    """The triangles (F, 3, 3) of the hull of `points` (N, 3), all wound the same way."""
    hull = _hull(points)
    corners = points[hull.simplices]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    inward = np.vecdot(normals, hull.equations[:, :3]) < 0
    return np.where(inward[:, None, None], corners[:, ::-1], corners)


def cover(points: Array) -> Array:
    """Spheres (S, 4) that fill the hull of `points` (N, 3), which is cut into a few cells."""
    axes = _axes(points)
    cells = [points @ axes.T]
    while len(cells) < MOST_SPHERES and _ball(cells[0])[3] > SMALL_RADIUS:
        cells = sorted([*cells[1:], *_halves(cells[0])], key=lambda cell: -_ball(cell)[3])
    spheres = np.array([_ball(cell) for cell in cells])
    return np.c_[spheres[:, :3] @ axes, spheres[:, 3]]


def _halves(points: Array) -> list[Array]:
    """The corners of a hull on either side of the plane that halves its longest extent."""
    axis = np.ptp(points, axis=0).argmax()
    hull, along = _hull(points), points[:, axis] - _ball(points)[axis]
    edges = hull.simplices[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2)
    a, b = edges[along[edges].prod(axis=1) < 0].T
    cuts = points[a] + (points[b] - points[a]) * (along[a] / (along[a] - along[b]))[:, None]
    corners, along = points[hull.vertices], along[hull.vertices]
    return [np.r_[corners[side], cuts] for side in (along <= 0, along >= 0)]


def _ball(points: Array) -> Array:
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return np.append(centre, np.linalg.norm(points - centre, axis=1).max() + 1e-7)


def _axes(points: Array) -> Array:
    """The principal axes as rows, or the plain ones if the box along those is no larger."""
    principal = np.linalg.eigh(np.cov(points.T))[1].T
    return min(np.eye(3), principal, key=lambda axes: np.ptp(points @ axes.T, axis=0).sum())


def _hull(points: Array) -> Any:
    from scipy.spatial import ConvexHull, QhullError

    try:
        return ConvexHull(points)
    except QhullError:  # flat, or fewer than four
        return ConvexHull(np.resize(points, (max(len(points), 4), 3)), qhull_options="QJ")


def _kept(mesh: Mesh, name: bytes, compute: Callable[[], Array]) -> Array:
    known = _known.setdefault(mesh, {})
    if name not in known:
        contents = np.asarray(mesh.vertices)[np.asarray(mesh.faces)].tobytes()
        known[name] = cached(name + contents, 3, compute)
    return known[name]
