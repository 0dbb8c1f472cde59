"""The fields of moveit_msgs/PlanningScene.

Both spellings are read: `ros2 topic echo` writes {x, y, z} and numbers for kinds, while Robowflex
and MotionBenchMaker write lists and words. Fields of the type `Any` are not checked here.
"""

from __future__ import annotations

from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from brachis.arrays import Array
from brachis.geometry.shapes import Shape
from brachis.io.schema import tidied

# Robowflex writes these empty when they hold nothing.
MAY_BE_EMPTY = ("header", "robot_state", "multi_dof_joint_state", "allowed_collision_matrix")


def _from_keys(*keys: str) -> BeforeValidator:
    def listed(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if not value.keys() <= set(keys):
            raise ValueError(f"Its keys must be {', '.join(keys)}.")
        if "w" in keys and "w" not in value and any(value.values()):
            raise ValueError("It needs its w, which ROS 1 would take to be 0, and ROS 2 to be 1.")
        found = [value.get(key, 0) for key in keys]
        return found[0] if len(keys) == 1 else found

    return BeforeValidator(listed)


def _word(*words: str) -> BeforeValidator:
    """One of a message's constants, by name or by number."""

    def named(value: Any) -> str:
        code = (
            ord(value) if isinstance(value, str) and value[:1] < " " and len(value) == 1 else value
        )
        for number, word in enumerate(words):
            if word and str(code).lower() in (word, str(number)):
                return word
        raise ValueError(f"It must be one of {', '.join(filter(None, words))}, not {value!r}.")

    return BeforeValidator(named)


Vector = Annotated[tuple[float, float, float], _from_keys(*"xyz")]
Quaternion = Annotated[tuple[float, float, float, float], _from_keys(*"xyzw")]


class Message(BaseModel):
    """A key that is unknown, repeated or empty could lose or move an obstacle, so it is refused."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _tidied(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        for key, entry in value.items():
            if isinstance(entry, list) and entry[-1:] == ["..."]:
                raise ValueError(f"{key} is cut short. Save it with ros2 topic echo --full-length.")
        return tidied(
            value, fields, lambda key: key in MAY_BE_EMPTY or fields[key].annotation is Any
        )


class Pose(Message):
    position: Vector = (0, 0, 0)
    orientation: Quaternion = (0, 0, 0, 1)

    def frame(self) -> Array:
        # A message whose orientation was never set holds four zeros.
        turn = self.orientation if np.any(self.orientation) else (0, 0, 0, 1)
        return Shape(position=self.position, quaternion_xyzw=turn).frame


class Transform(Pose):
    position: Vector = Field((0, 0, 0), alias="translation")
    orientation: Quaternion = Field((0, 0, 0, 1), alias="rotation")


class Header(Message):
    frame_id: str = ""
    stamp: Any = None
    seq: Any = None

    @property
    def frame(self) -> str:
        return frame_name(self.frame_id)


def frame_name(written: str) -> str:
    """Without the slash that ROS 1 put in front."""
    return written.strip().lstrip("/")


class Stamped(Message):
    header: Header = Field(default_factory=Header)


class Primitive(Message):
    type: Annotated[str, _word("", "box", "sphere", "cylinder", "cone")]
    dimensions: list[float]
    polygon: Any = None


class MeshMessage(Message):
    resource: str = ""
    dimensions: Vector = (1, 1, 1)
    vertices: list[Vector] = []
    triangles: list[Annotated[tuple[int, int, int], _from_keys("vertex_indices")]] = []

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.resource) == bool(self.vertices or self.triangles):
            raise ValueError("A mesh has either a resource, or vertices and triangles.")
        if not self.resource and self.dimensions != (1, 1, 1):
            raise ValueError("dimensions scale only a resource. Scale the vertices instead.")
        return self


class PlaneMessage(Message):
    coef: tuple[float, float, float, float]


class CollisionObject(Stamped):
    id: str = ""
    pose: Pose = Field(default_factory=Pose)
    primitives: list[Primitive] = []
    primitive_poses: list[Pose] = []
    meshes: list[MeshMessage] = []
    mesh_poses: list[Pose] = []
    planes: list[PlaneMessage] = []
    plane_poses: list[Pose] = []
    subframe_names: list[str] = []
    subframe_poses: list[Pose] = []
    operation: Annotated[str, _word("add", "remove", "append", "move")] = "add"
    type: Any = None


class AttachedObject(Message):
    link_name: str
    object: CollisionObject
    touch_links: list[str] = []
    detach_posture: Any = None
    weight: float = Field(0.0, ge=0)


class Octomap(Stamped):
    data: Any = None  # bytes, as a list or as Robowflex's text
    binary: bool = False
    id: str = ""
    resolution: float = 0.0


class PlacedOctomap(Octomap):
    """An OctomapWithPose, or a bare Octomap."""

    octomap: Octomap | None = None
    origin: Pose = Field(default_factory=Pose)


class World(Message):
    collision_objects: list[CollisionObject] = []
    octomap: PlacedOctomap = Field(default_factory=PlacedOctomap)


class Matrix(Message):
    entry_names: list[str] = []
    entry_values: list[Annotated[list[bool], _from_keys("enabled")]] = []
    default_entry_names: list[str] = []
    default_entry_values: list[bool] = []


class FixedFrame(Stamped):
    child_frame_id: str
    transform: Transform


class Placement(Stamped):
    transforms: list[Transform] = []
    joint_names: Any = None
    twist: Any = None
    wrench: Any = None


class JointState(Message):
    name: list[str] = []
    position: list[float] = []
    header: Any = None
    velocity: Any = None
    effort: Any = None

    @model_validator(mode="after")
    def _paired(self) -> Self:
        if not len(self.name) == len(set(self.name)) == len(self.position):
            raise ValueError("It must name each joint once, and have a position for each name.")
        return self


class RobotState(Message):
    joint_state: JointState = Field(default_factory=JointState)
    multi_dof_joint_state: Placement = Field(default_factory=Placement)
    attached_collision_objects: list[AttachedObject] = []
    is_diff: Any = None


class LinkPadding(Message):
    padding: float
    link_name: Any = None


class LinkScale(Message):
    scale: float
    link_name: Any = None


class PlanningScene(Message):
    world: World = Field(default_factory=World)
    robot_state: RobotState = Field(default_factory=RobotState)
    fixed_frame_transforms: list[FixedFrame] = []
    allowed_collision_matrix: Matrix = Field(default_factory=Matrix)
    link_padding: list[LinkPadding] = []
    link_scale: list[LinkScale] = []
    is_diff: bool = False
    robot_model_name: Any = None
    name: Any = None
    object_colors: Any = None

    @property
    def joint_values(self) -> dict[str, float]:
        state = self.robot_state.joint_state
        return dict(zip(state.name, state.position, strict=True))
