"""The skeletons of other formats, and their motions, as BVH joints."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from brachis.arrays import Array
from brachis.bodies.joints import BVH_CHANNELS, Joint
from brachis.bodies.retargeting import turns_of
from brachis.bodies.skeleton import Skeleton
from brachis.io.source import distinct
from brachis.kinematics import euler

ROTATIONS = ("Zrotation", "Xrotation", "Yrotation")
ROTATION_AXES = np.array([[2, 0, 1]])


def with_end_sites(skeleton: Skeleton) -> Skeleton:
    """A glTF's skeleton with the End Sites that importers expect, a little past its last joints."""
    parents = {joint.parent for joint in skeleton.joints}
    return Skeleton(
        joint
        if index in parents
        else replace(joint, end_sites=[np.divide(joint.offset, 10).tolist()])
        for index, joint in enumerate(skeleton.joints)
    )


def from_acclaim(skeleton: Skeleton, poses: Array) -> tuple[Skeleton, Array]:
    """A BVH skeleton, and poses (T, D), that put a joint on every point of the ASF skeleton.

    As rigs expect, the joint named after a bone is where that bone starts, and turns it. The far
    end of a last bone gets a joint too, named `<bone>_tip`.
    """
    joints, columns, turns = [], [], turns_of(skeleton, poses)
    for index, bone in enumerate(skeleton.joints):
        frame, shifts = np.array(bone.frame), skeleton.shifts[index]
        offset = np.add(bone.offset, skeleton.joints[bone.parent].tip if bone.parent >= 0 else 0)
        channels = BVH_CHANNELS[:3] + ROTATIONS if shifts.axes or bone.parent < 0 else ROTATIONS
        joints.append(Joint(bone.name, bone.parent, channels, offset.tolist()))
        if channels != ROTATIONS:
            columns.append(offset + poses[:, list(shifts.columns)] @ frame.T[list(shifts.axes)])
        quaternions = turns[:, [index]]
        quaternions[..., :3] = quaternions[..., :3] @ frame.T
        columns.append(euler.continuous(quaternions, ROTATION_AXES)[:, 0])
    last = sorted(set(range(len(joints))) - {bone.parent for bone in skeleton.joints})
    tips = [f"{skeleton.point_names[index]}_tip" for index in last]
    names = distinct([*skeleton.point_names, *tips], "joint")[len(joints) :]
    for index, name in zip(last, names, strict=True):
        tip = skeleton.joints[index].tip
        # Importers drop a bone of no length, so the End Site goes a little further.
        joints.append(Joint(name, index, ROTATIONS, tip, end_sites=[[part / 10 for part in tip]]))
        columns.append(np.zeros((len(poses), 3)))
    return Skeleton(joints), np.hstack(columns)
