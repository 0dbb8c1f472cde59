"""The spheres that stand for a robot's links, and the pairs of links to check."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from brachis.arrays import Array
from brachis.geometry.link_pairs import Pair, Spheres, movable_pairs, sometimes_apart, trial_poses
from brachis.geometry.shapes import Shape, Sphere
from brachis.geometry.solids import Geometry, triangles
from brachis.geometry.sphere_cache import cached, digest
from brachis.kinematics.tree import KinematicTree

if TYPE_CHECKING:
    from brachis.geometry.sphere_fit import Surface

POSES_FOR_CONTACT = 4096
POSES_FOR_SOLIDS = 512
POSES_FOR_GAPS = 256


def spheres_round(shape: Shape) -> Array:
    """Centres and radii (S, 4) of spheres that cover a shape."""
    if isinstance(shape, Sphere):
        return np.append(shape.position, shape.radius)[None]
    corners = triangles(shape)
    return cached(corners.tobytes(), 4, lambda: _surface(corners).spheres())


def collision_model(
    tree: KinematicTree,
    solids: Sequence[Sequence[Geometry]],
    disabled: set[frozenset[str]],
    limits: tuple[Array, Array],
    usual: Array,
) -> tuple[Spheres, list[Pair]]:
    """Each link's spheres, and the pairs of links that can be both apart and in contact.

    Args:
        solids: Each link's collision geometry. Its spheres are taken as they are.
        disabled: Pairs of link names that an SRDF leaves out.
        limits: Lower and upper, (D,) each.
        usual: Poses (N, D), the neutral one first, that must not seem to collide unless they do.
    """
    given = {
        link: np.reshape([spheres_round(p.shape()) for p in parts if p.kind == "sphere"], (-1, 4))
        for link, parts in enumerate(solids)
        if parts
    }
    others = {link: [part for part in solids[link] if part.kind != "sphere"] for link in given}
    keys = {link: digest(map(fingerprint, parts)) for link, parts in others.items() if parts}
    pairs = movable_pairs(tree, list(given), disabled)
    poses = np.r_[usual, trial_poses(tree, *limits, POSES_FOR_CONTACT)]
    if not keys:
        return given, sometimes_apart(tree, given, pairs, poses)

    corners_of = cache(Geometry.triangles)

    def fit() -> Array:
        """Rows of link, x, y, z and radius."""
        from brachis.geometry.close_links import tightened

        corners = {link: np.concatenate([*map(corners_of, others[link])]) for link in keys}
        surfaces = {link: _surface(corners[link]) for link in keys}
        fitted = {link: cached(key, 4, surfaces[link].spheres) for link, key in keys.items()}
        frames = tree.frames(poses[: len(usual) + POSES_FOR_GAPS])
        tight = tightened(surfaces, fitted, pairs, frames[: len(usual)], frames[len(usual) :])
        return np.concatenate([np.insert(rows, 0, link, axis=1) for link, rows in tight.items()])

    layout = repr([tree.describe(), pairs, keys, usual.tolist(), np.array(limits).tolist()])
    table = cached(layout.encode(), 5, fit)
    spheres = {link: np.r_[rows, table[table[:, 0] == link, 1:]] for link, rows in given.items()}

    def checked() -> Array:
        from brachis.geometry.solid_pairs import excused

        def parts_of(link: int) -> list[Array]:
            return [corners_of(part) for part in solids[link]]

        fitted = [pair for pair in pairs if keys.keys() & pair]
        exact = sometimes_apart(tree, spheres, sorted(set(pairs) - set(fitted)), poses)
        frames = np.split(tree.frames(poses[: len(usual) + POSES_FOR_SOLIDS]), [len(usual)])
        left_out = excused(tree, spheres, parts_of, fitted, limits, *frames)
        return np.array(sorted({*exact, *fitted} - {*left_out}))

    inputs = [b"checked pairs", layout.encode(), *(own.tobytes() for own in spheres.values())]
    kept = cached(digest(inputs), 2, checked)
    return spheres, [(int(first), int(second)) for first, second in kept]


def _surface(corners: Array) -> Surface:
    from brachis.geometry.sphere_fit import Surface  # loads SciPy, which a cached robot never needs

    return Surface(corners)


def fingerprint(part: Geometry) -> bytes:
    """Everything that decides a solid's shape, found without parsing its mesh."""
    form = repr([part.kind, part.size, part.position, part.quaternion_xyzw]).encode()
    try:
        return digest([form, Path(part.file).read_bytes()]) if part.file else form
    except OSError:
        part.shape()  # says what is wrong with the file
        raise
