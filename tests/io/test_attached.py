"""MoveIt's attached objects, held by the robot that is planned."""

import pickle

import numpy as np
import pytest

import brachis as bx
from brachis.cli.main import main
from tests.bodies.robots import write_arm

# The arm ends at 0.9 m. Only the ball that it holds reaches the post.
SCENE = """
robot_state:
  attached_collision_objects:
    - link_name: tool
      touch_links: [fore]
      weight: 0.0
      object:
        id: ball
        header: {frame_id: tool}
        pose: {position: [0.2, 0, 0]}
        primitives: [{type: sphere, dimensions: [0.05]}]
world:
  collision_objects:
    - id: post
      pose: {position: [1.1, 0, 0]}
      primitives: [{type: sphere, dimensions: [0.05]}]
"""
START, GOAL = [-0.6, 0, 0], [0.6, 0, 0]


@pytest.fixture
def arm(tmp_path):
    return bx.Robot.from_urdf(*write_arm(tmp_path))


@pytest.fixture
def read(tmp_path, arm):
    def read(old="", new="", robot=arm):
        (tmp_path / "scene.yaml").write_text(SCENE.replace(old, new))
        return bx.read_scene(tmp_path / "scene.yaml", robot)

    return read


def ball_to_post(motion):
    turns = np.cumsum(motion.at(np.linspace(0, motion.duration, 2000)), axis=1)
    return abs(np.exp(1j * turns) @ [0.3, 0.3, 0.5] - 1.1).min() - 0.1


def test_the_held_object_keeps_clear_however_the_scene_arrives(arm, read):
    scene = read()
    for each in scene, read(robot=None), pickle.loads(pickle.dumps(scene.adding())):
        assert ball_to_post(bx.plan(START, GOAL, body=arm, scene=each).trajectory) > 0
    assert ball_to_post(bx.plan(START, GOAL, body=arm, scene=scene.without("ball")).trajectory) < 0


def test_problem_files_and_the_command_line_hold_it_too(tmp_path, read):
    read()
    problem, output = tmp_path / "problem.yaml", tmp_path / "plan.npz"
    problem.write_text(f"{{robot: arm.urdf, scene: scene.yaml, start: {START}, goal: {GOAL}}}")
    assert ball_to_post(bx.plan(**bx.read_problem(problem)).trajectory) > 0
    assert main(["plan", str(problem), "-o", str(output), "--retime"]) == 0
    assert ball_to_post(bx.read(output)) > 0
    assert bx.read(output).point_names[-1] == "ball"


def test_a_robot_that_holds_it_already_is_kept_and_another_of_its_name_is_refused(arm, read):
    scene = read()
    holder = bx.plan(START, GOAL, body=arm, scene=scene).trajectory.body
    assert bx.plan(GOAL, START, body=arm, scene=scene).trajectory.body is holder
    assert bx.plan(GOAL, START, body=holder, scene=scene).trajectory.body is holder
    with pytest.raises(bx.InputError, match="something else of that name"):
        bx.plan(START, GOAL, body=arm.holding(bx.Sphere(0.01, name="ball"), "tool"), scene=scene)


def test_touch_links_and_the_matrix_allow_contact(arm, read):
    back = "position: [0.2, 0, 0]", "position: [-0.45, 0, 0]"  # inside the forearm
    bx.plan(START, GOAL, body=arm, scene=read(*back))
    with pytest.raises(bx.PlanningError, match="fore"):
        bx.plan(START, GOAL, body=arm, scene=read(SCENE, SCENE.replace(*back).replace("fore", "")))
    matrix = "{entry_names: [post, ball], entry_values: [[false, true], [true, false]]}"
    allowed = read("world:", f"allowed_collision_matrix: {matrix}\nworld:")
    assert ball_to_post(bx.plan(START, GOAL, body=arm, scene=allowed).trajectory) < 0


def test_an_object_in_another_frame_is_placed_by_the_scene_s_joints(read):
    state = f"joint_state: {{name: [shoulder, elbow, wrist], position: [{np.pi / 2}, 0, 0]}}"
    text = SCENE.replace("frame_id: tool", "frame_id: world")
    (held,) = read(SCENE, text.replace("robot_state:", f"robot_state:\n  {state}")).attached
    assert held.shape.position == pytest.approx([-0.9, -0.2, 0])
    with pytest.raises(bx.FileError, match="'tool' is a link that moves"):
        read(SCENE, text)


def test_several_shapes_become_one_that_covers_them(read):
    one = "        primitives: [{type: sphere, dimensions: [0.05]}]\nworld"
    two = """        primitives: [{type: box, dimensions: [0.1, 0.1, 0.1]},
          {type: box, dimensions: [0.2, 0.2, 0.2]}]
        primitive_poses: [{position: [0, 1, 0]}, {}]\nworld"""
    (held,) = read(one, two).attached
    bounds = held.shape.vertices.min(axis=0), held.shape.vertices.max(axis=0)
    assert np.array(bounds) == pytest.approx(np.array([[0.1, -0.1, -0.1], [0.3, 1.05, 0.1]]))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("link_name: tool", "link_name: tol", "tool"),
        ("id: ball", "id: post", "both in the world and attached"),
        ("id: ball", "id: ball\n        operation: remove", "can only add"),
        ("id: ball", "id: ball\n        planes: [{coef: [0, 0, 1, 0]}]", "cannot hold a plane"),
        ("touch_links", "touch_link", "touch_links"),
    ],
)
def test_what_cannot_be_held_is_refused(read, old, new, message):
    with pytest.raises(bx.FileError, match=message):
        read(old, new)
