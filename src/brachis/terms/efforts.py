"""Keeping a fixed-base robot's efforts within its limits."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from brachis.arrays import Array
from brachis.errors import Reason
from brachis.spline import Path
from brachis.terms.drive import HELD, PROBES_A_PIECE, USABLE, Drive, overload
from brachis.terms.term import Rows, Term, Violation, rows

AIM, HORIZON, SIGMA = 0.93, 0.7, 2e-3  # shares of an effort limit
NUDGE = 1e-6


class Efforts(Term):
    """Keeps efforts within their limits: those of the motion, or if `still`, of gravity alone."""

    def __init__(self, drive: Drive, still: bool = False) -> None:
        self.drive, self.orders = drive, 1 if still else 3
        self.reason = Reason.UNREACHABLE if still else Reason.DURATION_TOO_SHORT

    def linearise(self, path: Path) -> Iterable[Rows]:
        moments = self.sites(path.basis.moments(2))
        states = np.array([path.at(moments, order) for order in range(self.orders)])
        shares = self._shares(states)
        if not (near := (np.abs(shares) > HORIZON).any(axis=1)).any():
            return []
        moments, states, shares, count = moments[near], states[:, near], shares[near], near.sum()
        nudges = NUDGE * np.eye(self.orders * path.size).reshape(-1, self.orders, 1, path.size)
        nudged = self._shares(np.concatenate(states + nudges, axis=1))
        slopes = (nudged.reshape(self.orders, path.size, count, -1) - shares) / NUDGE
        # An end that is nearer the limit than the aim lets the rest be so too.
        aim = np.abs(self.drive.shares(path.points[[0, -1]])[:, 0]).max(axis=0).clip(AIM)
        sigma = np.where(np.abs(shares) > HORIZON, SIGMA, np.inf)
        found = rows(moments, shares, slopes.transpose(2, 3, 0, 1), -aim, aim, sigma)
        return [found._replace(trouble=float((np.abs(shares) - aim).max() / (1 - AIM)))]

    def check(self, path: Path) -> Violation | None:
        moments = path.basis.moments(PROBES_A_PIECE)
        shares = self._shares(np.array([path.at(moments, order) for order in range(self.orders)]))
        return overload(self.drive, shares, moments, HELD if self.orders == 1 else USABLE)

    def _shares(self, states: Array) -> Array:
        return self.drive.shares(*states)[:, -1]
