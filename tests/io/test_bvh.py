import bvhio
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import brachis as bx
from tests.io.samples import BVH


def oracle(path, frames):
    root = bvhio.readAsHierarchy(str(path))
    return [[list(j.PositionWorld) for j, _, _ in root.loadPose(k).layout()] for k in frames]


def test_points_names_and_rate(folder):
    take = bx.read(folder / "take.bvh")
    assert take.point_names == ("Hips", "Left Leg", "Foot")
    assert take.rate == 30
    assert_allclose(take.points()[0], [[0, 0, 0], [8, 2, 0], [14, 2, 0.5]], atol=1e-12)
    assert_allclose(take.points(), oracle(folder / "take.bvh", range(3)), atol=1e-4)


def test_every_sample_agrees_with_bvhio(data):
    for path in sorted((data / "formats/bvh").iterdir()):
        take = bx.read(path)
        if path.stat().st_size < 450_000:
            frames = [0, len(take) - 1]
            points = take.points()[frames]
            assert_allclose(points, oracle(path, frames), atol=1e-4 * abs(points).max())


def test_saving_keeps_the_text(folder):
    bx.read(folder / "take.bvh").write(folder / "out.bvh")
    assert (folder / "out.bvh").read_text() == BVH.replace("-1e1", "-10")


def test_a_body_alone_writes_what_bvhio_reads(folder):
    take = bx.read(folder / "take.bvh")
    bx.Trajectory(take.positions, 81.5, body=take.body).write(folder / "out.bvh")
    assert_allclose(oracle(folder / "out.bvh", range(3)), take.points(), atol=1e-4)
    back = bx.read(folder / "out.bvh")
    assert back.rate == 81.5
    assert back.body.describe() == take.body.describe()


def test_layouts_of_other_exporters(folder, read_text):
    text = BVH.replace("Leg\n  {", "Leg {").replace("End Site", "end site").replace("Xrot", "xrot")
    text = "\ufeff" + text.replace("MOTION\n", "MOTION\n\n").replace("\n", " \r\n") + "\r\n\x1a"
    assert_array_equal(read_text("a.bvh", text).points(), bx.read(folder / "take.bvh").points())


def test_repeated_names_differ_but_are_saved_as_they_were(folder, read_text):
    take = read_text("a.bvh", BVH.replace("Foot", "Hips"))
    take.write(folder / "out.bvh")
    assert take.point_names == ("Hips", "Left Leg", "Hips_2")
    assert "JOINT Hips\n" in (folder / "out.bvh").read_text()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (" -1e1", "", "Line 26 has 14 values"),
        ("0.033333", "0", "frame time in line 23"),
        ("CHANNELS 3", "CHANNELS 4", "Line 13"),
        ("  }\n}\n", "}\n", "not complete"),
    ],
)
def test_damage_is_placed(read_text, old, new, message):
    with pytest.raises(bx.FileError, match=message):
        read_text("a.bvh", BVH.replace(old, new))
