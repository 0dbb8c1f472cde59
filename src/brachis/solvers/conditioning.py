"""Conditioning the MRF prior on linear equations.

With its ends fixed, a path's second differences are Δx = ε for a square tridiagonal Δ, the
Cholesky factor of the precision R = ΔᵀΔ. Everything here works on the white noise ε, where
conditioning is an orthogonal projection. R is never formed: its condition number grows as T⁴.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import lean

REDUNDANT = 1e-10


class Separable(NamedTuple):
    """weights (T,) · path[:, coordinates] = values. Without values, it stays as it is."""

    label: str
    moment: float
    weights: Array
    coordinates: Array
    values: Array | None


class Bend(NamedTuple):
    """The second difference at `steps`, for `coordinates`, is `values`.

    This fixes part of the noise outright, so a long interval adds no rows to factorise.
    """

    label: str
    steps: slice
    coordinates: Array
    values: Array


class Coupled(NamedTuple):
    """matrix (m, T, D) · path = values (m,)."""

    label: str
    matrix: Array
    values: Array


@lean
def colour(noise: Array) -> None:
    """Solve −Δx = ε in place for each of (K, T, D), with x zero at both ends."""
    last = noise.shape[1] - 1
    for x in noise:
        for d in range(x.shape[1]):
            x[0, d] = x[last, d] = 0.0
        for t in range(2, last):
            carried = (t - 1) / t
            for d in range(x.shape[1]):
                x[t, d] += carried * x[t - 1, d]
        for t in range(last - 1, 0, -1):
            pivot = t / (t + 1)
            for d in range(x.shape[1]):
                x[t, d] = (x[t, d] + x[t + 1, d]) * pivot


def _coloured(rows: Array) -> Array:
    """Δ⁻¹ applied along axis 1 of (m, T) or (m, T, D). It is symmetric, so this also whitens."""
    result = np.array(rows, order="C")
    colour(result.reshape(*rows.shape[:2], -1))
    return result


def _factorise(white: Array, sizes: Array) -> tuple[Array, Array]:
    """An orthonormal basis (r, n) of whitened rows, and the map (r, m) from residuals to it."""
    scales = np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    right, strengths, left = np.linalg.svd((white * scales[:, None]).T, full_matrices=False)
    kept = strengths > REDUNDANT
    return right.T[kept], left[kept] * scales / strengths[kept, None]


def _sizes(rows: Array, white: Array) -> Array:
    """Each whitened row's length; 0 for one that touches only the fixed ends, up to rounding."""
    lengths = np.linalg.norm(white.reshape(len(white), -1), axis=1)
    return lengths * (lengths > REDUNDANT * np.linalg.norm(rows.reshape(len(rows), -1), axis=1))


class _Group(NamedTuple):
    """Coordinates under the same m separable equations, which share one factorisation."""

    columns: Array | slice
    weights: Array  # (m, T)
    values: Array  # (m, columns), NaN where the value stays as it is
    basis: Array  # (r, T)
    gain: Array  # (T, m)
    bends: Array | None  # (T, columns), NaN at the steps where they are free


class Conditioning:
    """Equations on paths (T, D), factorised once."""

    def __init__(
        self,
        size: int,
        separable: Sequence[Separable] = (),
        coupled: Sequence[Coupled] = (),
        bends: Sequence[Bend] = (),
    ) -> None:
        self.separable, self.coupled, self.bends = separable, coupled, bends
        self._groups = _group(size, separable, bends)
        if coupled:
            self._matrix = np.concatenate([equations.matrix for equations in coupled])
            self._values = np.concatenate([equations.values for equations in coupled])
            white = _coloured(self._matrix)
            sizes = _sizes(self._matrix, white)
            for group in self._groups:
                part = white[:, :, group.columns]
                if group.bends is not None:
                    part = part * np.isnan(group.bends)
                white[:, :, group.columns] = part - group.basis.T @ (group.basis @ part)
            basis, self._mixing = _factorise(white.reshape(len(white), -1), sizes)
            self._directions = (
                _coloured(basis.reshape(len(basis), *white.shape[1:])) if len(basis) else white[:0]
            )

    def meet(self, path: Array) -> None:
        """Move `path` (T, D), in place, to the likeliest path that meets the equations."""
        for _ in range(2):  # the second pass removes the first's rounding
            self._correct(path[None], with_values=True)

    def flatten(self, changes: Array) -> None:
        """Condition `changes` (K, T, D), in place, on leaving the equations as they are."""
        self._correct(changes, with_values=False)

    def unmet(self, path: Array, tolerance: float = 1e-9) -> list[tuple[str, float | None]]:
        """The label and moment of each equation that is not met, beyond rounding."""
        failed: list[tuple[str, float | None]] = []
        rounding = 1e-13 * np.abs(path).max()
        for label, moment, weights, coordinates, values in self.separable:
            if values is not None:
                miss = np.abs((weights @ path)[coordinates] - values).max(initial=0)
                if not miss <= tolerance + rounding * np.abs(weights).sum():
                    failed.append((label, moment))
        for label, matrix, values in self.coupled:
            miss = np.abs(np.tensordot(matrix, path, 2) - values)
            if not (miss <= tolerance + rounding * np.abs(matrix).sum(axis=(1, 2))).all():
                failed.append((label, None))
        for label, steps, coordinates, values in self.bends:
            bent = np.diff(path[steps.start - 1 : steps.stop + 1, coordinates], 2, axis=0)
            if not (np.abs(bent - values) <= tolerance + rounding).all():
                failed.append((label, steps.start / (len(path) - 1)))
        return failed

    def _correct(self, paths: Array, with_values: bool) -> None:
        for group in self._groups:
            part = paths[:, :, group.columns]
            wanted: Array | float = 0.0
            if with_values:
                wanted = np.where(np.isnan(group.values), group.weights @ part, group.values)
            if group.bends is not None:
                excess = np.zeros(part.shape)
                excess[:, 1:-1] = np.diff(part, 2, axis=1)
                part += _coloured(np.nan_to_num(excess - with_values * group.bends))
            part -= group.gain @ (group.weights @ part - wanted)
            paths[:, :, group.columns] = part
        if self.coupled:
            residuals = np.tensordot(paths, self._matrix, ((1, 2), (1, 2)))
            if with_values:
                residuals -= self._values
            paths -= np.tensordot(residuals @ self._mixing.T, self._directions, 1)


def _group(size: int, separable: Sequence[Separable], bends: Sequence[Bend]) -> list[_Group]:
    """Each bend comes with separable equations at its borders, which set its coordinates apart."""
    if not separable:
        return []
    touched, values = np.zeros((size, len(separable)), bool), np.zeros((len(separable), size))
    for index, equation in enumerate(separable):
        touched[equation.coordinates, index] = True
        values[index, equation.coordinates] = np.nan if equation.values is None else equation.values
    alike = defaultdict(list)
    for coordinate in np.flatnonzero(touched.any(axis=1)):
        alike[touched[coordinate].tobytes()].append(coordinate)
    groups = []
    for members in alike.values():
        rows = np.flatnonzero(touched[members[0]])
        columns = slice(None) if len(members) == size else np.array(members)
        weights = np.array([separable[row].weights for row in rows.tolist()])
        white = _coloured(weights)
        sizes, fixed = _sizes(weights, white), None
        for bend in (bend for bend in bends if members[0] in bend.coordinates):
            fixed = np.full((weights.shape[1], len(members)), np.nan) if fixed is None else fixed
            spread = np.empty(size)
            spread[bend.coordinates] = bend.values
            fixed[bend.steps], white[:, bend.steps] = spread[members], 0
        basis, mixing = _factorise(white, sizes)
        gain = _coloured(mixing.T @ basis).T
        groups.append(_Group(columns, weights, values[rows][:, columns], basis, gain, fixed))
    return groups
