"""Pairs of markers that carry each other's labels for a while."""

from __future__ import annotations

from collections import Counter
from itertools import combinations

import numpy as np

from brachis.arrays import Array
from brachis.learning.gaps.frames import runs, thinned
from brachis.learning.gaps.segments import Segments, lengths

REVERSED = 0.6  # the most that |r' + r| / |r' - r| is, where the vector r between two flips
GAIN = 0.3  # in strain, from 0 to 1, that a swap must bring where no flip shows it
MOST_SUSPECTS = 40  # in one frame


def swap_back(points: Array, segments: Segments, strained: Array) -> Array:
    """Give swapped points (T, P, 3) their own labels, in place. Returns (T, P) which were.

    A swap reverses the vector between two markers from one frame to the next. One that begins
    in a gap shows only in that both are `strained` (T, P), and fit in each other's place.
    """
    before = points.copy()
    for pair in _suspects(points, segments.least, strained):
        frames = _swapped(points, segments, *pair)[:, None]
        points[frames, pair] = points[frames, pair[::-1]]
    return lengths(points - before) > 0


def _suspects(points: Array, least: float, strained: Array) -> list[tuple[int, int]]:
    """Pairs that flip, and then those that are strained together."""
    steps = np.diff(points, axis=0)
    turns = np.pad(lengths(np.diff(steps, axis=0)), ((1, 1), (0, 0)), constant_values=np.nan)
    sudden = (lengths(steps) > least) & ~(np.fmax(turns[:-1], turns[1:]) < least)[: len(steps)]
    flipping: Counter[tuple[int, int]] = Counter()
    for frame in np.flatnonzero(sudden.sum(axis=1) > 1):
        markers = np.flatnonzero(sudden[frame])
        markers = np.sort(markers[lengths(steps[frame, markers]).argsort()[-MOST_SUSPECTS:]])
        two = points[frame : frame + 2, markers]
        flips = np.triu(_flips(two[:, :, None] - two[:, None], least)[0])
        flipping.update(map(tuple, markers[np.argwhere(flips)].tolist()))
    together: Counter[tuple[int, int]] = Counter()
    for frame in thinned(np.flatnonzero(strained.sum(axis=1) > 1), 500):
        together.update(combinations(np.flatnonzero(strained[frame])[:MOST_SUSPECTS].tolist(), 2))
    likely = [pair for pair, _ in together.most_common(MOST_SUSPECTS)]
    # A marker that jumps far also flips against those that it passes, so the cleanest go first.
    ranked = sorted(flipping, key=lambda pair: _mismatch(points, pair, least))
    return list(dict.fromkeys(ranked + likely))


def _flips(between: Array, least: float) -> Array:
    """(T - 1, ...) where the vectors (T, ..., 3) reverse."""
    change = lengths(np.diff(between, axis=0))
    return (lengths(between[1:] + between[:-1]) < REVERSED * change) & (change > 2 * least)


def _mismatch(points: Array, pair: tuple[int, int], least: float) -> float:
    """How far two markers land from where the other was, at their cleanest flip."""
    paths = points[:, pair]
    frames = np.flatnonzero(_flips(paths[:, 0] - paths[:, 1], least))
    crossed = lengths(paths[frames + 1, ::-1] - paths[frames]).sum(axis=1)
    return float((crossed / lengths(paths[frames + 1] - paths[frames]).sum(axis=1)).min())


def _swapped(points: Array, segments: Segments, first: int, second: int) -> Array:
    """The frames in which the two are swapped."""
    between = points[:, first] - points[:, second]
    both, flips = np.isfinite(between[:, 0]), _flips(between, segments.least)
    # Markers that pass close by each other flip too, but at the speed that they had before.
    steps = np.pad(np.diff(between, axis=0), ((1, 1), (0, 0)), constant_values=np.nan)
    change = np.fmax(lengths(steps[1:-1] - steps[:-2]), lengths(steps[1:-1] - steps[2:]))
    flips &= change > 0.5 * lengths(steps[1:-1])
    for marker in first, second:  # each of them must jump
        flips &= lengths(np.diff(points[:, marker], axis=0)) > 0.1 * lengths(steps[1:-1])

    def strain(frames: Array, stand_ins: tuple[int, int]) -> Array:
        """Of each of the two, from 0 to 1."""
        each = [
            segments.strains(points, marker, frames, stand_in)
            for marker, stand_in in zip((first, second), stand_ins, strict=True)
        ]
        strains = np.array(each).clip(max=2).reshape(2, -1) / 2
        return np.nansum(strains, axis=1) / np.isfinite(strains).sum(axis=1).clip(min=1)

    found = [np.zeros(0, int)]
    for run in runs(both):
        pieces = np.split(run, np.flatnonzero(flips[run[:-1]]) + 1)
        if len(pieces) % 2 and 0 < sum(map(len, pieces[1::2])) < both.sum() / 2:
            found += pieces[1::2]  # there and back, even if a whole limb went along
            continue
        for piece in pieces:
            probes = thinned(piece, 50)
            kept, crossed = strain(probes, (first, second)), strain(probes, (second, first))
            needed = GAIN if len(pieces) == 1 else GAIN / 4
            if (kept - crossed).mean() > needed and crossed.max() < GAIN:
                found.append(piece)
    return np.concatenate(found)
