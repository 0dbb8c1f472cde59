"""The poses that a plan must touch: checking them, and finding those given only in task space."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.collision.checker import CollisionChecker
from brachis.collision.scene import Scene
from brachis.errors import ConstraintError, InputError, PlanningError, Reason
from brachis.planning.failure import recorded
from brachis.planning.problem import Problem, Run
from brachis.solvers.inverse_kinematics import MOST_SEEDS, Solver, sampling_box
from brachis.spline import Path
from brachis.terms.constraint import Constraint
from brachis.terms.drive import HELD, drive_of, overload
from brachis.terms.equations import Condition
from brachis.terms.goals import at_the_end
from brachis.terms.limits import most_outside
from brachis.terms.manifold import ConstraintSet
from brachis.terms.term import Violation
from brachis.trajectory import Trajectory

LIMIT_TOLERANCE = 1e-5
END_TOLERANCE = 1e-4  # by which a pose that the user gives may miss a constraint
FEW_SEEDS, GOALS_KEPT = 48, 8

EMPTY_SCENE = Scene()
REASONS = {
    0: (Reason.START_OUTSIDE_LIMITS, Reason.START_IN_COLLISION, Reason.START_BREAKS_CONSTRAINT),
    1: (Reason.GOAL_OUTSIDE_LIMITS, Reason.GOAL_IN_COLLISION, Reason.GOAL_BREAKS_CONSTRAINT),
}


class Poses(NamedTuple):
    """What makes one pose valid at a moment."""

    problem: Problem
    scene: Scene | None
    ranges: tuple[Array, Array]
    checker: CollisionChecker | None
    manifold: ConstraintSet | None
    tolerance: float = END_TOLERANCE  # by which a pose may miss the manifold

    def checked(self, goals: Any, keys: dict[float, Array], last: Array) -> tuple[Poses, Array]:
        """These, with a checker; and the start and the valid goals (1 + G, D), nearest first.

        The goals come in the angles that are nearest `last`. A pose that lies outside the ranges,
        within the tolerance, widens them.
        """
        ends = np.array([self.problem.start, *goals])
        ends[1:] = self.problem.body.equivalents(ends[1:], last[None])
        own = self._near_to(ends)
        faults = own.faults(ends, [0.0] + [1.0] * len(goals))
        if faults[0] or all(faults[1:]):
            raise faults[0] or faults[1]  # type: ignore[misc]
        if len(ends) > 2:
            ends = ends[[fault is None for fault in faults]]
            ends[1:] = ends[1:][np.linalg.norm(ends[1:] - last, axis=1).argsort(kind="stable")]
        inner = [moment for moment in keys if 0 < moment < 1]
        touched = np.vstack([ends, *(keys[moment] for moment in inner)]) if inner else ends
        for fault in filter(None, own.faults(touched[len(ends) :], inner) if inner else ()):
            raise fault
        if most_outside(touched, *self.ranges):
            reach = np.vstack([touched, *self.ranges])
            own = own._replace(ranges=(reach.min(axis=0), reach.max(axis=0)))
        return own, ends

    def faults(self, poses: Array, moments: list[float]) -> list[PlanningError | None]:
        """For each of `poses` (N, D), the error that it is cause for."""
        checker, colliding = self.checker, [False] * len(poses)
        if checker:  # only at an end may a part rest on something
            colliding = (checker.colliding if moments[0] else checker.unfit_ends)(poses).tolist()
        suspect = bool(self.manifold) or most_outside(poses, *self.ranges) > LIMIT_TOLERANCE
        drive = drive_of(self.problem.body) if self.problem.body.rate_limits else None
        suspect |= bool(drive and drive.is_strained)
        return [
            self._fault(poses[index], moment, colliding[index])
            if suspect or colliding[index]
            else None
            for index, moment in enumerate(moments)
        ]

    def reaching(
        self, held: list[Constraint], near: Array, run: Run, *before: tuple[Array, Array]
    ) -> Array:
        """Inverse kinematics: poses (G, D) that meet a target, and what is `held` at the end.

        Any narrower ranges are tried `before` its own. If none is free, one that collides comes,
        unless the goal has poses of its own too.
        """
        problem, own = self.problem, self._near_to(near[None])
        final, colliding = [c for c in held if c.span[1] == 1], list[Array]()
        # A quick look at all the alternatives usually spares a long one at those out of reach.
        quick = [*before, *[self.ranges] * (len(problem.targets) + len(problem.goals) > 1)]
        for attempt, ranges in enumerate([*quick, self.ranges]):
            found = [np.empty((0, len(near)))]
            for targets in problem.targets:
                every = [*at_the_end(targets), *final]
                manifold = ConstraintSet(every, problem.body, problem.start, ranges, run.deadline)
                seeds = FEW_SEEDS if attempt < len(quick) else MOST_SEEDS
                poses, free = own._replace(manifold=manifold).near(near, 1.0, run, seeds)
                found, colliding = [*found, poses[free]], [*colliding, *poses[~free]]
            if len(poses := np.vstack(found)):
                return poses
        if colliding or problem.goals:
            return np.array(colliding[-1:]).reshape(-1, len(near))
        (target, *_), *others = problem.targets
        what = f"No pose inside the limits was found that reaches {target.label}"
        what += f", or any of the {len(others)} other goals" * bool(others)
        missed = Violation(what, 1.0, link=getattr(target, "link", None), constraint=target.label)
        raise recorded(missed.error(f"{what}.", Reason.UNREACHABLE), problem)

    def near(
        self, pose: Array, moment: float, run: Run, seeds: int = MOST_SEEDS
    ) -> tuple[Array, Array]:
        """Poses (N, D) that meet a moment's constraints, nearest first, and which are free (N,).

        Either all are free, or there is at most one.
        """
        assert self.manifold
        run.state += 1
        solver = Solver(self.problem.body, self.manifold, self.checker, float(moment))
        found = solver.solve(np.array([pose]), GOALS_KEPT, run.state, run.deadline, seeds)
        if found.counts[0] or not found.colliding:
            return found.of(0), np.ones(found.counts[0], bool)
        return found.colliding[0][None], np.zeros(1, bool)

    def sampling_box(self, poses: Array, reach: float = 1.0) -> tuple[Array, Array]:
        return sampling_box(self.problem.body, self.ranges, poses, reach)

    def _near_to(self, poses: Array) -> Poses:
        checker = checker_for(self.problem.body, self.scene, poses)
        return Poses(self.problem, self.scene, self.ranges, checker, self.manifold, self.tolerance)

    def _fault(self, pose: Array, moment: float, colliding: bool) -> PlanningError | None:
        reasons = REASONS.get(moment, (Reason.CONSTRAINTS_CONFLICT,) * 3)  # type: ignore[call-overload]
        subject = {0.0: "The start", 1.0: "The goal"}.get(moment, f"The via pose at {moment:g}")
        body, (lower, upper) = self.problem.body, self.ranges
        beyond = np.maximum(lower - pose, pose - upper)
        if beyond[at := int(beyond.argmax())] > LIMIT_TOLERANCE:
            span = f"from {lower[at]:g} to {upper[at]:g}"
            what = f"{body.names[at]} is at {pose[at]:g}, and may go {span}"
            found = Violation(what, moment, beyond[at], joint=body.names[at])
            return found.error(
                f"{subject} is outside the limits: {what}.", reasons[0], self._attempt(pose)
            )
        if colliding and self.checker and (contact := self.checker.contact(pose)):
            (link, obstacle, clearance), scene = contact, self.checker.scene
            what = f"{link} overlaps {obstacle} by {-1e3 * clearance:.2f} mm"
            message = f"{subject} is in collision: {what}"
            message += ", counting the margin." if scene.margin and obstacle in scene.names else "."
            if obstacle not in scene.names:
                message += (
                    " If they may touch, disable the pair in an SRDF or allow it in the scene."
                )
            return Violation(what, moment, -clearance, link, obstacle).error(
                message, reasons[1], self._attempt(pose)
            )
        drive = drive_of(body)
        shares = drive.shares(pose[None])[:, 0] if drive and drive.is_strained else None
        if (
            drive
            and shares is not None
            and (heavy := overload(drive, shares, np.array([moment]), HELD))
        ):
            message = f"{subject} cannot be held against gravity: {heavy.message}."
            return heavy.error(message, reasons[0], self._attempt(pose))
        if self.manifold:
            [amount], [block] = self.manifold.violations(pose[None], np.array([moment]))
            if not amount <= self.tolerance:
                label = self.manifold.owners[block].label
                found = Violation(
                    f"{label} is missed by {amount:.3g}", moment, amount, constraint=label
                )
                message = f"{subject} breaks {label} by {amount:.3g}. Move it, or add a tolerance."
                return found.error(message, reasons[2], self._attempt(pose), ConstraintError)
        return None

    def _attempt(self, pose: Array) -> Trajectory:
        return self.problem.trajectory(Path.through(np.array([self.problem.start, pose])), 1.0, 2)


def aligned(
    problem: Problem, conditions: list[Condition], run: Run
) -> tuple[list[Condition], Array]:
    """`conditions` with each key in the angles nearest the last, and the pose before the goal."""
    body, before, found = problem.body, problem.start, conditions.copy()
    for index in sorted(range(len(found)), key=lambda at: found[at].first):
        if (key := found[index]).is_key:
            run.deadline.check()
            before = body.equivalents(body.pose(key.values, key.label)[None], before[None])[0]
            found[index] = key._replace(values=before)
    return found, before if problem.guess is None or conditions else problem.guess.positions[-1]


def checker_for(body: Body, scene: Scene | None, poses: Array) -> CollisionChecker | None:
    """For `body` near `poses` (N, D); or None if there is nothing that could collide."""
    if scene is None and not body.is_solid:
        return None
    if len(body.spheres.radii):
        return CollisionChecker(body, scene or EMPTY_SCENE, poses)
    if scene is not None and scene.shapes:
        raise InputError(f"{body} has no collision geometry, so it cannot avoid a scene.")
    return None
