"""An asset for a skeleton that came without one: its joints, skinned to a mesh of plain bones."""

from __future__ import annotations

from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.bodies.skeleton import Skeleton
from brachis.io.gltf.document import INDICES, VERTICES, Document
from brachis.io.source import distinct

# An octahedron along z: its head, its tail, and the four corners of its waist.
CORNERS = np.array([[0, 0, 0], [0, 0, 10], [1, 0, 2], [0, 1, 2], [-1, 0, 2], [0, -1, 2]]) / 10
WAIST = [(2, 3), (3, 4), (4, 5), (5, 2)]
FACES = np.array([face for a, b in WAIST for face in ((0, b, a), (1, a, b))])


def stick_figure(skeleton: Skeleton) -> Document:
    """The skeleton, of the BVH kind, at rest. Each End Site is a node too, as `<joint>_end`."""
    rows = [(joint.name, joint.parent, joint.offset) for joint in skeleton.joints]
    for index, joint in enumerate(skeleton.joints):
        rows += [(f"{joint.name}_end", index, site) for site in joint.end_sites]
    names, parents, offsets = zip(*rows, strict=True)
    count, bones = len(rows), np.array(offsets, float)
    nodes: list[dict[str, Any]] = [
        {"name": name, "translation": bone.tolist()}
        for name, bone in zip(distinct(names, "joint"), bones, strict=True)
    ]
    nodes.append({"name": "Armature"})
    places = np.zeros((count + 1, 3))
    for index, parent in enumerate(parents):
        nodes[parent].setdefault("children", []).append(index)
        places[index] = places[parent] + bones[index]
    document = Document({"asset": {"version": "2.0", "generator": "brachis"}, "nodes": nodes})
    unbinding = np.tile(np.eye(4), (count, 1, 1))
    unbinding[:, 3, :3] = -places[:-1]  # stored by columns
    binds = document.add_array(unbinding, "MAT4")
    skin = document.add("skins", {"joints": list(range(count)), "inverseBindMatrices": binds})
    roots = [count]
    # A joint that travels, such as hips under a root that stays, hangs on no bone.
    drawn = [k for k, parent in enumerate(parents) if parent >= 0 and bones[k].any()]
    drawn = [k for k in drawn if parents[k] or k >= len(skeleton.joints) or not _rides(skeleton, k)]
    if drawn:
        owners = np.array(parents)[drawn]
        mesh = _mesh(document, places[owners], bones[drawn], owners)
        roots.append(document.add("nodes", {"name": "Bones", "mesh": mesh, "skin": skin}))
    document.json["scene"] = document.add("scenes", {"nodes": roots})
    return document


def _rides(skeleton: Skeleton, joint: int) -> bool:
    only_child = sum(each.parent == 0 for each in skeleton.joints) == 1
    return only_child and bool(skeleton.shifts[joint].axes)


def _mesh(document: Document, heads: Array, bones: Array, owners: Array) -> int:
    lengths = np.linalg.norm(bones, axis=1, keepdims=True)
    side = np.cross(bones, np.eye(3)[abs(bones).argmin(axis=1)])
    side *= lengths / np.linalg.norm(side, axis=1, keepdims=True)
    vertices = heads[:, None] + CORNERS @ np.stack(
        [side, np.cross(bones, side) / lengths, bones], 1
    )
    first = np.tile([1, 0, 0, 0], (len(bones) * len(CORNERS), 1))
    joints = (first * owners.repeat(len(CORNERS))[:, None]).astype("<u2")
    faces = (FACES + len(CORNERS) * np.arange(len(bones))[:, None, None]).astype("<u4")
    attributes = {
        "POSITION": document.add_array(vertices, "VEC3", bounds=True, target=VERTICES),
        "JOINTS_0": document.add_array(joints, "VEC4", target=VERTICES),
        "WEIGHTS_0": document.add_array(first.astype(float), "VEC4", target=VERTICES),
    }
    matte = {"baseColorFactor": [0.6, 0.6, 0.6, 1], "metallicFactor": 0}
    primitive = {
        "attributes": attributes,
        "indices": document.add_array(faces, "SCALAR", target=INDICES),
        "material": document.add("materials", {"pbrMetallicRoughness": matte}),
    }
    return document.add("meshes", {"name": "Bones", "primitives": [primitive]})
