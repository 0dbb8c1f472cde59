"""Octomaps, written here by recursion from known cells."""

import json
import struct
import zlib

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import brachis as bx
from brachis.collision.checker import CollisionChecker

SIZE = 0.05
OCTANTS = np.array([[k & 1, k >> 1 & 1, k >> 2] for k in range(8)])


def grown(cells, occupied, low=(-(2**15),) * 3, side=2**16):
    """A pruned tree: None if unknown, whether a leaf is occupied, or eight children."""
    inside = ((cells >= low) & (cells < np.add(low, side))).all(axis=1)
    cells, occupied = cells[inside], occupied[inside]
    if not len(cells):
        return None
    if len(cells) == side**3 and len(set(occupied)) == 1:
        return bool(occupied[0])
    return [grown(cells, occupied, low + step * side // 2, side // 2) for step in OCTANTS]


def full(node):
    if isinstance(node, bool):
        return struct.pack("<fB", 0.0 if node else -0.4, 0)
    mask = sum((child is not None) << k for k, child in enumerate(node))
    return struct.pack("<fB", 3.5, mask) + b"".join(full(c) for c in node if c is not None)


def binary(node):
    codes = [3 if isinstance(c, list) else {None: 0, False: 1, True: 2}[c] for c in node]
    own = struct.pack("<H", sum(code << 2 * k for k, code in enumerate(codes)))
    return own + b"".join(binary(child) for child in node if isinstance(child, list))


def read(folder, encoded, placement=(), **changes):
    tree = {"id": "OcTree", "resolution": SIZE, "data": np.frombuffer(encoded, np.int8).tolist()}
    contents = {"world": {"octomap": {"octomap": tree | changes, **dict(placement)}}}
    (folder / "scene.yaml").write_text(json.dumps(contents))
    return bx.read_scene(folder / "scene.yaml")


@pytest.fixture(scope="module")
def room():
    """Cells from -8 to 7: noise round a solid block and a hollow, so that leaves differ in size."""
    filled = np.random.default_rng(0).random((16, 16, 16)) < 0.4
    filled[:8, :4, 8:], filled[6:11, 6:11, 6:11] = True, False
    known = filled | (np.random.default_rng(1).random(filled.shape) < 0.5)
    return filled, grown(np.argwhere(known) - 8, filled[known])


@pytest.mark.parametrize("spelling", ["full", "binary", "robowflex"])
def test_exactly_the_occupied_cells_are_solid(tmp_path, room, spelling):
    filled, tree = room
    data = binary(tree) if spelling == "binary" else full(tree)
    changes = {"data": zlib.compress(data).hex().upper()} if spelling == "robowflex" else {}
    turn, shift = Rotation.from_rotvec([0.2, 0.5, -1]), [1, -2, 0.5]
    origin = {"origin": {"position": shift, "orientation": turn.as_quat().tolist()}}
    scene = read(tmp_path, data, origin, binary=spelling == "binary", **changes)
    (mesh,) = scene.shapes
    surface = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    borders = sum(np.diff(np.pad(filled, 1), axis=axis).sum() for axis in range(3))
    assert scene.names == ("<octomap>",)
    assert (surface.volume, surface.area) == pytest.approx(
        (filled.sum() * SIZE**3, borders * SIZE**2)
    )
    generator = np.random.default_rng(2)
    cells = generator.integers(0, 16, (500, 3))
    probes = turn.apply((cells - 8 + generator.uniform(0.05, 0.95, (500, 3))) * SIZE) + shift
    found = CollisionChecker(bx.Markers(["probe"]), scene, probes).colliding(probes)
    assert found.tolist() == filled[tuple(cells.T)].tolist()


def test_a_map_of_free_cells_is_no_obstacle(tmp_path):
    assert not read(tmp_path, full(grown(np.zeros((1, 3), int), np.array([False])))).shapes


@pytest.mark.parametrize(
    ("spoil", "changes", "message"),
    [
        (lambda data: data[:-5], {}, "cut short"),
        (lambda data: data + data[-5:], {}, "one whole tree"),
        (lambda data: data, {"binary": True}, "`binary` is wrong"),
        (lambda data: struct.pack("<fB", 1, 1) + data, {}, "one whole tree"),
        (lambda data: full(True), {}, "over 20,000,000 faces"),
        (lambda data: data, {"id": "ColorOcTree"}, "must be 'OcTree'"),
        (lambda data: data, {"resolution": 0}, "resolution"),
        (lambda data: data, {"data": [1, 300]}, "list of bytes"),
        (lambda data: data, {"data": [1, "..."]}, "--full-length"),
    ],
)
def test_a_map_that_is_not_whole_is_refused(tmp_path, room, spoil, changes, message):
    with pytest.raises(bx.FileError, match=f"world.octomap.*{message}"):
        read(tmp_path, spoil(full(room[1])), **changes)
