"""Reading MoveIt's SRDF: groups of joints, named poses and pairs of links that need no check."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from brachis.errors import FileError, unknown_name
from brachis.files import Packages, PathLike
from brachis.io.robot.robot_files import Locator, floats, read_robot_xml, text
from brachis.io.robot.urdf import Urdf


@dataclass
class Srdf:
    """Names in it that the URDF lacks are passed over, as MoveIt does.

    Attributes:
        states: Each named pose's group, and its joints' values.
        disabled: Pairs of link names.
    """

    path: PathLike = ""
    groups: dict[str, Element] = field(default_factory=dict)
    passive: set[str] = field(default_factory=set)
    states: list[tuple[str, str, dict[str, tuple[float, ...]]]] = field(default_factory=list)
    disabled: set[frozenset[str]] = field(default_factory=set)

    def joints_of(self, group: str, urdf: Urdf) -> list[str]:
        """The joints that a group drives, from the root outward."""
        members = self._members(group, urdf, ()) - self.passive
        joints = [urdf.above[link] for link in urdf.links if link in urdf.above]
        return [j.name for j in joints if j.name in members and j.kind != "fixed" and not j.leader]

    def _members(self, group: str, urdf: Urdf, within: tuple[str, ...]) -> set[str]:
        if group not in self.groups:
            raise unknown_name("group", group, self.groups)
        where = f"{self.path}: group {group!r}"
        if group in within:
            raise FileError(f"{where} contains itself.")
        members = set()
        for part in self.groups[group]:
            name = part.get("name", "")
            if part.tag == "joint":
                members.add(name)
            elif part.tag == "link" and name in urdf.above:
                members.add(urdf.above[name].name)
            elif part.tag == "group":
                members |= self._members(name, urdf, (*within, group))
            elif part.tag == "chain":
                ends = [text(part, key, f"{where}: <chain>") for key in ("base_link", "tip_link")]
                members |= _to_root(ends[0], urdf, where) ^ _to_root(ends[1], urdf, where)
        return members


def _to_root(link: str, urdf: Urdf, where: str) -> set[str]:
    if link not in urdf.links:
        raise FileError(f"{where}: {unknown_name('link', link, urdf.links)}")
    joints = set()
    while link in urdf.above:
        joints.add(urdf.above[link].name)
        link = urdf.above[link].parent
    return joints


def read_srdf(
    path: PathLike, urdf: Urdf, packages: Packages, arguments: Mapping[str, object]
) -> Srdf:
    """Read the SRDF that goes with `urdf`."""
    root = read_robot_xml(path, Locator(path, packages), arguments)
    if root.find("link") is not None and root.find("joint/parent") is not None:
        raise FileError(f"{path} is a URDF, where an SRDF is needed.")
    srdf = Srdf(path, {group.get("name", ""): group for group in root.findall("group")})
    srdf.passive = {joint.get("name", "") for joint in root.iter("passive_joint")}
    for state in root.findall("group_state"):
        name = text(state, "name", f"{path}: a <group_state>")
        values = {
            joint.get("name", ""): floats(
                joint, "value", f"{path}: state {name!r}", len(joint.get("value", "").split())
            )
            for joint in state.findall("joint")
        }
        srdf.states.append((name, state.get("group", ""), values))

    def pairs(tag: str) -> set[frozenset[str]]:
        return {
            frozenset(text(pair, key, f"{path}: a <{tag}>") for key in ("link1", "link2"))
            for pair in root.findall(tag)
        }

    unchecked = [entry.get("link", "") for entry in root.findall("disable_default_collisions")]
    by_default = {frozenset((link, other)) for link in unchecked for other in urdf.links}
    srdf.disabled = (by_default - pairs("enable_collisions")) | pairs("disable_collisions")
    return srdf
