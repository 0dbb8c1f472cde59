"""From a URDF's joints to a kinematic tree over the coordinates that are planned."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from brachis.arrays import Array, finite
from brachis.bodies.assembly import DEFAULT_VELOCITY, SECONDS_TO_FULL_SPEED, neutral_pose
from brachis.errors import FileError, InputError, unknown_name
from brachis.geometry.link_spheres import collision_model
from brachis.io.robot.srdf import Srdf
from brachis.io.robot.urdf import Urdf, UrdfJoint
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
        free = [j.name for j in urdf.joints.values() if j.kind != "fixed" and not j.leader]
        for name in [*(joints or ()), *locked]:
            if name in urdf.joints and urdf.joints[name].leader:
                leader = urdf.joints[name].leader
                raise InputError(f"Joint {name!r} mimics {leader!r}: name that one instead.")
            if name not in free:
                raise unknown_name("moving joint", name, free)
        self.locked = {
            name: float(finite(value, f"locked: {name}", ())) for name, value in locked.items()
        }
        self.floating = floating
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
        return joint.name, multiplier, offset

    def fields(self, srdf: Srdf, group: str | None) -> dict[str, Any]:
        """Everything that makes up a `Robot`."""
        tree, limits, links = self._tree(), self._limits(), list(self.urdf.links.values())
        ranges = limits["lower"], limits["upper"]
        neutral = neutral_pose(tree, *ranges)
        states = self._states(srdf, group, neutral)
        solids, usual = [link.collisions for link in links], np.array([neutral, *states.values()])
        spheres, pairs = collision_model(tree, solids, srdf.disabled, ranges, usual)
        rows = np.concatenate([np.empty((0, 4)), *spheres.values()])
        return limits | {
            "name": self.urdf.name,
            "tree": tree,
            "names": self.names,
            "sphere_links": [link for link, own in spheres.items() for _ in own],
            "sphere_centres": rows[:, :3],
            "sphere_radii": rows[:, 3],
            "collision_pairs": pairs,
            "masses": [link.mass for link in links],
            "mass_centres": [link.mass_centre for link in links],
            "inertias": [link.inertia for link in links],
            "states": states,
            "visuals": tuple(part for link in links for part in link.visuals or link.collisions),
            "solids": tuple(part for parts in solids for part in parts),
        }

    def _tree(self) -> KinematicTree:
        """Every link, with the joints that are not planned folded into fixed ones."""
        order = {name: index for index, name in enumerate(self.urdf.links)}
        root, *others = order
        links = [Link(root, -1, kind=FLOATING, coordinate=0) if self.floating else Link(root, -1)]
        for name in others:
            joint = self.urdf.above[name]
            link = Link(name, order[joint.parent], joint.origin)
            leader, multiplier, offset = self._drive(joint)
            kind = {"floating": FLOATING, "prismatic": PRISMATIC}.get(joint.kind, REVOLUTE)
            moving = replace(link, kind=kind, axis=joint.axis, multiplier=multiplier, offset=offset)
            if leader in self.starts:
                link = replace(moving, coordinate=self.starts[leader])
            elif kind != FLOATING and (offset or leader in self.locked):
                alone = KinematicTree([replace(moving, parent=-1, coordinate=0)], 1)
                link = replace(link, origin=alone.frames([self.locked.get(leader, 0.0)])[0])
            links.append(link)
        return KinematicTree(links, len(self.names))

    def _limits(self) -> dict[str, Any]:
        """The limits of each coordinate, which keep the joints that mimic it within theirs."""
        lower, upper, velocity, acceleration, effort = np.full((5, len(self.names)), math.inf)
        lower *= -1
        for joint in sorted(self.urdf.joints.values(), key=lambda joint: bool(joint.leader)):
            leader, multiplier, offset = self._drive(joint)
            if leader not in self.starts or not multiplier:
                continue
            at = self.starts[leader]
            ends = [(end - offset) / multiplier for end in (joint.lower, joint.upper)]
            least, most = ends if multiplier > 0 else ends[::-1]
            least, most = max(lower[at], least), min(upper[at], most)
            # Stock files often give a mimic joint a range that is empty or has the wrong sign.
            if not joint.leader or least < most:
                lower[at], upper[at] = least, most
            velocity[at] = min(velocity[at], joint.velocity / abs(multiplier))
            acceleration[at] = min(acceleration[at], joint.acceleration / abs(multiplier))
            if not joint.leader:
                effort[at] = joint.effort
        velocity[np.isinf(velocity)] = DEFAULT_VELOCITY
        unknown = np.isinf(acceleration)
        acceleration[unknown] = velocity[unknown] / SECONDS_TO_FULL_SPEED
        return {
            "lower": lower,
            "upper": upper,
            "velocity_limits": velocity,
            "acceleration_limits": acceleration,
            "effort_limits": effort,
        }

    def _states(self, srdf: Srdf, group: str | None, neutral: Array) -> dict[str, Array]:
        """The named poses that set any planned joint. Those of one name add up, `group` last."""
        poses: dict[str, Array] = {}
        for name, _, values in sorted(srdf.states, key=lambda state: state[1] == group):
            for joint, value in values.items():
                if joint in self.starts:
                    start = self.starts[joint]
                    width = 7 if self.urdf.joints[joint].kind == "floating" else 1
                elif self.floating and joint not in self.urdf.joints and len(value) == 7:
                    start, width = 0, 7
                else:
                    continue
                if len(value) != width:
                    raise FileError(f"{srdf.path}: {joint} needs {width} values in state {name!r}.")
                poses.setdefault(name, neutral.copy())[start : start + width] = value
        return poses
