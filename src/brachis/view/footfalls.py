"""When each foot is on the ground, estimated from the motion alone."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import binary_closing, binary_opening
from scipy.sparse.csgraph import connected_components

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.bodies.skeleton import Skeleton
from brachis.bodies.soles import rigid_with
from brachis.learning.character.feet import LIFTED, Feet
from brachis.learning.character.helper_bones import rig_in
from brachis.learning.character.rig import Rig
from brachis.view.actor import Actor

FEWEST_POINTS = 10  # of a body that has feet
STEADY = 0.025  # seconds either side over which a speed is taken, to even out noise
MOSTLY = 0.8  # the share of the frames in which a foot's marker must be seen
MOST_POSES = 2000  # from which the feet are found
# Shares of the body's height.
PLANTED = 0.25  # in a second: a slower point that is low is on the ground
AT_REST = 0.002  # the same for a robot's plan, whose feet do not creep
ONE_FOOT, FLEX = 0.2, 0.03  # points on one foot are this near, and their distance varies no more


def contacts(actor: Actor) -> dict[str, Array]:
    """For each foot, named after one of its points: (T,), true where any of them is low and slow.

    There are none for an arm on a base, or on a treadmill.
    """
    take, body, core = actor.motion.take, actor.body, _flesh(actor)
    on_a_base = body.is_solid and not body.unit_quaternions
    if on_a_base or actor.motion.untimed or len(take) < 3 or len(core) < FEWEST_POINTS:
        return {}
    points, frames = actor.points(take.positions), np.arange(len(take))
    reach = max(1, round(STEADY * len(take) / take.duration))
    before, after = (frames - reach).clip(min=0), (frames + reach).clip(max=len(take) - 1)
    rates = points[after] - points[before]
    rates /= (take.times[after] - take.times[before])[:, None, None]
    seen = np.isfinite(rates + points).all(axis=2)
    usual = core[seen[:, core].sum(axis=0) > MOSTLY * seen.any(axis=1).sum()]
    whole = np.flatnonzero(seen[:, usual].all(axis=1))
    whole = whole[:: 1 + len(whole) // MOST_POSES]
    if len(usual) < FEWEST_POINTS or len(whole) < 3:
        return {}
    sample = np.ix_(whole, usual)
    feet = Feet.found_in(points[sample], rates[sample], [len(whole)])
    if not len(low := usual[feet.points]):
        return {}
    slow = AT_REST if body.is_solid and take.curve else PLANTED
    down = points[:, low, 2] < feet.standing + LIFTED * feet.height
    down &= np.linalg.norm(rates[:, low], axis=2) < slow * feet.height
    places = points[np.ix_(whole, low)]
    apart = np.linalg.norm(places[:, None] - places[:, :, None], axis=-1) / feet.height
    least, most = np.quantile(apart, (0.02, 0.98), axis=0)
    count, foot_of = connected_components((most < ONE_FOOT) & (most - least < FLEX))
    found, brief = {}, np.ones(reach + 1, bool)
    for foot in range(count):
        flags = np.pad(down[:, foot_of == foot].any(axis=1), len(brief), mode="edge")
        flags = binary_opening(binary_closing(flags, brief), brief)[len(brief) : -len(brief)]
        name = actor.look.names[low[foot_of == foot][0]]
        found[rigid_with(body, name)[0] if isinstance(body, Robot) else name] = flags
    # A foot that is low and yet never rests is skidding, as in a clip that plays in place.
    return found if all(flags.any() for flags in found.values()) else {}


def _flesh(actor: Actor) -> Array:
    """The points that may be feet. A rig's root and its IK targets lie on the floor too."""
    poses, body = actor.motion.take.positions, actor.body
    poses = poses[np.isfinite(poses).all(axis=1)]
    if not isinstance(body, Skeleton) or not len(poses):
        return actor.look.core
    joints = rig_in(body, poses[:: 1 + len(poses) // 200], np.ptp(poses, axis=0)).joints
    sites = len(body.joints) + np.flatnonzero(np.isin(Rig.whole(body).owners, joints))
    return np.intersect1d(np.r_[joints, sites], actor.look.core)
