"""`precompile`: use each feature once on a tiny input, so that every kernel is compiled."""

from __future__ import annotations

import gc
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

import brachis as bx
from brachis.demo import person
from brachis.demo.performer import perform
from brachis.geometry.packed_solids import mark_meeting, pack_solids
from brachis.learning.character.rotations import hinge
from brachis.planning.tool.postures import apart
from brachis.solvers.geodesic.marching import march
from brachis.solvers.sqp import count_exact

START, GOAL = np.array([0.2, 0.3, 0.3, 0.3]), np.array([2.2, 0.3, 0.3, 0.3])
BALL = bx.Sphere(0.1, position=(0, 0.9, 0))
ON_THE_WAY = bx.Position("tip_end", (0, 0.6, 0), at=0.5, tolerance=0.01)
LINK = """<link name="{}"><inertial><mass value="1"/>
<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
<collision><origin xyz="0 0 0.1"/><geometry><box size="0.3 0.3 0.2"/></geometry></collision>
</link>"""
HOPPER = f"""<robot name="hopper">{LINK.format("foot")}{LINK.format("body")}
<joint name="hip" type="revolute"><parent link="foot"/><child link="body"/><origin xyz="0 0 0.2"/>
<axis xyz="0 0 1"/><limit lower="-1" upper="1" velocity="2" effort="50"/></joint></robot>"""


def precompile() -> None:
    """Compile all kernels, or load them from the cache, so that no later call has to.

    The first time takes up to a minute. Call it when a controller starts, or run
    `brachis compile` when a container image is built.
    """
    _do(JOBS)
    gc.collect()  # the compiler's garbage, which would otherwise cause a pause later


def _do(jobs: Iterable[str]) -> None:
    with warnings.catch_warnings(action="ignore", category=bx.BrachisWarning):
        for job in jobs:
            JOBS[job]()


def _chain(heavy: bool) -> bx.Robot:
    """One of spheres; or one that holds a box, and so has real shapes and efforts."""
    chain = bx.Robot.planar_chain(4)
    if not heavy:
        return chain
    chain = chain.holding(bx.Box((0.02, 0.02, 0.02)), "tip_end", mass=0.1)
    return replace(chain, effort_limits=np.full(4, 5.0))


def _optimiser() -> None:
    """What a robot's plan needs beside its geometry, in the order that it is needed."""
    none = np.empty(0)
    robot = replace(
        _chain(heavy=True),
        sphere_links=none,
        sphere_centres=none,
        sphere_radii=none,
        collision_pairs=none,
        solids=(),
    )
    bx.retime(bx.plan(START, GOAL, body=robot, constraints=[bx.OnPlane("tip_end"), ON_THE_WAY]))


def _arm(robot: bx.Robot) -> None:
    """Kernels have a version for spheres and one for real shapes, with constraints and without."""
    corners = np.vstack([np.eye(3), np.zeros(3)]) - 2
    shapes = bx.Mesh(corners, [(0, 1, 2), (0, 3, 1), (1, 3, 2), (2, 3, 0)]), bx.PointCloud(corners)
    scene, level = bx.Scene([BALL, *shapes]), bx.OnPlane("tip_end")
    for constraints in ([], [bx.Function(lambda pose: pose[2] - pose[3])], [level, ON_THE_WAY]):
        for search in (False, True):
            with suppress(bx.PlanningError):
                plan = bx.plan(
                    START,
                    GOAL,
                    body=robot,
                    scene=scene,
                    constraints=constraints,
                    search=search,
                    time_limit=1,
                )
    plan = bx.plan(START, GOAL, body=robot, scene=scene, costs=[lambda paths: paths[..., 1] ** 2])
    fast = bx.retime(plan)
    for seconds in (None, 2 * fast.duration):
        bx.plan(fast[:10], GOAL - 0.1, scene=scene, duration=seconds)
    bx.check(bx.plan(START, GOAL, body=robot), scene=scene, constraints=[level])
    bx.clearance(robot, fast.positions, scene=scene)
    bx.ik(robot, bx.Position("tip_end", BALL.position), scene=scene)
    tip = robot.points(START)[robot.tree.index("tip_end")]
    bx.plan(START, [bx.Straight("tip_end", (-0.02, -0.02, 0))], body=robot, scene=scene)
    for way in (tip * [[0.98], [0.95]], np.array([BALL.position])):
        with suppress(bx.PlanningError):
            bx.plan(
                START,
                bx.ToolPath("tip_end", way, speed=0.02),
                body=robot,
                scene=scene,
                time_limit=1,
            )
    enclosed = bx.Scene([bx.Mesh(9 * (corners + 1.8), shapes[0].faces)])
    bx.clearance(robot, [START], scene=enclosed)
    bx.ik(robot, level, scene=enclosed)
    robot.tree.jacobian(START, "tip_end")


def _legs() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "hopper.urdf").write_text(HOPPER)
        robot = bx.Robot.from_urdf(Path(folder, "hopper.urdf"), floating=True)
    start = bx.standing(robot, ["foot"])
    turned, planted = start + 0.02 * np.eye(8)[7], [bx.Contact("foot"), bx.Balance()]
    bx.view.still(bx.plan(start, turned, body=robot, constraints=planted, duration=1))


def _cloud_file() -> None:
    header = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS 1\nDATA binary_compressed\n"
    packed = np.array([13, 12], "<u4").tobytes() + bytes([11]) + bytes(12)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "cloud.pcd").write_bytes(header.encode() + packed)
        bx.read_scene(Path(folder, "cloud.pcd"))


def _geodesics() -> None:
    for size in (2, 4):
        model = bx.Model.from_cost(
            lambda points: 1 + np.exp(-8 * np.square(points).sum(axis=1)),
            np.eye(size),
            [(-1, 1)] * size,
        )
        bx.plan(np.full(size, -0.8), np.linspace(0.8, 0.7, size), model=model)


def _characters() -> None:
    angles = person.recordings(6, np.random.default_rng(0))
    takes = [
        bx.Trajectory(person.channels(take.positions), person.RATE, body=person.SKELETON)
        for take in angles
    ]
    for recordings in (angles, takes, [take.as_markers() for take in takes]):
        model, take = bx.learn(recordings), recordings[0]
        bx.plan(take[:3], take[-3:], model=model)


def _journeys() -> None:
    walk = perform(8, 1.25)
    aside = bx.Scene([bx.Sphere(0.1, position=(2, 0, 2))])
    bx.plan(walk.positions[0], walk.positions[len(walk) // 2], model=bx.learn([walk]), scene=aside)


def _rare_ones() -> None:
    """Those that only a large or hard problem reaches, or a robot that is not in the cache."""
    for size in range(1, 5):
        march(np.ones((3,) * size), np.ones(size), np.zeros(size))
    apart(np.zeros((1, 1)), 1.0)
    hinge(np.ones((1, 2, 4)), 0, 1, np.ones(3))
    count_exact(np.zeros((1, 5)))
    frames, found = np.tile(np.eye(4), (1, 2, 1, 1)), np.zeros((1, 1), bool)
    mark_meeting(pack_solids([BALL, BALL], []), np.array([[0, 1]]), frames, 0.0, found)


# `brachis compile` has other cores take them from the end.
JOBS: dict[str, Callable[[], None]] = {
    "spheres": lambda: _arm(_chain(heavy=False)),
    "shapes": lambda: _arm(_chain(heavy=True)),
    "legs": _legs,
    "rare ones": _rare_ones,
    "cloud file": _cloud_file,
    "geodesics": _geodesics,
    "characters": _characters,
    "journeys": _journeys,
    "optimiser": _optimiser,
}

if __name__ == "__main__":
    _do(sys.argv[1:])
