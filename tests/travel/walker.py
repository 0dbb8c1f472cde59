"""A made-up person who only walks straight ahead, along z, with y up. Its planted foot is exact."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

import brachis as bx
from tests.learning.performer import BODY, column, moved

RATE, THIGH, ANKLE, STANCE = 30, 0.45, 0.05, 0.6
FEET = [BODY.point_names.index(f"{side}Foot") for side in ("Left", "Right")]


def walking(stride=1.0, period=1.1, seconds=4.0, phase=0.0):
    """`stride` metres in each `period`, for each foot."""
    times = np.arange(round(seconds * RATE) + 1) / RATE
    cycles, poses = times / period + phase, np.zeros((len(times), len(BODY.names)))
    poses[:, 1] = 0.935 - 0.015 * stride * np.cos(4 * np.pi * (cycles - 0.05))
    poses[:, 2] = stride * cycles
    for side, x, lag in ("Left", 1, 0.0), ("Right", -1, 0.5):
        steps, within = np.divmod(cycles - lag, 1)
        swing = ((within - STANCE) / (1 - STANCE)).clip(0)
        ahead = stride * (steps + lag + STANCE / 2 + swing**2 * (3 - 2 * swing)) - poses[:, 2]
        down = poses[:, 1] - 0.05 - ANKLE - 0.1 * np.sin(np.pi * swing) ** 2
        bend, lean = np.arccos(np.hypot(ahead, down) / (2 * THIGH)), np.arctan2(ahead, down)
        poses[:, column(f"{side}Leg_Xrotation")] = -lean - bend
        poses[:, column(f"{side}Knee_Xrotation")] = 2 * bend
        poses[:, column(f"{side}Foot_Xrotation")] = lean - bend
        poses[:, column(f"{side}Arm_Xrotation")] = 0.35 * np.cos(2 * np.pi * (cycles - lag))
        poses[:, column(f"{side}Arm_Zrotation")] = 0.1 * x
        poses[:, column(f"{side}Elbow_Xrotation")] = -0.4 + 0.2 * np.cos(2 * np.pi * (cycles - lag))
    poses[:, column("Chest_Yrotation")] = 0.08 * np.cos(2 * np.pi * cycles)
    poses[:, 2] -= poses[0, 2]
    return bx.Trajectory(poses, RATE, body=BODY)


def walks():
    return [walking(*each) for each in ((0.8, 1.2), (0.9, 1.15), (1.0, 1.1), (1.1, 1.0))]


def at(take, x=0.0, z=0.0, heading=0.0):
    return moved(take, Rotation.from_rotvec([0, heading, 0]), (x, 0, z))


def standing(x=0.0, z=0.0, heading=0.0):
    pose = np.zeros((1, len(BODY.names)))
    pose[0, 1] = 0.05 + ANKLE + 2 * THIGH * np.cos(0.2)
    for side in "Left", "Right":
        for joint, angle in ("Leg", -0.2), ("Knee", 0.4), ("Foot", -0.2), ("Elbow", -0.3):
            pose[0, column(f"{side}{joint}_Xrotation")] = angle
    return at(bx.Trajectory(pose, body=BODY), x, z, heading).positions[0]


def as_a_game_rig(take):
    """The same in centimetres, under a root that stays behind, with positions on every joint."""
    channels = "Xposition", "Yposition", "Zposition"
    joints = [replace(BODY.joints[0], name="Root")]
    for joint in BODY.joints:
        joints.append(
            replace(
                joint,
                parent=joint.parent + 1,
                channels=(*channels, *(c for c in joint.channels if c not in channels)),
                offset=tuple(100 * np.array(joint.offset)),
                end_sites=[tuple(100 * np.array(site)) for site in joint.end_sites],
            )
        )
    body = bx.Skeleton(joints, unitless=True)
    poses = np.zeros((len(take), len(body.names)))
    for joint, shifts in zip(body.joints, body.shifts, strict=True):
        poses[:, shifts.columns] = joint.offset
    poses[:, [body.names.index(name) for name in BODY.names]] = take.positions * np.where(
        BODY.is_angle, 1, 100
    )
    return bx.Trajectory(poses, RATE, body=body)


def sampled(motion, rate=RATE):
    return motion.at(np.linspace(0, motion.duration, round(rate * motion.duration) + 1))


def planted(motion):
    """The share of frames in which a foot is under 10 cm/s."""
    feet = [motion.point_names.index(BODY.point_names[foot]) for foot in FEET]
    feet = motion.body.points(sampled(motion))[:, feet]
    return (RATE * np.linalg.norm(np.diff(feet, axis=0), axis=-1).min(axis=1) < 0.1).mean()


def askew(motion):
    """The mean angle between where the hips face and where they go, while they go."""
    points = BODY.points(sampled(motion))
    left, right = (points[:, BODY.point_names.index(f"{side}Leg")] for side in ("Left", "Right"))
    facing, going = np.cross(left - right, (0, 1, 0))[4:-4], points[8:, 0] - points[:-8, 0]
    angles = np.angle((facing[:, 2] + 1j * facing[:, 0]) * (going[:, 2] - 1j * going[:, 0]))
    return abs(angles[np.linalg.norm(going, axis=1) > 0.12]).mean()


def bone_clearance(motion, box):
    """The least distance from a bone's axis to an unturned box, sampled densely."""
    points = motion.body.points(sampled(motion, 240))
    near, far = np.array([e for e in motion.body.edges if motion.point_names[e[0]] != "Root"]).T
    shares = np.linspace(0, 1, 15)[:, None, None, None]
    beyond = abs(points[:, near] + shares * (points[:, far] - points[:, near]) - box.position)
    return np.linalg.norm((beyond - box.size / 2).clip(0), axis=-1).min()
