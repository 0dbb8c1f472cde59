"""A character's goal in task space: where to stand, and which joints to reach with."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.rig import ancestry
from brachis.learning.character.stance import level
from brachis.learning.segment import Knowledge
from brachis.learning.spaces.characters import SkeletonCharacter
from brachis.learning.travel.carrier import headings_of
from brachis.learning.travel.journey import graph_for
from brachis.learning.travel.posing import moved
from brachis.terms.constraint import Constraint
from brachis.terms.links import LinkConstraint, Pose, Position

FAR, AHEAD = 0.6, 0.15  # statures: a target that needs a step, and how far in front it then is


def walked_up(
    space: SkeletonCharacter, known: Knowledge, pose: Array, targets: list[Constraint]
) -> Array:
    """`pose`, moved over the floor to face the first place among `targets`, if that is far."""
    aims = [t for t in targets if isinstance(t, Position | Pose) and t.position is not None]
    if not aims or aims[0].relative_to:
        return pose
    points, tree, height = space.points(pose), space.body.tree, space.feet.height
    own = level(space.seen(tree.positions(pose, [tree.index(aims[0].link)])[0]))
    root, aim = level(points[0]), level(space.seen(np.asarray(aims[0].position, float)))
    if abs(aim - own) < FAR * height or not (graph := graph_for(known)):
        return pose
    bearing = np.angle(aim - root)
    turn = bearing - headings_of(points, graph.gait.mean)
    place = aim - (own - root) * np.exp(1j * turn)
    if abs(own - root) > AHEAD / 2 * height:  # it is a limb's
        place -= AHEAD * height * np.exp(1j * bearing)
    return moved(space, pose[None], np.array([turn]), np.array([place]))[0]


def reaching_ranges(
    space: SkeletonCharacter, pose: Array, targets: list[Constraint]
) -> list[tuple[Array, Array]]:
    """Ranges that hold `pose` but for: the targets' limbs; their way to the root; all but bones."""
    body, names = space.body, space.body.point_names
    above = ancestry([joint.parent for joint in body.joints])
    links = [t.link for t in targets if isinstance(t, LinkConstraint) and t.link in names]
    way = above[[names.index(link) for link in links]].any(axis=0) & ~above[space.rig.joints[0]]
    tiers = []
    for joints in way & (above.sum(axis=0) < len(above) / 3), way:
        free = np.zeros(len(pose), bool)
        free[
            [column for joint in np.flatnonzero(joints) for column in body.turns[joint].columns]
        ] = True
        tiers += [free] * bool(free.any())
    tiers.append(body.mobility > 1e-9)
    return [(np.where(free, -np.inf, pose), np.where(free, np.inf, pose)) for free in tiers]
