"""The frames in which a planning scene places its objects, seen from the robot's root."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from brachis.arrays import Array
from brachis.bodies.placing import DEFAULT
from brachis.bodies.robot import Robot
from brachis.bodies.unplanned import folded
from brachis.errors import InputError, unknown_name, warn
from brachis.io.scene.scene_message import PlanningScene, Pose, frame_name
from brachis.io.schema import naming, validated
from brachis.kinematics.forward import FIXED, FLOATING

# By name: another frame that it is the same as, or its `position` and `quaternion_xyzw`.
StatedFrames: TypeAlias = Mapping[str, str | Mapping[str, Any]]

POSE_KEYS = {"position": "position", "quaternion_xyzw": "orientation"}


class Frames:
    """The caller's frames, then the robot's links, then the file's own.

    The empty name is MoveIt's planning frame, which is the robot's root unless the file's
    multi_dof_joint_state says where that stands.
    """

    def __init__(self, message: PlanningScene, robot: Robot | None, stated: StatedFrames) -> None:
        if not isinstance(stated, Mapping):
            raise InputError("frames must be a dictionary, with the frames' names as its keys.")
        self._robot = robot
        self._stated = {frame_name(str(name)): place for name, place in stated.items()}
        self._unused = set(self._stated)
        self._links = _link_frames(robot, message.joint_values) if robot else {}
        self._own: dict[str, Array] = {"": np.eye(4)}
        self._own = self._of_file(message)

    def knows(self, name: str) -> bool:
        """Whether the caller or the robot has the name. Those hide an object that shares it."""
        return name in self._stated or name in self._links

    def find(self, name: str, through: tuple[str, ...] = ()) -> Array:
        """(4, 4), from the frame's axes to the root's."""
        if name in self._stated and name not in through:
            self._unused.discard(name)
            place = self._stated[name]
            with naming(f"frames[{name!r}]"):
                if isinstance(place, str):
                    return self.find(frame_name(place), (*through, name))
                return _pose(place)
        if (frame := self._links.get(name, self._own.get(name))) is not None:
            return frame
        if through and name == "world":
            return self._own[""]
        if self._robot and name in self._robot.tree.link_names:
            cause = "is a link that moves, and robot_state.joint_state does not say where it is"
        elif self._robot:
            cause = "is not a link of the robot, or a frame or an earlier object of the file"
        else:
            cause = "is not a frame or an earlier object of the file, and no robot was given"
        root = self._robot.tree.link_names[0] if self._robot else "world"
        raise InputError(
            f"The frame {name!r} {cause}. Say where it is, with `frames` in Python or a problem's "
            f"scene, or with --frame {name}=X,Y,Z,QX,QY,QZ,QW or --frame {name}={root}."
        )

    def report_unused(self) -> None:
        for name in sorted(self._unused):
            warn(f"Nothing in the scene is placed in the frame {name!r}.")

    def _of_file(self, message: PlanningScene) -> dict[str, Array]:
        placement = message.robot_state.multi_dof_joint_state
        name, fixed = _planning_frame(message), message.fixed_frame_transforms
        floats = self._robot is not None and self._robot.tree.links["kind"][0] == FLOATING
        if len(placement.transforms) > 1 and not floats:
            raise InputError("robot_state.multi_dof_joint_state may place only the robot's root.")
        # Robowflex leaves out a header that says "world".
        listed = {entry.header.frame or "world": entry.transform.frame() for entry in fixed}
        moved = any(not np.array_equal(frame, np.eye(4)) for frame in listed.values())
        if (
            moved
            and name not in ("world", placement.header.frame, *listed)
            and not self.knows(name)
        ):
            raise InputError(
                f"fixed_frame_transforms has {name!r} as its child_frame_id, where MoveIt expects "
                "the planning frame, such as world. The new frame's name goes in header.frame_id."
            )
        if placement.transforms and not floats and name not in self._links:
            planning = np.linalg.inv(placement.transforms[0].frame())
        else:
            planning = self.find(name) if self.knows(name) else np.eye(4)
        frames = {other: planning @ frame for other, frame in listed.items()}
        return frames | {name: planning, "": planning}


def _planning_frame(message: PlanningScene) -> str:
    """Unlike in tf, a fixed transform's child is the frame that it is seen from."""
    names = {frame_name(entry.child_frame_id) for entry in message.fixed_frame_transforms}
    placement = message.robot_state.multi_dof_joint_state
    if placement.header.frame and (placement.transforms or not names):
        names.add(placement.header.frame)
    if len(names) > 1:
        raise InputError(
            f"It has several planning frames: {', '.join(sorted(names))}. One name must be the "
            "child_frame_id of all fixed_frame_transforms, and the frame of multi_dof_joint_state. "
            "A fixed frame's own name goes in its header.frame_id."
        )
    return names.pop() if names else "world"


def _link_frames(robot: Robot, joint_values: Mapping[str, float]) -> dict[str, Array]:
    """The links whose joints all have values: the scene's, or else those of their locks."""
    stated, doubtful = [], set[str]()
    for joint in robot.unplanned_joints:
        if joint.name in joint_values:
            stated.append(replace(joint, value=joint_values[joint.name]))
        elif joint.source == DEFAULT:
            doubtful.update(joint.links.link_names)
    pose = np.array([joint_values.get(name, 1.0) for name in robot.names])
    tree, known = folded(robot.tree, stated), list[bool]()
    joints = tree.links[["parent", "kind", "coordinate"]].tolist()
    for name, (parent, kind, coordinate) in zip(tree.link_names, joints, strict=True):
        stands = kind == FIXED or (kind != FLOATING and robot.names[coordinate] in joint_values)
        known.append(stands and name not in doubtful and (parent < 0 or known[parent]))
    placed = zip(tree.link_names, tree.frames(pose), known, strict=True)
    return {name: frame for name, frame, stands in placed if stands}


def _pose(place: Any) -> Array:
    if not isinstance(place, Mapping):
        raise InputError("It must be another frame's name, or hold position and quaternion_xyzw.")
    for key in place.keys() - POSE_KEYS.keys():
        raise unknown_name("key", key, POSE_KEYS)
    return validated(Pose, {POSE_KEYS[key]: value for key, value in place.items()}).frame()
