"""From a URDF's joints to a kinematic tree over the coordinates that are planned."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from brachis.bodies.assembly import neutral_pose
from brachis.bodies.limits import FIELDS, RATES, UNSTATED, check_limits, unlimited, with_assumptions
from brachis.bodies.placing import LOCKED
from brachis.bodies.unplanned import UnplannedJoint, folded
from brachis.errors import FileError, InputError, unknown_name
from brachis.io.robot.records import Urdf, UrdfJoint
from brachis.io.robot.srdf import Srdf
from brachis.io.robot.states import named_states
from brachis.kinematics.forward import FLOATING, PRISMATIC, REVOLUTE
from brachis.kinematics.tree import KinematicTree, Link

FLOATING_PARTS = ("x", "y", "z", "qx", "qy", "qz", "qw")
BASE_JOINT = "base"


class Assembly:
    """The planned joints of a URDF. `starts` says where in a pose each one's coordinates begin."""

    def __init__(
        self, urdf: Urdf, joints: Sequence[str] | None, locked: Mapping[str, float], floating: bool
    ) -> None:
        self.urdf = urdf
        free = [j.name for j in urdf.joints.values() if j.is_free]
        for name in [*(joints or ()), *locked]:
            if name in urdf.joints and urdf.joints[name].leader:
                leader = urdf.joints[name].leader
                raise InputError(f"Joint {name!r} mimics {leader!r}: name that one instead.")
            if name not in free:
                raise unknown_name("moving joint", name, free)
            if name in locked and urdf.joints[name].kind == "floating":
                raise InputError(f"Joint {name!r} floats, so one value cannot lock it.")
        self.locked = locked
        self.floating = floating
        # For each joint, itself and those that mimic it, with their multipliers and offsets.
        self._driven: dict[str, list[tuple[UrdfJoint, float, float]]] = {}
        for joint in sorted(urdf.joints.values(), key=lambda joint: bool(joint.leader)):
            leader, multiplier, offset = self._drive(joint)
            self._driven.setdefault(leader, []).append((joint, multiplier, offset))
        self.names = [f"{BASE_JOINT}_{part}" for part in FLOATING_PARTS] if floating else []
        self.starts: dict[str, int] = {}
        for name in free if joints is None else joints:
            if name not in locked:
                self._plan(urdf.joints[name])
        if not self.names:
            raise InputError(
                f"No joint of {urdf.name} is left to plan. floating=True frees its root."
            )

    def _plan(self, joint: UrdfJoint) -> None:
        if joint.name in self.starts:
            raise InputError(f"Joint {joint.name!r} is listed twice.")
        self.starts[joint.name] = len(self.names)
        if joint.kind == "floating":
            stem = joint.name if f"{BASE_JOINT}_qw" in self.names else BASE_JOINT
            self.names += [f"{stem}_{part}" for part in FLOATING_PARTS]
        else:
            self.names.append(joint.name)

    def _drive(self, joint: UrdfJoint) -> tuple[str, float, float]:
        """The joint that a joint follows in the end, and by what multiplier and offset."""
        multiplier, offset, seen = 1.0, 0.0, {joint.name}
        while joint.leader:
            if joint.leader not in self.urdf.joints or joint.leader in seen:
                raise FileError(
                    f"Joint {joint.name!r} of {self.urdf.name} mimics {joint.leader!r}, "
                    "which does not exist or mimics it in turn."
                )
            multiplier, offset = multiplier * joint.multiplier, multiplier * joint.offset + offset
            seen.add(joint.leader)
            joint = self.urdf.joints[joint.leader]
            if joint.kind == "floating":
                raise FileError(
                    f"Joint {joint.name!r} of {self.urdf.name} floats, and has a mimic."
                )
        return joint.name, multiplier, offset

    def fields(self, srdf: Srdf, group: str | None) -> dict[str, Any]:
        """Everything that makes up a `Robot`, apart from what it collides with."""
        tree, limits, links = self._tree(), self._limits(), list(self.urdf.links.values())
        neutral = neutral_pose(tree, limits["lower"], limits["upper"])
        states = named_states(srdf, self.urdf, group, self.starts, self.floating, neutral)
        unplanned = [
            self._unplanned(joint.name, states.unplanned)
            for joint in self.urdf.joints.values()
            if joint.is_free and joint.kind != "floating" and joint.name not in self.starts
        ]
        return limits | {
            "name": self.urdf.name,
            "tree": folded(tree, unplanned),
            "names": self.names,
            "masses": [link.mass for link in links],
            "mass_centres": [link.mass_centre for link in links],
            "inertias": [link.inertia for link in links],
            "states": states.poses,
            "omitted": {
                name: [self.names[at] for at in ats] for name, ats in states.omitted.items()
            },
            "unplanned_joints": tuple(unplanned),
            "visuals": tuple(part for link in links for part in link.visuals or link.collisions),
        }

    def _tree(self) -> KinematicTree:
        """Every link. The joints that are not planned are fixed, with their leaders at 0."""
        order = {name: index for index, name in enumerate(self.urdf.links)}
        root, *others = order
        links = [Link(root, -1, kind=FLOATING, coordinate=0) if self.floating else Link(root, -1)]
        for name in others:
            joint = self.urdf.above[name]
            leader, multiplier, offset = self._drive(joint)
            parent, alone = order[joint.parent], _alone(joint, multiplier, offset)
            if leader in self.starts:
                links.append(replace(alone, parent=parent, coordinate=self.starts[leader]))
            else:
                origin = KinematicTree([alone], 1).frames([0.0])[0] if offset else joint.origin
                links.append(Link(name, parent, origin))
        return KinematicTree(links, len(self.names))

    def _unplanned(self, name: str, states: Mapping[str, Mapping[str, float]]) -> UnplannedJoint:
        limited = self._with_mimics(name)
        lower, upper = limited.limit("lower"), limited.limit("upper")
        if lower > upper:
            raise InputError(f"No value of {name!r} fits its limits of {lower:g} to {upper:g}.")
        links = KinematicTree([_alone(*driven) for driven in self._driven[name]], 1)
        values = {state: values[name] for state, values in states.items() if name in values}
        joint = UnplannedJoint(name, lower, upper, links, values)
        return (
            joint.at(self.locked[name], LOCKED, "locked")
            if name in self.locked
            else joint.at_default()
        )

    def _limits(self) -> dict[str, Any]:
        values, sources = unlimited(len(self.names))
        for name, at in self.starts.items():
            for kind, (value, source) in self._with_mimics(name).limits.items():
                values[kind][at], sources[kind][at] = (
                    value,
                    source if np.isfinite(value) else UNSTATED,
                )
        fields = with_assumptions(values, sources)
        check_limits(self.names, {kind: fields[key] for kind, key in FIELDS.items()})
        return fields

    def _with_mimics(self, name: str) -> UrdfJoint:
        """A joint with limits that keep the joints that mimic it within theirs."""
        leader = replace(self.urdf.joints[name], limits=dict(self.urdf.joints[name].limits))
        for joint, multiplier, offset in self._driven[name][1:]:
            for kind, (value, source) in self._scaled(joint, multiplier, offset, leader).items():
                leader.narrow(kind, value, f"{source} of {joint.name}")
        return leader

    @staticmethod
    def _scaled(
        mimic: UrdfJoint, multiplier: float, offset: float, leader: UrdfJoint
    ) -> dict[str, tuple[float, str]]:
        """A mimic joint's limits, in its leader's terms."""
        ends, limits = ("lower", "upper"), {}
        for kind, (value, source) in mimic.limits.items() if multiplier else ():
            if kind in ends:
                end = ends[(kind == "upper") == (multiplier > 0)]
                limits[end] = (value - offset) / multiplier, source
            elif kind != "effort":
                limits[kind] = value / abs(multiplier), source
        least, most = (limits.get(end, (leader.limit(end),))[0] for end in ends)
        # Stock files often give a mimic joint a range that is empty or has the wrong sign.
        if max(least, leader.limit("lower")) >= min(most, leader.limit("upper")):
            return {kind: limits[kind] for kind in RATES if kind in limits}
        return limits


def _alone(joint: UrdfJoint, multiplier: float, offset: float) -> Link:
    """A joint's link as the root of a tree, moved by its first coordinate."""
    kind = {"floating": FLOATING, "prismatic": PRISMATIC}.get(joint.kind, REVOLUTE)
    return Link(joint.child, -1, joint.origin, kind, joint.axis, 0, multiplier, offset)
