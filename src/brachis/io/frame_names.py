"""Takes and poses as people name them: FILE, FILE:PART, FILE:FRAME or FILE:FIRST-LAST."""

from __future__ import annotations

import re
from collections.abc import Sized
from pathlib import Path

from brachis.errors import InputError

HERE = Path()
FRAMES = re.compile(r"(.+):(-?\d{1,18})(?:-(-?\d{1,18}))?")


def split(text: str, folder: Path = HERE) -> tuple[Path, str | None, tuple[int, int] | None]:
    """The file, the part and the first and last frames in FILE[:PART][:FIRST[-LAST]].

    Frames count from 0, both are included, and -1 is the last. A file that really has such a
    name, in `folder`, wins.
    """
    frames = None
    if not (folder / text).exists() and (match := FRAMES.fullmatch(text)):
        text, frames = match[1], (int(match[2]), int(match[3] or match[2]))
    file, _, part = text.rpartition(":")
    if file and not (folder / text).exists() and (folder / file).exists():
        return Path(file), part, frames
    return Path(text), None, frames


def frame_index(take: Sized, frame: int, label: str) -> int:
    """Where a frame, which may count from the end, stands in the take."""
    if not -len(take) <= frame < len(take):
        raise InputError(f"{label} asks for frame {frame}, but has frames 0 to {len(take) - 1}.")
    return frame % len(take)


def only_frame(take: Sized, frames: tuple[int, int] | None, label: str) -> int:
    """The index of the one pose that `frames` name. A take of one pose needs none."""
    first, last = frames or (0, len(take) - 1)
    if first != last:
        raise InputError(f"{label} has several poses. Pick one, as in {label}:{first}.")
    return frame_index(take, first, label)
