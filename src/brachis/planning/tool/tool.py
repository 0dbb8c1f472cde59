"""The tool's state as one vector: where its tip is, then how it is turned, both in metres."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.compiled.clock import Deadline
from brachis.terms.constraint import Constraint
from brachis.terms.links import Orientation, Position, Upright
from brachis.terms.manifold import ConstraintSet
from brachis.terms.residuals import AXIS, OFFSET
from brachis.terms.tool_path import ToolPath

LEVER = 0.1  # metres that a radian counts for
POSES_AT_ONCE = 4096
POINT, DIRECTION, FRAME = 3, 6, 7  # the lengths of a state


class Tool:
    """A state is a position; then nothing, the axis times `LEVER`, or the quaternion times twice.

    Attributes:
        size: The length of a state.
    """

    def __init__(self, goal: ToolPath, robot: Robot, start: Array) -> None:
        self.goal, self.robot, self.start = goal, robot, start
        turned = goal.quaternion_xyzw is not None
        pointed = goal.toward is not None or (turned and goal.spin)
        self.size = DIRECTION if pointed else FRAME if turned else POINT
        self._link = robot.tree.index(goal.link)
        self._base = None if goal.relative_to is None else robot.tree.index(goal.relative_to)

    def given(self) -> Array:
        """(N, size), the states at the goal's points."""
        goal: Any = self.goal
        if self.size == POINT:
            return goal.positions
        if self.size == FRAME:
            return np.c_[goal.positions, 2 * LEVER * goal.quaternion_xyzw]
        toward = goal.toward
        if toward is None:
            toward = Rotation.from_quat(goal.quaternion_xyzw).apply(goal.axis)
        return np.c_[goal.positions, LEVER * toward]

    def states(self, poses: Array, size: int = 0) -> Array:
        """(N, size) at `poses` (N, D)."""
        states = np.empty((len(poses), size or self.size))
        for first in range(0, len(poses), POSES_AT_ONCE):
            every = self.robot.tree.frames(poses[first : first + POSES_AT_ONCE])
            part, frames = states[first : first + POSES_AT_ONCE], every[:, self._link]
            if self._base is not None:
                frames = np.linalg.solve(every[:, self._base], frames)
            turns = frames[:, :3, :3]
            part[:, :3] = turns @ self.goal.offset + frames[:, :3, 3]
            if part.shape[1] == DIRECTION:
                part[:, 3:] = LEVER * (turns @ self.goal.axis)
            elif part.shape[1] == FRAME:
                part[:, 3:] = 2 * LEVER * Rotation.from_matrix(turns).as_quat()
        return states

    def misses(self, found: Array, wanted: Array) -> Array:
        """(N,) metres between states: the greater of their positions' and their turns' distance."""
        apart = np.linalg.norm(found[:, :3] - wanted[:, :3], axis=1)
        if self.size == POINT:
            return apart
        ours, theirs = _unit(found[:, 3:]), _unit(wanted[:, 3:])
        chords = np.linalg.norm(ours - theirs, axis=1)
        if self.size == FRAME:
            chords = 2 * np.minimum(chords, np.linalg.norm(ours + theirs, axis=1))
        return np.maximum(apart, LEVER * chords)

    def pointing_as_it_starts(self) -> Constraint:
        goal, toward = self.goal, self.states(self.start[None], DIRECTION)[0, 3:]
        return Upright(goal.link, goal.axis, toward, relative_to=goal.relative_to, name=goal.label)

    def held_at(
        self,
        moments: Array,
        states: Array,
        others: Sequence[Constraint],
        ranges: tuple[Array, Array],
        deadline: Deadline,
    ) -> ConstraintSet:
        """The constraints that put the tool in `states` (N, size) at `moments`, and `others`."""
        goal = self.goal
        named: dict[str, Any] = {"relative_to": goal.relative_to, "name": goal.label}
        own: list[Constraint] = [Position(goal.link, offset=goal.offset, **named)]
        own += [Upright(goal.link, goal.axis, **named)] * (self.size == DIRECTION)
        own += [Orientation(goal.link, **named)] * (self.size == FRAME)
        constraints = ConstraintSet([*own, *others], self.robot, self.start, ranges, deadline)
        targets = np.zeros((len(moments), len(own), 4, 4)) + np.eye(4)
        for index, kind in enumerate(constraints.manifold.blocks["kind"][: len(own)]):
            if kind == OFFSET:
                targets[:, index, :3, 3] = states[:, :3]
            elif kind == AXIS:
                z = _unit(states[:, 3:])
                x = _unit(np.cross(z, np.eye(3)[np.abs(z).argmin(axis=1)]))
                targets[:, index, :3, :3] = np.stack([x, np.cross(z, x), z], axis=2)
            else:
                targets[:, index, :3, :3] = Rotation.from_quat(states[:, 3:]).as_matrix()
        constraints.spread(moments, targets)
        return constraints


def _unit(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)
