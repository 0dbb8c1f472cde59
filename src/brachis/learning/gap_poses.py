"""Guesses at a gap in which nothing was seen, from the stretches of the take that were."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from brachis.arrays import Array
from brachis.learning.gap_process import Guess, feature_kernels, regress, time_kernels

CONTEXT = np.array([0, 2, 6, 12])  # frames from each edge that describe a gap
CANDIDATES, EXAMPLES, FEWEST_EXAMPLES = 1000, 200, 8
MOST_KNOTS = 24  # frames of a gap that are predicted; a spline joins them
COASTING = 12.0  # frames for which the velocity at an edge carries on


def from_analogues(poses: Array, whole: Array, gap: Array, spatial: bool) -> Iterator[Guess]:
    """Learn what happened in other stretches of the same length, from the poses round them.

    Args:
        poses: (T, P, k) evenly timed.
        whole: (T,) the frames that may be learned from.
        gap: Its frames. Those just outside it must be finite.
        spatial: Whether poses are markers, and so can be shifted and turned to match.
    """
    from scipy.interpolate import CubicSpline

    length = len(gap) + 1
    edges = np.concatenate([-CONTEXT[::-1], length + CONTEXT])
    start = gap[0] - 1
    inside = (start + edges >= 0) & (start + edges < len(poses))
    edges = edges[inside]
    edges = edges[np.isfinite(poses[start + edges]).all(axis=(1, 2))]
    starts = intact_starts(whole, edges[-1] - edges[0] + 1) - edges[0]
    if len(starts) < FEWEST_EXAMPLES:
        return
    starts = np.append(starts[:: max(len(starts) // CANDIDATES, length // 24, 1)], start)
    contexts = poses[starts[:, None] + edges]
    centres, turns = _alignment(contexts) if spatial else _identity(contexts)
    contexts = (contexts - centres) @ turns
    distances = np.square(contexts - contexts[-1]).sum(axis=(1, 2, 3))
    rows = np.append(distances[:-1].argsort(kind="stable")[:EXAMPLES], len(starts) - 1)
    starts, contexts, centres, turns = starts[rows], contexts[rows], centres[rows], turns[rows]
    knots = np.unique(np.linspace(1, length - 1, MOST_KNOTS).round().astype(int))
    truths = (poses[starts[:-1, None] + knots] - centres[:-1]) @ turns[:-1]
    missed = truths - np.einsum("me,nepk->nmpk", _coasting(edges, knots, length), contexts[:-1])
    # Differences across the context show its velocities, which the poses alone would drown.
    moves = np.delete(np.diff(contexts, axis=1), np.flatnonzero(edges == 0), axis=1)
    kernels = feature_kernels(contexts.reshape(len(rows), -1), (0.3, 1.5))
    kernels += feature_kernels(moves.reshape(len(rows), -1), (1.0,)) if moves.size else []
    # Stretches that overlap err alike, and must not count as independent evidence.
    kernels += time_kernels(starts, (length / 12, length / 4))
    learned = regress(kernels, missed.reshape(len(missed), -1))

    def across(values: Array) -> Array:
        padded = np.pad(values, [(1, 1)] + [(0, 0)] * (values.ndim - 1))
        return CubicSpline([0, *knots, length], padded, bc_type="clamped")(gap - start)

    base = np.tensordot(_coasting(edges, gap - start, length), contexts[-1], 1)
    aligned = base + across(learned.values.reshape(missed.shape[1:]))
    profile = np.square(missed).mean(axis=(0, 2, 3))
    # A gap in faster motion than the examples' is that much harder.
    energies = np.square(moves).sum(axis=(1, 2, 3)) + 1e-300
    variance = learned.variances[0] * max(energies[-1] / np.quantile(energies[:-1], 0.9), 1.0)
    spread = across(np.sqrt(variance * profile / (profile.mean() + 1e-300)))
    yield Guess(aligned @ turns[-1, 0].T + centres[-1], spread**2)


def intact_starts(whole: Array, length: int) -> Array:
    """The frames at which `length` whole ones in a row begin."""
    broken = np.append(0, np.cumsum(~whole))
    return np.flatnonzero(broken[length:] == broken[: max(len(broken) - length, 0)])


def _coasting(edges: Array, frames: Array, length: int) -> Array:
    """Weights (M, E) on the context's poses for a cubic whose end velocities soon die away."""
    along = frames / length
    first, last = np.searchsorted(edges, (0, length))
    weights = np.zeros((len(frames), len(edges)))
    weights[:, last] = along**2 * (3 - 2 * along)
    weights[:, first] = 1 - weights[:, last]
    for edge, outer, away in ((first, first - 1, along), (last, last + 1, 1 - along)):
        if 0 <= outer < len(edges):
            carried = COASTING * np.tanh(away * length / COASTING) * (1 - away) ** 2
            weights[:, edge] += carried / abs(edges[edge] - edges[outer])
            weights[:, outer] -= carried / abs(edges[edge] - edges[outer])
    return weights


def _alignment(contexts: Array) -> tuple[Array, Array]:
    """Centres (N, 1, 1, 3) and rotations (N, 1, 3, 3) that lay contexts on the last of them."""
    centres = contexts.mean(axis=(1, 2), keepdims=True)
    clouds = (contexts - centres).reshape(len(contexts), -1, 3)
    left, _, right = np.linalg.svd(clouds.transpose(0, 2, 1) @ clouds[-1])
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    return centres, (left @ right)[:, None]


def _identity(contexts: Array) -> tuple[Array, Array]:
    return np.zeros((len(contexts), 1, 1, 1)), np.ones((len(contexts), 1, 1, 1))
