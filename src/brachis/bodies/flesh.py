"""How thick a skeleton's limbs are, from the lengths of its bones alone.

A limb tapers towards its tip, the trunk lies between the limbs, and the head is what the trunk
carries beside its last pair of them. Names play no part.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.bodies.joints import Joint

STATURE = 0.8  # of the span: the way along the bones from a toe to a fingertip
# Shares of the stature, as of an adult of ordinary build.
TIP, TRUNK, HEAD, LIMB = 0.014, 0.064, 0.055, 0.27  # three radii, and the least length of a limb
TAPER = 0.062  # radius gained for each unit of length from the tip
APART = 0.9  # radii between the spheres along a bone
ALOFT = 0.3  # of the span: a first bone this long only says where the body is


class Bone(NamedTuple):
    """A line in one joint's frame, with the radius of the flesh at either end."""

    joint: int
    first: Array
    last: Array
    radii: tuple[float, float]

    def spheres(self) -> tuple[Array, Array]:
        """Centres (S, 3) and radii (S,)."""
        length = np.linalg.norm(self.last - self.first)
        shares = np.linspace(0, 1, 1 + int(np.ceil(length / (APART * np.mean(self.radii)))))
        centres = self.first + shares[:, None] * (self.last - self.first)
        return centres, np.interp(shares, (0, 1), self.radii)


class Build:
    """The shape of a tree of joints.

    Attributes:
        root: The joint that carries the body. Those above it only place it.
        carried: (J,), true for the root and the joints below it.
        stature: About the height of a person with these bones, in their unit.
    """

    def __init__(self, joints: Sequence[Joint]) -> None:
        self.joints = joints
        self.children: list[list[int]] = [[] for _ in joints]
        self.lengths = np.array([_norm(j.offset) + _norm(j.tip) for j in joints])
        self.reach = np.array([max(map(_norm, j.end_sites), default=0.0) for j in joints])
        sizes, spans = np.ones(len(joints), int), self.reach.copy()
        for index in reversed(range(len(joints))):
            if (parent := joints[index].parent) >= 0:
                own = self.reach[index] + self.lengths[index]
                spans[parent] = max(spans[parent], spans[index], self.reach[parent] + own)
                self.reach[parent] = max(self.reach[parent], own)
                sizes[parent] += sizes[index]
                self.children[parent].append(index)
        root = max((k for k, joint in enumerate(joints) if joint.parent < 0), key=sizes.__getitem__)
        while self.children[root]:
            heavy, *others = sorted(self.children[root], key=lambda child: -sizes[child])
            forks = spans[heavy] > 1.2 * self.reach[heavy] and sizes[heavy] > 5
            aloft = _norm(joints[heavy].offset) > ALOFT * spans[heavy]
            if not forks or (not aloft and any(sizes[k] > 2 for k in others)):
                break
            root = heavy
        self.root, self.stature = root, STATURE * float(spans[root] + _norm(joints[root].tip))
        self.carried = np.zeros(len(joints), bool)
        for index, joint in enumerate(joints):
            self.carried[index] = index == root or (
                joint.parent >= 0 and self.carried[joint.parent]
            )

    def bones(self) -> list[Bone]:
        """All that is carried. Each is in the frame of the joint whose turn moves it."""
        trunk, head = self._trunk_and_head()
        found, origin = [], np.zeros(3)
        for index in np.flatnonzero(self.carried).tolist():
            joint, beyond = self.joints[index], self.reach[index]
            offset, tip = np.array(joint.offset, float), np.array(joint.tip, float)
            thick = TRUNK * self.stature * (index in trunk)
            far, near = (max(self._limb(beyond + more), thick) for more in (0, _norm(tip)))
            if index != self.root and offset.any():
                radii = max(self._limb(beyond + self.lengths[index]), thick), near
                found.append(Bone(joint.parent, origin, offset, radii))
            if tip.any() or not self.children[index]:
                found.append(Bone(index, -tip, origin, (near, far)))
            for site in filter(np.any, map(np.array, joint.end_sites)):
                found.append(Bone(index, origin, site, (self._limb(_norm(site)), self._limb(0))))
        return found if head is None else [*found, self._skull(head)]

    def _limb(self, from_tip: float) -> float:
        return min(TIP * self.stature + TAPER * from_tip, TRUNK * self.stature)

    def _trunk_and_head(self) -> tuple[set[int], int | None]:
        """The joints from the root to the last fork into limbs, and the end of what goes on."""
        way, trunk, neck = [self.root], set[int](), None
        while children := sorted(self.children[way[-1]], key=self.extent, reverse=True):
            limbs = [child for child in children if self.extent(child) > LIMB * self.stature]
            onward = next((child for child in limbs if self._forks(child)), None)
            if onward is None:
                if len(limbs) > 1 and len(way) > 1:
                    trunk, neck = set(way), self._odd_one(children)
                break
            way.append(onward)
        while neck is not None and self.children[neck]:
            neck = max(self.children[neck], key=self.extent)
        return trunk, neck

    def extent(self, joint: int) -> float:
        """The longest way along the bones from a joint's parent, through it, to a tip."""
        return float(self.reach[joint] + self.lengths[joint])

    def _forks(self, joint: int) -> bool:
        """Whether two limbs part at it, or below it."""
        limbs = [k for k in self.children[joint] if self.extent(k) > LIMB * self.stature]
        return len(limbs) > 1 or any(map(self._forks, limbs))

    def _odd_one(self, children: list[int]) -> int | None:
        """The longest of them, but for the two long ones that are most alike."""
        extents = np.array([self.extent(child) for child in children])
        pair = int(np.where(extents[1:] > LIMB * self.stature, -np.diff(extents), np.inf).argmin())
        return next(iter(children[:pair] + children[pair + 2 :]), None)

    def _skull(self, last: int) -> Bone:
        """A ball that reaches the crown; or, if a rig ends at the skull's base, rests on that."""
        joint, radius = self.joints[last], HEAD * self.stature
        site = np.array(max(joint.end_sites, key=_norm, default=(0.0, 0.0, 0.0)))
        onward = next(filter(np.any, map(np.array, (site, joint.tip, joint.offset))), np.zeros(3))
        is_crown = site.any() or np.any(joint.tip) or not joint.channels
        centre = site + onward / (_norm(onward) or 1) * radius * (-0.7 if is_crown else 0.7)
        return Bone(last, centre, centre, (radius, radius))


def _norm(vector: Sequence[float] | Array) -> float:
    return float(np.linalg.norm(vector))
