"""Reading and writing takes in the format that a file's extension names."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from brachis.archive import MOST_BYTES, reading
from brachis.arrays import positive
from brachis.bodies.body import Body
from brachis.errors import FileError, InputError, warn
from brachis.files import PathLike
from brachis.io.lengths import GLTF, as_metres, checked_unit, in_metres
from brachis.io.sampling import at_rate
from brachis.io.source import Options
from brachis.io.straight import for_straight_playback
from brachis.matching import embodied
from brachis.trajectory import Trajectory

# Each module has read(path, options) and write(take, path), and parts(path) if it heeds
# `part`; one that is slow to open has read_all(path, options). They raise InputError with the
# place; the file's name is added here.
MODULES = {
    ".c3d": "mocap.c3d",
    ".bvh": "mocap.bvh",
    ".amc": "mocap.amc",
    ".glb": "gltf.takes",
    ".gltf": "gltf.takes",
    ".fbx": "gltf.takes",
    ".trc": "mocap.trc",
    ".mot": "mocap.mot",
    ".sto": "mocap.mot",
    ".csv": "tables.delimited",
    ".tsv": "tables.delimited",
    ".txt": "tables.delimited",
    ".json": "ros.joint_json",
    ".npy": "npz",
    ".npz": "npz",
    ".mcap": "ros.ros_bag",
    ".db3": "ros.ros_bag",
}
# These hold a robot's joints and no curve, so whatever plays them goes straight from row to row.
TABLES = (".csv", ".tsv", ".txt", ".mot", ".sto", ".npy")


def read(
    path: PathLike,
    *,
    rate: float | None = None,
    part: str | None = None,
    skeleton: PathLike | None = None,
    body: Body | None = None,
    unit: str | None = None,
) -> Trajectory:
    """Read a recording or a saved plan. Lengths become metres where stated, and gaps NaN.

    Args:
        path: A C3D, BVH, AMC, glTF, FBX, TRC, MOT, STO, CSV, TSV, JSON, NPY, NPZ or MCAP file, or
            a ROS bag.
        rate: Poses a second, used only if the file states no times. Without it AMC is taken to
            be 120 Hz, and other poses to be a second apart.
        part: Which take of several: an animation, an NPZ's array, a bag's topic, a Vicon export's
            section, or a C3D's "angles", "analog" and so on.
        skeleton: An AMC's ASF file. For 13_29.amc, 13_29.asf or 13.asf is found without it.
            Or the OpenSim model (.osim) that says which columns of a MOT or STO are angles.
            Or the glTF or FBX file of the character that is to play a glTF or FBX clip.
        body: A robot whose joints to pick by name, from a log that has others or another order.
        unit: The markers' unit, such as "mm", used only if the file states none.
    """
    if body is not None and not isinstance(body, Body):
        raise InputError(f"body must be a bx.Robot, not a {type(body).__name__}.")
    unit = None if unit is None else checked_unit(unit)
    options = Options(None if rate is None else positive(rate, "rate"), part, skeleton, unit)
    # Damaged numbers overflow on the way in; the readers check what comes of them.
    with reading(path), np.errstate(all="ignore"):
        module = _reader(Path(path))
        if part is not None and not hasattr(module, "parts"):
            raise InputError(
                f"It holds one take, so there is no part {part!r} to pick. "
                "Frames are named like FILE:10 or FILE:10-80."
            )
        take = module.read(Path(path), options)
        take = take if unit is None else in_metres(take, unit)
        for note in take.source.notes:
            warn(f"{path}: {note}")
        return take if body is None else embodied(take, body, "It")


def parts(path: PathLike) -> list[str]:
    """The names of a file's takes, if `read` needs `part` to pick one; else an empty list."""
    with reading(path):
        module = _reader(Path(path))
        names = module.parts(Path(path)) if hasattr(module, "parts") else []
    return names if len(names) > 1 else []


def read_all(
    path: PathLike, *, rate: float | None = None, skeleton: PathLike | None = None
) -> dict[str, Trajectory]:
    """Every take of a file, under `file` if it has one, or `file:part` for each of several."""
    with reading(path), np.errstate(all="ignore"):
        if hasattr(module := _reader(Path(path)), "read_all"):
            takes = module.read_all(Path(path), Options(skeleton=skeleton))
            for note in dict.fromkeys(
                note for take in takes.values() for note in take.source.notes
            ):
                warn(f"{path}: {note}")
            return {
                f"{path}:{part}" if len(takes) > 1 else str(path): takes[part] for part in takes
            }
    names: dict[str, str | None] = {f"{path}:{part}": part for part in parts(path)}
    return {
        name: read(path, rate=rate, part=part, skeleton=skeleton)
        for name, part in (names or {str(path): None}).items()
    }


def write(
    trajectory: Trajectory,
    path: PathLike,
    *,
    rate: float | None = None,
    unit: str | None = None,
    character: PathLike | None = None,
) -> None:
    """Save a trajectory, whole or not at all, resampled to `rate` poses a second if given."""
    try:
        if Path(path).is_dir():
            raise InputError(f"It is a folder. Name a file, such as {Path(path, 'motion.npz')}.")
        if not Path(path).suffix and trajectory.body and trajectory.body.is_captured:
            raise InputError(f"It needs an extension, one of {', '.join(MODULES)}.")
        module = _module(Path(path))
        if character is not None and Path(path).suffix.lower() not in GLTF:
            raise InputError("Only a .glb or .gltf file holds a character.")
        onto = {} if character is None else {"character": character}
        if np.isinf(trajectory.positions).any():
            raise InputError("Some positions are infinite. A gap is NaN.")
        if trajectory.left_its_curve:
            warn(
                "The motion's poses or times were edited, so its curve no longer holds. It is "
                "written as poses alone, and what lies between them is not verified."
            )
        with np.errstate(over="raise"):
            take = trajectory if rate is None else at_rate(trajectory, rate)
            take = take if unit is None else as_metres(take, unit, Path(path))
            tabular = Path(path).suffix.lower() in TABLES
            module.write(for_straight_playback(take) if tabular else take, Path(path), **onto)
    except FloatingPointError:
        raise FileError(f"Cannot write {path}: some values are too large for the format.") from None
    except InputError as error:
        raise FileError(f"Cannot write {path}: {error}") from None
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from None


def _reader(path: Path) -> ModuleType:
    size = path.stat().st_size
    module = _module(path)
    if not size and path.is_file():
        raise InputError("It is empty.")
    if size > MOST_BYTES:
        raise InputError(f"It is larger than the limit of {MOST_BYTES >> 30} GiB.")
    return module


def _module(path: Path) -> ModuleType:
    suffix = path.suffix.lower()
    if suffix == ".asf":
        raise InputError("An ASF file holds a skeleton and no motion. Name the AMC file.")
    if suffix == ".bag":
        raise InputError("ROS 1 bags are not read. The ros extra's rosbags-convert makes ROS 2's.")
    if path.is_dir() or not (suffix or path.exists()):
        return import_module("brachis.io.ros.ros_bag")
    if suffix not in MODULES:
        raise InputError(f"The extension must be one of {', '.join(MODULES)}.")
    return import_module(f"brachis.io.{MODULES[suffix]}")
