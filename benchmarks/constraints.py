"""Planning under nonlinear constraints: beside OMPL, against a penalty, and as problems grow."""

import argparse
from functools import partial

import numpy as np
from matplotlib.figure import Figure

import brachis as bx
from benchmarks import checker, constrained_tasks
from benchmarks.common import median_seconds, result_path, table, timed
from brachis.collision.checker import CollisionChecker
from brachis.collision.contacts import penetrations
from brachis.compiled.clock import Deadline
from brachis.compiled.random import random_state
from brachis.planning.knots import Layout
from brachis.planning.reference import smoothness, straight
from brachis.solvers.descent import near_manifold
from brachis.solvers.stomp import Stomp
from brachis.terms.collision import Collision
from brachis.terms.equations import end_conditions
from brachis.terms.manifold import ConstraintSet
from brachis.terms.projection import rows_at

HEADER = ["Task", "Planner", "Clean", "False successes", "Median ms", "Median length"]
HEADER += ["Worst at waypoints", "Worst on the curve"]


def attempt(**arguments):
    try:
        return bx.plan(**arguments).trajectory
    except bx.PlanningError:
        return None


def row(label, tasks, **options):
    """Violations are the worse of the plan's and the retimed plan's."""
    for task in tasks[:4]:
        attempt(**task.arguments | options)
    outcomes = [timed(attempt, **task.arguments | options) for task in tasks]
    lengths, false, misses = [], 0, []
    for task, (motion, _) in zip(tasks, outcomes, strict=True):
        if motion is not None:
            false += task.fault(motion) is not None
            lengths.append(checker.length(motion))
            for timing in (motion, bx.retime(motion)):
                misses.append(
                    [task.violation(timing.positions), task.violation(checker.sampled(timing)[1])]
                )
    clean, seconds = f"{len(lengths) - false} of {len(tasks)}", np.median([s for _, s in outcomes])
    return [
        label,
        "brachis",
        clean,
        false,
        1e3 * seconds,
        np.median(lengths),
        *np.max(misses, axis=0),
    ]


def unpack(task):
    """The task's constraints and collision checker, as the planner sees them."""
    robot, start, goal = (task.arguments[key] for key in ("body", "start", "goal"))
    constraints = ConstraintSet(task.arguments["constraints"], robot, start)
    return constraints, CollisionChecker(robot, task.arguments["scene"], np.array([start, goal]))


def ompl_plan(task, time_limit):
    """RRT-Connect on OMPL's projected space, calling brachis's residuals and pose check."""
    from ompl import base, geometric, util

    util.setLogLevel(util.LogLevel.LOG_NONE)
    robot, (constraints, collisions) = task.arguments["body"], unpack(task)
    size = len(robot.names)

    def linearised(pose):
        rows, gradients = rows_at(constraints.manifold, np.array(pose), 0.5)
        return rows["error"][live], gradients[live]

    # OMPL needs independent rows, and a planar chain cannot tilt out of its plane.
    live = rows_at(constraints.manifold, task.arguments["start"], 0.5)[1].any(axis=1)

    class Constraint(base.Constraint):
        def function(self, pose, out):
            out[:] = linearised(pose)[0]

        def jacobian(self, pose, out):
            out[:] = linearised(pose)[1]

    ambient, bounds = base.RealVectorStateSpace(size), base.RealVectorBounds(size)
    for joint in range(size):
        bounds.setLow(joint, robot.lower[joint] - 1e-5)
        bounds.setHigh(joint, robot.upper[joint] + 1e-5)
    ambient.setBounds(bounds)
    constraint = Constraint(size, int(live.sum()))
    space = base.ProjectedStateSpace(ambient, constraint)
    information = base.ConstrainedSpaceInformation(space)
    setup = geometric.SimpleSetup(information)

    def pose_of(state):
        return [state[joint] for joint in range(size)]

    setup.setStateValidityChecker(
        lambda state: not collisions.colliding(np.array([pose_of(state)]))[0]
    )
    ends = [space.allocState(), space.allocState()]
    for state, key in zip(ends, ("start", "goal"), strict=True):
        state.copy(task.arguments[key].tolist())
    setup.setStartAndGoalStates(*ends)
    setup.setPlanner(geometric.RRTConnect(information))
    seconds = timed(setup.solve, time_limit)[1]
    if not setup.haveExactSolutionPath():
        return None, seconds
    seconds += timed(setup.simplifySolution, time_limit)[1]
    path = setup.getSolutionPath()
    path.interpolate()
    return np.array([pose_of(path.getState(k)) for k in range(path.getStateCount())]), seconds


def ompl_row(label, tasks, time_limit=3.0):
    from benchmarks.robots import Polyline

    outcomes = [ompl_plan(task, time_limit) for task in tasks]
    found = [
        (task, Polyline(poses))
        for task, (poses, _) in zip(tasks, outcomes, strict=True)
        if poses is not None
    ]
    false = sum(task.fault(path) is not None for task, path in found)
    seconds = np.median([seconds for _, seconds in outcomes])
    figures = [
        (checker.length(p), t.violation(p.poses), t.violation(checker.sampled(p)[1]))
        for t, p in found
    ]
    summary = [np.median(figures, axis=0)[0], *np.max(figures, axis=0)[1:]] if found else [""] * 3
    return [
        label,
        f"ompl, projection, {time_limit:g} s",
        f"{len(found) - false} of {len(tasks)}",
        false,
        1e3 * seconds,
        *summary,
    ]


def depths(collisions, paths):
    """Metres by which each pose of `paths` (K, T, D) is within a centimetre of an obstacle."""
    found = np.zeros(paths.shape[:2])
    penetrations(collisions.world, paths, 1, paths.shape[1] - 1, 0.01, found)
    return found


def ablation(tasks):
    """The same STOMP and obstacle cost, with the upright tip as a constraint or as a penalty."""
    rows = []
    for weight in (None, 0.1, 10.0, 1000.0):
        results = []
        for task in tasks:
            start, goal = task.arguments["start"], task.arguments["goal"]
            costs, constraints = [partial(depths, unpack(task)[1])], []
            if weight is None:
                constraints = [bx.Function(lambda q: q.sum() - np.pi / 2, np.ones_like)]
            else:
                costs += [lambda paths, w=weight: w * (paths.sum(axis=-1) - np.pi / 2) ** 2]
            plan, seconds = timed(
                bx.plan, start, goal, costs=costs, constraints=constraints, steps=100
            )
            motion = plan.trajectory
            results.append(
                [
                    task.fault(motion) is None,
                    task.violation(motion.positions),
                    len(plan.history),
                    seconds,
                ]
            )
        clear, worst, iterations, seconds = np.transpose(results)
        name = "conditioning" if weight is None else f"penalty, weight {weight:g}"
        rows.append(
            [
                name,
                f"{clear.sum():.0f} of {len(tasks)}",
                worst.max(),
                np.median(iterations),
                np.median(seconds),
            ]
        )
    table(
        "Ablation",
        ["Upright by", "Clear of the disc", "Worst tilt, rad", "Iterations", "Seconds"],
        rows,
    )


def iteration_seconds(links, steps):
    """One STOMP iteration with the tip on a line at every step: sample, weigh, average, project."""
    task = constrained_tasks.chain_task(links, (0, 0.85), 0.2, on_line=True)
    (constraints, collisions), start = unpack(task), task.arguments["start"]
    layout = Layout(steps - 3, np.zeros(0), smoothness(links, None, False))
    mean, prior, *_ = straight(end_conditions(start, start, rests=True), layout, 1.0)
    term = Collision([collisions], np.array([0.0, 1.0]), Deadline(np.inf), 1)
    spread = np.full(links, 0.1 / links**0.5)
    stomp = Stomp([term], prior, constraints.manifold, spread, 9, random_state(0))
    bend = np.outer(np.sin(np.pi * mean.basis.centres) * prior.loose[:, 0], 0.3 * start)
    if (points := near_manifold(stomp, mean.points, mean.points + bend)) is None:
        raise RuntimeError("The path could not be put on the line.")
    costs = stomp.costs(points[None])[0]
    return median_seconds(
        lambda: near_manifold(stomp, points, points + stomp.propose(points, costs)[0][0])
    )


def scaling():
    sweeps = {
        "Joints, at 100 steps": ([10, 30, 100, 300, 1000], partial(iteration_seconds, steps=100)),
        "Steps, at 100 joints": ([100, 300, 1000, 2000, 5000], partial(iteration_seconds, 100)),
    }
    figure = Figure((9, 3.6), layout="constrained")
    for axes, (title, (sizes, measure)) in zip(figure.subplots(1, 2), sweeps.items(), strict=True):
        times = 1e3 * np.array([measure(size) for size in sizes])
        table("Milliseconds an iteration", [title, *sizes], [["", *times]])
        axes.loglog(sizes, times, "o-", label="measured")
        axes.loglog(
            sizes, np.multiply(sizes, times[2] / sizes[2]), "--", color="grey", label="linear"
        )
        axes.set(xlabel=title, ylabel="ms an iteration")
        axes.legend()
    figure.savefig(result_path("constraint-scaling.png"), dpi=130)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--every", type=int, default=4, help="take every Nth Panda and tray problem"
    )
    every = parser.parse_args(arguments).every
    chains, upright = constrained_tasks.chain_tasks(), constrained_tasks.upright_tasks(every)
    still = np.tile(chains[0].arguments["start"], (100, 1))
    rows = [
        row("chain", chains),
        ompl_row("chain", chains),
        row("chain, stationary guess", chains, guess=still),
        row("chain, tip on a line", constrained_tasks.chain_tasks(on_line=True)),
        row("Panda upright", upright),
        ompl_row("Panda upright", upright[::10]),
        row("Baxter's tray", constrained_tasks.tray_tasks(100 // every)),
    ]
    table("Constrained planning", HEADER, rows)
    ablation(chains[:: min(every, 3)])
    scaling()


if __name__ == "__main__":
    main()
