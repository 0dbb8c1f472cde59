"""Inverse kinematics beside other solvers, and the speed of `clearance` and `check`."""

import time
from importlib.util import find_spec

import numpy as np
from scipy.spatial.transform import Rotation

import brachis as bx
from benchmarks import motion_bench, stock_robots
from benchmarks.common import DATA, table
from benchmarks.constrained_tasks import link_frames
from benchmarks.tool_paths import READY, panda

TARGETS, FOR_PEERS, FLANGE = 20_000, 2000, "panda_link8"
SHELF = [
    bx.Box((2, 2, 0.04), position=(0, 0, -0.03)),
    *(bx.Box((0.3, 0.9, 0.02), position=(0.65, 0, height)) for height in (0.25, 0.55, 0.85)),
    bx.Cylinder(0.05, 1.2, position=(0, 0.45, 0.6)),
]


def clocked(call, *args, **options):
    """The call's result, and the processor's seconds that it took."""
    began = time.process_time()
    return call(*args, **options), time.process_time() - began


def optik():
    from optik import Robot, SolverConfig

    arm = Robot.from_urdf_file(str(stock_robots.files("Panda")[0]), "panda_link0", FLANGE)
    arm.set_parallelism(1)
    config = SolverConfig(solution_mode="speed", max_time=0.05, tol_f=1e-10)
    return lambda frame: (arm.ik(config, frame.tolist(), READY.tolist()) or [None])[0]


def ssik():
    from ssik.prebuilt import franka_panda_ik

    return lambda frame: next((s.q for s in franka_panda_ik.solve(frame, max_solutions=1)), None)


def roboticstoolbox():
    from roboticstoolbox.models import Panda

    chain = Panda().ets(end=FLANGE)

    def solve(frame):
        found = chain.ik_LM(frame, q0=READY, tol=1e-10, k=0.1, joint_limits=True)
        return found.q if found.success else None

    return solve


def shares(robot, judge, frames, found, scene):
    """Per cent of the targets that are met within 0.1 mm and the limits; and free of collision."""
    poses = np.array([READY if pose is None else pose for pose in found])
    met = np.abs(link_frames(judge, poses, FLANGE) - frames).max(axis=(1, 2)) < 1e-4
    met &= ((poses >= robot.lower - 1e-6) & (poses <= robot.upper + 1e-6)).all(axis=1)
    free = met & (bx.clearance(robot, poses, scene=scene) > 0)
    return [f"{100 * each.mean():.3f}" for each in (met, free)]


def solver_rows(scene, peers):
    robot, judge = panda()
    poses = np.random.default_rng(0).uniform(*robot.ranges, (3 * TARGETS, 7))
    frames = link_frames(judge, poses[bx.clearance(robot, poses, scene=scene) > 0], FLANGE)
    frames = frames[:TARGETS]
    places, turns = frames[:, :3, 3], Rotation.from_matrix(frames[:, :3, :3]).as_quat()

    def solve(rows, **options):
        target = bx.Pose(FLANGE, places[rows], turns[rows])
        return bx.ik(robot, target, scene=scene, near=READY, **options)

    solve(slice(100))
    for name, count, call in (
        ("brachis, one batch", TARGETS, lambda: solve(slice(None))),
        (
            "brachis, one at a time",
            FOR_PEERS,
            lambda: [solve(n, count=1) for n in range(FOR_PEERS)],
        ),
        ("The same, 8 solutions", FOR_PEERS, lambda: [solve(n) for n in range(FOR_PEERS)]),
    ):
        found, seconds = clocked(call)
        found = [next(iter(each), None) for each in found]
        yield [name, round(count / seconds), *shares(robot, judge, frames[:count], found, scene)]
    for peer in peers:
        few, call = frames[:FOR_PEERS], peer()
        found, seconds = clocked(list, map(call, few))
        yield [peer.__name__, round(FOR_PEERS / seconds), *shares(robot, judge, few, found, scene)]


def query_rows():
    for name, robot in (("Spheres", motion_bench.robot("panda")), ("Meshes", panda()[0])):
        poses, each = np.random.default_rng(0).uniform(*robot.ranges, (500, 7)), []
        for problem in motion_bench.problems("panda", 14):
            scene = bx.Scene(problem.shapes)
            try:
                plan = bx.plan(problem.start, problem.goal, body=robot, scene=scene, time_limit=1)
            except bx.PlanningError:
                continue
            measuring = clocked(bx.clearance, robot, poses, scene=scene)[1] / len(poses)
            found, checking = clocked(bx.check, plan, scene=scene)
            each.append([1e6 * measuring, 1e3 * checking, len(found)])
        yield [
            name,
            *np.median(each, axis=0)[:2].tolist(),
            f"{sum(e[2] for e in each)}/{len(each)}",
        ]


def main():
    peers = [peer for peer in (roboticstoolbox, optik, ssik) if find_spec(peer.__name__)]
    header = ["Solver", "Targets a second", "Reached, %", "And free of collision, %"]
    table("The Panda alone", header, list(solver_rows(None, peers)))
    table("At a shelf", header, list(solver_rows(bx.Scene(SHELF), peers[:1])))
    if DATA.is_dir():
        header = ["Panda", "`clearance`, µs a pose", "`check`, ms a plan", "False alarms"]
        table("In MotionBenchMaker's scenes", header, list(query_rows()))


if __name__ == "__main__":
    main()
