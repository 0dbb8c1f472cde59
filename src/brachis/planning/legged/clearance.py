"""Keeping a legged robot clear of obstacles and of itself."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.collision.checker import Surroundings
from brachis.collision.scene import Scene
from brachis.compiled.clock import Deadline
from brachis.planning.legged.demand import Demand, Flaw, Rows
from brachis.planning.legged.ground import Ground
from brachis.planning.legged.motion import Basis, Motion
from brachis.planning.legged.swings import eased
from brachis.solvers.rows import ROW, add_contacts

MARGIN, HORIZON = 0.01, 0.04  # metres
GIVE = 0.2  # of the margin
GROWTH = 1.0  # seconds from either end in which margins grow to their full size
ROWS_A_POSE = 32


def allowing(scene: Scene, pairs: Iterable[tuple[str, str]]) -> Scene:
    """The same prepared obstacles, with other pairs that may touch."""
    changed = copy.copy(scene)
    changed.allowed = tuple(sorted(pairs))
    return changed


class Clearing(Demand):
    """The robot's spheres, in runs of equal pieces throughout which the same pairs are excused."""

    from_the_outset = False

    def __init__(
        self, robot: Robot, ground: Ground, ends: Array, basis: Basis, deadline: Deadline
    ) -> None:
        self.times, self._deadline = basis.times(2)[1:-1], deadline
        self._knots, middles = basis.knots, basis.times(2)[1::2]
        allowed = [ground.allowed(time, basis.knots[-1]) for time in middles]
        kinds = list(dict.fromkeys(allowed))
        self._worlds = [Surroundings(robot, allowing(ground.scene, kind), ends) for kind in kinds]
        self._kinds = np.array([kinds.index(pairs) for pairs in allowed])
        stretches = np.searchsorted(basis.borders, np.arange(len(middles)), side="right")
        runs = groupby(range(len(middles)), lambda piece: (stretches[piece], self._kinds[piece]))
        self._runs = [list(pieces) for _, pieces in runs]

    def rows(self, motion: Motion, softness: float) -> Iterator[Rows]:
        path = motion.poses(self.times)
        kinds = self._kinds[np.searchsorted(self._knots[1:-1], self.times)]
        rows = np.empty(ROWS_A_POSE * len(path), ROW)
        gradients, count = np.empty((len(rows), motion.size)), 0
        for kind, surroundings in enumerate(self._worlds):
            places = np.flatnonzero(kinds == kind).astype(float)
            count, _ = add_contacts(
                surroundings.world, path, 0 * path, places, 0.0, HORIZON, rows, gradients, count
            )
        rows, gradients = rows[:count, None], gradients[:count, None]
        times = self.times[rows["place"][:, 0].astype(int)]
        # Links that pass closely by design would need large turns to gain a full margin.
        margins = MARGIN * np.linalg.norm(gradients, axis=2).clip(0.02, 1)
        # An end may all but touch an obstacle.
        growth = eased(np.minimum(times, self._knots[-1] - times) / GROWTH)[:, None]
        give = GIVE * margins * softness / self.firmness
        yield Rows(times, -rows["bound"], gradients[:, :, None], margins * growth, np.inf, give)

    def flaw(self, motion: Motion, probes: Array) -> Flaw | None:
        """The curve is proven clear everywhere, and not only at the probes."""
        curve, found = motion.curve(), []
        for pieces in self._runs:
            surroundings, run = (
                self._worlds[self._kinds[pieces[0]]],
                slice(pieces[0], pieces[-1] + 2),
            )
            first, width = self._knots[run][0], np.diff(self._knots[run]).mean()
            slopes = curve.slopes[run] * width
            place = surroundings.first_unproven(curve.values[run], slopes, self._deadline)
            if place is not None:
                found.append((first + place * width, surroundings))
        if not found:
            return None
        times = np.array([time for time, _ in found])
        contact = found[0][1].contact(motion.poses(times[:1])[0])
        if contact is None or self._deadline.passed():
            return Flaw(times, "it is not proven clear of collisions")
        culprit = {"link": contact.link, "obstacle": contact.obstacle}
        return Flaw(times, f"{contact.link} hits {contact.obstacle}", culprit)
