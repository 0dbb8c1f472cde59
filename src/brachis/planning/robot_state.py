"""The robot as it stands when a plan begins: its unplanned joints, its load and its named ends."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from brachis.arrays import Array, finite
from brachis.bodies.body import Body
from brachis.bodies.placing import DEFAULT, SCENE
from brachis.bodies.robot import Robot
from brachis.collision.scene import Scene, check_scene
from brachis.collision.scene_robot import Attached, attached_in
from brachis.errors import InputError, listing, warn
from brachis.geometry.shapes import Shape
from brachis.terms.goals import AnyOf

AnyBody = TypeVar("AnyBody", bound=Body)

_last_holding: WeakKeyDictionary[Robot, tuple[tuple[Attached, ...], Robot | None]] = (
    WeakKeyDictionary()
)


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
    return robot, start, named_goal(robot, goal, start)


def named_goal(robot: Robot, goal: Any, start: Any) -> Any:
    """Any goal, with poses in the place of the names of states."""
    if isinstance(goal, AnyOf):
        return AnyOf([named_goal(robot, one, start) for one in goal.alternatives])
    return named_pose(robot, goal, start) if isinstance(goal, str) else goal


def standing_in(body: Body, scene: Scene | None, pose: Any, goal: Any = None) -> tuple[Any, ...]:
    """For a query: `robot_and_ends` of any body, which is checked, as is the scene."""
    if not isinstance(body, Body):
        raise InputError(f"Expected a robot or another body, not a {type(body).__name__}.")
    check_scene(scene)
    if isinstance(body, Robot):
        return robot_and_ends(body, pose, goal, scene.joint_values if scene else {})
    return body, pose, goal


def in_scene(robot: AnyBody, values: Mapping[str, float]) -> AnyBody:
    """The robot with a scene's attached objects, and its joints that nothing stronger placed."""
    if (
        values
        and robot.unplanned_joints
        and values.keys().isdisjoint([*robot.names, *robot.unplanned])
    ):
        warn(
            f"The scene's joints, such as {next(iter(values))!r}, are not those of {robot}, "
            "so they do not place its unplanned joints."
        )
    placed = robot.told(values, SCENE, "The scene") if values else robot
    attached = attached_in(values)
    return _holding(placed, attached) if attached and isinstance(placed, Robot) else placed  # type: ignore[return-value]


def _holding(robot: Robot, attached: tuple[Attached, ...]) -> Robot:
    """The robot with a scene's attached objects, apart from those that it holds already."""
    known = {*robot.tree.link_names, *(one.shape.name for one in attached)}
    if unknown := sorted({name for one in attached for name in one.touching} - known):
        warn(f"The scene's touch_links name links that {robot} lacks: {listing(unknown)}.")
    # Planners pack each robot once, so plans that hold the same objects should share one.
    if (last := _last_holding.get(robot)) and last[0] == attached:
        return last[1] or robot
    holder = robot
    for shape, link, touching, mass in attached:
        links = holder.tree.link_names
        if shape.name not in links:
            touched = [name for name in touching if name in links]
            holder = holder.holding(shape, link, touched, mass=mass)
        elif not _holds(holder, shape, link):
            raise InputError(
                f"The scene attaches {shape.name!r} to {link!r}, and the robot has something else "
                f"of that name. Rename either, or use scene.without({shape.name!r})."
            )
    _last_holding[robot] = attached, None if holder is robot else holder
    return holder


def _holds(robot: Robot, shape: Shape, link: str) -> bool:
    """Whether the robot's link of the shape's name is that shape, fixed to `link`."""
    index, again = robot.tree.index(str(shape.name)), robot.holding(replace(shape, name="?"), link)
    has, wanted = (
        np.c_[one.sphere_centres, one.sphere_radii][one.sphere_links == at]
        for one, at in ((robot, index), (again, len(robot.tree.links)))
    )
    on_link = robot.tree.links["parent"][index] == robot.tree.index(link)
    return bool(on_link) and has.shape == wanted.shape and np.allclose(has, wanted)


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


def require_unmoved(
    robot: Body, values: Mapping[str, float], teller: str, way_out: str = "Plan it too"
) -> None:
    """Refuse a pose that the robot could reach only by moving a joint that is not planned."""
    for joint in robot.unplanned_joints:
        if joint.differs(value := values.get(joint.name, joint.value)):
            raise InputError(
                f"{teller} has the joint {joint.name!r} at {value:g}, but it is not planned "
                f"and starts at {joint.value:g} ({joint.source}). {way_out}, lock it at "
                f"{value:g}, or give the pose as values of the planned joints."
            )
