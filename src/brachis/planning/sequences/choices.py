"""Choosing a pose for each move's end, so that all the later moves can be made.

It is a depth-first search over goals and their inverse kinematics, quickest to reach first.
Straight lines, grasps and releases are checked on the way. Free moves are left for later.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from brachis.arrays import Array, direction
from brachis.curve import Curve
from brachis.errors import InputError, PlanningError, Reason
from brachis.geometry.shapes import Shape
from brachis.planning.problem import Problem, Run
from brachis.planning.robot_state import named_goal
from brachis.planning.sequences.cell import Cell
from brachis.planning.sequences.lines import Line, shifted
from brachis.planning.sequences.moves import Follow, Grasp, Move, Release, Step, Straight, Travel
from brachis.planning.solving import task_for
from brachis.planning.task import Task
from brachis.terms.goals import read_goal

START_FAULTS = (
    Reason.START_IN_COLLISION,
    Reason.START_BREAKS_CONSTRAINT,
    Reason.START_OUTSIDE_LIMITS,
)


SAME_PLACE = 0.05  # metres
# Radians: within this an arm keeps its configuration, and by this a constraint is turned over.
NEARBY, TURNED_OVER = 2.0, 1.0


@dataclass(eq=False)
class Leg:
    """A part of the step at `index`: a free move, a `line`, a tool path's `curve`, or a pause.

    `cell` and `end` are what it leaves.
    """

    index: int
    step: Step
    cell: Cell
    end: Array
    problem: Problem | None = None
    line: Line | None = None
    curve: Curve | None = None

    @property
    def is_free(self) -> bool:
        return self.problem is not None and self.line is None


class Chooser:
    """Chooses for `steps`, from `problem`'s start in `cell`.

    Attributes:
        banned: Free moves that were not found, by `route`.
        picky: Pass over the moves in which the arm swings into another configuration.
        skipped: How many choices were passed over for those two reasons.
        failure: The error of the latest step that any choice has reached, and its index.
    """

    def __init__(self, problem: Problem, steps: Sequence[Step], cell: Cell, run: Run) -> None:
        self.problem, self.steps, self.cell, self.run = problem, steps, cell, run
        self.banned, self.picky, self.skipped = set[tuple](), True, 0
        self.failure: tuple[int, PlanningError] | None = None

    def chosen(self) -> list[Leg] | None:
        """The legs of all the steps, or None if no choice is left."""
        first = Leg(-1, Step(), self.cell, self.problem.start)
        stack, dead = (
            [(self._options(0, first.cell, first.end), [first], self.skipped)],
            set[tuple](),
        )
        while stack:
            index, (options, legs, skipped) = len(stack) - 1, stack[-1]
            self.run.deadline.check()
            try:
                more = next(options)
            except (StopIteration, PlanningError) as error:
                stack.pop()
                self._note(index, error)
                # Where a free move can end does not depend on where it begins, unless it is picky.
                if skipped != self.skipped:
                    dead.add((index, self._posture(legs[-1].end)))
                elif self._is_move(index) and getattr(error, "reason", 0) not in START_FAULTS:
                    dead.add((index, legs[-1].cell.key))
                continue
            except InputError as error:
                raise InputError(f"{self.name(index)}: {error}") from None
            if (index := index + 1) == len(self.steps):
                return [*legs[1:], *more]
            cell, pose = more[-1].cell, more[-1].end
            if dead and (index, self._posture(pose)) in dead:
                self.skipped += 1
            elif not (dead and (index, cell.key) in dead):
                stack.append((self._options(index, cell, pose), legs + more, self.skipped))
        return None

    def route(self, leg: Leg) -> tuple:
        """The same for free moves that differ only slightly, or by a turn of the tool."""
        assert leg.problem
        return leg.index, self._posture(leg.problem.start), self._posture(leg.end)

    def _posture(self, pose: Array) -> bytes:
        return np.rint(self.cell.bare.points(pose) / SAME_PLACE).astype(int).tobytes()

    def name(self, index: int) -> str:
        return f"Move {index + 1} of {len(self.steps)} ({self.steps[index].label})"

    def _note(self, index: int, error: Exception) -> None:
        if isinstance(error, PlanningError) and (not self.failure or index > self.failure[0]):
            self.failure = index, error

    def _options(self, index: int, cell: Cell, pose: Array) -> Iterator[list[Leg]]:
        step = self.steps[index]
        if isinstance(step, Follow):
            from brachis.planning.tool.follow import follow

            motion = follow(self._problem(cell, pose), step.path, self.run).trajectory
            yield [Leg(index, step, cell, motion.positions[-1], curve=motion.curve)]
            return
        if not isinstance(step, Travel):
            yield [Leg(index, step, self._handled(step, cell, pose), pose)]
            return
        problem = self._problem(cell, pose)._replace(
            constraints=[*self.problem.constraints, *step.constraints],
            speed=self.problem.speed if step.speed is None else step.speed,
        )
        if isinstance(step, Move):
            yield from self._arrivals(index, step, cell, problem)
            return
        assert isinstance(step, Straight)
        first = cell.frame_of(step.link, pose)
        last = first.copy() if step.by is None else shifted(first, step.by)
        if step.to is not None:
            last[:3, 3] = step.to
        if step.quaternion_xyzw is not None:
            turn = direction(step.quaternion_xyzw, "quaternion_xyzw", 4)
            last[:3, :3] = Shape(quaternion_xyzw=turn).frame[:3, :3]
        line = Line(problem, self.run, step.link, first, last)
        line.trace(pose)
        line.verified((not self._is_move(index - 1, ending=True), not self._is_move(index + 1)))
        yield [Leg(index, step, cell, line.path.points[-1], problem, line)]

    def _arrivals(
        self, index: int, step: Move, cell: Cell, problem: Problem
    ) -> Iterator[list[Leg]]:
        goals, targets = read_goal(cell.robot, named_goal(cell.robot, step.goal, problem.start))
        link = step.link or next(
            (getattr(one, "link", None) for each in targets for one in each), None
        )
        if step.approach is not None and link is None:
            raise InputError("Its goal names no link, so say which approaches, with link=.")
        task = task_for(problem._replace(goals=goals, targets=targets), self.run)
        seconds = np.abs(task.ends[1:] - problem.start) / task.limits.rates[0]
        for end in task.ends[1:][np.argsort(seconds.max(axis=1) + 0.1 * seconds.sum(axis=1))]:
            legs = []
            if step.approach is not None:
                last = cell.frame_of(str(link), end)
                line = Line(problem, self.run, str(link), shifted(last, step.approach, -1), last)
                try:
                    line.trace(end, backward=True)
                    line.verified((False, not self._is_move(index + 1)))
                except PlanningError as error:
                    self._note(index, error)
                    continue
                legs, end = [Leg(index, step, cell, end, problem, line)], line.path.points[0]
            free = Leg(index, step, cell, end, task.problem._replace(goals=[end], targets=[]))
            if (self.banned and self.route(free) in self.banned) or (
                self.picky and _swings(task, end)
            ):
                self.skipped += 1
            else:
                yield [free, *legs]

    def _handled(self, step: Step, cell: Cell, pose: Array) -> Cell:
        """The cell after a step that stands still, which must leave nothing in collision."""
        if isinstance(step, Grasp):
            shape = cell.obstacle(step.name)
            grip = np.linalg.solve(cell.frame_of(step.link, pose), shape.frame)
            cell = cell.grasping(shape, step.link, grip, tuple(step.touching), step.mass)
        elif isinstance(step, Release):
            held = cell.in_hand(step.name)
            cell = cell.releasing(step.name, cell.frame_of(held.link, pose) @ held.grip)
        task_for(self._problem(cell, pose)._replace(constraints=[]), self.run)
        return cell

    def _problem(self, cell: Cell, pose: Array) -> Problem:
        return self.problem._replace(body=cell.robot, scene=cell.scene, start=pose, goals=[pose])

    def _is_move(self, index: int, ending: bool = False) -> bool:
        """Whether a step begins, or else ends, with a free move."""
        step = self.steps[index] if 0 <= index < len(self.steps) else None
        return isinstance(step, Move) and not (ending and step.approach is not None)


def _swings(task: Task, end: Array) -> bool:
    """Whether the straight way to `end` takes the links far round, or turns a constraint over."""
    start = task.problem.start
    if np.abs(end - start).max() < NEARBY:
        return False
    middle = (start + end) / 2
    if (
        task.manifold
        and task.manifold.violations(middle[None], np.array([0.5]))[0][0] > TURNED_OVER
    ):
        return True
    first, halfway, last = task.problem.body.points(np.array([start, middle, end]))[:, -1]
    # Half a turn about the base strays from its chord by half of that.
    return bool(
        np.linalg.norm(halfway - (first + last) / 2)
        > np.linalg.norm(last - first) / 2 + 2 * SAME_PLACE
    )
