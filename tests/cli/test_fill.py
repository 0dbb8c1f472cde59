import csv
import json

import numpy as np
import pytest

import brachis as bx
from brachis.cli.main import main
from tests.learning.test_gaps import hidden, hinged

NAMES = ["=SUM(A1)", *"bcdefghij"]


def write(path, *places, frames=200):
    path.parent.mkdir(parents=True, exist_ok=True)
    bx.Trajectory(hidden(hinged(200)[:frames], *places).points(), 100, names=NAMES).write(path)


def run(capsys, *arguments):
    code = main(["fill", *map(str, arguments), "--json"])
    return code, json.loads(capsys.readouterr().out)


def test_a_folder_is_filled_past_a_bad_file_and_resumed(tmp_path, capsys):
    trials, output = tmp_path / "trials", tmp_path / "trials" / "filled"
    write(trials / "ann" / "walk.c3d", np.s_[50:70, 0], np.s_[:, 7])
    write(trials / "ann" / "Static01.c3d", frames=5)
    write(trials / "bob" / "walk.TRC", np.s_[:10, 3])
    write(trials / "bob" / "static.trc", frames=5)
    (trials / "ann" / "bad.c3d").write_text("not a trial")
    arguments = (trials, "-o", output, "--static", "static*")
    code, facts = run(capsys, *arguments)
    assert (code, facts["filled"], facts["failed"]) == (2, 4, 1)
    assert np.abs(bx.read(output / "ann" / "walk.c3d").points() - hinged(200)).max() < 0.02
    table = (output / "gaps.csv").read_text()
    rows = list(csv.DictReader(table.splitlines()))
    assert [row["problem"][:6] for row in rows] == ["none", "failed", "gap", "gap", "none", "gap"]
    assert [rows[2][key] for key in ("trial", "marker", "frames", "share missing")] == [
        "ann/walk.c3d",
        "'=SUM(A1)",
        "20",
        "0.1000",
    ]
    assert rows[3]["method"] == "static trial" and float(rows[3]["expected error"]) > 0
    for picture in "gaps.png", "ann/walk.c3d.png":
        assert (output / picture).read_bytes().startswith(b"\x89PNG")

    assert run(capsys, *arguments)[1]["kept"] == 4
    assert (output / "gaps.csv").read_text() == table
    write(trials / "bob" / "walk.TRC", np.s_[:20, 3])
    (output / "ann" / "walk.c3d").unlink()
    assert run(capsys, *arguments)[1]["filled"] == 2
    assert run(capsys, *arguments, "--no-extrapolate")[1]["kept"] == 0


def test_a_folder_is_never_written_over(tmp_path, capsys):
    write(tmp_path / "walk.c3d", np.s_[50:70, 0])
    code, facts = run(capsys, tmp_path, "-o", tmp_path)
    assert code == 2 and "another folder" in facts["error"]


@pytest.mark.parametrize(
    ("flags", "method"), [([], "kept as measured"), (["--repair"], "swapped back")]
)
def test_one_take_with_choices(tmp_path, capsys, flags, method):
    points = hidden(hinged(200), np.s_[20:30, 1], np.s_[60:120, 1], np.s_[20:30, 2]).points()
    points[150:160, [3, 8]] = points[150:160, [8, 3]]
    bx.Trajectory(points, 100, names=NAMES).write(tmp_path / "walk.c3d")
    _, facts = run(capsys, tmp_path / "walk.c3d", "--markers", "b, d,i", "--longest", "0.2", *flags)
    assert facts["filled"] == [{"name": "b", "first": 20, "last": 29}]
    assert facts["missing"] == [{"name": "b", "first": 60, "last": 119}]
    swaps = [(row["name"], row["method"]) for row in facts["table"] if row["problem"] == "swap"]
    assert swaps == [("d", method), ("i", method)]
