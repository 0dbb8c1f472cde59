import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import trimesh

import brachis as bx
from brachis.cli import folder as cli_folder
from brachis.cli.main import main
from brachis.io.problem.problem_file import ProblemReader
from brachis.planning import forked
from tests.bodies.robots import write_arm

CHAIN = "robot: {planar_chain: 2}\nstart: [0, 0]\ngoal: [1, 0]\n"
PROBLEM = """
robot: {urdf: ../arm.urdf, srdf: ../arm.srdf}
scene: [{type: sphere, name: ball, radius: 0.1, position: [0.8, 0, 0]}]
start: left
goal: [%s, 0, 0]
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs `brachis plan --json` in a folder with an arm and four problems."""
    monkeypatch.chdir(tmp_path)
    write_arm(tmp_path)
    (tmp_path / "jobs").mkdir()
    for index in range(4):
        (tmp_path / "jobs" / f"{index}.yaml").write_text(PROBLEM % (-1 - index / 10))

    def run(line, code=0):
        assert main(["plan", *line.split(), "--json"]) == code
        return json.loads(capsys.readouterr().out or "null")

    return run


@pytest.mark.parametrize("suffix", ["json", "csv", "npz"])
def test_a_problem_file_gives_the_library_s_plan(run, suffix):
    expected = bx.retime(bx.plan(**bx.read_problem("jobs/0.yaml")).trajectory)
    assert run(f"jobs/0.yaml -o out.{suffix} --retime")["duration"] == expected.duration
    saved = bx.read(f"out.{suffix}")
    np.testing.assert_allclose(saved.positions, expected.at(saved.times), atol=3e-6)
    np.testing.assert_allclose(saved.at(expected.times), expected.positions, atol=3.1e-6)
    assert saved.duration == pytest.approx(expected.duration, abs=1e-8)


def test_options_make_a_problem_or_change_one(run):
    run("--robot arm.urdf --srdf arm.srdf --start -1,0,0.5 --goal left --via 0,1,1@0.25 -o a.npz")
    first = bx.read("a.npz")
    expected = [[-1, 0, 0.5], [0, 1, 1], [1.2, 0.1, 0]]
    np.testing.assert_allclose(
        first.at(first.duration * np.array([0, 0.25, 1])), expected, atol=1e-9
    )
    run("jobs/0.yaml --goal a.npz:0 --steps 80 -o b.npz")
    assert bx.read("b.npz").positions[79].tolist() == [-1, 0, 0.5]


def test_a_model_plans_between_frames_at_the_recording_s_rate(run):
    turns = np.linspace(0, 12, 400)
    take = bx.Trajectory(np.c_[np.cos(turns), np.sin(turns), np.sin(2 * turns)], rate=50)
    take.write("take.npz")
    bx.learn([take]).save("model.npz")
    run("--model model.npz --start take.npz:10 --goal take.npz:70 --via take.npz:30 -o out.npz")
    found = bx.read("out.npz")
    np.testing.assert_allclose(found.times, take.times[:61])
    np.testing.assert_allclose(
        found.positions[[0, 20, 60]], take.positions[[10, 30, 70]], atol=1e-9
    )


def test_a_failure_names_its_culprit_and_writes_no_plan(run, tmp_path):
    failure = run("jobs/0.yaml --goal 0,0,0 -o out.json", 1)
    assert (failure["reason"], failure["obstacle"]) == ("goal_in_collision", "ball")
    assert (
        "out.failed.npz"
        in run("jobs/0.yaml --duration 0.01 -o out.json --keep-attempt", 1)["error"]
    )
    assert [file.name for file in tmp_path.glob("out*")] == ["out.failed.npz"]


def test_inputs_are_never_overwritten(run, tmp_path):
    run("jobs/0.yaml -o a.npz")
    before = (tmp_path / "a.npz").read_bytes()
    assert "is an input" in run("jobs/0.yaml --start a.npz:3 -o a.npz", 2)["error"]
    assert (tmp_path / "a.npz").read_bytes() == before
    assert "--start" in run("--goal 1,2", 2)["error"]
    assert "folder" in run("jobs -o a.npz", 2)["error"]


def test_a_folder_resumes_and_plans_again_only_what_changed(run, tmp_path, monkeypatch):
    def statuses(line="", code=0):
        results = run(f"jobs -o plans --format json {line}", code)["results"]
        return " ".join(result["status"] for result in results)

    def interrupted(task, count):
        yield from ((index, task(index)) for index in range(2))
        raise KeyboardInterrupt

    monkeypatch.setattr(cli_folder, "on_all_cores", interrupted)
    run("jobs -o plans --format json", 130)
    with (tmp_path / "plans" / "journal.jsonl").open("a") as journal:
        journal.write('\n{"version": 1, "na')
    monkeypatch.setattr(cli_folder, "on_all_cores", forked.on_all_cores)
    assert statuses() == "kept kept planned planned"
    assert bx.read("plans/3.json").positions[-1, 0] == -1.3

    (tmp_path / "plans" / "0.json").write_text("{}")
    (tmp_path / "jobs" / "1.yaml").write_text(PROBLEM % 0)
    assert statuses(code=1) == "planned failed kept kept"
    (tmp_path / "jobs" / "1.yaml").write_text(PROBLEM % "x")
    assert statuses("--seed 1", code=2) == "planned invalid planned planned"
    urdf = tmp_path / "arm.urdf"
    urdf.write_text(urdf.read_text().replace("0.04", "0.041"))
    assert statuses("--seed 1", code=2) == "planned invalid planned planned"


def test_threads_that_share_a_reader_each_learn_their_own_problem_s_files(run):
    reader = ProblemReader()
    reader.read("jobs/0.yaml")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(reader.read, "jobs/1.yaml").result()
    assert [file.name for file in reader.files] == ["arm.srdf", "arm.urdf", "0.yaml"]


def test_a_part_s_frame_is_named_alike_in_a_file_and_on_the_command_line(run, tmp_path):
    np.savez("jobs/takes.npz", up=np.eye(3), down=-np.eye(3))
    (tmp_path / "jobs" / "0.yaml").write_text("start: takes.npz:down:-1\ngoal: [0, 0, 0]")
    run("jobs/0.yaml --goal jobs/takes.npz:up:1 -o a.npz")
    assert bx.read("a.npz").positions[[0, -1]].tolist() == [[0, 0, -1], [0, 1, 0]]
    run("jobs/0.yaml --goal jobs/takes.npz:up:1-0", code=2)


def test_a_package_s_folder_can_be_named(run, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    trimesh.creation.box([0.02] * 3).export(tmp_path / "elsewhere/tip.stl")
    (tmp_path / "rod.urdf").write_text(
        '<robot name="rod"><link name="a"/><link name="b"><collision><geometry>'
        '<mesh filename="package://parts/tip.stl"/></geometry></collision></link>'
        '<joint name="j" type="continuous"><parent link="a"/><child link="b"/></joint></robot>'
    )
    line = "--robot rod.urdf --start 0 --goal 1"
    assert "package://parts" in run(line, 2)["error"]
    assert run(f"{line} --package parts=elsewhere")["length"] == pytest.approx(1)


@pytest.mark.parametrize(
    "timing",
    [
        "duration: 10",
        "constraints: [{type: via, pose: [0.5, 0.5], during: [0.4, 0.7]}]",
        "duration: 9\nconstraints: [{type: velocity, values: [0.2, 0], at: 1}]",
    ],
)
def test_a_problem_s_own_timing_outlasts_retime(run, tmp_path, timing):
    (tmp_path / "p.yaml").write_text(CHAIN + timing)
    assert "not retimed" in run("p.yaml --retime -o a.npz")["warnings"][0]
    saved, asked = bx.read("a.npz"), bx.plan(**bx.read_problem("p.yaml")).trajectory
    np.testing.assert_array_equal(saved.times, asked.times)
    np.testing.assert_array_equal(saved.at(saved.times, 1), asked.at(asked.times, 1))


def test_a_via_pose_is_retimed_and_contradictions_are_refused(run, tmp_path):
    (tmp_path / "p.yaml").write_text(CHAIN)
    slow, fast = run("p.yaml --via 0.5,1"), run("p.yaml --via 0.5,1 --retime")
    assert fast["duration"] < slow["duration"]
    assert "--duration" in run("p.yaml --retime --duration 3", 2)["error"]
    assert "--robot" in run("--start 0 --goal 1 --retime", 2)["error"]


def test_a_frame_is_placed_by_an_option_and_another_scene_keeps_the_margin(run, tmp_path):
    (tmp_path / "p.yaml").write_text(CHAIN + "scene: {margin: 0.2}")
    (tmp_path / "s.yaml").write_text(
        "collision_objects: [{id: post, header: {frame_id: camera},"
        " primitives: [{type: sphere, dimensions: [0.05]}]}]"
    )
    line = "p.yaml --scene s.yaml"
    assert "--frame camera=" in run(line, 2)["error"]
    assert run(f"{line} --frame camera=0.5,0,0.2", 1)["obstacle"] == "post"
    assert run(f"{line} --frame camera=0.5,0,0.5,0,0,0,1")["length"] == pytest.approx(1)
    assert "X,Y,Z" in run(f"{line} --frame camera=1,2", 2)["error"]
    assert "no file" in run("p.yaml --frame camera=1,2,3", 2)["error"]


@pytest.mark.parametrize("package", ["ws", "props=ws/src/deep/things"])
def test_arguments_and_packages_reach_the_robot_and_the_scene(run, tmp_path, package):
    (folder := tmp_path / "ws/src/deep/things").mkdir(parents=True)
    (folder / "package.xml").write_text("<package><name>props</name></package>")
    trimesh.creation.box([0.1] * 3).export(folder / "cube.stl")
    (tmp_path / "s.yaml").write_text(
        "collision_objects: [{id: cube, meshes: [{resource: 'package://props/cube.stl'}],"
        " mesh_poses: [{position: [0.5, 0, 0]}]}]"
    )
    (tmp_path / "rod.xacro").write_text(
        '<robot name="rod" xmlns:xacro="http://www.ros.org/wiki/xacro"><link name="a"/>'
        '<link name="b"><collision><origin xyz="$(arg reach) 0 0"/><geometry>'
        '<sphere radius="$(arg size)"/></geometry></collision></link>'
        '<joint name="j" type="continuous"><parent link="a"/><child link="b"/></joint></robot>'
    )
    (tmp_path / "p.yaml").write_text(
        "robot: {urdf: rod.xacro, arguments: {reach: 9, size: 0.02}, packages: {%s: jobs}}\n"
        "scene: s.yaml\nstart: [0]\ngoal: [1]" % ("props" if "=" in package else "other")
    )
    assert "--package" in run("p.yaml", 2)["error"]
    assert run(f"p.yaml --package {package} --arg reach=0.5", 1)["obstacle"] == "cube"
    assert run(f"p.yaml --package {package} --arg reach:=0.2")["length"] == pytest.approx(1)
    line = f"view rod.xacro s.yaml --package {package} --arg reach=0.2 --arg size=0.1 -o a.png"
    assert main([*line.split(), "--figure", "still"]) == 0
