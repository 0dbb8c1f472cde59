"""Drawing solids into an image with a depth buffer, which needs no display and no GPU."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby

import numpy as np
from PIL import Image

from brachis.arrays import Array
from brachis.compiled.jit import copied, inner, lean
from brachis.view.palette import GRID
from brachis.view.solids import Solid, lines

X, Y, Z, BRIGHTNESS, NORMAL = range(5)  # the columns of a placed vertex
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
        scratch = np.empty((len(vertices), NORMAL + 3))
        arrays = np.ascontiguousarray(matrices), origins, paints, scratch, colours, depths
        _rasterise(vertices, faces, smooth, unlit is None, *arrays)


def _layer(solid: Solid) -> tuple[float, str]:
    return solid.opacity, solid.name.partition("/")[0]


def _grid(box: Array, step: float, radius: float) -> Solid:
    (left, near, level), (right, far, _) = box
    xs = step * np.arange(np.floor(left / step), np.ceil(right / step) + 1)
    ys = step * np.arange(np.floor(near / step), np.ceil(far / step) + 1)
    ends = [[(x, ys[0], level), (x, ys[-1], level)] for x in xs]
    ends += [[(xs[0], y, level), (xs[-1], y, level)] for y in ys]
    return lines("floor", np.array(ends), radius, GRID)


@copied
def _brightness(x: float, y: float, z: float) -> float:
    """Of a surface with this normal, in the image's axes. Both of its sides are lit."""
    scale = (1.0 if z >= 0 else -1.0) / (np.sqrt(x * x + y * y + z * z) + 1e-300)
    lit = (x * LIGHT[0] - y * LIGHT[1] + z * LIGHT[2]) * scale
    return 0.52 + 0.44 * max(lit, 0.0) + 0.16 * z * scale


@copied
def _normal(placed: Array, a: int, b: int, c: int) -> tuple[float, float, float]:
    """A triangle's normal, as long as twice its area."""
    bx, by, bz = (
        placed[b, X] - placed[a, X],
        placed[b, Y] - placed[a, Y],
        placed[b, Z] - placed[a, Z],
    )
    cx, cy, cz = (
        placed[c, X] - placed[a, X],
        placed[c, Y] - placed[a, Y],
        placed[c, Z] - placed[a, Z],
    )
    return by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx


@copied
def _slopes(placed: Array, a: int, b: int, c: int, value: int, area: float) -> tuple[float, float]:
    """How a column of `placed` changes across a triangle, for a step right and for a step down."""
    to_b, to_c = placed[b, value] - placed[a, value], placed[c, value] - placed[a, value]
    right = to_b * (placed[c, Y] - placed[a, Y]) - to_c * (placed[b, Y] - placed[a, Y])
    down = to_c * (placed[b, X] - placed[a, X]) - to_b * (placed[c, X] - placed[a, X])
    return right / area, down / area


@inner
def _fill(
    placed: Array, a: int, b: int, c: int, area: float, paint: Array, colours: Array, depths: Array
) -> None:
    """Paint a triangle, row by row, wherever it is the nearest thing yet."""
    top = max(min(placed[a, Y], placed[b, Y], placed[c, Y]), 0)
    bottom = min(max(placed[a, Y], placed[b, Y], placed[c, Y]), len(depths) - 1)
    if not top <= bottom:
        return
    depth_right, depth_down = _slopes(placed, a, b, c, Z, area)
    light_right, light_down = _slopes(placed, a, b, c, BRIGHTNESS, area)
    for row in range(int(np.ceil(top)), int(bottom) + 1):
        left, right = np.inf, -np.inf
        for tail, tip in ((a, b), (b, c), (c, a)):
            along = (row - placed[tail, Y]) / (placed[tip, Y] - placed[tail, Y])
            if 0 <= along <= 1:
                crossing = placed[tail, X] + along * (placed[tip, X] - placed[tail, X])
                left, right = min(left, crossing), max(right, crossing)
        left, right = max(left - 1e-9, 0), min(right + 1e-9, depths.shape[1] - 1)
        if not left <= right:
            continue
        down = row - placed[a, Y]
        for column in range(int(np.ceil(left)), int(right) + 1):
            across = column - placed[a, X]
            depth = placed[a, Z] + across * depth_right + down * depth_down
            if depth > depths[row, column]:
                depths[row, column] = depth
                light = placed[a, BRIGHTNESS] + across * light_right + down * light_down
                for band in range(3):
                    colours[row, column, band] = min(paint[band] * light, 255.0)


@lean
def _rasterise(
    vertices: Array,
    faces: Array,
    smooth: bool,
    lit: bool,
    matrices: Array,
    origins: Array,
    paints: Array,
    placed: Array,
    colours: Array,
    depths: Array,
) -> None:
    """Draw each copy. `placed` (V, 7) is room for each vertex's place, brightness and normal."""
    for copy in range(len(origins)):
        for vertex in range(len(vertices)):
            placed[vertex, BRIGHTNESS] = 1.0
            for axis in range(3):
                placed[vertex, axis], placed[vertex, NORMAL + axis] = origins[copy, axis], 0.0
                for other in range(3):
                    placed[vertex, axis] += matrices[copy, axis, other] * vertices[vertex, other]
        if lit and smooth:
            for face in range(len(faces)):
                normal = _normal(placed, faces[face, 0], faces[face, 1], faces[face, 2])
                for corner in range(3):
                    for axis in range(3):
                        placed[faces[face, corner], NORMAL + axis] += normal[axis]
            for vertex in range(len(vertices)):
                x, y, z = (
                    placed[vertex, NORMAL],
                    placed[vertex, NORMAL + 1],
                    placed[vertex, NORMAL + 2],
                )
                placed[vertex, BRIGHTNESS] = _brightness(x, y, z)
        for face in range(len(faces)):
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            x, y, area = _normal(placed, a, b, c)
            if lit and not smooth:
                light = _brightness(x, y, area)
                placed[a, BRIGHTNESS] = placed[b, BRIGHTNESS] = placed[c, BRIGHTNESS] = light
            if abs(area) > 1e-9:
                _fill(placed, a, b, c, area, paints[copy], colours, depths)
