"""A constraint that the user writes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, finite, numbers, positive
from brachis.errors import InputError
from brachis.terms.constraint import Constraint

DIFFERENCE_STEP = 1e-7


@dataclass(frozen=True, eq=False)
class Function(Constraint):
    """Keep `function(pose)` at zero.

    Args:
        function: (D,) to (k,), or to one number.
        jacobian: (D,) to (k, D). Without it, finite differences are used.
        tolerance: How long the k values, as a vector, may be.
    """

    function: Callable[[Array], ArrayLike]
    jacobian: Callable[[Array], ArrayLike] | None = None
    _: KW_ONLY
    tolerance: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        positive(self.tolerance, f"{self.label}: tolerance", or_zero=True)
        if not callable(self.function):
            raise InputError(f"{self.label} needs a function of a pose, not {self.function!r}.")

    def values(self, pose: Array, count: int | None = None) -> Array:
        """The k values at a pose."""
        name = f"The result of {self.label}"
        return finite(numbers(self.function(pose.copy()), name).ravel(), name, (count,))

    def linearised(self, pose: Array, count: int) -> tuple[Array, Array]:
        """The values (k,) and their Jacobian (k, D)."""
        values = self.values(pose, count)
        if self.jacobian is not None:
            name = f"The Jacobian of {self.label}"
            jacobian = np.atleast_2d(numbers(self.jacobian(pose.copy()), name))
            return values, finite(jacobian, name, (count, len(pose)))
        steps = DIFFERENCE_STEP * np.maximum(1.0, np.abs(pose))
        moved = np.array([self.values(other, count) for other in pose + np.diag(steps)])
        return values, (moved - values).T / steps
