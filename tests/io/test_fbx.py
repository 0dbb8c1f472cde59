"""Reading FBX, against the closed form of an arm that swings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import brachis as bx
from brachis.io.gltf.mesh import skinned_meshes
from tests.io.gltf_samples import Player, posed

pytest.importorskip("ufbx")

SECOND = 46_186_158_000
# In centimetres, z up and at 24 Hz. The arm is 40 long, and 100 up. It starts 30° round, by its
# pre-rotation, and turns 90° more in a second. A square is skinned to the hand.
ARM = f"""; FBX 7.4.0 project file
FBXHeaderExtension: {{ FBXHeaderVersion: 1003
 FBXVersion: 7400 }}
GlobalSettings: {{ Properties70: {{
 P: "UpAxis", "int", "Integer", "", 2
 P: "UpAxisSign", "int", "Integer", "", 1
 P: "FrontAxis", "int", "Integer", "", 1
 P: "FrontAxisSign", "int", "Integer", "", -1
 P: "CoordAxis", "int", "Integer", "", 0
 P: "CoordAxisSign", "int", "Integer", "", 1
 P: "UnitScaleFactor", "double", "Number", "", 1
 P: "TimeMode", "enum", "", "", 11
}} }}
Objects: {{
 Model: 1, "Model::arm", "LimbNode" {{ Properties70: {{
  P: "RotationActive", "bool", "", "", 1
  P: "PreRotation", "Vector3D", "Vector", "", 0, 0, 30
  P: "Lcl Translation", "Lcl Translation", "", "A", 0, 0, 100
 }} }}
 Model: 2, "Model::hand", "LimbNode" {{ Properties70: {{
  P: "Lcl Translation", "Lcl Translation", "", "A", 40, 0, 0
 }} }}
 NodeAttribute: 3, "NodeAttribute::", "LimbNode" {{ TypeFlags: "Skeleton" }}
 NodeAttribute: 4, "NodeAttribute::", "LimbNode" {{ TypeFlags: "Skeleton" }}
 Model: 5, "Model::glove", "Mesh" {{ }}
 Geometry: 6, "Geometry::", "Mesh" {{
  Vertices: *12 {{ a: 0,0,0,10,0,0,10,10,0,0,10,0 }}
  PolygonVertexIndex: *4 {{ a: 0,1,2,-4 }}
 }}
 Deformer: 7, "Deformer::", "Skin" {{ }}
 Deformer: 8, "SubDeformer::", "Cluster" {{
  Indexes: *4 {{ a: 0,1,2,3 }}
  Weights: *4 {{ a: 1,1,1,1 }}
  Transform: *16 {{ a: 1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1 }}
  TransformLink: *16 {{ a: 1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1 }}
 }}
 AnimationStack: 9, "AnimStack::Take 001", "" {{ }}
 AnimationStack: 10, "AnimStack::swing", "" {{ Properties70: {{
  P: "LocalStart", "KTime", "Time", "", 0
  P: "LocalStop", "KTime", "Time", "", {SECOND}
 }} }}
 AnimationLayer: 11, "AnimLayer::", "" {{ }}
 AnimationCurveNode: 12, "AnimCurveNode::R", "" {{ }}
 AnimationCurve: 13, "AnimCurve::", "" {{
  KeyTime: *2 {{ a: 0,{SECOND} }}
  KeyValueFloat: *2 {{ a: 0,90 }}
  KeyAttrFlags: *1 {{ a: 4 }}
  KeyAttrDataFloat: *4 {{ a: 0,0,0,0 }}
  KeyAttrRefCount: *1 {{ a: 2 }}
 }}
}}
Connections: {{
 C: "OP", 12, 1, "Lcl Rotation"
 C: "OP", 13, 12, "d|Z"
"""
OWNERS = [
    (1, 0),
    (2, 1),
    (3, 1),
    (4, 2),
    (5, 0),
    (6, 5),
    (7, 6),
    (8, 7),
    (2, 8),
    (11, 10),
    (12, 11),
]
ARM += "".join(f' C: "OO", {child}, {owner}\n' for child, owner in OWNERS) + "}\n"


def test_an_arm_in_metres_with_y_up_and_its_mesh(read_text, folder):
    take = read_text("arm.fbx", ARM)
    assert (take.point_names, take.rate, len(take)) == (("arm", "hand"), 24, 25)
    angles = np.radians(30 + 90 * take.times)
    hand = np.c_[0.4 * np.cos(angles), np.ones(25), -0.4 * np.sin(angles)]
    assert_allclose(take.points()[:, 1], hand, atol=1e-6)
    (glove,) = skinned_meshes(take.body)
    corners = posed(glove, take.body, take.positions[16])  # when the arm points along -z
    square = [[x, 1, z] for x in (-0.1, 0) for z in (-0.5, -0.4)]
    assert_allclose(sorted(corners.round(5).tolist()), square, atol=1e-5)
    assert len(glove.faces) == 2
    take.write(folder / "arm.glb")
    played = Player(folder / "arm.glb").points("swing", take.times, ["hand"])
    assert_allclose(played[:, 0], hand, atol=1e-6)
    with pytest.raises(bx.FileError, match="only read"):
        take.write(folder / "out.fbx")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARM[:900], "damaged, or is not FBX"),
        (ARM.replace(f'"", {SECOND}', f'"", {SECOND * 10**7}'), "past the limit"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=["cut", "endless", "pointer"],
)
def test_bad_files_are_refused(read_text, text, message):
    with pytest.raises(bx.FileError, match=message):
        read_text("arm.fbx", text)
