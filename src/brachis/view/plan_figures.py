"""How a plan was found, and how near it runs to its limits."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Unpack

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from brachis.arrays import Array, as_list, whole
from brachis.bodies.body import Body, Coordinates
from brachis.errors import InputError, unknown_name
from brachis.planning.refinement import SPREAD
from brachis.planning.result import Plan
from brachis.solvers.trajectory_prior import TrajectoryPrior
from brachis.terms.constraint import Constraint
from brachis.terms.linear import Linear, Via
from brachis.view.motions import Motion, Motions, labelled
from brachis.view.palette import CULPRIT, WHITE, code, mixed, nth
from brachis.view.pictures import Shot
from brachis.view.sheet import Sheet, legend, literal, sheet, tidy
from brachis.view.solids import lines
from brachis.view.stage import Layout, Stage

MOST_PANELS, MOST_NAMED_PANELS = 12, 60
CURVE_SAMPLES = 400
FORBIDDEN = "#f9dcdc"


def stomp(
    plan: Plan,
    constraints: Iterable[Constraint] = (),
    samples: int = 25,
    **options: Unpack[Layout],
) -> Sheet:
    """Samples round a plan from the prior that STOMP explores with, and its cost at each iteration.

    The samples are drawn afresh, and keep to the ends and to those `constraints` that are `Via` or
    `Linear`. Each is shown as the path of one point. `options` are those of `page`.
    """
    if not isinstance(plan, Plan):
        raise InputError(
            f"The STOMP figure needs what bx.plan returned, not a {type(plan).__name__}."
        )
    take, stage = plan.trajectory, Stage(plan, {**options})
    [actor] = stage.actors
    held = [_by_index(one, take.names) for one in constraints if isinstance(one, Via | Linear)]
    scale = SPREAD * np.linalg.norm(np.ptp(take.positions, axis=0)) / np.sqrt(len(take.names))
    prior = TrajectoryPrior(take.positions, held, scale=float(scale) or SPREAD)
    drawn = prior.sample(whole(samples, "samples", 1, 1000), seed=0)
    traced = options.get("traces")
    [point, *_] = actor.indices(traced) if traced else actor.far_travellers(np.inf)
    paths = np.array([actor.points(path)[:, point] for path in drawn])
    solids = [*actor.traces([point]), *stage.keys(actor), *stage.obstacles(actor)]
    solids.append(lines("traces", paths, 0.0012 * actor.size, nth(1)))

    figure = sheet(10.5, 4.8)
    space, progress = figure.subplots(1, 2, width_ratios=(3, 2))
    seen = np.r_[stage.outline([actor]), paths.reshape(-1, 3)]
    Shot(stage, [actor], (900, 640), seen).show(space, solids)
    tidy(space, f"Samples of the prior, as paths of {literal(actor.look.names[point])}")
    _convergence(progress, plan)
    marks = [Line2D([], [], color=code(nth(index))) for index in range(2)]
    legend(figure, list(zip(marks, ["plan", "samples"], strict=True)))
    return figure


def joints(motions: Motions, names: Sequence[str] | None = None, body: Body | None = None) -> Sheet:
    """Coordinates over time, between their limits. A robot's plan also shows its rates.

    Args:
        motions: As for `page`. They are matched by the names of their coordinates.
        names: Which coordinates. By default up to 12: those that use most of their range.
        body: Whose limits apply, for motions that do not say.
    """
    listed = labelled(motions, body)
    first = listed[0].take
    limits = (first.body or Coordinates(first.names)).stated_ranges
    columns = _busiest(listed[0], limits) if names is None else _named(first.names, names)
    rated = [one for one in listed if _rate_limits(one) and one.take.curve]
    count = len(columns) + 2 * bool(rated)
    across = min(count, 3 if count in (5, 6, 9) else 4)
    figure = sheet(max(3 * across, 5.5), 2.1 * math.ceil(count / across) + 0.6)
    panels = [figure.add_subplot(math.ceil(count / across), across, at + 1) for at in range(count)]
    entries: list[tuple[Artist, str]] = []
    for index, motion in enumerate(listed):
        times, poses = _sampled(motion)
        shared = [
            at for at, column in enumerate(columns) if first.names[column] in motion.take.names
        ]
        if not shared:
            raise InputError(f"{motion.label} has none of the coordinates of {listed[0].label}.")
        for at in shared:
            values = poses[:, motion.take.names.index(first.names[columns[at]])]
            [line] = panels[at].plot(times, values, color=code(nth(index)))
            if motion.failed_at is not None:
                panels[at].axvline(motion.failed_at * times[-1], color=code(CULPRIT), linestyle=":")
        entries.append((line, motion.label))
        if motion in rated:
            for derivative, axes in enumerate(panels[-2:], 1):
                _rates(axes, motion, derivative, index)
    for axes, column in zip(panels, columns, strict=False):
        tidy(axes, literal(first.names[column], 30))
        _shade(axes, *limits[column])
    for axes in panels[len(columns) :]:
        _shade(axes, -np.inf, 100)
        axes.set_ylim(bottom=0)
    for axes in panels[-across:]:
        axes.set_xlabel("pose" if listed[0].untimed else "seconds")
    if np.isfinite(limits[columns]).any():
        entries.append((Patch(color=FORBIDDEN), "beyond the limits"))
    if any(motion.failed_at is not None for motion in listed):
        entries.append((Line2D([], [], color=code(CULPRIT), linestyle=":"), "where it fails"))
    legend(figure, entries)
    return figure


def _by_index(constraint: Via | Linear, names: Sequence[str]) -> Constraint:
    """The prior knows coordinates only by their place."""
    if isinstance(constraint, Linear):
        return constraint
    indices, values = constraint.select(names)
    return Via(values, coordinates=indices.tolist(), at=constraint.at, during=constraint.during)


def _convergence(axes: Axes, plan: Plan) -> None:
    tidy(axes, "Convergence", "iteration", "STOMP's objective")
    if plan.history:
        axes.plot(plan.history, color=code(nth(0)), marker="o", markevery=[0, -1])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if 0 < 50 * plan.history[-1] < plan.history[0]:
            axes.set_yscale("log")
    else:
        text = f"This plan needed no iterations.\nIts first guess: {plan.guess}."
        axes.text(0.5, 0.5, text, ha="center", va="center", color="0.4", transform=axes.transAxes)
        axes.set(xticks=[], yticks=[])


def _busiest(motion: Motion, limits: Array) -> list[int]:
    poses = motion.take.positions
    used = np.nan_to_num(np.fmax.reduce(poses) - np.fmin.reduce(poses))
    ranges = limits[:, 1] - limits[:, 0]
    bounded = np.isfinite(ranges) & (ranges > 0)
    used = np.where(bounded, used / np.where(bounded, ranges, 1), used / (4 * used.max() or 1))
    return sorted(np.argsort(-used, kind="stable")[:MOST_PANELS].tolist())


def _named(valid: Sequence[str], names: Sequence[str]) -> list[int]:
    names = as_list(names)
    whole(len(names), "The number of coordinates", 1, MOST_NAMED_PANELS)
    for name in names:
        if name not in valid:
            raise unknown_name("coordinate", name, valid)
    return [valid.index(name) for name in names]


def _sampled(motion: Motion, derivative: int = 0) -> tuple[Array, Array]:
    """Seconds from the start, and a recording's own poses or points all along a plan's curve."""
    take = motion.take
    if take.curve is None:
        return take.times - take.times[0], take.positions
    times = np.union1d(take.times, np.linspace(take.times[0], take.times[-1], CURVE_SAMPLES))
    return times - times[0], take.at(times, derivative)


def _rate_limits(motion: Motion) -> tuple[Array, ...]:
    return motion.take.body.rate_limits if motion.take.body else ()


def _rates(axes: Axes, motion: Motion, derivative: int, index: int) -> None:
    times, rates = _sampled(motion, derivative)
    shares = 100 * abs(rates) / _rate_limits(motion)[derivative - 1]
    axes.plot(times, shares, color=code(mixed(nth(index), WHITE, 0.6)), linewidth=0.7)
    axes.plot(times, shares.max(axis=1), color=code(nth(index)))
    tidy(axes, f"{('Speed', 'Acceleration')[derivative - 1]}, % of limit")


def _shade(axes: Axes, lower: float, upper: float) -> None:
    """Mark what lies beyond the limits, and bring them into view."""
    values = [value for value in (*axes.get_ylim(), lower, upper) if np.isfinite(value)]
    room = 0.08 * (max(values) - min(values))
    bottom, top = min(values) - room, max(values) + room
    for limit, edge in (lower, bottom), (upper, top):
        if np.isfinite(limit):
            axes.axhspan(limit, edge, color=FORBIDDEN, linewidth=0, zorder=0)
    axes.set_ylim(bottom, top)
