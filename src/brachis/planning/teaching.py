"""A model of how a hand moves, turned into a model of the arm that carries it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from brachis.arrays import Array, numbers
from brachis.bodies.body import Body
from brachis.compiled.clock import Deadline
from brachis.errors import InputError, Reason
from brachis.kinematics.euler import steady_signs
from brachis.learning.motion_model import Inbetween, MotionModel, Pin
from brachis.planning.knots import Layout
from brachis.planning.reference import conditioned_on, smoothness
from brachis.planning.task import ENDS, KINEMATIC, PLAIN_PIECES, PROJECTED, plain_levers
from brachis.solvers.sqp import settle
from brachis.spline import Path, even_moments
from brachis.terms.equations import Condition
from brachis.terms.limits import Ranges
from brachis.terms.links import Pose, Position
from brachis.terms.manifold import ConstraintSet
from brachis.terms.poses import PoseConstraints
from brachis.terms.term import Violation
from brachis.trajectory import Trajectory

TARGETS_A_KEY, MOST_DOUBLINGS = 16, 3
TRACED = 0.004  # metres or half radians, by which a spline through the targets may miss the motion
SMOOTH_OVER = 1.0  # targets
NUDGE = 1e-6  # seconds
# A target gives way by σ. Out of reach, a stiff one throws the arm about, so softer ones are tried.
SIGMAS = 3e-4, 3e-3, 1e-2, 3e-2
CLOSE, ASTRAY = 0.02, 0.3  # metres or radians from the hand's motion: worth a warning; an error


class HandModel(MotionModel):
    """A `model` of the position or pose of a body's `link`, in that body's coordinates.

    The model's own are x, y, z in metres in the body's root frame, and then, if there are seven,
    a quaternion in the order x, y, z, w.
    """

    body: Body

    def __init__(self, model: MotionModel, body: Body, link: str) -> None:
        if len(model.names) not in (3, 7):
            raise InputError(
                f"To guide {link}, a model needs a position (3 coordinates) or a position and a "
                f"quaternion_xyzw (7). This one has {len(model.names)}."
            )
        self.model, self.body, self.names = model, body, body.names
        self._link, self._index = link, body.tree.index(link)

    def between(
        self,
        keys: ArrayLike,
        at: ArrayLike = (0.0, 1.0),
        *,
        steps: int = 50,
        duration: float | None = None,
        velocities: tuple[ArrayLike | None, ArrayLike | None] = (None, None),
        context: tuple[Trajectory | None, Trajectory | None] = (None, None),
        rate: float | None = None,
        variation: int | None = None,
        pins: Iterable[Pin] = (),
        deadline: Deadline | None = None,
    ) -> Inbetween:
        """The smoothest motion through `keys` whose link traces the learned one."""
        poses, fractions, deadline = (
            numbers(keys, "keys"),
            numbers(at, "at"),
            deadline or Deadline(np.inf),
        )
        fewest = TARGETS_A_KEY * (len(poses) - 1)
        learned = self.model.between(
            self._hand(poses),
            at,
            steps=(fewest << MOST_DOUBLINGS) + 1,
            duration=duration,
            velocities=(self._rate(poses, 0, velocities[0]), self._rate(poses, -1, velocities[1])),
            variation=variation,
            deadline=deadline,
        )
        hands = _thinned(learned.positions)
        moments = even_moments(len(hands))
        targets = [
            (Pose if len(hand) == 7 else Position)(
                self._link, *np.split(hand, [3])[: len(hand) // 3], at=moment
            )
            for hand, moment in zip(hands[1:-1], moments[1:-1].tolist(), strict=True)
        ]
        tracing = ConstraintSet(targets, self.body, poses[0], None, deadline)
        size, order = len(self.names), [0, -1, *range(1, len(poses) - 1)]
        conditions = [Condition("a key", fractions[k], fractions[k], 0, poses[k]) for k in order]
        # A prior that is smooth over many targets would sooner flatten a tight turn than trace it.
        pieces = max(PLAIN_PIECES, len(moments) - 1)
        layout = Layout(pieces, fractions[1:-1], smoothness(size, None, True, SMOOTH_OVER / pieces))
        mean, prior, *_ = conditioned_on(Path.through(poses[[0, -1]]), conditions, (), layout)
        tried, levers = [], plain_levers(size)
        for sigma in SIGMAS:
            terms = [
                Ranges(self.names, *self.body.ranges, ENDS),
                PoseConstraints(tracing, ENDS, PROJECTED._replace(sigma=sigma), deadline),
            ]
            path = next(settle(mean, mean, prior, terms, KINEMATIC, levers, deadline))[0]
            tried.append((path, tracing.violations(path.at(moments), moments)[0]))
            if tried[-1][1].max() <= CLOSE:
                break
        path, misses = min(tried, key=lambda each: each[1].max())
        caveat = self._caveat(misses, moments)
        return replace(learned, positions=path.at(even_moments(steps)), keys=poses, caveat=caveat)

    def step_costs(self, paths: ArrayLike) -> Array:
        return self.model.step_costs(self._hand(numbers(paths, "paths")))

    def _caveat(self, misses: Array, moments: Array) -> str | None:
        miss, moment = float(misses.max()), float(moments[misses.argmax()])
        what = (
            f"{self._link} cannot follow the learned motion within the arm's reach and limits: at "
            f"{moment:.2f} of the duration it is {miss:.2g} m or rad off"
        )
        if not miss <= ASTRAY:
            advice = (
                "Check that the model is in metres in the robot's root frame, or move the ends."
            )
            raise Violation(what, moment, miss, self._link).error(
                f"{what}. {advice}", Reason.UNREACHABLE
            )
        return f"{what}." if miss > CLOSE else None

    def _rate(self, poses: Array, end: int, velocity: ArrayLike | None) -> Array | None:
        """The joints' velocity at the first or last of `poses`, in the model's coordinates."""
        if velocity is None:
            return None
        moved = poses.copy()
        moved[end] += NUDGE * numbers(velocity, "A velocity")
        return (self._hand(moved)[end] - self._hand(poses)[end]) / NUDGE

    def _hand(self, poses: Array) -> Array:
        """Joint values (..., T, D) to the model's coordinates, with no jumps of sign along T."""
        frames = self.body.tree.frames_of(poses, self._index)
        if len(self.model.names) == 3:
            return frames[..., :3, 3]
        turns = Rotation.from_matrix(frames[..., :3, :3].reshape(-1, 3, 3)).as_quat()
        turns = turns.reshape(*frames.shape[:-2], 4)
        turns *= steady_signs(turns)
        return np.concatenate([frames[..., :3, 3], turns], axis=-1)


def _thinned(hands: Array) -> Array:
    """As few of the evenly timed `hands` (T, 3 or 7) as keep their shape."""
    for doublings in range(MOST_DOUBLINGS, 0, -1):
        few = hands[:: 1 << doublings]
        if abs(Path.through(few).at(even_moments(len(hands))) - hands).max() <= TRACED:
            return few
    return hands
