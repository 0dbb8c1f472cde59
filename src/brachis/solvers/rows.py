"""Obstacles, limits and constraints, linearised about a path.

Each row asks that gradient · (the path's change at `place`) reach `bound`: at least, or exactly.
"""

import numpy as np

from brachis.arrays import Array
from brachis.collision.collide import SELF_SHARE, World
from brachis.collision.contacts import (
    CARRIER,
    CLEARANCE,
    CONTACT_ROWS,
    MOST_CONTACTS,
    add_gradient,
    nearest_contacts,
    new_contacts,
)
from brachis.compiled.jit import YES, inline, integer, kernel, lean
from brachis.compiled.lanes import WIDTH, first_lane, load
from brachis.solvers.edges import distance
from brachis.spline import spline_at
from brachis.terms.residuals import Manifold, linearise

ROW = np.dtype([("place", "f8"), ("bound", "f8"), ("exact", "?")], align=True)

# An end may all but touch an obstacle or a limit, so margins grow from nothing with distance.
MARGIN_PER_RADIAN = 0.05
LIMIT_MARGIN = 0.005
INSIDE_TOLERANCE = 0.9


@inline
def _set_row(
    rows: Array, gradients: Array, index: int, place: float, bound: float, exact: bool
) -> None:
    row = rows[index]
    row["place"], row["bound"], row["exact"] = place, bound, exact
    for d in range(gradients.shape[1]):
        gradients[index, d] = 0.0


@inline
def _margin_at(path: Array, place: float) -> float:
    pose = path[int(place + 0.5)]
    return MARGIN_PER_RADIAN * min(distance(pose, path[0]), distance(pose, path[-1]))


@kernel
def add_contacts(
    world: World,
    path: Array,
    slopes: Array,
    places: Array,
    margin: float,
    horizon: float,
    rows: Array,
    gradients: Array,
    count: int,
) -> tuple[int, float]:
    """Rows that keep whatever is within `horizon` at `margin`. Also returns the least clearance."""
    keys = np.empty((MOST_CONTACTS, 3), np.int64)
    contacts = np.empty(new_contacts(keys), np.float32)
    wanted, least = np.empty(WIDTH), np.inf
    for first in range(0, len(places), WIDTH):
        used = min(WIDTH, len(places) - first)
        for lane in range(WIDTH):
            place = places[first + min(lane, used - 1)]
            wanted[lane] = min(margin, _margin_at(path, place))
            for d in range(path.shape[1]):
                world.scratch.poses[d, lane] = spline_at(path, slopes, place, d) - world.shift[d]
        for slot in range(nearest_contacts(world, horizon, integer(0), keys, contacts)):
            at, other_part = slot * CONTACT_ROWS, keys[slot, 1]
            share = 1.0 if other_part < 0 else SELF_SHARE
            near = (load(contacts, at + CLEARANCE) < horizon * share) & ((1 << used) - 1)
            while near:
                lane = first_lane(near)
                near &= near - 1
                clearance = contacts[at + CLEARANCE, lane]
                least = min(least, clearance)
                # Once half the room is gone, the rest is for contacts that matter now.
                if count >= (len(rows) if clearance < 2 * margin * share else len(rows) // 2):
                    continue
                bound = wanted[lane] * share - clearance
                _set_row(rows, gradients, count, places[first + lane], bound, False)
                part = integer(contacts[at + CARRIER, lane])
                add_gradient(world, contacts, at, lane, part, 1.0, gradients[count])
                if other_part >= 0:
                    add_gradient(world, contacts, at, lane, other_part, -1.0, gradients[count])
                count += 1
    return count, least


@kernel
def add_constraints(
    manifold: Manifold,
    path: Array,
    slopes: Array,
    moments: Array,
    rows: Array,
    gradients: Array,
    count: int,
) -> tuple[int, float]:
    """Rows for the constraints at these moments. Also returns the largest violation."""
    pose, worst = np.empty(path.shape[1]), 0.0
    for moment in moments:
        place = moment * (len(path) - 1)
        for d in range(len(pose)):
            pose[d] = spline_at(path, slopes, place, d)
        for index in range(linearise(manifold, pose, moment, YES)):
            error, tolerance = manifold.rows[index]["error"], manifold.rows[index]["tolerance"]
            worst = max(worst, abs(error) - tolerance)
            # Within reach of an end, the end itself may be further out than we aim for.
            room = tolerance - min((1 - INSIDE_TOLERANCE) * tolerance, _margin_at(path, place))
            _set_row(rows, gradients, count, place, error - room, tolerance == 0)
            for d in range(len(pose)):
                gradients[count, d] = -manifold.gradients[index, d]
            count += 1
    return count, worst


@lean
def add_limits(
    path: Array,
    lower: Array,
    upper: Array,
    horizon: float,
    rows: Array,
    gradients: Array,
    count: int,
) -> int:
    """Rows for every other step at which a coordinate is within `horizon` of a limit."""
    for step in range(1, len(path) - 1, 2):
        for d in range(path.shape[1]):
            for sign, limit in ((1.0, lower[d]), (-1.0, upper[d])):
                room = sign * (path[step, d] - limit)
                if room < horizon and count < len(rows):
                    at_ends = min(sign * (path[0, d] - limit), sign * (path[-1, d] - limit))
                    _set_row(rows, gradients, count, step, min(LIMIT_MARGIN, at_ends) - room, False)
                    gradients[count, d] = sign
                    count += 1
    return count
