"""Guesses at one marker or coordinate during a gap: from its own past and future, and from the
others that were seen meanwhile.

Values are (T, P, k) throughout: P markers with k = 3, or P plain coordinates with k = 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from brachis.arrays import Array
from brachis.learning.gaps.frames import beside, frame_step, thinned
from brachis.learning.gaps.process import Guess, feature_kernels, joined, regress, time_kernels
from brachis.learning.gaps.rigid import axes_of, subsets
from brachis.learning.gaps.segments import NEARNESS, lengths
from brachis.solvers.geodesic.kernel_field import squared_distances

CANDIDATES = 900  # frames of the take, among which similar poses are looked for
SIMILAR, SPREAD = 90, 30  # frames learned from: like the gap's, and from all over the take
MOST_ASKED = 150  # frames predicted; a longer gap is taken in pieces
LONG_GAP = 40  # frames
NEIGHBOURS, MOST_OTHERS = 10, 48
FRAME_MARKERS = 6  # the closest neighbours, from which triples are drawn


def from_time(times: Array, known: Array, values: Array, gap: Array) -> Guess:
    """A smooth curve through `values` (N, ...) at the `known` frames; it settles in a long gap."""
    if len(gap) > MOST_ASKED:
        pieces = np.array_split(gap, math.ceil(len(gap) / MOST_ASKED))
        return joined(from_time(times, known, values, piece) for piece in pieces)
    step = frame_step(times, known)
    elapsed = (times[np.concatenate([known, gap])] - times[known].mean()) / step
    kernels = feature_kernels(elapsed[:, None], len(known), ())
    kernels += time_kernels(elapsed, len(known), (1.5, 5, 15, 45))
    guess = regress(kernels, values.reshape(len(known), -1), rounds=10)
    return guess._replace(values=guess.values.reshape(len(gap), *values.shape[1:]))


def from_others(
    times: Array, values: Array, measured: Array, target: int, gap: Array, doubts: Array
) -> Iterator[Guess]:
    """Guesses learned from the frames in which the target was `measured` together with the
    channels that tell most about it. Markers are seen from a frame fixed to three of those, so
    where the body stands and how it is turned make no difference.

    `doubts` (M, P) are the variances of the others in the gap: 0 if measured, NaN if unusable.
    """
    spatial = values.shape[2] == 3
    effort = min((gap[-1] - gap[0] + 1) / LONG_GAP, 1.0)  # a short gap needs no distant frames
    near = beside(measured, gap)
    pool = np.union1d(near, thinned(measured, effort * CANDIDATES))
    ranked, close = _neighbours(values, target, thinned(pool, 200), near, doubts)
    if not close:
        return
    pool = pool[np.isfinite(values[pool[:, None], ranked[:close], 0]).all(axis=1)]
    near = np.flatnonzero(np.isin(pool, near))
    frames = np.concatenate([pool, gap])
    around, wanted = values.take(frames, axis=0).take(ranked[:close], axis=1), values[pool, target]
    elapsed = (times[frames] - times[gap[0]]) / frame_step(times, gap)
    learned = partial(_learned, elapsed, near, effort)

    def others(rows: Array) -> Array:
        return values[frames[rows, None], ranked]

    def others_from(origin: Array, axes: Array, rows: Array) -> Array:
        return (others(rows) - origin[rows, None]) @ axes[rows]

    doubts = doubts[:, ranked[:close]]
    if not spatial:
        guess = learned(wanted, around, others)
        share = doubts[:, 0] / (around[: len(pool), 0].var() + 1e-300)
        yield guess._replace(variances=guess.variances + share * wanted.var())
        return
    triples = _steadiest_triples(around, wanted, near, doubts.mean(axis=0))
    if not len(triples):  # the neighbours give no direction, but they carry the target along
        origin = around.mean(axis=1)
        guess = learned(wanted - origin[: len(pool)], around - origin[:, None])
        yield Guess(guess.values + origin[len(pool) :], guess.variances + doubts.mean(axis=1))
    for rank, triple in enumerate(triples):
        origin, axes = around[:, triple[0]], axes_of(around[:, triple])
        local = (wanted - origin[: len(pool)])[:, None] @ axes[: len(pool)]
        # Only the second guess looks at the whole body, so that the two err differently.
        body = partial(others_from, origin, axes) if rank else None
        guess = learned(local[:, 0], (around - origin[:, None]) @ axes, body)
        offsets = (axes[len(pool) :] @ guess.values[..., None])[..., 0]
        yield Guess(origin[len(pool) :] + offsets, guess.variances + doubts[:, triple].max(axis=1))


def _neighbours(
    values: Array, target: int, probes: Array, near: Array, doubts: Array
) -> tuple[Array, int]:
    """Channels present throughout the gap, the most telling first, and how many of the first
    make up the close neighbours."""
    frames = np.concatenate([probes, near])
    sample = values[frames]
    present = np.isfinite(sample[:, :, 0])
    usable = np.isfinite(doubts).all(axis=0) & (present.sum(axis=0) >= 5)
    others = np.flatnonzero(usable)
    seen, own = sample[:, others], sample[:, target, None]
    if values.shape[2] == 3:
        distances = lengths(seen - own)
        scores = np.nanstd(distances, axis=0) + NEARNESS * np.nanmean(distances, axis=0)
    else:
        seen, own = seen[..., 0] - np.nanmean(seen[..., 0], axis=0), own[..., 0] - own.mean()
        spread = np.sqrt(np.nansum(seen**2, axis=0))
        scores = -np.abs(np.nansum(seen * own, axis=0)) / (spread + 1e-300)
    chosen: list[int] = []
    shared = np.ones(len(frames), bool)
    ranked = others[scores.argsort(kind="stable")].tolist()
    for other in ranked:
        # Each one that is added must leave enough frames in which all were seen.
        if (shared & present[:, other]).sum() >= max(0.25 * len(frames), 0.5 * shared.sum()):
            chosen.append(other)
            shared &= present[:, other]
            if len(chosen) == NEIGHBOURS:
                break
    rest = [other for other in ranked if other not in chosen]
    return np.array(chosen + rest, int)[:MOST_OTHERS], len(chosen)


def _steadiest_triples(around: Array, wanted: Array, near: Array, doubts: Array) -> Array:
    """The triples of neighbours, as indices, in whose frame the target moves least."""
    triples = subsets(min(around.shape[1], FRAME_MARKERS), 3)
    if not len(triples):
        return triples
    probes = np.concatenate([near, thinned(np.arange(len(wanted)), 60)])
    points = around[probes][:, triples]
    offsets, axes = wanted[probes, None] - points[:, :, 0], axes_of(points)
    unsteady = (offsets[:, :, None] @ axes).var(axis=0).sum(axis=(1, 2))
    unsteady += doubts[triples].sum(axis=1)
    # Points that coincide, or lie exactly in line, fix no frame.
    sound = (np.linalg.norm(axes[..., 2], axis=-1) > 0.5).all(axis=0)
    ranked = unsteady.argsort(kind="stable")
    return triples[ranked[sound[ranked]][:2]]


def _learned(
    elapsed: Array,
    near: Array,
    effort: float,
    wanted: Array,
    around: Array,
    others: Callable[[Array], Array] | None = None,
) -> Guess:
    """Regress `wanted` (N, k) on time, the close neighbours (N + M, F, k) and the `others` that
    some rows have, with gaps or not, and predict the last M frames."""
    count, centred = len(wanted), around - around.mean(axis=0)
    spread = np.sqrt(np.square(centred).sum(axis=2).mean(axis=0))
    # A neighbour that hardly moves, as skin does, tells as much as one that swings on a limb.
    scales = (spread + 0.05 * np.median(spread) + 1e-300) * np.arange(1, len(spread) + 1) ** 0.7
    features = (centred / scales[:, None]).reshape(len(around), -1)
    pieces = []
    asked = np.arange(count, len(around))
    for piece in np.array_split(asked, math.ceil(len(asked) / MOST_ASKED)):
        similar = _similar(features[:count], features[thinned(piece, 16)], int(effort * SIMILAR))
        known = np.unique([*near, *similar, *thinned(np.arange(count), effort * SPREAD)])
        rows = np.concatenate([known, piece])
        kernels = feature_kernels(features[rows], len(known), (0.5, 2))
        kernels += time_kernels(elapsed[rows], len(known), (3,))
        if others is not None:
            whole = others(rows).reshape(len(rows), -1)
            whole = np.nan_to_num(whole - np.nanmean(whole, axis=0))
            kernels += feature_kernels(whole, len(known), (0.5,))
        pieces.append(regress(kernels, wanted[known]))
    return joined(pieces)


def _similar(known: Array, asked: Array, count: int) -> Array:
    """`count` rows of `known`, taken in turn from those nearest to each row of `asked`."""
    # Every second one, as frames that follow each other say much the same.
    ranked = squared_distances(asked, known).argsort(axis=1)[:, : 2 * count : 2].T.ravel()
    return ranked[np.sort(np.unique(ranked, return_index=True)[1])[:count]]
