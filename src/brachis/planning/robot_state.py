"""The robot as it stands when a plan begins: its unplanned joints, and its named ends."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from brachis.arrays import Array, finite
from brachis.bodies.body import Body
from brachis.bodies.robot import Robot
from brachis.bodies.unplanned import DEFAULT, SCENE
from brachis.errors import InputError, listing, warn

AnyBody = TypeVar("AnyBody", bound=Body)


def robot_and_ends(
    robot: Robot, start: Any, goal: Any, scene_values: Mapping[str, float]
) -> tuple[Robot, Any, Any]:
    """The robot with its unplanned joints placed, and poses in the place of named ends."""
    if isinstance(start, str):
        robot, start = named_start(robot, start, scene_values)
    robot = in_scene(robot, scene_values)
    guessed = [j for j in robot.unplanned_joints if j.source == DEFAULT and j.value]
    if guessed:
        warn(
            "Nothing places these unplanned joints, and zero is outside their limits, so they are "
            f"taken to be midway: {listing([f'{j.name} at {j.value:g}' for j in guessed])}. "
            "Give them in `locked`."
        )
    if isinstance(goal, str):
        goal = named_pose(robot, goal, start)
    return robot, start, goal


def in_scene(robot: AnyBody, values: Mapping[str, float]) -> AnyBody:
    """The robot with a scene's values for those joints that nothing stronger has placed."""
    if values and robot.unplanned and values.keys().isdisjoint([*robot.names, *robot.unplanned]):
        warn(
            f"The scene's joints, such as {next(iter(values))!r}, are not those of {robot}, "
            "so they do not place its unplanned joints."
        )
    return robot.told(values, SCENE, "The scene")


def named_start(robot: Robot, name: str, scene_values: Mapping[str, float]) -> tuple[Robot, Array]:
    """`robot.at_state`, with the scene's values for the planned joints that the state omits."""
    robot, pose = robot.at_state(name)
    omitted, pose = robot.omitted.get(name, ()), pose.copy()
    for joint in scene_values.keys() & omitted:
        pose[robot.names.index(joint)] = scene_values[joint]
    if assumed := [joint for joint in omitted if joint not in scene_values]:
        warn(
            f"The state {name!r} has no value for {listing(assumed)}. The plan starts with "
            "them as near to zero as their limits allow."
        )
    return robot, pose


def named_pose(robot: Robot, name: str, start: Any) -> Array:
    """A state that the plan is to reach. The joints that it omits keep their values at `start`."""
    require_unmoved(robot, robot.unplanned_in(name), f"The state {name!r}")
    pose = robot.states[name].copy()
    if name in robot.omitted:
        columns = [robot.names.index(joint) for joint in robot.omitted[name]]
        pose[columns] = finite(start, "start", pose.shape)[columns]
    return pose


def require_unmoved(robot: Body, values: Mapping[str, float], teller: str) -> None:
    """Refuse a pose that the robot could reach only by moving a joint that is not planned."""
    for joint in robot.unplanned_joints:
        if joint.differs(value := values.get(joint.name, joint.value)):
            raise InputError(
                f"{teller} has the joint {joint.name!r} at {value:g}, but it is not planned "
                f"and starts at {joint.value:g} ({joint.source}). Plan it too, lock it at "
                f"{value:g}, or give the pose as values of the planned joints."
            )
