"""Small Cholesky factors that grow a row at a time, of numbers or of lanes."""

from brachis.arrays import Array
from brachis.compiled.jit import copied, inline
from brachis.compiled.lanes import sqrt


@inline
def inner_product(a: Array, b: Array, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += a[index] * b[index]
    return total


@copied
def factor_row(factor: Array, row: int, damping: float) -> None:
    """Turn `factor[row, :row + 1]` from a row of A into that row of L, with LLᵀ = A + damping·I."""
    new = factor[row]
    for column in range(row):
        new[column] -= inner_product(new, factor[column], column)
        new[column] /= factor[column, column]
    rest = new[row] - inner_product(new, new, row)
    new[row] = sqrt((rest + abs(rest)) * 0.5 + damping)  # rounding may leave it negative


@copied
def solve_factored(factor: Array, count: int, vector: Array) -> None:
    """Replace `vector[:count]` by (LLᵀ)⁻¹ times it."""
    for row in range(count):
        vector[row] = (vector[row] - inner_product(factor[row], vector, row)) / factor[row, row]
    for row in range(count - 1, -1, -1):
        solved = vector[row] / factor[row, row]
        vector[row] = solved
        for column in range(row):
            vector[column] -= factor[row, column] * solved


@inline
def add_multiple(total: Array, factor: float, values: Array) -> None:
    for i in range(len(total)):
        total[i] += factor * values[i]
