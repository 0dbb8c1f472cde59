"""ROS's JointState as a table: from `rostopic echo -p`, `ros2 topic echo --csv` or PlotJuggler.

Such a table has stamps, velocities and efforts beside the positions, and may name the joints anew
in each row.
"""

from __future__ import annotations

import re
from itertools import takewhile

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.io.source import check_size, distinct, sourced
from brachis.io.tables.grid import NUMBER, Grid, parsed
from brachis.io.tables.table import Table, from_text
from brachis.trajectory import Trajectory

HEADER_ROWS = 30
PLOTTED = re.compile(r".*joint_states?/(.+)/position")


def read(grid: Grid, suffix: str) -> Trajectory | None:
    """The joints' positions, timed from zero; or None if this is no such table."""
    top = grid.used(0, HEADER_ROWS)
    for row in top:
        labels = [cell.lower() for cell in grid.cells(row)]
        if "field.name0" in labels and "field.position0" in labels:
            return _ros1(grid, suffix, row, labels)
        if labels[0] == "__time" and any(map(PLOTTED.fullmatch, labels)):
            return _plotted(grid, suffix, row)
    return _ros2(grid, suffix, top[0]) if top else None


def _ros1(grid: Grid, suffix: str, header: int, labels: list[str]) -> Trajectory:
    rows = grid.used(header + 1)
    grid.check_width(rows, grid.width(header))
    where = {label: column for column, label in enumerate(labels)}
    names, columns = (
        [
            where[key]
            for key in takewhile(where.__contains__, (f"{stem}{k}" for k in range(len(where))))
        ]
        for stem in ("field.name", "field.position")
    )
    clocks = [where[key] for key in ("field.header.stamp", "%time") if key in where]
    if len(names) != len(columns) or not clocks:
        raise InputError(f"Line {grid.lines[header]} needs a time, and a name for each position.")
    # A stamp may be left unset, and then the time of arrival counts.
    stamps = grid.numbers(rows, clocks).T
    nanoseconds = stamps[0] if stamps[0, -1] else stamps[-1]
    return _by_name(grid, suffix, rows, (nanoseconds - nanoseconds[0]) / 1e9, names, columns)


def _ros2(grid: Grid, suffix: str, first: int) -> Trajectory | None:
    """There is no header. A row is sec, nanosec, frame_id, the names, and then the numbers."""
    cells = grid.cells(first)
    count = len(list(takewhile(lambda cell: parsed(cell) is None, cells[3:])))
    positions = cells[3 + count : 3 + 2 * count]
    stamped = count and cells[0].isdecimal() and cells[1].isdecimal() and len(cells[1]) < 10
    if not stamped or NUMBER.fullmatch(cells[2]):
        return None
    if len(positions) < count or not all(map(NUMBER.fullmatch, positions)):
        return None
    rows = grid.used(first)
    grid.check_width(rows, len(cells))
    seconds, nanoseconds = grid.numbers(rows, [0, 1]).T
    times = seconds - seconds[0] + (nanoseconds - nanoseconds[0]) / 1e9
    names = list(range(3, 3 + count))
    return _by_name(grid, suffix, rows, times, names, [column + count for column in names])


def _plotted(grid: Grid, suffix: str, header: int) -> Trajectory:
    """All topics share the rows, and each is empty in those of the others."""
    labels, rows = grid.cells(header), grid.used(header + 1)
    grid.check_width(rows, grid.width(header))
    found = {k: match[1] for k, cell in enumerate(labels) if (match := PLOTTED.fullmatch(cell))}
    if (
        len({labels[column].removesuffix(f"{name}/position") for column, name in found.items()})
        != 1
    ):
        raise InputError(f"Line {grid.lines[header]} must have the positions of just one topic.")
    values = grid.numbers(rows, [0, *found])
    ours = np.flatnonzero(~np.isnan(values[:, 1:]).all(axis=1))
    if not len(ours):
        raise InputError("No row has a joint's position.")
    rows, values = [rows[index] for index in ours], values[ours]
    table = _table(grid, suffix, rows, list(found), values[:, 1:])
    return _take(grid, rows, values[:, 0] - values[0, 0], values[:, 1:], [*found.values()], table)


def _by_name(
    grid: Grid, suffix: str, rows: list[int], times: Array, names: list[int], columns: list[int]
) -> Trajectory:
    """Joints are matched by the names in each row. One that a row leaves out has a gap there."""
    values = grid.numbers(rows, columns)
    layouts: dict[tuple[str, ...], list[int]] = {}
    for index, row in enumerate(rows):
        cells = grid.cells(row)
        layouts.setdefault(tuple(from_text(cells[column]) for column in names), []).append(index)
    joints = list(dict.fromkeys(name for layout in layouts for name in layout))
    check_size(len(rows), len(joints))
    where = {name: column for column, name in enumerate(joints)}
    poses = np.full((len(rows), len(joints)), np.nan)
    for layout, indices in layouts.items():
        if len(set(layout)) < len(layout):
            raise InputError(f"Line {grid.lines[rows[indices[0]]]} names a joint twice.")
        poses[np.ix_(indices, [where[name] for name in layout])] = values[indices]
    table = _table(grid, suffix, rows, columns, poses) if len(layouts) == 1 else None
    return _take(grid, rows, times, poses, joints, table)


def _table(grid: Grid, suffix: str, rows: list[int], columns: list[int], poses: Array) -> Table:
    return Table((suffix,), grid, rows, columns, np.ones(len(columns)), poses.copy())


def _take(
    grid: Grid, rows: list[int], times: Array, poses: Array, names: list[str], table: Table | None
) -> Trajectory:
    grid.check_times(rows, times)
    take = Trajectory(poses, times=times, names=distinct(names, "joint"))
    extras = {"other columns": "stamps, and any velocities and efforts"}
    return sourced(take, "JointState CSV", units="rad and m", extras=extras, kept=table)
