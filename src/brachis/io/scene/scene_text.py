"""MoveIt's .scene files, as RViz exports them.

After the scene's name, each object is `* ID`, its pose, a count of shapes, the shapes, a count of
subframes and the subframes. A full stop ends the file. A shape is its kind, sizes, pose and colour.
Older files give objects no pose and no subframes.
"""

from __future__ import annotations

import re
from collections import deque
from typing import Any

from brachis.errors import InputError, unknown_name
from brachis.io.text import number

SIZES = {"box": 3, "sphere": 1, "cylinder": 2, "cone": 2, "plane": 4, "mesh": 0}


def text_objects(text: str) -> list[dict[str, Any]]:
    """The file's objects, with the fields of a CollisionObject."""
    words, objects = _Words(text), dict[str, Any]()
    posed = None
    while (marker := words.take("'*' or the final '.'")) != ".":
        if marker != "*":
            raise InputError(f"Line {words.line} has {marker[:40]!r} where '*' or '.' belongs.")
        name = words.rest_of_line()
        if name in objects:
            raise InputError(f"Line {words.line} names {name!r} again. Give it a name of its own.")
        posed = len(words.ahead()) > 1 if posed is None else posed
        objects[name] = _object(words, posed) | {"id": name}
    if words.ahead():
        raise InputError(f"Line {words.line} comes after the '.' that ends the scene.")
    return list(objects.values())


def _object(words: _Words, posed: bool) -> dict[str, Any]:
    entry: dict[str, Any] = {"pose": words.pose()} if posed else {}
    for _ in range(words.count()):
        keys, shape = _shape(words)
        for key, value in zip(keys, (shape, words.pose()), strict=True):
            entry.setdefault(key, []).append(value)
        words.numbers(4)  # its colour
    for _ in range(words.count() if posed else 0):
        entry.setdefault("subframe_names", []).append(words.take("a subframe's name"))
        entry.setdefault("subframe_poses", []).append(words.pose())
    return entry


def _shape(words: _Words) -> tuple[tuple[str, str], dict[str, Any]]:
    kind = words.take("a shape").lower()
    if kind not in SIZES:
        raise InputError(f"Line {words.line}: {unknown_name('shape', kind, SIZES)}")
    sizes = words.numbers(SIZES[kind])
    if kind == "plane":
        return ("planes", "plane_poses"), {"coef": sizes}
    if kind == "mesh":
        counts = {"vertices": words.count(), "triangles": words.count()}
        mesh = {key: [words.numbers(3) for _ in range(count)] for key, count in counts.items()}
        return ("meshes", "mesh_poses"), mesh
    # Here a radius comes before the height, and in a message after it.
    sizes = sizes[::-1] if kind in ("cylinder", "cone") else sizes
    return ("primitives", "primitive_poses"), {"type": kind, "dimensions": sizes}


class _Words:
    """The words after a text's first line, one at a time."""

    def __init__(self, text: str) -> None:
        self._lines = enumerate(text.splitlines(), 1)
        self._words, self.line = deque[str](), 1
        self._text = next(self._lines, (1, ""))[1]
        if self._text.startswith("* "):
            raise InputError("Line 1 must be the scene's name, with the first object below it.")

    def ahead(self) -> deque[str]:
        """What is left of the next line that has any."""
        while not self._words and (following := next(self._lines, None)):
            self.line, self._text = following
            self._words.extend(self._text.split())
        return self._words

    def take(self, what: str) -> str:
        if not self.ahead():
            raise InputError(f"It is cut short: it ends at line {self.line}, before {what}.")
        return self._words.popleft()

    def rest_of_line(self) -> str:
        """What follows the line's '*', spaces and all."""
        self._words.clear()
        return self._text.partition("*")[2].strip()

    def numbers(self, count: int) -> list[float]:
        return [number(self.take("a number"), self.line) for _ in range(count)]

    def count(self) -> int:
        if not re.fullmatch("[0-9]{1,12}", word := self.take("a count")):
            raise InputError(f"Line {self.line} has {word[:40]!r} where a count belongs.")
        return int(word)

    def pose(self) -> dict[str, list[float]]:
        return {"position": self.numbers(3), "orientation": self.numbers(4)}
