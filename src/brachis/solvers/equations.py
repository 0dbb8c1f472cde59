"""From the user's linear constraints to equations on T evenly timed poses."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from brachis.arrays import Array
from brachis.errors import ConstraintError, Reason
from brachis.solvers.conditioning import Bend, Conditioning, Coupled, Separable
from brachis.spline import resample, spline_weights
from brachis.terms.constraint import Constraint
from brachis.terms.linear import Linear, Prescribed


def linear_equations(
    constraints: Iterable[Constraint],
    names: Sequence[str],
    steps: int,
    duration: float,
    at_rest: bool,
) -> Conditioning:
    """Equations on the spline through the poses, so that a moment may fall between two steps."""
    separable, coupled, bends = [], [], []
    last, resting = steps - 1, np.full((2, len(names)), at_rest)
    for constraint in constraints:
        if isinstance(constraint, Prescribed):
            (first, final), label = constraint.span, constraint.label
            coordinates, values = constraint.select(names)
            for place, weights, share in prescribed_rows(
                constraint.span, constraint.derivative, steps, at_rest
            ):
                per_second = (last / duration) ** constraint.derivative
                separable.append(
                    Separable(
                        label, place / last, weights * per_second, coordinates, share * values
                    )
                )
            if first < final:
                begin, end = covering_steps(constraint.span, steps)
                bend = values * (duration / last) ** 2 * (constraint.derivative == 2)
                bends.append(Bend(label, slice(begin + 1, end), coordinates, bend))
                resting[:, coordinates] &= [[begin > 0], [end < last]]
        elif isinstance(constraint, Linear):
            matrix, values = constraint.rows(len(names))
            if matrix.shape[1] != steps:
                matrix = resample(np.eye(steps), matrix.shape[1], at_rest).T @ matrix
            coupled.append(Coupled(constraint.label, matrix, values))
    for end in (0, 1) if at_rest else ():
        weights = spline_weights(steps, end * last, 1, at_rest=False)
        separable.append(Separable("rest", end, weights, np.flatnonzero(resting[end]), None))
    return Conditioning(len(names), separable, coupled, bends)


def covering_steps(span: tuple[float, float], steps: int) -> tuple[int, int]:
    """The last step not after an interval's beginning, and the first not before its end."""
    first, final = (round(moment * (steps - 1), 9) for moment in span)
    return math.floor(first), math.ceil(final)


def prescribed_rows(
    span: tuple[float, float], derivative: int, steps: int, at_rest: bool
) -> list[tuple[float, Array, float]]:
    """Places and weights (T,) that equal the prescribed value, or zero times it.

    Over an interval, these rows at its borders and fixed second differences between them make the
    spline there exactly a constant, a line or a parabola.
    """
    if span[0] == span[1]:
        place = round(span[0] * (steps - 1), 9)
        return [(place, spline_weights(steps, place, derivative, at_rest), 1.0)]
    borders = covering_steps(span, steps)
    orders = [(derivative, 1.0), (derivative + 1, 0.0)] if derivative < 2 else [(2, 1.0)]
    return [
        (place, spline_weights(steps, place, order, at_rest), share)
        for place in borders
        for order, share in orders
    ]


def meet_or_explain(conditioning: Conditioning, path: Array) -> None:
    """Condition `path` in place, or raise an error that names the constraints that cannot hold."""
    conditioning.meet(path)
    failed = conditioning.unmet(path)
    if not failed:
        return
    labels = list(dict.fromkeys(label for label, _ in failed))
    label, moment = failed[0]
    reason, rival = Reason.CONSTRAINTS_CONFLICT, "the ends or another constraint"
    if len(failed) == 1 and moment == 0:
        reason, rival = Reason.START_BREAKS_CONSTRAINT, "the start"
    elif len(failed) == 1 and moment == 1:
        reason, rival = Reason.GOAL_BREAKS_CONSTRAINT, "the goal"
    message = f"{label} contradicts {rival}."
    if len(failed) > 1:
        message = (
            f"These constraints contradict each other, or need more steps: {', '.join(labels)}."
        )
    raise ConstraintError(message, reason, constraint=label, time=moment)
