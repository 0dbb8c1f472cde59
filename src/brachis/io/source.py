"""What every reader is told, and what it keeps of a file so that saving loses nothing."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError, unknown_name
from brachis.files import PathLike
from brachis.trajectory import Trajectory

MOST_VALUES = 250_000_000
NOT_STATED, AS_SAVED = "not stated", "as saved"
MOST_METRES = 50  # from the origin, in any laboratory
DROPOUT_JUMP = 10  # times a marker's fast steps
METRES = {"mm": 1e-3, "cm": 1e-2, "dm": 0.1, "m": 1.0, "in": 0.0254, "ft": 0.3048}
UNIT_WORDS = {
    "millimet": "mm",
    "centimet": "cm",
    "decimet": "dm",
    "met": "m",
    "inch": "in",
    "feet": "ft",
    "foot": "ft",
}


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `read`."""

    rate: float | None = None
    part: str | None = None
    skeleton: PathLike | None = None
    unit: str | None = None


@dataclass(frozen=True, eq=False)
class Source:
    """The file behind a take. Clips share it, and find their own frames in it by their times.

    Attributes:
        format: The format's name, for people.
        times: The times of all the file's frames.
        units: The units of the take's coordinates, and of the file's, for people.
        rate: The file's poses a second, if it has a fixed rate.
        timed: Whether the file itself says when its poses are.
        commands_joints: Whether the format is one that a robot's controller plays.
        extras: What else it holds, for people, such as {"analog channels": 16}.
        notes: What was odd about the file, which `read` warns of.
        computed: The points that the file marks as worked out by a model, and not seen.
        kept: Whatever the format's writer needs to put all that back.
    """

    format: str
    times: Array
    units: str = NOT_STATED
    rate: float | None = None
    timed: bool = True
    commands_joints: bool = False
    extras: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    computed: tuple[str, ...] = ()
    kept: Any = None


def sourced(take: Trajectory, format: str, **details: Any) -> Trajectory:
    """`take`, now with a `Source`."""
    if np.isinf(take.positions).any():
        frame, column = np.argwhere(np.isinf(take.positions))[0]
        raise InputError(f"{take.names[column]!r} is infinite in frame {frame}, counting from 0.")
    take.source = Source(format, take.times.copy(), **details)
    return take


def kept(take: Trajectory, kind: type) -> Any:
    """What the take's reader kept, if it is of this kind; else None."""
    return take.source.kept if take.source and isinstance(take.source.kept, kind) else None


def nearest(times: Array, among: Array) -> Array:
    """For each of `times`, the index of the closest of the increasing `among`."""
    return np.rint(np.interp(times, among, np.arange(len(among)))).astype(int)


def source_rows(take: Trajectory) -> Array | None:
    """Which frames of its file a take holds, or None if it has poses at other times."""
    rows = nearest(take.times, take.source.times)
    return rows if np.array_equal(take.source.times[rows], take.times) else None


def dropouts(points: Array) -> Array:
    """Where points (T, P, 3) have the zeros that some exporters write for a lost marker, (T, P).

    A marker that stays at the origin, or moves smoothly through it, has none.
    """
    lost = np.zeros(points.shape[:2], bool)
    for marker in np.flatnonzero((points[..., 0] == 0).any(axis=0)):
        path = points[:, marker]
        zero: Any = ~path.any(axis=1)
        steps = np.linalg.norm(np.diff(path, axis=0), axis=1)
        known = np.isfinite(steps)
        jumps, usual = steps[known & (zero[1:] != zero[:-1])], steps[known & ~zero[1:] & ~zero[:-1]]
        if len(jumps) and len(usual) and np.median(jumps) > DROPOUT_JUMP * np.quantile(usual, 0.9):
            lost[:, marker] = zero
    return lost


def blank_dropouts(points: Array) -> list[str]:
    """Make gaps of the `dropouts`, and give a note if there are any."""
    if not (lost := dropouts(points)).any():
        return []
    points[lost] = np.nan
    return [f"Markers jump to exactly (0, 0, 0) in {lost.sum():,} samples, which are now gaps."]


def length_unit(text: str) -> str | None:
    """The key in `METRES` for a unit as files spell it, or None if it is no length."""
    word = text.strip().lower()
    if word in METRES:
        return word
    spelled = (unit for start, unit in UNIT_WORDS.items() if word.startswith(start))
    return next(spelled, None) if word.isalpha() else None


def lengths(unit: str | None, given: bool = False) -> str:
    """`Source.units` for lengths in `unit`, as the file stated or as the user has `given`."""
    if given:
        return f"m ({unit} as given)"
    return NOT_STATED if unit is None else "m" if unit == "m" else f"m ({unit} in the file)"


def check_size(frames: int, columns: int) -> None:
    """Refuse a size past the limit, before anything is allocated for it."""
    if frames * columns > MOST_VALUES:
        raise InputError(
            f"{frames:,} frames of {columns:,} values are past the limit of {MOST_VALUES:,} values."
        )


def miscounted(stated: int | None, found: int) -> list[str]:
    """A note, if the header's count of frames is not the number of whole ones in the file."""
    if stated is None or stated == found:
        return []
    cause = " It was cropped, or cut short." if found < stated else ""
    return [f"Its header counts {stated:,} frames, but it has {found:,}, which were read.{cause}"]


def cut_off(line: int) -> str:
    """The note for a file that stops in the middle of a frame."""
    return f"It stops inside the frame at line {line}, which was left out."


def distinct(labels: Iterable[str], stem: str) -> list[str]:
    """Names that differ: a second `LASI` is `LASI_2`, and a blank is `stem` and its index."""
    given = [label.strip() or f"{stem}{index}" for index, label in enumerate(labels)]
    taken, counts = set(given), dict.fromkeys(given, 0)
    names = []
    for label in given:
        if any("\ud800" <= letter <= "\udfff" for letter in label):
            raise InputError(f"The name {label!r} is not UTF-8 text. Save the file as UTF-8.")
        name = label
        counts[label] += 1
        if counts[label] > 1:
            while (name := f"{label}_{counts[label]}") in taken:
                counts[label] += 1
            taken.add(name)
        names.append(name)
    return names


def choose(parts: list[str], part: str | None, kind: str) -> str:
    """The one of a file's `parts` that was asked for, or its only one."""
    if part is None and len(parts) == 1:
        return parts[0]
    if part is None:
        listed = ", ".join(parts[:40]) + (", …" if len(parts) > 40 else "")
        raise InputError(f"It holds {len(parts)} {kind}s. Pick one with part= or --part: {listed}.")
    if part not in parts:
        raise unknown_name(kind, part, parts)
    return part
