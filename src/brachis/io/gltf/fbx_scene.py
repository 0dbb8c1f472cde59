"""The program that turns FBX on its standard input into a .glb on its standard output.

ufbx evaluates FBX as Autodesk's tools do: pivots, pre-rotations, inherited scales, curves and
layers. But its Python binding, at 0.0.5, lends out objects without counting the reference, so
dropping one corrupts memory. Here none is dropped, and the process ends without cleaning up.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import ufbx

from brachis.errors import InputError
from brachis.io.gltf.container import as_glb, refuse_pointer
from brachis.io.gltf.document import Document
from brachis.io.gltf.fbx import REFUSED
from brachis.io.gltf.fbx_meshes import add_material, add_mesh
from brachis.io.source import check_size
from brachis.kinematics import euler

COLUMNS = {"translation": slice(0, 3), "rotation": slice(3, 7), "scale": slice(7, 10)}
STILL = 1e-9

_held: list[Any] = []


class Held:
    """One of ufbx's objects, whose attributes and items live as long as the process."""

    def __init__(self, inner: Any) -> None:
        self.inner = inner

    def __getattr__(self, name: str) -> Any:
        return _hold(getattr(self.inner, name))

    def __iter__(self) -> Iterator[Any]:
        return (_hold(self.inner[index]) for index in range(len(self.inner)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array([self.inner[index] for index in range(len(self.inner))], dtype)


def _hold(value: Any) -> Any:
    _held.append(value)
    return value if isinstance(value, int | float | str | bytes | tuple | None) else Held(value)


def document_of(data: bytes) -> Document:
    """The scene in metres, with y up, and each of its takes sampled at the file's rate."""
    refuse_pointer(data)
    try:
        loaded = ufbx.load_memory(
            data,
            file_format=ufbx.FileFormat.FBX,
            target_axes=ufbx.axes_right_handed_y_up,
            target_unit_meters=1.0,
            geometry_transform_handling=ufbx.GeometryTransformHandling.MODIFY_GEOMETRY,
            inherit_mode_handling=ufbx.InheritModeHandling.COMPENSATE,
            generate_missing_normals=True,
        )
    except ufbx.UfbxError as error:
        raise InputError(f"It is damaged, or is not FBX: {type(error).__name__}.") from None
    scene = _hold(loaded)
    nodes, document = list(scene.nodes), Document({"asset": {"version": "2.0"}})
    rest = np.array([sum(node.local_transform, ()) for node in nodes])
    rest[:, COLUMNS["rotation"]] = rest[:, COLUMNS["rotation"]].clip(-1, 1)
    for node, values in zip(nodes, rest.tolist(), strict=True):
        entry = {path: values[columns] for path, columns in COLUMNS.items()}
        entry |= {"name": _name(node)}
        if children := [child.typed_id for child in node.children]:
            entry["children"] = children
        document.add("nodes", entry)
    document.json["scene"] = document.add("scenes", {"nodes": [scene.root_node.typed_id]})
    for material in scene.materials:
        add_material(document, material)
    for node in nodes:
        if node.mesh:
            add_mesh(document, node)
    # In glTF only a skin makes a node a bone, and many bones deform nothing, or have no mesh here.
    armatures: dict[int, list[int]] = {}
    for bone in (node for node in nodes if node.bone):
        top = bone
        while top.bone and not top.parent.is_root:
            top = top.parent
        armatures.setdefault(top.typed_id, []).append(bone.typed_id)
    for bones in armatures.values():
        document.add("skins", {"joints": bones})
    for stack in scene.anim_stacks:
        _add_animation(document, stack, nodes, rest, scene.settings.frames_per_second)
    return document


def _name(node: Any) -> str:
    if node.is_scale_helper or node.is_geometry_transform_helper:  # which ufbx added
        return f"{node.parent.name}_{'scale' if node.is_scale_helper else 'geometry'}"
    return "Scene" if node.is_root else node.name


def _add_animation(
    document: Document, stack: Any, nodes: list[Any], rest: Any, rate: float
) -> None:
    if not 0 < rate < np.inf or not np.isfinite(duration := stack.time_end - stack.time_begin):
        raise InputError(f"The frame rate or the length of its take {stack.name!r} is damaged.")
    check_size(count := max(round(duration * rate), 0) + 1, rest.size)
    times, anim = np.arange(count) / rate, stack.anim.inner
    moments = (stack.time_begin + times).tolist()
    channels: list[dict[str, Any]] = []
    tracks = []
    for index, node in enumerate(nodes):
        poses = np.array([sum(ufbx.evaluate_transform(anim, node.inner, t), ()) for t in moments])
        for path, columns in COLUMNS.items():
            if abs((values := poses[:, columns]) - rest[index, columns]).max() > STILL:
                channels.append({"sampler": len(channels), "target": {"node": index, "path": path}})
                tracks.append(values * euler.steady_signs(values) if path == "rotation" else values)
    if channels:  # exporters leave an empty "Take 001" beside the real one
        keys = document.add_array(times, "SCALAR", bounds=True)
        outputs = (document.add_array(values, f"VEC{values.shape[1]}") for values in tracks)
        samplers = [{"input": keys, "output": output} for output in outputs]
        document.add("animations", {"name": stack.name, "channels": channels, "samplers": samplers})


def _main() -> None:
    try:
        answer, status = as_glb(document_of(sys.stdin.buffer.read())), 0
    except InputError as error:
        answer, status = str(error).encode(), REFUSED
    sys.stdout.buffer.write(answer)
    sys.stdout.buffer.flush()
    os._exit(status)


if __name__ == "__main__":
    _main()
