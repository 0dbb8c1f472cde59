"""Choosing a model's settings by planning stretches of its recordings without them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.correction import Neighbours, Settings, off_line
from brachis.learning.library import Library
from brachis.learning.segment import STRANGE, Knowledge, Segment, lead
from brachis.trajectory import Trajectory

TRIALS, GEODESIC_TRIALS = 36, 10
KNOTS = np.linspace(0, 1, 11)
WINDOWS, LONGEST_WHOLE = (1.5, 3.0, 6.0), 12.0  # tempos
# The factors to try on each default, downwards and upwards. The kernel never gets much narrower:
# recordings that repeat exactly would ask for that, and every new request would be far from them.
LADDERS = {
    "width": ((0.5,), (2, 4, 8)),
    "noise": ((0.3, 0.1, 0.03), (3, 10)),
    "haste": ((0.5, 0.25), (2,)),
    "backward": ((0.25,), (4, 16)),
    "mirrored": ((), (5, 25)),
}
NEAR, FEWEST_TELLING = 0.8, 5
WORTH = 0.02  # the share of the error that a step away from the defaults must save
CLEARLY = 0.5  # the share of a rival's error that the geodesic must be under
LAWFUL = 0.15  # of the straight line's error: the recordings obey Fermat's principle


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
    nearest = np.sqrt(
        [t.neighbours.windows.squares.min() if t.neighbours else np.inf for t in trials]
    )
    # A stretch with nothing like it says only that the kernel should be narrow.
    telling = [trial for trial, distance in zip(trials, nearest, strict=True) if distance < NEAR]
    if len(telling) >= FEWEST_TELLING:
        settings = _descended(telling, settings)
    if np.isfinite(nearest).sum() > 2:
        familiar = 1.25 * np.quantile(nearest[np.isfinite(nearest)], 0.9)
        settings = replace(
            settings, familiar=float(familiar.clip(0.25, STRANGE if library.free else None))
        )
    few = trials[:: -(-len(trials) // GEODESIC_TRIALS)]
    return _with_fallback(known, library, few, settings)


def _descended(trials: list[Trial], defaults: Settings) -> Settings:
    settings, least = defaults, _error(trials, defaults)
    for name, ladders in LADDERS.items():
        for ladder in ladders:
            for factor in ladder:
                moved = replace(settings, **{name: getattr(defaults, name) * factor})
                if not (error := _error(trials, moved)) < (1 - WORTH) * least:
                    break
                settings, least = moved, error
    return settings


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
    stretches: dict[tuple[int, float, float], None] = {}
    for count, moment in enumerate((np.arange(TRIALS) + 0.5) / TRIALS * stops[-1]):
        run = int(np.searchsorted(stops, moment))
        seconds = durations[run]
        if len(durations) == 1 or seconds > LONGEST_WHOLE * library.tempo:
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


def _with_fallback(
    known: Knowledge, library: Library, trials: list[Trial], settings: Settings
) -> Settings:
    """Choose what a motion is without the correction, and whether that is all that it needs.

    The cost has seen these stretches, which flatters the geodesic, so it has to win clearly.
    """
    space, parts, reals, leads = known.space, [], [], []
    for trial in trials:
        points = space.points(trial.poses)
        ends = trial.poses[[0, -1]], points[[0, -1]]
        parts.append(Segment(known._replace(library=None), *ends, trial.seconds))
        reals.append(off_line(points, trial.fractions))
        leads.append(lead(trial.fractions)[:, None, None] * (points[-1] - points[0]))
    easing = np.clip(
        [np.vdot(a, b) / (np.vdot(a, a) or 1.0) for a, b in zip(leads, reals, strict=True)], -1, 2
    )
    settings = replace(settings, easing=float(easing.mean().clip(0, 1)), geodesic=0.0)
    errors = np.zeros(3)
    for trial, part, real in zip(trials, parts, reals, strict=True):
        progress = trial.fractions + settings.easing * lead(trial.fractions)
        swung = off_line(space.swung(part.ends, progress), trial.fractions)
        misses = np.array([real, real - swung, real - part.geodesic_bend(trial.fractions)])
        errors += [_size(each) for each in library.landmarks(misses + library.origin)]
    line, eased, geodesic = errors
    fair = all(trial.neighbours for trial in trials)
    corrected = _error(trials, settings) if fair else LAWFUL * line
    if geodesic < max(CLEARLY * corrected, min(LAWFUL * line, corrected / CLEARLY)):
        return replace(settings, correction=0.0, geodesic=1.0, easing=0.0)
    if geodesic < CLEARLY * eased:
        return replace(settings, geodesic=1.0, easing=0.0)
    return settings


def _size(array: Array) -> float:
    return float(np.sqrt(np.vdot(array, array)))
