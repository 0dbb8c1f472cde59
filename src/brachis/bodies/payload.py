"""The mass of a held object, which is taken to fill its shape evenly."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.geometry.shapes import Box, Capsule, Cylinder, Mesh, PointCloud, Shape, Sphere


def centre_and_inertia(shape: Shape, mass: float) -> tuple[Array, Array]:
    """The centre of mass (3,) and the inertia (3, 3) about it, in the axes that `shape` is in."""
    centre, spread = _moments(shape) if mass else (np.zeros(3), np.zeros((3, 3)))
    turn, place = shape.frame[:3, :3], shape.frame[:3, 3]
    spread = turn @ spread @ turn.T
    return turn @ centre + place, mass * (np.trace(spread) * np.eye(3) - spread)


def _moments(shape: Shape) -> tuple[Array, Array]:
    """The mean (3,) and covariance (3, 3) of the points within a shape, in its own frame."""
    if isinstance(shape, Box):
        return np.zeros(3), np.diag(np.square(shape.size) / 12)
    if isinstance(shape, Sphere):
        return np.zeros(3), np.eye(3) * shape.radius**2 / 5
    if isinstance(shape, Cylinder | Capsule):
        r, h = shape.radius, shape.height
        variances = np.array([r**2 / 4, r**2 / 4, h**2 / 12])
        if isinstance(shape, Capsule) and r:
            caps = np.array([0, 0, h**2 / 4 + 3 * h * r / 8]) + r**2 / 5
            variances += (caps - variances) * 4 * r / (4 * r + 3 * h)
        return np.zeros(3), np.diag(variances)
    assert isinstance(shape, Mesh | PointCloud)
    points = np.asarray(shape.vertices if isinstance(shape, Mesh) else shape.points)
    if isinstance(shape, Mesh):
        from trimesh import Trimesh

        if (solid := Trimesh(points, shape.faces)).is_volume:
            inertia = solid.moment_inertia / solid.mass
            return solid.center_mass, np.trace(inertia) / 2 * np.eye(3) - inertia
    # An open surface has no inside, so its bounding box stands for it.
    return (points.min(axis=0) + points.max(axis=0)) / 2, np.diag(np.ptp(points, axis=0) ** 2 / 12)
