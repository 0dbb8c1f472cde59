"""The spheres round a robot's links, and the pairs of links to check."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from brachis.arrays import Array
from brachis.geometry.excuses import Judge, Verdict
from brachis.geometry.hulls import cover, envelope, envelope_of
from brachis.geometry.link_pairs import REASONS, PairRules, Spheres, by_rule
from brachis.geometry.solids import Geometry
from brachis.geometry.sphere_cache import cached, digest
from brachis.kinematics.tree import KinematicTree


def spheres_round(solid: Geometry) -> Array:
    """Centres and radii (S, 4) of spheres that fill a `loaded` solid, and stick out freely."""
    if solid.kind == "sphere":
        return np.append(solid.shape().position, solid.size)[None]
    if solid.mesh:
        corners = envelope_of(solid.mesh)
        return cached(b"cover" + corners.tobytes(), 4, lambda: cover(corners))
    key = b"cover" + solid.fingerprint()
    return cached(key, 4, lambda: cover(envelope(solid.triangles().reshape(-1, 3))))


def collision_model(
    tree: KinematicTree,
    solids: Sequence[Geometry],
    rules: PairRules,
    limits: tuple[Array, Array],
    usual: Array,
) -> tuple[Spheres, Verdict]:
    """Each link's spheres, and what is checked against what.

    Args:
        solids: The collision geometry, `loaded`, in the order of the links.
        limits: Lower and upper, (D,) each.
        usual: The neutral pose and then the named ones, (N, D).
    """
    covers: dict[int, list[Array]] = {}
    for solid in solids:
        covers.setdefault(tree.index(solid.link), []).append(spheres_round(solid))
    spheres = {link: np.concatenate(rows) for link, rows in covers.items()}
    pairs, disabled = by_rule(tree, list(spheres), rules)
    judge, reasons = Judge(tree, spheres, solids, limits, usual), list(REASONS)

    def table() -> Array:
        """Rows of two links, two solids or -1 for all, and the reason."""
        found = judge.excuses(pairs, rules)
        return np.array([(*key, reasons.index(why)) for key, why in found.items()]).reshape(-1, 5)

    if all(solid.kind == "sphere" for solid in solids):
        rows = table()
    else:
        poses = np.r_[usual, limits].tolist()
        facts = repr([tree.describe(), rules.key(), poses, [solid.link for solid in solids]])
        rows = cached(digest([facts.encode(), *map(Geometry.fingerprint, solids)]), 5, table)
    excuses = {(a, b, i, j): reasons[why] for a, b, i, j, why in rows.astype(int).tolist()}
    verdict = Verdict.of(pairs, excuses)
    return spheres, verdict._replace(unchecked=disabled | verdict.unchecked)
