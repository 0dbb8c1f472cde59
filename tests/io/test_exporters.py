"""Tables as Qualisys, Motive and ROS's tools lay them out."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import brachis as bx
from tests.io.samples import QUALISYS, ROSTOPIC

MARKERS = [
    [[0.1005, 0.2, 0.3], [0.4, 0.5, 0.6]],
    [[0.11, 0.21, 0], [np.nan] * 3],
    [[0.12, 0.22, 0.32], [0.42, 0.52, 0.62]],
]
JOINTS = [[0.5, -1.25], [0.625, -1.375], [0.75, -1.5]]
LOST = "0.000\t0.000\t0.000\n"


def changed(pattern, new, text=QUALISYS):
    return re.sub(pattern, new, text, flags=re.M)


UNNAMED = changed(r"^Frame.*\n", "")
UNTIMED = changed(r"^\d\t\S+\t", "", UNNAMED)
LAYOUTS = {
    "all": QUALISYS,
    "no names": UNNAMED,
    "no times": UNTIMED,
    "no times, empty gaps": UNTIMED.replace(LOST, "\t\t\n"),
    "null": QUALISYS.replace(LOST, "NULL\tNULL\tNULL\n"),
    "timecode": changed(r"^(\d\t\S+\t)", r"\g<1>10:00:00:01\t", UNNAMED),
    "types": changed(r"^(\d\t(\S+\t){4})(.*)", r"\1Measured\t\3\tGap-filled", UNNAMED),
    "spreadsheet": "Trial 3\n2025\n" + QUALISYS.replace("\t", ";").replace(".", ","),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_qualisys_gives_metres_and_gaps(read_text, layout):
    take = read_text("a.tsv", LAYOUTS[layout])
    assert (take.point_names, take.rate) == (("L Toe", "Heel"), 120)
    assert_allclose(take.points(), MARKERS)
    assert take.times[0] == (0 if "no times" in layout else 0.05)


def test_qualisys_is_saved_again_with_only_the_edit(read_text, folder):
    take = read_text("a.tsv", QUALISYS)
    take.with_positions(np.nan_to_num(take.positions, nan=0.25))[:2].write(folder / "b.tsv")
    expected = changed(r"^9\t.*\n", "").replace(LOST, "250\t250\t250\n")
    assert (folder / "b.tsv").read_text() == expected.replace("FRAMES\t3", "FRAMES\t2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (QUALISYS.replace("3D", "6D"), "only 3D"),
        (QUALISYS.replace("MARKERS\t2", "MARKERS\t3"), "line 8 names 2"),
        (QUALISYS.replace("\t620.000", ""), "Line 13 has 7 cells"),
        (UNTIMED.replace("\t120\n", "\tEXT\n"), "neither a FREQUENCY nor times"),
        (changed(r"^110.*", "\t" * 5, UNTIMED), "empty rows may be frames"),
    ],
)
def test_qualisys_is_never_guessed_at(read_text, text, message):
    with pytest.raises(bx.FileError, match=message):
        read_text("a.tsv", text)


def test_motive_may_have_a_timecode_and_parents(read_text):
    take = read_text(
        "a.csv",
        "Format Version,1.25,Export Frame Rate,120,Length Units,Centimeters\n\n"
        ",Type,,Marker,Marker,Marker\n,Name,,Tip,Tip,Tip\n,ID,,1,1,1\n,Parent,,,,\n"
        ",,,Position,Position,Position\nFrame,Time (Seconds),TimeCode,X,Y,Z\n"
        "0,0.000000,10:00:00:01.00,10,20,30\n1,0.008333,10:00:00:01.01,11,21,31\n",
    )
    assert take.point_names == ("Tip",)
    assert_allclose(take.positions, [[0.1, 0.2, 0.3], [0.11, 0.21, 0.31]])


ECHOED = """5,990000000,base,hip,knee,0.5,-1.25,,
6,0,base,knee,hip,-1.375,0.625,,
6,10000000,base,hip,knee,0.75,-1.5,,
"""
PLOTTED = """__time,/imu/x,/joint_states/header/stamp,/joint_states/hip/position,\
/joint_states/hip/velocity,/joint_states/knee/position
5.00,,5.00,0.5,9,-1.25
5.004,7,,,,
5.01,,5.01,0.625,9,-1.375
5.02,,5.02,0.75,9,-1.5
"""


@pytest.mark.parametrize("text", [ROSTOPIC, ECHOED, PLOTTED], ids=["ros1", "ros2", "plotjuggler"])
def test_joint_states_are_positions_by_name(read_text, folder, text):
    take = read_text("a.csv", text)
    take.write(folder / "b.csv")
    for one in take, bx.read(folder / "b.csv"):
        assert one.names == ("hip", "knee")
        assert_allclose(one.positions, JOINTS)
        assert_allclose(one.times, [0, 0.01, 0.02])


def test_other_topics_survive_an_edit(read_text, folder):
    take = read_text("a.csv", PLOTTED)
    take.with_positions(np.maximum(take.positions, -1.4)).write(folder / "b.csv")
    assert (folder / "b.csv").read_text() == PLOTTED.replace("-1.5", "-1.4")


def test_stamps_and_counters_are_not_coordinates(read_text):
    take = read_text("a.csv", "ITEM,__time,/pose/header/stamp,x\n1,0.5,0.4,7\n2,0.6,0.5,8\n")
    assert take.names == ("x",)


def test_a_robot_picks_its_joints_from_a_log(tmp_path):
    arm, log = bx.Robot.planar_chain(2), tmp_path / "log.csv"
    first, second = arm.names
    log.write_text(f"time,{second},finger,{first}\n0,1,9,2\n0.5,3,9,4\n")
    bx.read(log, body=arm).write(tmp_path / "arm.csv")
    for take in bx.read(log, body=arm), bx.read(tmp_path / "arm.csv"):
        assert take.names == arm.names
        assert_allclose(take.positions, [[2, 1], [4, 3]])
    log.write_text(f"time,{second},finger\n0,1,9\n")
    with pytest.raises(bx.FileError, match=f"lacks {first}"):
        bx.read(log, body=arm)


def test_names_and_positions_pair_by_their_numbers(read_text):
    text = "%time,field.name1,field.name0,field.position0,field.position1\n5,knee,hip,1,2\n"
    take = read_text("a.csv", text)
    assert dict(zip(take.names, take.positions[0], strict=True)) == {"hip": 1, "knee": 2}


def test_a_unit_may_stand_in_wide_brackets(read_text):
    assert read_text("a.csv", "time,knee（deg）\n0,180\n").positions[0, 0] == np.pi
