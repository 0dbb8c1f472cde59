"""A cost given as a Python function."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, finite, numbers
from brachis.errors import InputError
from brachis.solvers.geodesic.field import (
    FINE_SEGMENTS,
    MOST_GRID_COMPONENTS,
    CostField,
    Derivatives,
    orthonormal,
)
from brachis.solvers.geodesic.grid_field import GridField

TABLE_NODES = (4097, 769, 97)  # along each axis, for one, two and three components
SLICE_NODES = 33  # with more components, where each path needs a table of its own
SLICE_SEGMENTS = 64  # of such a path, which is polished on the function itself
PROBES_A_CELL = 8  # for finite differences
POINTS_A_CALL = 65_536  # bounds memory


class FunctionField(CostField):
    """A known cost. Paths keep inside its bounds, which grow if an end lies outside them.

    Args:
        cost: Points (N, d) to finite, positive costs (N,). It need not be smooth.
        components: (d, D) orthonormal rows.
        bounds: (d, 2) the least and greatest value of each component.
    """

    def __init__(
        self, cost: Callable[[Array], ArrayLike], components: ArrayLike, bounds: ArrayLike
    ) -> None:
        if not callable(cost):
            raise InputError(f"cost must be a function from (N, d) to (N,), not {cost!r}.")
        self.cost = cost
        self.components = orthonormal(components)
        size = len(self.components)
        self.bounds = finite(np.atleast_2d(numbers(bounds, "bounds")), "bounds", (size, 2))
        widths = self.bounds[:, 1] - self.bounds[:, 0]
        if widths.min() <= 0:
            raise InputError(f"Each row of bounds must be (low, high), not {self.bounds.tolist()}.")
        self.spacing = widths / (TABLE_NODES[min(size, MOST_GRID_COMPONENTS) - 1] - 1)
        self.segments = FINE_SEGMENTS if size <= MOST_GRID_COMPONENTS else SLICE_SEGMENTS

    def reduced(self, points: Array) -> Array:
        inside = self.confined(points)
        costs = numbers(self.cost(inside), "What the cost returns")
        if costs.shape not in ((len(points),), (len(points), 1)):
            raise InputError(
                f"The cost must return shape {(len(points),)} for points of shape {points.shape}, "
                f"but returned {costs.shape}."
            )
        costs = costs.reshape(-1)
        sound = (costs > 0) & (costs < np.inf)
        if not sound.all():
            culprit = int(sound.argmin())
            raise InputError(
                f"The cost is {str(costs[culprit]).replace('nan', 'NaN')} at "
                f"{self.confined(points)[culprit].tolist()}. It must be positive and finite "
                "throughout the bounds, their edges and the path's ends included. "
                "Give a wall a large cost, such as 1e6."
            )
        return costs

    def derivatives(self, points: Array) -> Derivatives:
        """By finite differences, which are kept inside the bounds."""
        size = len(self.components)
        step = self.spacing / PROBES_A_CELL
        rows, columns = np.triu_indices(size, 1)
        axes = np.diag(step)
        offsets = np.concatenate([np.zeros((1, size)), axes, -axes, axes[rows] + axes[columns]])
        centres = points.clip(self.bounds[:, 0] + step, self.bounds[:, 1] - step)
        probes = np.concatenate([points[None], centres + offsets[:, None]])
        costs = self.reduced(probes.reshape(-1, size)).reshape(len(probes), -1).T
        _, centre, ahead, behind, across = np.split(costs, [1, 2, 2 + size, 2 + 2 * size], axis=1)
        hessians = np.empty((len(points), size, size))
        hessians[:, range(size), range(size)] = (ahead - 2 * centre + behind) / step**2
        mixed = across - ahead[:, rows] - ahead[:, columns] + centre
        hessians[:, rows, columns] = hessians[:, columns, rows] = mixed / step[rows] / step[columns]
        gradients = (ahead - behind) / (2 * step) * (points == self.confined(points))
        return costs[:, 0].copy(), np.ascontiguousarray(gradients), hessians

    def guide(self, ends: Array) -> GridField:
        if len(self.components) <= MOST_GRID_COMPONENTS:
            return self._table
        return self._tabulated(SLICE_NODES, ends.mean(axis=0)[MOST_GRID_COMPONENTS:])

    def arrays(self) -> dict[str, Array]:
        if len(self.components) > MOST_GRID_COMPONENTS:
            raise InputError(
                f"A Python cost is saved as a table, which holds at most {MOST_GRID_COMPONENTS} "
                f"components, not {len(self.components)}. Keep the function in your own code."
            )
        return self._table.arrays()

    def covering(self, ends: Array) -> FunctionField:
        slack = 1e-6 * self.spacing  # rounding in the projection must not cost a new table
        if (np.abs(ends - self.confined(ends)) <= slack).all():
            return self
        corners = np.concatenate([ends, self.bounds.T])
        bounds = np.stack([corners.min(axis=0), corners.max(axis=0)], axis=1)
        return FunctionField(self.cost, self.components, bounds)

    def confined(self, points: Array) -> Array:
        return points.clip(self.bounds[:, 0], self.bounds[:, 1])

    @cached_property
    def _table(self) -> GridField:
        return self._tabulated(TABLE_NODES[len(self.components) - 1], np.empty(0))

    def _tabulated(self, nodes: int, trailing: Array) -> GridField:
        """The cost over the leading components, with the others held at `trailing`."""
        bounds = self.bounds[:MOST_GRID_COMPONENTS]
        axes = [np.linspace(low, high, nodes) for low, high in bounds]
        grid = np.stack(np.meshgrid(*axes, indexing="ij", copy=False), axis=-1)
        points = grid.reshape(-1, len(bounds))
        costs = [
            self.reduced(np.hstack([chunk, np.tile(trailing, (len(chunk), 1))]))
            for chunk in np.split(points, range(POINTS_A_CALL, len(points), POINTS_A_CALL))
        ]
        table = np.concatenate(costs).reshape(grid.shape[:-1])
        return GridField(self.components[: len(bounds)], bounds, table)
