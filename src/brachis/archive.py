"""NumPy files, read without pickles or trust in their headers, and our versioned archives."""

from __future__ import annotations

import io
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike

from brachis.arrays import Array
from brachis.errors import FileError, InputError
from brachis.files import PathLike, atomic

MOST_BYTES, MOST_HEADER_BYTES = 2**31, 2**14
DAMAGE = (
    ValueError,
    EOFError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TypeError,
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
)


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turn an `InputError` or `OSError` inside the block into a `FileError` that names `path`."""
    try:
        yield
    except InputError as error:
        raise FileError(f"Cannot read {path}: {error}") from None
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror or error}.") from None


class Archive(Mapping[str, Array]):
    """The arrays of an .npz file, each loaded when asked for. Faults raise `InputError`."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self._members = {
            member.filename.removesuffix(".npy"): member
            for member in file.infolist()
            if member.filename.endswith(".npy")
        }
        if sum(member.file_size for member in self._members.values()) > MOST_BYTES:
            raise InputError(f"Its arrays take more than the limit of {MOST_BYTES >> 30} GiB.")

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __getitem__(self, name: str) -> Array:
        if name not in self:
            raise InputError(f"It lacks the array {name!r}.")
        with _damage(f"Its array {name!r}"), self._file.open(self._members[name]) as stream:
            return read_array(stream, self._members[name].file_size, f"Its array {name!r}")

    def check(self, kind: str, version: int) -> int:
        """The file's format version, if it holds this `kind` of thing in one up to `version`."""
        found = str(self["format"]) if "format" in self else "nothing that brachis saved"
        if found != f"brachis {kind}":
            raise InputError(f"It should hold a brachis {kind}, but holds {found[:60]!r}.")
        stated = self["version"]
        if stated.shape or stated.dtype.kind != "i" or stated < 1:
            raise InputError("Its format version is damaged.")
        if stated > version:
            raise InputError(f"Its format is version {stated}, past {version}. Update brachis.")
        return int(stated)


@contextmanager
def open_archive(path: PathLike) -> Iterator[Archive]:
    """Open an .npz file. Any `InputError` in the block becomes a `FileError` naming it."""
    with reading(path):
        with _damage("The archive"):
            file = zipfile.ZipFile(path)
        with file:
            yield Archive(file)


def write_archive(path: PathLike, kind: str, version: int, arrays: Mapping[str, ArrayLike]) -> None:
    """Save numbers and text as an .npz file that `Archive.check` knows, whole or not at all."""
    stamped = {"format": f"brachis {kind}", "version": version, **arrays}
    with atomic(path) as output, zipfile.ZipFile(output, "w") as file:
        for name, value in stamped.items():
            with file.open(f"{name}.npy", "w", force_zip64=True) as stream:
                npy.write_array(stream, np.asarray(value), allow_pickle=False)


def read_array(stream: IO[bytes], size: int, what: str) -> Array:
    """The array in an .npy stream of `size` bytes, which its header must agree with."""
    with _damage(what):
        head = io.BytesIO(stream.read(MOST_HEADER_BYTES))  # a header states its own length too
        old = npy.read_magic(head) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(head)
        if dtype.hasobject:
            raise InputError(f"{what} holds pickled objects, which could run code. Save numbers.")
        if math.prod(shape) * max(dtype.itemsize, 1) > size - head.tell():
            raise InputError(f"{what} claims the shape {shape}, but has only {size:,} bytes.")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)


@contextmanager
def _damage(what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(f"{what} is damaged, or is not NumPy's: {error}") from None
