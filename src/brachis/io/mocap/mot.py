"""OpenSim's motion and storage files."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError, listing
from brachis.io.mocap import mot_header, osim
from brachis.io.mocap.mot_header import COMPONENTS, Header
from brachis.io.source import NOT_STATED, Options, distinct, kept, source_rows, sourced
from brachis.io.tables.csv_columns import as_take
from brachis.io.tables.grid import Grid
from brachis.io.tables.table import Table, edited, plain_names, tabbed
from brachis.io.text import formatted, read_text, write_text
from brachis.kinematics.euler import steady_signs
from brachis.trajectory import Trajectory


@dataclass(frozen=True)
class Storage(Table):
    """A table, its header, and the labels of its columns after time."""

    header: Header = field(kw_only=True)
    labels: list[str] = field(kw_only=True)


def read(path: Path, options: Options) -> Trajectory:
    """The columns after time, with angles in radians. A vector's numbers each get a column."""
    text = read_text(path)
    mark = re.search("endheader", text, re.I)
    grid = Grid(text, text.count("\n", 0, mark.start()) + 1 if mark else 0)
    used = grid.used()
    end = next((k for k, row in enumerate(used) if "endheader" in grid.rows[row].lower()), None)
    if end is None or end + 1 == len(used):
        raise InputError("It lacks the line endheader, with the columns' names after it.")
    lines = {grid.lines[row]: " ".join(filter(None, grid.cells(row))) for row in range(used[end])}
    header = mot_header.parse(lines, path.suffix.lower())
    name_row, *rows = used[end + 1 :]
    labels = _labels(grid, name_row)
    endings = COMPONENTS[header.cell]
    names = [label + ending for label in distinct(labels, "x") for ending in endings]
    if len(endings) > 1:
        _split_cells(grid, rows, len(endings))
    rows = grid.whole(rows, 1 + len(names), header.rows)
    grid.check_width(rows, 1 + len(names))
    values = grid.numbers(rows, range(1 + len(names)))
    # OpenSim's tools print the last step twice, and its Storage keeps the later row.
    later = grid.unrepeated(rows, values[:, 0], even_if_different=True)
    rows, values = [rows[index] for index in later], values[later]
    angles = [False] * len(names)
    if header.degrees and header.cell != "Quaternion":
        spelled = [label + ending for label in labels for ending in endings]
        angles = osim.angles(spelled, values[:, 1:], options.skeleton)
    units = np.where(angles, math.pi / 180, 1.0)
    poses, columns = values[:, 1:] * units, range(1, 1 + len(names))
    if header.cell == "Quaternion":
        _keep_sign(poses)
    table = Storage(
        (".mot", ".sto"), grid, rows, columns, units, poses.copy(), header=header, labels=labels
    )
    return sourced(
        as_take(poses, values[:, 0], names, points=not any(angles)),
        "MOT/STO",
        units=_units(
            header, [name for name, turns in zip(names, angles, strict=True) if not turns]
        ),
        notes=grid.notes,
        kept=table,
    )


def write(take: Trajectory, path: Path) -> None:
    """Write time and the coordinates, in radians unless the take's own file had degrees."""
    table = kept(take, Storage)
    header, labels = (table.header, table.labels) if table else (Header(), take.names)
    size = len(COMPONENTS[header.cell])
    if size == 1 and (rows := edited(take, path)):
        body = tabbed(table, rows, len(labels) + 1, "NaN")
    else:
        values = np.column_stack([take.times, take.positions / (table.units if table else 1)])
        if header.cell == "Quaternion" and source_rows(take) is None:  # resampled, so too short
            norms = np.linalg.norm(take.positions.reshape(len(take), -1, 4), axis=2)
            values[:, 1:] /= np.where(norms > 0, norms, 1).repeat(4, axis=1)
        template = "%r" + ("\t" + ",".join(["%r"] * size)) * len(labels) + "\n"
        body = (text.replace("nan", "NaN") for text in formatted(values, template))
    write_text(
        path,
        header.written(take, len(labels) + 1),
        ["\t".join(["time", *plain_names(labels, "MOT")]) + "\n"],
        body,
    )


def _labels(grid: Grid, row: int) -> list[str]:
    labels = [cell for cell in grid.cells(row) if cell]
    labels = labels[0].split() if len(labels) == 1 else labels
    if not labels or labels[0].lower() != "time":
        raise InputError(f"Line {grid.lines[row]} should be time and the columns' names.")
    if len(labels) == 1:
        raise InputError(f"It holds no motion: line {grid.lines[row]} names no column but time.")
    return labels[1:]


def _split_cells(grid: Grid, rows: list[int], size: int) -> None:
    """Give each of the `size` numbers that commas join in a cell its own cell."""
    for row in rows:
        cells = grid.cells(row)[: grid.width(row)]
        whole = cells[1:-1] if row == rows[-1] else cells[1:]
        if any(cell.count(",") != size - 1 for cell in whole):
            raise InputError(
                f"Line {grid.lines[row]} needs tabs between its cells, and {size} numbers with "
                "commas between them in each."
            )
        grid.rows[row] = grid.rows[row].replace(",", grid.separator)


def _keep_sign(poses: Array) -> None:
    """q and -q are one rotation. Take the nearer to the last, so that values between are right."""
    for first in range(0, poses.shape[1], 4):
        seen = np.flatnonzero(np.isfinite(poses[:, first : first + 4]).all(axis=1))
        poses[seen, first : first + 4] *= steady_signs(poses[seen, first : first + 4])


def _units(header: Header, others: list[str]) -> str:
    if header.cell == "Quaternion":
        return "quaternions, w first"
    if not header.degrees:
        return NOT_STATED if header.degrees is None else "SI, with angles in rad"
    rest = f"; not angles: {listing(others, osim.MOST_LISTED)}" if others else ""
    return f"rad (degrees in the file){rest}"
