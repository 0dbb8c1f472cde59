"""Inverse kinematics: the poses in which a skeleton follows a motion of its points."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.bodies.skeleton import Skeleton
from brachis.bodies.turn_angles import turn_angles, turned_to
from brachis.kinematics import euler
from brachis.kinematics.forward import FIXED, FLOATING, PRISMATIC, REVOLUTE
from brachis.learning.character.anatomy import distances
from brachis.learning.character.feet import Pins
from brachis.learning.character.ik_kernels import FREEDOM, diffuse, follow
from brachis.learning.character.rig import Rig, ancestry, last_true

LEVER = 0.2  # of the body's height, added to what each joint moves, so that fingers have a prior
# Stiffnesses, as shares of a joint's inertia.
LOOSE = 0.0015  # towards SLERP, which only settles what the points leave open
FIRM = 0.04  # towards the smoothed motion, which has no snap
HELD = 1e4  # how much stiffer a joint is that has met the end of its range
DOUBT = 2.0  # a bone that has lost half its length is half the prior's
SMOOTHING = 0.15  # tempos: longer than a snap, and shorter than a motion
SMOOTHING_PASSES = 2  # one would leave a kink where the snap was
LATE = 4  # the power of progress by which a miss of the goal is made up, to leave the rest alone
SLOW_PASSES = 4  # each takes more of a change's slow part, and little of a jerk
SAME_ANGLE = 1e-6  # radians of rounding


class SkeletonIK:
    """Turns motions of a rig's P points into poses that stay within `ranges` (D, 2).

    The skeleton is one that the rig has dressed. `pose` (D,) gives its bones' lengths, where those
    are channels. The ranges are of the `turn_angles` from a `middle` pose, or with none, of the
    channels themselves.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        rig: Rig,
        ranges: Array,
        middle: Array | None,
        pose: Array,
        height: float,
    ) -> None:
        self.skeleton, self.ranges, self.middle = skeleton, ranges, middle
        self.carried = rig.links(skeleton)
        self.links = links = skeleton.tree.links.copy()
        size = len(skeleton.names)
        moving = np.flatnonzero(links["kind"] != FIXED)
        link_of = moving[links["coordinate"][moving].argsort()]
        # A ball joint becomes one link with a quaternion, which is kept after the pose's own.
        balls = link_of[skeleton.rotation_columns]
        links["kind"][balls] = FLOATING, FIXED, FIXED
        links["coordinate"][balls[:, 0]] = size + 7 * np.arange(len(balls))
        turns = [skeleton.turns[joint].columns for joint in rig.turning]
        single = link_of[[*rig.travel, *(c for each in turns if len(each) < 3 for c in each)]]
        ball_joints = np.array([each.joint for each in skeleton.rotations], int)
        self.turning = np.isin(ball_joints, rig.turning)
        balls = balls[self.turning]
        self.free_columns = links["coordinate"][single]
        moved = [(link, 0) for link in single] + [(b, k) for b in balls[:, 0] for k in range(3)]
        self.freedoms = np.array([(*each, -1, -np.inf, np.inf) for each in sorted(moved)], FREEDOM)
        owners = self.freedoms["link"]
        self.hinges = np.flatnonzero(links["kind"][owners] == REVOLUTE)
        self.balls = np.searchsorted(owners, balls[:, :1]) + np.arange(3)
        self.ranged = ball_joints[self.turning] > rig.joints[0]
        self.columns = skeleton.rotation_columns[self.turning]
        above = ancestry(links["parent"])
        self.moves = above[self.carried][:, owners]
        self.freedoms["parent"] = last_true(np.tril(above[owners][:, owners], -1))
        self.carriers = last_true(self.moves)
        sliding = links["kind"][owners] == PRISMATIC
        origins = skeleton.tree.positions(pose, np.arange(len(links)))
        origins -= origins[self.carried[0]]
        reach = distances(origins[self.carried], origins[owners])
        inertia = np.where(sliding, 0, (self.moves * reach**2).sum(axis=0) + (LEVER * height) ** 2)
        self.inertia = inertia + 1e-6 * sliding
        self.ancestors = above[self.carried][:, self.carried].astype(float)
        self.bones = np.linalg.inv(self.ancestors)
        self.has_bone = self.ancestors.sum(axis=1) > 1

    def slerp(self, ends: Array, progress: Array) -> Array:
        """The poses (T, D) on the shortest way between `ends` (2, D)."""
        return self.skeleton.interpolate(ends[:1], ends[1:], progress)

    def posed(
        self,
        motion: Array,
        pinned: Array,
        pins: Pins,
        ends: Array,
        progress: Array,
        tempos: float,
        trailing: Array,
    ) -> Array:
        """The poses (T, D) that follow points (T, P, 3), from and to `ends` (2, D).

        The pins' points follow the motion `pinned` instead. A limb may leave its recorded ranges
        only to reach a place that the user asked for. `trailing` (2, N) are position channels and
        their axes, which stay under the body.
        """
        prior = self.slerp(ends, progress)
        if trailing.size:
            astray = motion[:, 0] - self.skeleton.tree.positions(prior, self.carried[:1])[:, 0]
            prior[1:-1, trailing[0]] += astray[1:-1, trailing[1]]
        targets = self._at_full_length(motion, prior)
        for point in np.sort(pins.points):  # what hangs from a pinned point goes with it
            targets += self.ancestors[:, point, None] * (pinned - targets)[:, None, point]
        weights = np.ones(motion.shape[:2])
        weights[:, pins.points] = pins.weights
        freedoms, columns = (
            self.freedoms.copy(),
            self.links["coordinate"][self.freedoms["link"][self.hinges]],
        )
        bounds = self.ranges[columns] + (ends[0] - self._angles(ends[:1])[0])[columns, None]
        limits = (
            np.minimum(bounds[:, 0], prior[:, columns].min(axis=0)),
            np.maximum(bounds[:, 1], prior[:, columns].max(axis=0)),
        )
        freedoms["low"][self.hinges], freedoms["high"][self.hinges] = limits
        fixed = self.links, freedoms, self.carried, self.carriers, targets, weights
        priors = self._packed(prior)
        found = priors.copy()
        follow(*fixed, priors, LOOSE * self.inertia, found, True)
        # Following alone snaps a limb round as it straightens. So smooth it, and follow again.
        found += progress[:, None] ** LATE * (self._facing(priors[-1], found[-1]) - found[-1])
        times, rough = progress * tempos / SMOOTHING, found.copy()
        for _ in range(SMOOTHING_PASSES):
            diffuse(found, times)
        # The ends keep their velocities, which the segments beside them share.
        found += np.exp(-np.square(np.minimum(times, times[-1] - times) / 2))[:, None] * (
            rough - found
        )
        smooth = self._unpacked(found, prior, ends)
        ranged = self.ranged & ~self.moves[pins.asked][:, self.balls[:, 0]].any(axis=0)
        inside = self._within_ranges(smooth, ranged)
        strayed = (inside != smooth)[:, self.columns].any(axis=(0, 2))
        stiffness = FIRM * self.inertia
        stiffness[self.balls[strayed]] *= HELD
        priors = self._packed(inside)
        found = priors.copy()
        follow(*fixed, priors, stiffness, found, False)
        # Pins that a limb cannot meet within its ranges would jerk it from one frame to the next.
        for _ in range(SLOW_PASSES):
            change = found - priors
            diffuse(change, times)
            priors += change
        priors[:, columns] = priors[:, columns].clip(*limits)
        return self._within_ranges(self._unpacked(priors, prior, ends), ranged)

    def followed(
        self, targets: Array, weights: Array, prior: Array, limits: Array, stiffer: Array
    ) -> Array:
        """The poses (T, D) that meet points (T, P, 3) which a skeleton could, with no smoothing.

        `prior` (T, D) has the ends, and settles what is left open. `limits` (2, D) bind the hinges.
        `stiffer` (D,) is how many times as firmly a ball joint keeps to the prior about each axis.
        """
        freedoms, priors = self.freedoms.copy(), self._packed(prior)
        columns = self.links["coordinate"][freedoms["link"][self.hinges]]
        freedoms["low"][self.hinges], freedoms["high"][self.hinges] = limits[:, columns]
        found, stiffness = priors.copy(), LOOSE * self.inertia
        axes = self.skeleton.rotation_axes[self.turning]
        stiffness[np.take_along_axis(self.balls, axes, 1)] *= stiffer[self.columns]
        fixed = self.links, freedoms, self.carried, self.carriers, targets, weights
        follow(*fixed, priors, stiffness, found, True)
        follow(*fixed, priors, stiffness, found, False)
        return self._unpacked(found, prior, prior[[0, -1]])

    def _facing(self, packed: Array, other: Array) -> Array:
        """A packed pose, with its quaternions' signs those of another."""
        size = len(self.skeleton.names)
        ours, theirs = packed[size:].reshape(-1, 7), other[size:].reshape(-1, 7)
        return np.append(packed[:size], np.where((ours * theirs).sum(1)[:, None] < 0, -ours, ours))

    def _at_full_length(self, motion: Array, prior: Array) -> Array:
        """Averaging shortens bones, and a skeleton would bend its elbows to match.

        The shorter a bone has become the less its direction means, so the more it is the prior's.
        """
        bones, sound = (
            self.bones @ motion,
            self.bones @ self.skeleton.tree.positions(prior, self.carried),
        )
        lengths = np.linalg.norm(sound, axis=-1, keepdims=True) + 1e-300
        lost = 1 - np.linalg.norm(bones, axis=-1, keepdims=True).clip(max=lengths) / lengths
        aimed = bones + DOUBT * lost**2 * sound
        aimed *= lengths / (np.linalg.norm(aimed, axis=-1, keepdims=True) + 1e-300)
        points = self.ancestors @ np.where(self.has_bone[:, None], aimed, bones)
        return points + (motion - points).mean(axis=1, keepdims=True)

    def _packed(self, poses: Array) -> Array:
        balls = np.zeros((len(poses), len(self.turning), 7))
        balls[..., 3:] = self.skeleton.quaternions(poses)
        return np.hstack([poses, balls.reshape(len(poses), -1)])

    def _unpacked(self, packed: Array, prior: Array, ends: Array) -> Array:
        """Channels that run on from the start's without a jump, to the goal or its equivalent."""
        size, columns = prior.shape[1], self.skeleton.rotation_columns
        packed[-1] = self._packed(prior[-1:])[0]
        poses = prior.copy()
        poses[:, self.free_columns] = packed[:, self.free_columns]
        turns = packed[:, size:].reshape(len(poses), len(columns), 7)[..., 3:]
        angles = euler.continuous(turns, self.skeleton.rotation_axes)
        both = np.stack([angles, angles * (1, -1, 1) + np.pi])
        offsets = ends[0, columns] - both[:, 0]
        both += (offsets - euler.wrapped(offsets))[:, None]
        apart = np.square(euler.wrapped(offsets)).sum(axis=-1, keepdims=True)
        poses[:, columns] = np.where(apart[0] <= apart[1], both[0], both[1])
        poses[-1] = self.skeleton.with_quaternions(poses[-1], turns[-1])
        poses[0] = ends[0]
        poses[-1] = np.where(abs(poses[-1] - ends[1]) < SAME_ANGLE, ends[1], poses[-1])
        return poses

    def _within_ranges(self, poses: Array, ranged: Array) -> Array:
        """Ball joints clipped to their recorded ranges, unless an end is already beyond them."""
        columns = self.columns[ranged]
        low, high = self.ranges[columns, 0], self.ranges[columns, 1]
        angles = self._angles(poses)
        own = angles[:, columns]
        bound = ((own[[0, -1]] >= low) & (own[[0, -1]] <= high)).all(axis=(0, 2))
        columns = columns[bound & ((own < low) | (own > high)).any(axis=(0, 2))]
        inside = poses.copy()
        if len(columns):
            angles[:, columns] = angles[:, columns].clip(*np.moveaxis(self.ranges[columns], -1, 0))
            if self.middle is not None:
                angles = turned_to(self.skeleton, poses, self.middle, angles)
            inside[1:-1, columns] = angles[1:-1, columns]
        return inside

    def _angles(self, poses: Array) -> Array:
        return (
            poses.copy() if self.middle is None else turn_angles(self.skeleton, poses, self.middle)
        )
