"""From a journey's points to a skeleton's poses."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.bodies.skeleton import Skeleton
from brachis.bodies.turn_angles import turn_angles, turned_to
from brachis.kinematics.euler import steady_signs, wrapped
from brachis.kinematics.forward import FIXED
from brachis.kinematics.quaternions import product
from brachis.learning.spaces.characters import SkeletonCharacter
from brachis.learning.travel.signals import envelope, resampled

ROAMS = 0.1  # statures: a joint above the true root that goes so far holds the root motion
FREE, STIFFEST = 0.6, 200.0  # an axis with a range of fewer radians is stiffer, up to so many times
HELD, PASSES = 1e5, 3  # the same for one that has left its range, and how often others may then
# Radians inside a range to which it is brought, and over how many frames.
INSIDE, EASING = 0.04, 3.0
SWING, FINEST = 0.2, 8  # radians a frame that show gimbal lock; the most poses a frame then


class Handle(NamedTuple):
    """What moves a whole skeleton: one of its `rotations`, and the position channels of a joint."""

    ball: int
    joint: int
    travel: Array


def handle_of(space: SkeletonCharacter) -> Handle | None:
    """That of the true root, or of a joint above it which holds the recordings' root motion."""
    body, joint, found = space.body, int(space.rig.joints[0]), None
    balls, moves = [turns.joint for turns in body.rotations], np.ptp(space.joints.ranges, axis=1)
    while joint >= 0:
        shifts = list(body.shifts[joint].columns)
        if joint in balls and found is None and len(space.rig.travel) == 3:
            found = Handle(balls.index(joint), space.rig.joints[0], space.rig.travel)
        if joint in balls and len(shifts) == 3 and moves[shifts].max() > ROAMS * space.feet.height:
            found = Handle(balls.index(joint), joint, np.array(shifts))
        joint = body.joints[joint].parent
    return found


def moved(space: SkeletonCharacter, poses: Array, angles: Array, places: Array) -> Array:
    """Poses (T, D) turned by `angles` (T,), with their true roots over `places` (T,)."""
    body, handle = space.body, handle_of(space)
    assert handle
    (ball, joint, travel), links = handle, body.tree.links
    columns = body.rotation_columns[ball]
    pivot = np.flatnonzero((links["coordinate"] == columns[0]) & (links["kind"] != FIXED))[0]
    unturned = poses.copy()
    unturned[:, columns] = 0
    up = space.upright[2] @ body.tree.frames_of(unturned, pivot)[:, :3, :3]
    turns, half = body.quaternions(poses), angles[:, None] / 2
    turns[:, ball] = product(np.hstack([np.sin(half) * up, np.cos(half)]), turns[:, ball])
    turned = poses.copy()
    turned[:, columns] = body.with_quaternions(poses, turns)[:, columns]
    root = body.point_links[space.rig.joints[:1]]
    heights = space.seen(body.tree.positions(poses, root))[:, 0, 2]
    wanted = space.world(np.column_stack([places.real, places.imag, heights]))
    lacking = wanted - body.tree.positions(turned, root)[:, 0]
    slopes = body.tree.jacobian(turned, body.point_names[joint])[:, :3, travel]
    turned[:, travel] += np.linalg.solve(slopes, lacking[..., None])[..., 0]
    return turned


def carried_between(
    space: SkeletonCharacter, ends: Array, headings: Array, places: Array, own: Array
) -> Array:
    """Poses (T, D) that go evenly between `ends` (2, D), as seen from a carrier (T,).

    As their `own` share (T,) falls, the joints go to the middle of their recorded ranges.
    """
    body, level = space.body, moved(space, ends, -headings[[0, -1]], np.zeros(2, complex))
    poses = space.ik.slerp(level, np.linspace(0, 1, len(places)))
    if space.turn_ranges:
        joints = space.rig.turning[space.rig.turning > space.rig.joints[0]]
        columns = [column for joint in joints for column in body.turns[joint].columns]
        relaxed = body.interpolate(poses, space.turn_ranges.middle[None], 1 - own)
        poses[:, columns] = relaxed[:, columns]
    poses = moved(space, poses, headings, places)
    poses[[0, -1]] = ends
    return poses


def posed(
    space: SkeletonCharacter, motion: Array, weights: Array, prior: Array, bounds: Array | None
) -> Array:
    """The poses (T, D) that follow points (T, P, 3) as the model sees them.

    `prior` (T, D) has the ends, and settles what the points leave open. `bounds` (2, D) are on the
    `turn_angles` from the middle of the recorded ranges.
    """
    body, recorded, targets = space.body, space.turn_ranges, space.world(motion)
    if recorded is None or bounds is None:
        return space.ik.followed(
            targets, weights, prior, np.array(body.ranges), np.ones(len(prior[0]))
        )
    # So that a knee which the rig gives three axes bends about one, as recorded.
    stiffer = ((FREE / (recorded.upper - recorded.lower + 1e-9)) ** 2).clip(1, STIFFEST)
    stiffer[list(body.turns[space.rig.joints[0]].columns)] = 1
    limits = prior[0] - wrapped(prior[0] - recorded.middle) + bounds
    poses = space.ik.followed(targets, weights, prior, limits, stiffer)
    # Ranges are met here, with quaternions, since near gimbal lock the optimiser has little hold.
    for done in range(PASSES):
        angles = turn_angles(body, poses, recorded.middle)
        strayed = ((angles < bounds[0]) | (angles > bounds[1])).any(axis=0)
        if not strayed.any():
            break
        for column in np.flatnonzero(strayed):
            (least, most), own = bounds[:, column], angles[:, column]
            own += envelope(least + INSIDE - own, EASING) - envelope(own - most + INSIDE, EASING)
        if done:  # a turn about its other axes has taken it out again
            strayed[body.rotation_columns] |= strayed[body.rotation_columns].any(axis=1)[:, None]
        stiffer[strayed], prior = HELD, turned_to(body, poses, recorded.middle, angles)
        prior[[0, -1]] = poses[[0, -1]]
        poses = space.ik.followed(targets, weights, prior, limits, stiffer)
    return poses


def past_gimbal_lock(body: Skeleton, poses: Array, steps: int) -> Array:
    """`poses` (T, D); or more of them, up to `steps`, if their angles would swing wide between."""
    turns = body.quaternions(poses).swapaxes(0, 1)
    turns = (turns * steady_signs(turns)).swapaxes(0, 1)
    true = 2 * np.linalg.norm(np.diff(turns, axis=0), axis=-1)
    written = np.linalg.norm(np.diff(poses[:, body.rotation_columns], axis=0), axis=-1)
    finer = min(round((steps - 1) / (len(poses) - 1)), FINEST)
    if finer < 2 or (written < 2 * true + SWING).all():
        return poses
    places = np.arange(finer * (len(poses) - 1) + 1) / finer
    fine = body.with_quaternions(resampled(poses, places), resampled(turns, places))
    return np.vstack([poses[0], body.continued(fine[1:], poses[0])])
