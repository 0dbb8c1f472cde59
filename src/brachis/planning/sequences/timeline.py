"""A sequence's timed parts, put one after another as a trajectory with its events."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.bodies.carried import Carried
from brachis.curve import DWELL, Curve, joined
from brachis.planning.problem import Problem
from brachis.planning.result import Plan
from brachis.planning.sequences.cell import Cell
from brachis.planning.sequences.choices import Leg
from brachis.planning.sequences.moves import Grasp, Release
from brachis.solvers.edges import lengths_along
from brachis.spline import even_moments
from brachis.terms.curve_states import states_at
from brachis.trajectory import Trajectory


class Timeline:
    """The `parts` in turn. As each is added, the motion comes to `pose` at the time `now`."""

    def __init__(self, problem: Problem, cell: Cell, parts: list[Curve | Leg]) -> None:
        self.problem, self.cell, self.pose, self.now = problem, cell, problem.start, 0.0
        self.curves, self.pauses, self.times = list[Curve](), [0.0], [np.zeros(1)]
        self.events: dict[str, list[float]] = {}
        self.carried = [_taken(cell, str(held.shape.name), self.pose, 0.0) for held in cell.held]
        for part in parts:
            self._add(part)

    def _add(self, part: Curve | Leg) -> None:
        if isinstance(part, Curve):
            self._move(part, self.problem.steps)
        elif part.curve:
            self._move(part.curve, max(self.problem.steps, 2 * len(part.curve.knots)))
            for word, time in zip(("begins", "ends"), self.times[-1][[0, -1]], strict=True):
                self.events.setdefault(f"tool path {word}", []).append(time)
        else:
            self._act(part)

    def plan(self, even: bool) -> Plan:
        """With evenly timed poses; or else with each part's own, and one at each event."""
        if self.curves:
            whole, now = joined(self.curves, self.pauses), self.now
        else:
            now, poses = max(self.now, DWELL), np.array([self.pose, self.pose])
            whole = Curve(np.array([0, now]), poses, np.zeros(poses.shape))
        times = np.concatenate([*self.times, *self.events.values(), [now]])
        times = even_moments(self.problem.steps) * now if even else np.unique(times)
        times = times[np.diff(times, append=np.inf) > 1e-9]
        poses = states_at(whole, times)[0]
        poses[0], poses[-1] = self.problem.start, self.pose
        motion = Trajectory(poses, times=times, body=self.cell.bare, curve=whole)
        motion.events = {name: np.array(each) for name, each in self.events.items()}
        motion.carried, motion.paced = tuple(map(self._at_the_end, self.carried)), True
        return Plan(motion, float(lengths_along(poses)[-1]))

    def _move(self, curve: Curve, steps: int) -> None:
        self._pause(DWELL if self.curves and not self.pauses[-1] else 0.0)
        self.times.append(self.now + even_moments(steps) * curve.duration)
        self.curves.append(curve)
        self.pauses.append(0.0)
        self.now, self.pose = self.times[-1][-1], curve.values[-1]

    def _act(self, leg: Leg) -> None:
        step, self.cell, carried = leg.step, leg.cell, self.carried
        self.events.setdefault(step.label, []).append(self.now)
        if isinstance(step, Grasp):
            carried.append(_taken(leg.cell, step.name, self.pose, self.now))
        elif isinstance(step, Release):
            at = max(k for k, one in enumerate(carried) if one.shape.name == step.name)
            carried[at] = carried[at]._replace(
                released=self.now, put=leg.cell.obstacle(step.name).frame
            )
        self._pause(max(getattr(step, "seconds", 0.0), DWELL))

    def _pause(self, seconds: float) -> None:
        self.pauses[-1] += seconds
        self.now += seconds

    def _at_the_end(self, one: Carried) -> Carried:
        if one.released < np.inf:
            return one
        return one._replace(put=self.cell.frame_of(one.link, self.pose) @ one.grip)


def _taken(cell: Cell, name: str, pose: Array, time: float) -> Carried:
    held = cell.in_hand(name)
    frame = cell.frame_of(held.link, pose) @ held.grip
    return Carried(
        held.shape.at(frame), held.link, time, np.inf, held.grip, frame, held.touching, held.mass
    )
