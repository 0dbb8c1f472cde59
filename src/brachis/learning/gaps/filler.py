"""A take's channels as they are filled in. What is filled helps with later gaps."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.gaps.channels import from_others, from_time
from brachis.learning.gaps.frames import beside, runs, thinned
from brachis.learning.gaps.process import Guess, blend, squared_offsets
from brachis.learning.gaps.rigid import carried
from brachis.learning.gaps.segments import Segments

LONGEST_SECONDS, LONGEST_FRAMES = 5.0, 20  # a gap within either is bridged, however unsure
SURE = 0.05  # of the take's spread: the error expected of any other gap that is filled
WIDEST = 0.2  # of that spread: the uncertainty of such a fill
FEWEST_MEASURED = 10  # frames, to support such a claim
FARTHEST = 4  # frames claimed for each one measured, where no rigid segment bears them out
RIGID_SAMPLES = 40
SLACK = 12  # standard deviations of a partner that was filled: three times its usual uncertainty
ROUNDING = 1e-7  # of a value, as in the 32 bits of a C3D
TOLERANCE = 3  # standard deviations of one guess, within which another may lie
# Nearly all errors of 5 cm and more are of markers that sit loosely on every segment, and come as
# a surprise to the regression. So from SETTLING seconds into a gap, the uncertainty is at least
# LOOSE times the play that exceeds FIRM times the least fault.
SETTLING, LOOSE, FIRM = 0.05, 2.5, 0.6


class Method(IntEnum):
    """What a fill mostly rests on."""

    NONE = 0
    SMOOTH_CURVE = 1
    NEIGHBOURS = 2
    RIGID_BODY = 3
    STATIC_TRIAL = 4
    MODEL_BLEND = 5
    SWAPPED_BACK = 6


class Estimate(NamedTuple):
    """A `guess` for M frames, and the marker's `play` (M,): the standard deviation of a rigid-body
    fill there, which is infinite where there is none. `novel` (M,) is as in `Carried`."""

    guess: Guess
    method: Method
    play: Array
    novel: Array


class Gap(NamedTuple):
    """Frames of one channel that were filled, and the whole run of missing frames around them."""

    channel: int
    frames: Array
    run: Array


class Filler:
    """Fills `values` (T, C, k) in place.

    Attributes:
        measured: (T, C) what may be learned from.
        blank: (T,) the frames in which nothing was.
        variances: (T, C) of each coordinate: 0 if it was there, NaN while it is missing.
        floors: (T, C) the least uncertainty that each fill may claim.
        methods: (T, C) the `Method` of each fill.
        gaps: Those filled while something else was seen.
    """

    def __init__(self, times: Array, values: Array, measured: Array) -> None:
        self.times, self.values, self.measured = times, values, measured
        self.spatial = values.shape[2] == 3
        self.variances = np.where(np.isfinite(values[..., 0]), 0.0, np.nan)
        self.blank: Array = np.asarray(np.isnan(self.variances).all(axis=1))
        self.methods = np.zeros(measured.shape, np.uint8)
        self.floors = np.zeros(measured.shape)
        self.gaps: list[Gap] = []

    @cached_property
    def segments(self) -> Segments:
        return Segments(np.where(self.measured[..., None], self.values, np.nan))

    @cached_property
    def rounding(self) -> Array:
        """(C,) the least variance that is claimed, even where a channel is predicted exactly."""
        flat = np.fmax.reduce(abs(self.values[:: len(self.values) // 200 + 1])).max(axis=1)
        return np.square(ROUNDING * np.nan_to_num(flat)) + 1e-100

    def fill_channels(self, needed: Array, progress: Callable[[], None]) -> None:
        """Gaps during which something else was seen, the shortest and so surest first.

        Only those that reach into the `needed` frames (T,), unless whole poses are missing,
        which are learned from all the rest.
        """
        needed = needed & ~self.blank | any(self.bridged(gap) for gap in runs(self.blank))
        gaps = [
            Gap(channel, frames, run)
            for channel in np.flatnonzero(self.measured.any(axis=0)).tolist()
            for run in runs(np.isnan(self.variances[:, channel]))
            if len(frames := run[~self.blank[run]]) and needed[run].any()
        ]
        for gap in sorted(gaps, key=lambda each: len(each.run)):
            self._fill(gap)
            progress()

    def fill_poses(self, progress: Callable[[], None]) -> list[Array]:
        """Fill, and return, the gaps in which nothing was seen."""
        gaps = [gap for gap in runs(self.blank) if self.bridged(gap)]
        for gap in gaps:
            self.values[gap], self.variances[gap] = self.whole_poses(gap)
            self.methods[gap] = Method.SMOOTH_CURVE
            progress()
        return gaps

    def estimate(self, channel: int, frames: Array, known: Array, doubts: Array) -> Estimate:
        """A channel in some `frames`, learned from the `known` ones.

        `doubts` (M, C) are the others' variances there, with NaN for those not to be used.
        """
        near = beside(known, frames)
        smooth = from_time(self.times, near, self.values[near, channel], frames)
        others = list(from_others(self.times, self.values, known, channel, frames, doubts))
        methods = [Method.SMOOTH_CURVE] + [Method.NEIGHBOURS] * len(others)
        play, novel = np.full(len(frames), np.inf), np.zeros(len(frames))
        if self.spatial:
            if others:  # a marker that rests at both edges may still have moved between them
                smooth = _doubted(smooth, blend(others))
            seen = self.values[np.union1d(near[::2], thinned(known, RIGID_SAMPLES))]
            during = self.values[frames] + 0 * doubts[..., None]
            if found := carried(seen[:, channel], seen, during, doubts):
                smooth, *others = (_doubted(guess, *found) for guess in (smooth, *others))
                others.append(found.guess)
                methods.append(Method.RIGID_BODY)
                play, novel = np.sqrt(found.guess.variances), found.novel
        values, variances = blend([smooth, *others])
        surest = np.argmin([guess.variances for guess in (smooth, *others)], axis=0)
        method = methods[np.bincount(surest).argmax()]
        return Estimate(Guess(values, variances + self.rounding[channel]), method, play, novel)

    def whole_poses(self, gap: Array) -> Guess:
        """Values (M, C, k) and variances (M, C) for frames in which nothing is looked at."""
        values = np.full((len(gap), *self.values.shape[1:]), np.nan)
        variances = values[..., 0].copy()
        frames = np.flatnonzero(~self.blank)
        near = beside(frames[(frames < gap[0]) | (frames > gap[-1])], gap)
        present = np.isfinite(self.values[near, :, 0])
        edges = np.isin(near, (gap[0] - 1, gap[-1] + 1))
        channels = present[edges].all(axis=0)
        if channels.any():
            known = near[present[:, channels].all(axis=1)]
            poses = self.values[known][:, channels]
            guess = from_time(self.times, known, poses, gap)
            # The curve has one variance for all, which the livelier channels have more of.
            lively = np.square(np.diff(poses, axis=0)).mean(axis=(0, 2))
            shares = 0.3 + 0.7 * lively / (lively.mean() + 1e-300)
            inherited = self.variances[near[edges]][:, channels].max(axis=0)
            values[:, channels] = guess.values
            variances[:, channels] = guess.variances[:, None] * shares + inherited
            variances += self.rounding
        return Guess(values, variances)

    def bridged(self, run: Array) -> bool:
        """Whether missing frames lie between measurements that are close enough in time."""
        if run[0] == 0 or run[-1] == len(self.times) - 1:
            return False
        seconds = self.times[run[-1]] - self.times[run[0]]
        return bool(seconds <= LONGEST_SECONDS or len(run) <= LONGEST_FRAMES)

    def size(self, channel: int) -> float:
        """The spread of a body of markers, or else that of one coordinate."""
        if self.spatial:
            sample = self.values[thinned(np.flatnonzero(~self.blank), 50)]
            return float(np.sqrt(np.median(np.nanvar(sample, axis=1).sum(axis=1))))
        return float(self.values[self.measured[:, channel], channel].std())

    def widest_bound(self, channel: int) -> float:
        """The most uncertainty that a fill may have outside a gap that is bridged."""
        return WIDEST * self.size(channel)

    def withdraw(self, bounds: Array) -> None:
        """Make gaps again of the fills that are not bridged, from where their calibrated `bounds`
        (T, C) grow too wide."""
        for channel, frames, run in self.gaps:
            if not self.bridged(run):
                outwards = frames[::-1] if run[0] == 0 else frames
                wide = bounds[outwards, channel] > self.widest_bound(channel)
                dropped = outwards[np.logical_or.accumulate(wide)], channel
                self.values[dropped] = self.variances[dropped] = bounds[dropped] = np.nan

    def _fill(self, gap: Gap) -> None:
        """A gap that cannot be bridged is filled, or its part beside the measurements, if that is
        sure. The other markers often vanish too, as the performer leaves the cameras' view."""
        channel, frames, run = gap
        known, bridged = np.flatnonzero(self.measured[:, channel]), self.bridged(run)
        if not bridged and len(known) < FEWEST_MEASURED:
            return
        limit = np.inf if bridged else (SURE * self.size(channel)) ** 2
        opening, closing = run[0] == 0, run[-1] == len(self.times) - 1
        count = len(frames) if bridged or self.spatial else min(len(frames), FARTHEST * len(known))
        while count == len(frames) or (count and (opening or closing)):
            part = frames[-count:] if opening else frames[:count]
            estimate = self.estimate(channel, part, known, self.variances[part])
            borne_out = estimate.method != Method.SMOOTH_CURVE or count <= FARTHEST * len(known)
            if bridged or (estimate.guess.variances.max() <= limit and borne_out):
                self._keep(Gap(channel, part, run), known, estimate)
                return
            count = 2 * count // 3 if count > FEWEST_MEASURED else 0

    def _keep(self, gap: Gap, known: Array, estimate: Estimate) -> None:
        """Store an estimate, as far as it agrees with the rigid segments."""
        (channel, frames, _), ((values, variances), method, play, novel) = gap, estimate
        if self.spatial:
            least, alone = self.segments.least, play == np.inf
            seconds = abs(self.times[frames, None] - self.times[beside(known, frames)]).min(axis=1)
            deep = -np.expm1(-seconds / SETTLING)
            slack = SLACK * np.sqrt(
                self.variances[frames[:, None], self.segments.partners[channel]]
            )
            slack += least * (1 / deep[:, None] - 1)  # near an edge, the path itself says more
            moved = self.segments.projected(
                self.values, slack, channel, known, frames, values, alone
            )
            # Where a triple holds the marker more firmly than that, the partner is what is wrong.
            apart = squared_offsets(moved, values)
            heeded = np.where(np.isnan(apart), least, np.sqrt(apart) / TOLERANCE) < play
            heeded &= (novel < 0.5) | alone  # at rest, every marker seems a partner
            values = np.where(heeded[:, None], moved, values)
            variances = variances + np.where(heeded, apart, 0)
            loose = np.nan_to_num(play, posinf=0) * deep
            self.floors[frames, channel] = LOOSE * (loose - FIRM * least).clip(min=0)
        self.values[frames, channel], self.variances[frames, channel] = values, variances
        self.methods[frames, channel] = method
        self.gaps.append(gap)


def _doubted(guess: Guess, other: Guess, novel: Array | float = 0) -> Guess:
    """The guess with a variance that admits how far it is from the other, and that what it
    learned says little of a `novel` frame."""
    apart = squared_offsets(guess.values, other.values)
    beyond = (np.sqrt(apart) - TOLERANCE * np.sqrt(other.variances)).clip(min=0)
    unknown = np.where(np.isfinite(other.variances), other.variances + apart, 0)
    return guess._replace(variances=guess.variances + np.square(beyond) + novel * unknown)
