"""RRT-Connect, for a first guess where local methods stall. It stays on the manifold."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.compiled.jit import inline, kernel
from brachis.compiled.lanes import WIDTH, first_lane, load, lowest, spread, where
from brachis.compiled.random import uniform
from brachis.constraints.residuals import Manifold
from brachis.optimize.edges import Edges, distance, step_toward, workspace
from brachis.world.collision import World

FIRST_CAPACITY = 512
SLICE_SECONDS = 0.002
UNUSED = 1e18
START_TREE, GOAL_TREE = 0, 1


class Forest(NamedTuple):
    """A tree from the start and one from the goals. Each array's first axis picks the tree."""

    nodes: Array  # (2, N, D)
    packed: Array  # (2, N / WIDTH · D, WIDTH), the same less the start, for the nearest search
    parents: Array  # (2, N), -1 at a root
    radii: Array  # (2, N), how far away a sample may be and still be tried from a node
    counts: Array  # (2,)


def search(
    world: World,
    manifold: Manifold | None,
    edges: Edges,
    ends: Array,
    state: Array,
    deadline: Deadline,
    most_rounds: float,
) -> Array | None:
    """A polyline (N, D) from `ends[0]` to any other of `ends`, or None if time or rounds run out."""
    forest = _plant(ends, FIRST_CAPACITY + len(ends) // WIDTH * WIDTH)
    rounds = 256 if manifold is None and ends.shape[1] < 32 else 4
    while (left := deadline.left()) > 0 and most_rounds > 0:
        # Slices only pause the search, so their length does not change its result.
        path, done = _grow(world, manifold, edges, forest, state, int(min(rounds, most_rounds)))
        if len(path):
            return path
        most_rounds -= done
        if done < rounds:
            forest = _enlarged(forest)
        else:
            rounds = max(1, int(rounds * min(4, SLICE_SECONDS / (left - deadline.left() + 1e-9))))
    return None


def _enlarged(forest: Forest) -> Forest:
    nodes, packed, parents, radii = (np.concatenate([part, part], axis=1) for part in forest[:4])
    return Forest(nodes, packed, parents, radii, forest.counts)


@kernel
def _plant(ends: Array, capacity: int) -> Forest:
    size = ends.shape[1]
    forest = Forest(
        np.empty((2, capacity, size)),
        np.empty((2, capacity // WIDTH * size, WIDTH), np.float32),
        np.empty((2, capacity), np.int64),
        np.empty((2, capacity)),
        np.zeros(2, np.int64),
    )
    for index in range(len(ends)):
        _add(forest, min(index, GOAL_TREE), ends[index], -1)
    return forest


@inline
def _add(forest: Forest, tree: int, pose: Array, parent: int) -> int:
    node, size = forest.counts[tree], len(pose)
    block, lane = node // WIDTH, node % WIDTH
    for d in range(size):
        forest.nodes[tree, node, d] = pose[d]
        for later in range(lane, WIDTH if lane == 0 else lane):
            forest.packed[tree, block * size + d, later] = UNUSED
        forest.packed[tree, block * size + d, lane] = pose[d] - forest.nodes[START_TREE, 0, d]
    forest.parents[tree, node], forest.radii[tree, node] = parent, np.inf
    forest.counts[tree] += 1
    return node


@inline
def _nearest(forest: Forest, tree: int, pose: Array, relative: Array) -> int:
    size, packed = len(pose), forest.packed[tree]
    for d in range(size):
        relative[d] = pose[d] - forest.nodes[START_TREE, 0, d]
    least, blocks = spread(np.inf), spread(0.0)
    for block in range(-(-forest.counts[tree] // WIDTH)):
        square = spread(0.0)
        for d in range(size):
            gap = load(packed, block * size + d) - relative[d]
            square = square + gap * gap
        nearer = square < least
        least, blocks = where(nearer, square, least), where(nearer, block, blocks)
    lane = first_lane(~(spread(lowest(least)) < least))
    return int(lowest(where(1 << lane, blocks, np.inf))) * WIDTH + lane


@kernel
def _joined(forest: Forest, start_side: int, goal_side: int) -> Array:
    """The polyline through two nodes that coincide."""
    depths = np.zeros(2, np.int64)
    tips = (start_side, forest.parents[GOAL_TREE, goal_side])
    if tips[1] < 0:
        tips = (forest.parents[START_TREE, start_side], goal_side)
    for tree in range(2):
        node = tips[tree]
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


MOST_CONNECTING_STEPS = 96


@kernel
def _grow(
    world: World, manifold: Manifold | None, edges: Edges, forest: Forest, state: Array, rounds: int
) -> tuple[Array, int]:
    """Run some rounds, or until the forest is full. Returns the path, if any, and the rounds run."""
    size = forest.nodes.shape[2]
    sample, reached, relative = np.empty(size), np.empty(size), np.empty(size, np.float32)
    work = workspace(manifold)
    for done in range(rounds):
        if max(forest.counts[0], forest.counts[1]) + MOST_CONNECTING_STEPS >= len(forest.nodes[0]):
            return np.empty((0, size)), done
        # The smaller tree is the one that is stuck, so it gets most of the effort.
        smaller = np.int64(forest.counts[GOAL_TREE] <= forest.counts[START_TREE])
        tree = smaller if uniform(state) < edges.tune[0] else 1 - smaller
        for d in range(size):
            sample[d] = edges.lower[d] + uniform(state) * (edges.upper[d] - edges.lower[d])
        if uniform(state) < edges.tune[1]:
            node = int(uniform(state) * forest.counts[tree])
        else:
            node = _nearest(forest, tree, sample, relative)
        origin = forest.nodes[tree, node]
        stride = edges.stride * edges.tune[2] ** uniform(state)
        if not step_toward(world, manifold, edges, origin, sample, stride, reached, work):
            continue
        tip = _add(forest, tree, reached, node)
        target, other = forest.nodes[tree, tip], 1 - tree
        node = _nearest(forest, other, target, relative)
        for _ in range(MOST_CONNECTING_STEPS):
            origin = forest.nodes[other, node]
            if not step_toward(
                world, manifold, edges, origin, target, edges.stride * edges.tune[3], reached, work
            ):
                break
            node = _add(forest, other, reached, node)
            if distance(reached, target) == 0:
                sides = (tip, node) if tree == START_TREE else (node, tip)
                return _joined(forest, sides[0], sides[1]), done
    return np.empty((0, size)), rounds
