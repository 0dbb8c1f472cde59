"""The least-cost path: its accuracy on known fields, and the speed of each part.

python -m benchmarks.geodesic
"""

import csv
import tracemalloc

import eikonalfm
import numpy as np

import brachis as bx
from benchmarks.common import DATA, median_seconds, table, timed
from benchmarks.paper_planner import paper_plan
from brachis.learning.fermat.cost_field import fit_cost_field
from brachis.solvers.geodesic.function_field import FunctionField
from brachis.solvers.geodesic.marching import march
from brachis.solvers.geodesic.path import least_cost_path


def hyperbolic(first, second):
    """The least cost under C = 1/h, with h the first coordinate."""
    return np.arccosh(1 + np.square(np.subtract(first, second)).sum() / (2 * first[0] * second[0]))


def known_problems():
    """Name, cost, bounds, the ends' first few coordinates, and the exact least cost."""

    def layers(p):
        return np.where(p[:, 0] < 0, 1.0, 2.5)

    def disc(p):
        return np.where(np.hypot(p[:, 0], p[:, 1]) < 1, 1e3, 1.0)

    def maze(p):
        first, second = np.abs(p[:, 0] + 0.7) < 0.05, np.abs(p[:, 0] - 0.7) < 0.05
        return np.where(first & (p[:, 1] < 1) | second & (p[:, 1] > -1), 1e5, 1.0)

    for name, a, b in (
        ("1/h, rising", (1, 0), (3, 1)),
        ("1/h, equal heights", (1, 0), (1, 2)),
        ("1/h, a high arch", (0.5, 0), (0.8, 10)),
    ):
        yield name, lambda p: 1 / p[:, 0], [[0.1, 10]], a, b, hyperbolic(a, b)
    crossings = np.linspace(0, 3, 1_000_001)
    snell = (np.hypot(1, crossings) + 2.5 * np.hypot(1, 3 - crossings)).min()
    yield "Refraction", layers, [[-3, 3]], (-1, 0), (1, 3), snell
    yield "Along a fast layer", layers, [[-3, 3]], (0.5, 0), (0.7, 5), 5 + 1.2 * np.sqrt(5.25)
    round_disc = np.hypot(2 * np.sqrt(3) + np.pi / 3, 1)
    yield "Round a disc", disc, [[-3, 3]] * 2, (-2, 0, 0), (2, 0, 1), round_disc
    yield "Round a cylinder, d = 3", disc, [[-3, 3]] * 3, (-2, 0, 0, 0), (2, 0, 0, 1), round_disc
    zigzag = np.hypot(2 * np.hypot(0.75, 2) + 0.2 + np.hypot(1.3, 2), 3)
    yield "Between two walls", maze, [[-2, 2]] * 2, (-1.5, -1, 0), (1.5, 1, 3), zigzag


def accuracy():
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(990, 4)))[0].T
    rows = []
    for name, cost, bounds, a, b, exact in known_problems():
        field = FunctionField(cost, basis[: len(bounds)], bounds)
        ends = np.array([a, b]) @ basis[: len(a)]
        seconds = median_seconds(lambda f=field, e=ends: least_cost_path(f, *e, 50).poses)
        ours, theirs = 100 * (least_cost_path(field, *ends, 50).cost / exact - 1), ""
        if len(bounds) == 1:  # beside a wall, our version's grid would be measured, not the method
            theirs = 100 * (field.along(paper_plan(field, *ends, 4000)) / exact - 1)
        rows.append([name, ours, theirs, 1e3 * seconds])
    header = ["Field", "Ours, % above exact", "The paper's planner, %", "Ours, ms"]
    table("Known costs in 990 dimensions", header, rows)


def marching(size=100):
    spacing = np.full(3, 1 / (size - 1))
    grid = np.moveaxis(np.indices((size,) * 3), 0, -1) * spacing
    source, rows = (30, 40, 10), []
    distances = np.linalg.norm(grid - grid[source], axis=-1)
    graded = 0.5 + grid[..., 2]
    for name, speeds, exact in (
        ("Uniform", np.ones_like(graded), distances),
        ("Graded", graded, np.arccosh(1 + distances**2 / (2 * graded * graded[source]))),
    ):
        costs = 1 / speeds
        for solver, call in (
            ("eikonalfm, order 2", lambda s=speeds: eikonalfm.fast_marching(s, source, spacing, 2)),
            ("brachis", lambda c=costs: march(c, spacing, np.array(source, float)).times),
        ):
            errors = np.abs(call() - exact)
            rows.append([name, solver, median_seconds(call), errors.mean(), errors.max()])
    table(f"A full march on {size}³", ["Medium", "Solver", "s", "Mean error", "Largest"], rows)


def learned(takes, components=None):
    return fit_cost_field(takes, bx.fermat_components(takes, components).components)


def learning_row(name, takes):
    seconds = timed(learned, takes)[1]
    tracemalloc.start()
    learned(takes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return [name, seconds, peak / 1e6]


def exercise():
    with np.load(DATA / "exercise" / "markers.npz") as archive:
        clips = [bx.Trajectory(archive[name], rate=120) for name in archive.files]
    with (DATA / "exercise" / "clips.csv").open() as lines:
        folds = [row["fold"] for row in csv.DictReader(lines) if row["take"] == "13_29"]
    errors, seconds = [], []
    for fold in sorted(set(folds)):
        training = [clip for clip, own in zip(clips, folds, strict=True) if own != fold]
        field = learned(training)
        for clip in (clip for clip, own in zip(clips, folds, strict=True) if own == fold):

            def plan(field=field, ends=clip.positions[[0, -1]]):
                return least_cost_path(field, *ends, 50).poses

            truth = clip.at(np.linspace(0, clip.duration, 50))
            errors.append(100 * np.sqrt(3 * np.square(plan() - truth).mean()))
            seconds.append(median_seconds(plan))
    row = [np.mean(errors), 1e3 * np.median(seconds), 1e3 * max(seconds)]
    table("The geodesic alone, on exercises", ["Error, cm", "Median ms", "Slowest ms"], [row])
    return learning_row("21 exercise clips", training)


def main():
    accuracy()
    marching()
    rows = [exercise()] if DATA.is_dir() else []
    random = np.random.default_rng(0)
    waves = np.sin(np.outer(np.arange(100_000) / 120, random.uniform(1, 6, 12)))
    long_take = bx.Trajectory(waves @ random.normal(size=(12, 990)), rate=120)
    rows.append(learning_row("100,000 frames (792 MB)", [long_take]))
    table("Components and cost field, 990 dimensions", ["Recordings", "s", "Peak MB"], rows)


if __name__ == "__main__":
    main()
