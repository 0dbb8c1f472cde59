"""A problem, made ready for the solvers: its ends, its reference and its terms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from brachis.arrays import Array
from brachis.collision.checker import CollisionChecker
from brachis.collision.scene import Scene
from brachis.errors import InputError, PlanningError
from brachis.learning.motion_model import Inbetween
from brachis.planning.ends import Poses
from brachis.planning.knots import Layout, pieces_for, required_knots
from brachis.planning.problem import Problem, Run
from brachis.planning.reference import Reference, conditioned_on, line, smoothness, straight, taut
from brachis.planning.shapes import DEARER, guessed_shapes, learned_shape, timed_like
from brachis.solvers.sqp import Schedule
from brachis.spline import Path
from brachis.terms.collision import Collision
from brachis.terms.constraint import Constraint
from brachis.terms.equations import (
    Condition,
    conditions_of,
    end_conditions,
    key_poses,
    stops_at_limits,
)
from brachis.terms.function import Function
from brachis.terms.limits import Ranges, RateLimits, most_outside
from brachis.terms.linear import Via
from brachis.terms.links import LinkConstraint
from brachis.terms.manifold import ConstraintSet
from brachis.terms.poses import Accuracy, PoseConstraints
from brachis.terms.quaternions import UnitQuaternion
from brachis.terms.term import NOWHERE, Term

PLAIN_PIECES = 16  # their control points fill one batch of lanes
CONSTRAINED_PIECES = range(32, 67)  # enough to follow a manifold; more only slow the SQP
KINEMATIC = Schedule(reach=0.6, gain=0.05, patience=6, iterations=60)
# Half of the promised 1e-3, which leaves room for what lies between probes.
PROJECTED = Accuracy(sites=0.25, sigma=1e-5, probes=3, tolerance=5e-4, exact_at_poses=True)
NONLINEAR = LinkConstraint, Function
EMPTY_SCENE, ENDS = Scene(), np.array([0.0, 1.0])


class Task:
    """Raises a `PlanningError` if an end or a key is at fault. It is not changed once made.

    Attributes:
        ends: (1 + G, D), the start, then the goals that are fit to plan to, nearest first.
        conditions, dense: The user's linear constraints.
        constrained: Whether the manifold holds more than via coordinates.
        anchors: The moments of the ends and of the keys.
        levers: (D,), metres for a unit of each coordinate.
    """

    schedule, accuracy, checks, is_local = KINEMATIC, PROJECTED, 4, False
    least_steps = 2

    def __init__(self, problem: Problem, run: Run, held: Sequence[Constraint] = ()) -> None:
        self.problem, self.run, body = problem, run, problem.body
        self.conditions, self.dense = conditions_of(problem.constraints, body.names, run.deadline)
        last = self._align_keys()
        nonlinear = [*held, *(c for c in problem.constraints if isinstance(c, NONLINEAR))]
        self.constrained = bool(nonlinear)
        if (
            nonlinear or problem.scene is not None or body.is_solid
        ):  # for poses that a tree can reach
            nonlinear += [
                c for c in problem.constraints if isinstance(c, Via) and c.coordinates is not None
            ]
        manifold = (
            ConstraintSet(nonlinear, body, problem.start, None, run.deadline) if nonlinear else None
        )
        self.poses = Poses(problem, body.ranges, None, manifold)
        self.ends = self._checked_ends(last)
        self.anchors = (
            np.union1d(ENDS, list(key_poses(self.conditions))) if self.conditions else ENDS
        )
        self.manifold, self.checker = manifold, self.poses.checker
        # Without a body in a scene, a step's size is judged by the root of the coordinates' count.
        size = len(body.names)
        self.levers = self.checker.levers if self.checker else np.full(size, 0.3 / np.sqrt(size))

    def reference(
        self, goal: Array, shape: Path | None = None, learned: Inbetween | None = None
    ) -> Reference:
        """Toward `goal`: about `shape`, or else the model's motion, a guess or a line."""
        problem, model = self.problem, self.problem.model
        conditions = self.all_conditions(goal)
        shapes = [] if shape is None else [shape]
        if not shapes and model:
            shape, conditions, learned = learned_shape(
                problem, model, conditions, self.run.deadline
            )
            shapes = list(timed_like(shape, conditions, model))
        elif not shapes and problem.guess is not None and not problem.body.rests:
            shapes = [next(self.guesses(goal))]
        layout = self.layout(conditions, shapes[0] if shapes else None, learned)
        if not shapes and not (self.conditions or self.dense or len(layout.required)):
            return straight(conditions, layout, problem.duration or 1.0)
        found = [
            taut(
                conditioned_on(each, conditions, self.dense, layout, learned),
                each,
                self.run.deadline,
            )
            for each in shapes or [line(problem.start, goal, problem.duration or 1.0)]
        ]
        if model and len(found) > 1:
            bent, retimed = (
                model.step_costs(r.mean.at(r.mean.basis.moments(4))[None]).sum() for r in found
            )
            return found[int(bent > DEARER * retimed)]
        return found[0]

    def guesses(self, goal: Array, duration: float | None = None) -> Iterator[Path]:
        """The user's guess, in the ways that a spline can follow it."""
        problem = self.problem
        if problem.guess is not None:
            ends, seconds = np.array([problem.start, goal]), duration or problem.duration or 1.0
            smooth, *_ = shapes = list(guessed_shapes(problem.guess, ends, seconds))
            yield next(timed_like(smooth, self.all_conditions(goal), None))
            yield from shapes[1:]

    def all_conditions(self, goal: Array) -> list[Condition]:
        """The start's, the goal's, then the rest."""
        problem, given = self.problem, self.conditions
        conditions = end_conditions(problem.start, goal, problem.body.rests, given)
        return (
            conditions + given + stops_at_limits(given, *self.poses.ranges) if given else conditions
        )

    def layout(
        self, conditions: list[Condition], shape: Path | None, learned: Inbetween | None
    ) -> Layout:
        problem, manifold, pieces, required = self.problem, self.manifold, PLAIN_PIECES, NOWHERE
        if learned:
            pieces = len(learned.positions) - 1
        elif self.dense:
            pieces = pieces_for(self.dense[0].matrix.shape[1], PLAIN_PIECES)
        elif manifold and manifold.manifold.lasting:
            pieces = pieces_for(problem.steps, CONSTRAINED_PIECES[0])
            pieces = pieces if pieces in CONSTRAINED_PIECES else 3 * PLAIN_PIECES
        if self.conditions or (manifold and manifold.named):
            required = required_knots(conditions, manifold.named if manifold else (), pieces)
        if shape and not learned:
            required = np.concatenate([required, shape.basis.knots])
        mobility = None if problem.body.mobility is None else problem.body.mobility.tobytes()
        return Layout(pieces, required, smoothness(len(problem.start), mobility, bool(learned)))

    def terms(self) -> list[Term]:
        """All that must hold beside the equations and the timing, fresh, with collisions last."""
        problem, body, deadline = self.problem, self.problem.body, self.run.deadline
        terms: list[Term] = []
        if self.manifold and self.constrained:
            terms.append(PoseConstraints(self.manifold, self.anchors, self.accuracy, deadline))
        if body.is_solid:
            terms.append(Ranges(body.names, *self.poses.ranges, self.anchors))
        terms += map(UnitQuaternion, body.unit_quaternions)
        terms += filter(None, (c.term(body, problem.duration) for c in problem.constraints))
        return terms + self.collisions()

    def collisions(self) -> list[Term]:
        return (
            [Collision([self.checker], self.anchors, self.run.deadline, 1)] if self.checker else []
        )

    def rate_limits(self) -> list[RateLimits]:
        body = self.problem.body
        return [RateLimits(body.names, k, limits) for k, limits in enumerate(body.rate_limits, 1)]

    def local_starts(self, reference: Reference) -> Iterator[tuple[Reference, Path, str]]:
        """Where the SQP is to start, if `is_local` says that no search can serve."""
        raise NotImplementedError

    def failure(self, reference: Reference) -> PlanningError:
        """Why none of those starts led to a plan."""
        raise NotImplementedError

    def goals(self) -> list[Array] | Array:
        problem = self.problem
        if problem.goals:
            return problem.goals
        poses = self.poses._replace(checker=self._checker(problem.start[None]))
        return poses.reaching(problem.targets, self.run)

    def scene_at_keys(self) -> Scene | None:
        return self.problem.scene

    def _align_keys(self) -> Array:
        """Put each key in the angles that are nearest the one before, and return the last."""
        body, before = self.problem.body, self.problem.start
        for index in sorted(range(len(self.conditions)), key=lambda at: self.conditions[at].first):
            if (key := self.conditions[index]).is_key:
                self.run.deadline.check()
                before = body.equivalents(body.pose(key.values, key.label)[None], before[None])[0]
                self.conditions[index] = key._replace(values=before)
        return before

    def _checked_ends(self, last: Array) -> Array:
        body, start = self.problem.body, self.problem.start
        goals = self.goals()
        ends = np.array([start, *goals])
        ends[1:] = body.equivalents(ends[1:], last[None])
        lower, upper = body.ranges
        self.poses = Poses(self.problem, body.ranges, self._checker(ends), self.poses.manifold)
        faults = self.poses.faults(ends, [0.0] + [1.0] * len(goals))
        if faults[0] or all(faults[1:]):
            raise faults[0] or faults[1]  # type: ignore[misc]
        if len(ends) > 2:
            ends = ends[[fault is None for fault in faults]]
            ends = ends[np.argsort(np.linalg.norm(ends - start, axis=1), kind="stable")]
        touched = ends
        if self.conditions and (
            keys := {m: pose for m, pose in key_poses(self.conditions).items() if 0 < m < 1}
        ):
            touched = np.vstack([ends, *keys.values()])
            for fault in filter(None, self.poses.faults(touched[len(ends) :], list(keys))):
                raise fault
        if most_outside(touched, lower, upper):  # but within the tolerance, so the ranges widen
            ranges = np.minimum(lower, touched.min(axis=0)), np.maximum(upper, touched.max(axis=0))
            self.poses = self.poses._replace(ranges=ranges)
        return ends

    def _checker(self, ends: Array) -> CollisionChecker | None:
        body, scene = self.problem.body, self.scene_at_keys()
        if scene is None and not body.is_solid:
            return None
        if len(body.spheres.radii):
            return CollisionChecker(body, scene or EMPTY_SCENE, ends)
        if scene is not None and scene.shapes:
            raise InputError(f"{body} has no collision geometry, so it cannot avoid a scene.")
        return None
