"""Pairs of links whose real geometry shows that they need no checking.

Spheres stick out, so their touching proves nothing about the links. A pair is excused only if
its solids touch in every trial pose, or are proven apart in every pose within the limits.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from brachis.arrays import Array
from brachis.geometry.link_pairs import (
    Excuses,
    Pair,
    Spheres,
    joints_between,
    seen_from,
    touching,
    trial_ranges,
)
from brachis.geometry.mesh_contact import BoxTree, box_tree, encloses, may_touch
from brachis.kinematics.forward import FLOATING, REVOLUTE
from brachis.kinematics.tree import KinematicTree

# A proof is worth trying for a pair that seems to touch this often, and has so few coordinates.
OFTEN = 0.03
FEW_COORDINATES, MOST_COORDINATES = 2, 4
# Spheres that still overlap when this much smaller, in metres, point to a real contact.
OVERSHOOT = 0.01
# Box tests for one proof, at some 30 ns each, and what a cell of poses costs in those.
BUDGET, BLOCKING_BUDGET, CELL_COST = 8_000_000, 60_000_000, 200
POSES_AT_ONCE = 32
# Faces that an SRDF's own state presses together are a bearing's, if they never part by this much.
PLAY = 0.001
LEVER = 0.1  # metres that a radian counts for, in choosing which range to halve


@dataclass(frozen=True)
class Solid:
    """A link's triangles (F, 3, 3), part by part and in one tree."""

    parts: list[Array]
    tree: BoxTree


def excused(
    tree: KinematicTree,
    spheres: Spheres,
    parts_of: Callable[[int], list[Array]],
    pairs: list[Pair],
    limits: tuple[Array, Array],
    usual: Array,
    tried: Array,
) -> Excuses:
    """Those of `pairs` that always touch or never do, and that spheres would make a nuisance.

    `usual` and `tried` are all links' frames (N, L, 4, 4), at the named poses and at random ones.
    The first is the neutral pose, and the others of `usual` are an SRDF's.
    """
    frames = np.r_[usual, tried]

    @cache
    def solid(link: int) -> Solid:
        parts = parts_of(link)
        return Solid(parts, box_tree(np.concatenate(parts)))

    def reason(pair: Pair) -> str | None:
        joints = joints_between(tree, pair)
        count = len(set(tree.links["coordinate"][joints].tolist()))
        blocking = touching(spheres, pair, usual).any()
        if not blocking and count > FEW_COORDINATES:
            return None
        seeming = frames[touching(spheres, pair, frames)]
        inseparable = len(seeming) == len(frames)
        if not blocking and (len(seeming) < OFTEN * len(frames) or _deep(spheres, pair, seeming)):
            return None
        if count > MOST_COORDINATES and not inseparable:
            return None
        solids = solid(pair[0]), solid(pair[1])
        if inseparable:
            play = PLAY if _in_contact(solids, pair, usual[1:]).any() else 0.0
            if all(_in_contact(solids, pair, some, play).all() for some in _chunks(frames)):
                return "always"
        if any(_in_contact(solids, pair, some).any() for some in _chunks(seeming)):
            return None
        budget = BLOCKING_BUDGET if blocking else BUDGET
        apart = count <= MOST_COORDINATES and _never_meet(
            tree, solids, pair, joints, limits, budget
        )
        return "never" if apart else None

    return {pair: why for pair in pairs if (why := reason(pair))}


def _chunks(frames: Array) -> list[Array]:
    return np.split(frames, range(POSES_AT_ONCE, len(frames), POSES_AT_ONCE))


def _deep(spheres: Spheres, pair: Pair, frames: Array) -> bool:
    cores = {link: spheres[link] - (0, 0, 0, OVERSHOOT) for link in pair}
    cores = {link: rows[rows[:, 3] > 0] for link, rows in cores.items()}
    return all(map(len, cores.values())) and bool(touching(cores, pair, frames).any())


def _in_contact(solids: tuple[Solid, Solid], pair: Pair, frames: Array, play: float = 0) -> Array:
    """(N,), whether the surfaces come within `play`, or a part of one link is inside the other."""
    placed = np.linalg.solve(frames[:, pair[0]], frames[:, pair[1]])
    twists = np.tile([[play, 0.0, 0.0], [0.0, 0.0, 0.0]], (len(frames), 1, 1, 1))
    found = may_touch(solids[0].tree, solids[1].tree, placed, twists, np.iinfo(np.int64).max)[0]
    for outer, inner in ((0, 1), (1, 0)):
        for shell, part in product(solids[outer].parts, solids[inner].parts):
            corners = seen_from(pair[outer], pair[inner], part[0, :1], frames[~found])
            found[~found] = encloses(shell, corners[:, 0])
    return found


def _never_meet(
    tree: KinematicTree,
    solids: tuple[Solid, Solid],
    pair: Pair,
    joints: list[int],
    limits: tuple[Array, Array],
    budget: int,
) -> bool:
    """Halve the joints' ranges until, in each cell, the links are farther apart than they move."""
    moving = tree.links[joints]
    coordinates, turning = moving["coordinate"], moving["kind"] == REVOLUTE
    # One turn of a coordinate without limits must show all that it can do.
    periodic = turning & (moving["multiplier"] % 1 == 0)
    bounded = np.isfinite(limits[1] - limits[0])[coordinates]
    if (moving["kind"] == FLOATING).any() or not (bounded | periodic).all():
        return False
    least, most = trial_ranges(*limits)
    cells, half = (least + most)[None] / 2, (most - least) / 2
    while (budget := budget - CELL_COST * len(cells)) > 0:
        frames = tree.frames(cells)
        frames = np.linalg.inv(frames[:, pair[:1]]) @ frames[:, [*joints, pair[1]]]
        moves = abs(moving["multiplier"]) * half[coordinates]
        axes = np.einsum("njik,jk->nji", frames[:, :-1, :3, :3], moving["axis"] * moves[:, None])
        linear = np.where(turning[:, None], np.cross(frames[:, :-1, :3, 3], axes), axes)
        twists = np.stack([linear, axes * turning[:, None]], axis=2)
        near, budget = may_touch(solids[0].tree, solids[1].tree, frames[:, -1], twists, budget)
        if not near.any():
            return True
        widest = coordinates[(moves * np.where(turning, LEVER, 1)).argmax()]
        half[widest] /= 2
        step = np.where(np.arange(tree.size) == widest, half, 0)
        cells = np.r_[cells[near] - step, cells[near] + step]
    return False
