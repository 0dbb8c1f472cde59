"""The carrier: a place and a heading that glide under the body, from which its pose is seen."""

from __future__ import annotations

import numpy as np

from brachis.arrays import Array
from brachis.learning.character.stance import centred, level


def carried(points: Array, places: Array, headings: Array) -> Array:
    """Points (T, P, 3) that ride on a carrier at `places` and `headings` (T,), on the floor."""
    flat = level(points) * np.exp(1j * headings)[:, None] + places[:, None]
    return np.stack([flat.real, flat.imag, points[..., 2]], axis=-1)


def seen_from(points: Array, places: Array, headings: Array) -> Array:
    """The inverse of `carried`."""
    return carried(points, -places * np.exp(-1j * headings), -headings)


def headings_of(points: Array, template: Array) -> Array:
    """The angles (...,) by which `template` (P, 3) is turned in poses (..., P, 3)."""
    return np.angle(level(points) @ level(centred(template)).conj())
