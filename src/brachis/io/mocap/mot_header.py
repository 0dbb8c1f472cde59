"""The lines above `endheader` in OpenSim's motion and storage files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from brachis.errors import InputError
from brachis.io.text import count
from brachis.trajectory import Trajectory

SETTING = re.compile(
    r"""(version | n(?:r|rows|c|columns) | data(?:rows|columns|type|rate) | indegrees)
    (?: \s*=\s* | \s+(?=\w+$) ) (\w+)""",
    re.I | re.X,
)
SYNONYMS = {"nr": "nrows", "datarows": "nrows", "nc": "ncolumns", "datacolumns": "ncolumns"}
DEGREES = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
# The types of cell, and what the names of their numbers end in.
COMPONENTS = {
    "double": [""],
    **{f"Vec{size}": [f"_{k + 1}" for k in range(size)] for size in range(2, 13)},
    "Vec3": ["_x", "_y", "_z"],
    "UnitVec3": ["_x", "_y", "_z"],
    "Quaternion": ["_qw", "_qx", "_qy", "_qz"],
    "SpatialVec": ["_rx", "_ry", "_rz", "_tx", "_ty", "_tz"],
}


@dataclass(frozen=True)
class Header:
    """A header's lines, and what they state. By default, that of a new file.

    Attributes:
        degrees: Whether angles are in degrees, or None if it does not say.
        cell: A key of `COMPONENTS`.
    """

    lines: Sequence[str] = ("Coordinates",)
    version: int = 2
    degrees: bool | None = False
    cell: str = "double"
    rows: int | None = None

    def written(self, take: Trajectory, columns: int) -> Iterator[str]:
        """The lines with their settings made true, spelled so that both of OpenSim's readers agree.

        Below version 2, its `Storage` stops at the first NaN without a word.
        """
        rows, typed, gaps = len(take), self.cell != "double", np.isnan(take.positions).any()
        settings: dict[str, object] = {
            "version": max(self.version, 2 if gaps or typed else 1),
            "nRows": rows,
            "nColumns": columns,
        }
        if self.degrees is not None:
            settings["inDegrees"] = "yes" if self.degrees else "no"
        if typed:
            settings["DataType"] = self.cell
        spelled = {key.lower(): f"{key}={value}\n" for key, value in settings.items()}
        for text in self.lines:
            setting = SETTING.match(text)
            key = setting[1].lower() if setting else ""
            if key in SYNONYMS:  # SIMM needs its own words
                yield f"{key} {rows if SYNONYMS[key] == 'nrows' else columns}\n"
            elif key == "datarate":
                yield f"DataRate={take.rate:.13g}\n" if take.rate else f"{text}\n"
            elif re.fullmatch(r"range( [-+.0-9e]+){2}", text, re.I):
                yield f"range {take.times[0]:.13g} {take.times[-1]:.13g}\n"
            elif setting:
                yield spelled.pop(key, "DataType=double\n" if key == "datatype" else "")
            else:  # OpenSim takes a line of numbers for a missing endheader
                yield f"# {text}\n" if re.fullmatch(r"[0-9][-0-9.\s]+", text) else f"{text}\n"
        yield from spelled.values()
        yield "endheader\n"


def parse(lines: Mapping[int, str], suffix: str) -> Header:
    """The header in these lines, by number. As in OpenSim, a .mot with no version has degrees."""
    found: dict[str, tuple[int, str]] = {}
    degrees = None
    for line, text in lines.items():
        if setting := SETTING.match(text):
            found[SYNONYMS.get(key := setting[1].lower(), key)] = line, setting[2].lower()
        elif said := re.match("angles are in (degrees|radians)", text, re.I):
            degrees = said[1].lower() == "degrees"
    version, rows = (count(found.get(key, (0, ""))[1]) for key in ("version", "nrows"))
    if "indegrees" in found:
        line, word = found["indegrees"]
        if word not in DEGREES:
            raise InputError(f"Line {line} has inDegrees={word}, which should be yes or no.")
        degrees = DEGREES[word]
    elif degrees is None and not version and suffix == ".mot":
        degrees = True
    line, word = found.get("datatype", (0, "double"))
    cell = next((name for name in COMPONENTS if name.lower() == word), None)
    if cell is None:
        raise InputError(
            f"Line {line} gives its cells the type {word}, not one of {', '.join(COMPONENTS)}."
        )
    return Header(list(lines.values()), version or 0, degrees, cell, rows)
