import io
import tracemalloc
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import brachis as bx
from brachis.archive import write_archive
from brachis.curve import Curve
from brachis.io.dispatch import read_all


def test_a_retimed_plan_comes_back_exactly(tmp_path):
    random, robot = np.random.default_rng(0), bx.Robot.planar_chain(3)
    clock = Curve(np.array([0, 2.0]), np.array([[0], [3.0]]), np.zeros((2, 1)))
    curve = Curve(np.arange(4.0), random.normal(size=(4, 3)), random.normal(size=(4, 3)), clock)
    times = np.array([0, 0.3, 1.1, 2])
    plan = bx.Trajectory(curve.at(times), times=times, body=robot, curve=curve)
    plan.write(tmp_path / "plan.npz")
    back, fine = bx.read(tmp_path / "plan.npz"), np.linspace(0, 2, 41)
    for derivative in range(3):
        assert_array_equal(back.at(fine, derivative), plan.at(fine, derivative))
    assert_array_equal(back.points(), plan.points())
    with np.load(tmp_path / "plan.npz") as arrays:
        assert tuple(arrays["names"]) == robot.names
        assert_array_equal(arrays["times"], times)
        assert_array_equal(arrays["positions"], plan.positions)


def test_the_filled_mask_is_kept(tmp_path):
    take = bx.Trajectory(np.ones((3, 3)))
    take.with_positions(take.positions, np.eye(3)).write(tmp_path / "a.npz")
    assert_array_equal(bx.read(tmp_path / "a.npz").filled, np.eye(3, dtype=bool))


def test_other_peoples_arrays(tmp_path):
    np.savez_compressed(tmp_path / "many.npz", a=np.ones((4, 2, 3)), b=np.ones((5, 7)), fps=50)
    with pytest.raises(bx.FileError, match=r"2 arrays.*a, b"):
        bx.read(tmp_path / "many.npz")
    take = bx.read(tmp_path / "many.npz", part="a")
    assert (take.rate, take.points().shape) == (50, (4, 2, 3))
    np.savez(tmp_path / "log.npz", q=np.ones((2, 2)), t=[1, 3], joint_names=["hip", "knee"])
    take = bx.read(tmp_path / "log.npz")
    assert (take.names, take.times.tolist()) == (("hip", "knee"), [1, 3])
    np.save(tmp_path / "stack.npy", np.arange(70).reshape(2, 5, 7))
    _, second = read_all(tmp_path / "stack.npy", rate=10).values()
    assert second.positions[0, 0] == 35
    assert_allclose(second.duration, 0.4)


def test_a_header_that_claims_gigabytes_allocates_nothing(tmp_path):
    (tmp_path / "a.npy").write_bytes(b"\x93NUMPY\x02\x00\xff\xff\xff\x7f{}")
    tracemalloc.start()
    with pytest.raises(bx.FileError, match="damaged"):
        bx.read(tmp_path / "a.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


def test_pickles_lies_and_later_versions_are_refused(tmp_path):
    np.save(tmp_path / "pickle.npy", np.array([{}]), allow_pickle=True)
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "lie.npz", "w") as file:
        file.writestr("positions.npy", header.getvalue())
    write_archive(tmp_path / "later.npz", "trajectory", 99, {})
    write_archive(tmp_path / "model.npz", "model", 1, {})
    for name, message in {
        "pickle.npy": "pickled",
        "lie.npz": "claims the shape",
        "later.npz": "version 99",
        "model.npz": "holds 'brachis model'",
    }.items():
        with pytest.raises(bx.FileError, match=message):
            bx.read(tmp_path / name)


def test_stamps_become_seconds_and_rival_clocks_are_refused(tmp_path):
    stamps = 17 * 10**17 + np.arange(3) * 5 * 10**8
    np.savez(tmp_path / "a.npz", q=np.ones((3, 2)), timestamps=stamps)
    assert bx.read(tmp_path / "a.npz").duration == 1
    np.savez(tmp_path / "a.npz", q=np.ones((3, 2)), fps=30, rate=60)
    with pytest.raises(bx.FileError, match="'fps' and 'rate' disagree"):
        bx.read(tmp_path / "a.npz")
