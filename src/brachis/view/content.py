"""A stage as the plain values and arrays that the page's script draws."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.spatial import ConvexHull

from brachis.arrays import Array
from brachis.errors import listing
from brachis.io.source import nearest, source_rows
from brachis.trajectory import Trajectory
from brachis.view.actor import Actor
from brachis.view.marks import Mark, marks_of, never_seen
from brachis.view.palette import CARGO, CULPRIT, FILLED, GRID, code
from brachis.view.parts import Part
from brachis.view.raster import axes_toward
from brachis.view.solids import Solid, box_round
from brachis.view.stage import Stage, grid_step
from brachis.view.targets import targets_of

RATE = 60  # samples a second, of a curve or of poses that are far apart
FILM = 20  # frames a second, from which a recording plays as it is
MOST_NUMBERS = 20_000_000  # for all that moves: about 45 MB of page
KINDS = {
    "violation": ("Violations", code(CULPRIT)),
    "gap": ("Gaps", "#3a3f47"),
    "fill": ("Fills", code(FILLED)),
    "outlier": ("Outliers", "#d02fc4"),
    "key": ("Keys", "#2f5fcd"),
    "event": ("Events", "#d9700f"),
    "grasp": ("Held", code(CARGO)),
    "contact": ("Contacts", "#26a078"),
}


def content(stage: Stage) -> dict[str, Any]:
    """The figures, the floor, and where to look from."""
    outline, size = stage.outline(stage.actors), max(actor.size for actor in stage.actors)
    low, high = box_round(outline)
    corners = outline[ConvexHull(outline - low, qhull_options="QJ").vertices]
    step = grid_step(max(size, (high - low).max() / 20))
    edges = np.floor((low[:2] - size) / step), np.ceil((high[:2] + size) / step)
    return {
        "figures": [_figure(stage, actor) for actor in stage.actors],
        "kinds": KINDS,
        "notes": stage.notes,
        "overlaid": stage.overlaid,
        "camera": {
            "toward": axes_toward(stage.azimuth, stage.elevation)[2].tolist(),
            "holds": corners.tolist(),
            "size": size,
        },
        "floor": {
            "cells": np.ravel(edges).tolist(),
            "step": step,
            "height": stage.floor(stage.actors) - 0.002 * size,
            "colour": code(GRID),
            "shadows": not stage.flat,
        },
    }


def _figure(stage: Stage, actor: Actor) -> dict[str, Any]:
    motion, take, notes = actor.motion, actor.motion.take, []
    marks = marks_of(actor, stage.key_poses(actor))
    times = _samples(actor, marks)
    tracks = [
        getattr(part, "frames", getattr(part, "points", None)) for part in actor.parts(times[:1])
    ]
    each = sum({id(track): np.size(track) for track in tracks}.values())  # type: ignore[arg-type]
    stride = int(np.ceil(len(times) * each * len(stage.actors) / MOST_NUMBERS))
    if stride > 1:
        times = np.union1d(times[::stride], times[-1:])
        notes.append(f"Only one frame in {stride} fits the page. Cut a clip to see them all.")
    if lost := never_seen(take):
        notes.append(f"Never seen: {listing(lost)}.")
    poses = actor.drawn(take.at(times))
    spans = nearest(np.array([mark[1:3] for mark in marks]), times).tolist()
    return {
        "label": motion.label,
        "colour": code(actor.colour),
        "size": actor.size,
        "failure": motion.verdict,
        "notes": [*motion.notes, *notes],
        "seconds": ((times - times[0]) * motion.seconds / (take.duration or 1)).round(7).tolist(),
        "start": None if motion.untimed else float(times[0]),
        "frames": np.interp(times, take.times, _frame_numbers(take)).round(4).tolist(),
        "placement": np.c_[actor.scale * actor.turn, actor.shift].ravel().tolist(),
        "unit": "" if actor.body.unitless or take.body is None else " m",
        "names": actor.look.names,
        "core": actor.look.core.tolist(),
        "points": actor.look.points(poses),
        "parts": [_part(part) for part in actor.parts(times)],
        "bones": [_part(part) for part in actor.look.inner_parts(poses, actor.colour)],
        "traced": stage.traced(actor),
        "setting": [_copies(solid) for solid in stage.surroundings(actor)],
        "targets": [(target.name, target.position.tolist()) for target in targets_of(motion)],
        "solid": actor.body.is_solid,
        "marks": [
            mark._asdict() | {"first": first, "last": last}
            for mark, (first, last) in zip(marks, spans, strict=True)
        ],
    }


def _samples(actor: Actor, marks: list[Mark]) -> Array:
    """The times of all the take's frames and violations; and more, unless it is a film already."""
    take, times = actor.motion.take, actor.motion.take.times
    if len(take) == 1 or np.isnan(take.positions).any():
        return times
    steps = np.diff(times) * actor.motion.seconds / take.duration
    if take.curve is None and np.median(steps) < 1.001 / FILM:
        marks = [mark for mark in marks if mark.kind == "violation"]
    else:
        # Poses that are minutes apart need no more than a second's worth.
        counts = np.ceil(steps * RATE - 1e-6).clip(1, RATE).astype(int)
        places = np.concatenate([at + np.arange(count) / count for at, count in enumerate(counts)])
        times = np.append(np.interp(places, np.arange(len(take)), times), times[-1])
    moments = np.clip([mark[1:3] for mark in marks], times[0], times[-1]).ravel()
    apart = abs(moments - times[nearest(moments, times)])
    return np.union1d(times, moments[apart > 1e-3 * np.diff(times).min()])


def _frame_numbers(take: Trajectory) -> Array:
    """A clip keeps the numbers that its frames have in their file."""
    rows = source_rows(take) if take.source else None
    return np.arange(len(take)) if rows is None else rows


def _part(part: Part) -> dict[str, Any]:
    return vars(part) | {"kind": type(part).__name__, "colour": code(part.colour)}


def _copies(solid: Solid) -> dict[str, Any]:
    """A solid that stands still. Its name says which layer it is in, and what it is."""
    shown = solid.scales[0].any(axis=1)
    shapes = solid.turns[0] * solid.scales[0, :, None]
    layer, _, name = solid.name.partition("/")
    return {
        "layer": layer,
        "name": name,
        "surface": solid.surface,
        "matrices": np.concatenate([shapes, solid.positions[0, ..., None]], axis=2)[shown],
        "colours": np.broadcast_to(solid.colours, (len(shown), 3))[shown],
        "opacity": solid.opacity,
    }
