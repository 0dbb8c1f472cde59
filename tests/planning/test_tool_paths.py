import json
from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest
from scipy.spatial.transform import Rotation

import brachis as bx
from benchmarks import stock_robots
from benchmarks.checker import Checker
from benchmarks.constrained_tasks import link_frames, tilt
from benchmarks.tool_paths import DOWN, HAND, READY, circle, judged, panda, square, wavy
from brachis.cli.main import main
from tests.planning.arm import scene_of, write_arm

pytestmark = pytest.mark.filterwarnings("error:ToolPath")
TIP = np.array([0.45, -0.35, 0.2])
LINE = TIP + np.array([(0, 0, 0), (0, 0.7, 0)])
NOISE = np.random.default_rng(0).normal(0, 1e-5, (20_000, 3))


def spun(angles):
    """Pointing down."""
    turns = Rotation.from_rotvec(np.outer(angles, (0, 0, 1))) * Rotation.from_quat([1, 0, 0, 0])
    return turns.as_quat()


def start_at(spin=0.0):
    return bx.ik(panda()[0], bx.Pose(HAND, TIP, spun([spin])[0]), near=READY)[0]


def follow(points, *, start=None, body=None, scene=None, constraints=(), **options):
    """The motion and its tip's speeds, once it is judged to be on its path and in its limits."""
    (robot, judge), goal = panda(), bx.ToolPath(HAND, points, **{"speed": 0.2} | options)
    start = start_at() if start is None else start
    motion = bx.plan(
        start, goal, body=body or robot, scene=scene, constraints=constraints
    ).trajectory
    stray, speeds, used = judged(judge, motion, HAND, np.vstack([TIP, points]))
    assert (goal.smooth or stray < goal.tolerance) and speeds.max() < 1.01 * goal.speed
    assert 0.9 < max(used) <= 1, "the ramps are as short as the limits allow"
    assert np.array_equal(motion.positions[0], start)
    for order in (1, 2):
        assert np.abs(motion.at([0, motion.duration], order)).max() < 1e-6
    knots = motion.curve.knots
    assert np.abs(motion.at(knots + 1e-10, 2) - motion.at(knots - 1e-10, 2)).max() < 1e-4
    assert bx.check(motion, scene=scene) == []
    return motion, speeds


def frames_of(motion, count=300):
    return link_frames(panda()[1], motion.at(np.linspace(0, motion.duration, count)), HAND)


@pytest.mark.parametrize(
    ("points", "options"),
    [
        (LINE, {}),
        (LINE[1], {}),
        (np.repeat(LINE, 3, axis=0), {}),
        (TIP + wavy(1000), {"speed": 0.08}),
        (TIP + wavy(len(NOISE)) + NOISE, {"speed": 0.08}),
        (TIP + circle(200, 0.05), {}),
        (TIP + square(0.15), {"speed": 0.1, "tolerance": 3e-3}),
    ],
    ids=["line", "one point", "duplicates", "wavy", "noisy", "closed", "rounded corners"],
)
def test_the_speed_holds_and_the_tool_keeps_its_direction(points, options):
    motion, speeds = follow(points, **options)
    assert speeds[100:-100] == pytest.approx(options.get("speed", 0.2), rel=0.01)
    frames = frames_of(motion)
    assert tilt(frames, (0, 0, 1), DOWN) < 1e-3
    assert frames[-1, :3, 3] == pytest.approx(np.atleast_2d(points)[-1], abs=1e-5)


def test_sharp_corners_are_stops_and_that_is_said():
    points = TIP + np.vstack([square(0.1), square(0.1)[3]])
    with pytest.warns(bx.BrachisWarning, match="stops at 4 of its corners, first at point 1,"):
        motion, speeds = follow(points)
    assert (np.diff((speeds > 0.198).astype(int)) == 1).sum() == 5
    assert motion.duration < 0.5 / 0.2 + 5 * 0.1
    with pytest.warns(bx.BrachisWarning, match="no room to get to 0.2 m/s"):
        follow(TIP + np.array([0, 0.002, 0]))


def test_smooth_joins_few_points_by_a_curve():
    motion, speeds = follow(TIP + circle(13, 0.05), smooth=True)
    radii = np.linalg.norm(frames_of(motion)[:, :3, 3] - TIP - (0.05, 0, 0), axis=1)
    assert radii == pytest.approx(0.05, abs=1e-4) and speeds[100:-100].min() > 0.198


def test_orientations_are_interpolated_and_may_turn_on_the_spot():
    points, turns = LINE[[0, 1, 1]], spun([0, 1.2, 0.2]) * [[1], [-1], [1]]
    with pytest.warns(bx.BrachisWarning, match="stops at 1 of"):
        frames = frames_of(follow(points, quaternion_xyzw=turns)[0])
    along, spins = (frames[:, 1, 3] - TIP[1]) / 0.7, np.arctan2(frames[:, 1, 0], frames[:, 0, 0])
    assert spins[along < 0.999] == pytest.approx(1.2 * along[along < 0.999], abs=1e-3)
    assert spins[-1] == pytest.approx(0.2, abs=1e-6)


def test_the_way_to_the_first_point_may_be_mostly_a_turn():
    motion, _ = follow(LINE + np.array([5e-4, 0, 0]), quaternion_xyzw=spun([0.5])[0])
    assert motion.duration < 0.7 / 0.2 + 0.5


def test_laps_do_not_wind_the_arm_up():
    motion, _ = follow(TIP + circle(1201, 0.08, turns=12) * [-1, 1, 1])
    laps = motion.at(np.array([0.55, 0.55 + 5 / 12]) * motion.duration)
    assert np.abs(laps[1] - laps[0]).max() < 0.02


def test_spin_gets_the_hand_through_a_slot_that_a_fixed_orientation_cannot():
    walls = [
        {"type": "box", "size": (0.1, 0.05, 0.3), "position": (x, 0, 0.17), "name": "wall"}
        for x in (0.34, 0.56)
    ]
    options = {"start": start_at(1.57), "scene": scene_of(*walls), "speed": 0.1}
    motion, speeds = follow(LINE, quaternion_xyzw=spun([1.57])[0], spin=True, **options)
    assert not panda()[1].contact(motion.at(np.linspace(0, motion.duration, 200)), walls)
    assert tilt(frames_of(motion), (0, 0, 1), DOWN) < 1e-3 and speeds[100:-100].min() > 0.099
    with pytest.raises(
        bx.PlanningError, match=r"point 1, 0\.2\d+ m along.*runs into wall"
    ) as caught:
        follow(LINE, quaternion_xyzw=spun([1.57])[0], **options)
    assert caught.value.obstacle == "wall" and 0.3 < caught.value.time < 0.5


def test_spin_spares_the_wrist_its_limit():
    points, turns = np.linspace(*LINE, 9), spun(np.linspace(0, 12, 9))
    with pytest.raises(bx.PlanningError, match="end of its range") as caught:
        follow(points, quaternion_xyzw=turns, speed=0.05)
    assert caught.value.joint == "panda_joint7"
    follow(points, quaternion_xyzw=turns, spin=True)


def test_too_fast_is_refused_with_a_speed_that_will_do():
    with pytest.raises(bx.PlanningError, match="times its velocity limit") as caught:
        follow(LINE, speed=3, toward=DOWN)
    assert caught.value.reason == "duration_too_short"
    speed = float(str(caught.value).split()[-2])
    _, speeds = follow(LINE, speed=speed, toward=DOWN)
    assert speeds.max() > 0.99 * speed > 0.8


def test_out_of_reach_says_where():
    chain, start = bx.Robot.planar_chain(4), np.array([-0.9, 0.6, 0.6, 0.6])
    goal = bx.ToolPath("tip_end", [(0.8, 0, 0), (0.9, 0, 0), (1.2, 0, 0)], speed=0.01)
    with pytest.raises(
        bx.PlanningError, match=r"point 2, .* at \(1(\.00\d*)?, 0, 0\): it is out of"
    ):
        bx.plan(start, goal, body=chain)


def test_a_wrist_singularity_is_named_or_else_tilted_round():
    files, packages = stock_robots.files("UR5"), [stock_robots.SHARE]
    robot, start = bx.Robot.from_urdf(*files, packages=packages), [-0.5, -1.2, 1.6, -0.39, -0.5, 0]
    judge = Checker(*files, robot.names, packages=packages)
    frame = link_frames(judge, np.array([start]), "tool0")[0]
    points = frame[:3, 3] + [(0, 0, 0), (0, 0.5, 0)]
    with pytest.raises(bx.PlanningError, match=r"wrist.* a singularity"):
        bx.plan(start, bx.ToolPath("tool0", points, toward=frame[:3, 2], speed=0.2), body=robot)
    motion = bx.plan(start, bx.ToolPath("tool0", points, speed=0.2), body=robot).trajectory
    stray, _, used = judged(judge, motion, "tool0", points)
    assert stray < 1e-4 and max(used) <= 1


def test_other_constraints_hold_by_shares_of_the_length():
    start, slanted = start_at(), bx.Upright(HAND, toward=(0.3, 0, -1), during=(0.4, 0.6))
    locked = bx.Via([start[2]], coordinates=[2], during=(0, 1))
    motion, _ = follow(LINE, constraints=[slanted, locked], speed=0.1)
    frames = frames_of(motion)
    assert tilt(frames[np.abs(frames[:, 1, 3]) < 0.07], (0, 0, 1), (0.3, 0, -1)) < 1e-3
    assert motion.positions[:, 2] == pytest.approx(start[2], abs=1e-6)


def test_a_tip_beyond_the_link_follows_a_path_on_another_link():
    chain, start = bx.Robot.planar_chain(6), np.full(6, 0.4)

    def tips(poses):
        frames = chain.tree.frames(poses)
        seen = np.linalg.solve(*(frames[:, chain.tree.index(name)] for name in ("link_1", "tip")))
        return (seen @ (0.3, 0.1, 0, 1))[:, :3]

    points = tips(start[None]) + np.array([(0, 0, 0), (-0.2, 0, 0)])
    goal = bx.ToolPath("tip", points, speed=0.05, offset=(0.3, 0.1, 0), relative_to="link_1")
    found = tips(bx.plan(start, goal, body=chain).trajectory.positions)
    assert found[:, 1] == pytest.approx(points[0, 1], abs=1e-4)
    assert found[-1] == pytest.approx(points[1])


def test_the_ramps_keep_to_a_weak_motors_effort():
    robot, judge = panda()
    weak = replace(robot, effort_limits=np.r_[6, robot.effort_limits[1:]])
    goal = bx.ToolPath(HAND, LINE, speed=0.5)
    motion = bx.plan(start_at(), goal, body=weak).trajectory
    times, model = np.linspace(0, motion.duration, 1500), judge.model
    states = np.pad([motion.at(times, order) for order in range(3)], ((0, 0), (0, 0), (0, 2)))
    states[0, :, 7:] = 0.04
    torques = [pin.rnea(model, judge.data, *state)[0] for state in states.swapaxes(0, 1)]
    assert 0.9 < np.abs(torques).max() / weak.effort_limits[0] <= 1


@pytest.mark.parametrize(
    ("options", "more", "words"),
    [
        ({"positions": np.zeros((4, 2))}, {}, "must have shape"),
        ({"positions": [TIP, TIP * np.nan]}, {}, r"index \[1, 0\]"),
        ({"positions": [TIP, TIP]}, {}, "goes nowhere"),
        ({"speed": 0}, {}, "speed must be a positive"),
        ({"toward": [DOWN] * 3}, {}, r"shape \(2, 3\)"),
        ({"toward": [DOWN, (0, 0, 1)]}, {}, "right round on the way to point 1"),
        ({"toward": DOWN, "quaternion_xyzw": (1, 0, 0, 0)}, {}, "not both"),
        ({"link": "hand"}, {}, "no link named"),
        ({}, {"duration": 3}, "takes no duration"),
        ({}, {"constraints": [bx.Via(READY, at=0.5)]}, "cannot be met on a ToolPath"),
        ({}, {"body": None}, "robot with a fixed base"),
    ],
)
def test_bad_input_is_named(options, more, words):
    with pytest.raises(bx.InputError, match=words):
        goal = bx.ToolPath(**{"link": HAND, "positions": LINE, "speed": 0.1} | options)
        bx.plan(start_at(), goal, **{"body": panda()[0]} | more)


@pytest.fixture
def cell(tmp_path, monkeypatch):
    """Writes a problem for our own arm, with a given goal."""
    monkeypatch.chdir(tmp_path)
    write_arm(tmp_path)
    robot = {"urdf": "arm.urdf", "srdf": "arm.srdf"}

    def write(goal):
        problem = {"robot": robot, "start": [0, 0.5, 0, 1, 0, 0.5, 0], "goal": goal}
        (tmp_path / "cell.yaml").write_text(json.dumps(problem))
        return "cell.yaml"

    return write


def end_of(file):
    motion = bx.read(file)
    return motion.body.tree.frames(motion.positions[-1])[motion.body.tree.index("hand")]


@pytest.mark.parametrize(
    "text",
    [
        "0.5,0.1,0.5\n0.5,0.2,0.5\n",
        "Z (mm);Y (mm);X (mm)\n500;100;500\n500;200;500,0\n",
        "x,y,z,i,j,k\n0.5,0.1,0.5,1,0,0\n0.5,0.2,0.5,1,0,0\n",
        "x,y,z,qw,qx,qy,qz\n0.5,0.1,0.5,1,0,1,0\n0.5,0.2,0.5,1,0,1,0\n",
    ],
)
def test_a_table_is_followed_from_the_command_line(cell, text, tmp_path):
    (tmp_path / "seam.csv").write_text(text)
    options = ["--tool-path", "seam.csv", "--link", "hand", "--tool-speed", "0.05", "-o", "out.npz"]
    assert main(["plan", cell("home"), "--retime", *options]) == 0
    assert end_of("out.npz")[:3, 3] == pytest.approx((0.5, 0.2, 0.5))
    assert not text.startswith("x") or end_of("out.npz")[:3, 2] == pytest.approx(
        (1, 0, 0), abs=1e-6
    )
    assert bx.read("out.npz").duration > 2 and main(["check", "out.npz"]) == 0


def test_problem_files_hold_tool_paths_and_choices(cell, tmp_path, capsys):
    path = {"link": "hand", "speed": 0.1}
    near, far = ({"link": "hand", "position": [x, 0.2, 0.5]} for x in (0.5, 5))
    for goal in (
        {"tool_path": path | {"positions": [near["position"]]}},
        {"any_of": [far, [near]]},
    ):
        assert main(["plan", cell(goal), "-o", "out.npz"]) == 0
        assert end_of("out.npz")[:3, 3] == pytest.approx(near["position"])
    assert (
        main(["plan", "cell.yaml", "--goal", "9,0,0,0,0,0,0", "--goal", "home", "-o", "a.npz"]) == 0
    )
    assert bx.read("a.npz").positions[-1, 1] == 0.5
    (tmp_path / "euler.csv").write_text("x,y,z,a,b,c\n0.5,0.1,0.5,0,90,0\n")
    assert main(["plan", cell({"tool_path": path | {"file": "euler.csv"}})]) == 2
    assert "Its columns are x, y, z, a, b, c" in capsys.readouterr().err
