"""Writing a file whole or not at all."""

from __future__ import annotations

import io
import os
import secrets
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from brachis.errors import FileError

PathLike: TypeAlias = str | os.PathLike[str]
# Where ROS packages are: {name: folder}, folders that hold them, or a list of both.
Packages: TypeAlias = (
    Mapping[str, PathLike] | Iterable[PathLike | Mapping[str, PathLike]] | PathLike | None
)


class _Stream(io.BufferedWriter):
    """Given a file's descriptor, NumPy and Pillow write to it from C and overlook a full disk."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


@contextmanager
def atomic(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes replace `path` once the block succeeds and they are on disk.

    A link is followed, and the old file's permissions are kept. Any failure raises `FileError`.
    """
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".{secrets.token_hex(6)}.tmp"
    try:
        old = _replaceable(target)
        with _Stream(file := io.FileIO(scratch, "x")) as stream:
            if old:  # before any byte is written, so that a private file is never readable
                with suppress(OSError, AttributeError):  # it may take root; Windows has no chown
                    os.chown(scratch, -1, old.st_gid)
                    os.chown(scratch, old.st_uid, -1)
                scratch.chmod(stat.S_IMODE(old.st_mode))
            yield stream
            stream.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


def _replaceable(target: Path) -> os.stat_result | None:
    """The old file's status, if there is one. A rename would replace it whatever it forbids."""
    try:
        old = target.stat()
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(old.st_mode):
        raise OSError("it is a folder, a pipe or a device. Name a file")
    if not old.st_mode & 0o222:
        raise OSError("it is read-only. Make it writable, or choose another name")
    os.close(os.open(target, os.O_WRONLY))
    return old
