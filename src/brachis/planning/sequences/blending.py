"""The free moves between chosen poses, which run on into their neighbours without a stop.

Two legs that blend have the same first and second derivative where they meet, so together they
are one C² path. A line dictates those. Between two free moves they are read off the poses beside.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import TimeUpError
from brachis.errors import PlanningError
from brachis.planning.end_states import continuing
from brachis.planning.problem import Run
from brachis.planning.search import find_path
from brachis.planning.sequences.choices import Leg
from brachis.planning.task import ENDS, NONLINEAR, Task
from brachis.spline import Path
from brachis.terms.manifold import ConstraintSet
from brachis.terms.motion_limits import limits_of

ENTERING = 0.7  # of the speed from which a line could just stop, at which a blend meets it
NUDGE = 0.01  # seconds either side of a pose that is passed, to find the curvature there
TIME_SHARE = 0.25  # of what is left, for one free move


class _Blending(Task):
    """A turn that is spread over more of the move can be taken faster."""

    ramp = 0.25


class Blender:
    """Connects `legs`.

    Attributes:
        blends: For each leg, whether it begins without a stop; and a last False.
        paths: Each leg's, once it is found.
    """

    def __init__(self, legs: Sequence[Leg], run: Run) -> None:
        self.legs, self.run = legs, run
        self.blends = [False, *(_may_blend(*pair) for pair in pairwise(legs)), False]
        self.paths: dict[int, Path] = {}

    def connect(self, tries: int) -> Leg | None:
        """Find all the paths; or return the leg that has none, even with stops at its ends."""
        moving = [at for at, leg in enumerate(self.legs) if leg.problem]
        while missing := [at for at in moving if at not in self.paths]:
            at = min(missing, key=lambda at: self.legs[at].is_free)
            if path := self._path(at, tries):
                self.paths[at] = path
                continue
            if not (self.blends[at] or self.blends[at + 1]) or self.legs[at].line:
                return self.legs[at]
            for border, neighbour in ((at, at - 1), (at + 1, at + 1)):
                if self.blends[border]:
                    self.blends[border] = False
                    self.paths.pop(neighbour, None)
        return None

    def stops(self, at: int) -> tuple[bool, bool]:
        return not self.blends[at], not self.blends[at + 1]

    def _path(self, at: int, tries: int) -> Path | None:
        leg = self.legs[at]
        assert leg.problem
        with suppress(PlanningError, TimeUpError), self.run.deadline.shortened(TIME_SHARE):
            if leg.line:
                path = leg.line.verified(self.stops(at))
                return Path(path.basis, path.points, path.size, _line_seconds(leg, path))
            rates = np.array([self._meeting(at, at - 1), self._meeting(at, at + 1)])
            given = continuing(rates, (self.blends[at], self.blends[at + 1]))
            problem = leg.problem.also(given)._replace(duration=_free_seconds(leg, rates))
            task = self.run.task = (_Blending if given else Task)(problem, self.run)
            return solution.found.path if (solution := find_path(task, tries)) else None
        self.run.deadline.check()
        return None

    def _meeting(self, at: int, other: int) -> Array:
        """The derivatives (2, D) of a free leg where it meets a neighbour."""
        if not self.blends[max(at, other)]:
            return np.zeros((2, len(self.legs[at].end)))
        if self.legs[other].line:
            end = ENDS[1:] if other < at else ENDS[:1]
            return np.array([self.paths[other].at(end, order)[0] for order in (1, 2)])
        return _passing(self.legs[min(at, other)], self.legs[max(at, other)])


def _may_blend(first: Leg, second: Leg) -> bool:
    if not (first.problem and second.problem and (first.is_free or second.is_free)):
        return False
    if first.problem.speed != second.problem.speed or second.problem.lead_in:
        return False
    if first.line or second.line:
        # A line's direction must suit the free move's constraints, as it does if they are its own.
        line, free = (first, second) if first.line else (second, first)
        assert line.line and free.problem
        near = line.line.path.at(np.array([0.98 if first.line else 0.02]))
        held = _held(free, 0 if first.line else 1)
        body, start = free.problem.body, free.problem.start
        return (
            not held
            or ConstraintSet(held, body, start).violations(near, ENDS[:1] + (not first.line))[0][0]
            < 1e-5
        )
    return bool(np.abs(_passing(first, second)[0]).max() > 1e-3)


def _held(leg: Leg, end: int) -> list:
    assert leg.problem
    return [c for c in leg.problem.constraints if isinstance(c, NONLINEAR) and c.span[end] == end]


def _passing(first: Leg, second: Leg) -> Array:
    """(2, D). A joint that turns back at the pose stops there, and the others keep going."""
    assert first.problem and second.problem
    body, pose = first.problem.body, first.end
    top = limits_of(body, first.problem.speed).rates[0]
    ways = np.array([pose - first.problem.start, second.end - pose])
    rates = (
        ways
        / np.array([_free_seconds(leg, np.zeros((2, 2, 1))) for leg in (first, second)])[:, None]
    )
    velocity = np.where(rates[0] * rates[1] > 0, np.sign(rates[0]) * np.abs(rates).min(axis=0), 0)
    room = np.minimum(pose - body.ranges[0], body.ranges[1] - pose)
    poses = pose + NUDGE * np.outer([-1, 1], (velocity * (room > 0.02)).clip(-top, top))
    sets = [
        (ConstraintSet(held, body, leg.problem.start), end)
        for leg, end in ((first, 1), (second, 0))
        if leg.problem and (held := _held(leg, end))
    ]
    for constraints, end in sets * 3:
        constraints.project(poses, float(end))
    return np.array([(poses[1] - poses[0]) / 2, (poses.sum(axis=0) - 2 * pose) / NUDGE]) / NUDGE


def _line_seconds(leg: Leg, path: Path) -> float:
    """A duration that gives the line, where it is fastest, about the speed that it will have."""
    assert leg.problem and leg.line
    top, gain, _ = limits_of(leg.problem.body, leg.problem.speed).rates
    slopes = np.abs(path.at(path.basis.knots, 1)).max(axis=0)
    seconds = max((slopes / top).max(), np.sqrt((slopes / gain).max())) / ENTERING
    share = np.abs(leg.line.path.at(ENDS, 1)).max()
    slowest = (
        leg.line.length * slopes.max() / share / (getattr(leg.step, "tool_speed", None) or np.inf)
    )
    return float(max(seconds, slowest))


def _free_seconds(leg: Leg, rates: Array) -> float:
    """About how long the move will take, with `rates` (2, 2, D) at its ends."""
    assert leg.problem
    top, gain, _ = limits_of(leg.problem.body, leg.problem.speed).rates
    way = np.abs(leg.end - leg.problem.start)
    turning = np.abs(rates[:, 0]).sum(axis=0) / gain
    return float(max((np.maximum(way / top, 2 * np.sqrt(way / gain)) + turning).max(), 1e-2))
