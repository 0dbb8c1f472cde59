"""The bytes of .gltf and .glb files, and the buffers and images beside them."""

from __future__ import annotations

import base64
import json
import os
import struct
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from brachis.archive import MOST_BYTES
from brachis.errors import InputError
from brachis.io.gltf.document import Document, intact

MAGIC, JSON_CHUNK, BINARY_CHUNK = b"glTF", b"JSON", b"BIN\0"
LISTS = (
    "accessors",
    "animations",
    "buffers",
    "bufferViews",
    "images",
    "materials",
    "meshes",
    "nodes",
    "skins",
)
IMAGE_TYPES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"RIFF": "image/webp",
    b"\xabKTX": "image/ktx2",
}


def parsed(data: bytes, folder: Path | None = None) -> Document:
    """The asset in either form, with the files in `folder` that it names brought into it."""
    refuse_pointer(data)
    text, binary = _chunks(data) if data.startswith(MAGIC) else (data, None)
    try:
        document = Document(json.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is neither binary glTF nor sound JSON: {error}.") from None
    with intact("Its JSON"):
        version = str(document.json["asset"]["version"])
        if not version.startswith("2."):
            raise InputError(f"It is glTF {version[:20]}, and only version 2 is read.")
        for kind in LISTS:
            entries = document.all(kind)
            if not isinstance(entries, list) or any(type(each) is not dict for each in entries):
                raise TypeError(f"{kind} must be a list of objects")
        if any(name.endswith("_meshopt_compression") for name in extensions(document)):
            raise InputError(
                "Its data is compressed with meshopt, which is not read. Export it without that."
            )
    _load_views(document, binary, folder)
    with intact("An image"):
        _load_images(document, folder)
    return document


def refuse_pointer(data: bytes) -> None:
    """Art is often kept in Git LFS, and then a plain clone has only a pointer to it."""
    if data.startswith(b"version https://git-lfs"):
        raise InputError("It is only a Git LFS pointer. Run git lfs pull.")


def extensions(document: Document) -> list[str]:
    return [str(name) for name in document.json.get("extensionsUsed", [])]


def as_glb(document: Document) -> bytes:
    """The asset as one binary file."""
    top, binary = _packed(document)
    text = _text(top, separators=(",", ":"))
    text += b" " * (-len(text) % 4)
    chunks = [struct.pack("<I4s", len(text), JSON_CHUNK), text]
    if binary:
        chunks += [struct.pack("<I4s", len(binary), BINARY_CHUNK), binary]
    return b"".join([struct.pack("<4sII", MAGIC, 2, 12 + sum(map(len, chunks))), *chunks])


def as_gltf(document: Document) -> bytes:
    """The asset as one file of JSON, with its buffer as a data URI."""
    top, binary = _packed(document)
    if binary:
        encoded = base64.b64encode(binary).decode()
        top["buffers"][0]["uri"] = f"data:application/octet-stream;base64,{encoded}"
    return _text(top, indent=1)


def image_type(data: bytes) -> str | None:
    return next((kind for start, kind in IMAGE_TYPES.items() if data.startswith(start)), None)


def _beside(name: str, folder: Path | None) -> bytes:
    """The file of that relative name, if it lies in `folder` or below, links followed."""
    home = Path(os.path.realpath(folder or "."))
    path = Path(os.path.realpath(home / name.replace("\\", "/")))
    if folder is None or not path.is_relative_to(home):
        raise InputError(f"{name[:200]!r} lies outside the file's folder, and so is not opened")
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for too long a name
        raise InputError(f"{name[:200]!r} is not in the file's folder")
    _within_limit(path.stat().st_size)
    return path.read_bytes()


def _chunks(data: bytes) -> tuple[bytes, memoryview | None]:
    if len(data) < 20:
        raise InputError("It stops inside its header.")
    version, length, size, kind = struct.unpack_from("<III4s", data, 4)
    if version != 2:
        raise InputError(f"It is binary glTF {version}, and only version 2 is read.")
    if max(length, 20 + size) > len(data):
        stated = max(length, 20 + size)
        raise InputError(f"It is cut short: it has {len(data):,} of its {stated:,} bytes.")
    if kind != JSON_CHUNK:
        raise InputError("Its first chunk is not JSON.")
    rest = memoryview(data)[20 + size :]
    binary = rest[8:][: int.from_bytes(rest[:4], "little")] if rest[4:8] == BINARY_CHUNK else None
    return data[20 : 20 + size].rstrip(b"\0"), binary


def _load_views(document: Document, binary: memoryview | None, folder: Path | None) -> None:
    buffers, total = [], 0
    for index, buffer in enumerate(document.all("buffers")):
        with intact(f"Buffer {index}"):
            try:
                own = index == 0 and binary is not None and "uri" not in buffer
                buffers.append(memoryview(binary or b"" if own else _at(buffer["uri"], folder)))
            except InputError as error:
                raise InputError(f"It needs buffer {index}, but {error}.") from None
        _within_limit(total := total + len(buffers[-1]))
    for index, view in enumerate(document.all("bufferViews")):
        try:  # a library of clips has tens of thousands, so this loop is kept bare
            data = buffers[document.index("buffers", view["buffer"])]
            start, length = view.get("byteOffset", 0), view["byteLength"]
            if not 0 <= start <= start + length <= len(data):
                raise ValueError(f"it ends at byte {start + length:,} of a buffer of {len(data):,}")
            document.views.append(data[start : start + length])
        except (KeyError, TypeError, ValueError):
            with intact(f"Buffer view {index}"):
                raise
    _within_limit(sum(map(len, document.views)))


def _load_images(document: Document, folder: Path | None) -> None:
    total = 0
    for image in document.all("images"):
        if "uri" in image:
            try:
                data = _at(image["uri"], folder)
                if not (kind := image_type(data)):
                    raise InputError(f"{image['uri'][:60]!r} is not a PNG, JPEG, WebP or KTX file")
            except (InputError, OSError) as error:
                document.notes.append(f"A texture stays a link, because {error}.")
                continue
            _within_limit(total := total + len(data))
            del image["uri"]
            image |= {"bufferView": document.add_view(data), "mimeType": kind}


def _at(uri: str, folder: Path | None) -> bytes:
    if uri.startswith("data:"):
        head, _, body = uri.partition(",")
        return base64.b64decode(body) if head.endswith(";base64") else unquote_to_bytes(body)
    if urlsplit(uri).scheme or uri.startswith("//"):
        raise InputError(f"{uri[:200]!r} is a URL, and those are never opened")
    return _beside(unquote(uri), folder)


def _within_limit(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"Its data is larger than the limit of {MOST_BYTES >> 30} GiB.")


def _packed(document: Document) -> tuple[dict[str, Any], bytes]:
    """The JSON with all views in one buffer, and that buffer."""
    views, pieces, size = [], [], 0
    for view, data in zip(document.all("bufferViews"), document.views, strict=True):
        views.append(view | {"buffer": 0, "byteOffset": size, "byteLength": len(data)})
        pieces += [data, bytes(-len(data) % 4)]
        size += len(data) + len(pieces[-1])
    _within_limit(size)
    top = document.json | {"bufferViews": views, "buffers": [{"byteLength": size}] if size else []}
    return {key: value for key, value in top.items() if value != []}, b"".join(pieces)


def _text(top: dict[str, Any], **layout: Any) -> bytes:
    try:
        return json.dumps(top, **layout).encode()
    except RecursionError:
        raise InputError("Its JSON is nested too deeply.") from None
