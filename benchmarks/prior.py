"""Sampling the conditioned prior as it grows, beside dense algebra; and STOMP on a Python cost."""

from functools import partial

import numpy as np

import brachis as bx
from benchmarks.common import median_seconds, table

SAMPLES = 10
DENSE_STEPS = 1000


def banded(steps, size):
    constraints = [bx.Via(np.ones(size), at=0.5), bx.Velocity(np.zeros(size), at=0)]
    return bx.TrajectoryPrior(np.zeros((steps, size)), constraints).sample(SAMPLES, seed=0)


def dense(steps, size):
    """The usual way: invert R and draw from a full covariance, here with no conditioning at all."""
    difference = np.diff(np.eye(steps), 2, axis=0)[:, 1:-1]
    factor = np.linalg.cholesky(np.linalg.inv(difference.T @ difference))
    return factor @ np.random.default_rng(0).normal(size=(SAMPLES, steps - 2, size))


def disc(paths):
    return (0.4 - np.linalg.norm(paths[..., :2], axis=-1)).clip(0)


def main():
    rows = []
    for steps, size in [
        (100, 100),
        (1000, 100),
        (10_000, 100),
        (1000, 10),
        (1000, 1000),
        (10_000, 1000),
    ]:
        seconds = median_seconds(partial(banded, steps, size), 3)
        peer = 1e3 * median_seconds(partial(dense, steps, size), 3) if steps <= DENSE_STEPS else ""
        rows.append([steps, size, 1e3 * seconds, 1e9 * seconds / (SAMPLES * steps * size), peer])
    table(
        f"{SAMPLES} conditioned samples",
        ["Steps", "Coordinates", "ms", "ns a number", "Dense, ms"],
        rows,
    )
    rows = []
    for steps, size in [(50, 2), (500, 2), (50, 20), (50, 990)]:
        solve = partial(bx.plan, -np.eye(size)[0], np.eye(size)[0], costs=[disc], steps=steps)
        rows.append(
            [steps, size, len(solve().history) - 1, solve().cost, 1e3 * median_seconds(solve)]
        )
    table(
        "STOMP round a disc, where the shortest way is 2.16",
        ["Steps", "Coordinates", "Iterations", "Length", "ms"],
        rows,
    )


if __name__ == "__main__":
    main()
