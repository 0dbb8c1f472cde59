"""Batched conversions between Euler angles and quaternions (x, y, z, w).

Angles (..., 3) about `axes` (..., 3), where 0 is x, 1 is y and 2 is z, stand for the product
R(axes[0], angles[0]) · R(axes[1], angles[1]) · R(axes[2], angles[2]). The three axes differ.
"""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array

GIMBAL_LOCK = 1e-9


def to_quaternions(angles: Array, axes: Array) -> Array:
    """Angles (..., G, 3) about axes (G, 3), as quaternions (..., G, 4)."""
    cos_a, cos_b, cos_c = np.moveaxis(np.cos(angles / 2), -1, 0)
    sin_a, sin_b, sin_c = np.moveaxis(np.sin(angles / 2), -1, 0)
    sign, groups = _handedness(axes), np.arange(len(axes))
    turns = np.empty((*angles.shape[:-1], 4))
    turns[..., groups, axes[:, 0]] = sin_a * cos_b * cos_c + sign * cos_a * sin_b * sin_c
    turns[..., groups, axes[:, 1]] = cos_a * sin_b * cos_c - sign * sin_a * cos_b * sin_c
    turns[..., groups, axes[:, 2]] = cos_a * cos_b * sin_c + sign * sin_a * sin_b * cos_c
    turns[..., 3] = cos_a * cos_b * cos_c - sign * sin_a * sin_b * sin_c
    return turns


def from_quaternions(turns: Array, axes: Array, near: Array) -> Array:
    """Of all angles (..., G, 3) that give `turns` (..., G, 4), those closest to `near`."""
    sign, groups = _handedness(axes), np.arange(len(axes))
    first, second, third = (turns[..., groups, axes[:, k]] for k in range(3))
    # These two complex numbers have the phases (a ± sign·c) / 2, and their sizes fix b.
    plus = turns[..., 3] + second + 1j * (first + sign * third)
    minus = turns[..., 3] - second + 1j * (first - sign * third)
    near_a, near_c = near[..., 0], sign * near[..., 2]
    total = np.where(abs(plus) < GIMBAL_LOCK, (near_a + near_c) / 2, np.angle(plus))
    spread = np.where(abs(minus) < GIMBAL_LOCK, (near_a - near_c) / 2, np.angle(minus))
    middle = 2 * np.arctan2(abs(plus), abs(minus)) - np.pi / 2
    angles = np.stack([total + spread, middle, sign * (total - spread)], axis=-1)
    step = wrapped(angles - near)
    other_step = wrapped(angles * (1, -1, 1) + np.pi - near)
    closer = (other_step**2).sum(axis=-1, keepdims=True) < (step**2).sum(axis=-1, keepdims=True)
    return near + np.where(closer, other_step, step)


def continuous(turns: Array, axes: Array) -> Array:
    """A motion's quaternions (T, G, 4) as angles (T, G, 3) that do not jump between frames."""
    angles = from_quaternions(turns, axes, np.zeros(3))
    mirrored = angles * (1, -1, 1) + np.pi
    staying = (wrapped(angles[1:] - angles[:-1]) ** 2).sum(axis=-1)
    crossing = (wrapped(mirrored[1:] - angles[:-1]) ** 2).sum(axis=-1)
    crossed = np.cumsum(crossing < staying, axis=0) % 2 == 1
    angles[1:][crossed] = mirrored[1:][crossed]
    angles[1:] -= 2 * np.pi * np.nancumsum(np.round(np.diff(angles, axis=0) / (2 * np.pi)), axis=0)
    return angles


def steady_signs(quaternions: Array) -> Array:
    """The signs (..., T, 1) that bring each of quaternions (..., T, 4) nearest the one before."""
    agree = (quaternions[..., 1:, :] * quaternions[..., :-1, :]).sum(axis=-1, keepdims=True)
    signs = np.ones((*quaternions.shape[:-1], 1))
    signs[..., 1:, :] = np.where(agree < 0, -1, 1).cumprod(axis=-2)
    return signs


def slerp(first: Array, second: Array, fractions: Array) -> Array:
    """Unit quaternions (..., 4) at `fractions` (..., 1) of the shorter arc."""
    cosine = (first * second).sum(axis=-1, keepdims=True)
    second = np.where(cosine < 0, -second, second)
    arc = np.arccos(np.minimum(abs(cosine), 1)) / np.pi
    rest = 1 - fractions
    blend = rest * np.sinc(rest * arc) * first + fractions * np.sinc(fractions * arc) * second
    return blend / np.sinc(arc)


def matrix(angles: Array, axes: Array) -> Array:
    """One set of angles (3,) about axes (3,), as a rotation matrix."""
    product = np.eye(3)
    for angle, axis in zip(angles, axes, strict=True):
        cross = np.cross(np.eye(3), np.eye(3)[axis])
        product = product @ (
            np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross
        )
    return product


def wrapped(angles: Array) -> Array:
    """The same angles, between -π and π."""
    return angles - 2 * np.pi * np.round(angles / (2 * np.pi))


def _handedness(axes: Array) -> Array:
    return np.where((axes[:, 1] - axes[:, 0]) % 3 == 1, 1.0, -1.0)
