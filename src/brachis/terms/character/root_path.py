"""A way over the floor for a character to follow."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, finite, positive
from brachis.errors import InputError
from brachis.spline import Path
from brachis.terms.character.points import Figure
from brachis.terms.constraint import Constraint
from brachis.terms.term import Rows, Term, Violation, peaks, rows

TOLERANCE = 0.15  # statures, unless one is given: room for the sway of each step, and for turning
AIM, SIGMA = 0.85, 0.02  # shares of the tolerance
FINE = 0.01  # statures between the places that stand for the way


@dataclass(frozen=True, eq=False)
class RootPath(Constraint):
    """Take a character's root along a way over the floor, at the pace of its own steps.

    The way goes straight from the start to each of `points` in turn, and on to the goal.

    Args:
        points: (N, 3). Their heights are ignored.
        tolerance: How far the root may stray sideways, in the character's unit. By default it is
            15% of its height.
    """

    points: ArrayLike
    _: KW_ONLY
    tolerance: float | None = None

    def __post_init__(self) -> None:
        if self.at is not None or self.during is not None:
            raise InputError("RootPath takes no `at` or `during`: it is followed all the way.")
        if not len(finite(self.points, f"{self.label}: points", (None, 3))):
            raise InputError(f"{self.label} needs at least one point.")
        if self.tolerance is not None:
            positive(self.tolerance, f"{self.label}: tolerance")

    def way(self, figure: Figure, ends: Array) -> tuple[Array, float]:
        """Its corners (N + 2,) as complex numbers for the poses `ends`, and the tolerance."""
        first, last = figure.points(ends)[:, 0]
        corners = np.vstack([first, figure.seen(np.asarray(self.points, float)), last])
        given = self.tolerance and self.tolerance * float(np.linalg.norm(figure.axes[0]))
        return corners[:, 0] + 1j * corners[:, 1], given or TOLERANCE


class Following(Term):
    """Keeps the root within `tolerance` of a polyline, and has it pass all of that in order."""

    def __init__(self, figure: Figure, corners: Array, tolerance: float, label: str) -> None:
        self.figure = figure._replace(links=figure.links[:1])
        self.tolerance, self.label = tolerance, label
        along = np.append(0, abs(np.diff(corners)).cumsum())
        self.way = np.interp(np.linspace(0, along[-1], int(along[-1] / FINE) + 2), along, corners)

    def linearise(self, path: Path) -> Iterable[Rows]:
        moments, misses = self._misses(path)
        shares = abs(misses) / self.tolerance
        near = shares > AIM / 2
        outward = misses[near] / abs(misses[near]) / self.tolerance
        slopes = self.figure.slopes(path.at(moments[near]), 0)
        gradients = outward.real[:, None] * slopes[:, 0] + outward.imag[:, None] * slopes[:, 1]
        found = rows(
            moments[near], shares[near, None], gradients[:, None, None], -np.inf, AIM, SIGMA
        )
        return [found._replace(trouble=shares.max())]

    def check(self, path: Path) -> Violation | None:
        moments, misses = self._misses(path)
        if not (found := peaks(abs(misses)[:, None] - self.tolerance, moments)):
            return None
        amount = abs(misses[found[0]]) / float(np.linalg.norm(self.figure.axes[0]))
        message, link = f"the root strays from {self.label} by {amount:.3g}", self.figure.name(0)
        return Violation(message, moments[found[0]], amount, link, constraint=self.label)

    def _misses(self, path: Path) -> tuple[Array, Array]:
        """Moments (T,), and the longest leash to the way at each, if neither may go back."""
        moments = path.basis.knots
        root = self.figure.along(path, moments)[:, 0]
        root = root[:, 0] + 1j * root[:, 1]
        # Dynamic time warping, on a high power of the distance, so that the worst decides.
        totals, origins = np.append(0.0, np.full(len(self.way) - 1, np.inf)), []
        places = np.arange(len(self.way))
        for here in root:
            costs = (abs(here - self.way) / self.tolerance).clip(max=30) ** 4
            sums = costs.cumsum()
            offers = totals - sums + costs
            least = np.minimum.accumulate(offers)
            origins.append(np.maximum.accumulate(np.where(offers == least, places, 0)))
            totals = least + sums
        misses, last = np.empty(len(root), complex), places[-1]
        for frame in reversed(range(len(root))):
            leashes = root[frame] - self.way[origins[frame][last] : last + 1]
            misses[frame], last = leashes[abs(leashes).argmax()], origins[frame][last]
        return moments, misses
