"""Each command from start to exit, compiling first or not, on small and large inputs made here."""

import os
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import brachis as bx
from benchmarks.batches import costs
from benchmarks.common import ROOT, median_seconds, table

PROBLEM = shlex.quote(str(ROOT / "examples" / "problem.yaml"))
JOBS = {
    "`--help`": ["--help"],
    "`plan examples/problem.yaml`": [f"plan {PROBLEM} -o motion.json"],
    "`learn`, then `plan`, on a skeleton": [
        "learn hero.glb -o hero.npz",
        "plan --model hero.npz --start hero.glb:Walk:60 --goal hero.glb:Walk:90 -o between.glb",
    ],
    "`demo`": ["demo"],
    "`compile`": ["compile"],
}


def swaying(frames, markers):
    """Markers on rigid rods that sway, with a gap every ten seconds."""
    generator, times = np.random.default_rng(0), np.arange(frames)[:, None] / 120
    rods = -(-markers // 4)
    angles = np.sin(times * generator.uniform(2, 4, rods) + np.sin(0.3 * times))
    places = generator.normal(0, 0.1, (rods, 4, 3))
    turned = np.exp(1j * angles)[..., None] * (places[..., 0] + 1j * places[..., 1] + 0.3)
    heights = np.broadcast_to(places[..., 2] + np.linspace(0, 1.6, rods)[:, None], turned.shape)
    points = np.stack([turned.real, turned.imag, heights], -1).reshape(frames, -1, 3)[:, :markers]
    for first in range(300, frames - 100, 1200):
        points[first : first + 60, generator.integers(markers)] = np.nan
    return bx.Trajectory(points, rate=120)


def run(lines, folder, **environment):
    for line in lines:
        command = [Path(sys.executable).with_name("brachis"), *shlex.split(line)]
        subprocess.run(
            command, cwd=folder, check=True, capture_output=True, env=os.environ | environment
        )


def compiling_first(lines, folder):
    """Seconds by the clock and of all processes' CPU, with nothing cached."""
    with tempfile.TemporaryDirectory() as empty:
        return costs(partial(run, lines, folder, NUMBA_CACHE_DIR=empty, BRACHIS_CACHE=empty))


def main():
    with tempfile.TemporaryDirectory() as folder:

        def seconds(*lines):
            return median_seconds(partial(run, lines, folder), 3)

        run(["demo character -o hero.glb"], folder)
        rows = [
            [label, seconds(*lines), *compiling_first(lines, folder)]
            for label, lines in JOBS.items()
        ]
        header = ["`brachis`", "Kernels cached", "Compiling first", "Its CPU time"]
        table("Commands, seconds", header, rows)

        lines = [
            "info take.c3d",
            "convert take.c3d -o take.trc",
            "fill take.c3d -o filled.c3d",
            "learn take.c3d -o model.npz",
            "plan --model model.npz --start take.c3d:10 --goal take.c3d:90 -o plan.c3d",
        ]
        columns = []
        for frames in (3600, 36_000):
            swaying(frames, 41).write(Path(folder) / "take.c3d")
            columns.append([seconds(line) for line in lines])
        rows = [
            [f"`{line.split()[0]}`", *times] for line, *times in zip(lines, *columns, strict=True)
        ]
        table(
            "Commands on 41 markers at 120 Hz, seconds",
            ["`brachis`", "30 s take", "5 min take"],
            rows,
        )


if __name__ == "__main__":
    main()
