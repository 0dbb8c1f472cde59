"""How several actors stand beside each other."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.view.actor import Actor
from brachis.view.solids import box_round

IN_A_ROW = 5


def stand_up(actors: Sequence[Actor], up: str | None) -> None:
    """Turn them all the same way up, and draw them at like sizes."""
    if up is not None and up.lower() not in ("x", "y", "z"):
        raise InputError(f"up must be x, y or z, not {up!r}.")
    first = actors[0]
    for actor in actors:
        if up is not None:
            actor.turn = np.roll(np.eye(3), 2 - "xyz".index(up.lower()), axis=0)
        elif actor.body.names == first.body.names:
            actor.turn = first.turn
        if actor.projection is not None:
            actor.look = max(
                (one.look for one in actors if one.projection), key=lambda look: look.size
            )
    # A BVH has no unit, so beside a body that is measured in metres it is drawn as large.
    unitless = [a for a in actors if a.body.unitless]
    measured = [a for a in actors if a not in unitless and a.projection is None]
    for actor in unitless if measured else ():
        if not 0.5 < actor.size / measured[0].size < 2:
            actor.scale = measured[0].size / actor.size


def most_complete(actors: Sequence[Actor], actor: Actor) -> Actor:
    """Of the actors with the same points and a like duration, the one with the fewest gaps.

    All are traced and joined as it is, so that they look different only where their data is.
    """
    names, seconds = actor.look.names, actor.motion.seconds
    alike = [
        a
        for a in actors
        if a.look.names == names and seconds / 2 <= a.motion.seconds <= 2 * seconds
    ]
    return min(alike, key=lambda other: other.share_missing)


def spread(actors: Sequence[Actor], outlines: Sequence[Array], azimuth: float) -> None:
    """Stand them in rows across the view from `azimuth`. Each takes up its outline (N, 3)."""
    back = -np.array([np.cos(azimuth), np.sin(azimuth), 0])
    axes = np.array([np.cross(back, (0, 0, 1)), back])
    boxes = np.array([box_round(outline @ axes.T) for outline in outlines])
    gap = 0.2 * max(actor.size for actor in actors)
    widths, depth = np.ptp(boxes[..., 0], axis=1) + gap, np.ptp(boxes[..., 1], axis=1).max()
    for at, actor in enumerate(actors):
        row, column = divmod(at, IN_A_ROW)
        place = widths[at - column : at].sum() + widths[at] / 2, row * (depth + 6 * gap)
        actor.shift = (place - boxes[at].mean(axis=0)) @ axes
