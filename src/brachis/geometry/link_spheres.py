"""The spheres that stand for a robot's links, and the pairs of links to check."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from brachis.arrays import Array
from brachis.geometry.link_pairs import (
    REASONS,
    Excuses,
    Pair,
    PairRules,
    Spheres,
    by_design,
    by_rule,
    sometimes_apart,
    trial_poses,
)
from brachis.geometry.shapes import Shape, Sphere
from brachis.geometry.solids import Geometry, triangles
from brachis.geometry.sphere_cache import cached, digest
from brachis.kinematics.tree import KinematicTree

if TYPE_CHECKING:
    from brachis.geometry.sphere_fit import Surface

POSES_FOR_CONTACT = 4096
POSES_FOR_SOLIDS = 512
POSES_FOR_GAPS = 256
# Formats whose geometry is all in one file. A glTF's may lie in others.
SELF_CONTAINED = (".stl", ".obj", ".ply", ".off", ".dae")


def spheres_round(shape: Shape) -> Array:
    """Centres and radii (S, 4) of spheres that cover a shape."""
    if isinstance(shape, Sphere):
        return np.append(shape.position, shape.radius)[None]
    corners = triangles(shape)
    return cached(corners.tobytes(), 4, lambda: _surface(corners).spheres())


def collision_model(
    tree: KinematicTree,
    solids: Sequence[Sequence[Geometry]],
    rules: PairRules,
    limits: tuple[Array, Array],
    usual: Array,
) -> tuple[Spheres, list[Pair], Excuses]:
    """Each link's spheres, the pairs of links to check, and why other pairs that move are not.

    Args:
        solids: Each link's collision geometry. Its spheres are taken as they are.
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
    candidates, excuses = by_rule(tree, list(given), rules)
    corners_of = cache(Geometry.triangles)
    facts = [
        tree.describe(),
        candidates,
        rules.key(),
        keys,
        usual.tolist(),
        np.array(limits).tolist(),
    ]
    layout = digest([repr(facts).encode(), *(rows.tobytes() for rows in given.values())])

    def kept(name: bytes, compute: Callable[[], Excuses]) -> Excuses:
        return _cached_excuses(name + layout, compute) if keys else compute()

    @cache
    def surface(link: int) -> Surface:
        return _surface(np.concatenate([*map(corners_of, others[link])]))

    def loose() -> Spheres:
        return {link: cached(keys[link], 4, lambda at=link: surface(at).spheres()) for link in keys}  # type: ignore[misc]

    def with_given(fitted: Spheres) -> Spheres:
        return {link: np.r_[rows, fitted.get(link, rows[:0])] for link, rows in given.items()}

    def frames() -> list[Array]:
        tried = trial_poses(tree, *limits, POSES_FOR_GAPS)
        return [tree.frames(usual), tree.frames(tried)]

    excuses |= kept(
        b"by design", lambda: by_design(tree, with_given(loose()), candidates, rules, *frames())
    )
    pairs = [pair for pair in candidates if pair not in excuses]

    def fit() -> Array:
        """Rows of link, x, y, z and radius."""
        from brachis.geometry.close_links import tightened

        tight = tightened({link: surface(link) for link in keys}, loose(), pairs, *frames())
        return np.concatenate([np.insert(rows, 0, link, axis=1) for link, rows in tight.items()])

    table = cached(b"spheres" + layout, 5, fit) if keys else np.empty((0, 5))
    spheres = with_given({link: table[table[:, 0] == link, 1:] for link in keys})
    optional = [pair for pair in pairs if pair not in rules.enabled]
    excuses |= kept(
        b"by geometry" + table.tobytes(),
        lambda: by_geometry(tree, spheres, solids, optional, limits, usual, corners_of),
    )
    return spheres, [pair for pair in pairs if pair not in excuses], excuses


def by_geometry(
    tree: KinematicTree,
    spheres: Spheres,
    solids: Sequence[Sequence[Geometry]],
    pairs: list[Pair],
    limits: tuple[Array, Array],
    usual: Array,
    corners_of: Callable[[Geometry], Array] = Geometry.triangles,
) -> Excuses:
    """Those of `pairs` that always touch, or never do. The rest is as for `collision_model`."""
    poses = np.r_[usual, trial_poses(tree, *limits, POSES_FOR_CONTACT)]
    round_links = {link for link in spheres if all(part.kind == "sphere" for part in solids[link])}
    exact = [pair for pair in pairs if round_links.issuperset(pair)]
    always = set(exact) - set(sometimes_apart(tree, spheres, exact, poses))
    excuses = dict.fromkeys(sorted(always), "always")
    if fitted := sorted(set(pairs) - set(exact)):
        from brachis.geometry.solid_pairs import excused

        def parts_of(link: int) -> list[Array]:
            return [corners_of(part) for part in solids[link]]

        frames = np.split(tree.frames(poses[: len(usual) + POSES_FOR_SOLIDS]), [len(usual)])
        excuses |= excused(tree, spheres, parts_of, fitted, limits, *frames)
    return excuses


def _cached_excuses(key: bytes, compute: Callable[[], Excuses]) -> Excuses:
    reasons = list(REASONS)

    def rows() -> Array:
        return np.reshape([(*pair, reasons.index(why)) for pair, why in compute().items()], (-1, 3))

    return {(a, b): reasons[why] for a, b, why in cached(key, 3, rows).astype(int).tolist()}


def _surface(corners: Array) -> Surface:
    from brachis.geometry.sphere_fit import Surface  # loads SciPy, which a cached robot never needs

    return Surface(corners)


def fingerprint(part: Geometry) -> bytes:
    """Everything that decides a solid's shape, found without parsing its mesh where possible."""
    form = repr([part.kind, part.size, part.position, part.quaternion_xyzw]).encode()
    if not part.file:
        return form
    if (suffix := Path(part.file).suffix.lower()) not in SELF_CONTAINED:
        return digest([part.triangles().tobytes()])
    try:
        return digest([form, suffix.encode(), Path(part.file).read_bytes()])
    except OSError:
        part.shape()  # says what is wrong with the file
        raise
