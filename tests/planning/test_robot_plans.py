import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import trimesh

import brachis as bx
from benchmarks import checker, motion_bench
from benchmarks.constrained_tasks import link_frames
from tests.planning.arm import GOAL, POST, START, load_arm, scene_of, write_arm

TURNED = {"position": (0.55, 0, 0.35), "quaternion_xyzw": (0.1, 0.2, 0.3, 0.9)}
OBSTACLES = [
    POST,
    {"type": "box", "size": (0.3, 0.0, 0.4), **TURNED},
    {"type": "sphere", "radius": 0.15, **TURNED},
    {"type": "capsule", "radius": 0.05, "height": 0.4, **TURNED},
    {"type": "plane", "normal": (-1, 0, 0), "position": (0.45, 0, 0)},
]
BLOCKED = {"start": [0, 0], "goal": [3, 0], "body": bx.Robot.planar_chain(2)}
BLOCKED["scene"] = bx.Scene([bx.Box((0.0, 0.4, 1), position=(0, 0.3, 0), name="sheet")])


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return load_arm(tmp_path_factory.mktemp("arm"))


@pytest.mark.parametrize("obstacle", OBSTACLES, ids=lambda obstacle: obstacle["type"])
@pytest.mark.parametrize("search", [True, False])
def test_a_plan_is_clean_at_rest_and_as_fast_as_its_limits_allow(arm, obstacle, search):
    robot, judge = arm
    assert judge.contact(np.linspace(START, GOAL, 50), [obstacle]), "the straight way is blocked"
    plan = bx.plan(START, GOAL, body=robot, scene=scene_of(obstacle), search=search)
    motion = plan.trajectory
    assert judge.fault(motion, START, GOAL, [obstacle]) is None
    assert plan.cost == pytest.approx(checker.length(motion), rel=1e-2)
    times = np.linspace(0, motion.duration, 4000)
    speeds = np.diff(motion.at(times), axis=0) / times[1]
    rates = np.abs(np.diff(speeds, axis=0)).max(axis=0) / times[1] / robot.acceleration_limits
    assert np.abs(speeds[[0, -1]]).max() < 0.01
    assert 0.97 < max(rates.max(), np.abs(speeds).max() / 2) <= 1 + 1e-6
    assert np.diff(motion.times) == pytest.approx(motion.times[1])


def test_a_free_line_stays_a_line(arm):
    plan = bx.plan(START, GOAL, body=arm[0], steps=7)
    assert (plan.guess, len(plan.trajectory), plan.cost) == ("line", 7, pytest.approx(2))


@pytest.mark.parametrize("steps", [2, 20, 2000])
def test_there_are_more_steps_only_where_safety_needs_them(arm, steps):
    motion = bx.plan(START, GOAL, body=arm[0], scene=scene_of(POST), steps=steps).trajectory
    assert len(motion) == steps or (steps == 2 and len(motion) > 2)
    assert arm[1].fault(motion, START, GOAL, [POST]) is None


def test_meshes_and_clouds_are_avoided(arm):
    robot, judge = arm
    box, mesh = (
        {"type": "box", "size": (0.2, 0.1, 0.5), **TURNED},
        trimesh.creation.box((0.2, 0.1, 0.5)),
    )
    motion = bx.plan(
        START, GOAL, body=robot, scene=bx.Scene([bx.Mesh(mesh.vertices, mesh.faces, **TURNED)])
    )
    assert judge.fault(motion.trajectory, START, GOAL, [box]) is None
    points = np.random.default_rng(0).normal((0.55, 0, 0.35), 0.03, (5000, 3))
    motion = bx.plan(START, GOAL, body=robot, scene=bx.Scene([bx.PointCloud(points, radius=0.01)]))
    assert motion.guess == "tree"
    assert (
        judge.fault(
            motion.trajectory, START, GOAL, [{"type": "cloud", "points": points, "radius": 0.01}]
        )
        is None
    )


def test_a_closed_mesh_is_solid_and_an_open_one_is_not(arm):
    shell = trimesh.creation.box((9, 9, 9))
    with pytest.raises(bx.PlanningError) as caught:
        bx.plan(START, GOAL, body=arm[0], scene=bx.Scene([bx.Mesh(shell.vertices, shell.faces)]))
    assert (caught.value.reason, caught.value.obstacle) == (bx.Reason.START_IN_COLLISION, "mesh 0")
    walls = shell.faces[shell.face_normals[:, 2] < 0.5]
    assert (
        bx.plan(START, GOAL, body=arm[0], scene=bx.Scene([bx.Mesh(shell.vertices, walls)])).guess
        == "line"
    )


def test_a_margin_is_kept_and_allowed_contacts_are_ignored(arm):
    robot, judge = arm
    motion = bx.plan(START, GOAL, body=robot, scene=scene_of(POST, margin=0.05)).trajectory
    grown = POST | {"radius": 0.0999}
    assert judge.fault(motion, START, GOAL, [grown]) is None
    allowed = [(link, "post") for link in robot.tree.link_names]
    assert bx.plan(START, GOAL, body=robot, scene=scene_of(POST, allowed=allowed)).guess == "line"
    with pytest.raises(bx.InputError, match="no link or obstacle named 'pots'"):
        bx.plan(START, GOAL, body=robot, scene=scene_of(POST, allowed=[("hand", "pots")]))


def test_a_held_object_is_kept_clear(arm):
    low = POST | {"position": (0.5, 0, -0.2)}
    robot = arm[0].holding(bx.Sphere(0.05, position=(0, 0, 0.25), name="ball"), "hand")
    assert bx.plan(START, GOAL, body=arm[0], scene=scene_of(low)).guess == "line"
    poses = checker.sampled(bx.plan(START, GOAL, body=robot, scene=scene_of(low)).trajectory)[1]
    centres = link_frames(arm[1], poses, "hand") @ (0, 0, 0.25, 1)
    assert 0.05 < checker.distance(low, centres[:, :3]).min() < 0.1


def test_a_goal_that_clears_by_a_hair_is_reached_far_from_the_origin(tmp_path):
    base = np.array([40_000.0, -7_000, 100])
    robot, judge = load_arm(tmp_path, base)
    tip = (link_frames(judge, GOAL[None], "hand")[0] @ (0, 0, 0.075, 1))[:3]
    floor = {"type": "box", "size": (0.2, 0.2, 0.1), "position": tip - (0, 0, 0.09003)}
    obstacles = [floor, POST | {"position": base + POST["position"]}]
    motion = bx.plan(START, GOAL, body=robot, scene=scene_of(*obstacles)).trajectory
    assert judge.fault(motion, START, GOAL, obstacles) is None


@pytest.mark.parametrize("away", [0, 5000])
def test_a_floating_robot_flies_round_a_wall(tmp_path, away):
    robot = bx.Robot.from_urdf(*write_arm(tmp_path), floating=True)
    wall = {"type": "box", "size": (0.01, 1.5, 1.5), "position": (away, 0, 0.3)}
    start, goal = (
        np.r_[away - 1, 0, 0, 0, 0, 0, 1, START],
        np.r_[away + 1, 0, 0, 0, 0, -0.6, -0.8, GOAL],
    )
    poses = checker.sampled(bx.plan(start, goal, body=robot, scene=scene_of(wall)).trajectory)[1]
    frames = robot.tree.frames(poses)[:, robot.sphere_links, :3]
    centres = np.matvec(frames[..., :3], robot.sphere_centres) + frames[..., 3]
    assert (checker.distance(wall, centres) > robot.sphere_radii).all()
    assert np.linalg.norm(poses[:, 3:7], axis=1) == pytest.approx(1)
    assert robot.points(poses[-1]) == pytest.approx(robot.points(goal))


def test_goals_may_be_a_set_a_name_or_a_links_pose(arm):
    robot, judge = arm
    inside = START * [0, 1, 1, 1, 1, 1, 1]
    motion = bx.plan(START, [inside, GOAL], body=robot, scene=scene_of(POST)).trajectory
    assert (motion.positions[-1] == GOAL).all()
    assert bx.plan(START, "home", body=robot).trajectory.positions[-1, 1] == 0.5
    target = bx.Pose("hand", (0.3, 0.4, 0.3), (1, 0, 0, 0))
    motion = bx.plan(START, target, body=robot, scene=scene_of(POST)).trajectory
    expected = np.array([[1, 0, 0, 0.3], [0, -1, 0, 0.4], [0, 0, -1, 0.3]])
    assert link_frames(judge, motion.positions[-1:], "hand")[0, :3] == pytest.approx(
        expected, abs=1e-8
    )
    assert judge.fault(motion, START, motion.positions[-1], [POST]) is None


@pytest.mark.parametrize(
    ("arguments", "reason", "culprit"),
    [
        ({"start": (START + GOAL) / 2}, "start_in_collision", {"obstacle": "post"}),
        ({"goal": (START + GOAL) / 2}, "goal_in_collision", {"obstacle": "post", "time": 1}),
        ({"goal": [2, 2, 0, 2.8, 0, 0, 0]}, "goal_in_collision", {}),
        ({"start": START + np.eye(7)[2] * 3}, "start_outside_limits", {"joint": "joint2"}),
        ({"goal": GOAL - np.eye(7)[6] * 3}, "goal_outside_limits", {"joint": "joint6"}),
        ({"goal": bx.Position("hand", (3, 0, 0))}, "unreachable", {"link": "hand"}),
        ({"goal": bx.Position("hand", (0.55, 0, 0.3))}, "goal_in_collision", {"obstacle": "post"}),
        ({"duration": 0.2}, "duration_too_short", {}),
        (BLOCKED | {"time_limit": 0.05}, "out_of_time", {"obstacle": "sheet", "link": "link_0"}),
    ],
)
def test_failures_name_their_cause(arm, arguments, reason, culprit):
    with pytest.raises(bx.PlanningError) as caught:
        bx.plan(
            **{"start": START, "goal": GOAL, "body": arm[0], "scene": scene_of(POST)} | arguments
        )
    assert caught.value.reason == reason
    assert {key: getattr(caught.value, key) for key in culprit} == culprit
    assert reason == "unreachable" or len(caught.value.attempt) >= 2


def test_ctrl_c_stops_a_search_without_a_limit():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job begins ignoring it
    with pytest.raises(bx.PlanningError):
        bx.plan(**BLOCKED, time_limit=0.05)
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        bx.plan(**BLOCKED, time_limit=np.inf)


def test_compiling_does_not_count_against_the_limit():
    import numba

    from brachis.compiled.clock import Deadline

    deadline, began = Deadline(100), time.perf_counter()
    numba.njit(lambda values: np.sort(values))(np.ones(3))
    assert 100 - deadline.left() < (time.perf_counter() - began) / 2


def test_threads_that_share_a_robot_get_the_same_plans(arm):
    scene = scene_of(POST)

    def solve(seed):
        return bx.plan(START, GOAL, body=arm[0], scene=scene, seed=seed).trajectory.positions

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(solve, range(60)))
    assert all(np.array_equal(poses, solve(seed)) for seed, poses in enumerate(together))


def test_a_users_cost_is_lowered_and_the_plan_stays_clean(arm):
    robot, judge = arm

    def straight_wrist(paths):
        return paths[..., 5] ** 2

    plain = bx.plan(START, GOAL, body=robot, scene=scene_of(POST)).trajectory
    motion = bx.plan(
        START, GOAL, body=robot, scene=scene_of(POST), costs=[straight_wrist]
    ).trajectory
    assert straight_wrist(motion.positions).sum() < 0.7 * straight_wrist(plain.positions).sum()
    assert judge.fault(motion, START, GOAL, [POST]) is None


def test_markers_keep_out_of_a_scene():
    scene = bx.Scene([bx.Sphere(0.3)], margin=0.05)
    motion = bx.plan([-1, 0, 0], [1, 0, 0], body=bx.Markers(["point"]), scene=scene).trajectory
    assert 0.35 < np.linalg.norm(checker.sampled(motion)[1], axis=1).min() < 0.38


@pytest.mark.parametrize("name", motion_bench.ROBOTS)
def test_motion_bench_maker(data, name):
    robot, judge = motion_bench.robot(name), checker.Checker(*motion_bench.files(name))
    for problem in motion_bench.problems(name, every=70):
        motion = bx.plan(
            problem.start, problem.goal, body=robot, scene=bx.Scene(problem.shapes), time_limit=60
        ).trajectory
        assert judge.fault(motion, problem.start, problem.goal, problem.obstacles) is None


def test_a_point_gets_round_a_bare_mesh_and_a_wide_wall():
    cube, point = trimesh.creation.box((0.6, 0.6, 0.6)), bx.Markers(["point"])
    for obstacle, size in (
        (bx.Mesh(cube.vertices, cube.faces), (0.6,) * 3),
        (bx.Box((0.1, 10, 10)), (0.1, 10, 10)),
    ):
        plan = bx.plan([-1, 0, 0], [1, 0, 0], body=point, scene=bx.Scene(obstacle), time_limit=60)
        assert (
            checker.distance(
                {"type": "box", "size": size}, checker.sampled(plan.trajectory)[1]
            ).min()
            > 0
        )


def test_a_duration_is_met_by_retiming_and_kept_under_a_cost(arm):
    robot, judge = arm
    usual = bx.plan(START, GOAL, body=robot).trajectory.duration
    brisk = bx.plan(START, GOAL, body=robot, duration=0.8 * usual).trajectory
    assert brisk.duration == pytest.approx(0.8 * usual)
    assert np.abs(brisk.at(np.linspace(0, usual, 999), 2)).max() <= robot.acceleration_limits[0]
    tempted = bx.plan(START, GOAL, body=robot, duration=4, costs=lambda q: (q[..., 2] - 2) ** 2)
    assert tempted.history[-1] < tempted.history[0]
    assert [judge.fault(each, START, GOAL, []) for each in (brisk, tempted.trajectory)] == [
        None
    ] * 2


@pytest.mark.parametrize("steps", [None, 4])
def test_a_floating_base_turns_the_short_way_within_its_limits(tmp_path, steps):
    robot = bx.Robot.from_urdf(*write_arm(tmp_path), floating=True)
    start, via, goal = (
        np.r_[0, 0, 0, 0, 0, np.sin(half), np.cos(half), START] for half in (0, 1, 2)
    )
    via[3:7] = -via[3:7].round(3)
    motion = bx.plan(
        start, goal, body=robot, constraints=bx.Via(via, at=0.5), steps=steps
    ).trajectory
    times = np.linspace(0, motion.duration, 5000)
    moves = np.diff(motion.at(times), axis=0)
    assert 2 * np.linalg.norm(moves[:, 3:7], axis=1).sum() == pytest.approx(4, rel=0.02)
    assert (np.abs(moves) / times[1] <= robot.velocity_limits).all()


def test_stomp_alone_turns_to_another_goal_of_a_set():
    goals = [[3, 0], [-3.1, 0.5]]
    plan = bx.plan(**BLOCKED | {"goal": goals}, search=False)
    assert plan.trajectory.positions[-1].tolist() == goals[1]


def test_one_name_is_not_an_allowed_pair():
    with pytest.raises(bx.InputError, match="pairs of names"):
        bx.Scene(allowed=["ab"])
