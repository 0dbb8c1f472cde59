"""Writing glTF: edits, plans, other formats' skeletons, and clips from other files."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import brachis as bx
from brachis.cli.main import main
from brachis.io.dispatch import read_all
from brachis.matching import matched
from tests.io.gltf_samples import JOINTS, PNG, SKIN, Asset, Player
from tests.io.test_gltf import assert_plays

UNTOUCHED = ("nodes", "scenes", "materials", "textures")


@pytest.fixture
def hero(tmp_path):
    return Asset().sway("a", 40).sway("b", 50).save(tmp_path / "hero.glb")


def assert_has_the_character(path, source):
    new, old = Player(path), Player(source)
    assert [new.json[key] for key in UNTOUCHED] == [old.json[key] for key in UNTOUCHED]
    ours, theirs = (each.json["meshes"][0]["primitives"][0]["attributes"] for each in (new, old))
    for name in theirs:
        assert_array_equal(new.array(ours[name]), old.array(theirs[name]))
    assert PNG in new.binary


@pytest.mark.parametrize("suffix", ["glb", "gltf"])
def test_an_edit_changes_only_what_was_edited(tmp_path, suffix):
    asset = Asset().sway("b")
    asset.key("a", 1, "rotation", [0, 1], asset.turns(6), "CUBICSPLINE")
    asset.key("a", 4, "rotation", [0, 1], asset.turns(2)).key("a", SKIN, "weights", [0.5], [0.7])
    take = bx.read(source := asset.save(tmp_path / "a.glb"), part="a")
    poses = take.positions.copy()
    poses[:, take.names.index("shin_Xrotation")] += 0.3
    (edited := take.with_positions(poses)).write(path := tmp_path / f"edited.{suffix}")
    assert_plays(edited, path)
    assert_has_the_character(path, source)
    new, old = Player(path), Player(source)
    for name, time in ("b", 0.123), ("a", 0.456):
        assert new.played(name, time).keys() == old.played(name, time).keys()
        for target, value in old.played(name, time).items():
            same = np.array_equal(new.played(name, time)[target], value)
            assert same == ((name, target) != ("a", (4, "rotation")))


def test_a_clip_starts_at_zero_with_its_morphs(hero, tmp_path):
    clip = bx.read(hero, part="a")[13:30]
    clip.write(path := tmp_path / "clip.glb")
    assert_plays(clip, path, start=clip.times[0])
    assert Player(path).played("a", 0)[SKIN, "weights"] == pytest.approx(13 / 39)
    assert path.stat().st_size < hero.stat().st_size


def test_an_unknown_extension_keeps_its_indices(tmp_path):
    asset = Asset().sway("a")
    extension = {"ACME_fur": {"lengths": asset.add([1.0, 2, 3])}}
    asset.json |= {"extensionsUsed": ["ACME_fur"], "extensions": extension}
    take = bx.read(asset.save(tmp_path / "a.glb"))
    for written in take[2:], bx.Trajectory(take.positions, 30, body=take.body):
        written.write(tmp_path / "b.glb")
        player = Player(tmp_path / "b.glb")
        assert player.array(player.json["extensions"]["ACME_fur"]["lengths"]).sum() == 6


def test_a_plan_has_the_mesh_through_a_saved_model_and_an_npz(hero, tmp_path):
    first, second = read_all(hero).values()
    bx.learn([first, second]).save(tmp_path / "model.npz")
    model = bx.Model.load(tmp_path / "model.npz")
    plan = bx.plan(first.positions[3], second.positions[20], model=model, duration=0.5).trajectory
    plan.write(tmp_path / "plan.npz")
    bx.read(tmp_path / "plan.npz").write(path := tmp_path / "plan.glb")
    assert Player(path).names == ["plan"]
    assert_plays(plan, path, "plan")
    assert_has_the_character(path, hero)
    plan.write(path := tmp_path / "b.glb", character=hero)
    assert Player(path).names == ["b_2", "a", "b"]
    assert_plays(plan, path, "b_2")
    assert_plays(second, path, "b")


def test_the_commands(hero, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in (
        "learn hero.glb -o model.npz",
        "plan --model model.npz --start hero.glb:a:3 --goal hero.glb:b:20 -o plan.glb",
        "convert hero.glb:b:5-20 -o cut.gltf",
        "convert plan.glb -o plan.bvh",
        "convert plan.bvh -o all.glb --character hero.glb",
    ):
        assert not main(command.split())
    plan = bx.read("plan.glb")
    assert_allclose(plan.points()[-1], Player(hero).points("b", [20 / 30])[0], atol=1e-5)
    assert_allclose(bx.read("plan.bvh").points(), plan.points(), atol=1e-8)
    assert_plays(plan, tmp_path / "all.glb", "all")
    assert_has_the_character(tmp_path / "plan.glb", hero)


def test_bvh_and_amc_become_a_skinned_figure(folder):
    take, path = bx.read(folder / "take.bvh"), folder / "a.glb"
    with pytest.raises(bx.FileError, match="--unit cm"):
        take.write(path)
    take.write(path, unit="cm")
    played = Player(path).points("a", take.times, take.point_names)
    assert_allclose(played, take.points() / 100, atol=1e-6)
    bx.read(folder / "take.amc").write(path)
    bx.read(folder / "take.amc").write(folder / "a.bvh")
    assert_plays(bx.read(folder / "a.bvh"), path)
    assert Player(path).json["meshes"]


def bare_clip(path, size=1.0):
    """As clips are published: no mesh or skin, a namespace, and at rest in some other pose."""
    asset = Asset().sway("a", 40)
    asset.key("a", 4, "translation", [0, 1], np.outer([1, 1.2], asset.nodes[4]["translation"]))
    for node, turn in zip(asset.nodes, asset.turns(6), strict=False):
        node |= {"rotation": turn.tolist(), "name": f"rig:{node['name']}"}
    asset.nodes[6]["scale"] = [0.01 * size] * 3
    asset.nodes[6]["translation"] = [0.3 * size, 0.9 * size, 0]
    del asset.nodes[7]["skin"], asset.json["skins"]
    return asset.save(path)


@pytest.mark.parametrize("size", [1, 2])
def test_a_clip_from_another_file_plays_on_the_character(hero, tmp_path, size):
    path = bare_clip(tmp_path / "clip.glb", size)
    take = bx.read(path, skeleton=hero)
    expected = Player(path).points("a", take.times, [f"rig:{name}" for name in JOINTS]) / size
    assert_allclose(take.points(), expected, atol=1e-5)
    take.write(out := tmp_path / "out.glb")
    assert_has_the_character(out, hero)
    turned = [Player(f).world(n, 0.5)[:6, :3, :3] for f, n in ((out, "out"), (path, "a"))]
    assert_allclose(turned[0] * size, turned[1], atol=1e-7)
    own, other = matched([bx.read(hero, part="a"), bx.read(path)])
    assert own.body is other.body
    assert_allclose(other.points(), expected, atol=1e-5)
    assert_plays(own, hero)


def test_ends_from_another_file_are_put_in_the_models_rest_pose(hero, tmp_path):
    clip, model = bx.read(bare_clip(tmp_path / "c.glb")), bx.learn(read_all(hero).values())
    plan = bx.plan(clip[:1], bx.read(hero, part="b")[20:], model=model, duration=0.5).trajectory
    assert_allclose(plan.points()[0], clip.points()[0], atol=1e-5)
    assert plan.body.asset == model.body.asset


def test_a_library_may_hold_poses_and_other_rests(hero, tmp_path):
    take, clip = bx.read(hero, part="a"), bare_clip(tmp_path / "c.glb")
    with pytest.warns(bx.BrachisWarning, match="recording 2 had to be converted"):
        model = bx.learn([take[:1], take, bx.read(clip)])
    assert_allclose(bx.read(clip, body=model.body).points(), bx.read(clip).points(), atol=1e-5)


def test_ends_from_a_file_without_the_mesh_leave_the_plan_the_models(hero, tmp_path):
    asset = Asset().sway("a", 40)
    del asset.json["meshes"], asset.nodes[7]["mesh"], asset.nodes[7]["skin"], asset.nodes[8]["mesh"]
    asset.nodes[2]["children"] = []
    clip, model = bx.read(asset.save(tmp_path / "c.glb")), bx.learn(read_all(hero).values())
    assert clip.names == model.names
    plan = bx.plan(clip[:3], clip[20:], model=model, duration=0.5).trajectory
    assert plan.body.asset == model.body.asset


def test_one_rest_pose_with_other_bone_axes(hero, tmp_path):
    asset, spin = Asset(), Rotation.from_rotvec([1, 0.5, 0])
    thigh, shin = asset.nodes[3:5]
    thigh["rotation"] = (Rotation.from_quat(thigh["rotation"]) * spin).as_quat().tolist()
    shin["rotation"] = (spin.inv() * Rotation.from_quat(shin["rotation"])).as_quat().tolist()
    shin["translation"] = spin.inv().apply(shin["translation"]).tolist()
    take = bx.read(hero, part="a")
    take.write(tmp_path / "a.glb", character=asset.save(tmp_path / "other.glb"))
    assert_plays(take, tmp_path / "a.glb")


def test_another_rig_is_refused(hero, folder):
    with pytest.raises(bx.FileError, match="matched by name"):
        bx.read(folder / "take.amc").write(folder / "a.glb", character=hero)
    with pytest.raises(bx.FileError, match="different rigs"):
        bx.read(hero, part="a", skeleton=Asset(1).save(folder / "other.glb"))
