"""Recognising a request as a demonstration whose ends have moved.

The regression only trusts windows whose ends are near the request's. But a whole clip of plain
vectors was shown on purpose, and is still wanted when the cup that it reaches for stands elsewhere.

Each end is read either as the clip's own, moved, or as a place part of the way along it. Both
readings let it lie at a distance r with the density 1/r³, or 1/r² in a plane, which has no scale.
"""

from __future__ import annotations

from itertools import product

import numpy as np

from brachis.arrays import Array
from brachis.learning.regression.library import Library

PIECES = 64  # into which a clip is cut
MOST_CLIPS = 24  # the nearest, which bounds the time
# Distances are in the library's unit, which is about a fifth of a demonstration's length.
EXACT, NEAR = 0.01, 0.25  # a pose that was taken from a clip; one that the regression copes with
REPEAT = 0.8  # clips that stay this near, on average, show one motion
LONGEST_LONE = 12.0  # a longer clip with no repeat may be several motions
BACKWARDS = 2.0  # how many times nearer a clip must be to be played that way
RESTING = 0.5  # of the mean speed
# Costs are negative logs of likelihoods. A motion is oftener taken up part of the way than left so.
PART_WAY = np.array([2.5, 3.5])
TIMING, MISTIMED = 0.3, 4.0  # the scatter of a duration's log, and the most that a miss costs


def recognised(
    library: Library, familiar: float, keys: Array, duration: float | None, is_moving: Array
) -> tuple[Array, float] | None:
    """How far (2, L) a request's ends lie from the demonstration's, and the seconds between those.

    None if it asks for no demonstration, or is near enough for the regression as it is.

    Args:
        familiar: The distance within which the recordings lie from each other.
        keys: (K, L) landmarks.
        is_moving: (2,) for each end, whether it has a velocity, as it has part of the way along.
    """
    ends = keys[[0, -1]]
    if (found := _repeats(library, ends)) is None:
        return None
    paths, seconds, weights = found
    passing = _passing(paths, keys)
    apart = np.linalg.norm(paths[:, [0, -1]] - ends, axis=2).T
    usual = float(np.exp(weights @ np.log(seconds)))
    length = None if duration is None else duration / usual
    whole, share = _reading(apart, passing[[0, -1]], min(keys.shape[1], 3), length, is_moving)
    mean, near = np.tensordot(weights, paths, 1), familiar if len(paths) > 1 else NEAR
    shifts = (ends - mean[[0, -1]]) * (whole * (apart.min(axis=1) / near - 1).clip(0, 1))[:, None]
    off = passing.min(axis=(1, 2))
    farthest = max(*off, *np.linalg.norm([*shifts, shifts[1] - shifts[0]], axis=1))
    is_within_reach = farthest <= np.linalg.norm(np.diff(mean, axis=0), axis=1).sum()
    is_needed = shifts.any() or (whole.all() and (off[1:-1] > near).any())
    return (shifts, share * usual) if is_needed and is_within_reach else None


def _reading(
    apart: Array, passing: Array, power: int, length: float | None, is_moving: Array
) -> tuple[Array, float]:
    """Whether each end (2,) is the clips' own and no place along them; and the share between them.

    Args:
        apart, passing: Their distances from the clips' ends (2, N), and pieces (2, N, PIECES).
        length: The duration that is asked for, over the clips'.
    """
    own = -np.log((np.hypot(apart, EXACT) ** -power).mean(axis=1))
    along = -np.log((np.hypot(passing, EXACT) ** -power).mean(axis=(1, 2))) + PART_WAY
    along -= 2 * PART_WAY * is_moving
    phases = (passing.min(axis=1).argmin(axis=1) + 0.5) / PIECES

    def cost(whole: tuple[bool, ...]) -> float:
        first, last = np.where(whole, (0, 1), phases)
        if first >= last and any(whole):
            return np.inf
        miss = np.log(length / max(abs(last - first), 1e-9)) / TIMING if length else 0
        # A clip may pass one place many times, and the regression tries every pair of those.
        return np.where(whole, own, along).sum() + min(miss**2 / 2, MISTIMED / (2 - any(whole)))

    whole = np.array(min(product((True, False), repeat=2), key=cost))
    return whole, float(np.diff(np.where(whole, (0, 1), phases))[0])


def _repeats(library: Library, ends: Array) -> tuple[Array, Array, Array] | None:
    """The clips that show the nearest demonstration: paths (N, PIECES + 1, L), seconds, weights."""
    clips = np.flatnonzero(library.clips)
    runs = np.concatenate([library.runs[clips], library.runs[clips, ::-1]])
    apart = np.linalg.norm(library.frames[runs, :, 0] - ends, axis=2).sum(axis=1)
    apart[len(clips) :] *= BACKWARDS
    near = apart.argsort(kind="stable")[:MOST_CLIPS]
    near = near[(near < len(clips)) == (near[0] < len(clips))]
    places = runs[near, :1] + np.diff(runs[near]) * np.linspace(0, 1, PIECES + 1)
    before = np.minimum(places.astype(int), runs[near].max(axis=1, keepdims=True) - 1)
    first, second = library.frames[before, :, 0], library.frames[before + 1, :, 0]
    paths = first + (places - before)[..., None] * (second - first)
    alike = np.linalg.norm(paths - paths[0], axis=2).mean(axis=1) < REPEAT
    if alike.sum() == 1:
        # One clip may be an accident: it must have no rival, and look like a motion in itself.
        steps = np.linalg.norm(np.diff(paths[0], axis=0), axis=1)
        rests = steps[[0, -1]].max() < RESTING * steps.mean() and steps.sum() < LONGEST_LONE
        is_begun = np.linalg.norm(paths[0, [0, -1]] - ends, axis=1).min() < NEAR / 4
        if not (rests or is_begun) or (apart[near[1:]] < 2 * apart[near[0]]).any():
            return None
    weights = np.exp(-np.square(apart[near] / (apart[near[0]] + REPEAT)))[alike]
    seconds = abs(np.diff(runs[near])[:, 0]) * np.tile(library.intervals[clips], 2)[near]
    return paths[alike], seconds[alike], weights / weights.sum()


def _passing(paths: Array, points: Array) -> Array:
    """(K, N, PIECES), how near each piece of each path comes to each of points (K, L)."""
    steps = np.diff(paths, axis=1)
    sizes, found = np.square(steps).sum(axis=2) + 1e-30, []
    for point in points:
        offsets = point - paths[:, :-1]
        along = ((offsets * steps).sum(axis=2) / sizes).clip(0, 1)
        found.append(np.linalg.norm(offsets - along[..., None] * steps, axis=2))
    return np.array(found)
