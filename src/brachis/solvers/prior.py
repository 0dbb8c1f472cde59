"""The Markov random field over trajectories."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, as_list, finite, positive, whole
from brachis.errors import InputError
from brachis.solvers.conditioning import colour
from brachis.solvers.equations import linear_equations, meet_or_explain
from brachis.terms.constraint import Constraint
from brachis.terms.linear import Linear, Prescribed

MOST_NUMBERS = 2**31


class TrajectoryPrior:
    """A Gaussian over smooth paths, p(x) ∝ exp(−‖Δ²(x − mean)‖² / 2σ²), given linear constraints.

    The ends are the mean's, unless a constraint fixes them elsewhere.

    Args:
        mean: (T, D), evenly timed.
        constraints: Any of `Via`, `Velocity`, `Acceleration` and `Linear`.
        scale: Each coordinate's standard deviation halfway, before conditioning.
        duration: Seconds, which velocities and accelerations refer to.

    Attributes:
        mean: (T, D), after conditioning.
    """

    def __init__(
        self,
        mean: ArrayLike,
        constraints: Iterable[Constraint] = (),
        *,
        scale: float = 1.0,
        duration: float = 1.0,
    ) -> None:
        self.mean = finite(mean, "mean", (None, None))
        steps, size = self.mean.shape
        if steps < 3 or not size:
            raise InputError(f"mean needs at least 3 poses, but has shape {self.mean.shape}.")
        listed = as_list(constraints)
        for constraint in listed:
            if not isinstance(constraint, Prescribed | Linear):
                raise InputError(
                    f"A prior takes Via, Velocity, Acceleration and Linear, not {constraint!r}. "
                    "Pass other constraints to plan()."
                )
        names = [f"x{index}" for index in range(size)]
        self._conditioning = linear_equations(
            listed, names, steps, positive(duration, "duration"), False
        )
        self._move_ends()
        meet_or_explain(self._conditioning, self.mean)
        halfway = np.zeros((1, steps, 1))
        halfway[0, steps // 2] = 1
        colour(halfway)
        self._sigma = positive(scale, "scale") / np.linalg.norm(halfway)

    def sample(self, count: int, seed: int | None = None) -> Array:
        """`count` paths, (count, T, D)."""
        count = whole(count, "count", 1, max(1, MOST_NUMBERS // self.mean.size))
        generator = np.random.default_rng(
            seed if seed is None else whole(seed, "seed", 0, 2**64 - 1)
        )
        paths = np.empty((count, *self.mean.shape))
        # A few at a time, so that each pass over them finds them in the cache.
        for batch in np.array_split(paths, min(count, 1 + paths.size // 2**16)):
            generator.standard_normal(out=batch)
            batch *= self._sigma
            colour(batch)
            for _ in range(2):  # the second pass removes the first's rounding
                self._conditioning.flatten(batch)
            batch += self.mean
        return paths

    def _move_ends(self) -> None:
        """Meet the equations that touch only the ends, with a ramp, which the prior finds free."""
        ends = self.mean[[0, -1]]
        for _, moment, weights, coordinates, values in self._conditioning.separable:
            if not weights[1:-1].any() and moment in (0, 1) and weights.sum() == 1:
                ends[int(moment), coordinates] = values
        for _, matrix, values in self._conditioning.coupled:
            only = ~matrix[:, 1:-1].any(axis=(1, 2))
            rows = matrix[only][:, [0, -1]].reshape(-1, ends.size)
            ends += np.linalg.lstsq(rows, values[only] - rows @ ends.ravel())[0].reshape(2, -1)
        first, last = ends - self.mean[[0, -1]]
        self.mean += np.linspace(first, last, len(self.mean))
