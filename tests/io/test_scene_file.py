import json

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import brachis as bx
from tests.bodies.robots import write_arm

CHAIN = bx.Robot.planar_chain(2)
QUARTER = [0, 0, 0.5**0.5, 0.5**0.5]
ROBOWFLEX = """
name: cell
world:
  collision_objects:
    - id: shelf
      header: {frame_id: /world}
      pose: {position: [1, 0, 0], orientation: [0, 0, 1, 1]}
      primitives:
        - {type: box, dimensions: [0.1, 0.2, 0.3]}
        - {type: cylinder, dimensions: [0.5, 3e-2]}
      primitive_poses:
        - {position: [0.5, 0, 0], orientation: [0, 0, 0, 1]}
        - {position: [0, 0, 0.2], orientation: [1, 0, 0, 0]}
allowed_collision_matrix:
  entry_names: [shelf, hand, gone]
  entry_values: [[false, true, true], [true, false, false], [true, false, false]]
link_padding: [{link_name: hand, padding: 0.01}]
"""
ECHOED = """
robot_state: {attached_collision_objects: [], multi_dof_joint_state: {transforms: []}}
allowed_collision_matrix:
  entry_names: [shelf, hand]
  entry_values: [{enabled: [false, true]}, {enabled: [true, false]}]
link_padding: [{link_name: hand, padding: 0.01}]
world:
  collision_objects:
  - header: {stamp: {sec: 0, nanosec: 0}, frame_id: base}
    id: shelf
    pose: {position: {x: 1, y: 0, z: 0}, orientation: {x: 0, y: 0, z: 0.5, w: 0.5}}
    type: {key: '', db: ''}
    primitives:
    - {type: 1, dimensions: [0.1, 0.2, 0.3], polygon: {points: []}}
    - {type: 3, dimensions: [0.5, 0.03]}
    primitive_poses:
    - {position: {x: 0.5, y: 0, z: 0}, orientation: {x: 0, y: 0, z: 0, w: 0}}
    - {position: {x: 0, y: 0, z: 0.2}, orientation: {x: 1, y: 0, z: 0, w: 0}}
    meshes: []
    operation: "\\0"
  octomap: {octomap: {data: []}}
---
"""


def read(folder, text, *robot):
    (folder / "scene.yaml").write_text(text)
    return bx.read_scene(folder / "scene.yaml", *robot)


@pytest.mark.parametrize("text", [ROBOWFLEX, ECHOED])
def test_both_spellings_give_the_same_scene(tmp_path, text):
    scene = read(tmp_path, text, bx.Robot.from_urdf(*write_arm(tmp_path)))
    box, can = scene.shapes
    assert (box.size.tolist(), can.height, can.radius) == ([0.1, 0.2, 0.3], 0.5, 0.03)
    np.testing.assert_allclose([box.position, can.position], [[1, 0.5, 0], [1, 0, 0.2]], atol=1e-15)
    turns = Rotation.from_euler("ZX", [[90, 0], [90, 180]], degrees=True).as_matrix()
    np.testing.assert_allclose([box.frame[:3, :3], can.frame[:3, :3]], turns, atol=1e-14)
    assert (scene.names, scene.margin) == (("shelf", "shelf"), 0.01)
    assert scene.allowed == (("shelf", "hand"),)


def test_meshes_planes_fixed_frames_and_the_robot_s_place(tmp_path):
    trimesh.creation.box((1, 1, 1)).export(tmp_path / "cube.stl")
    mesh, ceiling = read(
        tmp_path,
        """
robot_state: {multi_dof_joint_state: {transforms: [{translation: [0, 0, 1]}]}}
fixed_frame_transforms:
  - {header: {frame_id: bench}, child_frame_id: world, transform: {translation: [2, 0, 0]}}
world:
  collision_objects:
    - {id: part, header: {frame_id: bench}, meshes: [{resource: cube.stl, dimensions: [1, 2, 3]}]}
    - {id: ceiling, planes: [{coef: [0, 0, 2, -6]}]}
    - {id: gone, primitives: [{type: sphere, dimensions: [1]}]}
    - {id: gone, operation: remove}
""",
    ).shapes
    assert (mesh.position.tolist(), np.ptp(mesh.vertices, axis=0).tolist()) == (
        [2, 0, -1],
        [1, 2, 3],
    )
    assert (ceiling.position.tolist(), ceiling.normal.tolist()) == ([0, 0, 2], [0, 0, -1])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("type: box", "type: cube", r"collision_objects\[0\]\.primitives\[0\]\.type"),
        ("primitives:", "primitive:", r"collision_objects\[0\].*'primitive'"),
        ("[0.1, 0.2, 0.3]", "[0.1, 0.2]", "box's dimensions"),
        ("/world", "hand", "frame 'hand'"),
        ("world:\n", "wrold:\n", "'wrold'.*world"),
        ("link_padding", "link_paddings", "'link_paddings'"),
        ("padding: 0.01", "pad: 0.01", "'pad'"),
        ("frame_id", "frame", "'frame'"),
        ("/world", "", "'frame_id' is empty"),
        ("[1, 0, 0]", "", "'position' is empty"),
        ("[0, 0, 1, 1]", "{z: 1}", "needs its w"),
        ("[shelf, hand, gone]", "[shelf, hand, '...']", "--full-length"),
        ("name: cell", "is_diff: true", "only the changes"),
        ("    - id: shelf", "    - id: bare\n    - id: shelf", "no primitives"),
        ("name: cell", "link_scale: [{link_name: hand, scale: 1.1}]", "link_scale"),
        ("world:\n", "world:\n  octomap: {octomap: {data: [1]}}\n", "world.octomap: Its id"),
        ("name: cell", "robot_state: {attached_collision_objects: [{}]}", "link_name"),
        ("name: cell", "name: [cell", "line 3"),
    ],
)
def test_what_cannot_be_kept_is_refused(tmp_path, old, new, message):
    with pytest.raises(bx.FileError, match=f"scene.yaml.*{message}"):
        read(tmp_path, ROBOWFLEX.replace(old, new), bx.Robot.from_urdf(*write_arm(tmp_path)))


def test_the_robot_s_joint_values_are_kept_read_only(tmp_path):
    text = "robot_state: {joint_state: {name: [lift, swing], position: [0.5, -1]}}\nworld: {}"
    values = read(tmp_path, text).joint_values
    assert (values, bx.Scene().joint_values) == ({"lift": 0.5, "swing": -1}, {})
    with pytest.raises(TypeError):
        values["lift"] = 0


def ball(name="post", frame="", at=(0, 0, 0), **more):
    shape = {
        "primitives": [{"type": 2, "dimensions": [0.05]}],
        "primitive_poses": [{"position": at}],
    }
    return {"id": name, "header": {"frame_id": frame}} | shape | more


def fixed(name, at, planning="world", turn=(0, 0, 0, 1)):
    transform = {"translation": at, "rotation": turn}
    return {"header": {"frame_id": name}, "child_frame_id": planning, "transform": transform}


def places(folder, objects, robot=None, frames=None, **keys):
    (folder / "s.yaml").write_text(json.dumps({"world": {"collision_objects": objects}} | keys))
    shapes = bx.read_scene(folder / "s.yaml", robot, frames=frames).shapes
    return [(shape.name, *shape.position.round(9).tolist()) for shape in shapes]


@pytest.mark.parametrize("planning", ["world", "odom"])
def test_a_fixed_frame_is_named_by_its_header(tmp_path, planning):
    frames = [fixed(planning, [0, 0, 0], planning), fixed("cam", [1, 0, 2], planning, QUARTER)]
    objects = [ball("a", planning, [0.2, 0, 0]), ball("b", "/cam", [0.2, 0, 0])]
    found = places(tmp_path, objects, fixed_frame_transforms=frames)
    assert found == [("a", 0.2, 0, 0), ("b", 1, 0.2, 2)]


@pytest.mark.parametrize("count", [1, 2])
def test_frames_written_as_for_tf_are_refused(tmp_path, count):
    frames = [fixed("world", [1, 0, 0], name) for name in ["shelf", "bin"][:count]]
    with pytest.raises(bx.FileError, match=r"shelf.*header\.frame_id"):
        places(tmp_path, [ball()], fixed_frame_transforms=frames)


@pytest.mark.parametrize("robot", [None, CHAIN])
def test_an_unknown_frame_is_refused_until_it_is_stated(tmp_path, robot):
    objects = [ball(frame="camera", at=[0.5, 0, 0])]
    with pytest.raises(bx.FileError, match=r"'camera'.*--frame camera="):
        places(tmp_path, objects, robot)
    stated = {"camera": "mast", "mast": {"position": [1, 0, 1], "quaternion_xyzw": QUARTER}}
    assert places(tmp_path, objects, robot, stated) == [("post", 1, 0.5, 1)]
    with pytest.warns(bx.BrachisWarning, match="'spare'"):
        found = places(tmp_path, objects, robot, {"camera": "world", "spare": "world"})
    assert found == [("post", 0.5, 0, 0)]
    with pytest.raises(bx.FileError, match="'camera'"):
        places(tmp_path, objects, robot, {"camera": "mast", "mast": "camera"})


def test_a_moving_link_s_frame_is_where_the_scene_s_state_has_it(tmp_path):
    state = {"joint_state": {"name": CHAIN.names[:1], "position": [np.pi / 2]}}
    found = places(tmp_path, [ball(frame="link_0", at=[2, 0, 0])], CHAIN, robot_state=state)
    assert found == [("post", 0, 2, 0)]
    with pytest.raises(bx.FileError, match="'tip' is a link that moves"):
        places(tmp_path, [ball(frame="tip")], CHAIN, robot_state=state)


def test_objects_and_their_subframes_are_frames(tmp_path):
    hook = {"subframe_names": ["hook"], "subframe_poses": [{"position": [0, 1, 0]}]}
    objects = [ball("a", at=[1, 0, 0], **hook), ball("b", "a", [0, 0, 1]), ball("c", "a/hook")]
    assert places(tmp_path, objects)[1:] == [("b", 1, 0, 1), ("c", 1, 1, 0)]


def test_operations_are_carried_out_in_turn(tmp_path):
    first, second = ball(at=[1, 0, 0]), ball(at=[2, 0, 0])
    with pytest.warns(bx.BrachisWarning, match="twice"):
        assert places(tmp_path, [first, second]) == [("post", 2, 0, 0)]
    move = {"id": "post", "operation": 3, "pose": {"position": [0, 5, 0], "orientation": QUARTER}}
    assert places(tmp_path, [first, move]) == [("post", 0, 5, 0)]
    with pytest.warns(bx.BrachisWarning, match="appended"):
        found = places(tmp_path, [first, second | {"operation": 2}, move])
    assert found == [("post", 0, 5, 0), ("post", 0, 6, 0)]
    assert places(tmp_path, [first, {"operation": 1}, ball("b")]) == [("b", 0, 0, 0)]
    with pytest.raises(bx.FileError, match="no earlier entry adds"):
        places(tmp_path, [move])


def test_spare_dimensions_are_passed_over(tmp_path):
    _, can = read(tmp_path, ROBOWFLEX.replace("3e-2]", "3e-2, 0]")).shapes
    assert (can.height, can.radius) == (0.5, 0.03)


def test_a_removed_object_loses_its_allowed_contacts(tmp_path):
    matrix = {"entry_names": ["post", "tip"], "entry_values": [[False, True], [False, False]]}
    for objects, count in ([ball()], 1), ([ball(), {"id": "post", "operation": 1}, ball()], 0):
        scene = {"world": {"collision_objects": objects}, "allowed_collision_matrix": matrix}
        assert len(read(tmp_path, json.dumps(scene), CHAIN).allowed) == count


TEXT = """cell
* left post
1 0 0
0 0 0.7071067811865476 0.7071067811865476
3
cylinder
0.05 0.4
0.5 0 0
0 0 0 1
0 0 0 0
mesh
3 1
0 0 0
1 0 0
0 2 0
0 1 2
0 0 0
0 0 0 1
1 0 0 1
plane
0 0 1 -2
0 0 0
0 0 0 1
0 0 0 0
1
tip
0 0 0.2
0 0 0 1
.
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\n\n"])
def test_rviz_s_text_is_read_in_its_new_and_old_forms(tmp_path, newline):
    file = tmp_path / "cell.scene"
    file.write_bytes(TEXT.replace("\n", newline).encode())
    can, mesh, roof = bx.read_scene(file).shapes
    assert (can.name, can.radius, can.height) == ("left post", 0.05, 0.4)
    np.testing.assert_allclose([can.position, roof.position], [[1, 0.5, 0], [1, 0, 2]], atol=1e-12)
    assert mesh.vertices[mesh.faces].tolist() == [[[0, 0, 0], [1, 0, 0], [0, 2, 0]]]
    file.write_text("old\n* a\n1\nbox\n1 2 3\n4 5 6\n0 0 0 1\n0 0 0 0\n.")
    (box,) = bx.read_scene(file).shapes
    assert (box.size.tolist(), box.position.tolist()) == ([1, 2, 3], [4, 5, 6])


def test_a_text_that_is_cut_short_anywhere_is_refused(tmp_path):
    for end in range(len(TEXT) - 1):
        (tmp_path / "cell.scene").write_text(TEXT[:end])
        with pytest.raises(bx.FileError, match=r"cell\.scene"):
            bx.read_scene(tmp_path / "cell.scene")


@pytest.mark.parametrize(
    ("scene", "key"),
    [
        ("", "scene"),
        ("{file: , margin: 0.01}", "file"),
        ("[{type: sphere, radius: 1, position: }]", "position"),
    ],
)
def test_an_empty_key_in_a_problem_s_scene_is_refused(tmp_path, scene, key):
    (tmp_path / "p.yaml").write_text(f"start: [0]\ngoal: [1]\nscene: {scene}")
    with pytest.raises(bx.FileError, match=f"'{key}' is empty"):
        bx.read_problem(tmp_path / "p.yaml")


@pytest.mark.parametrize("back", [None, "same", "finer"])
def test_a_closed_mesh_is_solid_however_many_sides_its_faces_have(back):
    def mesh(*sizes):
        parts = [trimesh.creation.box([size] * 3) for size in sizes]
        parts[-1].invert()
        behind = [part.copy() if back == "same" else part.subdivide() for part in parts if back]
        for part in behind:
            part.invert()
        whole = trimesh.util.concatenate(parts + behind)
        turned = Rotation.from_rotvec([0.3, 0.2, 0.1]).apply(whole.vertices)
        return bx.Scene([bx.Mesh(turned, whole.faces)])

    with pytest.raises(bx.PlanningError) as failure:
        bx.plan([0, 0], [1, 0], body=CHAIN, scene=mesh(3))
    assert failure.value.reason == "start_in_collision"
    room = bx.plan([0, 0], [1, 0], body=CHAIN, scene=mesh(4, 3))
    assert room.trajectory.positions[-1].tolist() == [1, 0]


def test_a_link_on_an_unplanned_joint_is_where_the_scene_saw_it(tmp_path):
    (tmp_path / "r.urdf").write_text(
        '<robot name="r"><link name="base"/><link name="mast"/><link name="arm"/>'
        '<joint name="lift" type="prismatic"><parent link="base"/><child link="mast"/>'
        '<axis xyz="0 0 1"/><limit lower="0" upper="1" velocity="1" effort="1"/></joint>'
        '<joint name="swing" type="continuous"><parent link="mast"/><child link="arm"/></joint>'
        "</robot>"
    )
    free = bx.Robot.from_urdf(tmp_path / "r.urdf", joints=["swing"])
    locked, objects = free.with_joints({"lift": 0.2}), [ball(frame="mast")]
    state = {"joint_state": {"name": ["lift"], "position": [0.7]}}
    for robot in free, locked:
        assert places(tmp_path, objects, robot, robot_state=state) == [("post", 0, 0, 0.7)]
    assert places(tmp_path, objects, locked) == [("post", 0, 0, 0.2)]
    with pytest.raises(bx.FileError, match="'mast' is a link that moves"):
        places(tmp_path, objects, free)
