"""Turning rigid groups so that pinned markers are met, for sixteen frames at once."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.cholesky import factor_row, solve_factored
from brachis.compiled.jit import inline, kernel
from brachis.compiled.lanes import WIDTH, in_lanes
from brachis.compiled.vectors import Vector, add, cross, dot, from_quaternion, rotate, scale

PASSES = 3  # Gauss-Newton steps, since a far pin turns a limb too much for one


def pinning(
    levers: Array, ease: Array, sliding: Array, weights: Array, misses: Array
) -> tuple[Array, Array]:
    """The turns (T, G, 4) of G groups, and pulls (T, F, 3) at F pins, that undo their `misses`.

    Args:
        levers: (T, F, G, 3), each group's part in each pin's place.
        ease: (G,), one over each group's inertia.
        sliding: (F, F), how far a pull at one pin slides another.
        weights, misses: (T, F) and (T, F, 3).
    """
    frames = np.arange(-(-len(weights) // WIDTH) * WIDTH).clip(0, len(weights) - 1)
    last = (np.moveaxis(each[frames], 0, -1).copy() for each in (levers, 1 / weights, misses))
    found = _pinning(ease, np.ascontiguousarray(sliding), *last)
    turns, pulls = (np.moveaxis(each, -1, 0)[: len(weights)] for each in found)
    return turns, pulls


@inline
def _at(array: Array, block: int) -> Vector:
    return array[0, block], array[1, block], array[2, block]


@kernel
def _pinning(
    ease: Array, sliding: Array, levers: Array, give: Array, misses: Array
) -> tuple[Array, Array]:
    """With frames last. `levers` and `misses` are used up."""
    pins, groups, _, frames = levers.shape
    turns, pulls = np.zeros((groups, 4, frames)), np.zeros((pins, 3, frames))
    arms, left, turn, pull = in_lanes(levers), in_lanes(misses), in_lanes(turns), in_lanes(pulls)
    matrix = in_lanes(np.empty((3 * pins, 3 * pins * WIDTH)))
    forces = in_lanes(np.empty(3 * pins * WIDTH))
    none = _at(pull[0], 0)
    for block in range(frames // WIDTH):
        for group in range(groups):
            turn[group, 3, block] = 1.0
        for _ in range(PASSES):
            for a in range(pins):
                for b in range(a + 1):
                    # With J = −[lever]×, a block of J·Jᵀ is (a·b)I − b·aᵀ.
                    x = y = z = none
                    for group in range(groups):
                        u, v = _at(arms[a, group], block), _at(arms[b, group], block)
                        v = scale(v, ease[group])
                        x, y = add(x, scale(u, v[0])), add(y, scale(u, v[1]))
                        z = add(z, scale(u, v[2]))
                    diagonal = x[0] + y[1] + z[2] + sliding[a, b]
                    diagonal += in_lanes(give)[a, block] * (1.0 * (a == b))
                    for i, sums in enumerate((x, y, z)):
                        for j in range(3):
                            matrix[3 * a + i, 3 * b + j] = diagonal * (1.0 * (i == j)) - sums[j]
                for i in range(3):
                    forces[3 * a + i] = left[a, i, block]
                    factor_row(matrix, 3 * a + i, 0.0)
            solve_factored(matrix, 3 * pins, forces)
            for group in range(groups):
                half = none
                for a in range(pins):
                    force = forces[3 * a], forces[3 * a + 1], forces[3 * a + 2]
                    half = add(half, cross(_at(arms[a, group], block), force))
                half, real = scale(half, ease[group] / 2), turn[group, 3, block]
                vector, (x, y, z) = (
                    _at(turn[group], block),
                    from_quaternion(half[0], half[1], half[2], 1.0),
                )
                turn[group, 3, block] = real - dot(half, vector)
                for i, part in enumerate(add(add(vector, scale(half, real)), cross(half, vector))):
                    turn[group, i, block] = part
                for a in range(pins):
                    for i, part in enumerate(rotate((x, y, z, z), _at(arms[a, group], block))):
                        left[a, i, block] -= part - arms[a, group, i, block]
                        arms[a, group, i, block] = part
            for row in range(3 * pins):
                pull[row // 3, row % 3, block] += forces[row]
                for a in range(pins):
                    left[a, row % 3, block] -= forces[row] * sliding[a, row // 3]
    return turns, pulls
