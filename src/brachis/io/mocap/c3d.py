"""C3D files as takes."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.io.lengths import metric_markers
from brachis.io.mocap import c3d_events, c3d_file, c3d_fills, c3d_parts
from brachis.io.mocap.c3d_file import C3d
from brachis.io.mocap.c3d_parameters import BLOCK, FLOAT, WORD, Parameters
from brachis.io.mocap.c3d_parts import ANALOG, MARKERS
from brachis.io.sampling import evenly, first_frame, frame_times
from brachis.io.source import (
    METRES,
    MOST_METRES,
    Options,
    blank_dropouts,
    choose,
    distinct,
    kept,
    length_unit,
    lengths,
    nearest,
    sourced,
)
from brachis.trajectory import Trajectory

# Without a stated unit, a laboratory of this size or more is in millimetres.
LEAST_MILLIMETRES = 1000


@dataclass(frozen=True)
class Original:
    """A C3D file, which of its points the take holds, and what they were multiplied by."""

    c3d: C3d
    indices: Array
    size: float


def parts(path: Path) -> list[str]:
    """None has to be picked: a file gives its markers unless `part` says otherwise."""
    return []


def read(path: Path, options: Options) -> Trajectory:
    """The markers in metres, or the model outputs or analog channels that `part` names."""
    c3d = c3d_file.load(path)
    indices, notes = c3d_parts.point_parts(c3d), list(c3d.notes)
    found = [*indices, *([ANALOG] if c3d.analog.size else [])]
    usual = MARKERS if MARKERS in found else None
    part = choose(found, options.part.lower() if options.part else usual, "part")
    computed: tuple[str, ...] = ()
    if part == ANALOG:
        take, units = c3d_parts.analog(c3d)
        rate, original = c3d.rate * c3d.analog.shape[1], None
    else:
        points = _points(c3d, indices[part])
        if part == MARKERS:
            notes += blank_dropouts(points)
            size, units = _marker_unit(c3d, points, options.unit, notes)
        else:
            size, units = c3d_parts.output_unit(c3d, part)
        points *= size
        labels = c3d_parts.labels(c3d, "POINT:LABELS", c3d.points.shape[1])
        names = distinct([labels[index] for index in indices[part]], "marker")
        times = frame_times(c3d.first + np.arange(len(points)), c3d.rate)
        take = Trajectory(points, times=times, names=names)
        if part == MARKERS:
            c3d_fills.recall(c3d, indices[part], take)
            computed = c3d_parts.computed(c3d, take.point_names)
        else:
            take = Trajectory(take.positions, times=times, names=take.names)
        rate, original = c3d.rate, Original(c3d, indices[part], size)
    extras = {
        "analog channels": c3d.analog.shape[2] if part != ANALOG else 0,
        "force plates": c3d.parameters.count("FORCE_PLATFORM:USED"),
        "events": c3d.events,
        "model outputs": sum(len(indices[kind]) for kind in indices.keys() - {part, MARKERS}),
        "other parts": ", ".join(name for name in found if name != part),
        "segment rotations": c3d.parameters.count("ROTATION:USED"),
        "subject": ", ".join(
            c3d.parameters.texts("SUBJECTS:NAMES") or c3d.parameters.texts("SUBJECT:NAME")
        ),
    }
    extras = {name: value for name, value in extras.items() if value}
    take.events = c3d_events.events(c3d)
    details = {"units": units, "rate": rate, "extras": extras, "notes": notes, "computed": computed}
    return sourced(take, "C3D", **details, kept=original)


def write(take: Trajectory, path: Path) -> None:
    """Write the body's points, amid all else that the take's own C3D file held."""
    take, rate = evenly(take)
    original = kept(take, Original)
    take = take if original and not take.body else metric_markers(take, "C3D")
    c3d = _excerpt(original.c3d, take, rate) if original else _blank(take, rate)
    markers, size = (original.indices, original.size) if original else (slice(None), METRES["mm"])
    if original and (added := take.point_names[len(original.indices) :]):
        markers = np.append(original.indices, c3d.points.shape[1] + np.arange(len(added)))
        c3d = _widened(c3d, added)
    points, quality = take.positions.reshape(len(take), -1, 3) / size, c3d.points[:, markers, 3]
    # A residual of zero is C3D's mark for a point that was worked out and not measured.
    quality[~(quality >= 0)] = 0
    if take.filled is not None:
        quality[take.filled.reshape(points.shape).any(axis=2)] = 0
    gaps = np.isnan(points).any(axis=2)
    points[gaps], quality[gaps] = 0, -1
    c3d.points[:, markers, :3], c3d.points[:, markers, 3] = points, quality
    if take.body and not any(c3d.parameters.texts("POINT:UNITS")):
        c3d.parameters.put_text("POINT:UNITS", next(u for u in METRES if METRES[u] == size))
    if not c3d.parameters.texts("POINT:LABELS"):
        c3d.parameters.put_texts("POINT:LABELS", list(take.point_names))
    if take.body:
        c3d_fills.record(c3d, take)
    _complete(c3d)
    c3d_file.save(c3d_events.with_events(c3d, take), path)


def _points(c3d: C3d, indices: Array) -> Array:
    """The chosen points (T, P, 3) in the file's unit, with NaN where they are marked invalid."""
    frames, count, _ = c3d.points.shape
    stored = c3d.points if len(indices) == count else c3d.points.take(indices, axis=1)
    points = np.empty((frames, len(indices), 3))
    for axis in range(3):  # several times faster than one copy in runs of three
        points[..., axis] = stored[..., axis]
    points[stored[..., 3] < 0] = np.nan
    return points


def _marker_unit(c3d: C3d, points: Array, given: str | None, notes: list[str]) -> tuple[float, str]:
    """The file's unit in metres, and for people: as stated, as `given`, or as sizes make plain."""
    stated = "".join(c3d.parameters.texts("POINT:UNITS")[:1])
    if unit := length_unit(stated):
        return METRES[unit], lengths(unit)
    if given:
        return METRES[given], lengths(given, given=True)
    reach = np.nanmax(abs(points), initial=0)
    way_out = "Give the unit with unit= or brachis convert --unit."
    if stated:
        raise InputError(f"POINT:UNITS is {stated!r}, not one of {', '.join(METRES)}. {way_out}")
    if MOST_METRES < reach < LEAST_MILLIMETRES:
        raise InputError(f"It states no unit, and {reach:.4g} may be in mm, cm or in. {way_out}")
    unit = "m" if reach <= MOST_METRES else "mm"
    notes.append(f"It states no unit. Coordinates reach {reach:.4g}, so they were read as {unit}.")
    return METRES[unit], f"m (the file states none; its sizes suggest {unit})"


def _excerpt(c3d: C3d, take: Trajectory, rate: float) -> C3d:
    """The file over the take's times. At another rate, each value is the nearest recorded one."""
    rows = nearest(take.times, take.source.times)
    frames, samples, channels = c3d.analog.shape
    each = math.ceil(samples * c3d.rate / rate - 1e-6) if channels else 1
    moments = take.times[:, None] - take.source.times[0] + np.arange(each) / (each * rate)
    picked = np.rint(moments * c3d.rate * samples).astype(int).clip(0, frames * samples - 1)
    return replace(
        c3d,
        parameters=c3d.parameters.copy(),
        first=first_frame(take, rate, c3d.first + np.arange(frames)),
        rate=rate,
        points=c3d.points[rows].astype(np.float32, copy=False),
        analog=c3d.analog[picked // samples, picked % samples],
        rotations=c3d.rotations[rows],
    )


def _widened(c3d: C3d, names: tuple[str, ...]) -> C3d:
    """The file with more points after its own."""
    count = c3d.points.shape[1]
    for key, more in (("POINT:LABELS", names), ("POINT:DESCRIPTIONS", [""] * len(names))):
        c3d.parameters.put_texts(key, [*c3d_parts.labels(c3d, key, count), *more])
    return replace(c3d, points=np.pad(c3d.points, ((0, 0), (0, len(names)), (0, 0))))


def _blank(take: Trajectory, rate: float) -> C3d:
    frames = len(take)
    points = np.zeros((frames, len(take.point_names), 4), np.float32)
    analog, rotations = np.empty((frames, 1, 0)), np.empty((frames, 0))
    return C3d(
        bytes(BLOCK), Parameters(), first_frame(take, rate), rate, 1, points, analog, rotations
    )


def _complete(c3d: C3d) -> None:
    """Add the parameters that the format requires and the file lacks, at their neutral values."""
    count, channels = c3d.points.shape[1], c3d.analog.shape[2]
    parameters, listed = c3d.parameters, min(channels, 255)
    for key, texts in (
        ("POINT:DESCRIPTIONS", [""] * count),
        ("ANALOG:LABELS", [f"channel{index}" for index in range(channels)]),
        ("ANALOG:DESCRIPTIONS", [""] * channels),
        ("ANALOG:UNITS", [""] * channels),
    ):
        if key not in parameters.entries:
            parameters.put_texts(key, texts)
    for key, kind, values in (
        ("ANALOG:GEN_SCALE", FLOAT, np.array(1)),
        ("ANALOG:SCALE", FLOAT, np.ones(listed)),
        ("ANALOG:OFFSET", WORD, np.zeros(listed)),
        ("FORCE_PLATFORM:USED", WORD, np.array(0)),
    ):
        if key not in parameters.entries:
            parameters.put(key, kind, values)
    # Some exporters store the offsets as floats, which strict readers refuse.
    offsets = parameters.numbers("ANALOG:OFFSET")
    if parameters.entries["ANALOG:OFFSET"].kind == FLOAT and not (offsets % 1).any():
        parameters.put("ANALOG:OFFSET", WORD, offsets.clip(-(2**15), 2**16 - 1).astype(int))
