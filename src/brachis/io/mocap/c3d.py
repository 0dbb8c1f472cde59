"""C3D files as takes of markers."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.io.mocap import c3d_file
from brachis.io.mocap.c3d_file import C3d
from brachis.io.mocap.c3d_parameters import BLOCK, FLOAT, WORD, Parameters
from brachis.io.sampling import evenly, first_frame, frame_times
from brachis.io.source import (
    METRES,
    Options,
    blank_dropouts,
    distinct,
    kept,
    length_unit,
    lengths,
    nearest,
    sourced,
)
from brachis.trajectory import Trajectory

# POINT parameters that list the labels of model outputs, which are stored as if they were points.
NOT_MARKERS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")
MOST_METRES = 50


@dataclass(frozen=True)
class Original:
    """A C3D file, which of its points are the take's markers, and their unit."""

    c3d: C3d
    markers: Array
    unit: str


def read(path: Path, options: Options) -> Trajectory:
    """The markers, in metres."""
    c3d = c3d_file.load(path)
    frames, count, _ = c3d.points.shape
    labels = (c3d.parameters.texts("POINT:LABELS") + [""] * count)[:count]
    outputs = _model_outputs(c3d.parameters)
    markers = np.flatnonzero([not {label, label.split(":")[-1]} & outputs for label in labels])
    if not len(markers):
        raise InputError("It holds no marker trajectories, only angles, forces and the like.")
    stored = c3d.points if len(markers) == count else c3d.points.take(markers, axis=1)
    points = np.empty((frames, len(markers), 3))
    for axis in range(3):  # several times faster than one copy in runs of three
        points[..., axis] = stored[..., axis]
    points[stored[..., 3] < 0] = np.nan
    blank_dropouts(points)
    stated = "".join(c3d.parameters.texts("POINT:UNITS")[:1])
    unit = length_unit(stated) if stated else "mm" if (abs(points) > MOST_METRES).any() else "m"
    if unit is None:
        raise InputError(f"POINT:UNITS is {stated!r}, which is not one of {', '.join(METRES)}.")
    points *= METRES[unit]
    extras = {
        "analog channels": c3d.analog.shape[2],
        "force plates": c3d.parameters.count("FORCE_PLATFORM:USED"),
        "events": c3d.events,
        "model outputs": count - len(markers),
        "segment rotations": c3d.parameters.count("ROTATION:USED"),
        "subject": ", ".join(
            c3d.parameters.texts("SUBJECTS:NAMES") or c3d.parameters.texts("SUBJECT:NAME")
        ),
    }
    take = Trajectory(
        points,
        times=frame_times(c3d.first + np.arange(frames), c3d.rate),
        names=distinct([labels[index] for index in markers], "marker"),
    )
    return sourced(
        take,
        "C3D",
        units=lengths(unit) if stated else f"m (the file states none; its sizes suggest {unit})",
        rate=c3d.rate,
        extras={name: value for name, value in extras.items() if value},
        kept=Original(c3d, markers, unit),
    )


def write(take: Trajectory, path: Path) -> None:
    """Write the body's points, amid all else that the take's own C3D file held."""
    take, rate = evenly(take)
    take = take.as_markers()
    original = kept(take, Original)
    c3d = _excerpt(original.c3d, take, rate) if original else _blank(take, rate)
    markers, unit = (original.markers, original.unit) if original else (slice(None), "mm")
    points, quality = take.points() / METRES[unit], c3d.points[:, markers, 3]
    # A residual of zero is C3D's mark for a point that was worked out and not measured.
    quality[~(quality >= 0)] = 0
    if take.filled is not None:
        quality[take.filled.reshape(points.shape).any(axis=2)] = 0
    gaps = np.isnan(points).any(axis=2)
    points[gaps], quality[gaps] = 0, -1
    c3d.points[:, markers, :3], c3d.points[:, markers, 3] = points, quality
    if not any(c3d.parameters.texts("POINT:UNITS")):
        c3d.parameters.put_text("POINT:UNITS", unit)
    if not c3d.parameters.texts("POINT:LABELS"):
        c3d.parameters.put_texts("POINT:LABELS", list(take.point_names))
    _complete(c3d)
    c3d_file.save(c3d, path)


def _model_outputs(parameters: Parameters) -> set[str]:
    groups = {*NOT_MARKERS, *(name.upper() for name in parameters.texts("POINT:TYPE_GROUPS"))}
    lists = [name for name in groups if "MARKER" not in name and name != "LABELS"]
    return {label for name in lists for label in parameters.texts(f"POINT:{name}")} - {""}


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
