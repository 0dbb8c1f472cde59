"""A made-up person who reaches from low to high, in the x-z plane, with five joint angles."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.bodies.joints import Joint
from brachis.bodies.skeleton import Skeleton
from brachis.trajectory import Trajectory

NAMES = ("ankle", "knee", "hip", "shoulder", "elbow")
SHIN, THIGH, TRUNK, UPPER_ARM, FOREARM, HAND = 0.43, 0.44, 0.52, 0.29, 0.26, 0.1
LOW = np.radians([28, 88, 112, 78, 12])
HIGH = np.radians([2, 4, 4, 138, 14])
# On the way up, the hands come in toward the body.
TUCK = np.radians([2, 0, -8, -62, 62])
VARIETY = np.radians([3, 8, 7, 11, 7])
RATE = 60


def recordings(count: int, generator: np.random.Generator) -> list[Trajectory]:
    """Reaches that differ in their ends and their pace, with a little measurement noise."""
    takes = []
    for _ in range(count):
        start, goal = np.array([LOW, HIGH]) + VARIETY * generator.uniform(-1, 1, (2, len(NAMES)))
        phase = np.linspace(0, 1, round(RATE * generator.uniform(1.4, 1.8)))[:, None]
        progress = phase - 0.8 * np.sin(2 * np.pi * phase) / (2 * np.pi)
        tuck = generator.uniform(0.85, 1.15) * TUCK * np.sin(np.pi * progress)
        angles = start + progress * (goal - start) + tuck
        takes.append(
            Trajectory(angles + generator.normal(0, 3e-4, angles.shape), RATE, names=NAMES)
        )
    return takes


def side_view(angles: Array) -> Array:
    """Angles (..., 5) to x + iz (..., 5) of the knee, hip, shoulder, elbow and fingertip."""
    leans = np.cumsum(angles * (1, -1, 1, -1, -1) + (0, 0, 0, np.pi, 0), axis=-1)
    bones = (SHIN, THIGH, TRUNK, UPPER_ARM, FOREARM + HAND) * (1j * np.exp(-1j * leans))
    return 0.06j + np.cumsum(bones, axis=-1)


def channels(angles: Array) -> Array:
    """Angles (T, 5) as poses of `SKELETON`."""
    ankle, knee, hip, shoulder, elbow = angles.T
    pelvis = side_view(angles)[:, 1]
    limbs = [-hip, knee, -ankle, -shoulder, -elbow]
    return np.array([pelvis.real, pelvis.imag, ankle - knee + hip, *limbs, *limbs]).T


def _skeleton() -> Skeleton:
    bend = ["Yrotation"]
    joints = [
        Joint("pelvis", -1, ["Xposition", "Zposition", *bend]),
        Joint("chest", 0, offset=(0, 0, TRUNK)),
        Joint("head", 1, offset=(0.01, 0, 0.09), end_sites=[(0.02, 0, 0.17)]),
    ]
    for side, sign in ("left", 1), ("right", -1):
        at = len(joints)
        joints += [
            Joint(f"{side}_hip", 0, bend, (0, 0.11 * sign, 0)),
            Joint(f"{side}_knee", at, bend, (0, 0, -THIGH)),
            Joint(f"{side}_ankle", at + 1, bend, (0, 0, -SHIN), end_sites=[(0.18, 0, -0.04)]),
            Joint(f"{side}_shoulder", 1, bend, (0, 0.18 * sign, 0)),
            Joint(f"{side}_elbow", at + 3, bend, (0, -0.02 * sign, -UPPER_ARM)),
            Joint(
                f"{side}_hand", at + 4, (), (0, -0.06 * sign, -FOREARM), end_sites=[(0, 0, -HAND)]
            ),
        ]
    return Skeleton(joints)


SKELETON = _skeleton()
