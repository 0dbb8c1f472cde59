"""Bounds on piecewise polynomials, from their Bézier points: a polynomial lies among those."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from brachis.arrays import Array
from brachis.curve import Curve

PARTS_BOUNDED = 4


def largest(function: Callable[[Array], Array], spans: Array, degree: int) -> Array:
    """(N, D), at least the greatest |function| in each of `spans` (2, N).

    `function` takes times (U, N) to values (U, N, D). Within a span it must be one polynomial of at
    most `degree`. It is never asked for a border, where it may jump.
    """
    fractions, to_hull = _interpolation(degree)
    values = function(spans[0] + fractions[:, None] * (spans[1] - spans[0]))
    return abs(weighted(to_hull, values)).max(axis=0)


def peaks(curve: Curve, borders: Array, derivative: int) -> Array:
    """(N, D), bounds on a derivative between `borders` (N + 1,), which hold the curve's breaks."""

    def rates(times: Array) -> Array:
        return curve.at(times.ravel(), derivative).reshape(*times.shape, -1)

    return largest(rates, np.array([borders[:-1], borders[1:]]), curve.degree - derivative)


def weighted(weights: Array, points: Array) -> Array:
    """Sums (M, ...) of `points` (K, ...) under `weights` (M, K)."""
    return (weights @ points.reshape(len(points), -1)).reshape(-1, *points.shape[1:])


def basis(degree: int, fractions: Array) -> Array:
    """Bernstein's polynomials, (..., degree + 1)."""
    u, k = fractions[..., None], np.arange(degree + 1)
    return u**k * (1 - u) ** (degree - k) * [math.comb(degree, each) for each in k]


@cache
def subdivision(degree: int) -> Array:
    """From a polynomial's Bézier points to those of its parts, which bound it more tightly."""
    nodes = np.linspace(0, 1, degree + 1)
    parts = [basis(degree, (part + nodes) / PARTS_BOUNDED) for part in range(PARTS_BOUNDED)]
    return np.concatenate(np.linalg.solve(basis(degree, nodes), parts))


@cache
def _interpolation(degree: int) -> tuple[Array, Array]:
    """Chebyshev's nodes, and the matrix from values there to the Bézier points of the parts."""
    nodes = (1 - np.cos(np.pi * (np.arange(degree + 1) + 0.5) / (degree + 1))) / 2
    return nodes, subdivision(degree) @ np.linalg.inv(basis(degree, nodes))
