"""The poses that a plan must touch: checking them, and finding those given only in task space."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.collision.checker import CollisionChecker
from brachis.errors import ConstraintError, PlanningError, Reason
from brachis.planning.problem import Problem, Run
from brachis.spline import Path
from brachis.terms.constraint import Constraint
from brachis.terms.limits import most_outside
from brachis.terms.manifold import ConstraintSet
from brachis.terms.term import Violation
from brachis.trajectory import Trajectory

LIMIT_TOLERANCE = 1e-5
END_TOLERANCE = 1e-4  # by which a pose that the user gives may miss a constraint
SEEDS, SEED_ROUNDS, GOALS_KEPT = 16, 64, 8

REASONS = {
    0: (Reason.START_OUTSIDE_LIMITS, Reason.START_IN_COLLISION, Reason.START_BREAKS_CONSTRAINT),
    1: (Reason.GOAL_OUTSIDE_LIMITS, Reason.GOAL_IN_COLLISION, Reason.GOAL_BREAKS_CONSTRAINT),
}


class Poses(NamedTuple):
    """What makes one pose valid at a moment."""

    problem: Problem
    ranges: tuple[Array, Array]
    checker: CollisionChecker | None
    manifold: ConstraintSet | None

    def faults(self, poses: Array, moments: list[float]) -> list[PlanningError | None]:
        """For each of `poses` (N, D), the error that it is cause for."""
        checker = self.checker
        colliding = checker.unfit_ends(poses).tolist() if checker else [False] * len(poses)
        suspect = bool(self.manifold) or most_outside(poses, *self.ranges) > LIMIT_TOLERANCE
        return [
            self._fault(poses[index], moment, colliding[index])
            if suspect or colliding[index]
            else None
            for index, moment in enumerate(moments)
        ]

    def reaching(self, targets: list[Constraint], run: Run) -> Array:
        """Inverse kinematics: poses (G, D) that meet `targets`, and all else that holds then."""
        problem = self.problem
        final = [*at_the_end(targets), *(c for c in problem.constraints if c.span[1] == 1)]
        manifold = ConstraintSet(final, problem.body, problem.start, self.ranges, run.deadline)
        poses, free = self._replace(manifold=manifold).near(problem.start, 1.0, run)
        if not len(poses):
            raise unreachable(targets[0])
        return poses[free][:GOALS_KEPT] if free.any() else poses[:1]

    def near(
        self, pose: Array, moment: float, run: Run, rounds: int = SEED_ROUNDS
    ) -> tuple[Array, Array]:
        """Poses (N, D) that meet a moment's constraints, nearest first, and which are free (N,).

        It stops at the first round with a free one. Seeds spread from `pose` to the whole range.
        """
        assert self.manifold
        run.state += 1
        generator, (lower, upper) = np.random.default_rng(run.state), self.sampling_box(pose[None])
        poses, free = np.empty((0, len(pose))), np.empty(0, bool)
        for round_ in range(rounds):
            shares = np.linspace(0 if round_ == 0 else 0.5, 1, SEEDS)[:, None] ** 2
            seeds = pose + shares * (generator.uniform(lower, upper, (SEEDS, len(pose))) - pose)
            arrived = []
            for seed in seeds:
                run.deadline.check()
                arrived += [seed] * bool(self.manifold.project(seed[None], moment)[0])
            poses = np.vstack([*arrived, poses[:1]])
            poses = self.problem.body.normalised(
                poses[np.linalg.norm(poses - pose, axis=1).argsort()]
            )
            free = ~self.checker.colliding(poses) if self.checker else np.ones(len(poses), bool)
            if self.checker and self.problem.body.has_real_shapes and not free.any():
                free = ~self.checker.unfit_ends(poses)  # the target may set something down
            if free.any():
                break
        return poses, free

    def sampling_box(self, poses: Array, reach: float = 1.0) -> tuple[Array, Array]:
        """The ranges; or where there are none, a box that reaches well beyond `poses` (N, D)."""
        (lower, upper), body = self.ranges, self.problem.body
        if body.bounded:
            return lower, upper
        least, most = poses.min(axis=0), poses.max(axis=0)
        beyond = np.full(len(lower), reach * max(np.pi, (most - least).max()))
        for part in body.unit_quaternions:
            beyond[part] = 0.5
        if body.mobility is not None:
            beyond *= np.sqrt(body.mobility)
        return np.where(lower > -np.inf, lower, least - beyond), np.where(
            upper < np.inf, upper, most + beyond
        )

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
        if self.manifold:
            [amount], [block] = self.manifold.violations(pose[None], np.array([moment]))
            if not amount <= END_TOLERANCE:
                label = self.manifold.owners[block].label
                found = Violation(
                    f"{label} is missed by {amount:.3g}", moment, amount, constraint=label
                )
                message = f"{subject} breaks {label} by {amount:.3g}. Move it, or add a tolerance."
                return found.error(message, reasons[2], self._attempt(pose), ConstraintError)
        return None

    def _attempt(self, pose: Array) -> Trajectory:
        return self.problem.trajectory(Path.through(np.array([self.problem.start, pose])), 1.0, 2)


def at_the_end(targets: list[Constraint]) -> list[Constraint]:
    return [replace(target, at=1.0, during=None, name=target.label) for target in targets]


def unreachable(target: Constraint) -> PlanningError:
    what = f"No pose inside the limits was found that reaches {target.label}"
    found = Violation(what, 1.0, link=getattr(target, "link", None), constraint=target.label)
    return found.error(f"{what}.", Reason.UNREACHABLE)
