"""Kernels on a path's straight segments: meshing them, and their cost with its derivatives.

Nodes are (N + 1, d + 1): the d components, then the distance covered in the cyclic directions.
"""

from __future__ import annotations

import math

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, kernel

MOST_CELLS = 256  # that one segment is probed in
TURNING = 0.5  # its weight in spacing the nodes, against 1 for length and 1 for time
PINNING = 100.0  # the spring along the path, over the string's stiffness


@inline
def _length(nodes: Array, segment: int) -> float:
    squared = 1e-300
    for axis in range(nodes.shape[1]):
        squared += (nodes[segment + 1, axis] - nodes[segment, axis]) ** 2
    return math.sqrt(squared)


@kernel
def remeshed(nodes: Array, times: Array, segments: int) -> Array:
    """New nodes on a route, spaced evenly in a blend of its length, its time and its turning."""
    lengths, turns = np.zeros(len(nodes)), np.zeros(len(nodes))
    distance, turning = 0.0, 1.0
    for node in range(1, len(nodes)):
        lengths[node] = _length(nodes, node - 1)
        distance += lengths[node]
        if node > 1:
            squared = 0.0
            for axis in range(nodes.shape[1]):
                leaving = (nodes[node, axis] - nodes[node - 1, axis]) / lengths[node]
                arriving = (nodes[node - 1, axis] - nodes[node - 2, axis]) / lengths[node - 1]
                squared += (leaving - arriving) ** 2
            turns[node - 1] = math.sqrt(squared)
            turning += turns[node - 1]
    progress = np.zeros(len(nodes))
    for node in range(1, len(nodes)):
        bent = TURNING * (turns[node - 1] + turns[node]) / (2 * turning)
        waited = (times[node] - times[node - 1]) / times[-1]
        progress[node] = progress[node - 1] + lengths[node] / distance + waited + bent
    fresh = np.empty((segments + 1, nodes.shape[1]))
    old = 0
    for node in range(segments + 1):
        wanted = node / segments * progress[-1]
        while old < len(nodes) - 2 and progress[old + 1] <= wanted:
            old += 1
        width = progress[old + 1] - progress[old]
        along = (wanted - progress[old]) / width if width else 1.0
        for axis in range(nodes.shape[1]):
            fresh[node, axis] = (1 - along) * nodes[old, axis] + along * nodes[old + 1, axis]
    return fresh


@kernel
def probe_counts(nodes: Array, spacing: Array, density: float) -> Array:
    """How many probes (N,) give each segment `density` of them to a cell."""
    counts = np.zeros(len(nodes) - 1, np.int64)
    for segment in range(len(counts)):
        for axis in range(len(spacing)):
            cells = abs(nodes[segment + 1, axis] - nodes[segment, axis]) / spacing[axis]
            counts[segment] = max(counts[segment], int(density * min(cells, MOST_CELLS)) + 1)
    return counts


@kernel
def arrival_times(nodes: Array, counts: Array, values: Array) -> Array:
    """The cost (N + 1,) of reaching each node, from C at the probes."""
    times = np.zeros(len(nodes))
    probe = 0
    for segment in range(len(counts)):
        total = 0.0
        for _ in range(counts[segment]):
            total += values[probe]
            probe += 1
        times[segment + 1] = times[segment] + total / counts[segment] * _length(nodes, segment)
    return times


@kernel
def probes(nodes: Array, counts: Array) -> Array:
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
def expansion(
    nodes: Array, counts: Array, values: Array, gradients: Array, hessians: Array
) -> tuple[float, Array, Array, Array]:
    """The cost, and its gradient and Hessian in the inner nodes; then the matrix for damping.

    A segment costs its length times its mean C. Sliding a node along the path gains nothing but
    the quadrature's error, so a spring holds it back, and the Hessian of the length,
    (I − ttᵀ) / length, is taken as I / length. That term alone, a taut string's stiffness, is
    the damping. Entry [i, j] of a band is the matrix's [i + j, i].
    """
    size = nodes.shape[1]
    total = len(nodes) * size
    cost, gradient = 0.0, np.zeros(total)
    hessian, stiffness = np.zeros((total, 2 * size)), np.zeros((total, 2 * size))
    # The first and second derivatives of the mean C, and the first of the length, in both nodes.
    slope, bend, stretch = np.zeros(2 * size), np.zeros((2 * size, 2 * size)), np.zeros(2 * size)
    probe = 0
    for segment in range(len(counts)):
        for axis in range(size):
            move = nodes[segment + 1, axis] - nodes[segment, axis]
            stretch[axis], stretch[size + axis] = -move, move
        length, mean, share = _length(nodes, segment), 0.0, 1 / counts[segment]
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
    for node in range(1, len(counts)):
        squared = 1e-300
        for axis in range(size):
            stretch[axis] = nodes[node + 1, axis] - nodes[node - 1, axis]
            squared += stretch[axis] ** 2
        spring = PINNING * stiffness[node * size, 0] / squared
        for row in range(size):
            for column in range(row, size):
                hessian[node * size + row, column - row] += spring * stretch[row] * stretch[column]
    return cost, gradient[size:-size], hessian[size:-size], stiffness[size:-size]
