"""The prior over evenly timed poses, for users to draw from."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, as_list, finite, positive, whole
from brachis.compiled.banded import Band
from brachis.errors import InputError
from brachis.solvers.prior import Prior
from brachis.spline import SPAN, Path, even_moments
from brachis.terms.constraint import Constraint
from brachis.terms.equations import (
    Condition,
    Dense,
    Equations,
    conditions_of,
    contradiction,
    end_conditions,
)
from brachis.terms.linear import Linear, Prescribed

NUMBERS_AT_ONCE = 2**17  # so that each pass over a batch finds it in the cache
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
        poses = finite(mean, "mean", (None, None))
        steps, size = poses.shape
        if steps < 3 or not size:
            raise InputError(f"mean needs at least 3 poses, but has shape {poses.shape}.")
        listed = as_list(constraints)
        for constraint in listed:
            if not isinstance(constraint, Prescribed | Linear):
                raise InputError(
                    f"A prior takes Via, Velocity, Acceleration and Linear, not {constraint!r}. "
                    "Pass other constraints to plan()."
                )
        conditions, dense = conditions_of(listed, [f"x{index}" for index in range(size)])
        first, last = _end_moves(poses[[0, -1]], conditions, dense)
        poses += np.linspace(first, last, steps)
        conditions[:0] = end_conditions(poses[0], poses[-1], rests=False)
        if steps < SPAN:
            conditions.append(Condition("a parabola through three poses", 0, 0, 3, np.zeros(size)))
        path, moments = Path.through(poses, positive(duration, "duration")), even_moments(steps)
        equations = Equations(conditions, dense, path.basis, path.duration)
        self._poses = path.basis.rows(moments)
        # The middle pose answers to a kick at each other by this Green's function.
        middle, kicks = steps // 2, np.arange(steps)
        answers = np.minimum(kicks * (steps - 1 - middle), kicks[::-1] * middle) / (steps - 1)
        unit = float(np.linalg.norm(answers))
        energy, scales = (
            _second_differences(self._poses, unit),
            np.full(size, positive(scale, "scale")),
        )
        self._prior = Prior(path.basis, [energy], np.zeros(size, int), scales, equations)
        path = self._prior.conditioned(path, equations)
        if violations := equations.violations(path):
            raise contradiction(violations)
        self.mean = path.at(moments)

    def sample(self, count: int, seed: int | None = None) -> Array:
        """`count` paths, (count, T, D)."""
        count = whole(count, "count", 1, max(1, MOST_NUMBERS // self.mean.size))
        generator = np.random.default_rng(
            seed if seed is None else whole(seed, "seed", 0, 2**64 - 1)
        )
        paths = np.empty((count, *self.mean.shape))
        for batch in np.array_split(paths, min(count, 1 + paths.size // NUMBERS_AT_ONCE)):
            np.add(
                self._poses.times(self._prior.sample(len(batch), generator)), self.mean, out=batch
            )
        paths[:, [0, -1]] = self.mean[[0, -1]]
        return paths


def _second_differences(poses: Band, weight: float) -> Band:
    """The rows of weight · Δ², from those that give the poses."""
    first, rows = poses.first[:-2], np.arange(len(poses.first) - 2)[:, None]
    weights = np.zeros((len(first), SPAN + 2))
    for later, factor in enumerate((weight, -2 * weight, weight)):
        shifts = poses.first[rows + later] - first[:, None]
        weights[rows, shifts + np.arange(SPAN)] += factor * poses.weights[rows[:, 0] + later]
    return Band(first, weights[:, : SPAN + 1].copy())


def _end_moves(ends: Array, conditions: list[Condition], dense: list[Dense]) -> Array:
    """(2, D): the moves that meet the equations which touch only the ends. A ramp costs nothing."""
    moved = ends.copy()
    for _, first, last, order, values in conditions:
        for end in {0, 1} & {first, last} if order == 0 else ():
            moved[int(end)] = np.where(np.isnan(values), moved[int(end)], values)
    for _, matrix, values in dense:
        only = ~matrix[:, 1:-1].any(axis=(1, 2))
        rows = matrix[only][:, [0, -1]].reshape(-1, ends.size)
        moved += np.linalg.lstsq(rows, values[only] - rows @ moved.ravel())[0].reshape(2, -1)
    return moved - ends
