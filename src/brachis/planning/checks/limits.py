"""Whether a robot's motion keeps to the limits that its files state."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from brachis.arrays import Array
from brachis.bodies.robot import Robot
from brachis.curve import MOST_STRAY
from brachis.planning.checks.motion import Motion
from brachis.planning.ends import LIMIT_TOLERANCE
from brachis.planning.task import ENDS
from brachis.terms.drive import Drive, overload
from brachis.terms.limits import RATES, Ranges
from brachis.terms.motion_limits import Limits, limits_of
from brachis.terms.term import Violation

KINDS = "velocity", "acceleration", "jerk"
# Shares of a limit: for each rate, as a message read back needs; and for an effort judged by rows.
TOLERANCES, ESTIMATED = (1e-3, 1e-3, 1e-3), 0.02
EFFORT_STEP = 0.005  # seconds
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
    """The worst for each joint and rate, and for each effort."""
    limits = limits_of(robot, 1.0)
    rates = np.where([robot.stated(kind) for kind in KINDS], limits.rates, np.inf)
    if not motion.curve:
        yield from _in_rows(motion.take.times, motion.take.positions, limits._replace(rates=rates))
        return
    for order in range(len(KINDS)):
        left = np.where(np.arange(len(KINDS))[:, None] == order, rates, np.inf)
        while np.isfinite(left).any():
            own = limits._replace(rates=left, drive=None)
            found = own.violations(motion.curve, motion.first, motion.last)
            if not found or found[0].amount <= TOLERANCES[order]:
                break
            yield found[0]
            left[order, robot.names.index(str(found[0].joint))] = np.inf
    if limits.drive:
        borders = motion.curve.breaks(motion.take.times[[0, -1]])
        times, shares = limits.effort_shares(motion.curve, borders)
        yield from _overloads(limits.drive, shares, times, TOLERANCES[1])


def _in_rows(times: Array, poses: Array, limits: Limits) -> Iterator[Violation]:
    for order, most in enumerate(limits.rates, 1):
        peaks, when = _least_peaks(times, poses, order)
        for joint in np.flatnonzero(peaks > most * (1 + TOLERANCES[order - 1])):
            name, excess = limits.names[joint], float(peaks[joint] / most[joint] - 1)
            message = f"{name} passes its {RATES[order]} by {100 * excess:.3g}%"
            yield Violation(message, float(when[joint]), excess, joint=name)
    if limits.drive:
        yield from _overloads(limits.drive, *_efforts(limits.drive, times, poses), ESTIMATED)


def _efforts(drive: Drive, times: Array, poses: Array) -> tuple[Array, Array]:
    """Shares (N, D) by parabolas through rows far enough apart to hide rounding; and times (N,)."""
    stride = int(np.ceil(EFFORT_STEP / np.median(np.diff(times))))
    if len(times) <= 2 * stride:
        return drive.shares(poses)[:, 0], times
    steps = (times[stride:] - times[:-stride])[:, None]
    slopes, inner = (poses[stride:] - poses[:-stride]) / steps, slice(stride, -stride)
    bends = 2 * (slopes[stride:] - slopes[:-stride]) / (steps[stride:] + steps[:-stride])
    rates = slopes[:-stride] + bends * steps[:-stride] / 2
    return drive.shares(poses[inner], rates, bends, resting=False)[:, 0], times[inner]


def _overloads(drive: Drive, shares: Array, times: Array, tolerance: float) -> Iterator[Violation]:
    for joint in np.flatnonzero(np.abs(shares).max(axis=0) > 1 + tolerance):
        own = shares * (np.arange(shares.shape[1]) == joint)
        yield from (replace(v, moments=()) for v in filter(None, [overload(drive, own, times, 1)]))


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
