"""Reading MoveIt's joint_limits.yaml."""

from __future__ import annotations

import math
from typing import Any

from brachis.errors import FileError, unknown_name
from brachis.files import PathLike
from brachis.io.robot.urdf import Urdf
from brachis.io.yaml_file import read_yaml

# For each `has_..._limits`, the keys that it turns on and the limits that they set.
KEYS = {
    "position": {"min_position": "lower", "max_position": "upper"},
    "velocity": {"max_velocity": "velocity"},
    "acceleration": {"max_acceleration": "acceleration"},
    "effort": {"max_effort": "effort"},
}


def apply_joint_limits(path: PathLike, urdf: Urdf) -> None:
    """Replace the limits of the URDF's joints by those in the file.

    A limit whose `has_..._limits` is false is passed over, so the URDF's own still holds. The
    scaling factors, which MoveIt applies to each request, are not limits and are not read.
    """
    section = _section(read_yaml(path))
    if not section:
        raise FileError(f"{path} has no 'joint_limits' section with joints in it.")
    if not any(name in urdf.joints for name in section):
        raise FileError(f"{path}: {unknown_name('joint', next(iter(section)), urdf.joints)}")
    for name, entry in section.items():
        where = f"{path}: joint_limits.{name}"
        if not isinstance(entry, dict):
            raise FileError(f"{where} must hold keys such as max_velocity.")
        for kind, keys in KEYS.items():
            if str(entry.get(f"has_{kind}_limits")).lower() in ("false", "no", "off", "0"):
                continue
            for key in keys.keys() & entry.keys() if name in urdf.joints else ():
                value = entry[key]
                least = -math.inf if kind == "position" else 0
                if (
                    isinstance(value, bool)
                    or not isinstance(value, int | float)
                    or not value > least
                ):
                    wanted = "a number" if kind == "position" else "a positive number"
                    raise FileError(f"{where}.{key} must be {wanted}, but is {value!r}.")
                setattr(urdf.joints[name], keys[key], float(value))


def _section(contents: Any) -> dict[str, Any] | None:
    """The mapping under `joint_limits`, which ROS 2's parameter files nest under a node's name."""
    if not isinstance(contents, dict):
        return None
    if isinstance(contents.get("joint_limits"), dict):
        return contents["joint_limits"]
    return next(filter(None, map(_section, contents.values())), None)
