"""JSON with the fields of ROS 2's JointTrajectory."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from brachis.errors import InputError, unknown_name
from brachis.io.ros.joint_trajectory import from_take, to_take
from brachis.io.ros.message import FIELDS, NANO, JointTrajectory
from brachis.io.source import Options
from brachis.io.text import read_text, write_text
from brachis.trajectory import Trajectory

WRAPPERS = ("trajectory", "joint_trajectory")
POINT_KEYS = (*FIELDS, "time_from_start")
TIME_PARTS = {"sec": NANO, "secs": NANO, "nanosec": 1, "nsec": 1, "nsecs": 1}


def read(path: Path, options: Options) -> Trajectory:
    """The trajectory, alone or inside an action's goal or MoveIt's RobotTrajectory."""
    try:
        message = json.loads(read_text(path), object_pairs_hook=_object, parse_int=float)
    except json.JSONDecodeError as error:
        raise InputError(
            f"Line {error.lineno}, column {error.colno} is not JSON: {error.msg}."
        ) from None
    except RecursionError:
        raise InputError("Its JSON is nested too deeply.") from None
    for key in WRAPPERS:
        if isinstance(message, dict):
            base = message.get("multi_dof_joint_trajectory") or message.get("multi_dof_trajectory")
            if isinstance(base, dict) and base.get("points"):
                raise InputError(
                    "It moves a multi-DOF joint, such as a base, and those are not read. "
                    "Remove that trajectory to read the other joints alone."
                )
            message = message.get(key, message)
    names, points = (_listed(message, key, "The top level") for key in ("joint_names", "points"))
    if not all(isinstance(name, str) for name in names):
        raise InputError("joint_names must all be text.")
    for index, point in enumerate(points):
        for key in point if isinstance(point, dict) else ():
            if key not in POINT_KEYS:
                raise unknown_name(f"field of points[{index}]", key, POINT_KEYS)
    fields = {
        key: np.array(
            [_values(point, key, index, len(names)) for index, point in enumerate(points)]
        )
        for key in FIELDS
        if key == "positions" or any(point.get(key) for point in points)
    }
    nanoseconds = np.array(
        [
            _nanoseconds(point.get("time_from_start"), f"points[{index}].time_from_start")
            for index, point in enumerate(points)
        ]
    )
    header = message["header"] if isinstance(message.get("header"), dict) else {}
    stamp = _nanoseconds(header.get("stamp") or 0.0, "header.stamp")
    frame_id = str(header.get("frame_id") or "")
    return to_take(
        JointTrajectory(names, nanoseconds, fields, frame_id, stamp), "JointTrajectory JSON"
    )


def write(take: Trajectory, path: Path) -> None:
    """Write one point a line."""
    message = from_take(take)
    header = {"stamp": _duration(message.stamp), "frame_id": message.frame_id}
    points: Iterator[dict[str, Any]] = (
        {key: values.tolist() for key, values in message.point(index).items()}
        | {"time_from_start": _duration(moment)}
        for index, moment in enumerate(message.nanoseconds.tolist())
    )
    opening = f'{{\n  "header": {json.dumps(header)},\n  "joint_names": {json.dumps(message.names)}'
    lines = (f"{',' if k else ''}\n    {json.dumps(point)}" for k, point in enumerate(points))
    write_text(path, [opening, ',\n  "points": ['], lines, ["\n  ]\n}\n"])


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object whose keys match in any letter case, and as camelCase."""
    spelled = {
        "jointnames": "joint_names",
        "timefromstart": "time_from_start",
        "frameid": "frame_id",
    }
    keys = [spelled.get(key.strip().lower(), key.strip().lower()) for key, _ in pairs]
    if len(set(keys)) < len(keys):
        raise InputError(f"The key {Counter(keys).most_common(1)[0][0]!r} is twice in one object.")
    return {key: value for key, (_, value) in zip(keys, pairs, strict=True)}


def _listed(holder: Any, key: str, place: str) -> list[Any]:
    found = holder.get(key) if isinstance(holder, dict) else None
    if not isinstance(found, list) or not found:
        raise InputError(f"{place} needs a list named {key}, as in a ROS JointTrajectory.")
    return found


def _values(point: Any, key: str, index: int, size: int) -> list[float]:
    if key != "positions" and not point.get(key):
        return [math.nan] * size
    values = _listed(point, key, f"points[{index}]")
    if len(values) != size:
        raise InputError(f"points[{index}].{key} has {len(values)} values for {size} joints.")
    for value in values:
        if value is not None and not isinstance(value, float):
            raise InputError(f"points[{index}].{key} has {value!r:.40}, which is not a number.")
    if key != "positions" and not all(
        value is not None and math.isfinite(value) for value in values
    ):
        raise InputError(f"points[{index}].{key} must be all finite numbers, or empty.")
    return [math.nan if value is None else value for value in values]


def _nanoseconds(duration: Any, place: str) -> int:
    parts = duration if isinstance(duration, dict) else {"sec": duration}
    for key, value in parts.items():
        if key not in TIME_PARTS or not isinstance(value, float) or not abs(value) < 2**32:
            raise InputError(f'{place} must be seconds, or like {{"sec": 1, "nanosec": 500}}.')
    return sum(
        int(value) * TIME_PARTS[key] + round(math.fmod(value, 1) * TIME_PARTS[key])
        for key, value in parts.items()
    )


def _duration(nanoseconds: int) -> dict[str, int]:
    return {"sec": nanoseconds // NANO, "nanosec": nanoseconds % NANO}
