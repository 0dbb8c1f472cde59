"""What every condition on a legged motion offers: rows to steer by, and a check."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.planning.legged.motion import Motion


class Rows(NamedTuple):
    """K quantities at each of T times, linearised. Each should lie from `lower` to `upper`.

    Attributes:
        values: (T, K). The bounds and `give` broadcast to this shape.
        gradients: (T or 1, K, O, X or fewer), by O derivatives of the motion from `order` on.
        give: The standard deviation with which a bound is observed. Infinity drops the row.
    """

    times: Array
    values: Array
    gradients: Array
    lower: Array | float
    upper: Array | float
    give: Array | float
    order: int = 0


@dataclass(frozen=True)
class Flaw:
    """Where a motion fails.

    Attributes:
        times: (N,) seconds at which it does, the worst first.
        message: What happens at the first.
        culprit: Arguments for a `PlanningError`.
        hopeless: It fails by too much for more iterations to help.
    """

    times: Array
    message: str
    culprit: dict[str, Any] = field(default_factory=dict)
    hopeless: bool = False


class Demand(ABC):
    """One kind of condition. It is imposed at its `times`, and checked far more densely.

    Attributes:
        firmness: Divides the give of its rows.
        from_the_outset: Whether its rows mean anything before the limbs are in their places.
    """

    times: Array
    firmness = 1.0
    from_the_outset = True

    @abstractmethod
    def rows(self, motion: Motion, softness: float) -> Iterator[Rows]:
        """The condition about this motion, with its give multiplied by `softness`."""

    @abstractmethod
    def flaw(self, motion: Motion, probes: Array) -> Flaw | None:
        """None if the motion meets the condition at all `probes` (P,), in seconds."""

    def insist(self, flaw: Flaw) -> None:
        """Impose the condition where it failed, or more firmly if it was imposed there."""
        fresh = np.abs(flaw.times[:, None] - self.times).min(axis=1, initial=np.inf) > 1e-6
        self.times = np.sort(np.r_[self.times, flaw.times[fresh]])
        if not fresh[0]:
            self.firmness = min(2 * self.firmness, 64)


def worst_excess(excess: Array, probes: Array) -> tuple[Array, int, int] | None:
    """For `excess` (P, K), if any is positive: when it peaks, and the worst's row and column."""
    most = np.nan_to_num(excess, nan=np.inf, neginf=-np.inf).max(axis=1, initial=-np.inf)
    around = np.pad(most, 1, constant_values=-np.inf)
    peaks = np.flatnonzero((most > 0) & (most >= around[:-2]) & (most >= around[2:]))
    if not len(peaks):
        return None
    peaks = peaks[np.argsort(-most[peaks], kind="stable")]
    return probes[peaks], int(peaks[0]), int(excess[peaks[0]].argmax())
