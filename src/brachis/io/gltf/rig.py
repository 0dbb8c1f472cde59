"""A character's nodes as a `Skeleton`, and poses to and from the nodes' own transforms.

The skeleton is of the kind that a BVH holds. With all angles zero it stands as the file rests, its
offsets are metres along the scene's axes, and so are the axes of its turns. With A the attitude
of a node's parent at rest, and r₀ the node's own rotation there, a rotation r is the turn
A · r · r₀⁻¹ · A⁻¹. Scales are no part of a pose: what they do to a joint's place is in its offset.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from brachis.arrays import Array
from brachis.bodies.joints import BVH_CHANNELS, Joint
from brachis.bodies.skeleton import Skeleton
from brachis.errors import InputError
from brachis.io.gltf.nodes import Nodes
from brachis.io.gltf.tracks import Animation
from brachis.io.mocap.bvh_hierarchy import MOST_JOINTS
from brachis.io.source import distinct
from brachis.kinematics.quaternions import inverse, matrices, product, rotated

NOISE = 1e-4  # of a character's size: exporters key every bone's translation and scale, inexactly
HEADING_FIRST = "YXZ"
# Euler angles lock where the middle one is 90°, so that one is the twist about the bone.
ABOUT_BONE = ("ZXY", "ZYX", "YZX")


class Rig:
    """One character, whose J joints are the nodes `members`.

    Attributes:
        skeleton: With position channels for the root, and for each joint that any of the
            `animations` moves away from its offset.
    """

    def __init__(self, nodes: Nodes, members: list[int], animations: Sequence[Animation]) -> None:
        if len(members) > MOST_JOINTS:
            raise InputError(f"A character passes the limit of {MOST_JOINTS:,} joints.")
        self.nodes, self.members = nodes, members
        self.joint_of = {node: joint for joint, node in enumerate(members)}
        above = [nodes.parents[node] for node in members]
        self.parents = [self.joint_of.get(node, -1) for node in above]
        self._above, self._axes = nodes.world[above], nodes.attitudes[above]
        self._undoing = inverse(product(self._axes, nodes.rest["rotation"][members]))
        places = nodes.world[members, :3, 3]
        self.size = float(np.ptp(places, axis=0).max()) or 1.0
        offsets = np.vstack([places[:1], places[1:] - self._above[1:, :3, 3]])
        names = distinct(map(nodes.name, members), "joint")
        shifting, joints = self._shifting(animations), []
        for joint, node in enumerate(members):
            ahead = [self.joint_of[each] for each in nodes.children[node] if each in self.joint_of]
            is_limb = joint and len(ahead) == 1 and abs(offsets[ahead]).max() > NOISE * self.size
            order = ABOUT_BONE[abs(offsets[ahead]).argmax()] if is_limb else HEADING_FIRST
            channels = [*BVH_CHANNELS[: 3 * (joint in shifting)], *(f"{a}rotation" for a in order)]
            joints.append(
                Joint(names[joint], self.parents[joint], channels, offsets[joint].tolist())
            )
        self.skeleton = Skeleton(joints, rest_xyzw=nodes.attitudes[members])

    def sampled(self, animation: Animation | None, path: str, times: Array) -> Array:
        """(T, J, 3 or 4), the joints' "translation", "rotation" or "scale" as it is played."""
        values = np.tile(self.nodes.rest[path][self.members, None], (1, len(times), 1))
        for joint, node in enumerate(self.members):
            if animation and (channel := animation.targets.get((node, path))):
                values[joint] = animation.track(channel).at(times)
        return values.swapaxes(0, 1)

    def turns(self, rotations: Array) -> Array:
        """The nodes' rotations (T, J, 4) as the joints' turns."""
        return _mapped(rotations, product(product(self._axes, np.eye(4)[:, None]), self._undoing))

    def rotations(self, turns: Array) -> Array:
        """The inverse of `turns`."""
        basis = product(inverse(self._axes), np.eye(4)[:, None])
        return _mapped(turns, product(basis, inverse(self._undoing)))

    def offsets(self, joints: Sequence[int], played: Mapping[str, Array]) -> dict[int, Array]:
        """The offsets (T, 3) of some joints, given all that is `sampled`."""
        maps = self._to_offsets(joints, played["rotation"], played["scale"])
        moved = {j: (maps[j] @ played["translation"][:, j, :, None])[..., 0] for j in joints}
        return {j: moved[j] + (0 if j else self._above[0, :3, 3]) for j in joints}

    def translations(
        self, offsets: Mapping[int, Array], rotations: Array, scales: Array
    ) -> dict[int, Array]:
        """The inverse of `offsets`."""
        maps = self._to_offsets(list(offsets), rotations, scales)
        moved = {j: offsets[j] - (0 if j else self._above[0, :3, 3]) for j in offsets}
        return {j: (np.linalg.pinv(maps[j]) @ moved[j][..., None])[..., 0] for j in offsets}

    def _to_offsets(self, joints: Sequence[int], rotations: Array, scales: Array) -> list[Array]:
        """For those joints, the matrices (T or 1, 3, 3) from a translation to an offset."""
        maps = [self._above[joint, None, :3, :3] for joint in range(len(self.members))]
        needed = self.nodes.with_ancestors(self.members[joint] for joint in joints)
        for joint, parent in enumerate(self.parents):
            if parent >= 0 and self.members[joint] in needed:
                own = rotations[:, parent]
                turn = product(product(self._axes[parent], own), self._undoing[parent])
                columns = (maps[parent] @ matrices(own) * scales[:, parent, None]).swapaxes(1, 2)
                maps[joint] = rotated(inverse(turn)[:, None], columns).swapaxes(1, 2)
        return maps

    def _shifting(self, animations: Sequence[Animation]) -> set[int]:
        """The joints whose offsets are not constant."""
        nodes, moved = self.nodes, {self.members[0]}
        scaled: set[int] = set()
        metres = np.linalg.norm(self._above[:, :3, :3], axis=1).max(axis=1)
        for animation in animations:
            for (node, path), channel in animation.targets.items():
                found = moved if path == "translation" else scaled
                if path != "rotation" and node in self.joint_of and node not in found:
                    rest = nodes.rest[path][node]
                    unit = (
                        self.size / metres[self.joint_of[node]]
                        if found is moved
                        else max(abs(rest))
                    )
                    if animation.track(channel).strays(rest) > NOISE * unit:
                        found.add(node)
        # Under a scale that differs by axis, a bone's length depends on which way it points.
        stretches = np.linalg.svd(np.nan_to_num(self._above[:, :3, :3]), compute_uv=False)
        uneven = np.ptp(stretches, axis=1) > NOISE * stretches[:, 0]
        scaled.update(np.array(self.members)[uneven].tolist())
        for node in self.members:
            if nodes.parents[node] in scaled:
                scaled.add(node)
                moved.add(node)
        return {self.joint_of[node] for node in moved}


def _mapped(turns: Array, images: Array) -> Array:
    """Quaternions (T, J, 4) under linear maps, given as the `images` (4, J, 4) of the basis."""
    return (turns.swapaxes(0, 1) @ images.swapaxes(0, 1)).swapaxes(0, 1)
