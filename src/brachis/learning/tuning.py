"""Choosing a model's settings by planning stretches of its recordings without them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.learning.collecting import library_of, pieces_of
from brachis.learning.fermat.components import fermat_components
from brachis.learning.fermat.cost_field import fit_cost_field
from brachis.learning.recordings import checked, kept_runs
from brachis.learning.regression.kriging import STRANGE, Neighbours, off_line
from brachis.learning.regression.library import Library
from brachis.learning.regression.request import Request
from brachis.learning.regression.settings import Settings, lead
from brachis.learning.segment import Knowledge, Segment
from brachis.learning.spaces.space import Space
from brachis.trajectory import Trajectory

TRIALS = 36  # held-out stretches, which bounds the time to learn
GEODESIC_TRIALS, FOLDS = 10, 3  # fewer for the geodesic, since each fold learns a cost again
KNOTS = np.linspace(0, 1, 11)  # where a stretch is scored
WINDOWS = (1.5, 3.0, 6.0)  # tempos: short, usual and long requests
LONGEST_WHOLE = 12.0  # tempos: a longer run is held out in windows
# The factors to try on each default, downwards and upwards. The kernel never gets much narrower:
# recordings that repeat exactly would ask for that, and every new request would be far from them.
LADDERS = {
    "width": ((0.5,), (2, 4, 8)),
    "noise": ((0.3, 0.1, 0.03), (3, 10)),
    "haste": ((0.5, 0.25), (2,)),
    "correction": ((0.6, 0.3), ()),
}
NEAR = 0.8  # a stretch with nothing this near says only that the kernel should be narrow
FEWEST_TELLING = 5  # near stretches; fewer would move a setting by chance
WORTH = 0.02  # the share of the error that a step away from the defaults must save
FAMILIAR, LEEWAY = 0.9, 1.25  # this share of stretches lie within a novelty of 1 / LEEWAY
UNUSUAL = 2.0  # times the median distance of a stretch from the rest
LEAST_USUAL = 0.17  # nearer than this, any request is one of the recordings
LEAST_FAMILIAR = 0.25  # or recordings that repeat exactly would make every request novel
CLEARLY = 0.5  # the share of a rival's error that the geodesic must be under
LAWFUL = 0.15  # of the straight line's error: the recordings obey Fermat's principle


class Trial(NamedTuple):
    """A held-out stretch of a run, and what the rest of the recordings say of it.

    Attributes:
        frames, fractions: (K,) where it is sampled, in the run and in its own duration.
        poses, marks: (K, D), and their landmarks (K, L, A).
        space: Fitted to the run's body.
    """

    run: int
    frames: Array
    fractions: Array
    seconds: float
    poses: Array
    marks: Array
    space: Space
    neighbours: Neighbours | None = None


def tuned(known: Knowledge, library: Library, runs: Sequence[Trajectory]) -> Settings:
    """Start from defaults that suit many kinds of motion, and move only on clear evidence."""
    trials = [_trial(known, library, runs, *each) for each in _stretches(library)]
    easing = _easing(trials)
    if len(runs) == 1 and runs[0].duration <= LONGEST_WHOLE * library.tempo:
        # A lone clip cannot be held out, but may plainly go from rest to rest.
        whole = _trial(known, library, runs, 0, 0, runs[0].duration)
        line, eased = (_error([whole], Settings(easing=each)) for each in (0, 1))
        easing = _easing([whole]) if eased < CLEARLY * line else easing
    settings = replace(known.settings, easing=easing)
    trials = [_consulted(trial, library, runs[trial.run], settings) for trial in trials]
    nearest = [trial.neighbours.distance for trial in trials if trial.neighbours]
    if len(nearest) > 2:
        familiar = LEEWAY * np.quantile(nearest, FAMILIAR)
        settings = replace(
            settings,
            usual=float(max(UNUSUAL * np.median(nearest), LEAST_USUAL)),
            familiar=float(familiar.clip(LEAST_FAMILIAR, STRANGE if library.free else None)),
        )
    telling = [trial for trial in trials if trial.neighbours and trial.neighbours.distance < NEAR]
    if len(telling) >= FEWEST_TELLING:
        settings = _descended(telling, settings)
    few = trials[:: -(-len(trials) // GEODESIC_TRIALS)]
    return _with_fallback(known._replace(settings=settings), library, runs, few)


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


def _trial(
    known: Knowledge,
    library: Library,
    runs: Sequence[Trajectory],
    index: int,
    begin: float,
    seconds: float,
) -> Trial:
    run = runs[index]
    frames = np.searchsorted(run.times, run.times[0] + begin + seconds * KNOTS - 1e-9 * seconds)
    frames = frames.clip(max=len(run) - 1)
    frames[0] = min(frames[0], frames[-1] - 1)
    times, poses = run.times[frames] - run.times[frames[0]], run.positions[frames]
    space = known.space.fitted(run.body, poses)
    marks = library.landmarks(space.points(poses))
    return Trial(index, frames, times / times[-1], times[-1], poses, marks, space)


def _consulted(trial: Trial, library: Library, run: Trajectory, settings: Settings) -> Trial:
    """The trial with its neighbours. Frames just beside it would give it away, and are left out."""
    (first, last), ends = library.runs[trial.run], trial.marks[[0, -1]]
    beside = run.times[trial.frames[[0, -1]]] - run.times[0] + np.array([-0.5, 0.5]) * trial.seconds
    early, late = np.clip(first + beside / library.intervals[trial.run], first, last)
    request = Request(ends, trial.seconds)
    windows = library.windows(request, settings)
    spans = np.sort(np.column_stack([windows.firsts, windows.lasts]) % len(library.frames))
    windows = windows.only((spans[:, 1] < early) | (spans[:, 0] > late))
    if not len(windows.firsts):
        return trial
    neighbours = Neighbours(library, settings, request, windows, trial.fractions)
    return trial._replace(neighbours=neighbours)


def _easing(trials: list[Trial]) -> float:
    """The easing that fits the stretches best, less its standard error."""
    products, sizes = np.zeros((2, len(trials)))
    for index, trial in enumerate(trials):
        eased = lead(trial.fractions)[:, None, None] * (trial.marks[-1] - trial.marks[0])
        products[index] = np.vdot(eased, off_line(trial.marks, trial.fractions))
        sizes[index] = np.vdot(eased, eased) + 1e-300
    easing = products.sum() / sizes.sum()
    return float(np.clip(easing - _size(products - easing * sizes) / sizes.sum(), 0, 1))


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
    """Of the eased line with its correction."""
    total = 0.0
    for trial in trials:
        miss = off_line(trial.marks, settings.progress(trial.fractions))
        if trial.neighbours:
            miss -= trial.neighbours.bend(trial.neighbours.weights(settings, by_limb=False))
        total += _size(miss)
    return total


def _with_fallback(
    known: Knowledge, library: Library, runs: Sequence[Trajectory], trials: list[Trial]
) -> Settings:
    """Choose what a motion is without the correction, and whether that is all that it needs.

    The cost has seen these stretches, which flatters the geodesic. So if it wins, it must win
    again with costs that have not.
    """
    settings = replace(known.settings, geodesic=0.0)
    line = sum(_size(off_line(trial.marks, trial.fractions)) for trial in trials)
    swung = _fallback_error(known._replace(settings=settings), library, trials)
    corrected = _error(trials, settings)
    behind = CLEARLY * swung
    alone = min(max(CLEARLY * corrected, min(LAWFUL * line, corrected / CLEARLY)), behind)
    geodesic = _fallback_error(known, library, trials)
    if geodesic < behind:
        folds = (trials[first::FOLDS] for first in range(min(FOLDS, len(trials))))
        geodesic = sum(_unseen_error(known, library, runs, fold) for fold in folds)
    return replace(
        settings,
        correction=0.0 if geodesic < alone else settings.correction,
        geodesic=float(geodesic < behind),
    )


def _unseen_error(
    known: Knowledge, library: Library, runs: Sequence[Trajectory], trials: list[Trial]
) -> float:
    """The geodesic's error under a cost that is learned without the trials."""
    rest = []
    for index, run in enumerate(runs):
        kept = np.ones(len(run), bool)
        for trial in trials:
            if trial.run == index:
                kept[trial.frames[0] : trial.frames[-1] + 1] = False
        rest += kept_runs(run, kept)
    try:
        pieces = pieces_of(rest, known.space, library_of(checked(rest), known.space))
        components = fermat_components(pieces, len(known.field.components)).components
        field = fit_cost_field(pieces, components)
    except InputError:  # nothing is left, or nothing that moves
        return np.inf
    return _fallback_error(known._replace(field=field), library, trials)


def _fallback_error(known: Knowledge, library: Library, trials: list[Trial]) -> float:
    total = 0.0
    for trial in trials:
        ends = trial.poses[[0, -1]]
        alone = known._replace(library=None, space=trial.space)
        part = Segment(alone, ends, trial.space.points(ends), trial.seconds)
        total += _size(library.landmarks(part.at(trial.fractions)) - trial.marks)
    return total


def _size(array: Array) -> float:
    return float(np.sqrt(np.vdot(array, array)))
