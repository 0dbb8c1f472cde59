"""The last word on a path: nothing becomes a plan without passing here."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import kernel
from brachis.curve import Curve
from brachis.planning.intent import Intent
from brachis.planning.limits import keep_inside
from brachis.spline import spline_slopes
from brachis.terms.linear import Prescribed
from brachis.terms.manifold import ConstraintSet
from brachis.terms.projection import worst_violation

# Half of what is promised anywhere on the curve, which leaves room for what lies between probes.
CURVE_TOLERANCE = 5e-4
EXACT = 1e-9
PROBES_A_STEP, PROBE_SPACING = 3, 0.03
PROBES_OF_A_FUNCTION, MOST_PROBES = 1000, 20_000  # a user's function may have any scale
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
    """Put `poses` (T, D) exactly on their constraints, in place, and check their curve."""
    request, last = intent.request, len(poses) - 1
    conditioner = intent.conditioner(len(poses))
    floating = request.robot if request.robot and request.robot.tree.quaternions else None
    for _ in range(3 if floating else 1):
        arrived = conditioner.meet(poses)
        if floating:
            poses[1:-1] = floating.normalised(poses[1:-1])
    slopes = spline_slopes(poses, request.at_rest)
    if not np.isfinite(slopes).all():
        return Flaw(0.5, "finite values")

    tolerance = CURVE_TOLERANCE if request.nonlinear or floating else EXACT
    if request.robot:
        outside, step, joint = keep_inside(poses, slopes, *request.limits)
        if outside > MOST_CLIPPED or (outside and _disturbed(intent, poses, slopes, tolerance)):
            return Flaw(step / last, joint=request.names[joint])
    if conditioner.linear:
        for label, moment in conditioner.linear.unmet(poses, tolerance):
            return Flaw(moment or 0.5, label)
    if request.nonlinear:
        tolerance = CURVE_TOLERANCE if arrived else 0.0
        if flaw := broken_constraint(request.nonlinear, poses, slopes, tolerance):
            return flaw
    if request.surroundings:
        place = request.surroundings.first_unproven(poses, slopes, request.deadline)
        if place is not None:
            return Flaw(place / last)
    return Verified(poses, slopes)


def broken_constraint(
    nonlinear: ConstraintSet, poses: Array, slopes: Array, tolerance: float = CURVE_TOLERANCE
) -> Flaw | None:
    """The worst miss of a constraint along a cubic curve, if it reaches `tolerance`."""
    probes = _probes(poses, slopes, PROBES_OF_A_FUNCTION * nonlinear.has_functions)
    moments = np.concatenate([probes, nonlinear.instants, nonlinear.borders])
    amount, block, moment = worst_violation(nonlinear.manifold, poses, slopes, moments)
    return None if amount < tolerance else Flaw(moment, nonlinear.labels[block])


@kernel
def _probes(poses: Array, slopes: Array, fewest: int) -> Array:
    """Moments between the ends, a few to each step and at most PROBE_SPACING apart in the pose."""
    pieces, size = len(poses) - 1, poses.shape[1]
    counts, total = np.empty(pieces, np.int64), 0
    for piece in range(pieces):
        square = 0.0
        for d in range(size):
            rise = poses[piece + 1, d] - poses[piece, d]
            square += max(abs(rise), abs(slopes[piece, d]), abs(slopes[piece + 1, d])) ** 2
        wanted = int(min(np.sqrt(square) / PROBE_SPACING, MOST_PROBES / pieces))
        counts[piece] = max(PROBES_A_STEP, wanted + 1, fewest // pieces)
        total += counts[piece]
    moments, index = np.empty(total), 0
    for piece in range(pieces):
        for probe in range(counts[piece]):
            moments[index], index = (piece + probe / counts[piece]) / pieces, index + 1
    return moments[1:]


def _disturbed(intent: Intent, poses: Array, slopes: Array, tolerance: float) -> bool:
    """Whether the curve, which is no longer quite the spline, misses a prescribed value."""
    last = len(poses) - 1
    curve = Curve(np.arange(last + 1.0), poses, slopes)
    for constraint in intent.request.linear:
        if isinstance(constraint, Prescribed):
            coordinates, values = constraint.select(intent.request.names)
            first, final = constraint.span
            places = np.linspace(first, final, 1 + int(4 * last * (final - first))) * last
            found = curve.at(places, constraint.derivative)
            found *= (last / (intent.duration or 1.0)) ** constraint.derivative
            if (np.abs(found[:, coordinates] - values) > tolerance).any():
                return True
    return False
