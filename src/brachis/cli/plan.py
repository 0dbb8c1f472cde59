"""brachis plan"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from brachis.cli.console import AsJson, OptionalOutput, Switch, progress, report
from brachis.cli.setting import (
    Arguments,
    FramePlaces,
    IgnoredVisuals,
    PackageFolders,
    given,
    setting,
)
from brachis.errors import InputError
from brachis.io.frame_names import split

PoseText = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


def plan(
    *problems: Path,
    output: OptionalOutput = None,
    start: PoseText = None,
    goal: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True, negative="")] = None,
    tool_path: Path | None = None,
    link: str | None = None,
    tool_speed: float | None = None,
    via: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True, negative="")] = None,
    model: Path | None = None,
    robot: Path | None = None,
    srdf: Path | None = None,
    group: str | None = None,
    limits: Path | None = None,
    arg: Arguments = None,
    package: PackageFolders = None,
    ignore_visuals: IgnoredVisuals = None,
    scene: Path | None = None,
    frame: FramePlaces = None,
    steps: int | None = None,
    duration: float | None = None,
    speed: float | None = None,
    seed: int | None = None,
    variation: int | None = None,
    time_limit: float | None = None,
    retime: Switch = False,
    unit: str | None = None,
    keep_attempt: Switch = False,
    extension: Annotated[str | None, Parameter(name="--format")] = None,
    as_json: AsJson = False,
) -> int:
    """Find the motion between two poses, verify it and save it.

    A pose is a frame of a file (`take.amc:71`, counted from 0), a state of the SRDF (`ready`) or
    a list of values (`0,-0.8,0,1.6`). Options replace what a problem file says.

    ```
    brachis plan problem.yaml -o motion.json --retime
    brachis plan --model m.npz --start take.amc:71 --goal take.amc:136 -o between.bvh
    brachis plan --robot arm.urdf --srdf arm.srdf --scene cell.yaml --start home --goal 0,1,0,1
    brachis plan cell.yaml --tool-path seam.csv --link tool0 --tool-speed 0.05 -o weld.json
    brachis plan problems/ -o plans/ --format csv
    ```

    Args:
        problems: Problem files, or folders of them. Many are planned on all cores, and a run that
            was interrupted goes on where it stopped.
        output: The plan's file, whose extension picks the format. For many problems, a folder.
        start: The first pose; or frames (`running.npz:0-20`) to go on from.
        goal: The last pose; or frames to arrive in. Repeatable, if any of several will do.
        tool_path: In place of a goal, a table of points x, y, z for a link to follow. It may also
            have orientations qx, qy, qz, qw, or the tool's directions i, j, k.
        link: The link that follows it.
        tool_speed: How fast, in metres a second.
        via: A pose to pass through. POSE@0.3 says when, as a fraction of the duration. Repeatable.
        model: A model from `brachis learn`.
        robot: A URDF or xacro file.
        srdf: The robot's groups, named states and disabled pairs.
        group: The SRDF's group of joints to plan.
        limits: MoveIt's joint_limits.yaml.
        scene: MoveIt's planning scene, as YAML or a .scene file, or a point cloud.
        steps: How many poses.
        duration: Seconds. Two frames of one recording keep the time that lies between them.
        speed: The share of a robot's velocity and acceleration limits to use, up to 1.
        seed: The same seed gives the same plan.
        variation: A number that picks another motion that the model finds plausible.
        time_limit: Seconds to search for.
        retime: Make a robot's plan as fast as its limits allow, unless the problem sets a duration,
            a pause or a velocity of its own.
        unit: For a plan saved as C3D or TRC, the unit of a BVH or of markers whose file states
            none: mm, cm, m, in or ft.
        keep_attempt: If planning fails, save the best attempt as NAME.failed.npz, to view.
        extension: For many problems, the plans' format: json, csv, npz (the default) and so on.
    """
    body = given(urdf=robot, srdf=srdf, limits=limits, group=group, ignore_visuals=ignore_visuals)
    changes = setting(body, scene, arg, package, frame) | given(
        start=_pose(start),
        goal=_goal(goal or [], given(file=tool_path, link=link, speed=tool_speed)),
        constraints=[_via(text) for text in via or ()] or None,
        model=model,
        steps=steps,
        duration=duration,
        speed=speed,
        seed=seed,
        variation=variation,
        time_limit=time_limit,
    )
    if not problems and (start is None or "goal" not in changes):
        raise InputError("Give a problem file, or --start and --goal. See brachis plan --help.")
    if not problems and extension:
        raise InputError(f"--format is for many problems. For one, say -o plan.{extension}.")
    if not problems and robot is None and scene and changes.get("robot", {}).keys() == {"packages"}:
        changes["scene"] |= changes.pop("robot")
    if not problems and robot is None and "robot" in changes:
        raise InputError("Some of these options describe a robot. Name it with --robot.")
    if retime and duration is not None:
        raise InputError("--retime finds the least duration, and --duration sets one. Give either.")
    if len(problems) > 1 or any(path.is_dir() for path in problems) or extension:
        from brachis.cli.plan_folder import plan_folder

        return plan_folder(
            problems, changes, output, extension or "npz", retime, unit, keep_attempt, as_json
        )
    with progress("Planning (the first run compiles, which takes up to a minute)"):
        from brachis.cli.plan_job import headline, solve
        from brachis.io.problem.problem_file import ProblemReader

        reader = ProblemReader()
        problem = reader.read(problems[0], changes) if problems else reader.build(changes, Path())
        facts = solve(problem, reader.files, output, retime, unit, keep_attempt)
    report(facts, headline(facts), as_json)
    return 0


def _pose(text: str | None) -> str | None:
    """A pose as a problem file names it, but with a path that starts here."""
    if text is None:
        return None
    file, _, frames = split(text)
    return str(Path(text).absolute()) if frames or (file.suffix and file.is_file()) else text


def _goal(texts: list[str], tool_path: dict[str, Any]) -> Any:
    if tool_path and (texts or len(tool_path) < 3):
        raise InputError("--tool-path, --link and --tool-speed go together, in place of --goal.")
    if tool_path or len(texts) > 1:
        return {"tool_path": tool_path} if tool_path else {"any_of": list(map(_pose, texts))}
    return _pose(texts[0]) if texts else None


def _via(text: str) -> dict[str, Any]:
    pose, _, moment = text.rpartition("@")
    if pose and moment.replace(".", "", 1).isdigit():
        return {"type": "via", "pose": _pose(pose), "at": float(moment)}
    return {"type": "via", "pose": _pose(text)}
