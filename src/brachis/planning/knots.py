"""Where a plan's knots go."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.solvers.prior import Stiffness
from brachis.spline import Basis, even_basis, even_moments
from brachis.terms.equations import Condition

CLOSEST = 1e-5  # on a shorter piece, rounding would show in the acceleration


class Layout(NamedTuple):
    """So many even `pieces`, cut again at the moments `required`, and the prior's energy.

    If `eased`, the first and last piece are halved. A rest would otherwise leave too few control
    points to place the pose at every knot.
    """

    pieces: int
    required: Array
    stiffness: Stiffness
    closest: float = CLOSEST
    eased: bool = False

    def basis(self) -> Basis:
        if not len(self.required):
            return _eased(self.pieces) if self.eased else even_basis(self.pieces)
        plain = _eased(self.pieces).knots if self.eased else even_moments(self.pieces + 1)
        knots = np.concatenate([plain, self.required.clip(0, 1)])
        knots = np.sort(knots)
        knots = knots[np.diff(knots, prepend=-1) > 1e-12]
        # Each key needs a knot of its own nearby, so crowded ones are pushed apart and not dropped.
        least = np.arange(len(knots)) * min(self.closest, 0.1 / len(knots))
        pushed = np.minimum(np.maximum.accumulate(knots - least), 1 - least[-1]) + least
        knots = np.where(np.abs(pushed - knots) > 1e-12, pushed, knots)
        knots[0], knots[-1] = 0, 1
        return Basis(knots)

    def cut_at(self, moments: Array) -> Layout:
        return self._replace(required=np.union1d(self.required, moments))

    def refined(self) -> Layout:
        """With twice the knots, among which are these."""
        borders = np.union1d(self.required, (0, 1))
        short = np.diff(borders) < 1 / self.pieces
        return self._replace(pieces=2 * self.pieces).cut_at((borders[1:] + borders[:-1])[short] / 2)


@lru_cache(maxsize=16)
def _eased(pieces: int) -> Basis:
    return Basis(np.union1d(even_moments(pieces + 1), [0.5 / pieces, 1 - 0.5 / pieces]))


def required_knots(conditions: Sequence[Condition], named: Sequence[float], pieces: int) -> Array:
    """A knot at each moment that is named; and two beside each that fixes more than a pose."""
    moments = np.union1d([m for c in conditions for m in (c.first, c.last)], named)
    rich = [m for c in conditions if c.order or c.first < c.last for m in (c.first, c.last)]
    at = np.searchsorted(moments, rich)
    gaps = np.minimum(np.diff(moments, prepend=0, append=1) / 3, 0.5 / pieces)
    return np.concatenate([moments, moments[at] - gaps[at], moments[at] + gaps[at + 1]])


def pieces_for(steps: int, least: int) -> int:
    """The fewest even pieces, from `least` on, that put a knot on each of `steps` poses."""
    return (steps - 1) * -(-least // (steps - 1))
