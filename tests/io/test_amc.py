import re

import bvhio
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import brachis as bx
from brachis.bodies.stored import body_from_json, body_to_json
from tests.io.samples import AMC, ASF


def turn(order, angles):
    return Rotation.from_euler(order, angles, degrees=True)


def test_points_follow_acclaims_formula(folder):
    take = bx.read(folder / "take.amc")
    inch = 0.0254 / 0.5
    root, at = turn("zyx", [10, -20, 30]), np.array([1, 16, 2])
    hip = at + root.apply([2, 0, 0])
    axis = turn("zxy", [20, 10, -30])
    thigh_turn = root * axis * turn("xyz", [-25, 12, 10]) * axis.inv()
    thigh = hip + thigh_turn.apply([4.8, -6.4, 0])
    shin = thigh + (thigh_turn * turn("z", 20) * turn("x", 74) * turn("z", -20)).apply([0, -7, 0])
    axis = turn("xyz", [-90, 5, 0])
    arm = at + (root * axis).apply([0, 0.5, 0])
    arm += (root * axis * turn("xz", [40, -15]) * axis.inv()).apply([0, 3, 4])
    assert take.point_names == ("root", "hip", "thigh", "shin", "arm")
    assert_allclose(take.points()[0], np.array([at, hip, thigh, shin, arm]) * inch, atol=1e-12)
    assert take.names[5:8] == ("root_rx", "arm_ty", "arm_rx")
    assert_allclose(take.times, np.array([4, 5, 6]) / 120)


def test_saving_gives_the_same_text_and_reuses_the_skeleton(folder):
    bx.read(folder / "take.amc").write(folder / "take_2.amc")
    assert (folder / "take_2.amc").read_text() == AMC
    assert not (folder / "take_2.asf").exists()


def test_a_stored_body_is_enough_to_write_any_rate(folder):
    take = bx.read(folder / "take.amc")
    body = body_from_json(body_to_json(take.body))
    bx.Trajectory(take.positions, 81.5, body=body).write(folder / "plan.amc")
    back = bx.read(folder / "plan.amc")
    assert back.rate == 81.5
    assert_allclose(back.points(), take.points(), atol=1e-10)
    assert (folder / "plan.asf").read_text() == ASF


def test_another_skeleton_is_never_replaced_or_borrowed(folder):
    take, other = bx.read(folder / "take.amc"), ASF.replace("length 8", "length 9")
    (folder / "other.asf").write_text(other)
    with pytest.raises(bx.FileError, match="different skeleton"):
        take.write(folder / "other.amc")
    take.write(folder / "other_1.amc")
    assert (folder / "other.asf").read_text() == other
    assert_allclose(bx.read(folder / "other_1.amc").points(), take.points())


def test_a_missing_skeleton_is_named_and_not_guessed(folder, read_text):
    with pytest.raises(bx.FileError, match=r"Put 13\.asf beside it"):
        read_text("13_29.amc", AMC)
    assert len(read_text("13_29.amc", AMC, skeleton=folder / "take.asf")) == 3
    assert len(read_text("13_29.amc", "#!OML:ASF C:\\data\\Take.ASF\n" + AMC)) == 3


def test_a_file_of_changes_holds_each_value(read_text):
    take = read_text("take.amc", AMC.replace(":FULLY-SPECIFIED\n", "").replace("shin 80\n", ""))
    assert_allclose(np.degrees(take.positions[:, -1]), [74, 74, 86])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("shin 80\n", "", "line 9 has 0 lines for the bone 'shin'"),
        ("thigh -30 14 9", "thigh -30 14", "Line 12 has 2 values"),
        ("shin 80", "shin eighty", "Line 13 has 'eighty'"),
        ("shin 80", "tail 80", "Line 13 is neither"),
        ("\n7\n", "\n6\n", "line 14 does not increase"),
    ],
)
def test_damage_is_placed(read_text, old, new, message):
    with pytest.raises(bx.FileError, match=message):
        read_text("take.amc", AMC.replace(old, new))


def test_bvh_has_a_joint_on_every_point(folder):
    take = bx.read(folder / "take.amc")
    take.write(folder / "out.bvh")
    root = bvhio.readAsHierarchy(str(folder / "out.bvh"))
    far_ends = {
        "root": "root",
        "hip": "thigh",
        "thigh": "shin",
        "shin": "shin_tip",
        "arm": "arm_tip",
    }
    for frame, points in enumerate(take.points()):
        root.loadPose(frame)
        theirs = {joint.Name: list(joint.PositionWorld) for joint, _, _ in root.layout()}
        assert_allclose([theirs[far_ends[name]] for name in take.point_names], points, atol=1e-5)


def test_a_cmu_take_agrees_with_a_third_partys_bvh(data):
    ours, theirs = bx.read(data / "cmu/01_01.amc"), bx.read(data / "cmu/01_01.bvh")
    pairs = {"root": "Hips", "lfemur": "LeftLeg", "rtibia": "RightFoot", "upperback": "Spine1"}
    for bone, joint in pairs.items():
        # Their first frame is an added T-pose.
        expected = theirs.points()[1:, theirs.point_names.index(joint)] * 0.0254 / 0.45
        assert_allclose(ours.points()[:, ours.point_names.index(bone)], expected, atol=1e-3)
    # They leave out the thorax, which moves the arms but does not turn them.
    arm = [ours.point_names.index(name) for name in ("lclavicle", "lhumerus", "lradius")]
    their_arm = [theirs.point_names.index(name) for name in ("LeftArm", "LeftForeArm", "LeftHand")]
    expected = np.diff(theirs.points()[1:, their_arm], axis=1) * 0.0254 / 0.45
    assert_allclose(np.diff(ours.points()[:, arm], axis=1), expected, atol=1e-3)


def test_a_bone_that_no_frame_has_is_named(read_text):
    text = re.sub(r"shin \d+\n|:FULLY-SPECIFIED\n", "", AMC)
    with pytest.warns(bx.BrachisWarning, match="No frame has values for shin"):
        assert not read_text("take.amc", text).positions[:, -1].any()
