"""From a URDF's geometry and an SRDF's pairs to the solids and pairs that are checked."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from brachis.arrays import as_list
from brachis.bodies.assembly import neutral_pose
from brachis.errors import FileError, listing, unknown_name, warn
from brachis.geometry.link_pairs import Pair, PairRules
from brachis.geometry.link_spheres import collision_model
from brachis.io.robot.records import Urdf
from brachis.io.robot.srdf import Srdf

WAY_OUT = "Give it a <collision>, or name it in `ignore_visuals` if it is not solid."


def collision_fields(
    urdf: Urdf, srdf: Srdf, robot: Mapping[str, Any], ignore_visuals: Sequence[str] | bool
) -> dict[str, Any]:
    """The fields of a `Robot` that are about collision, given its others."""
    tree, ranges = robot["tree"], (robot["lower"], robot["upper"])
    visual = _stand_ins(urdf, ignore_visuals)

    def indexed(pairs: Iterable[frozenset[str]]) -> frozenset[Pair]:
        return frozenset((min(map(tree.index, pair)), max(map(tree.index, pair))) for pair in pairs)

    rules = PairRules(
        indexed(srdf.disabled), indexed(srdf.enabled), frozenset(map(tree.index, visual))
    )
    usual = np.array([neutral_pose(tree, *ranges), *robot["states"].values()])
    try:
        solids = tuple(
            part.loaded()
            for name, link in urdf.links.items()
            for part in (link.visuals if name in visual else link.collisions)
        )
    except FileError as error:
        for name in visual:
            if any(part.file and part.file in str(error) for part in urdf.links[name].visuals):
                raise FileError(
                    f"{error} Link {name!r} has only this visual geometry. {WAY_OUT}"
                ) from None
        raise
    spheres, (pairs, unchecked, joined) = collision_model(tree, solids, rules, ranges, usual)
    if visual:
        warn(
            f"These links of {urdf.name} have no <collision>, so their <visual> stands in for it: "
            f"{listing(visual)}. `ignore_visuals` names those that are not solid."
        )
    names = tree.link_names
    always = [f"{names[a]} with {names[b]}" for (a, b), why in unchecked.items() if why == "always"]
    always += dict.fromkeys(
        f"part of {solids[a].link} with part of {solids[b].link}"
        for (a, b), why in joined.items()
        if why == "always"
    )
    if always:
        warn(
            f"These links of {urdf.name} touch in every pose, so they are not checked against each "
            f"other: {listing(always)}. An SRDF can disable or enable each pair."
        )
    rows = np.concatenate([np.empty((0, 4)), *spheres.values()])
    return {
        "sphere_links": [link for link, own in spheres.items() for _ in own],
        "sphere_centres": rows[:, :3],
        "sphere_radii": rows[:, 3],
        "collision_pairs": pairs,
        "unchecked": unchecked,
        "solids": solids,
        "joined": joined,
    }


def _stand_ins(urdf: Urdf, ignored: Sequence[str] | bool) -> list[str]:
    """The links whose visual geometry is taken to be solid."""
    visual = [name for name, link in urdf.links.items() if link.visuals and not link.collisions]
    if isinstance(ignored, bool):
        return [] if ignored else visual
    for name in as_list(ignored):
        if name not in visual:
            raise unknown_name("link with only visual geometry", name, visual)
    return [name for name in visual if name not in as_list(ignored)]
