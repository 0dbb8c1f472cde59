"""The links, and the single solids of links, that are made to touch.

Each solid is judged by itself, so that a bearing excuses nothing else on its two links. A link
that is all spheres is one solid, since they only approximate it.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, NamedTuple, Self, TypeAlias

import numpy as np

from brachis.arrays import Array
from brachis.geometry.link_pairs import (
    Excuses,
    Pair,
    PairRules,
    Spheres,
    joints_between,
    rigid_bodies,
    touching,
    trial_poses,
)
from brachis.geometry.solids import Geometry
from brachis.kinematics.forward import PRISMATIC, REVOLUTE
from brachis.kinematics.tree import KinematicTree

if TYPE_CHECKING:
    from brachis.geometry.distance import Solids

# Reasons by two links and two of their solids, or by two links and `WHOLE`.
Findings: TypeAlias = dict[tuple[int, int, int, int], str]
WHOLE = (-1, -1)

POSES_FOR_JOINTS, POSES_FOR_SOLIDS, POSES_FOR_SPHERES = 64, 512, 4096
BEARING = 0.01  # metres within which solids count as meeting at their joint
# Faces that an SRDF's own state presses together are a bearing's, if they never part by this much.
PLAY = 0.001


class Verdict(NamedTuple):
    """The pairs of links to check; why others are not; and why some of their solids are not."""

    pairs: list[Pair]
    unchecked: Excuses
    joined: Excuses

    @classmethod
    def of(cls, pairs: Sequence[Pair], findings: Findings) -> Self:
        unchecked = {key[:2]: why for key, why in findings.items() if key[2:] == WHOLE}
        joined = {key[2:]: why for key, why in findings.items() if key[2:] != WHOLE}
        return cls([pair for pair in pairs if pair not in unchecked], unchecked, joined)


class Judge:
    """A robot's geometry in its `usual` poses (N, D), the neutral one first, and in random ones."""

    def __init__(
        self,
        tree: KinematicTree,
        spheres: Spheres,
        solids: Sequence[Geometry],
        limits: tuple[Array, Array],
        usual: Array,
    ) -> None:
        self.tree, self.spheres, self.solids = tree, spheres, solids
        self.limits, self.usual = limits, usual
        self.members: dict[int, list[int]] = {link: [] for link in spheres}
        for index, solid in enumerate(solids):
            self.members.setdefault(tree.index(solid.link), []).append(index)

    def excuses(self, pairs: Sequence[Pair], rules: PairRules) -> Findings:
        """Why some of `pairs`, on which no SRDF has its author's word, are not to be checked."""
        parents = self.tree.links["parent"].tolist()
        # A link without collision geometry only joins others, so it counts as part of its parent.
        owners: list[int] = []
        for link, parent in enumerate(parents):
            solid = link in self.spheres and link not in rules.visual
            owners.append(link if solid or parent < 0 else owners[parent])
        joints = self.tree.links[rigid_bodies(self.tree)]
        slides = np.where(joints["kind"] == PRISMATIC, joints["coordinate"], -1)

        def findings(a: int, b: int) -> Findings:
            if not rules.disabled and slides[a] == slides[b] >= 0:
                return {(a, b, *WHOLE): "fingers"}
            found: Findings = {}
            if not rules.disabled and owners[parents[b]] == a:
                found = self.findings((a, b), "neighbours")
            if (a, b, *WHOLE) not in found and not rules.visual.isdisjoint((a, b)):
                found = self.findings((a, b), "visual") or found
            return found or self.findings((a, b), "always")

        judged = (findings(*pair) for pair in pairs if pair not in rules.enabled)
        return {key: why for found in judged for key, why in found.items()}

    def findings(self, pair: Pair, why: str) -> Findings:
        """What of a pair of links has this reason: "neighbours", "visual" or "always"."""
        round_ = all(self.solids[i].kind == "sphere" for link in pair for i in self.members[link])
        exact = not round_ and all(self.members[link] for link in pair)
        parts = np.array(list(product(*map(self.members.get, pair))) if exact else [WHOLE])  # type: ignore[arg-type]
        if why == "visual":
            excused = np.full(len(parts), self._meet(pair, parts, self._usual, BEARING).any())
        elif why == "neighbours":
            excused = self._at_joint(pair, parts, exact)
        else:
            excused = self._always(pair, parts, POSES_FOR_SOLIDS if exact else POSES_FOR_SPHERES)
            if excused.any():  # then the links are made to meet, as neighbours are
                excused |= self._at_joint(pair, parts, exact)
        chosen = [WHOLE] if excused.all() else parts[excused].tolist()
        return {(*pair, i, j): why for i, j in chosen}

    def _at_joint(self, pair: Pair, parts: Array, exact: bool) -> Array:
        """(K,): whether their contact is that of a joint, not of a tool that reaches its bed."""
        between = self.tree.links["kind"][joints_between(self.tree, pair)]
        excused = self._meet(pair, parts, self._tried, BEARING).mean(axis=0) > 0.5
        if len(between) == 1 or (between == REVOLUTE).all():
            # Nobody vouches for the neutral pose: a boom may meet its post there.
            excused |= self._meet(pair, parts, self._usual[int(exact) :], 0.0).any(axis=0)
        return excused

    def _always(self, pair: Pair, parts: Array, count: int) -> Array:
        """(K,): whether they touch in the usual poses and in `count` others."""
        excused, done = np.asarray(self._meet(pair, parts, self._usual, PLAY).all(axis=0)), 0
        if not excused.any():
            return excused
        play = PLAY * self._meet(pair, parts[excused], self._usual[1:], 0.0).any()
        poses = np.r_[self.usual, trial_poses(self.tree, *self.limits, count)]
        while excused.any() and done < len(poses):
            frames = self.tree.frames(poses[done : done + min(8 * done + 2, 512)])
            excused[excused] = self._meet(pair, parts[excused], frames, play).all(axis=0)
            done += len(frames)
        return excused

    def _meet(self, pair: Pair, parts: Array, frames: Array, within: float) -> Array:
        """(N, K) for `parts` (K, 2) at all links' `frames` (N, L, 4, 4). Spheres must overlap."""
        if parts[0, 0] < 0:
            return touching(self.spheres, pair, frames)[:, None]
        from brachis.geometry.packed_solids import mark_meeting

        found = np.zeros((len(frames), len(parts)), bool)
        if touching(self.spheres, pair, frames, within).any():
            mark_meeting(self._packed, parts, np.ascontiguousarray(frames[:, pair]), within, found)
        return found

    @cached_property
    def _usual(self) -> Array:
        return self.tree.frames(self.usual)

    @cached_property
    def _tried(self) -> Array:
        return self.tree.frames(trial_poses(self.tree, *self.limits, POSES_FOR_JOINTS))

    @cached_property
    def _packed(self) -> Solids:
        from brachis.geometry.packed_solids import pack_solids

        return pack_solids([solid.shape() for solid in self.solids])
