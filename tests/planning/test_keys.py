"""Keys, guesses and the clock, at sizes and spacings that a fixed grid of steps cannot hold."""

import contextlib
import time
from itertools import pairwise

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from scipy.spatial import KDTree

import brachis as bx
from benchmarks import checker
from tests.planning.arm import GOAL, POST, START, load_arm, scene_of
from tests.planning.grid import BODIES, length

FINE = np.linspace(0, 1, 20_001)


def wandering(generator):
    return CubicSpline(np.linspace(0, 1, 9), generator.normal(size=(9, 3)))


def stepping(generator):
    """Still, then one quick move, then still again."""
    move = generator.normal(size=3)
    return lambda u: np.multiply.outer(np.tanh((np.asarray(u) - 0.4) / 0.005), move)


def cornering(generator):
    corners = generator.normal(size=(6, 3))
    return lambda u: np.stack([np.interp(u, np.linspace(0, 1, 6), c) for c in corners.T], axis=-1)


SPACINGS = {
    "anywhere": lambda generator, count: generator.uniform(0, 1, count),
    "crowded": lambda generator, count: 0.4 + generator.normal(0, 0.003, count),
    "a hair apart": lambda generator, count: 0.401 + 1e-9 * np.arange(count),
    "at every scale": lambda generator, count: 0.4 + 10 ** generator.uniform(-12, -0.3, count),
    "by the ends": lambda generator, count: np.abs(
        np.arange(count) % 2 - 10 ** generator.uniform(-8, -1, count)
    ),
}


@pytest.mark.parametrize("count", [1, 2, 5, 30, 1000])
@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize("kind", [wandering, stepping, cornering])
def test_keys_from_a_motion_give_a_plan_that_is_hardly_longer(kind, spacing, count):
    generator = np.random.default_rng(count)
    motion, moments = kind(generator), SPACINGS[spacing](generator, count)
    keys = [bx.Via(motion(at), at=at) for at in moments.tolist()]
    plan = bx.plan(motion(0.0), motion(1.0), constraints=keys).trajectory
    assert len(plan) <= 101
    assert np.abs(plan.at(moments) - motion(moments)).max() < 1e-8
    assert length(plan.at(np.union1d(FINE, moments))) < 1.1 * length(motion(FINE))


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    return load_arm(tmp_path_factory.mktemp("arm"))


@pytest.mark.parametrize("count", [1, 7, 60, 1000])
@pytest.mark.parametrize(
    "upright", [[], [bx.Upright("hand", toward=(0, 0, -1))]], ids=["free", "upright"]
)
def test_keys_from_a_robots_motion_fit_its_scene_and_its_duration(arm, upright, count):
    robot, judge = arm
    given = {"body": robot, "scene": scene_of(POST)}
    known = bx.plan(START, GOAL, **given, constraints=upright, seed=5).trajectory
    moments = np.random.default_rng(count).uniform(0, 1, count)
    keys = [bx.Via(known.at(at * known.duration), at=at) for at in moments.tolist()]
    plan = bx.plan(
        START, GOAL, **given, constraints=[*keys, *upright], duration=1.05 * known.duration
    ).trajectory
    assert judge.fault(plan, START, GOAL, [POST]) is None
    assert checker.length(plan) < 1.1 * checker.length(known)


@pytest.mark.parametrize("count", [3, 40, 400])
def test_keys_from_a_motion_that_runs_along_a_limit(count):
    def motion(u):
        return np.stack(
            [np.pi * np.minimum(1, 1.6 * np.sin(np.pi * u) ** 2), u**2 * (3 - 2 * u)], -1
        )

    moments = np.random.default_rng(0).uniform(0, 1, count)
    keys = [bx.Via(motion(at), at=at) for at in moments.tolist()]
    plan = bx.plan([0, 0], [0, 1], body=bx.Robot.planar_chain(2), constraints=keys).trajectory
    poses = plan.at(FINE * plan.duration)
    assert poses[:, 0].max() <= np.pi + 1e-9 and length(poses) < 1.1 * length(motion(FINE))


@pytest.mark.parametrize("count", [30, 99, 400])
def test_via_points_from_a_motion(count):
    case = BODIES["chain"]()
    moments = np.arange(1, count + 1) / (count + 1)
    places = case.place(case.known(moments))
    vias = [
        bx.Position(case.link, *place, at=at) for at, *place in zip(moments, places, strict=True)
    ]
    plan = bx.plan(*case.known([0, 1]), body=case.body, constraints=vias).trajectory
    assert np.abs(case.place(plan.at(moments * plan.duration)) - places).max() < 1e-8
    assert checker.length(plan) < 1.1 * length(case.known(FINE))


def tunnel(corners, width):
    """A cloud that walls in a polyline, so that no search finds the way."""
    along = np.concatenate([np.linspace(*pair, 150) for pair in pairwise(corners)])
    shell = along[:, None] + width * np.random.default_rng(0).normal(size=(len(along), 300, 3))
    shell = shell.reshape(-1, 3)
    gaps = KDTree(along).query(shell)[0]
    return bx.Scene([bx.PointCloud(shell[gaps > 1.6 * width], radius=0.6 * width)])


@pytest.mark.parametrize("poses", [5, 41, 1001])
@pytest.mark.parametrize("as_robot", [False, True])
def test_a_valid_guess_always_gives_a_plan(tmp_path, poses, as_robot):
    corners = np.array([[0, 0, 0], [0.3, 0, 0], [0.3, 0.3, 0], [0, 0.3, 0.1], [0, 0.05, 0.2]])
    guess = np.stack([np.interp(np.linspace(0, 4, poses), range(5), c) for c in corners.T], axis=1)
    body, scene = bx.Markers(["point"]), tunnel(corners, 0.004)
    if as_robot:
        slides = "".join(
            f'<joint name="j{k}" type="prismatic"><parent link="l{k}"/><child link="l{k + 1}"/>'
            f'<axis xyz="{axis}"/><limit lower="-1" upper="1" velocity="1" effort="1"/>'
            f'</joint><link name="l{k}"/>'
            for k, axis in enumerate(["1 0 0", "0 1 0", "0 0 1"])
        )
        ball = '<collision><geometry><sphere radius="0.002"/></geometry></collision>'
        (tmp_path / "r.urdf").write_text(
            f'<robot name="r">{slides}<link name="l3">{ball}</link></robot>'
        )
        body = bx.Robot.from_urdf(tmp_path / "r.urdf")
    plan = bx.plan(corners[0], corners[-1], body=body, scene=scene, guess=guess)
    cloud = {"type": "cloud", "points": scene.shapes[0].points, "radius": 0.0024 + 0.002 * as_robot}
    assert plan.guess == "given"
    assert checker.distance(cloud, plan.trajectory.at(FINE * plan.trajectory.duration)).min() > 0


@pytest.mark.parametrize("kind", ["function", "cost"])
def test_a_slow_function_is_not_called_again_once_time_is_up(kind):
    calls = []

    def slow(poses):
        calls.append(time.perf_counter())
        time.sleep(0.01)
        return np.square(poses).sum(axis=-1) - 1

    given = {"constraints": bx.Function(slow)} if kind == "function" else {"costs": slow}
    with contextlib.suppress(bx.PlanningError):
        bx.plan([1, 0, 0], [0, 1, 0], **given, time_limit=0.05)
    assert 0 < len(calls) <= 8


def test_a_key_that_touches_is_refused_though_an_end_may():
    chain, straight = bx.Robot.planar_chain(2), [0.0, 0.0]
    reach = (chain.sphere_centres[-1, 0] + chain.sphere_radii[-1]) + 0.5
    scene = bx.Scene([bx.Sphere(0.1, position=(reach + 0.1 - 2e-5, 0, 0))])
    assert bx.plan(straight, [1, 0], body=chain, scene=scene)
    with pytest.raises(bx.PlanningError, match=r"via pose at 0\.5 is in collision"):
        bx.plan([-1, 0], [1, 0], body=chain, scene=scene, constraints=[bx.Via(straight, at=0.5)])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("count", [12, 40])
def test_many_keys_on_either_side_of_a_thin_wall(arm, count, seed):
    (robot, judge), generator = arm, np.random.default_rng(seed)
    wall = {"type": "box", "size": (0.5, 0.02, 0.5), "position": (0.55, 0, 0.15)}
    scene, sides = scene_of(wall), np.array([GOAL, START] * (2 * count))
    poses = sides + generator.uniform(-0.3, 0.3, sides.shape)
    keys = poses[bx.clearance(robot, poses, scene=scene) > 0.02][:count]
    moments = np.cumsum(generator.uniform(0.5, 1, count + 1))
    moments = moments[:-1] / moments[-1]
    vias = [bx.Via(key, at=moment) for key, moment in zip(keys, moments, strict=True)]
    motion = bx.plan(START, GOAL, body=robot, scene=scene, constraints=vias).trajectory
    assert judge.contact(np.linspace(START, GOAL, 50), [wall]), "the straight way is blocked"
    assert judge.fault(motion, START, GOAL, [wall]) is None
    assert motion.at(moments * motion.duration) == pytest.approx(keys, abs=1e-8)
