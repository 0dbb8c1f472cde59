"""Everything that is drawn in three dimensions is copies of a few surfaces."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array
from brachis.geometry.frames import frame_along
from brachis.geometry.shapes import Box, Capsule, Plane, PointCloud, Shape, Sphere
from brachis.geometry.solids import triangles
from brachis.view.palette import Colour

MANY, CLOUD = 1500, 10_000  # copies, past which each is drawn more coarsely
MOST_CLOUD_POINTS = 50_000


class Surface(NamedTuple):
    """`vertices` (V, 3), `faces` (F, 3), and whether it is shaded as if it had no edges."""

    vertices: Array
    faces: Array
    smooth: bool


@dataclass(frozen=True, eq=False)
class Solid:
    """N copies of a surface at T moments. Each is scaled, then turned, then moved.

    Attributes:
        positions, turns, scales: (T, N, 3), (T, N, 3, 3) and (T, N, 3). A scale of zero hides.
        colours: (N, 3), or one for all.
    """

    name: str
    surface: Surface
    positions: Array
    turns: Array
    scales: Array
    colours: ArrayLike
    opacity: float = 1.0

    @property
    def casts_shadow(self) -> bool:
        return self.opacity == 1 and not self.name.startswith("traces")

    def corners(self) -> Array:
        """Points (M, 3) on the copies that are shown, enough to tell how far they reach."""
        vertices = self.surface.vertices
        outermost = vertices[np.r_[vertices.argmin(axis=0), vertices.argmax(axis=0)]]
        if self.positions.size == 3:
            outermost = np.r_[outermost, vertices[:: 1 + len(vertices) // 200]]
        shown = self.scales.any(axis=-1)
        turned = (outermost * self.scales[shown, None]) @ self.turns[shown].swapaxes(1, 2)
        return (turned + self.positions[shown, None]).reshape(-1, 3)

    def moved(self, turn: Array, scale: float, shift: Array) -> Solid:
        """The same after the whole world is turned (3, 3), scaled and shifted (3,)."""
        positions = self.positions @ (scale * turn.T) + shift
        return replace(
            self, positions=positions, turns=turn @ self.turns, scales=scale * self.scales
        )


def box_round(points: Array) -> Array:
    """(2, A) the lowest and highest corner of points (..., A), ignoring gaps."""
    flat = points.reshape(-1, points.shape[-1])
    return np.array([np.fmin.reduce(flat), np.fmax.reduce(flat)])


def surface_of(corners: Array, smooth: bool = False) -> Surface:
    """Triangles (F, 3, 3), with the corners that they share stored once."""
    flat = np.ascontiguousarray(corners.reshape(-1, 3).round(7) + 0.0, np.float32)
    _, firsts, faces = np.unique(flat.view("V12").ravel(), return_index=True, return_inverse=True)
    return Surface(flat[firsts], faces.reshape(-1, 3).astype(np.int32), smooth)


def shape_surface(shape: Shape) -> Surface:
    return surface_of(triangles(shape), isinstance(shape, Sphere | Capsule))


def carried(name: str, surface: Surface, frames: Array, colour: Colour) -> Solid:
    """One surface that follows frames (T, 3 or 4, 4)."""
    positions, turns = frames[:, None, :3, 3], frames[:, None, :3, :3]
    return Solid(name, surface, positions, turns, np.ones_like(positions), colour)


def balls(name: str, centres: Array, radii: ArrayLike, colours: ArrayLike) -> Solid:
    """Balls at `centres` (T, N, 3). One at NaN is hidden."""
    seen = np.isfinite(centres).all(axis=-1, keepdims=True)
    scales = np.broadcast_to(seen * np.asarray(radii)[..., None], centres.shape)
    turns = np.broadcast_to(np.eye(3), (*centres.shape, 3))
    surface = _ball(4 if centres.shape[1] > CLOUD else 6 if centres.shape[1] > MANY else 20)
    return Solid(name, surface, np.where(seen, centres, 0.0), turns, scales, colours)


def rods(
    name: str, tails: Array, tips: Array, radii: ArrayLike, colours: ArrayLike, oval: bool = False
) -> Solid:
    """Cylinders, or ovals, from `tails` to `tips` (T, N, 3). One with an end at NaN is hidden."""
    spans = np.nan_to_num(tips - tails)
    lengths = np.linalg.norm(spans, axis=-1, keepdims=True)
    seen = (lengths > 0) & np.isfinite(tips - tails).all(axis=-1, keepdims=True)
    along = np.where(seen, spans / np.where(seen, lengths, 1), (0, 0, 1))
    across = np.cross(along, np.eye(3)[abs(along).argmin(axis=-1)])
    across /= np.linalg.norm(across, axis=-1, keepdims=True)
    turns = np.stack([across, np.cross(along, across), along], axis=-1)
    scales = seen * (np.asarray(radii)[..., None] * (1, 1, 0) + lengths * (0, 0, 0.5))
    surface = _ball(20) if oval else _tube(5 if tails.shape[1] > MANY else 12)
    return Solid(name, surface, np.where(seen, (tails + tips) / 2, 0.0), turns, scales, colours)


def lines(name: str, paths: Array, radius: float, colour: Colour) -> Solid:
    """Polylines (K, M, 3) that stand still."""
    tails, tips = paths[:, :-1].reshape(1, -1, 3), paths[:, 1:].reshape(1, -1, 3)
    return rods(name, tails, tips, radius, colour)


def obstacle(name: str, shape: Shape, colour: Colour, centre: Array, reach: float) -> Solid:
    """Any kind of shape. A plane is drawn as far as `reach` from the `centre` of the motion."""
    frame = shape.frame
    if isinstance(shape, PointCloud):
        points = np.asarray(shape.points)
        points = points[:: 1 + len(points) // MOST_CLOUD_POINTS] @ frame[:3, :3].T + frame[:3, 3]
        return balls(name, points[None], max(shape.radius, reach / 300), colour)
    if isinstance(shape, Plane):
        normal, depth = frame[:3, :3] @ np.asarray(shape.normal), reach / 100
        foot = centre - normal * (normal @ (centre - frame[:3, 3]) + depth / 2)
        slab = surface_of(triangles(Box((1.6 * reach, 1.6 * reach, depth))))
        return carried(name, slab, frame_along(normal, foot)[None], colour)
    return carried(name, shape_surface(shape), np.eye(4)[None], colour)


@cache
def _ball(sides: int) -> Surface:
    turns = np.linspace(-np.pi / 2, np.pi / 2, sides // 2 + 1)
    return _lathed(np.cos(turns), np.sin(turns), sides)


@cache
def _tube(sides: int) -> Surface:
    return _lathed(np.ones(2), np.array([-1.0, 1.0]), sides)


def _lathed(radii: Array, heights: Array, sides: int) -> Surface:
    """An outline turned about z, coarsely enough to draw thousands of."""
    rings = np.outer(radii, np.exp(2j * np.pi * np.arange(sides) / sides))
    grid = np.stack(np.broadcast_arrays(rings.real, rings.imag, heights[:, None]), axis=-1)
    ahead = np.roll(grid, -1, axis=1)
    corners = np.stack([grid[:-1], ahead[:-1], ahead[1:], grid[:-1], ahead[1:], grid[1:]], axis=2)
    vertices, faces, _ = surface_of(corners.reshape(-1, 3, 3))
    has_area = (faces != np.roll(faces, 1, axis=1)).all(axis=1)  # half of those at a pole have none
    return Surface(vertices, faces[has_area], True)
