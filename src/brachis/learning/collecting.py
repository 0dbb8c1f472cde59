"""Building a model's library from runs of poses, and the pieces that its cost is learned from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.learning.character.stance import centred
from brachis.learning.fermat.velocities import samples
from brachis.learning.recordings import FRAMES_A_CHUNK, sampled, sampled_runs
from brachis.learning.regression.library import Library
from brachis.learning.spaces.space import Space
from brachis.trajectory import Trajectory

FRAMES_A_TEMPO = 12  # between which a motion is nearly straight
FEWEST_FRAMES = 33  # so that a short clip keeps its shape
TRAVEL = 0.05  # how much a body's travel counts in its tempo, beside its change of pose
SOME = 32  # poses of a recording, which show its size and its floor
PIECE = 5.0  # tempos: about one motion
MOST_NUMBERS = 4_000_000  # in the pieces that a character's cost is learned from, to bound memory


def library_of(runs: Sequence[Trajectory], space: Space) -> Library:
    """The runs as evenly timed landmarks."""
    poses = np.concatenate(
        [
            space.fitted(run.body, some).points(some)
            for run, some in zip(sampled_runs(runs), sampled(runs), strict=True)
        ]
    )
    library = space.empty_library(poses, runs[0])
    tracks = [_landmarks(run, space, library) for run in runs]
    tempo = _tempo(runs, tracks, library.free)
    interval = tempo / FRAMES_A_TEMPO
    counts = np.array(
        [min(len(run), max(round(run.duration / interval), FEWEST_FRAMES)) for run in runs]
    )
    frames = np.concatenate(list(map(_evenly, runs, tracks, counts)))
    centres = frames.mean(axis=1) if library.free else np.zeros((len(frames), 3))
    return replace(
        library,
        frames=(centred(frames) if library.free else frames).astype(np.float32),
        centres=centres,
        runs=np.column_stack([counts.cumsum() - counts, counts.cumsum() - 1]),
        intervals=np.array([run.duration for run in runs]) / (counts - 1),
        tempo=tempo,
        rate=_usual_rate(runs),
    )


def pieces_of(runs: Sequence[Trajectory], space: Space, library: Library) -> list[Trajectory]:
    """What the cost is learned from: for a character, single motions, each seen from one place."""
    if not space.free:
        return [Trajectory(space.points(run.positions)[..., 0], times=run.times) for run in runs]
    cuts = [piece for index, run in enumerate(runs) for piece in _cut(run, library, index)]
    every = 1 + sum(map(len, cuts)) * library.origin.size // MOST_NUMBERS
    return [
        Trajectory(space.placed(_own(space, piece).points(piece.positions)), times=piece.times)
        for piece in cuts[::every]
    ]


def _cut(run: Trajectory, library: Library, index: int) -> Iterator[Trajectory]:
    """A clip as it is, or a long take cut where it moves slowest."""
    first, last = library.runs[index]
    moves = np.square(np.diff(library.frames[first : last + 1], axis=0)).sum(axis=(1, 2))
    half = max(round(PIECE / 2 * library.tempo / library.intervals[index]), 1)
    rests = [0]
    while not library.clips[index] and rests[-1] + 4 * half < len(moves):
        earliest = rests[-1] + half
        rests.append(earliest + int(moves[earliest : earliest + 2 * half].argmin()))
    times = run.times[0] + np.array(rests) * library.intervals[index]
    frames = np.unique([*np.searchsorted(run.times, times), len(run) - 1])
    for start, stop in pairwise(frames):
        yield run[start : stop + 1]


def _own(space: Space, run: Trajectory) -> Space:
    """On the run's own body and floor, since with another's bones its feet would slide."""
    return space.fitted(run.body, run.positions[:: 1 + len(run) // SOME])


def _usual_rate(runs: Sequence[Trajectory]) -> float:
    """The frames a second of most of the recorded time."""
    rates = [run.rate or 1 / np.median(np.diff(run.times)) for run in runs]
    return float(np.quantile(rates, 0.5, weights=[r.duration for r in runs], method="inverted_cdf"))


def _landmarks(run: Trajectory, space: Space, library: Library) -> Array:
    chunk = len(run) if space.sequential else FRAMES_A_CHUNK
    space = _own(space, run)
    return np.concatenate(
        [
            library.landmarks(space.points(run.positions[at : at + chunk]))
            for at in range(0, len(run), chunk)
        ]
    )


def _tempo(runs: Sequence[Trajectory], tracks: list[Array], free: bool) -> float:
    """Seconds to move a unit: one over the speed at which most of the distance is covered."""
    distance = energy = 0.0
    for run, track in zip(runs, tracks, strict=True):
        if free:
            track = track - (1 - np.sqrt(TRAVEL)) * track.mean(axis=1, keepdims=True)
        for each in samples(Trajectory(track.reshape(len(run), -1), times=run.times)):
            distance += each.seconds @ np.sqrt(each.squared_speeds)
            energy += each.seconds @ each.squared_speeds
    if not energy:
        raise InputError("The recordings move no more than their noise; nothing can be learned.")
    return distance / energy


def _evenly(run: Trajectory, track: Array, count: int) -> Array:
    times = np.linspace(run.times[0], run.times[-1], count)
    if count == len(run) and run.rate:
        return track
    even = Trajectory(track.reshape(len(run), -1), times=run.times).at(times)
    return even.reshape(count, *track.shape[1:])
