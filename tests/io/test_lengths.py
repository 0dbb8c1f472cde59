"""Lengths in no stated unit never reach a C3D or TRC as metres."""

import pytest
from numpy.testing import assert_allclose

import brachis as bx
from brachis.bodies.joints import Joint
from brachis.cli.main import main
from brachis.io import summary

MILLIMETRES = "time,toe_x,toe_y,toe_z,note\n0,100,1200,0,a\n1,110,1210,,b\n"


@pytest.mark.parametrize("suffix", ["c3d", "trc"])
def test_a_bvh_needs_its_unit(folder, suffix):
    take, output = bx.read(folder / "take.bvh"), folder / f"out.{suffix}"
    for motion in take, take.as_markers()[:3], bx.Trajectory(take.positions, 30, body=take.body):
        with pytest.raises(bx.FileError, match="--unit cm"):
            motion.write(output)
        motion.write(output, unit="cm")
        assert_allclose(bx.read(output).points(), take.points() / 100, atol=1e-7)


def test_markers_may_be_given_a_unit(folder, read_text):
    with pytest.raises(bx.FileError, match="over 50 m away"):
        read_text("a.csv", MILLIMETRES).write(folder / "out.trc")
    take = read_text("a.csv", MILLIMETRES, unit="mm")
    assert_allclose(take.positions[0], [0.1, 1.2, 0])
    take.positions[1, 2] = 0.005
    take.write(folder / "out.csv")
    assert (folder / "out.csv").read_text() == MILLIMETRES.replace(",,", ",5,")


def test_convert_takes_a_unit_only_where_it_has_an_effect(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    (folder / "a.csv").write_text(MILLIMETRES)
    for name, first in ("a.csv", [0.1, 1.2, 0]), ("take.bvh", [0, 0, 0, 0.008, 0.002, 0]):
        assert main(["convert", name, "-o", "out.trc", "--unit", "mm"]) == 0
        assert_allclose(bx.read("out.trc").positions[0, : len(first)], first, atol=1e-12)
    for line, message in [
        ("take.trc -o out.c3d --unit mm", "would do nothing"),
        ("take.bvh -o out.bvh --unit mm", "only for writing a BVH as"),
        ("take.bvh -o out.c3d --points", "--unit cm"),
        ("take.bvh -o out.c3d --unit cubit", "must be one of"),
        ("log.csv -o out.csv --unit mm", "holds none"),
    ]:
        assert main(["convert", *line.split()]) == 2
        assert message in capsys.readouterr().err


def test_an_npz_keeps_whether_lengths_have_a_unit(folder):
    take = bx.read(folder / "take.bvh")
    for motion in take, take.as_markers():
        motion.write(folder / "kept.npz")
        with pytest.raises(bx.FileError, match="--unit cm"):
            bx.read(folder / "kept.npz").write(folder / "out.trc")
    assert summary.facts(bx.read(folder / "kept.npz"))["body"] == "markers"
    made = bx.Skeleton([Joint("hip", -1, ["Xposition"]), Joint("knee", 0, offset=(0, 0, -0.4))])
    bx.Trajectory([[1], [2]], 30, body=made).write(folder / "kept.npz")
    bx.read(folder / "kept.npz").write(folder / "out.trc")
    assert_allclose(bx.read(folder / "out.trc").points()[1], [[2, 0, 0], [2, 0, -0.4]])


def test_plan_takes_the_unit_of_a_bvh(folder, monkeypatch):
    monkeypatch.chdir(folder)
    line = ["plan", "--start", "take.bvh:0", "--goal", "take.bvh:1", "-o", "plan.c3d"]
    assert main(line) == 2
    assert main([*line, "--unit", "cm"]) == 0
    ends = bx.read("plan.c3d").points()[[0, -1]]
    assert_allclose(ends, bx.read("take.bvh").points()[:2] / 100, atol=1e-6)


def test_millimetres_do_not_become_metres_by_way_of_a_plan_or_an_npz(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    (folder / "a.csv").write_text(MILLIMETRES.replace(",,", ",5,"))
    bx.read("a.csv").write("a.npz")
    for line in "plan --start a.csv:0 --goal a.csv:1 -o b.trc", "convert a.npz -o b.trc":
        assert main(line.split()) == 2
        assert "--unit mm" in capsys.readouterr().err
        assert main([*line.split(), "--unit", "mm"]) == 0
        assert_allclose(bx.read("b.trc").positions[-1], [0.11, 1.21, 0.005])
        assert main([*line.split(), "--unit", "m"]) == 0
        assert_allclose(bx.read("b.trc").positions[-1], [110, 1210, 5])
