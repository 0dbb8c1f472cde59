"""The last word on a path: nothing becomes a plan without passing here."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import lean
from brachis.constraints.projection import worst_violation
from brachis.planning.intent import Intent
from brachis.spline import cubic_terms, spline_slopes

# Half of what is promised anywhere on the curve, which leaves room for what lies between probes.
CURVE_TOLERANCE = 5e-4
PROBES_A_STEP = 3
# A robot's curve is made to stay inside its limits, by a change no larger than this.
MOST_CLIPPED = 5e-3


class Verified(NamedTuple):
    """Evenly timed poses (T, D) and their slopes a step, whose cubic curve passed every check."""

    poses: Array
    slopes: Array


class Flaw(NamedTuple):
    """Why a path failed, and at what fraction of its duration. With no culprit, it collides."""

    moment: float
    constraint: str | None = None
    joint: str | None = None


def verify(intent: Intent, poses: Array) -> Verified | Flaw:
    """Put `poses` (T, D) exactly on their constraints, in place, and check the curve through them."""
    request, last = intent.request, len(poses) - 1
    conditioner = intent.conditioner(len(poses))
    arrived = conditioner.meet(poses)
    if request.robot and request.robot.tree.quaternions:
        poses[1:-1] = request.robot.normalised(poses[1:-1])
    slopes = spline_slopes(poses, request.at_rest)
    if not np.isfinite(slopes).all():
        return Flaw(0.5, "finite values")

    if request.robot:
        clipped, step, joint = _keep_inside(poses, slopes, *request.limits)
        # Equations that were met on the spline must not be disturbed.
        if clipped > (1e-9 if request.linear else MOST_CLIPPED):
            return Flaw(step / last, joint=request.names[joint])
    if conditioner.linear:
        for label, moment in conditioner.linear.unmet(
            poses, CURVE_TOLERANCE if request.nonlinear else 1e-9
        ):
            return Flaw(moment or 0.5, label)
    if nonlinear := request.nonlinear:
        probes = np.arange(1, PROBES_A_STEP * last) / (PROBES_A_STEP * last)
        moments = np.concatenate([probes, nonlinear.instants, nonlinear.borders])
        amount, block, moment = worst_violation(nonlinear.manifold, poses, slopes, moments)
        if not (arrived and amount <= CURVE_TOLERANCE):
            return Flaw(moment, nonlinear.labels[block])
    if request.surroundings:
        place = request.surroundings.first_unproven(poses, slopes, request.deadline)
        if place is not None:
            return Flaw(place / last)
    return Verified(poses, slopes)


@lean
def _keep_inside(poses: Array, slopes: Array, lower: Array, upper: Array) -> tuple[float, int, int]:
    """Flatten slopes until each piece's Bézier points, and so the piece, are inside the limits.

    Returns the largest change, with its step and coordinate. A pose outside counts as infinite.
    """
    worst = (0.0, 0, 0)
    for step in range(len(poses)):
        for d in range(len(lower)):
            below, above = poses[step, d] - lower[d], upper[d] - poses[step, d]
            if min(below, above) < -1e-9:
                return np.inf, step, d
            room = 3 * max(min(below, above), 0.0)
            if abs(slopes[step, d]) - room > worst[0]:
                worst = (abs(slopes[step, d]) - room, step, d)
            slopes[step, d] = min(max(slopes[step, d], -room), room)
    return worst


@lean
def shortest_step(
    poses: Array, slopes: Array, velocities: Array, accelerations: Array
) -> tuple[float, int]:
    """The fewest seconds a step that keep the curve within these limits, and the joint that binds."""
    shortest = (0.0, 0)
    for d in range(poses.shape[1]):
        speed = bend = 0.0
        for piece in range(len(poses) - 1):
            _, slope, square, cubic = cubic_terms(poses, slopes, piece, d)
            speed = max(speed, abs(slope), abs(slopes[piece + 1, d]))
            bend = max(bend, abs(2 * square), abs(2 * square + 6 * cubic))
            if square * (square + 3 * cubic) < 0:  # the speed peaks inside the piece
                speed = max(speed, abs(slope - square * square / (3 * cubic)))
        needed = max(speed / velocities[d], np.sqrt(bend / accelerations[d]))
        if needed > shortest[0]:
            shortest = (needed, d)
    return shortest
