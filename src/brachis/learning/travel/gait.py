"""The recordings in which a character gets about, with place and heading taken out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.rig import ancestry
from brachis.learning.character.stance import level
from brachis.learning.regression.library import Library
from brachis.learning.spaces.characters import SkeletonCharacter
from brachis.learning.travel.carrier import carried, headings_of, seen_from
from brachis.learning.travel.legs import Leg, bone_lengths, contacts_in, legs_of
from brachis.learning.travel.selection import points_of, stills_of, travelling
from brachis.learning.travel.signals import RATE, smoothed

SWAY = 0.25 * RATE  # frames over which the sway of each step is averaged out of place and heading
ANKLE, STANDING = 0.115, 0.12  # statures above the toes at most; a planted point's quantile
STEADY = 0.02  # statures: a point that strays less counts no more in the heading
GLITCHES = 0.01  # the share of frames in which a point may be under its floor
LEG_WEIGHT = 4.0  # a step that is out of phase shows more than an arm that is


class Stretch(NamedTuple):
    """Frames at `RATE`. All are (n, ...).

    Attributes:
        points: (n, P, 3), seen from a carrier that glides under the body, with x forward.
        velocities: (n, P, 3), over the floor and along the carrier's axes, a second.
        places, headings: The carrier's.
        contacts: (n, F), how surely each point of the feet is planted until the next frame.
    """

    points: Array
    velocities: Array
    places: Array
    headings: Array
    contacts: Array


@dataclass(frozen=True, eq=False)
class Gait:
    """Stretches of travel one after another, and then their mirror images.

    Attributes:
        runs: (R, 2), the first and last frame of each.
        standing, floors: (F,), the height of each of `feet` when it bears weight, and its least.
        weights: (P,) of sum 1, how much each point counts in a distance between poses.
        stills: (S, P, 3), some recorded poses in which the body is not travelling.
    """

    frames: Stretch
    runs: Array
    parents: Array
    feet: Array
    standing: Array
    floors: Array
    legs: list[Leg]
    weights: Array
    stills: Array

    @cached_property
    def accelerations(self) -> Array:
        """(P,), the greatest of each point, in statures a second squared."""
        points = carried(self.frames.points, self.frames.places, self.frames.headings)
        sizes = np.linalg.norm(np.diff(points, 2, axis=0), axis=-1)
        return RATE**2 * np.max(
            [sizes[first : last - 1].max(axis=0) for first, last in self.runs], 0
        )

    @cached_property
    def mean(self) -> Array:
        """(P, 3), the mean pose."""
        return self.frames.points.mean(axis=0, dtype=float)


def gait_of(space: SkeletonCharacter, library: Library) -> Gait | None:
    """None unless the recordings show two or more legs that carry the body somewhere."""
    feet, parents, height = space.feet, space.parents, space.feet.height
    if not len(feet.points) or not (pieces := travelling(library, space)):
        return None
    motions = [points_of(library, *piece) / height for piece in pieces]
    lengths = bone_lengths(motions[0][0], parents)
    heights = np.concatenate(motions)[..., 2]
    lowest = np.quantile(heights, 0.05, axis=0)
    # The model's feet are their lowest points. A heel bears weight too; its ankle stands for it.
    soles = np.flatnonzero(ancestry(parents)[feet.points].any(axis=0))
    soles = np.union1d(feet.points, soles[lowest[soles] < lowest.min() + ANKLE])
    if len(legs := legs_of(parents, soles, lengths)) < 2:
        return None
    weights = lengths + lengths.mean() * (parents < 0)
    for leg in legs:
        weights[np.union1d(leg.chain, leg.foot)] *= LEG_WEIGHT
    mirror = library.expand @ library.mirror @ library.reduce
    motions += [mirror @ motion * (-1, 1, 1) for motion in motions]
    template, floors = (
        _facing_forward(space.stance.template, motions),
        np.quantile(heights[:, soles], GLITCHES, axis=0),
    )
    standing = np.quantile(heights[:, soles], STANDING, axis=0)
    own = np.searchsorted(soles, feet.points)
    floors[own] = np.maximum(floors[own], feet.floors / height)
    stretches = [_stretch(motion, template, soles, standing) for motion in motions]
    stops = np.cumsum([len(motion) for motion in motions])
    return Gait(
        Stretch(*map(np.concatenate, zip(*stretches, strict=True))),
        np.column_stack([np.r_[0, stops[:-1]], stops - 1]),
        parents,
        soles,
        standing,
        floors,
        legs,
        weights / weights.sum(),
        stills_of(library, height),
    )


def _facing_forward(template: Array, motions: list[Array]) -> Array:
    """What headings are found by: `template`, turned so that the body mostly travels along x.

    Each point counts by how steady it is, since hands and feet swing and the hips do not.
    """
    some = np.concatenate([motion[::4] for motion in motions])
    own = level(seen_from(some, level(some[:, 0]), headings_of(some, template)))
    weights = 1 / (own.var(axis=0) + STEADY**2)
    template = weights[:, None] * (template - weights @ template / weights.sum())
    forward = np.angle(
        sum(
            np.diff(level(motion[:, 0])) @ np.exp(-1j * headings_of(motion[1:], template))
            for motion in motions
        )
    )
    return seen_from(template[None], np.zeros(1), np.array([forward]))[0]


def _stretch(motion: Array, template: Array, feet: Array, standing: Array) -> Stretch:
    places = smoothed(level(motion[:, 0]), SWAY, trend=True)
    headings = smoothed(np.unwrap(headings_of(motion, template)), SWAY)
    contacts = contacts_in(motion[:, feet], standing)
    velocities = seen_from(RATE * np.gradient(motion, axis=0), 0 * places, headings)
    points = seen_from(motion, places, headings)
    return Stretch(
        points.astype(np.float32),
        velocities.astype(np.float32),
        places,
        headings,
        np.vstack([contacts, contacts[-1]]),
    )
