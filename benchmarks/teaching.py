"""A Panda taught by demonstration, with its goal moved by 20 cm, and then a ball in its way."""

from collections import defaultdict
from contextlib import suppress
from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

import brachis as bx
from benchmarks import checker, motion_bench
from benchmarks.common import DATA, table, timed
from benchmarks.constrained_tasks import link_frames
from brachis.planning.baselines import evenly
from brachis.terms.manifold import ConstraintSet

HAND = "panda_grasptarget"
READY = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])
PROBLEMS = 48
MOVE, TURN = 0.2, 0.35  # metres and radians, for the goal
RATE = 10  # the files have no timestamps


def hand_poses(file):
    """(9, 100, 7): metres, then a quaternion in the order x, y, z, w."""
    demonstrations = np.load(file)[:, ::10]
    return np.concatenate(
        [demonstrations[..., :3] / 100, demonstrations[..., [4, 5, 6, 3]]], axis=-1
    )


def joint_path(robot, hands, pose):
    """Joint values that trace `hands` (T, 7) from near `pose`, or None if the arm cannot."""
    limits, poses = (robot.lower + 0.02, robot.upper - 0.02), []
    for hand in hands:
        target, pose = [bx.Pose(HAND, hand[:3], hand[3:])], pose.copy()
        if not ConstraintSet(target, robot, pose, limits).project(pose[None], 0)[0]:
            return None
        poses.append(pose)
    return np.array(poses) if np.abs(np.diff(poses, axis=0)).max() < 0.3 else None


def lesson(robot, file, generator):
    """The demonstrations of one task that the arm can trace, as hand poses and as joint values."""
    hands = hand_poses(file)
    for _ in range(30):
        seed = READY + generator.normal(0, 0.5, 7)
        paths = [joint_path(robot, hand, seed) for hand in hands]
        kept = [index for index, path in enumerate(paths) if path is not None]
        if len(kept) >= 6 and np.ptp([paths[index][0] for index in kept], axis=0).max() < 1:
            return hands[kept], np.array([paths[index] for index in kept])
    return None


def problem(robot, judge, hands, joints, generator):
    """Ends, a ball, and the held-out demonstration bent evenly onto those ends.

    It is solvable, since a plan without the model is judged clean.
    """
    for _ in range(300):
        move, turn = (each / np.linalg.norm(each) for each in generator.normal(size=(2, 3)))
        shares = np.linspace(0, 1, len(hands))[:, None]
        turned = Rotation.from_rotvec(shares * TURN * turn) * Rotation.from_quat(hands[:, 3:])
        bent = np.c_[hands[:, :3] + shares * MOVE * move, turned.as_quat()]
        path = joint_path(robot, bent, joints[0])
        place = bent[generator.integers(35, 65), :3]
        ball = {"type": "sphere", "radius": generator.uniform(0.03, 0.06), "position": place}
        if path is not None:
            ends, scene = path[[0, -1]], bx.Scene([motion_bench.shape(ball)])
            with suppress(bx.PlanningError):
                plain = bx.plan(*ends, body=robot, scene=scene).trajectory
                if judge.fault(plain, *ends, [ball]) is None:
                    return ends, ball, bent
    return None


def styles_of(robot, hands, joints):
    return {
        "Nothing": {},
        "The joints": {"model": bx.learn([bx.Trajectory(q, RATE, body=robot) for q in joints])},
        "The hand's pose": {
            "model": bx.learn([bx.Trajectory(each, RATE) for each in hands]),
            "link": HAND,
        },
    }


def misses(positions, turns, bent):
    """Root mean squares, in cm and degrees."""
    angles = (turns * Rotation.from_quat(bent[:, 3:]).inv()).magnitude()
    distances = np.linalg.norm(positions - bent[:, :3], axis=1)
    return 100 * np.sqrt(np.mean(distances**2)), np.degrees(np.sqrt(np.mean(angles**2)))


def blended_mean(hands, bent):
    """The mean of hand poses (N, T, 7), moved evenly onto the ends of `bent` (T, 7)."""
    turns = [Rotation.from_quat(each).mean().as_quat() for each in hands[..., 3:].swapaxes(0, 1)]
    places, turns = hands[..., :3].mean(axis=0), Rotation.from_quat(turns)
    twists = Rotation.from_quat(bent[[0, -1], 3:]) * turns[[0, -1]].inv()
    return (
        places + np.linspace(*(bent[:, :3] - places)[[0, -1]], len(bent)),
        Slerp([0, 1], twists)(np.linspace(0, 1, len(bent))) * turns,
    )


def main():
    robot, judge = motion_bench.robot("panda"), checker.Checker(*motion_bench.files("panda"))
    generator, results, count = np.random.default_rng(0), defaultdict(list), 0
    files = sorted((DATA / "robot_demos").glob("*.npy"))
    tasks = [found for file in files if (found := lesson(robot, file, generator))]
    for number in range(PROBLEMS):
        hands, joints = tasks[number % len(tasks)]
        held = number // len(tasks) % len(hands)
        if not (found := problem(robot, judge, hands[held], joints[held], generator)):
            continue
        (ends, ball, bent), count = found, count + 1
        hands, joints = np.delete(hands, held, axis=0), np.delete(joints, held, axis=0)
        results["The blended mean, with no arm", "no"].append(
            (*misses(*blended_mean(hands, bent), bent), (len(bent) - 1) / RATE, np.nan)
        )
        for (style, options), balls in product(
            styles_of(robot, hands, joints).items(), ([], [ball])
        ):
            scene = bx.Scene(map(motion_bench.shape, balls))
            with suppress(bx.PlanningError):
                plan, seconds = timed(bx.plan, *ends, body=robot, scene=scene, **options)
                if judge.fault(motion := plan.trajectory, *ends, balls) is None:
                    frames = link_frames(judge, evenly(motion, len(bent)), HAND)
                    off = misses(frames[:, :3, 3], Rotation.from_matrix(frames[:, :3, :3]), bent)
                    results[style, "yes" if balls else "no"].append(
                        (*off, motion.duration, 1e3 * seconds)
                    )
    rows = [
        [*name, len(found), *np.mean(found, axis=0)[:2], *np.median(found, axis=0)[2:]]
        for name, found in sorted(results.items(), key=lambda item: item[0][1])
    ]
    header = [
        "Model of",
        "Ball",
        f"Clean of {count}",
        "Error, cm",
        "Degrees",
        "Seconds",
        "Plan, ms",
    ]
    table(f"Teaching a Panda, {len(tasks)} tasks", header, rows)


if __name__ == "__main__":
    main()
