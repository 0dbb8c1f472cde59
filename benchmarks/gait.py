"""The Fermat components paper's gait experiment: simulated steps, planned from their end poses."""

from itertools import pairwise

import numpy as np

import brachis as bx
from benchmarks.common import result_path, table
from benchmarks.exercise import integrator
from benchmarks.humanoid_cases import HUMANOIDS, loaded, planned, upright, walking
from benchmarks.protocols import STEPS
from brachis.planning.evaluation import OURS, methods
from brachis.view.palette import code, nth
from brachis.view.sheet import legend, sheet, tidy

WALKS, STEPS_A_WALK, LENGTHS = 5, 8, (0.06, 0.24)
RAISED, LANDED = 0.015, 0.003  # metres above its standing height
LINE, INTEGRATED, TRUTH = "Straight line", "Regress and integrate", "Simulation"


def simulated_walk(name, generator):
    """Steps of random lengths, in which a longer stride is also a higher one."""
    steps = [
        bx.Footstep(step.feet, step.by, lift=0.025 + 0.1 * step.by[0])
        for step in walking(loaded(name)[1], generator.uniform(*LENGTHS, STEPS_A_WALK))
    ]
    log = bx.simulate(planned(name, steps)[1].trajectory)
    if not upright(log):
        raise RuntimeError(f"{name} fell.")
    return log


def cut(log, feet):
    """The joints' positions from each footfall to the next, each clip starting over the origin."""
    robot, points = log.body, log.points()
    moving = np.flatnonzero(robot.tree.links["coordinate"] >= 0)
    # Joints whose axes meet share a point, which is logged once.
    joints = moving[np.sort(np.unique(points[0, moving].round(6), axis=0, return_index=True)[1])]
    names = [robot.point_names[joint] for joint in joints] + ["left foot", "right foot"]
    points = points[:, [*joints, *map(robot.tree.index, feet)]]
    falls = []
    for height in (points[:, -2:, 2] - points[0, -2:, 2]).T:
        clear = np.flatnonzero((height > RAISED) | (height < LANDED))
        falls += clear[1:][np.diff((height[clear] > RAISED).astype(int)) < 0].tolist()
    return [
        bx.Trajectory(points[a : b + 1] - points[a, 0] * (1, 1, 0), rate=log.rate, names=names)
        for a, b in pairwise(sorted(falls))
    ]


def held_out(walks):
    """{method: points (clips, STEPS, P, 3)}, for each walk after learning from the rest."""
    found = {name: [] for name in (TRUTH, LINE, INTEGRATED, OURS)}
    for walk in walks:
        training = [clip for other in walks if other is not walk for clip in other]
        chosen = methods(bx.learn(training), training, STEPS) | {INTEGRATED: integrator(training)}
        chosen[TRUTH] = lambda clip: clip.body.points(clip.at(np.linspace(0, clip.duration, STEPS)))
        for name, points in found.items():
            points += map(chosen[name], walk)
    return {name: np.array(points) for name, points in found.items()}


def swinging_foot(found):
    """{method: (clips, STEPS, 3)}, from where the foot that truly moves begins."""
    truth = found[TRUTH]
    clips = np.arange(len(truth))
    foot = np.ptp(truth[:, :, -2:, 0], axis=1).argmax(axis=1) - 2
    return {name: each[clips, :, foot] - truth[clips, :1, foot] for name, each in found.items()}


def misses(found):
    """{method: (clips, STEPS)}, the root mean square distance of the points from the truth."""
    return {
        name: np.sqrt(np.square(points - found[TRUTH]).sum(axis=-1).mean(axis=-1))
        for name, points in found.items()
    }


def figures(found):
    """{method: its error in m, its foot's lift in m, and how far that is from the true lift}."""
    lifts = {name: path[..., 2].max(axis=1) for name, path in swinging_foot(found).items()}
    return {
        name: (np.sqrt(np.square(miss).mean(axis=1)), lifts[name], lifts[name] / lifts[TRUTH] - 1)
        for name, miss in misses(found).items()
    }


def draw(results):
    """The paper's Figs. 5 and 6: the foot in the step of median length, and the mean error."""
    figure, lines = sheet(11, 3.4 * len(results)), {}
    styles = {TRUTH: {"color": "black", "ls": ":", "lw": 2, "zorder": 3}}
    styles |= {name: {"color": code(nth(k))} for k, name in enumerate((OURS, LINE, INTEGRATED))}
    for (side, error), (robot, found) in zip(
        figure.subplots(len(results), 2, squeeze=False), results.items(), strict=True
    ):
        feet = swinging_foot(found)
        clip = np.argsort(feet[TRUTH][:, -1, 0])[len(feet[TRUTH]) // 2]
        for name, miss in misses(found).items():
            (lines[name],) = side.plot(*(100 * feet[name][clip, :, ::2].T), **styles[name])
            if name != TRUTH:
                error.plot(np.linspace(0, 1, STEPS), 100 * miss.mean(axis=0), **styles[name])
        tidy(side, f"{robot}: the swinging foot in a held-out step", "Forward, cm", "Up, cm")
        tidy(error, f"{robot}: all joints, all steps", "Fraction of the step", "RMS error, cm")
    legend(figure, [(line, name) for name, line in lines.items()])
    figure.write(path := result_path("gait.png"))
    return path


def main():
    results, rows = {}, []
    for robot, humanoid in HUMANOIDS.items():
        generator = np.random.default_rng(0)
        walks = [cut(simulated_walk(robot, generator), humanoid.feet) for _ in range(WALKS)]
        results[robot] = held_out(walks)
        for name, (errors, lifts, off) in figures(results[robot]).items():
            within = f"{(abs(off) <= 0.2).sum()} of {len(off)}"
            rows.append(
                [robot, name, 100 * errors.mean(), 100 * lifts.mean(), 100 * abs(off).max(), within]
            )
    header = ["Robot", "Method", "Error, cm", "Foot lift, cm", "Worst lift error, %", "Within 20%"]
    table("Held-out steps", header, rows)
    print(f"\nFigure: {draw(results)}")


if __name__ == "__main__":
    main()
