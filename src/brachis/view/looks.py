"""How a body is drawn, and the looks of skeletons and markers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.bodies.skeleton import Skeleton
from brachis.view.palette import BLACK, WHITE, Colour, mixed
from brachis.view.parts import Balls, Part, Rods

MOST_MARKERS_JOINED = 400
RIGID_WITHIN = 0.012  # of the body's size: how much the distance between joined markers may vary
LONGEST_STICK = 0.5  # of the body's size
POSES_COMPARED = 60
STRETCHED = 0.25  # of its length: a bone from the root that varies so much is only an offset


class Look(ABC):
    """How to draw a body.

    Attributes:
        names: The P points that can be traced.
        core: The indices of those that are on the body, unlike a root that stays behind.
        edges: The pairs of points that are joined.
        size: A typical length of the whole body.
        notes: What the viewer should know about the drawing.
    """

    notes: tuple[str, ...] = ()
    edges: Any = ()

    def __init__(self, body: Body, poses: Array) -> None:
        self.body, self.names = body, body.point_names
        points = self.points(poses)
        self.core = self._on_the_body(points)
        points = points[:, self.core]
        extents = np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)
        travel = np.fmax.reduce(points, axis=(0, 1)) - np.fmin.reduce(points, axis=(0, 1))
        self.size = float(np.nanmedian(np.linalg.norm(extents, axis=-1)))
        self.size = self.size or float(np.linalg.norm(travel)) or 1.0

    def points(self, poses: Array) -> Array:
        """Poses (T, D) to points (T, P, 3)."""
        return self.body.points(poses)

    def _on_the_body(self, points: Array) -> Array:
        return np.arange(points.shape[1])

    @abstractmethod
    def parts(self, poses: Array, colour: Colour) -> list[Part]:
        """The body in `poses` (T, D)."""

    def inner_parts(self, poses: Array, colour: Colour) -> list[Part]:
        """What lies inside its `parts`, for the page to show on request."""
        return []

    def _sticks(
        self, poses: Array, edges: Iterable, radius: float, colour: Colour, stick: Colour
    ) -> list[Part]:
        points, pairs = self.points(poses), np.array(edges, int)
        parts: list[Part] = [
            Balls("points", self.names, colour, points, np.full(len(self.names), radius))
        ]
        if len(pairs):
            labels = [f"{self.names[tail]} to {self.names[tip]}" for tail, tip in pairs]
            radii = np.full(len(pairs), 0.4 * radius)
            parts.append(Rods("sticks", labels, stick, points, pairs, radii))
        return parts


class SkeletonLook(Look):
    """A rod for each bone, and an oval for the head."""

    def __init__(self, skeleton: Skeleton, poses: Array) -> None:
        self.links, self.named_by_tips = skeleton.all_links, skeleton.asf is not None
        owners = [at for at, joint in enumerate(skeleton.joints) for _ in joint.end_sites]
        sites = [(owner, len(skeleton.joints) + at) for at, owner in enumerate(owners)]
        edges = np.array([*skeleton.edges, *sites], int).reshape(-1, 2)
        ends = skeleton.all_points(poses)[:, edges]
        spans = np.linalg.norm(ends[:, :, 1] - ends[:, :, 0], axis=-1)
        shortest, lengths = np.fmin.reduce(spans), np.fmax.reduce(spans)
        # Exporters add a root that stays at the origin while the hips walk away from it.
        loose = {at for at, joint in enumerate(skeleton.joints) if joint.parent < 0}
        for (parent, child), least, most in zip(edges, shortest, lengths, strict=True):
            if parent in loose and least <= (1 - STRETCHED) * most:
                loose.add(child)
        bones = ~np.isin(edges[:, 1], list(loose))
        self.edges, lengths = edges[bones], lengths[bones]
        super().__init__(skeleton, poses)
        self.names = tuple(skeleton.tree.link_names[link] for link in self.links)
        # Short bones, such as fingers, are thinner.
        self.radii = np.clip(0.22 * np.nan_to_num(lengths), 0.004 * self.size, 0.016 * self.size)
        self.head = [edge for edge in self.edges if "head" in self.names[edge[1]].lower()][-1:]

    def points(self, poses: Array) -> Array:
        return self.body.all_points(poses)

    def _on_the_body(self, points: Array) -> Array:
        return np.unique(self.edges) if len(self.edges) else super()._on_the_body(points)

    def parts(self, poses: Array, colour: Colour) -> list[Part]:
        points, widest = self.points(poses), np.full(len(self.names), 0.004 * self.size)
        np.maximum.at(widest, self.edges, self.radii[:, None])
        parts: list[Part] = [Balls("joints", self.names, colour, points, 1.15 * widest)]
        if len(self.edges):
            # An ASF names a bone after its far end; other formats, after the joint that turns it.
            owners = self.edges[:, 1 if self.named_by_tips else 0]
            labels = [self.names[owner] for owner in owners]
            parts.append(Rods("bones", labels, colour, points, self.edges, self.radii))
        for neck, crown in self.head:
            span = points[:, [crown]] - points[:, [neck]]
            half = 0.062 * self.size * span / (np.linalg.norm(span, axis=-1, keepdims=True) + 1e-12)
            ends = points[:, [neck]] + 0.6 * span + half * [[-1], [1]]
            label = self.names[crown if self.named_by_tips else neck]
            radii = np.array([0.048 * self.size])
            parts.append(Rods("head", [label], colour, ends, np.array([[0, 1]]), radii, oval=True))
        return parts


class MarkerLook(Look):
    """A ball for each marker, joined to the near ones that keep their distance from it."""

    def __init__(self, markers: Body, poses: Array) -> None:
        super().__init__(markers, poses)
        self.radius = self.size * (0.011 if len(self.names) > 3 else 0.025)
        self.radius /= max(1, len(self.names) / 60) ** 0.3
        few = self.points(poses[:: 1 + len(poses) // POSES_COMPARED])
        joined = 3 < len(self.names) <= MOST_MARKERS_JOINED and len(few) > 1
        self.edges = _rigid_neighbours(few / self.size) if joined else ()

    def parts(self, poses: Array, colour: Colour) -> list[Part]:
        ball, stick = mixed(colour, BLACK, 0.25), mixed(colour, WHITE, 0.45)
        return self._sticks(poses, self.edges, self.radius, ball, stick)


def _rigid_neighbours(points: Array) -> tuple[tuple[int, int], ...]:
    """A spanning tree of markers (T, P, 3), and each one's two nearest, where they are rigid."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    distances = np.ma.masked_invalid(np.linalg.norm(points[:, None] - points[:, :, None], axis=-1))
    spread = distances.std(axis=0).filled(np.inf)
    lengths = distances.mean(axis=0).filled(np.inf)
    spread[(lengths > LONGEST_STICK) | np.eye(len(spread), dtype=bool)] = np.inf
    apart = lengths + 12 * spread
    tree = minimum_spanning_tree(np.where(spread < 3 * RIGID_WITHIN, apart, 0))
    pairs = list(zip(*tree.nonzero(), strict=True))
    for first, nearest in enumerate(apart.argsort(axis=1)[:, :2]):
        pairs += [(first, other) for other in nearest if spread[first, other] < RIGID_WITHIN]
    return tuple(sorted({(int(min(pair)), int(max(pair))) for pair in pairs}))
