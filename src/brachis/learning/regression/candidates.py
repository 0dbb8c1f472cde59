"""Which recorded windows a request may learn from, and how long it should take."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.learning.regression.index import TRAITS
from brachis.learning.regression.library import Library, Windows
from brachis.learning.regression.request import Request
from brachis.learning.regression.settings import Settings

RETIMED = 0.65  # the distance that playing a window at quite another speed counts as
CLEARLY = 2.0  # the ratio of squared distances at which one window beats another
FITTING = 0.4  # a distance well within the scatter between repeats of a motion
ALIKE = 0.1  # a distance that tells no two windows apart
DENSE = 0.3  # recordings that lie further apart are too few to extrapolate between
SOONER = 0.5  # of the usual distance, from which many windows do better if velocities are known
SHARPNESS = 3.0  # of the duration's likelihood: the best windows outvote the many poor ones


def candidates(
    library: Library, settings: Settings, request: Request
) -> tuple[Windows, float, Settings]:
    """The windows for a request, the duration by which to pick among them, and the settings.

    A few near windows serve best where the recordings repeat the request, since its duration then
    tells which motion is meant. It says little of a performer with another pace, so a character's
    motion in another style is made of many windows, at any speed.
    """
    if inferred := request.duration is None:
        request = request.lasting(_natural(library, settings, request)[0])
    assert request.duration
    if library.free and settings.usual < DENSE:
        windows = library.windows(request, settings.broad)
        usual = settings.usual * (SOONER if any(request.approaches) else 1)
        if usual**2 < windows.squares.min(initial=np.inf) < np.inf:
            return windows, request.duration, settings.broad
    if inferred:
        return library.windows(request, settings), request.duration, settings
    return *_near(library, settings, request), settings


def _natural(library: Library, settings: Settings, request: Request) -> tuple[float, float]:
    """The duration that the recordings suggest, and the rank of the best window of any."""
    windows = library.windows(request, settings)
    squares = ranked(windows, settings, None)
    return _likeliest_duration(windows, squares + windows.misses), squares.min()


def _near(library: Library, settings: Settings, request: Request) -> tuple[Windows, float]:
    """At the given duration, unless the recordings only show the motion at quite another speed."""
    duration, near = request.duration or 0.0, library.windows(request, settings)
    timed = ranked(near, settings, duration).min(initial=np.inf)
    if timed > RETIMED**2:
        seconds, untimed = _natural(library, settings, Request(request.ends, None))
        if timed > CLEARLY * untimed + RETIMED**2:
            return library.windows(request.lasting(seconds), settings), seconds
    return near, _as_shown(near, settings, duration)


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
