from dataclasses import replace

import numpy as np
import pytest
import yaml

import brachis as bx
from benchmarks import cell
from benchmarks.cell import HAND, HOME, layouts, panda, pick_and_place, shares
from benchmarks.checker import Checker
from benchmarks.stock_robots import SHARE
from brachis.cli.main import main

DOWN, UP, POINTING = (0, 0, -0.1), (0, 0, 0.1), (1, 0, 0, 0)
TABLE = bx.Plane(name="table")


def hand(motion, times):
    return motion.body.tree.frames(motion.at(times))[..., motion.body.tree.index(HAND), :, :]


def speeds(motion, times):
    return np.linalg.norm(motion.at(times, 1), axis=-1)


@pytest.fixture(scope="module")
def cycle():
    moves, scene = pick_and_place()
    return bx.plan(HOME, moves, body=panda(), scene=scene).trajectory, scene


def test_the_cycle_is_quick_within_limits_and_stops_only_for_the_gripper(cycle):
    motion, scene = cycle
    assert motion.duration < 3.0
    np.testing.assert_array_equal(motion.positions[[0, -1]], [HOME, HOME])
    assert shares(motion, 0.1).max() <= 1
    (grasp,), (release,) = motion.events["grasp cube"], motion.events["release cube"]
    times = np.arange(0, motion.duration, 1e-3)
    stops = times[speeds(motion, times) < 0.1]
    assert abs(stops[:, None] - [0, grasp, release, motion.duration]).min(axis=1).max() < 0.02
    assert bx.check(motion, scene=scene, constraints=[bx.Upright("cube")]) == []


def test_the_hand_comes_down_in_a_line_and_the_cube_stays_upright_and_lands(cycle):
    motion, _ = cycle
    (cube,), times = motion.carried, np.arange(0, motion.duration, 1e-3)
    frames = hand(motion, times)
    for centre in ((0.5, -0.25), (0.45, 0.3)):
        misses = np.linalg.norm(frames[:, :2, 3] - centre, axis=1)
        low = (frames[:, 2, 3] < 0.1199) & (misses < 0.1)
        assert low.sum() > 100
        assert misses[low].max() < 1e-4
    held = frames[(cube.grasped <= times) & (times <= cube.released)] @ cube.grip
    assert abs(held[:, :2, 2]).max() < 1e-3
    np.testing.assert_allclose(
        held[[0, -1], :3, 3], [(0.5, -0.25, 0.02), (0.45, 0.3, 0.02)], atol=1e-5
    )


def test_coal_finds_no_collision_in_cycles_of_other_layouts():
    judge = Checker(
        cell.URDF, cell.SRDF, cell.JOINTS, {f"panda_finger_joint{k}": 0.04 for k in (1, 2)}, [SHARE]
    )
    for layout in layouts(3, seed=1):
        moves, scene = pick_and_place(*layout)
        motion = bx.plan(HOME, moves, body=panda(), scene=scene).trajectory
        walls = [{"type": "box", "size": s.size, "position": s.position} for s in scene.shapes[2:]]
        assert judge.fault(motion, HOME, HOME, walls) is None


def test_it_is_saved_whole_checked_in_a_new_scene_and_replanned_with_its_load(cycle, tmp_path):
    cycle[0].write(tmp_path / "cycle.npz")
    motion, scene = bx.read(tmp_path / "cycle.npz"), cycle[1]
    (cube,) = motion.carried
    assert (cube.shape.name, cube.link, cube.mass) == ("cube", HAND, 0.1)
    assert bx.retime(motion) is motion
    middle = (cube.grasped + cube.released) / 2
    corner = (hand(motion, middle) @ cube.grip @ (0, 0, -0.02, 1))[:3]
    found = bx.check(motion, scene=scene.adding(bx.Sphere(0.004, position=corner, name="pin")))
    assert ("cube", "pin") in [(one.link, one.obstacle) for one in found]
    onward = bx.plan(motion[: int(motion.frames_at(middle))], HOME, scene=scene).trajectory
    assert onward.body.held == ("cube",)
    spot = bx.Move(bx.Pose("cube", (0.4, 0, 0.02), (0, 0, 0, 1)), approach=DOWN)
    rest = bx.plan(motion[: int(motion.frames_at(middle))], [spot, bx.Release("cube")], scene=scene)
    np.testing.assert_allclose(rest.trajectory.carried[0].put[:3, 3], (0.4, 0, 0.02), atol=1e-6)
    assert bx.check(rest, scene=scene) == []


def test_the_grasp_is_chosen_for_the_bin_and_a_failure_names_its_move():
    moves, scene = pick_and_place()
    grasps = moves[0].goal.alternatives
    for choices in (grasps, grasps[::-1]):
        first = replace(moves[0], goal=bx.AnyOf(choices))
        turned = replace(moves[3], goal=bx.Pose("cube", (0.45, 0.3, 0.02), (0, 0, 1, 1)))
        job = [first, *moves[1:3], turned, *moves[4:]]
        motion = bx.plan(HOME, job, body=panda(), scene=scene).trajectory
        assert abs(hand(motion, motion.events["grasp cube"][0])[0, 1]) > 0.99
    with pytest.raises(bx.PlanningError, match=r"Move 4 of 7 .*overlaps box") as caught:
        bx.plan(HOME, [replace(moves[0], goal=grasps[1]), *moves[1:]], body=panda(), scene=scene)
    assert caught.value.reason == bx.Reason.GOAL_IN_COLLISION
    with pytest.raises(bx.PlanningError, match=r"Move 1 of 1 .*straight line at \(0\.[6-9]"):
        bx.plan(HOME, [bx.Straight(HAND, (1, 0, 0))], body=panda())


def test_parts_are_stacked_and_what_is_held_at_first_can_be_put_down():
    lower = bx.Box(cell.PART.size, position=(0.5, -0.2, 0.02), name="lower")
    job = [
        bx.Move(bx.Pose("part", (0.5, 0.2, 0.02), POINTING), approach=DOWN),
        bx.Release("part", seconds=0.2),
        bx.Straight(HAND, -0.1),
        bx.Move(bx.Pose(HAND, lower.position, POINTING), approach=0.1),
        bx.Grasp("lower", HAND, seconds=0.3),
        bx.Straight(HAND, UP),
        bx.Move(bx.Pose("lower", (0.5, 0.2, 0.06), (0, 0, 0, 1)), approach=DOWN, speed=0.5),
        bx.Release("lower"),
    ]
    scene = bx.Scene([TABLE, lower])
    motion = bx.plan(HOME, job, body=panda(500, 3.0), scene=scene).trajectory
    np.testing.assert_allclose([one.put[2, 3] for one in motion.carried], [0.02, 0.06], atol=1e-6)
    assert not speeds(motion, motion.events["grasp lower"][0] + np.linspace(0, 0.3)).max() > 1e-9
    assert bx.check(motion, scene=scene) == []


def test_poses_are_passed_without_a_stop_unless_it_waits():
    middle, last = HOME + 0.4, HOME + 0.7
    through, stopping = (
        bx.plan(
            HOME, [bx.Move(middle), *wait, bx.Move(last), bx.Move(last)], body=panda()
        ).trajectory
        for wait in ([], [bx.Wait(0.5, "photo")])
    )
    assert through.duration < stopping.duration - 0.5 - 0.1
    assert abs(through.at(np.linspace(0, through.duration, 5000)) - middle).max(axis=1).min() < 1e-3
    np.testing.assert_allclose(stopping.at(stopping.events["photo"][0] + 0.25), middle)
    assert max(shares(through).max(), shares(stopping).max()) <= 1


def test_lines_turn_evenly_keep_a_tool_speed_and_lead_into_a_tool_path():
    seam = np.c_[
        np.linspace(0.5, 0.55, 20), np.zeros(20), 0.2 + 0.01 * np.sin(np.linspace(0, 6, 20))
    ]
    job = [
        bx.Straight(HAND, to=(0.4, 0.1, 0.4), quaternion_xyzw=(1, 0.3, 0, 0), tool_speed=0.1),
        bx.Move(bx.Pose(HAND, seam[0], POINTING), approach=0.05),
        bx.ToolPath(HAND, seam, speed=0.05, smooth=True),
        bx.Move(HOME),
    ]
    motion = bx.plan(HOME, job, body=panda(), scene=bx.Scene([TABLE])).trajectory
    assert bx.retime(motion) is motion
    assert np.diff([*motion.events.values()], axis=0).item() > 1
    places = hand(motion, np.arange(0, 1.5, 1e-3))[:, :3, 3]
    assert 0.098 < np.linalg.norm(np.diff(places, axis=0), axis=1).max() / 1e-3 <= 0.1
    along = (0.4, 0.1, 0.4) - places[0]
    assert (
        np.linalg.norm(np.cross(places - places[0], along / np.linalg.norm(along)), axis=1).max()
        < 1e-4
    )
    assert shares(motion).max() <= 1


@pytest.mark.parametrize(
    ("moves", "options", "words"),
    [
        ([bx.Grasp("cub", HAND)], {}, "Move 1 .*cube"),
        ([bx.Release("cube")], {}, "holds nothing"),
        ([bx.Grasp("table", HAND)], {}, "plane"),
        ([bx.Wait(), HOME], {}, "Entry 2"),
        ([bx.Move(HOME, approach=0.1)], {}, "link="),
        ([bx.Wait()], {"duration": 2}, "no duration"),
    ],
)
def test_mistakes_are_named(moves, options, words):
    with pytest.raises(bx.InputError, match=words):
        bx.plan(HOME, moves, body=panda(), scene=pick_and_place()[1], **options)


def test_a_problem_file_holds_moves_and_goes_on_from_frames(tmp_path, capsys):
    robot = {
        "urdf": str(cell.URDF),
        "srdf": str(cell.SRDF),
        "locked": {"panda_finger_joint1": 0.04},
    }
    cube = {"type": "box", "name": "cube", "size": [0.04] * 3, "position": [0.5, 0, 0.1]}
    grasp = {"link": HAND, "position": cube["position"], "quaternion_xyzw": list(POINTING)}
    moves = [
        {"move": {"any_of": [grasp]}, "approach": 0.1},
        {"Grasp": "cube", "link": HAND, "seconds": 0.2, "mass": 1},
        {"straight": HAND, "by": list(UP), "constraints": [{"type": "upright", "link": "cube"}]},
        {"wait": 0.1},
    ]
    problem = {"robot": robot, "scene": [cube], "start": HOME.tolist(), "moves": moves}
    (file := tmp_path / "job.yaml").write_text(yaml.safe_dump(problem))
    assert not main(
        ["plan", str(file), "--speed", "0.5", "--retime", "-o", str(tmp_path / "a.npz")]
    )
    assert "grasp cube" in capsys.readouterr().out
    motion = bx.read(tmp_path / "a.npz")
    assert shares(motion)[0] <= 0.5
    goal = ",".join(map(str, HOME))
    options = [
        "--start",
        f"{tmp_path / 'a.npz'}:0-20",
        "--goal",
        goal,
        "-o",
        str(tmp_path / "b.npz"),
    ]
    assert not main(["plan", str(file), *options])
    np.testing.assert_allclose(
        bx.read(tmp_path / "b.npz").at(0, 1), motion.at(motion.times[20], 1), atol=1e-7
    )
