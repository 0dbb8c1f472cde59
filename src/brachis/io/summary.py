"""What a take holds, as facts for programs and as text for people."""

from __future__ import annotations

import textwrap
from typing import Any

import numpy as np

from brachis import errors
from brachis.arrays import run_bounds
from brachis.io.source import NOT_STATED
from brachis.trajectory import Trajectory

MOST_NAMES, MOST_GAPS = 60, 12
WIDTH, INDENT = 100, 10
NOT_CONTENTS = ("skeleton file", "other parts")  # extras that a conversion does not lose


def facts(take: Trajectory) -> dict[str, Any]:
    """The rate, length, units, names and gaps of a take that was read from a file."""
    names = take.track_names
    missing: Any = np.isnan(take.positions).reshape(len(take), len(names), -1).any(axis=2)
    gaps = {}
    for index in np.flatnonzero(missing.any(axis=0)):
        spans = np.diff(run_bounds(missing[:, index]))
        gaps[names[index]] = {
            "count": len(spans),
            "frames": int(spans.sum()),
            "longest": int(spans.max()),
        }
    return {
        "format": take.source.format,
        "frames": len(take),
        "rate": take.rate,
        "times_stated": take.source.timed,
        "start": float(take.times[0]),
        "duration": take.duration,
        "units": take.source.units,
        "body": type(take.body).__name__.lower().removeprefix("unitless") if take.body else None,
        "coordinates": len(take.names),
        "names": list(take.names),
        "point_names": list(take.point_names),
        "gaps": gaps,
        "extras": take.source.extras,
    }


def headline(facts: dict[str, Any]) -> str:
    """Such as `450 frames of 26 markers, 8.98 s at 50 Hz`."""
    what = f"{facts['frames']:,} frame{'s' * (facts['frames'] != 1)} of {_contents(facts)}"
    if facts["frames"] == 1 or (not facts["times_stated"] and facts["rate"] == 1):
        return what
    pace = f" at {facts['rate']:.6g} Hz" if facts["rate"] else ", unevenly timed"
    return f"{what}, {facts['duration']:.4g} s{pace}"


def text(facts: dict[str, Any]) -> str:
    """The facts of one take, a few lines long."""
    names = facts["point_names"] if facts["body"] in ("markers", "skeleton") else facts["names"]
    start = f", from {facts['start']:.12g} s" if facts["start"] else ""
    rows = {
        "Length": f"{facts['frames']:,} frames, {facts['duration']:.6g} s{start}",
        "Rate": _rate(facts),
        "Units": facts["units"],
        "Names": f"{_contents(facts)}: {errors.listing(names, MOST_NAMES)}",
        "Also": "; ".join(f"{key}: {value}" for key, value in facts["extras"].items()),
        "Gaps": f"in {len(facts['gaps'])} of them" if facts["gaps"] else "none",
    }
    lines = [f"{facts['file']} ({facts['format']})"]
    for label, value in rows.items():
        lines += textwrap.wrap(
            _printable(value),
            WIDTH,
            initial_indent=f"  {label}".ljust(INDENT),
            subsequent_indent=" " * INDENT,
        )
    worst = sorted(facts["gaps"].items(), key=lambda item: -item[1]["frames"])
    column = max((len(name) for name, _ in worst[:MOST_GAPS]), default=0)
    for name, gap in worst[:MOST_GAPS]:
        detail = (
            "never seen"
            if gap["frames"] == facts["frames"]
            else f"{gap['frames']:,} frame{'s' * (gap['frames'] > 1)} in {gap['count']} "
            + ("gap" if gap["count"] == 1 else f"gaps, the longest {gap['longest']:,}")
        )
        lines.append(f"{'':{INDENT}}{_printable(name):{column}}  {detail}")
    if len(worst) > MOST_GAPS:
        lines.append(f"{'':{INDENT}}and {len(worst) - MOST_GAPS} more, which --json lists")
    return "\n".join(lines)


def listing(file: str, takes: dict[str, dict[str, Any]]) -> str:
    """One line for each take of a file that holds several."""
    column = max(map(len, takes))
    rows = [f"  {_printable(name):{column}}  {headline(one)}" for name, one in takes.items()]
    return "\n".join([f"{file} holds {len(takes)} takes. Pick one with --part.", *rows])


def losses(take: Trajectory, written: Trajectory, rate_given: bool) -> list[str]:
    """Sentences on what a conversion could not carry over."""
    gone = [key for key in take.source.extras if key not in {*written.source.extras, *NOT_CONTENTS}]
    notes = [f"Left out, as the new file has no place for them: {', '.join(gone)}."] if gone else []
    if take.source.timed and written.source.format == "NPY":
        notes.append("NPY holds no times or names; NPZ holds both.")
    if not take.source.timed and take.rate == 1:
        notes.append("The input states no times, so frames are a second apart. Give --rate.")
    elif not take.source.timed and take.rate and not rate_given:
        notes.append(f"The input states no rate, so it is the usual {take.rate:g} Hz. Give --rate.")
    moved = abs(written.times[0] - take.times[0]) > 1e-6
    if moved and take.source.timed and written.source.timed:
        notes.append(f"It starts at {written.times[0]:.12g} s, and not {take.times[0]:.12g} s.")
    if take.source.units == NOT_STATED and written.source.format in ("C3D", "TRC"):
        notes.append("The input states no unit, so its lengths were taken as metres. Give --unit.")
    return notes


def _contents(facts: dict[str, Any]) -> str:
    points, coordinates = len(facts["point_names"]), facts["coordinates"]
    if facts["body"] == "markers":
        return f"{points} marker{'s' * (points != 1)}"
    if facts["body"] == "skeleton":
        return f"{points} joints with {coordinates} channels"
    return f"{coordinates} coordinate{'s' * (coordinates != 1)}"


def _rate(facts: dict[str, Any]) -> str:
    if facts["frames"] == 1:
        return "none: it is one pose"
    if not facts["rate"]:
        return f"uneven, {(facts['frames'] - 1) / facts['duration']:.4g} Hz on average"
    assumed = "" if facts["times_stated"] else " (the file states none; --rate sets it)"
    return f"{facts['rate']:.6g} Hz{assumed}"


def _printable(words: str) -> str:
    """A file's text without the control characters that a terminal would obey."""
    return "".join(letter if letter.isprintable() else "?" for letter in words)
