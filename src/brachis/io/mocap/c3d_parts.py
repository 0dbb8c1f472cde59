"""What a C3D file holds beside markers: model outputs, stored as points, and analog channels."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError
from brachis.io.mocap.c3d_file import C3d
from brachis.io.mocap.c3d_parameters import MOST_ENTRIES, part_key
from brachis.io.sampling import frame_times
from brachis.io.source import NOT_STATED, distinct
from brachis.io.tables.csv_columns import factor
from brachis.trajectory import Trajectory

MARKERS, ANALOG = "markers", "analog"
# POINT parameters that list the labels of model outputs.
OUTPUTS = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")


def labels(c3d: C3d, key: str, count: int) -> list[str]:
    """A parameter's text for each of `count` points or channels, blank where it has none."""
    return (c3d.parameters.texts(key) + [""] * count)[:count]


def point_parts(c3d: C3d) -> dict[str, Array]:
    """The indices of the markers, and of each kind of model output, such as `angles`."""
    names = labels(c3d, "POINT:LABELS", c3d.points.shape[1])
    groups = [*OUTPUTS, *(name.upper() for name in c3d.parameters.texts("POINT:TYPE_GROUPS"))]
    kinds = {
        label: group.lower()
        for group in groups
        if "MARKER" not in group and group != "LABELS"
        for label in filter(None, c3d.parameters.texts(f"POINT:{group}"))
    }
    of_points = [kinds.get(name) or kinds.get(name.split(":")[-1], MARKERS) for name in names]
    return {kind: np.flatnonzero(np.array(of_points) == kind) for kind in dict.fromkeys(of_points)}


def computed(c3d: C3d, names: tuple[str, ...]) -> tuple[str, ...]:
    """Those of the points that the file lists as modelled or virtual markers."""
    keys = ("MODELED_MARKERS", "VIRTUAL_MARKERS")
    listed = {label for key in keys for label in c3d.parameters.texts(f"POINT:{key}")}
    return tuple(name for name in names if {name, name.split(":")[-1]} & listed)


def output_unit(c3d: C3d, part: str) -> tuple[float, str]:
    """What to multiply a kind of model output by, and its unit for people."""
    key = f"POINT:{part.upper().removesuffix('S')}_UNITS"
    stated = "".join(c3d.parameters.texts(key)[:1])
    if part != "angles":
        size = factor(stated)
        return (size, f"m or rad ({stated} in the file)") if size else (1.0, stated or NOT_STATED)
    if (size := factor(stated or "deg")) is None:
        raise InputError(f"{key} is {stated!r}, which should be deg or rad.")
    return size, f"rad ({stated or 'deg'} in the file)"


def analog(c3d: C3d) -> tuple[Trajectory, str]:
    """The channels, (stored - offset) · scale · general scale, and their units for people."""
    frames, samples, channels = c3d.analog.shape
    stored = c3d.analog.reshape(-1, channels).astype(float)
    scales, offsets = (_each(c3d, f"ANALOG:{key}", channels) for key in ("SCALE", "OFFSET"))
    (general,) = _each(c3d, "ANALOG:GEN_SCALE", 1)
    # Files from before ANALOG:FORMAT show that they are unsigned by samples past the signed range.
    form = c3d.parameters.texts("ANALOG:FORMAT")[:1]
    unsigned = form == ["UNSIGNED"] or (not form and stored.min() >= 0 and stored.max() >= 2**15)
    if not unsigned:
        offsets = np.where(offsets >= 2**15, offsets - 2**16, offsets)
    units = labels(c3d, "ANALOG:UNITS", channels)
    sizes = np.array([factor(unit) or 1.0 for unit in units])
    start = frame_times(np.array([c3d.first]), c3d.rate)[0]
    take = Trajectory(
        (stored - offsets) * (scales * general * sizes),
        times=start + np.arange(frames * samples) / (c3d.rate * samples),
        names=distinct(labels(c3d, "ANALOG:LABELS", channels), "channel"),
    )
    shown = (f"m or rad ({unit} in the file)" if factor(unit) else unit for unit in units if unit)
    return take, ", ".join(dict.fromkeys(shown)) or NOT_STATED


def _each(c3d: C3d, key: str, count: int) -> Array:
    """The first `count` numbers of a parameter. Past 255 they go on in KEY2, KEY3 and so on."""
    keys = [part_key(key, part) for part in range(1, count // MOST_ENTRIES + 2)]
    values = np.concatenate([c3d.parameters.numbers(name) for name in keys])
    if len(values) < count:
        raise InputError(
            f"{key} has {len(values)} of the {count} numbers that scale its analog channels. "
            "Export it again."
        )
    return values[:count]
