import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import brachis as bx
from tests.io.samples import LOG, MOTIVE, VICON

TIMES, POSES = [0, 0.011, 0.02], [[0.5, -1.25], [0.625, np.nan], [0.75, -1.5]]
GAP = [np.nan] * 3


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def with_times(label, *cells):
    rows = [line.split(",", 1)[1] for line in LOG.splitlines()]
    return "".join(f"{cell},{row}\n" for cell, row in zip([label, *cells], rows, strict=True))


SAVED_FORMS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted": lambda text: each_line(text, lambda line: '"' + line.replace(",", '","') + '"'),
    "padded": lambda text: each_line(text, lambda line: line + ",,,"),
    "spaced": lambda text: text.replace(",", " , "),
    "empty rows": lambda text: text.replace("\n", "\n,,\n\n"),
    "titled": lambda text: "Trial 3; left, slow\n2024\nRate,100\n\n" + text,
}


@pytest.mark.parametrize("form", SAVED_FORMS)
@pytest.mark.parametrize("text", [LOG, VICON, MOTIVE], ids=["log", "vicon", "motive"])
def test_saved_forms_give_the_clean_result(read_text, text, form):
    clean, varied = read_text("a.csv", text), read_text("b.csv", SAVED_FORMS[form](text))
    assert varied.names == clean.names
    assert_array_equal(varied.positions, clean.positions)
    assert_array_equal(varied.times, clean.times)


@pytest.mark.parametrize(
    "text",
    [
        LOG,
        "# " + LOG,
        "# made by a robot\n" + LOG.replace("0.02,", "# paused\n0.02,"),
        LOG.replace("elbow\n", "elbow\ns,mA,°C\n"),
        LOG.replace("elbow\n", "elbow\n-,-,-\n"),
        LOG.replace("625,", "625,#N/A"),
        LOG.replace("625,", "625,nan").replace(",", "  "),
        LOG.replace(",", "\t").replace(".", ","),
        with_times("Time [ms]", 0, 11, 20),
        with_times("time_from_start,header.frame_id", "0,", "0.011,", "0.02,"),
        with_times("%time", *(1_700_000_000 * 10**9 + ms * 10**6 for ms in (0, 11, 20))),
        with_times("sec,nanosec", "5,995000000", "6,6000000", "6,15000000"),
        with_times("stamp", *(f"2024-05-01T10:00:00.{ms:03}Z" for ms in (0, 11, 20))),
        with_times("Time", "10:00:59.995", "10:01:00.006", "10:01:00.015"),
        with_times(",Frame,t,mode", "0,7,0,idle", "1,8,0.011,run 2", "2,9,0.02,stop"),
    ],
)
def test_logs(read_text, text):
    take = read_text("a.csv", text)
    assert take.names == ("shoulder", "elbow")
    assert_array_equal(take.positions, POSES)
    assert_allclose(take.times - take.times[0], TIMES, atol=1e-6)


def test_stated_units_become_metres_and_radians(read_text):
    for header in "t,slide (mm),knee [deg]", "t,slide,knee\ns,mm,deg":
        take = read_text("a.csv", f"{header}\n0,250,90\n1,500,180\n")
        assert take.names == ("slide", "knee")
        assert_allclose(take.positions, [[0.25, np.pi / 2], [0.5, np.pi]])


def test_tables_without_times_or_names(read_text):
    take = read_text("a.csv", "frame,Hip.X,Hip.Y,Hip.Z\n4,1,2,3\n6,,,\n7,4,5,6\n", rate=10)
    assert take.point_names == ("Hip",)
    assert_allclose(take.times, [0, 0.2, 0.3])
    assert read_text("a.csv", "3,1\n2,5\n4,6\n").positions.tolist() == [[3, 1], [2, 5], [4, 6]]
    assert read_text("a.csv", ",0,1\n0,3,1\n1,2,5\n").positions.tolist() == [[3, 1], [2, 5]]
    assert read_text("a.csv", "1,1\n2,5\n4,6\n", rate=10).positions.shape == (3, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LOG.replace("625,", "625"), "Line 3 has 2 cells"),
        (LOG.replace("-1.5", "-1,5"), "Line 4 has 4 cells"),
        (LOG.replace("0,0.5,-1.25", "zero,half,-1.25"), "Line 2"),
        (LOG.replace("0,0.5", "#DIV/0!,0.5"), "Line 2"),
        (LOG + LOG, "Line 5"),
        (LOG.replace("0.02,", "0.011,"), "line 4 is no later than line 3"),
        (LOG.replace("elbow", "shoulder"), "Several columns are named 'shoulder'"),
        (LOG.replace(",", ";").replace("0.75", "0,75"), "one decimal mark"),
        ("time\tx\n0\t1,250\n1\t1,500\n", "decimals or thousands"),
        ("time,x\n0,1 rad\n1,2 rad\n", "Line 2, column 2"),
        ("0,1\n0.1,5\n0.2,4\n", "time or a coordinate"),
        ("time,x\n", "no rows"),
        (VICON.replace(",,mm,mm", ",,,mm"), "Column 3"),
        (VICON.split("\n\n")[0], "no marker trajectories"),
    ],
)
def test_doubt_is_named(read_text, text, message):
    with pytest.raises(bx.FileError, match=message):
        read_text("a.csv", text)


def test_vicon(folder):
    take = bx.read(folder / "vicon.csv")
    assert take.point_names == ("Ann:LASI", "Ann:RASI")
    assert_allclose(
        take.points()[:2], [[[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]], [GAP, [0.41, 0.51, 0.61]]]
    )
    assert_allclose(take.times, [0.06, 0.07, 0.08])
    plate = bx.read(folder / "vicon.csv", part="Devices")
    assert_allclose(plate.positions, [[10, 0.1], [11, 0.2], [12, 0.3]])
    assert_allclose(plate.times, [0.06, 0.065, 0.07])


def test_motive(folder):
    take = bx.read(folder / "motive.csv")
    assert take.point_names == ("Box", "Box:M1")
    assert_allclose(
        take.points()[:2], [[[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]], [[0.11, 0.21, 0.31], GAP]]
    )
    assert_allclose(take.times, np.array([40, 41, 42]) / 120)


@pytest.mark.parametrize("form", ["clean", "decimal commas"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (VICON, VICON.replace("8,0,,,,", "8,0,12.5,12.5,12.5,")),
        (MOTIVE, MOTIVE.replace("9,,,", "9,12.5,12.5,12.5")),
        (LOG, LOG.replace("625,", "625,0.0125")),
    ],
    ids=["vicon", "motive", "log"],
)
def test_filling_changes_only_the_gaps(folder, read_text, text, expected, form):
    take = read_text("a.csv", SAVED_FORMS[form](text))
    take.with_positions(np.nan_to_num(take.positions, nan=0.0125)).write(folder / "out.csv")
    assert (folder / "out.csv").read_text() == SAVED_FORMS[form](expected)


def test_names_stay_text_in_a_spreadsheet(folder, read_text):
    names = ("=1+1", "@sum", "-x", "'=a", 'a,"b"')
    bx.Trajectory(np.ones((2, 5)), names=names).write(folder / "out.csv")
    header = next(csv.reader((folder / "out.csv").read_text().splitlines()))
    assert header == ["time", "'=1+1", "'@sum", "'-x", "''=a", 'a,"b"']
    assert bx.read(folder / "out.csv").names == names
    read_text("a.csv", LOG.replace("elbow", "=cmd()")).write(folder / "out.csv")
    assert (folder / "out.csv").read_text() == LOG.replace("elbow", "'=cmd()")


def test_the_vicon_sample_agrees_with_numpy(data):
    path = data / "formats/csv/vicon_nexus_markers.csv"
    table = np.genfromtxt(path, delimiter=",", skip_header=5, usecols=range(2, 155))
    assert_allclose(bx.read(path).positions, table / 1000)


@pytest.mark.parametrize("rate", ["", "100\n"])
def test_vicon_events_may_stand_anywhere(folder, read_text, rate):
    events = (
        f"Events\n{rate}Subject,Context,Name,Time (s),Description\nAnn,Left,Foot Strike,0.07,\n\n"
    )
    devices, markers = (section.strip() + "\n\n" for section in VICON.split("\n\n"))
    for text in events + devices + markers, devices + events + markers, devices + markers + events:
        take = read_text("a.csv", text)
        assert_array_equal(take.positions, bx.read(folder / "vicon.csv").positions)
        assert take.source.extras["other sections"] == "Devices, Events"
        assert len(bx.read(folder / "a.csv", part="devices")) == 3
        take.write(folder / "b.csv")
        assert (folder / "b.csv").read_text() == text


def test_motive_may_end_with_a_column_of_errors(read_text):
    text = each_line(MOTIVE, lambda line: ",".join(line.split(",")[:10]))
    take = read_text("a.csv", text)
    assert take.point_names == ("Box",)
    assert_allclose(take.positions[0], [0.1, 0.2, 0.3])


def test_a_row_that_is_logged_twice_counts_once(folder, read_text):
    with pytest.warns(bx.BrachisWarning, match="Line 3 repeats"):
        take = read_text("a.csv", LOG.replace("0.011", "0,0.5,-1.25\n0.011"))
    assert_array_equal(take.positions, POSES)
    take.write(folder / "b.csv")
    assert (folder / "b.csv").read_text() == LOG


def test_angles_about_three_axes_are_not_markers(read_text):
    assert read_text("a.csv", "t,hip_x (deg),hip_y (deg),hip_z (deg)\n0,1,2,3\n").body is None
