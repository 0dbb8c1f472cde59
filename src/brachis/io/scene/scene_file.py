"""MoveIt's planning scene, as YAML."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from brachis.arrays import Array, direction, finite
from brachis.bodies.robot import Robot
from brachis.collision.scene import Scene
from brachis.errors import InputError
from brachis.files import Packages, PathLike
from brachis.geometry.link_pairs import rigid_bodies
from brachis.geometry.shapes import Box, Cylinder, Mesh, Plane, Shape, Sphere
from brachis.io.robot.robot_files import Locator
from brachis.io.scene.scene_message import CollisionObject, Matrix, PlanningScene, Primitive
from brachis.io.schema import naming, validated
from brachis.io.yaml_file import read_yaml
from brachis.kinematics.forward import FIXED


def read_scene(path: PathLike, robot: Robot | None = None, packages: Packages = None) -> Scene:
    """Read a moveit_msgs/PlanningScene. The largest link padding becomes the margin.

    Args:
        robot: With it, objects may be placed in the frame of any link that cannot move, and
            allowed contacts of links that it lacks are dropped.
        packages: Where the package:// addresses of meshes lead, as for `Robot.from_urdf`.
    """
    contents = read_yaml(path)
    if isinstance(contents, dict) and "collision_objects" in contents:
        contents = {"world": contents}
    with naming(path):
        message = validated(PlanningScene, contents)
        _refuse_what_would_be_lost(message)
        frames, shapes = _frames(message, robot), list[Shape]()
        for index, entry in enumerate(message.world.collision_objects):
            with naming(f"world.collision_objects[{index}]"):
                name, frame = entry.id or f"object {index}", _frame_name(entry.header.frame_id)
                if frame not in frames:
                    raise InputError(
                        f"Its frame {frame!r} is not the world, a fixed frame of the file, or a "
                        "link of the robot that cannot move."
                    )
                if entry.operation == "move":
                    raise InputError("The operation 'move' changes a scene, and cannot make one.")
                if entry.operation == "remove":
                    shapes = [shape for shape in shapes if entry.id and shape.name != name]
                    continue
                parts = _shapes(entry, frames[frame] @ entry.pose.frame(), Locator(path, packages))
                shapes += [replace(part, name=name) for part in parts]
        objects = list(dict.fromkeys(str(shape.name) for shape in shapes))
        margin = max((entry.padding for entry in message.link_padding), default=0.0)
        allowed = _allowed(message.allowed_collision_matrix, objects, robot)
        state = message.robot_state.joint_state
        return Scene(shapes, margin, allowed, dict(zip(state.name, state.position, strict=True)))


def _refuse_what_would_be_lost(message: PlanningScene) -> None:
    octomap = message.world.octomap
    if octomap and (octomap.octomap or octomap).data:
        raise InputError("world.octomap is not read. Give its cells as a PointCloud instead.")
    if message.robot_state.attached_collision_objects:
        raise InputError(
            "robot_state.attached_collision_objects belong to the robot, not to a scene. "
            "Remove them here, and use the robot's `holding`."
        )
    if any(entry.scale > 1 for entry in message.link_scale):
        raise InputError("link_scale is not applied. Use link_padding instead.")


def _frame_name(written: str) -> str:
    return written.strip().lstrip("/") or "world"


def _frames(message: PlanningScene, robot: Robot | None) -> dict[str, Array]:
    """The frames that objects may be placed in, seen from the robot's root."""
    placement = message.robot_state.multi_dof_joint_state
    floats = robot is not None and robot.tree.links["kind"][0] != FIXED
    if len(placement.transforms) > 1 and not floats:
        raise InputError("robot_state.multi_dof_joint_state may place only the robot's root.")
    root = placement.transforms[0].frame() if placement.transforms and not floats else np.eye(4)
    world = np.linalg.inv(root)
    frames = {"world": world, _frame_name(placement.header.frame_id): world}
    for fixed in message.fixed_frame_transforms:
        frames[_frame_name(fixed.child_frame_id)] = world @ fixed.transform.frame()
    if robot and not floats:
        placed = robot.tree.frames(np.ones(robot.tree.size))
        for link, body in enumerate(rigid_bodies(robot.tree)):
            if body == 0:
                frames[robot.tree.link_names[link]] = placed[link]
    # One name for every object, which is no link's, can only be the planning frame's.
    used = {_frame_name(entry.header.frame_id) for entry in message.world.collision_objects}
    alone = len(used) == 1 and used.isdisjoint(robot.tree.link_names if robot else ())
    if alone and (robot or np.allclose(root, np.eye(4))):
        frames.setdefault(used.pop(), world)
    return frames


def _shapes(entry: CollisionObject, frame: Array, locator: Locator) -> Iterator[Shape]:
    kinds: dict[str, list[Shape]] = {
        "primitive_poses": [_primitive(primitive) for primitive in entry.primitives],
        "mesh_poses": [
            Mesh.from_file(locator.file(mesh.resource), mesh.dimensions)
            if mesh.resource
            else Mesh(mesh.vertices, mesh.triangles)
            for mesh in entry.meshes
        ],
        "plane_poses": [_plane(plane.coef) for plane in entry.planes],
    }
    for key, shapes in kinds.items():
        poses = [pose.frame() for pose in getattr(entry, key)] or [np.eye(4)] * len(shapes)
        if len(poses) != len(shapes):
            raise InputError(f"It has {len(poses)} {key} for {len(shapes)} shapes.")
        for shape, pose in zip(shapes, poses, strict=True):
            yield _placed(shape, frame @ pose @ shape.frame)


def _primitive(primitive: Primitive) -> Shape:
    kind = primitive.type
    count = {"box": 3, "sphere": 1}.get(kind, 2)
    sizes = finite(primitive.dimensions, f"A {kind}'s dimensions", (count,)).tolist()
    if kind == "box":
        return Box(sizes)
    # A cone is taken as the cylinder round it.
    return Sphere(sizes[0]) if kind == "sphere" else Cylinder(height=sizes[0], radius=sizes[1])


def _plane(coefficients: tuple[float, ...]) -> Plane:
    """The plane a·x + b·y + c·z + d = 0."""
    normal = direction(coefficients[:3], "A plane's normal")
    return Plane(normal, position=-coefficients[3] / (normal @ coefficients[:3]) * normal)


def _placed(shape: Shape, frame: Array) -> Shape:
    if isinstance(shape, Plane):
        # MoveIt's planes have no solid side. Ours is the one away from the robot's root.
        normal = frame[:3, :3] @ np.asarray(shape.normal)
        return Plane(-normal if normal @ frame[:3, 3] > 1e-9 else normal, position=frame[:3, 3])
    # The quaternion is the dominant eigenvector of a symmetric matrix made from the rotation.
    turn, products = frame[:3, :3], np.empty((4, 4))
    products[:3, :3] = turn + turn.T - np.trace(turn) * np.eye(3)
    products[3] = products[:, 3] = *(turn - turn.T)[(2, 0, 1), (1, 2, 0)], np.trace(turn)
    return replace(shape, position=frame[:3, 3], quaternion_xyzw=np.linalg.eigh(products)[1][:, -1])


def _allowed(matrix: Matrix, objects: list[str], robot: Robot | None) -> list[tuple[str, str]]:
    """A pair without an entry may touch if it has a default, and no default forbids it."""
    names, rows = matrix.entry_names, matrix.entry_values
    if len(matrix.default_entry_names) != len(matrix.default_entry_values) or (
        [len(row) for row in rows] != [len(names)] * len(names)
    ):
        raise InputError("allowed_collision_matrix must have one value for each of its names.")
    stated = {(a, b): rows[i][j] for i, a in enumerate(names) for j, b in enumerate(names)}
    defaults = dict(zip(matrix.default_entry_names, matrix.default_entry_values, strict=True))
    links = robot.tree.link_names if robot else [name for name in names if name not in objects]

    def allows(a: str, b: str) -> bool:
        if (a, b) in stated:
            return stated[a, b] and stated[b, a]
        return {defaults[name] for name in (a, b) if name in defaults} == {True}

    pairs = [*combinations(links, 2), *((name, link) for name in objects for link in links)]
    return [pair for pair in pairs if allows(*pair)]
