"""The least-cost path between two poses, in all their dimensions."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, finite
from brachis.compiled.clock import Deadline
from brachis.curve import Curve
from brachis.solvers.geodesic.corners import cleared
from brachis.solvers.geodesic.field import FINE_SEGMENTS, CostField
from brachis.solvers.geodesic.polish import FINE_DENSITY, Route, measured, polish
from brachis.solvers.geodesic.search import search
from brachis.solvers.geodesic.segments import remeshed

TOLERANCE = 3e-6  # of the cost: below the error of a path's straight segments


@dataclass(frozen=True, eq=False)
class Geodesic:
    """A least-cost path, timed by the field's speed.

    Attributes:
        start, goal: (D,).
        cost: The integral of C along the path.
        steps: How many `poses` it has.
        curve: From a fraction of the duration to d + 1 coordinates, measured from the start.
        basis: (d + 1, D) the components, then the direction of the cyclic motion.
        walled: The field, if it is a table fine enough to hold walls.
    """

    start: Array
    goal: Array
    cost: float
    steps: int
    curve: Curve
    basis: Array
    walled: CostField | None = None

    @property
    def duration(self) -> float:
        """Seconds at the field's own speed. As C is one over that speed, this is the cost."""
        return self.cost

    @cached_property
    def poses(self) -> Array:
        """(steps, D), evenly spaced in time."""
        return self.at(np.linspace(0, 1, self.steps))

    def at(self, fractions: Array) -> Array:
        """The poses (M, D) at `fractions` (M,) of the duration.

        If they rise from 0 to 1, poses beside a wall stand off enough for their steps to clear it.
        """
        offsets = self.curve.at(fractions)
        whole = len(fractions) > 2 and fractions[0] == 0 and fractions[-1] == 1
        if self.walled and whole and np.diff(fractions).min() > 0:
            origin = np.append(self.basis[:-1] @ self.start, 0)
            offsets = cleared(self.walled, origin + offsets, self.cost) - origin
        poses = offsets @ self.basis
        poses += self.start
        poses[fractions >= 1] = self.goal
        return poses


def least_cost_path(
    field: CostField,
    start: ArrayLike,
    goal: ArrayLike,
    steps: int,
    deadline: Deadline | None = None,
) -> Geodesic:
    """The path from `start` to `goal` (D,) with the least integral of the field's cost.

    C does not depend on the cyclic directions, so the path covers them along the straight line
    between its ends, and the problem has d + 1 dimensions however large D is.
    """
    size = field.components.shape[1]
    first, last = finite(start, "start", (size,)), finite(goal, "goal", (size,))
    origin, move = field.components @ first, field.components @ (last - first)
    cyclic = last - first - move @ field.components
    length, distance = math.sqrt(cyclic @ cyclic), math.sqrt(move @ move)
    if length <= 1e-12 * distance:
        length = 0.0
    basis = np.vstack([field.components, cyclic / (length or math.inf)])
    ends = np.array([[*origin, 0.0], [*(origin + move), length]])
    field = field.covering(ends[:, :-1])
    if math.hypot(length, distance) < 1e-6 * field.spacing.min():  # nothing can bend it
        cost = float(field.reduced(origin[None])[0]) * math.hypot(length, distance)
        offsets = np.array([np.zeros(len(basis)), [*move, length]])
        line = Curve(np.array([0.0, 1.0]), offsets, offsets[[1, 1]])
        return Geodesic(first, last, cost, steps, line, basis)
    route = _best_route(field, ends, deadline or Deadline(math.inf))
    curve = _smooth(route.times / route.cost, route.nodes - ends[0])
    walled = field.segments == FINE_SEGMENTS
    return Geodesic(first, last, route.cost, steps, curve, basis, field if walled else None)


def _best_route(field: CostField, ends: Array, deadline: Deadline) -> Route:
    guide = field.guide(ends[:, :-1])
    leading = len(guide.components)
    # To the search, components beyond the guide's are so much more cyclic distance.
    rest = ends[1, leading:] - ends[0, leading:]
    apart = math.sqrt(rest @ rest)
    found = search(guide, np.column_stack([ends[:, :leading], [0, apart]]), deadline)
    if leading == len(field.components):
        found = polish(guide, found, field.segments, TOLERANCE, deadline)
        if guide is field:
            return found
        guesses = [found.nodes]
    else:
        nodes = remeshed(*found, field.segments)
        along = nodes[:, -1] / apart if apart else np.zeros(len(nodes))
        lifted = np.hstack([nodes[:, :leading], ends[0, leading:] + along[:, None] * rest])
        guesses = [lifted, np.linspace(ends[0], ends[1], field.segments + 1)]
    # Where the cost jumps, only its smooth table can be polished: keep whichever is cheaper.
    guesses += [
        polish(field, measured(field, nodes), field.segments, TOLERANCE, deadline).nodes
        for nodes in guesses
    ]
    for nodes in guesses:
        nodes[1:-1, :-1] = field.confined(nodes[1:-1, :-1])
    routes = [measured(field, nodes, FINE_DENSITY) for nodes in guesses]
    return min(routes, key=lambda route: route.cost)


def _smooth(knots: Array, values: Array) -> Curve:
    """A cubic through the nodes that overshoots none of them, and so cuts into no wall."""
    distinct = np.append(knots[1:] > knots[:-1] + 1e-14, True)
    knots, values = knots[distinct], values[distinct]
    widths = np.diff(knots)[:, None]
    secants = np.diff(values, axis=0) / widths
    before, after = secants[:-1], secants[1:]
    central = (before * widths[1:] + after * widths[:-1]) / (widths[1:] + widths[:-1])
    most = 3 * np.minimum(np.abs(before), np.abs(after)) * (before * after > 0)
    slopes = np.concatenate([secants[:1], central.clip(-most, most), secants[-1:]])
    return Curve(knots, values, slopes)
