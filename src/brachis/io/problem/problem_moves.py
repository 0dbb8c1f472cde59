"""A problem file's list of moves."""

from __future__ import annotations

from typing import Any

from brachis.errors import InputError, listing
from brachis.io.problem.problem_goals import read_goal
from brachis.io.problem.problem_parts import build_constraint, built
from brachis.io.problem.problem_poses import Poses
from brachis.io.problem.problem_schema import ConstraintSection, MoveSection
from brachis.io.schema import naming
from brachis.planning.sequences.moves import Grasp, Move, Release, Straight, Wait
from brachis.terms.constraint import Constraint

# The key that says what a move is, and the argument that its value stands for.
KINDS = {
    "move": (Move, "goal"),
    "straight": (Straight, "link"),
    "grasp": (Grasp, "name"),
    "release": (Release, "name"),
    "wait": (Wait, "seconds"),
    "tool_path": (None, ""),
}


def read_moves(sections: list[MoveSection], poses: Poses) -> list[Any]:
    """What `plan` takes in the place of a goal."""
    moves = []
    for index, section in enumerate(sections):
        with naming(f"moves[{index}]"):
            moves.append(_move(section.given(), poses))
    return moves


def read_constraint(entry: ConstraintSection, poses: Poses) -> dict[str, Any]:
    """A constraint's arguments, with the values of any pose that it names."""
    values = entry.given("type", "pose")
    if entry.pose is not None and "values" in values:
        raise InputError("It has both pose and values. Keep one.")
    return values if entry.pose is None else values | {"values": poses.read(entry.pose)}


def _move(values: dict[str, Any], poses: Poses) -> Any:
    if len(words := [key for key in values if key in KINDS]) != 1:
        raise InputError(f"It needs just one of the keys {listing(list(KINDS))}.")
    kind, argument = KINDS[words[0]]
    if kind is None:
        return read_goal(values, poses)
    if argument in values:
        raise InputError(f"{words[0]} gives its {argument} already.")
    first = values.pop(words[0])
    values[argument] = read_goal(first, poses) if kind is Move else first
    if "constraints" in values:
        values["constraints"] = [
            _constraint(*pair, poses) for pair in enumerate(values["constraints"])
        ]
    return built(kind, values)


def _constraint(index: int, entry: ConstraintSection, poses: Poses) -> Constraint:
    with naming(f"constraints[{index}]"):
        return build_constraint(entry.type, read_constraint(entry, poses))
