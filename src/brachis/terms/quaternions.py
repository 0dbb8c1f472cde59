"""Keeping a floating base's quaternion at unit length."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from brachis.spline import Path
from brachis.terms.term import Rows, Term, Violation, peaks, rows

SIGMA, TOLERANCE = 1e-4, 5e-4


class UnitQuaternion(Term):
    """For the coordinates `part`. A trajectory normalises its poses, but not their rates."""

    def __init__(self, part: slice) -> None:
        self.part = part

    def linearise(self, path: Path) -> Iterable[Rows]:
        moments = self.sites(path.basis.knots)
        turns = path.at(moments, size=self.part.stop)
        turns[:, : self.part.start] = 0
        lengths = np.linalg.norm(turns, axis=1, keepdims=True)
        return [
            rows(moments, lengths, (turns / lengths)[:, None, None], 1, 1, SIGMA, required=False)
        ]

    def check(self, path: Path) -> Violation | None:
        moments = path.basis.moments(2)
        misses = np.abs(np.linalg.norm(path.at(moments)[:, self.part], axis=1, keepdims=True) - 1)
        if not (found := peaks(misses - TOLERANCE, moments)):
            return None
        message = "the base's quaternion is not of unit length"
        return Violation(message, moments[found[0]], misses.max(), moments=found[2], coarse=True)
