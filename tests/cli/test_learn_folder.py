"""`brachis learn` on folders, and on strides."""

import json

import numpy as np

import brachis as bx
from brachis.cli.main import main
from tests.learning.performer import raising, with_markers


def learned(capsys, *arguments):
    assert not main(["learn", *map(str, arguments), "--json"])
    return json.loads(capsys.readouterr().out)


def test_a_folder_gives_its_clips_at_any_depth_and_nothing_else(tmp_path, capsys):
    (tmp_path / "arms" / ".old").mkdir(parents=True)
    for name, height in ("a", 2.2), ("arms/b", 2.4), ("arms/C", 2.6), ("arms/.old/d", 1.0):
        raising(height).write(tmp_path / f"{name}.bvh")
    (tmp_path / "notes.txt").write_text("Shot on Monday.")
    (tmp_path / "a.json").write_text('{"style": 1}')
    for _ in range(2):  # the second time, the model lies among them
        assert learned(capsys, tmp_path, "-o", tmp_path / "model.npz")["recordings"] == 3


def test_a_folder_without_recordings_is_named(tmp_path, capsys):
    assert main(["learn", str(tmp_path), "-o", str(tmp_path / "model.npz")])
    assert "no recordings in" in capsys.readouterr().err


def test_strides_are_cut_at_an_event(tmp_path, capsys):
    trial, output = with_markers(raising(seconds=4, cycles=4)), tmp_path / "model.npz"
    trial[:10].write(tmp_path / "static.c3d")
    trial.events["Arms Down"] = np.arange(5.0)
    trial.write(file := tmp_path / "trial.c3d")
    assert learned(capsys, tmp_path, "--strides", "arms down", "-o", output)["recordings"] == 4
    assert len(bx.Model.load(output).known.library.runs) == 4
    assert main(["learn", str(file), "--strides", "Heel Strike", "-o", str(output)])
    assert "Arms Down" in capsys.readouterr().err
