"""Finding the row of names in a plain table, under any titles and above any row of units."""

from __future__ import annotations

import re
from statistics import median_high

from brachis.errors import InputError
from brachis.io.tables.csv_columns import factor, time_unit
from brachis.io.tables.grid import NUMBER, Grid, parsed
from brachis.io.tables.table import from_text

MOST_TITLE_ROWS, SAMPLED_ROWS = 1000, 25
# A spreadsheet's error, such as #DIV/0! or #N/A, begins a row of data and not a comment.
COMMENT = re.compile(r"\s*#(?!([A-Z/0¡]+[!?]|N/?[AVDB]|##+)[,;\t|\x1f])")
VALUE = re.compile(f"{NUMBER.pattern}|[0-9][-0-9/.T ]*:[0-9][-+0-9:.,Z ]*")
OTHER_UNITS = re.compile(r"s|ms|us|ns|sec|seconds|n|nm|v|kg|%|-|\S+/\S+")


def split(grid: Grid) -> tuple[list[str], list[int]]:
    """The columns' labels, with any units in brackets, and the rows of data under them.

    A table without names has empty labels. Every row under the names is data, so that a damaged
    one is refused and never skipped.
    """
    used = grid.used()
    body = [row for row in used if not COMMENT.match(grid.rows[row])]
    sample = [
        row for row in body[:: len(body) // SAMPLED_ROWS + 1] + body[-3:] if _values(grid, row)
    ]
    sample = sample[len(sample) // 2 :]
    if not sample:
        raise InputError("It has no rows of numbers.")
    width = median_high(map(grid.width, sample))
    values = min(2, median_high(_values(grid, row) for row in sample))
    texts = median_high(_texts(grid, row) for row in sample)
    first = next(
        (
            row
            for row in body[:MOST_TITLE_ROWS]
            if _values(grid, row) >= values
            and _texts(grid, row) <= texts
            and not _is_range(grid, row)
        ),
        None,
    )
    if first is None:
        raise InputError(f"No row of numbers starts in its first {MOST_TITLE_ROWS:,} rows.")
    above = _candidates(grid, used[: used.index(first)], width)
    if not above:
        rows = [row for row in body if row >= first or VALUE.fullmatch(grid.cells(row)[0])]
        return [""] * max(map(grid.width, rows)), rows
    rows = [row for row in body if row > above[-1]]
    if rows and "-" in grid.cells(rows[0]) and set(grid.cells(rows[0])) <= {"-", ""}:
        del rows[0]
    units = grid.cells(above.pop()) if len(above) > 1 and _is_units(grid, *above[-2:]) else []
    labels = [from_text(cell) for cell in grid.cells(above[-1])[: grid.width(above[-1])]]
    labels[0] = labels[0].lstrip("#% ")
    if grid.delimiter == " " and not labels[0]:
        del labels[0]
    for column, unit in enumerate(units[: len(labels)]):
        if factor(unit) or (unit and time_unit(labels[column]) == ""):
            labels[column] += f" ({unit.strip('()[]')})"
    return labels, rows


def _candidates(grid: Grid, rows: list[int], width: int) -> list[int]:
    """The rows that could be the names: the likeliest kind that there is any of."""
    wide = [row for row in rows if grid.width(row) >= width]
    plain = {row for row in rows if not COMMENT.match(grid.rows[row])}
    wordy = {row for row in rows if _texts(grid, row) and not _values(grid, row)}
    return (
        [row for row in wide if row in wordy and row in plain]
        or [row for row in wide if row in plain and not VALUE.fullmatch(grid.cells(row)[0])]
        or [row for row in wide if row in wordy]
        or [row for row in sorted(plain & wordy) if grid.width(row) > 1]
    )


def _values(grid: Grid, row: int) -> int:
    """How many cells are numbers or times. After `time`, numbers are names."""
    cells = grid.cells(row)
    return 0 if time_unit(cells[0]) == "" else sum(bool(VALUE.fullmatch(cell)) for cell in cells)


def _texts(grid: Grid, row: int) -> int:
    return sum(parsed(cell) is None and not VALUE.fullmatch(cell) for cell in grid.cells(row))


def _is_range(grid: Grid, row: int) -> bool:
    """Whether this is the header that pandas gives an array: a blank, then 0, 1, 2 and so on."""
    cells = grid.cells(row)
    return len(cells) > 2 and cells == ["", *map(str, range(len(cells) - 1))]


def _is_units(grid: Grid, above: int, row: int) -> bool:
    """Whether a row holds the units of the names above it, or is itself the names."""
    for name, cell in zip(grid.cells(above), grid.cells(row), strict=False):
        if (
            time_unit(name) == ""
            and time_unit(cell) != ""
            and time_unit(f"time {cell}") is not None
        ):
            return True
    units = [cell.strip("()[] ").lower() for cell in grid.cells(row) if cell]
    return all(factor(unit) or OTHER_UNITS.fullmatch(unit) for unit in units)
