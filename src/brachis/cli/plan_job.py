"""One problem of `brachis plan`: solve it, save it and say what came of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import brachis as bx
from brachis.cli.console import protect_inputs
from brachis.errors import PlanningError


def solve(
    problem: Mapping[str, Any],
    inputs: Sequence[Path],
    output: Path | None,
    retime: bool,
    keep_attempt: bool,
) -> dict[str, Any]:
    """The facts of the plan that was saved. A failure is raised, and leaves `output` as it was."""
    protect_inputs(output, inputs)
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
    motion = bx.retime(plan.trajectory) if retime else plan.trajectory
    if output is not None:
        motion.write(output)
    return {
        "output": output and str(output),
        "poses": len(motion),
        "duration": motion.duration,
        "length": float(np.linalg.norm(np.diff(motion.positions, axis=0), axis=1).sum()),
        "cost": plan.cost,
        "guess": plan.guess,
        "novelty": plan.novelty,
    }


def headline(facts: Mapping[str, Any]) -> str:
    """The facts of one plan, for a person."""
    plan = f"{facts['poses']} poses in {facts['duration']:.3g} s, of length {facts['length']:.3g}"
    bag = "" if Path(facts["output"] or "").suffix else ", a ROS 2 bag"
    lines = [
        f"Wrote {facts['output']}{bag}: {plan}."
        if facts["output"]
        else f"Found {plan}. Save it with -o FILE."
    ]
    if (facts["novelty"] or 0) > 1:
        lines.append(
            f"These poses are unlike the model's recordings (novelty {facts['novelty']:.2g})."
        )
    return "\n".join(lines)
