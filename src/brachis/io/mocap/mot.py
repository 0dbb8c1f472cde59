"""OpenSim's motion and storage files."""

from __future__ import annotations

import math
import re
from pathlib import Path

import numpy as np

from brachis.errors import InputError
from brachis.io.source import NOT_STATED, Options, distinct, kept, sourced
from brachis.io.tables.csv_columns import as_take
from brachis.io.tables.grid import Grid
from brachis.io.tables.table import Table, line, number_lines, plain_names, rewritten
from brachis.io.text import read_text, write_text
from brachis.trajectory import Trajectory

# Only the model knows which columns are angles, so this goes by OpenSim's habits in naming.
NOT_AN_ANGLE = re.compile(
    r"""(^|[_./])(t[xyz]|(?-i:t[123])|[fmpv][xyz]|beta)($|[_./])  # T1 is a vertebra
    | (?<!rot)(?<!rotation)(?<!angle)(?<![0-9][lr])(^|[_.])[xyz]$  # T2_r2L_X turns a rib
    | trans([_xyz123]|lation|$)
    | force | torque | moment | power | activation | excitation | length | reserve""",
    re.I | re.X,
)
SETTING = re.compile(r"(nrows|datarows|ncolumns|datacolumns|indegrees|datatype)[\s=]+(\w+)", re.I)


def read(path: Path, options: Options) -> Trajectory:
    """The columns after time, with angles in radians."""
    grid = Grid(read_text(path))
    used = grid.used()
    end = next((k for k, row in enumerate(used) if "endheader" in grid.rows[row].lower()), None)
    if end is None or end + 1 == len(used):
        raise InputError("It lacks the line endheader, with the columns' names after it.")
    name_row, *rows = used[end + 1 :]
    labels = grid.cells(name_row)[: grid.width(name_row)]
    if len(labels) == 1:
        labels = labels[0].split()
    if len(labels) < 2 or labels[0].lower() != "time":
        raise InputError(f"Line {grid.lines[name_row]} should be time and the columns' names.")
    degrees, counts = _header(grid, used[:end], len(rows), len(labels))
    grid.check_width(rows, len(labels))
    values = grid.numbers(rows, range(len(labels)))
    grid.check_times(rows, values[:, 0])
    names = distinct(labels[1:], "x")
    angles = np.array([bool(degrees) and not NOT_AN_ANGLE.search(name) for name in labels[1:]])
    units = np.where(angles, math.pi / 180, 1.0)
    poses = values[:, 1:] * units
    columns = range(1, len(labels))
    return sourced(
        as_take(poses, values[:, 0], names),
        "MOT/STO",
        units=_units(
            degrees, [name for name, angle in zip(names, angles, strict=True) if not angle]
        ),
        kept=Table((".mot", ".sto"), grid, rows, columns, units, poses.copy(), counts, gap="NaN"),
    )


def write(take: Trajectory, path: Path) -> None:
    """Write time and the coordinates, in radians unless the take's own file had degrees."""
    if rewritten(take, path):
        return
    table = kept(take, Table)
    own = table and ".mot" in table.suffixes
    degrees = bool(own and (table.units != 1).any())
    # OpenSim takes a file with no version to be in degrees, so one that stated no unit stays so.
    unit = f"version=1\ninDegrees={'yes' if degrees else 'no'}\n"
    unit = "" if own and take.source.units == NOT_STATED else unit
    header = f"Coordinates\n{unit}nRows={len(take)}\nnColumns={len(take.names) + 1}\nendheader\n"
    names = line(["time", *plain_names(take.names, "MOT")], "\t")
    values = np.column_stack([take.times, take.positions / (table.units if degrees else 1)])
    write_text(path, [header, names], number_lines(values, "\t", "NaN"))


def _header(
    grid: Grid, header: list[int], rows: int, columns: int
) -> tuple[bool | None, list[tuple[int, int]]]:
    """Whether angles are in degrees, and which cells count the rows. Checks the stated sizes."""
    degrees, counts = None, []
    for row in header:
        text = " ".join(grid.cells(row)).strip()
        if degrees is None and (said := re.match("angles are in (degrees|radians)", text, re.I)):
            degrees = said[1].lower() == "degrees"
        if not (setting := SETTING.match(text)):
            continue
        key, value, place = setting[1].lower(), setting[2].lower(), f"Line {grid.lines[row]}"
        if key == "indegrees":
            degrees = value in ("yes", "y", "true")
        elif key == "datatype":
            if value != "double":
                raise InputError(f"{place} gives its cells the type {value}; only double is read.")
        elif value != str(found := rows if key.endswith("rows") else columns):
            raise InputError(
                f"{place} says {setting[0]}, but it has {found}. If it was cut on purpose, "
                "correct that line."
            )
        elif key.endswith("rows"):
            counts.append((row, next(k for k, cell in enumerate(grid.cells(row)) if value in cell)))
    return degrees, counts


def _units(degrees: bool | None, others: list[str]) -> str:
    if not degrees:
        return NOT_STATED if degrees is None else "SI, with angles in rad"
    listed = ", ".join(others[:8]) + (f" and {len(others) - 8} more" if len(others) > 8 else "")
    return "rad (degrees in the file)" + (f"; not angles: {listed}" if others else "")
