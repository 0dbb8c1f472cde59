"""What was asked of `plan`, checked and sorted out."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, as_list, direction, finite, numbers, positive, whole
from brachis.bodies.body import Body
from brachis.bodies.robot import Robot
from brachis.bodies.skeleton import Skeleton
from brachis.collision.checker import Surroundings
from brachis.collision.scene import Scene, check_scene
from brachis.compiled.clock import Deadline
from brachis.compiled.random import random_state
from brachis.errors import InputError, unknown_name
from brachis.learning.model import Model
from brachis.terms.constraint import Constraint
from brachis.terms.legged import Legged
from brachis.terms.linear import Linear, Prescribed, Velocity, Via
from brachis.terms.manifold import ConstraintSet

if TYPE_CHECKING:
    from brachis.planning.teaching import HandModel

DEFAULT_STEPS = 50
MOST_STEPS = 100_000
MOST_NUMBERS = 20_000_000
AT_LIMIT = 1e-3
ROOT_MOBILITY = 0.003  # moving a skeleton's root would drag its planted feet
EMPTY_SCENE = Scene()


class Request:
    """One call's arguments, apart from its goal and costs, with its clock and random numbers.

    Attributes:
        linear: The constraints that are linear in the poses.
        keys: The whole via poses between the ends, by moment.
        nonlinear: The others, with the via coordinates, if any need iteration.
        mobility: (D,), how readily each coordinate gives way to an obstacle or a cost.
        at_rest: Whether the curve is to start and end at rest by its construction.
        surroundings: Set by `surround` for a robot, or for any body in a scene.
    """

    def __init__(
        self,
        start: ArrayLike | str,
        model: Model | None,
        body: Body | None,
        constraints: Iterable[Constraint],
        steps: int | None,
        duration: float | None,
        seed: int,
        time_limit: float,
        link: str | None = None,
        variation: int | None = None,
    ) -> None:
        self.deadline = Deadline(
            time_limit if time_limit == np.inf else positive(time_limit, "time_limit")
        )
        self.state = random_state(whole(seed, "seed", 0, 2**64 - 1))
        for name, value, kind in (("body", body, Body), ("model", model, Model)):
            if value is not None and not isinstance(value, kind):
                raise InputError(f"{name} must be a {kind.__name__}, not {value!r}.")
        if model is None and (link, variation) != (None, None):
            raise InputError("`link` and `variation` say how to follow a model: pass model=.")
        self.body, self.variation = body or (model.body if model else None), variation
        self.robot = self.body if isinstance(self.body, Robot) else None
        self.model = model and self._fitted(model, link)
        named = self.body or model
        self.start = self.pose(start, "start")
        size = len(self.start)
        self.names = tuple(named.names) if named else tuple(f"x{index}" for index in range(size))
        self.duration = None if duration is None else positive(duration, "duration")
        self.at_rest = self.robot is not None
        if self.robot:
            self.limits = self.robot.lower, self.robot.upper
        else:
            self.limits = np.full(size, -np.inf), np.full(size, np.inf)
        self.mobility = np.ones(size)
        if isinstance(self.body, Skeleton):
            self.mobility[[*self.body.shifts[0].columns, *self.body.turns[0].columns]] = (
                ROOT_MOBILITY
            )
        self.surroundings: Surroundings | None = None
        self.nonlinear: ConstraintSet | None = None
        self.linear: list[Constraint] = []
        self.keys: dict[float, Array] = {}
        self.constraints = as_list(constraints)
        if self.constraints:
            self._sort_constraints()
        if steps is None:
            self.steps = self._default_steps()
        else:
            self.steps = whole(steps, "steps", 2, min(MOST_STEPS, MOST_NUMBERS // size))
            if moments := {
                (type(c), c.span) for c in self.constraints + self.linear if c.span != (0, 1)
            }:
                self.steps = max(
                    self.steps, 2 + 2 * self.at_rest + sum(1 + 4 * (a < b) for _, (a, b) in moments)
                )

    def pose(self, value: Any, name: str) -> Array:
        """One checked pose (D,), from numbers, points (P, 3) or the name of a robot's state."""
        if isinstance(value, str) and self.robot:
            if value not in self.robot.states:
                raise unknown_name("state", value, self.robot.states)
            value = self.robot.states[value]
        named = self.body or self.model
        size = len(named.names) if named else None
        value = numbers(value, name)
        if size and not self.robot and value.shape == (size / 3, 3):
            value = np.ravel(value)
        pose = finite(value, name, (size,))
        if not len(pose):
            raise InputError(f"{name} has no coordinates.")
        for part in self.robot.tree.quaternions if self.robot else ():
            pose[part] = direction(pose[part], f"The base's quaternion in {name}", 4)
        return pose

    def surround(self, scene: Scene | None, ends: Array) -> None:
        """Put the body in the scene, near the poses `ends` (N, D)."""
        check_scene(scene)
        if scene is not None and self.body is None:
            raise InputError(
                'A scene needs a body. For one point in space, pass body=bx.Markers(["point"]).'
            )
        if self.robot and not len(self.robot.sphere_radii):
            if scene is not None and scene.shapes:
                raise InputError(
                    f"{self.robot} has no collision geometry, so it cannot avoid a scene."
                )
        elif self.body and (self.robot or scene is not None):
            self.surroundings = Surroundings(self.body, scene or EMPTY_SCENE, ends)
            partial = [c for c in self.linear if isinstance(c, Via) and c.span[0] not in self.keys]
            if partial and not self.nonlinear:
                self.nonlinear = self.constraint_set(partial)

    def replace_key(self, moment: float, pose: Array) -> None:
        """Put an equivalent pose in the place of a whole via pose."""
        old, self.keys[moment] = self.keys[moment], pose
        self.linear = [
            replace(via, values=pose)
            if isinstance(via, Via)
            and via.span == (moment, moment)
            and np.array_equal(via.values, old)
            else via
            for via in self.linear
        ]

    def _fitted(self, model: Model, link: str | None) -> Model | HandModel:
        """The model in the body's coordinates."""
        if link is not None:
            from brachis.planning.teaching import HandModel

            if self.robot is None:
                raise InputError(f"To guide the link {link!r}, pass its robot as body=.")
            return HandModel(model, self.robot, link, self.deadline)
        names = self.body.names if self.body else model.names
        # Names that the two do not share at all say nothing about their order.
        if len(names) != len(model.names) or (
            names != model.names and set(names) & set(model.names)
        ):
            raise InputError(
                f"The model's coordinates ({textwrap.shorten(', '.join(model.names), 200)}) are "
                f"not those of {self.body}, in its order. "
                "Read its recordings with body=; or, if it is of a hand, name that with link=."
            )
        return model

    def constraint_set(self, constraints: Sequence[Constraint]) -> ConstraintSet:
        return ConstraintSet(constraints, self.body, self.names, self.start, self.limits)

    def _sort_constraints(self) -> None:
        others: list[Constraint] = []
        for constraint in self.constraints:
            if not isinstance(constraint, Constraint):
                raise InputError(
                    f"{constraint!r} is not a constraint, such as bx.Via or bx.Upright."
                )
            if isinstance(constraint, Legged):
                continue
            if isinstance(constraint, Prescribed | Linear):
                self.linear.append(constraint)
            first, last = constraint.span
            if isinstance(constraint, Via) and first == last and constraint.coordinates is None:
                if 0 < first < 1:
                    self.keys[first] = constraint.select(self.names)[1]
            elif isinstance(constraint, Via) or constraint not in self.linear:
                others.append(constraint)
        if not all(isinstance(constraint, Via) for constraint in others):
            self.nonlinear = self.constraint_set(others)
        if self.robot:
            self._allow_moving_ends()
            self._turn_at_limits()

    def _allow_moving_ends(self) -> None:
        """A robot rests at its ends, apart from the velocities that are asked for there."""
        rates = [c for c in self.linear if isinstance(c, Prescribed) and c.derivative]
        if self.duration is None and any(np.any(rate.values) for rate in rates):
            raise InputError(f"{rates[0].label} is per second, so a robot's plan needs a duration.")
        resting = np.ones((2, len(self.names)), bool)
        for rate in rates:
            for end in (0, 1):
                if isinstance(rate, Velocity) and end in rate.span:
                    resting[end, rate.select(self.names)[0]] = False
        if not resting.all():
            self.at_rest = False
            for end in (0, 1):
                still = np.flatnonzero(resting[end]).tolist()
                self.linear.append(
                    Velocity(np.zeros(len(still)), at=end, coordinates=still, name="rest")
                )

    def _turn_at_limits(self) -> None:
        """A joint that reaches its limit in a via pose has to stop there."""
        for moment, pose in self.keys.items():
            room = np.minimum(pose - self.limits[0], self.limits[1] - pose)
            if stopping := np.flatnonzero(room < AT_LIMIT).tolist():
                name = f"stopping at a joint limit at {moment:g}"
                self.linear.append(
                    Velocity(np.zeros(len(stopping)), at=moment, coordinates=stopping, name=name)
                )

    def held(self) -> tuple[tuple[tuple[float, float], int], ...]:
        """The span and derivative of each linear constraint that binds every coordinate."""
        return tuple(
            (c.span, c.derivative)
            for c in self.linear
            if isinstance(c, Prescribed) and c.coordinates is None
        )

    def _default_steps(self) -> int:
        """A matrix's own count; else, if possible, one that puts a pose on each named moment."""
        for constraint in self.linear:
            if isinstance(constraint, Linear):
                return int(constraint.rows(len(self.names))[0].shape[1])
        moments = {moment for constraint in self.constraints for moment in constraint.span}
        for steps in range(DEFAULT_STEPS, 2 * DEFAULT_STEPS + 2):
            if all(round(moment * (steps - 1), 9) % 1 == 0 for moment in moments):
                return steps
        return DEFAULT_STEPS
