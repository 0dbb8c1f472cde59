"""Seeded random robots, scenes and constraints, judged by the independent checker."""

import argparse
import resource
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

import brachis as bx
from benchmarks import checker, constrained_tasks, motion_bench, passages
from benchmarks.common import table, timed

PROBLEMS_A_ROBOT = 20
KINDS = (
    "clutter",
    "thin walls",
    "grazing",
    "impossible",
    "via",
    "upright",
    "on a plane",
    "link goal",
    "known passage",
)


def _words(values):
    return " ".join(map(repr, np.asarray(values, float).tolist()))


def random_robot(generator, folder):
    """A tree of 2 to 12 turning and sliding joints, now and then kilometres from the origin."""
    count, base = (
        generator.integers(2, 13),
        generator.normal(size=3) * generator.choice([0, 0, 0, 3000]),
    )
    urdf = ['<link name="world"/><link name="l0"/>']
    urdf += [
        f'<joint name="base" type="fixed"><parent link="world"/><child link="l0"/>'
        f'<origin xyz="{_words(base)}"/></joint>'
    ]
    srdf, reaches = [], {0: np.zeros(3)}
    for link in range(1, count + 1):
        parent = link - 1 if generator.random() < 0.85 else generator.integers(link)
        reach = reaches[link] = generator.normal(size=3) * 0.12
        radius, sliding = generator.choice([0.003, 0.02, 0.05]), generator.random() < 0.15
        limit, axis = 0.3 if sliding else generator.uniform(1.5, 3.2), generator.normal(size=3)
        spheres = "".join(
            f'<collision><origin xyz="{_words(reach * along)}"/>'
            f'<geometry><sphere radius="{radius}"/></geometry></collision>'
            for along in np.linspace(0.3, 1, generator.integers(1, 12))
        )
        urdf.append(
            f'<link name="l{link}">{spheres}</link>'
            f'<joint name="j{link}" type="{"prismatic" if sliding else "revolute"}">'
            f'<parent link="l{parent}"/><child link="l{link}"/>'
            f'<axis xyz="{_words(axis / np.linalg.norm(axis))}"/>'
            f'<origin xyz="{_words(reaches[parent])}" rpy="{_words(generator.normal(size=3))}"/>'
            f'<limit lower="{-limit}" upper="{limit}" velocity="{generator.uniform(0.3, 3)}"'
            ' effort="1"/></joint>'
        )
        srdf.append(f'<disable_collisions link1="l{parent}" link2="l{link}" reason="Adjacent"/>')
    files = Path(folder) / "robot.urdf", Path(folder) / "robot.srdf"
    for file, parts in zip(files, (urdf, srdf), strict=True):
        file.write_text(f'<robot name="random">{"".join(parts)}</robot>')
    joints = [f"j{link}" for link in range(1, count + 1)]
    judge = checker.Checker(*files, joints)
    poses = generator.uniform(judge.lower, judge.upper, (20, 1, count))
    if sum(not judge.contact(pose, []) for pose in poses) < 8:  # it is in its own way too often
        return random_robot(generator, folder)
    return bx.Robot.from_urdf(*files, joints=joints), judge, base


def random_obstacle(generator, base, thin):
    kind = "box" if thin else generator.choice(["box", "sphere", "cylinder", "capsule"])
    a, b, c = generator.uniform(0.02, 0.25, 3)
    sizes = {"box": {"size": (2 * a, 2 * b, 1e-4 if thin else c)}, "sphere": {"radius": a / 2}}
    placed = {
        "position": base + generator.normal(size=3) * 0.35,
        "quaternion_xyzw": generator.normal(size=4),
    }
    return {"type": str(kind), **sizes.get(kind, {"radius": a / 3, "height": 2 * b}), **placed}


def known_passage(generator, robot, judge):
    """The ends of a smooth free path, and balls that each miss its sweep by 0.5 to 2.5 cm."""
    amplitude = 1.0
    while True:
        path, amplitude = passages.smooth_path(generator, robot, amplitude), 0.95 * amplitude
        amplitude = amplitude if amplitude > 0.05 else 1.0
        if not judge.contact(path[::8], [], 0.002) and not judge.contact(path, [], 0.002):
            balls = passages.walled_in(generator, robot, path, generator.uniform(0.01, 0.05))
            kinds = zip(*balls, strict=True)
            return *path[[0, -1]], [
                {"type": "sphere", "position": c, "radius": r} for c, r in kinds
            ]


def random_problem(generator, robot, judge, base, kind):
    """Arguments for `plan`, the obstacles, and a function that measures any constraint's miss."""
    poses = generator.uniform(robot.lower, robot.upper, (30, len(robot.names)))
    poses[generator.random(poses.shape) < 0.03] *= 10
    poses = poses.clip(robot.lower, robot.upper)  # some lie exactly on a limit
    start, goal, via = sorted(poses, key=lambda pose: bool(judge.contact(pose[None], [])))[:3]
    hand = robot.tree.link_names[-1]
    frame = constrained_tasks.link_frames(judge, start[None], hand)[0]
    constraints, miss = [], lambda motion: 0.0
    if kind == "via":
        constraints, miss = (
            [bx.Via(via, at=0.37)],
            lambda m: np.abs(m.at(0.37 * m.duration) - via).max(),
        )
    elif kind in ("upright", "on a plane"):
        toward = frame[:3, 2]
        constraints = [
            bx.Upright(hand, toward=toward) if kind == "upright" else bx.OnPlane(hand, toward)
        ]
        goal = _moved_onto(robot, constraints, start, goal)

        def miss(motion):
            frames = constrained_tasks.link_frames(judge, checker.sampled(motion)[1], hand)
            height = np.abs((frames[:, :3, 3] - frame[:3, 3]) @ toward).max()
            return (
                constrained_tasks.tilt(frames, (0, 0, 1), toward) if kind == "upright" else height
            )

    ends = np.array([start, goal, via])
    obstacles = [
        random_obstacle(generator, base, kind == "thin walls")
        for _ in range(generator.integers(1, 25))
    ]
    obstacles = [each for each in obstacles if not judge.contact(ends, [each])]
    last = (judge.joint_frames(goal[None])[0, judge.carriers[-1]] @ judge.centres[-1])[:3]
    if kind == "grazing":
        away = generator.normal(size=3)
        away *= (judge.radii[-1] + 0.05 + 10 ** generator.uniform(-6, -3)) / np.linalg.norm(away)
        obstacles.append({"type": "sphere", "radius": 0.05, "position": last + away})
    elif kind == "impossible":  # a closed box of thin walls round the goal's last sphere
        for offset in np.r_[np.eye(3), -np.eye(3)] * (side := judge.radii[-1] + 0.004):
            size = np.where(offset, 1e-4, 2 * side)
            obstacles.append({"type": "box", "size": size, "position": last + offset})
    elif kind == "known passage":
        start, goal, obstacles = known_passage(generator, robot, judge)
    elif kind == "link goal":
        place = constrained_tasks.link_frames(judge, goal[None], hand)[0, :3, 3]
        goal = bx.Position(hand, place)

        def miss(motion):
            return np.abs(
                constrained_tasks.link_frames(judge, motion.positions[-1:], hand)[0, :3, 3] - place
            ).max()

    arguments = {
        "start": start,
        "goal": goal,
        "body": robot,
        "scene": bx.Scene(map(motion_bench.shape, obstacles)),
        "constraints": constraints,
    }
    return arguments | {"steps": [None, None, 5, 300][generator.integers(4)]}, obstacles, miss


def _moved_onto(robot, constraints, start, pose):
    from brachis.terms.manifold import ConstraintSet

    limits, poses = (robot.lower, robot.upper), np.array([pose])
    ConstraintSet(constraints, robot, start, limits).project(poses, 1)
    return poses[0]


def run(seeds, time_limit):
    """Yields each problem's seed, kind, outcome and seconds. A false success's outcome says so."""
    for seed in seeds:
        generator = np.random.default_rng(seed)
        with tempfile.TemporaryDirectory() as folder:
            robot, judge, base = random_robot(generator, folder)
        for index in range(PROBLEMS_A_ROBOT):
            kind = KINDS[(seed + index) % len(KINDS)]
            arguments, obstacles, miss = random_problem(generator, robot, judge, base, kind)
            began = time.thread_time()
            try:
                motion = bx.plan(**arguments, seed=index, time_limit=time_limit).trajectory
            except bx.PlanningError as error:
                yield seed, kind, str(error.reason), time.thread_time() - began
                continue
            seconds = time.thread_time() - began
            goal = motion.positions[-1] if kind == "link goal" else arguments["goal"]
            fault = judge.fault(motion, arguments["start"], goal, obstacles)
            fault = fault or (miss(motion) > 1e-3 and "it misses its constraint")
            yield seed, kind, f"FALSE SUCCESS: {fault}" if fault else "clean", seconds


def memory_growth(plans):
    """Megabytes by which the peak grows over many plans, after the first thousand."""
    robot, scene = bx.Robot.planar_chain(4), bx.Scene([bx.Sphere(0.1, position=(0, 0.9, 0))])
    peaks = []
    for count in (1000, plans):
        for seed in range(count):
            bx.plan([0, 0, 0, 0], [3, 0, 0, 0], body=robot, scene=scene, seed=seed)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    return peaks[1] - peaks[0]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=1000)
    parser.add_argument("--time-limit", type=float, default=0.05)
    options = parser.parse_args(arguments)
    growth, seconds = timed(memory_growth, 10 * options.problems)
    list(run(range(10**6, 10**6 + 4), options.time_limit))  # loads every kernel
    results = list(run(range(options.problems // PROBLEMS_A_ROBOT), options.time_limit))
    outcomes = [name for name, _ in Counter(result[2] for result in results).most_common()]
    counts = Counter(result[1:3] for result in results)
    table(
        "Random problems",
        ["Kind", *outcomes],
        [[kind, *(counts[kind, each] for each in outcomes)] for kind in KINDS],
    )
    overrun = max(result[3] for result in results) - options.time_limit
    print(f"\nThe longest call used {1e3 * overrun:.1f} ms of processor time beyond its limit.")
    print(f"{10 * options.problems:,} plans took {seconds:.1f} s; memory grew by {growth:.1f} MB.")


if __name__ == "__main__":
    main()
