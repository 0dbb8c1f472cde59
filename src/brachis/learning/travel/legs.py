"""A character's legs, found from its feet, and when those are planted."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.feet import ramp
from brachis.learning.character.rig import ancestry
from brachis.learning.travel.signals import RATE

FOOT = 0.25  # statures along the bones, within which two points are on one foot
SLOW = 0.2  # statures a second, about 30 cm/s for a person: a slower point is planted
SMEAR = 0.5  # how much faster than a smeared contact a point is, that is surely not planted
LOW = 0.06  # statures above where it stands, beyond which a point is not planted however slow


class Leg(NamedTuple):
    """Indices of points.

    Attributes:
        chain: From the hip to the ankle.
        foot: The ankle, and all that hangs from it.
        soles: Those of the character's feet that are on this foot, as indices into its feet.
    """

    chain: Array
    foot: Array
    soles: Array


def bone_lengths(points: Array, parents: Array) -> Array:
    """(P,), from each of points (P, 3) to its parent."""
    return np.linalg.norm(points - points[parents], axis=1) * (parents >= 0)


def legs_of(parents: Array, feet: Array, lengths: Array) -> list[Leg]:
    """From each point's parent (P,), the points (F,) that bear weight, and the bones (P,)."""
    above = ancestry(parents)
    apart = (above[feet, None] ^ above[feet]) @ lengths
    owners = np.arange(len(feet))
    for index in range(len(feet)):
        owners[np.isin(owners, owners[apart[index] < FOOT])] = owners[index]
    legs = []
    for owner in np.unique(owners):
        own = owners == owner
        shared = above[feet[own]].all(axis=0)
        chain = np.flatnonzero(shared & ~above[feet[~own]].any(axis=0))
        if len(chain) == 2:  # its hip is the fork itself
            chain = np.append(parents[chain[0]], chain)
        if len(chain) > 1 and not own.all():
            legs.append(Leg(chain, np.flatnonzero(above[:, chain[-1]]), np.flatnonzero(own)))
    return legs


def smeared_contacts(soles: Array, standing: Array, rate: float, share: float) -> Array:
    """As `contacts_in`, for a blend of steps in which a planted foot is only the slower one.

    They are the points that are low, and slow enough to be planted in this `share` of the frames.
    """
    speeds = rate * np.linalg.norm(np.diff(soles, axis=0), axis=-1)
    slow = max(float(np.quantile(speeds.min(axis=1), share)), SLOW)
    low = contacts_in(soles, standing, rate, np.inf)
    return low * (1 - ramp(0.5 + (speeds / slow - 1) / SMEAR))


def contacts_in(soles: Array, standing: Array, rate: float = RATE, slow: float = SLOW) -> Array:
    """(T - 1, F), from 0 to 1: how surely points (T, F, 3) are planted between two frames."""
    speeds = rate * np.linalg.norm(np.diff(soles, axis=0), axis=-1)
    heights = (soles[1:, :, 2] + soles[:-1, :, 2]) / 2 - standing
    return (1 - ramp(speeds / (1.2 * slow))) * (1 - ramp(heights / LOW))
