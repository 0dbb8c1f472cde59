"""A problem that is beyond any one window of the recordings, and so is a journey through them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from brachis.arrays import Array
from brachis.errors import InputError, PlanningError, Reason
from brachis.learning.character.stance import level
from brachis.learning.motion_model import Inbetween
from brachis.learning.travel.graph import Graph
from brachis.learning.travel.journey import HURRIED
from brachis.learning.travel.posing import past_gimbal_lock
from brachis.learning.travel.signals import RATE, frames_in
from brachis.planning.character.floor import terrain_of
from brachis.planning.character.itinerary import Motion, as_it_is, made_firm, searched
from brachis.planning.character.stops import Stops
from brachis.planning.character.task import CharacterTask
from brachis.planning.knots import Layout, required_knots
from brachis.planning.problem import Problem, Run
from brachis.planning.reference import Reference, conditioned_on, smoothness
from brachis.solvers.trust_region import Schedule
from brachis.spline import Path
from brachis.terms.character.ground import Footholds
from brachis.terms.character.joints import Accelerations
from brachis.terms.character.root_path import RootPath
from brachis.terms.collision import Collision
from brachis.terms.poses import Accuracy
from brachis.terms.term import Term, Violation

STEPPING = Schedule(patience=3, iterations=10, stride=0.25, gain=np.inf)
HELD = Accuracy(sites=1, sigma=1e-5, probes=2, tolerance=5e-4, exact_at_poses=True)
RAMP = 0.15  # seconds in which a change to the steps dies away
ROOT_MOBILITY = 0.1  # against a joint's; the footholds now keep the root from dragging the feet
SEARCHED, REPLANTED, OWN = "steps", "replanted", "model"
BRIEF = 1.6  # seconds: in a gap this short, windows serve even for a style that they do not know
FINGER = 0.1  # statures: a joint that carries no more is not turned to ease an acceleration
DEMANDED = 1.5  # times the recordings' greatest acceleration, for a limb that the user directs
GROUNDED = 0.7  # of the recordings' share of frames with a planted foot
FARTHEST, LONGEST = 1000.0, 1800.0  # statures and seconds of one plan
MOST_JOURNEYS = 6
MOST_HASTE = 1.5  # times as fast as recorded


class TravelTask(CharacterTask):
    """The search gives the reference. No random path has planted feet, so the SQP works alone.

    Args:
        ways: Which to try in turn: journeys that are SEARCHED for, and the motion of the `windows`,
            REPLANTED or as their OWN.

    Attributes:
        motion: The journey that is being made exact, whose footholds `terms` keeps.
    """

    schedule, accuracy, checks, is_local = STEPPING, HELD, 4, True
    tries_its_mean, relaxes = True, False

    def __init__(
        self, problem: Problem, run: Run, graph: Graph, ways: list[str], windows: Reference | None
    ) -> None:
        super().__init__(problem, run)
        self.graph, scene = graph, self.problem.scene
        terrain = terrain_of(scene, self.space, self.figure, graph.gait, self.ends[0])
        self.stops = Stops(self, graph, terrain)
        paths = (
            c.way(self.figure, self.ends[:2])
            for c in problem.constraints
            if isinstance(c, RootPath)
        )
        corners = next(paths, (level(self.stops.points[:, 0]),))[0]
        if (far := abs(np.diff(corners)).sum()) > FARTHEST or (problem.duration or 0) > LONGEST:
            raise InputError(
                f"A journey may be {FARTHEST:g} times the body's height and {LONGEST:g} s long, "
                f"and this one is {far:.4g} times. Check the units, or plan it in parts."
            )
        self.levers = np.zeros(len(problem.start))
        self._motions = self._in_turn(ways, windows)
        self._hurried: Motion | None = None
        self._faults: list[tuple[Path, Violation, float]] = []

    def reference(
        self, goal: Array, shape: Path | None = None, learned: Inbetween | None = None
    ) -> Reference:
        if motion := next(self._motions, None):
            return self._about(motion)
        if hurried := self._hurried:
            raise PlanningError(
                f"The recorded steps take about {hurried.seconds * hurried.haste:.2g} s to get "
                f"there, but the duration is {hurried.seconds:g} s. Give a longer one, or none.",
                Reason.DURATION_TOO_SHORT,
            )
        why = "Obstacles leave" if self.stops.terrain else "The recorded steps give"
        raise PlanningError(f"{why} no way from the start to the goal.", Reason.UNREACHABLE)

    def local_starts(self, reference: Reference) -> Iterator[tuple[Reference, Path, str]]:
        later = (self._about(motion) for motion in self._motions)
        for own in chain([reference], later):
            yield own, own.mean, SEARCHED if self.motion.haste else OWN
            if (latest := self.run.latest) and latest[1]:
                self._faults.append((latest[0], latest[1][-1], self.motion.haste))

    def failure(self, reference: Reference) -> PlanningError:
        path, violation, haste = self._faults[0]
        rushed = bool(haste > HURRIED)
        return violation.error(
            "No way was found in which the character steps soundly: in the likeliest, "
            f"{violation.message} at {violation.time * path.duration:.2f} s."
            + " Give it a longer duration, or none."
            * rushed,
            Reason.DURATION_TOO_SHORT if rushed else Reason.UNREACHABLE,
            self.problem.trajectory(path, path.duration),
        )

    def body_terms(self) -> list[Term]:
        motion, figure, gait = self.motion, self.figure, self.graph.gait
        most = self.stops.greatest_acceleration() * (DEMANDED if self.constrained else 1)
        # A brief gap may be in a livelier style than the recordings, and the regression follows it.
        judged = bool(motion.haste) or (self.problem.duration or np.inf) > BRIEF
        body, free = self.space.body, figure.free.copy()
        for turns in body.turns:  # a solve is cubic in the coordinates that it may move
            free[list(turns.columns)] &= (
                body.build.extent(turns.joint) > FINGER * body.build.stature
            )
        joints = figure._replace(links=figure.links[: len(self.space.rig.joints)], free=free)
        legs = [leg.soles for leg in gait.legs]
        return [
            *self.anatomy(motion.sound, motion.poses),
            *[Accelerations(joints, most, RATE)] * judged,
            Footholds(figure, gait.feet, legs, motion.contacts, motion.soles),
        ]

    def collision(self) -> Collision | None:
        checker = self.checker
        return Collision([checker], self.anchors, self.run.deadline, 2) if checker else None

    def _in_turn(self, ways: list[str], windows: Reference | None) -> Iterator[Motion]:
        for way in ways:
            if windows and windows.learned and way != SEARCHED:
                seconds = windows.mean.duration
                poses = windows.mean.at(frames_in(seconds))
                own = as_it_is(self.stops, poses, seconds, windows.learned.novelty)
                motion = made_firm(self.stops, own) if way == REPLANTED else own
                if way == OWN or self._steps(motion):
                    yield motion
                continue
            for motion in islice(searched(self.stops), MOST_JOURNEYS):
                if motion.haste <= MOST_HASTE:
                    yield motion
                else:
                    self._hurried = self._hurried or motion

    def _steps(self, motion: Motion) -> bool:
        """Whether its feet are down nearly as much as the recordings' are, at its speed."""
        root = level(self.figure.points(motion.poses)[:, 0])
        usual = self.graph.planted_share(abs(np.diff(root)).sum() / motion.seconds)
        return bool((motion.contacts.max(axis=1) > 0.75).mean() >= GROUNDED * usual)

    def _about(self, motion: Motion) -> Reference:
        self.motion, body = motion, self.space.body
        poses = past_gimbal_lock(body, motion.poses, self.problem.steps_in(motion.seconds))
        shape, conditions = Path.through(poses, motion.seconds), []
        for each in self.all_conditions(self.ends[1]):
            if each.is_key and each.first:
                near = shape.at(np.array([each.first]))
                each = each._replace(values=body.continued(each.values[None], near[0])[0])
            conditions.append(each)
        pieces, mobility = len(poses) - 1, body.mobility.copy()
        root = (mobility > 1e-9) & ~body.is_bone & ~body.is_angle
        root[list(body.turns[self.space.rig.joints[0]].columns)] = True
        mobility[root] = ROOT_MOBILITY * np.where(body.is_angle, 1, body.unit**2)[root]
        stiffness = smoothness(len(mobility), mobility.tobytes(), True, RAMP / motion.seconds)
        named = self.manifold.named if self.manifold else ()
        layout = Layout(pieces, required_knots(conditions, named, pieces), stiffness)
        learned = Inbetween(poses, self.given, motion.seconds, motion.novelty)
        return conditioned_on(shape, conditions, self.dense, layout, learned)
