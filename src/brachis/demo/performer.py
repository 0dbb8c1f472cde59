"""A made-up performer who stands, walks, turns and runs. Metres, with y up, facing along z."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.integrate import cumulative_trapezoid
from scipy.spatial.transform import Rotation

from brachis.arrays import Array
from brachis.bodies.joints import Joint
from brachis.bodies.skeleton import Skeleton
from brachis.easing import smoothstep
from brachis.trajectory import Trajectory

SIDES = {"Left": 1, "Right": -1}
LEG_BONE, HIP, ANKLE, BALL = 0.43, (0.09, -0.06, 0.0), 0.08, (0.0, -0.06, 0.14)
TURNS = ("Yrotation", "Zrotation", "Xrotation")
DIP = 0.004  # metres over which the pelvis eases down, as a leg straightens
UP = np.array([0.0, 1.0, 0.0])


def perform(
    seconds: float, speed: ArrayLike, turning: ArrayLike = 0.0, *, rate: float = 30
) -> Trajectory:
    """A take whose `events` are its foot strikes. A foot that is down does not move.

    Args:
        speed, turning: m/s, and rad/s to the left. Several values are spread evenly over the take.
            The performer runs if the top speed is over 2 m/s.
    """
    # A second more at either end holds the footprints that the first and last swings join.
    times = np.arange(-round(rate), round((seconds + 1) * rate) + 1) / rate
    speeds, turns = (
        np.interp(times, np.linspace(0, seconds, np.size(given)), np.ravel(given))
        for given in (speed, turning)
    )
    runs = bool(speeds.max() > 2)
    stance, frequency = (0.36, 1.35 + 0 * speeds) if runs else (0.6, 0.62 + 0.24 * speeds)
    cycles, headings = (_summed(rates, times) for rates in (frequency, turns))
    facing = Rotation.from_rotvec(np.outer(headings, UP))
    ground = _summed(facing.apply(np.outer(speeds, (0, 0, 1))), times)
    vigour = np.tanh(speeds)

    middle = 2 * np.pi * (cycles - stance / 2)  # zero where the left foot is halfway through stance
    bob = (-0.03 if runs else 0.018) * np.cos(2 * middle) - (0.045 if runs else 0.025)
    sway = 0.015 * vigour * np.cos(middle) + 0.012 * (1 - vigour) * np.sin(np.pi * times / 2)
    hips = ground + np.outer(0.993 + vigour * bob, UP) + facing.apply(np.outer(sway, (1, 0, 0)))
    feet = {}
    for side, sign in SIDES.items():
        track = ground + facing.apply((sign * HIP[0], ANKLE, 0))
        feet[side] = _foot(cycles - (sign < 0) / 2, stance, track, headings, 0.2 if runs else 0.05)
        x, y, z = (feet[side][0] - hips - facing.apply(np.multiply(HIP, (sign, 1, 1)))).T
        room = y + np.sqrt((0.998 * 2 * LEG_BONE) ** 2 - x**2 - z**2)
        hips[:, 1] -= DIP * np.logaddexp(0, -room / DIP)  # so that the leg reaches its foot

    channels = {f"Hips_{axis}position": hips[:, at] for at, axis in enumerate("XYZ")}
    channels["Hips_Yrotation"] = headings
    channels["Spine_Xrotation"] = 0.05 * speeds + 0.015 * np.sin(np.pi * times)
    channels["Chest_Yrotation"] = -0.12 * vigour * np.sin(middle)
    channels["Head_Yrotation"] = 0.4 * turns - channels["Chest_Yrotation"]

    events = {}
    for side, sign in SIDES.items():
        own, (ankles, yaws, pitches) = cycles - (sign < 0) / 2, feet[side]
        reach = facing.inv().apply(ankles - hips) - np.multiply(HIP, (sign, 1, 1))
        sole = Rotation.from_euler("YX", np.c_[yaws - headings, pitches])
        channels |= {side + name: angles for name, angles in _leg(reach, sole).items()}
        channels[f"{side}Toe_Xrotation"] = -pitches
        swing = -sign * vigour * np.sin(middle)
        channels[f"{side}Arm_Xrotation"] = (0.6 if runs else 0.4) * swing + 0.2 * runs
        channels[f"{side}Arm_Zrotation"] = np.full(len(times), 0.12 * sign)
        channels[f"{side}ForeArm_Xrotation"] = 0.15 * swing - (1.4 if runs else 0.2 + 0.2 * vigour)
        strikes = np.interp(np.arange(np.ceil(own[0]), own[-1]), own, times)
        stepping = (strikes >= 0) & (strikes <= seconds) & (np.interp(strikes, times, speeds) > 0)
        events[f"{side} Foot Strike"] = strikes[stepping]

    poses = np.array([channels.get(name, 0 * times) for name in SKELETON.names]).T
    take = Trajectory(poses[round(rate) : -round(rate)], rate, body=SKELETON)
    take.events.update({name: moments for name, moments in events.items() if len(moments)})
    return take


def _summed(rates: Array, times: Array) -> Array:
    """The integral of `rates` (T, ...), counted from time zero."""
    total = cumulative_trapezoid(rates, times, axis=0, initial=0)
    return total - total[abs(times).argmin()]


def _foot(
    cycles: Array, stance: float, track: Array, headings: Array, lift: float
) -> tuple[Array, Array, Array]:
    """An ankle's places (T, 3), and its foot's yaw and pitch (T,).

    Each footprint is where the ankle's `track` (T, 3) passes a little before the middle of stance.
    """
    steps, within = np.divmod(cycles, 1)
    left, next_one = (
        np.array([np.interp(at + 0.42 * stance, cycles, row) for row in (*track.T, headings)]).T
        for at in (steps, steps + 1)
    )
    swing = ((within - stance) / (1 - stance)).clip(0)
    flat = left + (next_one - left) * smoothstep(swing)[:, None]
    size = np.tanh(1.5 * np.linalg.norm((next_one - left)[:, :3], axis=1))
    heel_off = ((within - 0.55 * stance) / (1 - 0.55 * stance)).clip(0)
    pitches = 0.9 * size * np.sin(np.pi * heel_off) ** 2
    level = Rotation.from_rotvec(np.outer(flat[:, 3], UP))
    rolled = Rotation.from_euler("YX", np.c_[flat[:, 3], pitches])
    rise = np.outer(lift * size * np.sin(np.pi * swing) ** 2, UP)
    return flat[:, :3] + rise + level.apply(BALL) - rolled.apply(BALL), flat[:, 3], pitches


def _leg(reach: Array, sole: Rotation) -> dict[str, Array]:
    """The angles that put an ankle at `reach` (T, 3) from its hip, in the pelvis's axes."""
    x, y, z = reach.T
    bend = np.arccos(np.linalg.norm(reach, axis=1) / (2 * LEG_BONE))
    outward, forward = np.arctan2(x, -y), np.arctan2(z, np.hypot(x, y))
    shin = Rotation.from_euler("ZX", np.c_[outward, bend - forward])
    ankle = (shin.inv() * sole).as_euler("YZX").T
    return {
        "UpLeg_Zrotation": outward,
        "UpLeg_Xrotation": -forward - bend,
        "Leg_Xrotation": 2 * bend,
        **{f"Foot_{turn}": angles for turn, angles in zip(TURNS, ankle, strict=True)},
    }


def _skeleton() -> Skeleton:
    joints = [
        Joint("Hips", -1, ("Xposition", "Yposition", "Zposition", *TURNS)),
        Joint("Spine", 0, TURNS, (0, 0.12, 0)),
        Joint("Chest", 1, TURNS, (0, 0.32, 0)),
        Joint("Head", 2, TURNS, (0, 0.11, 0.01), end_sites=[(0, 0.18, 0.01)]),
    ]
    for side, sign in SIDES.items():
        at = len(joints)
        joints += [
            Joint(f"{side}UpLeg", 0, TURNS, (sign * HIP[0], *HIP[1:])),
            Joint(f"{side}Leg", at, TURNS, (0, -LEG_BONE, 0)),
            Joint(f"{side}Foot", at + 1, TURNS, (0, -LEG_BONE, 0)),
            Joint(f"{side}Toe", at + 2, TURNS, BALL, end_sites=[(0, 0, 0.06)]),
            Joint(f"{side}Arm", 2, TURNS, (0.18 * sign, 0, 0)),
            Joint(f"{side}ForeArm", at + 4, TURNS, (0, -0.29, 0)),
            Joint(f"{side}Hand", at + 5, TURNS, (0, -0.26, 0), end_sites=[(0, -0.1, 0)]),
        ]
    return Skeleton(joints)


SKELETON = _skeleton()
