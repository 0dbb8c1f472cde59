"""An asset's tree of nodes at rest, and the characters in it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.io.gltf.document import Document, intact
from brachis.io.gltf.tracks import Animation
from brachis.kinematics import quaternions
from brachis.kinematics.quaternions import IDENTITY

UNMOVED = {"translation": np.zeros(3), "rotation": IDENTITY, "scale": np.ones(3)}
STILL = 1e-5  # in any component of a translation, rotation or scale


class Nodes:
    """The N nodes as the file places them.

    Attributes:
        parents: Each one's parent, or -1.
        order: All of them, depth first.
        rest: Their "translation" (N, 3), "rotation" (N, 4) and "scale" (N, 3).
        world: (N + 1, 4, 4), their transforms. The last, which -1 picks, is the scene's.
        attitudes: (N + 1, 4), the rotations in `world`, but for any mirroring.
    """

    def __init__(self, document: Document) -> None:
        self.document, count = document, len(document.all("nodes"))
        self.parents, self.children = [-1] * count, []
        self.rest = {path: np.empty((count, len(value))) for path, value in UNMOVED.items()}
        for index, node in enumerate(document.all("nodes")):
            with intact(f"Node {index}"):
                self._place(index, node)
                self.children.append([document.index("nodes", n) for n in node.get("children", ())])
                for child in self.children[-1]:
                    if self.parents[child] >= 0:
                        raise ValueError(f"its child {child} has another parent")
                    self.parents[child] = index
        self.order = self.below(index for index in range(count) if self.parents[index] < 0)
        if len(self.order) < count:
            raise InputError(f"The parents of node {min({*range(count)} - {*self.order})} loop.")
        self.world, self.attitudes = self._in_world()

    def below(self, tops: Iterable[int]) -> list[int]:
        """Those nodes and their descendants, depth first."""
        found, waiting = [], list(tops)[::-1]
        while waiting:
            found.append(waiting.pop())
            waiting += self.children[found[-1]][::-1]
        return found

    def with_ancestors(self, nodes: Iterable[int]) -> set[int]:
        found: set[int] = set()
        for node in nodes:
            while node >= 0 and node not in found:
                found.add(node)
                node = self.parents[node]
        return found

    def name(self, node: int) -> str:
        """On one line, as a BVH needs it; empty if it has none."""
        return " ".join(str(self.document.all("nodes")[node].get("name", "")).split())

    def characters(self, animations: Sequence[Animation]) -> list[list[int]]:
        """The nodes that are each character's joints, depth first.

        Skins that share a tree are one character, with any node above them that moves. In a file
        without skins, each tree that is animated is one.
        """
        skins = []
        for index, skin in enumerate(self.document.all("skins")):
            with intact(f"Skin {index}"):
                skins.append({self.document.index("nodes", node) for node in skin["joints"]})
        targeted = {node for animation in animations for node, _ in animation.targets}
        bones = set().union(*skins) or targeted
        tops = bones | {node for skin in skins for node in self._common_root(skin)}
        above = self.with_ancestors(tops) - tops
        tops |= {
            node
            for animation in animations
            for (node, path), channel in animation.targets.items()
            if node in above and animation.track(channel).strays(self.rest[path][node]) > STILL
        }
        # What a joint merely carries, such as a sword or a camera, is no joint.
        entries, needed = self.document.all("nodes"), self.with_ancestors(bones)
        found, seen = [], set()
        for top in self.order:
            if top in tops and top not in seen:
                seen.update(tree := self.below([top]))
                bare = (
                    node for node in tree if entries[node].keys().isdisjoint(("mesh", "camera"))
                )
                joints = needed | self.with_ancestors(bare)
                found.append([node for node in tree if node in joints])
        return found

    def _common_root(self, joints: set[int]) -> list[int]:
        """The lowest node above or among all `joints`, or each tree's if they are in several."""
        members, roots = self.with_ancestors(joints), []
        for node in (each for each in members if self.parents[each] < 0):
            while node not in joints and len(on := members & {*self.children[node]}) == 1:
                node = on.pop()
            roots.append(node)
        return roots

    def _place(self, index: int, node: dict[str, Any]) -> None:
        given = _decomposed(node["matrix"]) if "matrix" in node else {}
        for path, default in UNMOVED.items():
            value = np.array(node.get(path, given.get(path, default)), float)
            if value.shape != (len(default),) or not np.isfinite(value).all():
                raise ValueError(f"its {path} must be {len(default)} numbers")
            self.rest[path][index] = value
        if not 0 < (size := np.linalg.norm(self.rest["rotation"][index])) < np.inf:
            raise ValueError("its rotation is no unit quaternion")
        self.rest["rotation"][index] /= size

    def _in_world(self) -> tuple[Array, Array]:
        count, scales = len(self.order), self.rest["scale"]
        world, attitudes = np.tile(np.eye(4), (count + 1, 1, 1)), np.tile(IDENTITY, (count + 1, 1))
        world[:-1, :3, :3] = quaternions.matrices(self.rest["rotation"]) * scales[:, None]
        world[:-1, :3, 3] = self.rest["translation"]
        # Up to sign, negative scales are a half turn about the axis that differs from the others.
        signs = np.where(scales < 0, -1, 1)
        signs *= signs.prod(axis=1, keepdims=True)
        flips = np.where(
            signs.min(axis=1, keepdims=True) > 0, IDENTITY, np.c_[signs > 0, [0] * count]
        )
        attitudes[:-1] = quaternions.product(self.rest["rotation"], flips)
        for node in self.order:
            world[node] = world[self.parents[node]] @ world[node]
            attitudes[node] = quaternions.product(attitudes[self.parents[node]], attitudes[node])
        return world, attitudes


def _decomposed(numbers: Sequence[float]) -> dict[str, Array]:
    from scipy.spatial.transform import Rotation  # slow to import, and few files have matrices

    matrix = np.array(numbers, float).reshape(4, 4).T
    if not np.isfinite(matrix**2).all():
        raise ValueError("its matrix is not finite")
    scale = np.linalg.norm(matrix[:3, :3], axis=0)
    scale[0] *= -1 if np.linalg.det(matrix[:3, :3]) < 0 else 1
    turn = Rotation.from_matrix(matrix[:3, :3] / scale).as_quat() if scale.all() else IDENTITY
    return {"translation": matrix[:3, 3], "rotation": turn, "scale": scale}
