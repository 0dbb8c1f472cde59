"""The keys of a problem file. docs/problem-files.md says what they mean."""

from __future__ import annotations

from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from brachis.io.schema import tidied

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]

# Keys that may be empty, since their defaults drop no obstacle, limit or constraint.
HARMLESS = {
    *("version", "steps", "duration", "seed", "time_limit", "search", "variation"),
    *("part", "frame", "packages", "touching", "ignore_visuals"),
}


def listed(one: Any) -> Any:
    """A lone entry as a list of one."""
    return [one] if isinstance(one, str | dict) else one


def _no_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"It must be a number, not {str(value).lower()}.")
    return value


Number = Annotated[float, BeforeValidator(_no_flag)]
Names = Annotated[list[str], BeforeValidator(listed)]
Folders = Annotated[list[str | dict[str, str]], BeforeValidator(listed)]


class Section(BaseModel):
    """Keys are read in any letter case, and none may be unknown.

    An empty one is refused, unless it is among `HARMLESS`.
    """

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True)
    # The key that a bare value of some type stands for.
    short: ClassVar[dict[type, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _tidied(cls, value: Any) -> Any:
        if type(value) in cls.short:
            return {cls.short[type(value)]: value}
        if not isinstance(value, dict):
            return value
        return tidied(value, cls.model_fields, HARMLESS.__contains__)

    def given(self, *apart_from: str) -> dict[str, Any]:
        """The keys that the file sets."""
        return {key: value for key, value in self if key in self.model_fields_set - {*apart_from}}


class ShapeSection(Section):
    type: str
    name: str | None = None
    position: Vector | None = None
    quaternion_xyzw: Quaternion | None = None
    size: Vector | None = None
    radius: Number | None = None
    height: Number | None = None
    normal: Vector | None = None
    file: str | None = None
    scale: Any = None
    points: list[Vector] | None = None


class HeldSection(Section):
    link: str
    shape: ShapeSection
    touching: Names = []
    mass: Number = Field(0.0, ge=0)


class RobotSection(Section):
    short = {str: "urdf"}
    urdf: str | None = None
    planar_chain: int | None = None
    srdf: str | None = None
    limits: str | None = None
    group: str | None = None
    joints: Names | None = None
    locked: dict[str, Number] = {}
    floating: bool = False
    packages: Folders = []
    ignore_visuals: bool | Names = False
    arguments: dict[str, Any] = {}
    holding: list[HeldSection] = []


class SceneSection(Section):
    short = {str: "file", list: "obstacles"}
    file: str | None = None
    obstacles: list[ShapeSection] = []
    margin: Number | None = Field(None, ge=0)
    allowed: list[tuple[str, str]] = []
    frames: dict[str, Any] = {}
    packages: Folders = []


class ConstraintSection(Section):
    type: str
    name: str | None = None
    at: Number | None = None
    during: tuple[float, float] | None = None
    pose: Any = None
    values: list[float] | None = None
    coordinates: Names | None = None
    link: str | None = None
    relative_to: str | None = None
    offset: Vector | None = None
    tolerance: Number | None = Field(None, ge=0)
    position: Vector | None = None
    quaternion_xyzw: Quaternion | None = None
    axis: Vector | None = None
    toward: Vector | None = None
    direction: Vector | None = None
    normal: Vector | None = None
    point: Vector | None = None
    points: list[Vector] | None = None


class ToolPathSection(Section):
    link: str
    speed: Number
    positions: list[Vector] | None = None
    file: str | None = None
    quaternion_xyzw: Quaternion | list[Quaternion] | None = None
    toward: Vector | list[Vector] | None = None
    spin: bool = False
    axis: Vector | None = None
    offset: Vector | None = None
    relative_to: str | None = None
    smooth: bool = False
    tolerance: Number | None = None


class FrameSection(Section):
    file: str
    frame: int | None = None
    part: str | None = None


class MoveSection(Section):
    move: Any = None
    straight: str | None = None
    grasp: str | None = None
    release: str | None = None
    wait: Number | None = None
    tool_path: Any = None
    approach: Number | Vector | None = None
    by: Number | Vector | None = None
    to: Vector | None = None
    quaternion_xyzw: Quaternion | None = None
    link: str | None = None
    name: str | None = None
    touching: Names = []
    constraints: list[ConstraintSection] = []
    speed: Number | None = None
    tool_speed: Number | None = None
    seconds: Number | None = None
    mass: Number | None = None


class ProblemSection(Section):
    version: Literal[1] = 1
    robot: RobotSection | None = None
    model: str | None = None
    scene: SceneSection | None = None
    start: Any
    goal: Any = None
    moves: list[MoveSection] = Field([], min_length=1)
    speed: Number | None = Field(None, gt=0, le=1)
    constraints: list[ConstraintSection] = []
    steps: int | None = Field(None, ge=2)
    duration: Number | None = Field(None, gt=0)
    seed: int = Field(0, ge=0)
    time_limit: Number | None = Field(None, gt=0)
    search: bool = True
    variation: int | None = None
