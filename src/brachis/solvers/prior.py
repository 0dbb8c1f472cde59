"""The Markov random field over a spline's control points, conditioned on linear equations.

Each coordinate is a Gaussian of its own, p(c) ∝ exp(−‖A(c − mean)‖² / 2σ²), for a banded A. An
equation is one more row of A, of overwhelming weight. Coordinates with the same rows form a group,
and share one triangular factor R of the precision AᵀA, so a key in 1,000 coordinates costs one row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.banded import Band, least_squares, solve_lower, solve_upper
from brachis.spline import Basis, Path
from brachis.terms.equations import Equations

# The weights of an equation. More than the first would let its rounding act as an equation too.
# The second is the most that a solver which squares it can bear.
EXACT, FIRM = 1e11, 1e5
REDUNDANT = 1e-9  # a dense equation's strength, of its size, below which it says nothing new
MODES = 11  # more would add roughness, and no reach
SMOOTHING = 0.05  # modes smaller than this count for little in a fit
LEAST_DEVIATION = 1e-5  # where equations leave no freedom at all
LEAST_GIVE = 0.02  # of the deviation: a pose that is held must not make its rows infinitely firm
DRAWS = 64  # enough for a spread to a tenth
PASSES = 4
GAUSS = 0.5 + np.array([-1, 1]) / np.sqrt(12)


@dataclass(frozen=True, eq=False)
class Stiffness:
    """An energy ∫ Σₖ (wₖ·x⁽ᵏ⁾)² over the moments, for each coordinate's change x.

    Attributes:
        kinds: (K, 4), the weights w of each kind of coordinate, for derivatives 0 to 3.
        members: (X,), each coordinate's kind.
        scales: (X,), each coordinate's σ.
        deviation: As for `Prior`.
        profile: Moments (M,) to factors (M, 4) on the weights, if they vary.
    """

    kinds: Array
    members: Array
    scales: Array
    deviation: float | None = None
    profile: Callable[[Array], Array] | None = None

    def rows(self, basis: Basis) -> list[Band]:
        """A, for each kind, by Gauss's rule."""
        widths = np.diff(basis.knots)[:, None]
        moments = (basis.knots[:-1, None] + widths * GAUSS).ravel()
        orders = np.flatnonzero(self.kinds.any(axis=0))
        factors = np.repeat(np.sqrt(widths / 2), 2, axis=0)
        factors = factors * (self.profile(moments) if self.profile else np.ones(4))
        first, weights = basis.rows(np.repeat(moments, len(orders)), np.tile(orders, len(moments)))
        return [Band(first, weights * (factors * k)[:, orders].reshape(-1, 1)) for k in self.kinds]


class Modes(NamedTuple):
    """The M smoothest ways in which the prior lets each group change.

    Attributes:
        shapes: (G, M, N). With standard normal amounts of them, no pose spreads by more than 1.
        fit: (G, M, N), from a rough change to the amounts that follow it smoothly.
        deviation: The greatest standard deviation of a pose, for σ = 1.
    """

    shapes: Array
    fit: Array
    deviation: float


class Group(NamedTuple):
    """Coordinates with the same energy, under the same equations."""

    columns: Array | slice
    rows: Band  # the energy's and the equations', by their first column
    slots: Array  # where among those the equations are
    equations: Array  # which of the table's they are
    factor: Array


class Prior:
    """Changes (N, X) of the control points that keep to `equations`, and how likely each is.

    Args:
        energies: A, for each kind of coordinate.
        members, scales: (X,), each coordinate's kind and σ.
        deviation: If given, σ is only relative, and this is how far the SQP's poses may spread.

    Attributes:
        is_plain: Its equations only fix whole control points at the ends.
    """

    def __init__(
        self,
        basis: Basis,
        energies: Sequence[Band],
        members: Array,
        scales: Array,
        equations: Equations,
        deviation: float | None = None,
    ) -> None:
        self.basis, self.scales, self._energies, self._members = basis, scales, energies, members
        table, size = equations.table, equations.table.values.shape[1]
        self._table, self._bound = table, np.zeros((len(table.values), len(members)), bool)
        self._bound[:, :size] = ~np.isnan(table.values)
        first, weights = basis.rows(table.moments, table.orders)
        self._gains = EXACT / np.abs(weights).max(axis=1)
        self._equations = Band(first, weights * self._gains[:, None])
        self.groups = self._grouped(self._equations, self._bound)
        self._interpolations: dict[bytes, tuple[Array, Callable[[Array], Array]]] = {}
        self.is_plain = bool(
            len(table.values) <= 4
            and not (table.moments % 1).any()
            and table.orders.max() < 2
            and self._bound.all()
        )
        self._deviation, self.has_dense = deviation, bool(equations.matrices)
        self._dense = self._dense_directions(equations.matrices) if equations.matrices else None

    def conditioned(self, path: Path, equations: Equations) -> Path:
        """The likeliest path near `path` that meets `equations`, which are like its own."""
        residuals, misses = equations.residuals(path)
        # Each further pass removes the rounding of the last.
        for done in range(PASSES if self._dense or misses.any() else 0):
            path = path.with_points(path.points + self._solve(self.groups, residuals, self._gains))
            if self._dense:
                _, mixing, directions = self._dense
                amounts = mixing @ np.concatenate(equations.dense_residuals(path))
                path = path.with_points(path.points + np.tensordot(amounts, directions, 1))
            residuals, misses = equations.residuals(path)
            if not misses.any() and (done or (not self._dense and np.abs(residuals).max() < 1e-13)):
                break
        return equations.with_ends(path)

    def project(self, changes: Array, dense_only: bool = False) -> Array:
        """`changes` (K, N, X), less the likeliest part of each that breaks the equations."""
        if not dense_only:
            misses = self._equations.times(changes)
            changes = changes - self._solve(self.groups, misses, np.ones(len(self._gains)))
        if self._dense:
            matrix, mixing, directions = self._dense
            misses = np.tensordot(changes, matrix, ((1, 2), (1, 2)))
            changes = changes - np.tensordot(misses @ mixing.T, directions, 1)
        return changes

    def sample(self, count: int, generator: np.random.Generator) -> Array:
        """Changes (count, N, X). Least squares on white noise gives just the right covariance."""
        changes = np.empty((self.basis.count, count, len(self.scales)))
        for group in self.groups:
            scales = self.scales[group.columns]
            noise = generator.standard_normal((len(group.rows.first), count * len(scales)))
            noise[group.slots] = 0
            drawn = least_squares(*group.rows, noise, self.basis.count)[1]
            changes[:, :, group.columns] = drawn.reshape(len(drawn), count, -1) * scales
        return self.project(changes.swapaxes(0, 1), dense_only=True)

    def interpolation(self, moments: Array) -> tuple[Array, Callable[[Array], Array]]:
        """Which coordinates (M, X) of the poses at `moments` are not free to move, and a function
        from moves (M, D) of those poses to the likeliest change that makes them."""
        if (key := moments.tobytes()) not in self._interpolations:
            self._interpolations[key] = self._held(moments), self._interpolator(moments)
        return self._interpolations[key]

    def _interpolator(self, moments: Array) -> Callable[[Array], Array]:
        # Lighter than an equation, so that it gives way where one fixes the pose.
        gains = np.concatenate([self._gains, np.full(len(moments), EXACT / 1e3)])
        first, weights = self.basis.rows(moments)
        known = len(self._gains)
        rows = Band(
            np.concatenate([self._equations.first, first]),
            np.concatenate([self._equations.weights, weights * gains[known:, None]]),
        )
        groups = self._grouped(rows, np.pad(self._bound, ((0, len(moments)), (0, 0)), "maximum"))
        return lambda moves: self.project(
            self._solve(groups, np.concatenate([np.zeros((known, moves.shape[1])), moves]), gains)[
                None
            ],
            True,
        )[0]

    def _held(self, moments: Array) -> Array:
        """(M, X): where an equation fixes a coordinate or its rate, or does so on both sides."""
        table, held = self._table, np.zeros((len(moments), len(self.scales)), bool)
        for rows in np.split(np.arange(len(table.owners)), np.diff(table.owners).nonzero()[0] + 1):
            if len(rows) > 1 or not table.orders[rows[0]]:
                first, last = table.moments[rows[[0, -1]]]
                within = slice(*np.searchsorted(moments, [first - 1e-12, last + 1e-12]))
                held[within] |= self._bound[rows[0]]
        return held

    @cached_property
    def loose(self) -> Array:
        """(N, X): the control points that no equation reads."""
        reads = Band(self._equations.first, 1.0 * (np.abs(self._equations.weights) > 1))
        return reads.transposed_times(1.0 * self._bound[None], self.basis.count)[0] == 0

    @cached_property
    def factors(self) -> tuple[Array, Array]:
        """For kernels: each R (G, N, W) with its diagonal inverted, and each coordinate's group."""
        owners = np.empty(len(self.scales), np.int64)
        for index, group in enumerate(self.groups):
            owners[group.columns] = index
        factors = np.array([group.factor for group in self.groups])
        factors[..., 0] **= -1
        return factors, owners

    @cached_property
    def firm_factors(self) -> Array:
        """(G, N, W): R with equations that are only FIRM."""
        factors = []
        for group in self.groups:
            weights = group.rows.weights.copy()
            weights[group.slots] *= FIRM / EXACT
            factors.append(_factor(Band(group.rows.first, weights), self.basis.count))
        return np.array(factors)

    def energies(self, changes: Array) -> Array:
        """(K,): ‖A · change‖² / σ², for `changes` (K, N, X) that keep to the equations."""
        total, first = np.zeros(len(changes)), np.arange(self.basis.count)
        for group, factor in zip(self.groups, self.firm_factors, strict=True):
            white = Band(first, factor).times(changes[..., group.columns])
            total += np.einsum("knx,knx,x->k", white, white, self.scales[group.columns] ** -2.0)
        return total

    @cached_property
    def modes(self) -> Modes:
        """By Nyström's method, from poses at even moments and in the equations' widest gaps."""
        fixed = np.unique(self._table.moments)
        widest = np.argsort(-np.diff(fixed), kind="stable")[: 3 * MODES]
        moments = np.union1d(
            np.linspace(0, 1, MODES + 1)[1:-1], (fixed[widest] + fixed[widest + 1]) / 2
        )
        picks = self.basis.rows(moments).transposed_times(
            np.eye(len(moments))[None], self.basis.count
        )
        found, most = [], LEAST_DEVIATION
        for group in self.groups:
            white = picks[0].copy()
            solve_lower(group.factor, white)
            most = max(most, np.sqrt(np.square(white).sum(axis=0).max()))
            shapes = np.ascontiguousarray(np.linalg.svd(white, full_matrices=False)[0])
            solve_upper(group.factor, shapes)
            found.append(shapes.T)
        modes = np.ascontiguousarray(found) / most
        ridge = SMOOTHING**2 * self.basis.count * np.eye(modes.shape[1])
        return Modes(modes, np.linalg.solve(modes @ modes.mT + ridge, modes), most)

    @cached_property
    def variances(self) -> Array:
        """(X,) σ². With a `deviation`, they are scaled so that no pose spreads by more."""
        return (
            self.scales * (self._deviation / self.modes.deviation if self._deviation else 1)
        ) ** 2

    @cached_property
    def give(self) -> tuple[Array, Array] | None:
        """The moments (K,) of its equations between the ends, and how far a pose spreads in each
        leg (K + 1,), as a share of the `deviation`. None if there is one leg, or no `deviation`."""
        fixed = np.unique(self._table.moments)
        if not (self._deviation and len(fixed) > 2):
            return None
        middles, spreads = self.basis.rows((fixed[:-1] + fixed[1:]) / 2), []
        for group in self.groups:  # from draws, since exact figures would be quadratic in the keys
            drawn = np.random.default_rng(0).standard_normal((self.basis.count, DRAWS))
            solve_upper(group.factor, drawn)
            spreads.append(middles.times(drawn[None])[0].std(axis=1))
        most = np.max(spreads, axis=0)
        return fixed[1:-1], np.maximum(most / max(most.max(), LEAST_DEVIATION), LEAST_GIVE)

    def _grouped(self, equations: Band, bound: Array) -> list[Group]:
        alike: dict[bytes, list[int]] = {}
        if (bound == bound[:, :1]).all() and (self._members == self._members[0]).all():
            alike[b""] = list(range(len(self._members)))
        else:
            for column, (kind, mask) in enumerate(zip(self._members, bound.T, strict=True)):
                alike.setdefault(kind.tobytes() + mask.tobytes(), []).append(column)
        groups = []
        for columns in alike.values():
            energy, own = (
                self._energies[self._members[columns[0]]],
                bound[:, columns[0]].nonzero()[0],
            )
            weights = np.zeros((len(own) + len(energy.first), energy.weights.shape[1]))
            weights[: len(own), :4], weights[len(own) :] = equations.weights[own], energy.weights
            first = np.concatenate([equations.first[own], energy.first])
            order = first.argsort(kind="stable")
            rows, slots = Band(first[order], weights[order]), order.argsort()[: len(own)]
            chosen = slice(None) if len(alike) == 1 else np.array(columns)
            groups.append(Group(chosen, rows, slots, own, _factor(rows, self.basis.count)))
        return groups

    def _solve(self, groups: Sequence[Group], residuals: Array, gains: Array) -> Array:
        """The likeliest changes (..., N, X) that add `residuals` (..., M, X or fewer)."""
        *batch, count, size = residuals.shape
        wanted = np.zeros((count, *batch, len(self.scales)))
        wanted[..., :size] = (residuals * gains[:, None]).swapaxes(0, -2)
        changes = np.empty((self.basis.count, *wanted.shape[1:]))
        for group in groups:
            own = wanted[group.equations][..., group.columns]
            values = np.zeros((len(group.rows.first), *own.shape[1:]))
            values[group.slots] = own
            found = least_squares(*group.rows, values.reshape(len(values), -1), len(changes))[1]
            changes[..., group.columns] = found.reshape(len(found), *own.shape[1:])
        return changes.swapaxes(0, -2)

    def _dense_directions(self, matrices: Sequence[Array]) -> tuple[Array, Array, Array]:
        """The rows (m, N, X), a map (r, m) from their misses to amounts, and changes (r, N, X)."""
        matrix = np.concatenate(matrices)
        matrix = np.pad(matrix, ((0, 0), (0, 0), (0, len(self.scales) - matrix.shape[2])))
        white = self._substituted(solve_lower, matrix * self.scales).reshape(len(matrix), -1)
        lengths = np.linalg.norm(white, axis=1)
        telling = lengths > REDUNDANT * np.linalg.norm(matrix * self.scales, axis=(1, 2))
        gains = telling / np.maximum(lengths, 1e-300)
        left, strengths, right = np.linalg.svd(white * gains[:, None], full_matrices=False)
        kept = strengths > REDUNDANT
        directions = self._substituted(solve_upper, right[kept].reshape(-1, *matrix.shape[1:]))
        return matrix, (left[:, kept] / strengths[kept]).T * gains, directions * self.scales

    def _substituted(self, solve: Callable[[Array, Array], None], batch: Array) -> Array:
        result = np.empty_like(batch)
        for group in self.groups if len(batch) else ():
            own = np.array(batch[..., group.columns].swapaxes(0, 1), order="C")
            solve(group.factor, own.reshape(len(own), -1))
            result[..., group.columns] = own.swapaxes(0, 1)
        return result


def _factor(rows: Band, count: int) -> Array:
    return least_squares(*rows, np.empty((len(rows.first), 0)), count)[0]
