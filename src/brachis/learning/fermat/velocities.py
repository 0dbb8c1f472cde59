"""Velocities of recordings, smoothed just as much as their noise needs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.trajectory import Trajectory

NOISE_SHARE = 0.002  # of the mean squared speed, once smoothed
NOISE_PROBES = 128  # frames, enough for a steady median
FEWEST_FRAMES = 12  # to tell noise from motion
WIDENING = 1.4  # from one window that is tried to the next
FEWEST_WINDOWS = 5  # in a take, or smoothing would erase its motion
LONGEST_WINDOW = 64  # frames: a take that has not moved beyond its noise by then is at rest
NUMBERS_A_CHUNK = 500_000  # bounds memory


class Samples(NamedTuple):
    """A stretch of one recording.

    Attributes:
        times: (N,).
        poses, velocities: (N, D).
        squared_speeds: (N,), less what the remaining noise adds.
        seconds: (N,) the time that each sample stands for.
    """

    times: Array
    poses: Array
    velocities: Array
    squared_speeds: Array
    seconds: Array


def samples(take: Trajectory) -> Iterator[Samples]:
    """The take's velocities, a few megabytes at a time.

    A velocity is the difference between the means of two adjacent windows of frames. Over
    windows of w frames, white noise of variance σ² leaves 2σ²/w in that difference.
    """
    noise = _noise(take.positions)
    window = _window(take.positions, noise)
    # Means of half windows are shared by the samples, which overlap by half.
    block, lag = (window // 2, 2) if window > 1 else (1, 1)
    blocks = len(take) // block
    shared = 2 * lag - 1
    chunk = max(NUMBERS_A_CHUNK // len(take.names), 16)
    for first in range(0, blocks - shared, chunk):
        frames = slice(first * block, min(first + chunk + shared, blocks) * block)
        poses = _window_means(take.positions[frames], block, lag)
        times = _window_means(take.times[frames, None], block, lag)[:, 0]
        apart = times[lag:] - times[:-lag]
        velocities = poses[lag:] - poses[:-lag]
        middles = poses[:-lag] + 0.5 * velocities
        velocities /= apart[:, None]
        squares = np.einsum("ij,ij->i", velocities, velocities)
        from_noise = np.minimum(2 * noise / window / apart**2, squares)
        yield Samples(
            times[:-lag] + apart / 2, middles, velocities, squares - from_noise, apart / lag
        )


def _window_means(values: Array, block: int, lag: int) -> Array:
    if block > 1:
        values = values.reshape(-1, block, values.shape[1]).mean(axis=1)
    return values if lag == 1 else 0.5 * (values[1:] + values[:-1])


def _probes(count: int) -> Array:
    return np.linspace(0, count - 1, min(count, NOISE_PROBES)).astype(int)


def _noise(poses: Array) -> float:
    """The variance of white noise summed over coordinates, from fourth differences."""
    if len(poses) < FEWEST_FRAMES:
        return 0.0
    first = _probes(len(poses) - 4)
    fourth = sum(weight * poses[first + lag] for lag, weight in enumerate((1, -4, 6, -4, 1)))
    return float(np.median(np.square(fourth).sum(axis=1))) / 70


def _window(poses: Array, noise: float) -> int:
    """The fewest frames a window, one or an even number, that bring the noise down."""
    window = 1
    while (wider := 2 * int(WIDENING / 2 * window + 1)) <= len(poses) // FEWEST_WINDOWS:
        first = _probes(len(poses) - window)
        moved = np.square(poses[first + window] - poses[first]).sum(axis=1).mean() - 2 * noise
        if 2 * noise / window <= NOISE_SHARE * moved or window > LONGEST_WINDOW:
            break
        window = wider
    return window
