"""Dropping the data of animations that an asset no longer has."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

from brachis.io.gltf.container import extensions
from brachis.io.gltf.document import Document, intact

# Extensions whose references to accessors and views are all found below. Any other might hold an
# index that we cannot see, so with one of those nothing is renumbered.
UNDERSTOOD = (
    "KHR_materials_",
    "KHR_texture_",
    "EXT_texture_",
    "KHR_lights_punctual",
    "KHR_mesh_quantization",
    "KHR_animation_pointer",
    "KHR_xmp_json_ld",
    "KHR_draco_mesh_compression",
    "EXT_mesh_gpu_instancing",
)

Reference = tuple[dict[str, Any], str]  # an object, and the key under which it holds an index


def pruned(document: Document) -> Document:
    """The asset without the accessors and buffer views that nothing refers to."""
    if not all(name.startswith(UNDERSTOOD) for name in extensions(document)):
        return document
    kept = document.copy()
    for kind in {"meshes", "skins", "nodes", "animations", "images"} & kept.json.keys():
        kept.json[kind] = copy.deepcopy(kept.json[kind])
    with intact("A mesh, skin or animation"):
        _keep(kept, "accessors", list(_accessor_references(kept)))
        views = _keep(kept, "bufferViews", list(_view_references(kept)))
    kept.views = [kept.views[index] for index in views]
    return kept


def _keep(document: Document, kind: str, references: list[Reference]) -> list[int]:
    used = sorted({document.index(kind, holder[key]) for holder, key in references})
    renumbered = {old: new for new, old in enumerate(used)}
    for holder, key in references:
        holder[key] = renumbered[holder[key]]
    entries = (document.json[kind][index] for index in used)
    document.json[kind] = [
        copy.deepcopy(each) if "sparse" in each else {**each} for each in entries
    ]
    return used


def _accessor_references(document: Document) -> Iterator[Reference]:
    for primitive in _primitives(document):
        yield from _present(primitive, "indices")
        for table in (primitive["attributes"], *primitive.get("targets", ())):
            yield from _present(table, *table)
    for node in document.all("nodes"):
        table = _extension(node, "EXT_mesh_gpu_instancing").get("attributes", {})
        yield from _present(table, *table)
    for skin in document.all("skins"):
        yield from _present(skin, "inverseBindMatrices")
    for animation in document.all("animations"):
        for sampler in animation["samplers"]:
            yield from _present(sampler, "input", "output")


def _view_references(document: Document) -> Iterator[Reference]:
    holders = [*document.all("accessors"), *document.all("images")]
    holders += [_extension(each, "KHR_draco_mesh_compression") for each in _primitives(document)]
    for accessor in document.all("accessors"):
        if sparse := accessor.get("sparse"):
            holders += [sparse["indices"], sparse["values"]]
    return (reference for holder in holders for reference in _present(holder, "bufferView"))


def _primitives(document: Document) -> list[dict[str, Any]]:
    return [primitive for mesh in document.all("meshes") for primitive in mesh["primitives"]]


def _extension(holder: dict[str, Any], name: str) -> dict[str, Any]:
    return holder.get("extensions", {}).get(name, {})


def _present(holder: dict[str, Any], *keys: str) -> list[Reference]:
    return [(holder, key) for key in keys if key in holder]
