"""From a robot's files to its fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from brachis.arrays import as_list
from brachis.errors import FileError, InputError, warn
from brachis.files import Packages, PathLike
from brachis.io.robot.assembly import Assembly
from brachis.io.robot.collisions import collision_fields
from brachis.io.robot.packages import Locator, sorted_out
from brachis.io.robot.robot_xml import Arguments, read_robot_xml
from brachis.io.robot.srdf import Srdf, read_srdf
from brachis.io.robot.urdf import read_urdf


def robot_fields(
    path: PathLike,
    srdf: PathLike | None,
    limits: PathLike | None,
    packages: Packages,
    arguments: Mapping[str, object],
    joints: Sequence[str] | None,
    group: str | None,
    locked: Mapping[str, float],
    floating: bool,
    ignore_visuals: Sequence[str] | bool,
) -> dict[str, Any]:
    """Everything that makes up a `Robot`. The arguments are those of `Robot.from_urdf`."""
    named, folders = sorted_out(packages)
    for folder in [*named.values(), *folders]:
        if not folder.is_dir():
            warn(f"There is no folder {folder} to find packages in.")
    packages, values = [named, *folders], Arguments(arguments)
    locator, semantics = Locator(path, packages), Srdf()
    urdf = read_urdf(read_robot_xml(path, locator, values), path, locator)
    if srdf is not None:
        semantics = read_srdf(read_robot_xml(srdf, Locator(srdf, packages), values), srdf, urdf)
    values.check_used()
    if group is not None:
        if srdf is None or joints is not None:
            raise InputError("A group needs an SRDF, and takes the place of `joints`.")
        joints = semantics.joints_of(group, urdf, floating)
    assembly = Assembly(urdf, None if joints is None else as_list(joints), locked, floating)
    _check_driven(assembly, semantics)
    scalings = {}
    if limits is not None:
        from brachis.io.robot.joint_limits import apply_joint_limits  # loads YAML

        scalings = apply_joint_limits(limits, urdf, assembly.starts)
    fields = assembly.fields(semantics, group) | scalings
    fields |= collision_fields(urdf, semantics, fields, ignore_visuals)
    return fields


def _check_driven(assembly: Assembly, srdf: Srdf) -> None:
    for name in assembly.starts:
        if (whole := assembly.urdf.joints[name].whole) and whole in srdf.steered:
            raise FileError(
                f"{srdf.path}: joint {whole!r} is a diff_drive, but plans would slide it. "
                "Leave it out of the planned joints."
            )
    if passive := [name for name in assembly.starts if name in srdf.passive]:
        warn(
            f"{srdf.path} calls {', '.join(passive)} passive, and yet they are planned. "
            "`group`, `joints` or `locked` leaves them out."
        )
