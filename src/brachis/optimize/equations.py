"""From the user's linear constraints to equations on T evenly timed poses."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from brachis.arrays import Array
from brachis.constraints.constraint import Constraint
from brachis.constraints.linear import Linear, Prescribed
from brachis.errors import ConstraintError, Reason
from brachis.optimize.conditioning import Conditioning, Coupled, Separable
from brachis.spline import resample, spline_weights


def linear_equations(
    constraints: Iterable[Constraint],
    names: Sequence[str],
    steps: int,
    duration: float,
    at_rest: bool,
) -> tuple[list[Separable], list[Coupled]]:
    """Equations on the spline through the poses, so that a moment may fall between two steps."""
    separable, coupled = [], []
    last = steps - 1
    for constraint in constraints:
        if isinstance(constraint, Prescribed):
            coordinates, values = constraint.select(names)
            per_second = (last / duration) ** constraint.derivative
            for place in places(constraint.span, last):
                weights = spline_weights(steps, place, constraint.derivative, at_rest) * per_second
                separable.append(
                    Separable(constraint.label, place / last, weights, coordinates, values)
                )
        elif isinstance(constraint, Linear):
            matrix, values = constraint.rows(len(names))
            if matrix.shape[1] != steps:
                matrix = resample(np.eye(steps), matrix.shape[1], at_rest).T @ matrix
            coupled.append(Coupled(constraint.label, matrix, values))
    if at_rest:
        everything = np.arange(len(names))
        for place in (0, last):
            weights = spline_weights(steps, place, 1, at_rest=False)
            separable.append(Separable("rest", place / last, weights, everything, None))
    return separable, coupled


def places(span: tuple[float, float], last: int) -> list[float]:
    """A moment's own place, in steps; or the steps inside an interval."""
    first, final = (round(moment * last, 9) for moment in span)
    inside = range(math.ceil(first), math.floor(final) + 1)
    return [float(step) for step in inside] or [(first + final) / 2]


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
