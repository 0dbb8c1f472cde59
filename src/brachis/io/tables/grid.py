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
from brachis.io.source import check_size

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
    """

    def __init__(self, text: str) -> None:
        self.rows = text.rstrip("\x1a").removesuffix("\n").split("\n")
        self.lines: Sequence[int] = range(1, len(self.rows) + 1)
        self.separator = self.delimiter = _delimiter(self.rows)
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
        separator = self.separator
        text = "\n".join(self.rows[row] for row in rows)
        commas = separator != "," and "," in text
        if not commas or (separator == ";" and "." not in text):
            text = f"\n{text.replace(',', '.') if commas else text}\n"
            for left, right in [(separator, separator)] * 2 + [
                ("\n", separator),
                (separator, "\n"),
            ]:
                text = text.replace(left + right, f"{left}nan{right}")
            with suppress(ValueError):
                values = np.loadtxt(
                    text[1:-1].split("\n"),
                    comments=None,
                    delimiter=separator,
                    usecols=columns,
                    ndmin=2,
                )
                if len(values) == len(rows) and not np.isinf(values).any():
                    self.decimal = "," if commas else self.decimal
                    return values
        return self._cell_by_cell(rows, columns)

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
                f"Times must increase, but line {after} is no later than line {before}."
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
