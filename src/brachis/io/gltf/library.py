"""The takes in an asset: each of its animations, on each character that it moves."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from brachis.bodies.retargeting import posed, shifting
from brachis.errors import InputError
from brachis.io.gltf.container import as_glb
from brachis.io.gltf.document import Document
from brachis.io.gltf.nodes import Nodes
from brachis.io.gltf.pruning import pruned
from brachis.io.gltf.rig import Rig
from brachis.io.gltf.tracks import WIDTHS, Animation, frames
from brachis.io.source import distinct, sourced
from brachis.trajectory import Trajectory


@dataclass(frozen=True, eq=False)
class Clip:
    """Where in its asset a take came from. With no animation it is the pose at rest."""

    library: Library
    character: int
    animation: Animation | None


class Library:
    """An asset's characters and animations. `format` is the name of its file's format."""

    def __init__(self, document: Document, format: str = "glTF") -> None:
        self.document, self.format, self.nodes = document, format, Nodes(document)
        self.animations = [Animation(document, k) for k in range(len(document.all("animations")))]
        self.characters = self.nodes.characters(self.animations)
        self._rigs: dict[int, Rig] = {}
        if not self.characters:
            raise InputError("It has no skeleton, and nothing in it is moved by an animation.")

    @cached_property
    def clips(self) -> dict[str, Clip]:
        """By name: the animation's, with `/` and the root's after it if it moves several."""
        owners = {node: k for k, members in enumerate(self.characters) for node in members}
        roots = [self.nodes.name(members[0]) for members in self.characters]
        found = []
        for animation in self.animations:
            name = str(animation.json.get("name") or f"animation{animation.index}")
            moved = sorted({owners[node] for node, _ in animation.targets if node in owners})
            for character in moved:
                label = f"{name}/{roots[character] or character}" if len(moved) > 1 else name
                found.append((label, Clip(self, character, animation)))
        found = found or [(root, Clip(self, k, None)) for k, root in enumerate(roots)]
        # In FILE:PART:FRAME, a colon ends a part's name, and a bare number is a frame.
        labels = (f"animation{n}" if n.isdigit() else n.replace(":", "_") for n, _ in found)
        return dict(zip(distinct(labels, "take"), (clip for _, clip in found), strict=True))

    def rig(self, character: int) -> Rig:
        if character not in self._rigs:
            rig = Rig(self.nodes, self.characters[character], self.animations)
            rig.skeleton.asset = self._asset(character)
            self._rigs[character] = rig
        return self._rigs[character]

    def take(self, clip: Clip) -> Trajectory:
        """The clip's poses at each of its frames."""
        rig, animation = self.rig(clip.character), clip.animation
        skeleton, times, rate = rig.skeleton, np.zeros(1), None
        if animation:
            own = (each for (node, _), each in animation.targets.items() if node in rig.joint_of)
            times, rate = frames(map(animation.times, own), len(skeleton.names))
        played = {path: rig.sampled(animation, path, times) for path in WIDTHS}
        offsets = rig.offsets(shifting(skeleton), played)
        poses = posed(skeleton, rig.turns(played["rotation"]), offsets)
        if not np.isfinite(poses).all():
            raise InputError("Its translations or scales are too large.")
        counts = {kind: len(self.document.all(kind)) for kind in ("meshes", "materials")}
        counts["other animations"] = len(self.animations) - (animation is not None)
        return sourced(
            Trajectory(poses, times=times, body=skeleton),
            self.format,
            units="rad, m",
            rate=rate,
            extras={kind: count for kind, count in counts.items() if count},
            notes=self.document.notes,
            kept=clip,
        )

    def _asset(self, character: int) -> bytes:
        """A .glb without the animations, which says which of its nodes are the joints."""
        bare = self.document.copy()
        bare.json["animations"], bare.json[JOINTS] = [], self.characters[character]
        return _shared(as_glb(pruned(bare)))


JOINTS = "brachisJoints"  # a key of a skeleton's asset, and never of a file


def rig_in(document: Document) -> Rig:
    """The rig of a `Skeleton.asset`."""
    nodes, members = Nodes(document), document.json.pop(JOINTS, None)
    if not isinstance(members, list) or not members:
        raise InputError("The character that was saved with it is damaged.")
    members = [document.index("nodes", node) for node in members]
    return Rig(nodes, members, [])


@lru_cache(maxsize=1)
def _shared(asset: bytes) -> bytes:
    """The last asset, if it is equal: a folder of clips then holds its character only once."""
    return asset
