"""Fill the gaps in a take, from the rest of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from brachis.arrays import Array, positive
from brachis.errors import InputError, unknown_name
from brachis.learning.gaps import calibration
from brachis.learning.gaps.coordinates import Coordinates, coordinates_of
from brachis.learning.gaps.filler import Filler, Method
from brachis.learning.gaps.frames import frame_step, runs
from brachis.learning.gaps.labels import bare
from brachis.learning.gaps.outliers import Screening
from brachis.learning.gaps.static import fill_from_static, standing_points
from brachis.trajectory import Trajectory

if TYPE_CHECKING:
    from brachis.learning.model import Model

MODEL_SECONDS, MODEL_FRAMES = 0.15, 4  # on a gap shorter than either, a smooth curve is best


class Options(NamedTuple):
    """The arguments of `fill_gaps`."""

    model: Model | None
    static: Trajectory | None
    markers: Sequence[str] | None
    longest: float | None
    extrapolate: bool
    repair: bool


class Filling(NamedTuple):
    """A filled take, and what was done to each of its N markers or coordinates.

    Attributes:
        names: Those N.
        chosen: (N,) which were to be filled.
        missing: (T, N) the gaps before filling.
        left: (T, N) the gaps after it.
        faults: What is wrong with the measured samples.
        methods: (T, N) the `Method` of each sample that was changed.
    """

    take: Trajectory
    names: tuple[str, ...]
    chosen: Array
    missing: Array
    left: Array
    faults: Screening
    methods: Array


def fill_gaps(
    take: Trajectory,
    model: Model | None = None,
    *,
    static: Trajectory | None = None,
    markers: Sequence[str] | None = None,
    longest: float | None = None,
    extrapolate: bool = True,
    repair: bool = False,
    progress: Callable[[], None] | None = None,
) -> Trajectory:
    """A copy of `take` with its NaNs filled in, wherever they can be inferred.

    Measured values stay bit for bit. `.filled` (T, D) marks the new ones, and 95% of their errors
    are within `.uncertainty` (T, P). A gap of up to five seconds between measurements is filled
    unless no place agrees with the body's rigid segments. A longer one, or one at an end of the
    take, is filled only if the other markers or coordinates pin it down. The rest stays NaN.
    Nothing is learned from the samples that `find_outliers` flags.

    Args:
        take: Markers, a skeleton's or robot's motion, or plain vectors.
        model: What `learn` made of other takes, to help where whole poses are missing.
            Without one, a model is learned from the rest of this take.
        static: A standing trial of the same subject, which places the markers that the take
            cannot. Those that only it has are added after the take's own.
        markers: The markers or coordinates to fill; `L*` stands for all that begin with L.
            By default all but computed and unlabelled points.
        longest: Seconds. Longer gaps are left.
        extrapolate: Whether to fill before a marker is first seen, and after it is last seen.
        repair: Also swap back the markers that are swapped, and refill spikes and ghosts.
        progress: Called after each gap.
    """
    options = Options(model, static, markers, longest, extrapolate, repair)
    return filling(take, options, progress).take


def filling(take: Trajectory, options: Options, progress: Callable[[], None] | None) -> Filling:
    """As `fill_gaps`, with an account of what was done."""
    model, static, markers, longest, extrapolate, repair = options
    if not isinstance(take, Trajectory):
        raise InputError(
            f"fill_gaps needs a Trajectory, not {type(take).__name__}. "
            "Make one with read(path) or Trajectory(array, rate=...)."
        )
    longest = np.inf if longest is None else positive(longest, "longest")
    take, standing = (take, None) if static is None else _with_static(take, static, markers)
    coordinates = coordinates_of(take)
    chosen = _chosen(coordinates, markers)

    def by_column(flags: Array) -> Array:
        return np.repeat(flags, len(take.names) // len(chosen), axis=1)

    with threadpool_limits(1):  # the matrices are small, and threads would only wait
        faults = coordinates.screened(coordinates.recorded, chosen)
        earlier = np.zeros(take.positions.shape, bool) if take.filled is None else take.filled
        measured = coordinates.channels(np.where(earlier, np.nan, coordinates.recorded))
        swaps, wrong = (flags & chosen & repair for flags in (faults.swaps, faults.outliers))
        missing = coordinates.any_by_name(np.isnan(coordinates.recorded))
        wanted = _allowed(missing, take.times, longest, extrapolate) & chosen
        wanted |= _allowed(wrong & ~swaps, take.times, longest, extrapolate)
        values = faults.points.copy()
        filler = Filler(take.times, values, np.isfinite(values + measured).all(axis=2))
        guessed, bounds = _filled(coordinates, filler, wanted, model, standing, progress)

    # A swapped sample that is also a spike is refilled, and any other is measured.
    swaps = swaps & ~faults.spikes & ~faults.ghosts
    wanted |= wrong & faults.swaps & ~swaps
    poses = np.where(by_column(wrong), np.nan, take.positions)
    if swaps.any():
        poses = np.where(by_column(swaps), faults.points.reshape(poses.shape), poses)
    filled = by_column(wanted) & ~np.isfinite(poses) & np.isfinite(guessed)
    result = take.with_positions(np.where(filled, guessed, poses), filled=filled)
    changed = coordinates.any_by_name(filled)
    result.uncertainty = coordinates.uncertainty(filler.values, bounds, changed)
    if take.uncertainty is not None:
        result.uncertainty = np.maximum(result.uncertainty, np.nan_to_num(take.uncertainty))
    result.uncertainty[~coordinates.placed(result.positions)] = np.nan
    methods = np.where(changed, coordinates.by_name(filler.methods), swaps * Method.SWAPPED_BACK)
    left = coordinates.any_by_name(~np.isfinite(result.positions))
    return Filling(result, coordinates.names, chosen, missing, left, faults, methods)


def _with_static(
    take: Trajectory, static: Trajectory, markers: Sequence[str] | None
) -> tuple[Trajectory, Array]:
    """As `standing_points`, but of the static trial's own markers only the chosen are added."""
    wider, standing = standing_points(take, static)
    own = len(take.point_names)
    added = own + np.flatnonzero(_chosen(coordinates_of(wider), markers)[own:])
    names = [wider.point_names[at] for at in added]
    return take.with_markers(names), standing[:, [*range(own), *added]]


def _filled(
    coordinates: Coordinates,
    filler: Filler,
    wanted: Array,
    model: Model | None,
    standing: Array | None,
    progress: Callable[[], None] | None,
) -> tuple[Array, Array]:
    """Poses (T, D) with all that can be inferred, and the bounds (T, C) on their channels."""
    take, needed = coordinates.take, np.asarray(wanted.any(axis=1))
    blanks: list[Array] = []
    if needed.any():
        filler.fill_channels(needed, progress or (lambda: None))
        blanks = filler.fill_poses(progress or (lambda: None))
    gaps = [gap for gap in filler.gaps if needed[gap.frames].any()]
    bounds = calibration.bounds(filler, gaps, blanks)
    filler.withdraw(bounds)
    if standing is not None:
        fill_from_static(filler, standing, bounds)
    poses = coordinates.poses(filler.values, coordinates.recorded)
    long_gaps = [
        gap
        for gap in blanks
        if len(gap) >= MODEL_FRAMES
        and take.times[gap[-1] + 1] - take.times[gap[0] - 1] >= MODEL_SECONDS
    ]
    if long_gaps or model is not None:
        from brachis.learning.gaps.model_blend import ModelBlend, model_columns  # slow to import

        def unaided(gap: Array) -> Array:
            return coordinates.poses(filler.whole_poses(gap).values, coordinates.recorded[gap])

        if model is not None:
            columns = model_columns(model, take)  # it may know points that are not filled
            unfilled = np.isnan(poses[:, columns]).all(axis=0)
            poses = poses.copy()
            poses[:, columns[unfilled]] = coordinates.recorded[:, columns[unfilled]]
        blended = ModelBlend(take.with_positions(poses), filler.blank, unaided).blended(
            long_gaps, model
        )
        filler.methods[filler.blank & (abs(blended - poses) > 0).any(axis=1)] = Method.MODEL_BLEND
        poses = coordinates.reshaped(blended, filler.measured, long_gaps) if long_gaps else blended
    return poses, bounds


def _chosen(coordinates: Coordinates, patterns: Sequence[str] | None) -> Array:
    """(N,) which of the markers or coordinates to fill. Wildcards pick among the usual ones."""
    names, usual = coordinates.names, coordinates.usual()
    if patterns is None:
        return usual
    chosen = np.zeros(len(names), bool)
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        spellings = [(name.lower(), bare(name).lower()) for name in names]
        typed = str(pattern).lower()
        found = np.array([name == pattern for name in names])
        if not found.any():
            found = np.array([typed in each for each in spellings])
        if not found.any():
            found = usual & [any(fnmatchcase(name, typed) for name in each) for each in spellings]
        if not found.any():
            raise unknown_name("marker", str(pattern), names)
        chosen |= found
    return chosen


def _allowed(gaps: Array, times: Array, longest: float, extrapolate: bool) -> Array:
    """The `gaps` (T, N) that the user's limits leave to be filled."""
    allowed = gaps.copy()
    if len(times) > 1 and (longest < np.inf or not extrapolate):
        for column in allowed.T:
            for run in list(runs(column)):
                seconds = times[run[-1]] - times[run[0]] + frame_step(times, run)
                at_end = run[0] == 0 or run[-1] == len(times) - 1
                column[run] = seconds <= longest * (1 + 1e-9) and (extrapolate or not at_end)
    return allowed
