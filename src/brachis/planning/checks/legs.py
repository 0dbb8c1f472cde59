"""A floating robot's feet, which are meant to touch what they stand on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.bodies.soles import rigid_with
from brachis.collision.checker import CollisionChecker
from brachis.collision.scene import Scene
from brachis.planning.checks.balance import imbalance
from brachis.planning.checks.collisions import NEVER, collisions
from brachis.planning.checks.conditions import link_violations
from brachis.planning.checks.motion import Motion
from brachis.terms.constraint import Constraint
from brachis.terms.legged.balance import Balancing
from brachis.terms.legged.constraints import Balance, Contact
from brachis.terms.legged.ground import HOVER, Ground, allowing
from brachis.terms.legged.stances import held_in_place, limbs_of
from brachis.terms.legged.swings import swinging
from brachis.terms.term import Violation


def with_contacts(
    motion: Motion, robot: Robot, scene: Scene, constraints: Sequence[Constraint]
) -> Iterator[Violation]:
    """As the planner judges it: planted limbs keep still and bear it, and keep above ground."""
    contacts = [c for c in constraints if isinstance(c, Contact)]
    path, ends = motion.path, motion.take.positions[[0, -1]]
    limbs = limbs_of(robot, contacts, ends, NEVER)
    ground = Ground(scene, limbs, NEVER)
    yield from link_violations(motion, held_in_place(limbs))
    for contact, message in ground.unsupported():
        yield Violation(
            message, motion.seconds_at(contact.span[0]), link=contact.link, constraint=contact.label
        )
    for limb in limbs:
        if found := swinging(robot, limb, ground, ends).check(path):
            yield motion.in_seconds(found)
    for balance in [c for c in constraints if isinstance(c, Balance)] or [Balance()]:
        yield from filter(None, [imbalance(motion, Balancing(robot, limbs, balance, NEVER))])
    switches, excused = ground.phases()
    for (first, last), pairs in zip(pairwise([0.0, *switches, 1.0]), excused, strict=True):
        checker = CollisionChecker(robot, allowing(ground.scene, pairs), ends)
        checker.unfit_ends(ends)
        yield from collisions(motion, path, checker, first, last)


def without_contacts(motion: Motion, robot: Robot, scene: Scene) -> Iterator[Violation]:
    """Its feet are the links that stand on something at an end. They may sink in by `HOVER`."""
    ends, path = motion.take.positions[[0, -1]], motion.path
    rise = np.zeros(path.size)
    rise[2] = HOVER + scene.margin
    checker = CollisionChecker(robot, scene, ends)
    lowered, raised = (_touching(checker, ends + change) for change in (-HOVER * (rise > 0), rise))
    feet = {member for link, _ in lowered - raised for member in rigid_with(robot, link)}
    others = set(robot.tree.link_names) - feet
    for excused, shift in ((feet, 0.0), (others, rise))[: 1 + bool(feet)]:
        apart = allowing(scene, {*scene.allowed, *product(excused, scene.names)})
        checker, shifted = (
            CollisionChecker(robot, apart, ends),
            path.with_points(path.points + shift),
        )
        for found in collisions(motion, shifted, checker, 0.0, 1.0):
            if excused is feet or found.obstacle in scene.names:
                yield found


def _touching(checker: CollisionChecker, poses: Array) -> set[tuple[str, str]]:
    contacts = (contact for pose in poses for contact in checker.contacts(pose))
    return {(link, other) for link, other, _ in contacts if other in checker.scene.names}
