"""Which recorded windows a request may learn from, and how long it should take."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.learning.regression.library import Library, Windows
from brachis.learning.regression.settings import Settings

RETIMED = 0.65  # the distance that playing a window at quite another speed counts as
CLEARLY = 2.0  # the ratio of squared distances at which one window beats another
FITTING = 0.4  # a distance well within the scatter between repeats of a motion
ALIKE = 0.1  # a distance that tells no two windows apart
TRAITS = 0.25  # their weight while windows are picked, so that neighbours lie on every side
SHARPNESS = 3.0  # of the duration's likelihood: the best windows outvote the many poor ones
MOST_CLOCKED = 400  # windows whose velocities are compared with the request's, to bound the time
INSTANT = 0.05  # of a window: the time over which its velocity at an end is taken

Velocities = tuple[Array | None, Array | None]


def candidates(
    library: Library,
    settings: Settings,
    ends: Array,
    duration: float | None,
    velocities: Velocities,
) -> tuple[Windows, float]:
    """The windows for `ends` (2, L, A), and the duration by which to pick among them.

    That is the one given, unless the recordings only show the motion at quite another speed.
    `velocities` are None, or those of the landmarks (L, A) at each end.
    """
    timed = np.inf
    if duration is not None:
        near = library.windows(ends, duration)
        timed = ranked(near, settings, duration).min(initial=np.inf)
        if timed <= RETIMED**2:
            return near, _as_shown(near, settings, duration)
    windows = library.windows(ends, None)
    squares = ranked(windows, settings, None)
    if duration is not None and timed <= CLEARLY * squares.min() + RETIMED**2:
        return near, _as_shown(near, settings, duration)
    if duration is None and any(each is not None for each in velocities):
        return windows, _likeliest_duration(*_clocked(library, windows, squares, velocities))
    return windows, _likeliest_duration(windows, squares)


def ranked(windows: Windows, settings: Settings, duration: float | None) -> Array:
    """Squared distances with the windows' traits: their direction, side and speed."""
    traits = settings.backward**2 * windows.backward + settings.mirrored**2 * windows.mirrored
    if duration is not None:
        traits = traits + np.square(settings.haste * np.log(windows.seconds / duration))
    return windows.squares + TRAITS * traits


def _as_shown(windows: Windows, settings: Settings, duration: float) -> float:
    """The duration, or the nearest of those whole clips that match clearly better than it allows.

    A demonstration that is asked for a little slower is still that demonstration.
    """
    timed, squares = ranked(windows, settings, duration).min(), ranked(windows, settings, None)
    if not (windows.whole & (CLEARLY * squares + ALIKE**2 < timed)).any():
        return duration
    shown = windows.seconds[windows.whole & (squares < CLEARLY * timed)]
    return float(np.clip(duration, shown.min(), shown.max()))


def _likeliest_duration(windows: Windows, squares: Array) -> float:
    """The posterior median, where a request is as likely to be a whole clip as any other window.

    Long windows are fewer, so a motion is preferred to the same with a repeat or a pause in it.
    """
    evidence = np.exp(-SHARPNESS * squares / (squares.min() + FITTING**2))
    whole = windows.whole
    evidence *= np.where(whole, 1 / max(whole.sum(), 1), 1 / len(whole))
    order = windows.seconds.argsort()
    total = evidence[order].cumsum()
    return float(windows.seconds[order[np.searchsorted(total, total[-1] / 2)]])


def _clocked(
    library: Library, windows: Windows, squares: Array, velocities: Velocities
) -> tuple[Windows, Array]:
    """The nearest windows, with their velocities' misses over a tempo added to `squares`."""
    best = squares.argsort()[:MOST_CLOCKED]
    windows, squares = windows.only(best), squares[best]
    motions = library.motions(windows, np.array([0, INSTANT, 1 - INSTANT, 1]))
    theirs = (motions[:, 1::2] - motions[:, ::2]) / (INSTANT * windows.seconds[:, None, None, None])
    for end, velocity in enumerate(velocities):
        if velocity is not None:
            misses = library.tempo * (theirs[:, end] - velocity)
            squares += np.square(misses).sum(axis=(1, 2)) / 2
    return windows, squares
