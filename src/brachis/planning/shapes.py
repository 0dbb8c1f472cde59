"""A model's motion and a user's guess, as splines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.learning.motion_model import Inbetween, MotionModel, Pin
from brachis.planning.knots import pieces_for
from brachis.planning.problem import Problem
from brachis.planning.warping import warped
from brachis.spline import Basis, Path
from brachis.terms.equations import REST, Condition, key_poses
from brachis.terms.links import Pose, Position
from brachis.trajectory import Trajectory

LEAST_PIECES, MOST_PIECES, PIECES_A_KEY = 32, 512, 4
# Keys that are closer, in seconds or else as a share, leave a model nothing to add between them.
KEY_SECONDS, KEY_SHARE = 0.1, 0.02


def learned_shape(
    problem: Problem, model: MotionModel, conditions: list[Condition], deadline: Deadline
) -> tuple[Path, list[Condition], Inbetween]:
    """The model's motion, and `conditions` with their poses in the angles that it takes."""
    keys = key_poses(conditions)
    apart = min(KEY_SECONDS / problem.duration, 0.25) if problem.duration else KEY_SHARE
    moments = [0.0]
    for moment in keys:
        if moment - moments[-1] >= apart and 1 - moment >= apart:
            moments.append(moment)
    moments.append(1.0)
    least = max(LEAST_PIECES, PIECES_A_KEY * (len(moments) - 1))
    pieces = least if problem.rate else pieces_for(problem.steps, least)
    learned = model.between(
        np.array([conditions[0].values, *(keys[m] for m in moments[1:-1]), conditions[1].values]),
        moments,
        steps=1 + min(pieces, max(MOST_PIECES, least)),
        duration=problem.duration,
        velocities=(_velocity(conditions, 0), _velocity(conditions, 1)),
        context=problem.context,
        rate=problem.rate,
        variation=problem.variation,
        pins=_pins(problem),
        deadline=deadline,
    )
    shape, found = Path.through(learned.positions, learned.duration), conditions.copy()
    taken = dict(zip(moments, learned.keys, strict=True))
    for index, key in enumerate(conditions):
        if key.is_key and key.first not in taken:
            deadline.check()
            near = shape.at(np.array([key.first]))
            found[index] = key._replace(values=problem.body.equivalents(key.values[None], near)[0])
        elif key.is_key and np.array_equal(key.values, keys[key.first]):
            found[index] = key._replace(values=taken[key.first])
    return shape, found, learned


def guessed_shapes(
    guess: Trajectory, conditions: Sequence[Condition], duration: float
) -> Iterator[Path]:
    """`guess` between the ends: smoothly, then ever straighter between its poses."""
    (first, last), size = guess.times[[0, -1]], len(guess.names)
    ends, corners = (
        np.array([c.values for c in conditions[:2]]),
        (guess.times - first) / (last - first),
    )

    def poses(moments: Array) -> Array:
        moves = ends - guess.positions[[0, -1]]
        found = guess.at(first + moments * (last - first))
        found += moves[0] + moments[:, None] * (moves[1] - moves[0])
        found[moments == 0], found[moments == 1] = ends
        return found

    knots = corners
    if (curve := guess.curve) is not None:
        knots = (curve.knots - first) / (last - first)
        knots = np.linspace(0, 1, 8 * len(knots)) if curve.clock else knots
    if curve is None and (len(guess) < 4 or guess.rate):
        smooth = Path.through(poses(np.linspace(0, 1, len(guess))), duration)
    else:
        basis = Basis(np.r_[0, knots[(knots > 1e-9) & (knots < 1 - 1e-9)], 1])
        smooth = Path(basis, basis.fit(poses), size, duration)
    yield warped(smooth, conditions)
    if curve is None:
        # A curve lies in the hull of its control points. With three on a corner, it stops there.
        basis = Basis(Basis(corners).moments(3))
        yield Path(basis, poses(basis.centres), size, duration)
        yield Path(basis, np.repeat(poses(corners), 3, axis=0), size, duration)


def _pins(problem: Problem) -> list[Pin]:
    """Points that are held in place, which a model reaches for with its limbs."""
    return [
        (pin.link, pin.position, pin.span)
        for pin in problem.constraints
        if isinstance(pin, Position | Pose) and pin.link in problem.body.point_names
        if pin.relative_to is None and not np.any(pin.offset) and not pin.tolerance
    ]


def _velocity(conditions: Sequence[Condition], end: int) -> Array | None:
    """One that the user gave in full. A robot's rest says nothing of how the recordings began."""
    given = (c for c in conditions if c.order == 1 and c.first == c.last == end and c.label != REST)
    return next((c.values for c in given if not np.isnan(c.values).any()), None)
