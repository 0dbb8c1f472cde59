"""Simple ways to get from one pose to another, which a learned model has to beat."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from brachis.arrays import Array
from brachis.bodies.upright import upright_axes
from brachis.easing import smoothstep
from brachis.learning.character.anatomy import distances
from brachis.learning.character.stance import level, turning
from brachis.trajectory import Trajectory

WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)  # of the median distance between examples
NOISES = (0.01, 0.1, 0.3)
MOST_REGRESSED = 400


def scored(clip: Trajectory, poses: Array) -> Array:
    """What errors are measured on: a body's points (..., P, 3), or a vector as (..., 1, D)."""
    return clip.body.points(poses) if clip.body else poses[..., None, :]


def evenly(clip: Trajectory, steps: int) -> Array:
    """The clip's poses (steps, D) at evenly spaced times."""
    return clip.at(np.linspace(clip.times[0], clip.times[-1], steps))


class Baselines:
    """Each method takes a clip, looks only at its two end poses, and returns `scored` points.

    Args:
        examples: The clips to learn from.
        free: Whether to move and turn each example onto the request first.
    """

    def __init__(self, examples: Sequence[Trajectory], steps: int, free: bool) -> None:
        self.examples, self.fractions = examples, np.linspace(0, 1, steps)
        self.eased = smoothstep(self.fractions)
        self.motions = np.array([scored(clip, evenly(clip, steps)) for clip in examples])
        self.axes = upright_axes(list(self.motions), examples[0].body) if free else None

    def line(self, clip: Trajectory) -> Array:
        """Every point goes straight, at an even speed."""
        return _line(scored(clip, clip.positions[[0, -1]]), self.fractions)

    def slerp(self, clip: Trajectory, eased: bool = True) -> Array:
        """Each joint turns the shortest way; for other bodies, each coordinate goes straight."""
        progress = self.eased if eased else self.fractions
        first, last = clip.positions[:1], clip.positions[-1:]
        if clip.body and clip.body.turns:
            return scored(clip, clip.body.interpolate(first, last, progress))
        return scored(clip, first + progress[:, None] * (last - first))

    def nearest(self, clip: Trajectory) -> Array:
        """The example with the most similar ends, blended onto the request's."""
        ends = scored(clip, clip.positions[[0, -1]])
        turns, features = self._aligned(ends)
        best = np.square(features[1:] - features[0]).sum(axis=1).argmin()
        return self._blended(self.motions[best] @ turns[best], ends)

    def mean(self, clip: Trajectory) -> Array:
        """The mean of the examples, blended onto the request's ends."""
        ends = scored(clip, clip.positions[[0, -1]])
        return self._blended((self.motions @ self._aligned(ends)[0][:, None]).mean(axis=0), ends)

    def regression(self, clip: Trajectory) -> Array:
        """Eased SLERP, plus a Gaussian process from the end poses to what that misses."""
        turns, features = self._aligned(scored(clip, clip.positions[[0, -1]]))
        near = np.square(features[1:] - features[0]).sum(axis=1).argsort()[:MOST_REGRESSED]
        rows = features[[0, *near + 1]]
        width, noise = self._tuned
        kernel = np.exp(-0.5 * np.square(distances(rows, rows) / width))
        weights = np.linalg.solve(kernel[1:, 1:] + noise * np.eye(len(near)), kernel[0, 1:])
        return self.slerp(clip) + np.tensordot(weights, self._missed[near] @ turns[near, None], 1)

    @cached_property
    def _missed(self) -> Array:
        return self.motions - np.array([self.slerp(clip) for clip in self.examples])

    @cached_property
    def _tuned(self) -> tuple[float, float]:
        """The kernel's width and noise, by leaving out each example."""
        turns, features = self._aligned(self.motions[0, [0, -1]])
        some = slice(None, None, 1 + len(turns) // MOST_REGRESSED)
        apart = distances(features[1:][some], features[1:][some])
        missed = (self._missed[some] @ turns[some, None]).reshape(len(apart), -1)
        products, typical = missed @ missed.T, float(np.median(apart)) or 1.0

        def error(choice: tuple[float, float]) -> float:
            kernel = np.exp(-0.5 * np.square(apart / choice[0])) + choice[1] * np.eye(len(apart))
            inverse = np.linalg.inv(kernel)
            squares = (inverse @ products * inverse).sum(axis=1).clip(min=0)
            return float((np.sqrt(squares) / inverse.diagonal()).sum())

        return min(((width * typical, noise) for width in WIDTHS for noise in NOISES), key=error)

    def _aligned(self, ends: Array) -> tuple[Array, Array]:
        """Each example's turn onto the request, and the request's and the examples' end poses."""
        theirs = self.motions[:, [0, -1]]
        turns = np.tile(np.eye(ends.shape[-1]), (len(theirs), 1, 1))
        if self.axes is not None:
            ends = ends - ends.mean(axis=(0, 1))
            theirs = theirs - theirs.mean(axis=(1, 2), keepdims=True)
            cross = level(theirs @ self.axes.T).conj() * level(ends @ self.axes.T)
            turns = self.axes.T @ turning(np.angle(cross.sum(axis=(1, 2)))) @ self.axes
        return turns, np.vstack([ends[None], theirs @ turns[:, None]]).reshape(len(turns) + 1, -1)

    def _blended(self, motion: Array, ends: Array) -> Array:
        return motion + _line(ends - motion[[0, -1]], self.fractions)


def _line(ends: Array, progress: Array) -> Array:
    return ends[0] + progress[:, None, None] * (ends[1] - ends[0])
