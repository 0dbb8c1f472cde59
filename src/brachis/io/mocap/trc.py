"""Track row column files, as Motion Analysis and OpenSim write them."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from brachis.errors import InputError
from brachis.io.sampling import evenly, first_frame, unrounded
from brachis.io.source import (
    METRES,
    Options,
    blank_dropouts,
    distinct,
    kept,
    length_unit,
    lengths,
    sourced,
)
from brachis.io.tables.grid import Grid, parsed
from brachis.io.tables.table import Table, line, number_lines, plain_names, rewritten
from brachis.io.text import DIGITS, read_text, write_text
from brachis.trajectory import Trajectory

FIELDS = ("DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units")
ORIGINAL_FIELDS = ("OrigDataRate", "OrigDataStartFrame", "OrigNumFrames")


def read(path: Path, options: Options) -> Trajectory:
    """The named markers, in metres."""
    grid = Grid(read_text(path))
    used = grid.used()
    start = next((k for k, row in enumerate(used) if "datarate" in grid.rows[row].lower()), None)
    if start is None or len(used) < start + 4:
        raise InputError("It lacks a TRC header: DataRate and its values, names, then X1 Y1 Z1.")
    key_row, value_row, name_row, axis_row, *rows = used[start:]
    keys = [word.lower() for _, word in _words(grid, key_row)]
    fields = dict(zip(keys, _words(grid, value_row), strict=False))
    rate, frames, count = (_field(grid, value_row, fields, key) for key in FIELDS[:1] + FIELDS[2:4])
    unit = length_unit(fields.get("units", (0, ""))[1])
    if unit is None or rate <= 0:
        raise InputError(
            f"Line {grid.lines[value_row]} needs a positive DataRate, and Units such as mm or m."
        )
    labels = _labels(grid, name_row, int(count))
    if parsed(grid.cells(axis_row)[0] or "X") is not None:
        rows.insert(0, axis_row)
    width = 2 + 3 * len(labels)
    grid.check_width(rows, width, or_more=True)
    # Cortex puts markers that have no name after the others, in as many columns as a frame needs.
    widths = np.array([grid.width(row) for row in rows])
    if (broken := (widths > width) & (widths % 3 != 2)).any():
        grid.check_width([rows[broken.argmax()]], width)
    if len(rows) != frames:
        raise InputError(
            f"NumFrames in line {grid.lines[value_row]} is {frames:.0f}, but it has {len(rows)} "
            f"rows, up to line {grid.lines[rows[-1]]}. If it was cut on purpose, correct NumFrames."
        )
    values = grid.numbers(rows, range(width))
    times = unrounded(values[:, 1], values[:, 0], rate)
    grid.check_times(rows, times)
    points = values[:, 2:].reshape(len(rows), -1, 3) * METRES[unit]
    as_read = points.reshape(len(rows), -1).copy()
    blank_dropouts(points)
    units, counts = np.full(width - 2, METRES[unit]), [(value_row, fields["numframes"][0])]
    unnamed = (int(widths.max()) - width) // 3
    return sourced(
        Trajectory(points, times=times, names=distinct(labels, "marker")),
        "TRC",
        units=lengths(unit),
        rate=rate,
        extras={"unnamed markers": unnamed} if unnamed > 0 else {},
        kept=Table((".trc",), grid, rows, range(2, width), units, as_read, counts, True),
    )


def write(take: Trajectory, path: Path) -> None:
    """Write the body's points, in millimetres unless the take's own table had another unit."""
    if rewritten(take, path):
        return
    take, rate = evenly(take)
    take = take.as_markers()
    names, table = plain_names(take.point_names, "TRC"), kept(take, Table)
    unit = next((u for u, size in METRES.items() if table and size == table.units[0]), "mm")
    first, hertz, frames = first_frame(take, rate), DIGITS % rate, len(take)
    header: list[list[object]] = [
        ["PathFileType", 4, "(X/Y/Z)", path.name],
        [*FIELDS, *ORIGINAL_FIELDS],
        [hertz, hertz, frames, len(names), unit, hertz, first, frames],
        ["Frame#", "Time", *(cell for name in names for cell in (name, "", ""))],
        ["", "", *(f"{axis}{index + 1}" for index in range(len(names)) for axis in "XYZ")],
        [],
    ]
    steps = np.arange(frames)
    values = [first + steps, take.times[0] + steps / rate, take.positions / METRES[unit]]
    write_text(
        path,
        (line(map(str, cells), "\t") for cells in header),
        number_lines(np.column_stack(values), "\t", "", "%.15g"),
    )


def _words(grid: Grid, row: int) -> list[tuple[int, str]]:
    """A header row's words and their columns. Exporters pad these rows with tabs and spaces."""
    return [(column, word) for column, cell in enumerate(grid.cells(row)) for word in cell.split()]


def _field(grid: Grid, row: int, fields: dict[str, tuple[int, str]], key: str) -> float:
    value = parsed(fields.get(key.lower(), (0, "?"))[1])
    if value is None or np.isnan(value):
        raise InputError(f"Line {grid.lines[row]} has no number for {key}.")
    return value


def _labels(grid: Grid, row: int, count: int) -> list[str]:
    cells = grid.cells(row)[: grid.width(row)]
    if not re.match("frame", cells[0], re.I):
        raise InputError(f"Line {grid.lines[row]} should be Frame#, Time and the markers' names.")
    named = [cell for cell in cells[2:] if cell]
    if not named:
        raise InputError(
            f"It holds no marker trajectories: line {grid.lines[row]} names none, and columns "
            "without a name do not follow one marker."
        )
    in_threes = not any(cells[3::3] + cells[4::3])
    labels = cells[2::3] if in_threes else named
    if count < len(named) or (count != len(named) and not in_threes):
        raise InputError(f"NumMarkers is {count}, but line {grid.lines[row]} names {len(named)}.")
    return labels
