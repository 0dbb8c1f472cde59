"""Point clouds in PCD, PLY, XYZ and NPY files."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from brachis.archive import read_array, reading
from brachis.arrays import Array
from brachis.errors import InputError


def read_cloud(file: Path, placed: bool) -> Array:
    """The points (N, 3), without the NaN or infinity that a sensor writes where it saw nothing.

    `placed` says that the user has given the cloud a pose.
    """
    with reading(file):
        points = _points(file, placed)
        seen = points[np.isfinite(points).all(axis=1)]
        if not len(seen):
            raise InputError("It holds no finite point, so it would be no obstacle.")
    return seen


def _points(file: Path, placed: bool) -> Array:
    size, suffix = file.stat().st_size, file.suffix.lower()
    if suffix == ".pcd":
        from brachis.io.scene.pcd import read_pcd

        points, viewpoint = read_pcd(file)
        if any(viewpoint[:6]) and not placed:
            raise InputError(
                "It has a VIEWPOINT, which some programs apply to the points and others do not. "
                f"If they are in the sensor's frame, give the cloud the position {viewpoint[:3]} "
                f"and the quaternion_xyzw {viewpoint[3:]}. If not, give it the position [0, 0, 0]."
            )
        return points
    if suffix == ".npy":
        with file.open("rb") as stream:
            points = read_array(stream, size, "The array")
        if points.dtype.kind not in "fiu" or points.ndim not in (2, 3) or points.shape[-1] != 3:
            raise InputError(f"It must hold numbers (N, 3) or (H, W, 3), not {points.shape}.")
        return points.reshape(-1, 3)
    import trimesh

    try:
        with np.errstate(invalid="ignore"):
            parts: list[Any] = trimesh.load_scene(file, process=False).dump()
    except Exception as error:  # each format's parser raises kinds of its own
        raise InputError(f"It is no PCD, PLY, XYZ or NPY file of points ({error}).") from error
    if any(len(getattr(part, "faces", ())) for part in parts):
        raise InputError(
            "It holds triangles, and a robot could pass between their corners. Read it as a mesh."
        )
    points = np.concatenate([np.empty((0, 3)), *(part.vertices for part in parts)])
    if suffix == ".ply" and (stated := _stated_vertices(file)) != len(points):
        raise InputError(f"Its header says {stated:,} points, but it has {len(points):,}.")
    return points


def _stated_vertices(ply: Path) -> int:
    """trimesh reads a text PLY that is cut short without a word."""
    with ply.open("rb") as lines:
        elements = (words for words in map(bytes.split, lines) if words[:1] == [b"element"])
        return next((int(words[2]) for words in elements if words[1] == b"vertex"), 0)
