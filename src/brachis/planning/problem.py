"""What was asked of `plan`, checked."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from brachis.arrays import Array, as_list, finite, positive, whole
from brachis.bodies.body import Body, Coordinates
from brachis.collision.scene import Scene, check_scene
from brachis.compiled.clock import Deadline
from brachis.compiled.random import random_state
from brachis.curve import Curve
from brachis.errors import InputError
from brachis.learning.motion_model import MotionModel
from brachis.spline import Path, even_moments
from brachis.terms.constraint import Constraint
from brachis.terms.costs import Cost
from brachis.terms.curve_states import states_at
from brachis.terms.function import Function
from brachis.terms.goals import read_goal
from brachis.terms.linear import Linear, Prescribed
from brachis.terms.links import LinkConstraint
from brachis.terms.term import Violation
from brachis.trajectory import Trajectory

DEFAULT_STEPS = 50
MOST_STEPS, MOST_NUMBERS = 100_000, 20_000_000


class Problem(NamedTuple):
    """The arguments of `plan`. The goal is any of the poses `goals`, or of the `targets`.

    `context` holds the motions that it goes on from and arrives in, where there are any.
    `lead_in` is what replaces its `constraints`, if it starts a little off them.
    `rate` is the frames a second that decide its steps, once it has a duration.
    """

    body: Body
    start: Array
    goals: list[Array]
    targets: list[list[Constraint]]
    model: MotionModel | None
    variation: int | None
    scene: Scene | None
    constraints: list[Constraint]
    costs: list[Cost]
    guess: Trajectory | None
    steps: int
    duration: float | None
    search: bool
    context: tuple[Trajectory | None, Trajectory | None] = None, None
    rate: float | None = None
    speed: float | None = None
    lead_in: list[Constraint] | None = None

    @property
    def is_unpaced(self) -> bool:
        """Whether all that it asks holds of a path at any pace."""
        return not (self.costs or self.body.unit_quaternions) and all(
            isinstance(c, LinkConstraint | Function) and c.span == (0, 1) for c in self.constraints
        )

    def also(self, constraints: list[Constraint]) -> Problem:
        """With these constraints too."""
        lead_in = self.lead_in and [*self.lead_in, *constraints]
        return self._replace(constraints=[*self.constraints, *constraints], lead_in=lead_in)

    def steps_in(self, duration: float) -> int:
        """How many poses a plan of that many seconds has."""
        return _frames(duration, self.rate, len(self.start)) if self.rate else self.steps

    def trajectory(self, path: Path, duration: float, steps: int | None = None) -> Trajectory:
        """`path` over `duration` seconds, sampled at `steps` even times."""
        moments, body = even_moments(steps or self.steps_in(duration)), self.body
        poses = body.normalised(path.at(moments))
        motion = Trajectory(poses, names=body.names, body=body if body.point_names else None)
        motion.times *= duration / motion.times[-1]
        motion.times[-1], motion.curve = duration, path.curve(duration)
        return motion

    def following(self, curve: Curve, duration: float, goal: Array) -> Trajectory:
        """The first `duration` seconds of `curve`, which end on `goal`, sampled at even times."""
        times = even_moments(self.steps) * duration
        poses = states_at(curve, times)[0]
        poses[0], poses[-1] = self.start, goal
        return Trajectory(poses, times=times, body=self.body, curve=curve)


class Run:
    """What changes while a problem is solved.

    Attributes:
        state: The random numbers'.
        task: The one that is being solved.
        tried: The last problem that `plain_path` was given.
        latest: The path last worked on, and what was found wrong with it if it was checked.
    """

    def __init__(self, seed: int, time_limit: float) -> None:
        seconds = time_limit if time_limit == np.inf else positive(time_limit, "time_limit")
        self.deadline, self.state = (
            Deadline(seconds),
            random_state(whole(seed, "seed", 0, 2**64 - 1)),
        )
        self.task: Any = None
        self.tried: Problem | None = None
        self.latest: tuple[Path, list[Violation]] | None = None


def checked_problem(
    start: Any,
    goal: Any,
    model: MotionModel | None,
    body: Body | None,
    scene: Scene | None,
    constraints: Iterable[Constraint],
    costs: Iterable[Cost],
    guess: Any,
    steps: int | None,
    duration: float | None,
    search: bool,
    variation: int | None,
    context: tuple[Trajectory | None, Trajectory | None] = (None, None),
) -> Problem:
    """Raises an `InputError` for the first argument that is not what `plan` needs."""
    check_scene(scene)
    if body is None:
        if scene is not None:
            raise InputError(
                'A scene needs a body. For one point in space, pass body=bx.Markers(["point"]).'
            )
        body = Coordinates(model.names if model else len(finite(start, "start", (None,))))
    if model is not None:
        _check_names(model, body)
        model = model.on(body)
    pose, size = body.pose(start, "start"), len(body.names)
    goals, targets = read_goal(body, goal)
    listed, functions = as_list(constraints), as_list(costs)
    if not all(map(callable, functions)):
        raise InputError("costs must be functions from paths (K, T, D) to costs (K, T).")
    for constraint in listed:
        if not isinstance(constraint, Constraint):
            raise InputError(f"{constraint!r} is not a constraint, such as bx.Via or bx.Upright.")
        rate = isinstance(constraint, Prescribed) and constraint.derivative
        if rate and body.rate_limits and duration is None and np.any(constraint.values):  # type: ignore[attr-defined]
            raise InputError(
                f"{constraint.label} is per second, so a robot's plan needs a duration."
            )
    most = min(MOST_STEPS, MOST_NUMBERS // size)
    duration = None if duration is None else positive(duration, "duration")
    pace = _recorded_rate(body, model, listed, context) if steps is None else None
    if pace and duration:
        steps, pace = _frames(duration, pace, size), None
    return Problem(
        body,
        pose,
        goals,
        targets,
        model,
        variation,
        scene,
        listed,
        functions,
        None if guess is None else _guess(guess, size, listed),
        _default_steps(listed, size) if steps is None else whole(steps, "steps", 2, most),
        duration,
        search,
        context,
        pace,
    )


def _recorded_rate(
    body: Body,
    model: MotionModel | None,
    constraints: list[Constraint],
    context: tuple[Trajectory | None, Trajectory | None],
) -> float | None:
    """A performer's frames a second: those of the clips at the ends, or else the model's."""
    if not body.is_captured or any(isinstance(each, Linear) for each in constraints):
        return None
    rates = [clip.rate for clip in context if clip] + [model.rate if model else None]
    return next(filter(None, rates), None)


def _frames(duration: float, rate: float, size: int) -> int:
    return int(np.clip(np.rint(duration * rate) + 1, 2, min(MOST_STEPS, MOST_NUMBERS // size)))


def _check_names(model: MotionModel, body: Body) -> None:
    # Names that the two do not share at all say nothing about their order.
    ours, theirs = body.names, model.names
    if ours != theirs and (len(ours) != len(theirs) or set(ours) & set(theirs)):
        raise InputError(
            f"The model's coordinates ({textwrap.shorten(', '.join(theirs), 200)}) are "
            f"not those of {body}, in its order. "
            "Read its recordings with body=; or, if it is of a hand, name that with link=."
        )


def _guess(guess: Any, size: int, constraints: list[Constraint]) -> Trajectory:
    poses = finite(
        guess.positions if isinstance(guess, Trajectory) else guess, "guess", (None, size)
    )
    if len(poses) < 2:
        raise InputError("guess needs at least two poses.")
    if not isinstance(guess, Trajectory):
        return Trajectory(poses)
    curve = guess.curve
    if curve and curve.clock and all(constraint.span == (0, 1) for constraint in constraints):
        # Nothing minds its pace, so the very curve that was retimed is taken.
        places = curve.clock.at(guess.times)[:, 0]
        return Trajectory(poses, times=places, curve=replace(curve, clock=None))
    return guess


def _default_steps(constraints: list[Constraint], size: int) -> int:
    """A matrix's own count; else, if possible, one that puts a pose on each named moment."""
    for constraint in constraints:
        if isinstance(constraint, Linear):
            return int(constraint.rows(size)[0].shape[1])
    moments = {moment for constraint in constraints for moment in constraint.span}
    for steps in range(DEFAULT_STEPS, 2 * DEFAULT_STEPS + 2):
        if all(round(moment * (steps - 1), 9) % 1 == 0 for moment in moments):
            return steps
    return DEFAULT_STEPS
