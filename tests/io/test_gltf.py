"""Reading glTF, against the specification's own formulas."""

import copy
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import brachis as bx
from brachis.io.dispatch import parts, read_all
from brachis.io.gltf.mesh import skinned_meshes
from tests.io.gltf_samples import ARMATURE, HAT, JOINTS, PNG, Asset, Player, posed


def assert_plays(take, path, name="a", start=0):
    expected = Player(path).points(name, take.times - start, take.point_names)
    assert_allclose(take.points(), expected, atol=1e-5)


@pytest.mark.parametrize("suffix", ["glb", "gltf"])
@pytest.mark.parametrize("way", ["STEP", "LINEAR", "CUBICSPLINE"])
def test_each_interpolation(tmp_path, way, suffix):
    asset, each = Asset(), 3 if way == "CUBICSPLINE" else 1
    for joint, times in enumerate([[0, 0.5, 1], [0.2, 0.7], [0, 1], [0.1, 0.4, 0.5, 0.9]]):
        count = each * len(times)
        asset.key("a", joint, "rotation", times, asset.turns(count), way)
        asset.key("a", joint, "translation", times, asset.random.normal(0, 30, (count, 3)), way)
    take = bx.read(path := asset.save(tmp_path / f"a.{suffix}"))
    assert (take.point_names, take.rate in (10, 30)) == (tuple(JOINTS), True)
    assert_plays(take, path)


SCALINGS = {
    "mirrored armature": (ARMATURE, [-0.01, 0.01, 0.01]),
    "squashed armature": (ARMATURE, [0.01, 0.02, 0.005]),
    "large thigh": (3, [2, 2, 2]),
    "mirrored thigh": (3, [1, -1, 1]),
    "long thigh": (3, [1, 1.5, 1]),
}


@pytest.mark.parametrize("scaling", [*SCALINGS, "animated", "matrix", "moving armature"])
def test_scaled_nodes_place_every_joint_there_and_back(tmp_path, scaling):
    asset = Asset().sway("a")
    if scaling == "animated":
        asset.key("a", 3, "scale", [0, 0.3], [[1, 1, 1], [2, 0.5, 1.0]])
    elif scaling == "moving armature":
        asset.key("a", ARMATURE, "rotation", [0, 0.3], asset.turns(2))
    elif scaling == "matrix":
        asset.nodes[ARMATURE]["scale"][1] *= -1
        matrix = Player(asset.save(tmp_path / "a.glb")).world("a", 0)[ARMATURE]
        asset.nodes[ARMATURE] = {"children": [0], "matrix": matrix.T.ravel().tolist()}
    else:
        asset.nodes[SCALINGS[scaling][0]]["scale"] = SCALINGS[scaling][1]
    take = bx.read(path := asset.save(tmp_path / "a.glb"))
    assert_plays(take, path)
    if scaling in ("mirrored armature", "large thigh", "mirrored thigh", "matrix"):
        assert len(take.names) == 3 + 3 * len(JOINTS)
    bx.Trajectory(take.positions, times=take.times, body=take.body).write(tmp_path / "b.glb")
    assert_plays(take, tmp_path / "b.glb", "b")


@pytest.mark.parametrize("kind", ["i1", "i2", "u1", "u2"])
def test_normalised_rotations(tmp_path, kind):
    turns, most = Asset().turns(3), np.iinfo(kind).max
    whole = np.rint((turns if kind[0] == "i" else abs(turns)) * most).astype(kind)
    whole[0, 0] = np.iinfo(kind).min
    packed = Asset().key("a", 0, "rotation", [0, 1, 2], whole, normalized=True)
    plain = Asset().key("a", 0, "rotation", [0, 1, 2], np.maximum(whole / most, -1))
    assert_plays(bx.read(packed.save(tmp_path / "a.glb")), plain.save(tmp_path / "b.glb"))


@pytest.mark.parametrize("based", [True, False])
def test_sparse_and_strided_accessors(tmp_path, based):
    base, changed = np.arange(12.0).reshape(4, 3) * based, np.array([[7, 8, 9], [1, 5, 2]], "f4")
    asset = Asset().key("a", 0, "translation", range(4), np.c_[base[:, :1], base])
    accessor = asset.json["accessors"][-1]
    asset.json["bufferViews"][-1]["byteStride"] = 16
    indices = {"bufferView": asset.view(np.array([1, 3], "u2")), "componentType": 5123}
    sparse = {"count": 2, "indices": indices, "values": {"bufferView": asset.view(changed)}}
    accessor |= {"type": "VEC3", "byteOffset": 4, "sparse": sparse}
    if not based:
        del accessor["bufferView"], accessor["byteOffset"]
    base[[1, 3]] = changed
    plain = Asset().key("a", 0, "translation", range(4), base).save(tmp_path / "b.glb")
    take = bx.read(asset.save(tmp_path / "a.glb"))
    assert_plays(take, plain)
    take.write(tmp_path / "c.glb")
    assert_plays(bx.read(tmp_path / "c.glb"), plain)


@pytest.mark.parametrize(
    ("times", "rate"),
    [
        (np.arange(1, 49) / 24, 24),
        (np.arange(40_000) / 120, 120),
        (np.arange(300) * 1.001 / 30, 30 / 1.001),
        (np.arange(50) / 37.3, 37.3),
        (np.array([0, 1, 2, 7, 8, 20]) / 25, 25),
        (np.array([0, 7, 31]) / 24, 24),
        ([0, 2], 30),
        ([0, 0.013, 0.5, 1.2345], None),
    ],
)
def test_the_rate_is_found_from_the_keys(tmp_path, times, rate):
    asset = Asset().key("a", 0, "translation", times, np.ones((len(times), 3)))
    take = bx.read(asset.save(tmp_path / "a.glb"))
    assert take.rate == (rate and pytest.approx(rate, rel=1e-6))
    assert_allclose(take.times[take.frames_at(times)], times, atol=5e-5)
    assert np.diff(take.times).max() < 0.051


def test_several_animations_and_characters(tmp_path):
    asset = Asset().sway("walk").sway("rig:run").sway("7").sway("both")
    for node in copy.deepcopy(asset.nodes[:6]):
        children = [child + 9 for child in node.get("children", []) if child < 6]
        asset.nodes.append(node | {"name": f"other {node['name']}", "children": children})
    asset.json["skins"] += [{"joints": [1, 3]}, {"joints": list(range(9, 15))}]
    path = asset.key("both", 12, "rotation", [0, 1], asset.turns(2)).save(tmp_path / "a.glb")
    assert parts(path) == ["walk", "rig_run", "animation7", "both/hips", "both/other hips"]
    takes = list(read_all(path).values())
    for take, name in zip(takes, ["walk", "rig:run", "7", "both", "both"], strict=True):
        assert_plays(take, path, name)
    assert takes[0].body is takes[3].body is not takes[4].body
    with pytest.raises(bx.FileError, match="holds 5 animations"):
        bx.read(path)
    bx.Trajectory(takes[4].positions, 30, body=takes[4].body).write(tmp_path / "b.glb")
    assert_plays(takes[4], tmp_path / "b.glb", "b")


def test_the_mesh_is_skinned_as_the_specification_says(tmp_path):
    asset = Asset().sway("a")
    take = bx.read(path := asset.save(tmp_path / "a.glb"))
    skin, hat = skinned_meshes(take.body)
    world, vertices = Player(path).world("a", take.times[5]), np.c_[asset.vertices, np.ones(9)]
    blend = np.einsum("vk,vkij->vij", asset.weights, (world[:6] @ asset.binds)[asset.bones])
    expected = np.einsum("vij,vj->vi", blend, vertices), vertices @ world[HAT].T
    for mesh, moved in zip((skin, hat), expected, strict=True):
        assert_allclose(posed(mesh, take.body, take.positions[5]), moved[:, :3], atol=1e-6)
    assert (skin.texture, hat.texture, skin.faces.shape) == (PNG, None, (3, 3))


def test_files_beside_it_are_brought_in(tmp_path):
    asset = Asset().sway("a")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/é b.bin").write_bytes(asset.binary)
    (tmp_path / "skin.png").write_bytes(PNG)
    asset.json["images"] = [{"uri": "skin.png"}]
    take = bx.read(asset.save(tmp_path / "a.gltf", "data/%C3%A9%20b.bin"))
    take.write(tmp_path / "b.glb")
    assert_plays(take, tmp_path / "b.glb")
    assert PNG in (tmp_path / "b.glb").read_bytes()


@pytest.mark.parametrize("uri", ["../x", "%2E%2E/x", "..\\x", "{}/x", "file://{}/x", "link"])
def test_nothing_outside_the_folder_is_opened(tmp_path, uri):
    asset, uri = Asset().sway("a"), uri.format(tmp_path)
    (inner := tmp_path / "inner").mkdir()
    (tmp_path / "x").write_bytes(PNG + b"private" + asset.binary)
    (inner / "link").symlink_to(tmp_path / "x")
    with pytest.raises(bx.FileError, match=r"outside the file's folder|is a URL"):
        bx.read(asset.save(inner / "a.gltf", uri))
    asset.json["images"] = [{"uri": uri}]
    with pytest.warns(bx.BrachisWarning, match="stays a link"):
        bx.read(asset.save(inner / "a.gltf")).write(inner / "b.glb")
    assert b"private" not in (inner / "b.glb").read_bytes()


FAULTS = {
    "only version 2": lambda top: top["asset"].update(version="1.0"),
    "meshopt": lambda top: top.update(extensionsUsed=["EXT_meshopt_compression"]),
    "loop": lambda top: top["nodes"][5].update(children=[ARMATURE]),
    "another parent": lambda top: top["nodes"][5].update(children=[1]),
    "nodes[-1]": lambda top: top["skins"][0].update(joints=[-1]),
    "do not fit": lambda top: top["accessors"][5].update(count=99),
    "past the limit": lambda top: top["accessors"][5].update(count=10**12),
    "one value for each key": lambda top: top["accessors"][6].update(count=3),
    "no skeleton": lambda top: top.update(skins=[], animations=[]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_are_named(tmp_path, fault):
    asset = Asset().sway("a")
    FAULTS[fault](asset.json)
    with pytest.raises(bx.FileError, match=re.escape(fault)):
        bx.read(asset.save(tmp_path / "a.glb"))


def test_a_key_in_the_far_future_is_refused_at_once(tmp_path):
    asset = Asset().key("a", 0, "translation", [0, 1e12], np.zeros((2, 3)))
    with pytest.raises(bx.FileError, match="past the limit"):
        bx.read(asset.save(tmp_path / "a.glb"))
