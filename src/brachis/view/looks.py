"""What each kind of body looks like."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.bodies.robot import Robot
from brachis.bodies.skeleton import Skeleton
from brachis.errors import FileError
from brachis.view.palette import BLACK, CULPRIT, WHITE, Colour, mixed
from brachis.view.solids import Solid, balls, carried, rods, surface_of

MOST_MARKERS_JOINED = 400
RIGID_WITHIN = 0.012  # of the body's size: how much the distance between joined markers may vary
LONGEST_STICK = 0.5  # of the body's size
POSES_COMPARED = 60


class Look(ABC):
    """How to draw a body.

    Attributes:
        names: The P points that can be traced.
        size: A typical length of the whole body.
        notes: What the viewer should know about the drawing.
    """

    notes: tuple[str, ...] = ()

    def __init__(self, body: Body, poses: Array) -> None:
        self.body, self.names = body, body.point_names
        points = self.points(poses)
        extents = np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)
        travel = np.fmax.reduce(points, axis=(0, 1)) - np.fmin.reduce(points, axis=(0, 1))
        self.size = float(np.nanmedian(np.linalg.norm(extents, axis=-1)))
        self.size = self.size or float(np.linalg.norm(travel)) or 1.0

    def points(self, poses: Array) -> Array:
        """Poses (T, D) to points (T, P, 3)."""
        return self.body.points(poses)

    @abstractmethod
    def solids(self, poses: Array, colour: Colour, culprits: tuple[str, ...] = ()) -> list[Solid]:
        """The body in `poses` (T, D), with the links named in `culprits` in red."""

    def _colours(self, colour: Colour, culprits: tuple[str, ...]) -> Array:
        return np.array([CULPRIT if name in culprits else colour for name in self.names])


def look_of(body: Body, poses: Array) -> Look:
    """The look of a body that takes `poses` (T, D)."""
    if isinstance(body, Robot):
        return RobotLook(body, poses)
    return SkeletonLook(body, poses) if isinstance(body, Skeleton) else MarkerLook(body, poses)


class RobotLook(Look):
    """The URDF's visual shapes, or the collision spheres where there are none."""

    def __init__(self, robot: Robot, poses: Array) -> None:
        super().__init__(robot, poses)
        self.robot = robot
        corners, unread = defaultdict(list), {}
        for part in robot.visuals:
            link = robot.tree.index(part.link)
            try:
                triangles = part.triangles()
            except FileError as error:
                unread[link] = str(error)
            else:
                corners[link, tuple(part.rgba or ())].append(triangles)
        self.surfaces = {key: surface_of(np.concatenate(parts)) for key, parts in corners.items()}
        self.spheres = np.isin(robot.sphere_links, list(unread)) | (not self.surfaces)
        if unread:
            self.notes = (f"Spheres stand in for missing meshes. {next(iter(unread.values()))}",)

    def solids(self, poses: Array, colour: Colour, culprits: tuple[str, ...] = ()) -> list[Solid]:
        robot, frames = self.robot, self.robot.tree.frames(poses)
        # Neighbouring links differ in shade, so that the joints can be seen.
        shades = [mixed(colour, WHITE, 0.25), mixed(colour, WHITE, 0.7)]
        solids = []
        for index, ((link, rgba), surface) in enumerate(self.surfaces.items()):
            shade = shades[index % 2]
            if rgba:
                red, green, blue = (round(255 * min(max(value, 0), 1)) for value in rgba[:3])
                shade = mixed(shade, (red, green, blue), 0.45)
            shade = CULPRIT if self.names[link] in culprits else shade
            solids.append(carried(self.names[link], surface, frames[:, link], shade))
        if self.spheres.any():
            links = robot.sphere_links[self.spheres]
            local = np.c_[robot.sphere_centres[self.spheres], np.ones(len(links))]
            centres = np.einsum("tnij,nj->tni", frames[:, links, :3], local)
            radii = robot.sphere_radii[self.spheres].clip(min=0.007 * self.size)
            colours = self._colours(colour, culprits)[links]
            solids.append(balls("spheres", centres, radii, colours))
        elif not solids:
            solids = _sticks(self.points(poses), robot.edges, self.size / 60, colour, colour)
        return solids


class SkeletonLook(Look):
    """A rod for each bone, and an oval for the head."""

    def __init__(self, skeleton: Skeleton, poses: Array) -> None:
        self.links = skeleton.all_links
        super().__init__(skeleton, poses)
        self.names = tuple(skeleton.tree.link_names[link] for link in self.links)
        owners = [at for at, joint in enumerate(skeleton.joints) for _ in joint.end_sites]
        sites = [(owner, len(skeleton.joints) + at) for at, owner in enumerate(owners)]
        self.edges = np.array([*skeleton.edges, *sites], int).reshape(-1, 2)
        ends = self.points(poses)[:, self.edges]
        lengths = np.fmax.reduce(np.linalg.norm(ends[:, :, 1] - ends[:, :, 0], axis=-1), axis=0)
        # Short bones, such as fingers, are thinner.
        self.radii = np.clip(0.22 * np.nan_to_num(lengths), 0.004 * self.size, 0.016 * self.size)
        self.head = [edge for edge in self.edges if "head" in self.names[edge[1]].lower()][-1:]

    def points(self, poses: Array) -> Array:
        return self.body.tree.positions(poses, self.links)

    def solids(self, poses: Array, colour: Colour, culprits: tuple[str, ...] = ()) -> list[Solid]:
        points, colours = self.points(poses), self._colours(colour, culprits)
        tails, tips = points[:, self.edges[:, 0]], points[:, self.edges[:, 1]]
        widest = np.full(len(self.names), 0.004 * self.size)
        np.maximum.at(widest, self.edges, self.radii[:, None])
        solids = [balls("joints", points, 1.15 * widest, colours)]
        if len(self.edges):
            solids.append(rods("bones", tails, tips, self.radii, colours[self.edges[:, 1]]))
        for neck, crown in self.head:
            span = points[:, [crown]] - points[:, [neck]]
            half = 0.062 * self.size * span / (np.linalg.norm(span, axis=-1, keepdims=True) + 1e-12)
            middle = points[:, [neck]] + 0.6 * span
            radius, shade = 0.048 * self.size, colours[crown]
            solids.append(rods("head", middle - half, middle + half, radius, shade, oval=True))
        return solids


class MarkerLook(Look):
    """A ball for each marker, joined to the near ones that keep their distance from it."""

    def __init__(self, markers: Body, poses: Array) -> None:
        super().__init__(markers, poses)
        self.radius = self.size * (0.011 if len(self.names) > 3 else 0.025)
        self.radius /= max(1, len(self.names) / 60) ** 0.3
        few = self.points(poses[:: 1 + len(poses) // POSES_COMPARED])
        joined = 3 < len(self.names) <= MOST_MARKERS_JOINED and len(few) > 1
        self.edges = _rigid_neighbours(few / self.size) if joined else ()

    def solids(self, poses: Array, colour: Colour, culprits: tuple[str, ...] = ()) -> list[Solid]:
        colours = self._colours(mixed(colour, BLACK, 0.1), culprits)
        stick = mixed(colour, WHITE, 0.45)
        return _sticks(self.points(poses), self.edges, self.radius, colours, stick)


def _sticks(
    points: Array,
    edges: tuple[tuple[int, int], ...],
    radius: float,
    colours: Array | Colour,
    stick: Colour,
) -> list[Solid]:
    solids = [balls("points", points, radius, colours)]
    if edges:
        tails, tips = np.transpose(edges)
        solids.append(rods("sticks", points[:, tails], points[:, tips], 0.4 * radius, stick))
    return solids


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
