"""The interface of a cost that depends on a few directions of pose space."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, finite, numbers
from brachis.errors import InputError

MOST_COMPONENTS = 64  # Newton's steps take time as the cube of this
MOST_GRID_COMPONENTS = 3  # a table of more would not fit in memory
GAUSS = 0.5 + np.array([-1, 1]) / np.sqrt(12)
MOST_PIECES = 32  # that one step's integral is cut into
SEGMENTS = 32  # of a path through a learned cost, which is smooth
FINE_SEGMENTS = 192  # for a finely tabulated field, in which the cost may jump

Derivatives: TypeAlias = tuple[Array, Array, Array]


class CostField(ABC):
    """The cost C of moving a unit length, which is one over the speed.

    C depends on a pose x (D,) only through its point p = components · x (d,).

    Attributes:
        components: (d, D) orthonormal rows.
        spacing: (d,) how finely an integral of C must sample each component.
        segments: How many straight pieces a path needs to follow C's detail.
    """

    components: Array
    spacing: Array
    segments: int

    @abstractmethod
    def reduced(self, points: Array) -> Array:
        """C (N,) at points (N, d)."""

    @abstractmethod
    def derivatives(self, points: Array) -> Derivatives:
        """C (N,), its gradient (N, d) and its Hessian (N, d, d) at points (N, d)."""

    @abstractmethod
    def guide(self, ends: Array) -> SearchableField:
        """A smooth table of C in the leading components, to search between `ends` (2, d)."""

    @abstractmethod
    def arrays(self) -> dict[str, Array]:
        """Everything about the field, for saving."""

    def covering(self, ends: Array) -> CostField:
        """This field, made to reach the points `ends` (N, d)."""
        return self

    def confined(self, points: Array) -> Array:
        """Points (N, d), moved to the nearest place where a path may go."""
        return points

    def at(self, poses: ArrayLike) -> Array:
        """C (...) at poses (..., D)."""
        points = self._projected(poses)
        flat = points.reshape(-1, len(self.components))
        return self.covering(flat).reduced(flat).reshape(points.shape[:-1])

    def along(self, poses: ArrayLike) -> Array:
        """The integral of C (...) along polylines (..., T, D)."""
        return self.steps(poses).sum(axis=-1)

    def steps(self, poses: ArrayLike) -> Array:
        """That integral over each step (..., T − 1), by the two-point Gauss rule.

        A single polyline's steps are first cut into pieces as fine as the field's detail.
        Where a polyline strays out of a known cost's bounds, C is taken from the nearest bound.
        """
        poses = numbers(poses, "poses")
        points, moves = self._projected(poses), np.diff(poses, axis=-2)
        shifts, pieces = np.diff(points, axis=-2), 1
        if shifts.size and shifts.size == shifts.shape[-1] * shifts.shape[-2]:
            pieces = int(min((np.abs(shifts) / self.spacing).max() + 1, MOST_PIECES))
        along = (np.arange(pieces)[:, None] + GAUSS).ravel() / pieces
        probes = points[..., :-1, :] + np.multiply.outer(along, shifts)
        field = self.covering(points[..., [0, -1], :].reshape(-1, len(self.components)))
        costs = field.reduced(probes.reshape(-1, len(self.components)))
        costs = costs.reshape(probes.shape[:-1]).mean(axis=0)
        return costs * np.sqrt(np.einsum("...i,...i->...", moves, moves))

    def _projected(self, poses: ArrayLike) -> Array:
        array, size = numbers(poses, "poses"), self.components.shape[1]
        if array.shape[-1:] != (size,):
            raise InputError(f"Poses must have {size} coordinates, but have shape {array.shape}.")
        points = array @ self.components.T
        if not np.isfinite(points).all():
            finite(array, "poses", array.shape)
        return points


class SearchableField(CostField):
    """A field in so few components that a grid can be laid over it.

    Attributes:
        bounds: (d, 2), beyond which C does not change.
        least: The lowest C anywhere.
        search_cells: How many cells a search of it may use.
    """

    bounds: Array
    least: float
    search_cells: int

    @abstractmethod
    def averaged(self, corner: Array, spacing: Array, shape: Array) -> Array:
        """The mean of C over each cell of a grid, so that no thin wall is skipped."""

    def guide(self, ends: Array) -> SearchableField:
        return self


def orthonormal(components: ArrayLike) -> Array:
    """`components` as a (d, D) array, once it is known to have orthonormal rows."""
    rows = finite(np.atleast_2d(numbers(components, "components")), "components", (None, None))
    if not 1 <= len(rows) <= MOST_COMPONENTS:
        raise InputError(f"There must be 1 to {MOST_COMPONENTS} components, not {len(rows)}.")
    error = np.abs(rows @ rows.T - np.eye(len(rows))).max()
    if error > 1e-5:
        raise InputError(
            f"components must be (d, D) with orthonormal rows, but these {rows.shape} are off by "
            f"{error:.2g}. Scale each row to length 1, or use numpy.linalg.qr."
        )
    if error > 1e-12:  # typed with a few digits, or stored in single precision
        left, _, right = np.linalg.svd(rows, full_matrices=False)
        return np.ascontiguousarray(left @ right)
    return rows
