"""Markers placed from a static trial: those that were taken off, or are never seen."""

from __future__ import annotations

from collections import Counter

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.learning.gaps.calibration import error_ratios, factor
from brachis.learning.gaps.coordinates import MarkerCoordinates
from brachis.learning.gaps.filler import Filler, Method
from brachis.learning.gaps.frames import thinned
from brachis.learning.gaps.labels import bare, of_markers
from brachis.learning.gaps.outliers import whole_points
from brachis.learning.gaps.process import Guess
from brachis.learning.gaps.rigid import carried
from brachis.learning.gaps.segments import lengths, quantile
from brachis.trajectory import Trajectory

SAMPLES, TRIALS, PROBES = 30, 40, 40
SAME_SIZE = 2  # no change of pose scales most distances by this much, and every change of unit does


def standing_points(take: Trajectory, static: Trajectory) -> tuple[Trajectory, Array]:
    """The take with a column for each marker that only the static trial has, and sound frames
    (N, P, 3) of the static trial in those columns."""
    if not (of_markers(take) and of_markers(static)):
        raise InputError(
            "static= needs two Trajectories of markers, the take and a standing trial, "
            f"not {take!r} and {static!r:.60}."
        )
    coordinates = MarkerCoordinates(static)
    points = coordinates.screened(coordinates.recorded, coordinates.usual()).points
    seen = np.isfinite(points[..., 0])
    names = list(take.point_names)
    columns = _matched(static.point_names, take.point_names)
    shared = {own: column for own, column in columns.items() if seen[:, own].any()}
    if len(shared) < 3:
        raise InputError(
            f"The static trial shares {len(shared)} markers with the take, and needs three. "
            f"It has {', '.join(static.point_names[:4])}, …; the take has {', '.join(names[:4])}, …"
        )
    for own in np.flatnonzero(seen.any(axis=0)).tolist():
        if own not in columns:
            shared[own] = len(names)
            names.append(static.point_names[own])
    frames = thinned(np.flatnonzero(seen.sum(axis=1) >= seen.sum(axis=1).max() / 2), SAMPLES)
    standing = np.full((len(frames), len(names), 3), np.nan)
    standing[:, list(shared.values())] = points[frames][:, list(shared)]
    take = take.with_markers(names[len(take.point_names) :])
    _check_size(standing, whole_points(take.points()[thinned(np.arange(len(take)), SAMPLES)]))
    return take, standing


def fill_from_static(filler: Filler, standing: Array, bounds: Array) -> None:
    """Fill what is still missing, and set its `bounds` (T, P).

    They are calibrated on the markers that both trials have, placed in the same way.
    """
    missing = np.isnan(bounds) & ~filler.blank[:, None] & np.isfinite(standing[..., 0]).any(axis=0)
    if not missing.any():
        return
    values = np.where(np.isnan(bounds)[..., None], np.nan, filler.values)

    def placed(marker: int, frames: Array) -> Guess | None:
        seen = standing[np.isfinite(standing[:, marker, 0])]
        during = values[frames]
        during[:, marker] = np.nan
        found = carried(seen[:, marker], seen, during, filler.variances[frames], at_rest=True)
        return found.guess if found else None

    both = filler.measured.any(axis=0) & np.isfinite(standing[..., 0]).any(axis=0)
    ratios = []
    for marker in thinned(np.flatnonzero(both), TRIALS).tolist():
        frames = thinned(np.flatnonzero(filler.measured[:, marker]), PROBES)
        if guess := placed(marker, frames):
            ratios.append(error_ratios(values[frames, marker], guess)[guess.variances < np.inf])
    multiple = factor(ratios)
    for marker in np.flatnonzero(missing.any(axis=0)).tolist():
        frames = np.flatnonzero(missing[:, marker])
        if guess := placed(marker, frames):
            reach = multiple * np.sqrt(guess.variances)
            # Judged as a whole first, or a marker near the limit would come and go.
            limit, possible = filler.widest_bound(marker), reach[reach < np.inf]
            sure = reach <= 2 * limit * (len(possible) and np.median(possible) <= limit)
            filler.values[frames[sure], marker] = guess.values[sure]
            filler.methods[frames[sure], marker] = Method.STATIC_TRIAL
            bounds[frames[sure], marker] = reach[sure]


def _matched(own: tuple[str, ...], others: tuple[str, ...]) -> dict[int, int]:
    """Where each name is among the others: as it is, or without its subject and letter case."""
    exact = {name: at for at, name in enumerate(others)}
    plain = {bare(name).lower(): at for at, name in enumerate(others)}
    uses = Counter(bare(name).lower() for name in (*own, *others))
    return {
        at: exact.get(name, plain.get(key, 0))
        for at, name in enumerate(own)
        if (key := bare(name).lower()) in plain and (name in exact or uses[key] == 2)
    }


def _check_size(standing: Array, moving: Array) -> None:
    """Refuse a static trial in another unit."""
    before, now = (
        quantile(lengths(p[:, :60, None] - p[:, None, :60]), 0.5) for p in (standing, moving)
    )
    both = (before > 0) & (now > 0)
    if (
        both.any()
        and not 1 / SAME_SIZE < (ratio := np.median(before[both] / now[both])) < SAME_SIZE
    ):
        raise InputError(
            f"The static trial's body is {ratio:.3g} times the size of the take's. "
            "They must be of the same subject, in the same unit."
        )
