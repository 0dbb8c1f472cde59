"""Fitting a take to what a format can hold: an even rate, and no gaps."""

from __future__ import annotations

import copy
import math

import numpy as np

from brachis.arrays import Array, positive
from brachis.errors import InputError
from brachis.io.source import MOST_VALUES, nearest, source_rows
from brachis.trajectory import Trajectory

LONE_POSE_RATE = 120.0
MOST_GROWTH = 20
STILL = 1e-9
ROUNDING = 0.1  # of a step: 120 Hz printed to the millisecond is out by 0.06


def commands_joints(take: Trajectory) -> bool:
    """Whether a robot may be made to play it, so that what lies between its poses matters."""
    return bool((take.body and take.body.is_solid) or (take.source and take.source.commands_joints))


def at_rate(take: Trajectory, rate: float) -> Trajectory:
    """The take at `rate` poses a second. The last pose is kept, up to one step late.

    Joints that end their curve on the move cannot wait, so their last pose comes on time.
    """
    if take.rate and math.isclose(take.rate, positive(rate, "rate"), rel_tol=1e-9):
        timed = copy.copy(take)
    else:
        steps = take.duration * positive(rate, "rate")
        if steps * len(take.names) > MOST_VALUES:
            raise InputError(f"At {rate:g} Hz it is past the limit of {MOST_VALUES:,} values.")
        times = take.times[0] + np.arange(math.ceil(steps - 1e-6) + 1) / rate
        if (curve := take.curve) and commands_joints(take):
            beyond = abs(curve.at(times[-1:]) - take.positions[-1]).max()
            if max(beyond, abs(take.at(take.times[-1], 1)).max()) > STILL:
                times[-1] = take.times[-1]
        timed = resampled(take, times)
    timed.resampled = True
    return timed


def evenly(take: Trajectory) -> tuple[Trajectory, float]:
    """The take and its rate. Uneven times are resampled, keeping the ends and the duration."""
    stated = take.source.rate if take.source else None
    if len(take) == 1:
        return take, stated or LONE_POSE_RATE
    if rate := take.rate:
        return take, stated if stated and math.isclose(stated, rate, rel_tol=1e-9) else rate
    grid = np.linspace(take.times[0], take.times[-1], len(take))
    if take.curve is None and abs(take.times - grid).max() <= ROUNDING * (grid[1] - grid[0]):
        return take, (len(take) - 1) / take.duration
    usual_step = float(np.median(np.diff(take.times)))
    steps = min(max(round(take.duration / usual_step), len(take) - 1), MOST_GROWTH * len(take))
    times = np.linspace(take.times[0], take.times[-1], steps + 1)
    return resampled(take, times), steps / take.duration


def first_frame(take: Trajectory, rate: float, numbers: Array | None = None) -> int:
    """The first frame's number: its own among its file's `numbers`, or counting time zero as 1."""
    rows = source_rows(take) if numbers is not None and rate == take.source.rate else None
    if numbers is not None and rows is not None:
        return int(numbers[rows[0]])
    number = round(take.times[0] * rate) + 1
    return number if 1 <= number < 2**31 - len(take) else 1


def frame_times(numbers: Array, rate: float) -> Array:
    """The times of numbered frames. Time zero is frame 1, or an earlier first frame."""
    return (numbers - min(numbers[0], 1)) / rate


def unrounded(times: Array, numbers: Array, rate: float) -> Array:
    """Printed times made exact, if they agree with their frames' numbers at the stated rate."""
    elapsed = (numbers - numbers[0]) / rate
    for exact in (frame_times(numbers, rate), numbers / rate, times[0] + elapsed):
        if abs(exact - times).max() <= min(1.001e-3, 0.501 / rate):
            return exact
    return times


def without_gaps(take: Trajectory, format: str) -> Array:
    """The take's positions, for a format that has no way to mark a gap."""
    if np.isnan(take.positions).any():
        frame, column = np.argwhere(np.isnan(take.positions))[0]
        raise InputError(
            f"{format} cannot mark gaps, and {take.names[column]!r} has one in frame {frame}. "
            "Fill the gaps first, or write CSV or NPZ."
        )
    return take.positions


def resampled(take: Trajectory, times: Array) -> Trajectory:
    """The take at other times, with its curve and its source."""
    # Times that differ from a frame's only by rounding must not reach into a gap beside it.
    rows = nearest(times, take.times)
    on_frame = abs(take.times[rows] - times) < 1e-9
    poses = take.at(np.where(on_frame, take.times[rows], times))
    timed = Trajectory(poses, times=times, names=take.names, body=take.body, curve=take.curve)
    return timed.annotated_from(take, rows)
