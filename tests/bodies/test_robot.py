import json
import pickle
import weakref

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

import brachis as bx
from benchmarks import motion_bench
from tests.bodies.robots import LIMIT, ball, joint, link, write, write_arm

INERTIAL = """<inertial><origin xyz="0.1 0.2 0.3" rpy="0.3 -0.2 1"/><mass value="2.5"/>
<inertia ixx="1" ixy="0.1" ixz="0.2" iyy="2" iyz="0.3" izz="2.5"/></inertial>"""
FOLLOWER = '<limit lower="-1" upper="3" velocity="2" effort="1"/>'


@pytest.fixture
def branched(tmp_path):
    """Every kind of joint, listed children first."""
    return write(
        tmp_path / "branched.urdf",
        *map(link, "bcdef"),
        link("a", extra=INERTIAL),
        link("root"),
        joint("slide", "a", "b", "prismatic", "0.1 0 0.2", "0.1 0.2 0.3", "1 2 -1"),
        joint("turn", "root", "a", "revolute", "0 0.3 0", "1 0 -0.5", "0 1 0"),
        joint("spin", "a", "c", "continuous", "0.2 0 0", "0 1.2 0", "-1 0 0", extra=""),
        joint("weld", "c", "d", "fixed", "0 0 0.4", "0.4 0.4 2"),
        joint(
            "copy",
            "d",
            "e",
            xyz="0.1 0.1 0",
            extra=FOLLOWER + '<mimic joint="turn" multiplier="-2" offset="0.5"/>',
        ),
        joint(
            "echo",
            "b",
            "f",
            "continuous",
            "0 0.1 0",
            extra='<mimic joint="copy" multiplier="0.5"/>',
        ),
    )


def pairs(robot):
    return {frozenset(robot.tree.link_names[i] for i in pair) for pair in robot.collision_pairs}


@pytest.mark.parametrize("floating", [False, True])
def test_kinematics_and_jacobians_match_pinocchio(branched, floating):
    pin = pytest.importorskip("pinocchio")
    robot = bx.Robot.from_urdf(branched, floating=floating)
    assert robot.names[-3:] == ("slide", "turn", "spin")
    model = pin.buildModelFromUrdf(str(branched), *[pin.JointModelFreeFlyer()] * floating)
    state = model.createData()

    def configuration(pose):
        values = dict(zip(robot.names, pose, strict=True))
        values["copy"] = 0.5 - 2 * values["turn"]
        values["echo"] = values["copy"] / 2
        parts = [robot.normalised(pose)[:7]] * floating
        for name, each in list(zip(model.names, model.joints, strict=True))[1 + floating :]:
            value = values[name]
            parts.append([value] if each.nq == 1 else [np.cos(value), np.sin(value)])
        return np.concatenate(parts)

    for pose, rate in np.random.default_rng(0).normal(size=(5, 2, len(robot.names))):
        here = configuration(pose)
        before, after = (configuration(pose + step * rate) for step in (-1e-6, 1e-6))
        velocity = pin.difference(model, before, after) / 2e-6
        pin.framesForwardKinematics(model, state, here)
        for name, frame in zip(robot.tree.link_names, robot.tree.frames(pose), strict=True):
            index = model.getFrameId(name)
            np.testing.assert_allclose(frame, state.oMf[index].homogeneous, atol=1e-12)
            theirs = pin.computeFrameJacobian(
                model, model.createData(), here, index, pin.LOCAL_WORLD_ALIGNED
            )
            np.testing.assert_allclose(
                robot.tree.jacobian(pose, name) @ rate, theirs @ velocity, atol=1e-7
            )

    ours, theirs = robot.tree.index("a"), model.inertias[model.getJointId("turn")]
    assert robot.masses[ours] == theirs.mass
    np.testing.assert_allclose(robot.mass_centres[ours], theirs.lever)
    np.testing.assert_allclose(robot.inertias[ours], theirs.inertia)


def test_limits_have_defaults_and_are_tightened_by_mimic_joints(branched):
    robot = bx.Robot.from_urdf(branched)
    assert robot.lower.tolist() == [-2, -1.25, -np.inf]
    assert robot.upper.tolist() == [2, 0.75, np.inf]
    assert robot.velocity_limits.tolist() == [1.5, 1, 1]
    assert robot.acceleration_limits.tolist() == [3, 2, 2]
    assert robot.effort_limits.tolist() == [10, 10, np.inf]


def test_a_mimic_joint_s_range_of_the_wrong_sign_does_not_lock_its_leader(tmp_path):
    opening = LIMIT.replace("-2", "0")
    follower = joint("tip", "b", "c", extra=opening + '<mimic joint="grip" multiplier="-1"/>')
    urdf = write(
        tmp_path / "r.urdf", *map(link, "abc"), follower, joint("grip", "a", "b", extra=opening)
    )
    robot = bx.Robot.from_urdf(urdf)
    assert (robot.lower, robot.upper) == (0, 2)


def test_joints_that_are_not_planned_stay_at_zero_or_where_they_are_locked(branched):
    whole = bx.Robot.from_urdf(branched)
    for locked, turn in (({}, 0), ({"turn": 0.4}, 0.4)):
        part = bx.Robot.from_urdf(branched, joints=["spin", "slide"], locked=locked)
        np.testing.assert_allclose(
            part.tree.frames([0.7, 0.2]), whole.tree.frames([0.2, turn, 0.7]), atol=1e-14
        )


def test_floating_and_planar_joints_in_the_file(tmp_path):
    urdf = write(
        tmp_path / "mobile.urdf",
        *map(link, ("world", "drone", "cart")),
        joint("free", "world", "drone", "floating"),
        joint("floor", "world", "cart", "planar", extra=""),
    )
    robot = bx.Robot.from_urdf(urdf)
    assert robot.names[0] == "base_x"
    assert robot.names[6:] == ("base_qw", "floor_x", "floor_y", "floor_theta")
    frames = robot.tree.frames([1, 2, 3, 0, 0, 0, 1, 4, 5, np.pi / 2])
    np.testing.assert_allclose(frames[robot.tree.index("drone"), :3, 3], [1, 2, 3])
    np.testing.assert_allclose(frames[robot.tree.index("cart")] @ [1, 0, 0, 1], [4, 6, 0, 1])


def test_a_floating_base_turns_the_short_way_at_a_steady_rate(branched):
    robot, turns = bx.Robot.from_urdf(branched, floating=True), Rotation.random(2, random_state=1)
    ends, fractions = np.zeros((2, 5, 10)), np.linspace(0, 1, 5)
    for sign in (1, -1):
        ends[..., 3:7] = turns.as_quat()[:, None] * [[[1]], [[sign]]]
        found = Rotation.from_quat(robot.interpolate(*ends, fractions)[:, 3:7])
        assert (found * Slerp([0, 1], turns)(fractions).inv()).magnitude().max() < 1e-12


def test_groups_states_and_disabled_pairs(tmp_path):
    urdf, srdf = write_arm(tmp_path)
    assert bx.Robot.from_urdf(urdf, srdf, group="arm").names == ("shoulder", "elbow", "wrist")
    outer = bx.Robot.from_urdf(urdf, srdf, group="outer")
    assert outer.names == ("elbow", "wrist")
    assert outer.states["left"].tolist() == [0.1, 0]
    expected = {frozenset(p.split()) for p in ("base fore", "base hand", "upper hand")}
    assert pairs(bx.Robot.from_urdf(urdf, srdf)) == pairs(bx.Robot.from_urdf(urdf)) == expected


def test_with_an_srdf_only_pairs_that_always_touch_are_added_to_its_own(tmp_path):
    urdf, srdf = write_arm(tmp_path)
    write(srdf, '<disable_collisions link1="base" link2="hand"/>')
    found = pairs(bx.Robot.from_urdf(urdf, srdf))
    assert frozenset(("upper", "fore")) in found
    assert not {frozenset(("base", "upper")), frozenset(("base", "hand"))} & found


def test_a_robot_is_immutable_and_survives_pickle_and_json(tmp_path, branched):
    for robot in (
        bx.Robot.from_urdf(*write_arm(tmp_path)),
        bx.Robot.from_urdf(branched, floating=True),
    ):
        text = json.dumps(robot.describe(), allow_nan=False)
        for copy in (
            pickle.loads(pickle.dumps(robot)),
            bx.Robot.from_description(json.loads(text)),
        ):
            assert json.dumps(copy.describe()) == text
            assert copy not in weakref.WeakSet([robot])
            with pytest.raises(ValueError, match="read-only"):
                copy.lower[0] = 0
            with pytest.raises(AttributeError):
                copy.lower = copy.upper
    with pytest.raises(bx.InputError, match="collision_pairs"):
        bx.Robot.from_description(json.loads(text) | {"collision_pairs": [[0, 99]]})


@pytest.mark.parametrize("count", [1, 7, 100, 1000])
def test_planar_chain(count):
    chain = bx.Robot.planar_chain(count)
    pose = np.random.default_rng(0).normal(size=count)
    joints = np.append(0, np.cumsum(np.exp(1j * np.cumsum(pose))) / count)
    np.testing.assert_allclose(chain.points(pose) @ [1, 1j, 0], joints, atol=1e-12)
    assert chain.point_names[-2:] == ("tip", "tip_end")
    assert chain.sphere_radii.max() <= 0.0025
    along = chain.sphere_centres[:, 0] + chain.sphere_links / count
    np.testing.assert_allclose(
        np.append(along - chain.sphere_radii, 1),
        np.append(0, along + chain.sphere_radii),
        atol=1e-12,
    )


@pytest.mark.parametrize(
    ("elements", "message"),
    [
        (["<link name='a'>"], "not valid XML.*line 3"),
        ([link("a"), link("b")], "not one tree"),
        ([link("a"), link("a")], "'a' is defined twice"),
        ([link("a"), joint("j", "a", "b")], "missing link, 'b'"),
        ([link("a"), link("b"), joint("j", "a", "b"), joint("k", "b", "a")], "not one tree"),
        ([link("a"), link("b"), joint("j", "a", "b", "ball")], "type 'ball'"),
        ([link("a"), link("b"), joint("j", "a", "b", xyz="0,1 0 0")], "joint 'j'.*xyz"),
        ([link("a"), link("b"), joint("j", "a", "b", axis="0 0 0")], "joint 'j'.*axis"),
        ([link("a"), link("b"), joint("j", "a", "b", extra="")], "needs a <limit>"),
        ([link("a"), link("b"), joint("j", "a", "b", extra=LIMIT.replace("-2", "3"))], "'j'"),
        ([link("a", ball(-1)), link("b"), joint("j", "a", "b")], "a: radius"),
        (
            [link("a", ("0 0 0", "<mesh filename='x.stl'/>")), link("b"), joint("j", "a", "b")],
            "x.stl",
        ),
        (
            [
                link("a", ("0 0 0", "<mesh filename='package://p/x.stl'/>")),
                link("b"),
                joint("j", "a", "b"),
            ],
            "package://p/x.stl of link 'a'",
        ),
    ],
)
def test_a_faulty_urdf_is_refused_with_the_cause(tmp_path, elements, message):
    with pytest.raises(bx.BrachisError, match=message):
        bx.Robot.from_urdf(write(tmp_path / "bad.urdf", *elements))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"joints": ["trun"]}, "Valid names: turn"),
        ({"joints": ["copy"]}, "mimics 'turn'"),
        ({"joints": ["turn", "turn"]}, "twice"),
        ({"joints": []}, "No joint"),
        ({"group": "arm"}, "needs an SRDF"),
        ({"locked": {"turn": np.nan}}, "turn"),
    ],
)
def test_faulty_options_are_refused(branched, options, message):
    with pytest.raises(bx.InputError, match=message):
        bx.Robot.from_urdf(branched, **options)


@pytest.mark.parametrize("name", motion_bench.ROBOTS)
def test_benchmark_robots_have_the_independent_checker_s_spheres_and_pairs(data, name):
    pytest.importorskip("pinocchio")
    from benchmarks.checker import Checker

    robot, judge = motion_bench.robot(name), Checker(*motion_bench.files(name))
    assert pairs(robot) == {frozenset(judge.links[i] for i in pair) for pair in judge.pairs}
    pose = np.random.default_rng(0).uniform(robot.lower, robot.upper)
    frames = robot.tree.frames(pose)[robot.sphere_links, :3]
    ours = np.einsum("sij,sj->si", frames[..., :3], robot.sphere_centres) + frames[..., 3]
    theirs = np.einsum(
        "sij,sj->si", judge.joint_frames([pose])[0, judge.carriers, :3], judge.centres
    )
    gaps = np.abs(np.c_[ours, robot.sphere_radii][:, None] - np.c_[theirs, judge.radii]).max(axis=2)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 1e-12
