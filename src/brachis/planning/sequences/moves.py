"""The moves that a sequence is made of."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.typing import ArrayLike

from brachis.arrays import as_list, finite, numbers, positive
from brachis.errors import InputError
from brachis.terms.constraint import Constraint
from brachis.terms.function import Function
from brachis.terms.linear import Via
from brachis.terms.links import LinkConstraint
from brachis.terms.tool_path import ToolPath


class Step:
    """One entry of a sequence."""

    @property
    def label(self) -> str:
        return type(self).__name__


@dataclass(frozen=True, eq=False)
class Travel(Step):
    """A move of the arm.

    Args:
        constraints: What must hold on the way. `at` and `during` are shares of this move.
        speed: The share of the velocity and acceleration limits to use, in place of the plan's.
        tool_speed: The most metres a second on its straight part.
    """

    _: KW_ONLY
    constraints: Iterable[Constraint] = ()
    speed: float | None = None
    tool_speed: float | None = None

    def __post_init__(self) -> None:
        vars(self)["constraints"] = as_list(self.constraints)
        for constraint in self.constraints:
            if not isinstance(constraint, LinkConstraint | Function | Via):
                raise InputError(
                    f"{self.label}: a move finds its own timing, so it takes link constraints, "
                    f"functions and vias, not {getattr(constraint, 'label', constraint)}."
                )
        if self.tool_speed is not None:
            positive(self.tool_speed, f"{self.label}: tool_speed")


@dataclass(frozen=True, eq=False)
class Move(Travel):
    """Go to `goal`, round whatever is in the way. It may be any goal of `plan`.

    Args:
        approach: Metres of a straight line with which it ends: a vector (3,) in the world, or a
            distance along the link's own z axis.
        link: The link that approaches. By default, that of the goal.
    """

    goal: Any
    _: KW_ONLY
    approach: ArrayLike | None = None
    link: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.approach is not None:
            _check_shift(self.approach, "Move: approach")
        elif (self.link, self.tool_speed) != (None, None):
            raise InputError(
                "Move: `link` and `tool_speed` are for its `approach`, and it has none."
            )


@dataclass(frozen=True, eq=False)
class Straight(Travel):
    """Move `link` in a straight line, `by` so much or `to` a position.

    Args:
        by: Metres: a vector (3,) in the world, or a distance along the link's own z axis.
        quaternion_xyzw: The orientation to turn to, evenly. By default it keeps the one it has.
    """

    link: str
    by: ArrayLike | None = None
    _: KW_ONLY
    to: ArrayLike | None = None
    quaternion_xyzw: ArrayLike | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.by is None) == (self.to is None):
            raise InputError("Straight needs either `by` or `to`.")
        if self.to is not None:
            finite(self.to, "Straight: to", (3,))
        if self.by is not None:
            _check_shift(self.by, "Straight: by")

    @property
    def label(self) -> str:
        return f"Straight of {self.link}"


@dataclass(frozen=True, eq=False)
class Grasp(Step):
    """Take the scene's obstacle `name` in `link`, as the two then stand.

    From then on it is a link of that name, with the obstacle's own frame, so goals can place it.

    Args:
        seconds: How long the robot stands still for its gripper.
        mass: In kg.
        touching: Links that move against `link`, such as planned fingers, and may touch it.
    """

    name: str
    link: str
    _: KW_ONLY
    seconds: float = 0.0
    mass: float = 0.0
    touching: Iterable[str] = ()

    def __post_init__(self) -> None:
        vars(self)["touching"] = tuple(as_list(self.touching))
        for key in ("seconds", "mass"):
            positive(getattr(self, key), f"Grasp: {key}", or_zero=True)

    @property
    def label(self) -> str:
        return f"grasp {self.name}"


@dataclass(frozen=True, eq=False)
class Release(Step):
    """Let go of the held object `name`, which stays where it is as an obstacle."""

    name: str
    _: KW_ONLY
    seconds: float = 0.0

    def __post_init__(self) -> None:
        positive(self.seconds, "Release: seconds", or_zero=True)

    @property
    def label(self) -> str:
        return f"release {self.name}"


@dataclass(frozen=True, eq=False)
class Wait(Step):
    """Stand still, as the event `name`. Even with no `seconds`, the robot comes to a stop."""

    seconds: float = 0.0
    name: str = "wait"

    def __post_init__(self) -> None:
        positive(self.seconds, "Wait: seconds", or_zero=True)

    @property
    def label(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Follow(Step):
    """A tool path among the moves. It has its own timing, from rest to rest."""

    path: ToolPath

    @property
    def label(self) -> str:
        return self.path.label


def is_sequence(goal: object) -> bool:
    return isinstance(goal, Step) or (
        isinstance(goal, list | tuple) and any(isinstance(entry, Step | ToolPath) for entry in goal)
    )


def _check_shift(shift: ArrayLike, name: str) -> None:
    values = numbers(shift, name)
    finite(values, name, (3,) if values.ndim else ())
