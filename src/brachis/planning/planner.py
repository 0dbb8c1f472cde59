"""`plan`: an initial path, conditioned on every term, timed and verified."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from brachis.arrays import as_list
from brachis.bodies.body import Body
from brachis.bodies.robot import Robot
from brachis.collision.scene import Scene, check_scene
from brachis.compiled.clock import TimeUpError
from brachis.compiled.interrupts import interruptible
from brachis.errors import InputError, PlanningError
from brachis.learning.motion_model import MotionModel
from brachis.planning.context import clips_at_ends
from brachis.planning.failure import recorded
from brachis.planning.problem import Run, checked_problem
from brachis.planning.result import Plan
from brachis.planning.robot_state import robot_and_ends
from brachis.planning.sequences.moves import is_sequence
from brachis.planning.solving import out_of_time, planned
from brachis.terms.constraint import Constraint
from brachis.terms.costs import Cost
from brachis.terms.drive import drive_of
from brachis.terms.goals import AnyOf
from brachis.terms.tool_path import ToolPath
from brachis.trajectory import Trajectory


@interruptible
def plan(
    start: ArrayLike | Trajectory,
    goal: ArrayLike | Trajectory | Constraint | AnyOf | ToolPath | list[Any],
    *,
    model: MotionModel | None = None,
    body: Body | None = None,
    scene: Scene | None = None,
    constraints: Iterable[Constraint] = (),
    costs: Iterable[Cost] = (),
    guess: ArrayLike | Trajectory | None = None,
    steps: int | None = None,
    duration: float | None = None,
    seed: int = 0,
    time_limit: float = 10.0,
    search: bool = True,
    link: str | None = None,
    variation: int | None = None,
    speed: float | None = None,
) -> Plan:
    """The motion from `start` to `goal`, verified.

    Args:
        start: A pose (D,), or the name of a robot's state; or a motion to go on from.
        goal: The same, with a motion to arrive in; or link constraints such as `Pose`; or `AnyOf`
            several goals; or a `ToolPath`; or a list of moves, such as `Move` and `Grasp`.
        model: What motion looks like, from `learn`. Without one, the plan is short and smooth.
        body: What a pose means. By default, the model's. A robot's plan starts and ends at rest,
            and keeps to its limits and clear of itself.
        scene: Obstacles to keep clear of.
        constraints: What must hold.
        costs: Functions from paths (K, T, D) to costs (K, T), whose sum STOMP lowers.
        guess: A path (T, D) to start from.
        steps: How many evenly timed poses. By default about 50; for a skeleton or markers, the
            frames of the clips at the ends, or of the model's recordings.
        duration: Seconds. By default the model's, or the least that a robot's limits allow, or 1.
        seed: The same seed gives the same plan, unless `time_limit` cuts the refinement short.
        time_limit: Seconds to search for, not counting compilation.
        search: Whether to turn to a tree search where STOMP stalls.
        link: The robot's link whose position, or position and quaternion_xyzw, the model is of.
        variation: A number that picks another of the motions that the model finds plausible.
        speed: The share of a robot's velocity and acceleration limits to use, in place of its
            limits file's scaling factors.

    Raises:
        PlanningError: With the reason, the culprit and the best attempt.
    """
    run = Run(seed, time_limit)
    for name, value, kind in (("body", body, Body), ("model", model, MotionModel)):
        if value is not None and not isinstance(value, kind):
            raise InputError(f"{name} must be a {name.title()}, not {value!r}.")
    if model is None and (link, variation) != (None, None):
        raise InputError("`link` and `variation` say how to follow a model: pass model=.")
    body = body or (model.body if model and link is None else None)
    context: tuple[Trajectory | None, Trajectory | None] = None, None
    if isinstance(start, Trajectory) or isinstance(goal, Trajectory):
        body, context = clips_at_ends(start, goal, body, model if link is None else None)
        start = context[0].positions[-1] if context[0] else start
        goal = context[1].positions[0] if context[1] else goal
    if isinstance(body, Robot):
        check_scene(scene)
        body, start, goal = robot_and_ends(body, start, goal, scene.joint_values if scene else {})
        if context[0] and context[0].carried:
            from brachis.planning.sequences.cell import Cell

            cell = Cell.of(body, scene).after(context[0].carried, context[0].times[-1])
            body, scene = cell.robot, cell.scene
    if model and link is not None:
        from brachis.planning.teaching import HandModel

        if body is None:
            raise InputError(f"To guide the link {link!r}, pass its robot as body=.")
        model = HandModel(model, body, link)
    moves = as_list(goal) if is_sequence(goal) else []
    problem = checked_problem(
        start,
        start if moves or isinstance(goal, ToolPath) else goal,
        model,
        body,
        scene,
        constraints,
        costs,
        guess,
        steps,
        duration,
        search,
        variation,
        context,
    )
    if speed is not None:
        if not problem.body.rate_limits:
            raise InputError(
                "speed is a share of a robot's limits. Pass a Robot as body=, or a duration."
            )
        problem = problem._replace(speed=speed)
    if problem.body.rate_limits and (drive := drive_of(problem.body)):
        drive.say_placeholders()
    try:
        if isinstance(goal, ToolPath):
            from brachis.planning.tool.follow import follow

            return follow(problem, goal, run, default_steps=steps is None)
        if moves:
            from brachis.planning.sequences.sequence import plan_sequence

            return plan_sequence(problem, moves, steps is not None, run)
        if context != (None, None):
            from brachis.planning.replanning import replan

            return replan(problem, run)
        return planned(problem, run)
    except TimeUpError:
        raise recorded(out_of_time(problem, run), problem) from None
    except PlanningError as error:
        recorded(error, problem)
        raise
