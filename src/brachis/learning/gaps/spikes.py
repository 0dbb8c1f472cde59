"""Spikes and jumps in markers' paths.

Third differences are small along a smooth path. A displaced frame, or a jump, leaves a known
pattern in them, which is fitted by least squares and weighed against what is left around it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from brachis.arrays import Array
from brachis.learning.gaps.segments import Segments, lengths, quantile

REACH = 8  # frames on either side of a suspect
WIDTH = 2 * REACH + 1
LONGEST = 3  # frames of a spike; anything longer is two jumps
CLEAR, LIKELY = 7.0, 3.0  # times the noise: by the path alone, and if distances agree
SHARED = 0.5  # of a displacement: with this much of it in its partners, a marker really moved
PASSES, BATCH = 3, 20_000
DIFFERENCES = np.diff(np.eye(WIDTH), 3, axis=0)
# Which frames of the window move together: a jump, then spikes whose frames are each free.
SHAPES = [
    (np.arange(WIDTH) >= REACH)[:, None] * 1.0,
    *(np.eye(WIDTH)[:, REACH : REACH + count] for count in range(1, LONGEST + 1)),
]


class Breaks(NamedTuple):
    """`spikes` (T, P), and the `jumps` (T, P, 3) that markers make on their way into a frame."""

    spikes: Array
    jumps: Array


def breaks(points: Array, times: Array, segments: Segments) -> Breaks:
    """Where the paths of points (T, P, 3) are not smooth, by `segments.least` or more."""
    found = Breaks(np.zeros(points.shape[:2], bool), np.zeros(points.shape))
    if len(points) < 2 * LONGEST:
        return found
    rough = np.diff(points, 3, axis=0)
    steps = np.lib.stride_tricks.sliding_window_view(np.diff(times), 3)
    rough[steps.max(axis=1) > 1.5 * steps.min(axis=1)] = np.nan  # frames were dropped
    # Padded so that the window around frame t starts at row t.
    rough = np.pad(rough, ((REACH, REACH), (0, 0), (0, 0)), constant_values=np.nan)
    large = lengths(rough[REACH : REACH + len(points)]) > segments.least
    suspects = maximum_filter1d(large, 4, axis=0, origin=1) & np.isfinite(points[..., 0])
    for _ in range(PASSES):
        frames, markers = np.nonzero(suspects)
        fits = [
            fit
            for at in range(0, len(frames), BATCH)
            for fit in _fits(
                points, rough, frames[at : at + BATCH], markers[at : at + BATCH], segments
            )
        ]
        changed = np.zeros_like(suspects)
        for _, frame, marker, shape, shift in sorted(fits, key=lambda fit: -fit[0]):
            if changed[frame, marker]:
                continue
            changed[max(frame - REACH, 0) : frame + REACH + 1, marker] = True
            rough[frame : frame + WIDTH - 3, marker] -= DIFFERENCES @ SHAPES[shape] @ shift
            if shape:
                found.spikes[frame : frame + shape, marker] = True
            else:
                found.jumps[frame, marker] += shift[0]
        suspects &= changed
    return found


def _fits(
    points: Array, rough: Array, frames: Array, markers: Array, segments: Segments
) -> list[tuple[float, int, int, int, Array]]:
    """Each clear fit's merit, frame, marker, shape, and displacements (1 to 3, 3)."""
    rows = frames[:, None] + np.arange(WIDTH - 3)
    own = rough[rows, markers[:, None]]
    valid, own = np.isfinite(own[..., 0]), np.nan_to_num(own)
    partners = segments.partners[markers, :2]
    others = rough[rows[:, None], partners[..., None]]
    others = np.nan_to_num(others) * (partners != markers[:, None])[..., None, None]
    fits = []
    for index, shape in enumerate(SHAPES):
        pattern = valid[..., None] * (DIFFERENCES @ shape)
        touched, free = pattern.any(axis=2), shape.shape[1]
        inverse = np.linalg.inv(pattern.swapaxes(1, 2) @ pattern + 1e-9 * np.eye(free))
        solver = inverse @ pattern.swapaxes(1, 2)
        shift, theirs = solver @ own, solver[:, None] @ others
        left = lengths(own - pattern @ shift)
        spare = (touched.sum(axis=1) - free).clip(min=1)
        misfit = np.sqrt((np.square(left) * touched).sum(axis=1) / spare)
        around = quantile(np.where(valid & ~touched, left, np.nan).T, 0.6)
        noise = np.maximum(misfit, around) + 0.02 * segments.least
        sizes = lengths(shift)
        clarity = (sizes / np.sqrt(np.einsum("nii->ni", inverse))).min(axis=1) / noise
        shared = (theirs * shift[:, None]).sum(axis=(2, 3)).min(axis=1)
        clear = (clarity > (LIKELY if index else CLEAR)) & (sizes.min(axis=1) > segments.least)
        if len(weak := np.flatnonzero(clear & (clarity <= CLEAR))):
            clear[weak] = _borne_out(points, frames[weak], markers[weak], shift[weak], segments)
        clear &= shared < SHARED * np.square(sizes).sum(axis=1)
        # Of two shapes that explain as much, the one that blames fewer frames is right.
        merit = np.square(pattern @ shift).sum(axis=(1, 2)) * (1 - 0.03 * (index or 1.5))
        fits += [
            (merit[at], frames[at], markers[at], index, shift[at]) for at in clear.nonzero()[0]
        ]
    return fits


def _borne_out(
    points: Array, frames: Array, markers: Array, shifts: Array, segments: Segments
) -> Array:
    """Whether taking back the `shifts` (N, L, 3) of the L frames from each of `frames` brings a
    marker's distances to its partners back to what they are in the frames around."""
    rows = (frames[:, None] + np.arange(-REACH, REACH + 1)).clip(0, len(points) - 1)
    offsets = points[rows, markers[:, None], None]
    offsets = offsets - points[rows[..., None], segments.partners[markers][:, None]]
    inside = slice(REACH, REACH + shifts.shape[1])
    around = np.delete(lengths(offsets), inside, axis=1).swapaxes(0, 1)
    usual = quantile(around, 0.5)
    noise = quantile(abs(around - usual), 0.8) + 0.05 * segments.least
    before, after = (
        np.nansum(np.square((lengths(each) - usual[:, None]) / noise[:, None]), axis=2).min(axis=1)
        for each in (offsets[:, inside], offsets[:, inside] - shifts[:, :, None])
    )
    return np.asarray((before > CLEAR**2) & (after < before / 3))
