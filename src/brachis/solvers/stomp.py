"""STOMP: improving a path from the costs of random paths near it, with no gradients."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import kernel
from brachis.compiled.random import normal_pair, uniform
from brachis.solvers.conditioner import Conditioner

MODES = 10
SHARPNESS = 3.0  # the best sample outweighs the present path by e to this power
SPREADS = (1.0, 0.3, 3.0)


@lru_cache(maxsize=16)
def _modes(steps: int, at_rest: bool) -> tuple[Array, Array]:
    """The prior's smoothest modes (M, T), and the smoothed fit (M, T) of a change to them.

    With fixed ends, the modes of R are sines, and the kth has a standard deviation of 1/k².
    """
    order = np.arange(1, min(MODES, steps - 2) + 1)[:, None]
    modes = np.sin(np.pi * order * np.linspace(0, 1, steps))
    modes[:, -1] = 0
    if at_rest:
        modes = modes * modes[0]
    stiffness = np.diag((order[:, 0] / MODES) ** 4 * steps)
    return modes, np.linalg.solve(modes @ modes.T + stiffness, modes)


class Stomp:
    """The sampling and weighting of one run. `objective` maps paths (K, T, D) to costs (K, T).

    Attributes:
        spread: (D,), each coordinate's standard deviation at the middle of a typical sample.
    """

    def __init__(
        self,
        objective: Callable[[Array], Array],
        conditioner: Conditioner,
        spread: Array,
        samples: int,
        state: Array,
    ) -> None:
        self.objective, self.conditioner, self.spread = objective, conditioner, spread
        self.samples, self.state = samples, state
        self._modes, self._fit = _modes(conditioner.steps, conditioner.at_rest)

    def propose(self, path: Array, costs: Array, boldness: float = 1.0) -> tuple[Array, Array]:
        """One iteration from `path` (T, D), whose costs are (T,).

        Returns changes (K + 3, T, D) that keep to the constraints, and the costs with each: the
        samples, then three weighted averages of them.
        """
        changes = _draw(self._modes, self.spread, boldness, self.samples + 3, self.state)
        samples, averages = changes[:-3], changes[-3:]
        self.conditioner.flatten(path, samples)
        sampled = self.objective(path + samples)
        _average(samples, sampled, costs, self._modes, self._fit, averages)
        # Weights that vary from step to step take an average off the constraints again.
        self.conditioner.flatten(path, averages)
        return changes, np.concatenate([sampled, self.objective(path + averages)])


@kernel
def _add_modes(modes: Array, weights: Array, change: Array) -> None:
    for t in range(len(change)):
        for m in range(len(modes)):
            for d in range(change.shape[1]):
                change[t, d] += modes[m, t] * weights[m, d]


@kernel
def _draw(modes: Array, spread: Array, boldness: float, count: int, state: Array) -> Array:
    """Changes (count, T, D), the last three left at zero. They mix sizes, and broad with local."""
    size = len(spread)
    changes, weights = np.zeros((count, modes.shape[1], size)), np.empty((len(modes), size + 1))
    for sample in range(count - 3):
        flatness = 16 * uniform(state) ** 2
        for m in range(len(modes)):
            deviation = (
                SPREADS[sample % 3] * boldness * (1 + flatness) ** 0.75 / ((m + 1) ** 2 + flatness)
            )
            for d in range(0, size, 2):
                idle = spread[d] == 0 == spread[min(d + 1, size - 1)]
                weights[m, d], weights[m, d + 1] = (0.0, 0.0) if idle else normal_pair(state)
            for d in range(size):
                weights[m, d] *= deviation * spread[d]
        _add_modes(modes, weights, changes[sample])
    return changes


@kernel
def _average(
    samples: Array, sampled: Array, costs: Array, modes: Array, fit: Array, out: Array
) -> None:
    """Fill `out` (3, T, D): samples weighted step by step, twice that, and weighted as wholes."""
    count, steps, size = samples.shape
    fitted, totals, weights = np.zeros((len(modes), size)), np.zeros(count), np.empty(count)
    for t in range(steps):
        _soften(sampled[:, t], costs[t], weights)
        for k in range(count):
            totals[k] += sampled[k, t] - costs[t]
            for m in range(len(modes) if weights[k] > 1e-3 else 0):
                for d in range(size):
                    fitted[m, d] += fit[m, t] * weights[k] * samples[k, t, d]
    _add_modes(modes, fitted, out[0])
    _soften(totals, 0.0, weights)
    for t in range(steps):
        for d in range(size):
            out[1, t, d] = 2 * out[0, t, d]
        for k in range(count):
            for d in range(size):
                out[2, t, d] += weights[k] * samples[k, t, d]


@kernel
def _soften(costs: Array, current: float, weights: Array) -> None:
    """Exponential weights for the samples that beat the `current` cost, which takes a share too."""
    best = current
    for cost in costs:
        best = min(best, cost)
    total = np.exp(-SHARPNESS)
    for k in range(len(costs)):
        better = costs[k] < current
        weights[k] = np.exp(SHARPNESS * (best - costs[k]) / (current - best)) if better else 0.0
        total += weights[k]
    for k in range(len(costs)):
        weights[k] /= total
