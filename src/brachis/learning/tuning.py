"""Choosing a model's settings by planning stretches of its recordings without them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.correction import Neighbours, Settings, off_line
from brachis.learning.library import Library
from brachis.learning.segment import Knowledge, Segment
from brachis.trajectory import Trajectory

TRIALS, GEODESIC_TRIALS = 36, 10
KNOTS = np.linspace(0, 1, 11)
WINDOWS = (1.5, 3.0, 6.0)  # tempos
FACTORS = {"width": 2.0, "noise": 3.0, "haste": 2.0, "backward": 4.0, "mirrored": 5.0}
WORTH = 0.02  # the share of the error that a step away from the defaults must save
MOST_STEPS = 3
# The geodesic stands alone if its error is below this share of the correction's, or below this
# share of the line's while the correction is not that much better.
OF_CORRECTION, OF_LINE = 0.5, 0.15


class Trial(NamedTuple):
    """A held-out stretch: its poses (K, D) at `fractions` (K,), and what the rest says of it."""

    poses: Array
    fractions: Array
    seconds: float
    bend: Array
    neighbours: Neighbours | None


def tuned(known: Knowledge, library: Library, runs: Sequence[Trajectory]) -> Settings:
    """Start from defaults that suit many kinds of motion, and move only on clear evidence."""
    trials = list(_trials(known, library, runs))
    settings = known.settings
    fair = [trial for trial in trials if trial.neighbours]
    least = _error(fair, settings)
    for name, factor in FACTORS.items():
        for step in (factor, 1 / factor):
            before = settings
            for _ in range(MOST_STEPS):
                moved = replace(settings, **{name: getattr(settings, name) * step})
                if not (error := _error(fair, moved)) < (1 - WORTH) * least:
                    break
                settings, least = moved, error
            if settings is not before:
                break
    nearest = [trial.neighbours.windows.squares.min() for trial in fair if trial.neighbours]
    if len(nearest) > 2:
        settings = replace(settings, familiar=max(1.25 * np.sqrt(np.quantile(nearest, 0.9)), 0.25))
    few = trials[:: -(-len(trials) // GEODESIC_TRIALS)]
    return _with_geodesic(known, library, few, settings)


def _trials(known: Knowledge, library: Library, runs: Sequence[Trajectory]) -> Iterator[Trial]:
    for index, begin, seconds in _stretches(library):
        run, (first, last) = runs[index], library.runs[index]
        frames = np.searchsorted(run.times, run.times[0] + begin + seconds * KNOTS - 1e-9 * seconds)
        frames = frames.clip(max=len(run) - 1)
        frames[0] = min(frames[0], frames[-1] - 1)
        times = run.times[frames] - run.times[frames[0]]
        fractions, poses = times / times[-1], run.positions[frames]
        marks = library.landmarks(known.space.points(poses))
        windows = library.windows(marks[[0, -1]], times[-1])
        # Frames just beside the stretch would give it away.
        reach = (
            first
            + np.array([begin - seconds / 2, begin + 1.5 * seconds]) / library.intervals[index]
        )
        spans = np.sort(np.column_stack([windows.firsts, windows.lasts]) % len(library.frames))
        windows = windows.only(
            (spans[:, 1] < max(reach[0], first)) | (spans[:, 0] > min(reach[1], last))
        )
        neighbours = None
        if len(windows.firsts):
            neighbours = Neighbours(
                library, known.settings, marks[[0, -1]], windows, times[-1], fractions
            )
        yield Trial(poses, fractions, times[-1], off_line(marks, fractions), neighbours)


def _stretches(library: Library) -> list[tuple[int, float, float]]:
    """Runs, starts and durations, evenly spread: whole clips, or windows of longer takes."""
    durations = np.diff(library.runs)[:, 0] * library.intervals
    stops = durations.cumsum()
    stretches = {}
    for count, moment in enumerate((np.arange(TRIALS) + 0.5) / TRIALS * stops[-1]):
        run = int(np.searchsorted(stops, moment))
        seconds = durations[run]
        if not library.clips[run]:
            seconds = min(WINDOWS[count % len(WINDOWS)] * library.tempo, seconds)
        begin = (durations[run] - seconds) * (1 - (stops[run] - moment) / durations[run])
        stretches[run, begin, seconds] = None
    return list(stretches)


def _error(trials: list[Trial], settings: Settings) -> float:
    return sum(
        _size(trial.neighbours.bend(trial.neighbours.weights(settings, by_limb=False)) - trial.bend)
        for trial in trials
        if trial.neighbours
    )


def _with_geodesic(
    known: Knowledge, library: Library, trials: list[Trial], settings: Settings
) -> Settings:
    """Measure how much of the geodesic's bend the recordings have, and whether it is all of it."""
    columns = []
    for trial in trials:
        points = known.space.points(trial.poses)
        part = Segment(
            known._replace(library=None), trial.poses[[0, -1]], points[[0, -1]], trial.seconds
        )
        bends = (
            part.geodesic_bend(trial.fractions),
            part.easing(trial.fractions),
            off_line(points, trial.fractions),
        )
        columns.append(library.landmarks(np.array(bends) + library.origin).reshape(3, -1))
    missed = sum(_size(geodesic - real) for geodesic, _, real in columns)
    line = sum(_size(real) for _, _, real in columns)
    corrected = (
        _error(trials, settings) if all(trial.neighbours for trial in trials) else OF_LINE * line
    )
    if not library.free and missed < max(
        min(OF_LINE * line, corrected / OF_CORRECTION), OF_CORRECTION * corrected
    ):
        return replace(settings, correction=0.0)
    # Each stretch counts the same, however far it bends.
    *bends, real = np.hstack([each / (_size(each) or 1.0) for each in columns])
    geodesic, easing = np.linalg.lstsq(np.transpose(bends), real)[0].clip(0, 1).tolist()
    return replace(settings, geodesic=geodesic, easing=easing)


def _size(array: Array) -> float:
    return float(np.sqrt(np.vdot(array, array)))
