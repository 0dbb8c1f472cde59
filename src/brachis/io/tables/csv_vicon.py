"""The CSV exports of Vicon Nexus and Tracker, which stack sections of different rates."""

from __future__ import annotations

from bisect import bisect

import numpy as np

from brachis.errors import InputError
from brachis.io.sampling import frame_times
from brachis.io.source import Options, choose, distinct, length_unit, lengths, sourced
from brachis.io.tables.csv_columns import factor, words
from brachis.io.tables.grid import NUMBER, Grid, parsed
from brachis.io.tables.table import Table, from_text
from brachis.trajectory import Trajectory

MARKERS = "Trajectories"


def sections(grid: Grid) -> dict[str, list[int]]:
    """Each section's rows, from its title to the next one's: none, unless this is Vicon's."""
    if not any("sub frame" in row[:40].lower() for row in grid.rows):
        return {}
    used = grid.used()
    starts = [
        place - 3
        for place, row in enumerate(used)
        if place >= 3 and words(grid.rows[row][:40]).startswith("frame sub frame")
    ]
    for start in starts:
        if not NUMBER.fullmatch(grid.cells(used[start + 1])[0]):
            line = grid.lines[used[start + 3]]
            raise InputError(f"Above line {line} it needs rows of a title, the rate and the names.")
    titles = distinct([grid.cells(used[start])[0].title() for start in starts], "section")
    bounds = sorted([*starts, *_lists(grid, used).values(), len(used)])
    return {
        title: used[start : bounds[bisect(bounds, start)]]
        for title, start in zip(titles, starts, strict=True)
    }


def _lists(grid: Grid, used: list[int]) -> dict[str, int]:
    """Where the sections that have no frames begin in `used`, such as Events, by title."""
    found = {}
    for place, row in enumerate(used):
        if (
            place
            and "ubject" in grid.rows[row][:12].lower()
            and words(grid.cells(row)[0]) == "subject"
        ):
            start = place - 1 - (place > 1 and parsed(grid.cells(used[place - 1])[0]) is not None)
            found[grid.cells(used[start])[0].title()] = start
    return found


def read(grid: Grid, suffix: str, options: Options) -> Trajectory:
    """The markers in metres, or the columns of the section that `part` names."""
    found = sections(grid)
    if options.part is None and not {MARKERS, "Objects"} & set(found):
        raise InputError(
            "It holds no marker trajectories. Pick a section with part= or --part: "
            f"{', '.join(found)}."
        )
    usual = MARKERS if MARKERS in found else "Objects"
    title = choose(list(found), (options.part or usual).title(), "section")
    if len(found[title]) < 6:
        raise InputError(
            f"Its {title} section, at line {grid.lines[found[title][0]]}, has no rows."
        )
    _, rate_row, name_row, axis_row, unit_row, *rows = found[title]
    rate = parsed(grid.cells(rate_row)[0])
    if rate is None or not rate > 0 or NUMBER.fullmatch(grid.cells(unit_row)[0]):
        raise InputError(
            f"From line {grid.lines[rate_row]} it needs rows of the rate, names, axes and units."
        )
    width = grid.width(axis_row)
    rows = grid.whole(rows, width)
    grid.check_width(rows, width)
    axes, owners, units = (
        (grid.cells(row) + [""] * width)[:width] for row in (axis_row, name_row, unit_row)
    )
    counted = grid.numbers(rows, [0, 1])
    # A section faster than the cameras numbers its samples within each frame.
    samples = (counted[:, 0] - 1) * (np.nanmax(counted[:, 1], initial=0) + 1) + counted[:, 1] + 1
    times = frame_times(samples, rate)
    grid.check_times(rows, times)
    columns = _positions(axes, units) if title in (MARKERS, "Objects") else []
    unitless = [
        c for c in range(2, width) if axes[c].upper() in ("X", "Y", "Z") and c not in columns
    ]
    if title == MARKERS and (odd := [c for c in unitless if "/" not in units[c]]):
        raise InputError(
            f"Column {odd[0] + 1} is not one of a marker's X, Y and Z with a unit of length "
            f"in line {grid.lines[unit_row]}."
        )
    if columns:
        names = [from_text(_owner(owners, column)) for column in columns[::3]]
    elif title == MARKERS or width < 3:
        raise InputError(f"Line {grid.lines[axis_row]} has no X, Y and Z in a unit of length.")
    else:
        columns = list(range(2, width))
        names = [from_text(f"{_owner(owners, column)}_{axes[column]}") for column in columns]
    sizes = np.array([factor(units[column]) or 1.0 for column in columns])
    poses = grid.numbers(rows, columns) * sizes
    markers = len(names) < len(columns)
    shaped = poses.reshape(len(rows), -1, 3) if markers else poses
    others = ", ".join(name for name in [*found, *_lists(grid, grid.used())] if name != title)
    extras = {"other sections": others, "other columns": width - 2 - len(columns)}
    return sourced(
        Trajectory(shaped, times=times, names=distinct(names, "marker")),
        "Vicon CSV",
        units=lengths(length_unit(units[columns[0]])) if markers else "m, rad, or as in the file",
        rate=rate,
        extras={name: value for name, value in extras.items() if value},
        kept=Table((suffix,), grid, rows, columns, sizes, poses.copy()),
    )


def _positions(axes: list[str], units: list[str]) -> list[int]:
    """The columns of positions, and not those of velocities or rotations."""
    return [
        column + axis
        for column in range(2, len(axes) - 2)
        if "".join(axes[column : column + 3]).upper() in ("XYZ", "TXTYTZ")
        and all(map(length_unit, units[column : column + 3]))
        for axis in range(3)
    ]


def _owner(owners: list[str], column: int) -> str:
    """A name stands only over the first of its columns."""
    return next((owners[left] for left in range(column, 1, -1) if owners[left]), "")
