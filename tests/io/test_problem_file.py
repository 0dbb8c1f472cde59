import numpy as np
import pytest
import trimesh

import brachis as bx
from tests.bodies.robots import write_arm

PROBLEM = """
robot: {urdf: arm.urdf, srdf: arm.srdf, group: arm}
scene:
  margin: 1e-2
  obstacles:
    - {type: sphere, name: ball, radius: 0.1, position: [0.8, 0, 0]}
start: left
goal: [-1, 0, 0]
constraints:
  - {type: via, pose: {shoulder: 0, elbow: 1.5, wrist: 1}, at: 0.4}
seed: 3
"""


@pytest.fixture
def read(tmp_path):
    write_arm(tmp_path)

    def read(text):
        (tmp_path / "problem.yaml").write_bytes(text.encode())
        return bx.read_problem(tmp_path / "problem.yaml")

    return read


@pytest.mark.parametrize(
    "text",
    [
        PROBLEM,
        "\ufeff" + PROBLEM.replace("\n", "\r\n"),
        PROBLEM.replace("start", "Start").replace("sphere", "Sphere") + "steps:\n",
        PROBLEM.replace("[-1, 0, 0]", "-1 0 0"),
    ],
)
def test_a_file_plans_as_the_same_call_does(tmp_path, read, text):
    expected = bx.plan(
        [1.2, 0.1, 0],
        [-1, 0, 0],
        body=bx.Robot.from_urdf(tmp_path / "arm.urdf"),
        scene=bx.Scene([bx.Sphere(0.1, position=(0.8, 0, 0))], margin=0.01),
        constraints=[bx.Via([0, 1.5, 1], at=0.4)],
        seed=3,
    )
    found = bx.plan(**read(text))
    np.testing.assert_array_equal(found.trajectory.positions, expected.trajectory.positions)


def test_goal_sets_and_link_targets(read):
    several = read(PROBLEM.replace("[-1, 0, 0]", "[left, [-1, 0, 0]]"))["goal"]
    assert several.tolist() == [[1.2, 0.1, 0], [-1, 0, 0]]
    target = read(PROBLEM.replace("[-1, 0, 0]", "{link: tool, position: [0.3, -0.6, 0]}"))
    np.testing.assert_allclose(
        bx.plan(**target).trajectory.points()[-1, -1], [0.3, -0.6, 0], atol=1e-6
    )


def test_meshes_clouds_and_held_objects(tmp_path, read):
    trimesh.creation.box((100, 200, 300)).export(tmp_path / "part.obj")
    trimesh.PointCloud(np.eye(3)).export(tmp_path / "scan.ply")
    problem = read("""
robot:
  planar_chain: 2
  holding: [{link: tip_end, shape: {type: sphere, radius: 0.1, name: cup}}]
scene:
  - {type: mesh, file: part.obj, scale: 0.001}
  - {type: point_cloud, file: scan.ply, radius: 0.01}
start: [0, 0]
goal: [1, 1]
constraints: [{type: on_plane, link: cup, normal: [0, 0, 1]}]
""")
    mesh, cloud = problem["scene"].shapes
    np.testing.assert_allclose(np.ptp(mesh.vertices, axis=0), [0.1, 0.2, 0.3])
    assert (cloud.points.tolist(), cloud.radius) == (np.eye(3).tolist(), 0.01)
    assert problem["body"].point_names[-1] == problem["constraints"][0].link == "cup"


def test_frames_of_one_take_keep_their_timing_and_columns_go_by_name(tmp_path, read):
    poses = np.arange(33.0).reshape(11, 3) / 30
    bx.Trajectory(poses, rate=20, names=["wrist", "elbow", "shoulder"]).write(tmp_path / "take.npz")
    ends = "start: take.npz:2\ngoal: {file: take.npz, frame: -1}\n"
    problem = read(ends + "constraints: [{type: via, pose: 'take.npz:4'}]")
    assert (problem["duration"], problem["steps"]) == (0.4, 9)
    assert problem["constraints"][0].at == pytest.approx(0.25)
    problem = read(ends + "robot: arm.urdf")
    assert problem["goal"].tolist() == poses[-1, ::-1].tolist()
    assert "duration" not in problem


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed: 3", "sead: 3", "'sead'. Valid names: seed"),
        ("seed: 3", "seed: 3\nseed: 4", "line 12.*duplicate"),
        ("seed: 3", "seed: 3\nSeed: 4", "twice"),
        ("seed: 3", "steps: many", "steps: .*integer.*'many'"),
        ("seed: 3", "version: 2", "version"),
        ("seed: 3", "seed: !!python/name:os.getpid", "not valid YAML"),
        ("group: arm", "limits: ", "robot: The key 'limits' is empty"),
        ("group: arm", "locked: {wrist: true}", "locked.wrist: It must be a number, not true"),
        ("[-1, 0, 0]", "{link: tool, position: [0.5, 0, 0], at: 0.5}", "goal: .*at the end"),
        ("at: 0.4", "at: ", "'at' is empty"),
        ("start: left", "", "start: This key is missing"),
        ("start: left", "start: lefty", "start: .*Valid names: left"),
        ("[-1, 0, 0]", "[-1, 0]", "goal: .*2 values, but needs 3"),
        ("[-1, 0, 0]", "[-1, 0, .nan]", "goal: .*finite"),
        ("[-1, 0, 0]", "{link: tool}", "goal: .*'position'"),
        ("radius: 0.1", "radius: -1", r"scene: obstacles\[0\]: ball: radius"),
        ("radius: 0.1", "size: [1, 1, 1]", r"obstacles\[0\]: .*'size'"),
        ("radius: 0.1, ", "", "needs the key 'radius'"),
        ("[0.8, 0, 0]", "[0,8, 0, 0]", r"scene.obstacles\[0\].position"),
        ("type: via", "type: vai", r"constraints\[0\]: .*Valid names: via"),
        ("at: 0.4", "values: [0, 0, 0]", "both pose and values"),
        (", wrist: 1", "", r"constraints\[0\]: .*no value for wrist"),
        ("group: arm", "group: leg", "robot: .*'leg'"),
        ("arm.urdf", "leg.urdf", "robot: Cannot read .*leg.urdf"),
    ],
)
def test_errors_name_the_file_and_the_key(read, old, new, message):
    with pytest.raises(bx.FileError, match=f"(?s)problem.yaml.*{message}"):
        read(PROBLEM.replace(old, new))


def test_only_a_harmless_key_may_be_empty(read):
    assert "duration" not in read("start: [0]\ngoal: [1]\nduration:")
    with pytest.raises(bx.FileError, match="'constraints' is empty"):
        read("start: [0]\ngoal: [1]\nconstraints:")
