"""The body's rigid segments, as the distances that each marker keeps to a few others."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.learning.gaps.frames import thinned

PARTNERS, CANDIDATES = 4, 24
SAMPLES, FEWEST_SAMPLES = 200, 5  # frames in which two markers are compared
NEARNESS = 0.01  # a partner a metre farther away must be a centimetre steadier
SPREADS = 4  # standard deviations by which a distance may stray
LEAST_FAULT, SPACINGS = 0.012, 0.3  # metres; on a small body, that share of the markers' spacing
MOST_SPACING = 3  # markers farther apart than this are not in metres
RIGID, TIGHT = 0.25, 0.05  # of a distance: the most that it varies in a segment, and in a cluster
PROJECTIONS = 8


def lengths(vectors: Array) -> Array:
    """The norms along the last axis, several times faster than `norm` gives them."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def quantile(values: Array, share: float) -> Array:
    """Along the first axis, leaving out NaN, and NaN without a warning where nothing is left."""
    count = np.isfinite(values).sum(axis=0)
    rank = np.rint(share * (count - 1)).astype(int).clip(min=0)
    return np.take_along_axis(np.sort(values, axis=0), rank[None], axis=0)[0]


class Segments:
    """What points (T, P, 3) say of the body, by medians, so that some may be wrong.

    Attributes:
        partners: (P, K) the markers whose distance to each varies least, the steadiest first.
        distances: (P, K) those distances, or NaN where a marker has fewer partners.
        spreads: (P, K) their standard deviations.
        least: The smallest displacement that counts as a fault, and not as noise or skin.
    """

    def __init__(self, points: Array) -> None:
        count = points.shape[1]
        self.partners = np.repeat(np.arange(count)[:, None], PARTNERS, axis=1)
        self.distances, self.spreads = np.full((2, count, PARTNERS), np.nan)
        seen, nearest = np.isfinite(points[..., 0]), []
        for marker in np.flatnonzero(seen.any(axis=0)):
            frames = thinned(np.flatnonzero(seen[:, marker]), SAMPLES)
            few = points[thinned(frames, 15)]
            rough = quantile(lengths(few - few[:, marker, None]), 0.5)
            rough[marker] = np.nan
            others = rough.argsort()[:CANDIDATES]
            nearest.append(rough[others[0]])
            apart = lengths(points[frames[:, None], others] - points[frames, marker, None])
            middle = quantile(apart, 0.5)
            spread = quantile(abs(apart - middle), 0.8) / 1.28
            score = spread + NEARNESS * middle
            enough = np.isfinite(apart).sum(axis=0) >= max(FEWEST_SAMPLES, len(frames) // 5)
            best = [at for at in score.argsort() if enough[at] and others[at] != marker][:PARTNERS]
            self.partners[marker, : len(best)] = others[best]
            self.distances[marker, : len(best)] = middle[best]
            self.spreads[marker, : len(best)] = spread[best]
        spacings = [each for each in nearest if each > 0]
        spacing = float(np.median(spacings)) if spacings else np.inf
        in_metres = spacing <= MOST_SPACING or not spacings
        self.least = min(LEAST_FAULT, SPACINGS * spacing) if in_metres else 0.1 * spacing

    def strains(self, points: Array, marker: int, frames: Array, stand_in: int) -> Array:
        """(N, K) how far the distances to a marker's partners are off, with the point `stand_in`
        in its place. Up to 1 is normal. NaN where a partner is unseen, or is the stand-in."""
        partners = self.partners[marker]
        apart = lengths(points[frames[:, None], partners] - points[frames, stand_in, None])
        apart[:, partners == stand_in] = np.nan
        return abs(apart - self.distances[marker]) / (SPREADS * self.spreads[marker] + self.least)

    def projected(
        self,
        points: Array,
        slack: Array,
        marker: int,
        measured: Array,
        gap: Array,
        guess: Array,
        alone: Array,
    ) -> Array:
        """The `guess` (M, 3) at a marker, moved to within reach of its rigid partners, and NaN
        where no place is.

        The reach is the range of distances in the `measured` frames, widened by that range again
        and by the partners' own `slack` (M, K). Only tight partners count, unless the marker is
        `alone` (M,), with no triple to hold it.
        """
        partners, frames = self.partners[marker], thinned(measured, 5 * SAMPLES)
        apart = lengths(points[frames[:, None], partners] - points[frames, marker, None])
        low, high = np.fmin.reduce(apart), np.fmax.reduce(apart)
        rigid = high - low < np.where(alone, RIGID, TIGHT)[:, None] * low
        slack = slack + np.where(rigid, high - low + self.least / 2, np.nan)
        around = points[gap[:, None], partners]
        for _ in range(PROJECTIONS):
            offsets = guess[:, None] - around
            apart = lengths(offsets)
            excess = np.nan_to_num(apart - apart.clip(low - slack, high + slack))
            if not excess.any():
                return guess
            moves = np.nan_to_num(offsets * (excess / (apart + 1e-300))[..., None])
            guess = guess - moves.sum(axis=1) / (excess != 0).sum(axis=1).clip(min=1)[:, None]
        return np.where(abs(excess).max(axis=1, keepdims=True) > self.least, np.nan, guess)
