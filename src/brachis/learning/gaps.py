"""Fill the gaps in a take, from the rest of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from brachis.arrays import Array
from brachis.bodies.markers import Markers
from brachis.errors import InputError
from brachis.learning.gap_angles import rewound, unwound
from brachis.learning.gap_channels import beside, from_others, from_time
from brachis.learning.gap_poses import from_analogues
from brachis.learning.gap_process import Guess, blend
from brachis.trajectory import Trajectory

if TYPE_CHECKING:
    from brachis.learning.model import Model

LONGEST_SECONDS, LONGEST_FRAMES = 5.0, 20  # a gap within either is bridged, however unsure
SURE = 0.05  # of the take's spread: the error expected of any other gap that is filled
FEWEST_MEASURED = 10  # frames, and a quarter of the gap's, to support such a claim
SHORTEST_LEARNED = 10  # frames of a whole-pose gap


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
        progress: Called after each gap.
    """
    if not isinstance(take, Trajectory):
        raise InputError(
            f"fill_gaps needs a Trajectory, not {type(take).__name__}. "
            "Make one with read(path) or Trajectory(array, rate=...)."
        )
    missing = ~np.isfinite(take.positions)
    poses = np.where(missing, np.nan, take.positions)
    filler = _Filler(take, unwound(take.body, poses), progress or (lambda: None))
    with threadpool_limits(1):  # the matrices are small, and threads would only wait
        filler.fill_channels()
        filler.fill_poses(model)
    guessed = rewound(take.body, filler.values.reshape(len(take), -1), poses)
    filled = missing & np.isfinite(guessed)
    return take.with_positions(np.where(filled, guessed, take.positions), filled=filled)


def runs(flags: Array) -> Iterator[Array]:
    """The frames of each unbroken run of true `flags` (T,)."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return (np.arange(first, stop) for first, stop in edges.reshape(-1, 2))


class _Filler:
    """A take's values (T, P, k) as they are filled in. What is filled helps with later gaps."""

    def __init__(self, take: Trajectory, values: Array, progress: Callable[[], None]) -> None:
        self.take, self.times, self.progress = take, take.times, progress
        self.spatial = isinstance(take.body, Markers)
        self.values = values.reshape(len(take), -1, 3 if self.spatial else 1)
        self.measured = np.isfinite(self.values).all(axis=2)
        self.values[~self.measured] = np.nan
        self.blank = ~self.measured.any(axis=1)

    def fill_channels(self) -> None:
        """Gaps during which something else was seen, the shortest and so surest first."""
        gaps = [
            (channel, gap, run)
            for channel in np.flatnonzero(self.measured.any(axis=0))
            for run in runs(~self.measured[:, channel])
            if len(gap := run[~self.blank[run]])
        ]
        for channel, gap, run in sorted(gaps, key=lambda each: len(each[2])):
            measured = np.flatnonzero(self.measured[:, channel])
            bridged = self._bridged(run)
            if bridged or len(measured) >= max(FEWEST_MEASURED, len(run) / 4):
                guess = blend(
                    [
                        from_time(self.times, self.values[:, channel], beside(measured, gap), gap),
                        *from_others(self.times, self.values, measured, channel, gap, self.spatial),
                    ]
                )
                if bridged or guess.variances.max() <= SURE**2 * self._variance(channel):
                    self.values[gap, channel] = guess.values
            self.progress()

    def fill_poses(self, model: Model | None) -> None:
        """Gaps in which nothing at all was seen."""
        for gap in filter(self._bridged, runs(self.blank)):
            edges = self.values[[gap[0] - 1, gap[-1] + 1], :, 0]
            channels = np.flatnonzero(np.isfinite(edges).all(axis=0))
            if len(channels):
                self.values[gap[:, None], channels] = self._whole_poses(gap, channels, model).values
            self.progress()

    def _whole_poses(self, gap: Array, channels: Array, model: Model | None) -> Guess:
        poses = self.values[:, channels]
        whole = np.isfinite(poses[:, :, 0]).all(axis=1) & ~self.blank
        known = beside(np.flatnonzero(whole), gap)
        smooth = from_time(self.times, poses.reshape(len(poses), -1), known, gap)
        guesses = [smooth._replace(values=smooth.values.reshape(len(gap), *poses.shape[1:]))]
        if len(gap) >= SHORTEST_LEARNED and self.take.rate:
            guesses += from_analogues(poses, whole, gap, self.spatial)
        return blend(guesses)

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
