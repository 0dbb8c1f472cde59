"""A rigid-body fill: a marker is carried along by triples of its neighbours."""

from __future__ import annotations

from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.gaps.frames import thinned
from brachis.learning.gaps.process import Guess
from brachis.learning.gaps.segments import NEARNESS, lengths

DONORS, CARRIERS = 7, 8  # neighbours, and the best triples of them
PROBES = 10  # frames of a gap in which triples are compared
COVERED = 4  # times as far as it moved while the marker was seen, a body may move in the gap
UNPROVEN = 0.05  # of its distance: the error of a triple that was not seen to carry the marker


class Carried(NamedTuple):
    """The `guess`, and how `novel` (M,) each frame is, from 0 to 1. At 1 the neighbours move as
    they never did while the marker was seen, as when it was seen only at rest."""

    guess: Guess
    novel: Array


def axes_of(triples: Array) -> Array:
    """Right-handed frames (..., 3, 3), with axes as columns, fixed to points (..., 3, 3)."""
    first = triples[..., 1, :] - triples[..., 0, :]
    third = _cross(first, triples[..., 2, :] - triples[..., 0, :])
    axes = (first, _cross(third, first), third)
    return np.stack([axis / (lengths(axis)[..., None] + 1e-300) for axis in axes], axis=-1)


@cache
def subsets(count: int, size: int) -> Array:
    """(N, size) every choice of `size` indices below `count`."""
    return np.array(list(combinations(range(count), size)), int).reshape(-1, size)


def carried(
    own: Array, seen: Array, during: Array, doubts: Array, at_rest: bool = False
) -> Carried | None:
    """Place a marker by the others, or give None if none was seen with it.

    Every triple of near markers is a hypothesis. Its expected error is how far the marker strayed
    in its frame, how far it is bent out of its own shape, and how unsure its own points are. The
    variance includes how much the likely triples disagree. It is infinite where none is whole.

    Args:
        own: (N, 3) the marker, in frames where it was seen.
        seen: (N, P, 3) the others in those frames, with NaN.
        during: (M, P, 3) the others in the gap, with NaN.
        doubts: (M, P) the variances of those that were filled themselves.
        at_rest: Whether `seen` is a static trial, which makes every frame novel.
    """
    apart = lengths(seen - own[:, None])
    reach, spread = _moments(apart)
    there = np.isfinite(during[..., 0]).mean(axis=0)
    usable = np.flatnonzero((there > 0) & (np.isfinite(apart).mean(axis=0) >= 0.2))
    if not len(usable):
        return None
    scores = (np.sqrt(spread) + NEARNESS * reach)[usable] / there[usable]
    donors = usable[scores.argsort(kind="stable")[:DONORS]]
    seen, during, doubts = seen[:, donors], during[:, donors], doubts[:, donors]
    novel, reach = np.maximum(_novelty(seen, during), at_rest), reach[donors]
    nowhere = Guess(np.zeros((len(during), 3)), np.full(len(during), np.inf))
    triples = subsets(len(donors), 3)
    corners = seen[:, triples]
    axes = axes_of(corners)
    local, strayed = _moments(((own[:, None] - corners.mean(axis=2))[:, :, None] @ axes)[:, :, 0])
    sides, play = _moments(_sides(corners))
    edges = corners[:, :, 1:] - corners[:, :, :1]
    areas = _moments(lengths(_cross(edges[:, :, 0], edges[:, :, 1])))[0]
    # An error in a corner tilts the triple, the more so the flatter and the farther away it is.
    lever = 1 + np.square(lengths(local) * sides.max(axis=1) / (areas + 1e-100))
    # One that was seldom whole has had few chances to stray.
    whole = np.isfinite(corners).all(axis=(2, 3)).mean(axis=0)
    strayed /= np.square(np.where(whole >= 0.15, whole, np.nan))[:, None]

    def expected(frames: Array, chosen: Array) -> Array:
        bend = abs(_sides(during[frames][:, triples[chosen]]) - sides[chosen])
        bent = np.square((bend - 2 * np.sqrt(play[chosen])).clip(min=0)).mean(axis=2)
        unsure = doubts[frames][:, triples[chosen]].mean(axis=2)
        unproven = novel[frames, None] * np.square(UNPROVEN * reach[triples[chosen]].mean(axis=1))
        total = strayed[chosen].mean(axis=1) + lever[chosen] * (bent / 3 + unsure / 3)
        total += unproven * np.sqrt(lever[chosen])
        return np.where(np.isnan(total) | (lever[chosen] > 1e6), np.inf, total + 1e-100)

    if not len(triples):
        return Carried(nowhere, novel)
    frames = np.arange(len(during))
    merit = _weights(expected(thinned(frames, PROBES), np.arange(len(triples)))).sum(axis=0)
    best = np.argsort(-merit, kind="stable")[:CARRIERS]
    variances, corners = expected(frames, best), during[:, triples[best]]
    places = corners.mean(axis=2) + (axes_of(corners) @ local[best, :, None])[..., 0]
    weights, places = _weights(variances), np.nan_to_num(places)
    mean = np.einsum("mc,mci->mi", weights, places)
    dissent = np.square(places - mean[:, None]).mean(axis=2)
    variance = (weights * (np.where(weights > 0, variances, 0) + dissent)).sum(axis=1)
    return Carried(Guess(mean, np.where(weights.any(axis=1), variance, np.inf)), novel)


def _novelty(seen: Array, during: Array) -> Array:
    """By how far the points move, or by how far their distances change, whichever is newer."""
    first, second = subsets(seen.shape[1], 2).T
    novel = np.zeros(len(during))
    for before, now in (
        (seen.reshape(len(seen), -1), during.reshape(len(during), -1)),
        (lengths(seen[:, first] - seen[:, second]), lengths(during[:, first] - during[:, second])),
    ):
        mean, variance = _moments(before)
        moved = np.square(now - mean)
        usual = np.nansum(variance * np.isfinite(moved), axis=1)
        rounding = 1e-12 * np.nansum(np.square(mean)) + 1e-300
        ratio = (usual + rounding) / (np.nansum(moved, axis=1) + 1e-300)
        novel = np.maximum(novel, 1 - COVERED * np.sqrt(ratio.clip(max=1)))
    return novel


def _weights(variances: Array) -> Array:
    """Rows that sum to 1, or to 0 where every variance is infinite."""
    weights = np.square(variances.min(axis=1, keepdims=True).clip(max=1e300) / variances)
    return weights / (weights.sum(axis=1, keepdims=True) + 1e-300)


def _moments(values: Array) -> tuple[Array, Array]:
    """The mean and variance along the first axis, leaving out NaN, without a warning."""
    finite = np.isfinite(values)
    count = finite.sum(axis=0)
    count = np.where(count, count, np.nan)
    mean = np.where(finite, values, 0).sum(axis=0) / count
    return mean, np.square(np.where(finite, values - mean, 0)).sum(axis=0) / count


def _sides(corners: Array) -> Array:
    return lengths(corners - corners[..., [1, 2, 0], :])


def _cross(first: Array, second: Array) -> Array:
    """As `np.cross`, without its overhead."""
    (a, b, c), (x, y, z) = ([each[..., axis] for axis in range(3)] for each in (first, second))
    return np.stack([b * z - c * y, c * x - a * z, a * y - b * x], axis=-1)
