"""ROS's JointState as a table: from `rostopic echo -p`, `ros2 topic echo --csv` or PlotJuggler.

Such a table has stamps, velocities and efforts beside the positions, and may name the joints anew
in each row.
"""

from __future__ import annotations

import re
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.io.source import check_size, distinct, sourced
from brachis.io.tables.grid import NUMBER, Grid, parsed
from brachis.io.tables.table import Table, from_text
from brachis.trajectory import Trajectory

HEADER_ROWS = 30
PLOTTED = re.compile(r".*joint_states?/(.+)/position")


class Layout(NamedTuple):
    """Which of a table's rows have these joints, and the columns of their positions."""

    joints: list[str]
    indices: list[int]
    columns: list[int]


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
    grid.check_width(rows[:1], grid.width(header))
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
    layouts = _layouts(grid, rows, names, columns, grid.width(header))
    # A stamp may be left unset, and then the time of arrival counts.
    stamps = grid.numbers(rows, clocks).T
    nanoseconds = stamps[0] if stamps[0, -1] else stamps[-1]
    return _by_name(grid, suffix, rows, (nanoseconds - nanoseconds[0]) / 1e9, layouts)


def _ros2(grid: Grid, suffix: str, first: int) -> Trajectory | None:
    """There is no header. A row is sec, nanosec, frame_id, the names, and then the numbers."""
    cells = grid.cells(first)
    count = len(_words(cells[3:]))
    positions = cells[3 + count : 3 + 2 * count]
    stamped = count and cells[0].isdecimal() and cells[1].isdecimal() and len(cells[1]) < 10
    if not stamped or NUMBER.fullmatch(cells[2]):
        return None
    if len(positions) < count or not all(map(NUMBER.fullmatch, positions)):
        return None
    rows = grid.used(first)
    names = list(range(3, 3 + count))
    layouts = _layouts(grid, rows, names, [column + count for column in names], len(cells))
    seconds, nanoseconds = grid.numbers(rows, [0, 1]).T
    times = seconds - seconds[0] + (nanoseconds - nanoseconds[0]) / 1e9
    return _by_name(grid, suffix, rows, times, layouts)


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


def _words(cells: list[str]) -> list[str]:
    return list(takewhile(lambda cell: parsed(cell) is None, cells))


def _layouts(
    grid: Grid, rows: list[int], names: list[int], columns: list[int], width: int
) -> list[Layout]:
    """The rows, grouped by the joints that they name. The other arguments describe the first row.

    An arm and its gripper often share a topic, and then their rows differ in length.
    """
    first = grid.cells(rows[0])
    usual, found = {first[column] for column in names}, dict[tuple[str, ...], list[int]]()
    for index, row in enumerate(rows):
        cells = grid.cells(row)
        named = [cells[column] for column in names if column < len(cells)]
        if set(named) != usual or len(cells) > width:
            named = _words(cells[names[0] :]) or named
        found.setdefault(tuple(named), []).append(index)
    layouts = []
    for named_joints, indices in found.items():
        own, count = [rows[index] for index in indices], len(named_joints)
        if len(set(named_joints)) < count:
            raise InputError(f"Line {grid.lines[own[0]]} names a joint twice.")
        after = names[0] + count
        spare = grid.width(own[0]) - after
        # Positions follow the names, and then any velocities and efforts.
        packed = spare in (count, 2 * count, 3 * count) and grid.cells(own[0])[after]
        if packed and set(named_joints) != usual:
            grid.check_width(own, after + spare)
            places = list(range(after, after + count))
        else:
            grid.check_width(own, width)
            places = columns
        if len(places) != count:
            raise InputError(f"Line {grid.lines[own[0]]} lacks one name for each of its positions.")
        layouts.append(Layout(list(map(from_text, named_joints)), indices, places))
    return layouts


def _by_name(
    grid: Grid, suffix: str, rows: list[int], times: Array, layouts: list[Layout]
) -> Trajectory:
    """Joints are matched by the names in each row. One that a row leaves out has a gap there."""
    if len(layouts) == 1:
        poses = grid.numbers(rows, layouts[0].columns)
        table = _table(grid, suffix, rows, layouts[0].columns, poses)
        return _take(grid, rows, times, poses, layouts[0].joints, table)
    joints = list(dict.fromkeys(name for layout in layouts for name in layout.joints))
    check_size(len(rows), len(joints))
    # Each publisher's stamps rise, but they may be the same as another's, or lag behind them.
    moments, firsts, frames = np.unique(times, return_index=True, return_inverse=True)
    poses = np.full((len(moments), len(joints)), np.nan)
    for named, indices, columns in layouts:
        own = [rows[index] for index in indices]
        grid.check_times(own, times[indices])
        cells = np.ix_(frames[indices], np.array([joints.index(name) for name in named]))
        poses[cells] = grid.numbers(own, columns)
    return _take(grid, [rows[k] for k in firsts], moments - moments[0], poses, joints, None)


def _table(grid: Grid, suffix: str, rows: list[int], columns: list[int], poses: Array) -> Table:
    return Table((suffix,), grid, rows, columns, np.ones(len(columns)), poses.copy())


def _take(
    grid: Grid, rows: list[int], times: Array, poses: Array, names: list[str], table: Table | None
) -> Trajectory:
    grid.check_times(rows, times)
    take = Trajectory(poses, times=times, names=distinct(names, "joint"))
    extras = {"other columns": "stamps, and any velocities and efforts"}
    return sourced(take, "JointState CSV", units="rad and m", extras=extras, kept=table)
