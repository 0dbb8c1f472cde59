"""A model of how a hand moves, turned into a model of the arm that carries it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.compiled.clock import Deadline
from brachis.errors import InputError
from brachis.kinematics.euler import steady_signs
from brachis.learning.inbetween import Inbetween
from brachis.learning.model import Model
from brachis.solvers.band import band
from brachis.solvers.conditioner import Conditioner
from brachis.solvers.tightening import Tightener
from brachis.spline import resample
from brachis.terms.links import LinkConstraint, Pose, Position
from brachis.terms.manifold import ConstraintSet

KNOTS, STEPS_A_TARGET = 49, 3
# Where the arm cannot follow exactly, it follows within these metres and radians.
TOLERANCES = (0.0, 0.02, 0.1, 0.3)


class HandModel:
    """What `plan` needs of a model, in joint space, from one of a link's position or pose.

    The model's coordinates are x, y, z in metres in the robot's root frame, and then, if there
    are seven, a quaternion in the order x, y, z, w.
    """

    def __init__(self, model: Model, robot: Robot, link: str, deadline: Deadline) -> None:
        if len(model.names) not in (3, 7):
            raise InputError(
                f"To guide {link}, a model needs a position (3 coordinates) or a position and a "
                f"quaternion_xyzw (7). This one has {len(model.names)}."
            )
        self.model, self.body, self.names = model, robot, robot.names
        self._link, self._index, self._deadline = link, robot.tree.index(link), deadline

    def between(
        self, keys: Array, at: Array, *, steps: int, velocities: Any, **options: Any
    ) -> Inbetween:
        """The joint motion nearest to straight lines through `keys` that traces the learned one."""
        learned = self.model.between(self._hand(keys), at, steps=KNOTS, **options)
        moments = np.linspace(0, 1, KNOTS)
        straight = np.column_stack([np.interp(moments, at, column) for column in keys.T])
        limits = self.body.lower.copy(), self.body.upper.copy()
        for tolerance in TOLERANCES:
            targets = [
                self._target(learned.positions[step], moments[step], tolerance)
                for step in range(1, KNOTS - 1)
                if step % STEPS_A_TARGET == 0 or step in (1, KNOTS - 2)
            ]
            tracing = ConstraintSet(targets, self.body, self.names, keys[0], limits)
            tightener = Tightener(
                straight,
                band(KNOTS, tuple(((m, m), 0) for m in at[1:-1])),
                limits,
                None,
                Conditioner(KNOTS, None, tracing, False),
                mobility=np.ones(len(self.names)),
                caution=1.0,
            )
            path = straight.copy()
            if tightener.tighten(path, self._deadline):
                break
        return replace(learned, positions=resample(path, steps, False), keys=keys)

    def step_costs(self, paths: Array) -> Array:
        return self.model.step_costs(self._hand(paths))

    def _hand(self, poses: Array) -> Array:
        """Joint values (..., T, D) to the model's coordinates, with no jumps of sign along T."""
        frames = self.body.tree.frames(poses)[..., self._index, :, :]
        if len(self.model.names) == 3:
            return frames[..., :3, 3]
        turns = Rotation.from_matrix(frames[..., :3, :3].reshape(-1, 3, 3)).as_quat()
        turns = turns.reshape(*frames.shape[:-2], 4)
        turns *= steady_signs(turns)
        return np.concatenate([frames[..., :3, 3], turns], axis=-1)

    def _target(self, hand: Array, moment: float, tolerance: float) -> LinkConstraint:
        if len(hand) == 3:
            return Position(self._link, hand, at=moment, tolerance=tolerance)
        return Pose(self._link, hand[:3], hand[3:], at=moment, tolerance=tolerance)
