"""`plan`: first guess, refine, verify."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, as_list, finite
from brachis.bodies.body import Body
from brachis.bodies.robot import Robot
from brachis.collision.scene import Scene, check_scene
from brachis.compiled.interrupts import interruptible
from brachis.errors import InputError
from brachis.learning.model import Model
from brachis.planning.ends import checked_ends
from brachis.planning.feasible import Search
from brachis.planning.refinement import refine
from brachis.planning.request import Request
from brachis.planning.result import Plan
from brachis.planning.robot_state import robot_and_ends
from brachis.planning.timing import timed
from brachis.solvers.edges import lengths_along
from brachis.terms.constraint import Constraint
from brachis.terms.legged import Legged
from brachis.terms.objective import Cost
from brachis.trajectory import Trajectory


@interruptible
def plan(
    start: ArrayLike,
    goal: ArrayLike | Constraint | list[Constraint],
    *,
    model: Model | None = None,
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
) -> Plan:
    """The motion from `start` to `goal`, verified.

    Args:
        start: A pose (D,), or the name of a robot's state.
        goal: The same; or poses (G, D), of which any will do; or link constraints such as `Pose`.
        model: What motion looks like, from `learn`. Without one, the plan is short and smooth.
        body: What a pose means. By default, the model's. A robot's plan starts and ends at rest,
            and keeps to its limits and clear of itself.
        scene: Obstacles to keep clear of.
        constraints: What must hold.
        costs: Functions from paths (K, T, D) to costs (K, T), whose sum STOMP lowers.
        guess: A path (T, D) to start from.
        steps: How many evenly timed poses, about 50 by default. There are more if safety needs it.
        duration: Seconds. By default the model's, or the least that a robot's limits allow, or 1.
        seed: The same seed gives the same plan, unless `time_limit` cuts the refinement short.
        time_limit: Seconds to search for, not counting compilation.
        search: Whether to turn to a tree search where STOMP stalls.
        link: The robot's link whose position, or position and quaternion_xyzw, the model is of.
        variation: A number that picks another of the motions that the model finds plausible.

    Raises:
        PlanningError: With the reason, the culprit and the best attempt.
    """
    listed = as_list(costs)
    if not all(map(callable, listed)):
        raise InputError("costs must be functions from paths (K, T, D) to costs (K, T).")
    if isinstance(robot := body or getattr(model, "body", None), Robot):
        check_scene(scene)
        body, start, goal = robot_and_ends(robot, start, goal, scene.joint_values if scene else {})
    request = Request(
        start, model, body, constraints, steps, duration, seed, time_limit, link, variation
    )
    if any(isinstance(constraint, Legged) for constraint in request.constraints):
        from brachis.planning.legged.planner import plan_legged

        return plan_legged(request, goal, scene, guess, listed)
    ends = checked_ends(request, goal, scene)
    given = None if guess is None else _checked_guess(guess, ends.shape[1])

    searching = Search(request, ends, given, with_tree=search)
    found = searching.run(keep_guess=bool(listed))
    intent, history = searching.intent, searching.history
    if listed and len(found.poses) > 2:
        found, history = refine(intent, found, listed)

    if request.model:
        cost = request.model.step_costs(found.poses[None]).sum()
    else:
        cost = lengths_along(found.poses)[-1]
    return Plan(
        timed(intent, found, may_retime=not listed and not request.constraints),
        float(cost),
        searching.origin,
        tuple(history),
        intent.novelty,
    )


def _checked_guess(guess: ArrayLike | Trajectory, size: int) -> Array:
    if isinstance(guess, Trajectory):
        guess = guess.at(np.linspace(guess.times[0], guess.times[-1], len(guess)))
    path = finite(guess, "guess", (None, size))
    if len(path) < 2:
        raise InputError("guess needs at least two poses.")
    return path
