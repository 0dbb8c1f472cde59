"""brachis check"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from brachis.cli.console import NO_PLAN, AsJson, report
from brachis.cli.setting import (
    Arguments,
    FramePlaces,
    IgnoredVisuals,
    PackageFolders,
    given,
    setting,
)
from brachis.cli.takes import read_take
from brachis.errors import InputError

if TYPE_CHECKING:
    from brachis.trajectory import Trajectory

FIELDS = ("time", "message", "amount", "link", "obstacle", "joint", "constraint")


def check(
    *motions: str,
    problem: Path | None = None,
    robot: Path | None = None,
    srdf: Path | None = None,
    group: str | None = None,
    limits: Path | None = None,
    arg: Arguments = None,
    package: PackageFolders = None,
    ignore_visuals: IgnoredVisuals = None,
    scene: Path | None = None,
    frame: FramePlaces = None,
    rate: float | None = None,
    as_json: AsJson = False,
) -> int:
    """Say whether motions are clear of collisions, inside their limits, and on their constraints.

    Each fault is listed with its time in seconds. The exit code is 1 if there is any.

    ```
    brachis check plan.npz --scene new_cell.yaml
    brachis check motion.json --robot arm.urdf --srdf arm.srdf --limits joint_limits.yaml
    brachis check log.csv:200-900 --problem problem.yaml --json
    ```

    Args:
        motions: Plans or recordings, as FILE or FILE:FIRST-LAST. A plan's .npz knows its robot.
        problem: A problem file, which lends its robot, scene and constraints. A YAML file among
            the motions is taken for it.
        robot: A URDF or xacro file.
        srdf: The robot's groups, named states and disabled pairs.
        group: The SRDF's group of joints that move.
        limits: MoveIt's joint_limits.yaml.
        scene: MoveIt's planning scene, as YAML or a .scene file, or a point cloud.
        rate: Frames a second, for a file that states no times.
    """
    import brachis as bx
    from brachis.io.problem.problem_file import ProblemReader
    from brachis.io.schema import naming

    problems = [Path(text) for text in motions if Path(text).suffix.lower() in (".yaml", ".yml")]
    files = [text for text in motions if Path(text) not in problems]
    problems += [problem] if problem else []
    if not files or len(problems) > 1:
        raise InputError("Name motions, and at most one problem file. See brachis check --help.")
    body = given(urdf=robot, srdf=srdf, limits=limits, group=group, ignore_visuals=ignore_visuals)
    changes = setting(body, scene, arg, package, frame)
    lent = ProblemReader().read(problems[0], changes) if problems else None
    each, lines = [], []
    for file in files:
        take = read_take(file, rate=rate)
        against = lent or _described(changes, take)
        options = {key: against[key] for key in ("body", "scene", "constraints") if key in against}
        with naming(file):
            if not (options.get("body") or take.body or options.get("constraints")):
                raise InputError("It does not say whose motion it is. Name a robot with --robot.")
            found = bx.check(take, **options)
        each.append({"file": file, "valid": not found, "violations": list(map(_facts, found))})
        among = "" if "scene" in options else " No scene was given."
        lines += [f"{file}: at {one.time:.3f} s, {one.message}." for one in found]
        lines += [f"{file} is valid.{among}"] * (not found)
    report(each[0] if len(each) == 1 else {"files": each}, "\n".join(lines), as_json)
    return 0 if all(facts["valid"] for facts in each) else NO_PLAN


def _facts(violation: Any) -> dict[str, Any]:
    """JSON has no infinity."""
    facts = {name: getattr(violation, name) for name in FIELDS}
    return facts | ({"amount": None} if violation.amount == float("inf") else {})


def _described(changes: dict[str, Any], take: Trajectory) -> dict[str, Any]:
    """The robot and the scene that the options name."""
    from brachis.bodies.robot import Robot
    from brachis.io.problem.problem_parts import build_robot, build_scene
    from brachis.io.problem.problem_schema import RobotSection, SceneSection
    from brachis.io.schema import validated

    described, found = changes.get("robot", {}), dict[str, Any]()
    if "urdf" in described:
        found["body"] = build_robot(validated(RobotSection, described), Path)
    elif described.keys() - {"packages"}:
        raise InputError("Some of these options describe a robot. Name it with --robot.")
    if "scene" in changes:
        body, packages = found.get("body", take.body), described.get("packages", [])
        section = validated(SceneSection, changes["scene"] | {"packages": packages})
        found["scene"] = build_scene(section, body if isinstance(body, Robot) else None, Path)
    return found
