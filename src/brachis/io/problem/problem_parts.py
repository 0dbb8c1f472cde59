"""From the sections of a problem file to robots, scenes and constraints."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any, TypeAlias

from brachis.bodies.robot import Robot
from brachis.collision.scene import Scene
from brachis.errors import InputError, unknown_name
from brachis.files import Packages
from brachis.geometry.shapes import (
    Box,
    Capsule,
    Cylinder,
    Mesh,
    Plane,
    PointCloud,
    Shape,
    Sphere,
    scale_factors,
)
from brachis.io.problem.problem_schema import RobotSection, SceneSection, ShapeSection
from brachis.io.scene.clouds import read_cloud
from brachis.io.schema import naming
from brachis.terms.character.root_path import RootPath
from brachis.terms.constraint import Constraint
from brachis.terms.linear import Acceleration, Velocity, Via
from brachis.terms.links import OnLine, OnPlane, Orientation, Pose, Position, Upright

# Turns a path as the file writes it into one that can be opened.
Locate: TypeAlias = Callable[[str], Path]

SHAPES = (Box, Sphere, Cylinder, Capsule, Plane, Mesh, PointCloud)
CONSTRAINTS = (
    Via,
    Velocity,
    Acceleration,
    Upright,
    Orientation,
    Position,
    Pose,
    OnLine,
    OnPlane,
    RootPath,
)


def plain(name: object) -> str:
    """In lower case, and without punctuation."""
    return "".join(filter(str.isalnum, str(name).lower()))


def _kind(word: str, kinds: tuple[type, ...]) -> type:
    """The class that `word` names: on_line, OnLine and online are all the same."""
    by_name = {kind.__name__.lower(): kind for kind in kinds}
    if plain(word) not in by_name:
        raise unknown_name("type", word, by_name)
    return by_name[plain(word)]


def built(kind: Any, values: Mapping[str, Any]) -> Any:
    keys = {entry.name: entry.default is MISSING for entry in fields(kind)}
    for key in values:
        if key not in keys:
            raise unknown_name(f"key of {kind.__name__}", key, keys)
    for key, needed in keys.items():
        if needed and key not in values:
            raise InputError(f"{kind.__name__} needs the key {key!r}.")
    return kind(**values)


def build_constraint(word: str, values: Mapping[str, Any]) -> Constraint:
    """The constraint of that type."""
    return built(_kind(word, CONSTRAINTS), values)


def build_shape(section: ShapeSection, locate: Locate) -> Shape:
    """A primitive, or a mesh or a cloud from its file."""
    kind, values = _kind(section.type, SHAPES), section.given("type")
    if kind in (Mesh, PointCloud) and section.points is None:
        if section.file is None:
            raise InputError(f"{kind.__name__} needs the key 'file'.")
        file, scale = locate(values.pop("file")), values.pop("scale", 1.0)
        if kind is Mesh:
            mesh = Mesh.from_file(file, scale)
            values = {"name": mesh.name, "vertices": mesh.vertices, "faces": mesh.faces} | values
        else:
            placed = bool(values.keys() & {"position", "quaternion_xyzw"})
            values["points"] = read_cloud(file, placed) * scale_factors(scale)
    return built(kind, values)


def _packages(written: list[str | dict[str, str]], locate: Locate) -> Packages:
    return [
        locate(entry) if isinstance(entry, str) else {name: locate(entry[name]) for name in entry}
        for entry in written
    ]


def build_robot(section: RobotSection, locate: Locate) -> Robot:
    """The robot, with whatever it holds."""
    options = section.given("urdf", "planar_chain", "holding")
    if section.planar_chain is not None and section.urdf is None and not options:
        robot = Robot.planar_chain(section.planar_chain)
    elif section.planar_chain is None and section.urdf is not None:
        options |= {key: locate(options[key]) for key in ("srdf", "limits") if key in options}
        options["packages"] = _packages(section.packages, locate)
        robot = Robot.from_urdf(locate(section.urdf), **options)
    else:
        raise InputError("Give either the key 'urdf', with its options, or 'planar_chain'.")
    for index, held in enumerate(section.holding):
        with naming(f"holding[{index}]"):
            shape = build_shape(held.shape, locate)
            robot = robot.holding(shape, held.link, held.touching, mass=held.mass)
    return robot


def build_scene(section: SceneSection, robot: Robot | None, locate: Locate) -> Scene:
    """The obstacles of MoveIt's file, if there is one, and those that are listed."""
    stored = Scene()
    if section.file is not None:
        from brachis.io.scene.scene_file import read_scene

        packages = _packages(section.packages, locate)
        stored = read_scene(locate(section.file), robot, packages, frames=section.frames)
    elif section.frames:
        raise InputError("frames are for the objects in a scene's file, and it has no file.")
    shapes = list(stored.shapes)
    for index, entry in enumerate(section.obstacles):
        with naming(f"obstacles[{index}]"):
            shapes.append(build_shape(entry, locate))
    margin = stored.margin if section.margin is None else section.margin
    return Scene(shapes, margin, [*stored.allowed, *section.allowed], stored.joint_values)
