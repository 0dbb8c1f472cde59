"""What the distances between a body's points tell: landmarks, limbs, and left from right."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.stance import centred, facing, turning

MOST_LANDMARKS = 64  # bounds the library's memory
K_MEANS_PASSES = 6  # from centres that are already spread out
RIDGE = 1e-4  # of the landmarks' scatter, since those on one bone are collinear
LIMBS = 5  # arms, legs and trunk
POINTS_A_LIMB = 4  # at least, on average; fewer have no shape to compare
LEAST_WOBBLE = 0.01  # of a distance, so that among rigid pairs the near ones join first
SIDED = 0.4  # the share of points that must have a side in their names for those to be believed
MIRROR_PLANES = 36  # tried otherwise; 5° off still pairs the right points
SIDES = {"l": "r", "L": "R", "left": "right", "Left": "Right", "LEFT": "RIGHT"}
SIDES |= {right: left for left, right in SIDES.items()}


def distances(first: Array, second: Array) -> Array:
    """Between all rows of (N, F) and (M, F), as (N, M)."""
    squares = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1)
    return np.sqrt(np.maximum(squares - 2 * first @ second.T, 0))


def spacing(poses: Array) -> tuple[Array, Array]:
    """The mean distance (P, P) between points over poses (N, P, 3), and its standard deviation."""
    poses = centred(poses)
    first = distances(poses[0], poses[0])
    total, squares = np.zeros_like(first), np.zeros_like(first)
    for pose in poses:
        change = distances(pose, pose) - first
        total += change
        squares += change * change
    total /= len(poses)
    return first + total, np.sqrt(np.maximum(squares / len(poses) - total**2, 0))


def tracks(poses: Array) -> Array:
    """One row (P, 3N) a point, so that distances between rows go with those between points."""
    return centred(poses).transpose(1, 0, 2).reshape(poses.shape[1], -1)


def spread_out(rows: Array, count: int) -> Array:
    """The indices of up to `count` rows, each as far as can be from those before it."""
    chosen = [int(np.square(rows - rows.mean(axis=0)).sum(axis=1).argmax())]
    gaps = np.full(len(rows), np.inf)
    while len(chosen) < count:
        gaps = np.minimum(gaps, np.square(rows - rows[chosen[-1]]).sum(axis=1))
        if not gaps.any():
            break
        chosen.append(int(gaps.argmax()))
    return np.array(chosen)


def clusters(rows: Array, count: int) -> Array:
    """Each row's cluster by k-means, numbered from 0 with none empty."""
    centres = rows[spread_out(rows, count)]
    for _ in range(K_MEANS_PASSES):
        labels = np.unique(distances(rows, centres).argmin(axis=1), return_inverse=True)[1]
        centres = averaging(labels) @ rows
    return labels


def limbs(poses: Array) -> Array:
    """Each point's limb (P,), from poses (N, P, 3): points that stay near and move together."""
    apart, wobble = spacing(poses)
    labels, sizes = np.arange(len(apart)), np.ones(len(apart))
    # Rigid pairs, and left and right, would tie; rounding must not decide between them.
    squares = apart * (wobble + LEAST_WOBBLE * apart) + 1e-6 * apart.mean() ** 2
    squares *= 1 + 1e-4 * np.add.outer(labels, labels)
    np.fill_diagonal(squares, np.inf)
    for _ in range(
        len(labels) - np.clip(len(labels) // POINTS_A_LIMB, 1, LIMBS)
    ):  # Ward's clustering
        kept, gone = sorted(divmod(int(squares.argmin()), len(labels)))
        merged = (sizes + sizes[kept]) * squares[kept] + (sizes + sizes[gone]) * squares[gone]
        merged = (merged - sizes * squares[kept, gone]) / (sizes + sizes[kept] + sizes[gone])
        squares[kept] = squares[:, kept] = merged
        squares[gone] = squares[:, gone] = np.inf
        sizes[kept] += sizes[gone]
        labels[labels == gone] = kept
    return np.unique(labels, return_inverse=True)[1]


def averaging(labels: Array) -> Array:
    """The matrix (K, N) that takes the mean of each of K labels."""
    members = labels == np.arange(labels.max() + 1)[:, None]
    return members / members.sum(axis=1, keepdims=True)


def landmarks(poses: Array) -> tuple[Array, Array]:
    """Matrices (L, P) from points to a few landmarks, and (P, L) back, for poses (N, P, 3)."""
    count = poses.shape[1]
    if count <= MOST_LANDMARKS:
        return np.eye(count), np.eye(count)
    rows = tracks(poses)
    labels = clusters(rows, MOST_LANDMARKS)
    reduce = averaging(labels)
    # A point is its own landmark plus a ridge regression on the body's shape.
    shape = np.eye(len(reduce)) - 1 / len(reduce)
    known = shape @ reduce @ rows
    scatter = known @ known.T
    scatter += RIDGE * scatter.diagonal().mean() * np.eye(len(reduce))
    offsets = np.linalg.solve(scatter, known @ (rows - (reduce @ rows)[labels]).T).T
    return reduce, np.eye(len(reduce))[labels] + offsets @ shape


def counterparts(names: Sequence[str], poses: Array, template: Array) -> Array:
    """Each point's opposite number (P,) across the body, by name or else by place."""
    where = {name: index for index, name in enumerate(names)}
    named = np.array([where[_opposite(name, where)] for name in names])
    if (named != np.arange(len(names))).mean() >= SIDED:
        return named
    poses = centred(poses)
    poses = poses @ facing(poses, template)
    # How far a point roams tells a hand from the hip that it hangs beside.
    roaming = np.column_stack([np.sqrt(poses[..., :2].var(axis=0).sum(-1)), poses[..., 2].std(0)])
    own = np.hstack([template, roaming])
    # The planes are counted from the body's widest direction, so that they turn with it.
    widest = np.angle(np.square(template[:, 0] + 1j * template[:, 1]).sum())
    turns = turning(widest + np.linspace(0, 2 * np.pi, MIRROR_PLANES, endpoint=False))
    best, least = named, np.inf
    for reflected in (template * (-1, 1, 1)) @ turns:
        apart = distances(own, np.hstack([reflected, roaming]))
        if (misfit := apart.min(axis=1).mean()) < least:
            best, least = apart.argmin(axis=1), misfit
    return best


def _opposite(name: str, names: dict[str, int]) -> str:
    for side in re.finditer(r"(?i:left|right)|(?<![A-Za-z])[lrLR]|[lrLR](?![A-Za-z])", name):
        other = name[: side.start()] + SIDES.get(side[0], side[0]) + name[side.end() :]
        if other in names:
            return other
    return name
