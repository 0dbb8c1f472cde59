"""A scene as a walker sees it: what to step over, to duck under, and to go round."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.learning.character.feet import ramp
from brachis.learning.travel.gait import Gait
from brachis.learning.travel.routes import Route
from brachis.solvers.geodesic.grid_field import GridField
from brachis.solvers.geodesic.path import least_cost_path

HIGHEST_STEP, LOWEST_STOOP = 0.5, 0.64  # shares of the hips' height, and of the head's
# Statures.
GRAIN = 0.025  # between the heights that are probed
CELL, MOST_CELLS = 0.06, 40_000  # of the map
AROUND = 3.0  # how far the map reaches beyond the ends, at first
# From the route: what the body sweeps, and what it likes to have.
SHOULDERS, ELBOW_ROOM = 0.19, 0.25
DEEPEST = 0.35  # that can be stepped over
STRIDE_ROOM = 0.11  # from a planted foot to what the swing has to clear
# What a stature of way costs, over 1.
WALL, CROWDED, STEPPING, STOOPING = 300.0, 3.0, 2.0, 2.0


class Terrain:
    """`distances` takes points (N, 3) and a reach, and gives how far (N,) each is from obstacles.

    `headroom` is how far the body's flesh rises above its highest point.
    """

    def __init__(
        self, distances: Callable[[Array, float], Array], gait: Gait, headroom: float
    ) -> None:
        self._distances, self.floor = distances, float(gait.standing.min())
        heights = gait.mean[:, 2] - self.floor
        self.headroom, self.top = headroom, self.floor + heights.max() + headroom
        self.step = self.floor + HIGHEST_STEP * heights[0]
        self.stoop = self.floor + LOWEST_STOOP * (self.top - self.floor)

    def distances(self, points: Array, reach: float) -> Array:
        """Points (..., 3) to distances (...,), of which none is over `reach`."""
        return self._distances(points.reshape(-1, 3), reach).reshape(points.shape[:-1])

    def columns(self, places: Array, radius: float, grain: float = GRAIN) -> tuple[Array, Array]:
        """For a ball over `places` (...,): the least height that clears what is low, and the
        greatest that passes under the rest. They are -inf and inf where nothing is in its way."""
        levels = np.arange(self.floor + radius, self.top + 0.1, grain)
        flat = np.stack([places.real, places.imag, np.full(places.shape, levels.mean())], axis=-1)
        reach = np.ptp(levels) / 2 + radius + grain
        near = self.distances(flat, reach) < 0.999 * reach
        probes = np.repeat(flat[near][:, None], len(levels), axis=1)
        probes[..., 2] = levels
        hit, low = self.distances(probes, 2 * radius) < radius, levels <= self.step + radius
        over, under = np.full(places.shape, -np.inf), np.full(places.shape, np.inf)
        over[near] = np.where(hit & low, levels + grain, -np.inf).max(axis=1)
        under[near] = np.where(hit & ~low, levels - grain, np.inf).min(axis=1)
        return over, under

    def along(self, route: Route) -> tuple[Array, Array]:
        """At each mark (B + 1,): how far inside ground that is barred to feet, and the ceiling."""
        across = np.linspace(-1, 1, 7) * (SHOULDERS - 2 * GRAIN)
        places = route.places[:, None] + 1j * np.exp(1j * route.headings)[:, None] * across
        over, under = self.columns(places, 2 * GRAIN)
        low, marks = np.isfinite(over[:, 2:-2]).any(axis=1), np.arange(len(places))
        room = round((STRIDE_ROOM - 2 * GRAIN) / route.pitch)
        barred = np.convolve(low, np.ones(2 * room + 1))[room : room + len(marks)] > 0
        before = np.maximum.accumulate(np.where(barred, 0, marks))
        after = np.minimum.accumulate(np.where(barred, marks[-1], marks)[::-1])[::-1]
        depths = route.pitch * np.minimum(marks - before, after - marks)
        return depths, under.min(axis=1) + 2 * GRAIN

    def way(self, start: complex, goal: complex, agile: bool, deadline: Deadline) -> Array | None:
        """The geodesic (N,) over a map of costs, or None if walls leave no way.

        Unless `agile`, what could be stepped over or ducked under is a wall too.
        """
        ends = np.array([[start.real, start.imag], [goal.real, goal.imag]])
        for around in AROUND, 4 * AROUND:
            bounds = np.column_stack([ends.min(axis=0) - around, ends.max(axis=0) + around])
            cell = max(CELL, np.sqrt(np.diff(bounds).prod() / MOST_CELLS))
            x, y = (np.arange(low, high + cell, cell) for low, high in bounds)
            costs, walls = self._costs(x[:, None] + 1j * y, cell, agile)
            field = GridField(np.eye(2), np.array([x[[0, -1]], y[[0, -1]]]), costs)
            way = least_cost_path(field, ends[0], ends[1], 1000, deadline).poses
            cells = np.rint((way - bounds[:, 0]) / cell).astype(int)
            if not walls[tuple(cells.clip(0, np.array(walls.shape) - 1).T)].any():
                return way[:, 0] + 1j * way[:, 1]
        return None

    def _costs(self, places: Array, cell: float, agile: bool) -> tuple[Array, Array]:
        from scipy.ndimage import distance_transform_edt

        radius = 0.75 * cell
        over, under = self.columns(places, radius, cell)
        low, overhead = np.isfinite(over), under + radius < self.top
        walls = under + radius < self.stoop if agile else low | overhead

        walls |= cell * distance_transform_edt(low) > DEEPEST / 2 + radius

        def apart(marked: Array) -> Array:
            if not marked.any():
                return np.full(marked.shape, np.inf)
            return cell * distance_transform_edt(~marked) + radius / 2

        room = apart(walls)
        costs = 1 + WALL * (1 - room / SHOULDERS).clip(min=0) ** 2
        costs += CROWDED * (1 - ramp(room / ELBOW_ROOM))
        for marked, cost in (low, STEPPING), (overhead, STOOPING):
            costs += cost * (1 - ramp(apart(marked & ~walls) / SHOULDERS))
        costs[[0, -1]] = costs[:, [0, -1]] = WALL  # or the way would leave the map
        walls[[0, -1]] = walls[:, [0, -1]] = True
        return costs, walls
