import ezc3d
import numpy as np
import pytest

import brachis as bx
from brachis.io.mocap import c3d_fills
from tests.learning.test_gaps import hidden, hinged

STRIKES, OFFS = [0.5, 1.6, 2.75, 3.9], [1.1, 3.4]


@pytest.fixture
def trial(tmp_path):
    """Written by ezc3d, which gives every sample a residual of zero."""
    file, points = ezc3d.c3d(), hinged(400)
    points[100:130, 1] = points[300:310, 1] = points[50:60, 9] = np.nan
    file["parameters"]["POINT"]["RATE"]["value"] = [100]
    file["parameters"]["POINT"]["UNITS"]["value"] = ["mm"]
    file["parameters"]["POINT"]["LABELS"]["value"] = [*"abcdefghi", "Model"]
    file.add_parameter("POINT", "MODELED_MARKERS", ["Model"])
    file["parameters"]["ANALOG"]["RATE"]["value"] = [500]
    file["parameters"]["ANALOG"]["LABELS"]["value"] = ["Fz", "EMG"]
    file["data"]["points"] = np.vstack([1000 * points.T, np.ones((1, 10, 400))])
    file["data"]["analogs"] = np.random.default_rng(0).normal(size=(1, 2, 2000))
    for label, times in ("Foot Strike", STRIKES), ("Foot Off", OFFS):
        for time in times[::-1]:
            file.add_event([0, time], context="Left", label=label)
    file.write(str(tmp_path / "trial.c3d"))
    return tmp_path / "trial.c3d"


def assert_the_rest_is_unchanged(first, second):
    before, after = (ezc3d.c3d(str(path)) for path in (first, second))
    assert np.array_equal(before["data"]["analogs"], after["data"]["analogs"])
    for group in {"EVENT", "FORCE_PLATFORM"} & set(before["parameters"]):
        for key in set(before["parameters"][group]) - {"__METADATA__"}:
            values = (file["parameters"][group][key]["value"] for file in (before, after))
            assert np.array_equal(*values), key


@pytest.mark.parametrize(("part", "rate"), [(None, 100), ("analog", 500)])
def test_events_cut_any_part_into_strides(trial, part, rate):
    take = bx.read(trial, part=part)
    assert take.events["Left Foot Strike"] == pytest.approx(STRIKES)
    strides = take.strides("left foot strike")
    assert [len(each) - 1 for each in strides] == pytest.approx(rate * np.diff(STRIKES))
    assert strides[0].events["Left Foot Off"] == pytest.approx([1.1])
    stances = take.strides("Left Foot Strike", "Left Foot Off")  # the second has no foot off
    assert np.array([each.times[[0, -1]] for each in stances]) == pytest.approx(
        np.array([[0.5, 1.1], [2.75, 3.4]])
    )
    with pytest.raises(bx.InputError, match="Left Foot Strike"):
        take.strides("Heel Strike")


def test_edited_events_are_written(tmp_path):
    take = bx.Trajectory(hinged(200), rate=2)
    take.events = {"Right Foot Off": np.array([3.0, 75.5]), "Go": np.array([1.0])}
    take.write(tmp_path / "take.c3d")
    group = ezc3d.c3d(str(tmp_path / "take.c3d"))["parameters"]["EVENT"]
    assert group["TIMES"]["value"].tolist() == [[0, 0, 1], [1, 3, 15.5]]
    assert group["CONTEXTS"]["value"] == ["General", "Right", "Right"]
    again = bx.read(tmp_path / "take.c3d")
    assert again.events["Right Foot Off"].tolist() == [3, 75.5]
    again.events.clear()
    again.write(tmp_path / "take.c3d")
    assert not bx.read(tmp_path / "take.c3d").events


@pytest.mark.parametrize("suffix", [".c3d", ".npz"])
@pytest.mark.parametrize("frames", [np.s_[:], np.s_[110:350]])
def test_what_was_filled_is_known_when_read_back(trial, suffix, frames):
    take, path = bx.read(trial), trial.with_name(f"filled{suffix}")
    assert take.filled is None
    filled = bx.fill_gaps(take)
    assert filled.filled.sum() == 3 * 40  # not the modelled marker
    filled[frames].write(path)
    again = bx.read(path)
    assert np.array_equal(again.filled, filled.filled[frames])
    assert np.array_equal(again.uncertainty > 0, filled.uncertainty[frames] > 0)
    assert np.nanmax(again.uncertainty) == pytest.approx(np.nanmax(filled.uncertainty[frames]))
    assert again.events["Left Foot Off"] == pytest.approx(OFFS)
    if suffix == ".c3d" and len(again) == len(take):
        assert_the_rest_is_unchanged(trial, path)


def test_many_filled_gaps_are_listed_or_joined(tmp_path):
    for frames in 200, 2000:
        marked = np.zeros((frames, 10, 3), bool)
        marked[::2] = True
        take = hidden(hinged(frames))
        take = take.with_positions(take.positions, marked)
        if marked[..., 0].sum() > c3d_fills.MOST_GAPS:
            with pytest.warns(bx.BrachisWarning, match="room to list"):
                take.write(tmp_path / "take.c3d")
            assert bx.read(tmp_path / "take.c3d").filled[take.filled].all()
        else:
            take.write(tmp_path / "take.c3d")
            assert np.array_equal(bx.read(tmp_path / "take.c3d").filled, take.filled)
        assert ezc3d.c3d(str(tmp_path / "take.c3d"))["data"]["points"].shape[2] == frames


def test_a_real_trial_keeps_its_force_plates_and_header_events(data, tmp_path):
    source = data / "formats" / "c3d" / "sample01_Eb015pr.c3d"
    bx.fill_gaps(bx.read(source), repair=True).write(tmp_path / "filled.c3d")
    assert_the_rest_is_unchanged(source, tmp_path / "filled.c3d")
    events = {name: times[0] for name, times in bx.read(tmp_path / "filled.c3d").events.items()}
    assert events == pytest.approx({"RIC": 2.72, "RHS": 5.4, "RTO": 7.32})
