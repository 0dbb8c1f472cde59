"""Projecting seeds onto constraints, for many targets in one call."""

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.compiled.borrowed import borrowed
from brachis.compiled.jit import inline, integer, kernel
from brachis.compiled.random import uniform
from brachis.terms.projection import EXACT, descend, workspace_shape
from brachis.terms.residuals import Manifold

DISTINCT = 0.1  # radians: solutions that are closer in every coordinate count as one
PATIENCE = 4  # steps without progress, after which another seed is the better bet
RAMP = 4  # seeds over which they spread from the nearby pose to the whole range
ALL_JOINTS_FROM = 8  # colliding solutions, after which joints that cannot help to reach move too


@borrowed
class Seeding(NamedTuple):
    """M targets, and how the search for each stands.

    Attributes:
        targets: (M or 0, B, 4, 4), to stand in for those of the manifold's blocks.
        near: (M, D), the first seeds.
        lower, upper: (M or 1, D), the box that the others come from.
        reaching: (D,), the coordinates that the constraints depend on.
        periodic: (D,), those for which a whole turn changes nothing.
        poses, counts: (M, K, D) and (M,), the valid solutions so far.
        tried, blocked: (M,), how many seeds were tried, and how many solutions collided.
    """

    targets: Array
    near: Array
    lower: Array
    upper: Array
    reaching: Array
    periodic: Array
    poses: Array
    counts: Array
    tried: Array
    blocked: Array


@inline
def _draw(seeding: Seeding, target: int, state: Array, pose: Array) -> None:
    tried, near, box = seeding.tried[target], seeding.near[target], target % len(seeding.lower)
    share = min(tried / RAMP, 1.0)
    if tried % RAMP == 1:  # with many joints, only a small change of posture is likely to be free
        share *= uniform(state)
    for d in range(len(pose)):
        lower, upper = seeding.lower[box, d], seeding.upper[box, d]
        anywhere = lower + uniform(state) * (upper - lower)
        moves = seeding.reaching[d] or seeding.blocked[target] >= ALL_JOINTS_FROM
        pose[d] = near[d] + (share * (anywhere - near[d]) if moves else 0.0)


@inline
def _unwind(manifold: Manifold, periodic: Array, near: Array, pose: Array) -> None:
    """Add the whole turns that bring each joint nearest to `near`, within its limits."""
    turn = 2 * np.pi
    for d in range(len(pose)):
        if periodic[d]:
            fewest = np.ceil((manifold.lower[d] - pose[d]) / turn)
            most = np.floor((manifold.upper[d] - pose[d]) / turn)
            pose[d] += turn * min(max(np.rint((near[d] - pose[d]) / turn), fewest), most)


@inline
def _is_among(pose: Array, others: Array, periodic: Array) -> bool:
    for other in others:
        widest = 0.0
        for d in range(len(pose)):
            gap = abs(pose[d] - other[d])
            widest = max(widest, min(gap, abs(gap - 2 * np.pi)) if periodic[d] else gap)
        if widest < DISTINCT:
            return True
    return False


@kernel
def project_seeds(
    manifold: Manifold, moment: float, seeding: Seeding, pending: Array, tries: int, seed: Array
) -> tuple[Array, Array]:
    """New solutions (N, D), as many as the `pending` targets lack; and their targets (N,).

    Each target gets at most `tries` seeds. These depend only on `seed` (1,) and their number.
    """
    _, wanted, size = seeding.poses.shape
    room = len(pending) * min(wanted, tries)
    found, owners, count = np.empty((room, size)), np.empty(room, np.int64), 0
    work, state, periodic = np.empty(workspace_shape(manifold)), seed.copy(), seeding.periodic
    for target in pending:
        for block in range(len(manifold.blocks) if len(seeding.targets) else 0):
            frame = manifold.blocks[block]["target"]
            for k in range(12):
                frame[k // 4, k % 4] = seeding.targets[target, block, k // 4, k % 4]
        first, known = count, seeding.poses[target, : seeding.counts[target]]
        for _ in range(tries):
            pose, state[0] = found[count], seed[0] * np.uint64(1 << 20 | 1)
            state[0] += np.uint64(seeding.tried[target])
            _draw(seeding, target, state, pose)
            # The solution that the nearby pose leads to is worth waiting for.
            patience = integer(PATIENCE if seeding.tried[target] % 16 else 10 * PATIENCE)
            seeding.tried[target] += 1
            if not descend(manifold, pose, moment, EXACT, work, patience):
                continue
            _unwind(manifold, periodic, seeding.near[target], pose)
            if _is_among(pose, known, periodic) or _is_among(pose, found[first:count], periodic):
                continue
            owners[count], count = target, count + 1
            if len(known) + count - first == wanted:
                break
    return found[:count], owners[:count]


@kernel
def keep(seeding: Seeding, poses: Array, owners: Array, valid: Array) -> None:
    """Put each valid one of `poses` (N, D) among its target's, nearest first. Count the others."""
    for index in range(len(poses)):
        target = owners[index]
        kept, at, near = seeding.poses[target], seeding.counts[target], seeding.near[target]
        if not valid[index]:
            seeding.blocked[target] += 1
        elif at < len(kept) and not _is_among(poses[index], kept[:at], seeding.periodic):
            seeding.counts[target] += 1
            while at and _square(kept[at - 1], near) > _square(poses[index], near):
                for d in range(len(near)):
                    kept[at, d] = kept[at - 1, d]
                at -= 1
            for d in range(len(near)):
                kept[at, d] = poses[index, d]


@inline
def _square(a: Array, b: Array) -> float:
    total = 0.0
    for d in range(len(a)):
        total += (a[d] - b[d]) ** 2
    return total
