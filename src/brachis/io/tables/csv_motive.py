"""The CSV exports of OptiTrack Motive."""

from __future__ import annotations

import numpy as np

from brachis.errors import InputError
from brachis.io.sampling import unrounded
from brachis.io.source import METRES, distinct, length_unit, lengths, sourced
from brachis.io.tables.grid import Grid, parsed
from brachis.io.tables.table import Table, from_text
from brachis.io.text import count
from brachis.trajectory import Trajectory

HEADER_ROWS = 30
MEASURED = ("marker", "rigid body")
# Where the solver expects an asset's markers. A measured marker of the same name comes first.
EXPECTED = ("rigid body marker", "bone marker")


def axis_row(grid: Grid) -> int | None:
    """The row of `Frame, Time, X, Y, Z`, if the rows above it are Motive's."""
    above = ""
    for row in grid.used(0, HEADER_ROWS):
        cells = [cell.lower() for cell in grid.cells(row)]
        if cells[0] == "frame" and cells[1:2] and cells[1].startswith("time") and "x" in cells:
            return row if "position" in above and len(grid.used(0, row)) >= 3 else None
        above = grid.rows[row].lower()
    return None


def read(grid: Grid, suffix: str, axes_at: int) -> Trajectory:
    """The positions of markers and rigid bodies, in metres."""
    header, rows = grid.used(0, axes_at), grid.used(axes_at + 1)
    width = max(grid.width(axes_at), grid.width(header[-1]))  # a column of errors has no axis
    padded = [(grid.cells(row) + [""] * width)[:width] for row in [*header, axes_at]]
    lower = [[cell.lower() for cell in cells] for cells in padded]
    known = {*MEASURED, *EXPECTED, "bone"}
    type_at = next((k for k, cells in enumerate(lower[:-3]) if known & {*cells[2:]}), None)
    if type_at is None:
        raise InputError(f"Above line {grid.lines[axes_at]} it lacks Motive's Type and Name rows.")
    starts = [
        column
        for column in range(2, width - 2)
        if lower[-1][column : column + 3] == ["x", "y", "z"] and lower[-2][column] == "position"
    ]
    kinds, labels = lower[type_at], padded[type_at + 1]
    measured = {labels[column] for column in starts if kinds[column] in MEASURED}
    points = [
        column
        for column in starts
        if kinds[column] in MEASURED
        or (kinds[column] in EXPECTED and labels[column] not in measured)
    ]
    settings = _settings(grid, header[:type_at])
    if not points and settings.get("coordinate space", ("",))[0].lower() != "local":
        points = starts
    if not points:
        raise InputError(
            f"Line {grid.lines[header[-1]]} has no Position of a marker or rigid body."
        )
    stated = settings.get("length units", ("",))[0]
    if (unit := length_unit(stated)) is None and stated:
        raise InputError(f"Its Length Units are {stated!r}, which is no unit that we know.")
    rows = grid.whole(rows, width, count(settings.get("total exported frames", ("",))[0]))
    grid.check_width(rows, width)
    columns = [column + axis for column in points for axis in range(3)]
    values = grid.numbers(rows, [0, 1, *columns])
    rate = parsed(settings.get("export frame rate", ("?",))[0])
    rate = rate if rate and rate > 0 else None
    times = unrounded(values[:, 1], values[:, 0], rate) if rate else values[:, 1]
    grid.check_times(rows, times)
    sizes = np.full(len(columns), METRES[unit or "m"])
    poses = values[:, 2:] * sizes
    names = distinct([from_text(labels[column]) for column in points], "marker")
    counts = [place for key, (_, place) in settings.items() if key == "total exported frames"]
    others = width - 2 - len(columns) - ("timecode" in lower[-1])
    return sourced(
        Trajectory(poses.reshape(len(rows), -1, 3), times=times, names=names),
        "Motive CSV",
        units=lengths(unit),
        rate=rate,
        extras={"columns of rotations, errors and bones": others} if others else {},
        kept=Table((suffix,), grid, rows, columns, sizes, poses.copy(), counts),
    )


def _settings(grid: Grid, rows: list[int]) -> dict[str, tuple[str, tuple[int, int]]]:
    """For each cell of the first rows, the next cell and its place."""
    settings = {}
    for row in rows:
        cells = grid.cells(row)
        for column in range(1, len(cells)):
            settings[cells[column - 1].lower()] = cells[column], (row, column)
    return settings
