"""Humanoids' plans, as Pinocchio, coal and MuJoCo see them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import brachis as bx
from benchmarks.stock_robots import STOCK
from brachis.bodies.soles import outline

pytest.importorskip("pinocchio")
if not STOCK.is_dir():
    pytest.skip("example-robot-data is not installed", allow_module_level=True)

from benchmarks.humanoid_cases import loaded, measured, motions, planned, upright, walking

FEET = LEFT, RIGHT = "l_sole", "r_sole"
STILL = [bx.Contact(foot) for foot in FEET]
TWO_STEPS = walking(FEET, [0.12])


@cache
def standard(name, motion):
    return planned(name, *motions(name)[motion])


def assert_sound(figures):
    assert figures["slip"] < 1e-3 and figures["sink"] < 5e-4 and not figures["collisions"]
    assert figures["margin"] > 0 and figures["range"] >= 0
    assert figures["effort"] <= 1 and figures["speed"] <= 1


def stay(constraints=STILL, goal=None, start=None, **options):
    robot, _, standing = loaded("Romeo")
    start = standing if start is None else start
    goal, options = start if goal is None else goal, {"body": robot, "duration": 3} | options
    return bx.plan(start, goal, constraints=constraints, **options)


@pytest.mark.parametrize("motion", ["walk", "step over", "jump"])
@pytest.mark.parametrize("name", ["Romeo", "G1"])
def test_the_three_motions_pass_the_independent_check(name, motion):
    schedule, plan = standard(name, motion)
    trajectory, spacing = plan.trajectory, 0.009 if motion == "jump" else 0.071
    figures = measured(name, schedule, trajectory, motions(name)[motion][1], spacing=spacing)
    assert_sound(figures)
    assert np.allclose(trajectory.positions[[0, -1]], [loaded(name)[2], schedule.goal], 0, 1e-12)
    assert np.allclose(trajectory.at([0, trajectory.duration], 1), 0, 0, 1e-12)
    if motion == "jump":
        assert min(figures["rise"], figures["clearance"]) > {"Romeo": 0.01, "G1": 0.1}[name]
        assert figures["stray"] < 1e-4 and figures["spin"] < 0.02
    else:
        travel = trajectory.positions[-1, 0] - trajectory.positions[0, 0]
        assert travel == pytest.approx({"walk": 1.05, "step over": 0.38}[motion])


def test_the_judge_notices_each_kind_of_fault():
    (schedule, plan), (robot, _, start) = standard("Romeo", "step over"), loaded("Romeo")
    curve = plan.trajectory.curve
    hasty = replace(curve, knots=curve.knots / 4, slopes=curve.slopes * 4)
    hurried = bx.Trajectory(curve.values, times=hasty.knots, body=robot, curve=hasty)
    figures = measured("Romeo", replace(schedule, duration=hurried.duration), hurried, spacing=0.05)
    assert figures["margin"] < 0 and figures["effort"] > 1 and figures["speed"] > 1
    sunk = schedule.goal - 0.01 * np.eye(len(start))[2]
    sliding = bx.Trajectory([start, sunk], times=[0, schedule.duration], body=robot)
    figures = measured("Romeo", schedule, sliding, motions("Romeo")["step over"][1], spacing=0.2)
    assert figures["slip"] > 0.01 and figures["sink"] > 0.005 and figures["collisions"]


@pytest.mark.parametrize("name", ["Romeo", "G1"])
def test_the_walk_stays_up_in_mujoco(name):
    pytest.importorskip("mujoco")
    schedule, plan = standard(name, "walk")
    log = bx.simulate(plan.trajectory)
    assert upright(log) and np.linalg.norm(log.positions[-1, :3] - schedule.goal[:3]) < 0.05


def test_the_simulation_is_not_a_replay():
    pytest.importorskip("mujoco")
    assert not upright(bx.simulate(standard("Romeo", "walk")[1].trajectory, friction=0.001))


def test_held_out_steps_of_a_simulated_walk_lift_the_foot():
    pytest.importorskip("mujoco")
    from benchmarks import gait

    generator = np.random.default_rng(1)
    walks = [gait.cut(gait.simulated_walk("Romeo", generator), FEET) for _ in range(3)]
    assert [len(walk) for walk in walks] == [gait.STEPS_A_WALK] * 3
    figures = gait.figures(gait.held_out(walks))
    (errors, _, off), (line_errors, _, line_off) = figures[gait.OURS], figures[gait.LINE]
    assert (errors < line_errors / 2).all()
    assert np.median(abs(off)) < 0.2 and (line_off < -0.8).all()


def test_it_turns_right_round():
    robot, feet, start = loaded("G1")
    places = [complex(*robot.points(start)[robot.tree.index(foot), :2]) for foot in feet]
    steps = [
        bx.Footstep(foot, to=(turned.real, turned.imag), turn=0.5)
        for count in range(1, 8)
        for foot, turned in zip(feet, np.exp(0.5j * count) * np.array(places), strict=True)
    ]
    poses = planned("G1", steps)[1].trajectory.positions
    assert 2 * np.arctan2(*poses[-1, 5:7]) == pytest.approx(3.5, abs=1e-3)
    assert abs(np.diff(poses, axis=0)).max() < 0.05


def test_it_climbs_on_and_off_a_box():
    box = bx.Box((0.3, 1, 0.06), position=(0.34, 0, 0.03))
    timing = {"swing": 1.2, "pause": 0.6}
    steps = [bx.Footstep(foot, (0.3, 0, z), **timing) for z in (0.06, -0.06) for foot in FEET]
    schedule, plan = planned("Romeo", steps, [box])
    # The judge knows no tolerance for a sole on a box, so it is shown one that is 0.5 mm lower.
    lowered = replace(box, position=(0.34, 0, 0.0295))
    figures = measured("Romeo", schedule, plan.trajectory, [lowered], spacing=0.071)
    assert not figures["collisions"] and figures["slip"] < 1e-3 and figures["effort"] <= 1


def test_a_hand_on_a_wall_allows_a_lean_that_the_feet_alone_do_not():
    robot, _, start = loaded("Romeo")
    goal, lean, at = start.copy(), 0.16, robot.names.index
    goal[3:7], goal[at("LShoulderPitch")] = (0, np.sin(lean / 2), 0, np.cos(lean / 2)), 0.3
    goal[[at("LAnklePitch"), at("RAnklePitch")]] -= lean
    goal[:3] += (robot.points(start) - robot.points(goal))[robot.tree.index(LEFT)]
    hand = robot.tree.frames(goal)[robot.tree.index("l_wrist")]
    reach = (outline(robot, "l_wrist")[:, :3] @ hand[0, :3]).max() + hand[0, 3]
    scene = bx.Scene([bx.Plane(), bx.Box((0.1, 2, 2), position=(reach + 0.05, 0, 1))])
    leaning = bx.Contact("l_wrist", normal=(-1, 0, 0), during=(0.6, 1))
    trajectory = stay([*STILL, leaning], goal, scene=scene).trajectory
    held = robot.tree.frames(trajectory.at(np.linspace(1.8, 3, 50)))[:, robot.tree.index("l_wrist")]
    assert np.allclose(held, hand, 0, 5e-4)
    with pytest.raises(bx.PlanningError, match="would tip") as caught:
        stay(STILL, goal, duration=1.5)
    assert caught.value.reason == bx.Reason.UNBALANCED and caught.value.link in FEET


def test_other_constraints_are_honoured():
    robot, _, start = loaded("Romeo")
    neck, trunk, head = map(robot.names.index, ("NeckYaw", "TrunkYaw", "HeadRoll"))
    others = [
        bx.Orientation("l_wrist"),
        bx.Via([0.4], at=0.37, coordinates=["NeckYaw"]),
        bx.Velocity([0.1], during=(0.5, 0.6), coordinates=["TrunkYaw"]),
        bx.Function(lambda pose: pose[head] - 0.2 * pose[neck]),
    ]
    trajectory = planned("Romeo", TWO_STEPS, constraints=others)[1].trajectory
    poses, duration = trajectory.positions, trajectory.duration
    turns = robot.tree.frames([start, *poses])[:, robot.tree.index("l_wrist"), :3, :3]
    assert np.allclose(turns, turns[0], 0, 1e-3)
    assert trajectory.at(0.37 * duration)[neck] == pytest.approx(0.4, abs=1e-5)
    assert trajectory.at(0.55 * duration, 1)[trunk] == pytest.approx(0.1, abs=1e-4)
    assert np.allclose(poses[:, head], 0.2 * poses[:, neck], 0, 1e-3)


def test_a_tolerance_is_used_but_not_passed():
    robot, level = loaded("Romeo")[0], bx.Upright("torso", tolerance=0.01)
    poses = planned("Romeo", walking(FEET, [0.15] * 3), constraints=[level])[1].trajectory.positions
    tilts = np.arccos(robot.tree.frames(poses)[:, robot.tree.index("torso"), 2, 2].clip(-1, 1))
    assert 0.005 < tilts.max() < 0.01


def test_low_friction_and_stated_accelerations_are_kept_to():
    schedule, plan = planned("Romeo", TWO_STEPS, constraints=[bx.Balance(friction=0.05)])
    assert_sound(measured("Romeo", schedule, plan.trajectory, friction=0.05, spacing=0.05))
    robot = loaded("Romeo")[0]
    limit = 0.7 * abs(plan.trajectory.at(plan.trajectory.times, 2)[:, 7:]).max()
    gentle = replace(robot, acceleration_limits=np.full(len(robot.names), limit))
    slower = stay([*schedule], schedule.goal, body=gentle, duration=schedule.duration).trajectory
    assert abs(slower.at(slower.times, 2)[:, 7:]).max() <= limit


def test_the_same_request_gives_the_same_plan_which_is_never_retimed(tmp_path):
    first, second = (planned("Romeo", TWO_STEPS)[1].trajectory for _ in range(2))
    assert np.array_equal(first.positions, second.positions)
    first.write(tmp_path / "walk.npz")
    read = bx.read(tmp_path / "walk.npz")
    assert np.array_equal(read.at([0.123, 1.234], 2), first.at([0.123, 1.234], 2))
    for trajectory in (first, read):
        with pytest.raises(bx.InputError):
            bx.retime(trajectory)


def there_and_back(*move):
    return [bx.Footstep(LEFT, sign * np.array(move)) for sign in (1, -1)]


@pytest.mark.parametrize(
    ("steps", "reason", "culprit"),
    [
        (there_and_back(1.5, 0), "unreachable", "constraint"),
        (there_and_back(0, -0.2), "unreachable", "obstacle"),
        ([bx.Footstep(LEFT, (0, 0, 0.1))], "constraints_conflict", "link"),
    ],
)
def test_a_failure_names_its_reason_culprit_and_time(steps, reason, culprit):
    with pytest.raises(bx.PlanningError) as caught:
        planned("Romeo", steps)
    assert caught.value.reason == reason and getattr(caught.value, culprit)
    assert 0.2 < caught.value.time < 0.8


def test_a_joint_that_is_too_slow_is_named():
    with pytest.raises(bx.PlanningError) as caught:
        stay([*STILL, bx.Via([1.4], at=0.25, coordinates=["NeckYaw"])], duration=1)
    assert (caught.value.reason, caught.value.joint) == ("duration_too_short", "NeckYaw")


def test_faults_of_the_ends_and_the_clock():
    start = loaded("Romeo")[2]
    elsewhere = bx.Contact(LEFT, (1, 0, 0), during=(0.5, 1))
    for reason, options in [
        ("start_in_collision", {"scene": bx.Scene([bx.Plane(position=(0, 0, 0.005))])}),
        ("constraints_conflict", {"scene": bx.Scene([bx.Plane(position=(0, 0, -0.05))])}),
        ("goal_breaks_constraint", {"goal": start + 0.01 * np.eye(len(start))[0]}),
        ("constraints_conflict", {"constraints": [*STILL, elsewhere]}),
        ("out_of_time", {"time_limit": 1e-6}),
    ]:
        with pytest.raises(bx.PlanningError) as caught:
            stay(**options)
        assert caught.value.reason == reason


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: stay(duration=None), "give a duration"),
        (lambda: stay([bx.Balance()]), "something to stand on"),
        (lambda: stay([bx.Contact("l_soul")]), "l_sole"),
        (lambda: stay([bx.Contact("LHipYawLink")]), "no collision geometry"),
        (lambda: stay(body=bx.Robot.planar_chain(38)), "floating=True"),
        (lambda: bx.Contact(LEFT, at=0.5), "must last"),
        (lambda: bx.Balance(during=(0, 0.5)), "throughout"),
        (lambda: bx.Balance(friction=-1), "friction"),
        (lambda: planned("Romeo", [bx.Footstep("l_wrist")]), "no foot named"),
        (lambda: planned("Romeo", [bx.Footstep(LEFT, 0.1)]), r"\(x, y\)"),
        (lambda: planned("Romeo", [bx.Footstep(FEET, to=(0, 0))]), "one foot"),
        (lambda: bx.footsteps(*loaded("Romeo")[::2], FEET, TWO_STEPS, to=(1, 0)), "either"),
        (lambda: bx.footsteps(*loaded("Romeo")[::2], FEET, to=(1e6, 0)), "over 1,000 steps"),
        (lambda: bx.standing(loaded("Romeo")[0], FEET, {"Knee": 1}), "no joint named"),
    ],
)
def test_what_cannot_be_honoured_is_refused(call, words):
    with pytest.raises(bx.InputError, match=words):
        call()


def test_a_stated_acceleration_holds_even_if_it_equals_the_default():
    robot = loaded("Romeo")[0]
    nod = [*STILL, bx.Via([0.4], at=0.5, coordinates=["NeckYaw"])]
    neck, stated = (
        robot.names.index("NeckYaw"),
        replace(robot, acceleration_limits=robot.acceleration_limits.copy()),
    )
    peaks = [
        np.abs(motion.at(motion.times, 2)[:, neck]).max()
        for motion in (stay(nod, body=body, duration=1.2).trajectory for body in (robot, stated))
    ]
    assert peaks[1] <= robot.acceleration_limits[neck] < peaks[0]


@pytest.mark.parametrize(
    ("to", "heading", "facing"),
    [((0.5, 0.4), 0.0, 0), ((0, -0.1), None, 0), ((-0.4, 0), None, np.pi), (None, -1.0, -1)],
)
def test_it_walks_to_a_place_and_a_heading(to, heading, facing):
    robot, feet, start = loaded("G1")
    schedule = bx.footsteps(robot, start, feet, to=to, heading=heading)
    walk = stay(
        [*schedule], schedule.goal, body=robot, start=start, duration=schedule.duration
    ).trajectory
    base = robot.tree.frames(walk.positions[-1])[0]
    assert base[:2, 3] == pytest.approx(to or (0, 0), abs=1e-3)
    assert base[:2, 0] == pytest.approx((np.cos(facing), np.sin(facing)), abs=1e-3)
    assert_sound(measured("G1", schedule, walk, spacing=0.31))


@pytest.mark.parametrize(
    ("urdf", "feet"),
    [
        ("go2_description/urdf/go2.urdf", ["FL_foot", "FR_foot", "RL_foot", "RR_foot"]),
        (
            "anymal_b_simple_description/robots/anymal.urdf",
            ["LF_FOOT", "RF_FOOT", "LH_FOOT", "RH_FOOT"],
        ),
    ],
)
def test_a_quadruped_crawls_on_its_point_feet_and_stays_up(urdf, feet):
    pytest.importorskip("mujoco")
    path = STOCK / urdf
    robot = bx.Robot.from_urdf(path, path.parents[1] / "srdf" / f"{path.stem}.srdf", floating=True)
    start = bx.standing(robot, feet, "standing")
    schedule = bx.footsteps(robot, start, feet, to=(0.08, 0))
    walk = stay(
        [*schedule],
        schedule.goal,
        body=robot,
        start=start,
        duration=schedule.duration,
        time_limit=60,
    ).trajectory
    log = bx.simulate(walk)
    assert walk.positions[-1, 0] == pytest.approx(0.08, abs=2e-3)
    assert upright(log) and np.linalg.norm(log.positions[-1, :2] - (0.08, 0)) < 0.03
