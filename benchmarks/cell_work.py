"""A cell's work on the stock Panda: limits under load, retiming, replanning, and pick and place.

python -m benchmarks.cell_work               100 plans
python -m benchmarks.cell_work --plans 1000
"""

import argparse
from dataclasses import replace

import numpy as np
import ruckig
import toppra

import brachis as bx
from benchmarks.cell import CLUTTER, HOME, layouts, panda, pick_and_place, random_plans, shares
from benchmarks.common import median_seconds, table, timed

SCENE = bx.Scene(CLUTTER)


def spread(values, scale=1.0):
    return [f"{value:.3f}" for value in scale * np.percentile(values, (50, 95, 100))]


def limit_rows(count):
    plans = random_plans(panda(500, 3.0), count, SCENE)
    for label, motions in (("As planned", plans), ("Retimed", map(bx.retime, plans))):
        used = np.array([shares(motion, 3.0) for motion in motions])
        yield label, int((used > 1).any(axis=1).sum()), *(f"{x:.4f}" for x in used.max(axis=0))


def by_toppra(motion, points=None):
    """Its duration without jerk or effort limits, on so many points or on its own grid."""
    robot, curve = motion.body, motion.curve
    limits = [
        toppra.constraint.JointVelocityConstraint(robot.velocity_limits),
        toppra.constraint.JointAccelerationConstraint(robot.acceleration_limits),
    ]
    path = toppra.SplineInterpolator(curve.knots, curve.values, bc_type="clamped")
    grid = points and np.linspace(0, motion.duration, points)
    solver = toppra.algorithm.TOPPRA(limits, path, grid, parametrizer="ParametrizeConstAccel")
    return solver.compute_trajectory().duration


def by_ruckig(motion):
    robot, request, found = motion.body, ruckig.InputParameter(7), ruckig.Trajectory(7)
    request.current_position, request.target_position = motion.positions[[0, -1]]
    request.max_velocity, request.max_jerk = robot.velocity_limits, robot.jerk_limits
    request.max_acceleration = robot.acceleration_limits
    ruckig.Ruckig(7).calculate(request, found)
    return found.duration


def retiming_rows(count):
    plain = replace(panda(), jerk_limits=np.full(7, np.inf), effort_limits=np.full(7, np.inf))
    cases = (
        ("Velocity and acceleration", random_plans(plain, count, SCENE), by_toppra),
        ("With jerk and effort", random_plans(panda(), count, SCENE), by_toppra),
        ("Straight, with a fiftieth of the jerk", random_plans(panda(10), count), by_ruckig),
    )
    for label, plans, peer in cases:
        if peer is by_ruckig:
            plans = [
                m for m in plans if np.linalg.matrix_rank(m.positions - m.positions[0], 1e-8) == 1
            ]
        bx.retime(plans[0])
        ours, seconds = zip(*(timed(bx.retime, motion) for motion in plans), strict=True)
        theirs, taken = zip(*(timed(peer, motion) for motion in plans), strict=True)
        if peer is by_toppra:  # its best time is on its own grid, and its best result on a fine one
            theirs = np.minimum(theirs, [peer(motion, 1000) for motion in plans])
        ratios = np.array([motion.duration for motion in ours]) / theirs
        times = (f"{1e3 * np.median(each):.3f}" for each in (seconds, taken))
        yield label, peer.__name__[3:], *spread(ratios), *times


def logged(motion, frames):
    """What a controller would have logged in the last 20 ms, with no curve."""
    times = motion.times[frames - 1] - 1e-3 * np.arange(20)[::-1]
    return bx.Trajectory(motion.at(times), times=times, body=motion.body)


def replanning_rows(count):
    generator = np.random.default_rng(0)
    for scene in (None, SCENE):
        running = [bx.retime(motion) for motion in random_plans(panda(), count, scene)]
        for label, start, turn in (
            ("The plan", lambda motion, k: motion[:k], 0),
            ("A log", logged, 0),
            ("The plan, to a new goal", lambda motion, k: motion[:k], 1),
        ):
            seconds, ratios, failed = [], [], 0
            for at, motion in enumerate(running):
                k, goal = generator.integers(2, len(motion)), running[at - turn].positions[-1]
                try:
                    plan, taken = timed(bx.plan, start(motion, k), goal, scene=scene)
                except bx.PlanningError:
                    failed += 1
                    continue
                seconds.append(taken)
                ratios.append(
                    (plan.trajectory.duration - 0.02) / (motion.duration - motion.times[k - 1])
                )
            left = ["", "", ""] if turn else spread(ratios)
            yield label, "Yes" if scene else "No", failed, *spread(seconds, 1e3)[:2], *left


def cycle_rows(count):
    for label, places in (("The example", [()]), ("Random places", list(layouts(count, 7)))):
        durations, seconds, faults = [], [], 0
        for moves, scene in (pick_and_place(*each) for each in places):

            def plan(moves=moves, scene=scene):
                return bx.plan(HOME, moves, body=panda(), scene=scene).trajectory

            motion = plan()
            faults += bool(bx.check(motion, scene=scene)) or shares(motion, 0.1).max() > 1
            durations.append(motion.duration)
            seconds.append(median_seconds(plan))
        yield label, len(places), faults, spread(durations)[0], *spread(seconds, 1e3)[:2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plans", type=int, default=100)
    count = parser.parse_args().plans
    some, ranks = min(count, 100), ("median", "95%", "worst")
    header = "Plans", "Breaking a limit", "Velocity", "Acceleration", "Jerk", "Effort"
    table(f"{count} plans with 3 kg", header, limit_rows(count))
    header = "Limits", "Peer", *(f"Duration over the peer's, {r}" for r in ranks), "ms", "Its ms"
    table("Retiming", header, retiming_rows(some))
    header = (
        "From",
        "Obstacles",
        "Failed",
        "ms, median",
        "95%",
        *(f"Over what was left, {r}" for r in ranks),
    )
    table("Replanning", header, replanning_rows(2 * some))
    header = "Cycle", "Count", "Faults", "Lasts, s", "ms, median", "95%"
    table("Pick and place", header, cycle_rows(some // 2))


if __name__ == "__main__":
    main()
