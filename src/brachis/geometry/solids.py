"""The solids that a robot's links are made of, and drawn with."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from brachis.arrays import Array, finite
from brachis.errors import FileError, InputError
from brachis.geometry.hulls import envelope_of, skin
from brachis.geometry.saved_meshes import SCHEME, address_of, file_of
from brachis.geometry.shapes import Box, Capsule, Cylinder, Mesh, Shape, Sphere
from brachis.geometry.sphere_cache import cached, digest

SIDES = 48
PRIMITIVES: dict[str, Any] = {
    "box": Box,
    "sphere": Sphere,
    "cylinder": Cylinder,
    "capsule": Capsule,
}
# Formats whose geometry is all in one file. A glTF's may lie in others.
SELF_CONTAINED = (".stl", ".obj", ".ply", ".off", ".dae")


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
        mesh: The mesh in the link's frame, once it is `loaded`, or if it has no file.
        envelope: (V, 3) in the link's frame, a few points whose hull holds a saved mesh.
    """

    link: str
    kind: str
    size: tuple[float, ...]
    position: tuple[float, ...] = (0.0, 0.0, 0.0)
    quaternion_xyzw: tuple[float, ...] = (0.0, 0.0, 0.0, 1.0)
    file: str = ""
    rgba: tuple[float, ...] | None = None
    mesh: Mesh | None = None
    envelope: Array | None = None

    @classmethod
    def from_shape(cls, link: str, shape: Shape) -> Self:
        """A shape that is placed in the frame of `link`."""
        if isinstance(shape, Box):
            size = np.asarray(shape.size).tolist()
        elif isinstance(shape, Sphere):
            size = [shape.radius]
        elif isinstance(shape, Cylinder | Capsule):
            size = [shape.radius, shape.height]
        else:
            return cls(link, "mesh", (1.0, 1.0, 1.0), mesh=_mesh(triangles(shape)))
        place = (tuple(np.asarray(x).tolist()) for x in (shape.position, shape.quaternion_xyzw))
        kind = next(kind for kind, each in PRIMITIVES.items() if isinstance(shape, each))
        return cls(link, kind, tuple(map(float, size)), *place)  # type: ignore[arg-type]

    def loaded(self) -> Self:
        """This solid with its mesh in memory. A file that was read before is not parsed again."""
        if self.kind != "mesh" or self.mesh:
            return self
        return replace(self, mesh=_mesh(cached(self.fingerprint(), 3, self.triangles)))

    def enveloped(self) -> Self:
        """This solid with its envelope in the place of its mesh."""
        assert self.envelope is not None
        return replace(self, mesh=_mesh(skin(self.envelope)))

    def fingerprint(self) -> bytes:
        """Everything that decides its shape, found without parsing its mesh where possible."""
        form = repr([self.kind, self.size, self.position, self.quaternion_xyzw]).encode()
        if self.kind != "mesh":
            return form
        if self.mesh or (suffix := Path(self.file).suffix.lower()) not in SELF_CONTAINED:
            return digest([self.triangles().tobytes()])
        try:
            return digest([form, suffix.encode(), Path(self.file).read_bytes()])
        except OSError:
            self.shape()  # says what is wrong with the file
            raise

    def shape(self) -> Shape:
        """The solid in the link's frame."""
        if self.mesh:
            return self.mesh
        place: dict[str, Any] = {
            "position": self.position,
            "quaternion_xyzw": self.quaternion_xyzw,
            "name": self.link,
        }
        if self.kind == "box":
            return Box(self.size, **place)
        if self.kind != "mesh":
            return PRIMITIVES[self.kind](*self.size, **place)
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
        values: dict[str, Any] = vars(self) | {"file": address_of(self.file)}
        mesh, envelope = values.pop("mesh"), values.pop("envelope")
        if mesh and not self.file:
            values["mesh"] = self.triangles().tolist()
        elif mesh or envelope is not None:
            values["envelope"] = (envelope_of(mesh) if envelope is None else envelope).tolist()
        return values

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        """The inverse of `describe`."""
        values = {**description, "file": file_of(description.get("file", ""))}
        if "mesh" in values:
            values["mesh"] = _mesh(finite(values["mesh"], "A saved mesh", (None, 3, 3)))
        if "envelope" in values:
            values["envelope"] = finite(values["envelope"], "A saved envelope", (None, 3))
        return cls(**values)


def _mesh(corners: Array) -> Mesh:
    return Mesh(corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3))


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
        raise InputError(f"A {type(shape).__name__} is not a solid that a link could carry.")
    frame = shape.frame
    return corners @ frame[:3, :3].T + frame[:3, 3]


def as_one(pieces: list[Shape]) -> Shape:
    """One shape that covers them all, since a held object is one link."""
    if len(pieces) == 1:
        return pieces[0]
    corners = np.concatenate([triangles(piece) for piece in pieces]).reshape(-1, 3)
    vertices, faces = np.unique(corners, axis=0, return_inverse=True)
    return Mesh(vertices, faces.reshape(-1, 3), name=pieces[0].name)


def _revolved(outline: Any, sides: int) -> Array:
    """Turn an outline of (radius, z) about z. The sides touch each circle from outside."""
    radii, heights = np.transpose(outline)[:, :, None]
    turns = (np.arange(sides + 1) + 0.5) * 2 * np.pi / sides
    reach = radii / np.cos(np.pi / sides)
    grid = np.stack(np.broadcast_arrays(reach * np.cos(turns), reach * np.sin(turns), heights), -1)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)
