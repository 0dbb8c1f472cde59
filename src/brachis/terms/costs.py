"""Costs, which STOMP lowers. They are minimised, and not verified."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, numbers
from brachis.compiled.clock import Deadline
from brachis.errors import InputError
from brachis.spline import Basis, Path
from brachis.terms.term import Term

Cost: TypeAlias = Callable[[Array], ArrayLike]
"""Paths (K, T, D) to a cost for each step (K, T), or for each path (K,). It need not be smooth."""

# Stands in for an infinite cost, so that a path with fewer forbidden steps is still the better.
FORBIDDEN = 1e12


class SampledCost(Term):
    """A `cost` of the poses at `moments`, on paths with the knots of `like`."""

    def __init__(
        self, cost: Cost, name: str, like: Path, moments: Array, deadline: Deadline
    ) -> None:
        self.cost, self.name, self.size, self.deadline = cost, name, like.size, deadline
        self._samples = like.basis.rows(moments)

    def costs(self, basis: Basis, points: Array) -> Array:
        values = self.of_poses(self._samples.times(points[..., : self.size]))
        return self._samples.transposed_times(values[..., None], basis.count)[..., 0]

    def of_poses(self, paths: Array) -> Array:
        """(K, T), checked for shape and NaN."""
        self.deadline.check()
        shape, name = paths.shape, self.name
        values = numbers(self.cost(paths), f"The result of {name}")
        if values.shape == shape[:1]:
            values = np.repeat(values[:, None] / shape[1], shape[1], axis=1)
        elif values.shape != shape[:2]:
            raise InputError(
                f"{name} must turn paths {shape} into costs {shape[:2]}, "
                f"but returned shape {values.shape}."
            )
        if not (values > -np.inf).all():
            step = np.argwhere(~(values > -np.inf))[0, 1]
            kind = "NaN" if np.isnan(values).any() else "minus infinity"
            raise InputError(f"{name} returned {kind} at step {step}; a cost must be a number.")
        return np.where(values == np.inf, FORBIDDEN, values)


def excess_over(step_costs: Callable[[Array], Array], least: float) -> Cost:
    """How much more of a learned cost than `least` a path gathers, at the steps where it does.

    Saving earns nothing, since the model's motion holds what was learned beyond its cost.
    """

    def excess(paths: Array) -> Array:
        steps = step_costs(paths)
        total = steps.sum(axis=1, keepdims=True)
        return np.pad(steps * ((total - least).clip(0) / (total + 1e-300)), ((0, 0), (0, 1)))

    return excess
