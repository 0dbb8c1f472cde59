"""RRT-Connect, for a first guess where local methods stall. It stays on the manifold."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.collision.collide import World
from brachis.collision.sweeps import edge_is_proven
from brachis.compiled.borrowed import borrowed
from brachis.compiled.clock import Deadline, TimeUpError
from brachis.compiled.jit import inline, integer, kernel
from brachis.compiled.lanes import WIDTH, first_lane, load, lowest, spread, store, where
from brachis.compiled.random import uniform
from brachis.solvers.edges import Edges, distance, step_toward, workspace
from brachis.terms.residuals import Manifold

FIRST_CAPACITY = 512
SLICE_SECONDS = 0.001
MOST_CONNECTING_STEPS = 96
SAME_POSE = 1e-6
HANDICAP = 0.03  # added to a node's squared distance for each failure, so that dead ends give way
SMALLER_TREE = 0.97  # it is the one that is stuck, so it gets this share of the effort
SPARSE = 0.6  # the share of steps that move only some joints, which helps most in tight places
START_TREE, GOAL_TREE, ROUNDS = range(3)


@borrowed
class Forest(NamedTuple):
    """A tree from the start and one from the goals. Each array's first axis picks the tree.

    `packed` serves the nearest search. For each block of nodes, it has a row of lanes for each
    weighted coordinate, then one for the handicaps of nodes from which steps have failed.
    """

    nodes: Array  # (2, N, D)
    packed: Array  # (2, N / WIDTH · (D + 1), WIDTH)
    parents: Array  # (2, N), -1 at a root
    counts: Array  # the nodes in each tree, then the rounds that have been run


def search(
    world: World,
    manifold: Manifold | None,
    edges: Edges,
    ends: Array,
    state: Array,
    deadline: Deadline,
    most_rounds: int,
) -> Array | None:
    """A polyline (N, D) from `ends[0]` to any other of `ends`, unless the rounds run out."""
    if math.dist(ends[0].tolist(), ends[1].tolist()) < SAME_POSE:
        return ends[:2]
    size, capacity = ends.shape[1], FIRST_CAPACITY + len(ends) // WIDTH * WIDTH
    forest = Forest(
        np.empty((2, capacity, size)),
        np.empty((2, capacity // WIDTH * (size + 1), WIDTH), np.float32),
        np.empty((2, capacity), np.int64),
        np.zeros(3, np.int64),
    )
    cheap = manifold is None and not edges.proven and len(world.model.spheres) * size < 5000
    rounds = (32 if world.exact else 1024) if cheap else 4
    while forest.counts[ROUNDS] < most_rounds:
        if (left := deadline.left()) <= 0:
            raise TimeUpError
        # Slices only pause the search, so their length does not change its result.
        until = int(min(forest.counts[ROUNDS] + rounds, most_rounds))
        if len(path := _grow(world, manifold, edges, ends, forest, state, until)):
            return path
        if forest.counts[ROUNDS] < until:
            forest = _enlarged(forest)
        else:
            rounds = max(1, int(rounds * min(3, SLICE_SECONDS / (left - deadline.left() + 1e-9))))
    return None


def _enlarged(forest: Forest) -> Forest:
    nodes, packed, parents = (np.concatenate([part, part], axis=1) for part in forest[:3])
    return Forest(nodes, packed, parents, forest.counts)


@inline
def _add(forest: Forest, weights: Array, tree: int, pose: Array, parent: int) -> int:
    node, size, packed = forest.counts[tree], len(pose), forest.packed[tree]
    row, lane = node // WIDTH * (size + 1), node % WIDTH
    for d in range(size + 1 if lane == 0 else 0):
        store(packed, row + d, spread(np.inf if d == size else 0.0))
    for d in range(size):
        forest.nodes[tree, node, d] = pose[d]
        packed[row + d, lane] = (pose[d] - forest.nodes[START_TREE, 0, d]) * weights[d]
    packed[row + size, lane], forest.parents[tree, node] = 0.0, parent
    forest.counts[tree] += 1
    return node


@inline
def _nearest(forest: Forest, weights: Array, tree: int, pose: Array, weighted: Array) -> int:
    size, packed = len(pose), forest.packed[tree]
    for d in range(size):
        weighted[d] = (pose[d] - forest.nodes[START_TREE, 0, d]) * weights[d]
    least, blocks = spread(np.inf), spread(0.0)
    for block in range(-(-forest.counts[tree] // WIDTH)):
        square = load(packed, block * (size + 1) + size)
        for d in range(size):
            gap = load(packed, block * (size + 1) + d) - weighted[d]
            square = square + gap * gap
        nearer = square < least
        least, blocks = where(nearer, square, least), where(nearer, block, blocks)
    lane = first_lane(~(spread(lowest(least)) < least))
    return int(lowest(where(1 << lane, blocks, np.inf))) * WIDTH + lane


@kernel
def _joined(forest: Forest, start_side: int, goal_side: int) -> Array:
    """The polyline through two nodes that coincide."""
    depths = np.empty(2, np.int64)
    tips = (start_side, forest.parents[GOAL_TREE, goal_side])
    if tips[1] < 0:
        tips = (forest.parents[START_TREE, start_side], goal_side)
    for tree in range(2):
        node, depths[tree] = tips[tree], 0
        while node >= 0:
            depths[tree], node = depths[tree] + 1, forest.parents[tree, node]
    path = np.empty((depths[0] + depths[1], forest.nodes.shape[2]))
    for tree in range(2):
        node = tips[tree]
        for depth in range(depths[tree]):
            row = depths[0] + depth if tree == GOAL_TREE else depths[0] - 1 - depth
            for d in range(path.shape[1]):
                path[row, d] = forest.nodes[tree, node, d]
            node = forest.parents[tree, node]
    return path


@kernel
def _grow(
    world: World,
    manifold: Manifold | None,
    edges: Edges,
    ends: Array,
    forest: Forest,
    state: Array,
    until: int,
) -> Array:
    """Run up to round `until`, or until the forest is full. Returns the path, or no rows."""
    size = forest.nodes.shape[2]
    sample, reached, weighted = np.empty(size), np.empty(size), np.empty(size, np.float32)
    work, weights = workspace(manifold), edges.weights
    for index in range(len(ends) if forest.counts[START_TREE] == 0 else 0):
        _add(forest, weights, min(index, GOAL_TREE), ends[index], -1)
    room = forest.nodes.shape[1] - MOST_CONNECTING_STEPS
    while forest.counts[ROUNDS] < until and max(forest.counts[0], forest.counts[1]) < room:
        forest.counts[ROUNDS] += 1
        smaller = integer(forest.counts[GOAL_TREE] <= forest.counts[START_TREE])
        tree = smaller if uniform(state) < SMALLER_TREE else 1 - smaller
        for d in range(size):
            sample[d] = edges.lower[d] + uniform(state) * (edges.upper[d] - edges.lower[d])
        node = _nearest(forest, weights, tree, sample, weighted)
        origin = forest.nodes[tree, node]
        if manifold is None and uniform(state) < SPARSE:
            still = 0.8 * uniform(state)
            for d in range(size):
                sample[d] = origin[d] if uniform(state) < still else sample[d]
        free = step_toward(world, manifold, edges, origin, sample, edges.stride, reached, work)
        if not free or (edges.proven and not edge_is_proven(world, origin, reached)):
            forest.packed[tree, node // WIDTH * (size + 1) + size, node % WIDTH] += HANDICAP
            continue
        tip = _add(forest, weights, tree, reached, node)
        target, other = forest.nodes[tree, tip], 1 - tree
        node = _nearest(forest, weights, other, target, weighted)
        stride = edges.stride * (2 if manifold is None else 1)
        for _ in range(MOST_CONNECTING_STEPS):
            origin = forest.nodes[other, node]
            free = step_toward(world, manifold, edges, origin, target, stride, reached, work)
            if not free or (edges.proven and not edge_is_proven(world, origin, reached)):
                break
            node = _add(forest, weights, other, reached, node)
            if distance(reached, target) == 0:
                sides = (tip, node) if tree == START_TREE else (node, tip)
                return _joined(forest, sides[0], sides[1])
    return np.empty((0, size))
