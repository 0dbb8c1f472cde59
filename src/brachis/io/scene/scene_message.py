"""The parts of moveit_msgs/PlanningScene that matter to a plan.

Both spellings are read: `ros2 topic echo` writes {x, y, z} and numbers for kinds, while Robowflex
and MotionBenchMaker write lists and words.
"""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from brachis.arrays import Array
from brachis.geometry.shapes import Shape


def _from_keys(*keys: str) -> BeforeValidator:
    def listed(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if not value.keys() <= set(keys):
            raise ValueError(f"Its keys must be {', '.join(keys)}.")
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
    """Unknown keys are passed over. An empty key has its default."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {str(key).lower(): entry for key, entry in value.items() if entry is not None}


class Strict(Message):
    """Here a misspelt key would lose or move an obstacle, so it is refused."""

    model_config = ConfigDict(extra="forbid")


class Pose(Strict):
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


class Primitive(Message):
    type: Annotated[str, _word("", "box", "sphere", "cylinder", "cone")]
    dimensions: list[float]


class MeshMessage(Strict):
    resource: str = ""
    dimensions: Vector = (1, 1, 1)
    vertices: list[Vector] = []
    triangles: list[Annotated[tuple[int, int, int], _from_keys("vertex_indices")]] = []


class PlaneMessage(Strict):
    coef: tuple[float, float, float, float]


class CollisionObject(Strict):
    id: str = ""
    header: Header = Field(default_factory=Header)
    pose: Pose = Field(default_factory=Pose)
    primitives: list[Primitive] = []
    primitive_poses: list[Pose] = []
    meshes: list[MeshMessage] = []
    mesh_poses: list[Pose] = []
    planes: list[PlaneMessage] = []
    plane_poses: list[Pose] = []
    operation: Annotated[str, _word("add", "remove", "append", "move")] = "add"
    type: Any = None
    subframe_names: Any = None
    subframe_poses: Any = None


class Octomap(Message):
    data: Any = None
    octomap: Octomap | None = None


class World(Strict):
    collision_objects: list[CollisionObject] = []
    octomap: Octomap | None = None


class Matrix(Message):
    entry_names: list[str] = []
    entry_values: list[Annotated[list[bool], _from_keys("enabled")]] = []
    default_entry_names: list[str] = []
    default_entry_values: list[bool] = []


class FixedFrame(Message):
    child_frame_id: str
    transform: Transform


class Placement(Message):
    header: Header = Field(default_factory=Header)
    transforms: list[Transform] = []


class JointState(Message):
    name: list[str] = []
    position: list[float] = []

    @model_validator(mode="after")
    def _paired(self) -> JointState:
        if not len(self.name) == len(set(self.name)) == len(self.position):
            raise ValueError("It must name each joint once, and have a position for each name.")
        return self


class RobotState(Message):
    joint_state: JointState = Field(default_factory=JointState)
    multi_dof_joint_state: Placement = Field(default_factory=Placement)
    attached_collision_objects: list[Any] = []


class LinkAdjustment(Message):
    padding: float = 0.0
    scale: float = 1.0


class PlanningScene(Message):
    world: World
    robot_state: RobotState = Field(default_factory=RobotState)
    fixed_frame_transforms: list[FixedFrame] = []
    allowed_collision_matrix: Matrix = Field(default_factory=Matrix)
    link_padding: list[LinkAdjustment] = []
    link_scale: list[LinkAdjustment] = []
