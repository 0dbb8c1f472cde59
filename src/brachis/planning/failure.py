"""Saying what stood in the way when time ran out."""

from __future__ import annotations

from brachis.arrays import Array
from brachis.errors import PlanningError
from brachis.planning.intent import Intent
from brachis.planning.verification import Flaw, broken_constraint
from brachis.spline import spline_slopes
from brachis.terms.objective import penetration_cost
from brachis.trajectory import Trajectory


def out_of_time(intent: Intent, poses: Array, flaw: Flaw | None) -> PlanningError:
    """The error for the best attempt `poses` (T, D), whose flaw may not be known yet."""
    request, surroundings = intent.request, intent.request.surroundings
    if flaw is None and request.nonlinear:
        flaw = broken_constraint(request.nonlinear, poses, spline_slopes(poses, request.at_rest))
    moment, constraint, joint = flaw or Flaw(0.5)
    attempt = Trajectory(poses, (len(poses) - 1) / (intent.duration or 1), body=request.body)
    trouble, link, obstacle = "could not be proven safe", None, None
    if constraint or joint:
        trouble = f"breaks {constraint or f'the limits of {joint}'}"
    elif surroundings:
        depths = penetration_cost(surroundings, 0.0)(poses[None])[0]
        moment = int(depths.argmax()) / (len(poses) - 1) if depths.any() else moment
        if contact := surroundings.contact(attempt.at(moment * attempt.duration)):
            link, obstacle, _ = contact
            trouble = f"has {link} touching {obstacle}"
    return PlanningError(
        f"No plan was found in {request.deadline.seconds:g} s. "
        f"The best attempt {trouble} at {moment:.2f} of its duration.",
        link=link,
        obstacle=obstacle,
        joint=joint,
        constraint=constraint,
        time=moment,
        attempt=attempt,
    )
