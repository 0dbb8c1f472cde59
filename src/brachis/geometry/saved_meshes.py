"""How a saved robot names its meshes without saying where they lie on the machine that saved it.

The file gets saved://DIGEST/NAME, with a digest of the mesh's contents. The path stays behind in
the user's cache, under that digest.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from brachis.geometry.sphere_cache import digest, recalled, remember

SCHEME = "saved://"
ADDRESS = re.compile(rf"{SCHEME}([0-9a-f]+)/.*")


def address_of(file: str) -> str:
    """What to save in the place of a mesh's path. An address is saved as it is."""
    if not file or file.startswith((SCHEME, "package://", "model://")):
        return file
    key = ""
    with suppress(OSError):
        if Path(file).is_file():
            status = Path(file).stat()
            key = _key(file, status.st_size, status.st_mtime_ns)
            if _path(key) != file:
                remember(key.encode(), os.fsencode(file))
    return f"{SCHEME}{key}/{PureWindowsPath(file).name}"  # which splits at either slash


def file_of(address: str) -> str:
    """The mesh's path, if this user saved it and it is there unchanged. Otherwise the address."""
    match = ADDRESS.fullmatch(address)
    if match and (path := _path(match[1])):
        with suppress(OSError):
            status = Path(path).stat()
            if _key(path, status.st_size, status.st_mtime_ns) == match[1]:
                return path
    return address


def _path(key: str) -> str:
    return os.fsdecode(recalled(key.encode()) or b"")


@lru_cache(maxsize=4096)
def _key(file: str, *version: int) -> str:
    return digest([os.fsencode(Path(file).name), Path(file).read_bytes()]).hex()[:24]
