"""A small figure that swings its arms up through the side, with its feet planted."""

import numpy as np
from scipy.spatial.transform import Rotation

import brachis as bx
from brachis.bodies.joints import Joint

RATE = 60
BALL = ("Zrotation", "Xrotation", "Yrotation")


def _skeleton():
    joints = [
        Joint("Hips", -1, ("Xposition", "Yposition", "Zposition", *BALL)),
        Joint("Chest", 0, BALL, (0, 0.3, 0)),
        Joint("Head", 1, BALL, (0, 0.3, 0.03), end_sites=[(0, 0.15, 0)]),
    ]
    for side, x in ("Left", 1), ("Right", -1):
        at = len(joints)
        joints += [
            Joint(f"{side}Arm", 1, BALL, (0.2 * x, 0.2, 0)),
            Joint(f"{side}Elbow", at, ("Xrotation",), (0, -0.3, 0)),
            Joint(f"{side}Hand", at + 1, (), (0, -0.3, 0)),
            Joint(f"{side}Leg", 0, BALL, (0.1 * x, -0.05, 0)),
            Joint(f"{side}Knee", at + 3, ("Xrotation",), (0, -0.45, 0)),
            Joint(f"{side}Foot", at + 4, BALL, (0, -0.45, 0), end_sites=[(0, -0.03, 0.15)]),
        ]
    return bx.Skeleton(joints)


BODY = _skeleton()
column = BODY.names.index


def raising(height=2.4, dip=0.5, seconds=1.0, cycles=0.5):
    """The arms rise by `height` radians, late and with bent elbows, while the knees dip."""
    times = np.arange(round(seconds * RATE) + 1) / RATE
    rise = np.sin(np.pi * cycles * times / times[-1]) ** 2
    bend = 0.15 + dip * 4 * rise * (1 - rise)
    poses = np.zeros((len(times), len(BODY.names)))
    poses[:, column("Hips_Yposition")] = 0.08 + 0.9 * np.cos(bend)
    for side, x in ("Left", 1), ("Right", -1):
        poses[:, column(f"{side}Arm_Zrotation")] = x * (0.2 + height * rise**2)
        poses[:, column(f"{side}Elbow_Xrotation")] = -0.2 - 1.5 * bend
        poses[:, column(f"{side}Leg_Xrotation")] = -bend
        poses[:, column(f"{side}Knee_Xrotation")] = 2 * bend
        poses[:, column(f"{side}Foot_Xrotation")] = -bend
    return bx.Trajectory(poses, times=times, body=BODY)


def clips(count=8, seed=0):
    random = np.random.default_rng(seed)
    return [raising(*random.uniform((2.1, 0.4, 0.9), (2.7, 0.6, 1.1))) for _ in range(count)]


def moved(take, turn, shift):
    """The same take with the whole body turned by a `Rotation`, then shifted."""
    if isinstance(take.body, bx.Markers):
        return take.with_positions(take.points() @ turn.as_matrix().T + shift)
    turns = take.body.quaternions(take.positions)
    turns[:, 0] = (turn * Rotation.from_quat(turns[:, 0])).as_quat()
    poses = take.body.with_quaternions(take.positions, turns)
    poses[:, :3] = turn.apply(poses[:, :3]) + shift
    return take.with_positions(poses)


def with_markers(take):
    """Five markers fixed to each bone that moves on its own, as (T, 5 · bones, 3)."""
    bones = ["Chest"] + [
        s + b for s in ("Left", "Right") for b in ("Arm", "Elbow", "Leg", "Knee", "Foot")
    ]
    frames = BODY.tree.frames(take.positions)[:, [BODY.tree.index(bone) for bone in bones]]
    places = np.random.default_rng(1).uniform(-0.05, 0.05, (len(bones), 5, 3))
    places[..., 1] -= np.linspace(0.05, 0.25, 5) * [["Foot" not in bone] for bone in bones]
    points = places @ frames[..., :3, :3].mT + frames[..., None, :3, 3]
    return bx.Trajectory(points.reshape(len(take), -1, 3), times=take.times)


def error(motion, clip):
    """The root mean square distance between the points of two motions of one body."""
    times = np.linspace(0, 1, 40)
    ours, theirs = (clip.body.points(m.at(m.times[0] + times * m.duration)) for m in (motion, clip))
    return np.sqrt(np.square(ours - theirs).sum(axis=-1).mean())


def planned(model, clip, **options):
    options = {"duration": clip.duration} | options
    return bx.plan(*clip.positions[[0, -1]], model=model, **options).trajectory
