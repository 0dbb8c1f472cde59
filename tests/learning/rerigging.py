"""The same motion, as other exporters would write it."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

import brachis as bx
from brachis.bodies.joints import Joint

SHIFTS = ("Xposition", "Yposition", "Zposition")
TURNS = ("Zrotation", "Xrotation", "Yrotation")


def rebuilt(take, joints, **changed):
    """The take on other `joints`, whose `parent` is a name. New channels rest at their offsets."""
    index = {joint.name: k for k, joint in enumerate(joints)} | {None: -1}
    body = bx.Skeleton([replace(joint, parent=index[joint.parent]) for joint in joints])
    values = {f"{j.name}_{s}": x for j in joints for s, x in zip(SHIFTS, j.offset, strict=True)}
    values |= dict(zip(take.names, take.positions.T, strict=True)) | changed
    columns = [np.broadcast_to(values.get(name, 0.0), len(take)) for name in body.names]
    return bx.Trajectory(np.column_stack(columns), times=take.times, body=body)


def named(take):
    names = [*take.point_names, None]
    return [replace(joint, parent=names[joint.parent]) for joint in take.body.joints]


def scaled(take, factor):
    joints = [
        replace(j, offset=factor * np.array(j.offset), end_sites=factor * np.array(j.end_sites))
        for j in take.body.joints
    ]
    poses = take.positions * np.where(take.body.is_angle, 1, factor)
    return bx.Trajectory(poses, times=take.times, body=bx.Skeleton(joints))


def shifted(take, by):
    return take.with_positions(take.positions + np.pad(by, (0, len(take.names) - 3)))


def with_a_still_root(take):
    hips, *rest = named(take)
    return rebuilt(
        take, [Joint("World", None, SHIFTS + TURNS), replace(hips, parent="World"), *rest]
    )


def with_position_channels(take):
    joints = [
        replace(j, channels=tuple(dict.fromkeys((*SHIFTS, *j.channels)))) for j in named(take)
    ]
    return rebuilt(take, joints)


def with_helper_bones(take):
    """Twist bones in the limbs, bones of no length, sockets, a camera and a foot's IK target."""
    joints = []
    for joint in named(with_a_still_root(take)):
        if joint.name.endswith(("Elbow", "Knee")):
            half = [x / 2 for x in joint.offset]
            joints.append(Joint(f"{joint.name}Twist", joint.parent, TURNS, half))
            joint = replace(joint, parent=joints[-1].name, offset=half)
        elif joint.name.endswith("Leg"):
            joints.append(Joint(f"{joint.name}Pivot", joint.parent, TURNS))
            joint = replace(joint, parent=joints[-1].name)
        joints.append(joint)
    joints += [
        Joint("Holster", "Hips", TURNS, (0.15, 0, 0.03), end_sites=[(0, -0.03, 0)]),
        Joint("Camera", "World", SHIFTS + TURNS, (3, 2, -4)),
        Joint("FootTarget", "World", SHIFTS + TURNS),
    ]
    foot = take.points()[:, take.point_names.index("LeftFoot")]
    target = {f"FootTarget_{name}": x for name, x in zip(SHIFTS, foot.T, strict=True)}
    return rebuilt(take, joints, **target)


def in_another_euler_order(take):
    order, changed, joints = ("Yrotation", "Zrotation", "Xrotation"), {}, named(take)
    turns = take.body.quaternions(take.positions)
    for k, ball in enumerate(take.body.rotations):
        joint, angles = joints[ball.joint], Rotation.from_quat(turns[:, k]).as_euler("YZX")
        joints[ball.joint] = replace(joint, channels=(*joint.channels[:-3], *order))
        changed |= {f"{joint.name}_{axis}": x for axis, x in zip(order, angles.T, strict=True)}
    return rebuilt(take, joints, **changed)


def wrapped(take):
    """From 0 to 360°."""
    poses = take.positions
    return take.with_positions(np.where(take.body.is_angle, poses % (2 * np.pi), poses))
