"""Whether a motion keeps to the user's constraints."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from brachis.planning.checks.collisions import NEVER
from brachis.planning.checks.motion import Motion
from brachis.planning.ends import END_TOLERANCE
from brachis.planning.task import ENDS, NONLINEAR, PROJECTED
from brachis.spline import even_moments
from brachis.terms.constraint import Constraint
from brachis.terms.linear import Linear, Prescribed
from brachis.terms.manifold import ConstraintSet
from brachis.terms.poses import PoseConstraints
from brachis.terms.term import Violation

PROMISED = PROJECTED._replace(probes=2, tolerance=1e-3)
# Shares of a coordinate's peak by which a rate may be off: on a curve, and as rows suggest it.
RATE_TOLERANCES = 1e-3, 0.05


def constraint_violations(motion: Motion, constraints: Sequence[Constraint]) -> Iterator[Violation]:
    """The worst for each constraint that is broken."""
    yield from link_violations(motion, [c for c in constraints if isinstance(c, NONLINEAR)])
    for constraint in constraints:
        if isinstance(constraint, Prescribed):
            found = _prescribed(motion, constraint, by_place=False)
            if found and motion.clock and not constraint.derivative:
                found = _prescribed(motion, constraint, by_place=True) and found
            yield from filter(None, [found])
        elif isinstance(constraint, Linear):
            matrix, values = constraint.rows(motion.path.size)
            poses = motion.timed.at(even_moments(matrix.shape[1]))
            misses = np.abs(np.tensordot(matrix, poses, 2) - values)
            if (misses > END_TOLERANCE * np.abs(matrix).max(axis=(1, 2))).any():
                yield _missed(constraint, motion.first, misses.max())
        elif (term := constraint.term(motion.body, motion.path.duration)) and (
            found := term.check(motion.timed)
        ):
            yield motion.in_seconds(found, motion.timed)


def link_violations(motion: Motion, constraints: Sequence[Constraint]) -> Iterator[Violation]:
    """Retiming keeps a constraint's place on the path, and not its time, so either will do."""
    for constraint in constraints:
        manifold = ConstraintSet([constraint], motion.body, motion.take.positions[0])
        term = PoseConstraints(manifold, ENDS, PROMISED, NEVER)
        path, found = motion.path, term.check(motion.path)
        if found and motion.clock and constraint.span != (0, 1):
            path, found = motion.timed, term.check(motion.timed)
        if found:
            yield _missed(constraint, motion.seconds_at(found.time, path), found.amount)


def _prescribed(motion: Motion, constraint: Prescribed, by_place: bool) -> Violation | None:
    body, order, path = (
        motion.body,
        constraint.derivative,
        motion.path if by_place else motion.timed,
    )
    columns, values = constraint.select(body.names)
    every = np.unique(path.basis.moments(2))
    moments = np.unique(every.clip(*constraint.span))
    allowed = np.full(len(columns), END_TOLERANCE)
    if order:
        rates = [
            motion.smooth.at(motion.first + m * path.duration, order) for m in (moments, every)
        ]
        allowed += RATE_TOLERANCES[not motion.curve] * np.abs(rates[1][:, columns]).max(axis=0)
        states = rates[0]
    else:
        states = body.normalised(path.at(moments))
        wanted = states.copy()
        wanted[:, columns] = values
        states = body.equivalents(states, wanted)
    misses = np.abs(states[:, columns] - values)
    if (misses <= allowed).all():
        return None
    worst = (misses - allowed).max(axis=1).argmax()
    return _missed(constraint, motion.seconds_at(moments[worst], path), misses[worst].max())


def _missed(constraint: Constraint, time: float, amount: float) -> Violation:
    label, link = constraint.label, getattr(constraint, "link", None)
    message = f"{label} is missed by {amount:.3g}"
    return Violation(message, time, float(amount), link, constraint=label)
