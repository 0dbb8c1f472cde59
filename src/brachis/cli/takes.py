"""Takes and poses named on the command line: FILE, FILE:FRAME or FILE:FIRST-LAST."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from brachis.errors import InputError

if TYPE_CHECKING:
    from brachis.trajectory import Trajectory

FRAMES = re.compile(r"(.+):(-?\d{1,18})(?:-(-?\d{1,18}))?")


def split(text: str) -> tuple[Path, str | None, tuple[int, int] | None]:
    """The file, the part and the first and last frames in FILE[:PART][:FIRST[-LAST]].

    Frames count from 0, both are included, and -1 is the last. A file that really has such a
    name wins.
    """
    frames = None
    if not Path(text).exists() and (match := FRAMES.fullmatch(text)):
        text, frames = match[1], (int(match[2]), int(match[3] or match[2]))
    file, _, part = text.rpartition(":")
    if file and not Path(text).exists() and Path(file).exists():
        return Path(file), part, frames
    return Path(text), None, frames


def read_takes(
    text: str, *, rate: float | None = None, skeleton: Path | None = None
) -> dict[str, Trajectory]:
    """Every take that `text` names, by label: a file may hold several."""
    from brachis.formats.dispatch import read, read_all

    file, part, frames = split(text)
    if part is None and frames is None:
        return read_all(file, rate=rate, skeleton=skeleton)
    take = read(file, rate=rate, part=part, skeleton=skeleton)
    return {text: take if frames is None else cut(take, *frames, label=text)}


def read_frame(
    text: str, *, rate: float | None = None, skeleton: Path | None = None
) -> tuple[Trajectory, int]:
    """The whole take and the index that FILE:FRAME names. A file of one pose needs no frame."""
    from brachis.formats.dispatch import read

    file, part, frames = split(text)
    take = read(file, rate=rate, part=part, skeleton=skeleton)
    first, last = frames or (0, len(take) - 1)
    if first != last:
        raise InputError(f"{text} names several poses. Pick one, as in {file}:0.")
    return take, _index(take, first, text)


def cut(take: Trajectory, first: int, last: int, label: str) -> Trajectory:
    """The frames from `first` to `last`, both included."""
    first, last = _index(take, first, label), _index(take, last, label)
    if last < first:
        raise InputError(f"{label} ends at frame {last}, before it begins at {first}.")
    return take[first : last + 1]


def _index(take: Trajectory, frame: int, label: str) -> int:
    if not -len(take) <= frame < len(take):
        raise InputError(f"{label} asks for frame {frame}, but has frames 0 to {len(take) - 1}.")
    return frame % len(take)
