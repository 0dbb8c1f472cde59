"""Making recorded steps begin and end in the poses that were asked for."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.easing import smootherstep
from brachis.learning.character.feet import ramp
from brachis.learning.character.rig import ancestry
from brachis.learning.travel.blending import SETTING_OFF, Steps
from brachis.learning.travel.carrier import carried, seen_from
from brachis.learning.travel.ends import End
from brachis.learning.travel.gait import Gait
from brachis.learning.travel.legs import LOW, SLOW, contacts_in
from brachis.learning.travel.routes import Route
from brachis.learning.travel.signals import RATE, smoothed

SETTLING, MOMENTUM = 0.5, 0.3  # seconds in which an end's own pose, and velocity, give way
LANDING = 0.12  # seconds from an end, before a foot that is up there can be down


def met(
    steps: Steps, route: Route, ends: tuple[End, End], seconds: float, gait: Gait
) -> tuple[Steps, Array]:
    """`steps`, with what they lack of each end's pose and velocity added, and dying away.

    Bones are turned and not shifted, and have the ends' lengths, whoever was recorded. Also (T,)
    how much of the ends' own poses is left in each frame.
    """
    parents, above = gait.parents, ancestry(gait.parents).astype(float)
    interval, (places, headings) = seconds / (len(steps.points) - 1), route.at(steps.distances)
    moving = np.flatnonzero(np.diff(steps.distances) > 0)
    times = interval * (np.arange(len(steps.points)) - moving[0])
    span = times[moving[-1] + 1]
    sinces = times.clip(min=0), (span - times).clip(min=0)

    def bones_of(points: Array) -> Array:
        """The first stands for the root's place."""
        return points - points[..., parents, :] * (parents >= 0)[:, None]

    bones, wanted = bones_of(steps.points), bones_of(np.array([end.points for end in ends]))
    lengths = np.linspace(_sizes(wanted[0, 1:]), _sizes(wanted[1, 1:]), len(bones))
    bones[:, 1:] *= lengths / _sizes(bones[:, 1:])
    # Longer or shorter legs are to leave the feet as low as they were.
    heights = steps.points[:, gait.feet, 2]
    weights = np.exp(-(heights - gait.standing) / LOW)
    rises = np.vecdot(weights, bones[..., 2] @ above[gait.feet].T - heights) / weights.sum(axis=1)
    bones[:, 0, 2] -= smoothed(rises, 1.0, trend=True)
    left = np.zeros(len(bones))
    for end, at, since in zip(ends, (0, -1), sinces, strict=True):
        shares = smootherstep(1 - since / min(SETTLING + end.rests * SETTING_OFF / 3, span))
        _lead(bones, bones[at].copy(), wanted[at], shares)
        left += (1 - left) * shares
    times -= times[0]
    for end, near, since in zip(ends, ([0, 1], [-1, -2]), (times, times[::-1]), strict=True):
        if end.velocities is not None:
            coasted = end.points + (near[1] - near[0]) * interval * end.velocities
            coasted = carried(coasted[None], np.array([end.place]), np.array([end.heading]))
            [wanted] = bones_of(seen_from(coasted, places[near[1:]], headings[near[1:]]))
            shares = since / interval * (1 - since / min(MOMENTUM, span)).clip(min=0) ** 3
            _lead(bones, bones[near[1]].copy(), wanted, shares)
    points = above @ bones
    climbs = abs(np.diff(points[:, gait.feet, 2], axis=0)) / interval
    contacts = steps.contacts * (1 - ramp(climbs / (3 * SLOW)))
    for end, since in zip(ends, (sinces[0][:-1], sinces[1][1:]), strict=True):
        # A foot that is already on its way is not caught and put down again.
        soles = end.points[gait.feet]
        later = soles if end.velocities is None else soles + end.velocities[gait.feet] / RATE
        own = contacts_in(np.array([soles, later]), gait.standing, slow=2 * SLOW)
        contacts = np.minimum(contacts, own + smootherstep(since / LANDING - 0.5)[:, None])
    return Steps(points, contacts, steps.distances), left


def _lead(bones: Array, own: Array, wanted: Array, shares: Array) -> None:
    """Turn `bones` (T, P, 3) in place, by `shares` (T,) of the way from `own` to `wanted`."""
    frames = np.flatnonzero(shares)
    bones[frames, 0] += shares[frames, None] * (wanted[0] - own[0])
    normals, each = np.cross(own[1:], wanted[1:]), bones[frames, 1:]
    angles = np.arctan2(_sizes(normals), np.vecdot(own[1:], wanted[1:])[:, None] + 1e-24)
    angles, axes = shares[frames, None, None] * angles, normals / _sizes(normals)
    along = axes * np.vecdot(axes, each)[..., None]
    bones[frames, 1:] = (
        along + np.cos(angles) * (each - along) + np.sin(angles) * np.cross(axes, each)
    )


def _sizes(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-100
