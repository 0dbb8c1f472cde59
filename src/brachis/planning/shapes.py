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
DEARER = 1.2  # bending a geodesic must cost this many times more, for its timing to give instead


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
    pieces = pieces_for(problem.steps, least)
    learned = model.between(
        np.array([conditions[0].values, *(keys[m] for m in moments[1:-1]), conditions[1].values]),
        moments,
        steps=1 + min(pieces, max(MOST_PIECES, least)),
        duration=problem.duration,
        velocities=(_velocity(conditions, 0), _velocity(conditions, 1)),
        variation=problem.variation,
        pins=_pins(problem),
        deadline=deadline,
    )
    shape, passed = (
        Path.through(learned.positions, learned.duration),
        dict(zip(moments, learned.keys, strict=True)),
    )
    conditions = [
        c._replace(values=passed[c.first])
        if c.is_key and np.array_equal(c.values, keys[c.first]) and c.first in passed
        else c
        for c in conditions
    ]
    rest = [index for index, c in enumerate(conditions) if c.is_key and c.first not in passed]
    if rest:
        near = shape.at(np.array([conditions[index].first for index in rest]))
        poses = problem.body.equivalents(np.array([conditions[i].values for i in rest]), near)
        for index, pose in zip(rest, poses, strict=True):
            conditions[index] = conditions[index]._replace(values=pose)
    return shape, conditions, learned


def timed_like(
    shape: Path, conditions: Sequence[Condition], model: MotionModel | None
) -> Iterator[Path]:
    """`shape`, warped to the velocities; and for a geodesic, to vias of some coordinates too."""
    yield warped(shape, conditions)
    if model and model.is_geodesic and any(not (c.order or c.is_key) for c in conditions):
        yield warped(shape, conditions, passing=True)


def guessed_shapes(guess: Trajectory, ends: Array, duration: float) -> Iterator[Path]:
    """`guess` between `ends` (2, D): smoothly, then ever straighter between its poses."""
    (first, last), curve, size = guess.times[[0, -1]], guess.curve, ends.shape[1]
    corners = (guess.times - first) / (last - first)

    def poses(moments: Array) -> Array:
        found = guess.at(first + moments * (last - first))
        moves = ends - guess.positions[[0, -1]]
        found += moves[0] + moments[:, None] * (moves[1] - moves[0])
        found[moments == 0], found[moments == 1] = ends
        return found

    if curve is not None:
        times = (
            curve.knots if curve.clock is None else np.linspace(first, last, 8 * len(curve.knots))
        )
        inner = (times - first) / (last - first)
        basis = Basis(np.r_[0, inner[(inner > 1e-9) & (inner < 1 - 1e-9)], 1])
        yield Path(basis, basis.fit(poses), size, duration)
        return
    if len(guess) < 4 or guess.rate is not None:
        yield Path.through(poses(np.linspace(0, 1, len(guess))), duration)
    else:
        basis = Basis(np.r_[0, corners[2:-2], 1])
        yield Path(basis, basis.through(corners, poses(corners)), size, duration)
    # A curve lies in the hull of its control points. With three on each corner, it stops there.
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
