"""Parsed meshes, spheres and the like, kept on disk under a hash of all that they depend on."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from brachis.arrays import Array
from brachis.errors import FileError
from brachis.files import atomic

# Raise this whenever a change to what is computed should replace what users have cached.
VERSION = b"4"


def folder() -> Path:
    """The user's cache folder, or the one that BRACHIS_CACHE names."""
    import platformdirs

    return Path(os.environ.get("BRACHIS_CACHE") or platformdirs.user_cache_dir("brachis"))


def digest(parts: Iterable[bytes]) -> bytes:
    """One hash of several strings of bytes."""
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()


def cached(key: bytes, columns: int, compute: Callable[[], Array]) -> Array:
    """A table (N, columns) from the cache, or from `compute`. A faulty cache only costs time."""
    table = recalled(VERSION + key)
    if table is None:
        table = compute().astype("<f8").tobytes()
        remember(VERSION + key, table)
    return np.frombuffer(table, "<f8").reshape(-1, columns)


def recalled(key: bytes) -> bytes | None:
    """What `remember` kept, unless it is lost or damaged."""
    name = digest([key])
    with suppress(OSError):
        stored = (folder() / "spheres" / name.hex()).read_bytes()
        seal, contents = stored[: len(name)], stored[len(name) :]
        if seal == digest([name, contents]):
            return contents
    return None


def remember(key: bytes, contents: bytes) -> None:
    """Keep `contents` in the cache, if that can be written."""
    name = digest([key])
    file = folder() / "spheres" / name.hex()
    with suppress(OSError, FileError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with atomic(file) as stream:
            stream.write(digest([name, contents]) + contents)
