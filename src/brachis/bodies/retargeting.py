"""Playing one skeleton's motion on another that has its joints, and may rest in another pose."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.bodies.joints import BVH_CHANNELS
from brachis.bodies.skeleton import Skeleton
from brachis.errors import InputError, listing
from brachis.kinematics import euler
from brachis.kinematics.quaternions import IDENTITY, inverse, product, rotated

SAME_ATTITUDE = 1e-4  # radians
SAME_DIRECTION = 0.15  # radians, on average over the bones, by length
MOVING = 1e-4  # of all the bones' length


def turns_of(skeleton: Skeleton, poses: Array) -> Array:
    """Each joint's rotation (T, J, 4) in poses (T, D), about the axes of its `frame`."""
    columns, axes = np.full((len(skeleton.joints), 3), -1), np.empty((len(skeleton.joints), 3), int)
    for turns in skeleton.turns:
        columns[turns.joint, : len(turns.columns)] = turns.columns
        axes[turns.joint] = [*turns.axes, *sorted({0, 1, 2} - set(turns.axes))]
    return euler.to_quaternions(np.where(columns < 0, 0, poses[:, columns]), axes)


def offset_of(skeleton: Skeleton, poses: Array, joint: int) -> Array:
    """A joint's offset (T, 3), with its position channels in place."""
    offset, shifts = np.array([skeleton.joints[joint].offset], float), skeleton.shifts[joint]
    offset = offset.repeat(len(poses), axis=0)
    offset[:, list(shifts.axes)] = poses[:, list(shifts.columns)]
    return offset


def shifting(skeleton: Skeleton) -> list[int]:
    """The joints that have position channels."""
    return [shifts.joint for shifts in skeleton.shifts if shifts.axes]


def posed(skeleton: Skeleton, turns: Array, offsets: Mapping[int, Array]) -> Array:
    """Poses (T, D) from all joints' turns (T, J, 4), and the offsets (T, 3) of those that shift."""
    poses = np.empty((len(turns), len(skeleton.names)))
    poses[:, skeleton.rotation_columns] = euler.continuous(turns, skeleton.rotation_axes)
    for joint in shifting(skeleton):
        poses[:, list(skeleton.shifts[joint].columns)] = offsets[joint]
    return poses


def loosened(skeleton: Skeleton, joints: Iterable[int]) -> Skeleton:
    """The skeleton of a glTF or FBX file, with position channels for those joints too."""
    if not (added := set(joints) - set(shifting(skeleton))):
        return skeleton
    listed = [
        replace(joint, channels=[*BVH_CHANNELS[:3], *joint.channels]) if index in added else joint
        for index, joint in enumerate(skeleton.joints)
    ]
    return type(skeleton)(listed, rest_xyzw=skeleton.rest_xyzw, asset=skeleton.asset)


def is_other_rig(first: object, second: object) -> bool:
    """Whether both are skeletons of glTF or FBX files, and a pose of one is none of the other."""
    ours, theirs = (getattr(body, "rest_xyzw", None) for body in (first, second))
    if first is second or ours is None or theirs is None:
        return False
    if getattr(first, "names", ()) != getattr(second, "names", ()):
        return True
    return bool(abs(product(ours, inverse(theirs))[:, :3]).max() > SAME_ATTITUDE / 2)


def stands_in(other: object, body: object) -> bool:
    """Whether a plan can be for `other` in place of `body`: the same rig, with no mesh lost."""
    theirs, ours = (
        b'"meshes":[' in (getattr(each, "asset", None) or b"") for each in (other, body)
    )
    is_bare_clip = getattr(other, "asset", None) is not None and not theirs
    return not (is_other_rig(body, other) or (ours and is_bare_clip))


def retargeted(poses: Array, source: Any, target: Any) -> Array:
    """Poses (T, D) of one skeleton, as those of another for which `is_other_rig` holds."""
    return Retargeting(source, target).poses(poses, target)


class Retargeting:
    """From a `source` of the BVH kind to the `target` of a glTF or FBX file, by the joints' names.

    Each joint turns in the world as its namesake does. Bones keep the target's lengths, and
    travel is scaled to its size.
    """

    def __init__(self, source: Skeleton, target: Skeleton) -> None:
        self.source, self.target = source, target
        self.namesakes = _namesakes(source, target)
        ours, theirs = np.array(self._bones()).reshape(-1, 2).T.astype(int)
        if 2 * len(self.namesakes) <= min(len(source.joints), len(target.joints)):
            absent = set(range(len(source.joints))) - set(self.namesakes.values())
            raise InputError(
                "Joints are matched by name, and the character has none called "
                f"{listing([source.point_names[joint] for joint in sorted(absent)])}."
            )
        bones = [
            np.array([body.joints[joint].offset for joint in joints]).reshape(-1, 3)
            for body, joints in ((source, theirs), (target, ours))
        ]
        lengths = [np.linalg.norm(each, axis=1) for each in bones]
        both = (lengths[0] > 0) & (lengths[1] > 0)
        self.scale = float(np.median(lengths[1][both] / lengths[0][both])) if both.any() else 1.0
        self.length = lengths[0].sum()
        self.changes = np.tile(IDENTITY, (len(target.joints), 1))
        apart = _mean_angle(*bones)
        if source.rest_xyzw is not None and target.rest_xyzw is not None:
            # One rig at rest in two poses has the same bones in its joints' own axes. One pose
            # exported by two tools has the same bones in the world, and maybe other axes.
            changes, matched = self.changes.copy(), list(self.namesakes)
            attitudes = source.rest_xyzw[list(self.namesakes.values())]
            changes[matched] = product(attitudes, inverse(target.rest_xyzw[matched]))
            parents = [target.joints[joint].parent for joint in ours]
            in_own_axes = _mean_angle(bones[0], rotated(changes[parents], bones[1]))
            if in_own_axes <= apart + SAME_ATTITUDE:
                self.changes, apart = changes, in_own_axes
        if apart > SAME_DIRECTION:
            raise InputError(
                f"The two skeletons' bones point {np.degrees(apart):.0f}° apart at rest, on "
                "average, so they are different rigs. Retarget the motion in an animation tool."
            )

    def moving(self, poses: Array) -> set[int]:
        """The target's joints that need position channels to play the source's poses (T, D)."""
        moved = {
            joint
            for joint in shifting(self.source)
            if abs(offset_of(self.source, poses, joint) - self.source.joints[joint].offset).max()
            > MOVING * self.length
        }
        hung = {ours for ours, _ in self._bones()}
        return {ours for ours, own in self.namesakes.items() if own in moved or ours not in hung}

    def poses(self, poses: Array, target: Skeleton) -> Array:
        """The source's poses (T, D) as those of `target`, which may be the target `loosened`."""
        own, turns = (
            turns_of(self.source, poses),
            np.tile(IDENTITY, (len(poses), len(self.changes), 1)),
        )
        theirs = {-1: (IDENTITY, np.zeros(3))}  # each joint's attitude and place in the world
        for joint, each in enumerate(self.source.joints):
            attitude, place = theirs[each.parent]
            place = place + rotated(attitude, self.scale * offset_of(self.source, poses, joint))
            theirs[joint] = product(attitude, own[:, joint]), place
        ours, offsets, moving = {-1: theirs[-1]}, {}, self.moving(poses) & set(shifting(target))
        for joint, each in enumerate(target.joints):
            attitude, place = ours[each.parent]
            offsets[joint] = np.array(each.offset)
            if joint in self.namesakes:
                wanted, there = theirs[self.namesakes[joint]]
                turns[:, joint] = product(inverse(attitude), product(wanted, self.changes[joint]))
                if joint in moving:
                    above = self.namesakes.get(each.parent)
                    start = place if above is None else theirs[above][1]
                    offsets[joint] = rotated(inverse(attitude), there - start)
            ours[joint] = (
                product(attitude, turns[:, joint]),
                place + rotated(attitude, offsets[joint]),
            )
        return posed(target, turns, offsets)

    def _bones(self) -> list[tuple[int, int]]:
        """The pairs of namesakes whose parents are namesakes too."""
        return [
            (ours, theirs)
            for ours, theirs in self.namesakes.items()
            if self.namesakes.get(self.target.joints[ours].parent)
            == self.source.joints[theirs].parent
        ]


def _namesakes(source: Skeleton, target: Skeleton) -> dict[int, int]:
    """The source's joint for each of the target's that has one. Namespaces may differ."""
    exact = {name: joint for joint, name in enumerate(source.point_names)}
    bare = {name.rpartition(":")[2]: joint for name, joint in exact.items()}
    found = (exact.get(name, bare.get(name.rpartition(":")[2])) for name in target.point_names)
    return {ours: theirs for ours, theirs in enumerate(found) if theirs is not None}


def _mean_angle(first: Array, second: Array) -> float:
    """Between bones (B, 3), by their length."""
    angles = np.arctan2(np.linalg.norm(np.cross(first, second), axis=1), (first * second).sum(1))
    lengths = np.linalg.norm(second, axis=1)
    return float(angles @ lengths / (lengths.sum() or 1))
