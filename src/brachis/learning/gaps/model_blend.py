"""A model's help with gaps in which nothing was seen, as far as trials on the take bear it out.

A model wins on motion that repeats, and a smooth curve on motion that is new. So measured
stretches are hidden and filled both ways, and the model gets the weight that fills them best.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.learning.gaps.coordinates import coordinates_of
from brachis.learning.gaps.frames import runs, stretch
from brachis.learning.model import Model
from brachis.learning.training import learn
from brachis.trajectory import Trajectory

TRIALS = 8  # for each octave of gap lengths
HIDDEN = 0.25  # the share of a take that one round of trials may hide from its own model
MOST_ROUNDS, FRAMES_FOR_ROUNDS = 4, 6000  # each round learns anew, so long takes get fewer
UNTRIED_WEIGHT = 0.75  # of a given model, where the take has no stretch long enough for a trial


class ModelBlend:
    """Moves filled gaps towards a model's motion between their edges.

    Args:
        take: With its gaps filled as well as they can be without a model.
        blank: (T,) the frames in which nothing was measured.
        unaided: From some frames to the poses (M, D) that they would get without a model.
    """

    def __init__(self, take: Trajectory, blank: Array, unaided: Callable[[Array], Array]) -> None:
        self.take, self.blank, self.unaided = take, blank, unaided

    def blended(self, gaps: list[Array], model: Model | None) -> Array:
        """The take's poses (T, D), with the help of `model` or one learned from the take."""
        poses = self.take.positions.copy()
        weights = self._weights(gaps, model)
        if not any(weights.values()) or not (model := model or self._learned(self.blank)):
            return poses
        for gap in gaps:
            share = weights[_octave(gap)]
            if share and (modelled := self._modelled(model, gap, poses[gap])) is not None:
                poses[gap] = self._mixed(poses[gap], modelled, share)
        return poses

    def _weights(self, gaps: list[Array], given: Model | None) -> dict[int, float]:
        """The model's weight, from 0 to 1, for each octave of gap lengths."""
        gain: dict[int, float] = defaultdict(float)
        room: dict[int, float] = defaultdict(float)
        lengths = {_octave(gap): len(gap) for gap in gaps}
        for model, trials in self._rounds(list(lengths.values()), given):
            for gap in trials:
                own = self.unaided(gap)
                if model and (modelled := self._modelled(model, gap, own)) is not None:
                    pull = self._placed(modelled) - self._placed(own)
                    need = self._placed(self.take.positions[gap]) - self._placed(own)
                    gain[_octave(gap)] += np.nansum(pull * need)
                    room[_octave(gap)] += np.nansum(pull * pull)
        untried = UNTRIED_WEIGHT if given else 0.0
        return {
            octave: min(max(gain[octave] / room[octave], 0.0), 1.0) if room[octave] else untried
            for octave in lengths
        }

    def _rounds(
        self, lengths: list[int], given: Model | None
    ) -> Iterator[tuple[Model | None, list[Array]]]:
        """Stretches to try, each with a model that has not learned from them."""
        free = ~self.blank
        waiting = [
            frames
            for turn in range(TRIALS)
            for rank, length in enumerate(lengths)
            if free.sum() > length + turn * length // 2
            and (frames := stretch(free, length, turn + TRIALS * rank)) is not None
        ]
        if given:
            yield given, waiting
            return
        allowance = HIDDEN * (~self.blank).sum()
        for _ in range(min(max(FRAMES_FOR_ROUNDS // len(self.take), 1), MOST_ROUNDS)):
            hidden = np.zeros(len(self.take), bool)
            trials: list[Array] = []
            while waiting and (not trials or hidden.sum() + len(waiting[0]) <= allowance):
                trials.append(waiting.pop(0))
                hidden[trials[-1]] = True
            if trials:
                yield self._learned(self.blank | hidden), trials

    def _learned(self, hidden: Array) -> Model | None:
        """A model of the take without its `hidden` frames and its seldom seen markers."""
        rest = coordinates_of(self.take).learnable(self.take, ~self.blank)
        whole = np.isfinite(rest.positions).all(axis=1) & ~hidden
        try:
            return learn([rest[run[0] : run[-1] + 1] for run in runs(whole) if len(run) > 2])
        except InputError:  # nothing is left, or nothing that moves
            return None

    def _modelled(self, model: Model, gap: Array, own: Array) -> Array | None:
        """`own` (M, D) with the model's values, if it has the edges of the gap to go on."""
        poses, times = self.take.positions, self.take.times
        columns, before, after = model_columns(model, self.take), gap[0] - 1, gap[-1] + 1
        keys = poses[[before, after]][:, columns]
        if not np.isfinite(keys).all():
            return None
        velocities = []
        for edge, outer in ((before, max(before - 1, 0)), (after, min(after + 1, len(poses) - 1))):
            # A small step by the body's own rule takes the short way round any angle.
            step = self._mixed(poses[[edge]], poses[[outer]], 1e-3)[0] - poses[edge]
            velocity = step[columns] * 1e3 / (times[outer] - times[edge] or math.nan)
            velocities.append(velocity if np.isfinite(velocity).all() else None)
        motion = model.between(
            keys,
            steps=len(gap) + 2,
            duration=float(times[after] - times[before]),
            velocities=(velocities[0], velocities[1]),
        ).positions
        even = np.linspace(times[before], times[after], len(motion))
        modelled = own.copy()
        modelled[:, columns] = Trajectory(motion, times=even).at(times[gap])
        return modelled

    def _placed(self, poses: Array) -> Array:
        return self.take.body.points(poses) if self.take.body else poses

    def _mixed(self, first: Array, second: Array, share: float) -> Array:
        if self.take.body:
            return self.take.body.interpolate(first, second, np.full(len(first), share))
        return first + share * (second - first)


def model_columns(model: Model, take: Trajectory) -> Array:
    """Where each of the model's coordinates is in the take."""
    if not isinstance(model, Model):
        raise InputError(f"model must come from learn or Model.load, but is {model!r}.")
    places = {name: column for column, name in enumerate(take.names)}
    lacking = [name for name in model.names if name not in places]
    if not lacking:
        return np.array([places[name] for name in model.names])
    if (model.body is None or take.body is None) and len(model.names) == len(take.names):
        return np.arange(len(take.names))
    raise InputError(
        f"The model was learned on other coordinates: the take lacks {len(lacking)} of its "
        f"{len(model.names)}, such as {lacking[0]!r}."
    )


def _octave(gap: Array) -> int:
    return round(math.log2(len(gap)))
