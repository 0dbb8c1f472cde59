"""The recordings that a model keeps, and the search for stretches of them like a request."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.stance import centred, mixed
from brachis.learning.regression.gathering import compare, gather
from brachis.learning.regression.index import Index
from brachis.learning.regression.request import Request
from brachis.learning.regression.scanning import RUN
from brachis.learning.regression.settings import Settings
from brachis.learning.stored import Stored, require

SHORTEST, LONGEST = 0.5, 24.0  # tempos: the windows that are tried when no duration is given
LONGEST_CLIP = 48.0  # tempos: a longer recording is a take of many motions
LADDER = 1.1  # between those lengths, which then miss a duration by 5% at most
RUNGS = 5  # either side of a given duration
# They reach as far as the distance for which `Settings.haste` makes a motion another kind, but
# no further than this log of a ratio.
OTHER_KIND, MOST_RETIMED = 1.24, 0.6
# The windows that a search returns: for all durations; at least; and for each neighbour, since
# most crowd each other.
ANY_DURATION, SHORTLIST, SPARE = 6000, 1500, 2.5


class Windows(NamedTuple):
    """N stretches of the library; all are (N,).

    Attributes:
        firsts, lasts: Frames. A window is played backwards if its last comes first.
        squares: The squared distance between its ends and the request's.
        misses: The same for their velocities, where the request has any.
        turns: The phasor that turns it to face as the request does.
        runs: Which run it is in, counting the mirrored ones after the rest.
        seconds: Its duration.
        mirrored, whole: Whether left and right are swapped, and whether it is a whole clip.
    """

    firsts: Array
    lasts: Array
    squares: Array
    misses: Array
    turns: Array
    runs: Array
    seconds: Array
    mirrored: Array
    whole: Array

    @property
    def backward(self) -> Array:
        return self.lasts < self.firsts

    def only(self, chosen: Array) -> Windows:
        return Windows(*(column[chosen] for column in self))


@dataclass(frozen=True, eq=False)
class Library(Stored):
    """R evenly timed runs of n frames in all, as L landmarks of A axes.

    Landmarks are scaled so that a distance of 1 between two poses is a marked change of pose.

    Attributes:
        frames: (n, L, A), about their `centres` (n, 3). Plain vectors have A = 1 and no centres.
        runs, intervals: (R, 2) first and last frames, and (R,) seconds between frames.
        reduce, expand: (L, P) from points about `origin` (P, A) to landmarks, and (P, L) back.
        limbs: (L,) which limb each landmark is on.
        mirror: (L, L) swaps left and right; for plain vectors it is zero.
        tempo: The seconds in which the recordings typically move a distance of 1.
        rate: The recordings' frames a second, or 0 if that is not known.
    """

    SHAPES: ClassVar = {
        "frames": "n L A",
        "centres": "n 3",
        "runs": "R 2 < n",
        "intervals": "R +",
        "origin": "P A",
        "reduce": "L P",
        "expand": "P L",
        "limbs": "L < L",
        "mirror": "L L",
        "tempo": "+",
        "rate": "",
    }
    frames: Array
    centres: Array
    runs: Array
    intervals: Array
    origin: Array
    reduce: Array
    expand: Array
    limbs: Array
    mirror: Array
    tempo: float
    rate: float = 0.0

    def __post_init__(self) -> None:
        sound = len(self.runs) and len(self.limbs) and (np.diff(self.runs) > 0).all()
        follow = np.array_equal(
            np.r_[0, self.runs[:, 1] + 1], np.r_[self.runs[:, 0], len(self.frames)]
        )
        require(sound and follow and np.bincount(self.limbs).all(), "library of recordings")

    @classmethod
    def empty(
        cls, origin: Array, reduce: Array, expand: Array, limbs: Array, mirror: Array
    ) -> Library:
        """One that has its landmarks, and no recordings yet."""
        frames = np.zeros((2, len(reduce), origin.shape[1]))
        runs, layout = np.array([[0, 1]]), (origin, reduce, expand, limbs, mirror)
        return cls(frames, np.zeros((2, 3)), runs, np.ones(1), *layout, 1.0)

    @property
    def free(self) -> bool:
        """Whether place and heading mean nothing."""
        return self.frames.shape[2] == 3

    @cached_property
    def clips(self) -> Array:
        """(R,) true for runs that were cut to one motion each, and so are what gets asked for."""
        short = np.diff(self.runs)[:, 0] * self.intervals <= LONGEST_CLIP * self.tempo
        return short & (short.sum() > 1 or short.all())

    def landmarks(self, points: Array) -> Array:
        """Points (..., P, A) as landmarks (..., L, A)."""
        return mixed(self.reduce, points - self.origin)

    def moves(self, landmarks: Array) -> Array:
        """Moves (..., L, A) of the landmarks as moves (..., P, A) of the points."""
        return mixed(self.expand, landmarks)

    def windows(self, request: Request, settings: Settings) -> Windows:
        """The best windows for a request: near its duration, or of any."""
        if request.duration is None:
            seconds = self.tempo * np.exp(np.arange(*np.log([SHORTEST, LONGEST, LADDER])))
            most = ANY_DURATION
        else:
            reach = OTHER_KIND / max(settings.haste, OTHER_KIND / MOST_RETIMED)
            seconds = request.duration * np.exp(np.linspace(-reach, reach, 2 * RUNGS + 1))
            most = max(SHORTLIST, int(SPARE * settings.neighbours))
        index, ends = self._index, request.ends
        runs, frames, misses = index.search(request, settings, seconds, most)
        travel = (ends[1] - ends[0]).mean(axis=0) if self.free else np.zeros(3)
        found, ends = np.empty((3, len(runs))), centred(ends) if self.free else ends
        compare(
            index.frames, index.centres, np.ascontiguousarray(ends, float), travel, frames, found
        )
        mirrored, run = np.divmod(runs, len(self.runs))
        spans, turns = abs(frames[1] - frames[0]), np.exp(1j * np.arctan2(found[2], found[1]))
        whole = self.clips[run] & (spans == self.runs[run, 1] - self.runs[run, 0])
        seconds = spans * self.intervals[run]
        return Windows(
            frames[0], frames[1], found[0], misses, turns, runs, seconds, mirrored > 0, whole
        )

    def motions(self, windows: Windows, fractions: Array) -> Array:
        """The windows (N, K, L, A) at `fractions` (K,) or (N, K), facing as the request does."""
        index, ends = self._index, np.array([windows.firsts, windows.lasts])
        places = windows.firsts[:, None] + (windows.lasts - windows.firsts)[:, None] * fractions
        motions = np.empty((*places.shape, self.frames[0].size), np.float32)
        frames, centres = index.frames.reshape(len(index.frames), -1), index.centres
        gather(frames, centres[: self.free * len(centres)], ends, places, windows.turns, motions)
        return motions.reshape(*places.shape, *self.frames.shape[1:])

    def extents(self, windows: Windows) -> Array:
        """(N, 2), the least and greatest fractions of each window that its run has frames for."""
        runs = self._index.runs[windows.runs]
        ends = np.column_stack([runs["first"], runs["last"]]) - windows.firsts[:, None]
        return np.sort(ends / (windows.lasts - windows.firsts)[:, None], axis=1)

    @cached_property
    def _index(self) -> Index:
        """Of the frames, and after them a body's mirror images."""
        frames, centres = np.asarray(self.frames, np.float32), self.centres
        runs = np.zeros(len(self.runs), RUN)
        runs["first"], runs["last"] = self.runs.T
        runs["interval"], runs["is_clip"] = self.intervals, self.clips
        if self.free:
            count, flip = len(frames), np.diag([-1.0, 1, 1])
            frames = np.concatenate([frames, frames]).reshape(2 * count, -1)
            shifts = frames[:count] @ np.kron(self.mirror.mean(axis=0), flip).T.astype(np.float32)
            swap = np.kron(centred(self.mirror), flip).T.astype(np.float32)
            np.matmul(frames[:count], swap, out=frames[count:])
            frames = frames.reshape(-1, *self.frames.shape[1:])
            centres = np.concatenate([centres, centres @ flip + shifts])
            runs = np.concatenate([runs, runs])
            runs["first"][len(self.runs) :] += count
            runs["last"][len(self.runs) :] += count
        return Index(frames, centres, runs, self.tempo)
