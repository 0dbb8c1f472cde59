"""What a scene says of the robot in it, like the robot_state of MoveIt's planning scene."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from brachis.geometry.shapes import Shape


class Attached(NamedTuple):
    """The arguments of `Robot.holding`."""

    shape: Shape
    link: str
    touching: tuple[str, ...]
    mass: float = 0.0


@dataclass(frozen=True, eq=False)
class RobotState(Mapping[str, float]):
    """Radians or metres by joint name, read-only, with the objects that the robot holds."""

    joints: Mapping[str, float]
    attached: tuple[Attached, ...] = ()

    def __getitem__(self, name: str) -> float:
        return self.joints[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.joints)

    def __len__(self) -> int:
        return len(self.joints)


def attached_in(state: Mapping[str, float] | None) -> tuple[Attached, ...]:
    """The held objects. Plain joint values have none."""
    return state.attached if type(state) is RobotState else ()
