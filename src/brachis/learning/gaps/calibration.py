"""Bounds on the fills' errors, calibrated on the take itself.

Measured samples are hidden as the real gaps are, and filled the same way. The errors, in the
standard deviations that the fills claimed, say how many of those a bound needs.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from brachis.arrays import Array
from brachis.learning.gaps.filler import Filler, Gap
from brachis.learning.gaps.frames import stretch, thinned
from brachis.learning.gaps.process import Guess
from brachis.learning.gaps.segments import lengths

COVERAGE = 0.96  # a little over the 95% promised, as trials are few and errors have long tails
TRIALS, FEWEST_TRIALS = 40, 16  # for a take, and for each class of gap lengths in it
PROBES = 12  # frames of a trial that are predicted
POSE_TRIALS = 12
USUAL, USUAL_WEIGHT = 4.0, 4  # the factor on real takes, and how many trials that is worth


def factor(ratios: list[Array]) -> float:
    """The multiple of a standard deviation that bounds the errors, from each trial's errors over
    its standard deviations. With few trials it stays near the usual one."""
    pooled = np.concatenate([np.zeros(0), *(each[np.isfinite(each)] for each in ratios)])
    if not len(pooled):
        return USUAL
    found = max(float(np.quantile(pooled, COVERAGE)), 0.5)
    return float(found * (USUAL / found) ** (USUAL_WEIGHT / (USUAL_WEIGHT + len(ratios))))


def error_ratios(truth: Array, guess: Guess) -> Array:
    """Errors over standard deviations, flat."""
    return (lengths(guess.values - truth) / np.sqrt(guess.variances + 1e-300)).ravel()


def bounds(filler: Filler, gaps: list[Gap], blanks: list[Array]) -> Array:
    """(T, C) the distance that 95% of errors stay within, in `gaps` and in `blanks`, the gaps
    where nothing was seen."""
    factors = np.full(filler.variances.shape, USUAL)
    classes: dict[int, list[Gap]] = defaultdict(list)
    for gap in gaps:
        classes[_length_class(gap.run)].append(gap)
    for alike in classes.values():
        count = max(TRIALS // len(classes), FEWEST_TRIALS)
        found = factor(list(islice(_trials(filler, alike, count), count)))
        for gap in alike:
            factors[gap.frames, gap.channel] = found
    for kind in {_length_class(blank) for blank in blanks}:
        same = [blank for blank in blanks if _length_class(blank) == kind]
        factors[np.concatenate(same)] = factor(list(_pose_trials(filler, same)))
    return np.maximum(factors * np.sqrt(filler.variances), filler.floors)


def _length_class(run: Array) -> int:
    """0 for up to 5 frames, 1 for up to 35, and 2 beyond."""
    return min(int(math.log(len(run), 6) + 1e-9), 2)


def _trials(filler: Filler, gaps: list[Gap], count: int) -> Iterator[Array]:
    """Each gap's own channel at other times and, in turn, another channel at the gap's time."""
    for turn in range(3 * count):
        channel, frames, _ = gaps[int(turn // 2 * 0.618034 % 1 * len(gaps))]
        span = frames[-1] - frames[0] + 1
        seen = filler.measured[:, channel].copy()
        opening, closing = not seen[: frames[0]].any(), not seen[frames[-1] :].any()
        hidden = stretch(seen, span, turn // 2) if turn % 2 else None
        if hidden is None or 2 * span > seen.sum():
            target, hidden = _stand_in(filler, channel, frames, turn), frames
            if target is None:
                continue
            seen &= filler.measured[:, target]
        else:
            target = channel
            seen[0 if opening else hidden[0] : None if closing else hidden[-1] + 1] = False
        # Both ends, and a different choice of the frames between on each turn.
        asked = np.unique([hidden[0], *thinned(hidden[turn % 3 :], PROBES), hidden[-1]])
        doubts = np.where(filler.measured[asked], 0.0, np.nan)
        doubts[:, target] = np.nan
        if seen.sum() >= 5 and (scored := filler.measured[asked, target]).any():
            guess = filler.estimate(target, asked, np.flatnonzero(seen), doubts).guess
            yield error_ratios(filler.values[asked, target], guess)[scored]


def _stand_in(filler: Filler, channel: int, frames: Array, turn: int) -> int | None:
    """Another channel that was measured in most of the frames."""
    others = np.flatnonzero(filler.measured[frames].mean(axis=0) > 0.8)
    return int(others[int((channel + turn) * 0.618034 % 1 * len(others))]) if len(others) else None


def _pose_trials(filler: Filler, blanks: list[Array]) -> Iterator[Array]:
    for turn in range(POSE_TRIALS):
        hidden = stretch(~filler.blank, len(blanks[turn % len(blanks)]), turn)
        if hidden is not None:
            truth = np.where(filler.measured[hidden, :, None], filler.values[hidden], np.nan)
            yield error_ratios(truth, filler.whole_poses(hidden))
