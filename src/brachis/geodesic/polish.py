"""Newton's method on a path, which takes out the error of the grid.

A path is a polyline of nodes (N + 1, d + 1): the d components, then the distance covered in the
cyclic directions. Each segment's cost involves its own two nodes only, so the Hessian is banded.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpbsv

from brachis.arrays import Array
from brachis.compiled.jit import kernel
from brachis.geodesic.field import CostField

MOST_STEPS = 40
MOST_MESHES = 6
MOST_PROBES = 256  # on a segment


class Route(NamedTuple):
    """A path's nodes (N + 1, d + 1), and the cost (N + 1,) of reaching each."""

    nodes: Array
    times: Array

    @property
    def cost(self) -> float:
        return float(self.times[-1])


def measured(field: CostField, nodes: Array, density: float = 2.0) -> Route:
    """The route through `nodes`, with `density` probes to each of the field's cells."""
    counts = _probe_counts(nodes, field.spacing, density)
    sums = np.add.reduceat(field.reduced(_probes(nodes, counts)), counts.cumsum() - counts)
    return Route(nodes, _cumulative(sums / counts * _lengths(nodes)))


def remeshed(route: Route, segments: int) -> Array:
    """New nodes on a route, spaced evenly in a blend of its length and its time."""
    distances = _cumulative(_lengths(route.nodes))
    progress = distances / distances[-1] + route.times / route.cost
    wanted = np.linspace(0, progress[-1], segments + 1)
    return np.stack([np.interp(wanted, progress, column) for column in route.nodes.T], axis=1)


def polish(field: CostField, route: Route, segments: int, tolerance: float) -> Route:
    """The cheapest route in the valley of the given one, to a relative `tolerance`."""
    for _ in range(MOST_MESHES):
        nodes, gain = _descend(field, remeshed(route, segments), tolerance)
        route = measured(field, nodes)
        if gain < 30 * tolerance:
            break
    return route


def _descend(field: CostField, nodes: Array, tolerance: float) -> tuple[Array, float]:
    """Damped Newton steps on one mesh: the new nodes, and the share of the cost saved."""
    counts = _probe_counts(nodes, field.spacing, 2.0)
    system = _expansion(nodes, counts, *field.derivatives(_probes(nodes, counts)))
    first_cost = system[0]
    damping, reach = 0.0, 1.0
    for _ in range(MOST_STEPS):
        cost, gradient, hessian, stiffness = system
        _, step, failed = dpbsv((hessian + damping * stiffness).T, gradient, lower=1)
        while failed and damping < 1e12:
            damping = max(4 * damping, 0.1)
            _, step, failed = dpbsv((hessian + damping * stiffness).T, gradient, lower=1)
        promised = 0.5 * float(step @ gradient)
        if failed or not promised * (1 + damping) > tolerance * cost:
            break
        while reach * promised > 1e-3 * tolerance * cost:
            trial = nodes.copy()
            trial[1:-1] -= reach * step.reshape(-1, nodes.shape[1])
            tried = _expansion(trial, counts, *field.derivatives(_probes(trial, counts)))
            if tried[0] < cost:
                nodes, system = trial, tried
                break
            reach /= 4
        else:
            break
        damping, reach = (damping / 4 if damping > 0.02 else 0.0), min(4 * reach, 1.0)
    return nodes, 1 - system[0] / first_cost


def _cumulative(pieces: Array) -> Array:
    sums = np.zeros(len(pieces) + 1)
    pieces.cumsum(out=sums[1:])
    return sums


def _lengths(nodes: Array) -> Array:
    return np.sqrt(np.square(nodes[1:] - nodes[:-1]).sum(axis=1))


def _probe_counts(nodes: Array, spacing: Array, density: float) -> Array:
    cells = (np.abs(nodes[1:, :-1] - nodes[:-1, :-1]) / spacing).max(axis=1)
    return np.minimum(density * cells + 1, density * MOST_PROBES).astype(np.int64)


@kernel
def _probes(nodes: Array, counts: Array) -> Array:
    """The points (sum(counts), d) of the midpoint rule on each segment."""
    total = 0
    for segment in range(len(counts)):
        total += counts[segment]
    points = np.empty((total, nodes.shape[1] - 1))
    probe = 0
    for segment in range(len(counts)):
        for index in range(counts[segment]):
            along = (index + 0.5) / counts[segment]
            for axis in range(points.shape[1]):
                first = nodes[segment, axis]
                points[probe, axis] = first + along * (nodes[segment + 1, axis] - first)
            probe += 1
    return points


@kernel
def _expansion(
    nodes: Array, counts: Array, values: Array, gradients: Array, hessians: Array
) -> tuple[float, Array, Array, Array]:
    """The cost, and its gradient and Hessian in the inner nodes; then the matrix for damping.

    A segment costs its length times its mean C. Sliding a node along the path changes nothing,
    so the Hessian of the length, (I − ttᵀ) / length, is taken as I / length. That term alone, a
    taut string's stiffness, is the damping. Entry [i, j] of a band is the matrix's [i + j, i].
    """
    size = nodes.shape[1]
    total = len(nodes) * size
    cost, gradient = 0.0, np.zeros(total)
    hessian, stiffness = np.zeros((total, 2 * size)), np.zeros((total, 2 * size))
    # The first and second derivatives of the mean C, and the first of the length, in both nodes.
    slope, bend, stretch = np.zeros(2 * size), np.zeros((2 * size, 2 * size)), np.zeros(2 * size)
    probe = 0
    for segment in range(len(counts)):
        squared = 1e-300
        for axis in range(size):
            move = nodes[segment + 1, axis] - nodes[segment, axis]
            stretch[axis], stretch[size + axis] = -move, move
            squared += move * move
        length, mean, share = math.sqrt(squared), 0.0, 1 / counts[segment]
        for index in range(counts[segment]):
            after = (index + 0.5) * share
            before = 1 - after
            mean += share * values[probe]
            for row in range(size - 1):
                slope[row] += share * before * gradients[probe, row]
                slope[size + row] += share * after * gradients[probe, row]
                for column in range(size - 1):
                    curvature = share * hessians[probe, row, column]
                    bend[row, column] += before * before * curvature
                    bend[row, size + column] += before * after * curvature
                    bend[size + row, size + column] += after * after * curvature
            probe += 1
        cost += mean * length
        first = segment * size
        for row in range(2 * size):
            gradient[first + row] += slope[row] * length + mean * stretch[row] / length
            for column in range(row, 2 * size):
                crossed = (slope[row] * stretch[column] + slope[column] * stretch[row]) / length
                taut = mean / length * ((column == row) - (column == row + size))
                hessian[first + row, column - row] += bend[row, column] * length + crossed + taut
                stiffness[first + row, column - row] += taut
                bend[row, column] = 0.0
            slope[row] = 0.0
    return cost, gradient[size:-size], hessian[size:-size], stiffness[size:-size]
