import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import brachis as bx
from brachis.cli.main import main
from tests.io.samples import ASF, TRC


def run(capsys, *arguments):
    code = main([str(argument) for argument in arguments])
    printed = capsys.readouterr()
    return code, printed.out + printed.err


def test_info_gives_rate_length_units_names_and_gaps(folder, capsys):
    code, text = run(capsys, "info", folder / "take.trc")
    assert code == 0
    for fact in "60 Hz", "3 frames", "cm in the file", "L ASIS, Heel", "1 frame in 1 gap":
        assert fact in text
    facts = json.loads(run(capsys, "info", folder / "take.trc", "--json")[1])
    assert facts["gaps"]["Heel"] == {"count": 1, "frames": 1, "longest": 1}


def test_info_lists_the_takes_of_an_archive(folder, capsys):
    np.savez(folder / "many.npz", walk=np.ones((4, 2, 3)), run=np.ones((5, 7)))
    assert "walk  4 frames of 2 markers" in run(capsys, "info", folder / "many.npz")[1]


def test_convert_says_what_it_left_out(folder, capsys):
    code, text = run(capsys, "convert", folder / "vicon.csv", "-o", folder / "out.c3d")
    assert code == 0
    assert "other sections" in text
    assert_allclose(
        bx.read(folder / "out.c3d").points(), bx.read(folder / "vicon.csv").points(), 1e-6
    )


def test_convert_writes_points_at_a_new_rate(folder, capsys):
    run(capsys, "convert", folder / "take.bvh", folder / "out.csv", "--points", "--resample", 60)
    assert_allclose(
        bx.read(folder / "out.csv").points()[::2], bx.read(folder / "take.bvh").points()
    )


def test_inputs_are_never_overwritten(folder, capsys):
    assert run(capsys, "convert", folder / "take.trc", "-o", folder / "take.trc")[0] == 2
    assert run(capsys, "info", folder / "take.amc", "-o", folder / "take.asf")[0] == 2
    assert ((folder / "take.trc").read_text(), (folder / "take.asf").read_text()) == (TRC, ASF)


def test_a_clip_can_be_named(folder, capsys):
    assert run(capsys, "convert", f"{folder}/take.trc:1-2", "-o", folder / "clip.trc")[0] == 0
    assert_allclose(
        bx.read(folder / "clip.trc").points(), bx.read(folder / "take.trc").points()[1:]
    )
    assert run(capsys, "convert", f"{folder}/take.trc:1-2", "-o", folder / "take.trc")[0] == 2
    facts = json.loads(
        run(capsys, "info", f"{folder}/take.trc:0-1", folder / "log.csv", "--json")[1]
    )
    assert [one["frames"] for one in facts["files"]] == [2, 3]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("info take.trc -o take.mot", "extension is .json"),
        ("convert take.trc -o out", "needs an extension"),
        ("convert log.csv -o .", "It is a folder"),
        ("convert take.trc -o no/out.c3d", "there is no folder no"),
        ("convert take.trc -o out.c3d --rate 30", "--resample 30"),
        ("convert take.trc:0:2 -o out.c3d", "FILE:10-80"),
        ("convert take.trc -o " + "long" * 99 + ".c3d", "too long"),
        ("plan --start 0 --goal 1 --format csv", "-o plan.csv"),
        ("plan --start 0 --goal 1 --group arm", "--robot"),
    ],
)
def test_a_slip_is_named_and_changes_no_file(folder, capsys, monkeypatch, line, message):
    monkeypatch.chdir(folder)
    before = {file: file.read_bytes() for file in folder.iterdir()}
    code, text = run(capsys, *line.split())
    assert code == 2
    assert message in text
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
