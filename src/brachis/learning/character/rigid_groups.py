"""Finding the groups of markers that move as one, and the joints between them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.learning.character import rotations
from brachis.learning.character.anatomy import averaging, spacing
from brachis.learning.character.stance import centred

# How far a distance may wobble, as shares of the body's radius.
TIGHTEST = 1e-5  # rounding, in markers that were computed
WITHIN_GROUP = 0.01  # skin moving on one bone
AT_JOINT = 0.02  # that, and the play in a joint
STEADY = 3.0  # times the wobble of a typical marker's steadiest distance: rigid, in this take
LONGEST_LOOSE = 0.9  # of the radius: a longer distance that wobbles is no bone, but a held pose
STRETCH = 0.04  # of a distance, which no bone gives
FEWEST_FOR_PIVOT = 4  # markers, to fix a group's rotation despite noise
RIDGE = 1e-4  # a hinge leaves its pivot free along the axis; this keeps it near the markers
REMOTE = 0.01  # the slack that a pivot's distance from its markers counts as, so near ones win
FLAT = 0.02  # of a group's extent: along a thinner direction, a pivot is not extrapolated


class Pivot(NamedTuple):
    """A point that two groups share, as weights on the markers of each."""

    first: int
    second: int
    in_first: Array
    in_second: Array


class Structure(NamedTuple):
    """Each group's markers, the joints between groups, and each marker's tree (P,).

    `hinges` (H, 4) are two groups, and two markers on an axis that both turn about.
    """

    groups: list[Array]
    pivots: list[Pivot]
    hinges: Array
    trees: Array


def rigid_groups(poses: Array) -> Structure:
    """The structure that poses (N, P, 3) show.

    Groups grow from the steadiest distances. They then join through a shared marker or a point
    that is fixed in both, never in a loop, so that their rotations alone fix a tree's shape.
    """
    poses = centred(poses)
    radius = np.sqrt(np.square(poses).sum(axis=-1).mean())
    apart, wobble = spacing(poses)
    wobble[wobble >= STRETCH * apart] = np.inf
    np.fill_diagonal(wobble, np.inf)
    tight = np.clip(
        STEADY * np.median(wobble.min(axis=1)), TIGHTEST * radius, WITHIN_GROUP * radius
    )
    trees = np.arange(len(apart))
    groups = _cliques(wobble, tight, trees)
    pivots = _pivots(poses, groups, AT_JOINT * radius, trees)
    groups += _cliques(
        np.where(apart < LONGEST_LOOSE * radius, wobble, np.inf), AT_JOINT * radius, trees
    )
    homes: dict[int, list[int]] = {}
    hinges = []
    for index, group in enumerate(groups):
        for marker in group.tolist():
            earlier = homes.setdefault(marker, [])
            for home in earlier[:1]:
                pivots.append(
                    Pivot(home, index, 1.0 * (groups[home] == marker), 1.0 * (group == marker))
                )
            for home in earlier:
                if len(on_axis := _on_axis(groups[home], group, wobble <= tight)):
                    hinges.append([home, index, marker, on_axis[apart[marker, on_axis].argmax()]])
            earlier.append(index)
    labels = np.unique(trees, return_inverse=True)[1]
    return Structure(groups, pivots, np.array(hinges, np.int64).reshape(-1, 4), labels)


def _on_axis(first: Array, second: Array, steady: Array) -> Array:
    """The markers of each group that keep their distance from all of the other's."""
    if min(len(first), len(second)) < FEWEST_FOR_PIVOT:
        return first[:0]
    both = steady[first][:, second]
    return np.concatenate([first[both.all(axis=1)], second[both.all(axis=0)]])


def _cliques(wobble: Array, tolerance: float, trees: Array) -> list[Array]:
    """Groups of markers from different `trees`, which are merged in place."""
    pairs = np.argwhere(np.triu(wobble <= tolerance))
    groups = []
    for first, second in pairs[wobble[tuple(pairs.T)].argsort()].tolist():
        if trees[first] == trees[second]:
            continue
        group, worst = [first], wobble[first].copy()
        while worst[second] <= tolerance:
            group.append(second)
            trees[trees == trees[second]] = trees[first]
            worst = np.where(trees == trees[first], np.inf, np.maximum(worst, wobble[second]))
            second = int(worst.argmin())
        groups.append(np.array(group))
    return groups


def _pivots(poses: Array, groups: list[Array], tolerance: float, trees: Array) -> list[Pivot]:
    """Points that stay fixed in two groups of different `trees`, which are merged in place."""
    large = [index for index, group in enumerate(groups) if len(group) >= FEWEST_FOR_PIVOT]
    if len(large) < 2:
        return []
    owners = np.repeat(np.arange(len(large)), [len(groups[index]) for index in large])
    points = poses[:, np.concatenate([groups[index] for index in large])]
    centres = averaging(owners) @ points
    shapes = points - centres[:, owners]
    turns = rotations.fitted(np.broadcast_to(shapes[0], shapes.shape), shapes, owners)
    units = np.tile(np.eye(3), (len(poses), len(large), 1))
    axes = rotations.turned(turns, units, np.repeat(np.arange(len(large)), 3))
    axes = (
        axes.reshape(len(poses), len(large), 3, 3).transpose(1, 2, 0, 3).reshape(len(large), 3, -1)
    )
    centres = centres.transpose(1, 0, 2).reshape(len(large), -1)
    found = []
    for first in range(len(large) - 1):
        others = axes[first + 1 :]
        design = np.concatenate([np.broadcast_to(axes[first], others.shape), -others], axis=1)
        gaps = (centres[first + 1 :] - centres[first])[..., None]
        scatter = design @ design.mT + RIDGE * len(poses) * np.eye(6)
        arms = np.linalg.solve(scatter, design @ gaps)
        slack = np.sqrt(np.square(design.mT @ arms - gaps).sum(axis=(1, 2)) / len(poses))
        reach = np.linalg.norm(arms, axis=(1, 2))
        found += [
            (slack[k] + REMOTE * reach[k], first, first + 1 + k, arms[k].reshape(2, 3))
            for k in np.flatnonzero(slack <= tolerance).tolist()
        ]
    pivots = []
    for _, first, second, arms in sorted(found, key=lambda each: each[0]):
        ours, theirs = (trees[groups[large[side]][0]] for side in (first, second))
        if ours != theirs:
            trees[trees == theirs] = ours
            weights = [
                arm @ np.linalg.pinv(shapes[0, owners == side], FLAT) + 1 / (owners == side).sum()
                for side, arm in zip((first, second), arms, strict=True)
            ]
            pivots.append(Pivot(large[first], large[second], *weights))
    return pivots
