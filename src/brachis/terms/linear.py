"""Constraints that are linear in the poses, and so are met exactly in one step."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, finite, numbers, whole
from brachis.errors import InputError, unknown_name
from brachis.terms.constraint import Constraint


@dataclass(frozen=True, eq=False)
class Prescribed(Constraint):
    """Fixes the curve, or one of its derivatives.

    Args:
        values: One for each of `coordinates`, or one for each of the pose's.
        coordinates: Indices or names of those that are fixed. By default, all.
    """

    derivative: ClassVar[int]
    values: ArrayLike
    _: KW_ONLY
    coordinates: Sequence[int | str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.at is None and self.during is None:
            raise InputError(f"{type(self).__name__} needs `at` or `during`, as in at=0.5.")
        finite(np.atleast_1d(numbers(self.values, self.label)), self.label, (None,))

    def select(self, names: Sequence[str]) -> tuple[Array, Array]:
        """The indices (k,) among the pose's `names`, and their values (k,)."""
        values = np.atleast_1d(numbers(self.values, self.label))
        if self.coordinates is None:
            return np.arange(len(names)), finite(values, self.label, (len(names),))
        single = isinstance(self.coordinates, str | Integral)
        chosen = [self.coordinates] if single else list(self.coordinates)
        indices = np.array([self._index(coordinate, names) for coordinate in chosen], int)
        if len(set(indices.tolist())) != len(indices):
            raise InputError(f"{self.label} lists a coordinate twice.")
        if len(values) == len(names) != len(indices):
            values = values[indices]
        return indices, finite(values, self.label, (len(indices),))

    def _index(self, coordinate: object, names: Sequence[str]) -> int:
        if not isinstance(coordinate, str):
            return whole(coordinate, f"{self.label}: a coordinate", 0, len(names) - 1)  # type: ignore[arg-type]
        if coordinate not in names:
            raise unknown_name("coordinate", coordinate, names)
        return names.index(coordinate)


class Via(Prescribed):
    """Pass through a pose, or some of its coordinates: `Via(pose, at=0.5)`."""

    derivative = 0


class Velocity(Prescribed):
    """Move at this rate, per second: `Velocity(v, at=0)`."""

    derivative = 1


class Acceleration(Prescribed):
    """Accelerate at this rate, per second squared: `Acceleration(a, at=1)`."""

    derivative = 2


@dataclass(frozen=True, eq=False)
class Linear(Constraint):
    """matrix · x = values, where x is T evenly timed poses, one after another.

    Args:
        matrix: (m, T · D), or (m, T, D).
        values: (m,).
    """

    matrix: ArrayLike
    values: ArrayLike

    def __post_init__(self) -> None:
        if self.at is not None or self.during is not None:
            raise InputError("Linear takes no `at` or `during`: its matrix says when it applies.")

    def rows(self, size: int) -> tuple[Array, Array]:
        """The matrix as (m, T, D), and the values."""
        values = finite(np.atleast_1d(numbers(self.values, self.label)), "Linear: values", (None,))
        matrix = np.atleast_2d(numbers(self.matrix, "Linear: matrix"))
        width = matrix[:1].size
        fits = matrix.shape[2:] in ((), (size,)) and width % size == 0 and width >= 2 * size
        if len(matrix) != len(values) or not fits:
            raise InputError(
                f"Linear: matrix must have shape ({len(values)}, T, {size}) or "
                f"({len(values)}, T·{size}), but has shape {matrix.shape}."
            )
        return finite(matrix.reshape(len(values), -1, size), "Linear: matrix", (None,) * 3), values
