"""Choosing from a model's library: stretches that get about, and poses that do not."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.anatomy import averaging, clusters
from brachis.learning.character.stance import level
from brachis.learning.regression.library import Library
from brachis.learning.spaces.characters import SkeletonCharacter
from brachis.learning.travel.carrier import headings_of, seen_from
from brachis.learning.travel.signals import RATE, resampled

MOST_SECONDS = 400.0  # of recordings, which bounds the time to build the graph and to search it
PIECE, SHORTEST = 6.0, 0.5  # seconds: the stretches among which those are chosen
ROAMING = 0.3  # statures: a stretch that stays within less does not get about
STILLS, STILL = 2000, 0.1  # frames in which to seek poses at rest, and their statures a second
GLIMPSES = 12  # poses that describe a stretch


def points_of(library: Library, first: int, last: int, interval: float) -> Array:
    """The points (T, P, 3) of a stretch, at `RATE`."""
    marks = library.frames[first : last + 1] + library.centres[first : last + 1, None]
    frames = np.arange(int((last - first) * interval * RATE + 0.01) + 1)
    return library.moves(resampled(marks, frames / (RATE * interval)))


def stills_of(library: Library, height: float) -> Array:
    """Some poses (S, P, 3) in statures, in which the body stays where it is."""
    frames = np.unique(np.linspace(0, len(library.frames) - 1, STILLS).astype(int))
    runs = np.searchsorted(library.runs[:, 1], frames)
    reach = np.ceil(0.25 / library.intervals[runs]).astype(int) * np.array([[-1], [1]])
    early, late = (frames + reach).clip(*library.runs[runs].T)
    moves = abs(level(library.centres[late] - library.centres[early])) * library.expand[0].sum()
    frames = frames[moves < STILL * height * (late - early) * library.intervals[runs]]
    return (
        library.moves(library.frames[frames] + library.centres[frames, None] * (0, 0, 1)) / height
    )


def travelling(library: Library, space: SkeletonCharacter) -> list[tuple[int, int, float]]:
    """Stretches that get about: all, or one of each kind. Their frames, and seconds between."""
    pieces, height = [], space.feet.height
    for (first, last), interval in zip(library.runs.tolist(), library.intervals, strict=True):
        count = max(round((last - first) * interval / PIECE), 1)
        cuts = [first + (last - first) * k // count for k in range(count + 1)]
        pieces += [(cuts[k], cuts[k + 1], interval) for k in range(count)]
    firsts, lasts, intervals = map(np.array, zip(*pieces, strict=True))
    glimpses = np.linspace(firsts, lasts, GLIMPSES, axis=1).astype(int)
    places = level(library.centres[glimpses]) * library.expand[0].sum() / height
    seconds = (lasts - firsts) * intervals
    kept = np.flatnonzero(
        (abs(places - places[:, :1]).max(axis=1) > ROAMING) & (seconds > SHORTEST)
    )
    if seconds[kept].sum() > MOST_SECONDS:
        poses = library.moves(library.frames[glimpses[kept]]) / height
        kinds = _kinds(poses, places[kept], seconds[kept], space.stance.template)
        labels = clusters(kinds, int(MOST_SECONDS / seconds[kept].mean()))
        misfits = np.square(kinds - (averaging(labels) @ kinds)[labels]).sum(axis=1)
        order = np.lexsort([misfits.round(9), labels])
        kept = np.sort(kept[order[np.diff(labels[order], prepend=-1) > 0]])
    return [pieces[index] for index in kept]


def _kinds(poses: Array, places: Array, seconds: Array, template: Array) -> Array:
    """(N, K): the carriage, the pace and the turning of stretches, from poses (N, G, P, 3)."""
    headings = np.unwrap(headings_of(poses, template), axis=1)
    own = seen_from(poses.reshape(-1, *poses.shape[2:]), 0 * places.ravel(), headings.ravel())
    own = own.reshape(len(poses), GLIMPSES, -1) * (10 / np.sqrt(poses.shape[2]))
    paces = np.diff(places) * np.exp(-1j * headings[:, 1:]) * (GLIMPSES - 1) / seconds[:, None]
    turns = abs(np.diff(headings)).sum(axis=1) / seconds
    pace = paces.mean(axis=1)
    spread = abs(paces).std(axis=1)
    return np.column_stack([own.mean(axis=1), own.std(axis=1), pace.real, pace.imag, spread, turns])
