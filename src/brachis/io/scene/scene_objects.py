"""A planning scene's collision objects: added, appended to, moved and removed in turn."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from brachis.arrays import Array, direction
from brachis.errors import InputError, warn
from brachis.geometry.shapes import Box, Cylinder, Mesh, Plane, Shape, Sphere
from brachis.io.robot.packages import Locator
from brachis.io.scene.scene_frames import Frames
from brachis.io.scene.scene_message import CollisionObject, Primitive


@dataclass
class _Object:
    """Its frame in the robot's root's, and its shapes and subframes with their frames in that."""

    frame: Array
    shapes: list[Shape]
    poses: list[Array]
    subframes: dict[str, Array] = field(default_factory=dict)


class Objects:
    """What is in the world so far.

    Attributes:
        removed: The objects that were removed at some point, and so lost their allowed contacts.
    """

    def __init__(self, frames: Frames, locator: Locator) -> None:
        self._frames, self._locator = frames, locator
        self._objects: dict[str, _Object] = {}
        self.removed: set[str] = set()

    def apply(self, entry: CollisionObject, name: str) -> None:
        """Carry out the entry's operation on the object of that name."""
        if entry.operation == "remove":
            if entry.id and name not in self._objects:
                warn(f"The scene removes {name!r}, which it never added.")
            for gone in self._objects.keys() & ({name} if entry.id else self._objects.keys()):
                self.removed.add(gone)
                del self._objects[gone]
        elif entry.operation == "move":
            self._move(entry, name)
        else:
            self._add(entry, name)

    def shapes(self) -> list[Shape]:
        """All shapes in the frame of the robot's root, each with its object's name."""
        return [
            placed(shape, one.frame @ pose @ shape.frame, name)
            for name, one in self._objects.items()
            for shape, pose in zip(one.shapes, one.poses, strict=True)
        ]

    def _frame(self, entry: CollisionObject) -> Array:
        name = entry.header.frame
        if not self._frames.knows(name):
            if name in self._objects:
                return self._objects[name].frame
            owner, _, subframe = name.rpartition("/")
            if (one := self._objects.get(owner)) and subframe in one.subframes:
                return one.frame @ one.subframes[subframe]
        return self._frames.find(name)

    def _add(self, entry: CollisionObject, name: str) -> None:
        shapes, poses = shapes_and_poses(entry, self._locator)
        frame, own = self._frame(entry), entry.pose.frame()
        if len(shapes) == 1 and np.array_equal(own, np.eye(4)):
            own, poses = poses[0], [own]  # a lone shape gives its pose to an object without one
        if len(entry.subframe_names) != len(entry.subframe_poses):
            raise InputError("It must have one of subframe_poses for each of its subframe_names.")
        named = zip(entry.subframe_names, entry.subframe_poses, strict=True)
        new = _Object(frame @ own, shapes, poses, {key: pose.frame() for key, pose in named})
        old = self._objects.get(name)
        if old and entry.operation == "append":
            shift = np.linalg.inv(old.frame) @ new.frame
            if not np.allclose(shift, np.eye(4)):
                warn(
                    f"The shapes appended to {name!r} are where their own entry puts them. MoveIt "
                    "would count their poses from the object as it was first added."
                )
            old.shapes += shapes
            old.poses += [shift @ pose for pose in poses]
            old.subframes = {key: shift @ pose for key, pose in new.subframes.items()}
            return
        if old:
            warn(f"The scene adds {name!r} twice. As in MoveIt, the second replaces the first.")
        self._objects[name] = new

    def _move(self, entry: CollisionObject, name: str) -> None:
        if name not in self._objects:
            raise InputError(f"It moves {name!r}, which no earlier entry adds.")
        if entry.primitives or entry.meshes or entry.planes:
            warn(f"The shapes in the entry that moves {name!r} are ignored, as in MoveIt.")
        one, poses = (
            self._objects[name],
            entry.primitive_poses + entry.mesh_poses + entry.plane_poses,
        )
        if len(poses) not in (0, len(one.shapes)):
            raise InputError(
                f"It has {len(poses)} poses for the {len(one.shapes)} shapes it moves."
            )
        one.frame = self._frame(entry) @ entry.pose.frame()
        one.poses = [pose.frame() for pose in poses] or one.poses


def shapes_and_poses(entry: CollisionObject, locator: Locator) -> tuple[list[Shape], list[Array]]:
    """An object's shapes, and their frames (4, 4) in its own."""
    kinds: dict[str, list[Shape]] = {
        "primitive_poses": [_primitive(primitive, entry.id) for primitive in entry.primitives],
        "mesh_poses": [
            _mesh_file(mesh.resource, mesh.dimensions, locator)
            if mesh.resource
            else Mesh(mesh.vertices, mesh.triangles)
            for mesh in entry.meshes
        ],
        "plane_poses": [_plane(plane.coef) for plane in entry.planes],
    }
    poses: list[Array] = []
    for key, shapes in kinds.items():
        given = [pose.frame() for pose in getattr(entry, key)] or [np.eye(4)] * len(shapes)
        if len(given) != len(shapes):
            raise InputError(f"It has {len(given)} {key} for {len(shapes)} shapes.")
        poses += given
    if not poses:
        raise InputError("It has no primitives, meshes or planes.")
    return [shape for shapes in kinds.values() for shape in shapes], poses


def _mesh_file(resource: str, scale: tuple[float, ...], locator: Locator) -> Mesh:
    file = locator.file(resource)
    if "://" in file:
        raise InputError(
            f"The mesh {resource} was not found. Say where its package is, with `packages` or "
            "--package."
        )
    return Mesh.from_file(file, scale)


def _primitive(primitive: Primitive, name: str) -> Shape:
    kind, sizes = primitive.type, primitive.dimensions
    meanings = {"box": ["x", "y", "z"], "sphere": ["radius"]}.get(kind, ["height", "radius"])
    wanted = f"dimensions are [{', '.join(meanings)}]"
    if len(sizes) < len(meanings):
        raise InputError(f"A {kind}'s {wanted}, not {sizes}.")
    if any(sizes[len(meanings) :]):
        warn(f"The {kind} of {name!r} has {sizes}, but its {wanted}. The rest are ignored.")
    if kind == "box":
        return Box(sizes[:3])
    # A cone is taken as the cylinder round it.
    return Sphere(sizes[0]) if kind == "sphere" else Cylinder(height=sizes[0], radius=sizes[1])


def _plane(coefficients: tuple[float, ...]) -> Plane:
    """The plane a·x + b·y + c·z + d = 0."""
    normal = direction(coefficients[:3], "A plane's normal")
    return Plane(normal, position=-coefficients[3] / (normal @ coefficients[:3]) * normal)


def placed(shape: Shape, frame: Array, name: str) -> Shape:
    """The shape under that name, with `frame` (4, 4) as its own."""
    position = frame[:3, 3]
    if isinstance(shape, Plane):
        # MoveIt's planes have no solid side. Ours is the one away from the robot's root.
        normal = frame[:3, :3] @ np.asarray(shape.normal)
        return Plane(-normal if normal @ position > 1e-9 else normal, position=position, name=name)
    return shape.at(frame, name)
