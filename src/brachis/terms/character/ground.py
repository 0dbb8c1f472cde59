"""A character on its floor: nothing goes through it, and a planted foot stays put."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from brachis.arrays import Array
from brachis.spline import Path, even_moments
from brachis.terms.character.points import Figure
from brachis.terms.term import Rows, Term, Violation, peaks, rows

# Statures.
SIGMA, GIVE = 1e-3, 0.006  # how firmly points are held, and how far one may sink
HORIZON = 0.015  # above its floor, from which a point is watched
SKID = 0.2  # a second, about 30 cm/s for a person: a planted foot that goes faster is skating
SLIPS, SELDOM = 2.0, 0.1  # but it may go so many times as fast, in this share of its frames
SURE = 0.9  # a contact from which the foot has to be still


class Floor(Term):
    """Keeps each point above its own of `floors` (P,)."""

    def __init__(self, figure: Figure, floors: Array) -> None:
        self.figure, self.floors = figure, floors

    def linearise(self, path: Path) -> Iterable[Rows]:
        moments = self.sites(path.basis.knots[1:-1])
        poses = path.at(moments)
        heights = self.figure.points(poses)[..., 2] - self.floors
        frames, points, slopes = self.figure.picked(poses, heights < HORIZON)
        values, gradients = heights[frames, points, None], slopes[:, None, 2:]
        found = rows(moments[frames], values, gradients, 0.0, np.inf, SIGMA)
        return [found._replace(trouble=-heights.min() / GIVE)]

    def check(self, path: Path) -> Violation | None:
        moments = path.basis.moments(2)
        depths = self.floors - self.figure.along(path, moments)[..., 2]
        if not (found := peaks(depths - GIVE, moments)):
            return None
        frame, point, times = found
        link, depth = self.figure.name(point), float(depths[frame, point])
        message = f"{link} is under the floor by {depth:.1%} of the body's height"
        return Violation(message, moments[frame], depth, link, "the floor", moments=times)


class Footholds(Term):
    """Holds planted points where they are in `places` (T, F, 3), at T even moments.

    Args:
        feet: (F,) points.
        contacts: (T - 1, F) from 0 to 1, how surely each is planted from one moment to the next.
        legs: For each leg, which of `feet` are on it.
    """

    def __init__(
        self, figure: Figure, feet: Array, legs: list[Array], contacts: Array, places: Array
    ) -> None:
        self.figure, self.legs = figure._replace(links=figure.links[feet]), legs
        self.contacts, self.places, self.moments = contacts, places, even_moments(len(places))

    def linearise(self, path: Path) -> Iterable[Rows]:
        poses, down = path.at(self.moments), self.contacts > SURE / 2
        held = np.pad(down, ((1, 0), (0, 0))) | np.pad(down, ((0, 1), (0, 0)))
        held[[0, -1]] = False
        frames, points, slopes = self.figure.picked(poses, held)
        placed = self.figure.points(poses)
        misses = (placed - self.places)[frames, points]
        found = rows(self.moments[frames], misses, slopes[:, :, None], 0.0, 0.0, SIGMA)
        skids = self._skids(placed, path.duration)
        return [found._replace(trouble=skids.max() / _allowed(skids))]

    def check(self, path: Path) -> Violation | None:
        skids = self._skids(self.figure.along(path, self.moments), path.duration)
        if not (found := peaks(skids - _allowed(skids), self.moments[:-1])):
            return None
        frame, leg, times = found
        link, speed = self.figure.name(self.legs[leg][0]), float(skids[frame, leg])
        message = f"{link} skates, at {speed:.2f} of the body's height a second"
        return Violation(message, self.moments[frame], speed, link, moments=times)

    def _skids(self, points: Array, seconds: float) -> Array:
        """(T - 1, L): the speed of each planted foot's slowest point, or of the middle of those."""
        velocities, skids = np.diff(points, axis=0) * (len(points) - 1) / seconds, []
        for leg in self.legs:
            own, down = velocities[:, leg], self.contacts[:, leg] ** 2
            middle = (down[:, None] @ own) / (down.sum(axis=1) + 1e-12)[:, None, None]
            slowest = np.linalg.norm(np.concatenate([own, middle], axis=1), axis=-1).min(axis=1)
            skids.append(slowest * (down.max(axis=1) > SURE**2))
        return np.column_stack(skids)


def _allowed(skids: Array) -> float:
    return SKID * (SLIPS if (skids > SKID).sum() <= max(SELDOM * (skids > 0).sum(), 1) else 1)
