"""Cutting a path into the cells on which its pace is found."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.compiled.hermite import expanded, piece_at
from brachis.compiled.jit import kernel
from brachis.curve import SLIVER
from brachis.terms.motion_limits import TICK

CELLS, LEAST_CELLS_A_PIECE, CELLS_A_TURN = 64, 4, 16  # more, as its tangent changes
GROWTH = 1.4  # from one cell to the next, away from a stop
FINEST = 1e-4  # of a usual cell, which also bounds the cells in a piece
STILL = 1e-9
AT_REST, EASED, MOVING = range(3)  # at an end the clock stops; the path does; the clock is given


@kernel
def cut_into_cells(
    knots: Array,
    values: Array,
    slopes: Array,
    first: float,
    last: float,
    limits: Array,
    paces: Array,
) -> tuple[Array, Array, Array]:
    """The cells' borders (N + 1,); q′, q″ and q‴ (3D, N) at their starts; and the ends' kinds.

    Toward a stop they shrink, down to the way that a joint goes while its acceleration builds up.
    `paces` (2,) are ṡ at the ends where that is given, and otherwise 0.
    """
    rounding, size = 1e-9 * (last - first), values.shape[1]
    low, high = piece_at(knots, first + rounding), piece_at(knots, last - rounding)
    low += low < high and knots[low + 1] - first < SLIVER * (knots[low + 1] - knots[low])
    high -= low < high and last - knots[high] < SLIVER * (knots[high + 1] - knots[high])
    ends, edges = np.full(2, EASED), np.empty(high - low + 2)
    finest, scale = np.empty(len(edges)), 0.0
    for knot in range(low, high + 2):
        for d in range(size):
            scale = max(scale, abs(slopes[knot, d]))
    for at in range(len(edges)):
        edges[at] = first if at == 0 else last if at == len(edges) - 1 else knots[low + at]
        finest[at] = np.inf
        for piece in range(max(low + at - 1, low), min(low + at, high) + 1):
            width, moves, bends = knots[piece + 1] - knots[piece], False, False
            for d in range(size):
                value, a, b, c = expanded(knots, values, slopes, piece, d, edges[at])
                noise = STILL * scale + 1e-14 * abs(value) / width
                moves, bends = moves or abs(a) > noise, bends or abs(b) * width > noise
            is_end = at == 0 or at == len(edges) - 1
            for d in range(size if is_end or not moves else 0):
                _, a, b, c = expanded(knots, values, slopes, piece, d, edges[at])
                way = limits[1, d] * max(limits[1, d] / limits[2, d], TICK) ** 2 / 12
                way = min(way, limits[1, d] * (10 * TICK) ** 2)
                fine = min(way / abs(a), np.sqrt(2 * way / abs(b)), (6 * way / abs(c)) ** (1 / 3))
                finest[at] = min(finest[at], fine)
            if is_end and (moves or bends):
                ends[min(at, 1)] = AT_REST
            if is_end and paces[min(at, 1)]:
                ends[min(at, 1)], finest[at] = MOVING, 2 * TICK * paces[min(at, 1)]
    usual, wanted = (last - first) / CELLS, np.empty(len(edges))
    for at in range(len(edges)):  # no cell is much wider than its neighbour
        beside = min(
            edges[at] - edges[max(at - 1, 0)] if at else np.inf,
            edges[at + 1] - edges[at] if at < len(edges) - 1 else np.inf,
        )
        wanted[at] = max(min(finest[at], usual, beside / LEAST_CELLS_A_PIECE), FINEST * usual)
    for at in range(1, len(edges)):
        wanted[at] = min(wanted[at], wanted[at - 1] + (GROWTH - 1) * (edges[at] - edges[at - 1]))
    for at in range(len(edges) - 2, -1, -1):
        wanted[at] = min(wanted[at], wanted[at + 1] + (GROWTH - 1) * (edges[at + 1] - edges[at]))
    borders, count = np.empty(2 * CELLS + 150 * len(edges)), 0
    for at in range(len(edges) - 1):
        length, way, begun = edges[at + 1] - edges[at], 0.0, count
        top, turn = 0.0, 0.0
        for d in range(size):
            _, a, b, c = expanded(knots, values, slopes, low + at, d, edges[at] + length / 2)
            change = (abs(b) + abs(c) * length / 4) * length / limits[0, d]
            top, turn = max(top, abs(a) / limits[0, d] + change / 2), max(turn, change)
        widest = min(usual, length / max(LEAST_CELLS_A_PIECE, CELLS_A_TURN * turn / (top + 1e-300)))
        while way < length * (1 - 1e-9):
            borders[count], count = way, count + 1
            ahead = (wanted[at + 1] + (GROWTH - 1) * (length - way)) / GROWTH
            way += min(widest, wanted[at] + (GROWTH - 1) * way, max(ahead, wanted[at + 1]))
        for cell in range(begun, count):
            borders[cell] = edges[at] + borders[cell] * length / way
    borders[count], tangents = last, np.empty((3 * size, count))
    for cell in range(count):
        piece = piece_at(knots, (borders[cell] + borders[cell + 1]) / 2)
        for d in range(size):
            _, a, b, c = expanded(knots, values, slopes, piece, d, borders[cell])
            tangents[d, cell], tangents[size + d, cell], tangents[2 * size + d, cell] = a, b, c
    return borders[: count + 1].copy(), tangents, ends
