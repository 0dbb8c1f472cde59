"""A joint's limits in a URDF: its <limit>, its <safety_controller> and its <ros2_control> tags."""

from __future__ import annotations

import math
from collections.abc import Mapping
from xml.etree.ElementTree import Element

from brachis.bodies.limits import RATES
from brachis.errors import FileError, warn
from brachis.io.robot.records import UrdfJoint
from brachis.io.robot.robot_xml import floats, only, refuse_misspelt

SOFT = {"soft_lower_limit": "lower", "soft_upper_limit": "upper"}


def read_limits(joint: UrdfJoint, element: Element, where: str) -> None:
    """Set the limits of a <joint>. A continuous joint has no range, whatever they say."""
    limit, safety = only(element, "limit", where), only(element, "safety_controller", where)
    refuse_misspelt(limit, ("lower", "upper", *RATES), where)
    refuse_misspelt(safety, (*SOFT, "k_position", "k_velocity"), where)
    for kind in RATES:
        # MoveIt drops the sign too. Exporters write 0 for "not known".
        drake = floats(limit, f"drake:{kind}", where, (0.0,))
        if 0 < (most := abs(floats(limit, kind, where, drake)[0])) < math.inf:
            joint.set(kind, most, "URDF <limit>")
    if joint.kind not in ("revolute", "prismatic"):
        return
    if limit is None:
        raise FileError(f"{where} is {joint.kind}, so it needs a <limit>.")
    for kind in ("lower", "upper"):
        joint.set(kind, floats(limit, kind, where, (0.0,))[0], "URDF <limit>")
    if not {"lower", "upper"} & limit.attrib.keys():
        warn(f"{where} cannot move: its <limit> has no lower and upper, which are then 0.")
    soft = {
        SOFT[key]: floats(safety, key, where, 1)[0]
        for key in SOFT
        if safety is not None and key in safety.attrib
    }
    # MoveIt takes a soft limit that is absent to be 0, which no author means.
    if len(soft) == 1 or any(soft.values()):
        for kind, value in soft.items():
            joint.narrow(kind, value, "URDF <safety_controller>")


def read_control_limits(root: Element, joints: Mapping[str, UrdfJoint], path: object) -> None:
    """Narrow the limits to the min and max of the command interfaces, as ros2_control does."""
    narrowed = []
    for element in filter(_enforced, root.findall("ros2_control/joint")):
        if (joint := joints.get(element.get("name", ""))) is None:
            continue
        for interface in filter(_enforced, element.findall("command_interface")):
            where = f"{path}: <ros2_control> joint {joint.name!r}"
            for kind, value in _interface_limits(interface, where):
                # Files round π differently in the two places, and a rate may be stated only here.
                known = kind not in RATES or math.isfinite(joint.limit(kind))
                if known and joint.narrows(kind, value, by=1e-3):
                    narrowed.append(joint.name)
                joint.narrow(kind, value, "URDF <ros2_control>")
    if narrowed:
        warn(
            f"{path}: <ros2_control> narrows the limits of {', '.join(dict.fromkeys(narrowed))}. "
            "MoveIt does not read it, but the controller may enforce it, so plans keep to it."
        )


def _enforced(element: Element) -> bool:
    return all(
        flag.get("enable", "").strip().lower() != "false" for flag in element.findall("limits")
    )


def _interface_limits(interface: Element, where: str) -> list[tuple[str, float]]:
    name, limits = interface.get("name", ""), []
    for parameter in interface.findall("param"):
        end, written = parameter.get("name"), (parameter.text or "").strip()
        if end not in ("min", "max") or name not in ("position", *RATES) or not written:
            continue
        try:
            value = float(written)
        except ValueError:
            warn(f"{where}: its {name} {end} of {written!r} is not a number, and is passed over.")
            continue
        if name == "position":
            limits.append(("lower" if end == "min" else "upper", value))
        elif value and (name, end) != ("jerk", "min"):
            braking = (name, end) == ("acceleration", "min")
            limits.append(("deceleration" if braking else name, abs(value)))
    return limits
