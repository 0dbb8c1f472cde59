"""Narrow passages with a known solution: balls that each just miss the sweep of a smooth path."""

import argparse
import tempfile
import time
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

import brachis as bx
from benchmarks.common import table

JOINTS, WIDTHS = (7, 14, 30), (0.01, 0.02, 0.05)
BALLS, SAMPLES = 60, 400


@cache
def snake(joints):
    """An arm 1 m long in space, whose joints turn about z and y in turn."""
    length, parts = 1 / joints, ['<link name="l0"/>']
    for index in range(1, joints + 1):
        spheres = "".join(
            f'<collision><origin xyz="{along} 0 0"/><geometry><sphere radius="0.012"/></geometry>'
            "</collision>"
            for along in np.arange(0.0, length - 0.005, 0.016)
        )
        parts.append(
            f'<link name="l{index}">{spheres}</link><joint name="j{index}" type="revolute">'
            f'<parent link="l{index - 1}"/><child link="l{index}"/>'
            f'<origin xyz="{length * (index > 1)} 0 0"/><axis xyz="0 {index % 2 ^ 1} {index % 2}"/>'
            '<limit lower="-2" upper="2" velocity="2" effort="1"/></joint>'
        )
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "snake.urdf").write_text(f'<robot name="snake">{"".join(parts)}</robot>')
        return bx.Robot.from_urdf(Path(folder) / "snake.urdf")


def centres_of(robot, poses):
    """(T, S, 3), the robot's spheres."""
    frames = robot.tree.frames(poses)[:, robot.sphere_links, :3]
    return np.matvec(frames[..., :3], robot.sphere_centres) + frames[..., 3]


def smooth_path(generator, robot, amplitude):
    """(SAMPLES, D): a line between two random poses, bent by three random waves."""
    moments, size = np.linspace(0, 1, SAMPLES)[:, None], len(robot.names)
    first, last, *waves = generator.normal(0, amplitude, (5, size))
    path = first + moments * (last - first)
    path += sum(wave * np.sin(np.pi * k * moments) / k for k, wave in enumerate(waves, 1))
    return path.clip(robot.lower, robot.upper)


def walled_in(generator, robot, path, width, flat=False):
    """Centres (BALLS, 3) and radii of balls that each miss the sweep of `path` by half `width`."""
    own, balls = centres_of(robot, path), []
    swept, sizes = own.reshape(-1, 3), np.unique(robot.sphere_radii)
    trees = [KDTree(own[:, robot.sphere_radii == size].reshape(-1, 3)) for size in sizes]
    while len(balls) < BALLS:
        near = swept[generator.integers(len(swept), size=BALLS)]
        centres = near + generator.normal(0, 0.1, near.shape) * (1, 1, not flat)
        gaps = [tree.query(centres)[0] - size for tree, size in zip(trees, sizes, strict=True)]
        radii = np.min(gaps, axis=0) - width / 2
        balls += [each for each in zip(centres, radii, strict=True) if 0.02 < each[1] < 0.15]
    return tuple(map(np.array, zip(*balls[:BALLS], strict=True)))


def clearance(robot, poses, centres, radii):
    swept = zip(centres_of(robot, poses).swapaxes(0, 1), robot.sphere_radii, strict=True)
    return min((cdist(centres, own).min(axis=1) - radii).min() - size for own, size in swept)


def passage(seed, joints, upright, width, flat):
    """Arguments for `plan`, and the balls. The straight line is blocked."""
    from brachis.terms.manifold import ConstraintSet

    generator = np.random.default_rng([seed, joints, upright, round(1000 * width)])
    robot = bx.Robot.planar_chain(joints) if flat else snake(joints)
    tip = "tip" if flat else f"l{joints}"
    while True:
        path, constraints = (
            smooth_path(generator, robot, generator.uniform(0.7, 1.6) / np.sqrt(joints)),
            [],
        )
        if upright:
            toward = robot.tree.frames(path[0])[robot.tree.index(tip), :3, 0]
            constraints = [bx.Upright(tip, axis=(1, 0, 0), toward=toward)]
            manifold, changes = ConstraintSet(constraints, robot, path[0]), np.diff(path, axis=0)
            for step, change in enumerate(changes, 1):
                path[step] = path[step - 1] + change
                manifold.project(path[step : step + 1], 0.5)
            if not manifold.violations(path, np.zeros(SAMPLES))[0].max() < 1e-6:
                continue
        first, second = robot.sphere_links[:, None], robot.sphere_links
        pairs = np.nonzero(np.isin(first * 1000 + second, robot.collision_pairs @ (1000, 1)))
        own = centres_of(robot, path[::4])
        gaps = np.linalg.norm(own[:, pairs[0]] - own[:, pairs[1]], axis=-1)
        if np.abs(np.diff(path, axis=0)).max() > 0.05 or gaps.min(initial=1) < 0.025:
            continue
        balls = walled_in(generator, robot, path, width, flat)
        if clearance(robot, np.linspace(path[0], path[-1], 100), *balls) < 0:
            scene = bx.Scene(bx.Sphere(r, position=c) for c, r in zip(*balls, strict=True))
            given = {"start": path[0], "goal": path[-1], "body": robot, "scene": scene}
            return given | {"constraints": constraints}, balls


def cell(joints, upright, width, flat, seeds, time_limit):
    """The processor's seconds for each plan that was found and is clean."""
    found = []
    for seed in seeds:
        arguments, balls = passage(seed, joints, upright, width, flat)
        began = time.thread_time()
        try:
            motion = bx.plan(**arguments, time_limit=time_limit).trajectory
        except bx.PlanningError:
            continue
        found.append(time.thread_time() - began)
        if clearance(motion.body, motion.at(np.linspace(0, motion.duration, 2000)), *balls) < 0:
            raise RuntimeError(f"A false success, for seed {seed}.")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=25, help="problems in each cell")
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.count)
    for flat, title in ((True, "A chain in the plane"), (False, "An arm in space")):
        cell(7, True, 0.05, flat, range(3), 1.0)  # loads the kernels
        rows = []
        for joints, upright in product(JOINTS, (False, True)):
            cells = [cell(joints, upright, width, flat, seeds, 1.0) for width in WIDTHS]
            times = 1e3 * np.percentile(np.concatenate(cells), [50, 95])
            rows.append([joints, "yes" if upright else "no", *map(len, cells), *times])
        header = ["Joints", "Upright", *(f"{100 * width:g} cm" for width in WIDTHS)]
        table(f"{title}: solved of {options.count} in 1 s", [*header, "Median ms", "p95 ms"], rows)


if __name__ == "__main__":
    main()
