"""A skeleton's channels as coordinates whose velocities do not depend on how a file writes them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from brachis.arrays import Array
from brachis.bodies.skeleton import Skeleton
from brachis.bodies.turn_angles import turn_angles
from brachis.learning.character.rig import Rig
from brachis.learning.spaces.choice import rig_of
from brachis.trajectory import Trajectory

BONES_A_LEG = 5.0  # the length of all of a person's bones, over that of a leg


def comparable(takes: Sequence[Trajectory]) -> list[Trajectory]:
    """The takes, with a skeleton's channels as the integrals of their joints' own velocities.

    A ball joint has its angular velocity about its own axes, so Euler order and wraps make no
    difference. The body's travel is in about leg lengths, so it weighs as the turn of a hip does.
    Bones' lengths and helper bones are left at zero.
    """
    body = takes[0].body
    if not isinstance(body, Skeleton):
        return list(takes)
    rig = rig_of(body, takes)
    return [
        Trajectory(_integrated(rig, body, take.positions), times=take.times, names=take.names)
        for take in takes
    ]


def _integrated(rig: Rig, body: Skeleton, poses: Array) -> Array:
    turning = [column for joint in rig.turning for column in body.turns[joint].columns]
    found = np.zeros(poses.shape)
    found[1:, turning] = turn_angles(body, poses[1:], poses[:-1])[:, turning].cumsum(axis=0)
    leg = rig.size * rig.scale_of(body, poses[:1]) / BONES_A_LEG or 1.0
    places = body.tree.positions(poses, body.point_links[rig.joints[:1]])[:, 0] / leg
    axes = {c: a for each in body.shifts for c, a in zip(each.columns, each.axes, strict=True)}
    for axis, column in {axes[column]: column for column in rig.travel}.items():
        found[:, column] = places[:, axis] - places[0, axis]
    return found
