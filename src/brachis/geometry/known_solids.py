"""What is known of the real shapes of a robot that was saved, and may lack its mesh files."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from brachis.arrays import Array
from brachis.errors import FileError, listing, warn
from brachis.geometry.hulls import hull_of
from brachis.geometry.solids import Geometry


def known_solids(solids: Sequence[Geometry], links: Array, spheres: Array) -> list[Geometry]:
    """`solids`, each in memory or as its envelope; and where a link has neither, its spheres.

    `links` (S,) are the names of the links that carry `spheres` (S, 4). A saved robot that lists
    `joined` solids has envelopes, so its solids keep their indices.
    """
    known, lacking, bare = [], [], set(links.tolist()) - {solid.link for solid in solids}
    for solid in solids:
        if found := _read(solid, spheres[links == solid.link]):
            known.append(found)
            continue
        lacking.append(solid.link)
        if solid.envelope is None:
            bare.add(solid.link)
        else:
            known.append(solid.enveloped())
    if lacking:
        warn(
            f"The saved robot's meshes for {listing(sorted(set(lacking)))} are missing or have "
            "changed, so larger shapes stand in for them. Give the robot from its URDF as well."
        )
    return known + [
        Geometry(link, "sphere", (radius,), (x, y, z))
        for link, (x, y, z, radius) in zip(links.tolist(), spheres.tolist(), strict=True)
        if link in bare
    ]


def _read(solid: Geometry, spheres: Array) -> Geometry | None:
    """The solid in memory, unless its file is gone, or has outgrown the link's spheres."""
    if solid.kind != "mesh" or solid.mesh:
        return solid
    with suppress(FileError):
        solid = solid.loaded()
        assert solid.mesh
        offsets = hull_of(solid.mesh)[0][:, None] - spheres[:, :3]
        if (np.linalg.norm(offsets, axis=2) <= spheres[:, 3] + 1e-6).any(axis=1).all():
            return solid
    return None
