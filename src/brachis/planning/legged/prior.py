"""The prior over legged motions: smooth, upright, near its mean, and quick near a flight."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.planning.legged.posture import BASE
from brachis.solvers.prior import Stiffness
from brachis.terms.legged.stances import Limb, airborne, switches

# Standard deviations over a second, of the distance from the mean and of the acceleration: for the
# base's place and turn, a joint that leads to a limb, any other, and a contact's own wrench.
SPREADS = np.array([(0.15, 1.5), (0.015, 0.7), (0.25, 8.0), (0.06, 4.0), (0.5, 50.0)])
JERK_SECONDS = 0.04  # over which an acceleration is likely to change
SPACING, FLIGHT_SPACING = 0.08, 0.015  # the most seconds between knots
FLIGHT_REACHES = (0.06, 0.18, 0.36)  # seconds from a flight at which the spacing doubles
LEAST_PIECES = 8  # in a swing, and in the whole motion


def stiffness_for(
    robot: Robot, moved: Sequence[str], limbs: int, knots: Array, duration: float
) -> Stiffness:
    """The joints that lead to the links `moved` are the freest."""
    members = np.r_[np.where(leading_to(robot, moved), 2, 3), np.full(6 * (limbs - 1), 4)]
    members[:3], members[3:BASE] = 0, 1
    bending = SPREADS[:, 0] / SPREADS[:, 1] / duration**2
    kinds = np.c_[np.ones(len(SPREADS)), 0 * bending, bending, bending * JERK_SECONDS / duration]
    scales = SPREADS[members, 0] / np.sqrt(duration)
    return Stiffness(kinds, members, scales, None, partial(_haste, knots, duration))


def leading_to(robot: Robot, links: Sequence[str]) -> Array:
    """(D,): the coordinates that move any of `links`."""
    pose = robot.normalised(np.ones(len(robot.names)))
    return np.any([robot.tree.jacobian(pose, link).any(axis=0) for link in set(links)], axis=0)


def _haste(knots: Array, duration: float, moments: Array) -> Array:
    """Where knots are closer than usual the motion must be quick, so bending costs less."""
    seconds = duration * np.diff(knots)[np.searchsorted(knots[1:-1], moments)]
    return np.minimum(seconds / SPACING, 1)[:, None] ** np.array([0, 0, 1.5, 1.5])


def knots_for(limbs: Sequence[Limb], duration: float) -> Array:
    """Knots at every switch of contact, and closer together wherever the motion is quick."""
    phases = switches(limbs)
    flying = np.pad(airborne(limbs, (phases[:-1] + phases[1:]) / 2), 1)
    swings = duration * np.array(
        [(a.last, b.first) for limb in limbs for a, b in pairwise(limb.stances)]
    ).reshape(-1, 2)
    knots = [0.0]
    for index, (first, last) in enumerate(pairwise(duration * phases)):
        within = swings[(swings[:, 0] < (first + last) / 2) & ((first + last) / 2 < swings[:, 1])]
        usual = min(SPACING, np.diff(within).min(initial=duration) / LEAST_PIECES)
        reaches = np.array([reach for reach in FLIGHT_REACHES if reach < 0.45 * (last - first)])
        cuts = [
            [last],
            *[first + reaches] * bool(flying[index]),
            *[last - reaches] * bool(flying[index + 2]),
        ]
        for border in np.sort(np.concatenate(cuts)):
            middle = (knots[-1] + border) / 2
            away = min(
                middle - first if flying[index] else np.inf,
                last - middle if flying[index + 2] else np.inf,
            )
            close = FLIGHT_SPACING * 2 ** (
                0 if flying[index + 1] else np.searchsorted(FLIGHT_REACHES, away)
            )
            pieces = max(1, math.ceil((border - knots[-1]) / min(usual, close) - 1e-9))
            knots += np.linspace(knots[-1], border, pieces + 1)[1:].tolist()
    return np.array(knots) / duration
