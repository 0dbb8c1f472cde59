"""A planning scene's attached collision objects, as what its robot holds."""

from __future__ import annotations

import numpy as np

from brachis.bodies.robot import Robot
from brachis.collision.scene_robot import Attached
from brachis.errors import InputError, unknown_name, warn
from brachis.geometry.solids import as_one
from brachis.io.robot.packages import Locator
from brachis.io.scene.scene_frames import Frames
from brachis.io.scene.scene_message import AttachedObject
from brachis.io.scene.scene_objects import placed, shapes_and_poses
from brachis.io.schema import naming


def attached_objects(
    entries: list[AttachedObject], frames: Frames, locator: Locator, robot: Robot | None
) -> dict[str, Attached]:
    """The objects by their ids, each in the frame of its link."""
    held: dict[str, Attached] = {}
    for index, entry in enumerate(entries):
        name = entry.object.id or f"attached {index}"
        if name in held:
            warn(f"The scene attaches {name!r} twice. As in MoveIt, the second replaces the first.")
        with naming(f"robot_state.attached_collision_objects[{index}]"):
            held[name] = _attached(entry, name, frames, locator, robot)
    return held


def _attached(
    entry: AttachedObject, name: str, frames: Frames, locator: Locator, robot: Robot | None
) -> Attached:
    link, body = entry.link_name, entry.object
    if robot and link not in robot.tree.link_names:
        raise unknown_name("link", link, robot.tree.link_names)
    if body.operation != "add":
        raise InputError(f"A whole scene can only add attached objects, not {body.operation} them.")
    if body.planes:
        raise InputError("A robot cannot hold a plane, which is endless. Use a thin box.")
    shapes, poses = shapes_and_poses(body, locator)
    frame = body.pose.frame()
    if body.header.frame != link:
        if not body.header.frame:
            warn(
                f"The attached {name!r} has no header.frame_id, so as in MoveIt its pose is in the "
                f"planning frame. If it is in the link's frame, set that to {link}."
            )
        frame = np.linalg.inv(frames.find(link)) @ frames.find(body.header.frame) @ frame
    pieces = [
        placed(one, frame @ pose @ one.frame, name) for one, pose in zip(shapes, poses, strict=True)
    ]
    return Attached(as_one(pieces), link, tuple(entry.touch_links), entry.weight)
