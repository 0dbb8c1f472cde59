"""What is wrong with measured markers: swaps, spikes and ghosts."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.learning.gaps.frames import runs
from brachis.learning.gaps.labels import of_markers, real_markers, unlabelled
from brachis.learning.gaps.segments import RIGID, Segments, lengths
from brachis.learning.gaps.spikes import breaks
from brachis.learning.gaps.swaps import swap_back
from brachis.trajectory import Trajectory

FAR = 1.5  # the strain of a ghost that no jump gives away
BRIEF, EXCURSION = 0.1, 1.0  # seconds: between a jump and a gap, and between a jump and its return


class Screening(NamedTuple):
    """`points` (T, P, 3) with swaps undone and NaN for the other faults, and (T, P) flags."""

    points: Array
    swaps: Array
    spikes: Array
    ghosts: Array

    @property
    def outliers(self) -> Array:
        return self.swaps | self.spikes | self.ghosts


def find_outliers(take: Trajectory) -> Array:
    """(T, P) booleans: the samples of a take of markers that are swapped, spikes or ghosts.

    A ghost is a sample away from its marker's segment, or an unlabelled point that comes and goes
    and moves with no marker. Computed points, such as a centre of mass, are never flagged.
    """
    if not of_markers(take):
        raise InputError(
            f"find_outliers needs a Trajectory of markers, not {take!r:.60}. "
            "Make one with read(path) or Trajectory(points, rate=...)."
        )
    points = whole_points(take.points())
    real = real_markers(take)
    found = screened(np.where(real[:, None], points, np.nan), take.times).outliers
    for stray in np.flatnonzero(unlabelled(take)):
        seen = np.isfinite(points[:, stray, 0])
        if 0 < seen.mean() < 0.5:
            apart = lengths(points[seen][:, real] - points[seen, stray, None])
            low, high = np.fmin.reduce(apart), np.fmax.reduce(apart)
            found[:, stray] = seen & (np.sum(high - low < RIGID * np.nanmin([*low, np.inf])) < 2)
    return found


def whole_points(points: Array) -> Array:
    """A copy of points (T, P, 3), with NaN for the whole of any that is not finite."""
    return np.where(np.isfinite(points).all(axis=2, keepdims=True), points, np.nan)


def screened(points: Array, times: Array) -> Screening:
    """Find the faults in markers (T, P, 3) that have NaN in their gaps."""
    points, segments = points.copy(), Segments(points)
    strain = _strain(points, segments)
    swaps = swap_back(points, segments, strain > 1)
    if swaps.any():
        segments = Segments(points)
        strain = _strain(points, segments)
    spikes, jumps = breaks(points, times, segments)
    seen, ghosts = np.isfinite(points[..., 0]), np.zeros_like(spikes)
    spikes &= seen
    for marker in np.flatnonzero(jumps.any(axis=(0, 2)) | (strain > FAR).any(axis=0)):
        own = (each[:, marker] for each in (seen, jumps, strain, spikes, ghosts))
        _judge_pieces(times, *own)
    points[spikes | ghosts] = np.nan
    return Screening(points, swaps, spikes & ~ghosts, ghosts)


def _judge_pieces(
    times: Array, seen: Array, jumps: Array, strain: Array, spikes: Array, ghosts: Array
) -> None:
    """Cut one marker's path at its gaps and jumps, and mark the pieces that are out of place in
    its `spikes` and `ghosts` (T,). Most of a path is never wrong."""
    jumped, most = lengths(jumps) > 0, seen.sum() / 2
    for run in runs(seen):
        pieces = np.split(run, np.flatnonzero(jumped[run[1:]]) + 1)
        for at, piece in enumerate(pieces):
            seconds, last = times[piece[-1]] - times[piece[0]], at == len(pieces) - 1
            if len(piece) >= most:
                continue
            # A long piece that is a little off is more likely a marker that was put back on.
            limit = (1 if len(pieces) > 1 else FAR) * (2 if seconds > EXCURSION else 1)
            if np.median(strain[piece]) > limit:
                ghosts[piece] = True
            elif at and (spikes | ghosts)[pieces[at - 1]].all():
                continue  # it begins with the way back
            elif at and not last:
                into, out = jumps[piece[0]], jumps[piece[-1] + 1]
                spikes[piece] |= seconds <= EXCURSION and lengths(into + out) < lengths(into) / 2
            elif len(pieces) > 1 and seconds <= BRIEF:
                # One side of the jump is wrong: this one, if it fits its segment worse.
                other = pieces[at - 1][::-1] if at else pieces[1]
                worse = strain[piece].mean() > strain[other[: len(piece)]].mean()
                spikes[piece] |= worse and len(piece) < len(other) / 2


def _strain(points: Array, segments: Segments) -> Array:
    """(T, P) the second largest of each marker's strains, or a third of the largest, as one
    partner may be the wrong one. Partners that are more strained themselves do not count.

    Where none is over 1, their mean.
    """
    frames, markers = np.arange(len(points)), range(points.shape[1])
    each = np.stack([segments.strains(points, at, frames, at) for at in markers], axis=1)
    each = np.nan_to_num(each, copy=False)
    strain = each.mean(axis=2).clip(max=1)
    broken = (each > 1).sum(axis=2)
    frame, marker = np.nonzero(broken)
    blamed = broken[frame[:, None], segments.partners[marker]] <= broken[frame, marker, None]
    ranked = np.sort(each[frame, marker] * blamed, axis=1)
    strain[frame, marker] = np.maximum(
        strain[frame, marker], np.maximum(ranked[:, -2], ranked[:, -1] / 3)
    )
    return strain
