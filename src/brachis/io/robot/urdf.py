"""Reading a URDF into plain records."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element

import numpy as np

from brachis.arrays import Array, direction
from brachis.bodies.assembly import MOST_LINKS
from brachis.errors import FileError, InputError
from brachis.files import Packages, PathLike
from brachis.geometry.shapes import Shape
from brachis.geometry.solids import Geometry
from brachis.io.robot.robot_files import Locator, floats, read_robot_xml, text

ZERO = (0.0, 0.0, 0.0)
JOINT_KINDS = ("fixed", "revolute", "continuous", "prismatic", "planar", "floating")


@dataclass
class UrdfJoint:
    """A joint. An infinite limit is one that the file does not give."""

    name: str
    kind: str
    parent: str
    child: str
    origin: Array = field(default_factory=lambda: np.eye(4))
    axis: Array = field(default_factory=lambda: np.array([1.0, 0.0, 0.0]))
    lower: float = -math.inf
    upper: float = math.inf
    velocity: float = math.inf
    acceleration: float = math.inf
    effort: float = math.inf
    leader: str | None = None
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass
class UrdfLink:
    """A link. Its inertia is about its centre of mass, in the link's axes."""

    collisions: list[Geometry] = field(default_factory=list)
    visuals: list[Geometry] = field(default_factory=list)
    mass: float = 0.0
    mass_centre: Array = field(default_factory=lambda: np.zeros(3))
    inertia: Array = field(default_factory=lambda: np.zeros((3, 3)))


@dataclass
class Urdf:
    """Links with parents first, joints in the file's order, and the joint above each link."""

    name: str
    links: dict[str, UrdfLink]
    joints: dict[str, UrdfJoint]
    above: dict[str, UrdfJoint]


def read_urdf(path: PathLike, packages: Packages, arguments: Mapping[str, object]) -> Urdf:
    """Read a URDF or a xacro file. Meshes are located, but not opened."""
    locator = Locator(path, packages)
    root = read_robot_xml(path, locator, arguments)
    colours = {
        material.get("name"): floats(material.find("color"), "rgba", f"{path}: a colour", 4)
        for material in [*root.findall("link/visual/material"), *root.findall("material")]
        if len(material.findall("color[@rgba]")) == 1
    }
    links: dict[str, UrdfLink] = {}
    joints: dict[str, UrdfJoint] = {}
    for element in [*root.findall("link"), *root.findall("joint")]:
        name = text(element, "name", f"{path}: a <{element.tag}>")
        where = f"{path}: {element.tag} {name!r}"
        if name in (links if element.tag == "link" else joints):
            raise FileError(f"{where} is defined twice.")
        try:
            if element.tag == "link":
                links[name] = _link(element, where, locator, colours)
                continue
            for joint in _single_axes(_joint(element, where)):
                joints[joint.name] = joint
                if joint.name != name and joint.kind == "prismatic":
                    links[joint.child] = UrdfLink()
        except InputError as error:
            raise FileError(f"{where}: {error}") from None
    if not 0 < len(links) <= MOST_LINKS:
        raise FileError(f"{path} has {len(links)} links, and needs from 1 to {MOST_LINKS:,}.")
    ordered = {name: links[name] for name in _parents_first(links, joints, path)}
    above = {joint.child: joint for joint in joints.values()}
    return Urdf(root.get("name", "robot"), ordered, joints, above)


def _parents_first(links: dict, joints: dict[str, UrdfJoint], path: PathLike) -> list[str]:
    children: dict[str, list[str]] = {name: [] for name in links}
    roots = dict.fromkeys(links)
    for joint in joints.values():
        for end in (joint.parent, joint.child):
            if end not in links:
                raise FileError(f"{path}: joint {joint.name!r} names a missing link, {end!r}.")
        if joint.child not in roots:
            raise FileError(f"{path}: link {joint.child!r} is the child of two joints.")
        del roots[joint.child]
        children[joint.parent].append(joint.child)
    order, waiting = [], list(roots)[:1]
    while waiting:
        order.append(waiting.pop())
        waiting += reversed(children[order[-1]])
    if len(order) < len(links):
        apart = next(name for name in [*roots, *links] if name not in order)
        raise FileError(f"{path}: the links are not one tree; {apart!r} is not joined to the root.")
    return order


def _placement(element: Element | None, where: str) -> Shape:
    """An <origin>: roll, pitch and yaw are about the fixed x, y and z axes, in that order."""
    origin = None if element is None else element.find("origin")
    halves = np.array(floats(origin, "rpy", where, ZERO)) / 2
    (cr, cp, cy), (sr, sp, sy) = np.cos(halves).tolist(), np.sin(halves).tolist()
    turn = (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )
    return Shape(position=floats(origin, "xyz", where, ZERO), quaternion_xyzw=turn, name="origin")


def _link(element: Element, where: str, locator: Locator, colours: dict) -> UrdfLink:
    link, name = UrdfLink(), element.attrib["name"]
    for part in element.findall("collision"):
        link.collisions.append(_geometry(part, name, where, locator))
    for part in element.findall("visual[geometry]"):
        material = part.find("material")
        rgba = None if material is None else colours.get(material.get("name"))
        if material is not None and material.find("color[@rgba]") is not None:
            rgba = floats(material.find("color"), "rgba", where, 4)
        link.visuals.append(replace(_geometry(part, name, where, locator), rgba=rgba))
    inertial = element.find("inertial")
    if inertial is not None:
        frame, moments = _placement(inertial, where).frame, inertial.find("inertia")
        keys = [f"i{min(a, b)}{max(a, b)}" for a in "xyz" for b in "xyz"]
        tensor = np.reshape([floats(moments, key, where, (0.0,)) for key in keys], (3, 3))
        (link.mass,) = floats(inertial.find("mass"), "value", where, (0.0,))
        link.mass_centre, link.inertia = frame[:3, 3], frame[:3, :3] @ tensor @ frame[:3, :3].T
    return link


def _geometry(part: Element, link: str, where: str, locator: Locator) -> Geometry:
    solid = part.find("geometry/*")
    kind, file = "nothing" if solid is None else solid.tag, ""
    if kind == "mesh":
        size = floats(solid, "scale", where, (1.0, 1.0, 1.0))
        file = locator.file(text(solid, "filename", f"{where}: a mesh"))
    elif kind == "box":
        size = floats(solid, "size", where, 3)
    elif kind == "sphere":
        size = floats(solid, "radius", where, 1)
    elif kind in ("cylinder", "capsule"):
        size = floats(solid, "radius", where, 1) + floats(solid, "length", where, 1)
    else:
        known = "a box, sphere, cylinder, capsule or mesh"
        raise FileError(f"{where}: a <{part.tag}> holds {kind}, and should hold {known}.")
    place = _placement(part, where)
    position, turn = np.asarray(place.position), np.asarray(place.quaternion_xyzw)
    return Geometry(link, kind, size, tuple(position.tolist()), tuple(turn.tolist()), file)


def _joint(element: Element, where: str) -> UrdfJoint:
    kind = text(element, "type", where).lower()
    if kind not in JOINT_KINDS:
        raise FileError(f"{where} has type {kind!r}. Valid types: {', '.join(JOINT_KINDS)}.")
    parent = text(element.find("parent"), "link", f"{where}: <parent>")
    child = text(element.find("child"), "link", f"{where}: <child>")
    joint = UrdfJoint(element.attrib["name"], kind, parent, child, _placement(element, where).frame)
    if kind in ("fixed", "floating"):
        return joint
    joint.axis = direction(floats(element.find("axis"), "xyz", where, (1.0, 0.0, 0.0)), "its axis")
    limit, mimic = element.find("limit"), element.find("mimic")
    if kind in ("revolute", "prismatic"):
        if limit is None:
            raise FileError(f"{where} is {kind}, so it needs a <limit>.")
        joint.lower, joint.upper = (
            floats(limit, key, where, (0.0,))[0] for key in ("lower", "upper")
        )
    for key in ("velocity", "acceleration", "effort"):
        (most,) = floats(limit, key, where, (0.0,))
        setattr(joint, key, most if most > 0 else math.inf)  # exporters write 0 for "not known"
    if mimic is not None:
        joint.leader = text(mimic, "joint", f"{where}: <mimic>")
        (joint.multiplier,) = floats(mimic, "multiplier", where, (1.0,))
        (joint.offset,) = floats(mimic, "offset", where, (0.0,))
    return joint


def _single_axes(joint: UrdfJoint) -> list[UrdfJoint]:
    """A planar joint as two slides across its axis and a turn about it. Others as they are."""
    if joint.kind != "planar":
        return [joint]
    across = np.eye(3)[np.abs(joint.axis).argmin()]
    x_axis = direction(across - joint.axis * (across @ joint.axis), "its axis")
    x, y, turn = (f"{joint.name}_{part}" for part in ("x", "y", "theta"))
    return [
        UrdfJoint(x, "prismatic", joint.parent, x, joint.origin, x_axis),
        UrdfJoint(y, "prismatic", x, y, axis=np.cross(joint.axis, x_axis)),
        UrdfJoint(turn, "continuous", y, joint.child, axis=joint.axis),
    ]
