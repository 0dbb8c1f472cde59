"""The two trees of a search, laid out so that nearest nodes are found in lanes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.borrowed import borrowed
from brachis.compiled.jit import inline, inner, kernel, lean
from brachis.compiled.lanes import (
    WIDTH,
    first_lane,
    load,
    lowest,
    spread,
    store,
    where,
)

FIRST_CAPACITY, ROOM = (
    256,
    256,
)  # nodes in a tree; and more, for what a batch of steps may add
HANDICAP = 0.07  # added to a node's squared distance for each failure, so that dead ends give way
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


def new_forest(ends: int, size: int, capacity: int = FIRST_CAPACITY) -> Forest:
    capacity += ROOM + ends // WIDTH * WIDTH
    return Forest(
        np.empty((2, capacity, size)),
        np.empty((2, capacity // WIDTH * (size + 1), WIDTH), np.float32),
        np.empty((2, capacity), np.int64),
        np.zeros(3, np.int64),
    )


def enlarged(forest: Forest) -> Forest:
    nodes, packed, parents = (np.concatenate([part, part], axis=1) for part in forest[:3])
    return Forest(nodes, packed, parents, forest.counts)


@lean
def is_full(forest: Forest) -> bool:
    return max(forest.counts[START_TREE], forest.counts[GOAL_TREE]) >= forest.nodes.shape[1] - ROOM


@inner
def add_node(forest: Forest, weights: Array, tree: int, pose: Array, parent: int) -> int:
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
def nearest_node(forest: Forest, weights: Array, tree: int, pose: Array, weighted: Array) -> int:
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
def joined(forest: Forest, start_side: int, goal_side: int) -> Array:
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


@inline
def packed_at(forest: Forest, tree: int, node: int, d: int) -> float:
    return forest.packed[tree, node // WIDTH * (forest.nodes.shape[2] + 1) + d, node % WIDTH]


@inline
def handicap(forest: Forest, tree: int, node: int) -> None:
    size = forest.nodes.shape[2]
    forest.packed[tree, node // WIDTH * (size + 1) + size, node % WIDTH] += HANDICAP
