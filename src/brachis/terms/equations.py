"""The ends and the linear constraints, as equations. The prior is conditioned on them exactly."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.clock import Deadline
from brachis.compiled.jit import kernel
from brachis.errors import ConstraintError, PlanningError, Reason, listing
from brachis.spline import Basis, Path, even_moments, weights_at, write_state
from brachis.terms.constraint import Constraint
from brachis.terms.linear import Linear, Prescribed
from brachis.terms.term import Term, Violation

EXACT, ROUNDING = 1e-9, 1e-13
START, GOAL, REST = "the start", "the goal", "rest at the ends"
MOST_LABELS = 6


class Condition(NamedTuple):
    """From moment `first` to `last`, a derivative by seconds has `values` (D,), unless NaN."""

    label: str
    first: float
    last: float
    order: int
    values: Array

    @property
    def is_key(self) -> bool:
        """Whether it fixes the whole pose."""
        return self.order == 0 and not np.isnan(self.values).any()


class Table(NamedTuple):
    """Conditions at M single moments: `values` (M, D) are by the moment, and NaN where free."""

    moments: Array
    orders: Array
    values: Array
    owners: Array


class Dense(NamedTuple):
    """matrix (m, T, D) · poses = values (m,), for T evenly timed poses."""

    label: str
    matrix: Array
    values: Array


def conditions_of(
    constraints: Iterable[Constraint], names: Sequence[str], deadline: Deadline | None = None
) -> tuple[list[Condition], list[Dense]]:
    """The linear ones among `constraints`."""
    conditions, dense = [], []
    for constraint in constraints:
        if deadline:
            deadline.check()
        if isinstance(constraint, Prescribed):
            values, (coordinates, given) = np.full(len(names), np.nan), constraint.select(names)
            values[coordinates] = given
            order = constraint.derivative
            conditions.append(Condition(constraint.label, *constraint.span, order, values))
        elif isinstance(constraint, Linear):
            dense.append(Dense(constraint.label, *constraint.rows(len(names))))
    return conditions, dense


def end_conditions(
    start: Array, goal: Array, rests: bool, given: Sequence[Condition] = ()
) -> list[Condition]:
    """The two poses; and if the body `rests`, no velocity there but what is `given`.

    A coordinate that is at rest does not accelerate either, unless that is given.
    """
    conditions = [Condition(START, 0.0, 0.0, 0, start), Condition(GOAL, 1.0, 1.0, 0, goal)]
    for end in (0.0, 1.0) if rests else ():
        still = np.zeros((2, len(start)))
        for other in given:
            if other.order and end in (other.first, other.last):
                still[other.order - 1, ~np.isnan(other.values)] = np.nan
                still[1, np.abs(other.values) > 0] = np.nan
        conditions += [Condition(REST, end, end, order, still[order - 1]) for order in (1, 2)]
    return conditions


def key_poses(conditions: Sequence[Condition]) -> dict[float, Array]:
    """The whole poses that they fix, by moment and in order. A hold gives two."""
    keys = {m: c.values for c in conditions if c.is_key for m in (c.first, c.last)}
    return {moment: keys[moment] for moment in sorted(keys)}


def stops_at_limits(conditions: Sequence[Condition], lower: Array, upper: Array) -> list[Condition]:
    """A coordinate that a via puts on its limit stops there, and stays if the next via does too."""
    vias = sorted(
        (c for c in conditions if c.order == 0 and 0 < c.first < 1), key=lambda c: c.first
    )
    on = [np.minimum(c.values - lower, upper - c.values) <= EXACT for c in vias]
    found = [
        Condition(
            f"stopping on a limit at {c.first:g}",
            c.first,
            c.first,
            order,
            np.where(at, 0.0, np.nan),
        )
        for c, at in zip(vias, on, strict=True)
        for order in (1, 2)
        if at.any()
    ]
    for (a, b), (first, second) in zip(pairwise(vias), pairwise(on), strict=True):
        if (both := first & second & (a.values == b.values)).any() and a.last < b.first:
            values = np.where(both, a.values, np.nan)
            found.append(
                Condition(f"staying on a limit from {a.last:g}", a.last, b.first, 0, values)
            )
    return found


class Equations(Term):
    """`conditions` begin with the ends'. It has no rows, as the prior never breaks it."""

    def __init__(
        self, conditions: Sequence[Condition], dense: Sequence[Dense], basis: Basis, duration: float
    ) -> None:
        self.conditions, self.dense = conditions, dense
        _, firsts, lasts, orders, values = zip(*conditions, strict=True)
        table = Table(np.array(firsts), np.array(orders), np.array(values), np.arange(len(firsts)))
        if firsts != lasts:  # four moments fix a cubic piece
            fine = basis.moments(3)
            sites = [
                np.unique(fine.clip(*span)) if span[0] < span[1] else span[:1]
                for span in zip(firsts, lasts, strict=True)
            ]
            owners = np.repeat(table.owners, list(map(len, sites)))
            table = Table(np.concatenate(sites), table.orders[owners], table.values[owners], owners)
        if duration != 1:
            table.values[...] *= (duration**table.orders)[:, None]
        self.table = table
        self.matrices = [
            basis.rows(even_moments(each.matrix.shape[1])).transposed_times(
                each.matrix, basis.count
            )
            for each in dense
        ]

    def with_ends(self, path: Path) -> Path:
        """`path`, beginning and ending on its poses bit for bit."""
        points = path.points.copy()
        for label, moment, _, _, pose in self.conditions[:2]:
            if label in (START, GOAL):
                points[-int(moment), : len(pose)] = pose
        return path.with_points(points)

    def residuals(self, path: Path) -> tuple[Array, Array]:
        """What `path` lacks (M, D) at each row of the table; and the part (M,) beyond rounding."""
        return _residuals(path.basis.pieces, path.points, *self.table[:3], path.duration)

    def dense_residuals(self, path: Path) -> list[Array]:
        points = path.points[:, : path.size]
        pairs = zip(self.dense, self.matrices, strict=True)
        return [each.values - np.tensordot(matrix, points, 2) for each, matrix in pairs]

    def violations(self, path: Path) -> list[Violation]:
        """One for each equation that is not met, in the order that they were given."""
        misses, found = self.residuals(path)[1], {}
        for row in misses.nonzero()[0].tolist():
            found[self.table.owners[row]] = self.table.moments[row], misses[row]
        missed = [(self.conditions[owner].label, *rest) for owner, rest in found.items()]
        for each, residuals in zip(
            self.dense, self.dense_residuals(path) if self.dense else (), strict=True
        ):
            sizes = np.abs(each.matrix).sum(axis=(1, 2)) * np.abs(path.points).max()
            if not (np.abs(residuals) <= EXACT + ROUNDING * sizes).all():
                missed.append((each.label, 0.5, np.abs(residuals).max()))
        return [
            Violation(f"{label} is missed by {miss:.3g}", float(moment), miss, constraint=label)
            for label, moment, miss in missed
        ]

    def check(self, path: Path) -> Violation | None:
        return next(iter(self.violations(path)), None)


def contradiction(violations: Sequence[Violation]) -> PlanningError:
    """The error for the equations that stay unmet when a path is conditioned on them all."""
    labels, culprit = list(dict.fromkeys(str(v.constraint) for v in violations)), violations[0]
    reason, rival = Reason.CONSTRAINTS_CONFLICT, "the ends or another constraint"
    if len(labels) == 1:
        if culprit.time in (0, 1):
            reason = (
                Reason.GOAL_BREAKS_CONSTRAINT if culprit.time else Reason.START_BREAKS_CONSTRAINT
            )
            rival = GOAL if culprit.time else START
        message = f"{culprit.constraint} contradicts {rival}."
    else:
        message = f"These contradict each other: {listing(labels, MOST_LABELS)}."
    return culprit.error(message, reason, kind=ConstraintError)


@kernel
def _residuals(
    pieces: Array, points: Array, moments: Array, orders: Array, values: Array, duration: float
) -> tuple[Array, Array]:
    residuals, misses = np.empty(values.shape), np.zeros(len(values))
    for i in range(len(values)):
        row, (first, weights) = residuals[i], weights_at(pieces, moments[i], orders[i])
        write_state(pieces, points, moments[i], orders[i], row)
        gain = ROUNDING * (abs(weights[0]) + abs(weights[1]) + abs(weights[2]) + abs(weights[3]))
        seconds = duration ** orders[i]
        for d in range(len(row)):
            row[d] = 0.0 if np.isnan(values[i, d]) else values[i, d] - row[d]
            size = abs(points[first, d]) + abs(points[first + 3, d]) + 1
            if not abs(row[d]) <= EXACT * seconds + gain * size:
                misses[i] = max(abs(row[d]) / seconds, misses[i]) if row[d] == row[d] else np.inf
    return residuals, misses
