"""The constrained problems, each with a judge that shares no code with the planner."""

import json
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise

import numpy as np
import pinocchio as pin

import brachis as bx
from benchmarks import checker, motion_bench
from benchmarks.common import DATA
from brachis.collision.checker import CollisionChecker
from brachis.terms.manifold import ConstraintSet

HANDS = ("left_gripper", "right_gripper")
FORWARD = (0, np.sqrt(0.5), 0, np.sqrt(0.5))  # a gripper's z axis along the world's x
GRIP = 0.4  # metres between the hands
TRAY = {"size": (0.01, 0.3, 0.2), "position": (0, -GRIP / 2, 0.0)}  # in the left hand's frame


@dataclass(frozen=True)
class Task:
    """`violation` maps poses (N, D) to the worst miss; `fault` says why a motion is not clean."""

    arguments: dict
    violation: object
    fault: object


def chain_ends(links):
    angles = np.pi / 2 * np.arange(links) / (links - 1)
    return np.diff(angles, prepend=0), np.diff(np.pi - angles, prepend=0)


def chain_points(poses):
    """The joints and the far end, (N, links + 1), as complex numbers."""
    ends = np.exp(1j * poses.cumsum(axis=-1)).cumsum(axis=-1) / poses.shape[-1]
    return np.concatenate([0 * ends[..., :1], ends], axis=-1)


def chain_clearance(poses, centre, radius):
    points = chain_points(poses) - complex(*centre)
    links = np.diff(points)
    along = (-(points[..., :-1] / links).real).clip(0, 1)
    return np.abs(points[..., :-1] + along * links).min() - radius


def chain_task(links, centre, radius, on_line=False, robot=None):
    """The MRF paper's planar robot, with its tip upright and perhaps also on a level line."""
    start, goal = chain_ends(links)
    constraints = [bx.Upright("tip", axis=(1, 0, 0), toward=(0, 1, 0))]
    constraints += [bx.OnLine("tip_end", direction=(1, 0, 0))] * on_line

    def violation(poses):
        height = chain_points(poses)[:, -1].imag - chain_points(start)[-1].imag
        return max(np.abs(poses.sum(axis=1) - np.pi / 2).max(), on_line * np.abs(height).max())

    def fault(motion):
        poses = checker.sampled(motion)[1]
        if np.abs(poses).max() > np.pi + 1e-5 or (poses[[0, -1]] != [start, goal]).any():
            return "it misses a limit or an end"
        return "it touches the disc" if chain_clearance(poses, centre, radius) < 0 else None

    scene = bx.Scene([bx.Sphere(radius, position=(*centre, 0))])
    body = robot or bx.Robot.planar_chain(links)
    common = {"start": start, "goal": goal, "body": body, "scene": scene, "steps": 100}
    return Task(common | {"constraints": constraints}, violation, fault)


def chain_tasks(links=100, on_line=False):
    robot, discs = bx.Robot.planar_chain(links), json.loads((DATA / "chain_discs.json").read_text())
    return [
        chain_task(links, disc["center"], disc["radius"], on_line, robot)
        for disc in discs["discs"]
        if not on_line or disc["center"][1] >= 0.85
    ]


@cache
def _judge(name):
    return checker.Checker(*motion_bench.files(name))


def link_frames(judge, poses, link):
    """(N, 4, 4), by Pinocchio."""
    frame = judge.model.frames[judge.model.getFrameId(link, pin.BODY)]
    return judge.joint_frames(poses)[:, frame.parentJoint] @ frame.placement.homogeneous


def tilt(frames, axis, toward):
    """The largest angle between a link's axis and a direction."""
    pointing = frames[:, :3, :3] @ axis
    return np.arctan2(np.linalg.norm(np.cross(pointing, toward), axis=1), pointing @ toward).max()


def _robot_task(name, robot, start, goal, obstacles, constraints, violation):
    scene = bx.Scene(map(motion_bench.shape, obstacles))
    arguments = {
        "start": start,
        "goal": goal,
        "body": robot,
        "scene": scene,
        "constraints": constraints,
    }
    return Task(
        arguments, violation, lambda motion: _judge(name).fault(motion, start, goal, obstacles)
    )


def upright_tasks(every=1):
    name, tasks = "panda_upright", []
    for problem in motion_bench.problems(name, every):
        link, axis, toward = (problem.upright[key] for key in ("link", "local_axis", "world_axis"))

        def violation(poses, link=link, axis=axis, toward=toward):
            return tilt(link_frames(_judge(name), poses, link), axis, toward)

        upright, robot = [bx.Upright(link, axis, toward)], motion_bench.robot(name)
        tasks.append(
            _robot_task(
                name, robot, problem.start, problem.goal, problem.obstacles, upright, violation
            )
        )
    return tasks


def _tray_violation(poses):
    left, right = (link_frames(_judge("baxter"), poses, hand) for hand in HANDS)
    held = np.linalg.solve(left, right)
    slip = np.linalg.norm(held[:, :3, 3] - (0, -GRIP, 0), axis=1).max()
    twist = np.linalg.norm(held[:, :3, :3] - np.eye(3), axis=(1, 2)).max() / np.sqrt(2)
    return max(slip, twist, tilt(left, (-1, 0, 0), (0, 0, 1)))


def _carry(robot, pose, waypoints):
    """Poses that take the tray's middle along a polyline, by small steps of inverse kinematics."""
    poses, limits = [], (robot.lower, robot.upper)
    for middle in np.concatenate([np.linspace(*pair, 25) for pair in pairwise(waypoints)]):
        sides = zip(HANDS, (GRIP / 2, -GRIP / 2), strict=True)
        grips = [bx.Pose(hand, middle + np.array([0, side, 0]), FORWARD) for hand, side in sides]
        pose = pose.copy()
        if not ConstraintSet(grips, robot, pose, limits).project(pose[None], 0)[0]:
            return None
        poses.append(pose)
    return np.array(poses) if np.abs(np.diff(poses, axis=0)).max() < 0.15 else None


def tray_tasks(count):
    """Baxter carries a level tray past a post. Each has a witness, which lifts it over the post."""
    tray = bx.Box(**TRAY, name="tray")
    bare = motion_bench.robot("baxter")
    fingers = [name for name in bare.tree.link_names if "gripper" in name]
    robot = bare.holding(tray, HANDS[0], touching=fingers)
    constraints = [bx.Pose(HANDS[1], relative_to=HANDS[0]), bx.Upright(HANDS[0], axis=(-1, 0, 0))]
    generator, tasks = np.random.default_rng(0), []
    ready = np.array([0.3, -0.5, -0.6, 1.9, 0, -1.2, 0, -0.3, -0.5, 0.6, 1.9, 0, -1.2, 0])
    while len(tasks) < count:
        ends = generator.uniform(
            [[0.8, -0.35, 0.1], [0.8, 0.2, 0.1]], [[1.0, -0.2, 0.25], [1.0, 0.35, 0.25]]
        )
        top = generator.uniform(0.3, 0.42)
        above = np.c_[ends[:, :2], [top + 0.15] * 2]
        witness = _carry(robot, ready + generator.normal(0, 0.2, 14), [ends[0], *above, ends[1]])
        place = (generator.uniform(0.85, 1.0), ends[:, 1].mean(), top - 0.5)
        post = {
            "type": "cylinder",
            "radius": generator.uniform(0.015, 0.04),
            "height": 1.0,
            "position": place,
        }
        if witness is not None:
            task = _robot_task(
                "baxter", robot, *witness[[0, -1]], [post], constraints, _tray_violation
            )
            if (
                not CollisionChecker(robot, task.arguments["scene"], witness)
                .colliding(witness)
                .any()
            ):
                tasks.append(replace(task, fault=partial(_tray_fault, task.fault, post)))
    return tasks


def _tray_fault(robot_fault, post, motion):
    """The robot's own faults, or else whether a grid of points on the tray meets the post."""
    grid = np.stack(np.meshgrid(*(np.linspace(-0.5, 0.5, n) for n in (2, 31, 21))), -1).reshape(
        -1, 3
    )
    frames = link_frames(_judge("baxter"), checker.sampled(motion)[1], HANDS[0])
    points = (grid * TRAY["size"] + TRAY["position"]) @ frames[:, :3, :3].mT + frames[
        :, None, :3, 3
    ]
    touching = (checker.distance(post, points) <= 0).any()
    return robot_fault(motion) or ("the tray touches the post" if touching else None)
