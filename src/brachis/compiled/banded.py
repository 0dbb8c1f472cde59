"""Matrices whose rows each touch a few neighbouring unknowns, and least squares with them."""

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import kernel, lean


class Band(NamedTuple):
    """M rows. Row i has the `weights[i]` (W,) in the columns from `first[i]` on."""

    first: Array
    weights: Array

    def times(self, batch: Array) -> Array:
        """(K, N, X) to (K, M, X)."""
        return _times(self.first, self.weights, np.ascontiguousarray(batch))

    def transposed_times(self, batch: Array, count: int) -> Array:
        """(K, M, X) to (K, count, X)."""
        return _transposed_times(self.first, self.weights, np.ascontiguousarray(batch), count)


@kernel
def _times(first: Array, weights: Array, batch: Array) -> Array:
    out = np.zeros((len(batch), len(first), batch.shape[2]))
    for k in range(len(batch)):
        for i in range(len(first)):
            for j in range(min(weights.shape[1], batch.shape[1] - first[i])):
                weight, source, target = weights[i, j], batch[k, first[i] + j], out[k, i]
                for x in range(len(source)):
                    target[x] += weight * source[x]
    return out


@kernel
def _transposed_times(first: Array, weights: Array, batch: Array, count: int) -> Array:
    out = np.zeros((len(batch), count, batch.shape[2]))
    for k in range(len(batch)):
        for i in range(len(first)):
            for j in range(min(weights.shape[1], count - first[i])):
                for x in range(batch.shape[2]):
                    out[k, first[i] + j, x] += weights[i, j] * batch[k, i, x]
    return out


@kernel
def least_squares(first: Array, weights: Array, values: Array, count: int) -> tuple[Array, Array]:
    """The factor R (count, W) of A = QR, and the x (count, K) that brings Ax nearest `values`.

    `first` must not fall. `values` (M, K) is used up. Givens rotations never form AᵀA, whose
    condition number grows as count⁴, and so a row can outweigh the rest by 10¹¹ and be exact.
    """
    width, size = weights.shape[1], values.shape[1]
    factor, x, row = np.zeros((count, width)), np.zeros((count, size)), np.empty(width)
    for i in range(len(first)):
        rest = values[i]
        for j in range(width):
            row[j] = weights[i, j]
        for j in range(min(width, count - first[i])):
            if abs(row[j]) < 1e-140:  # its square would vanish
                continue
            pivot, kept = factor[first[i] + j], x[first[i] + j]
            inverse = 1 / np.sqrt(pivot[0] ** 2 + row[j] ** 2)
            cos, sin = pivot[0] * inverse, row[j] * inverse
            for k in range(width - j):
                a, b = pivot[k], row[j + k]
                pivot[k], row[j + k] = cos * a + sin * b, cos * b - sin * a
            for k in range(size):
                a, b = kept[k], rest[k]
                kept[k], rest[k] = cos * a + sin * b, cos * b - sin * a
    solve_upper(factor, x)
    return factor, x


@lean
def solve_upper(factor: Array, x: Array) -> None:
    """Replace x (N, K) by R⁻¹x."""
    for i in range(len(x) - 1, -1, -1):
        row, inverse = x[i], 1 / factor[i, 0]
        for j in range(1, min(factor.shape[1], len(x) - i)):
            weight, later = factor[i, j], x[i + j]
            for k in range(len(row)):
                row[k] -= weight * later[k]
        for k in range(len(row)):
            row[k] *= inverse


@lean
def solve_lower(factor: Array, x: Array) -> None:
    """Replace x (N, K) by R⁻ᵀx."""
    for i in range(len(x)):
        for k in range(x.shape[1]):
            x[i, k] /= factor[i, 0]
        for j in range(1, min(factor.shape[1], len(x) - i)):
            for k in range(x.shape[1]):
                x[i + j, k] -= factor[i, j] * x[i, k]
