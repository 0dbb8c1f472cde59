"""`evaluate`, and the commands `learn` and `evaluate`."""

import json

import numpy as np
import pytest

import brachis as bx
from brachis.cli.main import main
from brachis.cli.takes import read_frame, read_takes

PHASE = np.linspace(0, 1, 41)


def arch(height, length=2.0):
    return np.column_stack([length * PHASE, height * np.sin(np.pi * PHASE)])


def test_the_straight_line_has_its_closed_form_error_and_the_model_far_less():
    heights = np.linspace(1, 1.1, 6)
    result = bx.evaluate([arch(height, 2 * height) for height in heights], steps=41)
    assert np.allclose(result.over_time["Straight line"], np.outer(heights, np.sin(np.pi * PHASE)))
    assert result.means["Straight line"] == pytest.approx(1.05 * np.sqrt(20 / 41))
    assert result.means["brachis"] < 0.03
    assert "0 of 6" in str(result)


def test_a_fold_is_never_learned_from():
    clips = [arch(side * height) for side in (1, -1) for height in (1, 1.01, 1.02)]
    errors = bx.evaluate(clips, folds=list("aaabbb"), steps=41).errors
    assert all(each.min() > 0.65 for each in errors.values())


@pytest.mark.parametrize(
    ("count", "folds", "message"),
    [
        (1, None, "two clips"),
        (3, 4, "from 2 to 3"),
        (3, [0, 0, 0], "two folds"),
        (3, [0, 1], "2 entries"),
    ],
)
def test_impossible_folds_are_refused(count, folds, message):
    with pytest.raises(bx.InputError, match=message):
        bx.evaluate([arch(1)] * count, folds)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Two takes of three arches each."""
    monkeypatch.chdir(tmp_path)
    for name, height in ("first", 1.0), ("second", 1.1):
        arches = np.concatenate([arch(height + 0.01 * k) for k in range(3)])
        bx.Trajectory(arches, rate=40).write(f"{name}.npz")
    return tmp_path


def listing(separator=","):
    rows = [
        (take, 41 * k, 41 * k + 40, k) for take in ("first", "second", "other") for k in range(3)
    ]
    return [separator.join(map(str, row)) for row in [("take", "first", "last", "fold"), *rows]]


def run(capsys, command):
    code = main([*command.split(), "--json"])
    return code, json.loads(capsys.readouterr().out)


def test_frames_count_from_zero_and_include_the_last(folder):
    (clip,) = read_takes("first.npz:41-81").values()
    assert np.array_equal(clip.positions, arch(1.01))
    assert read_frame("first.npz:-1")[1] == 122
    for text, message in ("first.npz:123", "frames 0 to 122"), ("first.npz", "several poses"):
        with pytest.raises(bx.InputError, match=message):
            read_frame(text)


def test_learn_saves_a_model_of_the_ranges_named(folder, capsys):
    code, facts = run(capsys, "learn first.npz:0-40 second.npz:41-81 -o model.npz --components 1")
    assert (code, facts["frames"], facts["components"]) == (0, 82, 1)
    plan = bx.plan([0, 0], [2, 0], model=bx.Model.load("model.npz")).trajectory
    assert plan.positions[:, 1].max() == pytest.approx(1.05, abs=0.06)


@pytest.mark.parametrize(
    "lines",
    [
        listing(),
        listing(";"),
        listing("\t"),
        ["\ufeffMy clips", "", *map(str.upper, listing(", ")), ",,,"],
    ],
)
def test_evaluate_cuts_clips_by_a_list_however_it_was_saved(folder, capsys, lines):
    (folder / "clips.csv").write_text("\r\n".join(lines))
    code, facts = run(capsys, "evaluate first.npz second.npz --clips clips.csv")
    heights = np.array([1, 1.01, 1.02, 1.1, 1.11, 1.12])
    assert code == 0
    assert np.allclose(facts["errors"]["Straight line"], 0.7 * heights, rtol=2e-3)


def test_evaluate_draws_the_errors(folder, capsys):
    assert run(capsys, "evaluate first.npz:0-40 second.npz:0-40 --folds take -o errors.png")[0] == 0
    assert (folder / "errors.png").read_bytes()[1:4] == b"PNG"


@pytest.mark.parametrize(
    ("command", "rows", "message"),
    [
        ("learn first.npz -o first.npz", "", "is an input"),
        ("learn first.npz:9-3 -o m.npz", "", "before it begins"),
        ("learn first.npz --clips c.csv -o m.npz", "take,from,to\nfirst,0,9", "needs a header"),
        ("learn first.npz --clips c.csv -o m.npz", "take,first,last\nfirst,0,x", "Line 2 has 'x'"),
        ("learn first.npz --clips c.csv -o m.npz", "take,first,last\nfirst,0,900", "Line 2 asks"),
        ("evaluate second.npz --clips c.csv", "take,first,last\nfirst,0,9", "no clip of second"),
        ("evaluate first.npz second.npz --folds action", "", "no column named 'action'"),
    ],
)
def test_commands_name_what_is_wrong(folder, capsys, command, rows, message):
    (folder / "c.csv").write_text(rows)
    code, facts = run(capsys, command)
    assert code == 2
    assert message in facts["error"]
