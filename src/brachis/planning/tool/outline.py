"""What a polyline is, apart from its noise: which points matter, and how far along each lies."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, kernel

MOST_AT_ONCE = 512  # points on one chord, which keeps the work linear


@kernel
def distinct(states: Array, gap: float) -> Array:
    """The indices of those that are at least `gap` from the last one kept. The last always is."""
    kept, count = np.zeros(len(states), np.int64), 1
    for index in range(1, len(states)):
        square = 0.0
        for k in range(states.shape[1]):
            square += (states[index, k] - states[kept[count - 1], k]) ** 2
        if square >= gap * gap:
            kept[count], count = index, count + 1
    if count > 1:
        kept[count - 1] = len(states) - 1
    return kept[:count]


@inline
def _farthest(states: Array, first: int, last: int, shares: Array) -> tuple[int, float]:
    """The point furthest from a chord that is never walked backward, and its squared distance."""
    whole, share, worst = 1e-300, 0.0, (first, 0.0)
    for k in range(states.shape[1]):
        whole += (states[last, k] - states[first, k]) ** 2
    for index in range(first + 1, last):
        along, square = 0.0, 0.0
        for k in range(states.shape[1]):
            along += (states[index, k] - states[first, k]) * (states[last, k] - states[first, k])
        share = shares[index] = min(max(share, along / whole), 1.0)
        for k in range(states.shape[1]):
            on = states[first, k] + share * (states[last, k] - states[first, k])
            square += (states[index, k] - on) ** 2
        worst = (index, square) if square > worst[1] else worst
    return worst


@kernel
def simplified(states: Array, within: float) -> tuple[Array, Array]:
    """Douglas and Peucker's vertices (K,); and (N,), where each point lies, from 0 to K - 1."""
    vertices, count = np.zeros(len(states), np.int64), 1
    ahead, waiting = np.empty(len(states), np.int64), 0
    shares, first = np.zeros(len(states)), 0
    while first < len(states) - 1:
        if not waiting:
            ahead[0], waiting = min(first + MOST_AT_ONCE, len(states) - 1), 1
        last = ahead[waiting - 1]
        index, square = _farthest(states, first, last, shares)
        if square > within * within:
            ahead[waiting], waiting = index, waiting + 1
        elif waiting == 1 and last < len(states) - 1 and last - first < MOST_AT_ONCE // 2:
            waiting = 0  # the window's end is no vertex, so look further
        else:
            for inside in range(first + 1, last):
                shares[inside] += count - 1
            shares[last], vertices[count] = count, last
            first, count, waiting = last, count + 1, waiting - 1
    return vertices[:count], shares
