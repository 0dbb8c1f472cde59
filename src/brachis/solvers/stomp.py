"""STOMP: improving a path from the costs of random paths near it, with no gradients."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import kernel
from brachis.compiled.random import normal_pair
from brachis.solvers.prior import Prior
from brachis.terms.projection import project_onto_tangent
from brachis.terms.residuals import Manifold
from brachis.terms.term import Term

SHARPNESS = 3.0  # the best sample outweighs the present path by e to this power
SPREADS = (1.0, 0.3, 3.0)  # samples take these sizes in turn, as the right one is not known
AVERAGES = 3


class Stomp:
    """The sampling and weighting of one run, on control points (N, X).

    Args:
        terms: Those whose costs are summed.
        manifold: Constraints whose tangent space samples keep to, or None.
        spread: (X,), each coordinate's greatest standard deviation in a typical sample.
    """

    def __init__(
        self,
        terms: Sequence[Term],
        prior: Prior,
        manifold: Manifold | None,
        spread: Array,
        samples: int,
        state: Array,
    ) -> None:
        self.terms, self.prior, self.manifold = terms, prior, manifold
        self.spread, self.samples, self.state = spread, samples, state

    def costs(self, points: Array) -> Array:
        """(K, N), for control points (K, N, X)."""
        first, *others = (term.costs(self.prior.basis, points) for term in self.terms)
        return sum(others, first)

    def propose(self, points: Array, costs: Array, boldness: float = 1.0) -> tuple[Array, Array]:
        """One iteration from `points`, whose costs are (N,).

        Returns changes (K + 3, N, X) that keep to the constraints, and the costs with each: the
        samples, then three weighted averages of them.
        """
        modes, groups = self.prior.modes, self.prior.factors[1]
        samples = _draw(modes.shapes, groups, boldness * self.spread, self.samples, self.state)
        samples = self.tangent(points, samples)
        sampled = self.costs(points + samples)
        # Weights that vary along the path take an average off the constraints again.
        averages = self.tangent(points, _average(samples, sampled, costs, *modes[:2], groups))
        changes = np.concatenate([samples, averages])
        return changes, np.concatenate([sampled, self.costs(points + averages)])

    def tangent(self, points: Array, changes: Array) -> Array:
        """`changes` (K, N, X) of the prior's, less what would take `points` off the constraints."""
        if self.manifold is None:
            return self.prior.project(changes, dense_only=True)
        project_onto_tangent(self.manifold, points, self.prior.basis.centres, changes)
        return self.prior.project(changes, dense_only=self.prior.is_plain)


@kernel
def _add_modes(modes: Array, groups: Array, amounts: Array, change: Array) -> None:
    own = np.empty(len(groups))
    for group in range(len(modes)):
        for m in range(modes.shape[1]):
            for d in range(len(groups)):
                own[d] = amounts[m, d] if groups[d] == group else 0.0
            for i in range(len(change)):
                for d in range(len(groups)):
                    change[i, d] += modes[group, m, i] * own[d]


@kernel
def _draw(modes: Array, groups: Array, spread: Array, count: int, state: Array) -> Array:
    """Changes (count, N, X) from the prior's leading modes."""
    size = len(spread)
    changes, amounts = np.zeros((count, modes.shape[2], size)), np.empty((modes.shape[1], size + 1))
    for sample in range(count):
        for m in range(len(amounts)):
            for d in range(0, size, 2):
                idle = spread[d] == 0 == spread[min(d + 1, size - 1)]
                amounts[m, d], amounts[m, d + 1] = (0.0, 0.0) if idle else normal_pair(state)
            for d in range(size):
                amounts[m, d] *= SPREADS[sample % 3] * spread[d]
        _add_modes(modes, groups, amounts, changes[sample])
    return changes


@kernel
def _average(
    samples: Array, sampled: Array, costs: Array, modes: Array, fit: Array, groups: Array
) -> Array:
    """(3, N, X): samples weighted by point and smoothed, twice that, and weighted as wholes."""
    count, points, size = samples.shape
    out, amounts = np.zeros((AVERAGES, points, size)), np.zeros((modes.shape[1], size))
    totals, weights, mixed = np.zeros(count), np.empty(count), np.empty(size)
    for i in range(points):
        _soften(sampled[:, i], costs[i], weights)
        for d in range(size):
            mixed[d] = 0.0
        for k in range(count):
            totals[k] += sampled[k, i] - costs[i]
            for d in range(size):
                mixed[d] += weights[k] * samples[k, i, d]
        for m in range(len(amounts)):
            for d in range(size):
                amounts[m, d] += fit[groups[d], m, i] * mixed[d]
    _add_modes(modes, groups, amounts, out[0])
    _soften(totals, 0.0, weights)
    for i in range(points):
        for d in range(size):
            out[1, i, d] = 2 * out[0, i, d]
        for k in range(count):
            for d in range(size):
                out[2, i, d] += weights[k] * samples[k, i, d]
    return out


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
