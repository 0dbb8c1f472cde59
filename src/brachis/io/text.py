"""Text files, and the blocks of numbers in them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.files import atomic

# Enough digits for any instrument, and few enough to hide the rounding of a change of units.
DIGITS = "%.13g"
ROWS_AT_ONCE = 1000


def open_text(path: Path) -> TextIO:
    """The file as text. Bytes that are not UTF-8, in a comment say, survive to `write_text`."""
    return path.open(encoding="utf-8-sig", errors="surrogateescape")


def read_text(path: Path) -> str:
    """All of a text file."""
    with open_text(path) as file:
        text = file.read()
    if "\0" in text:
        raise InputError("It is not UTF-8 text: it has zero bytes. Save it as UTF-8.")
    return text


def write_text(path: Path, *parts: Iterable[str]) -> None:
    """Write the pieces of each part in turn, whole or not at all."""
    with atomic(path) as file:
        for part in parts:
            file.writelines(piece.encode(errors="surrogateescape") for piece in part)


def number(word: str, line: int) -> float:
    """One finite number of a header."""
    with suppress(ValueError):
        if math.isfinite(value := float(word)):
            return value
    raise InputError(f"Line {line} has {word[:40]!r} where a number belongs.")


def count(word: str) -> int | None:
    """A header's count, or None if this is none."""
    return int(word) if re.fullmatch("[0-9]{1,18}", word) else None


def block(lines: Sequence[str], line_numbers: Sequence[int], width: int, what: str) -> Array:
    """Lines of `width` numbers between spaces, as (len(lines), width)."""
    if lines and lines[0].strip():
        with suppress(ValueError):
            values = np.loadtxt(lines, comments=None, ndmin=2)
            if values.shape == (len(lines), width):
                return values
    values = np.empty((0, width))
    rows = []
    for line, text in zip(line_numbers, lines, strict=True):
        words = text.split()
        if len(words) != width:
            raise InputError(f"Line {line} has {len(words)} values, but {what} has {width}.")
        rows.append([math.nan if word.lower() == "nan" else number(word, line) for word in words])
    return np.array(rows) if rows else values


def formatted(values: Array, template: str) -> Iterator[str]:
    """Each row of `values` through a % `template`, many rows to a piece."""
    for first in range(0, len(values), ROWS_AT_ONCE):
        rows = values[first : first + ROWS_AT_ONCE]
        yield template * len(rows) % tuple(rows.ravel().tolist())
