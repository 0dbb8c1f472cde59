"""The poses that a plan must touch: checking them, and finding those given only in task space."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.collision.checker import CollisionChecker
from brachis.collision.scene import Scene
from brachis.errors import ConstraintError, InputError, PlanningError, Reason
from brachis.planning.problem import Problem, Run
from brachis.spline import Path
from brachis.terms.constraint import Constraint
from brachis.terms.equations import Condition
from brachis.terms.limits import most_outside
from brachis.terms.manifold import ConstraintSet
from brachis.terms.term import Violation
from brachis.trajectory import Trajectory

LIMIT_TOLERANCE = 1e-5
END_TOLERANCE = 1e-4  # by which a pose that the user gives may miss a constraint
SEEDS, SEED_ROUNDS, GOALS_KEPT = 16, 64, 8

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
        return [
            self._fault(poses[index], moment, colliding[index])
            if suspect or colliding[index]
            else None
            for index, moment in enumerate(moments)
        ]

    def reaching(
        self, held: list[Constraint], near: Array, run: Run, *before: tuple[Array, Array]
    ) -> Array:
        """Inverse kinematics: poses (G, D) that meet the targets, and what is `held` at the end.

        Any narrower ranges are tried `before` its own. If none is free, one that collides comes.
        """
        problem, own = self.problem, self._near_to(near[None])
        final = [*at_the_end(problem.targets), *(c for c in held if c.span[1] == 1)]
        for ranges in (*before, self.ranges):
            manifold = ConstraintSet(final, problem.body, problem.start, ranges, run.deadline)
            rounds = SEED_ROUNDS if ranges is self.ranges else SEED_ROUNDS // 16
            poses, free = own._replace(ranges=ranges, manifold=manifold).near(
                near, 1.0, run, rounds
            )
            if free.any():
                return poses[free][:GOALS_KEPT]
        if len(poses):
            return poses[:1]
        target = problem.targets[0]
        what = f"No pose inside the limits was found that reaches {target.label}"
        found = Violation(what, 1.0, link=getattr(target, "link", None), constraint=target.label)
        raise found.error(f"{what}.", Reason.UNREACHABLE)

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
            may_rest = moment == 1 and self.problem.body.has_real_shapes
            if self.checker and may_rest and not free.any():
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

    def _near_to(self, poses: Array) -> Poses:
        body, scene = self.problem.body, self.scene
        if scene is None and not body.is_solid:
            return self
        if len(body.spheres.radii):
            checker = CollisionChecker(body, scene or EMPTY_SCENE, poses)
            return Poses(self.problem, scene, self.ranges, checker, self.manifold, self.tolerance)
        if scene is not None and scene.shapes:
            raise InputError(f"{body} has no collision geometry, so it cannot avoid a scene.")
        return self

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


def at_the_end(targets: list[Constraint]) -> list[Constraint]:
    return [replace(target, at=1.0, during=None, name=target.label) for target in targets]
