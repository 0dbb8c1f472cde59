"""Checks that turn what a caller passed into arrays and numbers, or say what is wrong."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brachis.errors import InputError

Array: TypeAlias = NDArray[Any]
_REAL, _WHOLE = (float, int, Real), (int, Integral)  # the abstract ones are slow to ask


def numbers(value: ArrayLike, name: str) -> Array:
    """`value` as a C-ordered float64 array, copied only if it is not one already."""
    try:
        return np.asarray(value, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None


def finite(value: ArrayLike, name: str, shape: tuple[int | None, ...]) -> Array:
    """A finite float64 copy of `value`, of the given shape. `None` stands for any length."""
    array = numbers(value, name).copy()
    if array.shape != shape and (
        array.ndim != len(shape)
        or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True))
    ):
        wanted = str(shape).replace("None", "any")
        raise InputError(f"{name} must have shape {wanted}, but has shape {array.shape}.")
    # For a few numbers, Python's sum is several times quicker than NumPy's test.
    few = array.ndim == 1 and len(array) < 32 and math.isfinite(sum(array.tolist()))
    if not (few or np.isfinite(array).all()):
        place = np.argwhere(~np.isfinite(array))[0]
        raise InputError(
            f"{name} holds {array[tuple(place)]} at index {place.tolist()}; it must be finite."
        )
    return array


def direction(value: ArrayLike, name: str, size: int = 3) -> Array:
    """`value` scaled to unit length."""
    vector = finite(value, name, (size,))
    length = math.hypot(*vector.tolist())
    if length < 1e-12:
        raise InputError(f"{name} must not be zero.")
    return vector if length == 1 else vector / length


def positive(value: float, name: str, *, or_zero: bool = False) -> float:
    """`value` as a finite float above zero, or at least zero."""
    if not (isinstance(value, _REAL) and (0 < value < math.inf or (or_zero and value == 0))):
        wanted = "zero or a positive number" if or_zero else "a positive number"
        raise InputError(f"{name} must be {wanted}, but is {value!r}.")
    return float(value)


def whole(value: int, name: str, least: int, most: int) -> int:
    """`value` as an integer from `least` to `most`."""
    if not (isinstance(value, _WHOLE) and least <= value <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def as_list(value: Any) -> list[Any]:
    """Several things, one or none, as a list. A name is one thing."""
    if isinstance(value, (list, tuple)):
        return list(value)
    if isinstance(value, str):
        return [value]
    return list(value) if isinstance(value, Iterable) else [] if value is None else [value]


def run_bounds(flags: Array) -> Array:
    """(N, 2): the first index of each run of true `flags` (T,), and the one after its last."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
