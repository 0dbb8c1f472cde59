"""Reading MoveIt's SRDF: groups of joints, named poses and pairs of links that need no check."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree.ElementTree import Element

from brachis.errors import FileError, listing, unknown_name, warn
from brachis.files import PathLike
from brachis.io.robot.records import Urdf
from brachis.io.robot.robot_xml import floats, misspelling_of, refuse_misspelt_tags, text

TAGS = ("group", "group_state", "passive_joint", "enable_collisions")
MEMBERS = ("joint", "link", "chain", "group")


class State(NamedTuple):
    """A named pose of a group: each joint's one value, or seven if it floats."""

    name: str
    group: str
    values: dict[str, tuple[float, ...]]


@dataclass
class Srdf:
    """What an SRDF says of a URDF's joints and links.

    Attributes:
        virtual: The type of each joint between the world and the root.
        steered: The planar joints that cannot slide sideways.
        disabled, enabled: Pairs of link names.
    """

    path: PathLike = ""
    groups: dict[str, Element] = field(default_factory=dict)
    passive: set[str] = field(default_factory=set)
    virtual: dict[str, str] = field(default_factory=dict)
    steered: set[str] = field(default_factory=set)
    states: list[State] = field(default_factory=list)
    disabled: set[frozenset[str]] = field(default_factory=set)
    enabled: set[frozenset[str]] = field(default_factory=set)

    def joints_of(self, group: str, urdf: Urdf, floating: bool) -> list[str]:
        """The joints that a group drives, from the root outward."""
        members = set(self._members(group, urdf, ()))
        for name in sorted(members - urdf.joints.keys()):
            where = f"{self.path}: group {group!r} has"
            if name not in self.virtual:
                if meant := misspelling_of(name, urdf.joints.keys() - members, 0.9):
                    raise FileError(f"{where} the unknown joint {name!r}. Did you mean {meant!r}?")
                warn(f"{where} the joint {name!r}, which the URDF lacks.")
            elif self.virtual[name] != "fixed" and not floating:
                warn(
                    f"{where} the virtual joint {name!r}. The root stays put without floating=True."
                )
        members -= self.passive
        joints = [urdf.above[link] for link in urdf.links if link in urdf.above]
        return [j.name for j in joints if j.name in members and j.is_free]

    def _members(self, group: str, urdf: Urdf, within: tuple[str, ...]) -> Iterator[str]:
        if group not in self.groups:
            raise unknown_name("group", group, self.groups)
        where = f"{self.path}: group {group!r}"
        if group in within:
            raise FileError(f"{where} contains itself.")
        refuse_misspelt_tags(self.groups[group], MEMBERS, where)
        for part in self.groups[group]:
            if part.tag == "chain":
                ends = [text(part, key, f"{where}: <chain>") for key in ("base_link", "tip_link")]
                yield from _to_root(ends[0], urdf, where) ^ _to_root(ends[1], urdf, where)
            elif part.tag in MEMBERS:
                name = text(part, "name", f"{where}: a <{part.tag}>")
                if part.tag == "joint":
                    yield from urdf.parts(name)
                elif part.tag == "group":
                    yield from self._members(name, urdf, (*within, group))
                elif name in urdf.above:
                    yield from urdf.parts(urdf.above[name].whole or urdf.above[name].name)
                elif name not in urdf.links:
                    warn(f"{where} has the link {name!r}, which the URDF lacks.")


def _to_root(link: str, urdf: Urdf, where: str) -> set[str]:
    if link not in urdf.links:
        raise FileError(f"{where}: {unknown_name('link', link, urdf.links)}")
    joints = set()
    while link in urdf.above:
        joints.add(urdf.above[link].name)
        link = urdf.above[link].parent
    return joints


def read_srdf(root: Element, path: PathLike, urdf: Urdf) -> Srdf:
    """The SRDF that goes with `urdf`, from its <robot> element."""
    if root.find("link") is not None and root.find("joint/parent") is not None:
        raise FileError(f"{path} is a URDF, where an SRDF is needed.")
    for element in root.iter():  # as srdfdom does
        element.attrib = {key: value.strip() for key, value in element.attrib.items()}
    refuse_misspelt_tags(
        root, (*TAGS, "disable_collisions", "disable_default_collisions"), str(path)
    )
    srdf = Srdf(path)
    for group in root.findall("group"):
        name = text(group, "name", f"{path}: a <group>")
        if srdf.groups.setdefault(name, group) is not group:
            warn(f"{path}: group {name!r} is defined twice. The first holds, as in MoveIt.")
    srdf.passive = {p for j in root.iter("passive_joint") for p in urdf.parts(j.get("name", ""))}
    srdf.virtual = {
        j.get("name", ""): j.get("type", "").lower() for j in root.iter("virtual_joint")
    }
    steering = root.findall("joint_property[@property_name='motion_model'][@value='diff_drive']")
    srdf.steered = {entry.get("joint_name", "") for entry in steering}
    srdf.states = [_state(state, path, urdf) for state in root.findall("group_state")]

    def pairs(tag: str) -> set[frozenset[str]]:
        return {
            frozenset(text(pair, key, f"{path}: a <{tag}>") for key in ("link1", "link2"))
            for pair in root.findall(tag)
        }

    enabled, disabled = pairs("enable_collisions"), pairs("disable_collisions")
    unchecked = [entry.get("link", "") for entry in root.findall("disable_default_collisions")]
    by_default = {frozenset((link, other)) for link in unchecked for other in urdf.links}
    srdf.disabled, srdf.enabled = (
        {pair for pair in listed if len(pair) == 2 and pair <= urdf.links.keys()}
        for listed in ((by_default - enabled) | disabled, enabled)
    )
    if unknown := set().union(*enabled) - urdf.links.keys():
        warn(f"{path}: <enable_collisions> has unknown links: {listing(sorted(unknown))}.")
    if disabled and not srdf.disabled:
        warn(f"{path}: no pair that it disables is of {urdf.name}'s links. Is it another robot's?")
    return srdf


def _state(element: Element, path: PathLike, urdf: Urdf) -> State:
    name = text(element, "name", f"{path}: a <group_state>")
    where, values = f"{path}: state {name!r}", dict[str, tuple[float, ...]]()
    refuse_misspelt_tags(element, ("joint",), where)
    for entry in element.findall("joint"):
        joint = text(entry, "name", f"{where}: a <joint>")
        value = floats(entry, "value", where, len(entry.get("value", "").split()))
        parts = urdf.parts(joint)
        width = 7 if joint in urdf.joints and urdf.joints[joint].kind == "floating" else 1
        if (
            parts[0] in urdf.joints
            and urdf.joints[parts[0]].is_free
            and len(value) != width * len(parts)
        ):
            raise FileError(f"{path}: {joint} needs {width * len(parts)} values in state {name!r}.")
        for index, part in enumerate(parts):
            own = value[index : index + 1] if len(parts) > 1 else value
            if values.setdefault(part, own) != own:
                raise FileError(f"{where} gives {joint} two different values.")
    return State(name, element.get("group", ""), values)
