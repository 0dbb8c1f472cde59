"""RRT-Connect, for a first guess where local methods stall. It stays on the manifold.

In a tight place nineteen steps in twenty fail. So steps are drawn sixteen at a time, and one batch
of collision checks, a pose from each, rules out most of them.
"""

from __future__ import annotations

import math

import numpy as np

from brachis.arrays import Array
from brachis.collision.collide import SEARCHING, World, collide
from brachis.compiled.clock import Deadline, now
from brachis.compiled.jit import inner, integer, kernel
from brachis.compiled.lanes import WIDTH, load, minimum, spread, sqrt, store, where
from brachis.compiled.random import uniform, uniform_lanes
from brachis.solvers.edges import Edges, distance, step_toward, workspace
from brachis.solvers.forest import (
    GOAL_TREE,
    ROOM,
    ROUNDS,
    START_TREE,
    Forest,
    add_node,
    enlarged,
    handicap,
    is_full,
    joined,
    nearest_node,
    new_forest,
    packed_at,
)
from brachis.terms.residuals import Manifold

MOST_BRANCHES, PROJECTED_BRANCHES = 8, 3  # that a batch of steps may add
MOST_CONNECTING_STEPS = ROOM // MOST_BRANCHES
SAME_POSE = 1e-6
SHORTENING = 0.4  # of a node's steps, for a unit of its handicap
SMALLER_TREE = 0.97  # it is the one that is stuck, so it gets this share of the effort
SPARSE = 0.3  # the share of steps that move only some joints
ONWARD, SWERVE = 0.3, 0.7  # the share that go on as their branch went, and how far they turn off
PROBE = 0.8  # of a step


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
        if is_full(forest):
            forest = enlarged(forest)
        # Slices only pause the search, so their length does not change its result.
        path = grow(world, manifold, edges, ends, forest, state, most_rounds, deadline.slice())
        if len(path):
            return path
    return None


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
        square = spread(packed_at(forest, tree, node, size))
        for d in range(size):
            gap = load(steps, d) - packed_at(forest, tree, node, d)
            square = square + gap * gap
        nearer = square < least
        least, nearest = where(nearer, square, least), where(nearer, node, nearest)
    store(steps, size, nearest)
    for lane in range(WIDTH):
        node = int(steps[size, lane])
        parent = node if forest.parents[tree, node] < 0 else forest.parents[tree, node]
        for d in range(size + 1):
            origins[d, lane] = packed_at(forest, tree, node, d)
        for d in range(size if onward else 0):
            earlier[d, lane] = origins[d, lane] - packed_at(forest, tree, parent, d)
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
        add_node(forest, weights, min(index, GOAL_TREE), ends[index], -1)
    deadline = now() + seconds
    while counts[ROUNDS] < until and not is_full(forest) and now() < deadline:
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
                tip = add_node(forest, weights, tree, reached, tip)
            if tip == root:
                handicap(forest, tree, root)
                continue
            aim, stride = forest.nodes[tree, tip], edges.stride * (2 if manifold is None else 1)
            node = nearest_node(forest, weights, other, aim, weighted)
            for _ in range(MOST_CONNECTING_STEPS):
                origin = forest.nodes[other, node]
                if not step_toward(world, manifold, edges, origin, aim, stride, reached, work):
                    handicap(forest, other, node)
                    break
                node = add_node(forest, weights, other, reached, node)
                if distance(reached, aim) == 0:
                    sides = (tip, node) if tree == START_TREE else (node, tip)
                    return joined(forest, sides[0], sides[1])
            branches += 1
            if branches == (MOST_BRANCHES if manifold is None else PROJECTED_BRANCHES):
                break
    return np.empty((0, size))
