import numpy as np
import pytest
from numpy.testing import assert_allclose

import brachis as bx
from tests.io.samples import MOT, ORIENTATIONS, OSIM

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


def in_degrees(names, values):
    return f"inDegrees=yes\nendheader\ntime {names}\n0 {' '.join(map(str, values))}\n"


def test_names_that_tell_angles_from_the_rest(read_text):
    angles = "hip_flexion_r pelvis_rotation box_rotX wrist_rot_x pelvis_Ox /a/knee_angle/speed"
    others = "pelvis_ty box_transX pelvis_X /jointset/rotation/pelvis_tz/value ground_force_px"
    others += " hip_flexion_r_moment add_mag2_r.activation"
    take = read_text("a.mot", in_degrees(f"{angles} {others}", [180] * 13))
    assert_allclose(take.positions[0], [np.pi] * 6 + [180] * 7)


def test_other_names_need_the_model(read_text, folder):
    text = in_degrees("r1_z q tilt luff geared height r1_z_u /jointset/mast/luff/speed", [180] * 8)
    with pytest.raises(bx.FileError, match=r"r1_z, q, luff, geared, height.*--skeleton"):
        read_text("a.mot", text)
    (model := folder / "crane.osim").write_text(OSIM)
    take = read_text("a.mot", text, skeleton=model)
    assert_allclose(take.positions[0], [np.pi, 180, 180, np.pi, 180, 180, np.pi, np.pi])
    with pytest.raises(bx.FileError, match=r"boom_swing\. .*crane\.osim has no such"):
        read_text("a.mot", text.replace("geared", "boom_swing"), skeleton=model)
    with pytest.raises(bx.FileError, match=r"take\.asf: It should be an OpenSim model"):
        read_text("a.mot", text, skeleton=folder / "take.asf")


@pytest.mark.parametrize("patella", [90, np.pi / 2], ids=["OpenSim 3", "OpenSim 4"])
def test_a_patella_follows_its_knee(read_text, patella):
    text = in_degrees("knee_angle_r knee_angle_r_beta knee_angle_pat_r", [90, patella, patella])
    assert_allclose(read_text("a.mot", text).positions, np.pi / 2)


def test_the_last_row_of_a_time_counts(read_text):
    with pytest.warns(bx.BrachisWarning, match="Line 11 repeats"):
        take = read_text("a.sto", MOT.replace("0.43", "0.41"))
    assert_allclose(take.positions, [RADIANS[0], RADIANS[2]])


def test_quaternions_keep_one_sign(folder):
    take = bx.read(folder / "orientations.sto")
    assert take.names[:5] == ("shank_qw", "shank_qx", "shank_qy", "shank_qz", "thigh_qw")
    assert_allclose(
        take.positions, [[1, 0, 0, 0, 0, 0, 0.6, 0.8], [0.8, 0.6, 0, 0, 0, 0, 0.8, 0.6]]
    )


def test_resampled_quaternions_turn_the_short_way_at_the_stated_rate(folder):
    bx.read(folder / "orientations.sto").write(folder / "out.sto", rate=200)
    assert_allclose(bx.read(folder / "out.sto").positions[1, 4:], [0, 0, 0.5**0.5, 0.5**0.5])
    assert (folder / "out.sto").read_text().startswith("DataRate=200\n")


def test_a_clip_keeps_simms_header_true(read_text, folder):
    take = read_text("a.mot", MOT.replace("nRows=3", "datarows 3\nrange 0.4 0.43"))
    take[:1].write(folder / "b.mot")
    assert "datarows 1\nrange 0.4 0.4\n" in (folder / "b.mot").read_text()


def test_vectors_are_markers(read_text):
    take = read_text("a.sto", "DataType=Vec3\nendheader\ntime\ttoe\n0\t1,2,3\n1\tNaN,NaN,NaN\n")
    assert take.point_names == ("toe",)
    assert_allclose(take.positions, [[1, 2, 3], [np.nan] * 3])
    with pytest.raises(bx.FileError, match="Line 6 needs tabs between its cells, and 4 numbers"):
        read_text("a.sto", ORIENTATIONS.replace("1,0,0,0\t0", "1,0,0\t0,0"))


def test_an_edit_is_saved_in_degrees(folder):
    take = bx.read(folder / "take.mot")
    take.with_positions(np.nan_to_num(take.positions, nan=np.pi / 6)).write(folder / "out.sto")
    assert (folder / "out.sto").read_text() == MOT.replace(" NaN", "30")
    take.write(folder / "even.mot", rate=100)
    assert "inDegrees=yes" in (folder / "even.mot").read_text()
    assert_allclose(bx.read(folder / "even.mot").positions[[0, 1, 3]], RADIANS, atol=1e-12)


def test_with_no_version_a_mot_has_degrees_and_a_sto_has_not(read_text, folder):
    text = MOT.replace("version=1\n", "").replace("inDegrees=yes", "")
    assert_allclose(read_text("old.mot", text).positions, RADIANS)
    read_text("old.sto", text).write(folder / "even.mot", rate=100)
    assert bx.read(folder / "even.mot").positions[0, 0] == 90


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("=yes", "=maybe", "Line 5 has inDegrees=maybe"),
        ("\t NaN", "", "Line 10 has 3 cells"),
        ("0.43", "0.405", "line 11 is no later than line 10"),
        ("version=1", "DataType=Mat33", "mat33"),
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
