"""Drawing solids into an image with a depth buffer, which needs no display and no GPU."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

import numpy as np
from PIL import Image

from brachis.arrays import Array
from brachis.compiled.jit import lean
from brachis.view.palette import GRID
from brachis.view.solids import Solid, lines

FINE = 2  # samples along each side of a pixel
LIGHT = (-0.38, 0.56, 0.74)  # rightward, upward and toward the viewer
SHADOW = (232, 234, 238)
SUN = (0.25, 0.15)  # how far a shadow falls along x and y, for each unit of height


def axes_toward(azimuth: float, elevation: float) -> Array:
    """(3, 3): rightward, upward and toward a viewer who stands in that direction."""
    right = np.array([-np.sin(azimuth), np.cos(azimuth), 0])
    back = np.array([right[1], -right[0], np.tan(elevation)]) * np.cos(elevation)
    return np.array([right, np.cross(back, right), back])


class Camera:
    """A parallel projection that just holds `points` (N, 3), with a `margin` round them.

    Attributes:
        size: The image's width and height, at most those given as `largest`.
    """

    def __init__(self, axes: Array, points: Array, margin: float, largest: tuple[int, int]) -> None:
        seen = points @ axes.T
        low, high = seen.min(axis=0) - margin, seen.max(axis=0) + margin
        spans = (high - low)[:2].clip(min=0.3 * (high - low)[:2].max())
        self.pixel = float((spans / largest).max())
        width, height = np.round(spans / self.pixel).astype(int).tolist()
        self.size = width, height
        self.matrix = axes * [[1], [-1], [1]] * FINE / self.pixel
        self.offset = FINE * np.array([width, height, 0]) / 2 - self.matrix @ (
            (low + high) / 2 @ axes
        )

    def pixels(self, points: Array) -> Array:
        """Where points (..., 3) fall in the image, (..., 2)."""
        return (points @ self.matrix.T + self.offset)[..., :2] / FINE

    def image(self, solids: Iterable[Solid], floor: tuple[Array, float] | None) -> Image.Image:
        """The first moment of `solids`, on a floor given by a box (2, 3) and its grid's step."""
        width, height = self.size
        colours = np.full((FINE * height, FINE * width, 3), 255, np.uint8)
        depths = np.full(colours.shape[:2], -np.inf, np.float32)
        listed = sorted(solids, key=lambda solid: -solid.opacity)
        if floor is not None:
            box, step = floor
            flatten = np.array([[1, 0, SUN[0]], [0, 1, SUN[1]], [0, 0, 0]])
            drop = box[0, 2] * np.array([-SUN[0], -SUN[1], 1])
            for solid in listed:
                if solid.casts_shadow:
                    self._draw(solid, colours, depths, SHADOW, flatten, drop)
            depths[:] = -np.inf
            self._draw(_grid(box, step, 0.5 * self.pixel), colours, depths, GRID)
            depths[:] = -np.inf
        # A group that is see-through is drawn whole and then blended, so its inside stays hidden.
        for (opacity, _), group in groupby(listed, _layer):
            layer, front = (colours, depths) if opacity == 1 else (colours.copy(), depths.copy())
            for solid in group:
                self._draw(solid, layer, front)
            if opacity < 1:
                blend = Image.blend(Image.fromarray(colours), Image.fromarray(layer), opacity)
                colours = np.array(blend)
        return Image.fromarray(colours).reduce(FINE)

    def _draw(
        self,
        solid: Solid,
        colours: Array,
        depths: Array,
        unlit: tuple[int, int, int] | None = None,
        warp: Array = np.eye(3),  # noqa: B008
        shift: Array = np.zeros(3),  # noqa: B008
    ) -> None:
        view, (vertices, faces, smooth) = self.matrix @ warp, solid.surface
        shown = solid.scales[0].any(axis=1)
        matrices = view @ (solid.turns[0] * solid.scales[0, :, None])[shown]
        origins = solid.positions[0, shown] @ view.T + self.matrix @ shift + self.offset
        paints = np.broadcast_to(unlit or solid.colours, (len(shown), 3))[shown].astype(float)
        contrast, scratch = float(unlit is None), np.empty((len(vertices), 7))
        arrays = np.ascontiguousarray(matrices), origins, paints, scratch, colours, depths
        _rasterise(vertices, faces, smooth, contrast, *arrays)


def _layer(solid: Solid) -> tuple[float, str]:
    return solid.opacity, solid.name.partition("/")[0]


def _grid(box: Array, step: float, radius: float) -> Solid:
    (left, near, level), (right, far, _) = box
    xs = step * np.arange(np.floor(left / step), np.ceil(right / step) + 1)
    ys = step * np.arange(np.floor(near / step), np.ceil(far / step) + 1)
    ends = [[(x, ys[0], level), (x, ys[-1], level)] for x in xs]
    ends += [[(xs[0], y, level), (xs[-1], y, level)] for y in ys]
    return lines("floor", np.array(ends), radius, GRID)


@lean
def _brightness(x: float, y: float, z: float) -> float:
    """Of a surface with this normal, in the image's axes. Both of its sides are lit."""
    scale = (1.0 if z >= 0 else -1.0) / (np.sqrt(x * x + y * y + z * z) + 1e-300)
    lit = (x * LIGHT[0] - y * LIGHT[1] + z * LIGHT[2]) * scale
    return 0.52 + 0.44 * max(lit, 0.0) + 0.16 * z * scale


@lean
def _rasterise(
    vertices: Array,
    faces: Array,
    smooth: bool,
    contrast: float,
    matrices: Array,
    origins: Array,
    paints: Array,
    placed: Array,
    colours: Array,
    depths: Array,
) -> None:
    """Draw each copy. `placed` (V, 7) is room for each vertex's place, normal and brightness."""
    height, width = depths.shape
    for copy in range(len(origins)):
        for vertex in range(len(vertices)):
            for axis in range(3):
                placed[vertex, axis], placed[vertex, 3 + axis] = origins[copy, axis], 0.0
                for other in range(3):
                    placed[vertex, axis] += matrices[copy, axis, other] * vertices[vertex, other]
        # The first pass over a smooth surface only sums the normals round each vertex.
        for drawing in range(0 if smooth else 1, 2):
            for vertex in range(len(vertices) * drawing * smooth):
                placed[vertex, 6] = _brightness(
                    placed[vertex, 3], placed[vertex, 4], placed[vertex, 5]
                )
            for face in range(len(faces)):
                a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
                ax, ay, az = placed[a, 0], placed[a, 1], placed[a, 2]
                bx, by, bz = placed[b, 0] - ax, placed[b, 1] - ay, placed[b, 2] - az
                cx, cy, cz = placed[c, 0] - ax, placed[c, 1] - ay, placed[c, 2] - az
                nx, ny, area = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
                if not drawing:
                    for corner in (a, b, c):
                        placed[corner, 3] += nx
                        placed[corner, 4] += ny
                        placed[corner, 5] += area
                    continue
                top, bottom = max(ay + min(0, by, cy), 0), min(ay + max(0, by, cy), height - 1)
                left, right = max(ax + min(0, bx, cx), 0), min(ax + max(0, bx, cx), width - 1)
                if not (top <= bottom and left <= right and abs(area) > 0):
                    continue
                at_a, at_b, at_c = placed[a, 6], placed[b, 6], placed[c, 6]
                if not smooth:
                    at_a = at_b = at_c = _brightness(nx, ny, area)
                for row in range(int(np.ceil(top)), int(bottom) + 1):
                    for column in range(int(np.ceil(left)), int(right) + 1):
                        u = ((column - ax) * cy - (row - ay) * cx) / area
                        v = ((row - ay) * bx - (column - ax) * by) / area
                        depth = az + u * bz + v * cz
                        if min(u, v, 1 - u - v) >= -1e-9 and depth > depths[row, column]:
                            depths[row, column] = depth
                            light = at_a + u * (at_b - at_a) + v * (at_c - at_a)
                            for band in range(3):
                                value = paints[copy, band] * (1 + contrast * (light - 1))
                                colours[row, column, band] = min(value, 255.0)
