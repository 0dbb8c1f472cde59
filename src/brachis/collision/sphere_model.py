"""A body's spheres and joints, as the tables that the collision kernels read.

Links that are fixed to each other merge into one segment, whose joint turns about or slides along
its own z axis. Segment 0 is the world. A part is one link's spheres, as a hierarchy of bounding
spheres in depth-first order.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Spheres
from brachis.compiled.borrowed import borrowed
from brachis.geometry.frames import frame_along
from brachis.geometry.obstacles import ROUNDING_ERROR
from brachis.kinematics.forward import FIXED, FLOATING, PRISMATIC, REVOLUTE
from brachis.kinematics.tree import KinematicTree

MOST_GROUPS = 32
MOST_CHILDREN = 6

SEGMENT = np.dtype(
    [
        ("parent", "i4"),
        ("kind", "i4"),
        ("coordinate", "i4"),
        ("multiplier", "f4"),
        ("offset", "f4"),
        ("origin", "f4", (3, 4)),
    ],
    align=True,
)
PART = np.dtype(
    [
        ("link", "i4"),
        ("segment", "i4"),
        ("group", "i4"),  # neighbouring parts of a long chain report one contact between them
        ("root", "i4"),
        ("guard", "f4"),  # the most that float32 misplaces it
        ("placement", "f8", (4, 4)),  # of its link in its segment
    ],
    align=True,
)
# In the segment's frame. `size` counts the sphere and those under it: the robot's own have 1.
SPHERE = np.dtype([("centre", "f4", (3,)), ("radius", "f4"), ("size", "i4")], align=True)


@borrowed
class SphereModel(NamedTuple):
    """Tables of `SEGMENT` and `PART`, with parts far from the base first.

    Attributes:
        spheres: Rows of `SPHERE`, each grown by the float32 error.
        pairs: (M, 2), the parts that are checked against each other.
        levers: (P + M, D). A part's spheres move at most levers[p] · |Δq| in the world, and a
            pair's distance changes by at most levers[P + m] · |Δq|.
    """

    segments: Array
    parts: Array
    spheres: Array
    pairs: Array
    levers: Array


def build_sphere_model(
    tree: KinematicTree, spheres: Spheres, extent: Array, exact: bool
) -> SphereModel:
    """`extent` (D,) bounds each coordinate's size, which matters for sliding joints.

    For `exact` shapes, the levers hold for every point in the spheres, not only for their centres.
    """
    segments, owners, placements = _merge_links(tree)
    links = np.unique(spheres.links)[::-1]
    parts = np.zeros(len(links), PART)
    rows: list[tuple[Array, float, int]] = []
    for index, link in enumerate(links):
        mine, placement = spheres.links == link, placements[link]
        group = index * min(MOST_GROUPS, len(links)) // len(links)
        parts[index] = link, owners[link], group, len(rows), 0, placement
        centres = spheres.centres[mine] @ placement[:3, :3].T + placement[:3, 3]
        rows += _nest(centres, spheres.radii[mine])
    table = np.array(rows, SPHERE)

    part_of = {link: index for index, link in enumerate(links.tolist())}
    listed = [
        (part_of[a], part_of[b]) for a, b in spheres.pairs.tolist() if {a, b} <= part_of.keys()
    ]
    pairs = np.array(listed, np.int32).reshape(-1, 2)
    arms, carried, spans = _arms(segments, parts, table, extent, exact)
    # Joints above both parts of a pair carry them together, and bring them no closer. One between
    # them changes their distance only as fast as it would move whichever is nearer its axis.
    a, b = pairs.T
    apart = np.where(carried[a] ^ carried[b], np.minimum(arms[a], arms[b]), 0)
    arms = np.where(carried, arms, 0)
    levers = _per_coordinate(segments, np.vstack([arms, apart]), tree.size)

    # Each joint adds its rounding error in proportion to the length of chain beyond it.
    guard = parts["guard"] = ROUNDING_ERROR * (arms.sum(axis=1) + 4 * spans + 0.1)
    table["radius"] += np.repeat(guard, table["size"][parts["root"]]) * (1 + (table["size"] > 1))
    return SphereModel(segments, parts, table, pairs, levers.astype(np.float32))


def _nest(centres: Array, radii: Array) -> list[tuple[Array, float, int]]:
    """Rows of `SPHERE`: one round them all, then each, or each of a few clusters."""
    if len(radii) == 1:
        return [(centres[0], radii[0], 1)]
    clusters = [np.arange(len(radii))]
    while len(clusters[0]) > (
        1 if len(radii) <= MOST_CHILDREN else max(MOST_CHILDREN, len(radii) / 3)
    ):
        members = clusters.pop(0)
        along = centres[members, np.ptp(centres[members], axis=0).argmax()]
        clusters += np.array_split(members[along.argsort()], 2)
        clusters.sort(key=len, reverse=True)
    below = [row for members in clusters for row in _nest(centres[members], radii[members])]
    middle = ((centres - radii[:, None]).min(axis=0) + (centres + radii[:, None]).max(axis=0)) / 2
    return [
        (middle, (np.linalg.norm(centres - middle, axis=1) + radii).max(), 1 + len(below)),
        *below,
    ]


def _merge_links(tree: KinematicTree) -> tuple[Array, list[int], list[Array]]:
    """The segments; and for each link, its segment and its frame in that segment's."""
    rows = [(0, FIXED, 0, 0.0, 0.0, np.eye(4)[:3])]
    owners: list[int] = []
    placements: list[Array] = []
    for link in tree.links:
        parent = link["parent"]
        owner = owners[parent] if parent >= 0 else 0
        placement = placements[parent] @ link["origin"] if parent >= 0 else link["origin"]
        if link["kind"] != FIXED:
            turn = np.eye(4) if link["kind"] == FLOATING else frame_along(link["axis"])
            joint = (link["kind"], link["coordinate"], link["multiplier"], link["offset"])
            rows.append((owner, *joint, (placement @ turn)[:3]))
            owner, placement = len(rows) - 1, turn.T
        owners.append(owner)
        placements.append(placement)
    return np.array(rows, SEGMENT), owners, placements


def _arms(
    segments: Array, parts: Array, spheres: Array, extent: Array, exact: bool
) -> tuple[Array, Array, Array]:
    """(P, segments): a bound on how far a part's centres lie from each joint.

    It is the distance from the axis of a revolute joint. A sliding one has 1 if it carries the
    part, and else infinity. Also (P, segments), which joints do; and (P,), the length of chain
    from the world to the part.
    """

    def farthest(part: int, frame: Array) -> Array:
        """From the origin and the z axis of a frame (3, 4) in the part's segment."""
        own = spheres[parts["root"][part] :][: spheres["size"][parts["root"][part]]]
        own = own[own["size"] == 1]
        squares = ((own["centre"].astype(float) - frame[:, 3]) @ frame[:, :3]) ** 2
        lengths = np.sqrt([squares.sum(axis=1), squares[:, :2].sum(axis=1)])
        return (lengths + own["radius"] * exact).max(axis=1)

    def slides(segment: Array) -> float:
        at = segment["coordinate"]
        if segment["kind"] == PRISMATIC:
            return abs(segment["multiplier"]) * extent[at] + abs(segment["offset"])
        return float(np.linalg.norm(extent[at : at + 3])) if segment["kind"] == FLOATING else 0.0

    arms, reaches = np.full((2, len(parts), len(segments)), np.inf)
    own = [farthest(part, np.eye(4)[:3]) for part in range(len(parts))]
    (distance, from_axis), reached = np.reshape(own, (-1, 2)).T.copy(), parts["segment"].copy()
    for index in range(len(segments) - 1, 0, -1):
        segment, here = segments[index], reached == index
        offset, reaches[here, index] = segment["origin"][:, 3].astype(float), distance[here]
        if segment["kind"] == FLOATING:
            arms[here, index] = distance[here] + 1e-9  # above zero, since it also translates
        else:
            arms[here, index] = 1.0 if segment["kind"] == PRISMATIC else from_axis[here]
        distance[here] += slides(segment)
        from_axis[here] = distance[here] + np.linalg.norm(offset[:2])
        distance[here] += np.linalg.norm(offset)
        reached[here] = segment["parent"]
    carried, reaches[:, 0] = np.isfinite(arms), distance
    for index, segment in enumerate(segments[1:], 1):
        beside, origin = ~carried[:, index], segment["origin"].astype(float)
        bounds = np.tile(reaches[:, segment["parent"]] + np.linalg.norm(origin[:, 3]), (2, 1))
        for part in np.flatnonzero(parts["segment"] == segment["parent"]).tolist():
            bounds[:, part] = farthest(part, origin)
        reaches[beside, index] = bounds[0, beside] + slides(segment)
        arms[beside, index] = bounds[1, beside] if segment["kind"] == REVOLUTE else np.inf
    return arms, carried, distance


def _per_coordinate(segments: Array, arms: Array, size: int) -> Array:
    levers = np.zeros((len(arms), size))
    for segment, arm in zip(segments[1:], arms.T[1:], strict=True):
        at = segment["coordinate"]
        if segment["kind"] == FLOATING:
            levers[:, at : at + 3] += (arm > 0)[:, None]
            levers[:, at + 3 : at + 7] += 2 * arm[:, None]  # a turn is twice the quaternion's arc
        else:
            levers[:, at] += abs(segment["multiplier"]) * arm
    return levers
