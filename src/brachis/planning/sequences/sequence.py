"""A list of moves: choose their ends, connect those, and time each stretch between stops."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.compiled.clock import TimeUpError
from brachis.curve import Curve, chained
from brachis.errors import InputError, PlanningError, Reason
from brachis.planning.clocks import Caps, fastest
from brachis.planning.end_states import end_rates
from brachis.planning.problem import Problem, Run
from brachis.planning.replanning import replan
from brachis.planning.result import Plan
from brachis.planning.sequences.blending import Blender
from brachis.planning.sequences.cell import Cell
from brachis.planning.sequences.choices import Chooser, Leg
from brachis.planning.sequences.moves import Follow, Step, Travel
from brachis.planning.sequences.timeline import Timeline
from brachis.planning.solving import out_of_time
from brachis.terms.motion_limits import limits_of
from brachis.terms.tool_path import ToolPath

TRIES = 2  # of a free move, before another choice is made; more, each time that all have failed
SAME_POSE = 1e-9
UNCAPPED = 1e6


def plan_sequence(problem: Problem, moves: Sequence[Any], even: bool, run: Run) -> Plan:
    """`problem` has the start. If `even`, its `steps` poses are evenly timed over the whole."""
    steps = [Follow(step) if isinstance(step, ToolPath) else step for step in moves]
    robot = _checked(problem, steps)
    first = Cell.of(robot, problem.scene)
    chooser, stuck = Chooser(problem._replace(context=(None, None)), steps, first, run), None
    try:
        for round_ in count():
            chooser.banned, chooser.picky, chooser.skipped = set(), round_ == 0, 0
            while legs := chooser.chosen():
                lead, rest = _leading(problem, legs, run)
                blender = Blender([leg for leg in rest if not _is_idle(leg)], run)
                if not (stuck := blender.connect(TRIES * 2**round_)):
                    return Timeline(problem, first, [*lead, *_stretches(blender)]).plan(even)
                if not stuck.is_free:
                    stuck = next(
                        (a for a in legs[::-1] if a.is_free and a.index <= stuck.index), stuck
                    )
                if chooser.route(stuck) in chooser.banned:
                    break
                chooser.banned.add(chooser.route(stuck))
            if not chooser.skipped:
                break
    except TimeUpError:
        if stuck or not chooser.failure:
            raise _named(
                out_of_time(problem, run), chooser, stuck.index if stuck else None
            ) from None
    assert chooser.failure
    raise _named(chooser.failure[1], chooser, chooser.failure[0])


def _checked(problem: Problem, steps: Sequence[Step]) -> Robot:
    robot = problem.body
    if not isinstance(robot, Robot) or robot.unit_quaternions:
        raise InputError("A list of moves is for a robot with a fixed base. Pass one as body=.")
    for index, step in enumerate(steps, 1):
        if not isinstance(step, Step):
            raise InputError(
                f"Entry {index} of the moves is not one. For a goal, write bx.Move(goal)."
            )
    for name in ("model", "costs", "guess", "duration"):
        if getattr(problem, name):
            raise InputError(f"A list of moves takes no {name}. Plan that move by itself.")
    if not problem.is_unpaced:
        raise InputError(
            "The constraints of a whole sequence must be link constraints that hold throughout. "
            "Give any other to its own move."
        )
    return robot


def _named(error: PlanningError, chooser: Chooser, index: int | None) -> PlanningError:
    error.args = (f"{chooser.name(index)}: {error}" if index is not None else str(error),)
    return error


def _is_idle(leg: Leg) -> bool:
    if leg.line or not leg.problem:
        return bool(leg.line and leg.line.is_still)
    moves = np.abs(leg.end - leg.problem.start).max() > SAME_POSE
    return not moves and all(constraint.span == (0, 1) for constraint in leg.problem.constraints)


def _leading(problem: Problem, legs: list[Leg], run: Run) -> tuple[list[Curve], list[Leg]]:
    """From a moving start, the first move is a replan. Its curve, and the legs that are left."""
    if not (problem.context[0] and end_rates(problem).any()):
        return [], legs
    if not (legs[0].is_free and legs[0].problem):
        raise InputError("The start is moving, so the first move must be a bx.Move.")
    motion = replan(legs[0].problem._replace(context=problem.context), run).trajectory
    assert motion.curve
    return [motion.curve], legs[1:]


def _stretches(blender: Blender) -> Iterator[Curve | Leg]:
    """Each motion from one stop to the next, timed; and each leg that stands still."""
    curves, places, paces = list[Curve](), list[Array](), list[Array]()
    for at, leg in enumerate(blender.legs):
        if not leg.problem:
            yield leg
            continue
        path, begun = blender.paths[at], sum(curve.duration for curve in curves)
        curves.append(path.curve(path.duration))
        moments = path.basis.moments(8)
        most = np.full(len(moments), UNCAPPED)
        if leg.line and isinstance(leg.step, Travel) and leg.step.tool_speed:
            speeds = leg.line.progress(blender.stops(at)).at(moments, 1)[:, 0] * leg.line.length
            most = 0.995 * leg.step.tool_speed * path.duration / speeds.clip(1e-9)
        places.append(begun + moments * path.duration * (1 - 1e-9))
        paces.append(most.clip(0, UNCAPPED))
        if not blender.blends[at + 1]:
            whole, caps = chained(curves), Caps(np.concatenate(places), np.concatenate(paces))
            limits = limits_of(leg.problem.body, leg.problem.speed)
            timed = fastest(whole, (0.0, whole.duration), limits, caps=caps)
            if not timed:
                message = f"Move {leg.index + 1}: no timing was found that keeps to the limits."
                raise PlanningError(message, Reason.DURATION_TOO_SHORT)
            yield timed
            curves, places, paces = [], [], []
