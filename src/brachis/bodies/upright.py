"""Which way is up in a recording, since most files do not say."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.bodies.skeleton import Skeleton

LEVEL, NOISE = 0.03, 0.002  # of the body's size: drifts that any floor, and any marker, may have
FLOOR_QUANTILES = (0.05, 0.5)  # of the lowest point's height, which agree if there is a floor
CLEARLY = 2.5  # how much steadier a downward axis must be before it is believed
# Of the body's size: where the lowest point is on a floor at zero, and how far a body that only
# stands near that floor, or the middle of one that lies on it, may be from it.
ON_FLOOR, NEAR_FLOOR, LYING = (-0.03, 0.06), 0.2, 0.13
LOW = 0.3  # of its length: the least height of an animal, whose skeleton has y up
HANGING = 0.6  # of its size: how far above that floor a limb may swing
# The odds of x, y and z. Laboratories mostly have z up, animators y, and glTF asks for y.
MARKERS, SKELETON, GLTF = (0.5, 1.0, 2.0), (0.5, 1.5, 1.0), (0.1, 1.0, 0.2)
APART = 0.6  # of a group's size: a wider gap parts it from another performer, or a prop
FEWEST = 8  # points of a performer
MOST_POSES, MOST_POINTS = 32, 200  # in which groups are found


def upright_axes(recordings: Sequence[Array], body: Body | None = None) -> Array:
    """The rotation (3, 3) whose last row is the up axis of recordings of points (T, P, 3).

    Up is the axis along which the body is long, and whose lowest point keeps meeting one level.
    A body that lies down looks the same, so a floor at zero that bears it out counts for more.
    """
    performer = _largest_group(np.concatenate(recordings))
    recordings = [points[:, performer] for points in recordings]
    extents = np.mean([np.ptp(points, axis=1).mean(axis=0) for points in recordings], axis=0)
    size = extents.max() or 1.0
    lowest = [np.hstack([points.min(axis=1), -points.max(axis=1)]) for points in recordings]
    levels = np.array([np.quantile(low, FLOOR_QUANTILES, axis=0) for low in lowest]) / size
    drift = np.ptp(levels, axis=1).mean(axis=0).reshape(2, 3)
    odds = (GLTF if body.asset else SKELETON) if isinstance(body, Skeleton) else MARKERS
    axis = int((extents**2 * odds / (drift.min(axis=0) + LEVEL)).argmax())
    floors = levels[..., :3].reshape(-1, 3)
    if abs(floors[:, axis]).max() > NEAR_FLOOR:
        middles = np.mean([np.median(points[::8], axis=(0, 1)) for points in recordings], axis=0)
        borne = (middles < LYING * size) | (drift[:, axis].min() > CLEARLY * (drift[0] + LEVEL / 3))
        borne &= ((floors > ON_FLOOR[0]) & (floors < ON_FLOOR[1])).all(axis=0)
        # A motion that is drawn in a plane does not lie on that plane.
        quartiles = np.quantile(np.concatenate(recordings), (0.25, 0.75), axis=0)
        borne &= np.ptp(quartiles, axis=0).max(axis=0) > NOISE * size
        # A limb that swings above a floor at zero is steadiest at its top, like a body upside down.
        hangs = ((floors[:, axis] > 0) & (floors[:, axis] < HANGING)).all()
        may_be_down = extents[axis] == size and not hangs
        on_all_fours = odds != MARKERS and abs(floors[:, 1]).max() < LYING
        borne[1] |= on_all_fours and extents[1] > LOW * size and drift[0, 1] < LEVEL
        if borne.any():
            axis = int((borne * extents).argmax())
        elif may_be_down and drift[0, axis] > CLEARLY * (drift[1, axis] + NOISE):
            return np.roll(np.eye(3), 2 - axis, axis=0) * [[1.0], [-1.0], [-1.0]]
    return np.roll(np.eye(3), 2 - axis, axis=0)


def _largest_group(poses: Array) -> Array:
    """The indices of the points in poses (N, P, 3) that make up one performer."""
    some = np.arange(poses.shape[1])[:: -(-poses.shape[1] // MOST_POINTS)]
    poses = poses[:: -(-len(poses) // MOST_POSES), some]
    apart = np.linalg.norm(poses[:, :, None] - poses[:, None], axis=-1).mean(axis=0)
    group = np.arange(len(some))
    while len(group) > FEWEST:
        order, gaps = _linked(apart[np.ix_(group, group)])
        sides = np.split(group[order], [gaps.argmax()])
        sizes = [apart[np.ix_(side, side)].max(initial=0) for side in sides]
        larger = sides[int(np.argmax(sizes))]
        if gaps.max() <= APART * max(sizes) or len(larger) < FEWEST:
            break
        group = larger
    return some[group]


def _linked(apart: Array) -> tuple[Array, Array]:
    """The order in which Prim's algorithm joins points, and the gap that it crosses to each."""
    order, crossed, gaps = [0], [0.0], apart[0].copy()
    for _ in range(len(apart) - 1):
        gaps[order] = np.inf
        order.append(int(gaps.argmin()))
        crossed.append(gaps.min())
        gaps = np.minimum(gaps, apart[order[-1]])
    return np.array(order), np.array(crossed)
