"""Fast marching: the least cost from one point to every cell of a grid, and the way back.

Two things make this march cheap. A cell's place in the queue comes from one neighbour alone.
That is late by an amount which changes slowly across the grid, so cells still leave the queue
after the neighbours that they depend on, and each is solved only once. And the queue is a row of
buckets, indexed by the leading bits of a float, which suits costs of any scale and contrast.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, kernel, lean

UNSEEN = 2**31 - 1
OCTAVES = 64  # of arrival times that the buckets tell apart
BUCKETS_A_CELL = 16  # at least, where the front has crossed the grid
SMOOTH = 0.3  # the largest change in cost, from cell to cell, that second order is used across


@dataclass(frozen=True, eq=False)
class Front:
    """The outcome of a march.

    Attributes:
        padded: The arrival times, in a border of infinities one cell wide.
        spacing: (n,) between cells.
    """

    padded: Array
    spacing: Array

    @property
    def times(self) -> Array:
        """The least cost of reaching each cell; infinite where the march did not go."""
        return self.padded[(slice(1, -1),) * self.padded.ndim]

    def descent(self, cell: Array) -> Array:
        """The cells (M, n) from `cell` (n,) down to the source, one axis at a time."""
        strides = _strides(self.padded)
        visited = _descend(self.padded.ravel(), strides, self.spacing, int((cell + 1) @ strides))
        return np.array(np.unravel_index(visited, self.padded.shape)).T - 1


def march(costs: Array, spacing: Array, source: Array, limit: float = math.inf) -> Front:
    """Solve the eikonal equation ‖∇T‖ = C, to second order where C is smooth.

    Args:
        costs: n axes of positive C.
        spacing: (n,) between cells.
        source: (n,) where T is zero, in cells. It may lie between them.
        limit: The front goes no further from a cell whose T is above this.
    """
    inside = (slice(1, -1),) * costs.ndim
    shape = tuple(count + 2 for count in costs.shape)
    padded, times = np.ones(shape, np.float32), np.full(shape, np.inf)
    buckets = np.zeros(shape, np.int32)
    buckets[inside] = UNSEEN
    # Only ratios of costs are held in single precision, so that no unit can overflow it.
    unit = float(costs.flat[0])
    np.multiply(costs, 1 / unit, out=padded[inside], casting="same_kind")
    strides, steps = _strides(padded), spacing * unit
    corners = (np.arange(2**costs.ndim)[:, None] >> np.arange(costs.ndim)) & 1
    near = np.where(corners, np.ceil(source), np.floor(source)).clip(0, np.array(costs.shape) - 1)
    seeds = (near.astype(np.int64) + 1) @ strides
    distances = np.sqrt(np.square((near - source) * steps).sum(axis=1))
    times.flat[seeds] = distances * padded.flat[seeds]
    bits = math.ceil(math.log2(BUCKETS_A_CELL * max(costs.shape)))
    first_step = float(steps.min() * padded.flat[seeds].min())
    heads = np.zeros(OCTAVES << bits, np.int32)
    # A cell can be queued from each side. Pages that are never touched cost nothing.
    entries = np.empty((2 * costs.ndim * costs.size + len(seeds) + 2, 2), np.int32)
    grid = (padded.ravel(), times.ravel(), buckets.ravel(), tuple(strides), tuple(steps))
    _march(*grid, seeds, float(limit), 52 - bits, first_step / 4, heads, entries)
    return Front(times, spacing)


def _strides(grid: Array) -> Array:
    return np.array(grid.strides) // grid.itemsize


@inline
def _arrival(
    costs: Array, times: Array, strides: tuple[int, ...], steps: tuple[float, ...], cell: int
) -> float:
    """The upwind solution at a cell, from those of its neighbours that are settled."""
    cost = costs[np.uint64(cell)]
    base = np.inf
    for stride in strides:
        base = min(base, times[np.uint64(cell - stride)], times[np.uint64(cell + stride)])
    ceiling = np.inf
    while True:
        # The sum over axes of weight · (T − base − known)² equals the squared cost.
        square = linear = constant = latest = 0.0
        for axis in range(len(strides)):
            stride = strides[axis]
            behind, ahead = times[np.uint64(cell - stride)], times[np.uint64(cell + stride)]
            near = min(behind, ahead) - base
            if near < ceiling:
                side = -stride if behind < ahead else stride
                rise = near + base - times[np.uint64(cell + 2 * side)]
                smooth = (
                    (rise >= 0)
                    & (rise < (1 + 2 * SMOOTH) * steps[axis] * cost)
                    & (abs(costs[np.uint64(cell + side)] - cost) < SMOOTH * cost)
                )
                weight = (2.25 if smooth else 1.0) * (1 / (steps[axis] * steps[axis]))
                known = near + (rise * (1 / 3) if smooth else 0.0)
                square += weight
                linear += weight * known
                constant += weight * known * known
                latest = max(latest, near)
        discriminant = linear * linear - square * (constant - np.float64(cost) * cost)
        time = (linear + math.sqrt(max(discriminant, 0.0))) / square
        if (discriminant >= 0 and time >= latest) or latest == 0:
            return base + max(time, 1e-15 * base)
        ceiling = latest  # that neighbour is not upwind after all


@lean
def _march(
    costs: Array,
    times: Array,
    buckets: Array,
    strides: tuple[int, ...],
    steps: tuple[float, ...],
    seeds: Array,
    limit: float,
    shift: int,
    earliest: float,
    heads: Array,
    entries: Array,
) -> None:
    """`buckets` holds each cell's place in the queue, or 0 once it is settled.

    A bucket is a linked list of `entries` (cell, next), from `heads`, that ends at entry 0.
    """
    origin = np.float64(earliest).view(np.int64) >> shift
    for entry in range(1, len(seeds) + 1):
        buckets[seeds[entry - 1]] = 1
        entries[entry, 0], entries[entry, 1] = seeds[entry - 1], entry - 1
    heads[1], used, spare = len(seeds), len(seeds), 0
    waiting, current = len(seeds), 0
    while waiting:
        # The last bucket takes whatever is later still, and so is emptied again and again.
        current = min(current + 1, len(heads) - 1)
        following, heads[current] = heads[current], 0
        while following:
            entry = following
            cell, following = entries[entry, 0], entries[entry, 1]
            entries[entry, 1], spare = spare, entry
            waiting -= 1
            if buckets[cell] == 0:
                continue
            buckets[cell] = 0
            if current > 1:
                times[cell] = _arrival(costs, times, strides, steps, cell)
            time = times[cell]
            if time > limit:
                continue
            for axis in range(len(strides)):
                for sign in range(-1, 2, 2):
                    neighbour = np.uint64(cell + sign * strides[axis])
                    key = np.float64(time + steps[axis] * costs[neighbour]).view(np.int64)
                    bucket = min(max(int((key >> shift) - origin), current + 1), len(heads) - 1)
                    if bucket < buckets[neighbour]:
                        if spare:
                            entry, spare = spare, entries[spare, 1]
                        else:
                            entry = used = used + 1
                        entries[entry, 0], entries[entry, 1] = neighbour, heads[bucket]
                        heads[bucket], buckets[neighbour] = entry, bucket
                        waiting += 1


@kernel
def _descend(times: Array, strides: Array, spacing: Array, cell: int) -> Array:
    """Follow the gradient as a line is drawn on pixels, so that no wall is cut diagonally."""
    visited = np.empty(len(times), np.int64)
    owed = np.zeros(len(strides))
    rates = np.zeros(len(strides))
    for count in range(len(times)):
        visited[count] = cell
        total = 0.0
        for axis in range(len(strides)):
            behind, ahead = times[cell - strides[axis]], times[cell + strides[axis]]
            drop = max(times[cell] - min(behind, ahead), 0.0) / spacing[axis] ** 2
            rates[axis] = -drop if behind < ahead else drop
            total += drop
        if total == 0:
            break
        chosen, most = 0, -np.inf
        for axis in range(len(strides)):
            owed[axis] += rates[axis] / total
            due = owed[axis] if rates[axis] > 0 else -owed[axis]
            if rates[axis] != 0 and due > most:
                chosen, most = axis, due
        sign = 1 if rates[chosen] > 0 else -1
        owed[chosen] -= sign
        cell += sign * strides[chosen]
    return visited[: count + 1]
