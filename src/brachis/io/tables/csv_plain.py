"""Tables with one row of names: our own CSV, robot logs and spreadsheets."""

from __future__ import annotations

import math
import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.io.source import NOT_STATED, Options, distinct, sourced
from brachis.io.tables import csv_columns, csv_header
from brachis.io.tables.csv_columns import COUNTER, PER_SECOND, time_unit, words
from brachis.io.tables.grid import NUMBER, Grid, parsed
from brachis.io.tables.table import Table
from brachis.trajectory import Trajectory

# A cell such as `1.5 rad` or `1,234.5` gets its column refused, and not passed over as text.
NEARLY_A_NUMBER = re.compile(r"[-+−(]?[0-9.][0-9.,'’\s]*([eE][-+]?[0-9]+)?[^0-9]{0,8}")
ANGLE_UNIT = re.compile(r"[(\[（]\s*(deg|rad|°)", re.I)
CLOCK_TIME = re.compile(r"(?:([0-9]{1,4}):)?([0-9]{1,2}):([0-9]{2}(?:[.,][0-9]+)?)")


def read(grid: Grid, suffix: str, options: Options) -> Trajectory:
    """The columns of numbers. Text, counters and second clocks are kept aside."""
    labels, rows = csv_header.split(grid)
    rows = grid.whole(rows, len(labels))
    grid.check_width(rows, len(labels))
    clocks = [column for column, label in enumerate(labels) if time_unit(label) is not None]
    numeric = _numeric_columns(grid, rows, labels, clocks[:1])
    if not numeric:
        raise InputError("It has no column of numbers beside the time.")
    values = dict(zip(numeric, grid.numbers(rows, numeric).T, strict=True))
    named = any(labels)
    counters = [c for c in numeric if named and c < 3 and _counts(labels[c], values[c])]
    if clocks:
        times = _times(grid, rows, labels, clocks)
    elif (
        not named
        and options.rate is None
        and len(rows) > 2
        and (np.diff(values[numeric[0]]) > 0).all()
    ):
        raise InputError(
            "It has no row of names, so its first column may be the time or a coordinate. "
            "Add names, or give a rate if it is a coordinate."
        )
    else:
        steps = values[counters[0]] - values[counters[0]][0] if counters else np.arange(len(rows))
        times = steps / (options.rate or 1)
    frames = grid.unrepeated(rows, times)
    aside = counters + [
        c for c in clocks[1:] if c in values and _is_clock(labels[c], values[c], labels[clocks[0]])
    ]
    columns = [column for column in numeric if column not in aside]
    if not columns:
        raise InputError("It has no column of numbers beside the time.")
    names, sizes = zip(*(csv_columns.split_unit(labels[column]) for column in columns), strict=True)
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"Several columns are named {repeated[0]!r}. Give each its own name.")
    units = np.array([size or 1.0 for size in sizes])
    poses = np.column_stack([values[column] for column in columns])[frames] * units
    rows, times = [rows[frame] for frame in frames], times[frames]
    turning = any(ANGLE_UNIT.search(labels[column]) for column in columns)
    taken = {*columns, *clocks[:1]}
    others = [label for column, label in enumerate(labels) if label and column not in taken]
    return sourced(
        csv_columns.as_take(poses, times, distinct(names, "x"), points=not turning),
        "CSV",
        units="m and rad, where a column states its unit" if any(sizes) else NOT_STATED,
        timed=bool(clocks),
        extras={"other columns": ", ".join(others)} if others else {},
        kept=Table((suffix,), grid, rows, columns, units, poses.copy()),
    )


def _numeric_columns(
    grid: Grid, rows: list[int], labels: list[str], skipped: list[int]
) -> list[int]:
    """The columns that are not text. One with no name counts only if it holds numbers."""
    sample = [grid.cells(row) for row in rows[:: len(rows) // 50 + 1]]
    columns = [column for column in range(len(labels)) if column not in skipped]
    doubtful = {c for c in columns if not any(NUMBER.fullmatch(cells[c]) for cells in sample)}
    seen: dict[int, set[str]] = {column: set() for column in doubtful}
    for row in rows if doubtful else ():
        cells = grid.rows[row].split(grid.separator)
        for column in doubtful:
            seen[column].add(cells[column].strip())
    return [
        column
        for column in columns
        if column not in doubtful
        or any(map(NEARLY_A_NUMBER.fullmatch, seen[column]))
        or _never_seen(labels[column], seen[column])
    ]


def _never_seen(label: str, cells: set[str]) -> bool:
    """Whether a column of gaps is a coordinate, and not padding or ROS's blank `frame_id`."""
    named = label and not words(label).endswith("frame id")
    return bool(named) and all(parsed(cell) is not None for cell in cells)


def _counts(label: str, values: Array) -> bool:
    rising = (np.diff(values) > 0).all() and (values == np.round(values) % 2**32).all()
    return bool(rising and COUNTER.fullmatch(words(label)))


def _is_clock(label: str, values: Array, first_clock: str) -> bool:
    """Whether a later column that is named like a time is one, and not a coordinate."""
    running = label not in ("t", first_clock) and (np.diff(values) >= 0).all()
    return bool(running or time_unit(label) == "ns")


def _times(grid: Grid, rows: list[int], labels: list[str], clocks: list[int]) -> Array:
    """Seconds, from numbers in any unit, ROS's pair of sec and nanosec, dates or clock times."""
    column = clocks[0]
    first = grid.cells(rows[0])[column]
    if parsed(first) is None and ":" in first:
        return np.array([_moment(grid.cells(row)[column], grid.lines[row]) for row in rows])
    stamps = grid.numbers(rows, [column])[:, 0]
    if [time_unit(labels[clock]) for clock in clocks[:2]] == ["s", "ns"] and not (stamps % 1).any():
        fractions = grid.numbers(rows, clocks[1:2])[:, 0]
        if (fractions < 1e9).all():
            return stamps + fractions / 1e9
    return stamps / PER_SECOND[time_unit(labels[column]) or csv_columns.epoch_unit(stamps)]


def _moment(cell: str, line: int) -> float:
    if clock := CLOCK_TIME.fullmatch(cell):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(cell)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if not cell:
        return math.nan
    raise InputError(f"Line {line} has the time {cell[:40]!r}. Give seconds, or an ISO 8601 date.")
