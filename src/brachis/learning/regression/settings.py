"""The few numbers that `learn` chooses for each model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

from brachis.arrays import Array
from brachis.learning.stored import Stored


@dataclass(frozen=True)
class Settings(Stored):
    """What cross-validation on the recordings chooses. Distances are in the library's unit.

    Attributes:
        width, noise: The kernel's length, and the variance of a window's own accidents.
        remote: The same for each unit of its squared distance, which restrains extrapolation.
        neighbours: How many windows a motion is made of. Only `broad` changes these two.
        haste: The distance that a factor of e in duration counts as.
        backward, mirrored: The distances that reversing and mirroring a window count as.
        correction: The share of it that is used; 0 where the geodesic is right without it.
        geodesic: 1 to fall back on the geodesic; 0 for the shortest rigid motion.
        easing: From 0 to 1, how slowly a motion starts and ends, before any correction.
        familiar: The distance from the data within which held-out motions lie.
        usual: The distance beyond which a character moves in another style than was recorded.
    """

    SHAPES: ClassVar = dict.fromkeys(("width", "noise", "familiar", "usual"), "+") | dict.fromkeys(
        ("haste", "backward", "mirrored", "correction", "geodesic", "easing"), ""
    )
    width: float = 1.0
    noise: float = 0.045
    remote: float = 0.07
    neighbours: int = 64
    haste: float = 2.6
    backward: float = 0.5
    mirrored: float = 0.2
    correction: float = 1.0
    geodesic: float = 1.0
    easing: float = 0.0
    familiar: float = 1.0
    usual: float = 1.0

    @property
    def broad(self) -> Settings:
        """Many windows of any speed, under a kernel so wide that it extrapolates between them.

        With so many, reversed ones add nothing, and would double the search.
        """
        return replace(
            self, width=4.0, noise=0.003, remote=0.03, neighbours=500, haste=0.1, backward=9.0
        )

    def progress(self, fractions: Array) -> Array:
        """How far along its line a motion is at `fractions` of its duration."""
        return fractions + self.easing * lead(fractions)


def lead(fractions: Array) -> Array:
    """How far ahead of even progress a motion is that starts and ends at rest."""
    return fractions * (1 - fractions) * (2 * fractions - 1)
