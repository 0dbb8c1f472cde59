"""The least-cost chain of snippets along a route, by dynamic programming.

The cost of a snippet does not depend on where it is played or which way it faces, only on how its
own move differs from the route's. So a state is a distance along the route and a snippet, and
nothing more. At each distance, only the cheapest state of each cell of alike poses is kept.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, kernel
from brachis.learning.travel.graph import CELLS, SNIPPET, Graph
from brachis.learning.travel.signals import RATE

PITCH = 0.03  # statures between the marks of a route, at most
SHORTEST, LONGEST = 0.3, 1.3  # shares of its own length that a snippet may be made to cover
# What costs 1: a stride that is stretched or cut by a share, a sidestep by a share of the stride,
# and a turn in radians that a snippet of a full stride does not make by itself.
STRETCH, CUT, SIDESTEP, SWERVE, FULL_STRIDE = 0.12, 0.25, 0.2, 0.2, 0.15
LAG = 0.35  # seconds off schedule that cost 1 in each snippet
LATE = 0.04  # of the duration: the same at the goal, where the clock must make it up
TREAD = 0.025  # statures into the ground that is barred to feet, likewise
STOOP = 0.15  # statures by which the head is too high, likewise
FEWEST = 3  # snippets of a chain whose end is free, so that both ends have time to settle
BEAM = 60.0  # states that cost this much more than the best at their distance are dropped


class Course(NamedTuple):
    """A route at B + 1 marks, `pitch` apart.

    Attributes:
        places, headings: (B + 1,).
        barred: (B + 1,), how far each mark is inside ground where no foot may be put down.
        ceiling: (B + 1,), the height that is free.
        schedule: (B + 1,) seconds at which to pass each, or NaN.
        fewest: Snippets that it takes, however short it is.
    """

    pitch: float
    places: Array
    headings: Array
    barred: Array
    ceiling: Array
    schedule: Array
    fewest: int


class Chain(NamedTuple):
    """Snippets (K,), the marks (K + 1,) that they run between, and their cost."""

    nodes: Array
    marks: Array
    cost: float


def cheapest(
    graph: Graph,
    course: Course,
    entering: Array,
    playing: Array,
    leaving: Array,
    free: bool = False,
) -> Chain | None:
    """The costs (N,) are of beginning with a snippet, of playing it, and of ending with it.

    If the end is `free`, the chain stops at whichever mark is cheapest.
    """
    given = (each.astype(np.float32) for each in (entering, playing))
    costs, nodes, origins, counts = _advance(
        graph.nodes, graph.successors, graph.costs, course, *given
    )
    totals = costs + leaving[nodes]
    if np.isfinite(seconds := course.schedule[-1]):
        totals += ((counts * SNIPPET / RATE - seconds) / (LATE * seconds + 0.05)) ** 2
    totals[: 1 if free else -1] = np.inf
    totals[free & (counts < FEWEST)] = np.inf
    mark, cell = divmod(int(totals.argmin()), CELLS)
    if not np.isfinite(cost := float(totals[mark, cell])):
        return None
    found, marks = [], [mark]
    while mark:
        found.append(nodes[mark, cell])
        mark, cell = divmod(origins[mark, cell], CELLS)
        marks.append(mark)
    return Chain(np.array(found[::-1]), np.array(marks[::-1]), cost)


@inline
def _treading(course: Course, prints: Array, mark: int, stretch: float) -> float:
    cost, last = 0.0, len(course.barred) - 1
    for slot in range(3):
        for side in range(2):
            if prints[slot, side] == prints[slot, side]:
                at = mark + int(prints[slot, side] * stretch / course.pitch + 1000.5) - 1000
                cost += (course.barred[min(max(at, 0), last)] / TREAD) ** 2
    return cost / 3


@kernel
def _advance(
    nodes: Array, successors: Array, cuts: Array, course: Course, entering: Array, playing: Array
) -> tuple[Array, Array, Array, Array]:
    """For each mark and cell: the least cost, its last snippet, whence, and after how many."""
    marks, pitch = len(course.places), course.pitch
    costs, lasts = np.full((marks, CELLS), np.inf), np.zeros((marks, CELLS), np.int64)
    origins, counts = np.zeros((marks, CELLS), np.int64), np.zeros((marks, CELLS), np.int64)
    offers, sources = entering.copy(), np.zeros(len(nodes), np.int64)
    offered, count = np.arange(len(nodes)), len(nodes)
    reach, hindered = 2, False
    for node in nodes:
        reach = max(reach, int(LONGEST * node["length"] / pitch) + 2)
    for depth in course.barred:
        hindered |= depth > 0
    reach = min(reach, max((marks - 1) // course.fewest, 1) + 1)
    moves = np.empty((reach, 3))
    for mark in range(marks - 1):
        least = np.inf
        for cell in range(CELLS):
            least = min(least, costs[mark, cell])
        for cell in range(CELLS):
            if costs[mark, cell] < least + BEAM:
                last = lasts[mark, cell]
                for k in range(successors.shape[1]):
                    to, cost = successors[last, k], costs[mark, cell] + cuts[last, k]
                    if cost < offers[to] and cost < least + BEAM:
                        if offers[to] == np.inf:
                            offered[count], count = to, count + 1
                        offers[to], sources[to] = cost, cell
        for ahead in range(1, min(reach, marks - mark)):
            before, after = course.headings[mark], course.headings[mark + ahead]
            move = course.places[mark + ahead] - course.places[mark]
            move *= complex(np.cos((before + after) / 2), -np.sin((before + after) / 2))
            moves[ahead, 0], moves[ahead, 1], moves[ahead, 2] = move.real, move.imag, after - before
        for index in range(count):
            to = offered[index]
            node, base, played = nodes[to], offers[to] + playing[to], counts[mark, sources[to]] + 1
            offers[to], own, length, cell = np.inf, node["move"], node["length"], node["cell"]
            size = np.sqrt(own[0] ** 2 + own[1] ** 2) + 1e-9
            x, y, give = own[0] / size, own[1] / size, length + 0.02
            swerve = SWERVE * (0.15 + min(length / FULL_STRIDE, 1.0))
            nearest = max(min(int(SHORTEST * length / pitch), reach // 2), 1)
            for ahead in range(
                nearest, min(int(LONGEST * length / pitch) + 2, marks - mark, reach)
            ):
                end = mark + ahead
                if base >= costs[end, cell]:
                    continue
                along = moves[ahead, 0] * x + moves[ahead, 1] * y - size
                across = moves[ahead, 1] * x - moves[ahead, 0] * y
                cost = base + (along / (give * (STRETCH if along > 0 else CUT))) ** 2
                cost += (across / (give * SIDESTEP)) ** 2 + (
                    (moves[ahead, 2] - own[2]) / swerve
                ) ** 2
                cost += (max(node["top"] - course.ceiling[mark + ahead // 2], 0.0) / STOOP) ** 2
                if course.schedule[end] == course.schedule[end]:
                    cost += ((played * SNIPPET / RATE - course.schedule[end]) / LAG) ** 2
                if hindered and cost < costs[end, cell]:
                    cost += _treading(course, node["prints"], mark, ahead * pitch / length)
                if cost < costs[end, cell]:
                    costs[end, cell], lasts[end, cell], counts[end, cell] = cost, to, played
                    origins[end, cell] = mark * CELLS + sources[to]
        count = 0
    return costs, lasts, origins, counts
