"""The places in the world that a motion is asked to reach."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.planning.failure import targets_in
from brachis.view.motions import Motion
from brachis.view.palette import CULPRIT, TARGET
from brachis.view.solids import Solid, balls, rods


class Target(NamedTuple):
    """A `position` (3,) in the motion's own world, and whether the motion fails to reach it."""

    name: str
    position: Array
    missed: bool

    def solids(self, size: float) -> list[Solid]:
        """A ball with a cross through it, for a body of that size."""
        name, colour = f"targets/{self.name}", CULPRIT if self.missed else TARGET
        centre, arms = self.position[None, None], 0.06 * size * np.eye(3)
        return [
            balls(name, centre, 0.014 * size, colour),
            rods(name, centre - arms, centre + arms, 0.003 * size, colour),
        ]


def targets_of(motion: Motion) -> list[Target]:
    """Those of its constraints, and of the problem that it failed to solve."""
    missed = {fault.constraint for fault in motion.faults}
    # A goal that is checked as a constraint has another label, but the same place.
    places = {place: name for name, place in (*targets_in(motion.constraints), *motion.targets)}
    return [Target(name, np.array(place), name in missed) for place, name in places.items()]
