"""CSV and TSV files, of whichever kind their first rows show them to be."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from brachis.errors import InputError
from brachis.io.source import Options, kept
from brachis.io.tables import csv_motive, csv_plain, csv_qualisys, csv_ros, csv_vicon
from brachis.io.tables.grid import Grid
from brachis.io.tables.table import Table, as_saved, as_text, edited, line, number_lines
from brachis.io.text import read_text, write_text
from brachis.trajectory import Trajectory


def parts(path: Path) -> list[str]:
    """None has to be picked: a Vicon export gives its markers unless `part` says otherwise."""
    return []


def read(path: Path, options: Options) -> Trajectory:
    """An export of Vicon, Motive, Qualisys or ROS, or else a plain table."""
    grid = Grid(read_text(path))
    take = _take(grid, path.suffix.lower(), options)
    take.source.notes.extend(grid.notes)
    return take


def _take(grid: Grid, suffix: str, options: Options) -> Trajectory:
    if csv_vicon.sections(grid):
        return csv_vicon.read(grid, suffix, options)
    if options.part is not None:
        raise InputError(f"It is one table, so there is no part {options.part!r} to pick.")
    if (row := csv_motive.axis_row(grid)) is not None:
        return csv_motive.read(grid, suffix, row)
    if csv_qualisys.is_export(grid):
        return csv_qualisys.read(grid, suffix)
    return csv_ros.read(grid, suffix) or csv_plain.read(grid, suffix, options)


def write(take: Trajectory, path: Path) -> None:
    """Write the take's own table again, or else one of time and the coordinates."""
    if rows := edited(take, path):
        write_text(path, as_saved(kept(take, Table).grid, rows))
        return
    delimiter = "," if path.suffix.lower() == ".csv" else "\t"
    names = line(map(as_text, ["time", *take.names]), delimiter)
    values = np.column_stack([take.times, take.positions])
    write_text(path, [names], number_lines(values, delimiter, ""))
