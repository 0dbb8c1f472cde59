"""The kinds of obstacle. Lengths are in metres, in the robot's root frame."""

from __future__ import annotations

from copy import copy
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, direction, finite, numbers, positive
from brachis.errors import InputError
from brachis.files import PathLike


@dataclass(frozen=True, eq=False)
class Shape:
    """Something placed in space. Errors and allowed contacts refer to it by `name`."""

    _: KW_ONLY
    position: ArrayLike = (0.0, 0.0, 0.0)
    quaternion_xyzw: ArrayLike = (0.0, 0.0, 0.0, 1.0)
    name: str | None = None

    def __post_init__(self) -> None:
        try:
            self._keep("position", finite(self.position, "position", (3,)))
            self._keep("quaternion_xyzw", direction(self.quaternion_xyzw, "quaternion_xyzw", 4))
            self._check()
        except InputError as error:
            raise InputError(f"{self.name or type(self).__name__}: {error}") from None

    @property
    def frame(self) -> Array:
        """(4, 4), from the shape's own axes to the world's."""
        x, y, z, w = np.asarray(self.quaternion_xyzw).tolist()
        px, py, pz = np.asarray(self.position).tolist()
        return np.array(
            [
                [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), px],
                [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), py],
                [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), pz],
                [0.0, 0.0, 0.0, 1.0],
            ]
        )

    def at(self, frame: Array | None = None, name: str | None = None) -> Self:
        """This shape with `frame` (4, 4) as its own, or else at the origin."""
        moved, frame = copy(self), np.eye(4) if frame is None else frame
        # The quaternion is the dominant eigenvector of a symmetric matrix made from the rotation.
        turn, products = frame[:3, :3], np.empty((4, 4))
        products[:3, :3] = turn + turn.T - np.trace(turn) * np.eye(3)
        products[3] = products[:, 3] = *(turn - turn.T)[(2, 0, 1), (1, 2, 0)], np.trace(turn)
        moved._keep("quaternion_xyzw", np.linalg.eigh(products)[1][:, -1].copy())
        moved._keep("position", frame[:3, 3].copy())
        vars(moved)["name"] = name or self.name
        return moved

    def _check(self) -> None:
        """Validate the fields that a kind adds."""

    def _keep(self, field: str, array: Array) -> None:
        # A scene packs its shapes once, so a later edit would go unnoticed.
        array.setflags(write=False)
        object.__setattr__(self, field, array)


@dataclass(frozen=True, eq=False)
class Box(Shape):
    """A box with the full extents `size`, centred on its position."""

    size: ArrayLike

    def _check(self) -> None:
        size = finite(self.size, "size", (3,))
        positive(min(size.tolist()), "size", or_zero=True)
        self._keep("size", size)


@dataclass(frozen=True, eq=False)
class Sphere(Shape):
    """A ball."""

    radius: float

    def _check(self) -> None:
        positive(self.radius, "radius", or_zero=True)


@dataclass(frozen=True, eq=False)
class _Rod(Shape):
    radius: float
    height: float

    def _check(self) -> None:
        positive(self.radius, "radius", or_zero=True)
        positive(self.height, "height", or_zero=True)


@dataclass(frozen=True, eq=False)
class Cylinder(_Rod):
    """A cylinder along its own z axis, centred on its position."""


@dataclass(frozen=True, eq=False)
class Capsule(_Rod):
    """A cylinder of that `height` along its own z axis, with a half ball added to each end."""


@dataclass(frozen=True, eq=False)
class Plane(Shape):
    """A plane through its position. Everything behind `normal` is solid."""

    normal: ArrayLike = (0.0, 0.0, 1.0)

    def _check(self) -> None:
        self._keep("normal", direction(self.normal, "normal"))


@dataclass(frozen=True, eq=False)
class Mesh(Shape):
    """Triangles: `vertices` (V, 3) and `faces` (F, 3) of indices. A closed mesh is solid."""

    vertices: ArrayLike
    faces: ArrayLike

    def _check(self) -> None:
        vertices = finite(self.vertices, "vertices", (None, 3))
        faces = finite(self.faces, "faces", (None, 3))
        if not len(faces) or (faces % 1).any() or faces.min() < 0 or faces.max() >= len(vertices):
            raise InputError(f"faces must index the {len(vertices)} vertices.")
        self._keep("vertices", vertices)
        self._keep("faces", faces.astype(np.int64))

    @classmethod
    def from_file(cls, path: PathLike, scale: ArrayLike = 1.0, **placement: Any) -> Self:
        """Read STL, OBJ, PLY, OFF, glTF or COLLADA.

        `scale` is one factor or three, such as 0.001 for a file in millimetres. COLLADA states
        its own unit, which is applied first. `placement` takes `position`, `quaternion_xyzw`
        and `name`.
        """
        from brachis.geometry.mesh_file import read_mesh

        factors, (vertices, faces) = scale_factors(scale), read_mesh(Path(path))
        return cls(vertices * factors, faces, **{"name": Path(path).stem} | placement)


@dataclass(frozen=True, eq=False)
class PointCloud(Shape):
    """`points` (N, 3), each a ball of the given radius."""

    points: ArrayLike
    radius: float = 0.0

    def _check(self) -> None:
        self._keep("points", finite(self.points, "points", (None, 3)))
        positive(self.radius, "radius", or_zero=True)


def scale_factors(scale: ArrayLike) -> Array:
    """(3,), from one factor or three."""
    factors = numbers(scale, "scale")
    factors = finite(np.full(3, factors) if factors.ndim == 0 else factors, "scale", (3,))
    if not factors.any():
        raise InputError("A scale of 0 would leave nothing of the shape. Its own size is 1.")
    return factors
