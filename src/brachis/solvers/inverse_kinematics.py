"""Poses that meet constraints and are free of collision: seeds are projected, then checked."""

from __future__ import annotations

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.collision.checker import CollisionChecker
from brachis.compiled.clock import Deadline
from brachis.kinematics.forward import FIXED, FLOATING, REVOLUTE
from brachis.solvers.seeds import Seeding, keep, project_seeds
from brachis.terms.manifold import ConstraintSet
from brachis.terms.residuals import COORDINATE

MOST_SEEDS = 1024
SEEDS_A_SOLUTION = 6  # once there is one, the others that are wanted get this many seeds each
SEEDS_A_ROUND, NUMBERS_A_ROUND = 48, 16_000  # the clock is looked at between rounds
RESTING_FROM = 6  # colliding solutions, and no free one, after which resting is looked into
NO_TARGETS = np.zeros((0, 0, 4, 4))


class Solutions(NamedTuple):
    """For M targets: the first `counts` (M,) of `poses` (M, K, D) are valid, nearest first.

    `colliding` has, for a target's index, the first solution that was found to collide.
    """

    poses: Array
    counts: Array
    colliding: dict[int, Array]

    def of(self, target: int) -> Array:
        return self.poses[target, : self.counts[target]]


class Solver(NamedTuple):
    """Inverse kinematics for `body`, under the `constraints` that hold at `moment`.

    At the end of a motion a target may set something down. So there, if nothing is free, poses
    that only rest on something are valid.
    """

    body: Body
    constraints: ConstraintSet
    checker: CollisionChecker | None
    moment: float = 1.0

    def solve(
        self,
        near: Array,
        count: int,
        seed: Array,
        deadline: Deadline,
        most_seeds: int = MOST_SEEDS,
        targets: Array = NO_TARGETS,
    ) -> Solutions:
        """Up to `count` poses for each of M `targets`, or else for the constraints' own.

        Seeds spread from `near` (M, D) to the whole range.
        """
        body, checker, manifold = self.body, self.checker, self.constraints.manifold
        lower, upper = sampling_box(body, (manifold.lower, manifold.upper), near[None])
        counts, tried, blocked = np.zeros((3, len(near)), np.int64)
        poses = np.empty((len(near), count, near.shape[1]))
        box = np.atleast_2d(lower, upper)
        seeding = Seeding(targets, near, *box, *self._roles(), poses, counts, tried, blocked)
        tries = min(SEEDS_A_ROUND, 1 + NUMBERS_A_ROUND // max(manifold.gradients.size, 1))
        may_rest = self.moment == 1 and body.has_real_shapes
        pending = np.arange(len(near))
        colliding, resting = dict[int, Array](), dict[int, list[Array]]()
        while len(pending):
            deadline.check()
            found, owners = project_seeds(manifold, self.moment, seeding, pending, tries, seed)
            found = body.normalised(found)
            valid = ~checker.colliding(found) if checker else np.ones(len(found), bool)
            if checker and len(found) and not (valid.any() or blocked.any()):
                valid = ~checker.colliding(found) if checker.excuse_base(found[0]) else valid
            keep(seeding, found, owners, valid)
            stuck = np.flatnonzero(counts[owners] == 0)
            if len(near) == 1 and len(stuck):
                colliding.setdefault(0, found[stuck[0]])
            if checker and may_rest and len(stuck):
                stuck = stuck[blocked[owners[stuck]] >= RESTING_FROM]
                for index in stuck[~checker.overlapping(found[stuck])]:
                    resting.setdefault(owners[index], []).append(found[index])
            for target, rested in list(resting.items()):
                # One such pose may be chance. More mean that the target itself asks for contact.
                asked = len(rested) > 1 and bool(checker and checker.scene.shapes)
                if not counts[target] and (asked or tried[target] >= most_seeds):
                    each = np.full(len(rested), target)
                    keep(seeding, np.array(resting.pop(target)), each, each >= 0)
            enough = np.where(counts[pending], SEEDS_A_SOLUTION * count, most_seeds)
            pending = pending[(counts[pending] < count) & (tried[pending] < enough)]
        return Solutions(poses, counts, colliding)

    def _roles(self) -> tuple[Array, Array]:
        """(D,) each: the coordinates that the constraints depend on, and the periodic ones."""
        blocks, size = self.constraints.manifold.blocks, len(self.body.names)
        if not len(blocks) or blocks["kind"].max() >= COORDINATE:
            return np.ones(size, bool), np.zeros(size, bool)
        moving, periodic = _joints.get(self.body) or _joints.setdefault(self.body, _read(self.body))
        return (moving[blocks["link"]] | moving[blocks["base"]]).any(axis=0), periodic


_joints: WeakKeyDictionary[Body, tuple[Array, Array]] = WeakKeyDictionary()


def _read(body: Body) -> tuple[Array, Array]:
    """(L + 1, D), the coordinates that move each link and the world; and (D,), the periodic."""
    links, size = body.tree.links, len(body.names)
    moving, periodic = np.zeros((len(links) + 1, size), bool), np.ones(size, bool)
    for index, (parent, _, kind, _, first, multiplier, _) in enumerate(links.tolist()):
        moving[index] = moving[parent]
        if kind != FIXED:
            own = slice(first, first + (7 if kind == FLOATING else 1))
            moving[index, own] = True
            periodic[own] &= kind == REVOLUTE and abs(multiplier) == 1
    return moving, periodic


def sampling_box(
    body: Body, ranges: tuple[Array, Array], poses: Array, reach: float = 1.0
) -> tuple[Array, Array]:
    """The `ranges`; or where there are none, a box that reaches well beyond `poses` (N, ..., D)."""
    lower, upper = ranges
    if body.bounded:
        return lower, upper
    least, most = poses.min(axis=0), poses.max(axis=0)
    beyond = np.full(len(lower), reach * max(np.pi, (most - least).max()))
    for part in body.unit_quaternions:
        beyond[part] = 0.5
    if body.mobility is not None:
        beyond *= np.sqrt(body.mobility)
    return np.where(lower > -np.inf, lower, least - beyond), np.where(
        upper < np.inf, upper, most + beyond
    )
