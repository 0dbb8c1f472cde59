"""The parts of a model as plain arrays, checked against their declared shapes on the way back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError


class Stored:
    """A dataclass of arrays and numbers that a model file holds.

    `SHAPES` gives each field's axes as letters or sizes. "M < P" is M whole numbers below P,
    "n +" is positive, and a letter means one size throughout a file.
    """

    SHAPES: ClassVar[dict[str, str]]

    def arrays(self) -> dict[str, Array]:
        return {self._key(name): np.asarray(getattr(self, name)) for name in self.SHAPES}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], sizes: dict[str, int]) -> Self:
        """The inverse of `arrays`. `sizes` holds the letters known so far, and gains the rest."""
        return cls(
            **{
                name: _checked(arrays[cls._key(name)], cls._key(name), shape, sizes)
                for name, shape in cls.SHAPES.items()
            }
        )

    @classmethod
    def _key(cls, name: str) -> str:
        return f"{cls.__name__.lower()}.{name}"


def require(sound: object, what: str) -> None:
    """Refuse a file whose arrays contradict each other. Kernels do not check their indices."""
    if not sound:
        raise InputError(f"Its {what} is damaged.")


def _checked(array: Array, name: str, shape: str, sizes: dict[str, int]) -> Array | float:
    axes, _, bound = shape.removesuffix("+").partition("<")
    letters, what = axes.split(), f"array {name!r}"
    require(array.ndim == len(letters) and array.dtype.kind == ("i" if bound else "f"), what)
    for letter, size in zip(letters, array.shape, strict=True):
        require(size == (int(letter) if letter.isdigit() else sizes.setdefault(letter, size)), what)
    require(np.isfinite(array).all() and (not shape.endswith("+") or (array > 0).all()), what)
    if bound:
        require(((array >= 0) & (array < sizes[bound.strip()])).all(), what)
        return array.astype(np.int64)
    kind = np.float32 if array.dtype == np.float32 and array.ndim > 2 else np.float64
    return np.ascontiguousarray(array, dtype=kind) if letters else float(array)
