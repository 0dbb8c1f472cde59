"""Leading a measured start back onto constraints that it only just misses."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from brachis.errors import warn
from brachis.planning.problem import Problem
from brachis.terms.constraint import Constraint
from brachis.terms.function import Function
from brachis.terms.links import LinkConstraint
from brachis.terms.manifold import ConstraintSet

MOST_OFF = 0.01  # radians or metres, in any joint; tracking errors are a few thousandths
LEAD_IN = 0.25  # of the duration
LEEWAY, DRIFT = 1.2, 5e-3  # the miss may first grow by this factor, and if it is moving, by this


def led_back(problem: Problem) -> Problem | None:
    """The problem with its constraints loosened at first; or None if the start is too far off."""
    body, start, moving = problem.body, problem.start[None], problem.context[0] is not None
    held = [
        c
        for c in problem.constraints
        if isinstance(c, LinkConstraint | Function) and c.span[0] == 0 < c.span[1]
    ]
    if not (held and body.rate_limits):
        return None
    onto = start.copy()
    if not ConstraintSet(held, body, start[0]).project(onto, 0.0)[0]:
        return None
    if np.abs(onto - start).max() > MOST_OFF:
        return None
    loosened: list[Constraint] = [c for c in problem.constraints if c not in held]
    for one in held:
        miss = ConstraintSet([one], body, start[0]).violations(start, np.zeros(1))[0][0]
        back, last = LEAD_IN * one.span[1], one.span[1]
        room = one.tolerance + LEEWAY * miss + DRIFT * moving
        loosened += [
            replace(one, during=(0.0, back), tolerance=room, name=one.label),
            replace(one, during=(back, last), name=one.label),
        ]
        if miss > 1e-4 and not moving:
            warn(f"The start misses {one.label} by {miss:.2g}. The plan leads back onto it.")
    return problem._replace(lead_in=loosened)
