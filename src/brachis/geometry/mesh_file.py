"""Reading all the triangles of a mesh file, or none.

The libraries pass over what they cannot read, and a part that is left out is an obstacle missed.
"""

from __future__ import annotations

import io
import json
import re
import struct
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from brachis.arrays import Array
from brachis.errors import FileError

# COLLADA's elements that have no bearing on shape, and whose references are often broken.
DRESSING = re.compile(
    "library_(images|effects|materials|lights|cameras|animations|animation_clips)"
    "|instance_(light|camera)|bind_material|extra|lines|linestrips"
)
GLTF_TRIANGLES, GLTF_STRIP, GLTF_FAN = 4, 5, 6
EXPORT_AGAIN = "Export it again with plain triangles, as STL for example"


def read_mesh(file: Path) -> tuple[Array, Array]:
    """Vertices (V, 3) and faces (F, 3). COLLADA's unit is applied."""
    if not file.is_file():
        raise FileError(f"There is no mesh file {file}.")
    try:
        vertices, faces = _collada(file) if file.suffix.lower() == ".dae" else _other(file)
    except Exception as error:  # each format's parser raises kinds of its own
        raise FileError(f"Cannot read the mesh {file}: {error}") from error
    if not len(faces):
        raise FileError(f"The mesh {file} holds no triangles.")
    return vertices, faces


def _collada(file: Path) -> tuple[Array, Array]:
    import collada

    root = ElementTree.parse(file).getroot()
    for parent in root.iter():
        parent[:] = [part for part in parent if not DRESSING.fullmatch(_tag(part))]
        if _tag(parent) in ("instance_controller", "ph"):
            kind = "a polygon with holes" if _tag(parent) == "ph" else "a skinned or morphed part"
            raise ValueError(f"it has {kind}. {EXPORT_AGAIN}.")
    document = collada.Collada(io.BytesIO(ElementTree.tostring(root)))
    if document.scene is None:
        raise ValueError(f"it has no <scene> to place its parts. {EXPORT_AGAIN}.")
    parts = [np.empty((0, 3))]
    for placed in document.scene.objects("geometry"):
        for primitive in filter(len, placed.original.primitives):
            flat = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
            if len(flat):
                corners = flat.vertex[flat.vertex_index].reshape(-1, 3).astype(float)
                parts.append(corners @ placed.matrix[:3, :3].T + placed.matrix[:3, 3])
    vertices = np.concatenate(parts) * (document.assetInfo.unitmeter or 1.0)
    return vertices, np.arange(len(vertices)).reshape(-1, 3)


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]


def _other(file: Path) -> tuple[Array, Array]:
    import trimesh

    listed = _least_triangles(file.suffix.lower(), file.read_bytes())
    mesh = trimesh.load_scene(file, process=False, skip_materials=True).to_mesh()
    if len(mesh.faces) < listed:
        raise ValueError(
            f"it lists {listed} triangles, of which {len(mesh.faces)} can be read. {EXPORT_AGAIN}."
        )
    return mesh.vertices, mesh.faces


def _least_triangles(suffix: str, written: bytes) -> int:
    """How many triangles the file itself says that it has, at the least."""
    if suffix == ".stl" and b"\0" not in written[:512]:
        return written.lower().count(b"endloop")
    if suffix == ".obj":
        faces = re.findall(rb"(?m)^[ \t]*f[ \t]([^#\r\n]*)", written)
        return len(b" ".join(faces).replace(b"\\", b"").split()) - 2 * len(faces)
    if suffix in (".ply", ".off"):
        stated = re.search(rb"element face (\d+)|OFF\s+\d+\s+(\d+)", written[:4096])
        return int(stated[1] or stated[2]) if stated else 0
    if suffix == ".glb":
        return _gltf_triangles(
            json.loads(written[20 : 20 + struct.unpack_from("<I", written, 12)[0]])
        )
    return _gltf_triangles(json.loads(written)) if suffix == ".gltf" else 0


def _gltf_triangles(tree: dict[str, Any]) -> int:
    """Those of the meshes that the default scene shows, each counted once."""
    nodes, scenes = tree.get("nodes", []), tree.get("scenes") or [{}]
    waiting, seen = list(scenes[tree.get("scene", 0)].get("nodes", [])), set()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += nodes[node].get("children", [])
    if any("EXT_mesh_gpu_instancing" in nodes[node].get("extensions", {}) for node in seen):
        raise ValueError(f"it places parts by EXT_mesh_gpu_instancing. {EXPORT_AGAIN}.")
    count = 0
    for mesh in {nodes[node]["mesh"] for node in seen if "mesh" in nodes[node]}:
        for primitive in tree["meshes"][mesh]["primitives"]:
            points = primitive["attributes"]["POSITION"]
            if (
                "bufferView" not in tree["accessors"][points]
                or "sparse" in tree["accessors"][points]
            ):
                raise ValueError(f"its vertices are compressed or sparse. {EXPORT_AGAIN}.")
            corners = tree["accessors"][primitive.get("indices", points)]["count"]
            by_mode = {GLTF_TRIANGLES: corners // 3, GLTF_STRIP: corners - 2, GLTF_FAN: corners - 2}
            count += by_mode.get(primitive.get("mode", GLTF_TRIANGLES), 0)
    return count
