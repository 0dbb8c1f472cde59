"""Random journeys for any rig, and how they are judged. It uses none of the planner's terms."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import brachis as bx

UP, CONTEXT, RATE = np.array([0.0, 1.0, 0.0]), 6, 30


class Case(NamedTuple):
    start: object
    goal: object
    options: dict


@dataclass
class Performer:
    """A rig with y up, and clips of it that the model has not seen.

    Attributes:
        metre: In its unit.
        root, hips, feet: The joint that carries it, its left and right hip, and its feet's joints.
    """

    metre: float
    root: str
    hips: tuple
    feet: tuple
    walks: list
    runs: list
    turns: list
    stands: list
    size: float = 1.0  # of its obstacles, beside a person's

    def points(self, take, names):
        return take.points()[:, [take.point_names.index(name) for name in names]]

    def pelvis(self, take):
        """The first joint that is part of the body."""
        return take.point_names.index("Hips" if "Hips" in take.point_names else self.root)

    def place(self, take):
        return self.points(take, [self.root])[:, 0] * (1, 0, 1)

    def facing(self, take):
        """The angle (T,) about y, from z, in which the hips face."""
        left, right = self.points(take, self.hips).swapaxes(0, 1)
        forward = np.cross(left - right, UP)
        return np.arctan2(forward[:, 0], forward[:, 2])

    def put(self, take, frame, place, heading):
        """`take`, moved so that at `frame` it is at `place`, and over all it faces `heading`."""
        own = np.angle(np.exp(1j * self.facing(take)).sum())
        turn, body = Rotation.from_rotvec((heading - own) * UP), take.body
        joint = body.point_names.index(self.root)
        ball = [each.joint for each in body.rotations].index(joint)
        turns = body.quaternions(take.positions)
        turns[:, ball] = (turn * Rotation.from_quat(turns[:, ball])).as_quat()
        poses = body.with_quaternions(take.positions, turns)
        columns = np.array(body.shifts[joint].columns)[np.argsort(body.shifts[joint].axes)]
        root, here = self.points(take, [self.root])[:, 0], self.place(take)[frame]
        poses[:, columns] += turn.apply(root - here) + place - root
        return take.with_positions(poses)

    def clip(self, takes, random, frame, place=(0, 0, 0), heading=0.0):
        take = takes[random.integers(len(takes))]
        count = min(round(CONTEXT * take.rate / RATE), len(take))
        first = random.integers(len(take) // 8, len(take) - count - len(take) // 8 + 1)
        return self.put(take[first : first + count], frame, self.metre * np.array(place), heading)

    def standing(self, random, place=(0, 0, 0), heading=0.0):
        take = self.stands[random.integers(len(self.stands))]
        return self.put(take[:1], 0, self.metre * np.array(place), heading).positions[0]


def toward(angle, distance):
    return distance * np.array([np.sin(angle), 0, np.cos(angle)])


def walk_to_run(who, random):
    angle = random.uniform(-0.2, 0.2)
    goal = who.clip(who.runs, random, 0, toward(angle, random.uniform(3, 8)), angle)
    return Case(who.clip(who.walks, random, -1), goal, {})


def run_to_stop(who, random):
    angle = random.uniform(-0.2, 0.2)
    goal = who.standing(random, toward(angle, random.uniform(3, 8)), angle)
    return Case(who.clip(who.runs, random, -1), goal, {})


def walk_to_turn(who, random):
    angle = random.choice([-1, 1]) * random.uniform(0.7, 2.4)
    goal = who.clip(who.turns, random, 0, toward(angle / 2, random.uniform(2, 5)), angle)
    return Case(who.clip(who.walks, random, -1), goal, {})


def stand_to_stand(who, random):
    bearing, heading = random.uniform(-np.pi, np.pi, 2)
    goal = who.standing(random, toward(bearing, random.uniform(1, 10)), heading)
    return Case(who.standing(random), goal, {})


def s_path(who, random):
    length, swing = random.uniform(5, 9), random.choice([-1, 1]) * random.uniform(0.5, 1.2)
    along = np.linspace(0, 1, 40)
    way = np.column_stack([swing * np.sin(2 * np.pi * along), 0 * along, length * along])
    heading = np.arctan2(2 * np.pi * swing, length)
    ends = (who.clip(who.walks, random, at, way[at + 1 and -1], heading) for at in (-1, 0))
    return Case(*ends, {"constraints": [bx.RootPath(who.metre * way)]})


def _past(shape):
    """A walk of 4 to 6 m, with an obstacle somewhere in its middle."""

    def case(who, random):
        length = random.uniform(4, 6)
        start, goal = (
            who.clip(who.walks, random, -1),
            who.clip(who.walks, random, 0, (0, 0, length)),
        )
        top = start.body.all_points(start.positions)[..., 1].max() / (who.size * who.metre)
        kind, sizes, place, turn = shape(random, top)
        place = who.metre * (
            who.size * np.array(place) + toward(0, random.uniform(1.5, length - 1.5))
        )
        sizes = {name: who.size * who.metre * np.array(size) for name, size in sizes.items()}
        obstacle = kind(
            **sizes, position=place, quaternion_xyzw=Rotation.from_rotvec(turn).as_quat()
        )
        return Case(start, goal, {"scene": bx.Scene([obstacle])})

    return case


@_past
def box(random, top):
    return bx.Box, {"size": (6, 0.25, 0.25)}, (0, 0.125, 0), random.uniform(-0.3, 0.3) * UP


@_past
def beam(random, top):
    """Its underside is 30 cm below the rig's highest point, which may be the base of the skull."""
    return bx.Box, {"size": (6, 0.2, 0.2)}, (0, top - 0.2, 0), random.uniform(-0.3, 0.3) * UP


@_past
def pillar(random, top):
    sizes = {"radius": float(random.uniform(0.15, 0.4)), "height": 3.0}
    return bx.Cylinder, sizes, (random.uniform(-0.3, 0.3), 1.5, 0), (np.pi / 2, 0, 0)


OPEN = walk_to_run, run_to_stop, walk_to_turn, stand_to_stand, s_path
HINDERED = {"box": box, "beam": beam, "pillar": pillar}


def at_rate(motion):
    times = np.arange(motion.times[0], motion.times[-1] + 1e-6, 1 / RATE)
    return bx.Trajectory(motion.at(times), times=times, body=motion.body)


def measures(who, motion):
    """The share of frames with a foot under 30 cm/s, the greatest acceleration in m/s², the lowest
    joint in cm, the mean angle in degrees between facing and going, and the speed in m/s."""
    motion = at_rate(motion)
    speeds = RATE * np.linalg.norm(np.diff(who.points(motion, who.feet), axis=0), axis=-1)
    points = motion.points()[:, who.pelvis(motion) :] / who.metre
    accelerations = RATE**2 * np.linalg.norm(np.diff(points, 2, axis=0), axis=-1)
    reach = min(4, (len(motion) - 1) // 2)
    going = (points[2 * reach :, 0] - points[: -2 * reach, 0]) * (1, 0, 1) * RATE / (2 * reach)
    moving = np.linalg.norm(going, axis=1) > 0.4
    askew = who.facing(motion)[reach:-reach] - np.arctan2(going[:, 0], going[:, 2])
    return (
        (speeds.min(axis=1) < 0.3 * who.metre).mean(),
        accelerations.max(),
        100 * points[..., 1].min(),
        np.degrees(abs(np.angle(np.exp(1j * askew[moving]))).mean()) if moving.any() else 0.0,
        np.linalg.norm(going, axis=1).mean(),
    )


def bone_clearance(who, motion, shape):
    """The least distance, in cm, from any bone's axis to a box or a cylinder, at 240 Hz."""
    points = motion.body.points(motion.at(np.arange(0, motion.duration, 1 / 240)))
    first = who.pelvis(motion)
    near, far = np.array([edge for edge in motion.body.edges if edge[0] >= first]).T
    shares = np.linspace(0, 1, 12)[:, None, None, None]
    samples = points[:, near] + shares * (points[:, far] - points[:, near])
    own = (samples - shape.position) @ shape.frame[:3, :3]
    if isinstance(shape, bx.Box):
        beyond = abs(own) - shape.size / 2
    else:
        radial = np.linalg.norm(own[..., :2], axis=-1) - shape.radius
        beyond = np.stack([radial, abs(own[..., 2]) - shape.height / 2], axis=-1)
    return 100 * np.linalg.norm(beyond.clip(min=0), axis=-1).min() / who.metre
