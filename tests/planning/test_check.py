import json
from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest

import brachis as bx
from benchmarks.cell import pick_and_place
from benchmarks.humanoid_cases import loaded
from benchmarks.tool_paths import HAND, READY, panda
from brachis.cli.main import main
from tests.planning.arm import GOAL, POST, START, load_arm, scene_of, write_arm

UPRIGHT = bx.Upright("hand", toward=(0, 0, -1))
POINT = bx.Markers(["point"])


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    robot, judge = load_arm(tmp_path_factory.mktemp("arm"))
    return replace(robot, acceleration_limits=np.full(7, 5.0)), judge


@pytest.fixture(scope="module")
def round_the_post(arm):
    return bx.plan(START, GOAL, body=arm[0], scene=scene_of(POST), constraints=[UPRIGHT]).trajectory


@pytest.mark.parametrize("suffix", [".npz", ".json", ".csv", ".mot"])
@pytest.mark.parametrize("retimed", [False, True])
def test_our_plans_are_valid_in_every_format_and_slice(
    arm, round_the_post, suffix, retimed, tmp_path
):
    motion = bx.retime(round_the_post) if retimed else round_the_post
    motion.write(file := tmp_path / f"plan{suffix}")
    for take in (motion, motion[7:31], motion[5:6], bx.read(file), bx.read(file)[3:-9]):
        assert bx.check(take, body=arm[0], scene=scene_of(POST), constraints=[UPRIGHT]) == []


@pytest.mark.parametrize("retimed", [False, True])
def test_a_new_obstacle_is_met_when_an_independent_judge_says_so(arm, retimed):
    robot, judge = arm
    motion = bx.plan(START, GOAL, body=robot).trajectory
    motion = bx.retime(motion) if retimed else motion
    [found] = bx.check(motion[5:], scene=scene_of(POST))
    assert found.obstacle == "post" and found.amount > 0.02 and found.link in robot.point_names
    assert not judge.contact(motion.at(np.linspace(0, found.time - 2e-4, 300)), [POST])
    assert judge.contact(motion.at([found.time + 2e-4]), [POST])
    assert bx.check(motion[:5], scene=scene_of(POST)) == []


def test_thin_things_between_rows_are_all_found_in_order():
    places = {"second": 7.25, "first": 1.5}
    sheets = [bx.Box((0, 1, 1), position=(x, 0, 0), name=name) for name, x in places.items()]
    take = bx.Trajectory([(0, 0, 0), (10, 0, 0), (5, 0, 0)], times=[100, 110, 111], body=POINT)
    found = bx.check(take, scene=bx.Scene(sheets))
    assert [one.obstacle for one in found] == ["first", "second", "second"]
    assert [one.time for one in found] == pytest.approx([101.5, 107.25, 110.55], abs=2e-4)


def test_a_messages_velocities_shape_what_is_checked(tmp_path):
    chain, file = bx.Robot.planar_chain(1), tmp_path / "message.json"
    scene = bx.Scene([bx.Sphere(0.05, position=(np.cos(0.3), np.sin(0.3), 0))])
    for speed, hits in ((0.0, False), (2.0, True)):  # the cubic swings out to 4/27 of the speed
        points = [
            {"positions": [0], "velocities": [v], "time_from_start": {"sec": t, "nanosec": 0}}
            for t, v in enumerate([speed, 0.0])
        ]
        file.write_text(json.dumps({"joint_names": list(chain.names), "points": points}))
        found = bx.check(bx.read(file), body=chain, scene=scene)
        assert any(one.obstacle for one in found) == hits


def test_limits_are_named_by_joint_and_time(arm):
    times = np.linspace(0, 2, 2001)
    poses = np.tile(START, (len(times), 1))
    poses[:, 6] = 2.85 * np.exp(-((times - 1.2) ** 2) / 0.1**2)
    loose = replace(arm[0], velocity_limits=np.full(7, 30.0), acceleration_limits=np.full(7, 500.0))
    found = bx.check(bx.Trajectory(poses.round(6), times=times), body=loose)
    assert {(one.joint, round(one.time, 2)) for one in found} == {("joint6", 1.2)}
    assert sorted(one.amount for one in found) == pytest.approx([0.05, 570 / 500 - 1], abs=2e-3)
    fast = bx.Trajectory([START, GOAL], times=[3, 3.5])
    [found] = bx.check(fast, body=arm[0])
    assert (found.joint, found.time, found.amount) == ("joint0", 3.25, pytest.approx(1, abs=1e-4))


def test_limits_that_nobody_stated_are_not_held_against_a_motion(tmp_path):
    robot = load_arm(tmp_path)[0]
    jerky = bx.Trajectory([START, START + 0.01, START], rate=100)
    assert bx.check(jerky, body=robot) == []
    stated = replace(robot, acceleration_limits=robot.acceleration_limits.copy())
    assert len(bx.check(jerky, body=stated)) == 7


def test_constraints_are_judged_each_on_its_own(arm):
    middle = (START + GOAL) / 2 + 0.2
    kept = [bx.Via(middle, at=0.4), bx.Velocity(np.zeros(7), at=0.4), bx.Position("link0")]
    motion = bx.plan(START, GOAL, body=arm[0], constraints=kept).trajectory
    assert bx.check(motion, constraints=kept) == []
    assert bx.check(bx.retime(motion), constraints=kept[::2]) == []
    broken = [bx.Via(middle, at=0.9, name="late"), UPRIGHT, bx.Velocity(np.ones(7), at=1)]
    found = {one.constraint: one for one in bx.check(motion, constraints=broken + kept)}
    assert found.keys() == {one.label for one in broken}
    assert found["late"].time == pytest.approx(0.9 * motion.duration)
    assert found["late"].amount == pytest.approx(abs(motion.at(found["late"].time) - middle).max())


def test_a_characters_angles_take_the_short_way_round(tmp_path):
    (tmp_path / "turn.bvh").write_text(
        "HIERARCHY\nROOT hip\n{\nOFFSET 0 0 0\nCHANNELS 3 Zrotation Xrotation Yrotation\n"
        "JOINT hand\n{\nOFFSET 1 0 0\nCHANNELS 3 Zrotation Xrotation Yrotation\n"
        "End Site\n{\nOFFSET 0.1 0 0\n}\n}\n}\nMOTION\nFrames: 2\nFrame Time: 1\n"
        "150 0 0 0 0 0\n-150 0 0 0 0 0\n"
    )
    take = bx.read(tmp_path / "turn.bvh")
    take.positions[1, 0] = np.radians(-150)
    ahead, behind = (bx.Scene([bx.Sphere(0.05, position=(x, 0, 0))]) for x in (1, -1))
    assert bx.check(take, scene=ahead) == []
    assert 0.1 < bx.check(take, scene=behind)[0].time < 0.5


def test_a_walk_may_touch_the_floor_but_not_a_box():
    robot, feet, start = loaded("Romeo")
    walk = bx.footsteps(robot, start, feet, to=(0.2, 0))
    motion = bx.plan(
        start, walk.goal, body=robot, constraints=walk.contacts, duration=walk.duration
    )
    floor = bx.Scene([bx.Plane(name="floor")], margin=0.01)
    box = floor.adding(bx.Box((0.02, 1, 0.3), position=(0.25, 0, 0.15), name="box"))
    for contacts in ([], walk.contacts):
        assert bx.check(motion, scene=floor, constraints=contacts) == []
        assert {one.obstacle for one in bx.check(motion, scene=box, constraints=contacts)} == {
            "box"
        }
    poses = motion.trajectory.positions.copy()
    poses[:, 2] -= 0.01 * np.sin(np.linspace(0, np.pi, len(poses)))
    sunk = bx.Trajectory(poses, times=motion.trajectory.times, body=robot)
    assert {one.obstacle for one in bx.check(sunk, scene=floor)} == {"floor"}
    assert any(one.constraint for one in bx.check(sunk, constraints=walk.contacts))


def test_bad_input_is_named(arm):
    for take, options, words in (
        ([START, GOAL], {}, "takes a bx.Trajectory"),
        (bx.Trajectory([START, GOAL]), {}, "body="),
        (bx.Trajectory([START, GOAL * np.nan]), {"body": arm[0]}, "joint0 in frame 1"),
        (bx.Trajectory([START[:5]]), {"body": arm[0]}, "5 coordinates"),
        (bx.Trajectory([START]), {"body": arm[0], "constraints": [3]}, "not a constraint"),
    ):
        with pytest.raises(bx.InputError, match=words):
            bx.check(take, **options)


def test_the_command_lists_faults_and_exits_with_1(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    robot = bx.Robot.from_urdf(*write_arm(tmp_path))
    bx.plan(START, GOAL, body=robot).trajectory.write("plan.csv")
    problem = {"robot": {"urdf": "arm.urdf", "srdf": "arm.srdf"}, "scene": [POST]}
    (tmp_path / "cell.yaml").write_text(json.dumps(problem | {"start": "home", "goal": "home"}))
    assert main(["check", "plan.csv", "--robot", "arm.urdf", "--srdf", "arm.srdf"]) == 0
    assert "plan.csv is valid" in capsys.readouterr().out
    assert main(["check", "plan.csv", "cell.yaml", "--json"]) == 1
    assert [one["obstacle"] for one in json.loads(capsys.readouterr().out)["violations"]] == [
        "post"
    ]
    assert main(["check", "plan.csv"]) == 2 and "--robot" in capsys.readouterr().err


@pytest.mark.parametrize("as_rows", [False, True])
def test_jerk_and_effort_are_judged_with_the_load(as_rows):
    robot, judge = panda()
    motion = bx.plan(READY, READY + np.eye(7)[1] * 0.9, body=robot).trajectory
    times = np.linspace(0, motion.duration, 700)
    take = bx.Trajectory(motion.at(times), times=times) if as_rows else motion
    assert bx.check(take, body=robot) == []
    jerks = np.abs(np.diff(motion.at(times, 2)[:, 1])).max() / times[1]
    [found] = bx.check(take, body=replace(robot, jerk_limits=np.full(7, jerks / 2)))
    assert "jerk" in found.message and found.amount == pytest.approx(1, abs=0.1)

    model, fingers = judge.model.copy(), ["panda_leftfinger", "panda_rightfinger"]
    frame = model.frames[model.getFrameId(HAND)]
    model.appendBodyToJoint(frame.parentJoint, pin.Inertia.FromSphere(16.0, 0.01), frame.placement)
    states = np.pad([motion.at(times, order) for order in range(3)], ((0, 0), (0, 0), (0, 2)))
    torques = np.abs([pin.rnea(model, model.createData(), *s) for s in states.swapaxes(0, 1)])
    excess = torques[:, :7].max(axis=0) / robot.effort_limits - 1
    found = bx.check(take, body=robot.holding(bx.Sphere(0.01), HAND, fingers, mass=16.0))
    wanted = {name: over for name, over in zip(robot.names, excess, strict=True) if over > 0}
    assert wanted and {v.joint: v.amount for v in found} == pytest.approx(wanted, abs=0.02)


def test_what_a_sequence_carries_counts_while_it_is_carried():
    robot, (moves, scene) = panda()[0], pick_and_place()
    cycle = bx.plan(READY, moves, body=robot, scene=scene).trajectory
    [cube] = cycle.carried
    row = int(np.searchsorted(cycle.times, (cube.grasped + cube.released) / 2))
    hand = robot.tree.frames(cycle.positions[row])[robot.tree.index(HAND)]
    tack = scene.adding(bx.Sphere(0.002, position=hand[:3, 3] - (0, 0, 0.019), name="tack"))
    assert bx.check(cycle, scene=scene) == bx.check(cycle[row:], scene=scene) == []
    for take in (cycle, cycle[row : row + 1]):
        assert ("cube", "tack") in {(v.link, v.obstacle) for v in bx.check(take, scene=tack)}
    bare = bx.clearance(robot, cycle.positions[row], scene=tack)
    assert bx.clearance(robot, cycle, scene=tack)[row] < 0 < bare
