"""ROS 2's trajectory_msgs/JointTrajectory, and how joint_trajectory_controller joins its points.

Two neighbouring points are joined by a straight line, by a cubic if both have velocities, or by a
quintic if both have accelerations as well.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from brachis.arrays import Array
from brachis.curve import Curve
from brachis.errors import InputError
from brachis.io.bounds import basis
from brachis.io.source import check_size

NANO = 10**9
FIELDS = ("positions", "velocities", "accelerations", "effort")
# How closely cubic pieces follow a quintic: in radians or metres, and in shares of a joint's peak
# acceleration. The latter is half of what retiming leaves to spare.
POSITION_ERROR, ACCELERATION_ERROR = 1e-7, 5e-4
CORNER = 1e-7  # the share of a straight segment in which the curve turns onto it


@dataclass(frozen=True)
class JointTrajectory:
    """Joints' names, times (T,) in whole nanoseconds, and those of `FIELDS` given, (T, D) each.

    A point that lacks a field has NaN there.
    """

    names: list[str]
    nanoseconds: Array
    fields: dict[str, Array]
    frame_id: str = ""
    stamp: int = 0

    def point(self, index: int) -> dict[str, Array]:
        """One point's `FIELDS`, with an empty array for each that it lacks."""
        given = {key: values[index] for key, values in self.fields.items()}
        return {
            key: given[key] if key in given and np.isfinite(given[key]).all() else np.empty(0)
            for key in FIELDS
        }


def quintics(widths: Array, first: Array, last: Array) -> Array:
    """Bézier points (6, N, D) of the quintics between states (3, N, D), `widths` (N, 1) apart."""
    halves = []
    for (position, velocity, acceleration), step in ((first, widths / 5), (last, -widths / 5)):
        ahead = position + velocity * step
        halves.append([position, ahead, ahead + (velocity + 1.25 * acceleration * step) * step])
    return np.array(halves[0] + halves[1][::-1])


def segments(widths: Array, states: Array) -> Array:
    """Bézier points (6, N, D) of what the controller plays through `states` (3, N + 1, D).

    Lines and cubics are the quintics with their own rates at the ends.
    """
    first, last = states[:, :-1].copy(), states[:, 1:].copy()
    _, sloped, bent = np.isfinite(first + last).all(axis=2, keepdims=True)
    if (bent & ~sloped).any():
        raise InputError(
            f"Point {(bent & ~sloped).argmax()} and the next have accelerations, but not both have "
            "velocities. A controller cannot join them: add the one, or remove the other."
        )
    mean = (last[0] - first[0]) / widths
    for end in first, last:
        end[1] = np.where(sloped, end[1], mean)
    first[2] = np.where(bent, first[2], (6 * mean - 4 * first[1] - 2 * last[1]) / widths)
    last[2] = np.where(bent, last[2], (2 * first[1] + 4 * last[1] - 6 * mean) / widths)
    return quintics(widths, first, last)


def along(points: Array, fractions: Array, derivative: int = 0) -> Array:
    """(..., N, D), `fractions` (..., N) of the way along Bézier curves (K, N, D) of unit width."""
    for _ in range(derivative):
        points = (len(points) - 1) * np.diff(points, axis=0)
    return np.einsum("...nk,knd->...nd", basis(len(points) - 1, fractions), points)


def played(message: JointTrajectory) -> Curve | None:
    """The controller's curve; or None if it is straight throughout, or the positions have gaps."""
    positions, times = message.fields["positions"], message.nanoseconds / NANO
    if (
        len(times) < 2
        or not np.isfinite(positions).all()
        or not message.fields.keys() & FIELDS[1:3]
    ):
        return None
    absent, widths = np.full_like(positions, np.nan), np.diff(times)[:, None]
    states = np.array([message.fields.get(key, absent) for key in FIELDS[:3]])
    points = segments(widths, states)
    straight = ~np.isfinite(states[1, :-1] + states[1, 1:]).all(axis=1)
    if straight.all():
        return None

    # A straight segment gets a knot just inside each end, since the velocity may jump there.
    counts = np.where(straight, 3, _cubics_needed(points, widths))
    check_size(int(counts.sum()), 6 * positions.shape[1])
    segment = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(segment)) - (np.cumsum(counts) - counts)[segment]
    corners = np.array([0, CORNER, 1 - CORNER])[rank.clip(max=2)]
    fractions = np.where(straight[segment], corners, rank / counts[segment])
    knots = np.r_[times[segment] + fractions * widths[segment, 0], times[-1]]
    knots, distinct = np.unique(knots, return_index=True)
    segment = np.r_[segment, segment[-1]][distinct]
    fractions = (knots - times[segment]) / widths[segment, 0]
    slopes = along(points[:, segment], fractions, 1) / widths[segment]
    stated = np.isfinite(states[1]).all(axis=1)
    slopes[np.searchsorted(knots, times[stated])] = states[1, stated]
    return Curve(knots, along(points[:, segment], fractions), slopes)


def _cubics_needed(points: Array, widths: Array) -> Array:
    """(N,). Over h, Hermite's cubic is within h⁴·|q⁗|/384, and its acceleration h²·|q⁗|/12."""
    fourth = 120 * abs(np.diff(points, 4, axis=0)).max(axis=0)
    fourth[fourth < 1e-11 * abs(points).max()] = 0  # rounding
    ends = 20 * abs(np.diff(points, 2, axis=0)[[0, -1]]) / widths**2
    peak = np.maximum(ends.max(axis=(0, 1)), fourth / (24 * widths**2)).clip(1e-300)
    for_position = (fourth / (384 * POSITION_ERROR)) ** 0.25
    for_acceleration = np.sqrt(fourth / (12 * widths**2 * peak) / ACCELERATION_ERROR)
    needed = np.maximum(for_position, for_acceleration).max(axis=1)
    if not (needed < 2**31).all():
        raise InputError(
            "Its velocities or accelerations are too large for the times of its points."
        )
    return np.ceil(needed).clip(1).astype(np.int64)
