import numpy as np
import pytest
from numpy.testing import assert_allclose

import brachis as bx
from brachis.io.mocap.mot import NOT_AN_ANGLE
from tests.io.samples import MOT

RADIANS = [[np.pi / 2, 0.5, -np.pi / 4], [np.pi, 0.6, np.nan], [0, 0.7, np.pi / 4]]


@pytest.mark.parametrize(
    "text",
    [MOT, MOT.replace("\t", " "), MOT.replace("inDegrees=yes", "Angles are in degrees.")],
)
def test_degrees_become_radians_and_lengths_stay(read_text, text):
    take = read_text("a.mot", text)
    assert take.names == ("pelvis_tilt", "pelvis_tx", "knee_angle_r")
    assert_allclose(take.positions, RADIANS)
    assert_allclose(take.times, [0.4, 0.41, 0.43])


def test_radians_stay(read_text):
    assert read_text("a.sto", MOT.replace("yes", "no")).positions[0, 0] == 90


def test_names_tell_angles_from_the_rest():
    angles = "hip_flexion_r pelvis_rotation box_rotX wrist_rot_x pelvis_Ox transverse_tarsal"
    angles += " T1_T2_FE T3_T4_LB T2_r2R_X Abs_r3"
    others = "pelvis_ty box_transX pelvis_X /jointset/ground/pelvis_tz/value ground_force_px"
    others += " Abs_t1 femur_r_X"
    assert not any(map(NOT_AN_ANGLE.search, angles.split()))
    assert all(map(NOT_AN_ANGLE.search, others.split()))


def test_an_edit_is_saved_in_degrees(folder):
    take = bx.read(folder / "take.mot")
    take.with_positions(np.nan_to_num(take.positions, nan=np.pi / 6)).write(folder / "out.sto")
    assert (folder / "out.sto").read_text() == MOT.replace(" NaN", "30")
    take.write(folder / "even.mot", rate=100)
    assert "inDegrees=yes" in (folder / "even.mot").read_text()
    assert_allclose(bx.read(folder / "even.mot").positions[[0, 1, 3]], RADIANS, atol=1e-12)


def test_an_unstated_unit_is_not_called_radians_when_resampled(read_text, folder):
    take = read_text("old.mot", MOT.replace("version=1\n", "").replace("inDegrees=yes", ""))
    take.write(folder / "even.mot", rate=100)
    written = (folder / "even.mot").read_text()
    assert "inDegrees" not in written and "version" not in written
    assert bx.read(folder / "even.mot").positions[0, 0] == 90


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("nRows=3", "nRows=250", "Line 3 says nRows=250, but it has 3"),
        ("nColumns=4", "nColumns=5", "Line 4"),
        ("\t NaN", "", "Line 10 has 3 cells"),
        ("0.43", "0.41", "line 11 is no later than line 10"),
        ("version=1", "DataType=Vec3", "vec3"),
    ],
)
def test_damage_is_placed(read_text, old, new, message):
    with pytest.raises(bx.FileError, match=message):
        read_text("a.mot", MOT.replace(old, new))


def test_samples_agree_with_numpy(data):
    folder = data / "formats/mot"
    for name in "subject01_walk1_ik.mot", "subject01_walk1_Kinematics_q.sto":
        table = np.loadtxt(folder / name, skiprows=11)[:, 1:]
        expected = np.radians(table)
        expected[:, 3:6] = table[:, 3:6]
        assert_allclose(bx.read(folder / name).positions, expected)
    forces = folder / "subject01_walk1_grf.mot"
    assert_allclose(bx.read(forces).positions, np.loadtxt(forces, skiprows=7)[:, 1:])
