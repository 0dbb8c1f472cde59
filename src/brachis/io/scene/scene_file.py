"""A scene from MoveIt's planning scene, as YAML or as text, or from a point cloud."""

from __future__ import annotations

from itertools import combinations
from pathlib import Path
from typing import Any

from brachis.archive import reading
from brachis.bodies.robot import Robot
from brachis.collision.scene import Scene
from brachis.collision.scene_robot import Attached, RobotState
from brachis.errors import InputError, warn
from brachis.files import Packages, PathLike
from brachis.geometry.shapes import PointCloud, Shape
from brachis.io.robot.packages import Locator
from brachis.io.scene.attached import attached_objects
from brachis.io.scene.clouds import read_cloud
from brachis.io.scene.octomap import occupied_mesh
from brachis.io.scene.scene_frames import Frames, StatedFrames
from brachis.io.scene.scene_message import Matrix, PlacedOctomap, PlanningScene
from brachis.io.scene.scene_objects import Objects, placed
from brachis.io.scene.scene_text import text_objects
from brachis.io.schema import naming, validated
from brachis.io.text import read_text
from brachis.io.yaml_file import read_yaml

CLOUDS = (".pcd", ".ply", ".xyz")
OCTOMAP = "<octomap>"


def read_scene(
    path: PathLike,
    robot: Robot | None = None,
    packages: Packages = None,
    *,
    frames: StatedFrames | None = None,
) -> Scene:
    """Read a moveit_msgs/PlanningScene as YAML, a .scene file, or a PCD, PLY or XYZ cloud.

    A robot that is planned in the scene holds the file's attached objects.

    Args:
        robot: With it, objects may be placed in the frames of its links, and allowed contacts of
            links that it lacks are dropped.
        packages: Where the package:// addresses of meshes lead, as for `Robot.from_urdf`.
        frames: Where frames are that the file only names. Each is the name of a known frame, or
            {"position": ..., "quaternion_xyzw": ...} in the frame of the robot's root. A cloud's
            frame has the name of its file, without the extension.
    """
    if not isinstance(robot, Robot | None):
        raise InputError(f"robot must be a bx.Robot, not a {type(robot).__name__}.")
    file = Path(path)
    cloud = file.suffix.lower() in CLOUDS
    message = PlanningScene() if cloud else _message(file)
    with naming(path):
        _check(message, robot)
        known = Frames(message, robot, frames or {})
        locator = Locator(path, packages)
        objects = Objects(known, locator)
        for index, entry in enumerate(message.world.collision_objects):
            with naming(f"world.collision_objects[{index}]"):
                objects.apply(entry, entry.id or f"object {index}")
        with naming("world.octomap"):
            shapes = objects.shapes() + _octomap(message.world.octomap, known)
        names = list(dict.fromkeys(str(shape.name) for shape in shapes))
        entries = message.robot_state.attached_collision_objects
        held = attached_objects(entries, known, locator, robot)
        for name in held.keys() & names:
            raise InputError(f"{name!r} is both in the world and attached. Remove one of them.")
        allowed = _allowed(message.allowed_collision_matrix, names, objects.removed, held, robot)
    if cloud:
        posed = known.knows(file.stem)
        points = PointCloud(read_cloud(file, posed))
        shapes = [placed(points, known.find(file.stem if posed else ""), file.stem)]
    known.report_unused()
    margin = max([0.0, *(entry.padding for entry in message.link_padding)])
    return Scene(shapes, margin, allowed, RobotState(message.joint_values, tuple(held.values())))


def _octomap(entry: PlacedOctomap, frames: Frames) -> list[Shape]:
    if entry.octomap and entry.data:
        raise InputError("It has both data and an octomap. Keep one.")
    tree = entry.octomap or entry
    if (mesh := occupied_mesh(tree)) is None:
        return []
    if tree.header.frame not in ("", entry.header.frame):
        warn(
            f"The octomap's inner header names the frame {tree.header.frame!r}. As in MoveIt, only "
            "the header beside its origin counts."
        )
    return [placed(mesh, frames.find(entry.header.frame) @ entry.origin.frame(), OCTOMAP)]


def _message(file: Path) -> PlanningScene:
    if file.suffix.lower() == ".scene":
        with reading(file):
            contents: Any = {"collision_objects": text_objects(read_text(file))}
    else:
        contents = read_yaml(file)
    keys = {str(key).lower() for key in contents} if isinstance(contents, dict) else set()
    if keys == {"scene"}:  # the answer of the service get_planning_scene
        (contents,) = contents.values()
    with naming(file):
        message = validated(
            PlanningScene, {"world": contents} if "collision_objects" in keys else contents
        )
        # Robowflex leaves out a world that is empty.
        if not message.model_fields_set & {"world", "robot_state"}:
            raise InputError("world: This key is missing.")
    return message


def _check(message: PlanningScene, robot: Robot | None) -> None:
    """Refuse what would be lost."""
    if message.is_diff:
        raise InputError(
            "is_diff is true, so it holds only the changes to a scene, and other obstacles may be "
            "missing. Save the whole scene, or set is_diff to false if this is all of it."
        )
    if any(entry.scale > 1 for entry in message.link_scale):
        raise InputError("link_scale is not applied. Use link_padding instead.")
    if any(entry.scale < 1 for entry in message.link_scale) or any(
        entry.padding < 0 for entry in message.link_padding
    ):
        warn("The scene shrinks links, by link_scale or link_padding. They keep their full size.")
    if robot and message.robot_model_name and message.robot_model_name != robot.name:
        warn(f"The scene is for the robot {message.robot_model_name!r}, not {robot.name!r}.")


def _allowed(
    matrix: Matrix,
    objects: list[str],
    removed: set[str],
    held: dict[str, Attached],
    robot: Robot | None,
) -> list[tuple[str, str]]:
    """A pair without an entry may touch if it has a default, and no default forbids it."""
    names, rows = matrix.entry_names, matrix.entry_values
    if len(matrix.default_entry_names) != len(matrix.default_entry_values) or (
        [len(row) for row in rows] != [len(names)] * len(names)
    ):
        raise InputError("allowed_collision_matrix must have one value for each of its names.")
    # MoveIt reads only what is above the diagonal.
    listed = [(index, name) for index, name in enumerate(names) if name not in removed]
    stated = {frozenset((a, b)): rows[i][j] for (i, a), (j, b) in combinations(listed, 2)}
    defaults = dict(zip(matrix.default_entry_names, matrix.default_entry_values, strict=True))
    others = [name for _, name in listed if name not in (*objects, OCTOMAP)]
    links = list(dict.fromkeys([*(robot.tree.link_names if robot else others), *held]))
    touching = [{a, b} for a in held for b in held[a].touching if b in held]

    def allows(pair: tuple[str, str]) -> bool:
        if set(pair) in touching:
            return True
        by_default = {defaults[name] for name in pair if name in defaults} == {True}
        return stated.get(frozenset(pair), by_default)

    pairs = [*combinations(links, 2), *((name, link) for name in objects for link in links)]
    return list(filter(allows, pairs))
