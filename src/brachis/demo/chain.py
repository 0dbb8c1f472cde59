"""An arm of 100 joints passes a disc, with its last link upright all the way."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.patches import Circle

import brachis as bx
from brachis.arrays import Array
from brachis.view.palette import CULPRIT, code
from brachis.view.sheet import Sheet, sheet, tidy

LINKS, STEPS, DRAWN = 100, 100, 17
CENTRE, RADIUS = (0.0, 0.85), 0.2


def run() -> tuple[Sheet, dict[str, Any], str]:
    chain = bx.Robot.planar_chain(LINKS)
    headings = np.linspace(0, np.pi / 2, LINKS)
    start, goal = np.diff(headings, prepend=0), np.diff(np.pi - headings, prepend=0)
    request: dict[str, Any] = {
        "body": chain,
        "scene": bx.Scene([bx.Sphere(RADIUS, position=(*CENTRE, 0), name="disc")]),
        "constraints": [bx.Upright("tip", axis=(1, 0, 0), toward=(0, 1, 0))],
        "steps": STEPS,
    }
    bx.plan(start, goal, **request)  # so that the timing leaves out compiling
    began = time.perf_counter()
    plan = bx.plan(start, goal, **request).trajectory
    seconds = time.perf_counter() - began

    poses = plan.at(np.linspace(0, plan.duration, 60 * (DRAWN - 1) + 1))
    tilt = float(abs(poses.sum(axis=1) - np.pi / 2).max())
    points = chain.points(poses)[..., :2]
    least = float(np.linalg.norm(points - CENTRE, axis=-1).min() - RADIUS)
    facts = {"links": LINKS, "plan_seconds": seconds, "clearance": least, "tilt": tilt}
    story = (
        f"Planned {len(plan)} poses of {LINKS} joints in {1000 * seconds:.0f} ms. The arm clears "
        f"the disc by {1000 * least:.1f} mm, and its tip stays within {tilt:.0e} rad of upright."
    )
    figure = sheet(11, 4.5)
    straight, planned = figure.subplots(1, 2, sharex=True, sharey=True)
    _draw(straight, chain.points(np.linspace(start, goal, len(poses)))[..., :2])
    _draw(planned, points)
    tidy(straight, "A straight line in joint space goes through the disc")
    tidy(planned, f"The plan: {LINKS} joints, with the tip upright throughout")
    return figure, facts, story


def _draw(axes: Any, points: Array) -> None:
    """Some of the poses (T, P, 2), from dark to light, each with an arrow along its last link."""
    axes.add_patch(Circle(CENTRE, RADIUS, color=code(CULPRIT), alpha=0.75, linewidth=0))
    axes.plot(*points[:, -1].T, color="0.3", linewidth=0.8, linestyle="--")
    shown = points[np.linspace(0, len(points) - 1, DRAWN).round().astype(int)]
    colours = colormaps["viridis"](np.linspace(0, 0.9, DRAWN))
    for pose, colour in zip(shown, colours, strict=True):
        axes.plot(*pose.T, color=colour, linewidth=2, solid_capstyle="round")
    tips, arrows = shown[:, -1], 0.06 * LINKS * (shown[:, -1] - shown[:, -2])
    axes.quiver(
        *tips.T,
        *arrows.T,
        color=colours,
        pivot="tip",
        scale=1,
        scale_units="xy",
        width=0.005,
        zorder=3,
    )
    axes.plot(0, 0, "s", color="0.2", markersize=9)
    axes.set(aspect="equal", ylim=(-0.08, 1.12))
    axes.set_axis_off()
