"""How long pages and pictures take: python -m benchmarks.viewing"""

import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

import brachis as bx
from benchmarks.common import DATA, ROOT, median_seconds, table, timed
from brachis.view.stage import Stage


def looped(take, times):
    return bx.Trajectory(np.tile(take.positions, (times, 1)), take.rate, body=take.body)


def mplot3d_still(motion, path):
    """The same triangles as in `still`, drawn by matplotlib's own 3-D axes."""
    stage = Stage(motion, {})
    [actor] = stage.actors
    figure = Figure(figsize=(10, 6.5), dpi=130)
    axes = figure.add_subplot(projection="3d")
    for solid in [*stage.setting(actor), *actor.moving(np.array([0.5]))]:
        scaled = solid.surface.vertices * solid.scales[0, :, None]
        placed = scaled @ solid.turns[0].swapaxes(1, 2) + solid.positions[0, :, None]
        corners = placed[:, solid.surface.faces].reshape(-1, 3, 3)
        axes.add_collection3d(Poly3DCollection(corners, facecolors="C0", shade=True))
    figure.savefig(path)


def row(name, motion, folder):
    page, picture = folder / "a.html", folder / "a.png"
    calls = [
        lambda: bx.view.page(motion).write(page),
        lambda: bx.view.strip(motion).write(picture),
        lambda: bx.view.still(motion).write(picture),
        lambda: mplot3d_still(motion, picture),
    ]
    seconds = [median_seconds(call, 1) for call in calls]
    film = timed(bx.view.gif, motion, folder / "a.gif")[1]
    return [name, motion.duration, page.stat().st_size / 1e6, *seconds, film]


def main():
    take = bx.read(DATA / "cmu" / "13_29.amc")
    motions = {
        "Arm": bx.plan(**bx.read_problem(ROOT / "examples" / "problem.yaml")).trajectory,
        "41 markers": bx.read(DATA / "cmu" / "85_02.c3d"),
        "Skeleton": take,
        "Skeleton, ten times as long": looped(take, 10),
    }
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Motion", "Lasts, s", "Page, MB", "Page", "Strip", "Still", "mplot3d", "GIF"]
        rows = [row(name, motion, Path(scratch)) for name, motion in motions.items()]
        table("Seconds to draw and write", header, rows)


if __name__ == "__main__":
    main()
