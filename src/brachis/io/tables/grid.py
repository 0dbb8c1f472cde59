"""Text in rows and cells, however a spreadsheet or an exporter separated them."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.io.source import check_size, cut_off, miscounted

DELIMITERS = "\t;|,"
INNER = "\x1f"  # between cells once their quotes are off
GAPS = {"", "nan", "-nan", "-nan(ind)", "na", "n/a", "#n/a", "null", "none", "-"}
NUMBER = re.compile(r"[-+−]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
SAMPLED_LINES = 200


class Grid:
    """The rows of a text file.

    Attributes:
        rows: Each row's cells, joined by `separator`.
        lines: The line on which each row starts.
        delimiter: What the file has between cells.
        decimal: The decimal mark, once `numbers` has seen it.
        omitted: Rows that are no frames, because they repeat one or are cut off.
        notes: What `whole` and `unrepeated` found.
    """

    def __init__(self, text: str, header_lines: int = 0) -> None:
        """`header_lines`, if known, have no say in what the delimiter is."""
        self.rows = text.rstrip("\x1a").removesuffix("\n").split("\n")
        self.omitted: set[int] = set()
        self.notes: list[str] = []
        self._ends_in_a_line = not text.rstrip("\x1a").endswith("\n")
        self.lines: Sequence[int] = range(1, len(self.rows) + 1)
        self.separator = self.delimiter = _delimiter(self.rows[header_lines:] or self.rows)
        self.decimal = "," if self.delimiter == ";" and "." not in text else "."
        if '"' in text:
            self._unquote(text)
        elif self.delimiter == " ":
            self.separator = INNER
            self.rows = [INNER.join(row.split()) for row in self.rows]

    def cells(self, row: int) -> list[str]:
        """A row's cells, without the space around them."""
        if row >= len(self.rows):
            raise InputError(f"It ends at line {self.lines[-1]}, inside its header.")
        return [cell.strip() for cell in self.rows[row].split(self.separator)]

    def used(self, start: int = 0, stop: int | None = None) -> list[int]:
        """The rows in a range that hold anything."""
        blank = self.separator + " \t\xa0"
        return [row for row, text in enumerate(self.rows[start:stop], start) if text.strip(blank)]

    def whole(self, rows: list[int], width: int, stated: int | None = None) -> list[int]:
        """The rows, but for a last one that the file's end cuts off. The header counts `stated`.

        If frames are missing, a last line with no end may have lost digits, if not cells.
        """
        if self._ends_in_a_line and len(rows) > 1 and rows[-1] == len(self.rows) - 1:
            cells = self.cells(rows[-1])
            if len(cells) < width or len(rows) < (stated or 0):
                self.notes.append(cut_off(self.lines[rows[-1]]))
                self.omitted.add(rows[-1])
                rows = rows[:-1]
        self.notes += miscounted(stated, len(rows))
        return rows

    def check_width(self, rows: Sequence[int], width: int, *, or_more: bool = False) -> None:
        """Refuse rows whose cells would fall under the wrong names."""
        if not rows:
            raise InputError("It has no rows of numbers.")
        check_size(len(rows), width)
        separator = self.separator
        for row in rows:
            text = self.rows[row]
            count = text.count(separator) + 1
            if count > width:
                count = width if or_more else max(width, self.width(row))
            if count != width:
                raise InputError(
                    f"Line {self.lines[row]} has {count} cells, but the header has {width}."
                )

    def width(self, row: int) -> int:
        """The number of cells in a row, up to the last that holds anything."""
        return self.rows[row].rstrip(self.separator + " ").count(self.separator) + 1

    def numbers(self, rows: Sequence[int], columns: Sequence[int]) -> Array:
        """The chosen cells of rows whose width was checked, with NaN for gaps."""
        separator, last = self.separator, max(columns, default=0)
        texts = [self.rows[row] for row in rows]
        if rows and 2 * last < self.width(rows[0]):  # a clock is read without its long row
            texts = [separator.join(text.split(separator, last + 1)[: last + 1]) for text in texts]
        commas = separator != "," and any("," in text for text in texts)
        if not commas or (separator == ";" and not any("." in text for text in texts)):
            texts = [_gaps_named(t.replace(",", ".") if commas else t, separator) for t in texts]
            with suppress(ValueError):
                values = np.loadtxt(
                    texts, comments=None, delimiter=separator, usecols=columns, ndmin=2
                )
                if len(values) == len(rows) and not np.isinf(values).any():
                    self.decimal = "," if commas else self.decimal
                    return values
        return self._cell_by_cell(rows, columns)

    def unrepeated(self, rows: list[int], times: Array, even_if_different: bool = False) -> Array:
        """Indices into `rows`, less those that the next row repeats. The rest must rise in time."""
        repeats = [
            index
            for index in np.flatnonzero(np.diff(times) == 0)
            if even_if_different or self.cells(rows[index]) == self.cells(rows[index + 1])
        ]
        if repeats:
            more = f", as do {len(repeats) - 1:,} more" if len(repeats) > 1 else ""
            self.notes.append(
                f"Line {self.lines[rows[repeats[0] + 1]]} repeats the time before it{more}. "
                "The last row of each time was read."
            )
            self.omitted.update(rows[index] for index in repeats)
        others = np.delete(np.arange(len(rows)), repeats)
        self.check_times([rows[index] for index in others], times[others])
        return others

    def check_times(self, rows: Sequence[int], times: Array) -> None:
        """Refuse times that are missing or do not increase."""
        if not np.isfinite(times).all():
            raise InputError(
                f"Line {self.lines[rows[int(np.isfinite(times).argmin())]]} has no time."
            )
        stalled = np.flatnonzero(np.diff(times) <= 0)
        if len(stalled):
            before, after = (self.lines[rows[stalled[0] + k]] for k in (0, 1))
            raise InputError(
                f"Times must increase, but line {after} is no later than line {before}. "
                "Remove one of them, or save the times with more digits."
            )

    def _cell_by_cell(self, rows: Sequence[int], columns: Sequence[int]) -> Array:
        values = np.empty((len(rows), len(columns)))
        marks: dict[str, str] = {}
        sure = self.delimiter == ";"
        for index, row in enumerate(rows):
            cells = self.cells(row)
            for place, column in enumerate(columns):
                cell = cells[column]
                value = parsed(cell)
                if value is None:
                    raise InputError(
                        f"Line {self.lines[row]}, column {column + 1} has {cell[:40]!r}, which is "
                        "not a plain number."
                    )
                values[index, place] = value
                mark = "," if "," in cell else "." if "." in cell else ""
                if mark and mark not in marks:
                    marks[mark] = f"{cell!r} in line {self.lines[row]}"
                sure = sure or (mark == "," and not MAYBE_THOUSANDS.fullmatch(cell))
        if len(marks) > 1:
            raise InputError(
                f"It has both {marks[',']} and {marks['.']}. Save it with one decimal mark and "
                "no thousands separators."
            )
        if "," in marks and not sure:
            raise InputError(
                f"The comma of {marks[',']} may mark decimals or thousands. Save it with "
                "decimal points."
            )
        self.decimal = "," if "," in marks else self.decimal
        return values

    def _unquote(self, text: str) -> None:
        reader = csv.reader(io.StringIO(text), delimiter=self.delimiter, skipinitialspace=True)
        self.rows, self.separator, starts = [], INNER, [1]
        try:
            for cells in reader:
                if reader.line_num - starts[-1] > 2:
                    raise csv.Error("its quote is not closed")
                self.rows.append(INNER.join(cells).replace("\n", " "))
                starts.append(reader.line_num + 1)
        except csv.Error as error:
            raise InputError(f"Line {starts[-1]} cannot be split into cells: {error}.") from None
        self.lines = starts[:-1]


def parsed(cell: str) -> float | None:
    """A cell's number, NaN for a gap, or None for anything else."""
    if NUMBER.fullmatch(cell):
        value = float(cell.replace(",", ".").replace("−", "-"))
        return value if math.isfinite(value) else None
    return math.nan if cell.lower() in GAPS else None


def _gaps_named(row: str, separator: str) -> str:
    """With "nan" in each empty cell."""
    if separator * 2 in row:
        return separator.join([cell or "nan" for cell in row.split(separator)])
    return "nan" * (row[:1] in ("", separator)) + row + "nan" * row.endswith(separator)


def _delimiter(lines: list[str]) -> str:
    """What separates the cells of the rows of numbers, which titles and names must not sway."""
    sample = lines[:: len(lines) // SAMPLED_LINES + 1]
    bare = [re.sub('"[^"]*"', "0", line).strip(" ") for line in sample if re.search("[0-9]", line)]
    numeric = [
        line
        for line in bare
        if 2 * len(re.findall("[A-Za-z]", line)) < len(re.findall("[0-9]", line))
    ]
    bare = numeric or bare
    for delimiter in DELIMITERS:
        if 2 * sum(delimiter in line for line in bare) > len(bare):
            return delimiter
    return " " if 2 * sum(" " in line for line in bare) > len(bare) else ","
