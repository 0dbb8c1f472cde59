"""A problem file's goal: poses, link targets, a choice among those, or a tool path."""

from __future__ import annotations

from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError, listing
from brachis.io.problem.problem_parts import build_constraint, plain
from brachis.io.problem.problem_poses import Poses
from brachis.io.problem.problem_schema import ConstraintSection, ToolPathSection
from brachis.io.schema import naming, validated
from brachis.terms.constraint import Constraint
from brachis.terms.goals import AnyOf
from brachis.terms.tool_path import ToolPath
from brachis.trajectory import Trajectory

# The names of a table's columns, in lower case and without punctuation. `*` stands for an axis.
COLUMNS = {
    "positions": ("xyz", ("*", "position*", "poseposition*")),
    "quaternion_xyzw": ("xyzw", ("q*", "orientation*", "poseorientation*")),
    "toward": ("ijk", ("*",)),
}


def read_goal(written: Any, poses: Poses) -> Any:
    """What `plan` takes as its goal."""
    if isinstance(written, dict):
        for key, read in (("any_of", _any_of), ("tool_path", _tool_path)):
            if own := [name for name in written if plain(name) == plain(key)]:
                if len(written) > 1:
                    raise InputError(f"{key} must be the goal's only key. Put the others under it.")
                with naming(key):
                    return read(written[own[0]], poses)
    entries = written if isinstance(written, list) and written else [written]
    if all(isinstance(entry, dict) and "link" in entry for entry in entries):
        return [_target(entry) for entry in entries]
    if isinstance(written, list) and written and not any(map(_is_number, written)):
        return np.array([poses.read(entry) for entry in written])
    return poses.read(written)


def _any_of(written: Any, poses: Poses) -> AnyOf:
    if not isinstance(written, list):
        raise InputError("It must be a list of poses and link targets.")
    goals = []
    for index, entry in enumerate(written):
        with naming(f"goal {index}"):
            goals.append(read_goal(entry, poses))
    return AnyOf(goals)


def _tool_path(written: Any, poses: Poses) -> ToolPath:
    section = validated(ToolPathSection, written)
    values = section.given("file")
    if (section.file is None) == (section.positions is None):
        raise InputError("Give either the key 'positions' or 'file'.")
    if section.file is not None:
        table = poses.table(section.file)
        with naming(section.file):
            found = _columns(table)
        if twice := found.keys() & values.keys():
            raise InputError(f"Both {section.file} and the key {twice.pop()!r} turn the tool.")
        values |= found
    return ToolPath(**values)


def _columns(table: Trajectory) -> dict[str, Array]:
    """A column that is not understood may be an orientation, so none is passed over."""
    names, found = list(map(plain, table.names)), {}
    if names == ["x0", "x1", "x2"]:
        names = ["x", "y", "z"]
    left = dict(zip(names, table.names, strict=True))
    for key, (axes, patterns) in COLUMNS.items():
        for wanted in ([pattern.replace("*", axis) for axis in axes] for pattern in patterns):
            if key not in found and left.keys() >= set(wanted):
                found[key] = table.positions[:, [names.index(name) for name in wanted]]
                left = {name: label for name, label in left.items() if name not in wanted}
    if left or "positions" not in found or len(set(names)) < len(names):
        raise InputError(
            f"Its columns are {listing(table.names)}. A tool path has x, y, z; and perhaps qx, qy, "
            "qz, qw or i, j, k. A unit goes in brackets, as in 'x (mm)'."
        )
    if np.isnan(table.positions).any():
        point, column = np.argwhere(np.isnan(table.positions))[0]
        raise InputError(f"Point {point} has no value for {table.names[column]}.")
    return found


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _target(written: dict[str, Any]) -> Constraint:
    kinds = {"position": "position", "quaternion_xyzw": "orientation"}
    implied = [kind for key, kind in kinds.items() if key in written]
    section = validated(
        ConstraintSection, {"type": implied[0] if len(implied) == 1 else "pose"} | written
    )
    if not implied and "type" not in written:
        raise InputError("A link's target needs the key 'position', 'quaternion_xyzw' or both.")
    if section.at not in (None, 1) or section.during not in (None, (1, 1)):
        raise InputError("A goal holds at the end. For another time, list it under constraints.")
    return build_constraint(section.type, section.given("type"))
