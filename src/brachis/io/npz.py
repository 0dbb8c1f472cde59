"""NumPy files: our own archive of a whole trajectory, and other people's bare arrays."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from brachis.archive import Archive, open_archive, read_array, write_archive
from brachis.arrays import Array, finite, numbers, positive
from brachis.bodies.stored import body_arrays, stored_body
from brachis.curve import Curve
from brachis.errors import InputError
from brachis.files import atomic
from brachis.io.source import AS_SAVED, Options, check_size, choose, distinct, sourced
from brachis.io.tables.csv_columns import PER_SECOND, epoch_unit
from brachis.trajectory import Trajectory

VERSION = 2
TIMES = ("times", "time", "t", "timestamps")
RATES = ("rate", "fps", "frame_rate", "framerate", "mocap_framerate", "mocap_frame_rate")
NAMES = ("names", "labels", "joint_names", "marker_names")


def parts(path: Path) -> list[str]:
    """The takes in the file: an archive's arrays, or the layers of a stack (N, T, D)."""
    if path.suffix.lower() == ".npy":
        return list(_layers(_lone_array(path)))
    with open_archive(path) as archive:
        return _motions(archive)


def read(path: Path, options: Options) -> Trajectory:
    """One take of the file."""
    if path.suffix.lower() == ".npy":
        layers = _layers(_lone_array(path))
        poses = _poses(layers[choose(list(layers), options.part, "take")])
        return sourced(Trajectory(poses, options.rate), "NPY", timed=False)
    with open_archive(path) as archive:
        name = choose(_motions(archive), options.part, "array")
        if _is_ours(archive):
            return _ours(archive)
        return _foreign(archive, name, options.rate)


def write(take: Trajectory, path: Path) -> None:
    """An .npz holds the whole trajectory. An .npy holds only its poses, or its markers."""
    if path.suffix.lower() == ".npy":
        with atomic(path) as file:
            np.save(file, take.points() if take.body and take.body.is_points else take.positions)
        return
    arrays: dict[str, ArrayLike] = {
        "times": take.times,
        "positions": take.positions,
        "names": take.names,
        **body_arrays(take.body),
    }
    if take.filled is not None:
        arrays["filled"] = take.filled
    if take.uncertainty is not None:
        arrays["uncertainty"] = take.uncertainty
    if take.events:
        events = {name: np.ravel(times) for name, times in take.events.items()}
        arrays["event_names"] = [name for name, times in events.items() for _ in times]
        arrays["event_times"] = np.concatenate(list(events.values()))
    if take.paced:
        arrays["paced"] = True
    if take.carried:
        from brachis.bodies.carried import carried_to_json

        arrays["carried"] = carried_to_json(take.carried)
    if take.failure:
        arrays["failure"] = take.failure.to_json()
    curve, prefix = take.curve, "curve"
    while curve is not None:
        arrays |= {f"{prefix}_{key}": getattr(curve, key) for key in ("knots", "values", "slopes")}
        curve, prefix = curve.clock, f"{prefix}_clock"
    write_archive(path, "trajectory", VERSION, arrays)


def _is_ours(archive: Archive) -> bool:
    return "format" in archive and str(archive["format"]).startswith("brachis")


def _ours(archive: Archive) -> Trajectory:
    take = Trajectory(
        _poses(archive["positions"]),
        times=archive["times"],
        names=_texts(archive["names"]),
        body=stored_body(archive),
    )
    if "filled" in archive:
        take = take.with_positions(take.positions, archive["filled"])
    if "uncertainty" in archive:
        take.uncertainty = numbers(archive["uncertainty"], "uncertainty")
        if take.uncertainty.shape != (shape := (len(take), len(take.point_names or take.names))):
            raise InputError(f"uncertainty must have shape {shape}, not {take.uncertainty.shape}.")
    if "event_names" in archive:
        names = _texts(archive["event_names"])
        times = finite(archive["event_times"], "event_times", (len(names),))
        take.events = {name: times[np.array(names) == name] for name in dict.fromkeys(names)}
    take.paced = "paced" in archive
    if "carried" in archive:
        from brachis.bodies.carried import carried_from_json

        take.carried = carried_from_json(str(archive["carried"]))
    if "failure" in archive:
        from brachis.planning.failure import Failure

        take.failure = Failure.from_json(str(archive["failure"]))
    take.curve = _curve(archive, "curve", len(take.names))
    return sourced(take, "NPZ", units=AS_SAVED)


def _curve(archive: Archive, prefix: str, size: int) -> Curve | None:
    if f"{prefix}_knots" not in archive:
        return None
    knots = finite(archive[f"{prefix}_knots"], f"{prefix}_knots", (None,))
    if len(knots) < 2 or (np.diff(knots) <= 0).any():
        raise InputError(f"{prefix}_knots must be two or more increasing numbers.")
    values, slopes = (
        finite(archive[name], name, (len(knots), size))
        for name in (f"{prefix}_values", f"{prefix}_slopes")
    )
    return Curve(knots, values, slopes, _curve(archive, f"{prefix}_clock", 1))


def _foreign(archive: Archive, name: str, rate: float | None) -> Trajectory:
    poses = _poses(archive[name])
    times, stated, labels = (_only(archive, keys) for keys in (TIMES, RATES, NAMES))
    if times is not None:
        stamps = finite(times.ravel(), "The times", (None,))
        times, rate = stamps / PER_SECOND[epoch_unit(stamps)], None
    elif stated is not None:
        rate = positive(finite(stated.ravel(), "The rate", (1,))[0], "The rate")
    names = None if labels is None else distinct(_texts(labels), "x")
    take = Trajectory(poses, rate, times=times, names=names)
    return sourced(take, "NPZ", timed=times is not None or stated is not None)


def _only(archive: Archive, keys: tuple[str, ...]) -> Array | None:
    """The array under any of `keys`. Several must agree."""
    found = [key for key in archive if key.lower() in keys]
    for other in found[1:]:
        if not np.array_equal(archive[found[0]], archive[other]):
            raise InputError(f"Its arrays {found[0]!r} and {other!r} disagree. Keep one of them.")
    return archive[found[0]] if found else None


def _motions(archive: Archive) -> list[str]:
    if _is_ours(archive):
        archive.check("trajectory", VERSION)
    if "positions" in archive:
        return ["positions"]
    names = [name for name in archive if name.lower() not in TIMES + RATES + NAMES]
    if not names:
        raise InputError("It holds no array of poses.")
    return names


def _lone_array(path: Path) -> Array:
    with path.open("rb") as stream:
        return read_array(stream, path.stat().st_size, "The array")


def _layers(array: Array) -> dict[str, Array]:
    stacked = array.ndim == 4 or (array.ndim == 3 and array.shape[2] != 3)
    layers = array if stacked and array.size else [array]
    return {str(index): layer for index, layer in enumerate(layers)}


def _poses(array: Array) -> Array:
    if array.dtype.kind not in "fiu":
        raise InputError(f"Poses must be real numbers, not {array.dtype}.")
    check_size(1, array.size)
    return array


def _texts(array: Array) -> list[str]:
    if array.dtype.kind == "S":
        array = np.char.decode(array, errors="replace")
    return [str(name) for name in array.ravel().tolist()]
