"""The one interface through which paths and samples meet constraints of every kind.

Two solvers stand behind it. Equations at a few moments condition the prior exactly, at a cost
cubic in their number. Constraints that hold at every step are met step by step, which is linear
in both steps and coordinates. Linear constraints need only the first solver, and only once.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from brachis.arrays import Array
from brachis.solvers.conditioning import Conditioning, Coupled, Separable
from brachis.spline import spline_weights
from brachis.terms.manifold import ConstraintSet
from brachis.terms.projection import EXACT, flatten_onto_tangent, project_poses, rows_at

MOST_ROUNDS = 12


class Conditioner:
    """Keeps paths of `steps` poses on `linear` equations and `nonlinear` constraints."""

    def __init__(
        self,
        steps: int,
        linear: Conditioning | None,
        nonlinear: ConstraintSet | None,
        at_rest: bool,
    ) -> None:
        self.steps, self.linear, self.nonlinear, self.at_rest = steps, linear, nonlinear, at_rest

    def meet(self, path: Array) -> bool:
        """Move `path` (T, D) onto the constraints, in place, but not its ends. False if stuck."""
        if self.nonlinear is None:
            if self.linear:
                self.linear.meet(path)
            return True
        inner, moments = path[1:-1], np.arange(1, self.steps - 1) / (self.steps - 1)
        if not self.linear and not self.nonlinear.instants:
            return bool(project_poses(self.nonlinear.manifold, inner, moments).all())
        for _ in range(MOST_ROUNDS):
            before = path.copy()
            self._linearised(path, self.nonlinear, self.nonlinear.instants).meet(path)
            moved = np.abs(path - before).max()
            if not project_poses(self.nonlinear.manifold, inner, moments).all():
                return False
            if moved < EXACT:
                break
        return True

    def flatten(self, path: Array, changes: Array) -> None:
        """Condition `changes` (K, T, D), in place, on keeping `path` on the constraints."""
        if self.nonlinear is None:
            if self.linear:
                self.linear.flatten(changes)
            return
        # With a change held on both sides of an interval's border, it has no kink there.
        held = self.nonlinear.instants + self.nonlinear.borders
        held += [m + side / self.steps for m in self.nonlinear.borders for side in (-1, 1)]
        if self.linear or held:
            self._linearised(path, self.nonlinear, np.clip(held, 0, 1).tolist()).flatten(changes)
        flatten_onto_tangent(self.nonlinear.manifold, path, changes)

    def _linearised(
        self, path: Array, nonlinear: ConstraintSet, moments: Sequence[float]
    ) -> Conditioning:
        separable: Sequence[Separable] = self.linear.separable if self.linear else ()
        coupled = list(self.linear.coupled) if self.linear else []
        for moment in moments:
            weights = spline_weights(self.steps, moment * (self.steps - 1), 0, self.at_rest)
            pose = weights @ path
            rows, gradients = rows_at(nonlinear.manifold, pose, moment)
            binding = (rows["tolerance"] == 0) | (rows["error"] > rows["tolerance"])
            blocks = nonlinear.manifold.blocks[rows["block"]]
            # What holds at every step is met there, and here is only kept from changing.
            excess = (rows["error"] - rows["tolerance"]) * (blocks["first"] == blocks["last"])
            if binding.any():
                matrix = weights[:, None] * gradients[binding, None]
                coupled.append(Coupled("", matrix, (gradients @ pose - excess)[binding]))
        return Conditioning(
            path.shape[1], separable, coupled, self.linear.bends if self.linear else ()
        )
