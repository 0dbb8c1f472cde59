"""What a column's name says: its unit, whether it is the time, and whose x, y or z it is."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import numpy as np

from brachis.arrays import Array
from brachis.bodies.markers import Markers
from brachis.io.source import METRES, length_unit
from brachis.trajectory import Trajectory

PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60}
TIME_UNITS = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msecs?|millis|milliseconds?",
    "us": "[uµμ]s|usecs?|micros|microseconds?",
    "ns": "ns|nsecs?|nanos|nanosecs?|nanoseconds?",
    "min": "min|minutes?",
}
TIME = "t|times?|time ?stamps?|stamp|time from start|date ?time|elapsed|zeit|temps|tiempo"
CLOCK = "elapsed|relative|rel|ros|sim|unix|epoch|wall|(.* )?header|log|robot|system|sample"
COUNTER = re.compile(
    "|frames?|frame (no|number|index|id)|index|idx|item|samples?|step|(.* )?seq|unnamed 0"
)
NOT_A_POINT = re.compile("(angle|force|moment|power|torque)s?$", re.I)


def words(label: str) -> str:
    """A label in lower case, with single spaces for its punctuation."""
    return " ".join(re.findall(r"[^\W_]+", label.lower()))


def time_unit(label: str) -> str | None:
    """For the name of a time column, its key in `PER_SECOND`, or "" if it gives none; else None."""
    name = words(label)
    if re.fullmatch(f"(({CLOCK}) ?)?({TIME})", name):
        return ""
    for unit, spellings in TIME_UNITS.items():
        alone = len(name) > 1 and unit != "min" and re.fullmatch(spellings, name)
        if alone or re.fullmatch(f"(({CLOCK}) ?)?({TIME}) ?(in )?({spellings})", name):
            return unit
    return None


def factor(unit: str) -> float | None:
    """One of this unit in metres or radians, or None if it is neither a length nor an angle."""
    word = unit.strip("()[] ").lower()
    if length := length_unit(word):
        return METRES[length]
    if word in ("deg", "degs", "degree", "degrees", "°"):
        return math.pi / 180
    return 1.0 if word in ("rad", "radian", "radians") else None


def split_unit(label: str) -> tuple[str, float | None]:
    """`knee (deg)` as `knee` and a degree in radians. Any other label stays whole."""
    match = re.fullmatch(r"(.*\S)\s*[(\[（]([^()\[\]]{1,12})[)\]）]", label[:300])
    size = factor(match[2]) if match else None
    return (match[1], size) if match and size else (label, None)


def as_take(poses: Array, times: Array, names: Sequence[str], points: bool = True) -> Trajectory:
    """Markers if they may be `points`, and the names are each one's `_x`, `_y` and `_z` in turn."""
    stems = [name[:-2] for name in names[::3]]
    points = points and not any(map(NOT_A_POINT.search, stems))
    spelled = [
        re.sub(r"[_.: /]([xyz])$", lambda m: f"_{m[1].lower()}", n, flags=re.I) for n in names
    ]
    markers = Markers(stems)
    if points and markers.names == tuple(spelled) and all(stems) and len(set(stems)) == len(stems):
        return Trajectory(poses, times=times, body=markers)
    return Trajectory(poses, times=times, names=names)


def epoch_unit(stamps: Array) -> str:
    """The unit of time stamps that state none: seconds, unless they are too large a date."""
    size = np.nanmax(abs(stamps), initial=0)
    return "ns" if size > 1e17 else "us" if size > 1e14 else "ms" if size > 1e11 else "s"
