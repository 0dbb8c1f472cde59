"""The look of a character whose file has its mesh."""

from __future__ import annotations

import base64
import io

import numpy as np
from PIL import Image

from brachis.arrays import Array
from brachis.bodies.skeleton import Skeleton
from brachis.io.gltf.mesh import SkinnedMesh
from brachis.view.looks import SkeletonLook
from brachis.view.palette import WHITE, Colour, mixed
from brachis.view.parts import Part, Skinned
from brachis.view.solids import Surface

INFLUENCES = 4  # bones a vertex, as in three.js and most game engines
LARGEST_TEXTURE = 1024  # pixels a side
GAMMA = 2.2  # glTF's colours are linear


class SkinLook(SkeletonLook):
    """The meshes, in their own colours on the page. The bones can be shown inside them."""

    def __init__(self, skeleton: Skeleton, poses: Array, meshes: list[SkinnedMesh]) -> None:
        self.skeleton, self.meshes = skeleton, meshes
        super().__init__(skeleton, poses)
        self.textures = {image: _address(image) for image in {mesh.texture for mesh in meshes}}
        self.influences = [_strongest(mesh) for mesh in meshes]

    def _on_the_body(self, points: Array) -> Array:
        """The joints that move a mesh, unlike the rig's controls."""
        used = [mesh.joints[mesh.bones[mesh.weights > 0]] for mesh in self.meshes]
        joints = np.unique(np.concatenate(used))
        return joints if len(joints) > 3 else super()._on_the_body(points)

    def parts(self, poses: Array, colour: Colour) -> list[Part]:
        skeleton, parts = self.skeleton, list[Part]()
        frames = skeleton.tree.frames(poses)[:, skeleton.point_links, :3]
        for mesh, (bones, weights) in zip(self.meshes, self.influences, strict=True):
            texture = self.textures[mesh.texture]
            red, green, blue = (round(255 * c) for c in mesh.colour[:3].clip(0, 1) ** (1 / GAMMA))
            plain = not texture and min(red, green, blue) > 200  # would be lost on the white page
            parts.append(
                Skinned(
                    name="mesh",
                    labels=[skeleton.point_names[joint] for joint in mesh.joints],
                    colour=mixed(colour, WHITE, 0.3),
                    surface=Surface(mesh.vertices, mesh.faces, True),
                    bones=bones,
                    weights=weights,
                    joints=mesh.joints,
                    binds=mesh.inverse_binds[:, :3],
                    frames=frames,
                    own_colour=None if plain else (red, green, blue),
                    texture=texture,
                    uv=mesh.uv if texture else None,
                )
            )
        return parts

    def inner_parts(self, poses: Array, colour: Colour) -> list[Part]:
        return [part for part in super().parts(poses, colour) if part.name != "head"]


def _strongest(mesh: SkinnedMesh) -> tuple[Array, Array]:
    """The bones and weights (V, 4), strongest first."""
    bones, weights = (np.pad(a, ((0, 0), (0, INFLUENCES))) for a in (mesh.bones, mesh.weights))
    order = np.argsort(-weights, axis=1)[:, :INFLUENCES]
    bones, weights = (np.take_along_axis(a, order, axis=1) for a in (bones, weights))
    return bones, weights / weights.sum(axis=1, keepdims=True)


def _address(image_file: bytes | None) -> str | None:
    """A texture, made small, as a data: address; or None if it is no PNG, JPEG or WebP."""
    try:
        image = Image.open(io.BytesIO(image_file or b""), formats=("PNG", "JPEG", "WEBP"))
        image.thumbnail((LARGEST_TEXTURE, LARGEST_TEXTURE))
        image.convert("RGB").save(small := io.BytesIO(), "JPEG", quality=90)
    except (OSError, ValueError, Image.DecompressionBombError):
        return None
    return f"data:image/jpeg;base64,{base64.b64encode(small.getvalue()).decode()}"
