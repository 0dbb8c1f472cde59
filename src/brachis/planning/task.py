"""A problem, made ready for the solvers: its ends, its reference and its terms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from brachis.arrays import Array
from brachis.collision.scene import Scene
from brachis.errors import PlanningError
from brachis.learning.motion_model import Inbetween
from brachis.planning.ends import Poses, aligned
from brachis.planning.knots import Layout, pieces_for, required_knots
from brachis.planning.problem import Problem, Run
from brachis.planning.reference import (
    RAMP,
    Reference,
    conditioned_on,
    line,
    smoothness,
    straight,
    taut,
)
from brachis.planning.shapes import guessed_shapes, learned_shape
from brachis.planning.warping import warped
from brachis.solvers.trust_region import Schedule
from brachis.spline import Path, even_basis, even_moments
from brachis.terms import equations
from brachis.terms.collision import Collision
from brachis.terms.constraint import Constraint
from brachis.terms.efforts import Efforts
from brachis.terms.function import Function
from brachis.terms.limits import Ranges, RateLimits
from brachis.terms.linear import Via
from brachis.terms.links import LinkConstraint
from brachis.terms.manifold import ConstraintSet
from brachis.terms.motion_limits import NO_LIMITS, limits_of
from brachis.terms.poses import Accuracy, PoseConstraints
from brachis.terms.quaternions import UnitQuaternion
from brachis.terms.term import NOWHERE, Term

PLAIN_PIECES = 16  # their control points fill one batch of lanes
CONSTRAINED_PIECES = range(32, 67)  # enough to follow a manifold; more only slow the SQP
KINEMATIC = Schedule(reach=0.6, gain=0.05, patience=6, iterations=60)
# Half of the promised 1e-3, which leaves room for what lies between probes.
PROJECTED = Accuracy(sites=0.25, sigma=1e-5, probes=3, tolerance=5e-4, exact_at_poses=True)
DEARER = 1.2  # bending a geodesic must cost this many times more, for its timing to give instead
FINER = 16
WARPED_PIECES = 4  # for each of a geodesic's own: warped, it hurries past corners it must not cut
NONLINEAR, ENDS = (LinkConstraint, Function), np.array([0.0, 1.0])


class Task:
    """Raises a `PlanningError` if an end or a key is at fault. It is not changed once made.

    Attributes:
        conditions, dense: The user's linear constraints.
        manifold: The others, with the vias of some coordinates, which a tree must know of.
        constrained: Whether it holds more than those vias; and if so, `tangent` is its tables.
        ends: (1 + G, D), the start, then the goals that are fit to plan to, nearest first.
        anchors: The moments of the ends and of the keys.
        levers: (D,), metres for a unit of each coordinate.
        is_local: No search can serve, so the SQP works alone from `local_starts`.
        tries_its_mean: Each of those may be valid as it is.
        relaxes: It is worth solving first without the constraints that may not bind.
    """

    schedule, accuracy, checks, is_local, least_steps = KINEMATIC, PROJECTED, 4, False, 2
    ramp, tries_its_mean, relaxes = RAMP, False, True

    def __init__(self, problem: Problem, run: Run, held: Sequence[Constraint] = ()) -> None:
        self.problem, self.run, body, given = problem, run, problem.body, problem.constraints
        given = problem.lead_in or given
        self.origin = "given" if problem.guess is not None else "model" if problem.model else "line"
        conditions, self.dense = equations.conditions_of(given, body.names, run.deadline)
        self.conditions, last = aligned(problem, conditions, run)
        nonlinear = [*held, *(c for c in given if isinstance(c, NONLINEAR))]
        self.constrained, self.manifold = bool(nonlinear), None
        if nonlinear or problem.scene is not None or body.is_solid:
            nonlinear += [c for c in given if isinstance(c, Via) and c.coordinates is not None]
        if nonlinear:
            self.manifold = ConstraintSet(nonlinear, body, problem.start, None, run.deadline)
        self.tangent = self.manifold.manifold if self.manifold and self.constrained else None
        poses = Poses(problem, self.scene_at_keys(), body.ranges, None, self.manifold)
        if not self.accuracy.exact_at_poses:  # so that any pose of a plan can be another's key
            poses = poses._replace(tolerance=self.accuracy.tolerance)
        keys = equations.key_poses(self.conditions) if self.conditions else {}
        goals = [*problem.goals, *self.goals(poses, last)] if problem.targets else problem.goals
        self.poses, self.ends = poses.checked(goals, keys, last)
        self.anchors = np.union1d(ENDS, list(keys)) if keys else ENDS
        self.checker = self.poses.checker
        self.limits = limits_of(body, problem.speed) if body.rate_limits else NO_LIMITS
        self.levers = self.checker.levers if self.checker else plain_levers(len(body.names))

    def reference(
        self, goal: Array, shape: Path | None = None, learned: Inbetween | None = None
    ) -> Reference:
        """Toward `goal`: about `shape`, or else the model's motion, a guess or a line."""
        problem, model, deadline = self.problem, self.problem.model, self.run.deadline
        conditions, seconds, other = self.all_conditions(goal), problem.duration or 1.0, None
        if not shape and model:
            shape, conditions, learned = learned_shape(problem, model, conditions, deadline)
            if model.is_geodesic and len(conditions) > 2:
                shape = shape.on(even_basis(WARPED_PIECES * len(shape.basis.pieces)))
            if model.is_geodesic and not all(c.order or c.is_key for c in conditions):
                other = warped(shape, conditions, passing=True)
            shape = warped(shape, conditions)
        elif not shape and problem.guess is not None and not problem.body.rests:
            shape = next(guessed_shapes(problem.guess, conditions, seconds))
        layout = self.layout(conditions, shape, learned)
        if not (shape or self.conditions or self.dense or len(layout.required)):
            return straight(conditions, layout, seconds)

        def about(mean: Path) -> Reference:
            return taut(
                conditioned_on(mean, conditions, self.dense, layout, learned), mean, deadline
            )

        found = about(shape or line(problem.start, goal, seconds))
        if model and other:
            moments, retimed = found.mean.basis.moments(4), about(other)
            costs = model.step_costs([found.mean.at(moments), retimed.mean.at(moments)]).sum(axis=1)
            return retimed if costs[0] > DEARER * costs[1] else found
        return found

    def guesses(self, reference: Reference) -> Iterator[Path]:
        """The user's guess, if there is one, in the ways that a spline can follow it."""
        mean, conditions = reference.mean, reference.equations.conditions
        if self.problem.guess is not None:
            yield from guessed_shapes(self.problem.guess, conditions, mean.duration)

    def all_conditions(self, goal: Array) -> list[equations.Condition]:
        """The start's, the goal's, then the rest."""
        problem, given = self.problem, self.conditions
        stops = equations.stops_at_limits(given, *self.poses.ranges) if given else []
        return (
            equations.end_conditions(problem.start, goal, problem.body.rests, given) + given + stops
        )

    def layout(
        self, conditions: list[equations.Condition], shape: Path | None, learned: Inbetween | None
    ) -> Layout:
        problem, manifold, pieces, required = self.problem, self.manifold, PLAIN_PIECES, NOWHERE
        if learned:
            pieces = len(learned.positions) - 1
            if problem.model and problem.model.is_geodesic and len(conditions) > 2:
                pieces *= WARPED_PIECES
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
        stiffness = smoothness(len(problem.start), mobility, bool(learned), self.ramp)
        eased = problem.body.rests and bool(self.dense or (manifold and manifold.manifold.lasting))
        return Layout(pieces, required, stiffness, eased=eased)

    def terms(self, collisions: bool = True) -> list[Term]:
        """All that must hold beside the equations and the rate limits, fresh."""
        problem, body, deadline = self.problem, self.problem.body, self.run.deadline
        terms: list[Term | None] = []
        if self.manifold and self.constrained:
            terms.append(PoseConstraints(self.manifold, self.anchors, self.accuracy, deadline))
        if body.is_solid:
            terms.append(Ranges(body.names, *self.poses.ranges, self.anchors))
        if (drive := self.limits.drive) and drive.is_strained:
            terms.append(Efforts(drive, still=True))
        terms += map(UnitQuaternion, body.unit_quaternions)
        terms += [constraint.term(body, problem.duration) for constraint in problem.constraints]
        return [term for term in (*terms, self.collision() if collisions else None) if term]

    def collision(self) -> Collision | None:
        checker = self.checker
        return Collision([checker], self.anchors, self.run.deadline, 1) if checker else None

    def rate_limits(self) -> list[RateLimits]:
        names, rates = self.limits[:2]
        return [
            RateLimits(names, k, most)
            for k, most in enumerate(rates, 1)
            if min(most.tolist()) < np.inf
        ]

    def timing_terms(self) -> list[Term]:
        """What must hold of a path whose duration is settled."""
        return [*self.rate_limits(), *map(Efforts, filter(None, [self.limits.drive]))]

    def least_duration(self, path: Path) -> float:
        """The fewest seconds in which `path`, at an even pace, keeps to the rates and efforts."""
        body, least = self.problem.body, 0.0
        if body.unit_quaternions:  # what runs is the spline with its quaternions normalised
            fine = body.normalised(path.at(even_moments(FINER * len(path.basis.pieces) + 1)))
            least = 1.01 * self.limits.least_duration(Path.through(fine))
        return max(least, self.limits.least_duration(path))

    def goals(self, poses: Poses, last: Array) -> Array:
        """(G, D), for a goal in task space: near `last`, the pose that comes before it."""
        return poses.reaching([*self.problem.constraints], last, self.run)

    def scene_at_keys(self) -> Scene | None:
        return self.problem.scene

    def local_starts(self, reference: Reference) -> Iterator[tuple[Reference, Path, str]]:
        """Where the SQP is to start, with each path's origin."""
        raise NotImplementedError

    def failure(self, reference: Reference) -> PlanningError:
        """Why none of those starts led to a plan."""
        raise NotImplementedError


def plain_levers(size: int) -> Array:
    """Without a body in a scene, a step's size is judged by the root of the coordinates' count."""
    return np.full(size, 0.3 / np.sqrt(size))
