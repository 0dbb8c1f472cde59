"""Gaussian-process regression that weighs its own kernels, and says how sure it is."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from brachis.arrays import Array
from brachis.solvers.geodesic.kernel_field import squared_distances

ROUNDS = 4
JITTER = 1e-11


class Guess(NamedTuple):
    """Values (M, ...) for a gap's frames, and the variance (M,) expected of each coordinate."""

    values: Array
    variances: Array


class Kernel(NamedTuple):
    """The covariances (N + M, N) of all rows with the known ones, which come first, and the
    variances (M,) of the rest."""

    across: Array
    own: Array


def regress(kernels: Sequence[Kernel], targets: Array, rounds: int = ROUNDS) -> Guess:
    """Predict M rows from N known `targets` (N, k).

    The kernels' weights, and that of white noise, are raised or lowered by MacKay's fixed-point
    rule for the marginal likelihood.
    """
    known, outputs = targets.shape
    mean = targets.mean(axis=0)
    scale = float(np.sqrt(np.square(targets - mean).mean()))
    if scale <= 1e-14 * np.abs(mean).max():
        asked = len(kernels[0].own)
        return Guess(np.tile(mean, (asked, 1)), np.zeros(asked))
    centred = (targets - mean) / scale
    among = np.array([*(kernel.across[:known] for kernel in kernels), np.eye(known)])
    among = among.reshape(len(among), -1)
    sizes = among[:, :: known + 1].mean(axis=1) + 1e-300
    weights = np.append(np.full(len(kernels), 1 / len(kernels)), 1e-3) / sizes
    for _ in range(rounds):
        inverse = _inverse((weights @ among).reshape(known, known) + 1)
        pulls = inverse @ centred
        wanted = among @ (pulls @ pulls.T).ravel()
        granted = outputs * among @ inverse.ravel()
        weights *= (np.abs(wanted) / (np.abs(granted) + 1e-300)).clip(0.02, 20)
    inverse = _inverse((weights @ among).reshape(known, known) + 1)
    across = 1 + np.tensordot(weights[:-1], [kernel.across[known:] for kernel in kernels], 1)
    influence = across @ inverse
    left = 1 + weights[:-1] @ [kernel.own for kernel in kernels] - (influence * across).sum(axis=1)
    return Guess(mean + scale * influence @ centred, scale**2 * (np.abs(left) + weights[-1]))


def blend(guesses: Sequence[Guess]) -> Guess:
    """The guesses averaged, frame by frame, with most weight on the surest."""
    variances = np.array([guess.variances for guess in guesses]) + 1e-150
    # Their errors are related, so a poor guess adds less than if they were independent.
    weights = (variances.min(axis=0) / variances) ** 2
    weights /= weights.sum(axis=0)
    values = np.einsum("gm,gm...->m...", weights, np.array([guess.values for guess in guesses]))
    dissent = np.array([squared_offsets(guess.values, values) for guess in guesses])
    return Guess(values, (weights * np.where(weights > 0, variances + dissent, 0)).sum(axis=0))


def squared_offsets(first: Array, second: Array) -> Array:
    """(M,) the mean squared difference between the coordinates of values (M, ...)."""
    return np.square(first - second).reshape(len(first), -1).mean(axis=1)


def joined(pieces: Iterable[Guess]) -> Guess:
    """One guess from those for consecutive pieces of a gap."""
    return Guess(*map(np.concatenate, zip(*pieces, strict=True)))


def time_kernels(times: Array, known: int, spans: Sequence[float]) -> list[Kernel]:
    """Matérn 5/2 kernels over `times` (N + M,), one for each time span."""
    apart = np.abs(times[:, None] - times[:known])
    return [_matern(apart, span) for span in spans]


def feature_kernels(features: Array, known: int, reaches: Sequence[float]) -> list[Kernel]:
    """A linear kernel over `features` (N + M, F), then a Matérn one for each reach, which is
    measured in the features' own spread."""
    centred = features - features.mean(axis=0)
    centred /= np.sqrt(np.square(centred).sum(axis=1).mean()) or 1.0
    apart = np.sqrt(squared_distances(centred, centred[:known]))
    linear = Kernel(centred @ centred[:known].T, np.square(centred[known:]).sum(axis=1))
    return [linear, *(_matern(apart, reach) for reach in reaches)]


def _matern(distances: Array, scale: float) -> Kernel:
    falling = np.maximum(distances * (-1 / scale), -100)
    values = falling * (1 / 3)  # in place from here on, as these matrices are the largest
    values -= 1
    values *= falling
    values += 1
    values *= np.exp(falling, out=falling)
    return Kernel(values, np.ones(len(values) - values.shape[1]))


def _inverse(matrix: Array) -> Array:
    diagonal = matrix.reshape(-1)[:: len(matrix) + 1]
    jitter, failed = JITTER * diagonal.max(), True
    while failed:
        diagonal += jitter
        factor, failed = dpotrf(matrix.T, lower=1)
        jitter *= 100
    lower = dpotri(factor, lower=1, overwrite_c=1)[0]
    inverse = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse
