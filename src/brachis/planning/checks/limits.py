"""Whether a robot's motion keeps to the limits that its files state."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.curve import MOST_STRAY
from brachis.planning.checks.motion import Motion
from brachis.planning.ends import LIMIT_TOLERANCE
from brachis.planning.task import ENDS
from brachis.terms.limits import RATES, Ranges
from brachis.terms.term import Violation

KINDS = "velocity", "acceleration", "jerk"
RATE_TOLERANCE = 1e-3  # of a limit
DIGITS = 1e-6  # by which a table's numbers may have been rounded


def range_violations(motion: Motion, robot: Robot) -> Iterator[Violation]:
    """The worst for each joint."""
    lower, upper = (limits.copy() for limits in robot.ranges)
    while found := Ranges(robot.names, lower, upper, ENDS).check(motion.path):
        if found.amount <= LIMIT_TOLERANCE + MOST_STRAY:
            break
        yield motion.in_seconds(found)
        joint = robot.names.index(str(found.joint))
        lower[joint], upper[joint] = -np.inf, np.inf


def rate_violations(motion: Motion, robot: Robot) -> Iterator[Violation]:
    """The worst for each joint and kind of limit."""
    times, poses = motion.take.times, motion.take.positions
    if motion.curve:
        times = np.linspace(motion.first, motion.last, 2000)
        poses = motion.curve.at(times)
    for order, kind in enumerate(KINDS[:2], 1):
        limits = np.where(robot.stated(kind), getattr(robot, f"{kind}_limits"), np.inf)
        peaks, when = _least_peaks(times, poses, order)
        for joint in np.flatnonzero(peaks > limits * (1 + RATE_TOLERANCE)):
            name, excess = robot.names[joint], float(peaks[joint] / limits[joint] - 1)
            message = f"{name} passes its {RATES[order]} by {100 * excess:.3g}%"
            yield Violation(message, float(when[joint]), excess, joint=name)


def _least_peaks(times: Array, poses: Array, order: int) -> tuple[Array, Array]:
    """(D,) each: how high a derivative must get on any smooth curve through the rows, and when.

    A divided difference is the derivative at some time among its rows. Rounding hides it where
    those are close, so rows that lie ever further apart are tried too.
    """
    peaks, when, stride = np.zeros(poses.shape[1]), np.zeros(poses.shape[1]), 1
    while stride * order < len(times):
        rates, doubt = poses, np.full((len(times), 1), DIGITS)
        for k in range(1, order + 1):
            gain = k / (times[k * stride :] - times[: -k * stride])[:, None]
            rates = (rates[stride:] - rates[:-stride]) * gain
            doubt = (doubt[stride:] + doubt[:-stride]) * gain
        sure = np.abs(rates) - doubt
        rows, higher = sure.argmax(axis=0), sure.max(axis=0) > peaks
        when[higher] = ((times[rows] + times[rows + order * stride]) / 2)[higher]
        peaks, stride = np.maximum(peaks, sure.max(axis=0)), 4 * stride
    return peaks, when
