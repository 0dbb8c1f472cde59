"""Joints that are not planned stand where a lock, the start or the scene has them."""

import json
from functools import partial

import numpy as np
import pytest

import brachis as bx
from tests.bodies.robots import ball, box, joint, link, write

pytestmark = pytest.mark.usefixtures("quiet")
RANGE = '<limit lower="0.3" upper="0.8" velocity="1" effort="1"/>'


def state(name, group, **values):
    joints = "".join(f'<joint name="{key}" value="{value}"/>' for key, value in values.items())
    return f'<group_state name="{name}" group="{group}">{joints}</group_state>'


@pytest.fixture
def load(tmp_path):
    """An arm that swings on a lift, whose head mimics the lift."""
    urdf = write(
        tmp_path / "r.urdf",
        *map(link, ("base", "torso", "head")),
        link("arm", ball(0.05, "0.5 0 0")),
        joint("lift", "base", "torso", "prismatic", extra=RANGE),
        joint("swing", "torso", "arm"),
        joint("nod", "torso", "head", "continuous", extra='<mimic joint="lift" multiplier="2"/>'),
    )
    srdf = write(
        tmp_path / "r.srdf",
        '<group name="arm"><joint name=" swing "/></group>',
        state("home", "all", lift=0.5, swing=-1),
        state("high", "all", lift=0.7, swing=1),
        state("left", "arm", swing=1),
        state("left", "torso", lift=0.8),
    )
    (tmp_path / "log.csv").write_text("time,swing,lift\n0,-1,0.4\n1,1,0.4\n2,1,0.6\n")
    (tmp_path / "scene.yaml").write_text(
        "robot_state: {joint_state: {name: [lift, swing], position: [0.35, 0]}}"
    )
    return lambda group="arm", **options: bx.Robot.from_urdf(urdf, srdf, group=group, **options)


@pytest.fixture
def solve(tmp_path, load):
    def solve(start, goal="[1]", robot="", more=""):
        files = f"urdf: r.urdf, srdf: r.srdf, group: arm, {robot}"
        (tmp_path / "p.yaml").write_text(
            f"robot: {{{files}}}\nstart: {start}\ngoal: {goal}\n{more}"
        )
        return bx.plan(**bx.read_problem(tmp_path / "p.yaml"))

    return solve


def height(plan):
    motion = plan.trajectory
    return pytest.approx(motion.points()[0, motion.point_names.index("arm"), 2])


def test_a_placed_robot_stands_as_the_whole_one_does_and_is_saved_so(load):
    arm, whole = load(), load(None)
    saved = bx.Robot.from_description(json.loads(json.dumps(arm.describe(), allow_nan=False)))
    for robot in (
        load(locked={"lift": 0.7}),
        arm.with_joints({"lift": 0.4}).with_joints({"lift": 0.7}),
        saved.at_state("high")[0],
    ):
        assert robot.unplanned == {"lift": 0.7}
        np.testing.assert_allclose(robot.tree.frames([1]), whole.tree.frames([0.7, 1]), atol=1e-14)
    assert arm.at_state("home")[0] is arm.at_state("home")[0]


def test_no_joint_stands_outside_its_limits(load):
    with pytest.warns(bx.BrachisWarning, match="midway: lift at 0.55"):
        assert height(bx.plan([-1], [1], body=load())) == 0.55
    assert load().with_joints({"lift": 0.8005}).unplanned == {"lift": 0.8}
    for place in (
        lambda: load(locked={"lift": 50}),
        lambda: load().with_joints({"lift": 0}),
        lambda: bx.plan([0], [1], body=load(), scene=bx.Scene(joint_values={"lift": 0.9})),
    ):
        with pytest.raises(bx.InputError, match=r"'lift'.*outside its limits of 0.3 to 0.8"):
            place()
    with pytest.raises(bx.InputError, match="unplanned joint named 'swing'"):
        load().with_joints({"swing": 0})


@pytest.mark.parametrize(
    ("start", "more", "expected"),
    [
        ("home", "", 0.5),
        ("log.csv:0", "", 0.4),
        ("log.csv:2", "", 0.6),
        ("{swing: 0, lift: 0.45}", "", 0.45),
        ("[0]", "scene: scene.yaml", 0.35),
        ("left", "scene: scene.yaml", 0.35),  # another group's "left" says nothing of the lift
    ],
)
def test_a_problem_s_start_or_scene_places_the_lift(solve, start, more, expected):
    assert height(solve(start, "[0.5]", more=more)) == expected


def test_the_library_heeds_a_state_a_log_and_a_scene(load, tmp_path):
    arm = load()
    assert height(bx.plan("home", "left", body=arm)) == 0.5
    scene = bx.read_scene(tmp_path / "scene.yaml", arm)
    assert height(bx.plan([0], [1], body=arm, scene=scene)) == 0.35
    with pytest.warns(bx.BrachisWarning, match="'lift' at 0.4 to 0.6.*first value"):
        take = bx.read(tmp_path / "log.csv", body=arm)
    assert height(bx.plan(take.positions[0], [1], body=take.body)) == 0.4
    bx.plan("home", [1], body=arm).trajectory.write(tmp_path / "plan.npz")
    assert bx.read(tmp_path / "plan.npz", body=arm).body.unplanned == {"lift": 0.5}


def test_the_shelf_is_in_the_way_at_the_height_that_the_start_has(load):
    shelf = bx.Scene([bx.Box((0.2, 0.2, 0.02), position=(0.5, 0, 0.5))])
    assert bx.plan("high", [-1], body=load(), scene=shelf)
    with pytest.raises(bx.PlanningError, match="arm"):
        bx.plan("home", [1], body=load(), scene=shelf, time_limit=0.1)


def test_an_object_in_a_link_s_frame_is_where_the_scene_has_that_link(load, tmp_path):
    with (tmp_path / "scene.yaml").open("a") as file:
        file.write(
            "\nworld: {collision_objects: [{id: cup, header: {frame_id: torso}, primitives: "
            "[{type: sphere, dimensions: [0.1]}], primitive_poses: [{position: [1, 0, 0]}]}]}"
        )
    (cup,) = bx.read_scene(tmp_path / "scene.yaml", load()).shapes
    assert cup.position == pytest.approx([1, 0, 0.35])


@pytest.mark.parametrize(
    ("start", "robot", "kept"), [("home", "", 0.5), ("[0]", "locked: {lift: 0.6}", 0.6)]
)
def test_a_scene_gives_way_with_a_warning(solve, start, robot, kept):
    with pytest.warns(bx.BrachisWarning, match="scene has the joint 'lift' at 0.35"):
        assert height(solve(start, robot=robot, more="scene: scene.yaml")) == kept


def test_poses_that_disagree_about_an_unplanned_joint_are_refused(load, solve):
    for attempt, message in [
        (lambda: bx.plan("home", "high", body=load()), "not planned"),
        (lambda: solve("home", "high"), "goal.*not planned"),
        (lambda: solve("log.csv:0", "log.csv:2"), "goal.*not planned"),
        (lambda: solve("home", more="constraints: [{type: via, pose: high}]"), "not planned"),
        (lambda: bx.plan("home", [1], body=load(locked={"lift": 0.6})), "locked at 0.6"),
        (lambda: solve("log.csv:0", robot="locked: {lift: 0.6}"), "locked at 0.6"),
    ]:
        with pytest.raises(bx.BrachisError, match=message):
            attempt()
    assert height(solve("log.csv:0", "log.csv:1", robot="locked: {lift: 0.4005}")) == 0.4005


def test_a_joint_that_a_state_omits_stays_where_it_starts(tmp_path, load):
    write(tmp_path / "r.srdf", state("left", "arm", swing=1))
    whole = load(None)
    assert bx.plan([0.6, 0], "left", body=whole).trajectory.positions[-1].tolist() == [0.6, 1]
    scene = bx.Scene(joint_values={"lift": 0.7})
    assert height(bx.plan("left", [0.6, 0], body=whole, scene=scene)) == 0.7
    with pytest.warns(bx.BrachisWarning, match="no value for lift"):
        assert height(bx.plan("left", [0.6, 0], body=whole)) == 0.3


def test_solids_that_always_touched_are_checked_once_the_lift_parts_them(tmp_path):
    urdf = write(
        tmp_path / "r.urdf",
        link("table", box("0.06 0.06 0.02", "0 0 -0.01"), box("0.01 0.01 0.01", "0.2 0 0")),
        link("hub", ball(0.001, "0 0 0.3")),
        link("plate", box("0.05 0.002 0.01", "0 0 0.004")),
        joint("lift", "table", "hub", "prismatic", extra=RANGE.replace("0.3", "-0.002")),
        joint("turn", "hub", "plate"),
    )
    with pytest.warns(bx.BrachisWarning, match="part of table with part of plate"):
        robot = bx.Robot.from_urdf(urdf, joints=["turn"])
    assert robot.joined == robot.with_joints({"lift": 0.0002}).joined == {(0, 3): "always"}
    raised = robot.with_joints({"lift": 0.1})
    assert not raised.joined
    assert [0, 2] in raised.collision_pairs.tolist()


def test_standing_refuses_a_state_that_the_robot_s_unplanned_joints_contradict(load):
    robot = load(floating=True)
    for stand in (
        partial(bx.standing, feet=["arm"], posture="home"),
        partial(bx.footsteps, start="home", feet=["arm"]),
    ):
        with pytest.raises(bx.InputError, match=r"'lift' at 0\.5.*at_state\('home'\)"):
            stand(robot)
    assert bx.standing(robot.at_state("home")[0], ["arm"], "home")[2] == pytest.approx(
        -0.45, abs=1e-3
    )


def test_a_joint_trajectory_leaves_out_a_floating_base(load, tmp_path):
    poses = [[0, 0, 0, 0, 0, 0, 1, 0.1], [1, 0, 0, 0, 0, 0, 1, 0.2]]
    with pytest.warns(bx.BrachisWarning, match="floating base is left out"):
        bx.Trajectory(poses, body=load(floating=True)).write(tmp_path / "a.json")
    message = json.loads((tmp_path / "a.json").read_text())
    assert message["joint_names"] == ["swing"]
    assert [point["positions"] for point in message["points"]] == [[0.1], [0.2]]
