"""A mesh is read whole, or refused."""

import json

import numpy as np
import pytest
import trimesh

import brachis as bx
from tests.bodies.robots import joint, link, write

CUBE = trimesh.creation.box()
PAINT = (
    "<bind_material><technique_common><instance_material symbol='m' target='#gone'/>"
    "</technique_common></bind_material>"
)


def collada(path, second, faces="<triangles count='1'>{}<p>0 1 2</p></triangles>"):
    """A unit square's faces in decimetres, placed at the origin, and by `second` at x = 4."""
    axes = "".join(f"<param name='{axis}' type='float'/>" for axis in "XYZ")
    corners = "<input semantic='VERTEX' source='#v' offset='0'/>"
    path.write_text(f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema">
<asset><unit meter="0.1"/></asset><library_geometries><geometry id="g"><mesh><source id="s">
<float_array id="a" count="12">0 0 0 1 0 0 1 1 0 0 1 0</float_array><technique_common>
<accessor source="#a" count="4" stride="3">{axes}</accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#s"/></vertices>{faces.format(corners)}
</mesh></geometry></library_geometries><library_visual_scenes><visual_scene id="w">
<node><instance_geometry url="#g"/></node><node><translate>4 0 0</translate>{second}</node>
</visual_scene></library_visual_scenes><scene><instance_visual_scene url="#w"/></scene>
</COLLADA>""")
    return path


@pytest.mark.parametrize(
    "faces",
    [
        "<triangles count='2'>{}<p>0 1 2 0 2 3</p></triangles>",
        "<polylist count='1'>{}<vcount>4</vcount><p>0 1 2 3</p></polylist>",
        "<polygons count='1'>{}<p>0 1 2 3</p></polygons>",
        "<trifans count='1'>{}<p>0 1 2 3</p></trifans>",
        "<tristrips count='1'>{}<p>0 1 3 2</p></tristrips>",
    ],
)
def test_a_collada_part_with_a_missing_material_is_kept(tmp_path, faces):
    second = f"<instance_light url='#gone'/><instance_geometry url='#g'>{PAINT}</instance_geometry>"
    mesh = bx.Mesh.from_file(collada(tmp_path / "m.dae", second, faces))
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).area == pytest.approx(0.02)
    assert np.ptp(mesh.vertices, axis=0) == pytest.approx([0.5, 0.1, 0])


@pytest.mark.parametrize(
    "second",
    [
        "<instance_geometry url='#gone'/>",
        "<instance_node url='#gone'/>",
        "<instance_controller url='#c'/>",
    ],
)
def test_a_collada_part_that_cannot_be_read_is_an_error(tmp_path, second):
    with pytest.raises(bx.FileError, match=r"m\.dae"):
        bx.Mesh.from_file(collada(tmp_path / "m.dae", second))


@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("stl", {"file_type": "stl"}),
        ("stl", {"file_type": "stl_ascii"}),
        ("ply", {"file_type": "ply", "encoding": "ascii"}),
        ("ply", {"file_type": "ply"}),
        ("off", {"file_type": "off"}),
        ("glb", {"file_type": "glb"}),
    ],
)
def test_a_file_that_is_cut_short_is_whole_or_refused(tmp_path, suffix, options):
    written, count = CUBE.export(**options), 12
    written = written.encode() if isinstance(written, str) else written
    if options["file_type"] == "stl_ascii":
        written, count = written + b"\n" + written, 24
    (file := tmp_path / f"m.{suffix}").write_bytes(written)
    assert len(bx.Mesh.from_file(file).faces) == count
    for share in (0.7, 0.8, 0.9):
        file.write_bytes(written[: int(share * len(written))])
        with pytest.raises(bx.FileError):
            bx.Mesh.from_file(file)


def gltf(folder, mesh):
    for name, contents in trimesh.exchange.gltf.export_gltf(trimesh.Scene(mesh)).items():
        (folder / name).write_bytes(contents)
    return folder / "model.gltf"


def test_a_gltf_part_that_would_be_dropped_is_an_error(tmp_path):
    file = gltf(tmp_path, [CUBE, trimesh.creation.icosahedron()])
    tree = json.loads(file.read_text())
    tree["meshes"][1]["primitives"][0]["mode"] = 6  # a fan of 60 corners
    file.write_text(json.dumps(tree))
    with pytest.raises(bx.FileError, match="lists 70 triangles, of which 12"):
        bx.Mesh.from_file(file)
    del tree["accessors"][tree["meshes"][1]["primitives"][0]["attributes"]["POSITION"]][
        "bufferView"
    ]
    file.write_text(json.dumps(tree))
    with pytest.raises(bx.FileError, match="compressed"):
        bx.Mesh.from_file(file)


def test_spheres_follow_a_gltf_whose_buffer_alone_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("BRACHIS_CACHE", str(tmp_path / "cache"))
    part = link("b", ("0 0 0", '<mesh filename="model.gltf"/>'))
    urdf, texts = write(tmp_path / "r.urdf", link("a"), part, joint("j", "a", "b")), set()
    for side in (1, -1):
        corners = [[0, -0.05, 0], [0, 0.05, 0], [0.1, side * 0.05, 0]]
        texts.add(gltf(tmp_path, trimesh.Trimesh(corners, [[0, 1, 2]])).read_text())
        robot = bx.Robot.from_urdf(urdf)
        assert (
            np.linalg.norm(robot.sphere_centres - corners[2], axis=1) <= robot.sphere_radii + 1e-7
        ).any()
    assert len(texts) == 1
