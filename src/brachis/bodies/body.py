"""The interface that markers, skeletons and robots share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from brachis.arrays import Array, direction, finite, numbers
from brachis.errors import InputError

if TYPE_CHECKING:
    from brachis.bodies.joints import Channels
    from brachis.bodies.unplanned import UnplannedJoint
    from brachis.geometry.solids import Geometry
    from brachis.kinematics.tree import KinematicTree


class Spheres(NamedTuple):
    """Spheres on a tree: links (S,), centres (S, 3), radii (S,), and link pairs (M, 2) to check."""

    links: Array
    centres: Array
    radii: Array
    pairs: Array


class Body(ABC):
    """What the D coordinates of a pose mean.

    Attributes:
        tree: Has a link under each point's name.
        names: The D coordinates.
        point_names: The P points that a pose places in space.
        edges: Pairs of points that a drawing joins.
        is_solid: It has a volume and hard limits of its own, which every plan must keep to.
        rests: Its plans start and end at rest.
        mobility: (D,), how readily each coordinate gives way; None if they are alike.
        is_captured: It is a performer's, whose takes may jump where tracking failed.
        is_points: A pose is the x, y and z of each point.
        unitless: Its lengths may not be taken for metres.
        turns: The coordinates that are each joint's Euler angles.
        states: Named poses (D,).
        unplanned_joints: The joints that could move, and are fixed in `tree`.
    """

    tree: KinematicTree
    names: tuple[str, ...]
    point_names: tuple[str, ...]
    edges: tuple[tuple[int, int], ...] = ()

    is_solid: ClassVar[bool] = False
    rests: ClassVar[bool] = False
    is_captured: ClassVar[bool] = False
    is_points: ClassVar[bool] = False
    unitless: bool = False
    turns: tuple[Channels, ...] = ()
    states: Mapping[str, Array] = MappingProxyType({})
    unplanned_joints: tuple[UnplannedJoint, ...] = ()

    @property
    def mobility(self) -> Array | None:
        return None

    @property
    def unit(self) -> float:
        """Its lengths to a metre, by which the optimiser's margins and steps are scaled."""
        return 1.0

    def extents(self, poses: Array, span: float) -> Array:
        """(D,), a bound on each coordinate's size near `poses` (N, D), which are within `span`."""
        limits = np.abs(self.ranges).max(axis=0)
        return np.where(np.isfinite(limits), limits, span)

    @cached_property
    def ranges(self) -> tuple[Array, Array]:
        """The least and greatest value (D,) that a plan may give each coordinate."""
        return np.full(len(self.names), -np.inf), np.full(len(self.names), np.inf)

    @cached_property
    def bounded(self) -> bool:
        return bool(np.isfinite(self.ranges).all())

    @cached_property
    def rate_limits(self) -> tuple[Array, ...]:
        """The limits (D,) on a plan's velocity, acceleration and jerk, if it has any."""
        return ()

    @property
    def rate_scaling(self) -> tuple[float, float]:
        """The shares of the first two that a plan uses, unless it is given a speed."""
        return 1.0, 1.0

    @property
    def unit_quaternions(self) -> tuple[slice, ...]:
        """The coordinates that are quaternions."""
        return ()

    @cached_property
    def spheres(self) -> Spheres:
        """What collides. By default its bare points, which may pass each other."""
        links = np.array([self.tree.index(name) for name in self.point_names])
        return Spheres(
            links, np.zeros((len(links), 3)), np.zeros(len(links)), np.zeros((0, 2), int)
        )

    @property
    def has_real_shapes(self) -> bool:
        """Whether `spheres` only stand round what collides."""
        return False

    @property
    def real_shapes(self) -> tuple[list[Geometry], list[tuple[int, int]]]:
        """What collides, in memory, and the indices of those that may touch each other."""
        raise NotImplementedError

    def pose(self, value: ArrayLike, name: str) -> Array:
        """One checked pose (D,), from its coordinates or, where those are points, from (P, 3)."""
        values, size = numbers(value, name), len(self.names)
        as_points = not self.is_solid and values.shape == (size / 3, 3)
        pose = finite(values.ravel() if as_points else values, name, (size,))
        for part in self.unit_quaternions:
            pose[part] = direction(pose[part], f"The base's quaternion in {name}", 4)
        return pose

    def equivalents(self, poses: Array, near: Array) -> Array:
        """The same `poses` (N, D), with each rotation in the form nearest to `near` (N or 1, D)."""
        for part in self.unit_quaternions:
            poses = poses.copy()
            poses[(poses[:, part] * near[:, part]).sum(axis=1) < 0, part] *= -1
        return poses

    def continued(self, poses: Array, before: Array) -> Array:
        """The same motion (T, D), with rotations that run on from the pose `before`."""
        return self.equivalents(poses, before[None])

    @abstractmethod
    def points(self, poses: Array) -> Array:
        """Poses (..., D) to points (..., P, 3)."""

    def interpolate(self, first: Array, second: Array, fractions: Array) -> Array:
        """The poses (N, D) that lie `fractions` (N,) of the way between two sets of poses."""
        return first + fractions[:, None] * (second - first)

    def normalised(self, poses: Array) -> Array:
        """Poses (..., D) with any quaternions brought back to unit length."""
        return poses

    def all_points(self, poses: Array) -> Array:
        """The `points` of poses (..., D), and then those that have no name, such as End Sites."""
        return self.points(poses)

    def adopt(self, poses: Array, other: Body) -> Array:
        """Poses (T, D) of a body that has these coordinates in another order, as this one's."""
        where = {name: column for column, name in enumerate(other.names)}
        return poses[:, [where[name] for name in self.names]]

    @property
    def stated_ranges(self) -> Array:
        """(D, 2) as the body's file gives them, whether or not plans keep to them."""
        return np.column_stack(self.ranges)

    @property
    def unplanned(self) -> dict[str, float]:
        """Where each joint stands that could move but is not planned."""
        return {joint.name: joint.value for joint in self.unplanned_joints}

    def told(self, values: Mapping[str, float], source: str, teller: str) -> Self:
        """This body with each unplanned joint in `values` placed as `UnplannedJoint.told` says."""
        return self

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Everything about the body, as values that JSON can hold."""

    @classmethod
    @abstractmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        """The inverse of `describe`."""


class Coordinates(Body):
    """Plain vectors, which place no points. They have these `names`, or so many."""

    point_names = ()

    def __init__(self, names: int | tuple[str, ...]) -> None:
        if not names:
            raise InputError("start has no coordinates.")
        self.names = tuple(f"x{k}" for k in range(names)) if isinstance(names, int) else names

    def __repr__(self) -> str:
        return f"{len(self.names)} plain coordinates"

    def points(self, poses: Array) -> Array:
        return np.empty((*poses.shape[:-1], 0, 3))

    def describe(self) -> dict[str, Any]:
        return {"names": list(self.names)}

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> Self:
        return cls(tuple(description["names"]))
