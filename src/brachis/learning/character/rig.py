"""The points by which a model sees a skeleton, whatever else its rig holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar

import numpy as np

from brachis.arrays import Array
from brachis.bodies.skeleton import Skeleton
from brachis.learning.stored import Stored, require


@dataclass(frozen=True, eq=False)
class Rig(Stored):
    """A character's P points: M of its skeleton's J joints, and then S sites fixed to joints.

    Attributes:
        joints: (M,) rising, so the first is the true root: the joint that carries the body.
        owners, sites: (S,) rising joints, and (S, 3) offsets from them.
        turning: (F,) the joints that inverse kinematics may turn.
        travel: (C,) the position channels that move the whole body.
        size: The length of all the bones between the joints, or 0 to take every body as it is.
    """

    SHAPES: ClassVar = {
        "joints": "M < J",
        "owners": "S < J",
        "sites": "S 3",
        "turning": "U < J",
        "travel": "C < D",
        "size": "",
    }
    joints: Array
    owners: Array
    sites: Array
    turning: Array
    travel: Array
    size: float = 0.0

    def __post_init__(self) -> None:
        rising = (np.diff(self.joints) > 0).all() and (np.diff(self.owners) >= 0).all()
        require(len(self.joints) and rising, "rig")

    @classmethod
    def whole(cls, skeleton: Skeleton) -> Rig:
        """Every joint and End Site."""
        listed = list(enumerate(skeleton.joints))
        every = np.arange(len(listed))
        return cls(
            every,
            np.array([index for index, joint in listed for _ in joint.end_sites], int),
            np.reshape([site for _, joint in listed for site in joint.end_sites], (-1, 3)),
            every,
            np.array(
                [c for k, j in listed if j.parent < 0 for c in skeleton.shifts[k].columns], int
            ),
        )

    def scale_of(self, skeleton: Skeleton, poses: Array) -> float:
        """The size of a skeleton in `poses` (N, D) over the rig's, to three digits."""
        ratio = self.size_of(self.dressed(skeleton), poses) / self.size if self.size else 1.0
        return float(f"{ratio:.3g}") or 1.0

    def dressed(self, skeleton: Skeleton, scale: float = 1.0) -> Skeleton:
        """The skeleton with the rig's sites, `scale` times as far out, for its End Sites."""
        return _dressed(self, Bones(skeleton), scale)

    def links(self, dressed: Skeleton) -> Array:
        """Each point's index (P,) in the tree of a `dressed` skeleton."""
        return dressed.all_links[np.r_[self.joints, len(dressed.joints) : len(dressed.all_links)]]

    def parents(self, skeleton: Skeleton) -> Array:
        """For each point (P,), the nearest one towards the root, or -1."""
        return _parents(self, tuple(joint.parent for joint in skeleton.joints))

    def size_of(self, skeleton: Skeleton, poses: Array) -> float:
        """The `size` of a skeleton in `poses` (N, D)."""
        joints = skeleton.points(poses)[:, self.joints]
        parents = self.parents(skeleton)[: len(self.joints)]
        bones = np.linalg.norm(joints - joints[:, parents], axis=-1)
        return float(np.median(bones @ (parents >= 0)))


class Bones:
    """A skeleton as a key. The files of a library each have their own, and nearly all are alike."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton = skeleton
        self.key = (
            skeleton.names,
            tuple(
                (
                    joint.parent,
                    *(
                        ()
                        if "Xposition" in joint.channels and len(shifts.axes) == 3
                        else joint.offset
                    ),
                    *joint.tip,
                    *map(tuple, joint.frame),
                )
                for joint, shifts in zip(skeleton.joints, skeleton.shifts, strict=True)
            ),
        )

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Bones) and self.key == other.key


@lru_cache(maxsize=64)
def _dressed(rig: Rig, bones: Bones, scale: float) -> Skeleton:
    joints = (
        replace(joint, end_sites=(scale * rig.sites[rig.owners == index]).tolist())
        for index, joint in enumerate(bones.skeleton.joints)
    )
    return Skeleton(joints, bones.skeleton.order)


@lru_cache(maxsize=16)
def _parents(rig: Rig, of_joints: tuple[int, ...]) -> Array:
    above = ancestry([*of_joints, *rig.owners])
    chosen = np.r_[rig.joints, len(of_joints) : len(above)]
    return last_true(np.tril(above[chosen][:, chosen], -1))


def ancestry(parents: Sequence[int] | Array) -> Array:
    """(N, N), true where the column is the row or one of its ancestors. Parents come first."""
    above = np.eye(len(parents), dtype=bool)
    for index, parent in enumerate(parents):
        if parent >= 0:
            above[index] |= above[parent]
    return above


def last_true(flags: Array) -> Array:
    """The last true column of each row, or -1."""
    return (flags * np.arange(1, flags.shape[1] + 1)).max(axis=1, initial=0) - 1
