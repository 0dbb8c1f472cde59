"""The kinematic tree under robots, chains and skeletons."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, numbers
from brachis.errors import InputError, unknown_name
from brachis.kinematics import forward
from brachis.kinematics.forward import FIXED, FLOATING, LINK


@dataclass(frozen=True, eq=False)
class Link:
    """A frame and the joint that carries it: parent frame · origin · joint motion.

    Attributes:
        parent: An earlier link's index, or -1 for the world.
        origin: (4, 4), the joint's frame in the parent's.
        kind: FIXED, REVOLUTE, PRISMATIC or FLOATING.
        axis: A unit vector in the joint's frame.
        coordinate: The joint moves by multiplier · pose[coordinate] + offset, so mimic joints
            share a coordinate. A floating joint reads seven: x, y, z, qx, qy, qz, qw.
    """

    name: str
    parent: int
    origin: ArrayLike = field(default_factory=lambda: np.eye(4))
    kind: int = FIXED
    axis: ArrayLike = (0.0, 0.0, 1.0)
    coordinate: int = -1
    multiplier: float = 1.0
    offset: float = 0.0


class KinematicTree:
    """L links, parents first, moved by D coordinates. `links` is an array of `LINK` records."""

    def __init__(self, links: Iterable[Link], size: int) -> None:
        listed = list(links)
        self.size = size
        self.link_names = tuple(link.name for link in listed)
        self.links = np.array(
            [tuple(getattr(link, name) for name in LINK.names or ()) for link in listed], LINK
        )
        self._indices = {name: index for index, name in enumerate(self.link_names)}
        # Kernels do not check indices, and a tree may come from a file.
        for index, link in enumerate(listed):
            width = 7 if link.kind == FLOATING else 1
            driven = link.kind == FIXED or 0 <= link.coordinate <= size - width
            if not (-1 <= link.parent < index and FIXED <= link.kind <= FLOATING and driven):
                raise InputError(f"Link {link.name!r} has no valid parent, kind or coordinate.")
        floating = self.links["coordinate"][self.links["kind"] == FLOATING]
        self.quaternions = tuple(slice(first + 3, first + 7) for first in floating.tolist())

    def index(self, link: str) -> int:
        """Where the named link stands in `links`."""
        if link not in self._indices:
            raise unknown_name("link", link, self.link_names)
        return self._indices[link]

    def frames(self, poses: ArrayLike) -> Array:
        """Poses (..., D) to every link's transform in the world, (..., L, 4, 4)."""
        return self._placed(self.links, poses)

    def frames_of(self, poses: ArrayLike, index: int) -> Array:
        """Poses (..., D) to one link's transform (..., 4, 4). Its parents come before it."""
        return self._placed(self.links[: index + 1], poses)[..., index, :, :]

    def positions(self, poses: ArrayLike, links: ArrayLike) -> Array:
        """Poses (..., D) to the origins (..., P, 3) of the links with the P given indices."""
        flat, batch = self._flatten(poses)
        chosen = np.arange(len(self.links))[np.asarray(links)]
        points = np.empty((len(flat), len(chosen), 3))
        forward.locate_batch(self.links, flat, chosen, points)
        return points.reshape(*batch, len(chosen), 3)

    def jacobian(self, poses: ArrayLike, link: str) -> Array:
        """(..., 6, D): coordinate rates to the link's linear, then angular, world velocity."""
        flat, batch = self._flatten(poses)
        jacobians = np.zeros((len(flat), 6, self.size))
        forward.jacobian_batch(self.links, flat, self.index(link), jacobians)
        return jacobians.reshape(*batch, 6, self.size)

    def listed(self) -> list[Link]:
        """The links, from which a changed tree can be made."""
        return [Link(**entry) for entry in self.describe()["links"]]

    def describe(self) -> dict[str, Any]:
        """The tree as values that JSON can hold."""
        links = [
            {"name": name} | {key: record[key].tolist() for key in LINK.names or ()}
            for name, record in zip(self.link_names, self.links, strict=True)
        ]
        return {"size": self.size, "links": links}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        """The inverse of `describe`."""
        return cls((Link(**link) for link in description["links"]), description["size"])

    def _placed(self, links: Array, poses: ArrayLike) -> Array:
        flat, batch = self._flatten(poses)
        frames = np.zeros((len(flat), len(links), 4, 4))
        forward.place_batch(links, flat, frames)
        return frames.reshape(*batch, *frames.shape[1:])

    def _flatten(self, poses: ArrayLike) -> tuple[Array, tuple[int, ...]]:
        array = numbers(poses, "poses")
        if array.shape[-1:] != (self.size,):
            raise InputError(f"Poses must have {self.size} coordinates, not shape {array.shape}.")
        return array.reshape(-1, self.size), array.shape[:-1]
