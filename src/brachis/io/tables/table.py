"""Writing takes as rows of text: afresh, or back into the very rows that they were read from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.io.source import kept, source_rows
from brachis.io.tables.grid import NUMBER, Grid, parsed
from brachis.io.text import DIGITS, formatted
from brachis.trajectory import Trajectory

FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Table:
    """Where a take lies in its file's grid.

    Attributes:
        suffixes: The extensions of the file's format.
        rows, columns: The grid's row for each pose, and its column for each coordinate.
        units: (D,), what the file's numbers were multiplied by.
        positions: The take as it was read, to tell which cells have been edited.
        counts: The (row, column) of each header cell that holds the number of rows.
        fixed_rate: Whether the header's rate stops being true if rows are left out.
        gap: How the format spells a gap.
    """

    suffixes: tuple[str, ...]
    grid: Grid
    rows: Sequence[int]
    columns: Sequence[int]
    units: Array
    positions: Array
    counts: Sequence[tuple[int, int]] = ()
    fixed_rate: bool = False
    gap: str = ""


def edited(take: Trajectory, path: Path) -> dict[int, str] | None:
    """The rows of the take's own file, with only edited cells changed; or None if it has none."""
    table = kept(take, Table)
    frames = source_rows(take) if table and path.suffix.lower() in table.suffixes else None
    if frames is None or (table.fixed_rate and (np.diff(frames) != 1).any()):
        return None
    if len(table.columns) != len(take.names):  # markers were added
        return None
    grid = table.grid
    rows = {row: text for row, text in enumerate(grid.rows) if row not in grid.omitted}
    for frame in np.setdiff1d(np.arange(len(table.rows)), frames):
        del rows[table.rows[frame]]
    before = table.positions[frames]
    differs = (take.positions != before) & ~(np.isnan(take.positions) & np.isnan(before))
    for pose in np.flatnonzero(differs.any(axis=1)):
        changed = np.flatnonzero(differs[pose])
        values = (take.positions[pose, changed] / table.units[changed]).tolist()
        texts = [(DIGITS % v).replace(".", grid.decimal).replace("nan", table.gap) for v in values]
        cells = rows[row := table.rows[frames[pose]]].split(grid.separator)
        for coordinate, text in zip(changed.tolist(), texts, strict=True):
            cells[table.columns[coordinate]] = text or ("NaN" if grid.delimiter == " " else "")
        rows[row] = grid.separator.join(cells)
    for row, column in table.counts:
        cells = rows[row].split(grid.separator)
        cells[column] = re.sub("[0-9]+", str(len(take)), cells[column], count=1)
        rows[row] = grid.separator.join(cells)
    return rows


def as_saved(grid: Grid, rows: Mapping[int, str]) -> Iterator[str]:
    """Rows with the grid's own delimiter. Text that would run as a formula is disarmed."""
    only_numbers = re.compile(f"[-+0-9.,eE {re.escape(grid.separator)}]*")
    for text in rows.values():
        if grid.separator == grid.delimiter and only_numbers.fullmatch(text):
            yield f"{text}\n"
        else:
            cells = (c if c[:1] == "'" else as_text(c) for c in text.split(grid.separator))
            yield line(cells, grid.delimiter)


def tabbed(table: Table, rows: Mapping[int, str], width: int, gap: str) -> Iterator[str]:
    """The poses among `rows` as OpenSim needs them: `width` cells, tabs and decimal points."""
    separator = table.grid.separator
    for text in (rows[row] for row in table.rows if row in rows):
        if separator != "\t" or text.count("\t") != width - 1:
            text = "\t".join((text.split(separator) + [""] * width)[:width])
        ended = f"{text}\t"
        odd = text.encode(errors="replace").translate(None, b"-+0123456789.eE\t ")
        if odd or " \t" in ended or "-\t" in ended or (gap and "\t\t" in ended):
            numbers = (cell if NUMBER.fullmatch(cell.strip()) else gap for cell in text.split("\t"))
            text = "\t".join(numbers).replace(",", ".").replace("−", "-")
        yield f"{text}\n"


def line(cells: Iterable[str], delimiter: str) -> str:
    """Cells as one line, quoted where they must be."""
    special = re.compile(f'[\r\n{re.escape(delimiter)}]|^\\s*"')
    quoted = ('"' + c.replace('"', '""') + '"' if special.search(c) else c for c in cells)
    return delimiter.join(quoted) + "\n"


def number_lines(values: Array, delimiter: str, gap: str, digits: str = "%r") -> Iterator[str]:
    """Rows of numbers. By default each has the digits that it needs to read back exactly."""
    template = delimiter.join([digits] * values.shape[1]) + "\n"
    return (text.replace("nan", gap) for text in formatted(values, template))


def plain_names(names: Iterable[str], format: str) -> list[str]:
    """Names for a format that has tabs between them and no quoting."""
    for name in names:
        if re.search('[\t\r\n]|^"', name) or not name.strip():
            raise InputError(f"{format} cannot hold the name {name!r}.")
    return list(names)


def as_text(cell: str) -> str:
    """A cell that a spreadsheet shows and does not run."""
    risky = cell.lstrip().lstrip("'").startswith(FORMULA_STARTS) and parsed(cell.strip()) is None
    return f"'{cell}" if risky else cell


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell[:1] == "'" and cell.lstrip("'").startswith(FORMULA_STARTS) else cell
