"""A model's Fermat components: their spectrum, and how they move the body."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from brachis.arrays import Array, finite, whole
from brachis.errors import InputError
from brachis.learning.fermat.components import FermatAnalysis
from brachis.learning.model import Model
from brachis.trajectory import Trajectory
from brachis.view.palette import NEUTRAL, code, nth
from brachis.view.pictures import Shot
from brachis.view.sheet import Sheet, legend, literal, sheet, tidy
from brachis.view.solids import lines
from brachis.view.stage import Stage

MOST_DIRECTIONS = 30
MOST_BARS = 12
SWING = 0.2  # of the body's size: how far a component is drawn moving it


def spectrum(model: Model | FermatAnalysis) -> Sheet:
    """How badly each direction breaks its conservation law, and what the first explain."""
    if not len(model.spectrum) or not model.spectrum[0] > 0:
        raise InputError(
            "This model has no spectrum: its cost was given, or is the same everywhere."
        )
    shares, kept = model.spectrum / model.spectrum.sum(), len(model.components)
    shown = shares[: max(MOST_DIRECTIONS, kept + 5)]
    ranks, floor = np.arange(1, len(shown) + 1), max(shown.min(), 1e-12) / 3
    figure = sheet(9, 3.6)
    each, total = figure.subplots(1, 2)
    colours = [code(nth(0) if rank <= kept else NEUTRAL) for rank in ranks]
    bars = each.bar(ranks, (shown - floor).clip(0), bottom=floor, color=colours, log=True)
    tidy(each, "Spectrum", "direction", "share of the spectrum")
    total.plot(ranks, 100 * shown.cumsum(), color=code(NEUTRAL), zorder=1)
    total.scatter(ranks, 100 * shown.cumsum(), 20, colours)
    total.set_ylim(0, 103)
    title = f"Kept: {kept}, with {shares[:kept].sum():.0%} of the spectrum"
    tidy(total, title, "directions kept", "explained (%)")
    for axes in each, total:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    left_out = [(bars[-1], "left out")] if kept < len(shown) else []
    legend(figure, [(bars[0], "Fermat components"), *left_out])
    return figure


def components(model: Model, pose: ArrayLike | None = None, count: int = 3) -> Sheet:
    """How each of the first components moves the body, either way from a typical `pose` (D,).

    For plain vectors, the coordinates that weigh most in each.
    """
    directions = model.components[: whole(count, "count", 1, 8)]
    figure = sheet(3.4 * max(len(directions), 2), 4.6)
    panels = figure.subplots(1, len(directions), squeeze=False)[0]
    middle = _typical(model) if pose is None else finite(pose, "pose", (len(model.names),))
    for index, (axes, direction) in enumerate(zip(panels, directions, strict=True)):
        title = f"Component {index + 1}"
        if len(model.spectrum) and model.spectrum[0] > 0:
            title += f": {model.spectrum[index] / model.spectrum.sum():.0%} of the spectrum"
        tidy(axes, title)
        if model.body is None:
            largest = np.argsort(-abs(direction))[:MOST_BARS]
            names = [literal(model.names[at], 20) for at in largest]
            axes.barh(
                -np.arange(len(names)), direction[largest], color=code(nth(0)), tick_label=names
            )
            axes.axvline(0, color="0.3", linewidth=0.8)
            axes.set(xlabel="weight", xlim=(-1, 1))
        else:
            _on_the_body(axes, model, middle, direction)
    if model.body is not None:
        ways = {"typical pose": NEUTRAL, "against the component": nth(0), "along it": nth(1)}
        legend(figure, [(Patch(color=code(colour)), way) for way, colour in ways.items()])
    return figure


def _on_the_body(axes: Axes, model: Model, pose: Array, direction: Array) -> None:
    def swing(amount: float) -> Trajectory:
        return Trajectory(
            pose + np.linspace(-amount, amount, 25)[:, None] * direction, body=model.body
        )

    points = swing(1e-4).points()
    size = float(np.linalg.norm(np.ptp(points[12], axis=0))) or 1.0
    speed = abs(points[-1] - points[0]).max() / 2e-4
    # A joint that hardly moves any point, such as a wrist's roll, turns by a radian at most.
    least = SWING * size if model.body and model.body.is_solid else 0
    take = swing(SWING * size / max(speed, least, 1e-9))
    stage, space = Stage(take, {}), model.known.space
    [actor] = stage.actors
    if space.free:
        actor.turn = space.upright
    # Half turned from the body's widest side, the same for every component.
    level = actor.points(pose[None])[0, :, :2] @ (1, 1j)
    stage.azimuth = float(np.angle(np.square(level - level.mean()).sum()) / 2 + 1.0)
    paths = actor.points(take.positions).swapaxes(0, 1)
    solids = actor.posed(pose[None], NEUTRAL)
    for half, end, colour in (paths[:, :13], 0, nth(0)), (paths[:, 12:], -1, nth(1)):
        solids += [lines("traces", half, 0.002 * actor.size, colour)]
        solids += actor.ghosts(take.positions[[end]], colour)
    reach = SWING * actor.size * np.array([[1, 1, 0], [-1, -1, 0], [0, 0, 1]]) / 2
    held = (actor.points(pose[None])[0, :, None] + reach).reshape(-1, 3)
    Shot(stage, [actor], (520, 640), held).show(axes, solids)


def _typical(model: Model) -> Array:
    space, library = model.known.space, model.known.library
    return space.typical(np.zeros(len(model.names)) if library is None else library.origin.ravel())
