"""Fitted spheres, kept on disk under a hash of everything that they depend on."""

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

# Raise this whenever a change to the fitting should replace what users have cached.
VERSION = b"1"


def folder() -> Path:
    """The user's cache folder, or the one that BRACHIS_CACHE names."""
    import platformdirs

    return Path(os.environ.get("BRACHIS_CACHE") or platformdirs.user_cache_dir("brachis"))


def digest(parts: Iterable[bytes]) -> bytes:
    """One hash of several strings of bytes."""
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()


def cached(key: bytes, columns: int, compute: Callable[[], Array]) -> Array:
    """A table (N, columns) from the cache, or from `compute`. A faulty cache only costs time."""
    name = digest([VERSION, key])
    file = folder() / "spheres" / name.hex()
    with suppress(OSError):
        stored = file.read_bytes()
        seal, table = stored[: len(name)], stored[len(name) :]
        if seal == digest([name, table]):
            return np.frombuffer(table, "<f8").reshape(-1, columns)
    result = compute()
    table = result.astype("<f8").tobytes()
    with suppress(OSError, FileError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with atomic(file) as stream:
            stream.write(digest([name, table]) + table)
    return result
