import numpy as np
import pytest
from numpy.testing import assert_allclose

import brachis as bx
from tests.io.samples import TRC

GAP = [np.nan] * 3


@pytest.mark.parametrize("text", [TRC, TRC.replace("\t", ","), TRC.replace(".", ",")])
def test_empty_cells_are_gaps(read_text, text):
    take = read_text("a.trc", text)
    assert take.point_names == ("L ASIS", "Heel")
    expected = [[[1, 2, 3], [4, 5, 6]], [GAP, [4.5, 5.5, 6.5]], [[1.5, 2.5, 3.5], GAP]]
    assert_allclose(take.points(), np.array(expected) / 100)
    assert_allclose(take.times, np.array([10, 11, 12]) / 60)


def test_an_edit_changes_only_its_cells(folder):
    take = bx.read(folder / "take.trc")
    points = take.points().copy()
    points[1, 0] = 0.0125, 0.0225, 0.0325
    take.with_positions(points)[1:].write(folder / "out.trc")
    lines = (folder / "out.trc").read_text().split("\n")
    assert lines[2] == "60.00\t240.00\t2\t3\tcm\t60.00\t1\t900"
    assert lines[6] == "12\t0.183\t1.25\t2.25\t3.25\t4.5\t5.5\t6.5\t70\t80\t90"
    back = bx.read(folder / "out.trc")
    assert (back.point_names, back.source.extras) == (take.point_names, {"unnamed markers": 1})


def test_names_count_where_virtual_markers_are_not_counted(read_text):
    assert read_text("a.trc", TRC.replace("\t2\tcm", "\t1\tcm")).point_names == ("L ASIS", "Heel")


def test_every_other_frame_halves_the_rate(folder):
    bx.read(folder / "take.trc")[::2].write(folder / "out.trc")
    assert (folder / "out.trc").read_text().splitlines()[2].startswith("30\t30\t2\t2\tcm")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.183\t\t\t\t", "0.183\t\t\t", "Line 8 has 10 cells"),
        ("3.5\t\t\t\t", "3.5", "Line 9 has 5 cells"),
        ("\tcm", "\tcubits", "Units"),
        ("L ASIS\t\t\tHeel", "L\tASIS\tHeel", "NumMarkers is 2"),
    ],
)
def test_damage_is_placed(read_text, old, new, message):
    with pytest.raises(bx.FileError, match=message):
        read_text("a.trc", TRC.replace(old, new))


@pytest.mark.parametrize("name", ["Gait", "Res16bits", "motion_capture_walk", "subject01_walk1"])
def test_samples_agree_with_numpy(data, name):
    path = data / f"formats/trc/{name}.trc"
    take = bx.read(path)
    table = np.genfromtxt(path, delimiter="\t", skip_header=6, usecols=range(2 + len(take.names)))
    assert_allclose(take.positions, table[:, 2:] / 1000)
    assert_allclose(take.times, table[:, 1], atol=6e-4)


def test_samples_are_refused_for_true_reasons(data):
    with pytest.raises(bx.FileError, match="no marker trajectories"):
        bx.read(data / "formats/trc/10002-20130626160334-Unnamed.trc")
