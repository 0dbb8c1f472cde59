"""Takes and poses named on the command line: FILE, FILE:FRAME or FILE:FIRST-LAST."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from brachis.errors import InputError
from brachis.io.frame_names import frame_index, only_frame, split

if TYPE_CHECKING:
    from brachis.trajectory import Trajectory


def read_takes(
    text: str, *, rate: float | None = None, skeleton: Path | None = None
) -> dict[str, Trajectory]:
    """Every take that `text` names, by label: a file may hold several."""
    from brachis.io.dispatch import read_all

    file, part, frames = split(text)
    if part is None and frames is None:
        return read_all(file, rate=rate, skeleton=skeleton)
    return {text: read_take(text, rate=rate, skeleton=skeleton)}


def read_take(
    text: str,
    *,
    rate: float | None = None,
    part: str | None = None,
    skeleton: Path | None = None,
    unit: str | None = None,
) -> Trajectory:
    """The one take, or the clip of it, that `text` names."""
    from brachis.io.dispatch import read

    file, named, frames = split(text)
    if part and named and part != named:
        raise InputError(f"{text} names the part {named}, and --part names {part}. Give one.")
    take = read(file, rate=rate, part=part or named, skeleton=skeleton, unit=unit)
    return take if frames is None else cut(take, *frames, label=text)


def read_frame(
    text: str, *, rate: float | None = None, skeleton: Path | None = None
) -> tuple[Trajectory, int]:
    """The whole take and the index that FILE:FRAME names. A file of one pose needs no frame."""
    from brachis.io.dispatch import read

    file, part, frames = split(text)
    take = read(file, rate=rate, part=part, skeleton=skeleton)
    return take, only_frame(take, frames, f"{file}:{part}" if part else str(file))


def cut(take: Trajectory, first: int, last: int, label: str) -> Trajectory:
    """The frames from `first` to `last`, both included."""
    first, last = frame_index(take, first, label), frame_index(take, last, label)
    if last < first:
        raise InputError(f"{label} ends at frame {last}, before it begins at {first}.")
    return take[first : last + 1]
