"""Reading a URDF into plain records."""

from __future__ import annotations

from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from brachis.arrays import direction
from brachis.bodies.assembly import MOST_LINKS
from brachis.errors import FileError, InputError, warn
from brachis.files import PathLike
from brachis.geometry.shapes import Shape
from brachis.geometry.solids import Geometry
from brachis.io.robot.packages import Locator
from brachis.io.robot.records import PLANAR_PARTS, Urdf, UrdfJoint, UrdfLink
from brachis.io.robot.robot_xml import floats, only, refuse_misspelt, refuse_misspelt_tags, text
from brachis.io.robot.urdf_limits import read_control_limits, read_limits

ZERO = (0.0, 0.0, 0.0)
JOINT_KINDS = ("fixed", "revolute", "continuous", "prismatic", "planar", "floating")
JOINT_TAGS = ("origin", "axis", "limit", "safety_controller", "mimic")
SOLIDS = ("box", "sphere", "cylinder", "capsule", "mesh")


def read_urdf(root: Element, path: PathLike, locator: Locator) -> Urdf:
    """A URDF, from its <robot> element. Meshes are located, but not opened."""
    refuse_misspelt_tags(root, ("link", "joint"), str(path))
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
            for joint in _single_axes(_joint(element, where), where):
                between = joint.whole and joint.kind == "prismatic"
                if joint.name in joints or (between and joint.child in links):
                    raise FileError(f"{where} needs the name {joint.name!r} for a part of it.")
                joints[joint.name] = joint
                if between:
                    links[joint.child] = UrdfLink()
        except InputError as error:
            raise FileError(f"{where}: {error}") from None
    if not 0 < len(links) <= MOST_LINKS:
        raise FileError(f"{path} has {len(links)} links, and needs from 1 to {MOST_LINKS:,}.")
    ordered = {name: links[name] for name in _parents_first(links, joints, path)}
    read_control_limits(root, joints, path)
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


def _placement(element: Element, where: str) -> Shape:
    """An <origin>: roll, pitch and yaw are about the fixed x, y and z axes, in that order."""
    origin = only(element, "origin", where)
    refuse_misspelt(origin, ("xyz", "rpy", "quat_xyzw"), where, likeness=0.6)
    if origin is not None and {"rpy", "quat_xyzw"} <= origin.attrib.keys():
        raise FileError(f"{where}: an <origin> has both rpy and quat_xyzw. Keep one.")
    halves = np.array(floats(origin, "rpy", where, ZERO)) / 2
    (cr, cp, cy), (sr, sp, sy) = np.cos(halves).tolist(), np.sin(halves).tolist()
    turn = (
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
        cr * cp * cy + sr * sp * sy,
    )
    position, quaternion = (
        floats(origin, "xyz", where, ZERO),
        floats(origin, "quat_xyzw", where, turn),
    )
    return Shape(position=position, quaternion_xyzw=quaternion, name="origin")


def _link(element: Element, where: str, locator: Locator, colours: dict) -> UrdfLink:
    link, name = UrdfLink(), element.attrib["name"]
    refuse_misspelt_tags(element, ("collision",), where)
    if element.find("origin") is not None or element.find("geometry") is not None:
        warn(f"{where}: an <origin> or <geometry> directly in a <link> has no effect, as in ROS.")
    for part in element.findall("collision"):
        link.collisions += _solids(part, name, where, locator)
    for part in element.findall("visual[geometry]"):
        material = part.find("material")
        rgba = None if material is None else colours.get(material.get("name"))
        if material is not None and material.find("color[@rgba]") is not None:
            rgba = floats(material.find("color"), "rgba", where, 4)
        link.visuals += [replace(solid, rgba=rgba) for solid in _solids(part, name, where, locator)]
    inertial = element.find("inertial")
    if inertial is not None:
        frame, moments = _placement(inertial, where).frame, inertial.find("inertia")
        keys = [f"i{min(a, b)}{max(a, b)}" for a in "xyz" for b in "xyz"]
        tensor = np.reshape([floats(moments, key, where, (0.0,)) for key in keys], (3, 3))
        (link.mass,) = floats(inertial.find("mass"), "value", where, (0.0,))
        link.mass_centre, link.inertia = frame[:3, 3], frame[:3, :3] @ tensor @ frame[:3, :3].T
    return link


def _solids(part: Element, link: str, where: str, locator: Locator) -> list[Geometry]:
    """All that a <collision> or <visual> holds. ROS would read the first and drop the rest."""
    refuse_misspelt_tags(part, ("origin", "geometry"), where)
    held = part.findall("geometry/*")
    solids, others = (
        [x for x in held if x.tag in SOLIDS],
        [x.tag for x in held if x.tag not in SOLIDS],
    )
    if not solids:
        known, found = (
            "a box, sphere, cylinder, capsule or mesh",
            others[0] if others else "nothing",
        )
        raise FileError(f"{where}: a <{part.tag}> holds {found}, and should hold {known}.")
    if part.tag == "collision" and (stray := [tag for tag in others if tag != "material"]):
        warn(f"{where}: <{stray[0]}> within <geometry> has no effect, as in ROS.")
    return [_geometry(solid, _placement(part, where), link, where, locator) for solid in solids]


def _geometry(solid: Element, place: Shape, link: str, where: str, locator: Locator) -> Geometry:
    kind, file = solid.tag, ""
    if kind == "mesh":
        refuse_misspelt(solid, ("filename", "scale"), where)
        size = floats(solid, "scale", where, (1.0, 1.0, 1.0))
        file = locator.file(text(solid, "filename", f"{where}: a mesh"))
    elif kind == "box":
        size = floats(solid, "size", where, 3)
    elif kind == "sphere":
        size = floats(solid, "radius", where, 1)
    else:
        size = floats(solid, "radius", where, 1) + floats(solid, "length", where, 1)
    position, turn = np.asarray(place.position), np.asarray(place.quaternion_xyzw)
    return Geometry(link, kind, size, tuple(position.tolist()), tuple(turn.tolist()), file)


def _joint(element: Element, where: str) -> UrdfJoint:
    refuse_misspelt_tags(element, JOINT_TAGS, where)
    kind = text(element, "type", where).lower()
    if kind not in JOINT_KINDS:
        raise FileError(f"{where} has type {kind!r}. Valid types: {', '.join(JOINT_KINDS)}.")
    parent = text(element.find("parent"), "link", f"{where}: <parent>")
    child = text(element.find("child"), "link", f"{where}: <child>")
    joint = UrdfJoint(element.attrib["name"], kind, parent, child, _placement(element, where).frame)
    if kind in ("fixed", "floating"):
        return joint
    axis, mimic = only(element, "axis", where), only(element, "mimic", where)
    refuse_misspelt(axis, ("xyz",), where, likeness=0.6)
    refuse_misspelt(mimic, ("joint", "multiplier", "offset"), where)
    joint.axis = direction(floats(axis, "xyz", where, (1.0, 0.0, 0.0)), "its axis")
    read_limits(joint, element, where)
    if mimic is not None:
        joint.leader = text(mimic, "joint", f"{where}: <mimic>")
        (joint.multiplier,) = floats(mimic, "multiplier", where, (1.0,))
        (joint.offset,) = floats(mimic, "offset", where, (0.0,))
    return joint


def _single_axes(joint: UrdfJoint, where: str) -> list[UrdfJoint]:
    """A planar joint as two slides across its axis and a turn about it. Others as they are."""
    if joint.kind != "planar":
        return [joint]
    if joint.leader:
        raise FileError(f"{where} is planar, so it cannot mimic another.")
    if joint.axis[2] < 1 - 1e-9:
        warn(f"{where} moves across its <axis>, as URDF says. MoveIt would move it across z.")
    across = np.eye(3)[np.abs(joint.axis).argmin()]
    x_axis = direction(across - joint.axis * (across @ joint.axis), "its axis")
    x, y, turn = (f"{joint.name}_{part}" for part in PLANAR_PARTS)
    parts = [
        UrdfJoint(x, "prismatic", joint.parent, x, joint.origin, x_axis),
        UrdfJoint(y, "prismatic", x, y, axis=np.cross(joint.axis, x_axis)),
        UrdfJoint(turn, "continuous", y, joint.child, axis=joint.axis),
    ]
    return [replace(part, limits=dict(joint.limits), whole=joint.name) for part in parts]
