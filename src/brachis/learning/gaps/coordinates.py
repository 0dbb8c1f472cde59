"""A take as channels (T, C, k) that can be filled as plain numbers, for each kind of body."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.bodies.markers import Markers
from brachis.bodies.skeleton import Skeleton
from brachis.kinematics.euler import steady_signs
from brachis.learning.gaps.labels import real_markers
from brachis.learning.gaps.outliers import Screening, screened, whole_points
from brachis.learning.gaps.segments import lengths
from brachis.trajectory import Trajectory

DRAWS = 16  # of errors in a body's coordinates, to see how far they move its points


class Coordinates:
    """Plain vectors: each coordinate is a channel.

    Attributes:
        names: What users choose among, and what reports list: coordinates, or markers.
        recorded: (T, D) the take's poses, with NaN for whatever is not finite.
    """

    def __init__(self, take: Trajectory) -> None:
        self.take, self.names = take, take.track_names
        self.recorded = np.where(np.isfinite(take.positions), take.positions, np.nan)

    def usual(self) -> Array:
        """Which of the `names` are filled unless the user chooses."""
        return np.ones(len(self.names), bool)

    def channels(self, poses: Array) -> Array:
        """Poses (T, D) as channels."""
        return poses[..., None].copy()

    def poses(self, channels: Array, recorded: Array) -> Array:
        """The inverse of `channels`, written as the `recorded` poses (T, D) were."""
        return channels.reshape(len(channels), -1)

    def screened(self, poses: Array, chosen: Array) -> Screening:
        """The channels that may be learned from, and flags (T, len(names)) on the faults."""
        sound = np.zeros((len(poses), len(self.names)), bool)
        return Screening(self.channels(poses), sound, sound, sound)

    def by_name(self, values: Array) -> Array:
        """Values (T, C) of the channels, as (T, len(names))."""
        return values

    def any_by_name(self, flags: Array) -> Array:
        """Flags (T, D) on the poses, as (T, len(names))."""
        return np.asarray(flags.reshape(len(flags), len(self.names), -1).any(axis=2))

    def placed(self, poses: Array) -> Array:
        """Where there is no gap, in the shape of `uncertainty`."""
        body = self.take.body
        return np.asarray(np.isfinite(body.points(poses) if body else poses[..., None]).all(axis=2))

    def uncertainty(self, channels: Array, bounds: Array, filled: Array) -> Array:
        """`Trajectory.uncertainty`, from the bounds (T, C) on the channels' errors, and which of
        the `names` were `filled` (T, N)."""
        return np.where(filled, bounds, 0.0)

    def learnable(self, take: Trajectory, frames: Array) -> Trajectory:
        """The take without what is seldom seen in the `frames`, which a model can do without."""
        values = self.channels(take.positions)
        seen = np.isfinite(values[frames]).mean(axis=(0, 2))
        kept = np.flatnonzero(seen >= 0.9 * seen.max())
        values = values[:, kept, 0] if values.shape[2] == 1 else values[:, kept]
        return Trajectory(values, times=take.times, names=[self.names[at] for at in kept])

    def reshaped(self, poses: Array, measured: Array, gaps: list[Array]) -> Array:
        """The poses (T, D) with the body's shape restored in `gaps` where nothing was seen."""
        return poses


class MarkerCoordinates(Coordinates):
    """Each marker is a channel of three numbers."""

    def usual(self) -> Array:
        return real_markers(self.take)

    def channels(self, poses: Array) -> Array:
        points = poses.reshape(len(poses), -1, 3)
        return whole_points(points)

    def screened(self, poses: Array, chosen: Array) -> Screening:
        points = self.channels(poses)
        points[:, ~(chosen | self.usual())] = np.nan
        return screened(points, self.take.times)

    def reshaped(self, poses: Array, measured: Array, gaps: list[Array]) -> Array:
        from brachis.learning.gaps.bones import rigid_across  # slow, and seldom needed

        return rigid_across(self.take.with_positions(poses), measured, gaps)


class JointCoordinates(Coordinates):
    """A robot's joints, and its base's quaternion with a sign that does not jump."""

    @property
    def body(self) -> Body:
        assert self.take.body
        return self.take.body

    def channels(self, poses: Array) -> Array:
        values = poses.copy()
        for columns in self.body.unit_quaternions:
            values[:, columns] = _steady(values[:, columns])
        return values[..., None]

    def poses(self, channels: Array, recorded: Array) -> Array:
        return self.body.normalised(channels[..., 0])

    def uncertainty(self, channels: Array, bounds: Array, filled: Array) -> Array:
        """How far the body's points move, in root mean square, when each channel is at either
        end of its bound."""
        frames = np.flatnonzero(filled.any(axis=1))
        spread = np.zeros((len(channels), len(self.body.point_names)))
        if len(frames):
            middle, reach = channels[frames], np.nan_to_num(bounds[frames, :, None])
            recorded = np.nan_to_num(self.recorded[frames])
            points = self.body.points(self.poses(middle, recorded))
            for signs in np.random.default_rng(0).choice([-1, 1], (DRAWS, bounds.shape[1], 1)):
                moved = self.body.points(self.poses(middle + signs * reach, recorded))
                spread[frames] += np.square(lengths(moved - points)) / DRAWS
        return np.sqrt(spread)

    def learnable(self, take: Trajectory, frames: Array) -> Trajectory:
        return take


class SkeletonCoordinates(JointCoordinates):
    """Angles with no jump at ±180°, and a quaternion for each joint that turns freely."""

    body: Skeleton

    def channels(self, poses: Array) -> Array:
        values = poses.copy()
        for column in np.flatnonzero(self.body.is_angle):
            seen = np.isfinite(values[:, column])
            values[seen, column] = np.unwrap(values[seen, column])
        turns = self.body.quaternions(poses)
        for joint in range(turns.shape[1]):
            turns[:, joint] = _steady(turns[:, joint])
        others = np.delete(values, self.body.rotation_columns.ravel(), axis=1)
        return np.hstack([others, turns.reshape(len(poses), -1)])[..., None]

    def by_name(self, values: Array) -> Array:
        """Each of a joint's three angles gets the largest value of its quaternion."""
        turning = self.body.rotation_columns
        named = np.zeros((len(values), len(self.names)), values.dtype)
        others = np.delete(np.arange(len(self.names)), turning.ravel())
        named[:, others] = values[:, : len(others)]
        turns = values[:, len(others) :].reshape(len(values), -1, 4)
        named[:, turning] = turns.max(axis=2, keepdims=True)
        return named

    def poses(self, channels: Array, recorded: Array) -> Array:
        values, frames = channels[..., 0], np.arange(len(recorded))[:, None]
        seen, columns = np.isfinite(recorded), np.arange(recorded.shape[1])
        latest = np.maximum.accumulate(np.where(seen, frames, seen.argmax(axis=0)), axis=0)
        restored = np.nan_to_num(recorded[latest, columns])
        others = np.delete(columns, self.body.rotation_columns.ravel())
        offsets = restored[:, others] - values[latest[:, others], np.arange(len(others))]
        wound = np.nan_to_num(offsets / (2 * np.pi)).round() * self.body.is_angle[others]
        restored[:, others] = values[:, : len(others)] + 2 * np.pi * wound
        turns = values[:, len(others) :].reshape(len(values), -1, 4)
        return self.body.with_quaternions(restored, turns / lengths(turns)[..., None])


KINDS = {Markers: MarkerCoordinates, Skeleton: SkeletonCoordinates, Body: JointCoordinates}


def coordinates_of(take: Trajectory) -> Coordinates:
    """The channels that suit the take's body."""
    kinds = (KINDS[kind] for kind in type(take.body).__mro__ if kind in KINDS)
    return next(kinds, Coordinates)(take)


def _steady(quaternions: Array) -> Array:
    """Quaternions (T, 4), each with the sign that lies nearer the last one seen."""
    seen = np.flatnonzero(np.isfinite(quaternions).all(axis=1))
    steady = quaternions.copy()
    steady[seen] *= steady_signs(quaternions[seen])
    return steady
