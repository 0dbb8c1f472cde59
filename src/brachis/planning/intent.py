"""The motion that a plan would be if nothing were in its way."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array
from brachis.planning.request import DEFAULT_STEPS, Request
from brachis.solvers.band import coming_to_rest, easing
from brachis.solvers.conditioner import Conditioner
from brachis.solvers.equations import linear_equations, meet_or_explain
from brachis.spline import resample, spline_curve
from brachis.terms.linear import Velocity
from brachis.terms.links import Pose, Position


class Intent:
    """The prior's mean from the request's start to `goal`: the model's, `shape` or a line.

    Attributes:
        duration: Seconds, if they were given or learned.
        novelty: How far the request lies from the model's data.
    """

    def __init__(self, request: Request, goal: Array, shape: Array | None = None) -> None:
        self.request, self.goal = request, goal
        self.duration, self.novelty = request.duration, None
        self.shape = shape
        self._means: dict[int, Array] = {}
        self._conditioners: dict[int, Conditioner] = {}
        if request.model:
            moments = sorted(request.keys)
            learned = request.model.between(
                np.array([request.start, *(request.keys[moment] for moment in moments), goal]),
                np.array([0, *moments, 1]),
                steps=max(request.steps, DEFAULT_STEPS) if request.robot else request.steps,
                duration=request.duration,
                velocities=(self._velocity(0), self._velocity(1)),
                variation=request.variation,
                pins=self._pins(),
            )
            self.shape, self.duration, self.novelty = (
                learned.positions,
                learned.duration,
                learned.novelty,
            )
            # The model may pass through a key on equivalent angles, or the opposite quaternion.
            self.goal = learned.keys[-1]
            for moment, key in zip(moments, learned.keys[1:], strict=False):
                request.replace_key(moment, key)

    def mean(self, steps: int) -> Array:
        """(steps, D), on the linear constraints. Callers must not change it."""
        if steps not in self._means:
            start = self.request.start
            if self.shape is not None:
                path = self._eased(self.shape, steps)
            else:
                along = easing(steps) if self.request.robot else np.linspace(0, 1, steps)
                path = start + along[:, None] * (self.goal - start)
                path[-1] = self.goal
            self._means[steps] = self.conditioned(path)
        return self._means[steps]

    def fitted(self, guess: Array, steps: int) -> Array:
        """The user's path at `steps` poses, on the ends and the linear constraints."""
        return self.conditioned(self._eased(guess, steps))

    def _eased(self, path: Array, steps: int) -> Array:
        """`path` at `steps` poses between the ends. For a robot, it is slowed to rest at them."""
        path = self._between_ends(path.copy())
        if not self.request.at_rest:
            return resample(path, steps, False)
        return spline_curve(path, False).at(coming_to_rest(steps) * (len(path) - 1))

    def conditioned(self, path: Array) -> Array:
        """`path`, moved in place onto the ends and the linear constraints."""
        self._between_ends(path)
        if linear := self.conditioner(len(path)).linear:
            meet_or_explain(linear, path)
        return path

    def _between_ends(self, path: Array) -> Array:
        ends = np.array([self.request.start, self.goal])
        if (misses := ends - path[:: len(path) - 1]).any():
            path += np.linspace(misses[0], misses[1], len(path))
            path[:: len(path) - 1] = ends
        return path

    def conditioner(self, steps: int) -> Conditioner:
        if steps not in self._conditioners:
            request, linear = self.request, None
            if request.linear or (
                request.nonlinear and request.nonlinear.instants + request.nonlinear.borders
            ):
                linear = linear_equations(
                    request.linear, request.names, steps, self.duration or 1.0, request.at_rest
                )
            self._conditioners[steps] = Conditioner(
                steps, linear, request.nonlinear, request.at_rest
            )
        return self._conditioners[steps]

    def _pins(self) -> list[tuple[str, ArrayLike | None, tuple[float, float]]]:
        """Points that are held in place, which a model reaches for with its limbs."""
        points = self.request.body.point_names if self.request.body else ()
        return [
            (pin.link, pin.position, pin.span)
            for pin in self.request.constraints
            if isinstance(pin, Position | Pose) and pin.link in points
            if pin.relative_to is None and not np.any(pin.offset) and not pin.tolerance
        ]

    def _velocity(self, end: int) -> Array | None:
        for constraint in self.request.linear:
            if (
                isinstance(constraint, Velocity)
                and constraint.at == end
                and constraint.coordinates is None
            ):
                return constraint.select(self.request.names)[1]
        return None
