"""From a robot's files to its fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from brachis.errors import InputError
from brachis.files import Packages, PathLike
from brachis.io.robot.assembly import Assembly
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
) -> dict[str, Any]:
    """Everything that makes up a `Robot`. The arguments are those of `Robot.from_urdf`."""
    urdf = read_urdf(path, packages, arguments)
    semantics = Srdf() if srdf is None else read_srdf(srdf, urdf, packages, arguments)
    if limits is not None:
        from brachis.io.robot.joint_limits import apply_joint_limits

        apply_joint_limits(limits, urdf)
    if group is not None:
        if srdf is None or joints is not None:
            raise InputError("A group needs an SRDF, and takes the place of `joints`.")
        joints = semantics.joints_of(group, urdf)
    planned = [joints] if isinstance(joints, str) else joints
    return Assembly(urdf, planned, locked, floating).fields(semantics, group)
