"""The clips that `learn` and `evaluate` are given: files, frame ranges, or a list in a CSV file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from brachis.cli.takes import cut, read_takes, split
from brachis.errors import InputError, warn

if TYPE_CHECKING:
    from brachis.trajectory import Trajectory

# What is read of a folder: the first of these that it has, or else any other kind of recording.
FOLDER_KINDS = (
    {".bvh", ".amc", ".glb", ".gltf", ".fbx"},
    {".c3d", ".trc"},
    {".mcap", ".db3"},
)
REQUIRED = ("take", "first", "last")


class Clip(NamedTuple):
    """A recording, what to call it, and its row of the list by column name."""

    label: str
    take: Trajectory
    row: dict[str, str]


def sources(files: Sequence[str], *others: Path | None) -> list[Path]:
    """The files that a command reads."""
    return [split(file)[0] for file in _unfolded(files)] + [other for other in others if other]


def _unfolded(files: Sequence[str]) -> list[str]:
    """The files, with each folder's recordings in its place."""
    return [each for file in files for each in (_inside(file) if Path(file).is_dir() else [file])]


def _inside(name: str) -> list[str]:
    """At any depth, but not hidden files. Tables beside motion capture are lists and notes."""
    from brachis.io.dispatch import MODULES

    folder = Path(name)
    if (folder / "metadata.yaml").is_file():  # a ROS 2 bag
        return [name]
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file() and not any(p.startswith(".") for p in file.relative_to(folder).parts)
    ]
    for kinds in (*FOLDER_KINDS, MODULES.keys() - {".npz"}, {".npz"}):
        if found := [str(file) for file in files if file.suffix.lower() in kinds]:
            return found
    raise InputError(f"There are no recordings in {folder}.")


def read_clips(
    files: Sequence[str], listing: Path | None, rate: float | None, skeleton: Path | None
) -> list[Clip]:
    """The takes in `files`, or the clips of them that `listing` names, with matching columns."""
    from brachis.matching import matched

    if not files:
        raise InputError("Name at least one recording.")
    takes = [
        Clip(label, take, {"take": split(file)[0].stem})
        for file in _unfolded(files)
        for label, take in read_takes(file, rate=rate, skeleton=skeleton).items()
    ]
    clips = takes if listing is None else _listed(listing, takes)
    same = matched([clip.take for clip in clips], [clip.label for clip in clips])
    return [clip._replace(take=take) for clip, take in zip(clips, same, strict=True)]


def strides_of(clips: list[Clip], event: str | None) -> list[Clip]:
    """The clips cut from each `event` to the next, if one is named."""
    if event is None:
        return clips
    strides, marked = [], any(clip.take.events for clip in clips)
    for clip in clips:
        if marked and not clip.take.events:  # such as a static trial
            warn(f"{clip.label} has no events, and is left out.")
            continue
        try:
            own = clip.take.strides(event)
        except InputError as error:
            raise InputError(f"{clip.label}: {error}") from None
        if not own:
            warn(f"{clip.label} has {event!r} only once, and so no whole stride.")
        strides += [Clip(f"{clip.label}, stride {k}", s, clip.row) for k, s in enumerate(own, 1)]
    return strides


def _listed(listing: Path, takes: list[Clip]) -> list[Clip]:
    from brachis.archive import reading

    by_name = {take.row["take"].lower(): take.take for take in takes}
    if len(by_name) < len(takes):
        raise InputError("--clips tells takes apart by their files' names, so these must differ.")
    with reading(listing):
        rows, clips = _rows(listing), []
        for line, row in rows.items():
            name = Path(row["take"].lower())
            take = by_name.get(name.name) or by_name.get(name.stem)
            if take is not None:
                first, last = (_frame(row[column], column, line) for column in REQUIRED[1:])
                label = f"{row['take']}:{first}-{last}"
                clips.append(Clip(label, cut(take, first, last, f"Line {line}"), row))
        if skipped := len(rows) - len(clips):
            warn(f"{listing}: {skipped} of its {len(rows)} rows are of takes that were not given.")
        named = {Path(row["take"].lower()) for row in rows.values()}
        for unused in by_name.keys() - {part for name in named for part in (name.name, name.stem)}:
            listed = ", ".join(sorted(map(str, named))[:20]) or "none"
            raise InputError(f"It lists no clip of {unused}. Its takes are: {listed}.")
    return clips


def _rows(listing: Path) -> dict[int, dict[str, str]]:
    """The rows under the header, by line number."""
    from brachis.io.tables.grid import Grid
    from brachis.io.text import read_text

    grid = Grid(read_text(listing))
    for header in grid.used():
        columns = [cell.lower() for cell in grid.cells(header)]
        if set(REQUIRED) <= set(columns):
            if repeated := [name for name in columns if name and columns.count(name) > 1]:
                raise InputError(f"Several columns are named {repeated[0]!r}. Keep one.")
            return {
                grid.lines[row]: dict.fromkeys(columns, "")
                | dict(zip(columns, grid.cells(row), strict=False))
                for row in grid.used(header + 1)
            }
    raise InputError(f"It needs a header with the columns {', '.join(REQUIRED)}.")


def _frame(cell: str, column: str, line: int) -> int:
    from brachis.io.tables.grid import parsed

    value = parsed(cell)
    if value is None or not value.is_integer():
        raise InputError(
            f"Line {line} has {cell!r} under {column}, which must be a frame's number."
        )
    return int(value)
