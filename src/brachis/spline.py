"""The twice-differentiable cubic spline through evenly spaced poses. Its parameter counts steps."""

import numpy as np

from brachis.arrays import Array
from brachis.compiled.jit import inline, kernel
from brachis.curve import Curve

# A pose's weight falls by a factor of 0.27 a step, so it is below rounding this far away.
INFLUENCE, ROUNDING = 32, 1e-14


@kernel
def spline_slopes(poses: Array, at_rest: bool) -> Array:
    """Slopes (T, D) a step. The ends are clamped to zero if `at_rest`, or else not-a-knot."""
    count, size = poses.shape
    last = count - 1
    slopes, upper = np.zeros((count, size)), np.zeros(count)
    # A tridiagonal system: mᵢ₋₁ + 4mᵢ + mᵢ₊₁ = 3(yᵢ₊₁ − yᵢ₋₁), closed by an equation at each end.
    couple = 0.0 if at_rest else float(min(count - 2, 2))
    if not at_rest:
        near, far = (1.0, 0.0) if count == 2 else (2.0, 0.0) if count == 3 else (2.5, 0.5)
        beyond = min(2, last)
        for d in range(size):
            slopes[0, d] = near * (poses[1, d] - poses[0, d])
            slopes[0, d] += far * (poses[beyond, d] - poses[1, d])
            slopes[last, d] = near * (poses[last, d] - poses[last - 1, d])
            slopes[last, d] += far * (poses[last - 1, d] - poses[last - beyond, d])
    upper[0] = couple
    for i in range(1, last):
        upper[i] = 1.0 / (4.0 - upper[i - 1])
        for d in range(size):
            slopes[i, d] = (3.0 * (poses[i + 1, d] - poses[i - 1, d]) - slopes[i - 1, d]) * upper[i]
    for d in range(size):
        slopes[last, d] -= couple * slopes[last - 1, d]
        slopes[last, d] /= 1.0 - couple * upper[last - 1]
    for i in range(last - 1, -1, -1):
        for d in range(size):
            slopes[i, d] -= upper[i] * slopes[i + 1, d]
    return slopes


@inline
def locate(place: float, count: int) -> tuple[int, float]:
    """The piece in which a place, in steps, lies, and how far along it."""
    piece = min(int(place), count - 2)
    return piece, place - piece


@inline
def cubic_terms(poses: Array, slopes: Array, piece: int, d: int) -> tuple[float, ...]:
    """The coefficients of 1, u, u² and u³ for one coordinate of one piece."""
    rise = poses[piece + 1, d] - poses[piece, d]
    cubic = slopes[piece, d] + slopes[piece + 1, d] - 2 * rise
    return poses[piece, d], slopes[piece, d], rise - slopes[piece, d] - cubic, cubic


@inline
def spline_at(poses: Array, slopes: Array, place: float, d: int) -> float:
    piece, u = locate(place, len(poses))
    value, slope, square, cubic = cubic_terms(poses, slopes, piece, d)
    return value + u * (slope + u * (square + u * cubic))


def spline_curve(poses: Array, at_rest: bool) -> Curve:
    return Curve(np.arange(len(poses), dtype=float), poses, spline_slopes(poses, at_rest))


def resample(poses: Array, count: int, at_rest: bool) -> Array:
    """`count` evenly spaced poses on the spline, as a new array."""
    if count == len(poses):
        return poses.copy()
    return spline_curve(poses, at_rest).at(np.linspace(0, len(poses) - 1, count))


def spline_weights(count: int, place: float, derivative: int, at_rest: bool) -> Array:
    """The weights (count,) of the poses in the spline's value, or a derivative, at one place."""
    first, last = max(0, int(place) - INFLUENCE), min(count, int(place) + INFLUENCE)
    weights = np.zeros(count)
    impulses = spline_curve(np.eye(last - first), at_rest)
    weights[first:last] = impulses.at(np.array([place - first], float), derivative)[0]
    return weights * (np.abs(weights) > ROUNDING)  # so that a row of zeros is seen to be one
