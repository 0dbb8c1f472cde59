"""A problem with contacts: what differs in its knots, its prior, its mean and its terms."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.collision.checker import CollisionChecker
from brachis.collision.scene import Scene
from brachis.easing import smootherstep
from brachis.errors import InputError, PlanningError, Reason
from brachis.learning.motion_model import Inbetween
from brachis.planning.ends import Poses
from brachis.planning.knots import Layout
from brachis.planning.legged.posture import BASE, carried_along, floating_robot, standing_over
from brachis.planning.legged.prior import knots_for, leading_to, stiffness_for
from brachis.planning.optimiser import optimise
from brachis.planning.problem import Problem, Run
from brachis.planning.reference import Reference, conditioned_on, taut
from brachis.planning.shapes import guessed_shapes, learned_shape
from brachis.planning.task import Task
from brachis.solvers.trust_region import Schedule
from brachis.spline import Basis, Path
from brachis.terms.collision import Collision
from brachis.terms.goals import at_the_end
from brachis.terms.legged.balance import Balancing
from brachis.terms.legged.constraints import Balance, Contact
from brachis.terms.legged.ground import Ground, allowing
from brachis.terms.legged.stances import held_in_place, limbs_of
from brachis.terms.legged.swings import swinging
from brachis.terms.limits import RateLimits
from brachis.terms.links import LinkConstraint
from brachis.terms.poses import Accuracy
from brachis.terms.term import Term

LONGEST = 300.0  # seconds
LEAST_RATE = 200  # poses a second, so that a servo may go straight from each to the next
UNDERFOOT = 0.7  # the least upward part of a normal, for its limb to carry the base along
YIELDING = 0.03  # a weight at which a term gives way to all the others
DYNAMIC = Schedule(8, 26, stride=0.4, still=0.05, softness=(30, 10, 3), contraction=0.7)
# Projecting poses one by one would upset the balance, so the SQP alone holds the constraints.
HELD = Accuracy(sites=2, sigma=3e-4, probes=8, tolerance=3e-4, exact_at_poses=False)
SUMMARIES = (
    "The robot cannot reach its contacts and keep to its constraints",
    "No way past was found with these contacts",
    "The joints are too slow for this timing",
    "No balanced motion was found with these contacts and this timing",
)


class LeggedTask(Task):
    """No random path is balanced, so the SQP works alone. With targets, the last pose is free."""

    schedule, accuracy, checks, is_local = DYNAMIC, HELD, DYNAMIC.iterations, True

    def __init__(self, problem: Problem, run: Run) -> None:
        self.robot, self.duration = _checked(problem)
        self.least_steps = round(LEAST_RATE * self.duration) + 1
        contacts = [c for c in problem.constraints if isinstance(c, Contact)]
        ends = np.array([problem.start, *(problem.goals or [problem.start])])
        self.limbs = limbs_of(self.robot, contacts, ends[:2], run.deadline)
        self.ground = Ground(problem.scene or Scene(), self.limbs, run.deadline)
        self._held = [*held_in_place(self.limbs), *at_the_end([*chain(*problem.targets)])]
        super().__init__(problem, run, self._held)
        self.ground.check_support()
        self.levers = np.zeros(len(problem.start))
        if problem.targets:
            self.anchors = np.append(self.anchors[:-1], self.anchors[-2])
        self._knots = knots_for(self.limbs, self.duration)
        self._swings = [swinging(self.robot, limb, self.ground, self.ends) for limb in self.limbs]
        self._switches, excused = self.ground.phases()
        checkers = {
            pairs: CollisionChecker(self.robot, allowing(self.ground.scene, pairs), self.ends)
            for pairs in set(excused)
        }
        for checker in checkers.values():
            checker.unfit_ends(self.ends)  # so that each knows what rests there
        self._checkers = [checkers[pairs] for pairs in excused]

    def reference(
        self, goal: Array, shape: Path | None = None, learned: Inbetween | None = None
    ) -> Reference:
        problem, model, carried = self.problem, self.problem.model, self._carried(goal)
        conditions = self.all_conditions(carried.points[-1, : carried.size])
        if shape is None and problem.guess is not None:
            shape = next(guessed_shapes(problem.guess, conditions, self.duration))
        elif shape is None and model:
            shape, _, learned = learned_shape(problem, model, conditions, self.run.deadline)
        conditions = [c for at, c in enumerate(conditions) if at != 1 or not problem.targets]
        named = [m for c in problem.constraints for m in c.span]
        moved = [c.link for c in self._held if isinstance(c, LinkConstraint)]
        stiffness = stiffness_for(self.robot, moved, len(self.limbs), self._knots, self.duration)
        layout = Layout(1, np.union1d(self._knots, named), stiffness)
        mean = carried if shape is None else self._with_forces(shape)
        reference = conditioned_on(mean, conditions, self.dense, layout, learned)
        return taut(reference, reference.mean, self.run.deadline)

    def terms(self, collisions: bool = True) -> list[Term]:
        return list(chain(*self._tiers()[:: 1 if collisions else len(SUMMARIES)]))

    def collision(self) -> Collision:
        return Collision(self._checkers, self.anchors, self.run.deadline, 2, self._switches)

    def rate_limits(self) -> list[RateLimits]:
        """The joints' own. Where no acceleration is stated, the efforts are what limits it."""
        robot, joints = self.robot, np.arange(len(self.robot.names)) >= BASE
        stated = joints, *(joints & robot.stated(kind) for kind in ("acceleration", "jerk"))
        pairs = enumerate(zip(self.limits.rates, stated, strict=True), 1)
        return [
            RateLimits(robot.names, k, np.where(on, limits, np.inf))
            for k, (limits, on) in pairs
            if on.any()
        ]

    def local_starts(self, reference: Reference) -> Iterator[tuple[Reference, Path, str]]:
        if self.problem.guess is not None:
            yield reference, reference.mean, "given"
        for own in (reference, None):
            # A near miss may only mean that the curve cannot bend sharply enough.
            own = own or reference.on(reference.layout.refined())
            yield own, self._first_path(own), "model" if self.problem.model else "line"
            if self.run.latest and any(missed.is_hopeless for missed in self.run.latest[1]):
                return

    def failure(self, reference: Reference) -> PlanningError:
        """Blames the first tier of terms that cannot be added to those before it.

        In a failed motion, the strain shows in every term. So the tier at fault is made to give
        way, and where it then fails is the culprit.
        """
        start, count = self._first_path(reference), 0
        for count in range(1, len(SUMMARIES) + 1):
            if optimise(self, reference, start, list(chain(*self._tiers()[:count]))).violations:
                break
        tiers = self._tiers()[:count]
        for term in tiers[-1]:
            term.weight = YIELDING
        if count > 1:
            optimise(self, reference, start, list(chain(*tiers)), checks=1)
        assert self.run.latest
        path, violations = self.run.latest
        violation = violations[0 if count == 1 else -1]
        when = f"at {violation.time * self.duration:.3g} s"
        reason = tiers[-1][0].reason if tiers[-1] else Reason.UNREACHABLE
        attempt = self.problem.trajectory(path, self.duration, self.least_steps)
        return violation.error(
            f"{SUMMARIES[count - 1]}: {when}, {violation.message}.", reason, attempt
        )

    def scene_at_keys(self) -> Scene:
        moments = [0, 1, *(m for c in self.conditions if c.is_key for m in (c.first, c.last))]
        return allowing(self.ground.scene, set(chain(*map(self.ground.allowed, moments))))

    def goals(self, poses: Poses, last: Array) -> Array:
        """A pose that stands on the last contacts and reaches, with its free limbs if it can."""
        robot, problem = self.robot, self.problem
        pose = standing_over(robot, problem.start, self.limbs)
        legs = leading_to(robot, [limb.link for limb in self.limbs])
        lower, upper = (np.where(legs, pose, limits) for limits in robot.ranges)
        held = [*held_in_place(self.limbs), *problem.constraints]
        return poses.reaching(held, pose, self.run, (lower, upper))[:1]

    def _tiers(self) -> list[list[Term]]:
        """Where the links go, what they must avoid, how fast they go, and balance."""
        balances = [c for c in self.problem.constraints if isinstance(c, Balance)] or [Balance()]
        return [
            [*super().terms(collisions=False), *map(replace, self._swings)],
            [self.collision()],
            [*self.rate_limits()],
            [Balancing(self.robot, self.limbs, each, self.run.deadline) for each in balances],
        ]

    def _first_path(self, reference: Reference) -> Path:
        mean = reference.mean
        return reference.conditioned(self._carried(mean.points[-1, : mean.size]))

    def _carried(self, goal: Array) -> Path:
        """The start, carried along by the feet as it blends into the goal."""
        basis, start = Basis(self._knots), self.problem.start
        feet = [s for s in self._swings if s.limb.stances[0].sole[2, 2] > UNDERFOOT]
        routes = np.array([foot.route(basis.centres, lifted=False) for foot in feet])
        poses = carried_along(start, routes) if feet else np.tile(start, (basis.count, 1))
        goal = self.robot.equivalents(goal[None], poses[-1:])[0]
        poses += smootherstep(basis.centres)[:, None] * (goal - poses[-1])
        poses[:3], poses[-3:] = start, goal
        return self._with_forces(Path(basis, poses, len(start), self.duration))

    def _with_forces(self, path: Path) -> Path:
        """With a wrench for each limb but the first."""
        more = path.size + 6 * (len(self.limbs) - 1) - path.points.shape[1]
        return path.with_points(np.pad(path.points, ((0, 0), (0, more))))


def _checked(problem: Problem) -> tuple[Robot, float]:
    robot = floating_robot(
        problem.body,
        "Contacts and balance are for a robot with one floating base: read it with floating=True. "
        "To hold a link of a fixed robot still, use bx.Pose(link, during=...).",
    )
    if not robot.masses.sum() > 0:
        raise InputError(f"{robot} has no mass, so it cannot be balanced.")
    if problem.duration is None or problem.duration > LONGEST:
        raise InputError(f"Balance depends on timing: give a duration, of at most {LONGEST:g} s.")
    if not any(isinstance(constraint, Contact) for constraint in problem.constraints):
        raise InputError("Balance needs something to stand on: add bx.Contact(foot) constraints.")
    return robot, problem.duration
