"""Limits, as MoveIt's robot_model.cpp and robot_model_loader.cpp and ros2_control read them."""

import copy
import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import brachis as bx
from tests.bodies.robots import LIMIT, joint, link, write

pytestmark = pytest.mark.usefixtures("quiet")
INF = np.inf


@pytest.fixture
def load(tmp_path):
    """A robot with the joint "swing", of ±2 at 1.5 rad/s, and a continuous joint "spin"."""

    def load(entry=None, *, tags=LIMIT, more="", above="", **options):
        joints = (
            joint("swing", "a", "b", extra=tags),
            joint("spin", "b", "c", "continuous", extra=""),
        )
        urdf = write(tmp_path / "r.urdf", *map(link, "abc"), *joints, more)
        if entry is not None:
            options["limits"] = tmp_path / "limits.yaml"
            options["limits"].write_text(f"{above}\njoint_limits:\n  {entry}\n")
        return bx.Robot.from_urdf(urdf, **options)

    return load


def swing(robot):
    keys = "lower", "upper", "velocity_limits", "acceleration_limits"
    return tuple(getattr(robot, key)[0] for key in keys)


def control(interface, least, most, extra=""):
    return (
        f'<ros2_control><joint name="swing"><command_interface name="{interface}">{extra}'
        f'<param name="min">{least}</param><param name="max">{most}</param>'
        "</command_interface></joint></ros2_control>"
    )


@pytest.mark.parametrize(
    ("soft", "ends"),
    [
        ('soft_lower_limit="-1.5" soft_upper_limit="1"', (-1.5, 1)),
        ('soft_lower_limit="-5" soft_upper_limit="1"', (-2, 1)),
        ('soft_upper_limit="0"', (-2, 0)),
        ('soft_lower_limit="0" soft_upper_limit="0"', (-2, 2)),
        ("", (-2, 2)),
    ],
)
def test_a_safety_controller_narrows_the_range(load, soft, ends):
    assert swing(load(tags=f'{LIMIT}<safety_controller {soft} k_velocity="1"/>'))[:2] == ends


def test_the_urdf_s_rates_lose_their_sign_and_zero_is_no_limit(load):
    robot = load(tags='<limit lower="-1" upper="1" velocity="-0.2" effort="0" acceleration="9"/>')
    assert swing(robot) == (-1, 1, 0.2, 9)
    assert robot.stated("effort").tolist() == [False, False]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("has_position_limits: false, min_position: -1.0, max_position: 1.0", (-1, 1, 1.5, 3)),
        ("max_position: !degrees 180", (-2, np.pi, 1.5, 3)),
        ("has_velocity_limits: true, max_velocity: 9", (-2, 2, 9, 18)),
        ("has_velocity_limits: no, max_velocity: 0.1", (-2, 2, 1.5, 3)),
        ("has_acceleration_limits: false, max_acceleration: 0", (-2, 2, 1.5, 3)),
        ("has_acceleration_limits: true, max_acceleration: 7e0", (-2, 2, 1.5, 7)),
        ("has_deceleration_limits: true, max_deceleration: -5", (-2, 2, 1.5, 5)),
        ("has_soft_limits: true, soft_lower_limit: -1, k_position: 10", (-1, 2, 1.5, 3)),
        ("has_velocity_limits: true, max_velocity: 1, min_velocity: -0.5", (-2, 2, 0.5, 1)),
    ],
)
def test_a_limits_file_replaces_what_its_flags_turn_on(load, keys, expected):
    assert swing(load(f"swing: {{{keys}}}")) == expected


@pytest.mark.parametrize(("written", "kept"), [(9, 1.5), (0.1, 0.1)])
def test_a_rate_without_its_flag_can_only_lower_the_limit(load, written, kept):
    with pytest.warns(bx.BrachisWarning, match="lacks has_velocity_limits.*swing"):
        assert swing(load(f"swing: {{max_velocity: {written}}}"))[2] == kept


def test_a_continuous_joint_gets_a_range_only_by_its_flag(load):
    assert load("spin: {has_position_limits: false, max_position: 0}").upper[1] == INF
    assert load("spin: {has_position_limits: true, max_position: 4}").upper[1] == 4
    with pytest.warns(bx.BrachisWarning, match="continuous"):
        assert load("spin: {max_position: 4}").upper[1] == INF


@pytest.mark.parametrize(
    ("entry", "above", "message"),
    [
        ("swing: {has_velocity_limits: true, max_velocty: 0.1}", "", "'max_velocty'.*: max_vel"),
        ("swing: {has_velocity_limits: true, Max_Velocity: 0.1}", "", "'Max_Velocity'"),
        ("swing: {has_velocity_limits: true}", "", "swing.*no max_velocity"),
        ("swing: {has_velocity_limits: ture, max_velocity: 1}", "", "true or false"),
        ("swing: {has_velocity_limits: true, max_velocity: 0}", "", "positive"),
        ("swing: {max_velocity: fast}", "", r"joint_limits\.swing\.max_velocity"),
        ("swing: {}\n  spun: {}", "", "'spun'.*'spin' has none"),
        ("swing: {}\nspin: {max_velocity: 1}", "", "spin holds a joint's limits"),
        ("swing: {}", "default_velocity_scaling_facter: 0.1", "facter"),
        ("swing: {}", "default_velocity_scaling_factor: 10", "at most 1"),
    ],
)
def test_a_slip_in_a_limits_file_is_refused_by_name(load, entry, above, message):
    with pytest.raises(bx.FileError, match=f"limits.yaml.*{message}"):
        load(entry, above=above)


def test_a_joint_that_is_not_mounted_is_passed_over_if_the_planned_ones_are_listed(load):
    with pytest.warns(bx.BrachisWarning, match="passed over: finger"):
        assert load("swing: {max_position: 1}\n  finger: {}", joints=["swing"]).upper == 1


def test_deceleration_jerk_and_scaling_hold_and_are_saved(load, tmp_path):
    entry = (
        "swing: {has_acceleration_limits: true, max_acceleration: 10, has_jerk_limits: true, "
        "max_jerk: 5, has_deceleration_limits: true, max_deceleration: -1}"
    )
    robot = load(entry, above="default_velocity_scaling_factor: 0.1")
    scaled = bx.plan([-2, 0], [2, 0], body=robot).trajectory
    top = abs(scaled.at(scaled.times, 1))[:, 0].max()
    assert 0.099 < top / robot.velocity_limits[0] <= 0.1
    bx.retime(bx.plan([-2, 0], [2, 0], body=robot), speed=1).write(tmp_path / "plan.npz")
    motion = bx.read(tmp_path / "plan.npz")
    assert -1 <= motion.at(np.linspace(0, motion.duration, 500), 2)[:, 0].min() < -0.9
    saved = motion.body
    assert (saved.jerk_limits.tolist(), saved.deceleration_limits.tolist()) == ([5, INF], [1, INF])
    assert (saved.velocity_scaling, saved.acceleration_scaling) == (0.1, 1)


def test_ros2_control_narrows_unless_it_is_turned_off_or_a_limits_file_speaks(load):
    with pytest.warns(bx.BrachisWarning, match="narrows the limits of swing"):
        robot = load(more=control("position", -1, 3) + control("velocity", -0.5, 1))
        replaced = load("swing: {min_position: -1.5}", more=control("position", -1, 3))
    assert swing(robot) == (-1, 2, 0.5, 1)
    assert (robot.sources("lower")[0], replaced.lower[0]) == ("URDF <ros2_control>", -1.5)
    assert swing(load(more=control("position", -1, 1, '<limits enable="false"/>')))[0] == -2
    assert load(more=control("acceleration", -4, 6)).deceleration_limits[0] == 4


def test_who_stated_a_limit_is_not_inferred_from_its_value(load):
    assumed, stated = load(), load("swing: {has_acceleration_limits: true, max_acceleration: 3}")
    assert assumed.acceleration_limits.tolist() == stated.acceleration_limits.tolist()
    assert assumed.stated("acceleration").tolist() == [False, False]
    for robot in (
        stated,
        copy.deepcopy(stated),
        pickle.loads(pickle.dumps(stated)),
        bx.Robot.from_description(json.loads(json.dumps(stated.describe()))),
        stated.holding(bx.Sphere(0.1), "c"),
        replace(stated, velocity_limits=[1, 1]),
    ):
        assert robot.sources("acceleration") == ("limits.yaml", "")
    assert replace(assumed, acceleration_limits=[3, 2]).stated("acceleration").all()
    assert replace(assumed, effort_limits=[INF, 2]).stated("effort").tolist() == [False, True]
    assert replace(assumed, deceleration_limits=[1, INF]).acceleration_limits.tolist() == [1, 2]
    assert not bx.Robot.planar_chain(2).stated("velocity").any()
    with pytest.raises(bx.InputError, match="Valid names: jerk"):
        assumed.stated("jerks")


def test_a_robot_saved_without_sources_keeps_its_own_acceleration_as_stated():
    robot = bx.read(Path(__file__).parents[1] / "stored" / "mesh-robot-1.npz").body
    assert robot.stated("acceleration").tolist() == [True, False]
    assert not robot.stated("jerk").any()


@pytest.mark.parametrize(
    ("old", "new", "meant"),
    [
        ("velocity", "velocty", "'velocity'"),
        ("upper", "Upper", "'upper'"),
        ("<limit", "<limits", "<limit>"),
        ("/>", '/><safety_controler soft_upper_limit="1"/>', "<safety_controller>"),
        ("/>", '/><mimic joint="spin" multipler="2"/>', "'multiplier'"),
    ],
)
def test_a_slip_in_a_joint_is_refused_by_name(load, old, new, meant):
    with pytest.raises(bx.FileError, match=f"joint 'swing'.*Did you mean {meant}"):
        load(tags=LIMIT.replace(old, new))
