"""The TSV exports of Qualisys Track Manager."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.io.sampling import unrounded
from brachis.io.source import METRES, distinct, lengths, sourced
from brachis.io.tables.grid import Grid, parsed
from brachis.io.tables.table import Table, from_text
from brachis.io.text import count
from brachis.trajectory import Trajectory

HEADER_ROWS = 30


def is_export(grid: Grid) -> bool:
    """Whether the first rows have QTM's settings."""
    keys = {grid.cells(row)[0].upper() for row in grid.used(0, HEADER_ROWS)}
    return keys >= {"NO_OF_FRAMES", "FREQUENCY", "DATA_INCLUDED"}


def read(grid: Grid, suffix: str) -> Trajectory:
    """The markers, in metres. The file has millimetres, and zeros where a marker was lost."""
    used = grid.used()
    # A row of data begins with a number or a gap, as a title above the settings may too.
    title = next(k for k, row in enumerate(used) if grid.cells(row)[0].upper() == "NO_OF_FRAMES")
    data = (k for k in range(title, len(used)) if parsed(grid.cells(used[k])[0]) is not None)
    start = next(data, len(used))
    header, rows = {grid.cells(row)[0].upper(): row for row in used[:start]}, used[start:]
    if "MARKER_NAMES" not in header or _setting(grid, header, "DATA_INCLUDED").upper() != "3D":
        raise InputError(
            "Of Qualisys's exports, only 3D data with MARKER_NAMES is read. Export that, or C3D."
        )
    labels = grid.cells(header["MARKER_NAMES"])[1 : grid.width(header["MARKER_NAMES"])]
    stated = _setting(grid, header, "NO_OF_MARKERS")
    if not labels or stated != str(len(labels)):
        line = grid.lines[header["MARKER_NAMES"]]
        raise InputError(f"NO_OF_MARKERS is {stated[:20]!r}, but line {line} names {len(labels)}.")
    if not rows:
        raise InputError("It has no rows of numbers.")
    lead, stride = _layout(grid, rows, len(labels))
    width, frames = lead + stride * len(labels), count(_setting(grid, header, "NO_OF_FRAMES"))
    rows = grid.whole(rows, width, frames)
    grid.check_width(rows, width)
    rate = parsed(_setting(grid, header, "FREQUENCY"))
    rate = rate if rate and rate > 0 else None
    times = _times(grid, rows, lead, rate, frames)
    grid.check_times(rows, times)
    columns = [lead + stride * k + axis for k in range(len(labels)) for axis in range(3)]
    points = grid.numbers(rows, columns).reshape(len(rows), -1, 3) * METRES["mm"]
    points[~points.any(axis=2)] = np.nan
    take = Trajectory(points, times=times, names=distinct(map(from_text, labels), "marker"))
    sizes, as_read = np.full(len(columns), METRES["mm"]), take.positions.copy()
    counts = [(header["NO_OF_FRAMES"], 1)] if _setting(grid, header, "NO_OF_FRAMES") else []
    events = sum(grid.cells(row)[0].upper() == "EVENT" for row in used[:start])
    return sourced(
        take,
        "Qualisys TSV",
        units=lengths("mm"),
        rate=rate,
        extras={"events": events} if events else {},
        kept=Table((suffix,), grid, rows, columns, sizes, as_read, counts, not lead, gap="0"),
    )


def _setting(grid: Grid, header: dict[str, int], key: str) -> str:
    return "".join(grid.cells(header[key])[1:2]) if key in header else ""


def _layout(grid: Grid, rows: list[int], markers: int) -> tuple[int, int]:
    """How many columns come before the markers, and how many each marker has.

    The row of names is optional. So are the frame and the time, a timecode after those, and a
    word after each marker, such as Measured.
    """
    first = grid.cells(rows[0])
    words = sum(cell[:1].isalpha() and parsed(cell) is None for cell in first)
    stride = 4 if words else 3
    frames = [grid.cells(row)[0] for row in rows[:HEADER_ROWS]]
    counted = all(map(str.isdecimal, frames)) and len(set(frames)) == len(frames)
    if not counted or len(first) < stride * markers + 2:
        return 0, stride
    return (3 if ":" in "".join(first[2:3]) else 2), stride


def _times(grid: Grid, rows: list[int], lead: int, rate: float | None, frames: int | None) -> Array:
    if lead:
        numbers, printed = grid.numbers(rows, [0, 1]).T
        return unrounded(printed, numbers, rate) if rate else printed
    if rate is None:
        raise InputError("It has neither a FREQUENCY nor times. Export it with time data.")
    if rows[-1] - rows[0] >= len(rows) and frames != len(rows):
        raise InputError(
            "Its empty rows may be frames with no marker, or nothing. Export it with time data."
        )
    return np.arange(len(rows)) / rate
