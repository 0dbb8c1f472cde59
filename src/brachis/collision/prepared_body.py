"""What the collision kernels need of a body, worked out once for where in the world it is."""

from __future__ import annotations

import math
import threading
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.collision.exact import Exact
from brachis.collision.exact_model import build_exact, for_a_thread
from brachis.collision.sphere_model import build_sphere_model
from brachis.kinematics.forward import FIXED, FLOATING, PRISMATIC
from brachis.kinematics.tree import KinematicTree

# The kernels work in float32, about an origin that is moved to the body in steps this long. A
# floating base has longer ones, since each makes its tables anew.
ANCHOR_METRES, ROAMING_METRES = 4.0, 32.0


class PreparedBody:
    """For poses near `shift` (D,), whose coordinates are then at most `extent` (D,) in size."""

    def __init__(self, body: Body, shift: Array, extent: Array) -> None:
        self.shift, self.extent, self.threads = shift, extent, threading.local()
        self.spheres, limits = body.spheres, np.abs(body.ranges).max(axis=0)
        tree, self.anchor = _anchored(body.tree, shift)
        self.anchored = bool(self.anchor.any())
        self.model = build_sphere_model(tree, self.spheres, extent, body.has_real_shapes)
        self.levers = self.model.levers.max(axis=0, initial=0).astype(float)
        weights = np.sqrt(self.levers + 0.02 * self.levers.max() + 1e-9)
        self.weights = weights / weights.mean()
        links = body.tree.links
        self.bases = links["coordinate"][(links["kind"] == FLOATING) & _is_first_joint(body.tree)]
        slides = links["coordinate"][links["kind"] == PRISMATIC]
        self.roams = bool(self.bases.size) or not np.isfinite(limits[slides]).all()
        self._exact: Exact | None = None

    def exact(self, body: Body) -> Exact:
        """The real shapes, for this thread."""
        if not hasattr(self.threads, "exact"):
            self._exact = self._exact or build_exact(body, self.model)
            self.threads.exact = for_a_thread(self._exact)
        return self.threads.exact


_prepared: WeakKeyDictionary[Body, PreparedBody] = WeakKeyDictionary()


def prepared_near(body: Body, ends: Array) -> PreparedBody:
    prepared = _prepared.get(body) or _prepared.setdefault(
        body, PreparedBody(body, np.zeros(ends.shape[1]), body.extents(ends, 8.0))
    )
    if prepared.roams:
        shift = np.zeros(ends.shape[1])
        for at in prepared.bases:
            shift[at : at + 3] = np.round(ends[0, at : at + 3] / ROAMING_METRES) * ROAMING_METRES
        span = 2.0 ** math.ceil(math.log2(np.abs(ends - shift).max() + 4))
        extent = body.extents(ends, span)
        if (extent != prepared.extent).any() or (shift != prepared.shift).any():
            prepared = _prepared[body] = PreparedBody(body, shift, extent)
    return prepared


def _is_first_joint(tree: KinematicTree) -> Array:
    """(L,): the moving links that hang from the world by fixed joints alone."""
    moved = [False] * (len(tree.links) + 1)  # the last stands for the world
    parents, moving = tree.links["parent"], tree.links["kind"] != FIXED
    for index, parent in enumerate(parents):
        moved[index] = moved[parent] or moving[index]
    return moving & ~np.array(moved)[parents]


def _anchored(tree: KinematicTree, shift: Array) -> tuple[KinematicTree, Array]:
    """The tree for poses less `shift`, moved near the origin; and how far it was moved."""
    first = np.flatnonzero(_is_first_joint(tree))
    pose = shift.copy()
    for quaternion in tree.quaternions:
        pose[quaternion.stop - 1] = 1
    anchor = np.round(tree.positions(pose, first[:1]).sum(axis=0) / ANCHOR_METRES) * ANCHOR_METRES
    if not anchor.any() and not shift.any():
        return tree, anchor
    links = tree.listed()
    for index, link in enumerate(links):
        origin = np.array(link.origin)
        if link.kind == FLOATING:
            origin[:3, 3] += origin[:3, :3] @ shift[link.coordinate : link.coordinate + 3]
        if link.parent < 0:
            origin[:3, 3] -= anchor
        links[index] = replace(link, origin=origin)
    return KinematicTree(links, tree.size), anchor
