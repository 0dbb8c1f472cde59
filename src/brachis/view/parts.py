"""The moving parts of a body. The page plays them as they are, and pictures draw their solids."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from brachis.arrays import Array
from brachis.view.palette import CULPRIT, Colour
from brachis.view.solids import Solid, Surface, balls, carried, rods


@dataclass(frozen=True, eq=False)
class Balls:
    """N balls at `points` (T, N, 3), with `radii` (N,). `labels` names each."""

    name: str
    labels: Sequence[str]
    colour: Colour
    points: Array
    radii: Array

    def solid(self, culprits: Sequence[str] = ()) -> Solid:
        return balls(self.name, self.points, self.radii, _tinted(self, culprits))


@dataclass(frozen=True, eq=False)
class Rods:
    """N cylinders or ovals, with `radii` (N,), along `edges` (N, 2) of `points` (T, P, 3)."""

    name: str
    labels: Sequence[str]
    colour: Colour
    points: Array
    edges: Array
    radii: Array
    oval: bool = False

    def solid(self, culprits: Sequence[str] = ()) -> Solid:
        tails, tips = (self.points[:, ends] for ends in self.edges.T)
        return rods(self.name, tails, tips, self.radii, _tinted(self, culprits), self.oval)


@dataclass(frozen=True, eq=False)
class Rigid:
    """A surface that follows `frames` (T, 3, 4)."""

    name: str
    colour: Colour
    surface: Surface
    frames: Array

    def solid(self, culprits: Sequence[str] = ()) -> Solid:
        colour = CULPRIT if self.name in culprits else self.colour
        return carried(self.name, self.surface, self.frames, colour)


@dataclass(frozen=True, eq=False)
class Skinned:
    """A surface that B bones bend: bone b moves it by  frames[t, joints[b]] · binds[b].

    Attributes:
        labels, joints, binds: For each bone, its joint's name and index, and a (3, 4) transform.
        bones, weights: (V, 4), each vertex's bones and their shares.
        frames: (T, J, 3, 4), of all the joints.
        own_colour, texture, uv: What the page draws it in, if its file says.
    """

    name: str
    labels: Sequence[str]
    colour: Colour
    surface: Surface
    bones: Array
    weights: Array
    joints: Array
    binds: Array
    frames: Array
    own_colour: Colour | None
    texture: str | None
    uv: Array | None

    def solid(self, culprits: Sequence[str] = ()) -> Solid:
        """At the first moment only."""
        frames = self.frames[0, self.joints]
        moves = frames[..., :3] @ self.binds
        moves[..., 3] += frames[..., 3]
        blend = np.einsum("vk,vkij->vij", self.weights, moves[self.bones])
        bent = np.einsum("vij,vj->vi", blend[..., :3], self.surface.vertices) + blend[..., 3]
        surface = Surface(bent.astype(np.float32), self.surface.faces.astype(np.int32), True)
        return carried(self.name, surface, np.eye(4)[None], self.colour)


Part: TypeAlias = Balls | Rods | Rigid | Skinned


def _tinted(part: Balls | Rods, culprits: Sequence[str]) -> Array:
    return np.array([CULPRIT if label in culprits else part.colour for label in part.labels])
