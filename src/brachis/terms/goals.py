"""Goals in task space, and choices among goals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from brachis.arrays import Array, numbers
from brachis.bodies.body import Body
from brachis.errors import InputError
from brachis.terms.constraint import Constraint
from brachis.terms.function import Function
from brachis.terms.links import LinkConstraint
from brachis.terms.tool_path import ToolPath


@dataclass(frozen=True, eq=False)
class AnyOf:
    """A goal that is met by any one of its `alternatives`.

    Each is a pose (D,), the name of a robot's state, a link constraint such as `Pose`, or a list
    of link constraints that must hold together.
    """

    alternatives: Sequence[Any]

    def __post_init__(self) -> None:
        given, flat = self.alternatives, list[Any]()
        if isinstance(given, str) or not hasattr(given, "__iter__"):
            raise InputError(f"AnyOf takes a list of goals, not {given!r}.")
        for one in given:
            flat += one.alternatives if isinstance(one, AnyOf) else [one]
        if any(isinstance(one, ToolPath) for one in flat):
            raise InputError("AnyOf chooses where a motion ends, so it takes no ToolPath.")
        if not flat:
            raise InputError("AnyOf needs at least one goal.")
        object.__setattr__(self, "alternatives", tuple(flat))


def read_goal(body: Body, goal: Any, name: str = "goal") -> tuple[list[Array], list[list[Any]]]:
    """The alternatives of any goal: those that are poses (D,), and those that are constraints."""
    if isinstance(goal, AnyOf):
        parts = [
            read_goal(body, one, f"{name} {index} of AnyOf")
            for index, one in enumerate(goal.alternatives)
        ]
        return [x for part in parts for x in part[0]], [x for part in parts for x in part[1]]
    targets = [goal] if isinstance(goal, Constraint) else goal
    listed = isinstance(targets, list | tuple)
    if listed and any(isinstance(target, Constraint | AnyOf) for target in targets):
        if any(isinstance(target, AnyOf) for target in targets):
            raise InputError("AnyOf must be the whole goal. Each of its goals may be a list.")
        if not all(isinstance(target, LinkConstraint | Function) for target in targets):
            raise InputError("A goal in task space is made of link constraints, such as bx.Pose.")
        if early := [target for target in targets if target.span not in ((0, 1), (1, 1))]:
            raise InputError(
                f"A goal holds at the end, so {early[0].label} belongs among the constraints."
            )
        return [], [list(targets)]
    values = numbers(goal, name)
    if not values.size:
        raise InputError(f"{name} has no coordinates.")
    several = values.shape[1:] == (len(body.names),)
    return [body.pose(pose, name) for pose in (values if several else [values])], []


def at_the_end(targets: Sequence[Constraint]) -> list[Constraint]:
    return [replace(target, at=1.0, during=None, name=target.label) for target in targets]
