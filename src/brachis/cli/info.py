"""brachis info"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from brachis.cli.console import AsJson, OptionalOutput, protect_inputs, report
from brachis.cli.setting import Arguments, IgnoredVisuals, PackageFolders, given, setting
from brachis.cli.takes import read_take, split
from brachis.errors import FileError, InputError
from brachis.files import atomic

ROBOT_SUFFIXES = (".urdf", ".xacro", ".xml")


def info(
    *files: str,
    rate: float | None = None,
    part: str | None = None,
    skeleton: Path | None = None,
    srdf: Path | None = None,
    group: str | None = None,
    limits: Path | None = None,
    package: PackageFolders = None,
    arg: Arguments = None,
    ignore_visuals: IgnoredVisuals = None,
    output: OptionalOutput = None,
    as_json: AsJson = False,
) -> None:
    """Show a recording's rate, length, units, names and gaps, or a robot's joints and limits.

    For a robot, it says where each limit came from, and which pairs of links go unchecked and why.

    ```
    brachis info walk.c3d run.c3d
    brachis info 13_29.amc --json
    brachis info session.mcap --part /arm/joint_states
    brachis info arm.urdf --srdf arm.srdf --group arm --limits joint_limits.yaml
    ```

    Args:
        files: C3D, BVH, AMC, TRC, MOT, STO, CSV, TSV, JSON, NPY, NPZ or MCAP files, or ROS bags.
            FILE:FIRST-LAST names a clip. Or URDF or xacro files.
        rate: Frames a second, for a file that states no times.
        part: Which take of several: an NPZ's array, a bag's topic, a Vicon export's section,
            or a C3D's angles, analog and so on.
        skeleton: An AMC's ASF file, if it is not beside it; or a MOT's OpenSim model.
        srdf: A robot's groups, named states and disabled pairs.
        group: The SRDF's group of joints to plan.
        limits: MoveIt's joint_limits.yaml.
        output: Also save the result in this .json file.
    """
    if not files:
        raise InputError("Name a recording or a robot. See brachis info --help.")
    robots = [file for file in files if Path(file).suffix.lower() in ROBOT_SUFFIXES]
    named = given(srdf=srdf, group=group, limits=limits, ignore_visuals=ignore_visuals)
    options = setting(named, None, arg, package, None).get("robot", {})
    if options and not robots:
        raise InputError("Some of these options describe a robot, and no file is a URDF or xacro.")
    if given(rate=rate, part=part, skeleton=skeleton) and len(robots) == len(files):
        raise InputError("--rate, --part and --skeleton are for recordings, and no file is one.")
    protect_inputs(output, [split(file)[0] for file in files])
    if output and output.suffix.lower() != ".json":
        raise FileError(f"Cannot write {output}: the result is JSON, so its extension is .json.")
    described = [
        _robot(file, options) if file in robots else _described(file, rate, part, skeleton)
        for file in files
    ]
    each, texts = zip(*described, strict=True)
    facts = each[0] if len(each) == 1 else {"files": each}
    if output:
        with atomic(output) as stream:
            stream.write(json.dumps(facts, indent=2).encode() + b"\n")
    report(facts, "\n".join(texts), as_json)


def _robot(file: str, options: dict[str, Any]) -> tuple[dict[str, Any], str]:
    from brachis.bodies.robot import Robot
    from brachis.io.robot import summary

    facts = {"file": file, **summary.facts(Robot.from_urdf(file, **options))}
    return facts, summary.text(facts)


def _described(
    file: str, rate: float | None, part: str | None, skeleton: Path | None
) -> tuple[dict[str, Any], str]:
    from brachis.io import dispatch, summary

    if part is None and Path(file).exists() and (names := dispatch.parts(file)):
        takes = dict(
            zip(names, map(summary.facts, dispatch.read_all(file, rate=rate).values()), strict=True)
        )
        return {"file": file, "parts": takes}, summary.listing(file, takes)
    take = read_take(file, rate=rate, part=part, skeleton=skeleton)
    facts = {"file": file, **summary.facts(take)}
    return facts, summary.text(facts)
