"""Reading joint_limits.yaml, as MoveIt, Pilz and ros2_control write it."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from brachis.bodies.limits import RATES
from brachis.errors import FileError, InputError, unknown_name, warn
from brachis.files import PathLike
from brachis.io.robot.records import Urdf, UrdfJoint
from brachis.io.robot.robot_xml import misspelling_of
from brachis.io.robot.urdf_limits import SOFT
from brachis.io.schema import naming
from brachis.io.yaml_file import read_yaml

POSITIONS = {"min_position": "lower", "max_position": "upper"}
KEYS = (
    *POSITIONS,
    *SOFT,
    *(f"max_{kind}" for kind in RATES),
    *(f"has_{kind}_limits" for kind in ("position", "soft", *RATES)),
    *("min_velocity", "min_acceleration", "angle_wraparound", "k_position", "k_velocity"),
)
SCALINGS = {f"default_{kind}_scaling_factor": f"{kind}_scaling" for kind in RATES[:2]}
FLAGS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


def apply_joint_limits(path: PathLike, urdf: Urdf, planned: Collection[str]) -> dict[str, float]:
    """Replace the limits of the URDF's joints by those in the file. Returns its scaling factors."""
    holders = list(_holders(read_yaml(path)))
    if len(holders) != 1:
        count = "several 'joint_limits' sections" if holders else "no 'joint_limits' section"
        raise FileError(f"{path} has {count} with joints in it, where one is needed.")
    holder, source = holders[0], Path(path).name
    # MoveIt names the parts of a planar joint j/x, j/y and j/theta.
    entries = {
        name if (name := str(key)) in urdf.joints else name.replace("/", "_"): entry
        for key, entry in holder["joint_limits"].items()
    }
    notes: dict[str, list[str]] = {}
    with naming(path):
        _check_names(entries, urdf, planned, notes)
        for name in filter(urdf.joints.__contains__, entries):
            for note in _apply(_Entry(entries[name], name), urdf.joints[name], source):
                notes.setdefault(note, []).append(name)
        scalings = _scalings(holder)
    for note, names in notes.items():
        warn(f"{path}: {note}: {', '.join(names)}.")
    return scalings


def _holders(contents: Any, depth: int = 8) -> Iterator[dict[Any, Any]]:
    """The mappings with `joint_limits` in them. ROS 2's parameter files nest them under a node."""
    if isinstance(contents, dict) and depth:
        if isinstance(section := contents.get("joint_limits"), dict) and section:
            yield contents
        else:
            for value in {id(value): value for value in contents.values()}.values():
                yield from _holders(value, depth - 1)


def _check_names(
    entries: Collection[str], urdf: Urdf, planned: Collection[str], notes: dict[str, list[str]]
) -> None:
    """An unknown name may be of a gripper that is not mounted, unless a planned joint lacks one."""
    unknown = [name for name in entries if name not in urdf.joints]
    unlisted = [name for name in planned if name not in entries]
    if unknown and (unlisted or len(unknown) == len(entries)):
        raise InputError(
            f"{unknown_name('joint', unknown[0], urdf.joints)} Correct or remove that entry"
            + (f"; the planned joint {unlisted[0]!r} has none." if unlisted else ".")
        )
    if unknown:
        notes["the robot lacks these joints, which are passed over"] = unknown


def _scalings(holder: dict[Any, Any]) -> dict[str, float]:
    for key, value in holder.items():
        if meant := misspelling_of(str(key), SCALINGS):
            raise InputError(f"There is no key {key!r}. Did you mean {meant}?")
        if key in SCALINGS and not (_is_number(value) and 0 < value <= 1):
            raise InputError(f"{key} must be above 0 and at most 1, but is {value!r}.")
        if isinstance(value, dict) and not value.keys().isdisjoint(KEYS):
            raise InputError(f"{key} holds a joint's limits. Indent it under joint_limits.")
        if key in KEYS:
            raise InputError(f"{key} belongs to a joint. Indent it under that joint's name.")
    return {name: float(holder[key]) for key, name in SCALINGS.items() if key in holder}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and not math.isnan(value)


class _Entry:
    """One joint's keys."""

    def __init__(self, values: Any, joint: str) -> None:
        self.values, self.where = values, f"joint_limits.{joint}"
        if not isinstance(values, dict):
            raise InputError(f"{self.where} must hold keys such as max_velocity.")
        for key in values:
            if key not in KEYS:
                raise InputError(f"{self.where}: {unknown_name('key', key, KEYS)}")

    def flag(self, kind: str) -> bool | None:
        key = f"has_{kind}_limits"
        if key in self.values and str(self.values[key]).lower() not in FLAGS:
            raise InputError(f"{self.where}.{key} must be true or false, not {self.values[key]!r}.")
        return FLAGS.get(str(self.values.get(key)).lower())

    def number(self, key: str) -> float:
        if not _is_number(self.values[key]):
            raise InputError(f"{self.where}.{key} must be a number, but is {self.values[key]!r}.")
        return float(self.values[key])

    def ends(self, keys: dict[str, str]) -> dict[str, float]:
        return {kind: self.number(key) for key, kind in keys.items() if key in self.values}


def _apply(entry: _Entry, joint: UrdfJoint, source: str) -> Iterator[str]:
    """Set a joint's limits, and yield what is worth saying of them."""
    # MoveIt never reads has_position_limits, and leaves a continuous joint without a range.
    ends = entry.ends(POSITIONS)
    if joint.kind != "continuous" or entry.flag("position"):
        for kind, value in ends.items():
            joint.set(kind, value, source)
    elif ends and entry.flag("position") is None:
        yield "a continuous joint's range is passed over without has_position_limits: true"
    for kind, value in entry.ends(SOFT).items() if entry.flag("soft") else ():
        joint.narrow(kind, value, source)
    for kind in RATES:
        flag, key = entry.flag(kind), f"max_{kind}"
        if flag and key not in entry.values:
            raise InputError(f"{entry.where} has has_{kind}_limits: true, but no {key}.")
        if flag is False or key not in entry.values:
            continue
        # Pilz writes a deceleration as negative, and ros2_control as positive.
        most = abs(entry.number(key)) if kind == "deceleration" else entry.number(key)
        if most <= 0:
            raise InputError(f"{entry.where}.{key} must be a positive number, but is {most:g}.")
        if flag:
            joint.set(kind, most, source)
        elif most != joint.limit(kind):
            fate = "kept, being lower" if joint.narrows(kind, most) else "passed over"
            yield f"{key} lacks has_{kind}_limits: true, so MoveIt ignores it. Here it is {fate}"
            joint.narrow(kind, most, source)
        if f"min_{kind}" in entry.values and (least := entry.number(f"min_{kind}")) < 0:
            joint.narrow(kind, -least, source)
