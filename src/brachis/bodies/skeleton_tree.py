"""A skeleton as a kinematic tree, with one link for each channel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array
from brachis.bodies.joints import Channels, Joint
from brachis.kinematics.forward import PRISMATIC, REVOLUTE
from brachis.kinematics.tree import KinematicTree, Link


def build(
    joints: Sequence[Joint],
    shifts: Sequence[Channels],
    turns: Sequence[Channels],
    names: Sequence[str],
) -> KinematicTree:
    """The tree in which each joint's last link has the joint's name and lies at its point."""
    links: list[Link] = []
    carriers = {-1: -1}
    taken = {joint.name for joint in joints}

    def spare(name: str) -> str:
        while name in taken:
            name += "_"
        taken.add(name)
        return name

    for index, joint in enumerate(joints):
        frame, parent = np.array(joint.frame), carriers[joint.parent]
        replaced = [f"{axis}position" in joint.channels for axis in "XYZ"]
        origin = _transform(np.where(replaced, 0.0, joint.offset), frame)
        for kind, group in (PRISMATIC, shifts[index]), (REVOLUTE, turns[index]):
            for column, axis in zip(group.columns, group.axes, strict=True):
                name = spare(names[column])
                links.append(Link(name, parent, origin, kind, np.eye(3)[axis], column))
                parent, origin = len(links) - 1, np.eye(4)
        origin = origin @ _transform(frame.T @ joint.tip, frame.T)
        if joint.channels and np.array_equal(origin, np.eye(4)):
            links[-1] = replace(links[-1], name=joint.name)
        else:
            links.append(Link(joint.name, parent, origin))
        carriers[index] = len(links) - 1
        for site in joint.end_sites:
            links.append(
                Link(spare(f"{joint.name}_end"), carriers[index], _transform(site, np.eye(3)))
            )
    return KinematicTree(links, len(names))


def _transform(shift: ArrayLike, rotation: Array) -> Array:
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = rotation, shift
    return transform
