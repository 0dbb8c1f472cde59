"""For each kind of body, one motion that is known to be valid, and every feature taken from it.

Since the motion meets all the features, any combination of them has a solution.
"""

import tempfile
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

import brachis as bx
from tests.learning import performer
from tests.planning.arm import GOAL, START, write_arm

FEATURES = ("model", "keys", "velocities", "link", "scene", "costs", "guess", "target")
NEED_LINKS = {"link", "scene", "target"}
MOMENTS = np.linspace(0, 1, 61)
FINE = np.linspace(0, 1, 601)
KEYS, PINNED = (0.3, 0.72), 0.5


@dataclass
class Case:
    """`motion(size)` gives poses at MOMENTS, with a detour of that size. 1 is the known motion."""

    body: object
    motion: object
    duration: float
    link: str | None = None
    always: list = field(default_factory=list)

    @cached_property
    def known(self):
        return CubicSpline(MOMENTS, self.motion(1.0))

    def take(self, size):
        return bx.Trajectory(self.motion(size), times=MOMENTS * self.duration, body=self.body)

    @cached_property
    def model(self):
        return bx.learn([self.take(size) for size in (0.85, 0.95, 1.05, 1.15)])

    def place(self, poses):
        return self.body.points(poses)[..., self.body.point_names.index(self.link), :]

    def clearance(self, poses, centre):
        """From a point to the body's points, its spheres, or the corners of its real shapes."""
        if not isinstance(self.body, bx.Robot):
            return np.linalg.norm(self.body.points(poses) - centre, axis=-1).min()
        if self.body.has_real_shapes:
            places = np.linalg.solve(self.body.tree.frames(poses), np.r_[centre, 1][:, None])
            return min(tree.query(places[:, link, :3, 0])[0].min() for link, tree in self.corners)
        frames = self.body.tree.frames(poses)[:, self.body.sphere_links, :3]
        centres = np.matvec(frames[..., :3], self.body.sphere_centres) + frames[..., 3]
        return (np.linalg.norm(centres - centre, axis=-1) - self.body.sphere_radii).min()

    @cached_property
    def corners(self):
        return [
            (self.body.tree.index(solid.link), KDTree(solid.triangles().reshape(-1, 3)))
            for solid in self.body.solids
        ]

    @cached_property
    def ball(self):
        """On the link's direct way, and clear of the known motion."""
        poses = self.known(FINE[::3])
        direct = self.place(np.linspace(poses[0], poses[-1], 21)[5:-5])
        room, centre = max((self.clearance(poses, each), tuple(each)) for each in direct)
        assert room > 0.03
        return bx.Sphere(min(room - 0.02, 0.08), position=centre)

    @cached_property
    def lifted(self):
        """The coordinate that the detour moves most, and its values."""
        column = np.abs(self.motion(1.0) - self.motion(0.5)).max(axis=0).argmax()
        return column, lambda steps: self.known(np.linspace(0, 1, steps))[:, column]

    def cost(self, paths):
        column, values = self.lifted
        return (paths[..., column] - values(paths.shape[-2])) ** 2

    def arguments(self, features):
        start, goal = self.known([0, 1])
        constraints = list(self.always)
        given = {"start": start, "goal": goal, "body": self.body, "duration": self.duration}
        if "keys" in features:
            constraints += [bx.Via(self.known(at), at=at) for at in KEYS]
        if "velocities" in features:
            constraints += [bx.Velocity(self.known(at, 1) / self.duration, at=at) for at in (0, 1)]
        if "link" in features:
            place = self.place(self.known(PINNED)) if self.link else (0, 0, 0)
            constraints.append(bx.Position(self.link or "hand", place, at=PINNED))
        if "target" in features:
            given["goal"] = bx.Position(
                self.link or "hand", self.place(goal) if self.link else None
            )
        if "scene" in features:
            given["scene"] = bx.Scene([self.ball] if self.link else [])
        if "model" in features:
            given["model"] = self.model
        if "costs" in features:
            given["costs"] = [self.cost]
        if "guess" in features:
            given["guess"] = self.motion(1.0)
        return given | {"constraints": constraints}

    def assert_valid(self, motion, features):
        """All that a plan with these features promises, however little time it had."""
        known, seconds = self.known, self.duration
        poses, exact = motion.at(FINE * seconds), 3e-4 if self.always else 1e-7
        assert motion.duration == seconds and (motion.positions[0] == known(0)).all()
        if "target" in features:
            assert self.place(poses[-1]) == pytest.approx(self.place(known(1)), abs=exact)
        else:
            assert poses[-1] == pytest.approx(known(1), abs=1e-12)
        if "keys" in features:
            assert motion.at(np.multiply(KEYS, seconds)) == pytest.approx(known(KEYS), abs=1e-7)
        if "velocities" in features:
            assert motion.at([0, seconds], 1) == pytest.approx(known([0, 1], 1) / seconds, abs=1e-7)
        if "link" in features:
            reached = self.place(motion.at(PINNED * seconds))
            assert reached == pytest.approx(self.place(known(PINNED)), abs=exact)
        if "scene" in features:
            assert self.clearance(poses[::2], self.ball.position) > self.ball.radius
        if isinstance(robot := self.body, bx.Robot):
            joints = slice(7 if self.always else 0, None)
            assert ((robot.lower - 1e-9 <= poses) & (poses <= robot.upper + 1e-9)).all()
            assert (np.abs(motion.at(FINE * seconds, 1)) <= robot.velocity_limits)[:, joints].all()
        for contact in self.always:
            foot = robot.points(poses[::10])[:, robot.tree.index(contact.link)]
            assert np.ptp(foot, axis=0).max() < 1e-3


def length(poses):
    return np.linalg.norm(np.diff(poses, axis=0), axis=1).sum()


def detour(start, goal, aside, moving=0.3):
    """Along a line and out to the side. `moving` is the share of the mean speed at the ends."""
    along = moving * MOMENTS + (1 - moving) * MOMENTS**3 * (10 - 15 * MOMENTS + 6 * MOMENTS**2)
    line, out = start + np.outer(along, np.subtract(goal, start)), np.sin(np.pi * MOMENTS) ** 3
    return lambda size: line + size * np.outer(out, aside)


def waving(size):
    """The left arm swings up through the front, where the direct way leads through the side."""
    poses = performer.raising(1.6, dip=0.2).positions
    poses[:, performer.column("LeftArm_Xrotation")] = -0.9 * size * np.sin(np.pi * MOMENTS) ** 2
    return poses


def vectors():
    return Case(None, detour(np.zeros(4), [1, 0.5, 0, -1], [0, 0.2, 0.5, 0]), 2.0)


def chain():
    start = np.array([0.3, 0.1, 0.1, 0.1, 0.1, 0.1])
    motion = detour(start, start + 1.8 * np.eye(6)[0], [-0.9, 0.5, 0.5, 0.5, 0.5, 0.5])
    return Case(bx.Robot.planar_chain(6), motion, 9.0, "tip_end")


def arm():
    with tempfile.TemporaryDirectory() as folder:
        robot = bx.Robot.from_urdf(*write_arm(Path(folder)))
    return Case(robot, detour(START, GOAL, [0, -0.6, 0, -0.2, 0, 0, 0]), 4.0, "hand")


def skeleton():
    return Case(performer.BODY, waving, 1.0, "LeftHand")


def markers():
    def motion(size):
        take = bx.Trajectory(waving(size), times=MOMENTS, body=performer.BODY)
        return performer.with_markers(take).positions

    body = bx.Markers(f"marker{index}" for index in range(55))
    return Case(body, motion, 1.0, "marker14")


def humanoid():
    pytest.importorskip("pinocchio")
    from benchmarks.humanoid_cases import STOCK, loaded

    if not STOCK.is_dir():
        pytest.skip("example-robot-data is not installed")
    robot, feet, start = loaded("G1")
    joint = dict(zip(robot.names, np.eye(len(start)), strict=True))
    goal = start - 1.6 * joint["left_shoulder_pitch_joint"]
    motion = detour(start, goal, 0.9 * joint["left_shoulder_roll_joint"], moving=0.1)
    return Case(robot, motion, 2.0, "left_wrist_yaw_link", [bx.Contact(foot) for foot in feet])


BODIES = {make.__name__: cache(make) for make in (vectors, chain, arm, humanoid, skeleton, markers)}
