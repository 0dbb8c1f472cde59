"""The Point Cloud Library's PCD files: ascii, binary and binary_compressed."""

from __future__ import annotations

from pathlib import Path
from typing import BinaryIO

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import lean
from brachis.errors import InputError
from brachis.io.source import check_size
from brachis.io.text import block, number

KEYS = ("VERSION", "FIELDS", "SIZE", "TYPE", "COUNT", "WIDTH", "HEIGHT", "VIEWPOINT", "POINTS")
TYPES = ("f4", "f8", *(f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)))
MOST_LZF_GROWTH = 88  # three bytes repeat at most 264


def read_pcd(path: Path) -> tuple[Array, list[float]]:
    """The points (N, 3), NaN and all; and the sensor's pose as x, y, z, qx, qy, qz, qw."""
    with path.open("rb") as file:
        header, line = _header(file)
        body = file.read()
    names = [name.lower() for name in header.get("FIELDS", [])]
    if not {*"xyz"} <= {*names}:
        raise InputError(
            f"Its FIELDS must have x, y and z, but are {' '.join(names) or 'missing'}."
        )
    fields = len(names)
    sizes, counts = _counts(header, "SIZE", [4] * fields), _counts(header, "COUNT", [1] * fields)
    (width,), (height,) = _counts(header, "WIDTH", [0]), _counts(header, "HEIGHT", [1])
    (points,) = _counts(header, "POINTS", [width * height])
    if width and width * height != points:
        raise InputError(
            f"Its WIDTH and HEIGHT, {width} and {height}, do not make {points} POINTS."
        )
    check_size(points, 3)
    kinds, axes = header.get("TYPE", ["F"] * fields), [names.index(axis) for axis in "xyz"]
    types = [f"{kind.lower()}{size}" for kind, size in zip(kinds, sizes, strict=False)]
    if len(kinds) != fields or any(types[k] not in TYPES or counts[k] != 1 for k in axes):
        raise InputError("Its TYPE, SIZE and COUNT must make one number each of x, y and z.")

    layout = " ".join(header["DATA"]).lower()
    if layout == "ascii":
        columns = _text(body, line, points, sum(counts))[:, [sum(counts[:k]) for k in axes]]
    elif layout in ("binary", "binary_compressed"):
        # Plain data runs point by point. Compressed data runs field by field, without padding.
        packed = layout == "binary_compressed"
        widths = [
            0 if packed and name == "_" else size * count
            for name, size, count in zip(names, sizes, counts, strict=True)
        ]
        body = _unpacked(body, points * sum(widths)) if packed else body
        if len(body) < points * sum(widths):
            raise InputError(f"It is cut short: its data is too little for {points:,} points.")
        columns = np.empty((points, 3))
        for axis, k in enumerate(axes if points else ()):
            first = sum(widths[:k]) * (points if packed else 1)
            stride = widths[k] if packed else sum(widths)
            with np.errstate(invalid="ignore"):
                columns[:, axis] = np.ndarray(points, f"<{types[k]}", body, first, (stride,))
    else:
        raise InputError(f"Its DATA must be ascii, binary or binary_compressed, not {layout!r}.")
    view = [number(word, line) for word in header.get("VIEWPOINT", [*"0001000"])]
    if len(view) != 7:
        raise InputError("Its VIEWPOINT must be seven numbers.")
    return columns, [*view[:3], *view[4:], view[3]]


def _header(file: BinaryIO) -> tuple[dict[str, list[str]], int]:
    """The words after each key, and the number of the last line."""
    header: dict[str, list[str]] = {}
    for line, text in enumerate(file, 1):
        key, *words = text.decode("utf-8-sig", "replace").split() or ["#"]
        key = key.upper().replace("COLUMNS", "FIELDS")
        if key.startswith("#"):
            continue
        if key not in (*KEYS, "DATA"):
            raise InputError(
                f"Line {line} begins with {key[:20]!r}, which is no key of a PCD file."
            )
        header[key] = words
        if key == "DATA":
            return header, line
    raise InputError("It has no DATA line, so it is cut short or no PCD file.")


def _counts(header: dict[str, list[str]], key: str, default: list[int]) -> list[int]:
    words = header.get(key, list(map(str, default)))
    if len(words) != len(default) or not all(w.isdecimal() and len(w) < 19 for w in words):
        raise InputError(f"Its {key} must be {len(default)} whole numbers, not {' '.join(words)}.")
    return list(map(int, words))


def _text(body: bytes, header_lines: int, points: int, width: int) -> Array:
    numbered = enumerate(body.decode(errors="replace").splitlines(), header_lines + 1)
    rows = {line: text for line, text in numbered if text.strip()}
    if len(rows) != points:
        raise InputError(f"Its header says {points:,} points, but it has {len(rows):,}.")
    return block(list(rows.values()), list(rows), width, "the header")


def _unpacked(body: bytes, size: int) -> bytes:
    packed, stated = (int.from_bytes(body[at : at + 4], "little") for at in (0, 4))
    if stated == size <= MOST_LZF_GROWTH * packed and packed <= max(len(body) - 8, 0):
        plain = np.empty(size, np.uint8)
        if _expand(np.frombuffer(body[8 : 8 + packed], np.uint8), plain):
            return plain.tobytes()
    raise InputError("Its compressed data is damaged or cut short.")


@lean
def _expand(packed: Array, plain: Array) -> bool:
    """Undo LZF, and say whether that filled `plain` exactly.

    A control byte's top three bits are zero before a run of literal bytes. Otherwise they are the
    length of a repeat of earlier output, and its other bits begin the distance back.
    """
    read = written = 0
    while read < len(packed):
        length, low = int(packed[read]) >> 5, int(packed[read]) & 31
        read += 1
        if length == 0:
            if read + low >= len(packed) or written + low >= len(plain):
                return False
            for _ in range(low + 1):
                plain[written] = packed[read]
                read, written = read + 1, written + 1
            continue
        if read + (length == 7) >= len(packed):
            return False
        if length == 7:
            length, read = length + int(packed[read]), read + 1
        back, read = 256 * low + int(packed[read]) + 1, read + 1
        if back > written or written + length + 2 > len(plain):
            return False
        for _ in range(length + 2):
            plain[written] = plain[written - back]
            written += 1
    return written == len(plain)
