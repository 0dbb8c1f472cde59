"""One tool path to follow: what every stage needs, and how a stage says that it cannot go on."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.collision.checker import CollisionChecker
from brachis.errors import PlanningError, Reason
from brachis.planning.problem import Run
from brachis.planning.tool.polyline import Polyline
from brachis.planning.tool.tool import Tool
from brachis.terms.constraint import Constraint
from brachis.terms.manifold import ConstraintSet
from brachis.terms.motion_limits import Limits
from brachis.terms.term import Violation


class Stuck(Exception):
    """An attempt fails at a `place` on the polyline.

    Attributes:
        speed: At which it would not, if only the limits on rates stand in its way.
        is_certain: No pose at all will do there.
        is_repeatable: No search had a part in it, so at that speed the arm would go the same way.
    """

    def __init__(
        self, place: float, found: Violation, reason: Reason = Reason.UNREACHABLE, speed: float = 0
    ) -> None:
        self.place, self.found, self.reason, self.speed = place, found, reason, speed
        self.is_certain = self.is_repeatable = False


class Job(NamedTuple):
    """Its moments are places on the polyline, as shares of the whole.

    Attributes:
        others: The constraints on poses that must hold besides.
        spacing: Between the places at which the arm's posture is chosen.
    """

    robot: Robot
    tool: Tool
    line: Polyline
    others: list[Constraint]
    ranges: tuple[Array, Array]
    checker: CollisionChecker | None
    limits: Limits
    spacing: float
    run: Run

    def held_at(self, moments: Array, states: Array) -> ConstraintSet:
        return self.tool.held_at(moments, states, self.others, self.ranges, self.run.deadline)

    def error(self, stuck: Stuck) -> PlanningError:
        line, found = self.line, stuck.found
        share = np.interp(stuck.place, line.places, line.metres) / (line.metres[-1] or np.inf)
        found = replace(found, time=float(share), moments=(), coarse=False)
        found = replace(found, constraint=found.constraint or line.label)
        message = f"{line.label} cannot be followed {line.where(stuck.place)}: {found.message}."
        if stuck.speed > self.tool.goal.speed / 1000:
            unit = 10.0 ** (np.floor(np.log10(stuck.speed)) - 1)
            message += f" Try a speed of {np.floor(stuck.speed / unit) * unit:g} m/s."
        elif not stuck.is_certain:
            message += " Another start pose for the same point may serve: see bx.ik."
        return found.error(message, stuck.reason)


def moved(constraint: Constraint, old: Array, new: Array) -> Constraint:
    """With its moments carried from one rising scale to another."""
    if constraint.span == (0, 1):
        return constraint
    first, last = np.interp(constraint.span, old, new).clip(0, 1).tolist()
    when: Any = {"at": first} if constraint.at is not None else {"during": (first, last)}
    return replace(constraint, name=constraint.label, **when)
