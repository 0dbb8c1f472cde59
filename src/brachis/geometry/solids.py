"""The solids that a robot's links are made of, and drawn with."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from brachis.arrays import Array
from brachis.errors import FileError, InputError
from brachis.geometry.saved_meshes import SCHEME, address_of, file_of
from brachis.geometry.shapes import Box, Capsule, Cylinder, Mesh, Shape, Sphere

SIDES = 48


@dataclass(frozen=True, eq=False)
class Geometry:
    """One solid on a link. A mesh's file is read only when `shape` or `triangles` asks for it.

    Attributes:
        link: The link's name.
        kind: "box", "sphere", "cylinder", "capsule" or "mesh".
        size: A box's extents, a sphere's (radius,), a rod's (radius, height), a mesh's scale.
        position, quaternion_xyzw: Its place in the link's frame.
        file: A mesh's path, or its address in the URDF or saved file if that was not found.
        rgba: Its colour, if the URDF gives one.
    """

    link: str
    kind: str
    size: tuple[float, ...]
    position: tuple[float, ...] = (0.0, 0.0, 0.0)
    quaternion_xyzw: tuple[float, ...] = (0.0, 0.0, 0.0, 1.0)
    file: str = ""
    rgba: tuple[float, ...] | None = None

    def shape(self) -> Shape:
        """The solid in the link's frame."""
        place: dict[str, Any] = {
            "position": self.position,
            "quaternion_xyzw": self.quaternion_xyzw,
            "name": self.link,
        }
        if self.kind == "box":
            return Box(self.size, **place)
        if self.kind != "mesh":
            kinds: dict[str, Any] = {"sphere": Sphere, "cylinder": Cylinder, "capsule": Capsule}
            return kinds[self.kind](*self.size, **place)
        if self.file.startswith(SCHEME):
            raise FileError(
                f"The saved robot's mesh {self.file.rpartition('/')[2]} of link {self.link!r} is "
                "not known on this machine. Give the robot from its URDF as well."
            )
        if "://" in self.file:
            raise FileError(
                f"Cannot find the mesh {self.file} of link {self.link!r}. "
                "Name its package's folder or workspace, with packages= or --package."
            )
        return Mesh.from_file(self.file, self.size, **place)

    def triangles(self) -> Array:
        """(F, 3, 3), the corners of the solid's triangles in the link's frame."""
        return triangles(self.shape())

    def describe(self) -> dict[str, Any]:
        """The solid as values that JSON can hold, with no path of this machine."""
        return vars(self) | {"file": address_of(self.file)}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        """The inverse of `describe`."""
        solid = cls(**description)
        return replace(solid, file=file_of(solid.file))


def triangles(shape: Shape) -> Array:
    """(F, 3, 3), the corners of a polyhedron that fits round a shape, where the shape stands."""
    if isinstance(shape, Mesh):
        corners = np.asarray(shape.vertices)[np.asarray(shape.faces)]
    elif isinstance(shape, Box):
        corners = _revolved([(0, -0.5), (0.5, -0.5), (0.5, 0.5), (0, 0.5)], 4) * shape.size
    elif isinstance(shape, Cylinder):
        radius, half = shape.radius, shape.height / 2
        corners = _revolved([(0, -half), (radius, -half), (radius, half), (0, half)], SIDES)
    elif isinstance(shape, Sphere | Capsule):
        turns = np.linspace(0, np.pi / 2, SIDES // 4 + 1)
        cap = np.c_[np.cos(turns), np.sin(turns)] * shape.radius / np.cos(np.pi / SIDES)
        cap[:, 1] += shape.height / 2 if isinstance(shape, Capsule) else 0
        corners = _revolved(np.r_[cap[::-1] * (1, -1), cap], SIDES)
    else:
        raise InputError(f"A {type(shape).__name__} has no surface that spheres could cover.")
    frame = shape.frame
    return corners @ frame[:3, :3].T + frame[:3, 3]


def _revolved(outline: Any, sides: int) -> Array:
    """Turn an outline of (radius, z) about z. The sides touch each circle from outside."""
    radii, heights = np.transpose(outline)[:, :, None]
    turns = (np.arange(sides + 1) + 0.5) * 2 * np.pi / sides
    reach = radii / np.cos(np.pi / sides)
    grid = np.stack(np.broadcast_arrays(reach * np.cos(turns), reach * np.sin(turns), heights), -1)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)
