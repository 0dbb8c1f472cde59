"""Track row column files, as Motion Analysis and OpenSim write them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from brachis.errors import InputError
from brachis.io.lengths import metric_markers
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
from brachis.io.tables.table import Table, edited, number_lines, plain_names, tabbed
from brachis.io.text import DIGITS, read_text, write_text
from brachis.trajectory import Trajectory

FIELDS = (
    *("DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"),
    *("OrigDataRate", "OrigDataStartFrame", "OrigNumFrames"),
)
# OpenSim opens no file with columns that have no name. Read again, these are still not markers.
UNNAMED = "Unnamed#%d"


@dataclass(frozen=True)
class Tracks(Table):
    """A table, its header's first line and settings, and its markers' labels, unnamed ones too."""

    title: str = field(kw_only=True)
    fields: dict[str, str] = field(kw_only=True)
    labels: list[str] = field(kw_only=True)


def read(path: Path, options: Options) -> Trajectory:
    """The named markers, in metres."""
    grid = Grid(read_text(path))
    used = grid.used()
    start = next((k for k, row in enumerate(used) if "datarate" in grid.rows[row].lower()), None)
    if start is None or len(used) < start + 4:
        raise InputError("It lacks a TRC header: DataRate and its values, names, then X1 Y1 Z1.")
    key_row, value_row, name_row, axis_row, *rows = used[start:]
    keys = [word.lower() for word in _words(grid, key_row)]
    fields = dict(zip(keys, _words(grid, value_row), strict=False))
    rate, frames, count = (_field(grid, value_row, fields, key) for key in FIELDS[:1] + FIELDS[2:4])
    unit = length_unit(fields.get("units", ""))
    if unit is None or rate <= 0:
        raise InputError(
            f"Line {grid.lines[value_row]} needs a positive DataRate, and Units such as mm or m."
        )
    labels = _labels(grid, name_row, int(count))
    if parsed(grid.cells(axis_row)[0] or "X") is not None:
        rows.insert(0, axis_row)
    width = 2 + 3 * len(labels)
    rows = grid.whole(rows, width, int(frames))
    grid.check_width(rows, width, or_more=True)
    # Cortex puts markers that have no name after the others, in as many columns as a frame needs.
    widths = np.array([grid.width(row) for row in rows])
    if (broken := (widths > width) & (widths % 3 != 2)).any():
        grid.check_width([rows[broken.argmax()]], width)
    unnamed = [UNNAMED % (k + 1) for k in range((int(widths.max()) - 2) // 3 - len(labels))]
    values = grid.numbers(rows, range(width))
    times = unrounded(values[:, 1], values[:, 0], rate)
    later = grid.unrepeated(rows, times)
    rows, values, times = [rows[index] for index in later], values[later], times[later]
    points = values[:, 2:].reshape(len(rows), -1, 3) * METRES[unit]
    as_read = points.reshape(len(rows), -1).copy()
    grid.notes += blank_dropouts(points)
    table = Tracks(
        (".trc",),
        grid,
        rows,
        range(2, width),
        np.full(width - 2, METRES[unit]),
        as_read,
        fixed_rate=True,
        title="\t".join(filter(None, grid.cells(used[start - 1]))) if start else "",
        fields=fields,
        labels=[label or f"marker{k}" for k, label in enumerate(labels)] + unnamed,
    )
    return sourced(
        Trajectory(points, times=times, names=distinct(labels, "marker")),
        "TRC",
        units=lengths(unit),
        rate=rate,
        extras={"unnamed markers": len(unnamed)} if unnamed else {},
        notes=grid.notes,
        kept=table,
    )


def write(take: Trajectory, path: Path) -> None:
    """Write the body's points, in millimetres unless the take's own table had another unit."""
    table, own = kept(take, Table), kept(take, Tracks)
    rows = own and edited(metric_markers(take, "TRC"), path)
    take, rate = (take, take.source.rate) if rows else evenly(take)
    take = metric_markers(take, "TRC")
    unit = next((u for u, size in METRES.items() if table and size == table.units[0]), "mm")
    names = plain_names(own.labels if rows else take.point_names, "TRC")
    first, hertz, frames = first_frame(take, rate), DIGITS % rate, len(take)
    values = [hertz, hertz, frames, len(names), unit, hertz, first, frames]
    fields = dict(zip(FIELDS, map(str, values), strict=True))
    missing = np.isnan(take.points()).sum(axis=2)
    gap = "NaN" if (missing % 3).any() else ""  # to OpenSim, one empty cell hides the whole marker
    if rows:
        stated = (key for key in FIELDS if key.lower() in own.fields and key not in FIELDS[2:5])
        fields |= {key: own.fields[key.lower()].replace(",", ".") for key in stated}
        body = tabbed(own, rows, 2 + 3 * len(names), gap)
    else:
        steps = np.arange(frames)
        columns = [first + steps, take.times[0] + steps / rate, take.positions / METRES[unit]]
        body = number_lines(np.column_stack(columns), "\t", gap, "%.15g")
    titled = rows and own.title.startswith("PathFileType\t")
    header: list[Iterable[str]] = [
        [own.title] if titled else ["PathFileType", "4", "(X/Y/Z)", " ".join(path.name.split())],
        fields.keys(),
        fields.values(),
        ["Frame#", "Time", *(cell for name in names for cell in (name, "", ""))],
        ["", "", *(f"{axis}{index + 1}" for index in range(len(names)) for axis in "XYZ")],
        [],
    ]
    # OpenSim does not count an empty last cell unless a tab follows it.
    closed = (text.replace("\t\n", "\t\t\n") for text in body)
    write_text(path, ("\t".join(cells) + "\n" for cells in header), closed)


def _words(grid: Grid, row: int) -> list[str]:
    """A header row's words. Exporters pad these rows with tabs and spaces."""
    return " ".join(grid.cells(row)).split()


def _field(grid: Grid, row: int, fields: dict[str, str], key: str) -> float:
    value = parsed(fields.get(key.lower(), "?"))
    if value is None or np.isnan(value):
        raise InputError(f"Line {grid.lines[row]} has no number for {key}.")
    return value


def _labels(grid: Grid, row: int, count: int) -> list[str]:
    cells = grid.cells(row)[: grid.width(row)]
    if not re.match("frame", cells[0], re.I):
        raise InputError(f"Line {grid.lines[row]} should be Frame#, Time and the markers' names.")
    if UNNAMED % 1 in cells[3:]:
        cells = cells[: cells.index(UNNAMED % 1) - 2]
    named = [cell for cell in cells[2:] if cell]
    if not named:
        raise InputError(
            f"It holds no marker trajectories: line {grid.lines[row]} names none, and columns "
            "without a name do not follow one marker."
        )
    in_threes = not any(cells[3::3] + cells[4::3])
    labels = cells[2::3] if in_threes else named
    if count != len(named) and not in_threes:  # Cortex leaves its virtual markers out of the count
        raise InputError(f"NumMarkers is {count}, but line {grid.lines[row]} names {len(named)}.")
    return labels
