"""A Panda taught by demonstration, with a moved goal and a new obstacle across its path."""

import numpy as np
from scipy.spatial import KDTree

import brachis as bx
from benchmarks import checker, motion_bench
from benchmarks.common import DATA, table, timed
from benchmarks.constrained_tasks import link_frames
from brachis.terms.manifold import ConstraintSet

HAND = "panda_grasptarget"
READY = np.array([0, -0.785, 0, -2.356, 0, 1.571, 0.785])
PROBLEMS = 100
RATE = 20  # the files have no timestamps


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
    """Ends and an obstacle. It is solvable, since a plan without the model is judged clean."""
    while True:
        index = generator.integers(len(hands))
        moved = np.linspace(0, np.r_[generator.uniform(-0.05, 0.05, 3), 0, 0, 0, 0], 5)
        path = joint_path(robot, hands[index, -1] + moved, joints[index, -1])
        place = hands[:, generator.integers(35, 65), :3].mean(axis=0)
        ball = {"type": "sphere", "radius": generator.uniform(0.03, 0.06), "position": place}
        if path is not None and judge.contact(joints[index], [ball]):
            ends, scene = (joints[index, 0], path[-1]), bx.Scene([motion_bench.shape(ball)])
            try:
                plain = bx.plan(*ends, body=robot, scene=scene).trajectory
            except bx.PlanningError:
                continue
            if judge.fault(plain, *ends, [ball]) is None:
                return ends, scene, ball


def main():
    robot, judge = motion_bench.robot("panda"), checker.Checker(*motion_bench.files("panda"))
    generator, tasks = np.random.default_rng(0), []
    for file in sorted((DATA / "robot_demos").glob("*.npy")):
        if found := lesson(robot, file, generator):
            hands, joints = found
            styles = {
                "none": {},
                "joint space": {
                    "model": bx.learn([bx.Trajectory(q, RATE, body=robot) for q in joints])
                },
                "hand pose": {
                    "model": bx.learn([bx.Trajectory(h, RATE) for h in hands]),
                    "link": HAND,
                },
            }
            tasks.append((hands, joints, styles, KDTree(hands[..., :3].reshape(-1, 3))))

    results = {style: [] for style in tasks[0][2]}
    for number in range(-len(tasks), PROBLEMS):  # the first of each task only warms up
        hands, joints, styles, shown = tasks[number % len(tasks)]
        ends, scene, ball = problem(robot, judge, hands, joints, generator)
        for style, options in styles.items():
            try:
                plan, seconds = timed(bx.plan, *ends, body=robot, scene=scene, **options)
            except bx.PlanningError:
                continue
            motion = plan.trajectory
            if number >= 0 and judge.fault(motion, *ends, [ball]) is None:
                path = link_frames(judge, motion.positions, HAND)[:, :3, 3]
                # Both ways, so that cutting a demonstrated loop short counts too.
                gaps = [shown.query(path)[0], KDTree(path).query(shown.data)[0]]
                results[style].append((number, 1e3 * seconds, 50 * sum(gap.mean() for gap in gaps)))

    plain, rows = {number: gap for number, _, gap in results["none"]}, []
    for style, found in results.items():
        _, times, gaps = np.transpose(found)
        closer = sum(gap < plain[number] for number, _, gap in found)
        rows.append([style, len(found), np.median(times), times.max(), gaps.mean(), closer])
    header = [
        "Model",
        f"Clean of {PROBLEMS}",
        "Median ms",
        "Worst ms",
        "Mean cm from the demonstrations",
    ]
    table(f"Teaching a Panda, {len(tasks)} tasks", [*header, "Closer than with none"], rows)


if __name__ == "__main__":
    main()
