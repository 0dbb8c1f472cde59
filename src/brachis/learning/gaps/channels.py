"""Guesses at one marker or coordinate during a gap: from its own past and future, and from the
others that were seen meanwhile.

Values are (T, P, k) throughout: P markers with k = 3, or P plain coordinates with k = 1.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import numpy as np

from brachis.arrays import Array
from brachis.learning.gaps.process import Guess, feature_kernels, joined, regress, time_kernels
from brachis.solvers.geodesic.kernel_field import squared_distances

# How many measured frames away from a gap the frames lie that are always learned from.
BESIDE = np.array([0, 1, 2, 3, 4, 5, 6, 7, 9, 11, 13, 16, 19, 23, 28, 34, 42, 52, 64, 80])
CANDIDATES = 900  # frames of the take, among which similar poses are looked for
SIMILAR, SPREAD = 90, 30  # frames learned from: like the gap's, and from all over the take
MOST_ASKED = 150  # frames predicted; a longer gap is taken in pieces
LONG_GAP = 40  # frames
NEIGHBOURS, MOST_OTHERS = 10, 48
FRAME_MARKERS = 6  # the closest neighbours, from which triples are drawn


def runs(flags: Array) -> Iterator[Array]:
    """The frames of each unbroken run of true `flags` (T,)."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return (np.arange(first, stop) for first, stop in edges.reshape(-1, 2))


def beside(measured: Array, gap: Array) -> Array:
    """Some of the `measured` frames on either side of the gap's, thinning out with distance."""
    after = np.searchsorted(measured, gap[0])
    places = np.concatenate([after - 1 - BESIDE[::-1], after + BESIDE])
    return measured[places[(places >= 0) & (places < len(measured))]]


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


def frame_step(times: Array, frames: Array) -> float:
    """The usual time between frames, near the given ones."""
    later = frames.clip(min=1)
    return float(np.median(times[later] - times[later - 1]))


def from_others(
    times: Array, values: Array, measured: Array, target: int, gap: Array, spatial: bool
) -> Iterator[Guess]:
    """Guesses learned from the frames in which the target was `measured` together with the
    channels that tell most about it. Markers are seen from a frame fixed to three of those, so
    where the body stands and how it is turned make no difference."""
    effort = min(len(gap) / LONG_GAP, 1.0)  # a short gap has little to gain from distant frames
    near = beside(measured, gap)
    pool = np.union1d(near, _evenly(measured, effort * CANDIDATES))
    ranked, close = _neighbours(values, target, _evenly(pool, 200), near, gap, spatial)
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

    if not spatial:
        yield learned(wanted, around, others)
        return
    triples = _steadiest_triples(around, wanted, near)
    if not len(triples):  # the neighbours give no direction, but they carry the target along
        origin = around.mean(axis=1)
        guess = learned(wanted - origin[: len(pool)], around - origin[:, None])
        yield guess._replace(values=guess.values + origin[len(pool) :])
    for rank, triple in enumerate(triples):
        origin, axes = around[:, triple[0]], _axes(around[:, triple])
        local = (wanted - origin[: len(pool)])[:, None] @ axes[: len(pool)]
        # Only the second guess looks at the whole body, so that the two err differently.
        body = partial(others_from, origin, axes) if rank else None
        guess = learned(local[:, 0], (around - origin[:, None]) @ axes, body)
        offsets = (axes[len(pool) :] @ guess.values[..., None])[..., 0]
        yield guess._replace(values=origin[len(pool) :] + offsets)


def _evenly(frames: Array, most: float) -> Array:
    return frames[:: math.ceil(len(frames) / most)]


def _neighbours(
    values: Array, target: int, probes: Array, near: Array, gap: Array, spatial: bool
) -> tuple[Array, int]:
    """Channels present throughout the gap, the most telling first, and how many of the first
    make up the close neighbours."""
    frames = np.concatenate([probes, near])
    sample = values[frames]
    present = np.isfinite(sample[:, :, 0])
    usable = np.isfinite(values[gap, :, 0]).all(axis=0) & (present.sum(axis=0) >= 5)
    others = np.flatnonzero(usable)
    seen, own = sample[:, others], sample[:, target, None]
    if spatial:
        distances = np.linalg.norm(seen - own, axis=2)
        scores = np.nanstd(distances, axis=0) + 0.01 * np.nanmean(distances, axis=0)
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


def _axes(triples: Array) -> Array:
    """Right-handed frames (..., 3, 3), with axes as columns, fixed to points (..., 3, 3)."""
    first = triples[..., 1, :] - triples[..., 0, :]
    third = np.cross(first, triples[..., 2, :] - triples[..., 0, :])
    axes = np.stack([first, np.cross(third, first), third], axis=-1)
    return axes / (np.linalg.norm(axes, axis=-2, keepdims=True) + 1e-300)


def _steadiest_triples(around: Array, wanted: Array, near: Array) -> Array:
    """The triples of neighbours, as indices, in whose frame the target moves least."""
    triples = np.array(list(combinations(range(min(around.shape[1], FRAME_MARKERS)), 3)), int)
    if not len(triples):
        return triples
    probes = np.concatenate([near, _evenly(np.arange(len(wanted)), 60)])
    points = around[probes][:, triples]
    offsets, axes = wanted[probes, None] - points[:, :, 0], _axes(points)
    unsteady = (offsets[:, :, None] @ axes).var(axis=0).sum(axis=(1, 2))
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
        similar = _similar(features[:count], features[_evenly(piece, 16)], int(effort * SIMILAR))
        known = np.unique([*near, *similar, *_evenly(np.arange(count), effort * SPREAD)])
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
