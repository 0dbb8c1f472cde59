"""Which columns of an OpenSim motion are angles. Its header says only that those are in degrees."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from brachis.archive import reading
from brachis.arrays import Array
from brachis.errors import InputError, listing
from brachis.files import PathLike

# How many of each joint's coordinates turn. They come before those that slide.
TURNING = {
    "SliderJoint": 0,
    "PinJoint": 1,
    "PlanarJoint": 1,
    "UniversalJoint": 2,
    "BallJoint": 3,
    "CantileverFreeBeamJoint": 3,
    "ConstantCurvatureJoint": 3,
    "EllipsoidJoint": 3,
    "FreeJoint": 3,
    "GimbalJoint": 3,
    "ScapulothoracicJoint": 4,
}
NOT_AN_ANGLE = re.compile(
    r"""(^|[_.])[tfmpv][xyz]($|[_.]) | trans([_xyz123]|lation|$)
    | force | torque | moment | power | activation | excitation | length | reserve""",
    re.I | re.X,
)
ANGLE = re.compile(
    r"""(^|[_.])([ro][xyz]|rot[xyz123]?|flex|ext|add|abd|dev|elv|elev|list|roll|yaw|pitch)($|[_.])
    | angle | flexion | extension | a[bd]duction | rotation | bending | tilt | obliquity
    | elevation | deviation | (in|e)version | pronation | supination | pro_sup""",
    re.I | re.X,
)
PATELLA = re.compile("_(beta|pat)(?=$|[_/])")
MOST_LISTED = 8


def angles(labels: Sequence[str], values: Array, model: PathLike | None) -> list[bool]:
    """Whether each column of `values` is in degrees: by the .osim `model`, or where names tell."""
    known = {} if model is None else _components(Path(model))
    # An analysis of bodies gives places as _X, _Y and _Z, and angles as _Ox, _Oy and _Oz.
    if any(label.endswith("_Ox") for label in labels):
        known |= {label: False for label in labels if label.endswith(("_X", "_Y", "_Z"))}
    found = [_is_angle(label, known) for label in labels]
    # A patella's coordinate equals its knee's. OpenSim 3 wrote it in degrees, and 4 in radians.
    names = [_name(label) for label in labels]
    for column, name in enumerate(names):
        knee = (PATELLA.sub("", name[0]), name[1])
        if knee != name and knee in names and found[names.index(knee)]:
            ours, knees = np.nansum(abs(values[:, [column, names.index(knee)]]), axis=0)
            found[column] = ours > knees / math.sqrt(180 / math.pi)
    doubtful = [label for label, angle in zip(labels, found, strict=True) if angle is None]
    if doubtful:
        way_out = (
            f"{model} has no such coordinates. Name the model that the motion is for."
            if model
            else "Name its OpenSim model (.osim) with skeleton= or --skeleton. Without one, "
            "end each of those names in _angle or _translation."
        )
        raise InputError(
            f"Its angles are in degrees, but the names do not tell whether these are angles: "
            f"{listing(doubtful, MOST_LISTED)}. {way_out}"
        )
    return [bool(angle) for angle in found]


def _name(label: str) -> tuple[str, str]:
    """`/jointset/hip/hip_flexion/speed` as `hip_flexion` and `speed`."""
    *path, last = label.split("/")
    return (path[-1], last) if path and last in ("value", "speed", "accel") else (last, "")


def _is_angle(label: str, known: dict[str, bool]) -> bool | None:
    """None if neither the model nor the name tells. In old files, a speed's name ends in `_u`."""
    name = _name(label)[0]
    for spelling in label, name, name.removesuffix("_u"):
        if spelling in known:
            return known[spelling]
    if NOT_AN_ANGLE.search(name):
        return False
    return True if ANGLE.search(name) and not PATELLA.search(name) else None


def _components(model: Path) -> dict[str, bool]:
    """For each coordinate and force of the model, whether OpenSim gives it in degrees."""
    with reading(model):
        try:  # tags such as HuntCrossleyForce::ContactParameters are not legal XML
            root = ElementTree.fromstring(model.read_bytes().replace(b"::", b"__"))
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise InputError(f"It should be an OpenSim model, but is not XML: {error}.") from None
        if root.tag != "Model" and root.find("Model") is None:
            raise InputError("It should be an OpenSim model, but has no <Model>.")
    for defaults in list(root.iter("defaults")):
        defaults.clear()
    known = {force.get("name", ""): False for force in root.iterfind(".//ForceSet/objects/*")}
    for joint in root.iter():
        coordinates = joint.findall("coordinates/Coordinate")
        for index, coordinate in enumerate(coordinates or joint.findall("CoordinateSet/*/*")):
            name = coordinate.get("name", "")
            if joint.tag in TURNING:
                known[name] = index < TURNING[joint.tag]
            elif axes := joint.findall("SpatialTransform/TransformAxis"):
                known[name] = _turns(name, axes)
            elif stated := coordinate.findtext("motion_type"):
                known[name] = stated.strip().lower() == "rotational"
    return known


def _turns(name: str, axes: list[ElementTree.Element]) -> bool:
    """As in OpenSim, the last axis that follows the coordinate one for one decides."""
    turns = False
    for index, axis in enumerate(axes):
        line = axis.findtext("LinearFunction/coefficients")
        line = line or axis.findtext("function/LinearFunction/coefficients") or ""
        one_for_one = re.match(r"\s*[-+]?1(\.0*)?(e[-+]?0+)?\s", line, re.I)
        if one_for_one and name in axis.findtext("coordinates", "").split():
            turns = index < 3
    return turns
