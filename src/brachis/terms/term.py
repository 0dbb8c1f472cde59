"""What the solvers see of anything that must hold or should be low."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array
from brachis.errors import PlanningError, Reason
from brachis.spline import Basis, Path

MOMENT, ORDER, LOWER, UPPER, SIGMA = range(5)
MOST_WEIGHT = 64.0
HOPELESS = 5e-3  # a local solver that has settled this far from a constraint will get no nearer
NOWHERE = np.zeros(0)


class Rows(NamedTuple):
    """M observations of a path's change: lower ≤ gradient · change ≤ upper, give or take σ.

    Attributes:
        table: (M, 5) with the columns MOMENT, ORDER, LOWER, UPPER and SIGMA.
        gradients: (M, O, X or fewer), by O derivatives of the path from ORDER on.
        trouble: How far the path is from meeting them. Under 1, it is worth verifying.
        required: False for what is only aimed for, whose σ the SQP then never changes.
    """

    table: Array
    gradients: Array
    trouble: float = 0.0
    required: bool = True


def rows(
    moments: Array,
    values: Array,
    gradients: Array,
    lower: ArrayLike,
    upper: ArrayLike,
    sigma: ArrayLike,
    order: int = 0,
    required: bool = True,
) -> Rows:
    """Rows that keep K `values` (T, K) at each of T `moments` from `lower` to `upper`.

    `gradients` is (T, K, O, X). All broadcast. An infinite `sigma` drops its row.
    """
    table = np.empty((*values.shape, 5))
    columns = moments[:, None], order, lower - values, upper - values, sigma
    for index, column in enumerate(columns):
        table[..., index] = column
    kept = table[..., SIGMA] < np.inf
    gradients = np.broadcast_to(gradients, (*values.shape, *gradients.shape[-2:]))
    return Rows(table[kept], gradients[kept], required=required)


@dataclass(frozen=True)
class Violation:
    """What is wrong with a motion, where, when and by how much.

    Attributes:
        time: Seconds, from `check`. In a `PlanningError`, a fraction of the duration.
        amount: Metres, radians, or the unit of what is broken.
        link, obstacle, joint, constraint: The culprit's names, where they apply.
        moments: All the moments at which it peaks, if there are several.
        coarse: Closer knots may cure it.
    """

    message: str
    time: float
    amount: float = np.inf
    link: str | None = None
    obstacle: str | None = None
    joint: str | None = None
    constraint: str | None = None
    moments: tuple[float, ...] = field(default=(), repr=False)
    coarse: bool = field(default=False, repr=False)

    @property
    def is_hopeless(self) -> bool:
        return self.coarse and self.amount > HOPELESS

    def error(
        self,
        message: str,
        reason: Reason,
        attempt: Any = None,
        kind: type[PlanningError] = PlanningError,
    ) -> PlanningError:
        culprit = {
            name: getattr(self, name) for name in ("link", "obstacle", "joint", "constraint")
        }
        return kind(message, reason, time=self.time, attempt=attempt, violation=self, **culprit)


class Term:
    """A condition or a cost. Each method is optional. A term serves one plan, on one thread.

    Attributes:
        reason: Why a plan fails if this term is to blame.
        weight: Divides the σ of its rows.
        watched: Moments at which a check failed, and at which it is now imposed too.
    """

    reason = Reason.UNREACHABLE
    weight = 1.0
    watched = NOWHERE

    def linearise(self, path: Path) -> Iterable[Rows]:
        """What the SQP steers by."""
        return ()

    def costs(self, basis: Basis, points: Array) -> Array:
        """What STOMP steers by: for control points (K, N, X), the cost (K, N) near each."""
        return np.zeros(points.shape[:2])

    def check(self, path: Path) -> Violation | None:
        """The worst violation on the whole curve, or None."""
        return None

    def sites(self, regular: Array) -> Array:
        """The moments at which to impose it: the `regular` ones, and those that are watched."""
        return np.concatenate([regular, self.watched]) if len(self.watched) else regular

    def insist(self, violation: Violation) -> None:
        """Impose it where it failed, and with more weight if it has failed before."""
        if len(self.watched):
            self.weight = min(2 * self.weight, MOST_WEIGHT)
        self.watched = np.union1d(self.watched, violation.moments or [violation.time])


def peaks(excess: Array, moments: Array) -> tuple[int, int, tuple[float, ...]] | None:
    """For `excess` (P, K), if any is above 0: the worst's row and column, and when it peaks."""
    most = np.where(np.isnan(excess), np.inf, excess).max(axis=1, initial=-np.inf)
    if not (most > 0).any():
        return None
    around, worst = np.concatenate([[-np.inf], most, [-np.inf]]), int(most.argmax())
    found = (most > 0) & (most >= around[:-2]) & (most >= around[2:])
    return worst, int(excess[worst].argmax()), tuple(moments[found].tolist())
