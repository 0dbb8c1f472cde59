"""Tighter spheres where two links pass close to each other without touching.

Spheres stick out from their meshes, so links a centimetre apart would seem to collide. Where that
spoils a named pose, or many random ones, each link's spheres may use only their share of the gap.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from scipy.spatial import KDTree

from brachis.arrays import Array
from brachis.geometry.link_pairs import Pair, Spheres, seen_from, touching
from brachis.geometry.sphere_fit import Surface

# Links nearer than this, in metres, count as touching. Named poses are worth more spheres.
CONTACT = 0.003
NAMED_CONTACT = 0.0008
SHARE_OF_GAP = 0.4
FALSE_ALARMS = 0.03
POSES_MEASURED = 24


def tightened(
    surfaces: Mapping[int, Surface], spheres: Spheres, pairs: list[Pair], usual: Array, tried: Array
) -> Spheres:
    """`spheres`, with those of close links fitted again.

    `usual` and `tried` are all links' frames (N, L, 4, 4), at the named poses and at random ones.
    """
    room: dict[int, Array] = {}
    spoiled: dict[Pair, Array] = {}
    for pair in pairs:
        if all(link in surfaces for link in pair):
            frames, gaps = _false_alarms(surfaces, spheres, pair, usual, tried)
            for link, gap in gaps.items():
                room[link] = np.minimum(room.get(link, np.inf), gap)
                spoiled[pair] = frames
    allowances = {link: _allowances(surfaces[link], gaps) for link, gaps in room.items()}
    fitted = {**spheres} | {link: surfaces[link].spheres(allowances[link]) for link in room}
    # A shell that another link moves inside cannot be filled after all.
    for pair, frames in spoiled.items():
        for link, other in (pair, pair[::-1]):
            bare = np.c_[surfaces[other].probes, np.zeros(len(surfaces[other].probes))]
            intrudes = touching({link: fitted[link], other: bare}, (link, other), frames)
            if link in allowances and intrudes.mean() > 0.5:
                fitted[link] = surfaces[link].spheres(allowances.pop(link), fill=False)
    return fitted


def _false_alarms(
    surfaces: Mapping[int, Surface], spheres: Spheres, pair: Pair, usual: Array, tried: Array
) -> tuple[Array, dict[int, Array]]:
    """The frames at which a pair should stop seeming to touch, and each probe's least gap there."""
    named, random = usual[touching(spheres, pair, usual)], tried[touching(spheres, pair, tried)]
    rate = len(random) / len(tried)
    frames = np.r_[named, random[: POSES_MEASURED if rate > FALSE_ALARMS else 0]]
    if not len(frames):
        return frames, {}
    ample = max(surfaces[link].allowance for link in pair) / SHARE_OF_GAP
    gaps = {
        link: _gaps(seen_from(other, link, surfaces[link].probes, frames), surfaces[other], ample)
        for link, other in (pair, pair[::-1])
    }
    least = np.min([gap.min(axis=1) for gap in gaps.values()], axis=0)
    wanted = least > np.where(np.arange(len(frames)) < len(named), NAMED_CONTACT, CONTACT)
    # The narrowest gaps cost the most spheres, so those are the false alarms that stay.
    narrowest = [index for index in np.argsort(least) if wanted[index] and index >= len(named)]
    wanted[narrowest[: math.ceil(POSES_MEASURED * FALSE_ALARMS / max(rate, FALSE_ALARMS))]] = False
    return frames[wanted], {link: gaps[link][wanted].min(axis=0) for link in pair if wanted.any()}


def _gaps(points: Array, surface: Surface, ample: float) -> Array:
    """From `points` (N, P, 3) to a surface, or infinity where there is `ample` room."""
    low, high = surface.nearest.mins - ample, surface.nearest.maxes + ample
    near = ((points > low) & (points < high)).all(axis=-1)
    gaps = np.full(near.shape, np.inf)
    gaps[near] = surface.nearest.query(points[near], distance_upper_bound=ample)[0]
    return gaps


def _allowances(surface: Surface, gaps: Array) -> Array:
    """From the `gaps` at a surface's probes, how far spheres may stick out at all its points."""
    around = KDTree(surface.probes).query(surface.points, k=[1, 2, 3, 4])[1]
    return np.minimum(SHARE_OF_GAP * np.append(gaps, np.inf)[around].min(axis=1), surface.allowance)
