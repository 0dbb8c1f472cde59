import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import brachis as bx
from brachis.curve import Curve
from tests.io.gltf_samples import Asset
from tests.io.samples import walk

TOLERANCES = {"c3d": 1e-6, "trc": 1e-12, "mot": 0, "sto": 0, "csv": 0, "tsv": 0, "npz": 0}


@pytest.mark.parametrize("suffix", TOLERANCES)
def test_random_markers(tmp_path, suffix):
    random = np.random.default_rng(0)
    for seed in range(25):
        frames, markers = random.integers(1, 9, 2)
        take = walk(seed, frames, markers, random.choice([29.97, 60, 81.25, 2000]))
        take.write(tmp_path / f"a.{suffix}")
        back = bx.read(tmp_path / f"a.{suffix}")
        assert back.point_names == take.point_names
        assert_allclose(back.positions, take.positions, rtol=0, atol=TOLERANCES[suffix])
        assert_allclose(back.times, take.times, atol=1e-9)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "mot", "json", "mcap", "npz"])
def test_random_vectors_at_uneven_times(tmp_path, suffix):
    random = np.random.default_rng(1)
    pool = ["index", "frame", "t", "1", "2", "nan", "a b", "Ω", "x;y", "joint_1", "step", "time"]
    for _ in range(60):
        frames, size = random.integers(1, 6, 2)
        poses = random.normal(size=(frames, size)) * 10.0 ** random.integers(-20, 20, size)
        times = np.cumsum([0, *random.uniform(0.001, 1, frames - 1)])
        take = bx.Trajectory(poses, times=times, names=random.permutation(pool)[:size].tolist())
        take.write(tmp_path / f"a.{suffix}")
        back = bx.read(tmp_path / f"a.{suffix}")
        assert back.names == take.names
        assert_array_equal(back.positions, poses)
        assert_allclose(back.times, times, atol=1e-9)


@pytest.mark.parametrize("source", ["take.amc", "take.bvh"])
def test_random_skeleton_poses(folder, source):
    body, random = bx.read(folder / source).body, np.random.default_rng(2)
    for _ in range(10):
        poses = random.uniform(-7, 7, (random.integers(2, 9), len(body.names)))
        take = bx.Trajectory(poses, random.uniform(1, 500), body=body)
        take.write(folder / source)
        back = bx.read(folder / source)
        assert_allclose(back.positions, poses, atol=1e-10)
        assert_allclose(back.times, take.times, rtol=1e-9)


@pytest.mark.parametrize("suffix", ["glb", "gltf"])
def test_random_poses_of_random_characters(tmp_path, suffix):
    for seed in range(10):
        asset, path = Asset(seed), tmp_path / f"a.{suffix}"
        body, random = bx.read(asset.save(path)).body, asset.random
        poses = random.uniform(-7, 7, (random.integers(2, 9), len(body.names)))
        (take := bx.Trajectory(poses, random.uniform(10, 500), body=body)).write(path)
        back = bx.read(path)
        assert back.names == take.names
        assert_allclose(
            body.tree.frames(back.positions)[:, body.point_links],
            body.tree.frames(poses)[:, body.point_links],
            atol=1e-5,
        )
        assert_allclose(back.times, take.times, atol=5e-5)


@pytest.mark.parametrize("suffix", ["bvh", "c3d", "trc"])
def test_fixed_rate_formats_resample_an_uneven_plan(folder, suffix):
    take = bx.read(folder / "take.bvh")
    curve = Curve(np.array([0, 1.3]), take.positions[1:], np.zeros((2, 15)))
    times = np.linspace(0, 1, 12) ** 2 * 1.3
    plan = bx.Trajectory(curve.at(times), times=times, body=take.body, curve=curve)
    plan.write(folder / f"plan.{suffix}", unit=None if suffix == "bvh" else "m")
    back = bx.read(folder / f"plan.{suffix}")
    assert back.duration == pytest.approx(1.3)
    assert_allclose(back.points(), take.body.points(plan.at(back.times)), atol=1e-4)


def test_a_chosen_rate_ends_on_the_last_pose(tmp_path):
    bx.Trajectory([[0], [25]], times=[0, 0.25]).write(tmp_path / "a.csv", rate=10)
    assert_allclose(bx.read(tmp_path / "a.csv").positions.ravel(), [0, 10, 20, 25])


@pytest.mark.parametrize("suffix", ["bvh", "amc", "glb", "json", "mcap", "xyz"])
def test_a_refused_write_leaves_the_old_file(folder, suffix):
    take = bx.read(folder / "take.amc")
    take.positions[1, 2] = np.nan
    (path := folder / f"old.{suffix}").write_text("old")
    before = set(folder.iterdir())
    with pytest.raises(bx.FileError, match=r"'root_tz' has one in frame 1|extension must be"):
        take.write(path)
    assert (path.read_text(), set(folder.iterdir())) == ("old", before)
