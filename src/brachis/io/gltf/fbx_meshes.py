"""The meshes, skins and materials of a ufbx scene, added to a glTF asset."""

from __future__ import annotations

from typing import Any
from urllib.parse import quote

import numpy as np

from brachis.arrays import Array
from brachis.io.gltf.container import image_type
from brachis.io.gltf.document import INDICES, VERTICES, Document

INFLUENCES = 4  # bones on a vertex: what every engine plays


def add_material(document: Document, material: Any) -> None:
    """Its base colour, or that colour's texture."""
    base, surface = material.pbr.base_color, {"metallicFactor": 0.0, "roughnessFactor": 0.8}
    look: dict[str, Any] = {"baseColorFactor": [*np.clip(base.value_vec4[:3], 0, 1).tolist(), 1]}
    if texture := base.texture:
        image: dict[str, Any] = {"uri": quote(texture.relative_filename.replace("\\", "/"))}
        if kind := image_type(content := texture.content):
            image = {"bufferView": document.add_view(content), "mimeType": kind}
        if image != {"uri": ""}:
            source = document.add("images", image)
            look = {"baseColorTexture": {"index": document.add("textures", {"source": source})}}
    document.add("materials", {"name": material.name, "pbrMetallicRoughness": surface | look})


def add_mesh(document: Document, node: Any) -> None:
    """The node's mesh as triangles, one primitive for each material, with its skin."""
    mesh, entry = node.mesh, document.json["nodes"][node.typed_id]
    first, sizes = np.array(mesh.faces, int).reshape(-1, 2).T
    fans = (sizes - 2).clip(0)
    if not fans.any():
        return
    faces = np.repeat(np.arange(len(fans)), fans)
    step = np.arange(len(faces)) - (fans.cumsum() - fans)[faces]
    triangles = first[faces, None] + np.column_stack([0 * step, step + 1, step + 2])
    # FBX gives normals and UVs to each corner of a face, and glTF to each vertex.
    normals = _at_corners(mesh.vertex_normal)
    normals[~normals.any(axis=1), 1] = 1
    uv = _at_corners(mesh.vertex_uv) if mesh.vertex_uv.exists else np.zeros((len(normals), 2))
    corners = np.column_stack([np.array(mesh.vertex_indices), normals, uv * (1, -1) + (0, 1)])
    corners, shared = np.unique(corners, axis=0, return_inverse=True)
    vertices, normals, uv = corners[:, 0].astype(int), corners[:, 1:4], corners[:, 4:]
    arrays = {
        "POSITION": np.array(mesh.vertices)[vertices],
        "NORMAL": normals / np.linalg.norm(normals, axis=1, keepdims=True),
        "TEXCOORD_0": uv,
    }
    if clusters := [cluster for skin in list(mesh.skin_deformers)[:1] for cluster in skin.clusters]:
        entry["skin"], bones, weights = _skin(document, clusters, mesh.num_vertices)
        arrays |= {"JOINTS_0": bones[vertices], "WEIGHTS_0": weights[vertices]}
    attributes = {
        name: document.add_array(
            values, f"VEC{values.shape[1]}", bounds=name == "POSITION", target=VERTICES
        )
        for name, values in arrays.items()
    }
    materials = [material.typed_id for material in node.materials]
    slots = np.array(mesh.face_material, int)
    slots = slots[faces] if len(slots) else 0 * faces
    primitives = []
    for slot in np.unique(slots):
        indices = shared.ravel()[triangles[slots == slot]].astype("<u4")
        stored = document.add_array(indices, "SCALAR", target=INDICES)
        look = {"material": materials[slot]} if slot < len(materials) else {}
        primitives.append({"attributes": attributes, "indices": stored, **look})
    entry["mesh"] = document.add("meshes", {"name": node.name, "primitives": primitives})


def _at_corners(attribute: Any) -> Array:
    return np.array(attribute.values, float)[np.array(attribute.indices, int)]


def _skin(document: Document, clusters: list[Any], count: int) -> tuple[int, Array, Array]:
    """A new skin's index, and each vertex's strongest bones and their weights, (count, 4) each."""
    shares = np.zeros((count, max(len(clusters), INFLUENCES)), np.float32)
    binds = np.tile(np.eye(4), (len(clusters), 1, 1))
    for bone, cluster in enumerate(clusters):
        vertices, weights = np.array(cluster.vertices, int), np.array(cluster.weights, float)
        shares[vertices[vertices < count], bone] = weights[vertices < count].clip(0)
        binds[bone, :, :3] = cluster.geometry_to_bone  # both are stored by columns
    shares[~shares.any(axis=1), 0] = 1
    bones = np.argsort(-shares, axis=1)[:, :INFLUENCES]
    weights = np.take_along_axis(shares, bones, axis=1).astype(float)
    skin = {
        "joints": [cluster.bone_node.typed_id for cluster in clusters],
        "inverseBindMatrices": document.add_array(binds, "MAT4"),
    }
    bones = (bones * (weights > 0)).astype("<u2")
    return document.add("skins", skin), bones, weights / weights.sum(axis=1, keepdims=True)
