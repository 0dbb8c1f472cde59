"""The recordings that a model keeps, and the search for stretches of them like a request."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.stance import centred, turning
from brachis.learning.regression.scanning import BLOCK, LEAST_BLOCK, WINDOW, gather, scan
from brachis.learning.stored import Stored, require

SHORTEST, LONGEST = 0.5, 24.0  # tempos: the windows that are tried when no duration is given
LONGEST_CLIP = 48.0  # tempos: a longer recording is a take of many motions
LADDER = 1.1  # between the lengths tried, which then miss a duration by 5% at most
RUNGS = 5  # either side of a given duration; beyond them a motion is of another kind
MOST_WINDOWS = 6000  # that a search returns, which bounds the time to rank them
SAMPLED = 16  # one block of starts in this many says how good those must be
WORTH_SAMPLING = 4  # times `MOST_WINDOWS`: with fewer blocks, the sample costs more than it saves


class Windows(NamedTuple):
    """N stretches of the library; all are (N,).

    Attributes:
        firsts, lasts: Frames. A window is played backwards if its last comes first.
        squares: The squared distance between its ends and the request's.
        turns: Complex numbers whose phase turns it to face as the request does.
        seconds: Its duration.
        mirrored, whole: Whether left and right are swapped, and whether it is a whole clip.
    """

    firsts: Array
    lasts: Array
    squares: Array
    turns: Array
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
        require(sound and np.bincount(self.limbs).all(), "library of recordings")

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
        return np.moveaxis(np.tensordot(points - self.origin, self.reduce, (-2, 1)), -1, -2)

    def moves(self, landmarks: Array) -> Array:
        """Moves (..., L, A) of the landmarks as moves (..., P, A) of the points."""
        return np.moveaxis(np.tensordot(landmarks, self.expand, (-2, 1)), -1, -2)

    def windows(self, ends: Array, duration: float | None) -> Windows:
        """The best windows for the landmarks `ends` (2, L, A): near `duration`, or of any."""
        frames, centres, runs, _ = self._both_ways
        weight = np.sqrt(ends.shape[1] / 4)
        travel = weight * (ends[1] - ends[0]).mean(axis=0) if self.free else np.zeros(3)
        apart, cross = self._compared(centred(ends) if self.free else ends)
        lengths = np.tile(self._lengths(duration), (len(runs) // len(self.runs), 1))
        widths = np.maximum((BLOCK * lengths).astype(int), LEAST_BLOCK)
        blocks = 2 * ((np.diff(runs) - lengths) // widths + 1)[lengths > 0].sum()
        given = apart, cross, weight * centres, travel, runs, lengths, apart - 2 * abs(cross)
        found, limit = np.empty(blocks + 1, WINDOW), np.inf
        if blocks > WORTH_SAMPLING * MOST_WINDOWS:
            sample = found["square"][: scan(*given, limit, SAMPLED, found)]
            limit = np.quantile(sample, MOST_WINDOWS / blocks)
        found = found[: scan(*given, limit, 1, found)]
        if len(found) > MOST_WINDOWS:
            near = found["square"] <= np.partition(found["square"], MOST_WINDOWS)[MOST_WINDOWS]
            is_end = np.zeros(len(frames), bool)
            is_end[runs] = True
            found = found[near | (is_end[found["first"]] & is_end[found["last"]])]
        firsts, lasts = found["first"].copy(), found["last"].copy()
        mirrored, run = np.divmod(np.searchsorted(runs[:, 1], firsts), len(self.runs))
        spans = abs(lasts - firsts)
        whole = self.clips[run] & (spans == np.diff(self.runs)[run, 0])
        squares, seconds = found["square"].clip(min=0), spans * self.intervals[run]
        return Windows(firsts, lasts, squares, found["turn"], seconds, mirrored > 0, whole)

    def motions(self, windows: Windows, fractions: Array) -> Array:
        """The windows (N, K, L, A) at `fractions` (K,) from 0 to 1, facing as the request does."""
        spans = windows.lasts - windows.firsts
        places = windows.firsts[:, None] + spans[:, None] * fractions
        motions = np.empty((*places.shape, *self.frames.shape[1:]))
        gather(*self._both_ways[:2], places, turning(np.angle(windows.turns)), motions)
        return motions

    def _compared(self, ends: Array) -> tuple[Array, Array]:
        """What `scan` needs of centred `ends` (2, L, A) and every frame: `apart` and `cross`."""
        frames, _, _, norms = self._both_ways
        squares = (norms + np.square(ends).sum(axis=(1, 2))[:, None]) / 2
        if not self.free:
            return squares - _products(ends[..., 0], frames), np.zeros(squares.shape, complex)
        # Mirroring the request instead of the frames halves the memory that is read.
        x, y, z = np.moveaxis(np.stack([ends, self.mirror.T @ ends], axis=1), -1, 0)
        none, flip = np.zeros_like(z), np.array([[1], [-1]])
        probes = np.array([(flip * x, y, none), (flip * y, -x, none), (none, none, z)])
        products = _products(np.moveaxis(probes, 1, -1).reshape(12, -1), frames[: len(self.frames)])
        along, across, heights = products.reshape(3, 2, -1)
        return squares - heights, (along + 1j * across) / 2

    def _lengths(self, duration: float | None) -> Array:
        """(R, S) the numbers of frames to try in each run, with zeros for none."""
        if duration is None:
            seconds = self.tempo * np.exp(np.arange(*np.log([SHORTEST, LONGEST, LADDER])))
        else:
            seconds = duration * LADDER ** np.arange(-RUNGS, RUNGS + 1)
        spans = np.diff(self.runs)
        lengths = np.rint(seconds / self.intervals[:, None]).clip(1, spans + 1).astype(np.int64)
        lengths = np.sort(np.hstack([lengths, spans * self.clips[:, None]]), axis=1)
        return lengths * ((np.diff(lengths, prepend=0) > 0) & (lengths <= spans))

    @cached_property
    def _both_ways(self) -> tuple[Array, Array, Array, Array]:
        """Frames, centres and runs with their mirror images after them, and the squared norms."""
        frames, centres, runs = self.frames.astype(np.float32), self.centres, self.runs
        if self.free:
            flip = np.array([-1, 1, 1], np.float32)
            mirrored = self.mirror.astype(np.float32) @ frames * flip
            shifts = mirrored.mean(axis=1)
            frames = np.concatenate([frames, mirrored - shifts[:, None]])
            centres = np.concatenate([centres, centres * flip + shifts])
            runs = np.concatenate([runs, runs + len(self.frames)])
        return frames, centres, runs, np.einsum("nla,nla->n", frames, frames).astype(float)


def _products(probes: Array, frames: Array) -> Array:
    products = frames.reshape(len(frames), -1) @ probes.T.astype(np.float32)
    return products.T.astype(float, order="C")
