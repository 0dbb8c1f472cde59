"""A model's cost field, with recordings and plans on it."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm

from brachis.arrays import Array, finite
from brachis.learning.collecting import library_of, pieces_of
from brachis.learning.model import Model
from brachis.learning.recordings import runs_of
from brachis.matching import matched
from brachis.solvers.geodesic.field import MOST_GRID_COMPONENTS, CostField
from brachis.trajectory import Trajectory
from brachis.view.motions import Motion, Motions, labelled
from brachis.view.palette import code, nth
from brachis.view.sheet import Sheet, legend, sheet, tidy
from brachis.view.solids import box_round

CELLS, LAYERS = 140, 20
COSTS = LinearSegmentedColormap.from_list("costs", ["#fffdf0", "#cfe8dc", "#7fb2cc", "#46648f"])


def field(model: Model, recordings: Motions | None = None, paths: Motions | None = None) -> Sheet:
    """The cost over the first two components, with recordings and planned `paths` on it.

    With more components, each place shows the least cost along the third.
    """
    figure = sheet(7.5, 5.8)
    legend(figure, draw_field(figure.subplots(), model, recordings, paths))
    return figure


def draw_field(
    axes: Axes, model: Model, recordings: Motions | None, paths: Motions | None
) -> list[tuple[Artist, str]]:
    """Draw `field` on a plot, and return the entries of its legend."""
    cost, space = model.field, model.known.space
    recorded, planned = [], {}
    if recordings is not None:
        runs = runs_of(_fitting(model, [motion.take for motion in labelled(recordings)]))
        pieces = pieces_of(runs, space, library_of(runs, space))
        recorded = [piece.positions @ cost.components.T for piece in pieces]
    for motion in labelled(paths) if paths is not None else ():
        [take] = _fitting(model, [motion.take])
        poses = finite(
            Motion(motion.label, take).poses(np.linspace(0, 1, 100)), motion.label, (None, None)
        )
        planned[motion.label] = space.placed(space.points(poses)) @ cost.components.T
    place = _paint(axes, cost, [*recorded, *planned.values()])
    entries: list[tuple[Artist, str]] = []
    for points in recorded:
        [line] = axes.plot(*place(points).T, color="0.2", alpha=0.45, linewidth=0.7)
        entries = [(line, "recordings")]
    for index, (label, points) in enumerate(planned.items()):
        style = {"linewidth": 2.6, "marker": "o", "markevery": [0, -1], "markeredgecolor": "white"}
        [line] = axes.plot(*place(points).T, color=code(nth(index + 1)), **style)  # type: ignore[arg-type]
        entries.append((line, label))
    return entries


def _fitting(model: Model, takes: Sequence[Trajectory]) -> list[Trajectory]:
    """The takes, with their columns in the model's order."""
    like = Trajectory(np.zeros((1, len(model.names))), names=model.names, body=model.body)
    unnamed = tuple(f"x{index}" for index in range(len(model.names)))
    takes = [
        Trajectory(take.positions, times=take.times, names=like.names, body=like.body)
        if unnamed in (take.names, like.names) and len(take.names) == len(unnamed)
        else take
        for take in takes
    ]
    return matched([like, *takes], ["the model", *["a motion"] * len(takes)])[1:]


def _paint(axes: Axes, cost: CostField, paths: list[Array]) -> Callable[[Array], Array]:
    """Draw the cost round `paths` (T, d), and return what puts such a path on the plot."""
    count = len(cost.components)
    if paths:
        cost = cost.covering(box_round(np.concatenate(paths)))
    table = cost if count <= MOST_GRID_COMPONENTS else cost.guide(np.zeros((2, count)))
    bounds = table.bounds.copy()  # type: ignore[attr-defined]
    if paths:
        low, high = box_round(np.concatenate(paths))[:, : len(bounds)]
        room = 0.15 * np.maximum(high - low, 0.3 * np.ptp(bounds, axis=1))
        bounds[:, 0] = np.maximum(low - room, np.minimum(bounds[:, 0], low))
        bounds[:, 1] = np.minimum(high + room, np.maximum(bounds[:, 1], high))
    ticks = [
        np.linspace(ends[0], ends[1], cells)
        for ends, cells in zip(bounds, (CELLS, CELLS, LAYERS), strict=False)
    ]
    grid = np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1)
    costs = table.reduced(grid.reshape(-1, len(ticks))).reshape(grid.shape[:-1])
    label = "cost: seconds per unit length"
    if count == 1:
        axes.fill_between(ticks[0], costs, costs.min() * 0.8, color="#cfe8dc")
        axes.set_yscale("log")
        tidy(axes, "Cost field", "component 1", label)
        return lambda points: np.c_[points, table.reduced(points)]
    least = costs.reshape(CELLS, CELLS, -1).min(axis=-1)
    levels = np.geomspace(least.min() * 0.999, least.max() * 1.001, 17)
    filled = axes.contourf(*ticks[:2], least.T, levels, norm=LogNorm(), cmap=COSTS)
    bar = axes.figure.colorbar(filled, label=label, ticks=levels[::4], format="%.2g", shrink=0.8)
    bar.minorticks_off()
    tidy(
        axes,
        "Cost field" + " (least along component 3)" * (count > 2),
        "component 1",
        "component 2",
    )
    return lambda points: points[:, :2]
