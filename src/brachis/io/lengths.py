"""Lengths whose file states no unit, on their way to formats that must state one."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from brachis.errors import InputError
from brachis.io.sampling import evenly
from brachis.io.source import METRES, MOST_METRES, NOT_STATED, dropouts, kept, length_unit, lengths
from brachis.io.tables.table import Table
from brachis.trajectory import Trajectory

OFF_ORIGIN = 1e-15  # metres


def checked_unit(unit: str) -> str:
    """The key in `METRES` for a unit that the user gave."""
    if not isinstance(unit, str) or (key := length_unit(unit)) is None:
        raise InputError(f"unit must be one of {', '.join(METRES)}, not {unit!r}.")
    return key


def in_metres(take: Trajectory, unit: str) -> Trajectory:
    """A take that was just read, given that its markers are in `unit` if its file does not say."""
    if not (take.body and take.body.is_points):
        raise InputError(
            "A unit is for reading markers, and it holds none. "
            "A BVH keeps its own lengths: give the unit when writing it as markers."
        )
    if take.source.units == NOT_STATED:
        take.positions = take.positions * METRES[unit]
        table = kept(take, Table)
        table = table and replace(
            table, units=table.units * METRES[unit], positions=table.positions * METRES[unit]
        )
        take.source = replace(take.source, units=lengths(unit, given=True), kept=table)
    return take


def as_metres(take: Trajectory, unit: str, path: Path) -> Trajectory:
    """The points of a BVH's skeleton, whose lengths are in `unit`, as markers for `path`."""
    fixed_rate = path.suffix.lower() in (".c3d", ".trc")
    if not (take.body and take.body.unitless and (fixed_rate or take.body.is_points)):
        raise InputError("A unit is only for writing a BVH's points: as C3D, as TRC or as markers.")
    take = evenly(take)[0] if fixed_rate else take  # while it still has its curve
    points = take.points() * METRES[checked_unit(unit)]
    return Trajectory(points, times=take.times, names=take.point_names)


def metric_markers(take: Trajectory, format: str) -> Trajectory:
    """The body's points, for a format that says what their unit is."""
    if take.body is None:
        raise InputError(f"{format} holds points, and these are plain vectors. Try .csv or .mot.")
    if take.body.unitless:
        raise InputError(
            f"{format} states a unit of length, and a BVH's skeleton has none. Give it, as in "
            'write(path, unit="cm") or --unit cm.'
        )
    markers = take.as_markers()
    unstated = markers.source and markers.source.units == NOT_STATED
    if unstated and (abs(markers.positions) > MOST_METRES).any():
        raise InputError(
            f"{format} states a unit of length. The markers' file had none, and they would be over "
            f'{MOST_METRES} m away. Give it, as in bx.read(path, unit="mm") or brachis convert '
            "--unit mm."
        )
    # A joint that really is at the origin, as in a BVH's rest pose, must not read back as lost.
    if (at_origin := dropouts(markers.points())).any():
        return markers.with_positions(markers.points() + OFF_ORIGIN * at_origin[..., None])
    return markers
