"""A problem for a character: the terms that keep a recorded motion a person's."""

from __future__ import annotations

from functools import cached_property
from itertools import chain

import numpy as np

from brachis.arrays import Array
from brachis.bodies.turn_angles import turn_angles
from brachis.learning.character.rig import ancestry
from brachis.learning.model import Model
from brachis.learning.motion_model import Inbetween
from brachis.learning.spaces.characters import SkeletonCharacter
from brachis.learning.travel.legs import bone_lengths, contacts_in, legs_of
from brachis.learning.travel.signals import frames_in
from brachis.planning.character.floor import standing_on
from brachis.planning.character.targets import reaching_ranges, walked_up
from brachis.planning.ends import Poses
from brachis.planning.problem import Problem, Run
from brachis.planning.reference import Reference
from brachis.planning.task import Task
from brachis.spline import Path
from brachis.terms import equations
from brachis.terms.character.ground import Floor, Footholds
from brachis.terms.character.joints import BoneLengths, JointRanges
from brachis.terms.character.points import Figure
from brachis.terms.character.root_path import Following, RootPath
from brachis.terms.function import Function
from brachis.terms.links import LinkConstraint
from brachis.terms.term import Term

SUNKEN = 0.02  # statures below the lowest that a foot goes, for a hand or a knee on the floor
SURE = 0.98  # a contact in a model's motion that a change to it has to keep
MOST_JUDGED = 60.0  # seconds' worth of frames, by which a model's motion is judged
ROOM = 0.05  # radians beyond a pose that was given, so that it is not on its limit


def is_character(problem: Problem) -> bool:
    model = problem.model
    return (
        isinstance(model, Model)
        and isinstance(model.known.space, SkeletonCharacter)
        and problem.body.names == model.names
        and problem.body is model.body
    )


def figure_of(space: SkeletonCharacter) -> Figure:
    dressed, height = space.rig.dressed(space.body, space.scale), space.feet.height
    axes, free = space.upright / (space.scale * height), space.body.mobility > 1e-9
    return Figure(dressed.tree, space.rig.links(dressed), axes, space.floor / height, free)


class CharacterTask(Task):
    """The model's motion, changed only in ways that keep to the floor, the bones and the joints.

    Attributes:
        given: (K, D), the ends and the keys.
    """

    def __init__(self, problem: Problem, run: Run) -> None:
        assert isinstance(problem.model, Model)
        self.model, space = problem.model, problem.model.known.space
        assert isinstance(space, SkeletonCharacter)
        self.space = space.fitted(problem.body, np.array([problem.start, *problem.goals[:1]]))
        self.figure = figure_of(self.space)
        scene = problem.scene and standing_on(problem.scene, self.space, self.figure)
        super().__init__(problem._replace(scene=scene), run)
        self.keys = equations.key_poses(self.conditions)
        self.given = np.array([*self.ends, *self.keys.values()])

    @cached_property
    def own(self) -> Reference:
        """The model's motion to the nearest goal."""
        return super().reference(self.ends[1])

    def reference(
        self, goal: Array, shape: Path | None = None, learned: Inbetween | None = None
    ) -> Reference:
        if shape is None and np.array_equal(goal, self.ends[1]):
            return self.own
        return super().reference(goal, shape, learned)

    def goals(self, poses: Poses, last: Array) -> Array:
        """The body walks up to a target that is far, and reaches with its limb if that will do."""
        targets = list(chain(*self.problem.targets))
        near = walked_up(self.space, self.model.known, last, targets)
        tiers = reaching_ranges(self.space, near, targets)
        return poses.reaching([*self.problem.constraints], near, self.run, *tiers)

    def terms(self, collisions: bool = True) -> list[Term]:
        terms = [*super().terms(collisions=False), *self.body_terms()]
        return [*terms, *filter(None, [self.collision() if collisions else None])]

    def body_terms(self) -> list[Term]:
        mean, feet = self.own.mean, self.space.feet
        moments = frames_in(min(mean.duration, MOST_JUDGED))
        poses = mean.at(moments)
        terms = self.anatomy(poses, poses)
        if self.problem.scene and len(self.ends) == 2 and self.legs:
            soles = self.figure.points(poses)[:, feet.points]
            rate = (len(moments) - 1) / mean.duration
            contacts = contacts_in(soles, feet.standing / feet.height, rate) > SURE
            terms.append(Footholds(self.figure, feet.points, self.legs, 1.0 * contacts, soles))
        return terms

    @cached_property
    def legs(self) -> list[Array]:
        """For each leg, which of the points of the feet are on it."""
        parents, feet = self.space.parents, self.space.feet.points
        lengths = bone_lengths(self.figure.points(self.ends[0]), parents)
        return [leg.soles for leg in legs_of(parents, feet, lengths)]

    def anatomy(self, sound: Array, stretched: Array) -> list[Term]:
        """The terms of any motion. They make room for poses (K, D) that are known to be `sound`.

        `stretched` are those whose bones the plan may take on.
        """
        body, feet = self.space.body, self.space.feet
        sound = np.vstack([self.given, sound])
        terms: list[Term] = [BoneLengths(body, self._asked_for(np.vstack([self.given, stretched])))]
        if len(feet.points):
            floors = np.full(len(self.figure.links), feet.floors.min() / feet.height - SUNKEN)
            floors[feet.points] = feet.floors / feet.height
            lowest = self.figure.points(self.given)[..., 2].min(axis=0)
            terms.append(Floor(self.figure, np.minimum(floors, lowest)))
        if ranges := self.ranges(sound):
            terms.append(ranges)
        for each in self.problem.constraints:
            if isinstance(each, RootPath):
                terms.append(
                    Following(self.figure, *each.way(self.figure, self.ends[:2]), each.label)
                )
        return terms

    def ranges(self, sound: Array) -> JointRanges | None:
        """A joint that a constraint reaches through is left to that. Old models have no ranges."""
        problem, body, recorded = self.problem, self.space.body, self.space.turn_ranges
        if recorded is None:
            return None
        strained = bool(problem.scene or problem.costs or self.dense or problem.guess)
        strained |= any(isinstance(c, LinkConstraint | Function) for c in problem.constraints)
        lower, upper = recorded.allowed(body, strained)
        angles = turn_angles(body, sound, recorded.middle)
        lower = np.minimum(lower, angles.min(axis=0) - ROOM)
        upper = np.maximum(upper, angles.max(axis=0) + ROOM)
        above = ancestry([joint.parent for joint in body.joints])
        free, partly = above[self.space.rig.joints[0]].copy(), np.zeros(len(lower), bool)
        for condition in self.conditions:
            partly |= ~np.isnan(condition.values) & (not condition.order and not condition.is_key)
        for each in problem.constraints:
            if isinstance(each, LinkConstraint) and each.link in body.point_names:
                joint = body.point_names.index(each.link)
                free |= above[joint] & (above.sum(axis=0) < len(above) / 3)
        for turns in body.turns:
            if free[turns.joint] or partly[list(turns.columns)].any():
                lower[list(turns.columns)], upper[list(turns.columns)] = -np.inf, np.inf
        return JointRanges(body, recorded.middle, lower, upper)

    def _asked_for(self, poses: Array) -> Array:
        """`poses`, and one for each via of some coordinates."""
        vias = (c.values for c in self.conditions if not c.order)
        return np.vstack([poses, *(np.where(np.isnan(via), poses[0], via) for via in vias)])
