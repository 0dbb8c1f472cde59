"""Writing a file whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from brachis.errors import FileError

PathLike: TypeAlias = str | os.PathLike[str]
# Where ROS packages are: {name: folder}, or folders that hold them.
Packages: TypeAlias = Mapping[str, PathLike] | Iterable[PathLike] | PathLike | None


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` once the block succeeds."""
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".{secrets.token_hex(6)}{target.suffix}"
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            scratch.unlink()
