"""Lengths whose file states no unit, on their way to formats that must state one."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from brachis.bodies.markers import Markers
from brachis.bodies.skeleton import Skeleton
from brachis.errors import InputError
from brachis.io.sampling import evenly
from brachis.io.source import (
    AS_SAVED,
    METRES,
    MOST_METRES,
    NOT_STATED,
    dropouts,
    kept,
    length_unit,
    lengths,
    sourced,
)
from brachis.io.tables.table import Table
from brachis.trajectory import Trajectory

OFF_ORIGIN = 1e-15  # metres
GLTF = (".glb", ".gltf")


def checked_unit(unit: str) -> str:
    """The key in `METRES` for a unit that the user gave."""
    if not isinstance(unit, str) or (key := length_unit(unit)) is None:
        raise InputError(f"unit must be one of {', '.join(METRES)}, not {unit!r}.")
    return key


def needs_unit(take: Trajectory) -> bool:
    """Whether its lengths are a BVH's, or those of markers too far away to be taken for metres.

    A plan or a saved take no longer knows whether the markers' first file stated a unit.
    """
    if take.body is None or take.body.unitless:
        return take.body is not None
    stated = take.source and take.source.units not in (NOT_STATED, AS_SAVED)
    return take.body.is_points and not stated and bool((abs(take.positions) > MOST_METRES).any())


def in_metres(take: Trajectory, unit: str) -> Trajectory:
    """A take that was just read, given that its markers are in `unit` if its file does not say."""
    if not (take.body and take.body.is_points):
        raise InputError(
            "A unit is for reading markers, and it holds none. "
            "A BVH keeps its own lengths: give the unit when writing it as markers."
        )
    if take.source.units == NOT_STATED or needs_unit(take):
        take.positions, take.curve = take.positions * METRES[unit], None
        take.body = Markers(take.point_names) if take.body.unitless else take.body
        table = kept(take, Table)
        table = table and replace(
            table, units=table.units * METRES[unit], positions=table.positions * METRES[unit]
        )
        take.source = replace(take.source, units=lengths(unit, given=True), kept=table)
    return take


def as_metres(take: Trajectory, unit: str, path: Path) -> Trajectory:
    """The points of a take that `needs_unit`, given in `unit`, as markers for `path`.

    For glTF a skeleton stays one.
    """
    if isinstance(take.body, Skeleton) and take.body.unitless and path.suffix.lower() in GLTF:
        return _scaled(take, take.body, METRES[checked_unit(unit)])
    fixed_rate = path.suffix.lower() in (".c3d", ".trc")
    if not (take.body and needs_unit(take) and (fixed_rate or take.body.is_points)):
        raise InputError(
            "A unit is only for writing a BVH as glTF, C3D, TRC or markers; or for "
            f"markers that have none and pass {MOST_METRES}."
        )
    take = evenly(take)[0] if fixed_rate else take  # while it still has its curve
    points = take.points() * METRES[checked_unit(unit)]
    markers = Trajectory(points, times=take.times, names=take.point_names)
    markers.events = take.events
    return sourced(markers, "markers", units=lengths(unit, given=True))


def _scaled(take: Trajectory, skeleton: Skeleton, metres: float) -> Trajectory:
    joints = [
        replace(
            joint,
            offset=np.multiply(joint.offset, metres).tolist(),
            end_sites=np.multiply(joint.end_sites, metres).tolist(),
        )
        for joint in skeleton.joints
    ]
    poses = take.positions * np.where(skeleton.is_angle, 1, metres)
    return Trajectory(poses, times=take.times, body=Skeleton(joints, skeleton.order))


def metric_markers(take: Trajectory, format: str) -> Trajectory:
    """The body's points, for a format that says what their unit is."""
    if take.body is None:
        raise InputError(f"{format} holds points, and these are plain vectors. Try .csv or .mot.")
    if take.body.unitless:
        raise InputError(
            f"{format} states a unit of length, and a BVH's skeleton has none. Give it, as in "
            'write(path, unit="cm") or --unit cm.'
        )
    if needs_unit(take):
        raise InputError(
            f"{format} states a unit of length. None is known for these markers, and in metres "
            f"they would be over {MOST_METRES} m away. Give it, as in "
            'write(path, unit="mm") or --unit mm.'
        )
    markers = take.as_markers()
    # A joint that really is at the origin, as in a BVH's rest pose, must not read back as lost.
    if (at_origin := dropouts(markers.points())).any():
        return markers.with_positions(markers.points() + OFF_ORIGIN * at_origin[..., None])
    return markers
