"""MotionBenchMaker, judged by the independent checker, beside OMPL and, if it is installed, VAMP.

python -m benchmarks.robots                     every tenth problem
python -m benchmarks.robots --every 1           all of them
python -m benchmarks.robots --only panda mesh   some rows
"""

import argparse
import time
from functools import partial

import numpy as np

import brachis as bx
from benchmarks import checker, motion_bench, stock_robots, vamp_peer
from benchmarks.common import table, timed

HEADER = ["Set", "Planner", "Clean", "False successes", "Median ms", "p95 ms", "Median length"]
ROWS = (*motion_bench.ROBOTS, "ompl", "stomp", "whole", "mesh", "cloud")
FINGERS = {"panda_finger_joint1": 0.04, "panda_finger_joint2": 0.04}
CLOUD_POINTS = 100_000
# The slower planners see a fifth as many problems.
THINNING = 5


class Polyline:
    """A peer's path, timed so slowly that only its geometry is judged."""

    def __init__(self, poses):
        self.poses, self.times = np.array(poses), 1e3 * np.arange(len(poses))

    def at(self, times):
        return np.column_stack([np.interp(times, self.times, column) for column in self.poses.T])


def brachis_planner(robot, **options):
    """A function that prepares a problem, and returns the call to time."""

    def prepare(problem):
        scene = bx.Scene(problem.shapes)

        def solve():
            try:
                return bx.plan(
                    problem.start, problem.goal, body=robot, scene=scene, **options
                ).trajectory
            except bx.PlanningError:
                return None

        return solve

    return prepare


def whole_job(robot, from_numbers):
    """From the obstacles to a retimed trajectory. They are shapes, or else the file's numbers."""

    def prepare(problem):
        def solve():
            shapes = map(motion_bench.shape, problem.obstacles) if from_numbers else problem.shapes
            return bx.retime(
                bx.plan(problem.start, problem.goal, body=robot, scene=bx.Scene(shapes))
            )

        return solve

    return prepare


def ompl_planner(robot, time_limit):
    """RRT-Connect and its simplifier, at OMPL's defaults, calling brachis's own pose check."""
    from ompl import base, geometric, util

    from brachis.collision.checker import CollisionChecker

    util.setLogLevel(util.LogLevel.LOG_NONE)
    size = len(robot.names)

    def prepare(problem):
        ends = np.array([problem.start, problem.goal])
        world = CollisionChecker(robot, bx.Scene(problem.shapes), ends)
        space, bounds = base.RealVectorStateSpace(size), base.RealVectorBounds(size)
        for joint in range(size):
            bounds.setLow(joint, robot.lower[joint] - checker.POSITION_TOLERANCE / 2)
            bounds.setHigh(joint, robot.upper[joint] + checker.POSITION_TOLERANCE / 2)
        space.setBounds(bounds)
        setup = geometric.SimpleSetup(space)
        setup.setStateValidityChecker(
            lambda state: not world.colliding(np.array([state[0:size]]))[0]
        )
        states = [space.allocState() for _ in ends]
        for state, pose in zip(states, ends, strict=True):
            state[0:size] = pose.tolist()
        setup.setStartAndGoalStates(*states)
        setup.setPlanner(geometric.RRTConnect(setup.getSpaceInformation()))

        def solve():
            setup.solve(time_limit)
            if not setup.haveExactSolutionPath():
                return None
            setup.simplifySolution()
            path = setup.getSolutionPath()
            return Polyline([path.getState(k)[0:size] for k in range(path.getStateCount())])

        return solve

    return prepare


def row(name, label, prepare, problems, judge, as_path=lambda result: result, repeats=1):
    """Times are of all calls, each at its best of `repeats`; lengths are of the clean plans."""
    for problem in problems[:: max(1, len(problems) // 10)]:
        prepare(problem)()
    outcomes = [timed(prepare(problem)) for problem in problems]
    again = [[timed(prepare(problem))[1] for problem in problems] for _ in range(repeats - 1)]
    best = np.min([[seconds for _, seconds in outcomes], *again], axis=0)
    lengths, false = [], 0
    for problem, (result, _) in zip(problems, outcomes, strict=True):
        if result is not None:
            path = as_path(result)
            fault = judge.fault(path, problem.start, problem.goal, problem.obstacles)
            false += fault is not None
            if fault is None:
                lengths.append(checker.length(path))
    median, slow = np.percentile(best * 1e3, [50, 95]).tolist()
    length = float(np.median(lengths)) if lengths else ""
    return [name, label, f"{len(lengths)} of {len(problems)}", false, median, slow, length]


def vamp_path(result):
    return Polyline(vamp_peer.corners(*result))


def mesh_rows(every, time_limit):
    """The stock Panda with its meshes, on the problems whose ends are free."""
    (urdf, srdf), joints = stock_robots.files("Panda"), motion_bench.files("panda")[2]
    robot = bx.Robot.from_urdf(urdf, srdf, joints=joints, locked={"panda_finger_joint1": 0.04})
    judge = checker.Checker(urdf, srdf, joints, FINGERS, [stock_robots.SHARE])
    problems = []
    for problem in motion_bench.problems("panda", every):
        ends = np.array([problem.start, problem.goal])
        within = ((judge.lower <= ends) & (ends <= judge.upper)).all()
        if within and not judge.contact(ends, problem.obstacles):
            problems.append(problem)
    spheres = motion_bench.robot("panda"), checker.Checker(*motion_bench.files("panda"))
    return [
        row(name, "brachis", brachis_planner(body, time_limit=time_limit), problems, its_judge)
        for name, body, its_judge in (("mesh panda", robot, judge), ("the same, spheres", *spheres))
    ]


def surface_cloud(problem):
    """Points spread evenly over the surfaces of a problem's obstacles."""
    import trimesh

    from brachis.geometry.solids import triangles

    corners = np.concatenate([triangles(shape) for shape in problem.shapes])
    mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners), process=False)
    return np.array(trimesh.sample.sample_surface(mesh, CLOUD_POINTS, seed=0)[0])


def cloud_row(every, time_limit):
    """The Panda among clouds in place of solids, and the median milliseconds to prepare one."""
    robot, judge = motion_bench.robot("panda"), checker.Checker(*motion_bench.files("panda"))
    problems, ready = [], []
    for problem in motion_bench.problems("panda", every):
        points = surface_cloud(problem)
        began = time.perf_counter()
        shapes = bx.Scene([bx.PointCloud(points)]).shapes
        ready.append(time.perf_counter() - began)
        obstacles = [{"type": "cloud", "points": points}]
        if not judge.contact(np.array([problem.start, problem.goal]), obstacles):
            problems.append(
                motion_bench.Problem(
                    problem.name, problem.start, problem.goal, shapes, obstacles, None
                )
            )
    planner = brachis_planner(robot, time_limit=time_limit)
    return row("panda, cloud", "brachis", planner, problems, judge), float(np.median(ready)) * 1e3


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--every", type=int, default=10, help="take every Nth problem")
    parser.add_argument("--only", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--time-limit", type=float, default=10.0, help="seconds for each problem")
    parser.add_argument("--repeats", type=int, default=1, help="time each problem so often")
    options = parser.parse_args(arguments)
    every, limit, rows = options.every, options.time_limit, []
    names = [name for name in motion_bench.ROBOTS if name in options.only]
    for name in names or ["panda"]:
        robot, judge = motion_bench.robot(name), checker.Checker(*motion_bench.files(name))
        problems = motion_bench.problems(name, every)
        timed_row = partial(row, name, problems=problems, judge=judge, repeats=options.repeats)
        if names:
            rows.append(timed_row("brachis", brachis_planner(robot, time_limit=limit)))
        if names and vamp_peer.INSTALLED:
            rows.append(timed_row("VAMP", vamp_peer.planner(name), as_path=vamp_path))
        if "whole" in options.only and name == "panda":
            for label, numbers in (("shapes", False), ("numbers", True)):
                rows.append(timed_row(f"brachis, {label} to retimed", whole_job(robot, numbers)))
        if "stomp" in options.only and name == "panda":
            alone = brachis_planner(robot, time_limit=min(limit, 0.25), search=False)
            rows.append(row(name, "brachis, STOMP alone, 0.25 s", alone, problems, judge))
        if "ompl" in options.only:
            peer = ompl_planner(robot, min(limit, 1.0))
            rows.append(row(name, "ompl RRT-Connect, 1 s", peer, problems[::THINNING], judge))
    if "mesh" in options.only:
        rows += mesh_rows(every, limit)
    if "cloud" in options.only:
        clouds, ready = cloud_row(every * THINNING, limit)
        rows.append(clouds)
    table("MotionBenchMaker", HEADER, rows)
    if "cloud" in options.only:
        print(f"\nA cloud of {CLOUD_POINTS:,} points is ready in a median of {ready:.0f} ms.")
    if not vamp_peer.INSTALLED:
        print("\nVAMP has no wheel. Build vamp-planner from its source to have it timed here.")


if __name__ == "__main__":
    main()
