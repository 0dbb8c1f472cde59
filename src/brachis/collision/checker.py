"""One body in one scene: the Python face of the collision kernels."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from brachis.arrays import Array
from brachis.bodies.body import Body
from brachis.collision.clearances import clearances
from brachis.collision.collide import WITH_BASE, World, new_scratch
from brachis.collision.contacts import contacts_at
from brachis.collision.exact import KEY, LIFT, POSE
from brachis.collision.overlaps import mark_overlapping, overlaps
from brachis.collision.prepared_body import prepared_near
from brachis.collision.scene import Scene
from brachis.collision.sweeps import (
    ALL_BATCHES,
    FREE,
    UNFINISHED,
    certify,
    mark_colliding,
    new_stretches,
)
from brachis.compiled.clock import Deadline
from brachis.compiled.lanes import WIDTH
from brachis.errors import unknown_name
from brachis.geometry.hierarchy import JITTER, encloses
from brachis.geometry.obstacles import TRIANGLES, allowance
from brachis.spline import Path

NOTHING_IGNORED = np.zeros((0, 0), np.int64)
# Metres: the overlap that counts as resting at an end, and the room that its proof needs there.
RESTING, SLIP = 1.1e-4, 2e-5
FREE_FROM = 2e-6  # metres: a smaller gap cannot be told from a contact


class Contact(NamedTuple):
    """A link, the obstacle or link nearest to it, and the clearance between them in metres."""

    link: str
    obstacle: str
    clearance: float


class CollisionChecker:
    """`body` in `scene`, near the poses `ends` (N, D). It serves the thread that made it.

    Attributes:
        world: The tables that kernels take.
        levers: (D,), the most metres that any part moves for a unit change of each coordinate.
        weights: (D,), of mean 1: a compromise between those and counting coordinates alike.
    """

    def __init__(self, body: Body, scene: Scene, ends: Array) -> None:
        self.body, self.scene = body, scene
        prepared = self._prepared = prepared_near(body, ends)
        if not hasattr(prepared.threads, "scratch"):
            prepared.threads.scratch = new_scratch(prepared.model)
        obstacles = scene.obstacles_about(prepared.anchor) if prepared.anchored else scene.obstacles
        self.levers, self.weights = prepared.levers / body.unit, prepared.weights
        scratch, exact = prepared.threads.scratch, None
        if body.has_real_shapes:
            exact = prepared.exact(body)
        self.world = World(
            prepared.model, obstacles, NOTHING_IGNORED, prepared.shift, scratch, exact
        )
        if scene.allowed:
            self._allow(scene.allowed)

    def colliding(self, poses: Array) -> Array:
        """(N,): which of `poses` (N, D) touch something, or lie inside a mesh."""
        flags = self.touching(poses)
        if exact := self.world.exact:  # clear of all surfaces, a shape may yet be inside a mesh
            most = RESTING + SLIP if len(exact.resting) else 0.0
            mark_overlapping(self.world, exact, poses, 0.0, most, self._contact_table(), flags)
        elif self.scene.has_meshes:
            for index in np.flatnonzero(~flags):
                flags[index] = self._inside_mesh(poses[index]) is not None
        return flags

    def unfit_ends(self, poses: Array) -> Array:
        """As `colliding`, but a robot's parts may rest on things at these ends of a motion.

        From now on, each such contact is accepted until the part has had room to leave it.
        """
        if self.world.exact:
            return np.array([not self._rest(pose) for pose in poses], bool)
        flags = self.colliding(poses)
        for index in np.flatnonzero(flags) if self.body.is_solid and flags.any() else ():
            contact = self.contact(poses[index])
            flags[index] = not (
                contact and -contact.clearance < RESTING and self._rest(poses[index])
            )
        return flags

    def overlapping(self, poses: Array) -> Array:
        """(N,): which of `poses` (N, D), for a body with real shapes, do more than rest."""
        flags, world = np.zeros(len(poses), bool), self.world
        assert world.exact
        table = self._contact_table()
        mark_overlapping(world, world.exact, poses, SLIP, RESTING + SLIP, table, flags)
        return flags

    def clearances(self, poses: Array) -> Array:
        """(N,) metres to the nearest obstacle or link, not counting the margin."""
        bare, table = copy(self), self.world.obstacles.table.copy()
        table["rounding"] = np.maximum(table["rounding"] - self.scene.margin, 0)
        bare.world = self.world._replace(obstacles=self.world.obstacles._replace(table=table))
        least = clearances(bare.world, poses)
        if self.world.exact or self.scene.has_meshes:  # surfaces say nothing of what is inside
            clear = np.flatnonzero(least >= 0)
            for index in clear[bare.colliding(poses[clear])]:
                contact = bare.contact(poses[index])
                least[index] = min(contact.clearance if contact else 0, -least[index])
        return least

    def excuse_base(self, pose: Array) -> bool:
        """Pass over what the parts that never move rest on. Says whether there was any."""
        model, blocks = self.world.model, -(-len(self.scene.names) // WIDTH)
        moving, excused = model.parts["segment"] != 0, False
        while blocks and not moving.all():
            base, ignored = copy(self), np.zeros((len(moving), blocks), np.int64)
            ignored[moving] = -1
            ignored |= self.world.ignored if self.world.ignored.size else 0
            base.world = self.world._replace(
                model=model._replace(pairs=model.pairs[:0]), ignored=ignored
            )
            contact = base.contact(pose)
            if not (contact and abs(contact.clearance) < RESTING):
                break
            self._allow([contact[:2]])
            excused = True
        return excused

    def contacts(self, pose: Array) -> list[Contact]:
        """Every pair of link and thing whose surfaces meet at a pose, deepest first."""
        found = contacts_at(self.world, pose[None].copy(), 1e-6, WITH_BASE)
        return [self._named(gap, *map(int, key)) for gap, *key in sorted(found.tolist())]

    def touching(self, poses: Array) -> Array:
        """(...,): which of `poses` (..., D) meet a surface. Along a motion, that is all to ask."""
        flags = np.empty(poses.shape[:-1], bool)
        rows = np.ascontiguousarray(poses).reshape(-1, poses.shape[-1])
        mark_colliding(self.world, rows, flags.reshape(-1))
        return flags

    def contact(self, pose: Array) -> Contact | None:
        """The deepest overlap at a pose, or else the nearest contact within a centimetre."""
        if self.world.exact and len(found := self._overlaps(pose, 0.0, np.inf)):
            depths = np.linalg.norm(found[:, LIFT:POSE], axis=1)
            return self._named(-float(depths.max()), *found[depths.argmax(), KEY:LIFT].astype(int))
        nearest = self.nearest(pose, WITH_BASE)
        if self.world.exact or (nearest and nearest.clearance <= 0):
            return nearest
        return self._inside_mesh(pose) or nearest

    def nearest(self, pose: Array, query: int = 0) -> Contact | None:
        """Quickly, the deepest contact of a moving part's surface, if within a centimetre."""
        found = contacts_at(self.world, pose[None].copy(), 0.01 * self.body.unit, query).tolist()
        return self._named(min(found)[0], *map(int, min(found)[1:])) if found else None

    def first_unproven(
        self, path: Path, first: float, last: float, deadline: Deadline
    ) -> float | None:
        """None if `path` is proven free between two places, in pieces; else a moment where not."""
        stretches = new_stretches(path.basis.pieces, float(first), float(last))
        while True:
            outcome, place = certify(
                self.world, path.basis.pieces, path.points, stretches, deadline.slice(), ALL_BATCHES
            )
            if outcome == FREE:
                return None
            if outcome != UNFINISHED:
                return float(np.interp(place, np.arange(path.basis.count - 2), path.basis.knots))

    def _overlaps(self, pose: Array, room: float, most: float) -> Array:
        world, found = self.world, self._contact_table()
        assert world.exact
        return found[: overlaps(world, world.exact, pose[None].copy(), room, most, found)]

    def _contact_table(self) -> Array:
        model, obstacles = self.world.model, self.world.obstacles
        return np.empty((len(model.parts) * len(obstacles.table) + len(model.pairs), POSE))

    def _rest(self, pose: Array) -> bool:
        """Accept the contacts at an end, unless one of them is an overlap."""
        exact, model = self.world.exact, self.world.model
        if exact is None:
            exact = self._prepared.exact(self.body)
            self.world = self.world._replace(exact=exact)
        if not len(found := self._overlaps(pose, SLIP, RESTING + SLIP)):
            return True
        if np.isinf(found).any():
            return False
        rows = [exact.resting]
        for contact in found:
            row, other_part, obstacle = contact[KEY:LIFT].astype(int)
            # What is free at the end is lifted only by the rounding allowance, so it stays free.
            guard = model.parts["guard"][[row, other_part][: 1 + (other_part >= 0)]].sum()
            guard += allowance(self.world.obstacles.table[obstacle]) if other_part < 0 else 0
            if guard < (lift := np.linalg.norm(contact[LIFT:POSE])) < guard + SLIP - FREE_FROM:
                contact[LIFT:POSE] *= guard / lift
            if other_part >= 0:
                row = len(model.parts) + (model.pairs == (row, other_part)).all(axis=1).argmax()
            rows.append(np.concatenate([contact, pose - self.world.shift, model.levers[row]]))
        self.world = self.world._replace(exact=exact._replace(resting=np.vstack(rows)))
        return True

    def _named(self, clearance: float, part: int, other_part: int, obstacle: int) -> Contact:
        other = self.scene.names[obstacle] if other_part < 0 else self._link_of(other_part)
        return Contact(self._link_of(part), other, clearance)

    def _link_of(self, part: int) -> str:
        return self.body.tree.link_names[self.world.model.parts["link"][part]]

    def _allow(self, pairs: Iterable[Sequence[str]]) -> None:
        model, names, links = self.world.model, self.scene.names, self.body.tree.link_names
        carriers = np.array(links)[model.parts["link"]]
        ignored = np.zeros((len(model.parts), -(-len(names) // WIDTH)), np.int64)
        ignored |= self.world.ignored if self.world.ignored.size else 0
        kept = np.ones(len(model.pairs), bool)
        for pair in pairs:
            for name in pair:
                if name not in links and name not in names:
                    raise unknown_name("link or obstacle", name, links + names)
            for link, other in (pair, pair[::-1]):
                kept &= (carriers[model.pairs] != (link, other)).any(axis=1)
                for obstacle in (index for index, name in enumerate(names) if name == other):
                    ignored[carriers == link, obstacle // WIDTH] |= 1 << obstacle % WIDTH
        levers = model.levers[np.r_[np.ones(len(model.parts), bool), kept]]
        model = model._replace(pairs=model.pairs[kept], levers=levers)
        self.world = self.world._replace(model=model, ignored=ignored)

    def _inside_mesh(self, pose: Array) -> Contact | None:
        """Surfaces stop a motion from entering a mesh, so only its ends need this test."""
        obstacles, spheres = self.world.obstacles, self._prepared.spheres
        frames = self.body.tree.frames(pose)[spheres.links, :3]
        centres = (
            np.matvec(frames[..., :3], spheres.centres) + frames[..., 3] - self._prepared.anchor
        )
        for index in np.flatnonzero(obstacles.table["kind"] == TRIANGLES):
            mesh, name = obstacles.table[index], self.scene.names[index]
            local = centres @ mesh["inverse"][:, :3].T + mesh["inverse"][:, 3] + JITTER
            nodes, corners = obstacles.nodes[mesh["node"] :], obstacles.corners[mesh["corner"] :]
            for sphere in np.flatnonzero((np.abs(local) <= mesh["half"]).all(axis=1)):
                link = self.body.tree.link_names[spheres.links[sphere]]
                allowed = {link, name} in map(set, self.scene.allowed)
                if not allowed and encloses(nodes, corners, local[sphere], np.empty(len(corners))):
                    return Contact(link, name, -float(spheres.radii[sphere]))
        return None
