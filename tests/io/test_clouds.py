import numpy as np
import pytest
import trimesh

import brachis as bx

POINTS = [[1, 2, 3], [np.nan] * 3, [4, 5, 6.5], [np.inf, 0, 0], *[[7, 7, 7]] * 100]
SEEN = [point for point in POINTS if np.isfinite(point).all()]
RECORD = np.dtype([("rgb", "<u4"), ("z", "<f8"), ("n", "<i2", 3), ("x", "<f4"), ("y", "<f4")])
HEADER = f"""# .PCD v0.7
VERSION 0.7
FIELDS rgb z n x y
SIZE 4 8 2 4 4
TYPE U F I F F
COUNT 1 1 3 1 1
WIDTH {len(POINTS) // 2}
HEIGHT 2
VIEWPOINT 0 0 0 1 0 0 0
POINTS {len(POINTS)}
"""


def lzf(data):
    """Literal bytes, and repeats of what stood eight bytes earlier."""
    packed, at = b"", 0
    while at < len(data):
        run = 0
        while at >= 8 and run < 264 and data[at + run : at + run + 1] == data[at + run - 8 :][:1]:
            run += 1
        if run < 3:
            literal = data[at : at + 3]
            packed, at = packed + bytes([len(literal) - 1]) + literal, at + len(literal)
        else:
            packed += bytes([(run - 2) << 5, 7] if run < 9 else [7 << 5, run - 9, 7])
            at += run
    return packed


def pcd(layout):
    records = np.zeros(len(POINTS), RECORD)
    records["x"], records["y"], records["z"] = np.transpose(POINTS)
    if layout == "ascii":
        body = "".join(f"9 {z} 0 0 0 {x} {y}\n" for x, y, z in POINTS).encode()
    elif layout == "binary":
        body = records.tobytes()
    else:
        packed = lzf(b"".join(records[name].tobytes() for name in RECORD.names))
        body = np.array([len(packed), records.nbytes], "<u4").tobytes() + packed
    return f"{HEADER}DATA {layout}\n".encode() + body


def cloud(file, keys=""):
    problem = file.with_name("problem.yaml")
    scene = f"[{{type: point_cloud, file: {file.name}, radius: 0.01, {keys}}}]"
    problem.write_text(f"start: [0]\ngoal: [1]\nscene: {scene}")
    return bx.read_problem(problem)["scene"].shapes[0]


@pytest.mark.parametrize("layout", ["ascii", "binary", "binary_compressed"])
def test_a_pcd_gives_the_points_that_were_seen(tmp_path, layout):
    file, contents = tmp_path / "a.pcd", pcd(layout)
    file.write_bytes(contents)
    assert cloud(file).points.tolist() == bx.read_scene(file).shapes[0].points.tolist() == SEEN
    for end in range(0, len(contents) - 4, 13):
        file.write_bytes(contents[:end])
        with pytest.raises(bx.FileError, match=r"a\.pcd"):
            bx.read_scene(file)


def test_a_sensor_s_pose_is_neither_applied_nor_ignored_unasked(tmp_path):
    file = tmp_path / "a.pcd"
    file.write_bytes(pcd("binary").replace(b"0 0 0 1 0 0 0", b"0 0 2 0 1 0 0"))
    with pytest.raises(bx.FileError, match=r"VIEWPOINT.*xyzw \[1.0, 0.0, 0.0, 0.0\]"):
        cloud(file)
    assert cloud(file, "position: [0, 0, 0]").points.tolist() == SEEN
    scene = bx.read_scene(file, frames={"a": {"position": [0, 0, 2]}})
    assert scene.shapes[0].position.tolist() == [0, 0, 2]


def test_other_formats_lose_their_nan_too_but_nothing_else(tmp_path):
    rows = "".join(f"{x} {y} {z}\n" for x, y, z in POINTS)
    axes = "".join(f"property float {axis}\n" for axis in "xyz")
    ply = f"ply\nformat ascii 1.0\nelement vertex {len(POINTS)}\n{axes}end_header\n{rows}"
    (tmp_path / "a.ply").write_text(ply)
    (tmp_path / "a.xyz").write_text(rows)
    np.save(tmp_path / "a.npy", np.reshape(POINTS, (2, -1, 3)))
    for name in "a.ply", "a.xyz", "a.npy":
        assert cloud(tmp_path / name).points.tolist() == SEEN

    (tmp_path / "a.ply").write_text(ply.removesuffix("7 7 7\n"))
    np.save(tmp_path / "a.npy", np.full((4, 3), np.nan))
    trimesh.creation.box().export(tmp_path / "box.ply")
    for name, words in ("a.ply", "says 104"), ("a.npy", "no finite"), ("box.ply", "as a mesh"):
        with pytest.raises(bx.FileError, match=words):
            cloud(tmp_path / name)
