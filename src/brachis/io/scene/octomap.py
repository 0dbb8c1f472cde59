"""The occupied cells of an octomap_msgs/Octomap, as the closed mesh of their outer faces.

The tree's root is a cube of 2¹⁶ cells a side about the origin. Bits 0, 1 and 2 of a child's number
say whether it is the upper half along x, y and z. Nodes are stored depth first, in one of two ways:

- Full: each node is its log-odds as a float32, and a byte with a bit for each child that exists.
- Binary: only inner nodes are stored, as two bits a child: 0 unknown, 1 free, 2 occupied, 3 inner.

A node's path is a 1 followed by three bits for each step down from the root.
"""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np

from brachis.arrays import Array, positive
from brachis.errors import InputError
from brachis.geometry.shapes import Mesh
from brachis.io.scene.scene_message import Octomap

DEPTH = 16
MOST_BYTES, MOST_FACES = 2**27, 20_000_000
FULL_NODE = np.dtype([("log_odds", "<f4"), ("children", "u1")])
CHILDREN_LAST_FIRST = [[k for k in range(7, -1, -1) if mask >> k & 1] for mask in range(256)]
# A corner of the grid is one integer. It has a bit more for each axis than a cell needs.
AXIS_STEPS = 1 << (DEPTH + 1) * np.arange(3)


def occupied_mesh(message: Octomap) -> Mesh | None:
    """The surface of the occupied cells, if there are any. Unknown cells are free, as in MoveIt."""
    if not (data := _bytes(message.data or ())):
        return None
    if message.id != "OcTree":
        raise InputError(f"Its id must be 'OcTree', as MoveIt needs, but is {message.id!r}.")
    resolution = positive(message.resolution, "Its resolution")
    paths = _binary_leaves(data) if message.binary else _full_leaves(data)
    if not len(paths):
        return None
    corners, squares = np.unique(_outer_faces(*_cubes(paths)), return_inverse=True)
    grid = corners[:, None] // AXIS_STEPS % AXIS_STEPS[1] - 2 ** (DEPTH - 1)
    return Mesh(grid * resolution, squares.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def _bytes(data: Any) -> bytes:
    try:
        if not isinstance(data, str):
            return bytes(value + 256 if -128 <= value < 0 else value for value in data)
        inflated = zlib.decompressobj().decompress(bytes.fromhex(data), MOST_BYTES)  # Robowflex's
    except (TypeError, ValueError, zlib.error):
        raise InputError("Its data must be a list of bytes, or zlib's in hexadecimal.") from None
    if len(inflated) == MOST_BYTES:
        raise InputError(f"Its data is past the limit of {MOST_BYTES >> 20} MiB.")
    return inflated


def _full_leaves(data: bytes) -> Array:
    """The paths of the occupied leaves."""
    nodes = _records(data, FULL_NODE)
    return _paths(nodes["children"])[(nodes["children"] == 0) & ~(nodes["log_odds"] < 0)]


def _binary_leaves(data: bytes) -> Array:
    """The paths of the occupied leaves."""
    states = _records(data, np.dtype("<u2"))[:, None] >> np.arange(0, 16, 2, dtype=np.uint16) & 3
    paths = _paths(np.packbits(states == 3, axis=1, bitorder="little")[:, 0], DEPTH - 1)
    parents, children = np.nonzero(states == 2)
    # A root without children is the one node that stands for itself, and is occupied.
    return paths[parents] * 8 + children if states.any() else paths


def _records(data: bytes, kind: np.dtype) -> Array:
    if len(data) % kind.itemsize:
        raise _damaged()
    return np.frombuffer(data, kind)


def _paths(masks: Array, deepest: int = DEPTH) -> Array:
    """Each stored node's path, from the masks of those of its children that are stored too."""
    waiting, paths, at_bottom = [1], [], 8**deepest
    for mask in masks.tolist():
        if not waiting or (mask and waiting[-1] >= at_bottom):
            raise _damaged()
        paths.append(path := waiting.pop())
        if mask:
            waiting += [8 * path + child for child in CHILDREN_LAST_FIRST[mask]]
    if waiting:
        raise _damaged()
    return np.array(paths)


def _damaged() -> InputError:
    return InputError("Its data is not one whole tree. It was cut short, or `binary` is wrong.")


def _cubes(paths: Array) -> tuple[Array, Array]:
    """Each node's lowest corner, and its side in cells."""
    heights = DEPTH - (np.frexp(paths)[1].astype(np.int64) - 1) // 3
    paths, corners = paths << 3 * heights, np.zeros(len(paths), np.int64)
    for level in range(DEPTH):
        for axis in range(3):
            corners += (paths >> 3 * level + axis & 1) * (AXIS_STEPS[axis] << level)
    return corners, 1 << heights


def _outer_faces(corners: Array, sides: Array) -> Array:
    """(F, 4): the corners of each cell's face that borders free space, anticlockwise from there."""
    if 6 * (sides.astype(float) ** 2).sum() > MOST_FACES:
        raise InputError(
            f"Its occupied cells have over {MOST_FACES:,} faces. Crop it, or make it coarser."
        )
    squares = []
    for axis in range(3):
        along, u, v = np.roll(AXIS_STEPS, -axis)
        lower, upper = [], []
        for side in np.unique(sides):
            cells = np.add.outer(np.arange(side) * u, np.arange(side) * v)
            lower.append(np.add.outer(corners[sides == side], cells).ravel())
            upper.append(lower[-1] + side * along)
        low, high = np.concatenate(lower), np.concatenate(upper)
        squares.append(np.setdiff1d(high, low, True)[:, None] + [0, u, u + v, v])
        squares.append(np.setdiff1d(low, high, True)[:, None] + [0, v, u + v, u])
    return np.concatenate(squares)
