import numpy as np
import pytest

import brachis as bx
from brachis.matching import embodied, matched

CHAIN = bx.Robot.planar_chain(3)


@pytest.fixture
def first_pose(tmp_path):
    def read(header):
        row = ",".join(map(str, np.arange(header.count(",") + 1)))
        (tmp_path / "log.csv").write_text(f"time,{header}\n0,{row}\n1,{row}\n")
        return bx.read(tmp_path / "log.csv", body=CHAIN).positions[0].tolist()

    return read


@pytest.mark.parametrize(
    ("header", "pose"),
    [
        ("left_joint_2,left_joint_1,left_joint_0", [2, 1, 0]),
        ("grip,arm/Joint_1,arm/Joint_0,arm/Joint_2", [2, 1, 3]),
        ("Joint_2,Joint_1,Joint_0", [2, 1, 0]),
        ("q1,q2,q3", [0, 1, 2]),
    ],
)
def test_columns_are_matched_despite_a_prefix_or_letter_case(first_pose, header, pose):
    with pytest.warns(bx.BrachisWarning):
        assert first_pose(header) == pose


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("wrist,elbow,shoulder", "lacks joint_0.*wrist"),
        ("q3,q2,q1", "lacks joint_0"),
        ("joint_1,joint_2,joint_3", "lacks joint_0"),
        ("joint_0_vel,joint_1_vel,joint_2_vel", "lacks joint_0"),
        ("a_joint_0,a_joint_1,a_joint_2,b_joint_0,b_joint_1,b_joint_2", "both 'a_joint_0' and"),
    ],
)
def test_columns_whose_names_do_not_tell_are_refused(first_pose, header, message):
    with pytest.raises(bx.FileError, match=message):
        first_pose(header)


def test_events_and_uncertainty_follow_their_markers():
    take = bx.Trajectory(np.arange(12.0).reshape(2, 6), rate=10, body=bx.Markers(["a", "b"]))
    take.uncertainty, take.events = np.array([[0, 0.1], [0.2, 0]]), {"Strike": np.array([0.1])}
    other = bx.Trajectory(np.zeros((2, 6)), rate=10, body=bx.Markers(["b", "a"]))
    for swapped in (matched([other, take])[1], embodied(take, other.body)):
        assert swapped.uncertainty.tolist() == [[0.1, 0], [0, 0.2]]
        assert swapped.events["Strike"].tolist() == [0.1]
