"""A character's skinned mesh, for drawing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.bodies.skeleton import Skeleton
from brachis.io.gltf.container import parsed
from brachis.io.gltf.document import Document, intact
from brachis.io.gltf.library import rig_in
from brachis.io.gltf.rig import Rig

TRIANGLES, STRIP, FAN = 4, 5, 6


@dataclass(frozen=True, eq=False)
class SkinnedMesh:
    """A part of a character that has one material. What a joint carries has one bone.

    Bone b moves a vertex by  T · inverse_binds[b],  where T is the transform of the link that
    has the name of the joint `joints[b]`, in `skeleton.tree`.

    Attributes:
        vertices, faces: (V, 3) as bound, and (F, 3).
        bones, weights: (V, K), each vertex's bones among the B, and their shares, which sum to 1.
        joints: (B,) indices into `skeleton.joints`.
        inverse_binds: (B, 4, 4). They may scale, as for a mesh in centimetres.
        colour: Linear red, green, blue and alpha, from 0 to 1, which multiply the texture.
        texture: The bytes of the base colour's image file, or None.
        uv: (V, 2) in that image, from its top left; or None.
    """

    vertices: Array
    faces: Array
    bones: Array
    weights: Array
    joints: Array
    inverse_binds: Array
    colour: Array
    texture: bytes | None
    uv: Array | None


def skinned_meshes(skeleton: Skeleton) -> list[SkinnedMesh]:
    """All that moves with a skeleton from a glTF or FBX file; for any other, nothing.

    Morph targets are not applied, and a mesh that is compressed with Draco is left out.
    """
    if skeleton.asset is None:
        return []
    document = parsed(skeleton.asset)
    rig, found = rig_in(document), []
    for index, node in enumerate(document.all("nodes")):
        with intact(f"The mesh of node {index}"):
            if "mesh" in node and (binding := _binding(rig, index, node)):
                primitives = document.get("meshes", node["mesh"])["primitives"]
                drawable = (each for each in primitives if _is_drawable(document, each))
                found += [_part(document, each, *binding, "skin" in node) for each in drawable]
    return found


def _binding(rig: Rig, index: int, node: dict[str, Any]) -> tuple[Array, Array] | None:
    """The joints (B,) that move a node's mesh and their inverse binds, if they are the rig's."""
    nodes, document = rig.nodes, rig.nodes.document
    if "skin" in node:
        skin = document.get("skins", node["skin"])
        carriers = [document.index("nodes", each) for each in skin["joints"]]
        at_rest = nodes.world[carriers]
        if "inverseBindMatrices" in skin:
            stored = document.array(skin["inverseBindMatrices"])[: len(carriers)]
            at_rest = at_rest @ stored.reshape(-1, 4, 4).swapaxes(1, 2)
    else:
        carriers, at_rest = [index], nodes.world[[index]]
        while carriers[0] >= 0 and carriers[0] not in rig.joint_of:
            carriers[0] = nodes.parents[carriers[0]]
    if not rig.joint_of.keys() >= set(carriers):
        return None
    at_rest[:, :3, 3] -= nodes.world[carriers, :3, 3]  # at rest no link is turned
    return np.array([rig.joint_of[each] for each in carriers]), at_rest


def _is_drawable(document: Document, primitive: dict[str, Any]) -> bool:
    position = primitive["attributes"].get("POSITION")
    stored = position is not None and "bufferView" in document.get("accessors", position)
    return stored and primitive.get("mode", TRIANGLES) in (TRIANGLES, STRIP, FAN)


def _part(
    document: Document, primitive: dict[str, Any], joints: Array, binds: Array, skinned: bool
) -> SkinnedMesh:
    attributes = primitive["attributes"]
    vertices = document.array(attributes["POSITION"]).astype(float)
    count = len(vertices)
    listed = document.array(primitive["indices"]) if "indices" in primitive else np.arange(count)
    faces = _faces(listed.ravel().astype(int), primitive.get("mode", TRIANGLES))
    bones, weights = np.zeros((count, 1), int), np.ones((count, 1))
    sets = [name.removeprefix("JOINTS") for name in attributes if name.startswith("JOINTS_")]
    if skinned and sets:
        bones, weights = (
            np.hstack([document.array(attributes[kind + each]) for each in sets]).astype(form)
            for kind, form in (("JOINTS", int), ("WEIGHTS", float))
        )
        bones[weights == 0] = 0
        weights[~weights.any(axis=1), 0] = 1
        weights /= weights.sum(axis=1, keepdims=True)
    fits = vertices.shape == (len(bones), 3) and np.isfinite(vertices).all()
    if not fits or faces.max(initial=0) >= count or bones.max() >= len(joints):
        raise ValueError("its vertices, faces and joints do not agree")
    return SkinnedMesh(vertices, faces, bones, weights, joints, binds, *_look(document, primitive))


def _faces(indices: Array, mode: int) -> Array:
    if mode == TRIANGLES:
        return indices[: len(indices) // 3 * 3].reshape(-1, 3)
    k = np.arange(len(indices) - 2)
    corners = (k, k + 1 + k % 2, k + 2 - k % 2) if mode == STRIP else (k + 1, k + 2, 0 * k)
    return indices[np.column_stack(corners)]


def _look(document: Document, primitive: dict[str, Any]) -> tuple[Array, bytes | None, Any]:
    material = document.get("materials", primitive["material"]) if "material" in primitive else {}
    surface = material.get("pbrMetallicRoughness", {})
    colour = np.array(surface.get("baseColorFactor", (1, 1, 1, 1)), float).reshape(4)
    if used := surface.get("baseColorTexture"):
        source = document.get("textures", used["index"]).get("source")
        view = None if source is None else document.get("images", source).get("bufferView")
        uv = primitive["attributes"].get(f"TEXCOORD_{used.get('texCoord', 0)}")
        if view is not None and uv is not None:
            image = bytes(document.views[document.index("bufferViews", view)])
            return colour, image, document.array(uv).astype(float)
    return colour, None, None
