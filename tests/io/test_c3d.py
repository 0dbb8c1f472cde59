import struct
from dataclasses import replace

import c3d
import ezc3d
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import brachis as bx
from brachis.io.mocap import c3d_file
from brachis.io.mocap.c3d_parameters import FLOAT, WORD
from tests.io.samples import walk

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def theirs(path):
    file = ezc3d.c3d(str(path))
    return file, file["data"]["points"][:3].T


def values(file, key):
    group, name = key.split(":")
    return np.asarray(file["parameters"][group][name]["value"]).tolist()


@pytest.fixture
def trial(tmp_path):
    """A file with all that a gait laboratory's has, written by another library."""
    file, random = ezc3d.c3d(), np.random.default_rng(0)
    point, analog = file["parameters"]["POINT"], file["parameters"]["ANALOG"]
    point["RATE"]["value"], point["UNITS"]["value"] = [100], ["mm"]
    point["LABELS"]["value"] = ["LASI", "LKneeAngles", "RASI", "LASI"]
    analog["RATE"]["value"], analog["LABELS"]["value"] = [400], ["Fz", "EMG"]
    file.add_parameter("POINT", "ANGLES", ["LKneeAngles"])
    file.add_parameter("SUBJECTS", "NAMES", ["Ann"])
    file.add_event([0, 0.55], "Left", "Foot Strike")
    file["header"]["points"]["first_frame"] = 49
    points = np.ones((4, 4, 20))
    points[:3] = random.normal(size=(3, 4, 20)) * 500
    points[:3, 2, 5:8] = np.nan
    file["data"]["points"], file["data"]["analogs"] = points, random.normal(size=(1, 2, 80))
    file.write(str(tmp_path / "trial.c3d"))
    return tmp_path / "trial.c3d"


def test_parameters_keep_their_letter_case(trial):
    trial.write_bytes(
        trial.read_bytes().replace(b"SUBJECTS", b"Subjects").replace(b"NAMES", b"Names")
    )
    take = bx.read(trial)
    take.write(trial)
    assert take.source.extras["subject"] == "Ann"
    assert values(theirs(trial)[0], "Subjects:Names") == ["Ann"]


def test_markers_leave_out_angles(trial):
    take = bx.read(trial)
    assert take.point_names == ("LASI", "RASI", "LASI_2")
    assert take.times[0] == 0.49
    assert_allclose(take.points(), theirs(trial)[1][:, [0, 2, 3]] / 1000)


def test_an_edited_clip_loses_nothing(trial, tmp_path):
    take = bx.read(trial)
    gaps = np.isnan(take.positions)
    gaps[7] = False
    take.with_positions(np.where(gaps, 0.25, take.positions), gaps)[2:12].write(tmp_path / "o.c3d")
    (before, points), (after, written) = theirs(trial), theirs(tmp_path / "o.c3d")
    points[5:7, 2] = 250
    assert_allclose(written, points[2:12])
    assert_array_equal(after["data"]["analogs"], before["data"]["analogs"][..., 8:48])
    assert after["header"]["points"]["first_frame"] == 51
    for key in "POINT:LABELS", "POINT:UNITS", "POINT:ANGLES", "SUBJECTS:NAMES", "EVENT:TIMES":
        assert values(after, key) == values(before, key)


def test_every_other_frame_keeps_every_analog_sample(trial, tmp_path):
    bx.read(trial)[::2].write(tmp_path / "o.c3d")
    after = theirs(tmp_path / "o.c3d")[0]
    assert values(after, "POINT:RATE") == [50]
    assert_array_equal(after["data"]["analogs"], theirs(trial)[0]["data"]["analogs"])


def test_more_than_255_points_both_ways(tmp_path):
    take = walk(0, markers=600)
    take.write(tmp_path / "ours.c3d")
    file, points = theirs(tmp_path / "ours.c3d")
    assert_allclose(points / 1000, take.points(), atol=1e-6)
    assert values(file, "POINT:LABELS3")[-1] == "M 599"
    file.write(str(tmp_path / "theirs.c3d"))
    assert bx.read(tmp_path / "theirs.c3d").point_names == take.point_names


@pytest.mark.parametrize(("frames", "start"), [(70_000, 0), (10, 1000), (40_000, 400)])
def test_frame_numbers_past_16_bits(tmp_path, frames, start):
    take = walk(1, frames, markers=1)
    take = bx.Trajectory(take.points(), times=take.times + start)
    take.write(tmp_path / "long.c3d")
    back = bx.read(tmp_path / "long.c3d")
    assert len(theirs(tmp_path / "long.c3d")[1]) == frames
    assert_allclose(back.times, take.times)
    assert_allclose(back.positions, take.positions, atol=1e-6)


def test_zeros_are_gaps_only_where_a_marker_jumps_to_them(tmp_path):
    points = np.zeros((21, 3, 3))
    points[:, 0] = 1 + np.arange(21)[:, None] / 100
    points[5:9, 0] = 0
    points[:, 1, 0] = np.arange(-10, 11) / 100
    bx.Trajectory(points, 100).write(tmp_path / "zeros.c3d")
    assert_allclose(bx.read(tmp_path / "zeros.c3d").points(), points, atol=1e-6)
    file = c3d_file.load(tmp_path / "zeros.c3d")
    c3d_file.save(replace(file, points=file.points.round(3)), tmp_path / "zeros.c3d")
    points[5:9, 0] = np.nan
    assert_allclose(bx.read(tmp_path / "zeros.c3d").points(), points, atol=1e-6)


def test_a_short_or_boastful_file_gives_its_whole_frames(trial):
    whole, take = trial.read_bytes(), bx.read(trial)
    start, frame = (struct.unpack_from("<H", whole, 16)[0] - 1) * 512, (4 * 4 + 8) * 4
    boastful = whole[:8] + struct.pack("<H", 65535) + whole[10:]
    for data, frames in (whole[: start + 7 * frame + 30], 7), (boastful, 20):
        trial.write_bytes(data)
        with pytest.warns(bx.BrachisWarning, match=rf"trial\.c3d: .* but it has {frames}"):
            assert_array_equal(bx.read(trial).positions, take.positions[:frames])
    trial.write_bytes(whole[: start + 30])
    with pytest.raises(bx.FileError, match="no whole frame"):
        bx.read(trial)


def test_angles_are_a_part_and_go_back_in_their_place(trial, tmp_path):
    angles, stored = bx.read(trial, part="Angles"), theirs(trial)[1]
    assert (angles.names, angles.body) == (tuple(f"LKneeAngles_{axis}" for axis in "xyz"), None)
    assert_allclose(angles.positions, np.radians(stored[:, 1]))
    angles.write(tmp_path / "o.csv")
    assert bx.read(tmp_path / "o.csv").body is None
    angles.with_positions(angles.positions + np.pi).write(tmp_path / "o.c3d")
    stored[:, 1] += 180
    assert_allclose(theirs(tmp_path / "o.c3d")[1], stored, atol=1e-3)
    with pytest.raises(bx.FileError, match=r"no part named 'forces'.*analog"):
        bx.read(trial, part="forces")


@pytest.mark.parametrize(("form", "offset"), [("SIGNED", -5), ("UNSIGNED", 40_000)])
def test_analog_channels_are_scaled_and_need_no_markers(trial, form, offset):
    file = c3d_file.load(trial)
    file.parameters.put_text("ANALOG:FORMAT", form)
    file.parameters.put_texts("ANALOG:UNITS", ["N", "mm"])
    file.parameters.put("ANALOG:OFFSET", WORD, np.array([offset, 0]))
    file.parameters.put("ANALOG:SCALE", FLOAT, [2, 3])
    file.parameters.put("ANALOG:GEN_SCALE", FLOAT, 0.5)
    c3d_file.save(replace(file, points=file.points[:, :0]), trial)
    take = bx.read(trial)
    assert (take.names, take.rate, take.times[0]) == (("Fz", "EMG"), 400, 0.49)
    stored = file.analog.reshape(-1, 2).astype(float)
    assert_allclose(take.positions, (stored - [offset, 0]) * [1, 0.0015])


def test_a_unit_that_sizes_do_not_settle_must_be_given(tmp_path):
    bx.Trajectory([[[0.1, 0.17, 0]]]).write(path := tmp_path / "a.c3d")
    path.write_bytes(path.read_bytes().replace(b"mm", b"  "))
    with pytest.raises(bx.FileError, match="170 may be in mm, cm"):
        bx.read(path)
    assert_allclose(bx.read(path, unit="cm").positions, [[1, 1.7, 0]])


def test_analog_samples_agree_with_ezc3d(data):
    for name in "Gait", "sample01_Eb015pi", "sample21_sample21", "sample24_MotionMonitorC3D":
        path = data / f"formats/c3d/{name}.c3d"
        expected = theirs(path)[0]["data"]["analogs"][0].T
        assert_allclose(bx.read(path, part="analog").positions, expected, rtol=1e-6)


def test_seven_encodings_agree(data):
    first, *others = map(bx.read, sorted((data / "formats/c3d").glob("sample0[18]*")))
    assert len(others) == 6
    for other in others:
        assert other.point_names == first.point_names
        assert_allclose(other.positions, first.positions, atol=1e-4)


def test_samples_agree_with_an_oracle(data):
    for path in sorted((data / "formats/c3d").iterdir()):
        points = bx.read(path).points()
        if path.name.startswith("sample06"):  # both oracles refuse it; it is of someone walking
            assert 1.4 < np.nanmean(points[:, 0, 2]) < 1.5
        elif path.name.startswith("sample24"):
            assert_allclose(points, theirs(path)[1])
        else:
            with path.open("rb") as file:
                frames = np.array([frame.copy() for _, frame, _ in c3d.Reader(file).read_frames()])
            expected = np.where(frames[..., 3:4] < 0, np.nan, frames[..., :3])
            assert_allclose(points, expected / (1 if "tennis" in path.name else 1000), atol=1e-6)


def test_samples_are_saved_whole_for_ezc3d(data, tmp_path):
    for path in sorted((data / "formats/c3d").iterdir()):
        take = bx.read(path)
        take.write(tmp_path / "out.c3d")
        file, points = theirs(tmp_path / "out.c3d")
        assert_allclose(
            points / (1000 if "mm" in take.source.units else 1), take.points(), atol=1e-6
        )
        before, after = c3d_file.load(path), c3d_file.load(tmp_path / "out.c3d")
        assert_array_equal(after.analog, before.analog)
        assert (after.first, after.header[298:]) == (before.first, before.header[298:])
        for key, entry in before.parameters.entries.items():
            if key == "ANALOG:OFFSET":
                assert_array_equal(after.parameters.numbers(key), before.parameters.numbers(key))
            elif key not in ("POINT:SCALE", "POINT:DATA_START", "POINT:FRAMES", "ANALOG:RATE"):
                assert after.parameters.entries[key].data == entry.data, key
        if path.name == "sample01_Eb015vi.c3d":
            intel = theirs(path.with_name("sample01_Eb015pi.c3d"))[0]
            assert_allclose(file["data"]["analogs"], intel["data"]["analogs"])
            assert values(file, "FORCE_PLATFORM:CORNERS") == values(intel, "FORCE_PLATFORM:CORNERS")
