"""Tool paths on stock arms, each judged at 1 kHz by Pinocchio."""

import time
import warnings
from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import brachis as bx
from benchmarks import stock_robots
from benchmarks.checker import Checker
from benchmarks.common import table
from benchmarks.constrained_tasks import link_frames
from benchmarks.robots import FINGERS
from benchmarks.stock_robots import STOCK

READY = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])
ACCELERATIONS = np.array([15, 7.5, 10, 12.5, 15, 20, 20])
HAND, DOWN = "panda_hand_tcp", (0, 0, -1)
ARMS = {
    "Panda": (None, HAND),
    "UR10": ("ur_description/urdf/ur10_robot.urdf", "tool0"),
    "Kinova": ("kinova_description/robots/kinova.urdf", "j2s6s200_end_effector"),
    "xArm 7": ("xarm_description/urdf/xarm7.urdf", "link_eef"),
}


@cache
def panda():
    """The stock Panda with Franka's acceleration and jerk limits, and its judge."""
    files, packages = stock_robots.files("Panda"), [stock_robots.SHARE]
    robot = bx.Robot.from_urdf(*files, packages=packages, locked={"panda_finger_joint1": 0.04})
    robot = replace(robot, acceleration_limits=ACCELERATIONS, jerk_limits=500 * ACCELERATIONS)
    return robot, Checker(*files, robot.names, FINGERS, packages)


def wavy(count):
    """(count, 3) from the origin: 1.7 m in five waves."""
    u = np.linspace(0, 1, count)
    return np.c_[0.075 * np.sin(10 * np.pi * u), 0.7 * u, 0 * u]


def square(side):
    return side * np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 0)])


def circle(count, radius, turns=1):
    angles = np.linspace(0, 2 * np.pi * turns, count)
    return radius * np.c_[1 - np.cos(angles), np.sin(angles), 0 * angles]


def strays(tips, points):
    """(T,) metres from `tips` to the polyline through `points`."""
    ways = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
    places = np.union1d(ways, np.arange(0, ways[-1], 2e-4))
    points = np.column_stack([np.interp(places, ways, each) for each in points.T])
    near = KDTree(points).query(tips, min(8, len(points)))[1]
    first = np.concatenate([near - 1, near], axis=1).clip(0, len(points) - 2)
    offsets, edges = tips[:, None] - points[first], points[first + 1] - points[first]
    shares = (np.vecdot(offsets, edges) / np.vecdot(edges, edges).clip(1e-300)).clip(0, 1)
    return np.linalg.norm(offsets - shares[..., None] * edges, axis=2).min(axis=1)


def judged(judge, motion, link, points, rate=1000):
    """The tip's stray in metres and its speeds (T - 1,); and each rate's peak over its limit."""
    times = np.arange(-3, motion.duration * rate + 4) / rate
    poses = motion.at(times)
    tips = link_frames(judge, poses, link)[:, :3, 3]
    used = [
        (np.abs(np.diff(poses, order, axis=0)) * rate**order / limits).max()
        for order, limits in enumerate(motion.body.rate_limits, 1)
    ]
    return strays(tips, points).max(), np.linalg.norm(np.diff(tips, axis=0), axis=1) * rate, used


def cases():
    """{name: (points from the tip, the ToolPath's options, obstacles from the tip)}."""
    return {
        "Wavy, 1,000 points": (wavy(1000), {"speed": 0.05}),
        "The same, pointing down": (wavy(1000), {"speed": 0.05, "toward": DOWN}),
        "The same, 100,000 points": (wavy(100_000), {"speed": 0.05}),
        "The same, 300 points, `smooth`": (wavy(300), {"speed": 0.05, "smooth": True}),
        "A line, 2 points": (square(0.3)[[0, 3]], {"speed": 0.25}),
        "A square, stopping": (square(0.15), {"speed": 0.1}),
        "A square, rounded by 3 mm": (square(0.15), {"speed": 0.1, "tolerance": 3e-3}),
    }


def traced(robot, link, generator):
    """A start, the frames (N, 4, 4) of `link` on a random free motion, and balls close to that."""
    lower, upper = robot.lower.clip(-np.pi), robot.upper.clip(None, np.pi)
    while True:
        keys = generator.uniform(lower, upper) + generator.normal(0, 0.5, (4, len(lower))).cumsum(0)
        poses = CubicSpline(np.arange(4), keys)(np.linspace(0, 3, 400))
        inside = ((poses > robot.lower + 0.1) & (poses < robot.upper - 0.1)).all()
        if inside and bx.clearance(robot, poses[::2]).min() > 0.002:
            break
    centres = generator.choice(robot.points(poses).reshape(-1, 3), 30)
    balls = [bx.Sphere(0.05, position=at) for at in generator.normal(centres, 0.12)]
    balls = [b for b in balls if bx.clearance(robot, poses[::4], scene=bx.Scene([b])).min() > 0.002]
    return poses[0], robot.tree.frames(poses)[:, robot.tree.index(link)], bx.Scene(balls)


def feasible(count):
    """Rows for paths that some motion is known to follow, among obstacles that it just misses."""
    for name, (urdf, link) in ARMS.items():
        with warnings.catch_warnings(action="ignore"):
            robot = panda()[0] if name == "Panda" else stock_robots.loaded(STOCK / urdf)[0]
        generator, row = np.random.default_rng(0), [name]
        made = [traced(robot, link, generator) for _ in range(count)]
        for kind in ("position", "toward", "quaternion_xyzw"):
            seconds = []
            for start, frames, scene in made:
                turns = Rotation.from_matrix(frames[:, :3, :3])
                options = {"toward": frames[:, :3, 2], "quaternion_xyzw": turns.as_quat()}
                options = {kind: options[kind]} if kind in options else {}
                goal = bx.ToolPath(link, frames[:, :3, 3], speed=0.005, smooth=True, **options)
                began = time.process_time()
                with suppress(bx.PlanningError), warnings.catch_warnings(action="ignore"):
                    bx.plan(start, goal, body=robot, scene=scene)
                    seconds.append(time.process_time() - began)
            row.append(f"{len(seconds)}/{count}, {1e3 * np.median(seconds):.0f} ms")
        yield row


def main():
    (robot, judge), rows = panda(), []
    tip = np.array([0.45, -0.35, 0.2])
    start = bx.ik(robot, bx.Pose(HAND, tip, (1, 0, 0, 0)), near=READY)[0]
    scene = bx.Scene([bx.Box((1, 2, 0.1), position=(0.7, 0, -0.05))])
    for name, (points, options) in cases().items():
        goal, seconds = bx.ToolPath(HAND, tip + points, **options), []
        for _ in range(6):
            began = time.process_time()
            with warnings.catch_warnings(action="ignore"):
                motion = bx.plan(start, goal, body=robot, scene=scene).trajectory
            seconds.append(time.process_time() - began)
        meant = tip + (wavy(20_000) if goal.smooth else points)
        stray, speeds, used = judged(judge, motion, HAND, meant)
        up = np.flatnonzero(speeds > 0.99 * goal.speed)
        uneven = np.abs(speeds[up[0] + 5 : up[-1] - 5] / goal.speed - 1).max()
        figures = 1e3 * np.median(seconds), 1e3 * stray, 100 * uneven, up[0] - 3.0, 100 * max(used)
        rows.append([name, *map(float, figures)])
    header = ["Path", "ms", "Stray, mm", "Speed off, %", "Ramp, ms", "Most of a limit, %"]
    table("Tool paths on the Panda", header, rows)
    header = ["Arm", "Positions", "With directions", "With orientations"]
    table("Paths that can be followed: solved, and the median time", header, list(feasible(20)))


if __name__ == "__main__":
    main()
