"""The prior for a machine's motion: short as well as smooth, and at rest at both ends.

Its energy is Σ‖Δx‖² + (RAMP · T)² Σ‖Δ²x‖² over the change from the mean, with precision R.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.solvers.equations import covering_steps, prescribed_rows

RAMP = 0.1  # the share of the duration in which a motion gets up to speed
DAMPING = 0.5  # μ, relative to the smoothest mode


class Band(NamedTuple):
    """A Levenberg-Marquardt step on the energy.

    Attributes:
        covariance: (T, T), G = (R + μI)⁻¹, zero at the ends and at the moments that are held.
        pull: (T, T), R·G. The step from a path is pullᵀ · (mean − path).
    """

    covariance: Array
    pull: Array


@lru_cache(maxsize=32)
def band(
    steps: int, held: tuple[tuple[tuple[float, float], int], ...] = (), faithful: bool = False
) -> Band:
    """The prior on `steps` poses, conditioned on no change in the `held` spans and derivatives.

    A `faithful` prior also pays for distance from the mean, so that a detour stays local.
    """
    impulses = np.eye(steps)[:, 1:-1]
    mirrored = np.vstack([impulses[1], impulses, impulses[-2]])  # which means rest at the ends
    speeds, bends = np.diff(impulses, axis=0), np.diff(mirrored, 2, axis=0) * RAMP * steps
    bends[[0, -1]] *= np.sqrt(0.5)
    precision = speeds.T @ speeds + bends.T @ bends
    precision += faithful * np.eye(steps - 2) / (RAMP * steps) ** 2
    damping = DAMPING * np.linalg.eigvalsh(precision)[0]
    covariance = np.pad(np.linalg.inv(precision + damping * np.eye(steps - 2)), 1)
    if held:
        rows = [
            row for span, order in held for _, row, _ in prescribed_rows(span, order, steps, True)
        ]
        for begin, end in (covering_steps(span, steps) for span, _ in held if span[0] < span[1]):
            rows += list(np.diff(np.eye(steps)[begin : end + 1], 2, axis=0))
        across = np.array(rows) @ covariance
        covariance -= (
            across.T @ np.linalg.pinv(across @ np.transpose(rows), 1e-12, hermitian=True) @ across
        )
    return Band(covariance, np.pad(precision, 1) @ covariance)


@lru_cache(maxsize=32)
def easing(steps: int) -> Array:
    """(T,): how far along a straight line the motion of least energy is at each step."""
    centred, half = np.linspace(-0.5, 0.5, steps) / RAMP, 0.5 / RAMP
    along = centred * np.cosh(half) - np.sinh(centred)
    return (along - along[0]) / (along[-1] - along[0])


def coming_to_rest(steps: int) -> Array:
    """(T,): a warp of time from 0 to 1 that changes little but to start and end with zero slope."""
    time = np.linspace(0, 1, steps)
    early, late = (part * np.exp(-part / (RAMP / 2)) * (1 - part) ** 2 for part in (time, 1 - time))
    return time - early + late
