"""The user's costs, the learned cost and obstacles, as one objective for STOMP."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, numbers
from brachis.collision.checker import Surroundings
from brachis.collision.contacts import penetrations
from brachis.errors import InputError

Cost: TypeAlias = Callable[[Array], ArrayLike]
"""Paths (K, T, D) to a cost for each step (K, T), or for each path (K,). It need not be smooth."""

# Stands in for an infinite cost, so that a path with fewer forbidden steps is still the better.
FORBIDDEN = 1e12


def user_cost(costs: Sequence[Cost]) -> Callable[[Array], Array]:
    """The sum of the user's costs, each checked for shape and NaN."""

    def total(paths: Array) -> Array:
        summed = np.zeros(paths.shape[:2])
        for index, cost in enumerate(costs):
            name = f"costs[{index}] ({getattr(cost, '__name__', type(cost).__name__)})"
            values = numbers(cost(paths.copy()), f"The result of {name}")
            if values.shape == (len(paths),):
                values = values[:, None] / paths.shape[1]
            elif values.shape != summed.shape:
                raise InputError(
                    f"{name} must turn paths {paths.shape} into costs {summed.shape}, "
                    f"but returned shape {values.shape}."
                )
            if not (values > -np.inf).all():
                step = np.argwhere(~(values > -np.inf))[0, 1]
                kind = "NaN" if np.isnan(values).any() else "minus infinity"
                raise InputError(f"{name} returned {kind} at step {step}; a cost must be a number.")
            summed += np.where(values == np.inf, FORBIDDEN, values)
        return summed

    return total


def excess_over(step_costs: Callable[[Array], Array], mean: Array) -> Callable[[Array], Array]:
    """How much more of a learned cost a path gathers than `mean` does, spread over its steps.

    Saving earns nothing, since the mean holds what was learned beyond the least-cost path.
    """
    least = step_costs(mean[None]).sum()

    def excess(paths: Array) -> Array:
        extra = (step_costs(paths).sum(axis=1, keepdims=True) - least).clip(0)
        return np.broadcast_to(extra / paths.shape[1], paths.shape[:2])

    return excess


def penetration_cost(surroundings: Surroundings, padding: float) -> Callable[[Array], Array]:
    """Metres by which each pose is nearer to things than `padding`. The ends count as clear."""

    def depth(paths: Array) -> Array:
        return penetrations(surroundings.world, paths, padding)

    return depth
