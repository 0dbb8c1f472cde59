"""Plans and scenes at ten and a hundred times the usual size, and the collision kernel's rate."""

import os
import subprocess
import sys
from functools import partial

import numpy as np

import brachis as bx
from benchmarks import constrained_tasks, motion_bench
from benchmarks.common import ROOT, median_seconds, table
from brachis.collision.checker import CollisionChecker


def pose_checks():
    """Millions of Panda poses a second, 64 along each problem's line, with no early exit."""
    robot, seconds, poses = motion_bench.robot("panda"), 0.0, 0
    for problem in motion_bench.problems("panda", every=10):
        line = np.tile(np.linspace(problem.start, problem.goal, 64), (200, 1))
        collisions = CollisionChecker(robot, bx.Scene(problem.shapes), line)
        seconds += median_seconds(partial(collisions.colliding, line))
        poses += len(line)
    return poses / seconds / 1e6


def with_avx2_alone():
    code = "from benchmarks.scaling import pose_checks; print(pose_checks())"
    processor = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    return float(
        subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=os.environ | processor)
    )


def clutter(count):
    """Boxes all round the Panda, out of its reach."""
    generator = np.random.default_rng(0)
    places = generator.normal(size=(count, 3))
    places *= generator.uniform(1.4, 3, (count, 1)) / np.linalg.norm(places, axis=1, keepdims=True)
    return [bx.Box((0.1, 0.1, 0.1), position=place) for place in places]


def scene_changes():
    """Milliseconds, with a cloud and ten boxes."""
    rows = []
    for count in (10_000, 100_000, 1_000_000):
        cloud = bx.PointCloud(np.random.default_rng(0).uniform(size=(count, 3)), name="cloud")
        scene = bx.Scene([*clutter(10), cloud])
        changes = (
            partial(scene.moving, "box 0", (1, 2, 3)),
            partial(scene.moving, "cloud", (1, 2, 3)),
            partial(scene.adding, bx.Sphere(0.1)),
            partial(scene.without, "box 0"),
            partial(bx.Scene, scene.shapes),
        )
        rows.append([f"{count:,}", *(1e3 * median_seconds(change) for change in changes)])
    columns = ["Points", "Move a box", "Move the cloud", "Add", "Remove", "New scene"]
    table("Milliseconds to change a scene", columns, rows)


def main():
    scene_changes()
    table(
        "Million pose checks a second",
        ["This processor", "AVX2 alone"],
        [[pose_checks(), with_avx2_alone()]],
    )
    problem = motion_bench.problems("panda", every=100)[3]
    panda = {"start": problem.start, "goal": problem.goal, "body": motion_bench.robot("panda")}
    sizes = {
        "Panda, 50 steps": lambda times: (
            panda | {"scene": bx.Scene(problem.shapes), "steps": 50 * times}
        ),
        "Panda, 20 more obstacles": lambda times: (
            panda | {"scene": bx.Scene(problem.shapes + clutter(20 * times))}
        ),
        "Chain, 10 joints": lambda times: (
            constrained_tasks.chain_task(10 * times, (0.02, 0.85), 0.2).arguments
        ),
    }
    rows = [
        [name, *(1e3 * median_seconds(partial(bx.plan, **grown(times))) for times in (1, 10, 100))]
        for name, grown in sizes.items()
    ]
    table("Milliseconds a plan", ["Usual size", "× 1", "× 10", "× 100"], rows)


if __name__ == "__main__":
    main()
