"""Fill the gaps in a take, from the rest of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from brachis.arrays import Array
from brachis.bodies.markers import Markers
from brachis.errors import InputError
from brachis.learning.gaps.angles import rewound, unwound
from brachis.learning.gaps.channels import beside, from_others, from_time, runs
from brachis.learning.gaps.process import Guess, blend
from brachis.trajectory import Trajectory

if TYPE_CHECKING:
    from brachis.learning.model import Model

LONGEST_SECONDS, LONGEST_FRAMES = 5.0, 20  # a gap within either is bridged, however unsure
SURE = 0.05  # of the take's spread: the error expected of any other gap that is filled
FEWEST_MEASURED = 10  # frames, to support such a claim
FARTHEST = 4  # frames claimed for each one measured
MODEL_SECONDS, MODEL_FRAMES = 0.15, 4  # on a gap shorter than either, a smooth curve is best


def fill_gaps(
    take: Trajectory, model: Model | None = None, *, progress: Callable[[], None] | None = None
) -> Trajectory:
    """A copy of `take` with its NaNs filled in, wherever they can be inferred.

    Measured values stay bit for bit, and `.filled` (T, D) marks the new ones. A gap of up to five
    seconds between measurements is always filled. A longer one, or one at an end of the take, is
    filled only if the other markers or coordinates pin it down. The rest stays NaN.

    Args:
        take: Markers, a skeleton's or robot's motion, or plain vectors.
        model: What `learn` made of other takes, to help where whole poses are missing.
            Without one, a model is learned from the rest of this take.
        progress: Called after each gap.
    """
    if not isinstance(take, Trajectory):
        raise InputError(
            f"fill_gaps needs a Trajectory, not {type(take).__name__}. "
            "Make one with read(path) or Trajectory(array, rate=...)."
        )
    filler = _Filler(take, progress or (lambda: None))
    with threadpool_limits(1):  # the matrices are small, and threads would only wait
        filler.fill_channels()
        long_gaps = filler.fill_poses()
        guessed = rewound(take.body, filler.values.reshape(len(take), -1), filler.recorded)
    if long_gaps or model is not None:
        from brachis.learning.gaps.advice import Adviser, model_columns  # slow, seldom needed
        from brachis.learning.gaps.bones import rigid_across

        if model is not None:
            model_columns(model, take)
        adviser = Adviser(take.with_positions(guessed), filler.blank, filler.trial)
        guessed = adviser.improved(long_gaps, model)
        if long_gaps and filler.spatial:
            guessed = rigid_across(take.with_positions(guessed), filler.measured, long_gaps)
    filled = ~np.isfinite(take.positions) & np.isfinite(guessed)
    return take.with_positions(np.where(filled, guessed, take.positions), filled=filled)


class _Filler:
    """A take's values (T, P, k) as they are filled in. What is filled helps with later gaps."""

    def __init__(self, take: Trajectory, progress: Callable[[], None]) -> None:
        self.take, self.times, self.progress = take, take.times, progress
        self.spatial = isinstance(take.body, Markers)
        self.recorded = np.where(np.isfinite(take.positions), take.positions, np.nan)
        values = unwound(take.body, self.recorded)
        self.values = values.reshape(len(take), -1, 3 if self.spatial else 1)
        self.measured: Array = np.asarray(np.isfinite(self.values).all(axis=2))
        self.values[~self.measured] = np.nan
        self.blank: Array = np.asarray(~self.measured.any(axis=1))

    def fill_channels(self) -> None:
        """Gaps during which something else was seen, the shortest and so surest first."""
        gaps = [
            (channel, gap, run)
            for channel in np.flatnonzero(self.measured.any(axis=0)).tolist()
            for run in runs(~self.measured[:, channel])
            if len(gap := run[~self.blank[run]])
        ]
        for channel, gap, run in sorted(gaps, key=lambda each: len(each[2])):
            if self._bridged(run):
                self.values[gap, channel] = self._guess(channel, gap).values
            else:
                self._extend(channel, gap, run)
            self.progress()

    def fill_poses(self) -> list[Array]:
        """Gaps in which nothing was seen. Returns those long enough for a model to do better."""
        gaps = [gap for gap in runs(self.blank) if self._bridged(gap)]
        for gap in gaps:
            self.values[gap] = self._whole_poses(gap)
            self.progress()
        seconds = [self.times[gap[-1] + 1] - self.times[gap[0] - 1] for gap in gaps]
        return [
            gap
            for gap, span in zip(gaps, seconds, strict=True)
            if span >= MODEL_SECONDS and len(gap) >= MODEL_FRAMES
        ]

    def trial(self, gap: Array) -> Array:
        """The poses (M, D) that these frames would get if they had not been measured."""
        values = self._whole_poses(gap).reshape(len(gap), -1)
        return rewound(self.take.body, values, self.recorded[gap])

    def _guess(self, channel: int, gap: Array) -> Guess:
        measured = np.flatnonzero(self.measured[:, channel])
        near = beside(measured, gap)
        smooth = from_time(self.times, near, self.values[near, channel], gap)
        learned = from_others(self.times, self.values, measured, channel, gap, self.spatial)
        return blend([smooth, *learned])

    def _extend(self, channel: int, gap: Array, run: Array) -> None:
        """Fill a gap that cannot be bridged, or its part beside the measurements, if that is sure.

        The other markers often vanish too, as the performer leaves the cameras' view.
        """
        support = int(self.measured[:, channel].sum())
        if support < FEWEST_MEASURED:
            return
        opening, closing = run[0] == 0, run[-1] == len(self.times) - 1
        limit = SURE**2 * self._variance(channel)
        count = min(len(gap), FARTHEST * support)
        while count == len(gap) or (count and (opening or closing)):
            part = gap[-count:] if opening else gap[:count]
            guess = self._guess(channel, part)
            if guess.variances.max() <= limit:
                self.values[part, channel] = guess.values
                return
            count = 2 * count // 3 if count > FEWEST_MEASURED else 0

    def _whole_poses(self, gap: Array) -> Array:
        values = np.full((len(gap), *self.values.shape[1:]), np.nan)
        frames = np.flatnonzero(~self.blank)
        near = beside(frames[(frames < gap[0]) | (frames > gap[-1])], gap)
        present = np.isfinite(self.values[near, :, 0])
        channels = present[np.isin(near, (gap[0] - 1, gap[-1] + 1))].all(axis=0)
        if channels.any():
            known = near[present[:, channels].all(axis=1)]
            poses = self.values[known][:, channels]
            values[:, channels] = from_time(self.times, known, poses, gap).values
        return values

    def _bridged(self, run: Array) -> bool:
        if run[0] == 0 or run[-1] == len(self.times) - 1:
            return False
        seconds = self.times[run[-1]] - self.times[run[0]]
        return bool(seconds <= LONGEST_SECONDS or len(run) <= LONGEST_FRAMES)

    def _variance(self, channel: int) -> float:
        """The squared size of a body of markers, or else the variance of one coordinate."""
        frames = np.flatnonzero(self.measured[:, channel])
        if self.spatial:
            sample = self.values[frames[:: len(frames) // 50 + 1]]
            return float(np.median(np.nanvar(sample, axis=1).sum(axis=1)))
        return float(self.values[frames, channel].var())
