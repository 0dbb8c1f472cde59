import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import brachis as bx
from tests.bodies.robots import write_arm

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
fixed_frame_transforms: [{child_frame_id: bench, transform: {translation: [2, 0, 0]}}]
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
        ("primitives:", "primitive:", r"collision_objects\[0\]\.primitive:"),
        ("[0.1, 0.2, 0.3]", "[0.1, 0.2]", "box's dimensions"),
        ("/world", "hand", "frame 'hand'"),
        ("world:\n", "wrold:\n", "world: This key is missing"),
        ("world:\n", "world:\n  octomap: {octomap: {data: [1]}}\n", "octomap"),
        ("name: cell", "robot_state: {attached_collision_objects: [{}]}", "holding"),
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
