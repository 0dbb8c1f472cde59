"""One problem of `brachis plan`: solve it, save it and say what came of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import brachis as bx
from brachis.cli.console import protect_inputs
from brachis.errors import InputError, PlanningError, warn


def solve(
    problem: Mapping[str, Any],
    inputs: Sequence[Path],
    output: Path | None,
    retime: bool,
    unit: str | None,
    keep_attempt: bool,
) -> dict[str, Any]:
    """The facts of the plan that was saved. A failure is raised, and leaves `output` as it was."""
    protect_inputs(output, inputs)
    if retime and not ((body := problem.get("body")) and body.rate_limits):
        raise InputError("--retime needs a robot's limits. Name one with --robot.")
    if unit is not None and output is None:
        raise InputError("--unit is for the file that is written. Name one with -o.")
    try:
        plan = bx.plan(**problem)
    except PlanningError as error:
        if keep_attempt and error.attempt is not None:
            named = output or Path("plan")
            failed = named.with_name(f"{named.stem}.failed.npz")
            protect_inputs(failed, inputs)
            error.attempt.write(failed)
            error.args = (f"{error} The best attempt, which is not safe to run, is in {failed}.",)
        raise
    motion = _retimed(plan.trajectory, problem) if retime else plan.trajectory
    if output is not None:
        motion.write(output, unit=unit)
    return {
        "output": output and str(output),
        "poses": len(motion),
        "duration": motion.duration,
        "length": float(np.linalg.norm(np.diff(motion.positions, axis=0), axis=1).sum()),
        "cost": plan.cost,
        "guess": plan.guess,
        "novelty": plan.novelty,
        **({"events": {k: v.tolist() for k, v in motion.events.items()}} if motion.events else {}),
    }


def _retimed(motion: bx.Trajectory, problem: Mapping[str, Any]) -> bx.Trajectory:
    """The fastest timing, unless the problem asks for one that this would undo."""
    if motion.paced and not isinstance(problem["goal"], bx.ToolPath):  # as fast as it may be
        return motion
    constraints = problem.get("constraints", ())
    own = [f"a duration of {problem['duration']:g} s"] if problem.get("duration") else []
    own += ["a tool's speed"] * isinstance(problem["goal"], bx.ToolPath)
    own += [one.label for one in constraints if _sets_timing(one, len(motion.names))]
    if own:
        warn(f"The plan is not retimed, because its problem sets its timing: {', '.join(own)}.")
        return motion
    if any(0 < moment < 1 for one in constraints for moment in one.span):
        warn(
            "Retiming keeps the path, and so each constraint's place on it, but not the fraction "
            "of the duration at which that comes."
        )
    return bx.retime(motion, problem.get("speed"))


def _sets_timing(constraint: Any, size: int) -> bool:
    """Whether it is a pause, or a rate other than the rest in which a retimed plan ends anyway."""
    first, last = constraint.span
    if isinstance(constraint, bx.Velocity):
        return bool(np.any(constraint.values)) or (first, last) not in ((0, 0), (1, 1))
    if isinstance(constraint, bx.Via):
        whole = constraint.coordinates is None or len(constraint.coordinates) == size
        return whole and first < last
    if isinstance(constraint, bx.Position | bx.Pose):
        return 0 < last - first < 1
    return isinstance(constraint, bx.Acceleration)


def headline(facts: Mapping[str, Any]) -> str:
    """The facts of one plan, for a person."""
    plan = f"a plan of {facts['poses']} poses in {facts['duration']:.3g} s"
    plan += f", with length {facts['length']:.3g}"
    bag = "" if Path(facts["output"] or "").suffix else ", a ROS 2 bag"
    lines = [
        f"Wrote {facts['output']}{bag}: {plan}."
        if facts["output"]
        else f"Found {plan}. Save it with -o FILE."
    ]
    events = sorted((t, name) for name, times in facts.get("events", {}).items() for t in times)
    lines += [f"  {time:8.3f} s  {name}" for time, name in events]
    if (facts["novelty"] or 0) > 1:
        lines.append(
            f"These poses are unlike the model's recordings (novelty {facts['novelty']:.2g})."
        )
    return "\n".join(lines)
