"""RRT-Connect, for a first guess where local methods stall. It stays on the manifold.

In a tight place nineteen steps in twenty fail. So steps are drawn sixteen at a time, and one batch
of collision checks, a pose from each, rules out most of them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.collision.collide import SEARCHING, World, collide
from brachis.compiled.borrowed import borrowed
from brachis.compiled.clock import Deadline, now
from brachis.compiled.jit import inline, inner, integer, kernel, lean
from brachis.compiled.lanes import (
    WIDTH,
    first_lane,
    load,
    lowest,
    minimum,
    spread,
    sqrt,
    store,
    where,
)
from brachis.compiled.random import uniform, uniform_lanes
from brachis.solvers.edges import Edges, distance, step_toward, workspace
from brachis.terms.residuals import Manifold

FIRST_CAPACITY = 256
MOST_CONNECTING_STEPS = 32
MOST_BRANCHES, PROJECTED_BRANCHES = 8, 3  # that a batch of steps may add
ROOM = MOST_BRANCHES * MOST_CONNECTING_STEPS  # for the nodes that a batch may add to a tree
SAME_POSE = 1e-6
# Each failure adds to a node's squared distance, so dead ends give way, and shortens its steps.
HANDICAP, SHORTENING = 0.07, 0.4
SMALLER_TREE = 0.97  # it is the one that is stuck, so it gets this share of the effort
SPARSE = 0.3  # the share of steps that move only some joints
ONWARD, SWERVE = 0.3, 0.7  # the share that go on as their branch went, and how far they turn off
PROBE = 0.8  # of a step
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
    forest = new_forest(*ends.shape)
    while forest.counts[ROUNDS] < most_rounds:
        if _is_full(forest):
            forest = _enlarged(forest)
        # Slices only pause the search, so their length does not change its result.
        path = grow(world, manifold, edges, ends, forest, state, most_rounds, deadline.slice())
        if len(path):
            return path
    return None


def new_forest(ends: int, size: int, capacity: int = FIRST_CAPACITY) -> Forest:
    capacity += ROOM + ends // WIDTH * WIDTH
    return Forest(
        np.empty((2, capacity, size)),
        np.empty((2, capacity // WIDTH * (size + 1), WIDTH), np.float32),
        np.empty((2, capacity), np.int64),
        np.zeros(3, np.int64),
    )


def _enlarged(forest: Forest) -> Forest:
    nodes, packed, parents = (np.concatenate([part, part], axis=1) for part in forest[:3])
    return Forest(nodes, packed, parents, forest.counts)


@lean
def _is_full(forest: Forest) -> bool:
    return max(forest.counts[START_TREE], forest.counts[GOAL_TREE]) >= forest.nodes.shape[1] - ROOM


@inner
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


@inline
def _packed(forest: Forest, tree: int, node: int, d: int) -> float:
    return forest.packed[tree, node // WIDTH * (forest.nodes.shape[2] + 1) + d, node % WIDTH]


@inline
def _handicap(forest: Forest, tree: int, node: int) -> None:
    size = forest.nodes.shape[2]
    forest.packed[tree, node // WIDTH * (size + 1) + size, node % WIDTH] += HANDICAP


@inner
def _draw(forest: Forest, tree: int, edges: Edges, state: Array, batch: Array) -> None:
    """Fill `batch` (3, D + 1, WIDTH) with a step in each lane, in weighted coordinates.

    Its parts are the steps, then the nodes that they leave; where those are, then their handicaps;
    and the steps that led to them.
    """
    steps, origins, earlier = batch[0], batch[1], batch[2]
    size, start, onward = len(edges.weights), forest.nodes[START_TREE, 0], uniform(state) < ONWARD
    for d in range(size):
        low, high = edges.lower[d] - start[d], edges.upper[d] - start[d]
        store(steps, d, (uniform_lanes(state) * (high - low) + low) * edges.weights[d])
    least, nearest = spread(np.inf), spread(0.0)
    for node in range(forest.counts[tree]):
        square = spread(_packed(forest, tree, node, size))
        for d in range(size):
            gap = load(steps, d) - _packed(forest, tree, node, d)
            square = square + gap * gap
        nearer = square < least
        least, nearest = where(nearer, square, least), where(nearer, node, nearest)
    store(steps, size, nearest)
    for lane in range(WIDTH):
        node = int(steps[size, lane])
        parent = node if forest.parents[tree, node] < 0 else forest.parents[tree, node]
        for d in range(size + 1):
            origins[d, lane] = _packed(forest, tree, node, d)
        for d in range(size if onward else 0):
            earlier[d, lane] = origins[d, lane] - _packed(forest, tree, parent, d)
    still = where(uniform_lanes(state) < SPARSE, uniform_lanes(state) * 0.8, 0.0)
    stride = edges.stride / (load(origins, size) * SHORTENING + 1.0)
    for d in range(size):
        store(steps, d, where(uniform_lanes(state) < still, 0.0, load(steps, d) - load(origins, d)))
    for turn in range(1 + onward):
        square = spread(1e-30)
        for d in range(size):
            if turn:
                store(steps, d, load(steps, d) * SWERVE + load(earlier, d))
            square = square + load(steps, d) * load(steps, d)
        share = minimum(stride / sqrt(square), 2.0 if turn else 1.0)
        for d in range(size):
            store(steps, d, load(steps, d) * share)


@inner
def _blocked(world: World, start: Array, weights: Array, batch: Array) -> int:
    """The lanes whose step collides at its `PROBE`."""
    for d in range(len(start)):
        probe = load(batch[1], d) + load(batch[0], d) * PROBE
        store(world.scratch.poses, d, probe * (1 / weights[d]) + (start[d] - world.shift[d]))
    return collide(world, 0.0, SEARCHING)[0]


@kernel
def grow(
    world: World,
    manifold: Manifold | None,
    edges: Edges,
    ends: Array,
    forest: Forest,
    state: Array,
    until: int,
    seconds: float,
) -> Array:
    """The path; or no rows by round `until`, after `seconds`, or once the forest is full."""
    size, counts, weights = forest.nodes.shape[2], forest.counts, edges.weights
    target, reached, weighted = np.empty(size), np.empty(size), np.empty(size, np.float32)
    work, batch = workspace(manifold), np.empty((3, size + 1, WIDTH), np.float32)
    for index in range(len(ends) if counts[START_TREE] == 0 else 0):
        _add(forest, weights, min(index, GOAL_TREE), ends[index], -1)
    deadline = now() + seconds
    while counts[ROUNDS] < until and not _is_full(forest) and now() < deadline:
        counts[ROUNDS] += WIDTH
        smaller = integer(counts[GOAL_TREE] <= counts[START_TREE])
        tree = smaller if uniform(state) < SMALLER_TREE else 1 - smaller
        _draw(forest, tree, edges, state, batch)
        blocked = _blocked(world, ends[0], weights, batch)
        branches, other = 0, 1 - tree
        for lane in range(WIDTH):
            root = tip = int(batch[0, size, lane])
            for _ in range(0 if blocked >> lane & 1 else 2):  # a step that was free is repeated
                origin = forest.nodes[tree, tip]
                for d in range(size):
                    moved = origin[d] + batch[0, d, lane] / weights[d]
                    target[d] = min(max(moved, edges.lower[d]), edges.upper[d])
                if not step_toward(world, manifold, edges, origin, target, np.inf, reached, work):
                    break
                tip = _add(forest, weights, tree, reached, tip)
            if tip == root:
                _handicap(forest, tree, root)
                continue
            aim, stride = forest.nodes[tree, tip], edges.stride * (2 if manifold is None else 1)
            node = _nearest(forest, weights, other, aim, weighted)
            for _ in range(MOST_CONNECTING_STEPS):
                origin = forest.nodes[other, node]
                if not step_toward(world, manifold, edges, origin, aim, stride, reached, work):
                    _handicap(forest, other, node)
                    break
                node = _add(forest, weights, other, reached, node)
                if distance(reached, aim) == 0:
                    sides = (tip, node) if tree == START_TREE else (node, tip)
                    return _joined(forest, sides[0], sides[1])
            branches += 1
            if branches == (MOST_BRANCHES if manifold is None else PROJECTED_BRANCHES):
                break
    return np.empty((0, size))
